"""Text in bulk. The tally is a sketch: for each row, the support of each cell.

The functions after the kernel are the law's `cell_of`, for many prefixes, modulo 2**64.
"""

from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from deniable.bulk import bits
from deniable.bulk.bits import Rows
from deniable.bulk.columns import single_answer, whole_array
from deniable.bulk.encoders import TextEncoder
from deniable.bulk.kernels.base import Kernel
from deniable.bulk.kernels.local_hashing import LocalHashingKernel, inverses
from deniable.bulk.randomness import RandomSource
from deniable.bulk.sampling import uniform
from deniable.device.errors import InvalidValueError, counted
from deniable.device.laws.strings import (
    FNV_PRIME,
    FNV_START,
    MIXERS,
    MOST_ROWS,
    PADDING,
    PRIME,
    Strings,
)

Words: TypeAlias = NDArray[np.uint64]

_FNV_PRIME = np.uint64(FNV_PRIME)


class StringsKernel(Kernel[Strings]):
    def __init__(self, law: Strings) -> None:
        super().__init__(law)
        self._hashing = LocalHashingKernel(law.hashing)
        self._lengths = np.array(law.lengths, np.intp)

    @property
    def tally_size(self) -> int:
        return len(self._lengths) * PRIME

    @property
    def block_rows(self) -> int:
        return (1 << 18) // len(self.law.rows)

    def _cells(self, padded: NDArray[np.uint8], rows: NDArray[Any]) -> NDArray[np.uint8]:
        states = prefix_states(padded)[self._lengths[rows] - 1, np.arange(len(rows))]
        return cells_of(states, rows).astype(np.uint8)

    def sample(self, prepared: NDArray[Any], source: RandomSource) -> Rows:
        rows = uniform(source, len(self._lengths), len(prepared))
        pairs = self._hashing.sample(self._cells(prepared, rows), source)
        return np.hstack([pairs, bits.integers_to_rows(rows, 2)])

    def possible(self, data: Rows) -> NDArray[np.bool_]:
        return self._hashing.possible(data[:, :2]) & (_rows_of(data) < len(self._lengths))

    @cached_property
    def _quotients(self) -> NDArray[np.uint8]:
        """At 512 a + 256 + d: d / a modulo the prime, for d from -256 to 255."""
        steps = inverses(np.arange(PRIME), PRIME)
        return (steps[:, None] * np.arange(-256, 256) % PRIME).astype(np.uint8).reshape(-1)

    def count(self, data: Rows) -> NDArray[np.int64]:
        """For each row and cell, the reports that support it: those at (offset - b) / a."""
        counts = np.zeros(self.tally_size, np.int64)
        offsets = np.arange(self.law.size)
        step = (1 << 19) // len(offsets)
        for start in range(0, len(data), step):
            block = data[start : start + step]
            places = block[:, 0].astype(np.intp) * 512 + 256 - block[:, 1]
            supported = self._quotients.take(places[:, None] + offsets)
            cells = _rows_of(block).astype(np.intp)[:, None] * PRIME + supported
            counts += np.bincount(cells.reshape(-1), minlength=len(counts))
        return counts

    def check_tally(self, n: int, counts: NDArray[np.int64]) -> None:
        super().check_tally(n, counts)
        table, size = counts.reshape(-1, PRIME), self.law.size
        reports, spare = np.divmod(table.sum(axis=1), size)
        if spare.any() or sum(reports.tolist()) != n or (table.max(axis=1) > reports).any():
            raise InvalidValueError(
                f"These counts are not those of n = {counted(n, 'report')}, each of which supports "
                f"{counted(size, 'cell')} of one row. Make the tally with aggregate."
            )

    def decode(self, data: Rows) -> NDArray[Any]:
        """A row of r, a and b for each report."""
        return np.column_stack([_rows_of(data), data[:, :2]]).astype(np.int64)

    def undecode(self, values: Any) -> Rows:
        array = np.atleast_2d(whole_array(values, "The reports", 0, MOST_ROWS))
        if array.ndim != 2 or array.shape[1] != 3 or (array[:, 1:] >= PRIME).any():
            raise InvalidValueError(
                f"Each report must be a row number and two numbers below {PRIME}, as decode gives."
            )
        return np.hstack([array[:, 1:].astype(np.uint8), bits.integers_to_rows(array[:, 0], 2)])

    def log_likelihood(self, data: Rows, answer: Any) -> NDArray[np.float64]:
        padded = TextEncoder(self.law.domain).encode(single_answer(answer))
        every_row = np.arange(len(self._lengths))
        cells = self._cells(padded.repeat(len(every_row), axis=0), every_row)[_rows_of(data)]
        offsets = (data[:, 0].astype(np.intp) * cells + data[:, 1]) % PRIME
        return np.where(offsets < self.law.size, self.law.epsilon, 0.0)


def _rows_of(data: Rows) -> NDArray[Any]:
    return bits.rows_to_integers(data[:, 2:])


def extended(states: Words, following: NDArray[np.uint8]) -> Words:
    """FNV-1a's states after one more byte."""
    return (states ^ following) * _FNV_PRIME


def prefix_states(padded: NDArray[np.uint8]) -> Words:
    """At [i, j], the state of the first i + 1 bytes of text j, up to two bytes past its row."""
    count, width = padded.shape
    states = np.empty((width + 2, count), np.uint64)
    states[:width], states[width:] = padded.T, PADDING
    previous = np.full(count, FNV_START, np.uint64)
    for state in states:
        state ^= previous
        state *= _FNV_PRIME
        previous = state
    return states


def cells_of(states: Words, rows: NDArray[Any]) -> NDArray[np.int64]:
    """The cell of each state in each row. The two arrays broadcast."""
    products = _mixed(states) * (_mixed(rows.astype(np.uint64) + 1) | 1)
    products >>= 32
    products *= PRIME
    products >>= 32
    return products.view(np.int64)


def _mixed(words: NDArray[Any]) -> NDArray[Any]:
    """SplitMix64's finalizer."""
    words = (words ^ words >> 30) * np.uint64(MIXERS[0])
    words = (words ^ words >> 27) * np.uint64(MIXERS[1])
    return words ^ words >> 31
