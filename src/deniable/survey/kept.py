"""Telling numbers from codes in a column that was kept as text.

A report file is written a batch at a time, before a column has been seen whole, so it stores the
cells of a text file as they were spelt. Their type is judged here, from that column alone.
"""

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from deniable.bulk.columns import as_column
from deniable.device.cells import is_missing_marker, parse_number

_CODE = re.compile(r"0[0-9]+|[0-9]{16,}")  # A number would lose its zeros, or its last digits.
_PLAIN = re.compile(r"-?[0-9.,]+([eE][-+]?[0-9]{1,2})?")


def holds_codes(values: Sequence[Any]) -> bool:
    return any(_CODE.fullmatch(text) for text in _texts(values))


def decimal_mark(values: Sequence[Any]) -> str | None:
    """The mark with which all the cells spell numbers, unless the other gives different ones."""
    texts, readings = _texts(values), {}
    for mark in ",.":
        if all(isinstance(parse_number(text, mark), Decimal) for text in texts):
            readings[tuple(parse_number(text, mark) for text in texts)] = mark
    return readings.popitem()[1] if len(readings) == 1 else None


def for_pandas(name: str, cells: Any) -> Any:
    """Numbers, if the column is text that spells only those. Otherwise it stays as it is."""
    # Arrow's own conversion keeps a timestamp's zone, which pandas's would drop.
    as_kept = cells.to_pandas() if hasattr(cells, "to_pandas") else cells
    is_round = str(name).lstrip("_") == "round"  # A round's name is text, however it looks.
    if is_round or str(getattr(cells, "type", "")) not in ("string", "large_string"):
        return as_kept
    values, indices = as_column(cells).dictionary()
    texts = _texts(values)
    if not texts or not all(map(_PLAIN.fullmatch, texts)) or holds_codes(texts):
        return as_kept
    if (mark := decimal_mark(texts)) is None:
        return as_kept
    found: list[Any] = [None if is_missing_marker(x) else parse_number(x, mark) for x in values]
    numbers = np.array([math.nan if x is None else float(x) for x in found])[indices]
    are_whole = all(text.lstrip("-").isdigit() for text in texts) and np.all(abs(numbers) < 2**53)
    return numbers.astype(np.int64) if are_whole else numbers


def _texts(values: Sequence[Any]) -> list[str]:
    return [x.strip() for x in values if isinstance(x, str) and not is_missing_marker(x)]
