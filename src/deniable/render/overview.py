"""Many groups or rounds at a glance: a line for each, with the question's leading figures."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import NamedTuple

from deniable.render.catalogue import say
from deniable.render.display import Json, number_format, share_format, warnings_of
from deniable.render.labels import shown_labels

_MOST_COLUMNS = 3


class Figure(NamedTuple):
    value: float
    low: float
    high: float


@dataclass
class Column:
    """One share, or the mean, in every group. `None` where a group does not list that text."""

    name: str
    is_share: bool
    figures: list[Figure | None] = field(default_factory=list)

    @property
    def _known(self) -> list[Figure]:
        return list(filter(None, self.figures)) or [Figure(0, 0, 1)]

    @cached_property
    def span(self) -> tuple[float, float]:
        """A scale that holds every range. That of shares starts at zero."""
        low = 0 if self.is_share else min(figure.low for figure in self._known)
        return low, max(figure.high for figure in self._known)

    @cached_property
    def digits(self) -> str:
        """The format of its figures."""
        ranges = [{"low": low, "high": high} for _, low, high in self._known]
        if self.is_share:
            return share_format(ranges)
        return number_format(min(ranges, key=lambda ends: ends["high"] - ends["low"]))

    def place(self, value: float) -> float:
        """From 0 to 100 along the span."""
        low, high = self.span
        return 100 * min(max((value - low) / (high - low), 0), 1) if high > low else 50


@dataclass
class Overview:
    labels: Sequence[str]
    columns: Sequence[Column]
    sizes: list[int] = field(default_factory=list)
    warnings: dict[str, str] = field(default_factory=dict)  # By label.
    noisy: set[str] = field(default_factory=set)  # The groups that may show only noise.

    @cached_property
    def places(self) -> Sequence[int]:
        """Along a trend. Days are set apart by the calendar, so that a gap shows as one."""
        try:
            days = [date.fromisoformat(label).toordinal() for label in self.labels]
        except ValueError:
            return range(len(self.labels))
        offsets = [day - min(days) for day in days]
        step = math.gcd(*offsets) or 1  # Rounds may be a week apart.
        return [offset // step for offset in offsets]

    def runs(self, column: Column) -> list[list[tuple[int, float]]]:
        """The points of a trend's line, which skips rounds that are missing or all noise."""
        runs: list[list[tuple[int, float]]] = []
        for label, place, figure in zip(self.labels, self.places, column.figures, strict=True):
            if figure and label not in self.noisy:
                if not runs or runs[-1][-1][0] != place - 1:
                    runs.append([])
                runs[-1].append((place, figure.value))
        return runs


def overview(total: Json, groups: Mapping[str, Json]) -> Overview:
    """The total chooses the figures, so that a group's own luck does not. It reads groups once."""
    categories = _leading(total)
    columns = [Column(name, True) for name in shown_labels(categories)]
    if "mean" in total:
        columns = [Column(say("page.average"), False)]
    found = Overview(shown_labels(groups), columns)
    for label, entry in zip(found.labels, groups.values(), strict=True):
        for column, figure in zip(columns, _figures(entry, categories), strict=True):
            column.figures.append(figure)
        found.sizes.append(entry["n"])
        if say("results.all_noise") in entry.get("notes", ()):
            found.noisy.add(label)
        if warnings := warnings_of(entry):
            found.warnings[label] = warnings[0]
    return found


def _leading(total: Json) -> list[object]:
    if total["type"] == "yes-no":  # The share of no is the rest.
        return [True]
    rows = sorted(total["estimates"], key=lambda row: -row["share"])
    return [row["category"] for row in rows[:_MOST_COLUMNS]]


def _figures(entry: Json, categories: Sequence[object]) -> list[Figure | None]:
    if mean := entry.get("mean"):
        return [Figure(mean["value"], mean["low"], mean["high"])]
    rows = {row["category"]: row for row in entry["estimates"]}
    return [
        Figure(row["share"], row["low"], row["high"]) if row else None
        for row in map(rows.get, categories)
    ]
