"""A run of a table's rows."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from deniable.bulk.columns import Column, as_column
from deniable.device.cells import cell_text, plain
from deniable.device.errors import InvalidValueError
from deniable.survey.spread.joining import RowError
from deniable.tables import limits
from deniable.tables.coded import Coded
from deniable.tables.header import Header

Cells: TypeAlias = Any  # An Arrow array, or a list where a column's cells differ in type.


@dataclass(frozen=True, repr=False)  # A repr would put true answers into crash reports.
class Batch:
    """Consecutive rows of the columns that were asked for."""

    header: Header
    _cells: Mapping[int, Cells]
    _rows: int
    place: Callable[[int], str]  # Where a row is in the file, such as "line 4".
    progress: float | None = None  # The share of the file read so far, where its size is known.
    _coded: Mapping[int, Coded] = field(default_factory=dict)
    file: str = "The table"  # What messages call it.

    def __len__(self) -> int:
        return self._rows

    def column(self, name: str) -> Column:
        """The cells as the file has them. An empty cell of a text file is "".

        A question that has several columns comes as one, with a row's ticks as a tuple.
        """
        return self._joined(name, several=False)

    def coded(self, name: str) -> Coded | None:
        """The codes behind a column that `column` gives as an SPSS or Stata file's labels."""
        position = self.header.find(name)
        return None if name in self.header.joiners else self._coded.get(position)

    def arrow(self, name: str) -> Any:
        """The cells in a type that is the same in every batch: Parquet's own, or else text."""
        cells = self._cells[self.header.find(name)]
        if name in self.header.joiners:
            values, indices = self._joined(name, several=True).dictionary()
            texts = pa.array(map(_as_text, values), pa.string())
            return texts.take(indices.astype(int) % len(values))  # -1 stands for the last.
        if isinstance(cells, list):
            return pa.array(map(_as_text, cells), pa.string())
        return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells

    def part(self, start: int, stop: int) -> "Batch":
        rows, place = range(self._rows)[start:stop], self.place
        if len(rows) == self._rows:
            return self
        cells = {position: _compact(column[start:stop]) for position, column in self._cells.items()}
        coded = {
            position: replace(each, codes=[each.codes[row] for row in rows])
            for position, each in self._coded.items()
        }
        return replace(
            self, _cells=cells, _coded=coded, _rows=len(rows), place=lambda row: place(row + start)
        )

    def _joined(self, name: str, several: bool) -> Column:
        first, joiner = self.header.find(name), self.header.joiners.get(name)
        if joiner is None:
            return replace(_column(self._cells[first]), decimal=self.header.decimals.get(first))
        try:
            column = joiner.join([_column(self._cells[p]) for p in joiner.positions], several)
        except RowError as error:
            raise InvalidValueError(f"{self.file}, {self.place(error.row)}: {error}") from None
        marks = {self.header.decimals.get(position) for position in joiner.used} - {None}
        return replace(column, decimal=marks.pop() if len(marks) == 1 else None)

    def check_cell_sizes(self) -> None:
        for cells in self._cells.values():
            if (row := _first_too_long(cells)) is not None:
                raise limits.cell_too_long(self.place(row))


Contents: TypeAlias = tuple[Header, Iterator[Batch]]  # What each format's `read` returns.


def numbered(unit: str, numbers: Any, suffix: str = "") -> Callable[[int], str]:
    """A batch's `place`, from the number of each of its rows."""
    return lambda row: f"{unit} {numbers[row]}{suffix}"


def _compact(cells: Cells) -> Cells:
    """Without the values that only other rows hold, since each value is read."""
    if not isinstance(cells, pa.DictionaryArray):
        return cells
    used = cells.indices.drop_null().unique()
    return pa.DictionaryArray.from_arrays(
        pc.index_in(cells.indices, used), cells.dictionary.take(used)
    )


def _column(cells: Cells) -> Column:
    text = isinstance(cells, pa.DictionaryArray) and cells.type.value_type == pa.string()
    if text and not cells.null_count:
        # With no spare `None` among the values, nobody has to search the rows for it.
        return Column(cells.dictionary.to_pylist(), cells.indices.to_numpy())
    return as_column(cells)


def _as_text(cell: Any) -> str | None:
    if isinstance(cell, tuple):
        return "; ".join(map(cell_text, cell))
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False)
    return None if plain(cell) is None else cell_text(cell)


def _first_too_long(cells: Cells) -> int | None:
    if isinstance(cells, list):
        sizes = (len(cell) if type(cell) is str else 0 for cell in cells)
        return next((row for row, size in enumerate(sizes) if size > limits.MAX_CELL), None)
    encoded = pa.types.is_dictionary(cells.type)
    values = cells.dictionary if encoded else cells
    if values.type not in (pa.string(), pa.large_string()) or values.nbytes <= limits.MAX_CELL:
        return None
    long = pc.greater(pc.utf8_length(values), limits.MAX_CELL)
    if not pc.any(long).as_py():
        return None
    row = pc.index(long.take(cells.indices) if encoded else long, True).as_py()
    return row if row >= 0 else None
