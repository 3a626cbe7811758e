"""A joint table's entry in the results JSON, laid out in rows and columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Self, TypeAlias

from deniable.render.display import Json, label_of

Cell: TypeAlias = tuple[int, ...]  # The place of an answer to each question.

MOST_CELLS = 400  # Of a table that is laid out. A larger one is listed by its largest cells.
MOST_TABLES = 6  # That are shown in full.


@dataclass(frozen=True)
class Grid:
    """`down` and `across` are places in `questions`. Several on one side nest."""

    questions: Sequence[str]
    labels: Sequence[Sequence[Any]]  # Of each question's answers.
    down: tuple[int, ...]
    across: tuple[int, ...]

    @classmethod
    def of(cls, entry: Json, most_columns: int, nested: int = 1) -> Self:
        """The last `nested` questions go across, or the shortest if the last make it too wide."""
        answers: list[dict[Any, Any]] = [{} for _ in entry["questions"]]
        for row in entry["estimates"]:
            for known, category, label in zip(answers, row["category"], label_of(row), strict=True):
                known[category] = label
        order = list(range(len(answers)))
        if len(answers[-1]) ** nested > most_columns:
            order.sort(key=lambda at: -len(answers[at]))
        down, across = (tuple(sorted(side)) for side in (order[:-nested], order[-nested:]))
        return cls(entry["questions"], [list(known.values()) for known in answers], down, across)

    @property
    def rows(self) -> list[Cell]:
        return self._answers(self.down)

    @property
    def columns(self) -> list[Cell]:
        return self._answers(self.across)

    def placed(self, values: Sequence[Any]) -> list[list[Any]]:
        """A value for each of the entry's rows, as a list for each row of the grid."""
        sides = self.down + self.across
        listed = self._answers(range(len(sides)))
        found = {
            tuple(cell[at] for at in sides): value
            for cell, value in zip(listed, values, strict=True)
        }
        return [[found[row + column] for column in self.columns] for row in self.rows]

    def from_groups(self, by: int, groups: Sequence[Sequence[Any]]) -> list[Any]:
        """In the entry's order, from a list for each answer to the question at `by`."""
        remaining = list(map(iter, groups))
        return [next(remaining[cell[by]]) for cell in self._answers(range(len(self.labels)))]

    def _answers(self, side: Sequence[int]) -> list[Cell]:
        return list(product(*(range(len(self.labels[at])) for at in side)))


def names_along(
    side: Sequence[int], cells: Sequence[Cell], names: Sequence[Sequence[str]]
) -> list[list[str]]:
    """For each of a grid's rows or columns, the names of its answers."""
    return [[names[at][code] for at, code in zip(side, cell, strict=True)] for cell in cells]


def clearest(tables: Mapping[str, Json]) -> list[str]:
    """Their ids, from the strongest evidence of a link. A p-value may have underflowed to 0."""
    tests = {name: entry["test"] for name, entry in tables.items()}
    return sorted(tests, key=lambda name: (tests[name]["p_value"], -tests[name]["statistic"]))


def shown_in_full(tables: Mapping[str, Json]) -> list[str]:
    return list(tables) if len(tables) <= MOST_TABLES else clearest(tables)[:MOST_TABLES]


def link_of(entry: Json, document: Json) -> str:
    """A link is clear if luck among all the document's tables would hardly give it (Bonferroni)."""
    p_value, alpha = entry["test"]["p_value"], 1 - document["confidence"]
    if p_value * len(document.get("tables") or [entry]) <= alpha:
        return "clear"
    return "doubtful" if p_value <= alpha else "unseen"
