"""A normal random intercept for each group, integrated out by adaptive Gauss-Hermite quadrature."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from deniable.analysis.answers import Flags
from deniable.analysis.likelihood import Likelihood, Mixture
from deniable.estimation.intervals import Floats

NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(25)
WEIGHTS /= WEIGHTS.sum()
_MOST_ADAPTATIONS = 30


@dataclass(frozen=True)
class _Summed(Likelihood):
    """Rows that are independent, taken a group at a time."""

    rows: Likelihood
    groups: NDArray[np.intp]

    def logs(self, position: Floats) -> Floats:
        return self._sums(self.rows.logs(position))

    def derivatives(self, position: Floats, weights: Floats) -> tuple[Floats, Floats]:
        scores, information = self.rows.derivatives(position, weights[self.groups])
        return np.column_stack([*map(self._sums, scores.T)]), information

    def reach(self, position: Floats, step: Floats) -> float:
        return self.rows.reach(position, step)

    def pinned(self, position: Floats, units: Flags) -> Floats:
        return self.rows.pinned(position, units[self.groups])

    def is_saturated(self, position: Floats) -> bool:
        return self.rows.is_saturated(position)

    def _sums(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.groups, values), float)


class RandomIntercept(Mixture):
    """The states are the nodes. `given` turns each row's node into the rows' likelihood."""

    def __init__(
        self,
        given: Callable[[Floats], Likelihood],
        groups: NDArray[np.intp],
        centres: Floats | float = 0.0,
        widths: Floats | float = 1.0,
    ) -> None:
        self.given, self.groups, self.centres, self.widths = given, groups, centres, widths
        self.nodes = centres + widths * np.outer(NODES, np.ones(groups.max() + 1))
        offsets = (np.log(WEIGHTS) + NODES**2 / 2)[:, None] - self.nodes**2 / 2 + np.log(widths)
        super().__init__([[_Summed(given(node[groups]), groups)] for node in self.nodes], offsets)

    def near(self, position: Floats) -> Likelihood:
        """Nodes about each group's posterior mean: noise can give it more than one mode."""
        found = self
        for _ in range(_MOST_ADAPTATIONS):
            shares = found.posterior(position)
            centres = (shares * found.nodes).sum(axis=0)
            widths = np.sqrt((shares * (found.nodes - centres) ** 2).sum(axis=0))
            moved = abs(centres - found.centres) + abs(widths - found.widths)
            if np.all(moved < 0.1 * found.widths):
                break
            # A posterior that falls between two nodes would seem to have no width.
            widths = np.maximum(widths, found.widths / 3)
            found = RandomIntercept(self.given, self.groups, centres, widths)
        return found
