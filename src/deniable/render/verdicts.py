"""What a reader may conclude from a question's ranges, and what they may not."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

from deniable.render.charts import Asked, Chart
from deniable.render.display import Json, mean_name, note_keys
from deniable.render.ranges import Range, categories_in, errors_at, held_together, stretched
from deniable.render.voice import Voice

# By the widest range, as a part of the whole scale.
_LITTLE, _ROUGH = 0.35, 0.1
_AIMS = (0.2, 0.1, 0.05, 0.02, 0.01)  # Widths that more answers would reach.
_ENOUGH_TO_JUDGE = 10  # Fewer answers do not even show how noisy they are.
_ANYTIME_WIDENING = 1.55  # About, from hundreds of answers to tens of thousands.
_MOST_NAMED = 3


@dataclass(frozen=True)
class Verdict:
    level: str  # "little", "rough" or "close".
    headline: str
    remedy: str
    known: Sequence[str]
    unknown: Sequence[str]


def level_of(entry: Json, width: float) -> str:
    """How much can be said of an entry whose widest range is this."""
    if width > _LITTLE or "results.all_noise" in note_keys(entry):
        return "little"
    return "rough" if width > _ROUGH else "close"


@dataclass(frozen=True)
class Judge:
    """Of one noisy entry. `document` gives `confidence` and `interval`."""

    voice: Voice
    asked: Asked
    entry: Json
    document: Json

    def shares(self, chart: Chart) -> Verdict:
        rows, voice = self.entry["estimates"], self.voice
        if not rows:
            return self._verdict(
                1, 0, [voice.say("page.nothing_found")], [voice.say("page.unknown.leader")]
            )
        known, unknown = self._order(chart)
        if self.entry["type"] == "yes-no":
            known = [*self._yes(chart), *known]
        unknown += self._maybe_no_one(chart)
        variance = self.asked.variance or self._variance([row["standard_error"] for row in rows])
        return self._verdict(max(found.width for found in chart.ranges), variance, known, unknown)

    def number(self, chart: Chart) -> Verdict:
        name, axis, found = mean_name(self.entry), chart.axis, chart.ranges[0]
        width = (axis.place(found.high) - axis.place(found.low)) / 100
        known = [self.voice.say(f"page.known.{name}", **axis.ends(found))] * (width < 1)
        unknown = self.voice.say("page.unknown.shape" if chart.lines[1:] else "page.unknown.spread")
        mean = self.entry[name]
        length = axis.high - axis.low
        if axis.is_log:
            length = mean["value"] * math.log(axis.high / axis.low)
        return self._verdict(
            width, self._variance([mean["standard_error"] / length]), known, [unknown]
        )

    def _verdict(
        self, width: float, variance: float, known: Sequence[str], unknown: Sequence[str]
    ) -> Verdict:
        voice = self.voice
        level = level_of(self.entry, width)
        return Verdict(
            level,
            voice.say(f"page.verdict.{level}", n=self.entry["n"]),
            "" if level == "close" or not width else self._remedy(width, variance),
            known or [voice.say("page.known.only_ranges")],
            unknown or [voice.say("page.unknown.more")],
        )

    def _remedy(self, width: float, variance: float) -> str:
        """How many answers would make the ranges clearly narrower, to one digit."""
        times = next((round(width / aim) for aim in _AIMS if 1.5 * aim <= width), 2)
        errors = errors_at(self.document["confidence"], self._held)
        errors *= _ANYTIME_WIDENING if self.document["interval"] == "anytime" else 1
        needed = variance * (2 * errors * times / width) ** 2
        if needed <= self.entry["n"]:
            return ""
        unit = 10 ** math.floor(math.log10(needed))
        return self.voice.say("page.verdict.more", n=math.ceil(needed / unit) * unit, times=times)

    def _variance(self, errors: Sequence[float]) -> float:
        n = self.entry["n"]
        return n * fmean(error**2 for error in errors) if n >= _ENOUGH_TO_JUDGE else 0

    def _yes(self, chart: Chart) -> Iterator[str]:
        for row, line, found in zip(
            self.entry["estimates"], chart.lines, chart.ranges, strict=True
        ):
            if row["category"] is True and found.width < 1:
                answer = self.voice.quoted(line.label)
                yield self.voice.say("page.known.share", answer=answer, **chart.axis.ends(found))

    def _maybe_no_one(self, chart: Chart) -> Iterator[str]:
        labels = [line.label for line in chart.lines if line.range and line.range.low == 0]
        if len(labels) > _MOST_NAMED:
            yield self.voice.say("page.unknown.anyone_at_zero", zero=self.voice.percent(0))
        elif labels:
            yield self.voice.say("page.unknown.anyone", answers=self.voice.either(labels))

    def _order(self, chart: Chart) -> tuple[list[str], list[str]]:
        """Every claim follows from ranges that hold together, so the claims hold together too."""
        say, quoted = self.voice.say, self.voice.quoted
        among = categories_in(self.entry)
        if among == 2 and self.entry["mechanism"] == "randomized-response":
            among = 1  # One interval is the other's mirror image.
        wide: dict[str, Range] = {
            line.label: stretched(found, self.document["confidence"], among, self._held)
            for line, found in zip(chart.lines, chart.ranges, strict=True)
        }
        if len(wide) < 2:
            return [], []
        order = sorted(wide, key=lambda label: -wide[label].low)
        first, last = order[0], min(wide, key=lambda label: wide[label].high)
        rivals = [label for label in wide if wide[label].high >= wide[first].low]
        is_open = self.entry["type"] == "text" or "omitted" in self.entry  # Not all are listed.
        if len(rivals) == 1:
            leads = "page.known.leads_shown" if is_open else "page.known.leads"
            known: list[str] = [say(leads, answer=quoted(first))]
            if any(wide[upper].low <= wide[lower].high for upper, lower in pairwise(order)):
                return known, [say("page.unknown.order")]
            return known + [say("page.known.order")] * (len(wide) > 2), []
        if last in rivals:
            return [], [say("page.unknown.leader")]
        if len(rivals) <= _MOST_NAMED and not is_open:
            answers = self.voice.either(rivals)
            return [say("page.known.leads", answer=answers)], [say("page.unknown.rival")]
        above = say("page.known.above", answer=quoted(first), other=quoted(last))
        return [above], [say("page.unknown.leader")]

    @property
    def _held(self) -> int:
        return held_together(self.entry, self.document)
