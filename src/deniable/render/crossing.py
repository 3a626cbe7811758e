"""A joint table on the page: its heat maps, and what a reader may conclude from them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from markupsafe import Markup

from deniable.render import display
from deniable.render.axis import Axis
from deniable.render.catalogue import key_of
from deniable.render.charts import Asked
from deniable.render.display import Json
from deniable.render.grid import Grid, link_of, names_along
from deniable.render.ranges import Range, categories_in, held_by_intervals, share_ranges, stretched
from deniable.render.verdicts import level_of
from deniable.render.voice import Voice

_MOST_COLUMNS = 2  # More than this, and the question with the fewest answers goes across.
_MOST_GROUPS = 6
_SHADES = 5


@dataclass(frozen=True)
class Patch:
    """One cell. Where little can be said, it has no guess and no shade."""

    range: str
    guess: str
    shade: int
    truth: str


@dataclass(frozen=True)
class HeatMap:
    name: str
    meaning: str
    rows: Sequence[Sequence[Patch]]


@dataclass(frozen=True)
class Crossing:
    """Each row of its entries has a `guess`. `within` has those of each question's answers."""

    voice: Voice
    document: Json
    id: str
    members: Sequence[Asked]
    entry: Json
    within: Sequence[Sequence[Json]]
    groups: Mapping[str, Json]  # Of an unprotected question or a kept column, by name.

    @property
    def link(self) -> str:
        return link_of(self.entry, self.document)

    @cached_property
    def warnings(self) -> list[str]:
        entries = (self.entry, *self.groups.values())
        return list(dict.fromkeys(note for x in entries for note in display.warnings_of(x)))

    @property
    def editions(self) -> list[str]:
        """Its notes on which editions it is about."""
        notes = display.remarks_of(self.entry)
        return [note for note in notes if (key_of(note) or "").startswith("editions.")]

    @cached_property
    def level(self) -> str:
        return level_of(self.entry, max(x["high"] - x["low"] for x in self.entry["estimates"]))

    @property
    def title(self) -> str:
        return title_of(self.members)

    @cached_property
    def grid(self) -> Grid:
        return Grid.of(self.entry, _MOST_COLUMNS)

    @property
    def row_names(self) -> list[list[str]]:
        return names_along(self.grid.down, self.grid.rows, self._names)

    @property
    def column_names(self) -> Sequence[str]:
        return self._names[self.grid.across[0]]

    @property
    def has_groups_left_out(self) -> bool:
        return len(self.groups) > _MOST_GROUPS

    def maps(self) -> Iterator[HeatMap]:
        say, quoted, grid = self.voice.say, self.voice.quoted, self.grid
        everyone = say("page.tables.everyone"), say("page.tables.of_everyone")
        yield HeatMap(*everyone, grid.placed(self._patches([self.entry])[0]))
        for at in (*grid.down, *grid.across):
            by, side = quoted(self.members[at].text), "row" if at in grid.down else "column"
            is_nested = side == "row" and len(grid.down) > 1
            name = say("page.tables.by", by=by) if is_nested else say(f"page.tables.{side}")
            patches = grid.from_groups(at, self._patches(self.within[at]))
            yield HeatMap(name, say("page.tables.within", by=by), grid.placed(patches))
        for label, entry in () if self.has_groups_left_out else self.groups.items():
            name = say("page.tables.only", group=quoted(label))
            meaning = say("page.tables.of_group", group=quoted(label), n=entry["n"])
            yield HeatMap(name, meaning, grid.placed(self._patches([entry])[0]))

    @cached_property
    def difference(self) -> Markup | None:
        """The clearest between two rows or columns, if luck in all the tables would give none."""
        if len(self.members) != 2 or not self.within:
            return None
        cells = sum(map(categories_in, self.document["tables"].values()))
        gap, by, answer, higher, lower = max(self._gaps(2 * cells))
        if gap <= 0:
            return None
        quoted, groups = self.voice.quoted, self._names[by]
        return self.voice.say(
            "page.tables.difference",
            answer=quoted(self._names[1 - by][answer]),
            question=quoted(self.members[1 - by].text),
            higher=quoted(groups[higher]),
            lower=quoted(groups[lower]),
        )

    def _gaps(self, among: int) -> Iterator[tuple[float, int, int, int, int]]:
        confidence = self.document["confidence"]
        for by, groups in enumerate(self.within):
            held = held_by_intervals(groups[0], self.document)
            for answer, rows in enumerate(zip(*(x["estimates"] for x in groups), strict=True)):
                ranges = (Range(x["low"], x["high"], min(max(x["share"], 0), 1)) for x in rows)
                wide = [stretched(found, confidence, among, held) for found in ranges]
                low, higher = max((found.low, at) for at, found in enumerate(wide))
                high, lower = min((found.high, at) for at, found in enumerate(wide))
                yield low - high, by, answer, higher, lower

    @cached_property
    def _names(self) -> list[list[str]]:
        labelled = zip(self.members, self.grid.labels, strict=True)
        return [member.names(self.voice, labels) for member, labels in labelled]

    def _patches(self, entries: Sequence[Json]) -> list[list[Patch]]:
        """For entries that share one scale."""
        ranges = [share_ranges(entry, entry["estimates"]) for entry in entries]
        axis = Axis.of_shares(self.voice, [found for own in ranges for found in own])
        telling = [
            level_of(entry, max(found.width for found in own)) != "little" and not self.warnings
            for entry, own in zip(entries, ranges, strict=True)
        ]
        guesses = [[found.guess or 0 for found in own] for own in ranges]
        most = max(
            (max(own) for own, told in zip(guesses, telling, strict=True) if told), default=1
        )
        return [
            [_patch(axis, found, most if told else None) for found in own]
            for own, told in zip(ranges, telling, strict=True)
        ]


def title_of(members: Sequence[Asked]) -> str:
    return " × ".join(member.text for member in members)


def _patch(axis: Axis, found: Range, most: float | None) -> Patch:
    truth = "" if found.truth is None else axis.figure(found.truth)
    if most is None or found.guess is None:
        return Patch(axis.range(found), "", 0, truth)
    shade = math.floor(_SHADES * found.guess / most + 0.5)
    return Patch(axis.range(found), axis.guess(found.guess), shade, truth)
