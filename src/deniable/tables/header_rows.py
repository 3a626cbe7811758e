"""Telling the rows under a header that describe its columns again from people's rows."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from deniable.device.cells import cell_text, fold, is_missing_marker, parse_number
from deniable.device.errors import InvalidValueError
from deniable.survey.spread.parts import continues, read_tick
from deniable.tables.options import Request

_COMPARED_ROWS = 20
_QUALTRICS_COLUMNS = {"startdate", "enddate", "responseid", "recordeddate"}
_SURVEYMONKEY_CELLS = {"response", "open-ended response"}
_HXL_TAG = re.compile(r"#[a-z]\w*( ?\+[a-z]\w*)*", re.ASCII)
_RULE = re.compile(r"(:?[-=+]{3,}:?)?")


def extra_header_rows(
    names: Sequence[str], below: Sequence[Sequence[Any]], request: Request
) -> int:
    """How many of the first rows under the header are more of it."""
    if (stated := request.options.header_rows) is not None:
        return min(stated - 1, len(below))
    rows = [_words(cells, len(names)) for cells in below[:_COMPARED_ROWS]]
    for index, cells in enumerate(rows[:2]):
        if any(cell.startswith('{"importid"') for cell in cells):
            return index + 1
    # Where files were joined, the header's rows come again.
    top = _words(names, len(names))
    rows = list(takewhile(lambda cells: cells != top, rows))
    filled = [index for index, cells in enumerate(rows) if any(cells)]
    kinds, extra = [_are_tags, _are_details, _are_units], 0  # Each comes at most once.
    for number, index in enumerate(filled):
        first, *rest = (rows[later] for later in filled[number:])
        kind = next((kind for kind in kinds if kind(names, first, rest, request)), None)
        if kind is None:
            break
        kinds.remove(kind)
        extra = index + 1
    return extra


def _words(cells: Sequence[Any], width: int) -> list[str]:
    words = ["" if cell is None else fold(cell_text(cell)) for cell in cells[:width]]
    return words + [""] * (width - len(words))


def _are_tags(
    names: Sequence[str], first: list[str], rest: list[list[str]], request: Request
) -> bool:
    """HXL's `#loc+name`. Hashtags that people gave as answers have others below them."""
    tagged = [position for position, cell in enumerate(first) if cell]
    return (
        bool(tagged)
        and all(_HXL_TAG.fullmatch(first[position]) for position in tagged)
        and request.folded_labels.isdisjoint(first)
        and not any(cells[tagged[0]].startswith("#") for cells in rest)
    )


def _are_details(
    names: Sequence[str], first: list[str], rest: list[list[str]], request: Request
) -> bool:
    if not any(map(str.isalnum, "".join(first))):
        return all(map(_RULE.fullmatch, first))
    row = names, first, rest, request
    return _is_from_survey_tool(*row) or _are_options(*row)


def _is_from_survey_tool(
    names: Sequence[str], first: list[str], rest: list[list[str]], request: Request
) -> bool:
    heads, answers = [fold(name) for name in names], request.folded_labels
    if _QUALTRICS_COLUMNS.intersection(cell.replace(" ", "") for cell in first):
        return True
    if {fold(text) for text in request.wording}.intersection(first) - answers - {"", *heads}:
        return True
    words = _SURVEYMONKEY_CELLS.intersection(first) - answers
    if not first[0]:
        ids = [head.replace(" ", "") for head in heads[:2]] == ["respondentid", "collectorid"]
        return ids or bool(words)
    # With the columns of ids deleted. "Response" may be an answer, and then others give it too.
    own = (first[run[0]] for run in _runs(names, [first, *rest]) if len(run) == 1)
    answered = any(cell in answers or _is_number(cell) for cell in own)
    return not answered and any(all(word not in cells for cells in rest) for word in words)


def _are_units(
    names: Sequence[str], first: list[str], rest: list[list[str]], request: Request
) -> bool:
    """Whether the first row has only words such as "kg", each above a column of numbers."""
    rest = rest[1:] if rest and not rest[0][0] else rest  # That may be more of the header.
    if len(rest) < 2 or first[0] or not all(cells[0] for cells in rest):
        return False
    for position, unit in enumerate(first):
        values = [cells[position] for cells in rest if cells[position]]
        if unit and (_is_number(unit) or (is_missing_marker(unit) and unit != "-")):
            return False
        if unit and not (values and all(map(_is_number, values))):
            return False
    return True


def _are_options(
    names: Sequence[str], first: list[str], rest: list[list[str]], request: Request
) -> bool:
    """Whether the row names the columns that share a header, and answers no other.

    So would the row of a person who ticked everything and skipped the other questions.
    """
    runs = _runs(names, [first, *rest])
    # Blank headers may also belong to the name after them, which stands over their middle.
    single = [run[0] for run in runs if len(run) == 1 or not first[run[0]]]
    shared = [run[run[0] in single :] for run in runs if len(run) > 1]
    if shared and not any(first[run[0]] for run in runs if len(run) > 1):
        return False
    if not shared or any(len({first[p] for p in run} - {""}) < len(run) for run in shared):
        return False
    below = {cells[position] for cells in rest for run in shared for position in run} - {""}
    words = [first[position] for run in shared for position in run]
    if below and None not in map(read_tick, below) and set(map(read_tick, words)) == {None}:
        return True
    # What stands under a header of its own is nothing, that header again, or a word over numbers.
    filled = [p for p in single if len(rest) > 1 and all(cells[p] for cells in rest)]
    numeric = [p for p in filled if all(_is_number(cells[p]) for cells in rest)]
    for position in single:
        word = first[position]
        over_numbers = position in numeric and not _is_number(word) and not is_missing_marker(word)
        if word not in ("", fold(names[position])) and not over_numbers:
            return False
    if filled:
        return True
    by_name = {fold(each.column): each for each in request.expected}
    for run in shared:
        options = [first[position] for position in run]
        expected = by_name.get(fold(names[run[0]]))
        fixed = run[: max(len(run) - 1, 2)]  # The last may be for typed answers.
        repeated = all(cells[p] in ("", first[p]) for cells in rest for p in fixed)
        if expected is None or not repeated:
            continue
        if expected.takes != "multi":
            return True
        if sum(expected.label(option) is not None for option in options) > 1:
            raise InvalidValueError(
                f"The first row under the header has every option of {expected.column!r}. If it "
                "names the columns, add --header-rows 2; if it is a person's, --header-rows 1."
            )
    return False


def _runs(names: Sequence[str], rows: list[list[str]]) -> list[list[int]]:
    """The positions of the columns under each header, without those that hold nothing at all."""
    runs: list[list[int]] = []
    for position in range(len(names)):
        if not continues(names, position):
            runs.append([position])
        elif any(cells[position] for cells in rows):
            runs[-1].append(position)
    return runs


def _is_number(text: str) -> bool:
    return parse_number(text) is not None
