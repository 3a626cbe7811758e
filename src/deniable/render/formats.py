"""The results JSON as tables, rows and notes.

A question's `groups` may be a mapping that makes each entry when it is read, so nothing here holds
more than one.
"""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from deniable.device.errors import listing
from deniable.render.catalogue import say
from deniable.render.display import (
    MOST_GROUPS,
    Json,
    mean_name,
    quantiles,
    question_table,
    warnings_of,
)
from deniable.render.labels import shown_labels
from deniable.render.tables import Table

_MOST_GROUP_NOTES = 5  # A note with figures differs from group to group.


def results_tables(document: Json) -> Iterator[Table]:
    for name, question in document["questions"].items():
        groups = question.get("groups", {})
        shown = dict(zip(groups, shown_labels(groups), strict=True))
        for group, entry in _parts(question, document):
            title = name
            if group is not None:
                title = say("results.group", question=name, by=question["by"], group=shown[group])
            yield question_table(title, entry, document)


def notebook_tables(document: Json) -> list[Table]:
    """The first few groups, or the latest rounds, under the warnings about any of them."""
    questions, notes = {}, []
    for name, question in document["questions"].items():
        questions[name], groups = question, question.get("groups", {})
        if len(groups) > MOST_GROUPS:
            labels = list(groups)
            labels = labels[-MOST_GROUPS:] if question["by"] == "round" else labels[:MOST_GROUPS]
            questions[name] = {**question, "groups": {label: groups[label] for label in labels}}
            note = say("results.groups_omitted", question=name, shown=MOST_GROUPS, n=len(groups))
            notes.append(note)
    heading = [Table("", notes=notes, warnings=results_warnings(document))] if notes else []
    return [*heading, *results_tables({**document, "questions": questions})]


def results_rows(document: Json) -> Iterator[dict[str, Any]]:
    """A row for each figure. If any question has groups, every row says which it is about."""
    grouped = any("groups" in entry for entry in document["questions"].values())
    for name, question in document["questions"].items():
        for group, entry in _parts(question, document):
            about = {"question": name, "group": group} if grouped else {"question": name}
            basis = {key: entry[key] for key in ("n", "epsilon")}
            basis["simulated"] = document["simulated"]
            if warnings := warnings_of(entry):  # It must stay with the figures, wherever they go.
                basis["warning"] = " ".join(warnings)
            for figures in _figures(entry):
                yield about | figures | basis


def results_notes(document: Json, notes_of: Callable[[Json], list[str]]) -> Iterator[str]:
    """Each note once, with the question and groups that it is about, to go beside the figures."""
    for name, question in document["questions"].items():
        places: dict[str, list[str | None]] = {note: [None] for note in notes_of(question)}
        most = len(places) + _MOST_GROUP_NOTES
        for group, entry in question.get("groups", {}).items():
            for note in notes_of(entry):
                places.setdefault(note, []).append(group)
        for note, groups in islice(places.items(), most):
            place = name
            if None not in groups:
                labels = listing(groups, 5)
                place = say("results.group", question=name, by=question["by"], group=labels)
            yield say("results.placed_note", place=place, note=note)
        if len(places) > most:
            yield say("results.more_notes", question=name, n=len(places) - most)


def results_warnings(document: Json) -> list[str]:
    return [say("results.warning", warning=line) for line in results_notes(document, warnings_of)]


def _parts(question: Json, document: Json) -> Iterator[tuple[str | None, Json]]:
    """A question's entry for everyone, then for each group."""
    # Rounds have no total but their latest, which is among the groups.
    if not (question.get("by") == "round" and "round" in document):
        yield None, question
    yield from question.get("groups", {}).items()


def _figures(entry: Json) -> Iterator[dict[str, Any]]:
    yield from entry["estimates"]
    if "missing" in entry:
        yield entry["missing"]
    if kind := mean_name(entry):
        yield {"category": kind, **entry[kind]}
    for level, figures in quantiles(entry):
        yield {"category": f"quantile {level}", **figures}
