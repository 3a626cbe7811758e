"""How a question's entry in the results JSON reads to a person."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from deniable.device.laws.base import UNPROTECTED
from deniable.render.catalogue import key_of, look_up, say
from deniable.render.epsilon import epsilon_text
from deniable.render.labels import shown_labels
from deniable.render.tables import BLOCKS, Table

Json: TypeAlias = Mapping[str, Any]

MOST_ROWS = 60  # Of one estimate in a notebook, a plot or a page.
MOST_PRINTED = 200  # Of a question in printed results. Their JSON and CSV have every row.
MOST_GROUPS = 12  # That a page or a notebook shows in full.
SIMULATED = say("results.simulated")
NEAR_ZERO = say("results.near_zero")
BIN = re.compile(r"(-?\d[\d,.e+-]*) to (<?)(-?\d[\d,.e+-]*)")  # As bins name their categories.

_BAR_CELLS = 16
# The notes which say that the figures are wrong, and not merely uncertain.
_WARNINGS = ("results.misfit", "results.misfit_or_blanks")
# Those that warn about all questions at once, and leave the figures right for whoever reported.
_CAUTIONS = ("editions.falling_away", "shuffled.small_crowd", "simulation.small_crowd")


def mechanism_text(name: str) -> str:
    return say(f"mechanisms.names.{name}") if name in look_up("mechanisms.names") else name


def confidence_text(confidence: float) -> str:
    return f"{100 * confidence:.10g}%"


def entries_in(document: Json) -> list[tuple[str, Any]]:
    """Its questions, and then its tables."""
    return [*document["questions"].items(), *document.get("tables", {}).items()]


def is_noisy(entry: Json) -> bool:
    return bool(entry["mechanism"] != UNPROTECTED)


def mean_name(entry: Json) -> str:
    """The key of the entry's mean. Empty if it has none."""
    return next((name for name in ("mean", "geometric_mean") if name in entry), "")


def note_keys(entry: Json) -> set[str | None]:
    return set(map(key_of, entry.get("notes", ())))


def is_on_mixing(note: str) -> bool:
    """Whether it gives a shuffled survey's two epsilons. Each entry has it; results say it once."""
    return key_of(note) == "shuffled.epsilons"


def is_for_mean(entry: Json) -> bool:
    """Whether it is of a number whose reports support its mean, and no picture of its spread."""
    return bool(mean_name(entry)) and "results.tuned_for_mean" in note_keys(entry)


def supported(entry: Json) -> Json:
    """What a table or a plot shows of it."""
    if not is_for_mean(entry):
        return entry
    notes = [
        say("results.mean_only") if key_of(note) == "results.tuned_for_mean" else note
        for note in entry["notes"]
        if key_of(note) != "results.smoothed"
    ]
    return {**entry, "estimates": [], "quantiles": {}, "notes": notes}


def bin_edges(entry: Json) -> list[float]:
    """A number's bins run from one end of its scale to the other."""
    bins = filter(None, (BIN.fullmatch(row["category"]) for row in entry["estimates"]))
    return [float(found[end].replace(",", "")) for found in bins for end in (1, 3)]


def near_zero(row: Json, entry: Json) -> bool:
    """Whether noise leaves open that no one is in this category. Without noise, none is none."""
    return bool(row["low"] <= 0) and is_noisy(entry)


def warnings_of(entry: Json) -> list[str]:
    """The notes that every output puts before the figures."""
    return [note for note in entry.get("notes", ()) if key_of(note) in _WARNINGS]


def cautions_of(*entries: Json) -> list[str]:
    """The notes that every output says once, before all questions."""
    notes = (note for entry in entries for note in entry.get("notes", ()))
    return list(dict.fromkeys(note for note in notes if key_of(note) in _CAUTIONS))


def cautions_in(document: Json) -> list[str]:
    return cautions_of(*(entry for _, entry in entries_in(document)))


def remarks_of(entry: Json) -> list[str]:
    """The other notes."""
    return [note for note in entry.get("notes", ()) if key_of(note) not in _WARNINGS + _CAUTIONS]


def warnings_first(table: Table) -> Table:
    """With the warnings among its notes moved above the figures."""
    notes = {"notes": table.notes}
    warnings = [say("results.warning", warning=warning) for warning in warnings_of(notes)]
    return replace(table, notes=remarks_of(notes), warnings=warnings)


def label_of(row: Json) -> Any:
    return row.get("label", row["category"])


def labels_of(entry: Json) -> list[str]:
    return shown_labels(map(label_of, entry["estimates"]))


