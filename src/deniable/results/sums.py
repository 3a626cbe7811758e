"""A tally in the least room, since a thousand groups are held at once.

A text question's tally is a megabyte however few its reports, and a report is four bytes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow
from numpy.typing import NDArray

from deniable.mechanisms.reports import Origin
from deniable.mechanisms.tally import Tally, trusted_tally

_COUNT = np.dtype(np.int64)
_LEAST_WAITING = 1024  # Bytes. Each count has a cost, however few its rows.


@dataclass(frozen=True)
class Sum:
    """Of `n` reports, the latest are still `rows`, and the rest are `packed` counts.

    Rows are counted once they take about the room that their counts will.
    """

    mechanism: Any
    n: int
    simulated: bool
    rows: bytes = b""
    packed: bytes = b""

    @classmethod
    def of_rows(cls, mechanism: Any, rows: NDArray[np.uint8], simulated: bool) -> Self:
        if _may_wait(mechanism, rows.size):
            return cls(mechanism, len(rows), simulated, rows.tobytes())
        return cls(mechanism, len(rows), simulated, packed=_pack(mechanism.kernel.count(rows)))

    @classmethod
    def of_tally(cls, tally: Tally) -> Self:
        return cls(tally.mechanism, tally.n, tally.simulated, packed=_pack(tally.counts))

    def __add__(self, other: "Sum") -> "Sum":
        packed = self.packed or other.packed
        if self.packed and other.packed:
            packed = _pack(self.mechanism.kernel.merge(self._unpacked(), other._unpacked()))
        simulated = self.simulated or other.simulated
        total = Sum(self.mechanism, self.n + other.n, simulated, self.rows + other.rows, packed)
        if _may_wait(self.mechanism, len(total.rows)):
            return total
        return replace(total, rows=b"", packed=_pack(total.tally().counts))

    def tally(self) -> Tally:
        counts = self._unpacked()
        if self.rows:
            rows = np.frombuffer(self.rows, np.uint8).reshape(-1, self.mechanism.spec.width)
            counts = self.mechanism.kernel.merge(counts, self.mechanism.kernel.count(rows))
        return trusted_tally(self.mechanism, self.n, counts, Origin(self.simulated))

    @property
    def size(self) -> int:
        """In bytes."""
        return len(self.rows) + len(self.packed)

    def _unpacked(self) -> NDArray[np.int64]:
        if not self.packed:
            return np.zeros(self.mechanism.kernel.tally_size, _COUNT)
        stream = pyarrow.input_stream(pyarrow.py_buffer(self.packed), compression="zstd")
        planes = np.frombuffer(stream.read(), np.uint8)
        return planes.reshape(_COUNT.itemsize, -1).T.copy().view(_COUNT).reshape(-1)


def tally_of(sums: Sequence[Sum]) -> Tally:
    """Added by halves, since a list of answers is copied whole whenever it is added to."""
    if half := len(sums) // 2:
        return tally_of(sums[:half]) + tally_of(sums[half:])
    return sums[0].tally()


def _may_wait(mechanism: Any, size: int) -> bool:
    return bool(size <= max(mechanism.kernel.tally_size // 2, _LEAST_WAITING))


def _pack(counts: NDArray[np.int64]) -> bytes:
    """Byte by byte across the counts, so that their high bytes make long runs of zeros."""
    planes = np.ascontiguousarray(counts, _COUNT).view(np.uint8).reshape(-1, _COUNT.itemsize).T
    return pyarrow.compress(planes.tobytes(), "zstd").to_pybytes()
