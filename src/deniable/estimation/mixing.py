"""One estimate for several sets of people, whose reports were decoded apart.

Each set weighs as much as it has people, so the figure is about all of them, however their answers
differ. The sets are independent, so the reaches of their intervals add in squares (Zou and
Donner's method). That keeps the skew which a rare share or a small set gives an exact interval.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np

from deniable.bulk.scales import ends_on_scale, off_scale
from deniable.estimation.base import BaseEstimate
from deniable.estimation.estimate import Estimate
from deniable.estimation.evidence import Evidence
from deniable.estimation.intervals import Bounds, Floats, alpha_of_each
from deniable.estimation.number import NumberEstimate, mean_on_scale

MIXED = "mixed"  # In place of a mechanism's name.


def reaches(value: Any, error: Any, bounds: Any, alpha: float, ends: Any = (0, 1)) -> Bounds:
    """How far below and above an estimate the truth may lie, had its bounds not been clipped.

    A bound at an end of the scale hides how far noise reaches, so there the widest sign counts.
    """
    (low, high), possible = bounds, np.clip(value, *ends)
    down, up = np.maximum(possible - low, 0), np.maximum(high - possible, 0)
    beyond = np.abs(value - possible)  # With a report or two, the only sign of the noise.
    widest = np.maximum(np.maximum(down, up), -NormalDist().inv_cdf(alpha / 2) * error)
    return (
        np.where(low <= ends[0], np.maximum(widest, value - low + beyond), down),
        np.where(high >= ends[1], np.maximum(widest, high - value + beyond), up),
    )


def around(value: Any, weights: Floats, reached: Sequence[Any], ends: Any = (0, 1)) -> Bounds:
    """Bounds on a weighted sum. As with one mechanism, beyond an end it has that end's."""
    down, up = np.sqrt(np.tensordot(weights**2, np.square(reached), 1))
    low, high = np.minimum(value, ends[1]) - down, np.maximum(value, ends[0]) + up
    return np.clip(low, *ends), np.clip(high, *ends)


@dataclass(frozen=True, eq=False)
class _Mixture:
    """The evidence of sets of these sizes."""

    parts: Sequence[Evidence]
    sizes: Floats

    @cached_property
    def _weights(self) -> Floats:
        return self.sizes / self.sizes.sum()

    @cached_property
    def _shares(self) -> Floats:
        return np.array([part.counts(1) for part in self.parts])

    def counts(self, n: int) -> Floats:
        return self._weights @ self._shares * n

    def standard_errors(self) -> Floats:
        return np.sqrt(self._weights**2 @ np.square([x.standard_errors() for x in self.parts]))

    def bounds(self, confidence: float, interval: str) -> Bounds:
        alpha = alpha_of_each(self._shares.shape[1], confidence, interval)
        reached = [
            reaches(shares, part.standard_errors(), part.bounds(confidence, interval), alpha)
            for shares, part in zip(self._shares, self.parts, strict=True)
        ]
        return around(self.counts(1), self._weights, reached)


