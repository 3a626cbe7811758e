"""For each domain of the device package, the codes of many answers at once.

An encoder applies its domain's rule once to each distinct value, so the rule has one owner.
"""

import itertools
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from deniable.bulk import bits
from deniable.bulk.bits import Rows
from deniable.bulk.columns import Column, Frame, as_column, is_table, single_answer, whole_array
from deniable.device.domains.categories import Categories
from deniable.device.domains.numbers import Range
from deniable.device.domains.texts import Texts, in_nfc
from deniable.device.domains.ticks import Ticks, is_collection
from deniable.device.errors import AnswerError, InvalidValueError, listing
from deniable.device.laws.base import Domain
from deniable.device.laws.strings import PADDING

D = TypeVar("D", bound=Domain)
_BLOCK = 1 << 15
_FLOAT_OR_NONE = {float, type(None)}
# By decimal mark, text that `float` reads as `parse_number` does, many times faster.
_PLAIN = {
    mark: re.compile(rf"-?\d+({fraction})?([eE][+-]?\d\d?)?", re.ASCII).fullmatch
    for mark, fraction in ((".", r"\.\d+"), (",", ""), (None, r"\.(\d{4,}|\d\d?)"))
}
_PAD = bytes([PADDING])


class Encoder(ABC, Generic[D]):
    def __init__(self, domain: D) -> None:
        self.domain = domain

    def column(self, answers: Any) -> Column:
        """Tell one answer from many."""
        return as_column(answers)

    def interpret(self, cells: Column) -> Column:
        """The answers that a table's cells stand for, as people type them."""
        return cells.map(lambda cell: self.domain.interpret(cell, cells.decimal))

    @abstractmethod
    def encode(self, answers: Column) -> NDArray[Any]:
        """What a kernel takes: an entry or a row for each answer. A bad one raises."""

    def trimmed(self, answers: Column) -> NDArray[np.bool_] | None:
        """Which of these valid answers `encode` cuts down to fit, if it ever does that."""
        return None

    def prepare(self, answers: Any) -> NDArray[Any]:
        return self.encode(self.column(answers))

    @abstractmethod
    def extremes(self) -> Sequence[Any]:
        """A few valid answers, among them a pair that is as easy to tell apart as any."""

    def in_order(self, values: Any) -> Any:
        """Counts or decoded reports, with any labels on them turned into positions."""
        return values

    def codes(self, answers: Column, unused: Any) -> tuple[list[Any], NDArray[Any]]:
        """The code of each distinct value, and each row's index into them.

        A column can list bad values that no row has. Those get the code `unused`.
        """
        values, indices = answers.dictionary()
        codes, refusals = [], {}
        for place, value in enumerate(values):
            try:
                codes.append(self.domain.code(value))
            except AnswerError as error:
                codes.append(unused)
                refusals[place] = error.problem, error.fix
        if refusals:
            refused = [place in refusals for place in range(len(values))]
            if (position := Column(values, indices).first_position(refused)) is not None:
                # pandas marks a missing answer with the index -1.
                raise AnswerError(position, *refusals[int(indices[position]) % len(values)])
        return codes, indices


