"""The estimated mean and distribution of a number."""

import math
import numbers
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deniable.bulk.channel import Channel
from deniable.bulk.kernels.numeric import NumericKernel
from deniable.device.errors import InvalidValueError
from deniable.device.exact import whole_number
from deniable.estimation.base import BaseEstimate, Basis, Decoder, with_truth
from deniable.estimation.distribution import Limits, output_sets
from deniable.estimation.estimate import Estimate, Row
from deniable.estimation.evidence import SupportCounts
from deniable.estimation.intervals import Bounds, Floats, alpha_of_each
from deniable.estimation.mean_bounds import most_ratio
from deniable.estimation.misfit import chance_outside, is_misfit
from deniable.estimation.smoothing import SmoothFit
from deniable.render.catalogue import say
from deniable.render.display import warnings_of

_MOST_BINS = 256
_SHOWN_QUANTILES = (0.25, 0.5, 0.75)
_ERRORS_AT_95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True, eq=False, repr=False)
class NumberEstimate(BaseEstimate):
    """The mean of a number with its interval, and its distribution. Get one from `Tally.estimate`.

    The mean is unbiased, so it may lie outside the range. Quantiles and shares cannot be: they
    come from a smooth fit, and only their uncertainty is free of assumptions. If missing answers
    are counted apart, every figure but `missing` is about the people who answered.
    """

    _basis: Basis
    _channel: Channel
    _counts: NDArray[np.int64]
    _truth: Mapping[Any, float] | None = None

    @property
    def mean(self) -> float:
        return float(self._channel.unscaled(self._scaled_mean))

    @property
    def standard_error(self) -> float:
        """Of the mean. It covers both sampling and noise."""
        errors = self._channel.values - self._scaled_mean * self._channel.answered
        return math.sqrt(self._counts @ errors**2) / self._answered * self._channel.half_range

    @cached_property
    def low(self) -> float:
        """The lower end of the mean's interval."""
        return self._mean_bound(-1)

    @cached_property
    def high(self) -> float:
        return self._mean_bound(1)

    @cached_property
    def missing(self) -> Row | None:
        """The people who gave no answer, if they are counted apart."""
        channel = self._channel
        if channel.absent is None:
            return None
        evidence = SupportCounts(self._counts[-1:], self.n, channel.absent[-1], channel.laws[0, -1])
        basis = replace(self._basis, confidence=1 - self._alpha)
        return Estimate(basis, [str(channel.missing)], evidence)._row(0)

    def quantile(self, q: float) -> float:
        """The value that a share `q` of the answers lie below. 0.5 gives the median."""
        return float(self._channel.unscaled(self._fit.quantile(_level(q))))

    def quantile_interval(self, q: float) -> tuple[float, float]:
        """The least and the greatest `quantile(q)` that the reports allow."""
        allowed = [*self._limits.quantile(_level(q)), self._fit.quantile(q)]
        return self._channel.unscaled(min(allowed)), self._channel.unscaled(max(allowed))

    def histogram(self, bins: int | Sequence[float] | None = None) -> Estimate:
        """The share in each bin. `bins` is a number of equal bins, or a list of their edges.

        A bin holds its lower edge, and the last one holds both. By default edges are round numbers.
        """
        edges = _round_edges(self._channel) if bins is None else _edges(self._channel, bins)
        scaled = self._channel.scaled(edges)
        scaled[-1] += 1e-12  # The last bin holds its upper edge.
        notes = [*self._basis.notes, say("results.smoothed")]
        if self._channel.target == "mean":
            notes.append(say("results.tuned_for_mean"))
        # `n` is what turns a share into a count, so here it is the people who answered.
        basis = replace(self._basis, n=min(self.n, round(self._answered)), notes=tuple(notes))
        return Estimate(basis, _labels(edges), _Bins(self, scaled))

    def share(self, low: float | None = None, high: float | None = None) -> Row:
        """The people whose answer is from `low` to `high`. Each defaults to the range's end."""
        channel = self._channel
        edges = [channel.low if low is None else low, channel.high if high is None else high]
        return self.histogram(edges)._row(0)

    @cached_property
    def _answered(self) -> float:
        """The estimated number of people who answered, and at least one."""
        return max(1.0, float(self._counts @ self._channel.answered))

    @cached_property
    def _scaled_mean(self) -> float:
        return float(self._counts @ self._channel.values) / self._answered

    @property
    def _alpha(self) -> float:
        """For one interval. Simultaneous are the mean, the distribution, and any missing share."""
        return alpha_of_each(2 + (self._channel.absent is not None), self.confidence, self.interval)

    def _mean_bound(self, side: int) -> float:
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
        return channel.unscaled(side * bound)

    @cached_property
    def _fit(self) -> SmoothFit:
        return SmoothFit(self._channel, self._counts.astype(float))

    @property
    def _limits(self) -> Limits:
        return _limits_of(self, self._alpha, self.interval == "anytime")

    @cached_property
    def _shown(self) -> Estimate:
        return self.histogram()

    def _figures(self, limit: int | None) -> dict[str, Any]:
        mean = {"value": self.mean, "standard_error": self.standard_error}
        mean |= {"low": self.low, "high": self.high}
        histogram, notes = self._shown, list(self._shown._basis.notes)
        if self._truth is not None:
            histogram = with_truth(histogram, self._truth)
            if self._truth.get("answered"):
                mean["true_value"] = self._truth.get("sum", 0) / self._truth["answered"]
        figures = {
            "mean": mean,
            "quantiles": {str(level): self.quantile(level) for level in _SHOWN_QUANTILES},
            "quantile_intervals": {
                str(level): list(self.quantile_interval(level)) for level in _SHOWN_QUANTILES
            },
            "estimates": histogram._figures(None)["estimates"],
        }
        if (self.low, self.high) == (self._channel.low, self._channel.high):
            notes.append(say("results.all_noise"))
        if abs(self._scaled_mean) > 1 and not warnings_of({"notes": notes}):
            notes.append(say("results.mean_out_of_range"))
        if (row := self.missing) is not None:
            figures["missing"] = row._estimate._figures(None)["estimates"][0]
            shares = {key: f"{getattr(row, key):z.1%}" for key in ("share", "low", "high")}
            notes.append(say("results.missing_apart", label=row.category, **shares))
        elif self._channel.missing is not None:
            notes.append(say("results.missing_as", value=f"{self._channel.missing:,.12g}"))
        return figures | {"notes": notes}


