"""From unbiased estimates and their intervals to ranges in which every figure could be true.

No step takes a possible truth out of an interval, so a range holds as often as its interval does.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

from deniable.render.display import Json, is_noisy, mean_name, note_keys

_FINE = 10**9  # The parts of a whole that is not a known number of people.
_SLACK = 1e-9  # A float's own error must not cost a whole person.


@dataclass(frozen=True)
class Range:
    """Of a share, or of a value on a number's scale. A plain count has `low` equal to `high`."""

    low: float
    high: float
    guess: float | None = None
    people: tuple[int, int] | None = None
    truth: float | None = None

    @property
    def width(self) -> float:
        return self.high - self.low


def share_ranges(entry: Json, rows: Sequence[Json], complete: bool = True) -> list[Range]:
    """For these rows of the entry. They are `complete` unless some were left out.

    A row's own `guess` agrees with other tables, so its range makes room for it.
    """
    # Weighted shares are of a population, and a number's bins are of the unknown few who answered.
    countable = "analysis.counts" not in note_keys(entry) and not (complete and "missing" in entry)
    # A table's cell may hold a few of those who were asked it, and no one counted its groups.
    countable = countable and entry["type"] != "table" and not entry.get("n_is_estimate")
    whole = entry["n"] if countable else _FINE
    if not is_noisy(entry):
        return [_counted(row) for row in rows]
    lows = [max(math.ceil(row["low"] * whole - _SLACK), 0) for row in rows]
    highs = [min(math.floor(row["high"] * whole + _SLACK), whole) for row in rows]
    lows, highs = list(map(min, lows, highs)), list(map(max, lows, highs))
    guesses = [row.get("guess", row["share"]) * whole for row in rows]
    if rows and "guess" in rows[0]:
        lows = list(map(min, lows, map(math.floor, guesses)))
        highs = [
            min(max(high, math.ceil(x)), whole) for high, x in zip(highs, guesses, strict=True)
        ]
    if entry["type"] == "multi":
        guesses = [round(guess) for guess in _within(guesses, lows, highs)]
    elif rows:
        complete = complete and entry["type"] != "text"
        lows, highs = _reachable(lows, highs, whole, complete)
        guesses = _adding_up(guesses, lows, highs, whole, complete)
    # A number's bins are shares of those who gave one.
    of = sum(row.get("true_count", 0) for row in rows) if complete and "missing" in entry else 0
    return [
        Range(
            low / whole,
            high / whole,
            guess / whole,
            (low, high) if countable else None,
            row["true_count"] / (of or entry["n"]) if "true_count" in row else None,
        )
        for row, low, high, guess in zip(rows, lows, highs, guesses, strict=True)
    ]


def mean_range(entry: Json, mean: Json) -> Range:
    """The interval of a mean never leaves the scale, though its estimate may."""
    if not is_noisy(entry):
        return Range(mean["value"], mean["value"], mean["value"])
    guess = min(max(mean["value"], mean["low"]), mean["high"])
    return Range(mean["low"], mean["high"], guess, truth=mean.get("true_value"))


def errors_at(confidence: float, among: int = 1) -> float:
    """How many standard errors keep `among` intervals right together (Bonferroni)."""
    return -NormalDist().inv_cdf((1 - confidence) / 2 / max(among, 1))


def stretched(found: Range, confidence: float, among: int, held: int = 1) -> Range:
    """A range that was one of `held`, widened about its guess to be one of `among`.

    Among many ranges some part by luck, so only ranges that stay apart like this show a difference.
    """
    factor = max(errors_at(confidence, among) / errors_at(confidence, held), 1)
    middle = (found.low + found.high) / 2 if found.guess is None else found.guess
    return Range(middle - factor * (middle - found.low), middle + factor * (found.high - middle))


def luck_allowed(entry: Json, rows: Sequence[Json], document: Json) -> Sequence[Json]:
    """Rows that were picked for being large, with intervals that hold for all the entry's at once.

    The largest of thousands of estimates are those whose own intervals miss.
    """
    if "omitted" not in entry or not is_noisy(entry):
        return rows
    among, held = categories_in(entry), held_by_intervals(entry, document)
    widened = []
    for row in rows:
        found = Range(row["low"], row["high"], min(max(row["share"], row["low"]), row["high"]))
        wide = stretched(found, document["confidence"], among, held)
        widened.append({**row, "low": max(wide.low, 0), "high": min(wide.high, 1)})
    return widened


def categories_in(entry: Json) -> int:
    return len(entry["estimates"]) + entry.get("omitted", 0)


def held_together(entry: Json, document: Json) -> int:
    """How many intervals the ranges that a page shows of an entry hold together with, at least."""
    return categories_in(entry) if "omitted" in entry else held_by_intervals(entry, document)


def held_by_intervals(entry: Json, document: Json) -> int:
    is_joint = document["interval"] == "simultaneous" and not mean_name(entry)
    return categories_in(entry) if is_joint else 1


def _counted(row: Json) -> Range:
    return Range(row["share"], row["share"], row["share"], (round(row["count"]),) * 2)


def _reachable(
    lows: list[int], highs: list[int], whole: int, complete: bool
) -> tuple[list[int], list[int]]:
    """Widened until each end belongs to some division of the whole that lies within all ranges.

    "60 to 100" beside "10 to 40" is impossible. Cutting the first to 90 would stake it on the
    second being right too, so the second makes room.
    """
    least, most = lows, highs
    for place in range(len(lows)):
        if highs[place] + sum(lows) - lows[place] > whole:
            least = list(map(min, least, _division(place, highs[place], lows, whole)))
        if complete and lows[place] + sum(highs) - highs[place] < whole:
            most = list(map(max, most, _division(place, lows[place], highs, whole)))
    return least, most


def _division(place: int, part: int, ends: Sequence[int], whole: int) -> list[int]:
    """One category has `part`, and the others share the rest in proportion to their ends."""
    others = [*ends[:place], *ends[place + 1 :]]
    weights = others if any(others) else [1] * len(others)
    total = sum(weights)
    parts = _whole_numbers([(whole - part) * weight / total for weight in weights])
    return [*parts[:place], part, *parts[place:]]


def _adding_up(
    guesses: Sequence[float], lows: Sequence[int], highs: Sequence[int], whole: int, complete: bool
) -> list[int]:
    """The nearest counts within the ranges that make the whole, or no more than it."""
    under, over = -max(guesses), whole - min(guesses) if complete else 0.0
    for _ in range(80):
        shift = (under + over) / 2
        if sum(_within(guesses, lows, highs, shift)) > whole:
            over = shift
        else:
            under = shift
    return _whole_numbers(_within(guesses, lows, highs, min(under, over)))


def _within(
    guesses: Sequence[float], lows: Sequence[int], highs: Sequence[int], shift: float = 0
) -> list[float]:
    return [min(max(g + shift, lo), hi) for g, lo, hi in zip(guesses, lows, highs, strict=True)]


def _whole_numbers(parts: Sequence[float]) -> list[int]:
    """Each rounded down or up, so as to keep their sum: the largest remainders go up."""
    rounded = [math.floor(part) for part in parts]
    by_remainder = sorted(range(len(parts)), key=lambda place: rounded[place] - parts[place])
    for place in by_remainder[: round(sum(parts)) - sum(rounded)]:
        rounded[place] += 1
    return rounded
