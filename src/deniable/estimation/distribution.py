"""The limits of what the reports allow for the distribution of a number. They assume no shape.

Everything here is on the scale of [-1, 1], and among the people who answered.
"""

from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deniable.bulk.channel import Channel
from deniable.estimation.intervals import Floats, share_bounds

_RUNS = 16


class OutputSets(NamedTuple):
    """Sets of outputs, chosen before any report is seen."""

    members: NDArray[np.bool_]
    chances: Floats  # Of each set, at each knot and then for any missing answer.


@lru_cache(16)
def output_sets(channel: Channel) -> OutputSets:
    """The sets that say most about where the answers lie: combs, and plain runs.

    An output's chance rises with the share of windows that cover it. So over a comb of outputs
    one window apart, the rises add up to the share of windows that start before its last tooth.
    Wider teeth have less noise and blur more, so several widths are tried.
    """
    outputs = np.arange(channel.laws.shape[1])
    numbers = len(outputs) - (channel.absent is not None)
    window = numbers - len(channel.knots) + 1
    cuts = np.unique([*np.linspace(0, numbers, _RUNS + 1).round(), len(outputs)])
    sets = [(outputs >= start) & (outputs < stop) for start, stop in combinations(cuts, 2)]
    for width in (1 << power for power in range(window.bit_length())):
        for tooth in range(1 - width, len(channel.knots)):
            comb = ((outputs - tooth) % window < width) & (outputs < numbers)
            sets += [comb, comb & (outputs < tooth + width), comb & (outputs >= tooth + width)]
    members = np.unique(sets, axis=0)
    members = members[members.any(axis=1) & ~members.all(axis=1)]
    return OutputSets(members, members @ channel.with_absent(channel.laws).T)


class Limits:
    """Bounds on shares and quantiles, which all hold together.

    A set's chance is a known function of the answer, here scaled to run from 0 to 1, and the
    reports put a ceiling on its average. So where that function is at least h, the share of the
    people is at most the ceiling over h (Markov's inequality). The best set gives each bound.
    """

    def __init__(self, channel: Channel, counts: Floats, alpha: float, anytime: bool) -> None:
        self._channel = channel
        members, chances = output_sets(channel)
        telling = np.ptp(chances[:, : len(channel.knots)], axis=1) > 1e-12
        members, chances = members[telling], chances[telling]
        n, alpha = counts.sum(), alpha / (len(members) + 1)

        least, most = chances.min(axis=1), chances.max(axis=1)
        low, high = share_bounds(members @ counts, n, most, least, alpha, anytime)
        heights = (chances - least[:, None]) / (most - least)[:, None]
        heights, ceilings = np.vstack([heights, 1 - heights]), np.append(high, 1 - low)
        if channel.absent is not None:
            rates = channel.laws[0, -1], channel.absent[-1]
            answered = np.maximum(share_bounds(counts[-1:], n, *rates, alpha, anytime), 1e-100)
            heights, absent = heights[:, :-1], heights[:, -1]
            ceilings = absent + ((ceilings - absent) / answered).max(axis=0)
        floors = heights.min(axis=1)
        self._heights = np.ascontiguousarray(heights.T) - floors  # A row for each knot.
        self._ceilings = np.maximum(ceilings - floors, 1e-100)

    def share(self, low: float, high: float) -> tuple[float, float]:
        """Bounds on the share from `low` up to but not including `high`."""
        below, above = (-1, low) if low > -1 else (0, -1), (high, 1)
        outside = min(self._most(below, above), self._most(below) + self._most(above))
        inside = min(self._most((low, high)), self._most((-1, high)) + self._most((low, 1)) - 1)
        return 1 - outside, max(inside, 0)

    def quantile(self, level: float) -> tuple[float, float]:
        knots = self._channel.knots
        return (
            self._reach(level, knots, self._heights),
            -self._reach(1 - level, -knots[::-1], self._heights[::-1]),
        )

    def _reach(self, share: float, knots: Floats, heights: Floats) -> float:
        """How near to the first knot this share of the people could all be."""
        excess = heights * share - self._ceilings
        excess = excess[:, (excess[0] > 0) & (excess.min(axis=0) <= 0)]
        after, sets = (excess <= 0).argmax(axis=0), np.arange(excess.shape[1])
        over, under = excess[after - 1, sets], excess[after, sets]
        crossings = knots[after - 1] + np.diff(knots)[after - 1] * over / (over - under)
        return float(crossings.max(initial=-1))

    def _most(self, *ranges: tuple[float, float]) -> float:
        """The greatest share within these ranges, ends included. A backward range is empty."""
        knots, lowest = self._channel.knots, np.inf
        for start, stop in ranges:
            if (start := max(start, -1)) <= (stop := min(stop, 1)):
                # Heights are linear between knots, so the least is at one of those or at an end.
                within = self._heights[knots.searchsorted(start) : knots.searchsorted(stop)]
                ends = self._channel.between_knots(self._heights, np.array([start, stop])).min(0)
                lowest = np.minimum(lowest, np.minimum(ends, within.min(axis=0, initial=1)))
        return 1 / max(1.0, float(np.max(lowest / self._ceilings)))
