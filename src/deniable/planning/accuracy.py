"""How far simulated estimates were from the truth."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from deniable.estimation.base import BaseEstimate
from deniable.estimation.intervals import Floats
from deniable.render.catalogue import say
from deniable.results.groups import Finding


@dataclass(frozen=True)
class Accuracy:
    """Sums over runs, for one question or table."""

    runs: int = 0
    figures: int = 0
    squared: float = 0.0
    covered: int = 0

    @classmethod
    def of_run(cls, truth: Floats, value: Floats, low: Floats, high: Floats) -> "Accuracy":
        covered = int(np.sum((low <= truth) & (truth <= high)))
        return cls(1, len(truth), float(np.sum((value - truth) ** 2)), covered)

    def __add__(self, other: "Accuracy") -> "Accuracy":
        return Accuracy(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def error(self) -> float:
        return math.sqrt(self.squared / self.figures) if self.figures else math.nan

    @property
    def coverage(self) -> float:
        return self.covered / self.figures if self.figures else math.nan

    def entry(self, expected: float) -> dict[str, Any]:
        return {
            "repeat": self.runs,
            "error": self.error if self.figures else None,
            "expected_error": expected,
            "coverage": self.coverage if self.figures else None,
        }

    def finding(
        self, first: BaseEstimate, expected: float, notes: Sequence[str] = (), **wording: Any
    ) -> Finding:
        """The first run's estimate, with the accuracy of all."""
        said = [*notes, self._note(expected, **wording)]
        return Finding(first, said, more={"accuracy": self.entry(expected)})

    def _note(
        self, expected: float, adjusted: bool, of: str = "share", at_most: bool = False
    ) -> str:
        if not self.figures:
            return say("simulation.nothing_found", runs=self.runs)
        scale = 100 if of == "share" else 1
        theory = f"{scale * expected:.3g}"
        if at_most:
            theory = say("simulation.at_most", theory=theory)
        if adjusted:
            theory = say("simulation.unadjusted", theory=theory)
        return say(
            "simulation.accuracy",
            runs=self.runs,
            error=say(f"simulation.of_{of}", error=f"{scale * self.error:.3g}"),
            theory=theory,
            coverage=f"{self.coverage:.1%}",
        )
