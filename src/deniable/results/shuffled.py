"""What a shuffler's promise comes to for the piles that are really there."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

from deniable.device.shuffling import piles_of
from deniable.estimation.base import BaseEstimate, with_note
from deniable.render.catalogue import say
from deniable.render.epsilon import delta_odds, epsilon_text, ratio_text
from deniable.results.totals import Totals
from deniable.survey.shuffled import central_epsilon
from deniable.survey.survey import Survey


@dataclass(frozen=True)
class Shuffled:
    """One submission costs (`epsilon`, `delta`) among `crowd` people, and `local` if unmixed."""

    epsilon: float
    delta: float
    crowd: int
    local: float
    cautions: tuple[str, ...] = ()

    @classmethod
    def of(cls, survey: Survey, sizes: Iterable[int]) -> Self | None:
        """For piles of these sizes. An empty one tells nothing about anyone."""
        if (stated := survey.shuffler) is None:
            return None
        crowd = min([stated.crowd, *filter(None, sizes)])
        if crowd == stated.crowd:
            return cls(stated.epsilon, stated.delta, crowd, survey.epsilon)
        found = central_epsilon(piles_of(survey.units), crowd, stated.delta, survey.epsilon)
        epsilon = max(found, stated.epsilon)
        figures = {"epsilon": epsilon_text(epsilon), "stated": epsilon_text(stated.epsilon)}
        caution = say("shuffled.small_crowd", n=crowd, crowd=stated.crowd, **figures)
        return cls(epsilon, stated.delta, crowd, survey.epsilon, (caution,))

    @classmethod
    def of_totals(cls, totals: Totals, least: int = 1) -> Self | None:
        """The weakest of the editions that have reports, and none if one of them was not mixed."""
        rounds = [key for key in totals.group_order if totals.people(key) >= least]
        sizes = [(own.survey, list(_sizes(own, rounds))) for own in totals.each]
        counted = [pair for pair in sizes if any(pair[1])] or sizes[-1:]
        each = [found for survey, own in counted if (found := survey and cls.of(survey, own))]
        if len(each) < len(counted):
            return None
        return cls(
            max(own.epsilon for own in each),
            max(own.delta for own in each),
            min(own.crowd for own in each),
            max(own.local for own in each),
            tuple(caution for own in each for caution in own.cautions),
        )

    @property
    def figures(self) -> dict[str, Any]:
        """For a sentence, each rounded toward safety."""
        return {
            "epsilon": epsilon_text(self.epsilon),
            "ratio": ratio_text(self.epsilon),
            "odds": delta_odds(self.delta),
            "crowd": self.crowd,
            "local": epsilon_text(self.local),
        }

    @property
    def note(self) -> str:
        """Both epsilons, in words."""
        return say("shuffled.epsilons", **self.figures)

    def noted(self, estimate: BaseEstimate) -> BaseEstimate:
        """A copy that says both epsilons, even when it is printed or plotted by itself."""
        return with_note(estimate, self.note)


def shuffled_key(shuffled: Shuffled | None) -> dict[str, Any]:
    """What a JSON document gains."""
    keys = ("epsilon", "delta", "crowd")
    return {"shuffled": {key: getattr(shuffled, key) for key in keys}} if shuffled else {}


def _sizes(totals: Totals, rounds: Sequence[str]) -> Iterator[int]:
    """Of one edition's piles. `rounds` are those that a trend shows."""
    yield totals.smallest
    yield from (tally.n for tally in totals.overall.values())
    for sums in totals.groups.values() if totals.is_trend else ():
        yield from (sums[key].n for key in rounds if key in sums)
