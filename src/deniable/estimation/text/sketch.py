"""The rows of a `Strings` tally that hash one length, and what they say about a prefix."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from deniable.bulk.kernels.strings import Words, cells_of
from deniable.device.laws.strings import PRIME
from deniable.estimation.evidence import SupportCounts
from deniable.estimation.intervals import Bounds, Floats, share_bounds
from deniable.estimation.misfit import surprise

_MOST_HEAVY = 256
_HEAVY_SURPRISE = 12.5  # Five standard deviations, where reports are many.
_ROUNDS = 6
_BLOCK = 1 << 16


@dataclass(frozen=True)
class Support:
    """For each of some prefixes, what `reports` reports say. Those of different lengths add."""

    people: Floats  # How many of the senders have the prefix. Unbiased.
    reports: Floats
    collisions: Floats  # The variance that other prefixes in the same cells add to `people`.

    @classmethod
    def nothing(cls, count: int) -> Self:
        return cls(*np.zeros((3, count)))

    def add(self, other: "Support", places: NDArray[np.intp] | slice) -> None:
        self.people[places] += other.people
        self.reports[places] += other.reports
        self.collisions[places] += other.collisions

    def __getitem__(self, places: NDArray[np.intp] | slice) -> "Support":
        return Support(self.people[places], self.reports[places], self.collisions[places])

    @property
    def shares(self) -> Floats:
        return self.people / np.maximum(self.reports, 1)

    def standard_errors(self, p: float, q: float) -> Floats:
        noise = SupportCounts(self._supports(p, q, self.shares.clip(0, 1)), self.reports, p, q)
        return np.hypot(noise.standard_errors(), self._bias)

    def bounds(self, p: float, q: float, alpha: float, anytime: bool = False) -> Bounds:
        """Collisions follow from the fixed hash, so they are allowed for as a bias is: in full."""
        reach = -NormalDist().inv_cdf(alpha / 2) * self._bias
        fewer, more = (self._supports(p, q, self.shares + side * reach) for side in (-1, 1))
        return (
            share_bounds(fewer, self.reports, p, q, alpha, anytime)[0],
            share_bounds(more, self.reports, p, q, alpha, anytime)[1],
        )

    @property
    def _bias(self) -> Floats:
        return np.sqrt(self.collisions) / np.maximum(self.reports, 1)

    def _supports(self, p: float, q: float, shares: Floats) -> Floats:
        return self.reports * np.clip(q + (p - q) * shares, 0, 1)

    def binomial(self, p: float, q: float) -> tuple[Floats, Floats]:
        """Supports and trials that are as noisy, for a prefix that no one has."""
        noise = np.maximum(self.reports, 1) * q * (1 - q)
        trials = self.reports * noise / (noise + self.collisions * (p - q) ** 2)
        return trials * np.clip(q + self.shares * (p - q), 0, 1), trials


class Sketch:
    """A count sketch from which the frequent prefixes are taken out.

    A prefix is otherwise credited with whatever shares its cells, and one very common answer
    would lend its weight to thousands of strings that no one gave.
    """

    def __init__(self, table: NDArray[np.int64], first_row: int, size: int, p: float) -> None:
        self._rows = first_row + np.arange(len(table))
        self._senders = table.sum(axis=1) / size
        self._reports = float(self._senders.sum())
        q = size / PRIME
        self._noise = self._reports * q * (1 - q) / (p - q) ** 2
        # On average, each sender adds 1 to their own cell here and the row sums to zero.
        self._whole = (table - self._senders[:, None] * q) / (p - q)
        self._rest = self._whole.copy()
        self._heavy: Words = np.zeros(0, np.uint64)
        self._heavy_shares: Floats = np.zeros(0)

    def separate(self, states: Words) -> Support:
        """Take out the frequent ones among these prefixes, and return the support of them all."""
        cells = self._cells(states)
        sums = self._sums(cells)
        heavy: list[int] = []
        for _ in range(_ROUNDS):
            before = self._variance()
            if not (found := self._peel(cells, sums, heavy)):
                break
            heavy += found
            self._heavy = states[heavy]
            self._fit(cells[:, heavy])
            sums = self._sums(cells)
            if self._variance() > before / 2:  # Little more can have come into view.
                break
        return self._support(states, sums)

    def support(self, states: Words) -> Support:
        return self._support(states, self._sums(self._cells(states)))

    def _cells(self, states: Words) -> NDArray[np.uint8]:
        cells = np.empty((len(self._rows), len(states)), np.uint8)
        step = max(1, _BLOCK // len(self._rows))
        for start in range(0, len(states), step):
            block = slice(start, start + step)
            cells[:, block] = cells_of(states[block], self._rows[:, None])
        return cells

    def _sums(self, cells: NDArray[np.uint8]) -> Floats:
        sums = np.zeros(cells.shape[1])
        for row, chosen in zip(self._rest, cells, strict=True):
            sums += row.take(chosen)
        return sums

    def _variance(self) -> float:
        """Of the sum for a prefix that no one has, which takes a random cell of each row."""
        return max(self._noise, float(np.square(self._rest).sum()) / PRIME)

    def _peel(self, cells: NDArray[np.uint8], sums: Floats, known: list[int]) -> list[int]:
        """Largest first, so that a prefix that only shares cells with a larger one drops out.

        Among thousands of prefixes, some match any two or three cells by chance. Taking one of
        those out would rob the true prefix, so the test must hold for few reports too.
        """
        variance, reach = self._variance(), float(self._rest.max())
        if reach <= 0:
            return []

        def is_heavy(people: Any) -> Any:
            return surprise(np.maximum(people, 0), variance, reach) > _HEAVY_SURPRISE

        (standing_out,) = is_heavy(sums).nonzero()
        order = standing_out[np.argsort(-sums[standing_out], kind="stable")]
        found: list[int] = []
        rest, rows = self._rest.copy(), np.arange(len(self._rows))
        for place in order[: 4 * _MOST_HEAVY].tolist():
            people = rest[rows, cells[:, place]].sum()
            if is_heavy(people) and place not in known and len(known) + len(found) < _MOST_HEAVY:
                rest[rows, cells[:, place]] -= people / self._reports * self._senders
                found.append(place)
        return found

    def _fit(self, cells: NDArray[np.uint8]) -> None:
        """Solve for the heavy prefixes' shares together, since they share cells too."""
        rows = np.arange(len(self._rows))[:, None]
        together = np.zeros((cells.shape[1],) * 2)
        for senders, chosen in zip(self._senders, cells, strict=True):
            together += senders * (chosen[:, None] == chosen)
        together = (together * PRIME - self._reports) / (PRIME - 1)
        self._heavy_shares = np.linalg.lstsq(together, self._whole[rows, cells].sum(axis=0))[0]
        fitted = np.zeros_like(self._whole)
        np.add.at(fitted, (rows, cells), self._senders[:, None] * self._heavy_shares)
        self._rest = self._whole - (fitted * PRIME - fitted.sum(axis=1)[:, None]) / (PRIME - 1)

    def _support(self, states: Words, sums: Floats) -> Support:
        (places,) = np.isin(states, self._heavy).nonzero()
        sums[places] += (states[places, None] == self._heavy) @ self._heavy_shares * self._reports
        collisions = self._variance() - self._noise
        return Support(sums, np.full(len(sums), self._reports), np.full(len(sums), collisions))
