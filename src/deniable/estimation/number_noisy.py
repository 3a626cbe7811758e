"""A number's figures from randomized reports."""

import math
from collections import Counter
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from itertools import pairwise
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deniable.bulk.channel import Channel
from deniable.bulk.kernels.numeric import NumericKernel
from deniable.bulk.scales import off_scale, on_scale
from deniable.estimation.base import BaseEstimate, Basis, Decoder
from deniable.estimation.distribution import Limits, output_sets
from deniable.estimation.evidence import Evidence, SupportCounts
from deniable.estimation.intervals import Bounds, Floats
from deniable.estimation.mean_bounds import most_ratio
from deniable.estimation.misfit import chance_outside, is_misfit
from deniable.estimation.number import NumberEstimate, number_truth
from deniable.estimation.number_bins import round_edges
from deniable.estimation.smoothing import SmoothFit
from deniable.render.catalogue import say

_ERRORS_AT_95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True, eq=False, repr=False)
class NoisyNumberEstimate(NumberEstimate):
    _channel: Channel
    _counts: NDArray[np.int64]

    @cached_property
    def _answered(self) -> float:
        return max(1.0, float(self._counts @ self._channel.answered))

    @cached_property
    def _scaled_mean(self) -> float:
        return float(self._counts @ self._channel.values) / self._answered

    @property
    def _mean_on_scale(self) -> float:
        return float(self._channel.unscaled(self._scaled_mean))

    @property
    def _error_on_scale(self) -> float:
        errors = self._channel.values - self._scaled_mean * self._channel.answered
        return math.sqrt(self._counts @ errors**2) / self._answered * self._channel.half_range

    def _bound_on_scale(self, side: int) -> float:
        """As for a share, it is never nearer to the other end than if all had answered that."""
        channel = self._channel
        at_other_end = self.n * channel.laws[0 if side > 0 else -1]
        if channel.absent is not None:
            part = min(self._answered / self.n, 1)
            at_other_end = part * at_other_end + (1 - part) * self.n * channel.absent
        values, anytime, bound = side * channel.values, self.interval == "anytime", -1.0
        for counts in (self._counts.astype(float), at_other_end):
            bound = min(
                most_ratio(values, channel.answered, counts, self._alpha, anytime, bound), 1
            )
        return float(channel.unscaled(side * bound))

    def _quantile(self, level: float) -> float:
        return self._in_units(self._fit.quantile(level))

    def _quantile_bounds(self, level: float) -> list[float]:
        return list(map(self._in_units, self._limits.quantile(level)))

    def _bins(self, edges: Floats) -> Evidence:
        scaled = self._channel.scaled(on_scale(self._range, edges))
        scaled[-1] += 1e-12  # The last bin holds its upper edge.
        return _Bins(self, scaled)

    def _bin_notes(self) -> list[str]:
        for_mean = self._channel.target == "mean"
        return [say("results.smoothed"), *[say("results.tuned_for_mean")] * for_mean]

    def _missing_evidence(self) -> Evidence:
        channel = self._channel
        assert channel.absent is not None
        return SupportCounts(self._counts[-1:], self.n, channel.absent[-1], channel.laws[0, -1])

    def _in_units(self, scaled: float) -> float:
        return off_scale(self._range, self._channel.unscaled(scaled))

    @cached_property
    def _fit(self) -> SmoothFit:
        return SmoothFit(self._channel, self._counts.astype(float))

    @property
    def _limits(self) -> Limits:
        return _limits_of(self, self._alpha, self.interval == "anytime")


class _MeanOnly(NoisyNumberEstimate):
    """Its entry has no quantiles, and the whole range as its one bin. Both take long to bound."""

    _levels = ()

    def _bins(self, edges: Floats) -> Evidence:
        return SupportCounts(np.array([self.n]), self.n, 1.0, 0.0)


def without_unshown(estimate: BaseEstimate) -> BaseEstimate:
    """For a page, which shows only the mean of reports that were made for the mean."""
    if type(estimate) is not NoisyNumberEstimate or estimate._channel.target != "mean":
        return estimate
    parts = {field.name: getattr(estimate, field.name) for field in fields(estimate)}
    parts["_default_edges"] = estimate._default_edges[[0, -1]]
    return _MeanOnly(**parts)


@lru_cache(2)  # Limits take megabytes, so a thousand groups cannot each keep their own.
def _limits_of(estimate: NoisyNumberEstimate, alpha: float, anytime: bool) -> Limits:
    return Limits(estimate._channel, estimate._counts.astype(float), alpha, anytime)


@dataclass(frozen=True)
class _Bins:
    """The evidence of a histogram."""

    estimate: NoisyNumberEstimate
    edges: Floats

    def counts(self, n: int) -> Floats:
        return self.estimate._fit.shares(self.edges) * n

    def standard_errors(self) -> Floats:
        """Large enough to cover the fit's bias: 1.96 of them reach both ends of a 95% interval."""
        low, high = self._within(_limits_of(self.estimate, 1 - 0.95, False))
        return np.maximum(self.counts(1) - low, high - self.counts(1)) / _ERRORS_AT_95

    def bounds(self, confidence: float, interval: str) -> Bounds:
        return self._within(self.estimate._limits)

    def _within(self, limits: Limits) -> Bounds:
        allowed = np.column_stack(
            [[limits.share(*e) for e in pairwise(self.edges)], self.counts(1)]
        )
        return allowed.min(axis=1), allowed.max(axis=1)


class NumberDecoder(Decoder[NumericKernel]):
    @cached_property
    def _edges(self) -> Floats:
        """Reports for the mean get fewer bins."""
        law = self.kernel.law
        return round_edges(law.domain, 5 if law.target == "mean" else 10)

    def estimate(self, counts: NDArray[np.int64], basis: Basis) -> NumberEstimate:
        kernel = self.kernel
        return NoisyNumberEstimate(basis, kernel.law.domain, self._edges, kernel.channel, counts)

    def doubt(self, counts: NDArray[np.int64], n: int) -> str | None:
        members, chances = output_sets(self.kernel.channel)
        chance = chance_outside(members @ counts, n, chances.max(axis=1), chances.min(axis=1))
        return say("results.misfit") if is_misfit(chance) else None

    def truth(self, prepared: NDArray[Any]) -> Counter[Any]:
        return number_truth(self.kernel.law.domain, self._edges, prepared)

    def worst_variance(self) -> float:
        return self.kernel.channel.worst_variance()
