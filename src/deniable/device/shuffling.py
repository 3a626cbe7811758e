"""A survey's `[shuffler]`: what it promises, and the rules under which that is true."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

from .accountant import Pile, losses
from .errors import InvalidValueError
from .exact import checked_epsilon, fraction, whole_number
from .question import Question
from .repeated import Repeated

MAX_CROWD = 10**8


@dataclass(frozen=True)
class Shuffler:
    """A whole submission costs (epsilon, delta) once it is mixed among `crowd` honest people."""

    epsilon: float
    delta: float
    crowd: int

    def __post_init__(self) -> None:
        checked_epsilon(self.epsilon)
        whole_number(self.crowd, "crowd", 2, MAX_CROWD)
        if not 1e-12 <= self.delta <= 0.1:
            raise InvalidValueError(
                f"delta must be between 1e-12 and 0.1; got {self.delta:g}. Try delta = 1e-6."
            )

    def describe(self) -> dict[str, Any]:
        """Without floats, as in a mechanism's description."""
        epsilon, delta = (str(Fraction(repr(x))) for x in (self.epsilon, self.delta))
        return {"epsilon": epsilon, "delta": delta, "crowd": self.crowd}

    @classmethod
    def from_description(cls, description: Mapping[str, Any]) -> Self:
        epsilon, delta = (float(fraction(description[key], key)) for key in ("epsilon", "delta"))
        return cls(epsilon, delta, whole_number(description["crowd"], "crowd", 2, MAX_CROWD))

    def allows(self, piles: tuple[Pile, ...], share: float = 1) -> bool:
        """Whether these piles keep the promise, on this share of its delta."""
        return losses(piles, self.crowd, self.epsilon).delta(self.epsilon) <= self.delta * share

    def check(self, units: Mapping[str, Question], ask: str, is_per_round: bool | None) -> None:
        """Refuse a survey that breaks the promise. `is_per_round` is None if it has no rounds."""
        if ask != "all":
            raise InvalidValueError(
                'With [shuffler], every pile must hold the whole crowd. Write ask = "all".'
            )
        if is_per_round is False:
            raise InvalidValueError(
                'With [shuffler], rounds must be "daily", "weekly" or "monthly", and each costs '
                'its epsilon anew. Write budget_per = "round", or remove rounds.'
            )
        for name, unit in units.items():
            if not unit.protect:
                raise InvalidValueError(
                    f"Question {name!r} has protect = false, and a shuffler cannot hide a true "
                    "answer. Protect it; to compare groups by it, add it to tables."
                )
            if isinstance(unit.spec, Repeated):
                raise InvalidValueError(
                    f"Question {name!r} has permanent_epsilon, and with [shuffler] all noise must "
                    "be fresh. Remove one of them."
                )
        if not self.allows(piles_of(units)):
            raise InvalidValueError(
                f"The survey states a central epsilon of {self.epsilon:g} (delta {self.delta:g}, "
                f"crowd {self.crowd:,}), and its probabilities cost more than that. Its curator "
                "must raise that epsilon or the crowd, or add noise."
            )


def piles_of(units: Mapping[str, Question]) -> tuple[Pile, ...]:
    return tuple(sorted(Pile.of(unit.spec) for unit in units.values()))
