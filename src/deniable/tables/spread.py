"""One column of answers from a question that a file spreads over several.

Errors name a row and columns, never a cell, so the library can raise them too.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from deniable.bulk.columns import Column
from deniable.device.cells import cell_text, fold, is_blank, is_missing_marker, yes_or_no
from deniable.device.errors import InvalidValueError
from deniable.tables.options import Expected
from deniable.tables.parts import Part

_TICKS = {"x", "✓", "✔", "☑", "☒", "○", "●", "on"}
_AS_IS = "To read only its first column, add --as-is."


class RowError(InvalidValueError):
    """A row's cells make no answer. The message continues "On line 4, ..."."""

    row = 0


class Joiner(Protocol):
    """A question's columns, and the rule that makes one of them."""

    positions: list[int]  # All that it may read.
    used: list[int]  # Those that have held its answers so far.
    note: str  # The key of the sentence that says so, if there is anything to say.

    def join(self, columns: Sequence[Column], several: bool) -> Column:
        """With `several`, a row may have any number of choices, whatever the question takes."""
        ...


class SameName:
    """Columns with one name, as when a question was made anew. No row may disagree."""

    def __init__(self, positions: list[int], expected: Expected) -> None:
        self.positions = self.used = positions
        self._expected = expected
        self._settled = False
        self.note = "same_name"

    def join(self, columns: Sequence[Column], several: bool) -> Column:
        by_position = dict(zip(self.positions, columns, strict=True))
        if not self._settled:
            self._settled = True
            held = {position: _held(column) for position, column in by_position.items()}
            fitting = {p for p, cells in held.items() if any(map(self._expected.label, cells))}
            # A column that has none of the categories answers another question. Ticks joined in
            # one cell are no category either, so there this shows nothing.
            if fitting and self._expected.takes != "multi":
                self.used = [p for p in self.positions if p in fitting or not held[p]]
                self.note = "same_name" if self.used == self.positions else "fitting"
        return _by_row([by_position[position] for position in self.used], self._agreed)

    def _agreed(self, cells: Sequence[Any]) -> Any:
        given = [cell for cell in cells if self._expected.label(cell) or not _is_absent(cell)]
        if len({self._expected.label(cell) or fold(cell_text(cell)) for cell in given}) > 1:
            numbers = " or ".join(f'"{position + 1}"' for position in self.positions)
            raise RowError(
                f"the {len(self.positions)} columns named {self._expected.column!r} differ. "
                f"Rename or remove all but one, or give its number in place of the name: {numbers}."
            )
        return given[0] if given else next((cell for cell in cells if not is_blank(cell)), cells[0])


@dataclass(frozen=True)
class _Mark:
    """What a cell that is not empty says."""

    option: Any  # `None` for "not ticked".
    typed: bool = False  # It is what someone wrote in for "other".


