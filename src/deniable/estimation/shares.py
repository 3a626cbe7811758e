"""Decoders for declared categories, and the error that a choice of parameters gives."""

from collections import Counter
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deniable.bulk import bits
from deniable.device.domains.categories import Categories
from deniable.device.exact import Epsilon, checked_epsilon, ratio_for
from deniable.device.laws.base import SetLaw
from deniable.device.laws.randomized_response import RandomizedResponse
from deniable.device.laws.subset import Subset
from deniable.device.laws.unary import Unary
from deniable.estimation.base import Basis, Decoder
from deniable.estimation.estimate import Estimate
from deniable.estimation.evidence import SupportCounts
from deniable.estimation.intervals import Floats
from deniable.estimation.misfit import (
    chance_of_sum,
    chance_outside,
    chance_short_together,
    is_misfit,
)
from deniable.render.catalogue import say


class SharesDecoder(Decoder[Any]):
    """A report supports its sender's category with probability p, and any other one with q."""

    @property
    def asked_part(self) -> float:
        """The part of the reports that say anything about a given category."""
        return 1

    @property
    def categories(self) -> Categories:
        return self.kernel.law.domain

    @property
    def k(self) -> int:
        return len(self.categories)

    @property
    def rates(self) -> tuple[Any, Any]:
        """p and q as floats, or as arrays where they differ between categories."""
        law = self.kernel.law
        p, q = law.p, law.q
        if isinstance(law, RandomizedResponse) and law.lopsided:
            no_and_yes = [(1 - q, 1 - p), (p, q)]
            p, q = np.array(no_and_yes if law.yes_code else no_and_yes[::-1], float).T
            return p, q
        return float(p), float(q)

    def support_chances(self, code: int) -> Floats:
        """For each true category, the chance that a report supports this one."""
        p, q = (np.broadcast_to(rate, self.k)[code] for rate in self.rates)
        return np.where(np.arange(self.k) == code, p, q)

    def scoring(self, code: int) -> tuple[float, Floats]:
        """A start, and what each supported category adds: unbiased for being in this category."""
        p, q = (np.broadcast_to(rate, self.k)[code] for rate in self.rates)
        return -q / (p - q), (np.arange(self.k) == code) / (p - q)

    def estimate(self, counts: NDArray[np.int64], basis: Basis) -> Estimate:
        return Estimate(basis, self.categories.labels, SupportCounts(counts, basis.n, *self.rates))

    def doubt(self, counts: NDArray[np.int64], n: int) -> str | None:
        law, (p, q) = self.kernel.law, self.rates
        chances = [chance_outside(counts, n, p, q)]
        # The other laws support categories in patterns, so that their counts can fall together.
        if self.k > 2 and isinstance(law, Unary | Subset | RandomizedResponse):
            chances.append(chance_short_together(counts, n, q))
        variance, reach = self._spread_of_sum()
        excess = float(counts.sum(dtype=float) - n * (law.p + (self.k - 1) * law.q))
        if not is_misfit(*chances, chance_of_sum(excess, n * variance, reach)):
            return None
        if isinstance(law, Unary) and excess < 0 and not is_misfit(*chances, 1):
            return say("results.misfit_or_blanks", total=f"{1 + excess / (n * (p - q)):z.0%}")
        return say("results.misfit")

    def _spread_of_sum(self) -> tuple[float, int]:
        """For the sum of all counts: the most variance that a report adds, and the largest step."""
        law, k = self.kernel.law, self.k
        if isinstance(law, Unary):
            return float(law.p * (1 - law.p) + (k - 1) * law.q * (1 - law.q)), 1
        if not isinstance(law, SetLaw):
            return 0, 0
        # A uniform report's is hypergeometric, and none is over p * points / size times as likely.
        points, size = law.shape
        variance = law.p * k * (points - size) * (points - k) / (points * (points - 1))
        return float(variance), min(k, size, points - k)

    def truth(self, prepared: NDArray[Any]) -> Counter[Any]:
        counts, labels = bits.histogram(prepared, self.k), self.categories.labels
        return Counter({labels[code]: int(counts[code]) for code in counts.nonzero()[0].tolist()})

    def total_variance(self) -> float:
        """n times the variance that the noise adds, summed over all shares."""
        return float(total_variance(self.k, self.kernel.law.p, self.kernel.law.q)) / self.asked_part

    def worst_variance(self) -> float:
        return worst_variance(self.kernel.law.p, self.kernel.law.q) / self.asked_part


class TicksDecoder(SharesDecoder):
    """Each option is estimated from the reports that are about it."""

    @property
    def asked_part(self) -> float:
        return self.kernel.law.asked / self.kernel.law.k

    @property
    def categories(self) -> Categories:
        return self.kernel.law.domain.options

    def estimate(self, counts: NDArray[np.int64], basis: Basis) -> Estimate:
        ticked, trials = counts.reshape(2, -1)
        return Estimate(basis, self.categories.labels, SupportCounts(ticked, trials, *self.rates))

    def doubt(self, counts: NDArray[np.int64], n: int) -> str | None:
        (ticked, trials), (p, q) = counts.reshape(2, -1), self.rates
        misfit = is_misfit(
            chance_outside(trials, n, self.asked_part, self.asked_part),
            chance_outside(ticked, trials, p, q),
            chance_short_together(ticked, trials, q),
        )
        return say("results.misfit") if misfit else None

    def truth(self, prepared: NDArray[Any]) -> Counter[Any]:
        counts = bits.column_counts(prepared, self.k).tolist()
        return +Counter(dict(zip(self.categories.labels, counts, strict=True)))


class ExactTicksDecoder(TicksDecoder):
    """Every report is about every option, and is true."""

    asked_part = 1

    def estimate(self, counts: NDArray[np.int64], basis: Basis) -> Estimate:
        return SharesDecoder.estimate(self, counts, basis)

    def doubt(self, counts: NDArray[np.int64], n: int) -> None:
        return None


def worst_variance(p: Fraction, q: Fraction) -> float:
    """n times the variance of one share, at the share that makes it largest."""
    least, most = sorted((q, p))
    rate = min(max(Fraction(1, 2), least), most)
    return float(rate * (1 - rate) / (most - least) ** 2)


def total_variance(k: int, p: Any, q: Any) -> Any:
    """n times the variance that the noise adds, summed over k shares."""
    return (p * (1 - p) + (k - 1) * q * (1 - q)) / (p - q) ** 2


def subset_rates(points: int, size: int, ratio: Any) -> tuple[Any, Any]:
    """p and q of a report that supports `size` of `points` values, and treats all pairs alike."""
    p = size * ratio / (size * ratio + points - size)
    return p, (size - p) / (points - 1)


def best_size(k: int, points: int, ratio: Fraction) -> int:
    """How many of `points` values a report should support, for least error on k of them."""
    near = int(points / (ratio + 1))
    sizes = sorted({min(max(size, 1), points - 1) for size in (near, near + 1)})
    return min(sizes, key=lambda size: total_variance(k, *subset_rates(points, size, ratio)))


def lower_bound(k: int, epsilon: Epsilon) -> float:
    """n times the summed variance below which no unbiased method goes."""
    ratio = ratio_for(checked_epsilon(epsilon))
    return float(total_variance(k, *subset_rates(k, best_size(k, k, ratio), ratio)))
