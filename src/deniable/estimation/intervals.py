"""Confidence intervals for a share, from the number of reports that support it."""

import numbers
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from deniable.device.errors import InvalidValueError, one_of

Floats: TypeAlias = NDArray[np.float64]
Bounds: TypeAlias = tuple[Floats, Floats]

INTERVALS = ("exact", "simultaneous", "anytime")


def check_confidence(confidence: Any, interval: str = "exact") -> None:
    one_of(interval, "interval", INTERVALS)
    if not isinstance(confidence, numbers.Real) or not 0 < float(confidence) < 1:
        raise InvalidValueError(
            f"confidence must be between 0 and 1; got {confidence!r}. For 95%, write 0.95."
        )


def alpha_of_each(count: int, confidence: float, interval: str) -> float:
    """The chance that one of `count` intervals may miss."""
    return (1 - confidence) / (max(count, 1) if interval == "simultaneous" else 1)


def share_bounds(
    supports: Any, trials: Any, p: Any, q: Any, alpha: float, anytime: bool = False
) -> Bounds:
    """Bounds on a share, where a report supports with chance p inside it and q outside.

    Noise can carry a count past what a share of 0 or 1 gives on average. The far bound is then
    that of this average, so bounds move one way with the count and never close to nothing.
    The counts need not be whole.
    """
    least, most = np.minimum(p, q), np.maximum(p, q)
    lowered, raised = np.minimum(supports, trials * most), np.maximum(supports, trials * least)
    if anytime:
        low = _mixture_bound(lowered, trials, least, most, alpha, toward=0)
        high = _mixture_bound(raised, trials, least, most, alpha, toward=1)
    else:
        low, high = _least_rate(lowered, trials, alpha), _most_rate(raised, trials, alpha)
    first, second = (np.clip((rate - q) / (p - q), 0, 1) + 0.0 for rate in (low, high))  # No -0.0.
    return np.minimum(first, second), np.maximum(first, second)


def clopper_pearson(successes: Any, trials: Any, alpha: float) -> Bounds:
    """The exact two-sided interval for a binomial rate. The counts need not be whole."""
    return _least_rate(successes, trials, alpha), _most_rate(successes, trials, alpha)


def _least_rate(successes: Any, trials: Any, alpha: float) -> Floats:
    from scipy import special

    low = special.betaincinv(successes, trials - successes + 1, alpha / 2)
    return np.where(successes > 0, _or_hoeffding(low, successes, trials, alpha, -1), 0.0)


def _most_rate(successes: Any, trials: Any, alpha: float) -> Floats:
    from scipy import special

    high = special.betainccinv(successes + 1, trials - successes, alpha / 2)
    return np.where(successes < trials, _or_hoeffding(high, successes, trials, alpha, 1), 1.0)


def _or_hoeffding(bound: Floats, successes: Any, trials: Any, alpha: float, side: int) -> Floats:
    """Before SciPy 1.17 a bound can be NaN near a trillion trials. Hoeffding's holds too."""
    some = np.maximum(trials, 1)
    wider = successes / some + side * np.sqrt(np.log(2 / alpha) / (2 * some))
    return np.where(np.isnan(bound), wider, bound)


def _mixture_bound(
    successes: Any, trials: Any, least: Any, most: Any, alpha: float, toward: float
) -> Floats:
    """One end of a confidence sequence for a binomial rate, which holds however often one looks.

    The likelihood averaged over rates in [least, most], divided by the likelihood at the true
    rate, is a martingale. By Ville's inequality it ever reaches 1 / alpha with a chance of at
    most alpha, so the interval is the rates at which it has not.
    """
    from scipy import special

    failures = trials - successes
    a, b = successes + 1.0, failures + 1.0
    mass = np.maximum(  # Equal in theory; each is accurate in the tail where the other cancels.
        special.betainc(a, b, most) - special.betainc(a, b, least),
        special.betaincc(a, b, least) - special.betaincc(a, b, most),
    )
    floor = special.betaln(a, b) + np.log(np.maximum(mass, 1e-300) * alpha / (most - least))
    inside = np.asarray(successes / np.maximum(trials, 1), float)
    outside = np.full_like(inside, toward)
    for _ in range(60):
        middle = (inside + outside) / 2
        fits = special.xlogy(successes, middle) + special.xlog1py(failures, -middle) > floor
        inside, outside = np.where(fits, middle, inside), np.where(fits, outside, middle)
    return outside