class Spread:
    """A column for each option, whose cells hold that option or say whether it is ticked.

    `sure` is false for columns that only stand under one header. Those may as well be the rows of
    a grid or someone's remarks, so the first is read alone until the cells show a spread.
    """

    def __init__(
        self, parts: list[Part], names: Sequence[str], expected: Expected, *, sure: bool
    ) -> None:
        self._parts, self._names, self._expected = parts, names, expected
        self._named = any(part.label is not None and not part.is_other for part in parts)
        self._way_out = "" if sure else f" {_AS_IS}"
        self._spread: bool | None = True if sure or self._named else None
        self._holds: dict[int, str] = {}  # By position, the option that the cells have shown.
        self._marks: dict[tuple[int, Any], _Mark] = {}
        # SurveyMonkey's compact export has whole answers in one column, and "other" in the next.
        self._compact = not sure and len(parts) == 2 and parts[1].is_other and not self._named
        self.positions = [part.position for part in parts]
        self.used = self.positions[:1]
        self.note = ""
        self._sure = sure

    def join(self, columns: Sequence[Column], several: bool) -> Column:
        if self._spread is None:
            self._spread = self._shown_by(list(map(_held, columns)))
        if not self._spread:
            return columns[0]
        self.used, self.note = self.positions, "spread_by_name" if self._sure else "spread"
        if self._compact and self._expected.takes != "multi":
            return _by_row(columns, lambda cells: cells[is_blank(cells[0])])
        return _by_row(columns, lambda cells: self._answer(cells, several))

    def _shown_by(self, held: list[set[str]]) -> bool | None:
        """Whether these cells are a spread. `None` if later rows must tell."""
        expected, first, later = self._expected, held[0], set().union(*held[1:])
        if not later:
            return None
        if self._compact:
            return bool(expected.labels) and (expected.takes != "multi" or len(first) < 2)
        labelled = any(map(expected.label, later))
        headed = all(part.option for part in self._parts)
        flags = all(_flag(cell) is not None for cell in first | later)
        if flags and (not labelled if expected.labels else headed):
            return expected.takes not in ("number", "text")
        if len(first) > 1:
            self.note = "first" if labelled or headed else ""
            # Ticks that were split into as many columns as each person needed.
            packed = expected.takes == "multi" and not headed and all(map(expected.label, first))
            return packed and labelled
        # Without categories to go by, each option's column holds one value. The last may be typed.
        one_each = all(len(cells) < 2 for cells in held[: max(len(held) - 1, 2)])
        return (labelled if expected.labels else one_each) or None

    def _answer(self, cells: Sequence[Any], several: bool) -> Any:
        """The ticked options as a tuple, or the one choice. A row of empty cells gives ""."""
        given = [
            (part, cell)
            for part, cell in zip(self._parts, cells, strict=True)
            if not is_blank(cell) and (not _is_absent(cell) or self._spells_option(part, cell))
        ]
        marks = [self._mark(part, cell, alone=len(given) == 1) for part, cell in given]
        chosen = [mark.option for mark in marks if mark.option is not None and not mark.typed]
        typed = [mark.option for mark in marks if mark.typed]
        if len(set(chosen)) < len(chosen):
            raise self._grid("has one answer in two of its columns")
        if self._expected.takes == "multi" or several:
            explained = typed and any(Part(0, option).is_other for option in chosen)
            return tuple(chosen if explained else chosen + typed) if given else ""
        if len(chosen) > 1:
            raise RowError(
                f"the question {self._expected.column!r} is spread over {len(cells)} columns and "
                f"has {len(chosen)} choices, but takes one. Correct the row or, if people could "
                f'tick several, give the question type = "multi" in a survey file.{self._way_out}'
            )
        return next(iter(chosen + typed), "")

    def _spells_option(self, part: Part, cell: Any) -> bool:
        """Whether a cell such as "None" is the option itself."""
        if part.label is not None or (part.option and not self._expected.labels):
            return fold(cell_text(cell)) == fold(part.option)
        undeclared = not self._expected.labels and not is_missing_marker(cell, undeclared=True)
        return undeclared or self._expected.label(cell) is not None

    def _mark(self, part: Part, cell: Any, alone: bool) -> _Mark:
        text = cell_text(cell)
        # "No" under the option "No" is a tick, unless the other columns say yes or no too.
        if alone and part.option and text.casefold() == part.option.casefold():
            if part.label is not None or not self._expected.labels:
                return _Mark(part.label or part.option)
        if (mark := self._marks.get((part.position, text))) is None:
            mark = self._read(part, text)
            if not mark.typed:  # Those have no end.
                self._marks[part.position, text] = mark
        return mark

    def _read(self, part: Part, text: str) -> _Mark:
        expected, flag = self._expected, _flag(text)
        label = expected.label(text)
        known = self._named or not expected.labels  # Whether the headers say what a tick means.
        if part.option and known:
            number = str(self._parts.index(part) + 1)  # Some exports write the option's number.
            if flag is False:
                return _Mark(None)
            if flag or fold(text) in (fold(part.option), number) or label == (part.label or ""):
                return _Mark(part.label or part.option)
            if part.is_other:
                return _Mark(part.label or text, typed=True)
            if part.label is not None or not expected.labels or label is not None:
                raise self._grid(f"has something other than a tick in {self._title(part)}")
        if part.is_other:
            return _Mark(None) if flag is False else _Mark(part.label or text, typed=True)
        if label is None and expected.labels:
            if flag is None:
                return _Mark(text, typed=not part.option or known)
            if flag or not part.option:
                raise RowError(
                    f"the question {expected.column!r} is spread over columns of ticks, and "
                    f"{self._title(part)} is named for none of its categories. Declare the options "
                    f"as the headers spell them, or rename the columns.{self._way_out}"
                )
            return _Mark(None)
        option = label or text
        if part.option and self._holds.setdefault(part.position, option) != option:
            raise self._grid(f"has a second kind of answer in {self._title(part)}")
        return _Mark(option)

    def _title(self, part: Part) -> str:
        name = self._names[part.position]
        return f"column {part.position + 1}" + (f" ({name!r})" if name.strip() else "")

    def _grid(self, problem: str) -> RowError:
        return RowError(
            f"the question {self._expected.column!r} is spread over {len(self._parts)} columns and "
            f"{problem}. If they are the rows of a grid, make each column a question of its own."
            f"{self._way_out}"
        )


def _flag(text: str) -> bool | None:
    return True if fold(text) in _TICKS else yes_or_no(text)


def _is_absent(cell: Any) -> bool:
    return is_blank(cell) or is_missing_marker(cell)


def _held(column: Column) -> set[str]:
    """The distinct cells that are not empty."""
    values, indices = column.dictionary()
    cells = (values[index] for index in np.unique(indices).tolist())
    absent = (cell for cell in cells if not is_missing_marker(cell, undeclared=True))
    return {cell_text(cell).strip() for cell in absent}


def _by_row(columns: Sequence[Column], answer: Callable[[Sequence[Any]], Any]) -> Column:
    """Apply a function once to each distinct row, in the order in which they first occur."""
    coded = [column.dictionary() for column in columns]
    keys, span = np.zeros(len(columns[0]), np.int64), 1
    for values, indices in coded:
        if span * len(values) >= 1 << 62:
            keys, span = np.unique(keys, return_inverse=True)[1], len(keys)
        keys, span = keys * len(values) + indices.astype(np.int64), span * len(values)
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    rows = firsts[order]
    cells = ([values[index] for index in indices[rows].tolist()] for values, indices in coded)
    answers = []
    for row, distinct in zip(rows.tolist(), zip(*cells, strict=True), strict=True):
        try:
            answers.append(answer(distinct))
        except RowError as error:
            error.row = row
            raise
    return Column(answers, np.argsort(order)[inverse])
