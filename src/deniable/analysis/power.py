"""The power of Deniable's tests of prevalence under a design, and the sample size that gives it."""

import bisect
import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import scipy

from deniable.designs import parse_design
from deniable.device.errors import InvalidValueError, one_of
from deniable.device.exact import Probability, probability, whole_number
from deniable.estimation.intervals import Floats, share_bounds
from deniable.mechanisms.randomized_response import RandomizedResponse

ALTERNATIVES = ("two-sided", "one-sided")
_MOST_PEOPLE = 10**12
_NORMAL = NormalDist()
# The normal approximation is what R's rr and textbooks print. It stands where it errs by less.
_CLOSE = 0.005
_SMOOTH = 10_000  # The variance of a count from which it always does.
_PROBES = 500


def power(
    design: RandomizedResponse | str,
    *,
    n: int,
    prevalence: Probability,
    null: Probability = 0.0,
    versus: Probability | None = None,
    alpha: float = 0.05,
    alternative: str = "two-sided",
) -> float:
    """The chance, to half a point, that the interval from n answers leaves out `null`.

    With `versus`, it is the chance that the test between two groups of n each is significant, and
    that is the other's prevalence. A "one-sided" test looks toward `prevalence`.
    """
    test = _test(design, prevalence, null, versus, alpha, alternative)
    return float(test.power([whole_number(n, "n", 1)])[0])


def sample_size(
    design: RandomizedResponse | str,
    *,
    prevalence: Probability,
    power: float = 0.8,
    null: Probability = 0.0,
    versus: Probability | None = None,
    alpha: float = 0.05,
    alternative: str = "two-sided",
) -> int:
    """The fewest answers from which the power stays this high; with `versus`, in each group."""
    test = _test(design, prevalence, null, versus, alpha, alternative)
    wanted = _strictly_between(power, "power", 0.8)

    def suffices(n: int) -> bool:
        return bool(test.power([n])[0] >= wanted)

    if test.share == test.other or not suffices(_MOST_PEOPLE):
        raise InvalidValueError(
            f"No sample tells a prevalence of {prevalence} from "
            f"{null if versus is None else versus}. Give two that are further apart."
        )
    short = 0
    while True:
        n = bisect.bisect_left(range(_MOST_PEOPLE), True, lo=short + 1, key=suffices)
        # Counts are whole, so power rises in saw teeth, and a larger sample can fall short again.
        larger = n + np.unique(np.geomspace(1, n + _PROBES, _PROBES).astype(np.int64))
        if not (dips := larger[test.power(larger) < wanted]).size:
            return n
        short = int(dips[-1])


