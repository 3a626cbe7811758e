"""Estimated counts and shares of categories."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import NormalDist
from typing import Any, Self

import numpy as np

from deniable.device.domains.categories import Label
from deniable.device.errors import InvalidValueError, UnknownKeyError, listing, one_of
from deniable.estimation.base import BaseEstimate, Basis
from deniable.estimation.consistent import consistent_shares
from deniable.estimation.evidence import Evidence, SupportCounts
from deniable.estimation.intervals import Bounds, Floats
from deniable.render.catalogue import say
from deniable.render.display import warnings_of

CONSISTENT_METHODS = ("auto", "projection", "em", "bayes")


@dataclass(frozen=True)
class Row:
    """The estimate for one category. `standard_error`, `low` and `high` are about the share."""

    category: Label
    count: float
    share: float
    _estimate: "Estimate" = field(compare=False)
    _place: int = field(compare=False)

    @property
    def standard_error(self) -> float:
        return float(self._estimate.standard_errors[self._place])

    @property
    def low(self) -> float:
        return float(self._estimate.low[self._place])

    @property
    def high(self) -> float:
        return float(self._estimate.high[self._place])

    @property
    def count_low(self) -> float:
        return self.low * self._estimate.n

    @property
    def count_high(self) -> float:
        return self.high * self._estimate.n

    def __repr__(self) -> str:
        return (
            f"Row(category={self.category!r}, count={self.count:.1f}, share={self.share:.4f}, "
            f"standard_error={self.standard_error:.4f}, low={self.low:.4f}, high={self.high:.4f})"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(BaseEstimate):
    """How many people fall in each category, and how sure that is.

    Get one from `Tally.estimate`. The counts are unbiased, so some may be negative;
    `consistent()` trades that for a histogram with less error.
    """

    _basis: Basis
    _labels: Sequence[Label]
    _evidence: Evidence
    _adjusted: tuple[str, Floats] | None = None  # The method and shares of `consistent`.
    _truth: Mapping[Any, float] | None = None

    @cached_property
    def categories(self) -> tuple[Label, ...]:
        return tuple(self._labels)

    @cached_property
    def counts(self) -> Floats:
        if self._adjusted is not None:
            return _read_only(self._adjusted[1] * self.n)
        return _read_only(self._evidence.counts(self.n))

    @cached_property
    def shares(self) -> Floats:
        return _read_only(self.counts / self.n)

    @cached_property
    def standard_errors(self) -> Floats:
        return _read_only(self._evidence.standard_errors())

    @property
    def low(self) -> Floats:
        return self._bounds[0]

    @property
    def high(self) -> Floats:
        return self._bounds[1]

    def consistent(self, method: str = "auto") -> Self:
        """A copy whose shares are non-negative and sum to 1. The intervals stay as they are.

        `method` is "projection", "em", "bayes", or "auto" for the one expected to err least.
        """
        one_of(method, "method", CONSISTENT_METHODS)
        if not self._is_histogram:
            raise InvalidValueError(
                "These shares need not sum to 1, so they cannot be made consistent. "
                "Use them as they are, with their intervals."
            )
        if not self._basis.noisy:
            return replace(self, _adjusted=(method, self.shares))
        tally = self._evidence
        evidence = tally if isinstance(tally, SupportCounts) else tally.counts(self.n) / self.n
        return replace(self, _adjusted=(method, consistent_shares(evidence, method)))

    def __getitem__(self, label: Label) -> Row:
        try:
            return self._row(self._labels.index(label))
        except ValueError:
            raise UnknownKeyError(
                f"There is no category {label!r}. The categories are {listing(self._labels)}."
            ) from None

    def __contains__(self, label: object) -> bool:
        return label in self._labels

    def __iter__(self) -> Iterator[Row]:
        return map(self._row, range(len(self)))

    def __len__(self) -> int:
        return len(self._labels)

    @cached_property
    def _bounds(self) -> Bounds:
        low, high = self._evidence.bounds(self.confidence, self.interval)
        return _read_only(low), _read_only(high)

    @property
    def _is_histogram(self) -> bool:
        return self._basis.type in ("yes-no", "category", "table")

    def _row(self, place: int) -> Row:
        count, share = float(self.counts[place]), float(self.shares[place])
        return Row(self._labels[place], count, share, self, place)

    def _figures(self, limit: int | None) -> dict[str, Any]:
        places = np.arange(len(self))
        if limit is not None and len(self) > limit:
            places = np.argsort(-self.counts, kind="stable")[:limit]
        labels = [self._labels[place] for place in places.tolist()]
        columns = {
            "category": labels,
            "count": self.counts[places].tolist(),
            "share": self.shares[places].tolist(),
            "standard_error": self.standard_errors[places].tolist(),
            "low": self.low[places].tolist(),
            "high": self.high[places].tolist(),
        }
        if self._truth is not None:
            columns["true_count"] = [self._truth.get(label, 0) for label in labels]
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        figures: dict[str, Any] = {"estimates": rows}
        notes = []
        if omitted := len(self) - len(rows):
            figures["omitted"] = omitted
            notes.append(say("results.omitted", shown=len(rows), omitted=omitted))
            if self.interval != "simultaneous":
                notes.append(say("results.luckiest"))
        if rows and self._basis.noisy and self._all_noise():
            notes.append(say("results.all_noise"))
        is_outside = np.any(np.abs(self.shares - 0.5).round(5) > 0.5)
        if is_outside and not warnings_of({"notes": self._basis.notes}):  # Then noise is no excuse.
            notes.append(say("results.out_of_range"))
        if self._adjusted is not None:
            figures["consistent"] = self._adjusted[0]
            notes += [say("results.consistent")] * self._basis.noisy
        return figures | {"notes": notes}

    def _all_noise(self) -> bool:
        """Whether the rows that stand out are as few and as weak as empty categories would give."""
        k, tail, found = len(self), (1 - self.confidence) / 2, self.low > 0
        lucky = -NormalDist().inv_cdf(tail / k)
        few = found.sum() <= k * tail + 3 * math.sqrt(k * tail)
        return bool(few and np.all(self.shares[found] <= lucky * self.standard_errors[found]))


def made_consistent(estimate: BaseEstimate, method: str) -> BaseEstimate:
    """What `--consistent` shows. Estimates that are not one histogram stay as they are."""
    if isinstance(estimate, Estimate) and estimate._is_histogram:
        return estimate.consistent(method)
    return estimate


def unadjusted(estimate: BaseEstimate) -> BaseEstimate:
    """What it was before `made_consistent`."""
    if isinstance(estimate, Estimate) and estimate._adjusted is not None:
        return replace(estimate, _adjusted=None)
    return estimate


def _read_only(array: Floats) -> Floats:
    array.flags.writeable = False
    return array
