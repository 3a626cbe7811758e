"""How a column's cells form groups: their labels, their order, and what a reader must be told.

Only a blank cell is in no group. Cells that may be a mistake, such as "NA" or "north" beside
"North", are neither dropped nor merged: each forms a group, and a note says so.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deniable.bulk.columns import Column
from deniable.device import cells
from deniable.device.errors import InvalidValueError, listing, quoted
from deniable.render.catalogue import say
from deniable.render.labels import label_text
from deniable.system.paths import natural_order

_MOST_GROUPS = 1000


@dataclass(frozen=True)
class Factor:
    """Labels in order, and each row's position among them, or -1 where it has none."""

    labels: Sequence[Any]
    codes: NDArray[np.intp]

    def take(self, rows: NDArray[Any] | slice) -> "Factor":
        """These rows, with only the labels that they use."""
        codes = self.codes[rows]
        used = np.flatnonzero(np.bincount(codes + 1, minlength=1)[1:])
        if len(used) == len(self.labels):
            return Factor(self.labels, codes)
        renumbered = np.full(len(self.labels) + 1, -1)
        renumbered[used] = np.arange(len(used))
        return Factor([self.labels[code] for code in used.tolist()], renumbered[codes])


def grouped(column: Column, order: Callable[[str], Any] | None) -> Factor:
    """The groups that have rows. `order` is a sort key for their text, or `None` if declared."""
    values, indices = column.dictionary()
    if column.indices is None and np.asarray(column.values).dtype.kind in "biu":
        return Factor(values, indices.astype(np.intp)).take(slice(None))  # Distinct and sorted.
    found = values if order is None else [group_label(value) for value in values]
    # 7 and "7" are shown alike, so they are one group.
    texts = [None if label is None else group_text(label) for label in found]
    labels = {text: label for text, label in zip(texts, found, strict=True) if text is not None}
    ordered = labels if order is None else sorted(labels, key=order)
    places: dict[str | None, int] = {text: place for place, text in enumerate(ordered)}
    codes = np.array([places.get(text, -1) for text in texts], np.intp)
    return Factor([labels[text] for text in ordered], codes[indices]).take(slice(None))


def group_label(cell: Any) -> Any:
    """The group that a cell names, or `None` if it is blank."""
    if cell is None or isinstance(cell, int):
        return cell
    if isinstance(cell, str) or not isinstance(cell, Hashable):
        return cells.tidy(str(cell)) or None
    if isinstance(cell, cells.Unclear):
        raise InvalidValueError(f"A value that should name a group {cell.problem}. {cell.fix}")
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def group_text(label: Any) -> str:
    """A group's name in results. A tuple is a combination of several columns' groups."""
    if isinstance(label, tuple):
        return ", ".join(map(group_text, label))
    return "(blank)" if label is None else label_text(label)


def unused(name: str, taken: Container[object]) -> str:
    """A name that no other group or row has, so that the two are not taken for one."""
    while name in taken:
        name = f"({name})"
    return name


def group_order(text: str) -> tuple[Any, ...]:
    """A sort key: numbers first, by value, and then the rest in natural order."""
    number = cells.parse_number(text, ".")
    return (0, number, text) if isinstance(number, Decimal) else (1, natural_order(text))


def check_group_count(count: int) -> None:
    if count > _MOST_GROUPS:
        raise InvalidValueError(
            f"That makes more than {_MOST_GROUPS:,} groups, and small groups show only noise. "
            "Group by a column with fewer values, or make it a term in a regression."
        )


def look_alike_notes(name: str, labels: Iterable[Any]) -> list[str]:
    """A note if some labels of the column may be one group that is spelt in several ways."""
    spellings = defaultdict(list)
    for label in labels:
        if isinstance(label, str):
            spellings[cells.fold(label).rstrip(".")].append(label)
    alike = [label for found in spellings.values() if len(found) > 1 for label in found]
    return [say("results.look_alike", column=quoted(name), labels=listing(alike))] if alike else []


def marker_notes(name: str, labels: Iterable[Any]) -> list[str]:
    """A note if some labels of the column, which no one declared, may stand for no value."""
    markers = [label for label in labels if cells.is_missing_marker(label, undeclared=True)]
    return [say("results.markers", column=quoted(name), labels=listing(markers))] if markers else []
