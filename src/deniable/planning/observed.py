"""Categories read from the data. Only a simulation may do this: it shows who gave a rare label."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deniable.bulk import bits
from deniable.bulk.columns import Column
from deniable.device import cells
from deniable.device.domains.categories import Categories, Label
from deniable.device.errors import InvalidValueError, listing
from deniable.render.catalogue import say
from deniable.survey.cell_readers import YesNoReader

MISSING = "No answer"
MOST_OBSERVED = 200_000
_BLOCK = 1 << 20


def count_cells(column: Column) -> Counter[str]:
    """How often each text occurs. An empty cell is the empty text."""
    values, indices = column.dictionary()
    counts = np.bincount(indices.astype(np.intp) % len(values), minlength=len(values)).tolist()
    found: Counter[str] = Counter()
    for value, count in zip(values, counts, strict=True):
        if count:
            found["" if value is None else cells.cell_text(value).strip()] += count
    return found


def merge_counts(first: Counter[str], second: Counter[str]) -> Counter[str]:
    total = first + second
    if len(total) > MOST_OBSERVED:
        raise InvalidValueError(
            f"The column has more than {MOST_OBSERVED:,} different values. For numbers give "
            "--low and --high, for free text --max-length, or declare categories with --survey."
        )
    return total


@dataclass(frozen=True)
class Observed:
    """A column as categories and the number of people in each."""

    categories: Categories
    counts: NDArray[np.int64]

    @classmethod
    def from_cells(cls, texts: Counter[str], note: Callable[[str], None]) -> "Observed":
        markers = sorted(text for text in texts if cells.is_missing_marker(text, undeclared=True))
        given = Counter({text: count for text, count in texts.items() if text not in markers})
        counts = _as_yes_no(given) or _as_labels(given)
        if not counts:
            raise InvalidValueError("Every answer in the column is missing. Check --column.")
        if absent := sum(texts[marker] for marker in markers):
            note(say("simulation.missing", n=absent, cells=listing(markers), label=repr(MISSING)))
        if stopped := [x for x in given if x[-1:] in ".,;。" and x[:-1] in given]:
            note(say("simulation.punctuated", cells=listing(sorted(stopped))))
        missing = MISSING if absent or len(counts) == 1 else None
        categories = Categories(list(counts), missing)
        counts[MISSING] = counts.get(MISSING, 0) + absent
        return cls(categories, np.array([counts[label] for label in categories.labels], np.int64))

    def batches(self) -> Iterator[NDArray[Any]]:
        """Everyone's code, a block at a time."""
        ends: Any = np.cumsum(self.counts)
        codes = np.arange(len(ends), dtype=bits.unsigned_for(len(ends) - 1))
        for start in range(0, int(ends[-1]), _BLOCK):
            within: Any = np.diff(np.clip(ends - start, 0, _BLOCK), prepend=0)
            yield codes.repeat(within)


def _as_yes_no(texts: Counter[str]) -> dict[Label, int]:
    """Nothing says that it is a yes-no question, so the words must leave no doubt."""
    words = {cells.fold(text) for text in texts}
    if len(words) > 2 and all(len(word) == 2 for word in words):  # NO, NE and SI are places too.
        return {}
    reader = YesNoReader(lambda column: column)
    reader.read(Column(list(texts), np.arange(len(texts))))
    counts: dict[Label, int] = {False: 0, True: 0}
    for text, count in texts.items():
        answer = cells.yes_or_no(text)
        if answer is None:
            return {}
        counts[answer] += count
    return counts if texts and not reader.doubt() else {}


def _as_labels(texts: Counter[str]) -> dict[Label, int]:
    """Spellings of one label merge under the commonest. Numbers go in order, the rest by count."""
    spellings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for text in sorted(texts, key=lambda text: (-texts[text], text)):
        label = spellings.setdefault(cells.fold(text), unicodedata.normalize("NFC", text))
        counts[label] += texts[text]
    numbers: dict[str, Any] = {label: cells.parse_number(label, ".") for label in counts}
    if all(isinstance(number, Decimal) for number in numbers.values()):
        return {label: counts[label] for label in sorted(counts, key=numbers.__getitem__)}
    return {label: counts[label] for label in sorted(counts, key=lambda x: (-counts[x], x))}
