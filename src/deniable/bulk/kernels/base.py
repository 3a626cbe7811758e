"""What every kernel does. Its law's one-report sampler is the specification."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from deniable.bulk import bits
from deniable.bulk.bits import Rows
from deniable.bulk.columns import whole_array
from deniable.bulk.randomness import RandomSource
from deniable.device.coins import Coins
from deniable.device.errors import InvalidValueError
from deniable.device.laws.base import Law, Spec

L = TypeVar("L", bound=Law[Any])
MOST_REPORTS = 2**53


class Kernel(ABC, Generic[L]):
    """Draws, checks, counts and reads the reports of one law, as rows of bytes."""

    per_report: int | None = None  # What each report adds to the sum of a tally, if that is fixed.
    tally_version = 1  # Of the file that holds what `written` gives.

    def __init__(self, law: L) -> None:
        self.law = law

    def sample(self, prepared: NDArray[Any], source: RandomSource) -> Rows:
        """Reports for a block of an encoder's codes. A kernel replaces this only to be faster."""
        return one_by_one(self.law, prepared.tolist(), source.coins())

    def possible(self, data: Rows) -> NDArray[np.bool_]:
        """Which rows `sample` could have made, if their spare bits are zero."""
        reports = (int.from_bytes(row, "little") for row in bits.rows_to_bytes(data))
        return np.fromiter(map(self.law.possible, reports), bool, len(data))

    @property
    @abstractmethod
    def tally_size(self) -> int:
        """How many integers an empty tally holds. Only a list of answers grows beyond that."""

    @abstractmethod
    def count(self, data: Rows) -> NDArray[np.int64]:
        """The tally of valid rows."""

    def merge(self, first: NDArray[np.int64], second: NDArray[np.int64]) -> NDArray[np.int64]:
        """The tally of two batches, from that of each."""
        return first + second

    @abstractmethod
    def decode(self, data: Rows) -> NDArray[Any]:
        """Reports in readable form, one entry or row for each."""

    @abstractmethod
    def undecode(self, values: Any) -> Rows:
        """The inverse of `decode`, for values that are not trusted."""

    @abstractmethod
    def log_likelihood(self, data: Rows, answer: Any) -> NDArray[np.float64]:
        """The log of each row's chance given the answer, plus any term free of the answer."""

    def written(self, counts: NDArray[np.int64]) -> list[Any]:
        """A tally as its file holds it."""
        return counts.tolist()

    def read_tally(self, n: int, counts: Any) -> NDArray[np.int64]:
        """The inverse of `written`, for counts that are not trusted."""
        array = whole_array(counts, "counts", -MOST_REPORTS, MOST_REPORTS)
        if array.shape != (self.tally_size,):
            raise InvalidValueError(
                f"counts must be {self.tally_size:,} numbers, in the order of the "
                f"mechanism's categories; got shape {array.shape}."
            )
        self.check_tally(n, array)
        return array

    def check_tally(self, n: int, counts: NDArray[np.int64]) -> None:
        """Refuse sums that no n reports could give."""
        if counts.min() < 0 or counts.max() > n:
            raise InvalidValueError(
                f"Each count is a number of reports, so it must be between 0 and n = {n:,}."
            )
        if self.per_report and counts.sum() != n * self.per_report:
            raise InvalidValueError(
                f"The counts do not add up. Each report gives {self.per_report:,}, so they must "
                f"sum to n times that, {n * self.per_report:,}; got {counts.sum():,}."
            )

    @property
    def block_rows(self) -> int:
        """How many reports to make at a time, so that the working arrays stay in the cache."""
        return max(1, min(1 << 16, (1 << 19) // self.law.width))

    def randomize(self, prepared: NDArray[Any], source: RandomSource) -> Rows:
        # Blocks are copied into a new array, so no scratch memory stays reachable from it.
        data = np.empty((len(prepared), self.law.width), np.uint8)
        step = self.block_rows
        for start in range(0, len(prepared), step):
            data[start : start + step] = self.sample(prepared[start : start + step], source)
        return data


def one_by_one(spec: Spec[Any], codes: Iterable[Any], coins: Coins) -> Rows:
    """Reports for a domain's codes, drawn as a device draws them."""
    rows = [spec.draw(code, coins).to_bytes(spec.width, "little") for code in codes]
    return bits.bytes_to_rows(rows, spec.width)


def impossible_report(position: object) -> InvalidValueError:
    return InvalidValueError(
        f"The report at position {position} is not one that this mechanism can produce. "
        "Check that the sender uses the same mechanism and bit order."
    )