class CategoryEncoder(Encoder[Categories]):
    def interpret(self, cells: Column) -> Column:
        if cells.indices is None and isinstance(self.domain.labels, range):
            return cells  # Numbers already, and there may be millions of distinct ones.
        return super().interpret(cells)

    def encode(self, answers: Column) -> NDArray[Any]:
        """Codes in the narrowest type."""
        dtype = bits.unsigned_for(len(self.domain) - 1)
        if answers.indices is None and (codes := self._as_codes(answers.values, dtype)) is not None:
            return codes
        found, indices = self.codes(answers, 0)
        table = np.array(found, dtype)
        if len(indices) <= _BLOCK:
            return table.take(indices)
        codes = np.empty(len(indices), dtype)
        for start in range(0, len(indices), _BLOCK):
            block = slice(start, start + _BLOCK)
            table.take(indices[block], out=codes[block], mode="wrap")
        return codes

    def extremes(self) -> Sequence[Any]:
        labels = self.domain.labels
        return [labels[code] for code in sorted({0, 1, len(labels) - 1})]

    def in_order(self, values: Any) -> Any:
        """Figures that are labelled by category, put in the categories' order; others as they are.

        A dict, a pandas Series and a table's columns have labels. Those left out count as 0.
        """
        if is_table(values):
            names = Frame(values).names
            figures = [np.asarray(values[name]) for name in names]
        elif type(values).__module__.startswith("pandas") and hasattr(values, "keys"):
            names, figures = list(values.keys()), [figure for _, figure in values.items()]
        else:
            return values
        codes = [self.domain.find(name) for name in names]
        if None in codes or len(set(codes)) < len(codes) or not codes:
            if names == list(range(len(names))):  # pandas's default labels are only positions.
                return values
            raise InvalidValueError(
                f"The labels {listing(names)} are not the categories "
                f"{listing(self.domain.labels)}. Rename them, or pass a NumPy array in the order "
                "of the categories."
            )
        by_code = dict(zip(codes, figures, strict=True))
        zero = np.zeros_like(figures[0])
        return np.stack([by_code.get(code, zero) for code in range(len(self.domain))], axis=-1)

    def indicators(self, values: Any, name: str) -> NDArray[np.bool_]:
        """Check an array of 0 and 1 with a column for each category."""
        k = len(self.domain)
        array = np.atleast_2d(whole_array(self.in_order(values), name, 0, 1))
        if array.ndim != 2 or array.shape[1] != k:
            raise InvalidValueError(
                f"{name} must have a 0 or 1 for each of the {k:,} categories, in shape "
                f"({k},) or (n, {k}); got {array.shape}."
            )
        return array.astype(bool)

    def decode(self, codes: NDArray[Any]) -> NDArray[Any]:
        """The label of every code."""
        if isinstance(self.domain.labels, range):
            return codes.astype(np.int64)
        plain = {type(label) for label in self.domain.labels} in ({bool}, {int})
        result: NDArray[Any] = np.array(self.domain.labels, None if plain else object)[codes]
        return result

    @cached_property
    def _own_codes(self) -> int:
        """How many of the first labels equal their own codes."""
        labels = self.domain.labels
        if isinstance(labels, range):
            return len(labels)
        return next((code for code, label in enumerate(labels) if label != code), len(labels))

    def _as_codes(self, values: Any, dtype: np.dtype[Any]) -> NDArray[Any] | None:
        """The fast path: integers that are their own codes need only a check of the largest."""
        if values.dtype.kind not in "biu":
            return None
        # Read as unsigned, a negative number is larger than any that its signed type can hold.
        unsigned = values.view(f"u{values.itemsize}")
        signed = values.dtype.kind == "i"
        limit = min(self._own_codes, 1 << 8 * values.itemsize - signed)
        codes = np.empty(len(values), dtype)
        for start in range(0, len(values), _BLOCK):
            block = unsigned[start : start + _BLOCK]
            if int(block.max()) >= limit:
                return None
            codes[start : start + _BLOCK] = block
        return codes


class TicksEncoder(Encoder[Ticks]):
    """A row of bytes for each answer, with a bit for each option."""

    def column(self, answers: Any) -> Column:
        """Tell one answer from many: a set is one answer, and a list has an entry for each person.

        A flat list of labels could be either. Guessing "many" for one person would give as many
        reports as they have ticks, so it is refused.
        """
        if isinstance(answers, set | frozenset):
            return single_answer(frozenset(answers))
        if isinstance(answers, np.ndarray) and answers.ndim == 2 and answers.dtype.kind in "biuf":
            return Column(answers)
        column = as_column(answers)
        is_sequence = (
            isinstance(answers, list | tuple | Iterator | np.ndarray) and not column.single
        )
        if is_sequence and len(column) and not any(is_collection(x) for x in column.values):
            raise AnswerError(
                0,
                "is not a collection of options, so this could be one person or many",
                'Give one person\'s answer as a set, {"a", "b"}, and many as a list of '
                'collections, [["a", "b"], ["a"], []].',
            )
        return column

    def interpret(self, cells: Column) -> Column:
        return cells if is_grid(cells) else super().interpret(_distinct(cells))

    def encode(self, answers: Column) -> Rows:
        k = len(self.domain.options)
        if is_grid(answers):
            return _packed_grid(np.asarray(answers.values), k)
        codes, indices = self.codes(_distinct(answers), 0)
        width = (k + 7) // 8
        return bits.bytes_to_rows([code.to_bytes(width, "little") for code in codes], width)[
            indices
        ]

    def extremes(self) -> Sequence[Any]:
        labels = self.domain.options.labels
        return [frozenset(), frozenset(labels), frozenset(labels[:1])]

    def in_order(self, values: Any) -> Any:
        return CategoryEncoder(self.domain.options).in_order(values)


def _distinct(column: Column) -> Column:
    """The same answers, with equal lists stored once. Lists cannot be hashed, and tuples can."""
    values, indices = column.dictionary()
    merged = as_column([tuple(x) if isinstance(x, list | np.ndarray) else x for x in values])
    values, places = merged.dictionary()
    return replace(column, values=values, indices=places[indices])


