"""A number's figures from the answers themselves.

They are exact for the people who answered. As for a category that is sent as answered, intervals
treat those people as a sample.
"""

import bisect
import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deniable.bulk.kernels.unprotected import UnprotectedNumberKernel
from deniable.bulk.scales import ends_on_scale, on_scale
from deniable.device.errors import InvalidValueError
from deniable.estimation.base import Basis, Decoder
from deniable.estimation.evidence import Evidence, SupportCounts
from deniable.estimation.intervals import Bounds, Floats, share_bounds
from deniable.estimation.mean_bounds import most_ratio
from deniable.estimation.number import NumberEstimate, number_truth
from deniable.estimation.number_bins import round_edges

_MOST_POINTS = 256  # That the mean's interval is worked out from.


@dataclass(frozen=True, eq=False, repr=False)
class ExactNumberEstimate(NumberEstimate):
    _values: Floats  # Increasing, and without the missing answers.
    _times: NDArray[np.int64]

    @cached_property
    def _answered(self) -> int:
        if not len(self._values):
            raise InvalidValueError("No one gave a number, so the only figure is `missing`.")
        return int(self._times.sum())

    @cached_property
    def _points(self) -> Floats:
        return np.asarray(on_scale(self._range, self._values))

    @cached_property
    def _below(self) -> NDArray[np.int64]:
        """How many answers lie below each value, and then how many there are."""
        return np.append(0, self._times.cumsum())

    @cached_property
    def _mean_on_scale(self) -> float:
        mean = math.fsum(self._points * self._times) / self._answered
        return float(np.clip(mean, self._points[0], self._points[-1]))  # Against rounding.

    @property
    def _error_on_scale(self) -> float:
        return math.sqrt(self._times @ (self._points - self._mean_on_scale) ** 2) / self._answered

    def _bound_on_scale(self, side: int) -> float:
        mean, end = self._mean_on_scale, ends_on_scale(self._range)[side > 0]
        points, weights = _thinned(self._points, self._times)
        # The tests must know the farthest possible answer, though no one may have given it.
        offsets, weights = side * (np.append(points, end) - mean), np.append(weights, 0.0)
        if not (room := offsets[-1]):
            return end
        anytime = self.interval == "anytime"
        part = most_ratio(offsets / room, np.ones(len(offsets)), weights, self._alpha, anytime, 0)
        return end if part >= 1 else float(mean + side * part * room)

    def _ranked(self, rank: int) -> float:
        """The answer that this many come before. Past the answers, it is the range's end."""
        if not 0 <= rank < self._answered:
            return self._range.low if rank < 0 else self._range.high
        return float(self._values[self._below.searchsorted(rank, "right") - 1])

    def _quantile(self, level: float) -> float:
        """Between two answers it is interpolated, as in NumPy, R and spreadsheets."""
        rank, part = divmod(level * (self._answered - 1), 1)
        before, after = self._ranked(int(rank)), self._ranked(int(rank) + 1)
        return before + part * (after - before)

    def _quantile_bounds(self, level: float) -> list[float]:
        """The answers at the least and the greatest count below it that the level allows."""
        counts = range(self._answered + 1)
        least = bisect.bisect_left(counts, level, key=lambda count: self._share(count, 1)[1])
        most = bisect.bisect_right(counts, level, key=lambda count: self._share(count, 1)[0]) - 1
        return [self._ranked(least - 1), self._ranked(most)]

    def _share(self, counts: Any, edges: int) -> tuple[Any, Any]:
        """Bounds on the share of a stretch of the range that has one or two edges within it."""
        n = self._answered
        if self.interval != "simultaneous":
            return share_bounds(counts, n, 1, 0, self._alpha, self.interval == "anytime")
        # By Dvoretzky, Kiefer and Wolfowitz, the shares below all edges are this close at once.
        reach = edges * math.sqrt(math.log(2 / self._alpha) / (2 * n))
        return np.maximum(counts / n - reach, 0), np.minimum(counts / n + reach, 1)

    def _bins(self, edges: Floats) -> Evidence:
        places = self._values.searchsorted(edges)
        places[-1] = self._values.searchsorted(edges[-1], "right")
        counts = np.diff(self._below[places])
        return _Bins(counts, self._answered, 1.0, 0.0, self._share(counts, 2))

    def _missing_evidence(self) -> Evidence:
        return SupportCounts(np.array([self.n - self._below[-1]]), self.n, 1.0, 0.0)

    def _figures_of_answers(self) -> dict[str, Any]:
        return (
            super()._figures_of_answers() if len(self._values) else {"estimates": [], "notes": []}
        )


@dataclass(frozen=True)
class _Bins(SupportCounts):
    limits: Bounds

    def bounds(self, confidence: float, interval: str) -> Bounds:
        return self.limits


def _thinned(points: Floats, times: NDArray[np.int64]) -> tuple[Floats, Floats]:
    """Few points with the same mean, and a little more spread: each is shared between two."""
    if len(points) <= _MOST_POINTS or points[0] == points[-1]:
        return points, times.astype(float)
    cells = _MOST_POINTS - 1
    places = (points - points[0]) / (points[-1] - points[0]) * cells
    left = np.minimum(places.astype(np.intp), cells - 1)
    moved = times * (places - left)
    weights = np.bincount(np.append(left, left + 1), np.append(times - moved, moved))
    return np.linspace(points[0], points[-1], _MOST_POINTS), weights.astype(float)


class ExactNumberDecoder(Decoder[UnprotectedNumberKernel]):
    @cached_property
    def _edges(self) -> Floats:
        return round_edges(self.kernel.law.domain, 10)

    def estimate(self, counts: NDArray[np.int64], basis: Basis) -> NumberEstimate:
        values, times = self.kernel.listed(counts)
        given, domain = ~np.isnan(values), self.kernel.law.domain
        return ExactNumberEstimate(basis, domain, self._edges, values[given], times[given])

    def truth(self, prepared: NDArray[Any]) -> Counter[Any]:
        return number_truth(self.kernel.law.domain, self._edges, prepared)

    def worst_variance(self) -> float:
        low, high = ends_on_scale(self.kernel.law.domain)
        return ((high - low) / 2) ** 2
