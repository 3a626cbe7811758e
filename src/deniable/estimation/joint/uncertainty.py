"""How sure pooled shares are.

A pooled share is a sum of factors times each table's own shares. The factor of a table's cell
depends only on a pattern: in which of the shared questions it agrees with the estimated cell.
So a variance takes a few sums over patterns, and no covariance matrix.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from statistics import NormalDist
from typing import Any

import numpy as np

from deniable.estimation.intervals import Bounds, Floats, alpha_of_each, share_bounds
from deniable.estimation.joint.pooling import Names, Observed, Pooled, margin, spread, subsets


@dataclass(frozen=True, eq=False)
class _Part:
    """One table's part in an estimate. The last pattern is agreement in every shared question."""

    pooled: Pooled
    table: Observed
    names: Names  # Of the estimate.

    @cached_property
    def shared(self) -> Names:
        return tuple(name for name in self.names if name in self.table.names)

    def factors(self, names: Names) -> Floats:
        """For each pattern, in the estimate for these questions, which may be fewer."""
        pooled, total = self.pooled, np.zeros(1 << len(self.shared))
        for part in subsets(tuple(name for name in self.shared if name in names)):
            sizes = [pooled.sizes[name] if name in part else 0 for name in self.shared]
            signs = _by_pattern(*((-1 / k, 1 - 1 / k) if k else (1, 1) for k in sizes))
            total += signs * pooled.weight(self.table, part) * pooled.cells(part)
        return total / pooled.cells(names)

    def mean(self, factors: Floats) -> Floats:
        """Of one person's factor, for each estimated cell."""
        return np.einsum("i,i...", factors, self._people)

    def covariance(self, first: Floats, second: Floats) -> Floats:
        """What this table adds. Who happened to answer is left out if all tables share that."""
        own = self.noise(first * second) + self.slope * self.mean(first * second)
        return own - self.sampling * self.mean(first) * self.mean(second)

    def largest_variance(self) -> float:
        """The most that it adds, whatever the answers: with people at two extreme factors."""
        factors = self.factors(self.names)
        low, high, slope = float(factors.min()), float(factors.max()), max(self.slope, 0)
        best = slope * (low + high) / (2 * self.sampling) if self.sampling else high + low
        means = (low, high, min(max(best, low), high))
        added = (slope * (x * (low + high) - low * high) - self.sampling * x**2 for x in means)
        return self.noise(factors**2) + max(added)

    def noise(self, squares: Floats) -> float:
        cells = _by_pattern(*((self.pooled.sizes[name] - 1, 1) for name in self.shared))
        summed = float(squares @ cells / cells.sum()) * self.table.shares.size
        return self.table.noise * summed / self.table.n

    @property
    def slope(self) -> float:
        return self.table.slope / self.table.n - self.pooled.shared_sampling

    @property
    def sampling(self) -> float:
        return 1 / self.table.n - self.pooled.shared_sampling

    @cached_property
    def _people(self) -> Floats:
        """The share in each pattern, for each estimated cell."""
        shares = margin(self.pooled.plausible(self.table.names), self.table.names, self.shared)
        patterns = [shares]
        for axis in range(shares.ndim):
            patterns = [x for y in patterns for x in (y.sum(axis, keepdims=True) - y, y)]
        return spread(np.array(patterns), self.shared, self.names)


@lru_cache(256)
def _by_pattern(*pairs: tuple[float, float]) -> Floats:
    """Products of one from each pair: the first where that question differs, else the second."""
    return np.ravel(reduce(np.multiply.outer, np.array(pairs, float)))


def _parts(pooled: Pooled, names: Names) -> Iterator[_Part]:
    tables = dict.fromkeys(table for name in names for table in pooled.holders((name,)))
    return (_Part(pooled, table, names) for table in tables)


@dataclass(frozen=True, eq=False)
class Cells:
    """The evidence for the shares of some questions' cells."""

    pooled: Pooled
    names: Names

    @cached_property
    def shares(self) -> Floats:
        return self.pooled.shares(self.names)

    @property
    def errors(self) -> Floats:
        n, p, q = self._binomial
        rate = q + (p - q) * np.clip(self.shares, 0, 1)
        return np.sqrt(rate * (1 - rate) / n) / (p - q)

    @property
    def largest_error(self) -> float:
        """No answers give any cell a larger standard error."""
        drawn = self.pooled.shared_sampling / 4
        return math.sqrt(drawn + sum(x.largest_variance() for x in _parts(self.pooled, self.names)))

    def bounds(self, confidence: float, interval: str) -> Bounds:
        n, p, q = self._binomial
        alpha = alpha_of_each(self.shares.size, confidence, interval)
        supports = n * np.clip(q + (p - q) * self.shares, 0, 1)
        return share_bounds(supports, n, p, q, alpha, interval == "anytime")

    @cached_property
    def _binomial(self) -> tuple[Floats, Floats, Floats]:
        """n, p and q of the yes/no question that has this variance at every share of the cell.

        As a part t of everyone moves into the cell, the variance is
        (1 - t) now + t full + t (1 - t) bend. A binomial's is such a parabola too.
        """
        now, full, bend = np.zeros((3, *self.shares.shape))
        rest = np.zeros(self.shares.shape)  # The share outside the cell.
        for part in _parts(self.pooled, self.names):
            factors = part.factors(self.names)
            step = factors[-1] - part.mean(factors)
            now += part.covariance(factors, factors)
            full += part.noise(factors**2) + (part.slope - part.sampling) * factors[-1] ** 2
            bend += part.sampling * step**2
            rest += step
        now += rest * (1 - rest) * self.pooled.shared_sampling
        bend += rest**2 * self.pooled.shared_sampling
        t, n = 1 - 1 / rest, rest**2 / bend  # At this t, the cell is empty.
        at_0 = np.maximum((1 - t) * now + t * full + t * (1 - t) * bend, 0) * n
        at_1 = np.maximum(full, 0) * n
        # n times the variance is 0 at the shares whose rate of support is 0 or 1.
        middle = (1 + at_1 - at_0) / 2
        half = np.sqrt(middle**2 + at_0)
        q = (half - middle) / (2 * half)
        return n, np.minimum(q + 1 / (2 * half), 1), q


