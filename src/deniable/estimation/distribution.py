"""The distribution of a number: one smooth fit, and the limits of what the reports allow."""

import math
from functools import cached_property
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray

from deniable.bulk.channel import Channel
from deniable.estimation.intervals import Floats, share_bounds
from deniable.estimation.smoothing import CELLS, Fit, smooth_fit

_GROUPS = 4
_TOLERANCE = 1e-6  # Above the solver's own, and always toward wider bounds.
_EDGES = np.linspace(-1, 1, CELLS + 1)


class Distribution:
    """Everything here is on the scale of [-1, 1], and among the people who answered.

    Many distributions give nearly the same reports. The figures come from a smooth one, so they
    are biased where the truth is not smooth. The bounds assume nothing: they range over every
    distribution whose law of reports lies in one confidence region, so they all hold together.
    """

    def __init__(self, channel: Channel, counts: Floats, alpha: float, anytime: bool) -> None:
        self._channel, self._counts, self._alpha, self._anytime = channel, counts, alpha, anytime

    def shares(self, edges: Floats) -> tuple[Floats, Floats]:
        """The fitted share between each edge and the next, and its standard error."""
        below = np.clip((edges[:, None] - _EDGES[:-1]) * (CELLS / 2), 0, 1)  # Of each cell.
        inside, (masses, spread) = np.diff(below, axis=0), self._fit
        return inside @ masses, np.linalg.norm(inside @ spread, axis=1)

    def quantile(self, level: float) -> float:
        return float(np.interp(level, np.cumsum([0, *self._fit.masses]), _EDGES))

    def share_bounds(self, low: float, high: float) -> tuple[float, float]:
        """Bounds on the share from `low` up to but not including `high`."""
        outside = [(-1, low)] * bool(low > -1) + [(high, 1)]
        return 1 - self._most(*outside), self._most((low, high))

    def quantile_bounds(self, level: float) -> tuple[float, float]:
        return self._reach(level, -1), self._reach(1 - level, 1)

    def _reach(self, share: float, end: int) -> float:
        """How near to one end of the range this share of the people could all be."""
        ruled_out, possible = float(end), float(-end)
        for _ in range(10):
            middle = (ruled_out + possible) / 2
            if self._most((min(end, middle), max(end, middle))) >= share:
                possible = middle
            else:
                ruled_out = middle
        return ruled_out

    @cached_property
    def _cell_laws(self) -> Floats:
        """The law of a report for answers spread evenly over each cell."""
        places = (np.arange(8 * CELLS) + 0.5) / (4 * CELLS) - 1
        laws = self._channel.laws_at(places).reshape(CELLS, 8, -1).mean(axis=1)
        return self._channel.with_absent(laws)

    @cached_property
    def _fit(self) -> Fit:
        """Among the people who answered."""
        masses, spread = self._whole_fit
        masses, spread, answered = masses[:CELLS], spread[:CELLS], masses[:CELLS].sum()
        masses = masses / answered
        return Fit(masses, (spread - np.outer(masses, spread.sum(axis=0))) / answered)

    @cached_property
    def _whole_fit(self) -> Fit:
        return smooth_fit(self._cell_laws, self._counts)

    def _sets_for(self, edges: Floats) -> tuple[NDArray[np.bool_], int]:
        """The sets of outputs that say most about these edges, and how many sets there are in all.

        An output's chance rises with the share of windows that cover it. So over a comb of outputs
        one window apart, the rises add up to the share of windows that start before its last
        tooth. Wider teeth have less noise and blur more, so every width is tried, on either side
        of an edge. Coarse runs of outputs then tie the edges together.
        """
        knots, outputs = self._channel.knots, np.arange(len(self._counts))
        numbers = len(outputs) - (self._channel.absent is not None)
        window = numbers - len(knots) + 1
        cuts = np.unique(np.linspace(0, numbers, _GROUPS + 1).round())
        sets = [(outputs >= start) & (outputs < stop) for start, stop in combinations(cuts, 2)]
        widths = [1 << power for power in range(window.bit_length())]
        total = len(sets) + 2 * len(widths) * (len(knots) + widths[-1])
        for start, width in product(np.interp(edges, knots, range(len(knots))), widths):
            for tooth in (math.floor(start) - width, math.ceil(start)):
                comb = ((outputs - tooth) % window < width) & (outputs < numbers)
                sets += [comb & (outputs < tooth + width), comb & (outputs >= tooth + width)]
        return np.array(sets), total

    def _limits(self, edges: Floats, laws: Floats) -> Floats:
        """Rows whose product with the true masses of these laws is at most zero."""
        sets, total = self._sets_for(edges)
        seen, n, alpha = sets @ self._counts, self._counts.sum(), self._alpha / total
        low, high = share_bounds(seen, n, 1, 0, alpha, self._anytime)
        # Widened to take in the fit, so that the region is never empty.
        fitted = sets @ (self._whole_fit.masses @ self._cell_laws)
        low = np.minimum(low, fitted - _TOLERANCE)[:, None]
        high = np.maximum(high, fitted + _TOLERANCE)[:, None]
        chances = sets @ laws.T
        return np.vstack([(chances - high) / (high - low), (low - chances) / (high - low)])

    def _most(self, *ranges: tuple[float, float]) -> float:
        """The greatest share within these ranges, ends included, that the reports allow.

        The law is linear between knots, so it is enough to put people on those and on the ranges'
        ends. The unknowns are counts of people for each one who answered.
        """
        from scipy import optimize

        edges = np.unique(np.clip(ranges, -1, 1))
        places = np.union1d(self._channel.knots, edges)
        laws = self._channel.with_absent(self._channel.laws_at(places))
        answered = np.arange(len(laws)) < len(places)
        inside = np.zeros(len(laws))
        for start, stop in ranges:
            inside[: len(places)][(places >= start) & (places <= stop)] = 1
        limits = self._limits(edges[np.abs(edges) < 1], laws)
        result = optimize.linprog(
            -inside,
            limits,
            np.full(len(limits), _TOLERANCE),
            [answered],
            [1],
            options={"presolve": False},
        )
        return float(np.clip(_TOLERANCE - result.fun, 0, 1)) if result.success else 1.0
