"""How many have answered in each round: which rounds have results, and if devices fall away."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from sqlalchemy import Connection

from deniable.collector import rounds, tallies
from deniable.collector.catalog import StoredSurvey
from deniable.device.rounds import round_after
from deniable.estimation.merging import pooled
from deniable.results.attrition import falling_away
from deniable.results.editions import pooled_together


@dataclass(frozen=True)
class Standing:
    """From one snapshot."""

    closed: bool
    least: int
    calendar: str | None
    sizes: Counter[int]  # By round, of the edition that was asked for or else of all.
    everyone: Counter[int]  # Of all editions.
    revealing: frozenset[int]  # Rounds in which that edition would give a small one away.

    @classmethod
    def read(cls, connection: Connection, stored: StoredSurvey, edition: int | None) -> Self:
        each = tallies.edition_sizes(connection, stored)
        everyone, least = sum(each.values(), Counter[int]()), stored.settings.min_respondents
        sizes, revealing = everyone, set[int]()
        if edition is not None:
            sizes, revealing = each[edition], _revealing(stored, each, edition)
        closed = stored.is_closed(connection)
        return cls(
            closed, max(least, 1), rounds.calendar_of(stored), sizes, everyone, frozenset(revealing)
        )

    def shows(self, round: int) -> bool:
        return self.sizes[round] >= self.least and round not in self.revealing

    def warnings(self, round: int) -> list[str]:
        """About the number of devices, judged by this round and those before."""
        numbers, sizes = self._history
        return list(filter(None, [falling_away(sizes[: bisect_right(numbers, round)])]))

    @cached_property
    def _history(self) -> tuple[list[int], list[int]]:
        """The rounds and their sizes, with those between in which no one answered."""
        numbers, last = [min(self.sizes, default=0)], max(self.sizes, default=0)
        while (round := numbers[-1]) < last:
            numbers.append(round_after(self.calendar, round) if self.calendar else round + 1)
        return numbers, [self.sizes[round] for round in numbers]


def _revealing(stored: StoredSurvey, each: dict[int, Counter[int]], edition: int) -> set[int]:
    """Editions are groups: a question's pooled figures less the large ones' are the small ones'."""
    survey = stored.editions[edition]
    sharing = {
        tuple(own)
        for name in (*survey.questions, *survey.tables)
        for own in pooled_together(stored.editions, name)
        if edition in own
    }
    least = stored.settings.min_respondents
    return {
        round
        for round in each[edition]
        for own in sharing
        if own.index(edition) in pooled([each[other][round] for other in own], least)
    }
