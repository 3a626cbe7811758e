"""Domains in which a cell may also hold the words that the page shows."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from .. import cells
from .categories import Categories
from .numbers import Range
from .texts import Texts

_SHARED_LABEL = cells.Unclear(
    "is the label of more than one category", "Write the category itself, or reword the labels."
)


class Labelled(Categories):
    """Each of `wordings` has a text for every category. The codes are those of `categories`."""

    def __init__(self, categories: Categories, wordings: Iterable[Sequence[str]]) -> None:
        vars(self).update(vars(categories))
        self.named: dict[str, Any] = {}  # The category of each label, folded.
        self._texts: list[str] = []
        for wording in wordings:
            for category, text in zip(self.labels, wording, strict=True):
                if text and self.named.setdefault(cells.fold(text), category) != category:
                    self.named[cells.fold(text)] = _SHARED_LABEL
            self._texts += filter(None, wording)

    @property
    def spellings(self) -> list[str]:
        return super().spellings + self._texts

    def interpret(self, cell: Any, decimal: str | None = None) -> Any:
        """A category stands for itself. A label wins over a missing marker, such as "None"."""
        if cell is None or self.find(cell) is not None:
            return cell
        named = self.named.get(cells.fold(cells.cell_text(cell)))
        return super().interpret(cell, decimal) if named is None else named


@dataclass(frozen=True)
class LabelledRange(Range):
    missing_as: frozenset[str] = frozenset()  # Other words for `missing`, folded.

    def _is_label(self, text: str) -> bool:
        return cells.fold(text) in self.missing_as or super()._is_label(text)


@dataclass(frozen=True)
class LabelledTexts(Texts):
    missing_as: frozenset[str] = frozenset()

    def interpret(self, cell: Any, decimal: str | None = None) -> str | None:
        text = super().interpret(cell, decimal)
        return None if text is None or cells.fold(text) in self.missing_as else text


def with_missing_as(domain: Any, words: Iterable[str]) -> Any:
    """A domain of numbers or texts, which also reads these words as a missing answer."""
    if not (folded := frozenset(map(cells.fold, words))) or not isinstance(domain, Range | Texts):
        return domain
    kind = LabelledRange if isinstance(domain, Range) else LabelledTexts
    return kind(**asdict(domain), missing_as=folded)
