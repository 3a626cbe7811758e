"""Declared categories, and the mapping from answers to their codes."""

import numbers
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any, TypeAlias

from .. import cells
from ..canonical import LARGEST_INTEGER
from ..errors import AnswerError, InvalidValueError
from .matching import LabelMatcher

Label: TypeAlias = str | int | bool
Declared: TypeAlias = int | Iterable[Label]

MAX_CATEGORIES = 2**24
_LABEL_LIKE = (str, numbers.Real, Decimal)


class Categories:
    """Distinct labels in order. A label's code is its position."""

    def __init__(
        self, declared: Declared, missing: Label | None = None, other: Label | None = None
    ) -> None:
        labels = _declared_labels(declared)
        self.missing = _catch_all(missing, "missing", labels)
        self.other = _catch_all(other, "other", labels)
        for extra in (self.other, self.missing):
            if extra is not None and extra not in labels:
                labels = (*labels, extra)
        if not 2 <= len(labels) <= MAX_CATEGORIES:
            raise _wrong_number(len(labels))
        listed = () if isinstance(labels, range) else labels
        _check_one_type(listed, {x for x in (self.missing, self.other) if isinstance(x, str)})
        # A range stays a range, so that millions of categories cost nothing until they are shown.
        counting = all(type(label) is int and label == code for code, label in enumerate(listed))
        self.labels: Sequence[Label] = range(len(labels)) if counting else labels

    @classmethod
    def from_description(cls, description: Mapping[str, Any]) -> "Categories":
        """The inverse of `describe`."""
        declared, *extras = description["categories"], *map(description.get, ("missing", "other"))
        # A few bytes from a collector must not expand into a list of millions.
        if isinstance(declared, int) and not all(
            extra is None or (isinstance(extra, int) and 0 <= extra < declared) for extra in extras
        ):
            raise InvalidValueError("In a description, missing and other must be categories.")
        return cls(declared, *extras)

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def are_yes_no(self) -> bool:
        """Whether the labels include the two booleans."""
        return sum(type(label) is bool for label in self.labels[:4]) == 2

    @property
    def kind(self) -> str:
        return "yes-no" if self.are_yes_no else "category"

    @property
    def spellings(self) -> list[str]:
        """The texts that name a category."""
        listed = () if isinstance(self.labels, range) else self.labels
        return [label for label in listed if isinstance(label, str)]

    def describe(self) -> dict[str, Any]:
        """The part of a mechanism's description that states the categories."""
        labels = len(self) if isinstance(self.labels, range) else list(self.labels)
        entries = {"categories": labels, "missing": self.missing, "other": self.other}
        return {key: value for key, value in entries.items() if value is not None}

    def find(self, label: Any) -> int | None:
        """The code of a label. Numbers match by value, so 1.0 is 1."""
        if isinstance(self.labels, range):
            is_number = isinstance(label := cells.plain(label), numbers.Real | Decimal)
            return int(label) if is_number and 0 <= label < len(self) and label % 1 == 0 else None
        try:
            return self._codes.get(label)
        except TypeError:
            return None

    def code(self, answer: Any) -> int:
        """The code that an answer counts under, which may be that of `missing` or `other`."""
        code = self.find(self.missing if answer is None else answer)
        # Rows, bytes and the like are a mistake in the program, and `other` would hide it.
        if code is None and isinstance(answer, _LABEL_LIKE):
            code = self.find(self.other)
        if code is None:
            raise AnswerError(0, *_refusal(answer, self.are_yes_no))
        return code

    def interpret(self, cell: Any, decimal: str | None = None) -> Any:
        """The answer that a table's cell stands for: a label, `None`, or else the cell itself."""
        if cell is None or self.find(cell) is not None:
            return cell
        return self._matcher.match(cell, decimal)

    @cached_property
    def _matcher(self) -> LabelMatcher:
        return LabelMatcher(self.labels)

    @cached_property
    def _codes(self) -> dict[Any, int]:
        return {label: code for code, label in enumerate(self.labels)}


def _refusal(answer: Any, yes_no: bool) -> tuple[str, str]:
    """The problem and its fix."""
    if isinstance(answer, cells.Unclear):
        return answer.problem, answer.fix
    if answer is None:
        return "is missing", 'Give such answers a category, with missing="No answer".'
    if yes_no:
        fix = "A mechanism takes True or False; a table may also say yes, no, 1 or 0."
        return "is not one of the declared categories", fix
    if not isinstance(answer, _LABEL_LIKE):
        problem = f"has the type {type(answer).__name__}, which no category has"
        return problem, "Give each answer as text, a number or a boolean."
    fix = 'Correct it, declare it, or give all unlisted answers a category, with other="Other".'
    return "is not one of the declared categories", fix


def _wrong_number(k: int) -> InvalidValueError:
    hint = " Group them, or ask for text with Strings." if k > MAX_CATEGORIES else ""
    return InvalidValueError(
        f"There must be between 2 and {MAX_CATEGORIES:,} categories; got {k:,}.{hint}"
    )


def _declared_labels(declared: Any) -> Sequence[Label]:
    if isinstance(declared, numbers.Integral) and not isinstance(declared, bool):
        if not 1 <= int(declared) <= MAX_CATEGORIES:
            raise _wrong_number(int(declared))
        return range(int(declared))
    if isinstance(declared, range) and (declared.start, declared.step) == (0, 1):
        return _declared_labels(declared.stop)
    if isinstance(declared, str | bytes | set | frozenset) or not isinstance(declared, Iterable):
        raise InvalidValueError(
            'categories must be labels in a fixed order, such as ["Sales", "Other"], or their '
            f"number; got a {type(declared).__name__}."
        )
    labels = tuple(_label(label, "A category") for label in declared)
    if len(set(labels)) < len(labels):
        repeated = Counter(labels).most_common(1)[0][0]
        raise InvalidValueError(f"The category {repeated!r} is declared twice. Remove one.")
    return labels


def _label(given: Any, name: str) -> Label:
    value = cells.plain(given)
    if isinstance(value, bool):
        return value
    if isinstance(value, int) and abs(value) <= LARGEST_INTEGER:
        return int(value)
    if isinstance(value, str) and value.encode(errors="replace").decode() == value:
        return str.__str__(value)  # The plain text of a subclass such as an enum.
    raise InvalidValueError(
        f"{name} must be text, a boolean or a whole number below 2**53; got {given!r}. "
        'For answers that are missing, use missing="No answer".'
    )


def _catch_all(value: Any, name: str, labels: Sequence[Label]) -> Label | None:
    if value is None:
        return None
    label = _label(value, name)
    if isinstance(label, str) and isinstance(labels, range):
        return label
    return labels[labels.index(label)] if label in labels else label


def _check_one_type(labels: Sequence[Label], exempt: set[str]) -> None:
    kinds = {type(label).__name__ for label in labels if label not in exempt}
    if len(kinds) > 1:
        raise InvalidValueError(
            f"The categories mix {' and '.join(sorted(kinds))}. Use labels of one type; "
            "only those for missing and other may always be text."
        )