@dataclass(frozen=True, eq=False, repr=False)
class MixedNumber(NumberEstimate):
    """Where missing answers are counted apart, a set weighs as much as it has answers."""

    _parts: Sequence[NumberEstimate]
    _scales: Floats

    @property
    def _levels(self) -> Sequence[float]:  # type: ignore[override]
        return min((part._levels for part in self._parts), key=len)

    @cached_property
    def _answered(self) -> float:
        return sum(part._answered for part in self._parts)

    @cached_property
    def _weights(self) -> Floats:
        answers = self._scales * [part._answered for part in self._parts]
        return answers / answers.sum()

    @cached_property
    def _mean_on_scale(self) -> float:
        return float(self._weights @ [part._mean_on_scale for part in self._parts])

    @cached_property
    def _errors_of_weights(self) -> list[float]:
        """What a set's error gains, since its number of answers is an estimate too."""
        least, most = ends_on_scale(self._range)
        return [
            abs(np.clip(x._mean_on_scale, least, most) - np.clip(self._mean_on_scale, least, most))
            * (x.missing.standard_error * x.n / x._answered if x.missing else 0)
            for x in self._parts
        ]

    @property
    def _error_on_scale(self) -> float:
        errors = np.hypot([part._error_on_scale for part in self._parts], self._errors_of_weights)
        return math.sqrt(self._weights**2 @ errors**2)

    @cached_property
    def _bounds(self) -> Bounds:
        ends, z = ends_on_scale(self._range), -NormalDist().inv_cdf(self._alpha / 2)
        reached: list[Any] = []
        for part, more in zip(self._parts, self._errors_of_weights, strict=True):
            mean, *bounds = mean_on_scale(part)
            own = reaches(mean, part._error_on_scale, bounds, self._alpha, ends)
            reached.append(np.hypot(own, z * more))
        return around(self._mean_on_scale, self._weights, reached, ends)

    def _bound_on_scale(self, side: int) -> float:
        return float(self._bounds[side > 0])

    def _quantile(self, level: float) -> float:
        low, high = ends_on_scale(self._range)
        for _ in range(30):
            middle = (low + high) / 2
            edges = np.array([self._range.low, off_scale(self._range, middle)])
            below = [part._bins(edges).counts(1)[0] for part in self._parts]
            low, high = (middle, high) if self._weights @ below < level else (low, middle)
        return off_scale(self._range, high)

    def _quantile_bounds(self, level: float) -> list[float]:
        """It lies among the sets' own, and a small set can shift the largest's level but little."""
        each = [bound for part in self._parts for bound in part._quantile_bounds(level)]
        low, high, weight = min(each), max(each), float(self._weights.max())
        largest = self._parts[int(self._weights.argmax())]
        if (lower := 1 - (1 - level) / weight) > 0:
            low = max(low, min(largest._quantile_bounds(lower)))
        if (higher := level / weight) < 1:
            high = min(high, max(largest._quantile_bounds(higher)))
        return [low, high]

    def _bins(self, edges: Floats) -> Evidence:
        return _Mixture([part._bins(edges) for part in self._parts], self._weights)

    def _missing_evidence(self) -> Evidence:
        people = self._scales * [part.n for part in self._parts]
        return _Mixture([part._missing_evidence() for part in self._parts], people)

    def _bin_notes(self) -> list[str]:
        return [note for part in self._parts for note in part._bin_notes()]


def mixed(parts: Sequence[Any], chances: Sequence[float] = (1,)) -> BaseEstimate:
    """Of randomized answers to one question, which have the same categories or the same range.

    `chances` has each set's chance that a person was asked, and so how many a report stands for.
    """
    first, names = parts[0], {part._basis.mechanism for part in parts}
    if len(parts) == 1:
        return first
    basis = replace(
        first._basis,
        n=sum(part.n for part in parts),
        epsilon=max(part.epsilon for part in parts),
        mechanism=MIXED if len(names) > 1 else names.pop(),
        simulated=any(part.simulated for part in parts),
        notes=tuple(note for part in parts for note in part._basis.notes),
        approximate=True,
    )
    scales = 1 / np.array(chances, float)
    if isinstance(first, NumberEstimate):
        edges = min((part._default_edges for part in parts), key=len)
        return MixedNumber(basis, first._range, edges, parts, scales)
    evidence = _Mixture([part._evidence for part in parts], scales * [part.n for part in parts])
    return Estimate(basis, first._labels, evidence)


def of_editions(estimate: Any, editions: Sequence[int], notes: Sequence[str]) -> BaseEstimate:
    """A copy that says whose reports it rests on."""
    basis = estimate._basis
    basis = replace(basis, editions=tuple(editions), notes=(*basis.notes, *notes))
    return replace(estimate, _basis=basis)