def is_grid(column: Column) -> bool:
    return getattr(column.values, "ndim", 1) == 2


def _packed_grid(grid: Any, k: int) -> Rows:
    if grid.shape[1] != k:
        raise InvalidValueError(
            f"An array of answers needs a column of 0 and 1 for each of the {k:,} options, those "
            f"for other and missing included; got shape {grid.shape}."
        )
    if grid.dtype.kind != "b" and (bad := ((grid != 0) & (grid != 1)).any(axis=1)).any():
        raise AnswerError(
            int(bad.argmax()),
            "has an entry other than 0 or 1",
            "Write 1 for a tick and 0 for none.",
        )
    return bits.pack(grid)


class NumberEncoder(Encoder[Range]):
    """It makes no Python object for each of what may be millions of floats."""

    def column(self, answers: Any) -> Column:
        if isinstance(answers, list | tuple) and set(map(type, answers)) <= _FLOAT_OR_NONE:
            return Column(np.array(answers, np.float64))
        if hasattr(answers, "to_numpy"):  # pandas, Polars and Arrow all turn a null into NaN.
            array = np.asarray(answers)
            if array.ndim == 1 and array.dtype.kind == "f":
                return Column(array)
        return as_column(answers)

    def interpret(self, cells: Column) -> Column:
        if cells.indices is None:
            return cells
        is_plain, read, mark = _PLAIN[cells.decimal], self.domain.interpret, cells.decimal
        values = [
            float(cell) if isinstance(cell, str) and is_plain(cell) else read(cell, mark)
            for cell in cells.values
        ]
        return replace(cells, values=values)

    def encode(self, answers: Column) -> NDArray[np.float64]:
        domain = self.domain
        if answers.indices is not None and not set(map(type, answers.values)) <= _FLOAT_OR_NONE:
            codes, indices = self.codes(answers, math.nan)
            return np.array(codes, np.float64)[indices]
        given = np.asarray(answers.values, np.float64)
        values, absent = np.clip(given, domain.low, domain.high), np.isnan(given)
        outside = (given < domain.low) | (given > domain.high)
        refused = outside & (not domain.clip) | absent & (domain.missing is None)
        if (position := answers.first_position(refused)) is not None:
            try:
                domain.code(replace(answers, values=given)[position])  # For its own words.
            except AnswerError as error:
                raise AnswerError(position, error.problem, error.fix) from None
        if domain.missing is not None:
            values[absent] = domain.code(None)
        return values if answers.indices is None else values[answers.indices]

    def trimmed(self, answers: Column) -> NDArray[np.bool_] | None:
        if not self.domain.clip:
            return None
        unbounded = replace(self.domain, low=-math.inf, high=math.inf)
        given = NumberEncoder(unbounded).encode(answers)
        return (given < self.domain.low) | (given > self.domain.high)

    def extremes(self) -> Sequence[Any]:
        low, high, label = self.domain.low, self.domain.high, self.domain.label
        return [low, high, (low + high) / 2, *filter(None, [label])]


class TextEncoder(Encoder[Texts]):
    """A row of `max_length` bytes for each answer, padded."""

    def encode(self, answers: Column) -> Rows:
        codes, indices = self.codes(answers, b"")
        size = self.domain.max_length
        padded = bits.bytes_to_rows([code.ljust(size, _PAD) for code in codes], size)
        return padded.take(indices, axis=0)

    def trimmed(self, answers: Column) -> NDArray[np.bool_] | None:
        if not self.domain.truncate:
            return None
        values, indices = answers.dictionary()
        size, missing = self.domain.max_length, self.domain.missing
        texts = (text if isinstance(text, str) else "" for text in map(in_nfc, values))
        long = [text != missing and len(text.encode(errors="replace")) > size for text in texts]
        return np.array(long, bool).take(indices)

    def label(self, padded: bytes) -> str:
        """The answer that `encode` turned into these bytes."""
        return padded.rstrip(_PAD).decode() or self.domain.missing or ""

    def is_answer(self, padded: bytes) -> bool:
        """Whether `encode` can give these bytes."""
        try:
            return self.domain.code(self.label(padded)) == padded.rstrip(_PAD)
        except (UnicodeDecodeError, AnswerError):
            return False

    def extremes(self) -> Sequence[Any]:
        domain = self.domain
        fitting = (c for c in domain.alphabet or "ab" if len(c.encode()) <= domain.max_length)
        return [*itertools.islice(fitting, 2), domain.missing or ""]
