"""What an `Estimate` is computed from."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from deniable.estimation.intervals import Bounds, Floats, alpha_of_each, share_bounds


class Evidence(Protocol):
    """Figures for each category. An estimate asks for each only when it is first read."""

    def counts(self, n: int) -> Floats:
        """The estimated number of people, out of `n`."""

    def standard_errors(self) -> Floats:
        """On the scale of shares."""

    def bounds(self, confidence: float, interval: str) -> Bounds:
        """On the scale of shares."""


@dataclass(frozen=True)
class SupportCounts:
    """Of `trials` reports, `supports` support each category.

    A report supports its sender's category with probability p, and any given other one with q.
    `trials`, `p` and `q` are numbers, or arrays with an entry for each category. A category with
    no trials is estimated as one half, with an interval from 0 to 1.
    """

    supports: NDArray[Any]
    trials: int | NDArray[Any]
    p: float | Floats
    q: float | Floats

    def counts(self, n: int) -> Floats:
        among_trials = (self.supports - self.trials * self.q) / (self.p - self.q)
        if isinstance(self.trials, int) and self.trials == n:
            return among_trials
        return np.where(self.trials, among_trials * n / np.maximum(self.trials, 1), n / 2)

    def standard_errors(self) -> Floats:
        trials: Any = np.maximum(self.trials, 1)
        rate = self.supports / trials
        return np.where(
            self.trials, np.sqrt(rate * (1 - rate) / trials) / abs(self.p - self.q), 0.5
        )

    def bounds(self, confidence: float, interval: str) -> Bounds:
        supports, p, q = self.supports, self.p, self.q
        alpha = alpha_of_each(len(supports), confidence, interval)
        back = np.arange(len(supports))
        if np.ndim(self.trials) == np.ndim(p) == 0:
            # Among millions of categories there are few distinct counts.
            supports, back = np.unique(supports, return_inverse=True)
        low, high = share_bounds(supports, self.trials, p, q, alpha, interval == "anytime")
        return low[back], high[back]


@dataclass(frozen=True)
class Computed:
    """Shares and their uncertainty that were worked out elsewhere."""

    shares: Floats
    errors: Floats
    low: Floats
    high: Floats

    def counts(self, n: int) -> Floats:
        return self.shares * n

    def standard_errors(self) -> Floats:
        return self.errors

    def bounds(self, confidence: float, interval: str) -> Bounds:
        return self.low, self.high
