"""What the values in a data set of reports are called: categories, bins and a table's cells."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise, product
from typing import Any

from deniable.device.cells import fold
from deniable.device.domains.categories import Categories
from deniable.render.catalogue import ENGLISH, say
from deniable.render.voice import Voice
from deniable.survey.resolved import Question, ResolvedSurvey


def spoken(survey: ResolvedSurvey) -> str:
    """The language for the words that the survey does not give itself."""
    return (survey.language or ENGLISH).lower().partition("-")[0]


def bin_labels(question: Question, language: str) -> dict[str, str]:
    """What another language than English calls each bin, by its name."""
    if not question.bins or (voice := Voice.of(language)).language == ENGLISH:
        return {}
    names, edges = question.bins.names, [voice.number(edge, None) for edge in question.bins.edges]
    keys = ["form.bin"] * (len(names) - 1) + ["form.bin_last"]
    return {
        name: say(key, voice.language, low=low, high=high)
        for name, key, (low, high) in zip(names, keys, pairwise(edges), strict=True)
    }


def value_label(question: Question, category: Any, language: str) -> str:
    label = question.label_of(category)
    if isinstance(label, bool):
        return _yes_or_no(label, language)
    return bin_labels(question, language).get(label, str(label))


def named_units(survey: ResolvedSurvey) -> dict[str, Question]:
    """The units, with a name for each of a table's numbered cells. The reports' bytes are the same.

    A cell's category joins those of the members, and its label joins their labels.
    """
    translated = {tag: survey.in_language(tag) for tag in survey.translations}
    units = dict(survey.units)
    for name, table in survey.tables.items():
        members = [survey.questions[id] for id in table.members]
        names = _joined([*map(_category_text, each.spec.domain.labels)] for each in members)
        units[name] = replace(
            table,
            text=" + ".join(each.text or each.id for each in members),
            spec=replace(table.spec, domain=Categories(names)),  # type: ignore[type-var]
            labels=_labels(survey, table),
            translations={tag: {"labels": _labels(own, table)} for tag, own in translated.items()},
        )
    return units


def _labels(survey: ResolvedSurvey, table: Question) -> tuple[str, ...]:
    members, language = (survey.questions[id] for id in table.members), spoken(survey)
    return _joined([value_label(q, x, language) for x in q.spec.domain.labels] for q in members)


def _category_text(category: Any) -> str:
    return _yes_or_no(category, ENGLISH) if isinstance(category, bool) else str(category)


def _yes_or_no(answer: bool, language: str) -> str:
    return say("results.yes" if answer else "results.no", language)


def _joined(texts: Iterable[Sequence[str]]) -> tuple[str, ...]:
    """The last runs fastest. Names that would not all differ are numbered as well."""
    names = [*map("+".join, product(*texts))]
    if len({*map(fold, names)}) < len(names):
        names = [f"{name} ({number})" for number, name in enumerate(names, 1)]
    return tuple(names)
