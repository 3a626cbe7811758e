"""The results JSON as tables, rows and notes.

A question's `groups` may be a mapping that makes each entry when it is read, so nothing here holds
more than one.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from deniable.device.errors import listing
from deniable.render.catalogue import key_of, look_up, say
from deniable.render.display import (
    MOST_GROUPS,
    Json,
    cautions_in,
    entries_in,
    is_on_mixing,
    mean_name,
    quantiles,
    warnings_of,
)
from deniable.render.grid import MOST_TABLES, shown_in_full
from deniable.render.grid_text import entry_tables, overview
from deniable.render.labels import shown_labels
from deniable.render.tables import Table

_MOST_PLACES = 5
_MOST_GROUP_NOTES = 5  # A note with figures differs from group to group.
# With tables, nearly every entry has these notes, and they mean the same in each.
_GENERAL = {
    "joint.cells",
    "joint.group",
    "joint.pooled",
    "results.consistent",
    "results.out_of_range",
    "results.simulated",
}


def results_tables(document: Json) -> Iterator[Table]:
    said: set[str] = set()
    if cautions := _cautions(document):
        yield Table("", warnings=cautions)
    on_mixing: dict[str, None] = {}
    for table in _every_table(document):
        on_mixing |= dict.fromkeys(filter(is_on_mixing, table.notes))
        table = replace(table, notes=[note for note in table.notes if note not in on_mixing])
        if "tables" in document:
            notes = [_again(note) if note in said else note for note in table.notes]
            said.update(table.notes)
            table = replace(table, notes=list(filter(None, notes)))
        yield table
    if on_mixing:
        yield Table("", notes=list(on_mixing))


def _every_table(document: Json) -> Iterator[Table]:
    for name, question in document["questions"].items():
        yield from _tables_of(name, question, document)
    tables = document.get("tables", {})
    for name in shown_in_full(tables):
        yield from _tables_of(name, tables[name], document)
    if len(tables) > MOST_TABLES:
        yield overview(document)


def _tables_of(name: str, question: Json, document: Json) -> Iterator[Table]:
    groups = question.get("groups", {})
    shown = dict(zip(groups, shown_labels(groups), strict=True))
    for group, entry in _parts(question, document):
        title = name
        if group is not None:
            title = say("results.group", question=name, by=question["by"], group=shown[group])
        yield from entry_tables(title, entry, document)
    changed = [note for note in question.get("notes", ()) if key_of(note) == "editions.changed"]
    if changed and _is_trend(question, document):
        yield Table("", notes=[say("results.placed_note", place=name, note=changed[0])])


def _again(note: str) -> str:
    """What is left of a note that has been said: a reminder, if it is about these figures."""
    key = key_of(note) or ""
    return "" if key in _GENERAL else str(look_up("joint.again").get(key.partition(".")[2], note))


def notebook_tables(document: Json) -> list[Table]:
    """The first few groups, or the latest rounds, under the warnings about any of them."""
    shown = {part: dict(document[part]) for part in ("questions", "tables") if part in document}
    notes, tables = [], shown_in_full(document.get("tables", {}))
    for name, question in entries_in(document):
        groups, part = question.get("groups", {}), "tables" if name in tables else "questions"
        if len(groups) > MOST_GROUPS and name in shown[part]:
            labels = list(groups)
            labels = labels[-MOST_GROUPS:] if question["by"] == "round" else labels[:MOST_GROUPS]
            shown[part][name] = {**question, "groups": {label: groups[label] for label in labels}}
            note = say("results.groups_omitted", question=name, shown=MOST_GROUPS, n=len(groups))
            notes.append(note)
    heading = [Table("", notes=notes, warnings=_warnings(document))] if notes else []
    return [*heading, *results_tables({**document, **shown})]


def results_rows(document: Json) -> Iterator[dict[str, Any]]:
    """A row for each figure. If any question has groups, every row says which it is about."""
    grouped = any("groups" in entry for _, entry in entries_in(document))
    cautions = cautions_in(document)
    shuffled = {f"shuffled_{key}": x for key, x in document.get("shuffled", {}).items()}
    for name, question in entries_in(document):
        for group, entry in _parts(question, document):
            about = {"question": name, "group": group} if grouped else {"question": name}
            basis = {key: entry[key] for key in ("n", "epsilon")} | shuffled
            basis["simulated"] = document["simulated"]
            basis |= {key: entry[key] for key in ("approximate", "n_is_estimate") if key in entry}
            if "test" in entry:
                basis["p_value"] = entry["test"]["p_value"]
            # It must stay with the figures, wherever they go.
            if warnings := [*warnings_of(entry), *cautions]:
                basis["warning"] = " ".join(warnings)
            for figures in _figures(entry):
                yield about | figures | basis


def results_notes(document: Json, notes_of: Callable[[Json], list[str]]) -> Iterator[str]:
    """Each note once, with the question and groups that it is about, to go beside the figures."""
    together: dict[str, list[str]] = {}
    on_mixing: dict[str, None] = {}
    for name, question in entries_in(document):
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
            if is_on_mixing(note):
                on_mixing[note] = None
            elif "tables" in document:
                together.setdefault(note, []).append(place)
            else:
                yield say("results.placed_note", place=place, note=note)
        if len(places) > most:
            yield say("results.more_notes", question=name, n=len(places) - most)
    for note, found in together.items():
        place = "; ".join(found[:_MOST_PLACES])
        if found[_MOST_PLACES:]:
            place = say("joint.more_places", places=place, n=len(found) - _MOST_PLACES)
        yield say("results.placed_note", place=place, note=note)
    yield from on_mixing


def results_warnings(document: Json) -> list[str]:
    return [*_warnings(document), *_cautions(document)]


def _cautions(document: Json) -> list[str]:
    return [say("results.warning", warning=line) for line in cautions_in(document)]


def _warnings(document: Json) -> list[str]:
    return [say("results.warning", warning=line) for line in results_notes(document, warnings_of)]


def _is_trend(question: Json, document: Json) -> bool:
    """Rounds have no total but their latest, which is among the groups."""
    return question.get("by") == "round" and "round" in document


def _parts(question: Json, document: Json) -> Iterator[tuple[str | None, Json]]:
    """A question's entry for everyone, then for each group."""
    if not _is_trend(question, document):
        yield None, question
    yield from question.get("groups", {}).items()


def _figures(entry: Json) -> Iterator[dict[str, Any]]:
    yield from map(cell_row, entry["estimates"]) if "questions" in entry else entry["estimates"]
    if "missing" in entry:
        yield entry["missing"]
    if kind := mean_name(entry):
        yield {"category": kind, **entry[kind]}
    for level, figures in quantiles(entry):
        yield {"category": f"quantile {level}", **figures}


def cell_row(row: Json) -> dict[str, Any]:
    """A cell's answers are joined as its table's id is, and each has a column to pivot by."""
    joined = {key: "+".join(map(str, row[key])) for key in ("category", "label") if key in row}
    apart = {f"category_{place}": answer for place, answer in enumerate(row["category"], 1)}
    return {**row, **joined, **apart}
