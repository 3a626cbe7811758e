"""Telling the rows under a header that describe its columns again from people's rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, takewhile
from typing import Any

from deniable.device.cells import cell_text, fold, is_missing_marker, parse_number, says_no_answer
from deniable.device.errors import InvalidValueError
from deniable.survey.expected import Expected
from deniable.survey.spread.parts import continues, read_tick
from deniable.tables.options import Request

_COMPARED_ROWS = 20
_QUALTRICS_COLUMNS = {"startdate", "enddate", "responseid", "recordeddate"}
_SURVEYMONKEY_CELLS = {"response", "open-ended response"}
_HXL_TAG = re.compile(r"#[a-z]\w*( ?\+\w+)*", re.ASCII)
# One that no person would give as a hashtag.
_SURE_HXL_TAG = re.compile(
    r".*\+.*|#(adm\d|loc|country|region|org|sector|indicator|status|affected|meta|value)"
)
_ID = re.compile(r"[\w-]*", re.ASCII)
_RULE = re.compile(r"(:?[-=+]{3,}:?)?")
_QUESTION = re.compile(r".*\?( - .+| ?[(\[].+[)\]])?|.* - selected choice.*")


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
    rows = [rows[index] for index in filled]
    suspects = [_Row(names, cells, rows[n + 1 :], request) for n, cells in enumerate(rows)]
    # HXL tags end a header, which may have another language's names above them.
    if len(rows) > 1 and _are_tags(suspects[1]) and not suspects[0].has_answer:
        return filled[1] + 1
    kinds, extra = [_are_tags, _are_details, _are_units], 0  # Each comes at most once.
    for index, row in zip(filled, suspects, strict=True):
        if (kind := next((kind for kind in kinds if kind(row)), None)) is None:
            break
        kinds.remove(kind)
        extra = index + 1
    return extra


def _words(cells: Sequence[Any], width: int) -> list[str]:
    words = ["" if cell is None else fold(cell_text(cell)) for cell in cells[:width]]
    return words + [""] * (width - len(words))


@dataclass(repr=False)
class _Row:
    """A row that may be more of the header, and the rows under it. Cells are folded."""

    names: Sequence[str]
    cells: list[str]
    rest: list[list[str]]
    request: Request

    def below(self, position: int) -> list[str]:
        return [cells[position] for cells in self.rest if cells[position]]

    def over_numbers(self, position: int) -> bool:
        values = self.below(position)
        return bool(values) and all(map(_is_number, values))

    def expected(self, position: int) -> Expected | None:
        name = fold(self.names[position])
        return next((each for each in self.request.expected if fold(each.column) == name), None)

    @cached_property
    def runs(self) -> list[list[int]]:
        """The positions of the columns under each header, without those that hold nothing."""
        runs: list[list[int]] = []
        for position in range(len(self.names)):
            if not continues(self.names, position):
                runs.append([position])
            elif self.cells[position] or self.below(position):
                runs[-1].append(position)
        return runs

    @cached_property
    def own(self) -> dict[int, str]:
        """By position, the filled cells that have a header to themselves."""
        return {p: self.cells[p] for p, *others in self.runs if self.cells[p] and not others}

    @cached_property
    def has_answer(self) -> bool:
        """Whether one of those is a number, or a category of its column's question."""
        return any(
            _is_number(cell) or ((expected := self.expected(p)) and expected.label(cell))
            for p, cell in self.own.items()
        )


def _are_tags(row: _Row) -> bool:
    """HXL's `#loc+name`. Hashtags that people gave as answers have others below them."""
    tagged = [p for p, cell in enumerate(row.cells) if _HXL_TAG.fullmatch(cell)]
    return (
        2 * len(tagged) > sum(map(bool, row.cells))
        and (len(tagged) > 1 or _SURE_HXL_TAG.fullmatch(row.cells[tagged[0]]) is not None)
        and row.request.folded_labels.isdisjoint(row.cells)
        and not any(map(_HXL_TAG.fullmatch, row.below(tagged[0])))
    )


def _are_details(row: _Row) -> bool:
    if not any(map(str.isalnum, "".join(row.cells))):
        return all(map(_RULE.fullmatch, row.cells))
    return _is_from_survey_tool(row) or _has_wording(row) or _are_titles(row) or _are_options(row)


