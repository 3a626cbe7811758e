"""The estimated mean and distribution of a number, whether or not it was randomized."""

import numbers
from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from deniable.bulk.scales import ends_on_scale, off_scale, on_scale
from deniable.device.domains.numbers import Range
from deniable.device.errors import InvalidValueError
from deniable.estimation.base import BaseEstimate, Basis, with_truth
from deniable.estimation.estimate import Estimate, Row
from deniable.estimation.evidence import Evidence
from deniable.estimation.intervals import Floats, alpha_of_each
from deniable.estimation.number_bins import bin_labels, given_edges
from deniable.render.catalogue import say
from deniable.render.display import warnings_of


class _OtherScaleError(InvalidValueError, AttributeError):
    """Also an `AttributeError`, so that `hasattr` tells which mean an estimate has."""


@dataclass(frozen=True, eq=False, repr=False)
class NumberEstimate(BaseEstimate):
    """The mean of a number with its interval, and its distribution. Get one from `Tally.estimate`.

    The mean is unbiased, so it may lie outside the range. Quantiles and shares of randomized
    answers cannot be: they come from a smooth fit, and only their uncertainty is free of
    assumptions. If missing answers are counted apart, every figure but `missing` is about the
    people who answered. On a log scale, `geometric_mean` stands in for `mean`.
    """

    _basis: Basis
    _range: Range
    _default_edges: Floats
    _truth: Mapping[Any, float] | None = field(default=None, kw_only=True)
    _levels: ClassVar[Sequence[float]] = (0.25, 0.5, 0.75)  # Of the quantiles in its entry.

    @property
    def mean(self) -> float:
        if self._range.is_log:
            raise _OtherScaleError(
                'With scale="log" the figures are about logarithms, which give no mean. '
                "Use geometric_mean, or quantile(0.5) for the median."
            )
        return self._mean

    @property
    def geometric_mean(self) -> float:
        """The number whose logarithm is the mean of the answers' logarithms."""
        if not self._range.is_log:
            raise _OtherScaleError('A geometric mean needs scale="log". Use mean.')
        return self._mean

    @property
    def standard_error(self) -> float:
        """Of the mean or the geometric mean. It covers both sampling and noise."""
        return self._error_on_scale * (self._mean if self._range.is_log else 1)

    @cached_property
    def low(self) -> float:
        """The lower end of that mean's interval."""
        return off_scale(self._range, self._bound_on_scale(-1))

    @cached_property
    def high(self) -> float:
        return off_scale(self._range, self._bound_on_scale(1))

    @cached_property
    def missing(self) -> Row | None:
        """The people who gave no answer, if they are counted apart."""
        if self._range.label is None:
            return None
        basis = replace(self._basis, confidence=1 - self._alpha)
        return Estimate(basis, [self._range.label], self._missing_evidence())._row(0)

    def quantile(self, q: float) -> float:
        """The value that a share `q` of the answers lie below. 0.5 gives the median."""
        return self._quantile(_level(q))

    def quantile_interval(self, q: float) -> tuple[float, float]:
        """The least and the greatest `quantile(q)` that the reports allow."""
        allowed = [*self._quantile_bounds(_level(q)), self.quantile(q)]
        return min(allowed), max(allowed)

    def histogram(self, bins: int | Sequence[float] | None = None) -> Estimate:
        """The share in each bin. `bins` is a number of equal bins, or a list of their edges.

        A bin holds its lower edge, and the last one holds both. By default edges are round numbers.
        """
        edges = self._default_edges if bins is None else given_edges(self._range, bins)
        notes = (*self._basis.notes, *self._bin_notes())
        # `n` is what turns a share into a count, so here it is the people who answered.
        basis = replace(self._basis, n=min(self.n, round(self._answered)), notes=notes)
        return Estimate(basis, bin_labels(edges), self._bins(edges))

    def share(self, low: float | None = None, high: float | None = None) -> Row:
        """The people whose answer is from `low` to `high`. Each defaults to the range's end."""
        domain = self._range
        edges = [domain.low if low is None else low, domain.high if high is None else high]
        return self.histogram(edges)._row(0)

    @property
    @abstractmethod
    def _answered(self) -> float:
        """How many people answered, which is at least one."""

    @property
    @abstractmethod
    def _mean_on_scale(self) -> float: ...

    @property
    @abstractmethod
    def _error_on_scale(self) -> float: ...

    @abstractmethod
    def _bound_on_scale(self, side: int) -> float:
        """The mean's lower bound for -1, and its upper bound for 1."""

    @abstractmethod
    def _quantile(self, level: float) -> float: ...

    @abstractmethod
    def _quantile_bounds(self, level: float) -> Sequence[float]: ...

    @abstractmethod
    def _bins(self, edges: Floats) -> Evidence: ...

    @abstractmethod
    def _missing_evidence(self) -> Evidence: ...

    def _bin_notes(self) -> list[str]:
        return []

    @property
    def _mean(self) -> float:
        return off_scale(self._range, self._mean_on_scale)

    @property
    def _alpha(self) -> float:
        """For one interval. Simultaneous are the mean, the distribution, and any missing share."""
        return alpha_of_each(2 + (self._range.label is not None), self.confidence, self.interval)

    @cached_property
    def _shown(self) -> Estimate:
        return self.histogram()

    def _figures(self, limit: int | None) -> dict[str, Any]:
        figures = self._figures_of_answers()
        if (row := self.missing) is not None:
            figures["missing"] = row._estimate._figures(None)["estimates"][0]
            shares = {key: f"{getattr(row, key):z.1%}" for key in ("share", "low", "high")}
            figures["notes"].append(say("results.missing_apart", label=row.category, **shares))
        elif self._range.missing is not None:
            figures["notes"].append(say("results.missing_as", value=f"{self._range.missing:,.12g}"))
        return figures

    def _figures_of_answers(self) -> dict[str, Any]:
        domain, mean = self._range, {"value": self._mean, "standard_error": self.standard_error}
        mean |= {"low": self.low, "high": self.high}
        histogram, notes = self._shown, list(self._shown._basis.notes)
        if self._truth is not None:
            histogram = with_truth(histogram, self._truth)
            if answered := self._truth.get("answered"):
                mean["true_value"] = off_scale(domain, self._truth.get("sum", 0) / answered)
        if self._basis.noisy and (self.low, self.high) == (domain.low, domain.high):
            notes.append(say("results.all_noise"))
        least, most = ends_on_scale(domain)
        if not least <= self._mean_on_scale <= most and not warnings_of({"notes": notes}):
            notes.append(say("results.mean_out_of_range"))
        return {
            "geometric_mean" if domain.is_log else "mean": mean,
            "quantiles": {str(level): self.quantile(level) for level in self._levels},
            "quantile_intervals": {
                str(level): list(self.quantile_interval(level)) for level in self._levels
            },
            "estimates": histogram._figures(None)["estimates"],
            "notes": notes,
        }


def mean_on_scale(estimate: NumberEstimate) -> list[float]:
    """The mean of the answers, or of their logarithms, and the ends of its interval."""
    return [estimate._mean_on_scale, *map(estimate._bound_on_scale, (-1, 1))]


def number_truth(domain: Range, edges: Floats, prepared: NDArray[Any]) -> Counter[Any]:
    """What `Decoder.truth` gives for a number. The sum is on its scale."""
    answers = prepared[~np.isnan(prepared)]
    sums: dict[str, Any] = {"answered": len(answers), "sum": float(on_scale(domain, answers).sum())}
    counts = np.histogram(answers, edges)[0].tolist()
    return Counter(sums | dict(zip(bin_labels(edges), counts, strict=True)))


def _level(q: Any) -> float:
    if not isinstance(q, numbers.Real) or not 0 <= float(q) <= 1:
        raise InvalidValueError(
            f"q must be one number between 0 and 1; got {q!r}. For the median, write 0.5."
        )
    return float(q)
