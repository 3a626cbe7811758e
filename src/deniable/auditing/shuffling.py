"""The privacy that a trusted shuffler adds."""

import math
import numbers

import numpy as np

from deniable.device.errors import InvalidValueError
from deniable.device.exact import whole_number

_MOST_REPORTS = 10**12
_MOST_EPSILON = 100
_LEAST_DELTA = 1e-100
_STEPS = 2000
_REACH = 25  # Standard deviations. What lies beyond is still counted, only less tightly.
_MARGIN = 1e-6  # Far more than the relative error of the binomial functions.


def shuffled_epsilon(epsilon: float, *, n: int, delta: float) -> float:
    """The central epsilon, at `delta`, of n reports of local `epsilon` in a secret random order.

    This is the numerical bound of Feldman, McMillan and Talwar (2021), which holds for any
    mechanism, rounded up. It needs a shuffler that hides who sent what, and n honest respondents.
    A collector alone is none. A survey with `[shuffler]` has one, and a tighter accountant.
    """
    if not _is_real(epsilon) or not 0 < epsilon <= _MOST_EPSILON:
        raise InvalidValueError(
            f"epsilon must be above 0 and at most {_MOST_EPSILON}; got {epsilon!r}. "
            "Give the epsilon of one respondent's reports."
        )
    if not _is_real(delta) or not _LEAST_DELTA <= delta < 1:
        raise InvalidValueError(
            f"delta must be at least {_LEAST_DELTA} and below 1; got {delta!r}. Try delta=1e-6."
        )
    others = whole_number(n, "n", 1, _MOST_REPORTS) - 1
    local = float(epsilon) if float(epsilon) >= epsilon else math.nextafter(epsilon, math.inf)
    from scipy.stats import binom

    # With chance e^-epsilon, another person's report is a clone: drawn as if from one of the two
    # answers in question. More clones never hide less, so each range of numbers of them is
    # counted as its lowest.
    chance = math.exp(-local)
    reach = _REACH * (math.sqrt(others * chance * (1 - chance)) + _REACH)
    spread = np.linspace(others * chance - reach, others * chance + reach, _STEPS)
    clones = np.unique(np.append(0, np.clip(spread, 0, others)).astype(np.int64))
    weights = np.diff(binom.cdf(clones - 1, others, chance), append=1)

    def delta_at(central: float) -> float:
        # The clones split by fair coins, and the person's own report joins one side. Where that
        # side has a reports, P - e^central Q is gain * B(a - 1) - (gain + cost) * B(a), with B
        # the law of the coins. It is positive from `first` on.
        gain, cost = -math.expm1(central - local) / (1 + chance), math.expm1(central)
        first = clones + 2 - np.maximum(np.ceil((clones + 1) * gain / (2 * gain + cost)), 1)
        gained = gain * binom.pmf(first - 1, clones, 0.5)
        lost = cost * binom.sf(first - 1, clones, 0.5)
        return float(weights @ (gained * (1 + _MARGIN) - lost))

    if delta_at(0) <= delta:
        return 0.0
    low, high = 0.0, local  # The local epsilon always holds.
    while high - low > 1e-7 * high:
        middle = (low + high) / 2
        low, high = (low, middle) if delta_at(middle) <= delta else (middle, high)
    return high


def _is_real(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)
