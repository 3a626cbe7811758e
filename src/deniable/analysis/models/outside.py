"""An ordered answer whose question also has answers such as `missing` and `other`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from deniable.analysis.answers import Flags
from deniable.analysis.likelihood import Likelihood, Ordered
from deniable.estimation.intervals import Floats

_RARE = 0.01


def varies(scores: Floats, terms: Floats) -> bool:
    """Whether a share, of which these are unbiased scores, is seen to depend on the terms."""
    centred = scores - scores.mean()
    coefficients, _, rank, _ = np.linalg.lstsq(terms, centred, rcond=None)
    explained = ((terms @ coefficients) ** 2).sum()
    return bool(rank > 1 and explained > centred.var() * scipy.special.chdtri(rank - 1, _RARE))


@dataclass(frozen=True)
class PartlyOrdered(Likelihood):
    """Some true answers are outside the order, each with one share for all rows.

    A share is free to go below 0, so that an answer which nobody has is not at a boundary.
    """

    ordered: Ordered
    chances: Floats  # Of each row's report, under each answer outside.
    shares: Floats
    possible: Sequence[Floats] = ()

    def logs(self, position: Floats) -> Floats:
        return np.log(self._parts(position)[0])

    def derivatives(self, position: Floats, weights: Floats) -> tuple[Floats, Floats]:
        chance, inside, slopes = self._parts(position)
        part = (1 - (self.shares @ position).sum()) * inside / chance
        own, information = self.ordered.derivatives(position, weights * part)
        scores = part[:, None] * own + slopes @ self.shares
        mixed = np.outer(weights * inside / chance @ own, self.shares.sum(axis=0))
        information += mixed + mixed.T - (own.T * (weights * part)) @ own
        return scores, information + (scores.T * weights) @ scores

    def reach(self, position: Floats, step: Floats) -> float:
        # No report's chance may more than halve, nor may the share that is on the scale.
        moves, inside = self.shares @ step, 1 - (self.shares @ position).sum()
        moved = max(abs(self._parts(position)[2] @ moves).max(), abs(moves.sum()) / inside)
        return max(self.ordered.reach(position, step), 2 * float(moved))

    def pinned(self, position: Floats, units: Flags) -> Floats:
        inside = units & self.ordered.chances.any(axis=1)
        return self.ordered.pinned(position, inside) + self.shares.T @ self.shares

    def alternatives(self, position: Floats) -> Iterator[tuple[float, Likelihood]]:
        pairs = zip(self.ordered.alternatives(position), self.possible, strict=True)
        return ((w, replace(self, ordered=each, chances=chances)) for (w, each), chances in pairs)

    def is_saturated(self, position: Floats) -> bool:
        return self.ordered.is_saturated(position)

    def _parts(self, position: Floats) -> tuple[Floats, Floats, Floats]:
        """The report's chance, its chance on the scale, and the slopes of `logs` in the shares."""
        inside = np.exp(self.ordered.logs(position))
        gains = self.chances - inside[:, None]
        chance = np.maximum(inside + gains @ self.shares @ position, 1e-300)
        return chance, inside, gains / chance[:, None]
