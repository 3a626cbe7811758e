"""The results JSON as tables, rows and notes, and any of those as JSON or CSV, piece by piece.

A question's `groups` may be a mapping that makes each entry when it is read, so nothing here holds
more than one.
"""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, lru_cache
from itertools import islice
from typing import Any, TextIO

from deniable.device.errors import STEERING, listing
from deniable.render.catalogue import say
from deniable.render.display import MOST_GROUPS, Json, quantiles, question_table, warnings_of
from deniable.render.labels import escaped, shown_labels
from deniable.render.tables import Table

_MOST_GROUP_NOTES = 5  # A note with figures differs from group to group.
_CONTAINERS = (dict, list, tuple, Mapping)
_SCALARS = {str, int, float, bool, type(None)}
_LINE = re.compile(r"[^\t\n]+")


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


def write_json(document: Json, stream: TextIO) -> None:
    """Characters that would steer a terminal get JSON's own escapes, so no text changes."""
    pieces = _json_pieces(document, "\n")
    while text := "".join(islice(pieces, 1024)):
        if not text.isascii() or "\x7f" in text:  # The encoder has escaped the other controls.
            text = STEERING.sub(_json_escape, text)
        stream.write(text)
    stream.write("\n")


def _json_pieces(value: Any, margin: str) -> Iterator[str]:
    """As `json.dumps(indent=2)` writes it, which takes no lazy mapping and is far slower."""
    inner = margin + "  "
    encode = _encoder(inner)
    if not isinstance(value, _CONTAINERS) or not value:
        yield encode(value)
    elif type(value) is dict and set(map(type, value.values())) <= _SCALARS:
        yield "{" + inner + encode(value)[1:-1] + margin + "}"
    elif isinstance(value, Mapping):
        for place, (key, item) in enumerate(value.items()):
            yield ("," if place else "{") + inner + encode({key: 0})[1:-2]
            yield from _json_pieces(item, inner)
        yield margin + "}"
    else:
        for place, item in enumerate(value):
            yield ("," if place else "[") + inner
            yield from _json_pieces(item, inner)
        yield margin + "]"


@cache
def _encoder(margin: str) -> Callable[[Any], str]:
    separators = ("," + margin, ": ")
    return json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=separators).encode


def _json_escape(found: re.Match[str]) -> str:
    return "\n" if found[0] == "\n" else f"\\u{ord(found[0]):04x}"


def columns_of(rows: Iterable[Json]) -> list[str]:
    """Every key of any row. A warning comes last, so that it moves no other column."""
    keys: dict[str, Any] = {}
    for row in rows:
        keys.update(row)
    return sorted(keys, key=lambda key: key == "warning")


def write_csv(rows: Callable[[], Iterable[Json]], stream: TextIO) -> None:
    """`rows` is called twice: for the header, and for the cells."""
    header = columns_of(rows())
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(_cell, header))
    for row in rows():
        cells = map(row.get, header)
        writer.writerow([_cell(cell) if isinstance(cell, str) else cell for cell in cells])


@lru_cache(4096)  # Every group repeats the same labels.
def _cell(value: str) -> str:
    """One that no spreadsheet runs as a formula. CSV has its own way with tabs and line feeds."""
    text, bare = _LINE.sub(lambda line: escaped(line[0]), value), value.lstrip("'")
    if bare.startswith(("\t", "\n")) or bare.lstrip().startswith(tuple("=+-@＝＋－＠")):
        return "'" + text
    return text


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
    if "mean" in entry:
        yield {"category": "mean", **entry["mean"]}
    for level, figures in quantiles(entry):
        yield {"category": f"quantile {level}", **figures}
