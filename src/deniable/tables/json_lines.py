"""JSON Lines, or a JSON list: one object for each person, whose keys are the columns."""

import json
import re
from collections.abc import Iterator
from itertools import accumulate, chain
from typing import Any

from deniable.device.cells import fold
from deniable.device.errors import InvalidValueError, UnknownKeyError, listing
from deniable.survey.spread.parts import is_option_of
from deniable.tables import limits
from deniable.tables.batch import Batch, Contents, numbered
from deniable.tables.header import Header
from deniable.tables.layout import sample_size, stored_header
from deniable.tables.options import Request
from deniable.tables.text import Lines

_Record = dict[str, Any]

_FILLER = r"(?:[\s,\ufeff\[\]]++|(?:#|//|```)[^\n{]*+\n)*+"  # Brackets, commas and comments.
_BETWEEN = re.compile(_FILLER)
_START = re.compile(_FILLER + r'\{\s*("(?:[^"\\\n]|\\.)*+"\s*:|\})')
_LIST_OF_LISTS = re.compile(r'\s*\[\s*\[\s*["0-9]')
_NOT_BRACKETS = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[^"\[\]{}]++')
_SPARE_COMMA = re.compile(r",\s*[}\]]")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def is_json(lines: Lines) -> bool:
    start = lines.text[:4096].decode(errors="ignore")
    if _LIST_OF_LISTS.match(start):
        raise InvalidValueError(
            f"This is not JSON Lines: it is a list of lists. {limits.AS_JSON_LINES}"
        )
    return _START.match(start) is not None


def read(lines: Lines, request: Request) -> Contents:
    """The columns are the keys in the first block of text. An absent key is a missing answer."""
    listed = lines.text.lstrip().startswith(b"[")
    blocks = _blocks(lines)
    first = next(blocks)
    if len(first[1]) == 1 and lines.ended and not lines.text and not listed:
        _refuse_wrapper(first[1][0], request)
    keys = list(dict.fromkeys(chain.from_iterable(first[1])))
    sample = [[record.get(key) for key in keys] for record in first[1][: sample_size(len(keys))]]
    header = stored_header(keys, sample, request)

    def batches() -> Iterator[Batch]:
        for numbers, records in chain([first], blocks):
            if header.joiners:
                _refuse_late_options(header, set().union(*records).difference(keys))
            cells = {p: _cells(records, keys[p]) for p in header.positions}
            yield Batch(header, cells, len(records), numbered("line", numbers))

    return header, batches()


def _refuse_wrapper(only: _Record, request: Request) -> None:
    """A file's only object may be a whole table, which must not be read as one person."""
    nested = {key: value for key, value in only.items() if isinstance(value, list | dict)}
    try:
        header = Header(list(only), request)
    except UnknownKeyError:
        if not nested:
            raise
    else:
        cells = [only[header.names[position]] for position in header.positions]
        sizes = {len(value) for value in nested.values()}
        by_column = len(only) == len(nested) > 1 and len(sizes) == 1 and min(sizes) > 1
        if not by_column and not any(map(_holds_objects, cells)):
            return
    raise InvalidValueError(
        f"This is not JSON Lines: it is one object, with its data under {listing(nested, 5)}. "
        f"{limits.AS_JSON_LINES} If it is one person, put it in [ ]."
    )


def _holds_objects(cell: Any) -> bool:
    return any(isinstance(item, dict) for item in (cell if isinstance(cell, list) else [cell]))


def _refuse_late_options(header: Header, keys: set[str]) -> None:
    """Where objects list only the ticked options, a rare one could go uncounted."""
    for name in header.joiners:
        if late := sorted(key for key in keys if is_option_of(fold(name), fold(key))):
            raise InvalidValueError(
                f"The key {late[0]!r} first comes after the part of the file that gives the "
                "columns. Add it to the first object, with the value null."
            )


def _cells(records: list[_Record], name: str) -> list[Any]:
    lacking = [record for record in records if name not in record]
    spellings = sorted(key for key in set().union(*lacking) if fold(key) == fold(name))
    for record in lacking:
        record[name] = next((record[key] for key in spellings if key in record), None)
    return [record[name] for record in records]


def _blocks(lines: Lines) -> Iterator[tuple[list[int], list[_Record]]]:
    """Objects, with the lines that they start on."""
    open_lists = 0
    while lines.text:
        text, line, at = lines.text.decode(), lines.number, 0
        numbers, records = [], []
        while gap := _BETWEEN.match(text, at):
            open_lists += gap[0].count("[") - gap[0].count("]")
            line, at = line + gap[0].count("\n"), gap.end()
            if at == len(text) or (found := _record(text, at, line, lines.ended)) is None:
                break
            numbers.append(line)
            records.append(found[0])
            line, at = line + text.count("\n", at, found[1]), found[1]
        lines.advance(len(text[:at].encode()), line - lines.number)
        lines.fill()
        if records:
            yield numbers, records
    if open_lists > 0:
        raise InvalidValueError("The JSON list is never closed: it is cut off. Export it again.")


def _unique(pairs: list[tuple[str, Any]]) -> _Record:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise KeyError
    return record


_decode = json.JSONDecoder(object_pairs_hook=_unique).raw_decode


def _record(text: str, start: int, line: int, ended: bool) -> tuple[_Record, int] | None:
    """The object and where it ends, or `None` if it goes on in text that is still to come."""
    problem = 'is not a whole object. Give one for each person, as in {"job": "Sales"}.'
    try:
        record, end = _decode(text, start)
        _check_nesting(text[start:end])
        if _SURROGATE.search(text, start, end):
            json.dumps(record, ensure_ascii=False).encode()  # Half a character cannot be stored.
        if isinstance(record, dict):
            return record, end
    except RecursionError:
        problem = f"is nested deeper than the limit of {limits.MAX_NESTING} levels. Flatten it."
    except KeyError:
        problem = "has the same key twice. Remove one."
    except ValueError as error:
        if getattr(error, "pos", 0) == len(text) and not ended:
            return None
        if _SPARE_COMMA.match(text, text.rfind(",", start, getattr(error, "pos", 0) + 1)):
            problem = "has a comma before a closing bracket, which JSON forbids. Remove it."
    raise InvalidValueError(f"The JSON on line {line} {problem}")


def _check_nesting(text: str) -> None:
    if text.count("[") + text.count("{") > limits.MAX_NESTING:
        steps = (1 if mark in "[{" else -1 for mark in _NOT_BRACKETS.sub("", text))
        if max(accumulate(steps), default=0) > limits.MAX_NESTING:
            raise RecursionError
