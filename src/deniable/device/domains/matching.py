"""Matching a table's cells to declared labels, however they were typed or saved."""

import re
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from .. import cells
from ..canonical import LARGEST_INTEGER
from ..words import PAIRS

_ZERO_PADDED = re.compile(r"0\d")
_MOST_YES_NO_LABELS = 8  # In a longer list, NO and SI are countries.
_MATCHES_SEVERAL = cells.Unclear(
    "matches several categories that differ only in case or spacing",
    "Spell it exactly as one of them.",
)


class LabelMatcher:
    """An exact match comes first, then one that ignores space and width, then case too.

    Declared labels win over missing markers.
    """

    def __init__(self, labels: Sequence[Any]) -> None:
        listed = () if isinstance(labels, range) else labels
        texts = [label for label in listed if isinstance(label, str)]
        self._texts = set(texts)
        self._integers = labels if isinstance(labels, range) else set(listed) - set(texts)
        self._yes_no = _yes_no_labels(listed)
        self._spellings = [(form, _grouped(texts, form)) for form in (str, cells.tidy, cells.fold)]
        # Labels that are text and spell a number.
        by_number = _grouped([x for x in texts if not _ZERO_PADDED.match(x)], cells.parse_number)
        self._by_number = {key: by_number[key] for key in by_number if isinstance(key, Decimal)}

    def match(self, cell: Any, decimal: str | None) -> Any:
        """A label, `None` for a missing answer, `Unclear`, or else the cell itself."""
        text = cells.cell_text(cell)
        for form, spellings in self._spellings:
            if matches := spellings.get(form(text)):
                return matches[0] if len(matches) == 1 else _MATCHES_SEVERAL
        if self._yes_no and (answer := cells.yes_or_no(text)) is not None:
            return self._yes_no[answer]
        if cells.is_missing_marker(text):
            return None
        number = cells.parse_number(text, decimal if isinstance(cell, str) else ".")
        if isinstance(number, cells.Unclear):
            return number if self._integers or self._by_number else cell
        if number is None:
            return self._worded(cell, decimal) if isinstance(cell, str) else cell
        if abs(number) <= LARGEST_INTEGER and number % 1 == 0 and int(number) in self._integers:
            return int(number)
        # Saving a table turns 7 into 7.0 and 2.50 into 2,5, but 007 and 7 are different labels.
        matches = [] if _ZERO_PADDED.match(cells.fold(text)) else self._by_number.get(number, [])
        return matches[0] if len(matches) == 1 else cell

    def _worded(self, cell: str, decimal: str | None) -> Any:
        """Either half of "2 - No" may be the label. Beside words, 1 need not mean yes."""
        point, words = cells.worded_number(cell) or ("", "")
        for half in filter(None, [words] if self._yes_no else [point, words]):
            label = self.match(half, decimal)
            if (type(label) in (int, bool) and label in self._integers) or label in self._texts:
                return label
        return cell


def _grouped(texts: Sequence[str], key: Any) -> dict[Any, list[str]]:
    groups = defaultdict(list)
    for text in texts:
        groups[key(text)].append(text)
    return groups


def _yes_no_labels(labels: Sequence[Any]) -> dict[bool, Any]:
    """The labels for yes and no: the booleans, or one word for each, such as Yes and No."""
    if len(labels) > _MOST_YES_NO_LABELS:
        return {}
    if sum(type(label) is bool for label in labels) == 2:
        return {True: True, False: False}
    words = {cells.fold(label): label for label in labels if isinstance(label, str)}
    # They must be one language's pair: "da" and "no" are Danish and Norwegian.
    pairs = [(words[yes], words[no]) for yes, no in PAIRS if yes in words and no in words]
    return dict(zip((True, False), pairs[0], strict=True)) if len(pairs) == 1 else {}
