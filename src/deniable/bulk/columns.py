"""One form for answers and for tables of them, whichever library they come from."""

import itertools
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deniable.device.cells import fold, plain
from deniable.device.errors import InvalidValueError, UnknownKeyError, suggestion


@dataclass(frozen=True, repr=False)  # A repr would put true answers into crash reports.
class Column:
    """Answers as an array of numbers, or as distinct values and an index into them for each row.

    A missing answer is `None`, or NaN in an array of numbers. Some values may be unused.
    """

    values: Sequence[Any] | NDArray[Any]
    indices: NDArray[Any] | None = None
    single: bool = False  # The caller gave one answer, not a batch of one.
    decimal: str | None = None  # The decimal mark of numbers written as text, where it is known.

    def __len__(self) -> int:
        return len(self.values if self.indices is None else self.indices)

    def __getitem__(self, position: int) -> Any:
        return self.values[position if self.indices is None else self.indices[position]]

    def dictionary(self) -> tuple[Sequence[Any], NDArray[Any]]:
        """The values as Python objects, and each row's index into them."""
        if self.indices is not None:
            return list(self.values), self.indices
        array = np.asarray(self.values)
        if array.dtype.kind == "b":
            return [False, True], array.astype(np.uint8)
        if array.dtype.kind in "iu" and len(array):
            low, high = int(array.min()), int(array.max())
            if low >= 0 and high < min(len(array), 1 << 12):
                return range(high + 1), array.astype(np.intp, copy=False)
        values, indices = np.unique(array, return_inverse=True)
        return [plain(value) for value in values.tolist()], indices

    def map(self, function: Callable[[Any], Any]) -> "Column":
        """Apply a function once to each distinct value."""
        values, indices = self.dictionary()
        return replace(self, values=[function(value) for value in values], indices=indices)

    def first_position(self, flagged: Sequence[bool] | NDArray[np.bool_]) -> int | None:
        """The first row whose value is flagged. There is a flag for each entry of `values`."""
        flags = np.asarray(flagged, bool)
        if not flags.any():
            return None
        rows = flags if self.indices is None else flags[self.indices]
        return int(rows.argmax()) if rows.any() else None


class Frame:
    """A dict of columns, or a pandas, Polars, Arrow or Dask table."""

    def __init__(self, table: Any) -> None:
        if not is_table(table):
            raise InvalidValueError(
                "The table must be a DataFrame, an Arrow table, or a dict from column names to "
                f"columns; got a {type(table).__name__}."
            )
        self._table = table
        is_arrow = hasattr(type(table), "column_names")  # Its `columns` are the cells.
        self.names = list(table.column_names if is_arrow else getattr(table, "columns", table))

    def find(self, wanted: Any) -> Any:
        """A column's name as the table spells it."""
        return self.names[find_column(str(wanted), self.names)]

    def cells(self, wanted: Any) -> Any:
        """A column as its library holds it, which `as_column` takes."""
        return self._table[self.find(wanted)]


def is_table(value: Any) -> bool:
    return isinstance(value, Mapping) or hasattr(value, "columns")


def matching_columns(wanted: str, names: Sequence[str]) -> list[int]:
    """The positions of the columns with this exact name, or else ignoring case, space and width."""
    exact = [i for i, name in enumerate(names) if name == wanted]
    return exact or [i for i, name in enumerate(names) if fold(name) == fold(wanted)]


def find_column(wanted: str, names: Iterable[Any]) -> int:
    """The position of the one column that matches."""
    texts = [str(name) for name in names]
    places = matching_columns(wanted, texts)
    if len(places) > 1:
        raise InvalidValueError(
            f"There are {len(places)} columns named {wanted!r}. Rename or remove all but one."
        )
    if not places:
        raise UnknownKeyError(f"There is no column {wanted!r}. {suggestion(wanted, texts)}")
    return places[0]


