"""A bounded number, reported as one of a few outputs with exact probabilities."""

import bisect
import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Self

from ..coins import Coins
from ..domains.numbers import Range
from ..errors import InvalidValueError, one_of
from ..exact import probability, whole_number
from .base import Law, odds_ratio

MOST_OUTPUTS = 256
TARGETS = ("mean", "distribution")
_SCORE_LIMIT = 1 << 40  # Sums of scores then stay exact in JavaScript's numbers.


@dataclass(frozen=True, eq=False)
class Numeric(Law[Range]):
    """The answer places a window over `window` of the points, and a report tends to lie in it.

    There is a point for each score. A missing answer that is counted apart has a window of its
    own after those, whose points are all reported as one. The window is placed so that the
    expected score is linear in the answer, or in its logarithm, which makes that mean unbiased.

    Privacy: wherever the window is, a point has probability p / window or (1 - p) / (points -
    window), so the ratio is p (points - window) / ((1 - p) window). Floats only choose where the
    window goes.
    """

    name = "numeric"
    domain: Range
    target: str
    window: int
    scores: tuple[int, ...]
    p: Fraction

    def draw(self, code: float, coins: Coins) -> int:
        start = len(self.scores) if math.isnan(code) else self._start(code, coins)
        inside = start + coins.below(self.window)
        outside = coins.below_except(self.points, start, self.window)
        return min(inside if coins.flip(self.p) else outside, len(self.scores))

    def _start(self, number: float, coins: Coins) -> int:
        """One of the two positions whose levels lie around the number's goal."""
        levels = self.levels
        goal = int(self.domain.position(number) * (2.0 * levels[-1]) + 0.5) - levels[-1]
        left = bisect.bisect_right(levels, goal, 1, len(levels) - 1) - 1
        return left + (coins.below(levels[left + 1] - levels[left]) < goal - levels[left])

    @property
    def ratio(self) -> Fraction:
        return odds_ratio(self.p, Fraction(self.window, self.points))

    @property
    def version(self) -> int:
        return 2 if self.domain.is_log else 1

    def __post_init__(self) -> None:
        odds_ratio(self.p, Fraction(self.window, self.points))

    @cached_property
    def levels(self) -> list[int]:
        """The sum of the scores under the window, at each of its positions."""
        sums = list(accumulate(self.scores, initial=0))
        return [after - before for before, after in zip(sums, sums[self.window :], strict=False)]

    @property
    def apart(self) -> bool:
        return self.domain.label is not None

    @property
    def points(self) -> int:
        return len(self.scores) + self.apart * self.window

    @property
    def outputs(self) -> int:
        return len(self.scores) + self.apart

    @property
    def report_bits(self) -> int:
        return (self.outputs - 1).bit_length()

    def possible(self, report: int) -> bool:
        return report < self.outputs

    def parameters(self) -> dict[str, Any]:
        scores = list(self.scores)
        return {"target": self.target, "window": self.window, "p": str(self.p), "scores": scores}

    @classmethod
    def from_description(cls, description: Mapping[str, Any]) -> Self:
        listed = description["scores"]
        outputs = whole_number(len(listed), "The number of scores", 2, MOST_OUTPUTS)
        scores = [whole_number(score, "A score", -_SCORE_LIMIT, _SCORE_LIMIT) for score in listed]
        if any(a >= b for a, b in pairwise(scores)) or scores != [-a for a in reversed(scores)]:
            raise InvalidValueError("scores must increase, and be symmetric about zero.")
        return cls(
            Range.from_description(description),
            one_of(description["target"], "target", TARGETS),
            whole_number(description["window"], "window", 1, outputs - 1),
            tuple(scores),
            probability(description["p"], "p"),
        )
