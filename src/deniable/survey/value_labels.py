"""Whether a question takes an SPSS or Stata column's codes or their labels.

The choice rests on the question and the column's labels alone, never on the rows. Each function
returns what to put in the place of a code; a code that it leaves out stands for itself.
"""

import re
from collections import Counter
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, TypeAlias

from deniable.device import cells
from deniable.device.domains.categories import Categories
from deniable.device.domains.numbers import Range

Labels: TypeAlias = Mapping[Any, str]
Replacements: TypeAlias = Mapping[Any, Any]

CUT_ALIKE = cells.Unclear(
    "is a label that was cut short, and several options begin like it",
    "Declare the codes as the categories, or reword the options to differ early.",
)
UNLABELLED = cells.Unclear(
    "has no label, while the codes around it are labelled with other numbers",
    "Label every code, or recode the column.",
)
# SPSS keeps 120 bytes, less any part of a character and any space that they end in.
_SHORTEST_CUT = 116
_LONGEST_SCALE = 1000


def may_be_cut(label: str) -> bool:
    return len(label.encode()) >= _SHORTEST_CUT


def completed(categories: Categories, labels: Labels) -> Replacements:
    """The labels, with each that was cut short replaced by the category that it begins."""
    found: dict[Any, Any] = dict(labels)
    cut = {code: cells.fold(x.rstrip("\ufffd")) for code, x in labels.items() if may_be_cut(x)}
    if not cut or isinstance(categories.labels, range):
        return found
    declared = {cells.fold(x): x for x in categories.labels if isinstance(x, str)}
    codes = Counter(cut.values())
    for code, start in cut.items():
        options = [label for folded, label in declared.items() if folded.startswith(start)]
        if len(options) == 1 and (codes[start] == 1 or start in declared):
            found[code] = options[0]
        elif options:
            found[code] = CUT_ALIKE
    return found


def for_categories(categories: Categories, labels: Replacements) -> Replacements:
    """A label or a code, whichever is a category. Where they disagree, whichever fits more often.

    A label that only matches `other` or `missing` says nothing about the rest.
    """
    catch_alls = {categories.other, categories.missing} - {None}
    read = {code: categories.interpret(label) for code, label in labels.items()}
    by_label = {
        code: answer
        for code, answer in read.items()
        if answer is CUT_ALIKE or (categories.find(answer) is not None and answer not in catch_alls)
    }
    by_code = _declared_codes(categories, labels)
    if by_code.keys() <= by_label.keys():
        return labels
    if _renumbered(labels) or any(
        by_code.get(c, answer) != answer for c, answer in by_label.items()
    ):
        if len(by_code) <= len(by_label):
            return labels
        by_label = {}
    no_answer = categories.missing is not None
    return {
        code: label
        for code, label in labels.items()
        if code in by_label
        or (code not in by_code and read[code] in catch_alls)
        or (code not in by_code and no_answer and cells.is_missing_marker(label, undeclared=True))
    }


def _declared_codes(categories: Categories, labels: Replacements) -> dict[Any, Any]:
    """The category of each code that is one."""
    read = {code: categories.interpret(code) for code in labels}
    found = {code: answer for code, answer in read.items() if categories.find(answer) is not None}
    if not categories.are_yes_no:  # Nobody declared 1 by listing "Yes".
        return {
            code: answer
            for code, answer in found.items()
            if isinstance(code, str) or _number_in(answer) is not None
        }
    # That 1 is yes is only a habit, which 1 and 2, or 0 as "Yes, often", show to be broken.
    said = {code: cells.yes_or_no(re.split(r"[\s,]", str(labels[code]))[0]) for code in found}
    contradicted = any(said[code] not in (None, answer) for code, answer in found.items())
    return {} if contradicted or (2 in labels and 0 not in labels) else found


def for_number(domain: Range, labels: Labels, as_is: bool = False) -> Replacements:
    """The codes, unless their labels spell other numbers or stand for no answer."""
    if _renumbered(labels):
        points = [int(code) for code in _renumbered(labels) if not isinstance(code, str)] or [0]
        between = range(min(points), max(points))[: 0 if as_is else _LONGEST_SCALE]
        spelt = {code: 0 if cells.fold(x) == "none" else x for code, x in labels.items()}
        return dict.fromkeys(between, UNLABELLED) | spelt
    figures = {code: re.findall(r"\d+", label) for code, label in labels.items()}
    if sum(bool(found) and cells.cell_text(c) not in found for c, found in figures.items()) > 1:
        return labels  # Bands such as "11 to 20 hours", whose codes are not hours.
    read = {code: domain.with_words(domain.interpret(code), x) for code, x in labels.items()}
    return {code: answer for code, answer in read.items() if answer != domain.interpret(code)}


def _renumbered(labels: Replacements) -> list[Any]:
    """The codes whose label is another number, as when Stata's `encode` was given digits."""
    return [c for c, label in labels.items() if _number_in(label) not in (None, _number_in(c))]


def _number_in(cell: Any) -> Decimal | None:
    text = cells.cell_text(cell)
    number = cells.parse_number((cells.worded_number(text) or (text,))[0], ".")
    return number if isinstance(number, Decimal) else None