@dataclass(frozen=True, eq=False)
class Within:
    """The evidence for each cell's share of its group: those with one answer to `by`."""

    pooled: Pooled
    names: Names
    by: str

    @cached_property
    def groups(self) -> Floats:
        """Each group's share of everyone."""
        return spread(self.pooled.shares((self.by,)), (self.by,), self.names)

    @cached_property
    def is_clear(self) -> Any:
        """Whether a group stands out from the noise, so that its size can be divided by."""
        return self.groups > 2 * np.sqrt(self._covariances[2])

    @cached_property
    def shares(self) -> Floats:
        cells = self.pooled.shares(self.names)
        return np.divide(cells, self.groups, out=self._plausible.copy(), where=self.is_clear)

    @property
    def errors(self) -> Floats:
        """By the delta method. One half, the most that a share can have, for an unclear group."""
        (cell, both, group, _), share = self._covariances, np.clip(self.shares, 0, 1)
        error = np.sqrt(np.maximum(cell - 2 * share * both + share**2 * group, 0))
        return np.divide(error, self.groups, out=np.full(error.shape, 0.5), where=self.is_clear)

    def bounds(self, confidence: float, interval: str) -> Bounds:
        """Fieller's: the shares r at which cell - r * group is within z standard errors of 0."""
        cell, both, group, moved = self._covariances
        size = np.maximum(self.groups, 0)
        found = np.clip(self.pooled.shares(self.names), 0, size)
        alpha = alpha_of_each(found.size // self.groups.size, confidence, interval)
        z = -NormalDist().inv_cdf(alpha / 2)
        if interval == "anytime":  # Robbins's normal mixture.
            n = self.pooled.people(self.names)
            z = math.sqrt((1 + 1 / n) * math.log((n + 1) / alpha**2))
        # Were r the share, people would be elsewhere, and add moved * (r - guess) * (1 - 2 r).
        guess = self._plausible
        a = size**2 - z**2 * (group - 2 * moved)
        ends = []
        for side in (-1, 1):
            edge = np.clip(found + side * 0.5 / self.pooled.people(self.names), 0, size)
            b = edge * size - z**2 * (both - moved * (0.5 + guess))
            c = edge**2 - z**2 * (cell - moved * guess)
            ends.append(_last_inside(a, b, c, side))
        share = np.clip(self.shares, 0, 1)
        return np.minimum(ends[0], share), np.maximum(ends[1], share)

    @cached_property
    def _plausible(self) -> Floats:
        cells = self.pooled.plausible(self.names)
        return cells / spread(margin(cells, self.names, (self.by,)), (self.by,), self.names)

    @cached_property
    def _covariances(self) -> Floats:
        """Of the cell, the cell with its group, and the group; and the effect of moving people."""
        cells = self.pooled.plausible(self.names)
        groups, total = cells / self._plausible, np.zeros((4, *cells.shape))
        for part in _parts(self.pooled, self.names):
            cell, group = part.factors(self.names), part.factors((self.by,))
            for place, pair in enumerate([(cell, cell), (cell, group), (group, group)]):
                total[place] += part.covariance(*pair)
            if part.shared == self.names:
                elsewhere = 1 << len(self.names) - 1 - self.names.index(self.by)
                total[3] += part.slope * (cell[-1] - cell[elsewhere]) ** 2 * groups
        drawn = [cells * (1 - cells), cells * (1 - groups), groups * (1 - groups), groups]
        return total + np.array(drawn) * self.pooled.shared_sampling


def _last_inside(a: Floats, b: Floats, c: Floats, side: int) -> Floats:
    """The least (side -1) or greatest r from 0 to 1 at which a r^2 - 2 b r + c is at most 0."""
    end = (1 + side) / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        root = (b + side * np.sqrt(np.maximum(b**2 - a * c, 0))) / a
    is_open = (a * end - 2 * b * end + c <= 0) | ~np.isfinite(root)
    return np.where(is_open, end, np.clip(root, 0, 1))
