"""What a page draws of one entry of the results: rows of ranges along an axis."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from deniable.render.axis import Axis
from deniable.render.display import (
    BIN,
    Json,
    bin_edges,
    is_for_mean,
    is_noisy,
    label_of,
    mean_name,
    quantiles,
)
from deniable.render.labels import escaped_lines, label_text, shown_labels
from deniable.render.ranges import Range, mean_range, share_ranges
from deniable.render.voice import Voice

_MOST_IN_ORDER = 15  # A longer list is sorted by share, unless its order means something.
_LONG_LABEL = 50  # Characters. A longer one, such as a comment, gets a wider column.


@dataclass(frozen=True)
class Asked:
    """What only the survey knows about a question."""

    number: int
    text: str
    has_bins: bool = False
    variance: float | None = None  # Of a share from one answer, at its largest.

    def names(self, voice: Voice, labels: Iterable[Any]) -> list[str]:
        """Its categories or their labels, as the page's language writes them."""
        return shown_labels((self._name(voice, label) for label in labels), _with_breaks)

    def row_names(self, voice: Voice, rows: Iterable[Json]) -> list[str]:
        return self.names(voice, map(label_of, rows))

    def _name(self, voice: Voice, label: Any) -> Any:
        if isinstance(label, bool):
            return voice.retold(label_text(label))
        if self.has_bins and (found := BIN.fullmatch(str(label))):
            low, high = (voice.number(float(found[end].replace(",", "")), None) for end in (1, 3))
            return voice.say(
                "page.bin" if found[2] else "page.range", low=low, high=high
            ).unescape()
        return voice.retold(label)


@dataclass(frozen=True)
class Line:
    label: str
    range: Range | None  # None for a text that a group does not list.
    aside: str = ""  # In small print, by the label.


@dataclass(frozen=True)
class Chart:
    axis: Axis
    lines: Sequence[Line]

    @property
    def ranges(self) -> list[Range]:
        return [line.range for line in self.lines if line.range]

    @property
    def is_wordy(self) -> bool:
        return any(len(line.label) > _LONG_LABEL for line in self.lines)

    def without_guesses(self) -> "Chart":
        """Where a single figure would be taken for more than it is."""
        lines = [
            replace(line, range=line.range and replace(line.range, guess=None))
            for line in self.lines
        ]
        return replace(self, lines=lines)


def shares_chart(voice: Voice, asked: Asked, entry: Json) -> Chart:
    rows = entry["estimates"]
    ranges = share_ranges(entry, rows, "omitted" not in entry)
    lines = list(map(Line, asked.row_names(voice, rows), ranges))
    if len(rows) > _MOST_IN_ORDER and not entry.get("ordered"):
        lines = [lines[at] for at in sorted(range(len(rows)), key=lambda at: -rows[at]["share"])]
    return Chart(Axis.of_shares(voice, ranges, to_end=entry["type"] == "yes-no"), lines)


def values_chart(voice: Voice, entry: Json) -> Chart:
    """A number's mean on its scale, and its quartiles if the reports were made to give them."""
    name = mean_name(entry)
    lines = [Line(voice.say(f"page.{name}"), mean_range(entry, entry[name]))]
    for level, figures in () if is_for_mean(entry) else quantiles(entry):
        label = voice.say("page.quantile", level=voice.percent(float(level), None))
        low, high = ("low", "high") if is_noisy(entry) else ("value", "value")
        lines.append(Line(label, Range(figures[low], figures[high])))
    return Chart(scale_axis(voice, entry, [line.range for line in lines if line.range]), lines)


def bins_chart(voice: Voice, asked: Asked, entry: Json) -> Chart | None:
    """How a number is spread, if the intervals say anything of that.

    A noisy bin's own share comes from a smooth fit that can be far off, so it is never shown.
    """
    rows = entry["estimates"]
    is_telling = any(row["low"] > (row["high"] - row["low"]) / 10 for row in rows)
    if is_for_mean(entry) or (is_noisy(entry) and not is_telling):
        return None
    # Every bin but the last leaves out its upper edge.
    named = [row | {"category": re.sub(" to <?", " to <", row["category"])} for row in rows[:-1]]
    binned = {**entry, "estimates": [*named, rows[-1]], "ordered": True}
    chart = shares_chart(voice, replace(asked, has_bins=True), binned)
    return chart.without_guesses() if is_noisy(entry) else chart


def missing_chart(voice: Voice, asked: Asked, entry: Json) -> Chart | None:
    """The people who gave no number, if they are counted apart."""
    if "missing" not in entry:
        return None
    return shares_chart(voice, asked, {**entry, "estimates": [entry["missing"]], "omitted": 1})


def scale_axis(voice: Voice, entry: Json, ranges: Sequence[Range]) -> Axis:
    edges = bin_edges(entry) + [end for found in ranges for end in (found.low, found.high)]
    is_log = mean_name(entry) == "geometric_mean"
    return Axis.of_values(voice, ranges, min(edges), max(edges), is_log)


def _with_breaks(text: str) -> str:
    return escaped_lines(text.replace("\r\n", "\n"))