def share_decimals(rows: Sequence[Json]) -> int:
    """Of a percentage: enough to tell the ends of the narrowest interval apart."""
    narrowest = max(min(row["high"] - row["low"] for row in rows), 1e-7)
    return max(1, math.ceil(-math.log10(200 * narrowest)) + 1)


def printed_decimals(rows: Sequence[Json]) -> int:
    return 1 if all(row["high"] - row["low"] >= 0.005 for row in rows) else 3


def summary(entry: Json) -> str:
    """One line on where the figures come from."""
    mechanism, epsilon = mechanism_text(entry["mechanism"]), epsilon_text(entry["epsilon"])
    whole, of_group = "results.summary", "joint.summary_of_group"
    if any(map(is_on_mixing, entry.get("notes", ()))):
        whole, of_group = "shuffled.summary", "shuffled.summary_of_group"
    key = of_group if entry.get("n_is_estimate") else whole
    return say(key, mechanism=mechanism, epsilon=epsilon, n=entry["n"])


def interval_heading(document: Json, entry: Json | None = None) -> str:
    kind = document["interval"]
    key = "results.named_interval" if kind in ("simultaneous", "anytime") else "results.interval"
    heading = say(key, confidence=confidence_text(document["confidence"]), kind=kind)
    is_approximate = entry and entry.get("approximate")
    return say("joint.approximate", interval=heading) if is_approximate else heading


def quantiles(entry: Json) -> Iterator[tuple[str, dict[str, float]]]:
    """Each quantile's level, and its `value`, `low` and `high`."""
    for level, value in entry.get("quantiles", {}).items():
        low, high = entry["quantile_intervals"][level]
        yield level, {"value": value, "low": low, "high": high}


def number_lines(entry: Json, document: Json) -> list[str]:
    """The mean and quantiles, if the entry has them."""
    lines = []
    if kind := mean_name(entry):
        mean = entry[kind]
        key = f"results.{kind}_and_truth" if "true_value" in mean else f"results.{kind}"
        lines.append(say(key, interval=interval_heading(document, entry), **_rounded(mean, 5)))
    levels = [
        say("results.quantile", level=f"{float(level):.0%}", **_rounded(figures, 4))
        for level, figures in quantiles(entry)
    ]
    return [*lines, say("results.quantiles", quantiles=", ".join(levels))] if levels else lines


def _rounded(figures: Mapping[str, float], digits: int) -> dict[str, str]:
    """Rounded first, so that an amount such as 35,000 is written out."""
    return {name: f"{float(f'{value:.{digits}g}'):,.15g}" for name, value in figures.items()}


def bar(value: float, largest: float) -> str:
    eighths = round(8 * _BAR_CELLS * max(value, 0) / largest) if largest > 0 else 0
    return BLOCKS[-1] * (eighths // 8) + f" {BLOCKS}"[eighths % 8].strip()


def question_table(name: str, entry: Json, document: Json) -> Table:
    """The table for one question. `document` gives `confidence` and `interval`."""
    entry = supported(entry)
    rows = entry["estimates"]
    largest = max((row["count"] for row in rows), default=0)
    digits = printed_decimals(rows)
    heading = look_up("results.columns")
    columns = {heading["category"]: shown_labels(row["category"] for row in rows)}
    if rows and "label" in rows[0]:
        columns[heading["label"]] = labels_of(entry)
    left = range(len(columns))
    if rows and "true_count" in rows[0]:
        columns[heading["truth"]] = [f"{row['true_count']:,.0f}" for row in rows]
    columns[heading["estimate"]] = [f"{row['count']:z,.1f}" for row in rows]
    columns[heading["share"]] = [f"{row['share']:z.{digits}%}" for row in rows]
    columns[interval_heading(document, entry)] = [
        f"{row['low']:.{digits}%} to {row['high']:>{digits + 4}.{digits}%}" for row in rows
    ]
    # A number's bins make a shape, which a mark in place of a bar would hide.
    columns[""] = [
        f"{bar(row['count'], largest) if mean_name(entry) else ''} {NEAR_ZERO}".strip()
        if near_zero(row, entry)
        else bar(row["count"], largest)
        for row in rows
    ]
    cells = list(zip(*columns.values(), strict=True))
    notes = [*number_lines(entry, document), *entry.get("notes", ())]
    title = f"{name}: {summary(entry)}"
    return warnings_first(Table(title, list(columns), cells, notes, left=(*left, len(columns) - 1)))
