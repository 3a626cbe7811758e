"""Randomized response: the report is one category's code."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

from ..coins import Coins
from ..domains.categories import Categories, Label
from ..errors import InvalidValueError, listing
from ..exact import probability
from .base import UNPROTECTED, CategoryLaw, odds_ratio


@dataclass(frozen=True, eq=False)
class RandomizedResponse(CategoryLaw):
    """Report the true category with probability p, and each other one with probability q.

    With two categories p + q need not be 1: they are the chances of reporting the label `yes`,
    if that is the answer and if it is not.

    Privacy: with three or more categories, every report has probability p under one answer and
    q under the rest, so the ratio is p / q. With two, "yes" has probability p or q and "no" has
    1 - p or 1 - q, and the ratio is the larger of the two quotients.
    """

    name = "randomized-response"
    domain: Categories
    p: Fraction
    q: Fraction
    yes: Label | None = None

    def draw(self, code: int, coins: Coins) -> int:
        if self.k == 2:
            says_yes = coins.flip(self.p), coins.flip(self.q)
            return self.yes_code if says_yes[code != self.yes_code] else 1 - self.yes_code
        lie = coins.below_except(self.k, code)
        return code if coins.flip(self.p) else lie

    @property
    def ratio(self) -> Fraction | None:
        pairs = [(self.p, self.q), (1 - self.p, 1 - self.q)] if self.k == 2 else [(self.p, self.q)]
        if any(0 in pair for pair in pairs):
            return None
        return max(max(pair) / min(pair) for pair in pairs)

    def __post_init__(self) -> None:
        k, p, q = self.k, self.p, self.q
        if p == q:
            raise InvalidValueError(
                f"p and q are both {p}, so a report says nothing about the answer. "
                "Make them differ, as in p = 0.75 and q = 0.25."
            )
        if self.yes is not None and (k != 2 or self.domain.find(self.yes) is None):
            raise InvalidValueError(
                f"yes must be one of exactly two categories; got {self.yes!r} with "
                f"{listing(self.domain.labels)}."
            )
        if self.yes is None and p + (k - 1) * q != 1:
            fix = "say with yes= which label they are about" if k == 2 else "give only p"
            raise InvalidValueError(
                f"With {k} categories, p + {f'{k - 1} ' * (k > 2)}q must be 1; got p = {p} and "
                f"q = {q}. Correct them, or {fix}."
            )
        if k > 2:
            odds_ratio(p, Fraction(1, k))

    @cached_property
    def yes_code(self) -> int:
        """With two categories, the code that p and q are about."""
        return 1 if self.yes is None else self.domain.code(self.yes)

    @cached_property
    def lopsided(self) -> bool:
        return self.k == 2 and self.p + self.q != 1

    @property
    def report_bits(self) -> int:
        return (self.k - 1).bit_length()

    def possible(self, report: int) -> bool:
        return report < self.k

    def parameters(self) -> dict[str, Any]:
        yes = {"yes": self.domain.labels[self.yes_code]} if self.lopsided else {}
        return super().parameters() | yes

    @classmethod
    def from_description(cls, description: Mapping[str, Any]) -> Self:
        p, q = (probability(description[key], key) for key in "pq")
        return cls(Categories.from_description(description), p, q, description.get("yes"))


@dataclass(frozen=True, eq=False)
class Unprotected(RandomizedResponse):
    """The true answer. There is no privacy, so a device sends it only where that was agreed."""

    name = UNPROTECTED
    p: Fraction = Fraction(1)
    q: Fraction = Fraction(0)

    def __post_init__(self) -> None:
        """Any categories will do."""

    @classmethod
    def from_description(cls, description: Mapping[str, Any]) -> Self:
        return cls(Categories.from_description(description))
