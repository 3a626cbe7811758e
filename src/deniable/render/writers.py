"""JSON and CSV, written piece by piece, in which no text can steer a terminal."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from itertools import islice
from typing import Any, TextIO

from deniable.device.errors import STEERING
from deniable.render.display import Json
from deniable.render.labels import escaped_lines


def write_json(document: Json, stream: TextIO) -> None:
    """Characters that would steer a terminal get JSON's own escapes, so no text changes."""
    encoder = json.JSONEncoder(indent=2, ensure_ascii=False, allow_nan=False, default=_on_demand)
    pieces = encoder.iterencode(document)
    while text := "".join(islice(pieces, 4096)):
        if not text.isascii() or "\x7f" in text:  # The encoder has escaped the other controls.
            text = STEERING.sub(_json_escape, text)
        stream.write(text)
    stream.write("\n")


def _on_demand(value: Any) -> Any:
    """A mapping that makes its entries as they are read is asked for one at a time."""
    if isinstance(value, Mapping):
        return {key: partial(value.__getitem__, key) for key in value}
    return value()


def _json_escape(found: re.Match[str]) -> str:
    return "\n" if found[0] == "\n" else f"\\u{ord(found[0]):04x}"


def columns_of(rows: Iterable[Json]) -> list[str]:
    """Every key of any row. A label follows its category, and a warning comes last."""
    keys: dict[str, Any] = {}
    for row in rows:
        keys.update(row)
    places = {key: float(place) for place, key in enumerate(keys)}
    places |= {"label": places.get("category", 0) + 0.5, "warning": len(keys)}
    return sorted(keys, key=places.__getitem__)


def write_csv(rows: Callable[[], Iterable[Json]], stream: TextIO) -> None:
    """`rows` is called twice: for the header, and for the cells."""
    header = columns_of(rows())
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(spreadsheet_text, header))
    for row in rows():
        cells = map(row.get, header)
        writer.writerow([spreadsheet_text(x) if isinstance(x, str) else x for x in cells])


@lru_cache(4096)  # Every group repeats the same labels.
def spreadsheet_text(value: str) -> str:
    """One that no spreadsheet runs as a formula."""
    text, bare = escaped_lines(value), value.lstrip("'")
    if bare.startswith(("\t", "\n")) or bare.lstrip().startswith(tuple("=+-@＝＋－＠")):
        return "'" + text
    return text
