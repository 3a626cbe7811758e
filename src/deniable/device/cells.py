"""What a table's cell means, whichever library holds it and however it was typed."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from .errors import AnswerError
from .words import MONTH, NO_ANSWER, RATING, YES_NO

_MISSING = frozenset(
    {"", "?", ".", "-", "--", "na", "n/a", "n.a.", "<na>", "nan", "null", "none", "\\n"}
    # A workbook's errors read as empty cells, and these are the same cells saved as text.
    | {"#n/a", "#null!", "#div/0!", "#value!", "#ref!", "#name?", "#num!"}
)
# What autocorrect and keyboards make of an apostrophe, a quote and a hyphen.
_TYPOGRAPHY = str.maketrans("‘’“”‐‒–—−", "''\"\"-----")
_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?", re.ASCII)
_LONGEST_NUMBER = 400
_MONEY = re.compile(r"(-?)[$€£¥] ?(.+)|(.+?) ?[$€£¥円]")  # A cell saved with its currency format.
# Accountants' negatives. Without decimals, (1) and 5- are likelier a code and an open range.
_DEBIT = re.compile(r"\((.*[.,]\d\d)\)|(.*[.,]\d\d)-")
_GROUPED = {
    mark: re.compile(
        rf"[+-]?[1-9]\d{{0,2}}([{other} '])\d{{3}}(\1\d{{3}})*([{mark}]\d*)?", re.ASCII
    )
    for mark, other in ((".", ","), (",", "."))
}
_POINT, _WORDS = r"(?P<point>[+-]?\d+([.,]\d+)?)", r"(?P<words>[^\W\d][^\d;|]*?)"
_WORDED = [
    re.compile(form)
    for form in (
        rf"{_POINT} ?(?P<mark>[-=:.)]|) ?{_WORDS}",
        rf"{_POINT} ?(?P<mark>[(\[]){_WORDS}[)\]]",
        rf"(?P<mark>[(\[]){_POINT}[)\]] ?{_WORDS}",
        rf"{_WORDS} ?(?P<mark>[(\[]){_POINT}[)\]]",
        rf"{_WORDS}(?P<mark> - | ?[=:] ?| ){_POINT}",
    )
]


@dataclass(frozen=True)
class Unclear:
    """Stands in for a cell that could mean two things. No mechanism accepts it."""

    problem: str  # Continues the sentence "The answer ...", without quoting it.
    fix: str


# NumPy would turn these into a count of nanoseconds.
_TIME = Unclear("is a date or a duration", "Convert it to a number or a label of your own.")
TWO_NUMBERS = Unclear(
    "has a mark that could be a decimal mark or separate thousands",
    "Give it as a number, not as text.",
)


def plain(value: Any) -> Any:
    """A Python scalar, with every library's missing value as `None`."""
    if type(value) in (str, int, bool):
        return value
    library = type(value).__module__
    if library == "numpy" and hasattr(value, "item") and not value.shape:
        if value.dtype.kind in "mM":
            return None if value != value else _TIME
        value = value.item()
    elif library == "pyarrow.lib" and hasattr(value, "as_py"):
        value = value.as_py()
    if isinstance(value, float):
        return None if value != value else value
    if isinstance(value, Decimal):
        return None if value.is_nan() else value
    return None if type(value).__name__ in ("NAType", "NaTType", "MaskedConstant") else value


def tidy(text: str) -> str:
    """Text without surrounding space, in one Unicode form and width."""
    return _trimmed(unicodedata.normalize("NFKC", text))


def _trimmed(text: str) -> str:
    return text.strip().strip("\ufeff\u200b").strip()


def fold(text: str) -> str:
    """Text to compare ignoring case, spacing, Unicode width and the style of quotes and dashes."""
    if not text.isascii():
        text = tidy(text).translate(_TYPOGRAPHY)
    if text.startswith('="') and text.endswith('"'):  # How an export keeps 007 from turning into 7.
        text = text[2:-1]
    return " ".join(text.casefold().split())


def cell_text(cell: Any) -> str:
    """A cell as text. Spreadsheets hold 7 as 7.0, which reads as "7"."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    try:
        return str(cell)
    except ValueError:  # Python does not print an integer of thousands of digits.
        raise AnswerError(0, "is a number too long to read", "Correct it.") from None


def is_blank(cell: Any) -> bool:
    """Whether a cell is empty or only space.

    In free text and among the names of groups nothing else is missing: "NA" may be Namibia.
    """
    return cell is None or (isinstance(cell, str) and not _trimmed(cell))


def is_missing_marker(cell: Any, *, undeclared: bool = False) -> bool:
    """Whether a cell is empty, or a usual way to write that there is no answer.

    Declared labels win, so look among them first. Where the categories are `undeclared`, "None"
    is an answer, as it is to a question about religion, schooling or party.
    """
    if not isinstance(cell, str):
        return cell is None
    word = fold(cell)
    return word in _MISSING and not (undeclared and word == "none")


def yes_or_no(text: str) -> bool | None:
    """The meaning of yes, Y, TRUE, 1, 1.0, はい and their opposites."""
    word = fold(text)
    if word in YES_NO:
        return YES_NO[word]
    return next((bool(n) for mark in ".," if (n := parse_number(word, mark)) in (0, 1)), None)


def parse_number(text: str, decimal: str | None = None) -> Decimal | Unclear | None:
    """The number that the text spells, or `None`.

    `decimal` is "." or "," where the mark is known. Otherwise either is read, and text such as
    1,234 that spells two different numbers is `Unclear`.
    """
    word = fold(text)
    if len(word) > _LONGEST_NUMBER:
        return None
    if debit := _DEBIT.fullmatch(word):
        word = f"-{debit[1] or debit[2]}"
    if money := _MONEY.fullmatch(word):
        word = "".join(part for part in money.groups() if part)
    readings = {_number_with_mark(word, mark) for mark in decimal or ".,"} - {None}
    if len(readings) > 1:
        return TWO_NUMBERS
    return readings.pop() if readings else None


def worded_number(text: str) -> tuple[str, str] | None:
    """The number and the folded words of a scale's point, as in "5 - Strongly agree"."""
    word = fold(text)
    if len(word) > _LONGEST_NUMBER:
        return None
    match = next(filter(None, (form.fullmatch(word) for form in _WORDED)), None)
    if match is None or MONTH.fullmatch(match["words"]):  # A spreadsheet turns 1-5 into 5-Jan.
        return None
    point, words = match["point"], match["words"]
    # "5 kg", "under 5" and "5-ish" are not the number 5.
    loose = not match["mark"].strip() or (word == f"{point}-{words}" and text.islower())
    return (point, words) if not loose or RATING.search(words) else None


def says_no_answer(label: str) -> bool:
    """Whether the words beside a number, such as "Refused", make it a code and no amount."""
    return is_missing_marker(label, undeclared=True) or bool(NO_ANSWER.match(fold(label)))


def decimal_mark(text: str) -> str | None:
    """The decimal mark, if the text is a number with one of the two and not with the other."""
    marks = [mark for mark in ".," if parse_number(text, mark) is not None]
    return marks[0] if len(marks) == 1 else None


def _number_with_mark(word: str, mark: str) -> Decimal | None:
    if _GROUPED[mark].fullmatch(word):
        word = re.sub(rf"[^\d+{mark}-]", "", word)
    if mark == ",":
        if "." in word:
            return None
        word = word.replace(",", ".")
    return Decimal(word) if _PLAIN_NUMBER.fullmatch(word) else None
