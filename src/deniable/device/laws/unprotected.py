"""Ticks, a number or a text, sent as answered. There is no privacy.

Their name is what tells a device that, so it sends them only where that was agreed.
"""

import math
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

from ..coins import Coins
from ..domains.numbers import Range
from ..domains.texts import Texts
from ..domains.ticks import Ticks
from ..exact import whole_number
from .base import UNPROTECTED, D, Law
from .strings import PADDING
from .tick_all import MAX_OPTIONS

NO_NUMBER = 2**64 - 1  # The report of a missing number that is counted apart.
LONGEST_TEXT = 2048  # In bytes. Every report is as wide as the longest answer.


class AsAnswered(Law[D]):
    name = UNPROTECTED

    @property
    def ratio(self) -> None:
        return None

    @property
    def version(self) -> int:
        return 2

    def parameters(self) -> dict[str, Any]:
        return {"type": self.domain.kind}


@dataclass(frozen=True, eq=False)
class UnprotectedTicks(AsAnswered[Ticks]):
    """A bit for each option: tick-all that asks about every one, and never lies."""

    domain: Ticks
    p, q = Fraction(1), Fraction(0)

    def __post_init__(self) -> None:
        whole_number(self.report_bits, "The number of options", 2, MAX_OPTIONS)

    def draw(self, code: int, coins: Coins) -> int:
        return code

    @property
    def report_bits(self) -> int:
        return len(self.domain.options)

    def possible(self, report: int) -> bool:
        return True

    @classmethod
    def from_description(cls, description: Mapping[str, Any]) -> Self:
        return cls(Ticks.from_description(description))


@dataclass(frozen=True, eq=False)
class UnprotectedNumber(AsAnswered[Range]):
    """The bits of a 64-bit float. Adding zero takes the sign off -0.0."""

    domain: Range

    def draw(self, code: float, coins: Coins) -> int:
        return NO_NUMBER if math.isnan(code) else _bits_of(code + 0.0)

    @property
    def report_bits(self) -> int:
        return 64

    def possible(self, report: int) -> bool:
        if report == NO_NUMBER:
            return self.domain.label is not None
        (number,) = struct.unpack("<d", report.to_bytes(8, "little"))
        return self.domain.low <= number <= self.domain.high and report == _bits_of(number + 0.0)

    @classmethod
    def from_description(cls, description: Mapping[str, Any]) -> Self:
        return cls(Range.from_description(description))


@dataclass(frozen=True, eq=False)
class UnprotectedText(AsAnswered[Texts]):
    """UTF-8, padded to `max_length` bytes."""

    domain: Texts

    def draw(self, code: bytes, coins: Coins) -> int:
        return int.from_bytes(code.ljust(self.width, bytes([PADDING])), "little")

    @property
    def report_bits(self) -> int:
        return 8 * self.domain.max_length

    def possible(self, report: int) -> bool:
        """NFC is not demanded: a device that knows an older Unicode would lose its submission."""
        try:
            text = report.to_bytes(self.width, "little").rstrip(bytes([PADDING])).decode()
        except UnicodeDecodeError:
            return False
        return text != self.domain.missing and self.domain.spells(text)

    @classmethod
    def from_description(cls, description: Mapping[str, Any]) -> Self:
        return cls(Texts.from_description(description, LONGEST_TEXT))


BY_TYPE: dict[str, type[AsAnswered[Any]]] = {
    "multi": UnprotectedTicks,
    "number": UnprotectedNumber,
    "text": UnprotectedText,
}


def _bits_of(number: float) -> int:
    return int.from_bytes(struct.pack("<d", number), "little")
