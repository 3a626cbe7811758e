"""The likelihood of every regression, put together from a few parts.

A row's likelihood is the sum, over the true answers, of the chance of each and the chance of the
row's report given it. Every matrix here has a column for each parameter of the whole model.
"""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from deniable.analysis.answers import Flags
from deniable.estimation.intervals import Floats

_SATURATED = 14.0  # Log odds past which a prevalence is within a millionth of 0 or 1.
_NEGLIGIBLE = 1e-7  # A posterior chance at which a state no longer bears on its row.


class Likelihood(ABC):
    """Of independent units, which are rows or groups of them, at a position of the search."""

    @abstractmethod
    def logs(self, position: Floats) -> Floats:
        """Each unit's log-likelihood."""

    @abstractmethod
    def derivatives(self, position: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """The gradient of each of `logs`, and minus the Hessian of their weighted sum."""

    @abstractmethod
    def reach(self, position: Floats, step: Floats) -> float:
        """The size of a step, where 1 is as far as one step should go."""

    @abstractmethod
    def pinned(self, position: Floats, units: Flags) -> Floats:
        """A Gram matrix of the directions that these units still react to."""

    def alternatives(self, position: Floats) -> Iterator[tuple[float, "Likelihood"]]:
        """The same for all that a unit could have reported, each with its weight in a sum."""
        return iter(())

    def is_saturated(self, position: Floats) -> bool:
        """Whether any chance is all but 0 or 1."""
        return False

    def near(self, position: Floats) -> "Likelihood":
        """The same likelihood, with any approximation made accurate about this position."""
        return self


@dataclass(frozen=True)
class Ordered(Likelihood):
    """A true answer among k in order, whose log odds of passing cut j are `matrix - cuts[j]`.

    Yes or no is the case of one cut, at zero. Cuts may cross during the search.
    """

    chances: Floats  # Of each row's report, under each true answer.
    matrix: Floats
    cuts: Floats
    possible: Sequence[Floats] = ()  # The `chances` of every report.

    def log_odds(self, position: Floats) -> Floats:
        return (self.matrix @ position)[:, None] - self.cuts @ position

    def logs(self, position: Floats) -> Floats:
        return np.log(self._chance(*self._tails(position)))

    def slopes(self, position: Floats) -> tuple[Floats, Floats]:
        """Of `logs` in each of `log_odds`; and the chance of passing that cut less that of not."""
        above, below = self._tails(position)
        chance = self._chance(above, below)[:, None]
        return np.diff(self.chances) * above * below / chance, above - below

    def derivatives(self, position: Floats, weights: Floats) -> tuple[Floats, Floats]:
        slopes, tilts = self.slopes(position)
        scores = slopes.sum(axis=1)[:, None] * self.matrix
        if not self.cuts.any():  # One product of matrices will then do.
            bends = weights * (slopes * (slopes + tilts))[:, 0]
            return scores, (self.matrix.T * bends) @ self.matrix
        scores -= slopes @ self.cuts
        bends = self._gram(weights[:, None] * slopes * tilts)
        return scores, (scores.T * weights) @ scores + bends

    def reach(self, position: Floats, step: Floats) -> float:
        # No row's log odds may more than double, or a small group could be thrown onto the plateau.
        return float(np.max(abs(self.log_odds(step)) / (1 + abs(self.log_odds(position)))))

    def pinned(self, position: Floats, units: Flags) -> Floats:
        log_odds = self.log_odds(position)
        # A row whose answer is impossible at its extreme still pins the coefficients down.
        lower = np.cumsum(self.chances, axis=1)[:, :-1]
        upper = np.cumsum(self.chances[:, ::-1], axis=1)[:, -2::-1]
        impossible = np.where(log_odds > 0, upper, lower) == 0
        return self._gram(((abs(log_odds) <= _SATURATED) | impossible) * units[:, None] * 1.0)

    def alternatives(self, position: Floats) -> Iterator[tuple[float, "Ordered"]]:
        return ((1.0, replace(self, chances=chances)) for chances in self.possible)

    def is_saturated(self, position: Floats) -> bool:
        return bool(abs(self.log_odds(position)).max() > _SATURATED)

    def only(self, answer: int) -> "Ordered":
        """The chance of the report together with this true answer."""
        mask = np.eye(self.chances.shape[1])[answer]
        return replace(
            self, chances=self.chances * mask, possible=[c * mask for c in self.possible]
        )

    def _tails(self, position: Floats) -> tuple[Floats, Floats]:
        log_odds = self.log_odds(position)
        odds = np.exp(log_odds.clip(-700, 700))
        return odds / (1 + odds), 1 / (1 + odds)

    def _chance(self, above: Floats, below: Floats) -> Floats:
        # Differences of the two tails, in a form that cannot cancel near 0 or 1.
        chance = self.chances[:, 0] * below[:, 0] + self.chances[:, -1] * above[:, -1]
        for j in range(1, len(self.cuts)):
            between = above[:, j - 1] * below[:, j] - below[:, j - 1] * above[:, j]
            chance += self.chances[:, j] * between
        return np.maximum(chance, 1e-300)

    def _gram(self, weights: Floats) -> Floats:
        """The weighted sum of the outer squares of `matrix[i] - cuts[j]`."""
        mixed = self.matrix.T @ weights @ self.cuts
        own = (self.matrix.T * weights.sum(axis=1)) @ self.matrix
        return own - mixed - mixed.T + (self.cuts.T * weights.sum(axis=0)) @ self.cuts


@dataclass(frozen=True)
class Normal(Likelihood):
    """A number that is seen as it is, with mean `matrix` and standard deviation `spread`."""

    values: Floats
    matrix: Floats
    spread: Floats

    def logs(self, position: Floats) -> Floats:
        sigma, errors = self._errors(position)
        return -(errors**2) / 2 - np.log(sigma * np.sqrt(2 * np.pi))

    def derivatives(self, position: Floats, weights: Floats) -> tuple[Floats, Floats]:
        sigma, errors = self._errors(position)
        scores = errors[:, None] * self.matrix + np.outer(errors**2 - 1, self.spread)
        mixed = np.outer(2 * (weights * errors) @ self.matrix, self.spread)
        own = weights @ (3 * errors**2 - 1) * np.outer(self.spread, self.spread)
        information = (self.matrix.T * weights) @ self.matrix + mixed + mixed.T + own
        return scores / sigma, information / sigma**2

    def reach(self, position: Floats, step: Floats) -> float:
        sigma, errors = self._errors(position)
        moved = float(np.max(abs(self.matrix @ step) / (1 + abs(errors))))
        return max(moved, 2 * abs(float(self.spread @ step))) / sigma  # So sigma stays above 0.

    def pinned(self, position: Floats, units: Flags) -> Floats:
        return (self.matrix.T * units) @ self.matrix + np.outer(self.spread, self.spread)

    def alternatives(self, position: Floats) -> Iterator[tuple[float, Likelihood]]:
        step = float(self.spread @ position) / 2
        return ((step, replace(self, values=self.values + i * step)) for i in range(-50, 51))

    def _errors(self, position: Floats) -> tuple[float, Floats]:
        sigma = float(self.spread @ position)
        return sigma, (self.values - self.matrix @ position) / sigma


@dataclass(frozen=True)
class Mixture(Likelihood):
    """The sum over unseen states of the product of each state's parts."""

    states: Sequence[Sequence[Likelihood]]
    offsets: Floats | float = 0.0  # The log of a factor for each state and unit.

    def logs(self, position: Floats) -> Floats:
        return np.logaddexp.reduce(self._joint(position))

    def posterior(self, position: Floats) -> Floats:
        return scipy.special.softmax(self._joint(position), axis=0)

    def derivatives(self, position: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """By Louis's identity: what the states would tell, less what is lost by not seeing them."""
        size = len(position)
        scores, information = np.zeros((len(weights), size)), np.zeros((size, size))
        for parts, shares in zip(self.states, self.posterior(position), strict=True):
            found = [part.derivatives(position, weights * shares) for part in parts]
            own, complete = (np.sum(each, axis=0) for each in zip(*found, strict=True))
            scores += shares[:, None] * own
            information += complete - (own.T * (weights * shares)) @ own
        return scores, information + (scores.T * weights) @ scores

    def reach(self, position: Floats, step: Floats) -> float:
        return max(part.reach(position, step) for parts in self.states for part in parts)

    def pinned(self, position: Floats, units: Flags) -> Floats:
        states = zip(self.states, units & (self.posterior(position) > _NEGLIGIBLE), strict=True)
        return np.sum([part.pinned(position, live) for parts, live in states for part in parts], 0)

    def alternatives(self, position: Floats) -> Iterator[tuple[float, Likelihood]]:
        each = [
            itertools.product(*(part.alternatives(position) for part in parts))
            for parts in self.states
        ]
        for states in zip(*each, strict=True):
            weight = math.prod(weight for weight, _ in states[0])
            yield weight, Mixture([[part for _, part in parts] for parts in states])

    def is_saturated(self, position: Floats) -> bool:
        return any(part.is_saturated(position) for parts in self.states for part in parts)

    def _joint(self, position: Floats) -> Floats:
        logs = [sum(part.logs(position) for part in parts) for parts in self.states]
        return np.array(logs) + self.offsets
