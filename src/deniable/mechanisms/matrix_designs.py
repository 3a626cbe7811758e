"""Designs with more than two answers, which `dn.designs` offers, and their text."""

import re
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

from deniable.device.domains.categories import Categories, Declared, Label
from deniable.device.errors import InvalidValueError
from deniable.device.exact import Probability, probability
from deniable.device.laws import matrix as laws
from deniable.mechanisms.matrix import Matrix

EXAMPLES = {
    "forced-categories": ":never=0.1,once=0.1,often=0.05",
    "matrix": ":never=0.8 0.1 0.1,once=0.2 0.6 0.2,often=0.1 0.1 0.8",
}


def forced_categories(chances: Mapping[Any, Probability]) -> Matrix:
    """A die says to give each answer with its chance, and otherwise to tell the truth.

    List every answer. One with a chance of 0 is never forced, so giving it proves it.
    """
    if not isinstance(chances, Mapping):
        raise InvalidValueError(
            'Give each answer with the chance that it is forced, as in {"never": 0.1, "once": 0.1, '
            f'"often": 0.05}}; got a {type(chances).__name__}.'
        )
    forced = [probability(chance, f"The chance of {x!r}") for x, chance in chances.items()]
    truth = 1 - sum(forced, Fraction())
    if truth <= 0:
        raise InvalidValueError(
            f"The chances of the forced answers sum to {float(1 - truth):.10g}. They must sum to "
            "less than 1: the rest is the chance of telling the truth."
        )
    places = range(len(forced))
    return matrix(([forced[j] + truth * (i == j) for j in places] for i in places), list(chances))


def matrix(rows: Iterable[Iterable[Probability]], categories: Declared) -> Matrix:
    """Any design: `rows[i][j]` is the chance that someone in category i reports category j."""
    declared = Categories(categories)
    try:
        exact = tuple(_row(list(row)) for row in rows)
    except TypeError:
        raise InvalidValueError(
            "rows must be a list of rows of chances, as in [[0.8, 0.2], [0.3, 0.7]]."
        ) from None
    return Matrix(laws.Matrix(declared, exact))


def _row(given: list[Probability]) -> tuple[Fraction, ...]:
    row = [probability(chance, "Each entry of the matrix") for chance in given]
    # Floats worked out from a formula rarely sum to exactly 1.
    if any(isinstance(chance, float) for chance in given) and abs(float(1 - sum(row))) <= 1e-12:
        row[row.index(max(row))] += 1 - sum(row)
    return tuple(row)


def parse_matrix(kind: str, text: str) -> Matrix:
    """`text` follows the colon. Labels keep their case, and are numbers if they all spell one."""
    pairs = [[part.strip() for part in item.rpartition("=")[::2]] for item in text.split(",")]
    names = [name for name, _ in pairs]
    if not all(map(all, pairs)) or len(set(names)) < len(names):
        raise InvalidValueError(
            f"Cannot read the design: give each answer once, with a decimal point in its chances. "
            f'Write it like "{kind}{EXAMPLES[kind]}".'
        )
    labels: list[Label] = [*names]
    if all(re.fullmatch("0|-?[1-9][0-9]{0,14}", name) for name in names):
        labels = [*map(int, names)]
    if kind == "matrix":
        return matrix([row.split() for _, row in pairs], labels)
    return forced_categories(dict(zip(labels, (chance for _, chance in pairs), strict=True)))
