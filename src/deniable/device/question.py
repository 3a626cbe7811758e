"""One question of a resolved survey, or one of its tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from .descriptions import read_description
from .domains.bins import Binned, Bins
from .domains.categories import Categories, Label
from .domains.labelled import Labelled, with_missing_as
from .domains.ticks import Ticks
from .errors import InvalidValueError
from .joint import Member, table_id
from .laws.base import Spec
from .wording import Translations, check_labels, check_translations


@dataclass(frozen=True)
class Question:
    """One question: its wording, where to find its answers, and how they are randomized."""

    id: str
    text: str
    spec: Spec[Any]
    column: str
    type: str = ""  # As the survey file names it. Nothing on a device depends on it.
    # A hash of what the survey file asked for. "auto" may resolve differently in a later release,
    # and this tells that apart from an edit.
    request: str | None = field(default=None, compare=False, repr=False)
    labels: tuple[str, ...] = ()  # What is shown for each category. "" shows the category itself.
    ordered: bool = False
    # It is asked if each of these earlier questions has one of its listed answers.
    show_if: Mapping[str, tuple[Label, ...]] = field(default_factory=dict, hash=False)
    bins: Bins | None = None
    translations: Translations = field(default_factory=dict, hash=False, repr=False)
    members: tuple[str, ...] = ()  # The ids of a table's questions, sorted.

    def __post_init__(self) -> None:
        if not all(isinstance(text, str) for text in (self.id, self.text, self.column)):
            raise InvalidValueError("A question's id, text and column must be text.")
        if not (self.members or (0 < len(self.id) <= 100 and self.id.isprintable())):
            raise InvalidValueError(
                f"A question's id must have 1 to 100 printable characters; got {self.id!r}."
            )
        if self.protect and not self.is_member and self.spec.ratio is None:
            raise InvalidValueError(
                f"Question {self.id!r} has an infinite epsilon: one of its reports proves the "
                "answer. Keep p and q strictly between 0 and 1, or mark it protect = false."
            )
        count = len(self.categories or ())
        if self.labels:
            check_labels(self.labels, count)
        check_translations(self.translations, count)
        if self.bins and not isinstance(self.domain, Binned):
            raise InvalidValueError(f"Question {self.id!r} has bins, and does not send a category.")

    @property
    def protect(self) -> bool:
        return self.spec.protects

    @property
    def is_member(self) -> bool:
        """Whether it is sent only within tables."""
        return isinstance(self.spec, Member)

    @property
    def categories(self) -> Categories | None:
        """Those that it sends one of, or the options to tick."""
        domain = self.spec.domain
        listed = domain.options if isinstance(domain, Ticks) else domain
        return listed if isinstance(listed, Categories) else None

    @cached_property
    def domain(self) -> Any:
        """What reads an answer. It gives the law's codes, and also knows labels and bins."""
        domain, categories = self.spec.domain, self.categories
        wordings = [own for own in map(self._labels_in, [None, *self.translations]) if own]
        if categories is None:
            words = [own["missing"] for own in self.translations.values() if "missing" in own]
            return with_missing_as(domain, words)
        if not (wordings or self.bins):
            return domain
        if isinstance(domain, Ticks):
            return replace(domain, options=Labelled(categories, wordings))
        if self.bins:
            return Binned(categories, wordings, self.bins)
        return Labelled(categories, wordings)

    def label_of(self, category: Any) -> Any:
        """What is shown for a category: its label, or else the category itself."""
        code = self.categories.find(category) if self.categories and self.labels else None
        return category if code is None else self.labels[code] or category

    def in_language(self, language: str) -> Self:
        text = self.translations.get(language, {}).get("text", self.text)
        return replace(self, text=text, labels=self._labels_in(language))

    def _labels_in(self, language: str | None) -> tuple[str, ...]:
        translation = self.translations.get(language or "", {})
        labels = tuple(translation.get("labels", self.labels))
        for key in ("other", "missing"):
            if key in translation and (categories := self.categories):
                renamed = categories.find(getattr(categories, key))
                shown = enumerate(labels or [""] * len(categories))
                labels = tuple(translation[key] if code == renamed else x for code, x in shown)
        return labels

    def meaning(self) -> dict[str, Any]:
        """All that decides what its report means."""
        conditions = {parent: list(values) for parent, values in self.show_if.items()}
        return {
            "protect": self.protect,
            "mechanism": self.spec.describe(),
            **used(show_if=conditions, bins=self.bins and self.bins.describe()),
        }

    def entry(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "text": self.text,
            "type": self.type,
            "column": self.column,
            **self.meaning(),
            "request": self.request,
            **used(labels=list(self.labels), ordered=self.ordered, translations=self.translations),
        }

    @classmethod
    def from_entry(cls, entry: Mapping[str, Any]) -> Self:
        is_member = entry["mechanism"].get("mechanism") == Member.name
        question = cls(
            entry["id"],
            entry.get("text", ""),
            (Member.from_description if is_member else read_description)(entry["mechanism"]),
            entry.get("column", entry["id"]),
            str(entry.get("type", "")),
            entry.get("request"),
            tuple(entry.get("labels", ())),
            entry.get("ordered") is True,
            {parent: tuple(values) for parent, values in entry.get("show_if", {}).items()},
            Bins.from_description(entry["bins"]) if "bins" in entry else None,
            entry.get("translations", {}),
        )
        if entry["protect"] is not question.protect:
            raise InvalidValueError(
                f"Question {question.id!r}: protect does not fit the mechanism."
            )
        return question

    @classmethod
    def table(cls, members: Sequence[str], spec: Spec[Any], request: str | None = None) -> Self:
        id = table_id(members)
        return cls(id, id, spec, id, request=request, members=tuple(members))


def used(**keys: Any) -> dict[str, Any]:
    """The keys that are set, so that a survey without them keeps its form and fingerprint."""
    return {key: value for key, value in keys.items() if value}
