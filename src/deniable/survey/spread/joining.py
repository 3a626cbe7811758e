"""One column of answers from a question that a file spreads over several.

Errors name a row and columns, never a cell, so the library can raise them too.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from deniable.bulk.columns import Column
from deniable.device.cells import cell_text, fold, is_blank, is_missing_marker
from deniable.device.errors import InvalidValueError
from deniable.survey.expected import Expected
from deniable.survey.spread.parts import UNANSWERED, Part, read_tick


class RowError(InvalidValueError):
    """A row's cells make no answer."""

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
        self._settled = self._options = False
        self.note = "same_name"

    def join(self, columns: Sequence[Column], several: bool) -> Column:
        by_position = dict(zip(self.positions, columns, strict=True))
        if not self._settled:
            held = {position: _held(column) for position, column in by_position.items()}
            self._settled = any(held.values())
            fitting = {p for p, cells in held.items() if any(map(self._expected.label, cells))}
            # A column that has none of the categories answers another question. Ticks joined in
            # one cell are no category either, so there this shows nothing.
            if fitting and self._expected.takes != "multi":
                self.used = [p for p in self.positions if p in fitting or not held[p]]
                self.note = "same_name" if self.used == self.positions else "fitting"
            # The question's name may stand over each of its options.
            labels = [self._expected.label(cell) for cells in held.values() for cell in cells]
            one_each = all(len(cells) < 2 for cells in held.values()) and all(labels)
            if self._expected.takes == "multi" and one_each and len(set(labels)) == len(labels) > 1:
                self._options, self.note = True, "same_name_options"
        return _by_row([by_position[position] for position in self.used], self._agreed)

    def _agreed(self, cells: Sequence[Any]) -> Any:
        given = [cell for cell in cells if self._expected.label(cell) or not _is_absent(cell)]
        if self._options and given:
            return tuple(given)
        if len({self._expected.label(cell) or fold(cell_text(cell)) for cell in given}) > 1:
            numbers = " or ".join(f'"{position + 1}"' for position in self.positions)
            raise RowError(
                f"The {len(self.positions)} columns named {self._expected.column!r} differ. "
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

    Columns that only stand under one header may as well be the rows of a grid or someone's
    remarks, so the first is read alone until the cells show a spread. `way_out` tells how to
    overrule that guess. It is `None` where the columns' own names leave no doubt.
    """

    def __init__(
        self, parts: list[Part], names: Sequence[str], expected: Expected, way_out: str | None
    ) -> None:
        self._parts, self._names, self._expected = parts, names, expected
        self._named = any(part.label is not None and not part.is_other for part in parts)
        self._sure = sure = way_out is None
        self._way_out = "" if sure else f" {way_out}"
        self._spread: bool | None = True if sure or self._named else None
        self._holds: dict[int, str] = {}  # By position, the option that the cells have shown.
        self._marks: dict[tuple[int, Any], _Mark] = {}
        # SurveyMonkey's compact export has whole answers in one column, and "other" in the next.
        self._compact = not sure and len(parts) == 2 and parts[1].is_other and not self._named
        self.positions = [part.position for part in parts]
        self.used = self.positions[:1]
        self.note = ""

    def join(self, columns: Sequence[Column], several: bool) -> Column:
        if self._spread is None:
            self._spread = self._shown_by(columns)
        if not self._spread:
            return columns[0]
        self.used, self.note = self.positions, "spread_by_name" if self._sure else "spread"
        if self._compact and self._expected.takes != "multi":
            return _by_row(columns, lambda cells: cells[is_blank(cells[0])])
        return _by_row(columns, lambda cells: self._answer(cells, several))

    @property
    def lacking(self) -> list[str]:
        """The declared options that have no column, if the headers say what every column is."""
        if not self._named or not all(part.label or part.is_other for part in self._parts):
            return []
        present = {*(part.label for part in self._parts), *self._expected.catch_alls}
        return [label for label in self._expected.labels if label not in present]

    def _shown_by(self, columns: Sequence[Column]) -> bool | None:
        """Whether these cells are a spread. `None` if later rows must tell."""
        held = list(map(_held, columns))
        expected, first, later = self._expected, held[0], set().union(*held[1:])
        if not later:
            return None
        if self._compact:
            return bool(expected.labels) and (expected.takes != "multi" or len(first) < 2)
        labelled = any(map(expected.label, later))
        headed = all(part.option for part in self._parts)
        flags = all(read_tick(cell) is not None for cell in first | later)
        numbered = expected.takes == "number" and all(
            cells <= {part.option} for part, cells in zip(self._parts, held, strict=True)
        )
        if flags and not numbered and (not labelled if expected.labels else headed):
            return expected.takes not in ("number", "text")
        if len(first) > 1:
            self.note = "first" if labelled or headed else ""
            # Ticks that were split into as many columns as each person needed.
            packed = expected.takes == "multi" and not headed and all(map(expected.label, first))
            return packed and labelled
        # Without categories to go by, each option's column holds one value. The last may be typed.
        one_each = all(len(cells) < 2 for cells in held[: max(len(held) - 1, 2)])
        if labelled or (one_each and (headed or expected.takes != "text") and _stand_in(columns)):
            return True
        self.note = "first" if one_each else self.note
        return None

    def _answer(self, cells: Sequence[Any], several: bool) -> Any:
        """The ticked options as a tuple, or the one choice. A row of empty cells gives ""."""
        given = [
            (part, cell)
            for part, cell in zip(self._parts, cells, strict=True)
            if not is_blank(cell) and (not _is_unanswered(cell) or self._spells_option(part, cell))
        ]
        # "No" under the option "No" is a tick, unless the other columns say yes or no too.
        spelt = len(given) == 1 or any(self._is_text(part, cell) for part, cell in given)
        marks = [self._mark(part, cell, spelt) for part, cell in given]
        chosen = [mark.option for mark in marks if mark.option is not None and not mark.typed]
        typed = [mark.option for mark in marks if mark.typed]
        if len(set(chosen)) < len(chosen):
            raise self._grid("has one answer in two of its columns")
        if self._expected.takes == "multi" or several:
            explained = typed and any(Part(0, option).is_other for option in chosen)
            return tuple(chosen if explained else chosen + typed) if given else ""
        if len(chosen) > 1:
            raise RowError(
                f"The question {self._expected.column!r} is spread over {len(cells)} columns and "
                f"has {len(chosen)} choices, but takes one. Correct the row. If people could tick "
                'several, give it type = "multi" in a survey file; if the columns are the rows of '
                f"a grid, make each a question of its own.{self._way_out}"
            )
        return next(iter(chosen + typed), "")

    def _spells_option(self, part: Part, cell: Any) -> bool:
        """Whether a cell such as "None" is the option itself."""
        if part.label is not None or (part.option and not self._expected.labels):
            return fold(cell_text(cell)) == fold(part.option)
        is_word = not is_missing_marker(cell, undeclared=True) and cell_text(cell) != UNANSWERED
        undeclared = not self._expected.labels and is_word
        return undeclared or self._expected.label(cell) is not None

    def _is_text(self, part: Part, cell: Any) -> bool:
        """Whether a cell shows that ticks are written as their options."""
        text = cell_text(cell)
        return text.casefold() == part.option.casefold() and read_tick(text) is None

    def _mark(self, part: Part, cell: Any, spelt: bool) -> _Mark:
        text = cell_text(cell)
        meant = part.label is not None or not self._expected.labels
        if spelt and meant and text.casefold() == part.option.casefold():
            if text.isdigit():
                self._check_steady(part, text)
            return _Mark(part.label or part.option)
        if (mark := self._marks.get((part.position, text))) is None:
            mark = self._read(part, text)
            if not mark.typed:  # Those have no end.
                self._marks[part.position, text] = mark
        return mark

    def _read(self, part: Part, text: str) -> _Mark:
        expected, flag = self._expected, read_tick(text)
        label = expected.label(text)
        known = self._named or not expected.labels  # Whether the headers say what a tick means.
        if part.option and known:
            number = str(self._parts.index(part) + 1)  # Some exports write the option's number.
            if flag is False:
                return _Mark(None)
            if flag or text == number:
                self._check_steady(part, "1" if flag else text)  # 1 and 2 may be yes and no.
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
                typed = not part.option or known
                if not typed:
                    self._check_steady(part, text)
                return _Mark(text, typed)
            if flag or not part.option:
                raise RowError(
                    f"The question {expected.column!r} is spread over columns of ticks, and "
                    f"{self._title(part)} is named for none of its categories. Declare the options "
                    f"as the headers spell them, or rename the columns.{self._way_out}"
                )
            return _Mark(None)
        if part.option:
            self._check_steady(part, label or text)
        return _Mark(label or text)

    def _check_steady(self, part: Part, tick: str) -> None:
        """An option's column has one way to say that it is ticked. A grid's row has a scale."""
        if self._holds.setdefault(part.position, tick) != tick:
            raise self._grid(f"has a second kind of answer in {self._title(part)}")

    def _title(self, part: Part) -> str:
        name = self._names[part.position]
        return f"column {part.position + 1}" + (f" ({name!r})" if name.strip() else "")

    def _grid(self, problem: str) -> RowError:
        return RowError(
            f"The question {self._expected.column!r} is spread over {len(self._parts)} columns and "
            f"{problem}. If they are the rows of a grid, make each column a question of its own. "
            f"If ticks are coded 1 and 2, recode them as 1 and 0.{self._way_out}"
        )


class WithJoined:
    """A column that lists each row's ticks, beside a column for each option, as Kobo has.

    The first is read, unless it is empty, has codes where the others' names have the options, or
    may have joined options with spaces that also have spaces in them.
    """

    def __init__(self, position: int, options: Spread, telling: Sequence[str]) -> None:
        """A list that has one of the `telling` labels is to be read in place of the options."""
        self.positions = [position, *options.positions]
        self.used, self.note = [position], ""
        self._options, self._labels = options, [fold(label) for label in telling]
        self._spread: bool | None = None

    def join(self, columns: Sequence[Column], several: bool) -> Column:
        joined, *rest = columns
        if self._spread is None and (cells := set().union(*map(_held, rest))):
            lists = map(fold, _held(joined))
            names_them = any(label in listed for listed in lists for label in self._labels)
            flags = {*map(read_tick, cells)}
            if names_them or flags != {False}:
                self._spread = not names_them and None not in flags
        if not self._spread:
            return joined
        column = self._options.join(rest, several)
        self.used, self.note = self._options.used, self._options.note
        return column


def _stand_in(columns: Sequence[Column]) -> bool:
    """Whether a later column has something in a row where the first has nothing."""
    found = _by_row(columns, lambda cells: is_blank(cells[0]) and not all(map(is_blank, cells)))
    return any(found.values)


def _is_absent(cell: Any) -> bool:
    return is_blank(cell) or is_missing_marker(cell)


def _is_unanswered(cell: Any) -> bool:
    return _is_absent(cell) or cell_text(cell) == UNANSWERED


def _held(column: Column) -> set[str]:
    """The distinct cells that are not empty."""
    values, indices = column.dictionary()
    cells = (values[index] for index in np.unique(indices).tolist())
    given = (cell for cell in cells if not is_missing_marker(cell, undeclared=True))
    return {cell_text(cell).strip() for cell in given}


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
