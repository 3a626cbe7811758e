"""Any design whose report is one category, given by the chance of each report for each answer."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import accumulate
from math import lcm
from typing import Any, Self

from ..coins import Coins
from ..domains.categories import Categories
from ..errors import InvalidValueError
from ..exact import probability
from .base import Law

MOST_CATEGORIES = 64
_FINEST = 10**100  # A description may come from a collector that is not trusted.


@dataclass(frozen=True, eq=False)
class Matrix(Law[Categories]):
    """Someone whose answer has the code i reports the code j with probability `rows[i][j]`.

    Privacy: column j holds the chances of the report j under every answer, so the ratio is the
    largest quotient within a column. A zero there rules an answer out, and nothing bounds that.
    """

    name = "matrix"
    domain: Categories
    rows: tuple[tuple[Fraction, ...], ...]

    def draw(self, code: int, coins: Coins) -> int:
        # One ticket, drawn alike for every answer. A row shares the tickets out among the reports.
        return bisect_right(self._ends[code], coins.below(self._tickets))

    @property
    def ratio(self) -> Fraction | None:
        columns = list(zip(*self.rows, strict=True))
        if any(0 in column for column in columns):
            return None
        return max(max(column) / min(column) for column in columns)

    def __post_init__(self) -> None:
        k = self.k
        if k > MOST_CATEGORIES:
            raise InvalidValueError(
                f"A design takes at most {MOST_CATEGORIES} categories; got {k:,}. Use choose."
            )
        if len(self.rows) != k or any(len(row) != k for row in self.rows):
            raise InvalidValueError(
                f"With {k} categories the matrix needs {k} rows of {k} chances: a row for each "
                "true answer, and in it the chance of each report."
            )
        denominators = (chance.denominator for row in self.rows for chance in row)
        if any(common > _FINEST for common in accumulate(denominators, lcm)):
            raise InvalidValueError("These chances have too many digits. Round them.")
        for label, row in zip(self.domain.labels, self.rows, strict=True):
            if sum(row) != 1:
                raise InvalidValueError(
                    f"The row for the true answer {label!r} must sum to 1; it sums to "
                    f"{float(sum(row)):.10g}. Write fractions exactly, as in 1/3, and transpose a "
                    "matrix whose columns sum to 1."
                )

    @cached_property
    def _tickets(self) -> int:
        return lcm(*(chance.denominator for row in self.rows for chance in row))

    @cached_property
    def _ends(self) -> list[list[int]]:
        return [[int(end * self._tickets) for end in accumulate(row)] for row in self.rows]

    @property
    def k(self) -> int:
        return len(self.domain)

    @property
    def version(self) -> int:
        return 2

    @property
    def report_bits(self) -> int:
        return (self.k - 1).bit_length()

    def possible(self, report: int) -> bool:
        return report < self.k

    def parameters(self) -> dict[str, Any]:
        return {"rows": [list(map(str, row)) for row in self.rows]}

    @classmethod
    def from_description(cls, description: Mapping[str, Any]) -> Self:
        rows = (tuple(probability(x, "An entry") for x in row) for row in description["rows"])
        return cls(Categories.from_description(description), tuple(rows))
