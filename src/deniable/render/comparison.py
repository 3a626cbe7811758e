"""A question's groups or rounds side by side, one answer at a time."""

import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

from deniable.render.axis import Axis
from deniable.render.charts import Asked, Chart, Line, scale_axis
from deniable.render.display import (
    MOST_GROUPS,
    Json,
    is_noisy,
    label_of,
    mean_name,
    note_keys,
    warnings_of,
)
from deniable.render.ranges import (
    Range,
    categories_in,
    held_by_intervals,
    held_together,
    luck_allowed,
    mean_range,
    share_ranges,
    stretched,
)
from deniable.render.voice import Voice

_MOST_ANSWERS = 12
_MOST_ANSWERS_OF_MANY = 3  # For more than MOST_GROUPS groups.
_MATTERS = 0.05  # A trend has every answer that is surely above this share in some round.


@dataclass(frozen=True)
class Series:
    """One answer's share, or the mean, in every group."""

    id: str  # It stays the same when other answers come and go.
    name: str
    chart: Chart
    finding: str  # Empty unless some difference is clear.


@dataclass(frozen=True)
class Comparison:
    labels: Sequence[str]
    is_trend: bool
    series: Sequence[Series]
    left_out: int  # Answers that have no series.
    warnings: Mapping[str, str]  # By label.
    noisy: frozenset[str]  # The groups that may show only noise.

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

    def runs(self, series: Series) -> list[list[tuple[int, float]]]:
        """The points of a trend's line, which skips rounds that are missing or all noise."""
        runs: list[list[tuple[int, float]]] = []
        for place, line in zip(self.places, series.chart.lines, strict=True):
            if line.range and line.range.guess is not None and line.label not in self.noisy:
                if not runs or runs[-1][-1][0] != place - 1:
                    runs.append([])
                runs[-1].append((place, line.range.guess))
        return runs


@dataclass(frozen=True)
class Comparer:
    """It holds one group's entry at a time. `whole` has them with no row left out."""

    voice: Voice
    asked: Asked
    total: Json
    whole: Mapping[str, Json]
    document: Json

    def compare(self, labels: Sequence[str]) -> Comparison:
        voice, mean = self.voice, mean_name(self.total)
        chosen, known = (
            ({mean: voice.say(f"page.{mean}").unescape()}, 1) if mean else self._chosen()
        )
        categories = list(chosen)
        columns: list[list[Line]] = [[] for _ in categories]
        warnings, noisy = {}, set()
        for label, (key, entry) in zip(labels, self.total["groups"].items(), strict=True):
            aside = voice.say("page.answers", n=entry["n"])
            if entry.get("n_is_estimate"):
                aside = voice.say("page.groups.uncounted")
            if warned := warnings_of(entry):
                warnings[label] = warned[0]
                aside = voice.say("page.groups.distrust", answers=aside)
            if "results.all_noise" in note_keys(entry):
                noisy.add(label)
            for column, found in zip(columns, self._ranges(key, entry, categories), strict=True):
                column.append(Line(label, found, aside))
        ranges = [line.range for column in columns for line in column if line.range]
        if mean:
            axis = scale_axis(voice, self.total, ranges).zoomed(ranges)
        else:
            axis = Axis.of_shares(voice, ranges)
        names, among = self.asked.names(voice, chosen.values()), known * len(labels)
        series = [
            Series(
                _id_of(category), name, Chart(axis, lines), self._finding(lines, warnings, among)
            )
            for category, name, lines in zip(categories, names, columns, strict=True)
        ]
        return Comparison(
            labels, self._is_trend, series, known - len(series), warnings, frozenset(noisy)
        )

    @property
    def _is_trend(self) -> bool:
        return bool(self.total["by"] == "round" and "round" in self.document)

    def _chosen(self) -> tuple[dict[Any, Any], int]:
        """The answers to compare with their labels, and how many there were to pick from.

        An answer ranks by its share in the total, or by what it surely has in its best group.
        """
        groups, rows = self.total["groups"], self.total["estimates"]
        labels = {row["category"]: label_of(row) for row in rows}
        sure, confidence = dict.fromkeys(labels, 0.0), self.document["confidence"]
        for entry in groups.values():
            for row in entry["estimates"]:
                category, share = row["category"], min(max(row["share"], row["low"]), row["high"])
                if is_noisy(entry):
                    found = Range(row["low"], row["high"], share)
                    among, held = categories_in(entry), held_by_intervals(entry, self.document)
                    share = stretched(found, confidence, among * len(groups), held).low
                labels[category], sure[category] = label_of(row), max(sure.get(category, 0), share)
        if self.total["type"] == "yes-no" and labels.keys() == {False, True}:  # No is the rest.
            return {True: labels[True]}, 1
        rank = sure | {row["category"]: max(row["share"], sure[row["category"]]) for row in rows}
        is_few = self._is_trend or len(groups) <= MOST_GROUPS
        ranked = sorted(rank, key=rank.__getitem__, reverse=True)
        chosen = set(ranked[: _MOST_ANSWERS if is_few else _MOST_ANSWERS_OF_MANY])
        if self._is_trend:
            chosen |= {category for category, share in sure.items() if share >= _MATTERS}
        known = max(len(labels), categories_in(self.total))
        return {category: label for category, label in labels.items() if category in chosen}, known

    def _ranges(self, key: str, entry: Json, categories: Sequence[Any]) -> Iterator[Range | None]:
        if mean := mean_name(self.total):
            yield mean_range(entry, entry[mean]) if mean in entry else None
            return
        rows, is_complete = entry["estimates"], "omitted" not in entry
        if not is_complete:
            rows = [row for row in self.whole[key]["estimates"] if row["category"] in categories]
        rows = luck_allowed(entry, rows, self.document)
        found = zip(rows, share_ranges(entry, rows, is_complete), strict=True)
        yield from map({row["category"]: one for row, one in found}.get, categories)

    def _finding(self, lines: Sequence[Line], warned: Mapping[str, str], among: int) -> str:
        """The clearest difference, if luck among all these ranges would not give one."""
        held = held_together(self.total, self.document)
        wide = {
            line.label: stretched(line.range, self.document["confidence"], among, held)
            for line in lines
            if line.range and line.label not in warned
        }
        if not (wide and is_noisy(self.total)):
            return ""
        higher = max(wide, key=lambda label: wide[label].low)
        lower = min(wide, key=lambda label: wide[label].high)
        if wide[higher].low <= wide[lower].high:
            return ""
        key = "page.groups.higher_round" if self._is_trend else "page.groups.higher"
        return self.voice.say(key, higher=self.voice.quoted(higher), lower=self.voice.quoted(lower))


def _id_of(category: object) -> str:
    return hashlib.sha256(ascii(category).encode()).hexdigest()[:12]
