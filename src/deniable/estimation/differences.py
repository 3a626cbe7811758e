"""How far apart two estimates of one question are."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from deniable.device.errors import MismatchError
from deniable.estimation.base import BaseEstimate
from deniable.estimation.estimate import Estimate, unadjusted
from deniable.estimation.intervals import Floats, alpha_of_each
from deniable.estimation.joint.estimate import is_read_off
from deniable.estimation.mixing import MixedNumber, around, reaches
from deniable.estimation.number import NumberEstimate


class _Figures(NamedTuple):
    labels: Sequence[Any]
    values: Floats
    reached: Floats  # Below and above each value.
    span: float  # The largest possible difference.


def differences(
    first: BaseEstimate, second: BaseEstimate, confidence: float
) -> list[dict[str, Any]]:
    """The second less the first, for the mean or for each category that both list."""
    if _asked(first) != _asked(second):
        raise MismatchError(
            "These estimates differ in type, categories or range, so they cannot be compared. "
            "Give two estimates of one question."
        )
    one, other = (_figures(_at(unadjusted(x), confidence)) for x in (first, second))
    places = {label: place for place, label in enumerate(one.labels)}
    shared = [(places[label], at) for at, label in enumerate(other.labels) if label in places]
    left, right = np.array(shared, int).reshape(-1, 2).T
    reached = [one.reached[::-1, left], other.reached[:, right]]
    if is_read_off(first) or is_read_off(second):  # Added outright, they allow any correlation.
        reached = [reached[0] + reached[1]]
    change = other.values[right] - one.values[left]
    low, high = around(change, np.ones(len(reached)), reached, (-one.span, one.span))
    figures = np.column_stack([one.values[left], other.values[right], change, low, high]).tolist()
    labels, keys = (one.labels[at] for at in left), ("first", "second", "difference", "low", "high")
    return [
        {"category": list(label) if isinstance(label, tuple) else label}
        | dict(zip(keys, row, strict=True))
        for label, row in zip(labels, figures, strict=True)
    ]


def _asked(estimate: Any) -> Any:
    if isinstance(estimate, NumberEstimate):
        return estimate._range
    return "text" if estimate._basis.type == "text" else set(estimate.categories)


def _at(estimate: Any, confidence: float) -> Any:
    if confidence == estimate.confidence:
        return estimate
    if isinstance(estimate, MixedNumber):
        estimate = replace(estimate, _parts=[_at(part, confidence) for part in estimate._parts])
    return replace(estimate, _basis=replace(estimate._basis, confidence=confidence))


def _figures(found: Estimate | NumberEstimate) -> _Figures:
    if isinstance(found, Estimate):
        alpha = alpha_of_each(len(found), found.confidence, found.interval)
        reached = reaches(found.shares, found.standard_errors, (found.low, found.high), alpha)
        return _Figures(found.categories, found.shares, np.array(reached), 1)
    domain, ends = found._range, (found._range.low, found._range.high)
    if not found._basis.noisy and found.missing and found.missing.count == found.n:
        return _Figures([], np.zeros(0), np.zeros((2, 0)), ends[1] - ends[0])
    mean = np.array([found._mean])
    reached = reaches(mean, found.standard_error, (found.low, found.high), found._alpha, ends)
    name = "geometric_mean" if domain.is_log else "mean"
    return _Figures([name], mean, np.array(reached), ends[1] - ends[0])
