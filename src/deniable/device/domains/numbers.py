"""Answers that are numbers within a range."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Self

from .. import cells
from ..errors import AnswerError, InvalidValueError, one_of
from ..words import UNDECIDED

_LARGEST = 1e100  # So that squares and sums stay finite.
_LEAST_RATIO = 1.001  # Of high to low on a log scale, so that their logarithms differ everywhere.
_LONGEST_LABEL = 200
SCALES = ("linear", "log")
MISSING_FIX = 'Set missing to a label such as "No answer", or to a number that stands in.'
OUTSIDE_FIX = "Widen the range, or set clip to true to count it as the nearer end."
LABELLED_OUTSIDE = cells.Unclear(
    "has a label and is outside the range, so it may be a code and no amount",
    "Widen the range, or if it stands for no answer, make it a missing one.",
)


@dataclass(frozen=True)
class Range:
    """`missing` is a number that stands in for a missing answer, or a label to count it under."""

    low: float
    high: float
    clip: bool
    missing: float | str | None
    scale: str = "linear"  # Bounds and codes are in the answer's own units on either scale.
    kind = "number"

    @classmethod
    def checked(cls, low: Any, high: Any, clip: Any, missing: Any, scale: Any = "linear") -> Self:
        low, high = _finite(low, "low"), _finite(high, "high")
        if not high - low >= 1 / _LARGEST:
            raise InvalidValueError(
                f"low must be below high; got {number_text(low)} and {number_text(high)}. "
                "Give the least and the greatest answer that you expect."
            )
        is_log = one_of(scale, "scale", SCALES) == "log"
        if is_log and not (low >= 1 / _LARGEST and high >= low * _LEAST_RATIO):
            raise InvalidValueError(
                f"On a log scale low must be above 0, and high at least {_LEAST_RATIO} times low; "
                f"got {number_text(low)} and {number_text(high)}. Raise low, and set clip to true "
                "to count smaller answers as low."
            )
        if not isinstance(cells.plain(clip), bool):
            raise InvalidValueError(f"clip must be True or False; got {clip!r}.")
        if isinstance(missing, str):
            fits = 0 < len(missing) <= _LONGEST_LABEL and missing.isprintable()
            if not fits or cells.parse_number(missing) is not None:
                raise InvalidValueError(
                    'missing must be a short label such as "No answer", or a number without '
                    f"quotes to stand in for missing answers; got {missing[:_LONGEST_LABEL]!r}."
                )
        elif missing is not None:
            missing = _finite(missing, "missing")
            if not low <= missing <= high:
                raise InvalidValueError(
                    "missing stands in for an answer, so it must be between low and high; got "
                    f'{number_text(missing)}. To leave such answers out, try missing="No answer".'
                )
        return cls(low, high, bool(clip), missing, scale)

    @classmethod
    def from_description(cls, description: Mapping[str, Any]) -> Self:
        missing = description.get("missing")
        if missing is not None and not description["missing_apart"]:
            missing = float(missing)
        low, high = float(description["low"]), float(description["high"])
        scale = description.get("scale", "linear")
        return cls.checked(low, high, description["clip"], missing, scale)

    def describe(self) -> dict[str, Any]:
        entries = {"low": number_text(self.low), "high": number_text(self.high), "clip": self.clip}
        if self.is_log:
            entries["scale"] = self.scale
        if self.missing is None:
            return entries
        text = self.missing if isinstance(self.missing, str) else number_text(self.missing)
        return entries | {"missing": text, "missing_apart": self.label is not None}

    @property
    def is_log(self) -> bool:
        return self.scale == "log"

    def position(self, code: float) -> float:
        """How far along the scale a number lies: from 0 to 1, however `log` rounds."""
        low, high = self.low, self.high
        if not self.is_log:
            return (code - low) / (high - low)
        return min(max(math.log(code / low) / math.log(high / low), 0), 1)

    @property
    def label(self) -> str | None:
        """The label of missing answers, if they are counted apart."""
        return self.missing if isinstance(self.missing, str) else None

    def code(self, answer: Any) -> float:
        """A float within the range, or NaN for an answer that is missing and counted apart."""
        absent = answer is None or (isinstance(answer, str) and answer == self.missing)
        number = math.nan if absent else _as_float(answer)
        if math.isnan(number):
            if self.missing is None:
                raise AnswerError(0, "is missing", MISSING_FIX)
            return math.nan if isinstance(self.missing, str) else self.missing
        if not (self.clip or self.low <= number <= self.high):
            raise AnswerError(
                0,
                f"is outside the range {number_text(self.low)} to {number_text(self.high)}",
                OUTSIDE_FIX,
            )
        return min(max(number, self.low), self.high)

    def interpret(self, cell: Any, decimal: str | None = None) -> Any:
        """The number that a table's cell spells, `None` if it is missing, or else the cell."""
        if not isinstance(cell, str):
            return cell
        if (number := cells.parse_number(cell, decimal)) is not None:
            return number
        if cells.is_missing_marker(cell) or self._is_label(cell):
            return None
        worded = cells.worded_number(cell)
        if worded and (number := cells.parse_number(worded[0], decimal)) is not None:
            return self.with_words(number, worded[1])
        return cell

    def with_words(self, number: Any, words: str) -> Any:
        """What a number with a label stands for. 99 beside "Refused" is no amount."""
        is_middle = cells.fold(words) in UNDECIDED and number == (self.low + self.high) / 2
        if (cells.says_no_answer(words) and not is_middle) or self._is_label(words):
            return None
        is_number = isinstance(number, numbers.Real | Decimal)
        return LABELLED_OUTSIDE if is_number and not self.low <= number <= self.high else number

    def _is_label(self, text: str) -> bool:
        return cells.fold(text) == cells.fold(self.label or "")


def _as_float(answer: Any) -> float:
    if isinstance(answer, cells.Unclear):
        raise AnswerError(0, answer.problem, answer.fix)
    if not isinstance(answer, float | int | Decimal | numbers.Real):
        raise AnswerError(0, "is not a number", "Give a number alone, with no unit.")
    try:
        return float(answer)
    except OverflowError:
        return -math.inf if answer < 0 else math.inf


def number_text(number: float) -> str:
    """The shortest text that every language reads back as the same 64-bit float."""
    return repr(number + 0.0).removesuffix(".0")  # Adding zero takes the sign off -0.0.


def _finite(value: Any, name: str) -> float:
    is_number = isinstance(value, numbers.Real | Decimal) and not isinstance(value, bool)
    if not is_number or value != value or abs(value) > int(_LARGEST):
        raise InvalidValueError(f"{name} must be a number between -1e100 and 1e100; got {value!r}.")
    return float(value)
