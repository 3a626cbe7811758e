"""A chart's scale: where a figure is drawn on it, and how that figure is written."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Self

from deniable.render.ranges import Range
from deniable.render.voice import Voice

_ROUND_ENDS = (1, 2, 3, 4, 5, 6, 8, 10)
_SLACK = 1e-7  # Of the last digit, which a float's own error must not move.


@dataclass(frozen=True)
class Axis:
    voice: Voice
    low: float
    high: float
    decimals: int  # Of a figure. Below 0, it is rounded to tens or more.
    is_share: bool = False
    is_log: bool = False

    @classmethod
    def of_shares(cls, voice: Voice, ranges: Sequence[Range], to_end: bool = False) -> Self:
        """From zero to a round share that holds them all, or `to_end`."""
        most = max([1e-9, *(max(found.high, found.truth or 0) for found in ranges)])
        unit = 10.0 ** math.floor(math.log10(most))
        high = next(unit * end for end in _ROUND_ENDS if unit * end >= most * (1 - _SLACK))
        width = median([found.width for found in ranges if found.width] or [high / 10])
        decimals = max(0, math.ceil(-math.log10(25 * width)))  # A range spans four last digits.
        return cls(voice, 0, 1 if to_end else min(high, 1), decimals + 2, is_share=True)

    @classmethod
    def of_values(
        cls, voice: Voice, ranges: Sequence[Range], low: float, high: float, is_log: bool
    ) -> Self:
        """The narrowest range spans four last digits or more, which is all that noise leaves.

        A plain value keeps its whole units.
        """
        sizes = [2.5 * found.width or min((high - low) / 10, 10) for found in ranges]
        sizes += [found.low for found in ranges if is_log]
        return cls(voice, low, high, 1 - math.floor(math.log10(min(sizes))), is_log=is_log)

    def zoomed(self, ranges: Sequence[Range]) -> Self:
        """The part of the scale that holds these ranges."""
        low = self._rounded(min(found.low for found in ranges), math.floor, self.decimals - 1)
        high = self._rounded(max(found.high for found in ranges), math.ceil, self.decimals - 1)
        ends = (low, high) if low < high else (self.low, self.high)
        return type(self)(self.voice, *ends, self.decimals, self.is_share, self.is_log)

    def place(self, value: float) -> float:
        """From 0 to 100 along the axis."""
        along: Callable[[float], float] = math.log if self.is_log else float
        start, end = along(self.low), along(self.high)
        return 100 * (along(self._on_axis(value)) - start) / (end - start)

    def ticks(self) -> list[tuple[float, str]]:
        """The ends and the middle, which is all that fits a phone."""
        middle = (self.low + self.high) / 2
        if self.is_log:
            middle = float(f"{math.sqrt(self.low * self.high):.2g}")
        return [(self.place(at), self._text(at, None)) for at in (self.low, middle, self.high)]

    def figure(self, value: float) -> str:
        return self._written(self._rounded(value, _half_up, self.decimals))

    def guess(self, value: float) -> str:
        """A share of 0% would be read as no one, and one of 100% as everyone."""
        rounded = self._rounded(value, _half_up, self.decimals)
        if self.is_share and rounded in (0, 1):
            return self.voice.say("page.near", value=self.voice.percent(rounded))
        return self._written(rounded)

    def ends(self, found: Range) -> dict[str, str]:
        """Rounded outward, so that rounding cuts off nothing."""
        if not found.width:
            return dict.fromkeys(("low", "high"), self.figure(found.low))
        return {
            "low": self._written(self._rounded(found.low, math.floor, self.decimals)),
            "high": self._written(self._rounded(found.high, math.ceil, self.decimals)),
        }

    def range(self, found: Range) -> str:
        ends = self.ends(found)
        return self.voice.say("page.range", **ends) if found.width else ends["low"]

    def _rounded(self, value: float, way: Callable[[float], int], decimals: int) -> float:
        return self._on_axis(way(round(value * 10**decimals, 7)) / 10**decimals)

    def _on_axis(self, value: float) -> float:
        return min(max(value, self.low), self.high)

    def _written(self, value: float) -> str:
        value = self._on_axis(value)
        is_round = abs(value - round(value, self.decimals)) < _SLACK * 10.0**-self.decimals
        return self._text(value, self.decimals if is_round else None)  # An end may have more.

    def _text(self, value: float, decimals: int | None) -> str:
        if self.is_share:
            return self.voice.percent(value, None if decimals is None else decimals - 2)
        return self.voice.number(value, decimals)


def _half_up(value: float) -> int:
    return math.floor(value + 0.5)
