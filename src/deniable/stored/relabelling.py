"""Whether `analyze` takes an SPSS or Stata column's codes or their labels, by the column's part."""

import math
from collections.abc import Collection
from decimal import Decimal
from typing import Any

from deniable.bulk.columns import Column
from deniable.device.cells import cell_text, fold, parse_number
from deniable.device.domains.categories import Categories
from deniable.device.domains.numbers import Range
from deniable.survey.cell_readers import used_values
from deniable.survey.value_labels import Labels, Replacements, for_categories, for_number

_ANY_NUMBER = Range(-math.inf, math.inf, clip=False, missing=None)


def code_key(cell: Any) -> Any:
    """What a flag's value and a cell are compared by."""
    number = parse_number(cell_text(cell), ".")
    return number if isinstance(number, Decimal) else fold(cell_text(cell))


def as_named(labels: Labels, named: Collection[str], rest: Replacements) -> Replacements:
    """For each code, its label or itself, whichever a flag names. Others follow `rest`."""
    keys = set(map(code_key, named))
    by_label = {code: label for code, label in labels.items() if code_key(label) in keys}
    return {code: rest[code] for code in rest if code_key(code) not in keys} | by_label


def as_answer(labels: Labels, named: Collection[str]) -> Replacements:
    return as_named(labels, named, for_categories(Categories((False, True), "missing"), labels))


def as_number(labels: Labels) -> Replacements:
    return for_number(_ANY_NUMBER, labels)


def as_term(labels: Labels, codes: Column) -> Replacements:
    """A predictor with a label for every code is a factor. With only some, it is a scale."""
    bare = (code for code in used_values(codes) if code not in labels)
    return as_number(labels) if any(isinstance(code, int | float) for code in bare) else labels
