"""Shares from reports of one category each, through the inverse of the design's matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deniable.device.errors import InvalidValueError
from deniable.estimation.base import Basis
from deniable.estimation.estimate import Estimate
from deniable.estimation.intervals import Bounds, Floats, alpha_of_each, share_bounds
from deniable.estimation.mean_bounds import most_ratio
from deniable.estimation.misfit import chance_outside, is_misfit
from deniable.estimation.shares import SharesDecoder
from deniable.render.catalogue import say

_WORST_CONDITION = 1e10


class MatrixDecoder(SharesDecoder):
    """`scores[report, category]` has mean 1 for someone in the category, and 0 for anyone else."""

    def __init__(self, kernel: Any) -> None:
        super().__init__(kernel)
        self.matrix = np.array(kernel.law.rows, float)
        spreads = np.linalg.svd(self.matrix, compute_uv=False)
        if spreads[0] > _WORST_CONDITION * spreads[-1]:
            raise InvalidValueError(
                "This matrix is singular: different shares of true answers give the same reports, "
                "so they cannot be estimated. Check it against the respondents' instructions."
            )
        self.scores = np.linalg.inv(self.matrix)

    @property
    def rates(self) -> tuple[Floats, Floats]:
        """They exist where a false report is as likely from any other category."""
        p, others = np.diag(self.matrix), self.matrix.T[~np.eye(self.k, dtype=bool)]
        others = others.reshape(self.k, -1)
        if np.ptp(others, axis=1).any():
            raise InvalidValueError(
                "Under this matrix the chance of a false report depends on the true answer, so one "
                "category cannot be taken as yes or no. Analyse the whole question."
            )
        return p, others[:, 0]

    def support_chances(self, code: int) -> Floats:
        return self.matrix[:, code]

    def scoring(self, code: int) -> tuple[float, Floats]:
        return 0.0, self.scores[:, code]

    def estimate(self, counts: NDArray[np.int64], basis: Basis) -> Estimate:
        return Estimate(basis, self.categories.labels, _Scored(self, counts.astype(float)))

    def doubt(self, counts: NDArray[np.int64], n: int) -> str | None:
        chance = chance_outside(counts, n, self.matrix.max(axis=0), self.matrix.min(axis=0))
        return say("results.misfit") if is_misfit(chance) else None

    def total_variance(self) -> float:
        """Where the categories are equally common."""
        return float((self.matrix @ self.scores**2).sum() / self.k - 1)

    def worst_variance(self) -> float:
        squares = self.matrix @ self.scores**2
        inside = np.diag(squares)
        outside = np.where(np.eye(self.k), 0, squares).max(axis=0)
        share = np.clip((inside - outside) / 2, 0, 1)
        return float(np.max(outside + share * (inside - outside) - share**2))


@dataclass(frozen=True)
class _Scored:
    """The evidence of a tally: a share is the mean of its reports' scores."""

    decoder: MatrixDecoder
    tally: Floats

    def counts(self, n: int) -> Floats:
        return self.tally @ self.decoder.scores

    def standard_errors(self) -> Floats:
        n = self.tally.sum()
        return np.sqrt(self.tally @ (self.decoder.scores - self.counts(n) / n) ** 2) / n

    def bounds(self, confidence: float, interval: str) -> Bounds:
        k = self.decoder.k
        alpha, anytime = alpha_of_each(k, confidence, interval), interval == "anytime"
        low, high = np.array([self._bounds(code, alpha, anytime) for code in range(k)]).T
        return low, high

    def _bounds(self, code: int, alpha: float, anytime: bool) -> tuple[Any, Any]:
        scores, n = self.decoder.scores[:, code], self.tally.sum()
        places = (scores - scores.min()) / np.ptp(scores)
        if np.allclose(places, places.round(), rtol=0, atol=1e-9):  # Two scores make a binomial.
            p, q = (np.array([1, 0]) - scores.min()) / np.ptp(scores)
            return share_bounds(self.tally @ places.round(), n, p, q, alpha, anytime)
        # As there, no bound is nearer to the other end than a share at that end would put it.
        laws, ones, found = self.decoder.matrix, np.ones(len(scores)), []
        nobody = np.delete(laws, code, axis=0).mean(axis=0)
        for side, bound, law in ((-1, -1.0, laws[code]), (1, 0.0, nobody)):
            for tally in (self.tally, n * law):
                bound = most_ratio(side * scores, ones, tally, alpha, anytime, bound)
            found.append(min(max(0.0, side * bound), 1.0))
        return found[0], found[1]
