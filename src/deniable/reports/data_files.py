"""Writing variables as CSV, SPSS or Stata, each within its own rules for names and labels."""

import csv
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from deniable.bulk.columns import as_column
from deniable.device.cells import cell_text
from deniable.device.errors import DeniableError, InvalidValueError, printable
from deniable.render.writers import spreadsheet_text
from deniable.reports.dataset import Block
from deniable.reports.variable_names import NameRules, first_bytes
from deniable.reports.variables import Value, Variable
from deniable.system.extras import require

# Only these come back from a float as they were written, which 007 and a long id do not.
_NUMBER = re.compile(r"(?=.{1,15}$)-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_SAFE_INTEGER = 2**53
_MOST_VARIABLES = 32_767  # In Stata's format 118.
_SPSS_WORDS = re.compile("all|and|by|eq|ge|gt|le|lt|ne|not|or|to|with", re.IGNORECASE)
_STATA_WORDS = re.compile(r"byte|double|float|if|in|int|long|strL|str\d.*|using|with")


class DataFile(Protocol):
    @property
    def naming(self) -> NameRules: ...

    def written(self, value: Value) -> str | int:
        """What a cell with this value holds."""

    def write(
        self, path: Path, title: str, variables: Sequence[Variable], blocks: Iterable[Block]
    ) -> None: ...


class Csv:
    """With a byte-order mark, without which Excel misreads UTF-8."""

    naming = NameRules()

    def written(self, value: Value) -> str | int:
        return value.category

    def write(
        self, path: Path, title: str, variables: Sequence[Variable], blocks: Iterable[Block]
    ) -> None:
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(map(spreadsheet_text, self.naming.names(variables)))
            for block in blocks:
                writer.writerows(zip(*map(self._texts, variables, block), strict=True))

    def _texts(self, variable: Variable, cells: NDArray[Any]) -> list[str]:
        categories = {value.code: value.category for value in variable.values}
        values, indices = as_column(cells).dictionary()
        shown = (categories.get(value, value) if categories else value for value in values)
        return list(np.array([*map(_csv_text, shown)], object)[indices])


def _csv_text(cell: Any) -> str:
    """A negative number is no formula, and stays a number."""
    text = _text(cell)
    is_number = isinstance(cell, int | float) or _NUMBER.fullmatch(text)
    return text if is_number else spreadsheet_text(text)


@dataclass(frozen=True)
class Statistical:
    """A format that pyreadstat writes, which by itself would cut labels in mid-character."""

    writer: str
    naming: NameRules
    longest_title: int  # These three are in the unit of `naming.cut`.
    longest_label: int
    longest_value_label: int
    longest_text: int  # In bytes.
    whole_format: str
    options: dict[str, Any] = field(default_factory=dict)

    def written(self, value: Value) -> str | int:
        return value.code

    def write(
        self, path: Path, title: str, variables: Sequence[Variable], blocks: Iterable[Block]
    ) -> None:
        pandas, readstat = require("pandas", "analysis"), require("pyreadstat", "analysis")
        if len(variables) > _MOST_VARIABLES:
            raise InvalidValueError(
                f"These reports make {len(variables):,} variables, and the most is "
                f"{_MOST_VARIABLES:,}. Add --base64, or write a CSV file."
            )
        named = dict(zip(self.naming.names(variables), variables, strict=True))
        joined = map(np.concatenate, zip(*blocks, strict=True))
        columns = dict(zip(named, map(self._typed, variables, joined), strict=True))
        try:
            getattr(readstat, self.writer)(
                pandas.DataFrame(columns, copy=False),
                str(path),
                file_label=self._label(title, self.longest_title),
                column_labels=[self._label(each.label, self.longest_label) for each in variables],
                variable_value_labels={
                    name: self._value_labels(each) for name, each in named.items() if each.values
                },
                variable_format={n: self.whole_format for n in named if _are_whole(columns[n])},
                **self.options,
            )
        except (readstat.ReadstatError, readstat.PyreadstatError) as error:
            raise DeniableError(
                f"Cannot write the file: {error}. Check that there is room, or write a CSV file."
            ) from None

    def _typed(self, variable: Variable, cells: NDArray[Any]) -> NDArray[Any]:
        """A kept column is numeric if that changes none of its cells."""
        if variable.holds == "numbers":
            return cells
        values, indices = as_column(cells).dictionary()
        if variable.holds == "anything" and None not in (numbers := [*map(_number, values)]):
            return np.array(numbers, float)[indices]
        texts = [_text(value).replace("\0", printable("\0")) for value in values]
        if max(len(text.encode()) for text in texts) > self.longest_text:
            raise InvalidValueError(
                f"The column {variable.name!r} has a text of over {self.longest_text:,} bytes, "
                "which this format cannot hold. Write a CSV file."
            )
        return np.array(texts, object)[indices]

    def _value_labels(self, variable: Variable) -> dict[int, str]:
        most = self.longest_value_label
        return {value.code: self._label(value.label, most) for value in variable.values}

    def _label(self, text: str, most: int) -> str:
        return self.naming.cut(printable(" ".join(text.split())), most)


FORMATS: dict[str, DataFile] = {
    ".csv": Csv(),
    ".sav": Statistical(
        "write_sav",
        NameRules(_SPSS_WORDS, 64, first_bytes),
        longest_title=64,
        longest_label=255,
        longest_value_label=120,
        longest_text=32_767,
        whole_format="F16.0",
        options={"row_compress": True},
    ),
    ".dta": Statistical(
        "write_dta",
        NameRules(_STATA_WORDS, 32, names_label_sets=True),
        longest_title=80,
        longest_label=80,
        longest_value_label=8000,  # The limit is 32,000 bytes.
        longest_text=2_000_000_000,
        whole_format="%16.0g",
        options={"version": 14},  # The first with Unicode.
    ),
}


def _text(cell: Any) -> str:
    return "" if cell is None else cell_text(int(cell) if isinstance(cell, bool) else cell)


def _number(cell: Any) -> float | None:
    if isinstance(cell, int | float):
        return float(cell) if abs(cell) <= _SAFE_INTEGER else None
    if not (text := _text(cell)):
        return math.nan
    return float(text) if _NUMBER.fullmatch(text) else None


def _are_whole(cells: NDArray[Any]) -> bool:
    return cells.dtype != object and not np.nansum(cells % 1)
