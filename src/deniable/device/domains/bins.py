"""Answers that are typed as a number and sent as a category."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

from .. import cells
from ..errors import InvalidValueError
from .categories import Categories
from .labelled import Labelled, LabelledRange
from .numbers import number_text

_MOST_BINS = 1000


@dataclass(frozen=True)
class Bins:
    """A bin holds its lower edge, and the last holds both."""

    edges: tuple[float, ...]
    clip: bool

    def __post_init__(self) -> None:
        rising = all(-1e100 <= low < high <= 1e100 for low, high in pairwise(self.edges))
        if not (rising and 2 < len(self.edges) <= _MOST_BINS + 1 and type(self.clip) is bool):
            raise InvalidValueError(
                f"bins must be 3 to {_MOST_BINS + 1:,} finite edges in rising order, as in "
                "[0, 20, 35, 80]. For open ends, add clip = true and say so in labels."
            )

    @classmethod
    def from_description(cls, description: Mapping[str, Any]) -> Self:
        return cls(tuple(map(float, description["edges"])), description["clip"])

    def describe(self) -> dict[str, Any]:
        return {"edges": [*map(number_text, self.edges)], "clip": self.clip}

    @property
    def names(self) -> list[str]:
        *inner, (low, high) = pairwise(map(number_text, self.edges))
        return [*(f"{start} to <{end}" for start, end in inner), f"{low} to {high}"]


class Binned(Labelled):
    """Bin i is category i. An answer is a number, or else the name or label of a category."""

    def __init__(
        self, categories: Categories, wordings: Iterable[Sequence[str]], bins: Bins
    ) -> None:
        super().__init__(categories, wordings)
        if self.labels[: len(bins.names)] != tuple(bins.names) or self.other is not None:
            raise InvalidValueError("The bins are not the mechanism's categories.")
        label = None if self.missing is None else str(self.missing)
        words = frozenset(text for text, named in self.named.items() if named == self.missing)
        low, high = bins.edges[0], bins.edges[-1]
        self.numbers = LabelledRange(low, high, bins.clip, label, missing_as=words)
        self._inner_edges = bins.edges[1:-1]

    @property
    def kind(self) -> str:
        return "number"

    def code(self, answer: Any) -> int:
        if answer is None or answer != answer:
            return super().code(None)
        if isinstance(answer, str) and (code := self.find(answer)) is not None:
            return code
        return bisect_right(self._inner_edges, self.numbers.code(answer))

    def interpret(self, cell: Any, decimal: str | None = None) -> Any:
        if isinstance(cell, str) and cells.parse_number(cell, decimal) is None:
            named = super().interpret(cell, decimal)
            if self.find(named) is not None:
                return named
        return self.numbers.interpret(cell, decimal)
