"""Joint tables, which send several answers as one.

A table is a question whose categories are the combinations of its members' categories. Its law's
ratio bounds a change of all those answers at once. A member sends nothing of its own.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, Self

from .coins import Coins
from .domains.categories import Categories
from .errors import InvalidValueError
from .laws.base import Spec
from .laws.randomized_response import RandomizedResponse
from .laws.subset import Subset

MAX_TABLES = 1000
MAX_CELLS = 10_000
TABLE_LAWS = (RandomizedResponse.name, Subset.name)  # Estimates rest on their symmetry.


@dataclass(frozen=True, eq=False)
class Member(Spec[Categories]):
    """What a table's member has in place of a law. To ask it for a report or a cost is a bug."""

    name = "in-tables"
    domain: Categories

    @classmethod
    def from_description(cls, description: Mapping[str, Any]) -> Self:
        return cls(Categories.from_description(description))

    def parameters(self) -> dict[str, Any]:
        return {}

    @property
    def version(self) -> int:
        return 2

    @property
    def ratio(self) -> NoReturn:
        self.refuse()

    @property
    def report_bits(self) -> NoReturn:
        self.refuse()

    def draw(self, code: Any, coins: Coins) -> NoReturn:
        self.refuse()

    def refuse(self) -> NoReturn:
        raise InvalidValueError(
            "This question is sent only within tables, so it has no mechanism or reports of its "
            "own. Get its shares and its tables from `deniable estimate` or dn.estimate."
        )


def table_id(members: Sequence[str]) -> str:
    return "+".join(members)


def count_cells(members: Sequence[str], sizes: Mapping[str, int]) -> int:
    """`sizes` has the number of categories of each question that may be a member."""
    if not 2 <= len(members) <= 4 or list(members) != sorted(set(members)):
        raise InvalidValueError(
            'A table needs two to four different questions, as in [["occupation", "sex"]].'
        )
    if strangers := [name for name in members if name not in sizes]:
        raise InvalidValueError(f"{strangers[0]!r} is no question that is sent in tables.")
    if (cells := math.prod(sizes[name] for name in members)) > MAX_CELLS:
        raise InvalidValueError(
            f"It has {cells:,} cells, and the most is {MAX_CELLS:,}. Merge some categories."
        )
    return cells


def cell_of(members: Sequence[str], sizes: Mapping[str, int], codes: Mapping[str, Any]) -> int:
    """The table's answer. The last member runs fastest."""
    cell = 0
    for name in members:
        cell = cell * sizes[name] + codes[name]
    return cell
