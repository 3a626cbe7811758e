"""The JSON of a comparison, as tables and rows."""

from collections.abc import Iterator
from typing import Any

from deniable.render.catalogue import look_up, plain, say
from deniable.render.display import (
    MOST_PRINTED,
    Json,
    entries_in,
    interval_heading,
    label_of,
    warnings_first,
    warnings_of,
)
from deniable.render.formats import cell_row
from deniable.render.labels import shown_labels
from deniable.render.tables import Printout, Table


def printout(document: dict[str, Any]) -> Printout:
    tables = [_table(name, entry, document) for name, entry in entries_in(document)]
    if document["warnings"]:
        warnings = [say("results.warning", warning=line) for line in document["warnings"]]
        tables.insert(0, Table("", warnings=warnings))
    if document["notes"]:
        tables.append(Table("", notes=document["notes"]))
    return Printout(plain(document), list(_rows(document)), tables)


def _rows(document: Json) -> Iterator[dict[str, Any]]:
    for name, entry in entries_in(document):
        warning = " ".join([*document["warnings"], *warnings_of(entry)])
        about = {"simulated": document["simulated"]} | ({"warning": warning} if warning else {})
        for row in _flat(entry):
            yield {"question": name} | row | about


def _flat(entry: Json) -> list[dict[str, Any]]:
    return list(map(cell_row if entry["type"] == "table" else dict, entry["differences"]))


def _table(name: str, entry: Json, document: Json) -> Table:
    rows, notes, is_mean = _flat(entry), list(entry["notes"]), entry["type"] == "number"
    if (omitted := len(rows) - MOST_PRINTED) > 0:
        rows = sorted(rows, key=lambda row: -abs(row["difference"]))[:MOST_PRINTED]
        notes += [say("results.omitted", shown=len(rows), omitted=omitted), say("results.luckiest")]
    first, second = shown_labels([document["first"], document["second"]])
    header = [look_up("results.columns")["category"], first, second]
    header += [say("editions.compared.difference"), interval_heading(document, entry), ""]
    level, change, scale = ("z,.5g", "+z,.4g", 1) if is_mean else ("z.1%", "+z.1f", 100)
    cells = [
        [
            label,
            *(format(row[key], level) for key in ("first", "second")),
            format(scale * row["difference"], change),
            " to ".join(format(scale * row[key], change) for key in ("low", "high")),
            "" if row["low"] <= 0 <= row["high"] else say("editions.compared.clear"),
        ]
        for label, row in zip(shown_labels(map(label_of, rows)), rows, strict=True)
    ]
    notes = [say("editions.compared.points")] * (not is_mean) + notes
    about = {"question": name, "by": document["by"], "first": first, "second": second}
    title = say("editions.compared.title", **about)
    return warnings_first(Table(title, header, cells, notes, left=(0, 5)))
