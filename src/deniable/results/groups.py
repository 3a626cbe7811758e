"""Groups whose figures are made as they are read, so that output holds one group at a time."""

import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from deniable.estimation.base import BaseEstimate, entry_of
from deniable.render.display import MOST_PRINTED
from deniable.results.shuffled import Shuffled
from deniable.survey.survey import Survey


class Group:
    """One group's reports, and how to estimate from them. `total` acts as a `Sum` does."""

    def __init__(self, total: Any, estimate: Callable[[Any], BaseEstimate]) -> None:
        self.n, self.simulated = total.n, total.simulated
        self._total, self._estimate = total, estimate
        self._kept: tuple[int, bytes] | None = None  # The rows of a whole entry, and its pickle.

    def __add__(self, other: "Group") -> "Group":
        return Group(self._total + other._total, self._estimate)

    def estimate(self) -> BaseEstimate:
        return self._estimate(self._total.tally())

    def then(self, change: Callable[[BaseEstimate], BaseEstimate]) -> "Group":
        return Group(self._total, lambda tally: change(self._estimate(tally)))

    def entry(self, limit: int | None) -> dict[str, Any]:
        """Short entries are kept: those of texts and numbers are the ones that take long."""
        if self._kept and (limit is None or self._kept[0] <= limit):
            return pickle.loads(self._kept[1])
        entry = entry_of(self.estimate(), limit)
        if (rows := len(entry["estimates"])) <= MOST_PRINTED and "omitted" not in entry:
            self._kept = rows, pickle.dumps(entry)
        return entry


@dataclass(frozen=True, eq=False)
class Entries(Mapping[str, dict[str, Any]]):
    """Each group's JSON entry, with up to `limit` rows."""

    groups: Mapping[str, BaseEstimate | Group]
    limit: int | None
    worded: Callable[[dict[str, Any]], dict[str, Any]] = dict

    def __getitem__(self, label: str) -> dict[str, Any]:
        group = self.groups[label]
        return self.worded(
            group.entry(self.limit) if isinstance(group, Group) else entry_of(group, self.limit)
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self.groups)

    def __len__(self) -> int:
        return len(self.groups)


@dataclass(frozen=True)
class Finding:
    """All that is known about one question."""

    estimate: BaseEstimate
    notes: Sequence[str] = ()  # Besides the estimate's own.
    by: str | None = None
    groups: Mapping[str, BaseEstimate | Group] = field(default_factory=dict)
    more: Mapping[str, Any] = field(default_factory=dict)  # Further keys of the JSON entry.
    group_notes: Sequence[str] = ()  # They may name any group, and go when the groups do.
    sizes: Mapping[str, int] = field(default_factory=dict)  # Of whole groups, if some were asked.
    survey: Survey | None = None  # The edition that words it, where there are editions.
    shuffled: Shuffled | None = None  # The same in all the findings of one result,
    whole_epsilon: float | None = None  # as is `Totals.epsilon`.

    @property
    def simulated(self) -> bool:
        return self.estimate.simulated or any(group.simulated for group in self.groups.values())

    def changed(self, change: Callable[[Any], BaseEstimate]) -> "Finding":
        """For everyone, and in each group."""
        groups = {
            key: group.then(change) if isinstance(group, Group) else change(group)
            for key, group in self.groups.items()
        }
        return replace(self, estimate=change(self.estimate), groups=groups)

    def mixed(self, shuffled: Shuffled | None) -> "Finding":
        """With what a shuffler, if there was one, did for these reports."""
        if shuffled is None:
            return self
        notes = [*self.notes, *shuffled.cautions]
        return replace(self.changed(shuffled.noted), notes=notes, shuffled=shuffled)

    def entry(self, limit: int | None = None) -> dict[str, Any]:
        """For everyone. `model.entries_of` adds the groups, whose names the survey knows."""
        notes = [*self.notes, *(self.group_notes if self.groups else ())]
        return entry_of(self.estimate, limit, notes) | dict(self.more)


def shuffled_of(findings: Mapping[str, Finding]) -> Shuffled | None:
    return next((found.shuffled for found in findings.values()), None)
