"""Telling a table of counts, with a row for each answer, from one with a row for each person."""

import math
import re
from collections.abc import Collection, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import Any

from deniable.device.cells import cell_text, fold, parse_number
from deniable.device.errors import InvalidValueError
from deniable.render.catalogue import say
from deniable.survey.spread.parts import is_unnamed
from deniable.tables.options import Request

_MOST_COLUMNS = 30
_FEWEST_ROWS_TO_WARN = 5
_COUNT = re.compile(
    r"_?(counts?|n|n\(\)|cnt|freqs?\.?|frequency|frequencies|tally|grand total)_?"
    r"|count(\(.*\)|(a|unique)? (of|-) .+|_star\(\))|anzahl von .+|nombre de réponses"
    r"|(n|num|no\.|#|number|total)[ _](of[ _])?(respondents|responses|answers)"
    r"|(response|answer|respondent|value)[ _]counts?"
    r"|häufigkeit|effectifs?|fréquence|frecuencia|frequência|frequenza|recuento"
    r"|度数|件数|回答数|频数|频率|빈도|частота"
)
# These may as well be something that each person has, such as the size of their household.
_PERHAPS_COUNT = re.compile(
    r"#|number|num|total|people|persons|respondents|responses|votes|cases|size|len|sum of .+"
    r"|(n|num|no\.|#|number)[ _](of[ _])?\w+|\w+[ _](count|n)|weight|participants|students"
    r"|employees|patients|customers|users|households"
    r"|anzahl|aantal|nombre|人数|人數"
)
_SHARE = re.compile(r".*(%|\b(percent(age)?|pct|prop(ortion)?|share|cum\w*|prozent\w*|割合)\b).*")
_MEASURE = re.compile(r"age|year|hours|income|salary|score|height")
_BASES = {"Answered", "Skipped"}  # SurveyMonkey ends each question's summary with these.
_PERSON = re.compile(r"(.*[ _])?(id|uuid|name|e-?mail|timestamp)|respondent|person|participant")


def refuse_summary(
    names: Sequence[str], rows: Sequence[Sequence[Any]], read: Collection[int], request: Request
) -> None:
    """`rows` are the first under the header, and `read` has the positions of the wanted columns."""
    if request.options.as_is or len(names) > _MOST_COLUMNS:
        return
    heads = [fold(name) for name in names]
    others = [position for position in range(len(names)) if position not in read]
    personal = (_PERSON.fullmatch(heads[p]) and " of " not in heads[p] for p in others)
    if not read or not others or any(personal):
        return
    whole = (cells for cells in rows if len(cells) >= len(names))
    rows = [cells for cells in whole if any(_text(cells[p]) for p in others)]  # Notes have none.
    rows = [cells for cells in rows if _BASES.isdisjoint(map(_text, cells[:2]))]
    columns = [[_text(cells[position]) for cells in rows] for position in range(len(names))]
    if len(rows) < 2:
        return
    shares = [p for p in others if _SHARE.fullmatch(heads[p]) or columns[p][0].endswith("%")]
    figures = (p for p in others if p not in shares and not _MEASURE.fullmatch(heads[p]))
    counts = [p for p in figures if _could_be_counts(columns[p])]
    # Every person may well have a number or a text of their own, but not a category.
    categorical = all(each.takes not in ("number", "text") for each in request.expected)
    listed = categorical and all(len(set(columns[p])) == len(rows) for p in read)
    for position in shares if listed else ():
        if 99 <= sum(float(_number(cell) or 0) for cell in columns[position]) <= 101:
            raise _summary(names[position])
    for position in counts:
        head = heads[position]
        named = _COUNT.fullmatch(head) or (categorical and _PERHAPS_COUNT.fullmatch(head))
        keys = [
            columns[p]
            for p, name in enumerate(heads)
            if p in read or not (p == position or p in shares or is_unnamed(name))
        ]
        proportional = any(_in_proportion(columns[position], columns[p]) for p in shares)
        summed = listed and _ends_in_total(columns[position], columns[min(read)])
        if summed or ((named or proportional) and (listed or _is_cross_table(keys))):
            raise _summary(names[position])
    only_figures = len(counts) + len(shares) == len(others)
    if listed and counts and (only_figures or len(rows) >= _FEWEST_ROWS_TO_WARN):
        request.note(say("reading.perhaps_counts", column=repr(names[counts[0]])))


def _summary(column: str) -> InvalidValueError:
    return InvalidValueError(
        f"This looks like a table of counts: each answer has one row, and column {column!r} says "
        "how many gave it. Export the table that has one row for each person. If every row here "
        "is one person, add --as-is."
    )


def _text(cell: Any) -> str:
    return "" if cell is None else cell_text(cell).strip()


def _number(text: str) -> Decimal | None:
    """A count's 1,234 or 1.234 is in the thousands."""
    whole = re.fullmatch(r"[1-9]\d{0,2}([.,]\d{3})+", text)
    number = parse_number(re.sub("[.,]", "", text) if whole else text.rstrip(" %"))
    return number if isinstance(number, Decimal) else None


def _could_be_counts(cells: Sequence[str]) -> bool:
    """Whole numbers that neither number the rows nor say that each row is one person."""
    numbers = []
    for cell in cells:
        if (number := _number(cell)) is None or number < 0 or number != number.to_integral():
            return False
        numbers.append(number)
    numbering = all(b == a + 1 for a, b in pairwise(numbers)) and (numbers[0] < 2 or len(cells) > 3)
    return max(numbers) > 1 and not numbering


def _is_cross_table(keys: Sequence[Sequence[str]]) -> bool:
    """Whether no combination of answers comes twice, and most of those possible come once."""
    rows, sizes = len(keys[0]), [len(set(cells)) for cells in keys]
    if len(keys) > 1 and max(sizes) == rows:  # That column tells people apart.
        return False
    return len(set(zip(*keys, strict=True))) == rows and 2 * rows > math.prod(sizes)


def _ends_in_total(counts: Sequence[str], answers: Sequence[str]) -> bool:
    *figures, last = (_number(cell) or 0 for cell in counts)
    return len(figures) > 2 and sum(figures) == last and _number(answers[-1]) is None


def _in_proportion(counts: Sequence[str], shares: Sequence[str]) -> bool:
    pairs = [(_number(count), _number(share)) for count, share in zip(counts, shares, strict=True)]
    known = [(float(count), float(share)) for count, share in pairs if count and share]
    if len(known) < 3:
        return False
    most, its_share = max(known)
    return all(abs(share / its_share - count / most) < 0.03 for count, share in known)