def _is_from_survey_tool(row: _Row) -> bool:
    if _QUALTRICS_COLUMNS.intersection(cell.replace(" ", "") for cell in row.cells):
        return True
    words = _SURVEYMONKEY_CELLS.intersection(row.cells) - row.request.folded_labels
    heads = [fold(name).replace(" ", "") for name in row.names[:2]]
    if not row.cells[0] and (words or heads == ["respondentid", "collectorid"]):
        return True
    # With the ids deleted. "Response" may be an answer: then it has company, or comes again.
    mostly = 2 * sum(cell not in words for cell in row.own.values()) <= len(row.own)
    unique = any(all(word not in cells for cells in row.rest) for word in words)
    return unique and ("open-ended response" in words or (mostly and not row.has_answer))


def _has_wording(row: _Row) -> bool:
    """A question without text has its id for one. In another column, that word is an answer."""
    request = row.request
    others = {*map(fold, row.names), *request.folded_labels, ""}
    return any(
        cell == fold(each.wording) and (each is row.expected(p) or not _ID.fullmatch(each.wording))
        for each in request.expected
        if fold(each.wording) not in others
        for p, cell in enumerate(row.cells)
    )


def _are_titles(row: _Row) -> bool:
    """Whether every column has words that nobody else gave, and they ask or stand over ids."""
    if len(row.rest) < 2 or len(row.own) < len(row.names) or row.has_answer:
        return False
    if any(_is_no_answer(cell) or cell in row.below(p) for p, cell in row.own.items()):
        return False
    for position, cell in row.own.items():
        below = row.below(position)
        repeats = len({*below}) < len(below) or row.request.folded_labels.intersection(below)
        # In a column of free text, a person may well ask a question.
        if _QUESTION.fullmatch(cell) and (repeats or row.over_numbers(position)):
            return True
    ids = [int(cells[0]) for cells in row.rest if re.fullmatch(r"[0-9]{1,18}", cells[0])]
    counting = len(ids) == len(row.rest) > 2 and all(b == a + 1 for a, b in pairwise(ids))
    is_id = counting and row.expected(0) is None and not any(map(str.isdigit, row.cells[0]))
    return is_id and len(row.names) > 1


def _are_units(row: _Row) -> bool:
    """Whether the row has only words such as "kg", each above a column of numbers."""
    if row.rest and not row.rest[0][0]:  # That may be more of the header.
        row = _Row(row.names, row.cells, row.rest[1:], row.request)
    if len(row.rest) < 2 or row.cells[0] or len(row.below(0)) < len(row.rest):
        return False
    return all(
        row.over_numbers(p) and not _is_number(unit) and (unit == "-" or not _is_no_answer(unit))
        for p, unit in enumerate(row.cells)
        if unit
    )


def _are_options(row: _Row) -> bool:
    """Whether the row names the columns that share a header, and answers no other.

    So would the row of a person who ticked everything and skipped the other questions.
    """
    first, rest, runs = row.cells, row.rest, row.runs
    # Blank headers may also belong to the name after them, which stands over their middle.
    single = [run[0] for run in runs if len(run) == 1 or not first[run[0]]]
    shared = [run[run[0] in single :] for run in runs if len(run) > 1]
    if row.has_answer or not any(first[run[0]] for run in runs if len(run) > 1):
        return False
    if any(len({first[p] for p in run} - {""}) < len(run) for run in shared):
        return False
    below = {cell for run in shared for position in run for cell in row.below(position)}
    words = [first[position] for run in shared for position in run]
    if below and None not in map(read_tick, below) and set(map(read_tick, words)) == {None}:
        return True
    # What stands under a header of its own is nothing, that header again, or a word over numbers.
    filled = [p for p in single if len(row.below(p)) == len(rest) > 1]
    for position in single:
        word = first[position]
        is_title = position in filled and row.over_numbers(position) and not _is_no_answer(word)
        if word not in ("", fold(row.names[position])) and (_is_number(word) or not is_title):
            return False
    if filled:
        return True
    for run in shared:
        expected = row.expected(run[0])
        fixed = run[: max(len(run) - 1, 2)]  # The last may be for typed answers.
        if expected is None or any({*row.below(p)} - {first[p]} for p in fixed):
            continue
        declared = sum(expected.label(first[position]) is not None for position in run) > 1
        if expected.takes != "multi" and (declared or any(map(row.below, fixed[1:]))):
            return True
        if declared:
            raise InvalidValueError(
                f"The first row under the header has every option of {expected.column!r}. If it "
                "names the columns, add --header-rows 2; if it is a person's, --header-rows 1."
            )
    return False


def _is_no_answer(text: str) -> bool:
    return is_missing_marker(text) or says_no_answer(text)


def _is_number(text: str) -> bool:
    return parse_number(text) is not None
