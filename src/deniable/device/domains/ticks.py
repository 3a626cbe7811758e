"""Answers that tick any number of options."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any, Self

from .. import cells
from .categories import Categories

_SEPARATOR = re.compile(r"([;,|\n；，、])")
_SPACE = re.compile(r"(\s+)")
_PADDED = re.compile(r"0\d\d\d")  # Too many digits for a code with zeros before it.
_NOT_OPTIONS = cells.Unclear(
    "holds flags where the ticked options should be",
    "List only the ticked options, or give a NumPy array of 0 and 1 with a row for each person.",
)


@dataclass(frozen=True)
class Ticks:
    """An answer is a set of options. Its code has bit i set if option i is ticked."""

    options: Categories
    kind = "multi"

    @classmethod
    def from_description(cls, description: Mapping[str, Any]) -> Self:
        return cls(Categories.from_description(description))

    def describe(self) -> dict[str, Any]:
        return self.options.describe()

    def code(self, answer: Any) -> int:
        answer = _rereadable(answer)
        if self._holds_flags(answer):
            answer = _NOT_OPTIONS
        elif isinstance(answer, str):
            parts = self._in_text(answer)
            answer = None if parts is None else self.at_spaces(parts)
        return sum(1 << code for code in set(map(self.options.code, _items(answer))))

    def interpret(self, cell: Any, decimal: str | None = None) -> Any:
        """The options that a cell names."""
        cell = _rereadable(cell)
        listed = _NOT_OPTIONS if self._holds_flags(cell) else self.listed(cell)
        if isinstance(cell, str) and isinstance(listed, tuple):
            return self.at_spaces(listed)
        return listed

    def _holds_flags(self, answer: Any) -> bool:
        """Someone may type "100" or "no no" as an unlisted answer, and must still be heard."""
        is_typed = isinstance(answer, str) and not (answer[:1] == "0" or _SEPARATOR.search(answer))
        return not is_typed and self.flags(answer) is not None

    def listed(self, cell: Any) -> Any:
        """The parts between separators. A blank is `missing`, or else ticks nothing."""
        if cells.is_blank(cell := cells.plain(cell)):
            return () if self.options.missing is None else None
        if isinstance(cell, str):
            return self._in_text(cell)
        if isinstance(cell, Mapping):
            return _NOT_OPTIONS
        return tuple(map(self._option, _items(cell)))

    def at_spaces(self, parts: Iterable[Any], *, surely: bool = False) -> tuple[Any, ...]:
        """The parts, with each that is options joined by spaces split into them."""
        found: list[Any] = []
        for part in parts:
            words: tuple[Any, ...] = ()
            if isinstance(part, str) and self._may_hold_options(part):
                words = self._split(part, _SPACE)
            declared = [self.options.find(word) is not None for word in words]
            are_codes = any(declared) and "".join(part.split()).isdigit()
            found += words if words and (surely or are_codes or all(declared)) else [part]
        return tuple(found)

    def _may_hold_options(self, part: str) -> bool:
        """A quick test, since splitting every free-text answer would be slow."""
        words = cells.fold(part).split()
        is_unlisted = len(words) > 1 and self.options.find(part) is None
        return is_unlisted and any(word in self._last_words or word.isdigit() for word in words)

    @cached_property
    def _folded(self) -> set[str]:
        return set(map(cells.fold, self.options.spellings))

    @cached_property
    def _last_words(self) -> set[str]:
        return {text.rpartition(" ")[2] for text in self._folded}

    def flags(self, cell: Any, *, surely: bool = False) -> list[bool] | None:
        """The yeses and noes of a cell such as 0,1,1 or 011, unless it could be a list of options.

        As a list, `other` would swallow it. `surely` also restores the zeros that 11 has lost.
        """
        if cell is None or isinstance(cell, Set | Mapping | cells.Unclear):
            return None
        if is_collection(cell):
            marks = [cells.cell_text(item) for item in _items(cell)]
        else:
            marks = self._marks(cells.cell_text(cell).strip("[]() "), surely)
        flags = list(takewhile(lambda flag: flag is not None, map(cells.yes_or_no, marks)))
        if len(flags) < max(len(marks), 2):
            return None
        codes = {self.options.find(self._option(mark)) for mark in marks} - {None}
        odd = len(flags) in self.layouts or len(flags) > 2 or not codes
        return list(map(bool, flags)) if surely or (odd and len(codes) < len(flags)) else None

    def _marks(self, text: str, surely: bool) -> list[str]:
        """The pieces of a text that might each be a flag."""
        # 10 may be an option, and so may 010 if it is declared with its zero.
        whole = text if text.startswith("0") else self._option(text)
        if not surely and self.options.find(whole) is not None:
            return []
        if text.isdigit() and (surely or len(text) in self.layouts or _PADDED.match(text)):
            return list(text.zfill(min(self.layouts)) if surely else text)
        pieces = [piece.strip(" '\"") for piece in _SEPARATOR.split(text)[::2]]
        marks = list(filter(None, pieces))
        # Some leave an unticked option empty, and others end every list with a separator.
        has_gaps = "" in pieces[:-1] or len(set(marks)) < len(marks) < min(self.layouts)
        if marks and has_gaps and len(pieces) in self.layouts:
            return [piece or "0" for piece in pieces]
        return text.split() if len(pieces) == 1 else marks

    @cached_property
    def layouts(self) -> dict[int, list[Any]]:
        """The options that a row of flags stands for, by its length. It may lack the catch-alls."""
        options = self.options
        left_out = ({options.missing, options.other}, {options.missing}, {None})
        rows = ([label for label in options.labels if label not in out] for out in left_out)
        return {len(row): row for row in rows}

    @cached_property
    def _longest(self) -> dict[re.Pattern[str], int]:
        """The most pieces that separators or spaces cut one label into."""
        texts, marks = self.options.spellings, (_SEPARATOR, _SPACE)
        return {mark: 1 + max((len(mark.findall(x)) for x in texts), default=0) for mark in marks}

    def _option(self, item: Any) -> Any:
        """One option as people type it. Among others, a missing marker is only unlisted text."""
        meaning = self.options.interpret(item, ".")
        return item if meaning is None else meaning

    def _in_text(self, text: str) -> tuple[Any, ...] | None:
        """The options in a cell, or `None` if it marks a missing answer."""
        whole = self.options.interpret(text, ".")
        if whole is None:
            return None if cells.tidy(text) else ()
        if isinstance(whole, str) and self.options.find(whole) is not None:
            return (whole,)
        listed = _literal_list(text.strip())
        return self._split(text) if listed is None else tuple(map(self._option, listed))

    def _split(self, text: str, mark: re.Pattern[str] = _SEPARATOR) -> tuple[Any, ...]:
        """The split with the fewest unlisted parts, and then the fewest parts.

        That is how a declared label with a separator in it stays whole.
        """
        pieces = mark.split(text)  # Text at the even places, separators at the odd ones.
        # For each number of pieces read: unlisted parts, parts, the last one's start, its option.
        best: list[tuple[int, int, int, Any]] = [(0, 0, 0, None)]
        for end in range(1, len(pieces) // 2 + 2):
            ways = []
            for start in range(max(0, end - self._longest[mark]), end):
                part = "".join(pieces[2 * start : 2 * end - 1]).strip()
                if mark is _SPACE and start < end - 1 and cells.fold(part) not in self._folded:
                    continue
                option = self._option(part) if part else None
                unlisted = bool(part) and self.options.find(option) is None
                if not unlisted or start == end - 1:
                    ways.append((best[start][0] + unlisted, best[start][1] + 1, start, option))
            best.append(min(ways, key=lambda way: way[:2]))
        options, end = [], len(best) - 1
        while end:
            _, _, end, option = best[end]
            options.append(option)
        return tuple(option for option in reversed(options) if option is not None)


def _literal_list(text: str) -> list[Any] | None:
    """The items of ["a", "b"] or ['a', 'b'], which is how programs write a list into a cell."""
    if not (text.startswith("[") and text.endswith("]")):
        return None
    try:
        # NumPy writes ['a' 'b'], which Python would read as the one string "ab".
        with warnings.catch_warnings(action="ignore"):  # A warning would quote the answer.
            items = ast.literal_eval(re.sub(r"""(['"])\s+(['"])""", r"\1,\2", text))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return None
    return items if isinstance(items, list) else None


def is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _rereadable(answer: Any) -> Any:
    return tuple(answer) if isinstance(answer, Iterator) else cells.plain(answer)


def _items(answer: Any) -> tuple[Any, ...]:
    """What one answer ticks. A lone label, or `None`, stands for itself."""
    if isinstance(answer, Mapping):
        return (_NOT_OPTIONS,)
    return tuple(map(cells.plain, answer)) if is_collection(answer) else (answer,)