def as_column(answers: Any) -> Column:
    """Take one answer, or a list, iterator, NumPy array, or pandas, Polars or Arrow column."""
    if isinstance(answers, Column):
        return answers
    if isinstance(answers, np.ndarray):
        return _from_numpy(answers)
    # An Arrow scalar that holds a list can be iterated, and is still one answer.
    is_scalar = isinstance(answers, str | bytes | int) or hasattr(answers, "as_py")
    if is_scalar or not isinstance(answers, Iterable):
        return single_answer(answers)
    if is_table(answers):
        raise InvalidValueError(
            'The answers must be one column, not a table. Pick it out, as in table["occupation"].'
        )
    library = type(answers).__module__.partition(".")[0]
    if library == "polars":
        if str(answers.dtype) in ("Object", "Int128", "UInt128"):  # type: ignore[attr-defined]
            return _from_objects(list(answers))  # Arrow has no such types.
        return _from_arrow(answers.to_arrow())  # type: ignore[attr-defined]
    if library == "pyarrow":
        return _from_arrow(answers)
    if library == "pandas":
        return _from_pandas(answers)
    return _from_objects(list(answers))


def whole_array(values: Any, name: str, low: int, high: int) -> NDArray[np.int64]:
    """A new array of any shape, if every entry is a whole number in the range."""
    try:
        array = np.asarray(values)
    except ValueError:  # The rows have different lengths.
        array = np.array(None)
    if array.dtype.kind not in "biuf" or not (
        np.all((array >= low) & (array <= high)) and np.array_equal(array, array.astype(np.int64))
    ):
        allowed = f"whole numbers from {low:,} to {high:,}" if low >= 0 else "whole numbers"
        raise InvalidValueError(f"{name} must be a list or an array of {allowed}.")
    return array.astype(np.int64)


_FIRST = np.zeros(1, np.intp)


def single_answer(answer: Any) -> Column:
    """One person's answer, even if it is itself a collection."""
    return Column([plain(answer)], _FIRST, single=True)


def _from_objects(items: list[Any]) -> Column:
    places: dict[Any, int] = defaultdict(itertools.count().__next__)  # Numbers each new value.
    try:
        indices = np.fromiter(map(places.__getitem__, items), np.intp, len(items))
    except TypeError:  # Lists of ticked options cannot be hashed.
        return Column([plain(item) for item in items], np.arange(len(items)))
    if (0 in places or 1 in places) and {bool} < set(map(type, items)) - {str, type(None)}:
        # True equals 1, so whichever came first has stood for both.
        keyed = _from_objects([(item, type(item) is bool) for item in items])
        return Column([plain(item) for item, _ in keyed.values], keyed.indices)
    return Column([plain(item) for item in places], indices)


def _from_numpy(array: NDArray[Any]) -> Column:
    if array.ndim == 0:
        return single_answer(array[()])
    if array.ndim > 1:
        raise InvalidValueError(
            f"The answers must have one dimension, one for each person; got shape {array.shape}."
        )
    if array.dtype.kind in "biuf" and not hasattr(array, "mask"):
        return Column(array if array.dtype.isnative else array.astype(array.dtype.newbyteorder()))
    return _from_objects(list(array) if array.dtype.kind in "mM" else array.tolist())


def _from_pandas(column: Any) -> Column:
    if isinstance(column.dtype, np.dtype):
        return _from_numpy(column.to_numpy())
    array = getattr(column, "array", column)
    if column.dtype.name == "category":
        indices, values = array.codes, array.categories
    else:
        try:
            indices, values = array.factorize()
        except (TypeError, NotImplementedError):
            return _from_objects(array.tolist())
    # pandas marks a missing answer with the index -1, which picks this last value.
    return Column([*map(plain, values.tolist()), None], indices)


def _from_arrow(array: Any) -> Column:
    arrow = sys.modules["pyarrow"]
    types, kind = arrow.types, array.type
    if not array.null_count and (
        types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind)
    ):
        return Column(array.to_numpy(zero_copy_only=False))
    unusual = types.is_nested(kind) or isinstance(kind, arrow.BaseExtensionType)
    if unusual or types.is_null(kind) or not len(array):
        return _from_objects(array.to_pylist())
    if not types.is_dictionary(kind):
        array = array.dictionary_encode()
    if isinstance(array, arrow.ChunkedArray):
        try:
            array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
        except arrow.ArrowInvalid:  # Dictionaries that hold a null cannot be merged.
            return _from_objects(array.to_pylist())
    values = [*map(plain, array.dictionary.to_pylist()), None]
    indices = array.indices
    if indices.null_count:
        indices = indices.cast(arrow.int64()).fill_null(len(values) - 1)
    return Column(values, indices.to_numpy())
