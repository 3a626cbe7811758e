"""A survey's wording in its results: labels for rows and groups, and the order of a scale."""

from collections.abc import Iterable, Mapping
from typing import Any

from deniable.bulk.groups import group_text, unused
from deniable.render.catalogue import say
from deniable.results.groups import Finding
from deniable.survey.resolved import Question
from deniable.survey.survey import Survey


def questions_of(findings: Mapping[str, Finding], survey: Survey | None) -> dict[str, Question]:
    """The survey's, and those of other editions where the findings are about those."""
    questions = dict(survey.questions) if survey else {}
    for name, found in findings.items():
        if found.survey:
            for id, question in found.survey.questions.items():
                if id == name or id not in questions:
                    questions[id] = question
    return questions


def worded(
    entry: dict[str, Any], name: str, questions: Mapping[str, Question], language: str
) -> dict[str, Any]:
    """The JSON entry, with what only the survey knows."""
    if (question := questions.get(name)) is None:
        return _worded_table(entry, [questions[id] for id in entry.get("questions", ())], language)
    entry["type"], rows = question.sent_type, entry["estimates"]
    if question.ordered and (categories := question.categories):
        entry["ordered"] = True
        if "omitted" in entry:  # The largest were picked, and came by size.
            rows.sort(key=lambda row: categories.find(row["category"]) or 0)
    if question.labels:
        entry["estimates"] = [
            {"category": row["category"], "label": _label(question, row["category"], language)}
            | row
            for row in rows
        ]
    return entry


def _worded_table(entry: dict[str, Any], members: list[Question], language: str) -> dict[str, Any]:
    if any(member.labels for member in members):
        for place, row in enumerate(entry["estimates"]):
            cell = row["category"]
            label = [_label(*each, language) for each in zip(members, cell, strict=True)]
            entry["estimates"][place] = {"category": cell, "label": label} | row
    return entry


def group_names(keys: Iterable[str], by: Question | None, language: str) -> dict[str, str]:
    """What each group is called. Two groups never get one name, even if their labels are alike."""
    categories = categories_by_key(by)
    named: dict[str, str] = {}
    for key in keys:
        name = _label(by, categories[key], language) if by and key in categories else key
        named[unused(name, named)] = key
    return {key: name for name, key in named.items()}


def categories_by_key(question: Question | None) -> dict[str, Any]:
    """Each category that is declared by name, under the key of its group."""
    if not (question and question.categories):
        return {}
    labels = question.categories.labels
    return {group_text(x): x for x in labels if question.labels or not isinstance(labels, range)}


def _label(question: Question, category: Any, language: str) -> str:
    label = question.label_of(category)
    if isinstance(label, bool):
        return say("results.yes" if label else "results.no", language)
    return str(label)
