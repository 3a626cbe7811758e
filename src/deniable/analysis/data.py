"""One view of a table, whether it is a DataFrame, an Arrow table, a dict or a survey's reports."""

import math
import numbers
import warnings
from collections.abc import Callable, Mapping, Sized
from typing import Any

import numpy as np

from deniable.bulk.columns import Column, Frame, as_column, matching_columns
from deniable.bulk.groups import Factor, group_order, grouped, look_alike_notes, marker_notes
from deniable.device import cells
from deniable.device.errors import InvalidValueError, counted, listing
from deniable.estimation.intervals import Floats
from deniable.mechanisms.base import Mechanism
from deniable.mechanisms.categorical import CategoricalMechanism
from deniable.render.catalogue import say
from deniable.results.shuffled import Shuffled
from deniable.survey.kept import decimal_mark, holds_codes
from deniable.survey.responses import SurveyReports


class CellError(InvalidValueError):
    """One cell cannot be used. It holds the position, so that a command can name the line."""

    def __init__(self, column: str, position: int, problem: str) -> None:
        super().__init__(column, position, problem)
        self.column, self.position, self.problem = column, position, problem

    def __str__(self) -> str:
        return f"Column {self.column!r}, position {self.position}: {self.problem}"


class Data(Frame):
    """A table's columns. Wherever one is asked for, a name will do, or a value for each row."""

    def __init__(self, table: Any) -> None:
        self.reports = table if isinstance(table, SurveyReports) else None
        self.index = table.index if _is_pandas(table) else None
        self.notes: list[str] = []  # About the columns that have been read.
        self._pile: list[int] | None = None  # Of mixed reports, the column that is being analysed.
        if isinstance(table, SurveyReports):
            super().__init__(table.kept)
            self.names, self.rows = [*table, *self.names], len(table)
            if shuffled := Shuffled.of(table.survey, [len(table)]):
                self.notes += [*shuffled.cautions, shuffled.note]
        elif isinstance(table, Mapping):
            columns = {name: _sized(values) for name, values in table.items()}
            super().__init__(columns)
            self.rows = max(map(len, columns.values()), default=0)
        else:
            super().__init__(table)
            self.rows = len(table)

    def mechanism(self, source: Any) -> Mechanism | None:
        """The mechanism, if this names a question in a survey's reports."""
        if self.reports is not None and self.reports.survey.shuffler:
            self._require_one_pile(source)
        if self.reports is None or not isinstance(source, str):
            return None
        survey = self.reports.survey
        if source in survey.tables or source in survey.member_sizes:
            raise InvalidValueError(
                f"{source!r} is sent as part of a joint table, which this analysis cannot take "
                "apart. `deniable estimate` and dn.estimate give its shares, tables and tests."
                + " It is related only to questions that share one of its `tables`."
                * bool(survey.shuffler)
            )
        question = survey.questions.get(self.find(source))
        return None if question is None else question.mechanism

    def column(self, source: Any, role: str) -> Column:
        """The cells of a column that was not randomized by Deniable."""
        if (mechanism := self.mechanism(source)) is not None:
            return self._asked_directly(self.find(source), mechanism)
        values = self._values(source)
        if self.index is not None and _is_pandas(values) and not values.index.equals(self.index):
            raise InvalidValueError(
                f"The Series given as {role} has another index than the table, so their rows "
                "may not match. Add it to the table as a column, and give its name."
            )
        column = as_column(values)
        if len(column) != self.rows:
            raise InvalidValueError(
                f"{title(source, role)!r} has {counted(len(column), 'value')}, and the table has "
                f"{counted(self.rows, 'row')}. Give a column's name, or one value for each row."
            )
        return column

    def is_ordered(self, source: Any) -> bool:
        """Whether someone declared this column's labels, so that they stand as they are."""
        if (mechanism := self.mechanism(source)) is not None:
            return isinstance(mechanism, CategoricalMechanism)
        return str(getattr(self._values(source), "dtype", "")) == "category"

    def is_labels(self, source: Any) -> bool:
        """Whether its cells are never amounts: declared labels, or kept codes such as 007."""
        if self.is_ordered(source):
            return True
        column = self.column(source, "term") if self._is_kept(source) else None
        return column is not None and column.indices is not None and holds_codes([*column.values])

    def groups(self, source: Any, role: str, order: Callable[[str], Any] = group_order) -> Factor:
        """A column that sorts the rows into groups, strata, clusters or arms."""
        declared = self.is_ordered(source)
        groups = grouped(self.column(source, role), None if declared else order)
        self._warn(look_alike_notes(title(source, role), groups.labels))
        if not declared:
            self.notes += marker_notes(title(source, role), groups.labels)
        return groups

    def levels(self, source: Any, role: str) -> Factor:
        """A column of direct answers. As in any answer, a marker such as "NA" is missing."""
        if self.is_ordered(source):
            return self.groups(source, role)
        name, found = title(source, role), grouped(self.column(source, role), _level_order)
        markers = [x for x in found.labels if cells.is_missing_marker(x, undeclared=True)]
        if markers:
            self.notes.append(say("analysis.markers", column=name, markers=listing(markers)))
        labels = [None if label in markers else label for label in found.labels]
        self._warn(look_alike_notes(name, labels))
        return grouped(Column([*labels, None], found.codes), None)

    def numbers(self, source: Any, role: str) -> Floats:
        """A column of numbers, which may be written as text. An empty cell is NaN."""
        column = self.column(source, role)
        if column.indices is None:
            return np.asarray(column.values, float)
        mark = decimal_mark([*column.values]) if self._is_kept(source) else column.decimal
        found = [number_in(value, mark) for value in column.values]
        position = column.first_position([not isinstance(number, float) for number in found])
        if position is not None:
            number = found[column.indices[position]]
            problem = "is not a number. Correct it, or leave it empty."
            if isinstance(number, cells.Unclear):
                problem = f"{number.problem}. {number.fix}"
            raise CellError(title(source, role), position, f"the value {problem}")
        return np.array([x if isinstance(x, float) else math.nan for x in found])[column.indices]

    def _require_one_pile(self, source: Any) -> None:
        """Every way to a column passes here, so nothing is ever set beside a mixed report."""
        named = matching_columns(source, self.names) if isinstance(source, str) else None
        self._pile = named if self._pile is None else self._pile
        if named is None or named != self._pile:
            raise _linking("values for each row" if named is None else repr(source))

    def _is_kept(self, source: Any) -> bool:
        return self.reports is not None and isinstance(source, str) and not self.mechanism(source)

    def _values(self, source: Any) -> Any:
        return self.cells(source) if isinstance(source, str) else source

    def _warn(self, notes: list[str]) -> None:
        self.notes += notes
        for note in notes:
            warnings.warn(note, stacklevel=5)

    def _asked_directly(self, name: str, mechanism: Mechanism) -> Column:
        if self.reports is not None and self.reports.survey.shuffler:
            raise _linking(repr(name))
        if self.reports is None or mechanism.spec.protects:
            raise InvalidValueError(
                f"{name!r} was randomized, so its reports cannot stand in for true values. Use a "
                "column that was kept or asked directly; dn.analysis.crosstab relates two "
                "randomized questions."
            )
        decoded, holds = self.reports[name].decode(), self.reports.holds(name)
        if decoded.ndim > 1:
            raise InvalidValueError(
                f"People could tick several answers to {name!r}, so it is not one column. "
                "Ask for the option that you need as a yes-no question."
            )
        if not isinstance(mechanism, CategoricalMechanism):
            found = np.full(self.rows, math.nan, decoded.dtype)
            found[holds] = decoded
            return as_column(found)
        values, codes = as_column(decoded).dictionary()
        places = np.array([mechanism.decoder.categories.find(value) or 0 for value in values], int)
        indices = np.full(self.rows, len(mechanism.categories))
        indices[holds] = places[codes]
        return Column([*mechanism.categories, None], indices)