@lru_cache(2)  # Limits take megabytes, so a thousand groups cannot each keep their own.
def _limits_of(estimate: NumberEstimate, alpha: float, anytime: bool) -> Limits:
    return Limits(estimate._channel, estimate._counts.astype(float), alpha, anytime)


@dataclass(frozen=True)
class _Bins:
    """The evidence of a histogram."""

    estimate: NumberEstimate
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
    def estimate(self, counts: NDArray[np.int64], basis: Basis) -> NumberEstimate:
        return NumberEstimate(basis, self.kernel.channel, counts)

    def doubt(self, counts: NDArray[np.int64], n: int) -> str | None:
        members, chances = output_sets(self.kernel.channel)
        chance = chance_outside(members @ counts, n, chances.max(axis=1), chances.min(axis=1))
        return say("results.misfit") if is_misfit(chance) else None

    def truth(self, prepared: NDArray[Any]) -> Counter[Any]:
        answers, edges = prepared[~np.isnan(prepared)], _round_edges(self.kernel.channel)
        sums: dict[str, Any] = {"answered": len(answers), "sum": float(answers.sum())}
        counts = np.histogram(answers, edges)[0].tolist()
        return Counter(sums | dict(zip(_labels(edges), counts, strict=True)))

    def worst_variance(self) -> float:
        return self.kernel.channel.worst_variance()


def _round_edges(channel: Channel) -> Floats:
    """Edges at multiples of 1, 2 or 5 times a power of ten. Reports for the mean get fewer."""
    low, high = channel.low, channel.high
    least = (high - low) / (5.001 if channel.target == "mean" else 10.001)
    power = math.floor(math.log10(least))
    digit = next(digit for digit in (1, 2, 5, 10, 20) if digit * 10.0**power >= least)
    step = digit * 10.0**power
    multiples = range(math.ceil(low / step + 0.25), math.floor(high / step - 0.25) + 1)
    inner = (float(f"{multiple * digit}e{power}") for multiple in multiples)
    return np.unique(np.clip([low, *inner, high], low, high))


def _edges(channel: Channel, bins: Any) -> Floats:
    if isinstance(bins, numbers.Number):
        return np.linspace(channel.low, channel.high, whole_number(bins, "bins", 1, _MOST_BINS) + 1)
    try:
        edges = np.array(bins, float)
    except (TypeError, ValueError, OverflowError):
        edges = np.zeros(0)
    if edges.ndim != 1 or not 2 <= len(edges) <= _MOST_BINS + 1 or not all(edges[1:] > edges[:-1]):
        raise InvalidValueError(
            f"The edges of bins or of a range must be 2 to {_MOST_BINS + 1} numbers, each above "
            "the one before, such as 20, 40, 100."
        )
    return edges


def _labels(edges: Floats) -> list[str]:
    """With as few digits as tell the edges apart, and at least those of a whole number."""
    for digits in range(6, 18):
        texts = [f"{edge:z,.{digits if edge % 1 else 17}g}" for edge in edges.tolist()]
        if len(set(texts)) == len(texts):
            break
    return [f"{low} to {high}" for low, high in pairwise(texts)]


def _level(q: Any) -> float:
    if not isinstance(q, numbers.Real) or not 0 <= float(q) <= 1:
        raise InvalidValueError(
            f"q must be one number between 0 and 1; got {q!r}. For the median, write 0.5."
        )
    return float(q)
