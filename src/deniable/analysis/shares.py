"""A share, or a figure made from two shares, with its interval."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from deniable.analysis.answers import Answers, Flags
from deniable.analysis.figures import Figure
from deniable.analysis.sample import Sample, critical_value
from deniable.estimation.intervals import Floats, clopper_pearson, share_bounds

_LUMPS = 5  # The cases' worth of variance that a finite-population correction must leave.


@dataclass(frozen=True)
class Mean:
    """The design-based mean of scores that lie within `ends`, over the rows of a domain."""

    sample: Sample
    scores: Floats
    ends: tuple[float, float]
    confidence: float
    domain: Flags | None = None

    @cached_property
    def parts(self) -> Floats:
        return self.sample.parts(self.domain)

    @cached_property
    def value(self) -> float:
        return float(self.parts @ self.scores)

    @cached_property
    def degrees(self) -> int:
        return self.sample.degrees(self.domain)

    @property
    def influences(self) -> Floats:
        return self.parts * (self.scores - self.value)

    @cached_property
    def variance(self) -> float:
        if self._is_blind:
            return self._span**2 * self._unit_part / 4
        return self.sample.variance(self.influences, self.parts, self.scores)

    def covariance(self, other: "Mean") -> float:
        """With a mean of other rows or of another question, whose noise is therefore its own."""
        if self._is_blind or other._is_blind:
            return 0.0
        both = np.column_stack([self.influences, other.influences])
        return float(self.sample.covariance(both)[0, 1])

    def as_share(self) -> Figure:
        """With Korn and Graubard's interval, where the scores are unbiased for 0 or 1."""
        p, q = (np.array([1, 0]) - self.ends[0]) / self._span
        low, high = share_bounds(self._rate * self._size, self._size, p, q, 1 - self.confidence)
        return Figure(self.value, math.sqrt(self.variance), float(low), float(high))

    @cached_property
    def margins(self) -> Floats:
        """How far that interval reaches below the value and above it, before any clipping."""
        bounds = clopper_pearson(self._rate * self._size, self._size, 1 - self.confidence)
        return abs(np.array(bounds) - self._rate) * self._span

    @property
    def _span(self) -> float:
        return self.ends[1] - self.ends[0]

    @property
    def _rate(self) -> float:
        return min(max((self.value - self.ends[0]) / self._span, 0.0), 1.0)

    @property
    def _is_blind(self) -> bool:
        """Within one unit the spread between units is unseen, so the worst is assumed."""
        return not self.degrees and not self.sample.is_census

    @cached_property
    def _unit_part(self) -> float:
        return _typical(np.bincount(self.sample.units, self.parts))

    @cached_property
    def _size(self) -> float:
        """Of the simple sample that is as precise, less where few units leave that uncertain."""
        if self._is_blind:
            return 1 / self._unit_part
        # A rare answer shows little of its variance, since the heavy rows and the clusters that
        # are full of it go unseen. So one such case is added, in size between a row and a unit.
        unseen = math.sqrt(_typical(self.parts) * self._unit_part)
        spread, variance = self._rate * (1 - self._rate), self.variance / self._span**2
        if self.sample.fractions.any():
            # What a finite population leaves is noise, which is lumpy where it is rare.
            whole = self.sample.unbounded.covariance(self.influences)[0, 0] / self._span**2
            variance += min(max(whole - variance, 0), _LUMPS * unseen**2)
        # A value past 0 or 1 is luck, so it is given at least the spread of that end.
        possible = (min(max(self.value, 0), 1) - self.ends[0]) / self._span
        if (lack := possible * (1 - possible) - spread) > 0:
            spread += lack
            variance += lack * float(self.parts**2 @ (1 - self.sample.row_fractions))
        size = (spread + unseen) / (variance + unseen**2)
        simple, own = (
            critical_value(self.confidence, degrees)
            for degrees in (int(np.count_nonzero(self.parts)) - 1, self.degrees)
        )
        return size * (simple / own) ** 2


def share_mean(
    answers: Answers, code: int, sample: Sample, domain: Flags | None, confidence: float
) -> Mean:
    """The share of a domain's people who are in one category."""
    own = answers if domain is None else answers.take(domain)
    return Mean(sample, answers.scores(code), own.score_range(code), confidence, domain)


class Ratio:
    """A figure from two means x and y. Each of its parts is a + b x + c y, given as (a, b, c).

    A part's margins combine the means' own, as in Newcombe's interval for a difference. The
    ratio's interval is Fieller's: the values r for which `top` - r `bottom` could be 0. `noise` is
    any covariance of the means that the sample's design does not account for.
    """

    def __init__(
        self, x: Mean, y: Mean, top: Any, bottom: Any = (1, 0, 0), noise: float = 0
    ) -> None:
        self._means, self._top, self._bottom = (x, y), np.array(top), np.array(bottom)
        self._values = np.array([1, x.value, y.value])
        self._between = x.covariance(y) + noise
        self._divisor = float(self._bottom @ self._values)

    @property
    def is_defined(self) -> bool:
        """Whether the divisor is significantly above 0. Nothing else holds unless it is."""
        return self._divisor > self._margin(-self._bottom)

    @property
    def value(self) -> float:
        return float(self._top @ self._values) / self._divisor

    @property
    def error(self) -> float:
        return self._error(self._top - self.value * self._bottom) / self._divisor

    def is_outside(self, least: float = 0, most: float = 1) -> bool:
        """Whether it is significantly so."""
        return max(self._excess(least, self.value, 1), self._excess(most, self.value, -1)) > 0

    def figure(self, least: float = 0, most: float = 1) -> Figure:
        """As for a share, a value past an end gets the interval of that end."""
        centre = min(max(self.value, least), most)
        low, high = (
            end
            if self._excess(end, centre, side) <= 0
            else scipy.optimize.brentq(self._excess, centre, end, (centre, side))
            for end, side in ((least, -1), (most, 1))
        )
        return Figure(self.value, self.error, float(low), float(high))

    def _excess(self, ratio: float, centre: float, side: int) -> float:
        """Positive if `ratio` is too far above the centre, or with a `side` of -1 below it."""
        margin = self._margin(side * (self._top - ratio * self._bottom))
        return side * (ratio - centre) * self._divisor - margin

    def _error(self, part: Floats) -> float:
        (x, y), (_, b, c) = self._means, part
        variance = b**2 * x.variance + c**2 * y.variance + 2 * b * c * self._between
        return math.sqrt(max(variance, 0))

    def _margin(self, part: Floats) -> float:
        """How far above its estimate the part could be."""
        (x, y), (_, b, c) = self._means, part
        apart = (b * x.margins[int(b > 0)]) ** 2 + (c * y.margins[int(c > 0)]) ** 2
        # Means that move together cancel no more of their margins than of their variances.
        variance = b**2 * x.variance + c**2 * y.variance
        return math.sqrt(apart * (self._error(part) ** 2 / variance if variance else 1))


def _typical(parts: NDArray[Any]) -> float:
    """The part of the whole that one has, averaged by what each adds to the variance."""
    return float((parts**3).sum() / (parts**2).sum())
