"""Comparing an unlisted answer with the declared labels, for the person who must correct it."""

import re
from collections.abc import Iterable
from typing import Any

from deniable.device.cells import fold

_LONGEST_SHOWN = 160
_NEGATIONS = "a不非未無无没안"  # One of these makes the opposite of a word.


def typo_of(text: str, labels: Iterable[Any]) -> str | None:
    """The one label that the text is a slip away from.

    Likeness is not enough: "Dissatisfied" is very like "Satisfied", and "18-25" like "18-24".
    """
    typed = _words(text)
    close = [label for label in labels if isinstance(label, str) and _is_slip(typed, _words(label))]
    return close[0] if len(close) == 1 else None


def _words(text: str) -> list[str]:
    return re.findall(r"[<>+]|-?\d+(?:[.,]\d+)*|[^\W\d_]+", fold(text)) or [fold(text)]


def _is_slip(typed: list[str], label: list[str]) -> bool:
    if "".join(typed) == "".join(label):  # But for spaces and punctuation.
        return True
    return len(typed) == len(label) and all(map(_is_mistyped, typed, label))


def _is_mistyped(typed: str, word: str) -> bool:
    """Whether at most one letter was added, dropped, changed, or swapped with the next."""
    if typed == word or not word.isalpha():
        return typed in (word, word.lstrip("0"))  # A spreadsheet turns 007 into 7.
    if max(len(typed), len(word)) < 3:
        return False
    if _undoubled(typed) == _undoubled(word):
        return len(set(word)) > 1  # II and III are two numbers.
    same = _shared(typed, word)
    short, long = sorted((typed[same:], word[same:]), key=len)
    if len(short) < len(long):
        negates = long[0] in _NEGATIONS and not (same and long[0].isascii())
        return long[1:] == short and not negates
    swapped = short[:2] == long[1::-1] and short[2:] == long[2:]
    return swapped or (short[1:] == long[1:] and len(word) > 3)


def _shared(first: str, second: str) -> int:
    """How many characters both start with."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(first), len(second)))


def _undoubled(word: str) -> str:
    return re.sub(r"(.)\1+", r"\1", word)


def excerpt(text: str, labels: Iterable[Any] = ()) -> str:
    """Of a long answer, the start, and the place where it parts from the nearest label."""
    if len(text) <= _LONGEST_SHOWN:
        return text
    text = " ".join(text.split())
    folded = fold(text)
    start = max((_shared(folded, fold(str(label))) for label in labels), default=0) - 30
    if start > 40:
        text = f"{text[:30]}...{text[start:]}"
    return text if len(text) <= _LONGEST_SHOWN else f"{text[: _LONGEST_SHOWN - 3]}..."
