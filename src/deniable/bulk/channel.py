"""What an estimate needs to know about how a number became a report."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Channel:
    """The law of a report. Inside it, the range from `low` to `high` is scaled to [-1, 1].

    On a log scale, those ends and every answer here are logarithms.
    """

    low: float
    high: float
    target: str
    knots: Floats  # Increasing answers, between which the law changes linearly.
    laws: Floats  # For each knot, the chance of each output.
    values: Floats  # For each output. Its expectation is the answer, or 0 if that is missing.
    answered: Floats  # For each output. Its expectation is 1, or 0 if the answer is missing.
    absent: Floats | None  # The law for a missing answer, if those are counted apart.

    @property
    def half_range(self) -> float:
        return (self.high - self.low) / 2

    def scaled(self, answers: Any) -> Any:
        return (answers - self.low) / self.half_range - 1

    def unscaled(self, scaled: Any) -> Any:
        # In this form the ends come out as exactly low and high.
        return (self.low * (1 - scaled) + self.high * (1 + scaled)) / 2

    def laws_at(self, scaled: Floats) -> Floats:
        """The chance of each output, for each of these answers."""
        return self.between_knots(self.laws, scaled)

    def between_knots(self, rows: Floats, scaled: Floats) -> Floats:
        """From a row for each knot, a row for each of these answers."""
        left = self.knots[1:-1].searchsorted(scaled, "right")
        along = ((scaled - self.knots[left]) / np.diff(self.knots)[left])[:, None]
        return (1 - along) * rows[left] + along * rows[left + 1]

    def with_absent(self, laws: Floats) -> Floats:
        """These laws, followed by that of a missing answer if there is one."""
        return laws if self.absent is None else np.vstack([laws, self.absent])

    def worst_variance(self) -> float:
        """n times the mean's variance when all answer, and are as spread out as they can be."""
        means = np.linspace(-1, 1, 201)
        squares = np.square(self.values - means[:, None] * self.answered)
        return float((squares * self._from_ends(means)).sum(axis=1).max()) * self.half_range**2

    def _from_ends(self, means: Floats) -> Floats:
        """The law of a report if everyone answers low or high, with each of these means."""
        return (np.outer(1 - means, self.laws[0]) + np.outer(1 + means, self.laws[-1])) / 2
