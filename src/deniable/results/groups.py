"""Groups whose figures are made as they are read, so that output holds one group at a time."""

import pickle
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from deniable.estimation.base import BaseEstimate, entry_of
from deniable.mechanisms.tally import Tally
from deniable.render.display import MOST_PRINTED
from deniable.results.sums import Sum


class Group:
    """One group's reports, and how to estimate from them."""

    def __init__(self, total: Sum, estimate: Callable[[Tally], BaseEstimate]) -> None:
        self.simulated = total.simulated
        self._total, self._estimate = total, estimate
        self._kept: tuple[int, bytes] | None = None  # The rows of a whole entry, and its pickle.

    def entry(self, limit: int | None) -> dict[str, Any]:
        """Short entries are kept: those of texts and numbers are the ones that take long."""
        if self._kept and (limit is None or self._kept[0] <= limit):
            return pickle.loads(self._kept[1])
        entry = entry_of(self._estimate(self._total.tally()), limit)
        if (rows := len(entry["estimates"])) <= MOST_PRINTED and "omitted" not in entry:
            self._kept = rows, pickle.dumps(entry)
        return entry


@dataclass(frozen=True, eq=False)
class Entries(Mapping[str, dict[str, Any]]):
    """Each group's JSON entry, with up to `limit` rows."""

    groups: Mapping[str, BaseEstimate | Group]
    limit: int | None

    def __getitem__(self, label: str) -> dict[str, Any]:
        group = self.groups[label]
        return group.entry(self.limit) if isinstance(group, Group) else entry_of(group, self.limit)

    def __iter__(self) -> Iterator[str]:
        return iter(self.groups)

    def __len__(self) -> int:
        return len(self.groups)