@dataclass(frozen=True)
class _Test:
    """A test that the share is `other`. A yes has chance p in it, and a lower q outside."""

    p: float
    q: float
    share: float
    other: float
    tail: float  # The level on each side.
    sides: tuple[int, ...]  # 1 looks for a share above `other`, and -1 for one below.

    @property
    def rates(self) -> Floats:
        return self.q + (self.p - self.q) * np.array([self.share, self.other])

    @property
    def critical(self) -> float:
        return -_NORMAL.inv_cdf(self.tail)

    def power(self, sizes: Any) -> Floats:
        n, rates = np.asarray(sizes, float), self.rates
        found = self._approximate(n)
        rough = n * (rates * (1 - rates)).min() < _SMOOTH
        exact = np.minimum(self._exact(n[rough]), 1)
        found[rough] = np.where(abs(found[rough] - exact) < _CLOSE, found[rough], exact)
        return found

    def _approximate(self, n: Floats) -> Floats:
        """NaN where nothing varies."""
        null_spread, spread = np.sqrt(self._variances())
        shifts = np.outer(self.sides, np.sqrt(n)) * (self.rates[0] - self.rates[1])
        margins = (shifts - self.critical * null_spread) / (spread or math.nan)
        return scipy.special.ndtr(margins).sum(axis=0)

    def _variances(self) -> tuple[float, float]:
        """n times the variance of what is tested: under the null, and in truth."""
        rate, other = self.rates
        return other * (1 - other), rate * (1 - rate)

    def _exact(self, n: Floats) -> Floats:
        """The interval's bounds rise with the count, so each side has one critical count."""
        total = np.zeros_like(n)
        for side in self.sides:
            below, above = np.full_like(n, -1), n + 1
            for _ in range(int(n.max(initial=0) + 2).bit_length()):
                middle = np.clip((below + above) // 2, 0, n)
                low, high = share_bounds(middle, n, self.p, self.q, 2 * self.tail)
                is_past = low > self.other if side > 0 else high >= self.other
                below, above = np.where(is_past, below, middle), np.where(is_past, middle, above)
            total += _beyond(below if side > 0 else above, side, n, self.rates[0])
        return total


class _TwoGroups(_Test):
    """Pearson's chi-square between two groups of n, the second of which has the share `other`."""

    def _variances(self) -> tuple[float, float]:
        rates, pooled = self.rates, self.rates.mean()
        return 2 * pooled * (1 - pooled), float(rates @ (1 - rates))

    def _exact(self, n: Floats) -> Floats:
        return np.array([self._exact_for(size) for size in n])

    def _exact_for(self, n: float) -> float:
        """Sum over one group's count. The other's is significant past the roots of a quadratic."""
        (rate, given), sides, z = self.rates, self.sides, self.critical
        if rate * (1 - rate) < given * (1 - given):  # The steadier count has fewer likely values.
            rate, given, sides = given, rate, tuple(-side for side in sides)
        reach = 6 * math.sqrt(n * given * (1 - given)) + 10
        edges = np.arange(max(math.floor(n * given - reach), 0) - 1, min(n * given + reach, n + 1))
        counts, chances = edges[1:], -np.diff(_beyond(edges, 1, n, given))
        scale, lean = 2 * n + z**2, z * (n - 2 * counts)
        root = np.sqrt(lean**2 + 4 * scale * counts * (n - counts))
        limits = {side: counts + z * (lean + side * root) / scale for side in sides}
        return sum(float(chances @ _beyond(limits[side], side, n, rate)) for side in sides)


def _beyond(limit: Floats, side: int, n: Any, rate: float) -> Floats:
    """The chance that a binomial count is above the limit, or with a `side` of -1 below it."""
    if side < 0:
        limit, rate = n - limit, 1 - rate
    least = np.floor(limit) + 1
    chance = scipy.special.betainc(least, n - least + 1, rate)
    return np.select([least <= 0, least > n], [1, 0], chance)


def _test(
    design: object,
    prevalence: Probability,
    null: Probability,
    versus: Probability | None,
    alpha: float,
    alternative: str,
) -> _Test:
    design = parse_design(design) if isinstance(design, str) else design
    if not isinstance(design, RandomizedResponse):
        raise InvalidValueError(
            "design must be a RandomizedResponse, such as dn.designs.warner(0.7); "
            f"got a {type(design).__name__}."
        )
    is_two_sided = one_of(alternative, "alternative", ALTERNATIVES) == "two-sided"
    level = _strictly_between(alpha, "alpha", 0.05)
    share, other = float(probability(prevalence, "prevalence")), float(probability(null, "null"))
    if versus is not None:
        if other:
            raise InvalidValueError("Give null for one group, or versus for two, but not both.")
        other = float(probability(versus, "versus"))
    p, q = (design.p, design.q) if design.p > design.q else (1 - design.p, 1 - design.q)
    sides = (1, -1) if is_two_sided else (1 if share >= other else -1,)
    kind = _Test if versus is None else _TwoGroups
    return kind(float(p), float(q), share, other, level / len(sides), sides)


def _strictly_between(value: Probability, name: str, usual: float) -> float:
    chance = float(probability(value, name))
    if chance in (0, 1):
        raise InvalidValueError(f"{name} must be above 0 and below 1; got {value}. Try {usual}.")
    return chance
