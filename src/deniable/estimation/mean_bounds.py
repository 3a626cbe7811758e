"""Confidence intervals for a mean, from how often each of a few known values occurred.

Each interval is the set of means that a pair of one-sided tests does not reject. Neither test
assumes a large sample or a shape for the distribution.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from deniable.estimation.intervals import Floats

# Stakes for the anytime test, as parts of the most that could be bet. Each suits one sample size.
_STAKES = 0.75 * 0.5 ** np.arange(20)
_LOG_STEP = 0.1
_FREQUENCIES = np.exp(np.arange(-6.5, 16, _LOG_STEP))
# The integrand is flat below the lowest frequency, so that one also stands for all lower ones.
_WEIGHTS = np.r_[_LOG_STEP / -math.expm1(-_LOG_STEP), [_LOG_STEP] * (len(_FREQUENCIES) - 1)]
_NO_CHANCE = -1000.0  # A log-probability, finite for the root finder's sake.


def most_ratio(
    above: Floats, below: Floats, counts: Floats, alpha: float, anytime: bool, least: float
) -> float:
    """The upper bound on E[above] / E[below], or `least` if that is more.

    It is infinite unless E[below] is clearly positive. The ratio is m exactly when above - m *
    below has mean zero, so that is what gets tested.
    """
    test = _betting_test if anytime else _dirichlet_test

    def margin(values: Floats) -> float:
        """Positive unless the mean of the values is clearly below zero."""
        log_chance = test(values, counts) if values.max() > 0 else _NO_CHANCE
        return log_chance - math.log(alpha / 2)

    if margin(-below) >= 0:
        return math.inf
    start = max(least, float(counts @ above / (counts @ below)))
    centred = above - start * below
    step = np.abs(centred).max() / math.sqrt(counts.sum())
    return start + _first_root(lambda distance: margin(centred - distance * below), step)


def _first_root(function: Callable[[float], float], step: float) -> float:
    from scipy import optimize

    function = cache(function)  # The root finder asks for both ends again.
    if function(0) <= 0:
        return 0
    for _ in range(60):
        if function(step) < 0:
            return float(optimize.brentq(function, 0, step, xtol=step * 1e-9))
        step *= 2
    return math.inf


def _dirichlet_test(values: Floats, counts: Floats) -> float:
    """The log of Gaffke's p-value for a mean of at least zero.

    One more observation is added at the largest possible value, and the p-value is the chance
    that the mean is positive under flat Dirichlet weights. With two values this is Clopper and
    Pearson's test. The chance is the inverse Laplace transform of a sum of gamma variables, taken
    through the saddle point, where the integrand does not oscillate.
    """
    from scipy import optimize

    values, shapes = (
        np.append(values[counts > 0] / values.max(), 1),
        np.append(counts[counts > 0], 1),
    )
    if values.min() >= 0:
        return 0

    def slope(log_odds: float) -> float:
        tilt = 1 / (1 + math.exp(-log_odds))
        return float(shapes @ (values / (1 - tilt * values)) - 1 / tilt)

    tilt = 1 / (1 + math.exp(-optimize.brentq(slope, -80, 36.5, xtol=1e-9)))
    tilted = values / (1 - tilt * values)
    heights = _FREQUENCIES / math.sqrt(shapes @ tilted**2 + tilt**-2)
    turns = np.outer(heights, tilted)
    exponents = 1j * (np.arctan(turns) @ shapes) - np.log1p(turns**2) @ shapes / 2
    integral = (np.exp(exponents) * heights / (tilt + 1j * heights)).real @ _WEIGHTS
    return math.log(integral / math.pi) - float(shapes @ np.log1p(-tilt * values))


def _betting_test(values: Floats, counts: Floats) -> float:
    """The log of a p-value for a mean of at least zero that holds however often one looks.

    If the mean is at least zero, no bet against the values gains on average. So by Ville's
    inequality, wealth spread over the stakes ever grows by 1 / alpha with a chance of at most
    alpha.
    """
    gains = np.log1p(-np.outer(_STAKES, values / values.max())) @ counts
    return math.log(len(_STAKES)) - float(np.logaddexp.reduce(gains))
