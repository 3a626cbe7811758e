"""Exact probabilities, and the passage between them and epsilon.

Everything here uses integers, fractions and `decimal`, whose results are the same on every
platform. Each inexact step is rounded toward more privacy than is claimed.
"""

import math
import numbers
import re
from collections.abc import Iterable
from decimal import ROUND_CEILING, Context, Decimal
from fractions import Fraction
from typing import TypeAlias

from .errors import InvalidValueError

Probability: TypeAlias = float | Fraction | str
Epsilon: TypeAlias = float | Fraction

MIN_EPSILON = 0.001
MAX_EPSILON = 20

# How far below a requested epsilon the true one may lie. Part of the test vectors.
_SLACK = Fraction(1, 10**9)
_DIGITS = 60
# Lengths are bounded because a description may come from a collector that is not trusted.
_NUMBER = re.compile(r"-?(\d{1,200}/\d{1,200}|(\d{1,200}\.?\d{0,200}|\.\d{1,200})(e-?\d{1,2})?)")


def fraction(value: object, name: str) -> Fraction:
    """Read a number as its writer meant it: the floats 0.1 and 2/3 are 1/10 and 2/3."""
    if isinstance(value, numbers.Rational) and not isinstance(value, bool):
        return Fraction(int(value.numerator), int(value.denominator))
    if isinstance(value, str):
        text = value.replace(" ", "").lower()
        if _NUMBER.fullmatch(text) and not re.search(r"/0+$", text):
            return Fraction(text)
    elif _is_number(value) and math.isfinite(number := float(value)):  # type: ignore[arg-type]
        simple = Fraction(number).limit_denominator(10**6)
        if simple.denominator > 1 and abs(simple - Fraction(number)) <= 2**-52:
            return simple
        return Fraction(repr(number))
    raise InvalidValueError(f'{name} must be a number such as 0.75 or "2/3"; got {value!r}.')


def probability(value: object, name: str) -> Fraction:
    """Read a probability exactly."""
    result = fraction(value, name)
    if not 0 <= result <= 1:
        raise InvalidValueError(
            f"{name} is a probability, so it must be between 0 and 1; got {value}. "
            "For 75%, write 0.75."
        )
    return result


def whole_number(value: object, name: str, low: int, high: int | None = None) -> int:
    """Return `value` as an int if it is a whole number in the range."""
    if _is_number(value) and math.isfinite(value) and value == int(value):  # type: ignore[arg-type, call-overload]
        number: int = int(value)  # type: ignore[call-overload]
        if number >= low and (high is None or number <= high):
            return number
    bounds = f"of at least {low:,}" if high is None else f"between {low:,} and {high:,}"
    raise InvalidValueError(f"{name} must be a whole number {bounds}; got {value!r}.")


def checked_epsilon(value: object, name: str = "epsilon") -> Fraction:
    """The exact value of a requested epsilon, if it is in the allowed range."""
    if not _is_number(value) or not MIN_EPSILON <= float(value) <= MAX_EPSILON:  # type: ignore[arg-type]
        shown = f"{float(value):g}" if _is_number(value) else repr(value)  # type: ignore[arg-type]
        raise InvalidValueError(
            f"{name} must be between {MIN_EPSILON} and {MAX_EPSILON}; got {shown}. Try {name} 1."
        )
    return value if isinstance(value, Fraction) else Fraction(float(value))  # type: ignore[arg-type]


def ratio_for(epsilon: Fraction) -> Fraction:
    """The simplest fraction whose logarithm is at most `epsilon` and within 1e-9 of it."""
    context = Context(prec=_DIGITS)
    power = context.exp(context.divide(epsilon.numerator, epsilon.denominator))
    # The margin is far wider than the rounding of the two steps above.
    high = Fraction(power) * (1 - Fraction(1, 10 ** (_DIGITS - 10)))
    return _simplest_between(high * (1 - _SLACK), high)


def epsilon_of(ratio: Fraction | None) -> float:
    """The logarithm of a likelihood ratio, rounded up. `None` stands for an unbounded ratio."""
    if ratio is None:
        return math.inf
    if ratio == 1:
        return 0.0
    context = Context(prec=_DIGITS, rounding=ROUND_CEILING)
    # ln() rounds to nearest whatever the context says, hence the extra step up.
    bound = context.next_plus(context.ln(context.divide(ratio.numerator, ratio.denominator)))
    result = float(bound)
    return result if Decimal(result) >= bound else math.nextafter(result, math.inf)


def product_rounded_up(ratios: Iterable[Fraction]) -> Fraction:
    """The product to 256 binary places, because an exact one of many ratios is slow."""
    scaled = 1 << 256
    for ratio in ratios:
        scaled = -(-scaled * ratio.numerator // ratio.denominator)
    return Fraction(scaled, 1 << 256)


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real | Decimal) and not isinstance(value, bool)


def _simplest_between(low: Fraction, high: Fraction) -> Fraction:
    if math.ceil(low) <= high:
        return Fraction(math.ceil(low))
    whole = math.floor(low)
    return whole + 1 / _simplest_between(1 / (high - whole), 1 / (low - whole))


def shown_epsilon(epsilon: float) -> str:
    """Rounded up to three decimals."""
    return f"{math.ceil(round(epsilon * 1000, 6)) / 1000:.10g}"
