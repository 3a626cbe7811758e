"""The sizes past which a file is refused. docs/files.md states them."""

import re

from deniable.device.errors import InvalidValueError

MAX_CELL = 100_000  # Characters, in the columns that are read.
MAX_ROW = 4 << 20  # Bytes of text.
MAX_COLUMNS = 20_000
MAX_NESTING = 32  # Lists and objects within a line of JSON.
MAX_SHEET_CELLS = 25_000_000  # Rows times columns: a sheet is held in memory whole.
MAX_SHEET_BYTES = 2 << 30  # A workbook's size once unpacked.

AS_JSON_LINES = (
    "Save it with one object on each line, one for each person, as pandas does with "
    'to_json(orient="records", lines=True).'
)


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InvalidValueError(
            f"The table has {columns:,} columns; the limit is {MAX_COLUMNS:,}. "
            "Check that it has one row for each person, and save only the columns you need."
        )


def cell_too_long(place: str) -> InvalidValueError:
    return InvalidValueError(
        f"A cell on {place} is longer than the limit of {MAX_CELL:,} characters. Shorten it."
    )


def row_too_long(line: int, start: bytes = b"") -> InvalidValueError:
    """`start` is how the row begins."""
    if re.match(rb'(\xef\xbb\xbf)?[\s,]*(\[\s*[\[{]|\{\s*"|\[\s*"[^"]*"\s*,)', start):
        return InvalidValueError(
            f"This is not JSON Lines: the JSON that starts on line {line} is one piece, longer "
            f"than the limit of {MAX_ROW >> 20} MiB. {AS_JSON_LINES}"
        )
    return InvalidValueError(
        f"The row that starts on line {line} is longer than the limit of {MAX_ROW >> 20} MiB. "
        "Look there for an unclosed quote, and check that the file has one row for each person."
    )
