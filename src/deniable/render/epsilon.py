"""Epsilon for people to read. Every figure is rounded up, so none promises too much."""

import math
from decimal import ROUND_CEILING, Context
from fractions import Fraction

from deniable.render.catalogue import say

WEAK_EPSILON = 5

# Digits beyond these are a float's own error: exp(ln 3) is 3.0000000000000004, and reads as 3.
_TRUSTED_DIGITS = 13


def rounded_up(value: float, digits: int) -> float:
    """The least number with this many significant digits that is not below `value`."""
    trusted = Context(prec=_TRUSTED_DIGITS).create_decimal(value)
    return float(Context(prec=digits, rounding=ROUND_CEILING).create_decimal(trusted))


def json_epsilon(epsilon: float | None) -> float | None:
    """JSON has no infinity, so there an infinite epsilon is `None`."""
    return None if epsilon == math.inf else epsilon


def epsilon_text(epsilon: float | None, digits: int = 4) -> str:
    """To that many digits. It also takes what `json_epsilon` gives."""
    if epsilon is None or math.isinf(epsilon):
        return say("privacy.infinite")
    return f"{rounded_up(epsilon, digits):g}"


def delta_text(delta: float) -> str:
    return epsilon_text(delta).replace("e-0", "e-")


def delta_odds(delta: float) -> int:
    """The n of "1 in n", rounded down."""
    return int(1 / Fraction(repr(delta)))


def ratio_text(epsilon: float) -> str:
    """How many times as likely a report can be under one answer as under another."""
    ratio = math.exp(min(epsilon, 700))
    if 100 <= ratio < 1e9:
        return f"{rounded_up(ratio, len(str(int(ratio)))):,.0f}"
    return f"{rounded_up(ratio, 3 if ratio > 1.1 else 5):g}"


def ratio_meaning(epsilon: float) -> str:
    """The first sentence of `epsilon_meaning`, which is the definition."""
    return say("privacy.ratio", epsilon=epsilon_text(epsilon), ratio=ratio_text(epsilon))


def epsilon_meaning(epsilon: float | None) -> str:
    """What an epsilon means for one person."""
    return " ".join(epsilon_sentences(epsilon))


def epsilon_sentences(epsilon: float | None) -> list[str]:
    if epsilon is None or math.isinf(epsilon):
        return [say("privacy.unbounded")]
    half, tenth = _sure(0.5, epsilon), _sure(0.1, epsilon)
    key = "privacy.certain" if tenth == say("privacy.practically_sure") else "privacy.sure"
    meaning = [ratio_meaning(epsilon), say(key, from_half=half, from_tenth=tenth)]
    return meaning + [say("privacy.weak")] * bool(epsilon > WEAK_EPSILON)


def _sure(prior: float, epsilon: float) -> str:
    """Bayes' rule at its worst."""
    percent = rounded_up(100 * prior / (prior + (1 - prior) * math.exp(-epsilon)), 3)
    if percent >= 100:
        return say("privacy.practically_sure")
    return say("privacy.at_most", share=f"{percent:g}%")
