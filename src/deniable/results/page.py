"""From the results and their survey to the page for lay readers."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from deniable.estimation.base import BaseEstimate, entry_of
from deniable.estimation.estimate import unadjusted
from deniable.estimation.joint.estimate import PooledEstimate
from deniable.estimation.number_noisy import without_unshown
from deniable.render.charts import Asked
from deniable.render.crossing import Crossing, title_of
from deniable.render.display import Json, warnings_of
from deniable.render.grid import clearest, link_of, shown_in_full
from deniable.render.page import Section, results_page
from deniable.render.voice import Voice
from deniable.results.groups import Finding, Group, shuffled_of
from deniable.results.labels import questions_of
from deniable.survey.resolved import Question
from deniable.survey.survey import Survey


def for_page(finding: Finding) -> Finding:
    """Without `--consistent`: the page makes figures possible itself, and shows these too."""

    def change(estimate: BaseEstimate) -> BaseEstimate:
        return without_unshown(unadjusted(estimate))

    return finding if change(finding.estimate) is finding.estimate else finding.changed(change)


def page_of(
    document: Json, findings: Mapping[str, Finding], survey: Survey | None, language: str
) -> str:
    """For what `for_page` gave, and its lazy document."""
    voice, questions = Voice.of(language), questions_of(findings, survey)
    numbers = {name: at for at, name in enumerate(questions or document["questions"], 1)}
    sections = []
    for name, entry in document["questions"].items():
        asked, by = (
            _asked(name, numbers[name], questions),
            _asked(entry.get("by", ""), 0, questions),
        )
        whole = replace(entry["groups"], limit=None) if "groups" in entry else {}
        guessed = _with_guesses(entry, findings[name].estimate)
        sections.append(Section(voice, document, asked, guessed, by, whole))
    if survey is None:
        return results_page(voice, document, sections)
    own = survey.epsilon if any(question.protect for question in questions.values()) else None
    epsilon = next((found.whole_epsilon for found in findings.values()), None) or own
    tables, places = (
        document.get("tables", {}),
        list({**survey.tables, **document.get("tables", {})}),
    )
    members = {
        name: [_asked(id, numbers[id], questions) for id in tables[name]["questions"]]
        for name in tables
    }
    shown = {
        name: _crossing(voice, document, places.index(name), members[name], name, findings[name])
        for name in shown_in_full(tables)
    }
    linked = [
        title_of(members[name])
        for name in clearest(tables)
        if name not in shown
        and link_of(tables[name], document) == "clear"
        and not warnings_of(tables[name])
    ]
    shuffled = shuffled_of(findings)
    about = survey.title, survey.language, epsilon
    mixing = shuffled.figures if shuffled else None
    return results_page(voice, document, sections, *about, list(shown.values()), linked, mixing)


def _crossing(
    voice: Voice, document: Json, place: int, members: list[Asked], name: str, finding: Finding
) -> Crossing:
    entry, within, groups = document["tables"][name], [], {}
    table: Any = finding.estimate
    if "omitted" not in entry:
        parts = (table.by(question).values() for question in table.questions)
        within = [[_with_guesses(entry_of(group), group) for group in part] for part in parts]
        for label, group in zip(entry.get("groups", ()), finding.groups.values(), strict=True):
            estimate = group.estimate() if isinstance(group, Group) else group
            groups[label] = _with_guesses(entry_of(estimate), estimate)
    entry = _with_guesses(entry, table)
    return Crossing(voice, document, f"table-{place + 1}", members, entry, within, groups)


def _with_guesses(entry: Json, estimate: BaseEstimate) -> Json:
    """A table's best guesses and its members' are the consistent shares, so that they agree."""
    if not isinstance(estimate, PooledEstimate):
        return entry
    guesses = dict(zip(estimate.categories, estimate.consistent().shares.tolist(), strict=True))
    key: Any = tuple if entry["type"] == "table" else lambda category: category
    rows = [row | {"guess": guesses[key(row["category"])]} for row in entry["estimates"]]
    return {**entry, "estimates": rows}


def _asked(name: str, number: int, questions: Mapping[str, Question]) -> Asked:
    if (question := questions.get(name)) is None:
        return Asked(number, name)
    has_reports = question.protect and not question.is_member
    variance = question.mechanism.decoder.worst_variance() if has_reports else None
    return Asked(number, question.text or name, question.bins is not None, variance)
