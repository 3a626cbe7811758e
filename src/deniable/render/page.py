"""The results as one HTML page that needs no script, no network and no statistics."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

from deniable.device.errors import printable
from deniable.render import charts, display
from deniable.render.catalogue import key_of, say
from deniable.render.charts import Asked, Chart
from deniable.render.comparison import Comparer, Comparison
from deniable.render.crossing import Crossing
from deniable.render.display import Json
from deniable.render.epsilon import epsilon_sentences, ratio_meaning
from deniable.render.markup import filled
from deniable.render.ranges import luck_allowed
from deniable.render.verdicts import Judge, Verdict
from deniable.render.voice import Voice

# Notes that the page says in its own way, or that are about figures which it does not show.
_SAID_OTHERWISE = {
    "joint.pooled",
    "results.all_noise",
    "results.consistent",
    "results.luckiest",
    "results.mean_out_of_range",
    "results.missing_apart",
    "results.no_text_found",
    "results.out_of_range",
    "results.round",
    "results.simulated",
    "results.smoothed",
    "results.tuned_for_mean",
    "shuffled.epsilons",
}


@dataclass(frozen=True)
class Section:
    """One question on the page. Its entry has the unbiased figures."""

    voice: Voice
    document: Json
    asked: Asked
    entry: Json
    by: Asked  # The question or column that forms its groups.
    whole: Mapping[str, Json] = field(default_factory=dict)  # Its groups, with no row left out.

    @property
    def is_noisy(self) -> bool:
        return display.is_noisy(self.entry)

    @property
    def mean(self) -> str:
        return display.mean_name(self.entry)

    @cached_property
    def verdict(self) -> Verdict | None:
        """Plain counts need none, and figures that are wrong allow none."""
        if not self.is_noisy or display.warnings_of(self.entry):
            return None
        judge = Judge(self.voice, self.asked, self.entry, self.document)
        return judge.number(self._chart) if self.mean else judge.shares(self._chart)

    @cached_property
    def chart(self) -> Chart:
        return self._shown(self._chart)

    @cached_property
    def bins(self) -> Chart | None:
        return charts.bins_chart(self.voice, self.asked, self.entry) if self.mean else None

    @cached_property
    def missing(self) -> Chart | None:
        chart = charts.missing_chart(self.voice, self.asked, self.entry)
        return chart and self._shown(chart)

    @cached_property
    def comparison(self) -> Comparison | None:
        groups = self.entry.get("groups", {})
        if not groups:
            return None
        comparer = Comparer(self.voice, self.asked, self.entry, self.whole, self.document)
        return comparer.compare(self.by.names(self.voice, groups))

    @property
    def charts(self) -> list[Chart]:
        """Those that the key explains. Groups get no best guess, and a trend has its own note."""
        found = [chart for chart in (self.chart, self.bins, self.missing) if chart]
        if self.comparison and not self.comparison.is_trend:
            found += [series.chart.without_guesses() for series in self.comparison.series]
        return found

    @property
    def is_warned(self) -> bool:
        return bool(
            display.warnings_of(self.entry) or (self.comparison and self.comparison.warnings)
        )

    @property
    def remarks(self) -> list[str]:
        notes = [
            note for note in display.remarks_of(self.entry) if key_of(note) not in _SAID_OTHERWISE
        ]
        if self.is_noisy and "results.luckiest" in display.note_keys(self.entry):
            notes.append(say("page.luckiest"))
        return list(map(self.voice.retold, notes))

    @cached_property
    def _chart(self) -> Chart:
        if self.mean:
            return charts.values_chart(self.voice, self.entry)
        rows = luck_allowed(self.entry, self.entry["estimates"], self.document)
        return charts.shares_chart(self.voice, self.asked, {**self.entry, "estimates": rows})

    def _shown(self, chart: Chart) -> Chart:
        is_vague = self.is_noisy and (self.verdict is None or self.verdict.level == "little")
        return chart.without_guesses() if is_vague else chart


def results_page(
    voice: Voice,
    document: Json,
    sections: Sequence[Section],
    title: str = "",
    written_in: str = "",
    epsilon: float | None = None,
    tables: Sequence[Crossing] = (),
    also_linked: Sequence[str] = (),
    mixing: Json | None = None,
) -> str:
    """`written_in` is the language of the survey's own texts, and `epsilon` what all of it cost.

    `also_linked` has the titles of the tables that show a clear link and are not among `tables`.
    `mixing` has the figures of a shuffler's promise, beside which `epsilon` is the local one.
    """
    drawn = [
        (chart.axis, found)
        for section in sections
        for chart in section.charts
        for found in chart.ranges
        if found.width
    ]
    return filled(
        "results.html",
        voice=voice,
        say=voice.say,
        document=document,
        round=printable(document.get("round") or ""),
        sections=sections,
        tables=tables,
        also_linked=also_linked,
        title=title,
        written_in=written_in or voice.language,
        privacy=voice.joined(map(voice.retold, epsilon_sentences(epsilon))) if epsilon else "",
        central=mixing and voice.retold(say("shuffled.central", **mixing)),
        after_mixing=mixing and voice.retold(say("shuffled.method", **mixing)),
        today=date.today(),
        one_in=math.floor(round(1 / (1 - document["confidence"]), 6)),
        any_guess=any(found.guess is not None for _, found in drawn),
        any_stem=any(axis.is_share and found.low > 0 for axis, found in drawn),
        any_truth=any(found.truth is not None for _, found in drawn),
        display=display,
        ratio_meaning=ratio_meaning,
    )
