"""Reading one question's cells where the rest of their column bears on what they mean.

Each cell is read by itself, so the way a table is cut into batches changes nothing. A reader
remembers the forms that it met, and says at the end whether they can belong together.
"""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np

from deniable.bulk.columns import Column
from deniable.bulk.encoders import is_grid
from deniable.device import cells
from deniable.device.domains.ticks import Ticks, is_collection

MIXED_FLAGS = cells.Unclear(
    "has cells that look like a flag for each option, and others that do not",
    "Write every cell as a list of the ticked options.",
)
SPACES = cells.Unclear(
    "has options joined by spaces, and other words among them that may or may not be options",
    "Declare those options, or join them with semicolons.",
)
WRONG_FLAGS = cells.Unclear(
    "looks like flags, but there is not one for each option",
    "Declare every option, in the order of the flags.",
)
TWO_YESES = cells.Unclear(
    "has two words that would both be read as yes, though one of them can mean something else",
    "Write yes and no.",
)
_INITIALS = ("j", "o", "s")  # Of ja, oui and sí. Beside another yes, "S" may be "skipped".
_INDONESIAN_YES, _INDONESIAN_NO = ("y", "ya"), ("t", "tak")  # Elsewhere these are true, and yes.


@dataclass(frozen=True, repr=False)
class Doubt:
    """Why a column cannot be read. Only the holder of the file may be shown the examples."""

    why: cells.Unclear  # Its problem continues the sentence "The column ...".
    examples: tuple[Any, Any]


@dataclass(repr=False)
class CellReader:
    """This one needs no more than the cell. `as_is` turns off what the others infer."""

    interpret: Callable[[Column], Column]
    as_is: bool = False
    forms: dict[str, Any] = field(default_factory=dict)  # With a cell for an example.

    def read(self, column: Column) -> Column:
        """The answers that a batch of cells stand for."""
        return self.interpret(column)

    def doubt(self) -> Doubt | None:
        """Call it after the last batch."""
        return None

    def remarks(self) -> Iterator[tuple[str, Any]]:
        """What was inferred: a note's key, and a cell for an example."""
        return iter(())

    def _doubt(self, why: cells.Unclear, first: str, second: str) -> Doubt | None:
        if first in self.forms and second in self.forms:
            return Doubt(why, (self.forms[first], self.forms[second]))
        return None


class YesNoReader(CellReader):
    """It also takes the initials of other languages' yes, where nothing contradicts them."""

    def read(self, column: Column) -> Column:
        if self.as_is or column.indices is None:
            return self.interpret(column)
        for cell in used_values(column):
            word = cells.fold(cell) if isinstance(cell, str) else ""
            if word in _INITIALS or (word[:1].isalpha() and cells.yes_or_no(word) is not None):
                self.forms.setdefault(word, cell)
        return self.interpret(
            column.map(lambda x: True if isinstance(x, str) and cells.fold(x) in _INITIALS else x)
        )

    def doubt(self) -> Doubt | None:
        noes = {word for word in self.forms if cells.yes_or_no(word) is False}
        yeses = sorted(self.forms.keys() - noes)
        pairs = [(one, other) for one in _INITIALS for other in yeses if other[0] != one]
        if noes <= {"tidak"}:
            pairs += [(yes, no) for yes in _INDONESIAN_YES for no in _INDONESIAN_NO]
        return next(filter(None, (self._doubt(TWO_YESES, *pair) for pair in pairs)), None)


@dataclass(repr=False, kw_only=True)
class TicksReader(CellReader):
    """`style` is "flags" or "spaces", if the user has said how ticks are written.

    It hands on sets, which unlike lists cannot be mistaken for flags again.
    """

    domain: Ticks
    style: str | None = None

    def read(self, column: Column) -> Column:
        if is_grid(column):
            return column
        values, indices = column.dictionary()
        known: dict[Any, Any] = {}  # A column of lists holds each row's list apart.
        answers = []
        for given, is_used in zip(values, _used(len(values), indices), strict=True):
            cell = tuple(given) if isinstance(given, Iterator) else given
            key = _key(cell)
            if is_used and key not in known:
                form, ticked = self._ticked(cell)
                self.forms.setdefault(form, cell)
                known[key] = _as_set(ticked)
            answers.append(known.get(key))
        return replace(column, values=answers, indices=indices)

    def doubt(self) -> Doubt | None:
        mixed = (self._doubt(MIXED_FLAGS, "flags", form) for form in ("listed", "spaces", "partly"))
        return next(filter(None, mixed), self._doubt(SPACES, "spaces", "partly"))

    def remarks(self) -> Iterator[tuple[str, Any]]:
        inferred = () if self.style else ("flags", "spaces", "partly")
        return ((form, self.forms[form]) for form in inferred if form in self.forms)

    def _ticked(self, cell: Any) -> tuple[str, Any]:
        """The form that a cell is written in, and its options."""
        domain = self.domain
        listed = domain.listed(cell)
        if self.as_is or not listed or isinstance(listed, cells.Unclear):
            return "", listed
        flags = domain.flags(cell, surely=self.style == "flags")
        if flags is not None or self.style == "flags":
            options = domain.layouts.get(len(flags or ()))
            if flags is None or options is None:
                return "", WRONG_FLAGS
            return "flags", [option for option, flag in zip(options, flags, strict=True) if flag]
        if not isinstance(cell, str):
            return "listed", listed
        spaced = domain.at_spaces(listed, surely=self.style == "spaces")
        if self.style == "spaces":
            return "", spaced
        unlisted = [part for part in spaced if domain.options.find(part) is None]
        words = domain.at_spaces(unlisted, surely=True)
        if any(domain.options.find(word) is not None for word in words):
            return "partly", spaced
        return ("listed" if spaced == listed else "spaces"), spaced


def _key(cell: Any) -> Any:
    if isinstance(cell, list | tuple) and set(map(type, cell)) <= {str}:
        return tuple(cell)  # The usual case, quickly.
    if is_collection(cell):
        return type(cell), *map(_key, cell)
    return type(cell), cell if isinstance(cell, Hashable) else id(cell)


def _as_set(ticked: Any) -> Any:
    try:
        return frozenset(ticked)
    except TypeError:  # Missing or unclear, or with an item that the domain is about to refuse.
        return ticked


def used_values(column: Column) -> list[Any]:
    """The distinct values that some row has."""
    values, indices = column.dictionary()
    return list(compress(values, _used(len(values), indices)))


def _used(size: int, indices: Any) -> list[bool]:
    used = np.zeros(size, bool)
    used[indices] = True
    return list(used.tolist())
