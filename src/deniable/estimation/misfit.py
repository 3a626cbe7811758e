"""Tests of whether counts can have come from their mechanism, whatever the true answers were.

Each gives a p-value that is valid at any n. A tally can only show a mismatch that puts it out of
every population's reach: other probabilities often just look like other answers.
"""

import math
from typing import Any

import numpy as np

FALSE_ALARM = 1e-6

_SHIFTS = (0.125, 0.25, 0.5, 1, 2, 4)  # In standard deviations.
_PARTS = (0.1, 0.5, 0.95)


def is_misfit(*chances: float) -> bool:
    """Whether one of these p-values is too small. Together they raise `FALSE_ALARM` at most."""
    return min(chances) * len(chances) < FALSE_ALARM


def chance_outside(supports: Any, trials: Any, p: Any, q: Any) -> float:
    """Of some count being so far outside its range, if each trial's chance is between p and q."""
    from scipy import special

    tests = 2 * np.broadcast(supports, trials, p).size
    if np.ndim(trials) == np.ndim(p) == 0:
        supports = np.array([np.min(supports), np.max(supports)])
    supports, trials, p, q = np.broadcast_arrays(supports, trials, p, q)
    least, most, failures = np.minimum(p, q), np.maximum(p, q), trials - supports
    few, many = supports < trials * least, supports > trials * most
    below = special.betaincc(supports[few] + 1, failures[few], least[few])
    above = special.betainc(supports[many], failures[many] + 1, most[many])
    return tests * float(np.nanmin([1, *below, *above]))


def chance_short_together(supports: Any, trials: Any, q: float) -> float:
    """Of many counts each falling a little short of the noise alone.

    A bet that some part of the counts is low by some amount gains nothing on average, provided
    that the counts are independent or negatively associated. Markov's inequality does the rest.
    """
    if not (noise := math.sqrt(np.mean(trials) * q * (1 - q))):
        return 1
    repeats: Any = 1
    if np.ndim(trials) == 0:
        supports, repeats = np.unique(supports, return_counts=True)
    gains = []
    for tilt in np.divide(_SHIFTS, noise):
        log_ratios = -tilt * supports - trials * math.log1p(q * math.expm1(-tilt))
        returns = np.expm1(np.minimum(log_ratios, 700))
        gains += [np.sum(repeats * np.log1p(part * returns)) for part in _PARTS]
    return len(gains) * math.exp(-max(float(np.logaddexp.reduce(gains)), 0))


def chance_of_sum(excess: float, variance: float, reach: float) -> float:
    """Of a sum of independent terms, each within `reach` of its mean, being so far from its own."""
    return 2 * math.exp(-surprise(abs(excess), variance, reach)) if variance else 1


def surprise(excess: Any, variance: float, reach: float) -> Any:
    """Bennett's bound on minus the log of the chance that such a sum exceeds its mean so much."""
    ratio = excess * reach / variance
    return variance / reach**2 * ((1 + ratio) * np.log1p(ratio) - ratio)