def _linking(other: str) -> InvalidValueError:
    return InvalidValueError(
        "These reports were mixed, so a row is not a person, and a question cannot be linked to "
        f"{other}. Analyse one question at a time, with no groups, weights or clusters. To relate "
        "questions, list them together in the survey's `tables`, and use `deniable estimate`."
    )


def title(source: Any, role: str) -> str:
    """What to call a column that was given by name, or else by its values."""
    return source if isinstance(source, str) else role


def number_in(cell: Any, decimal: str | None) -> float | cells.Unclear | None:
    """The cell's number, NaN if it is empty, or `None` if it holds something else."""
    if isinstance(cell, numbers.Real):
        return float(cell)
    if cells.is_missing_marker(cell):
        return math.nan
    number = cells.parse_number(str(cell), decimal if isinstance(cell, str) else ".")
    return number if number is None or isinstance(number, cells.Unclear) else float(number)


def _level_order(text: str) -> tuple[float, str]:
    """Numbers by value, then text as patsy sorts it: the first is a regression's reference."""
    number = number_in(text, ".")
    return number if isinstance(number, float) and number == number else math.inf, text


def _is_pandas(value: Any) -> bool:
    return type(value).__module__.startswith("pandas") and hasattr(value, "index")


def _sized(given: Any) -> Any:
    return given if isinstance(given, Sized) and not isinstance(given, str) else as_column(given)
