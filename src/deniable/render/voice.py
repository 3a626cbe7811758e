"""A page's language: its sentences, and its way of writing numbers, dates and lists."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Self

from markupsafe import Markup, escape

from deniable.render.catalogue import ENGLISH, Sentence, filled_in, languages, look_up
from deniable.render.labels import one_line

_MOST_LISTED = 8
_ENGLISH_NUMBER = re.compile(r"(-?\d[\d,]*(?:\.\d+)?(?:e[+-]\d+)?)(%?)")


@dataclass(frozen=True)
class Voice:
    language: str

    @classmethod
    def of(cls, tag: str) -> Self:
        """For any language tag: de-AT is German, and one that the catalogue lacks is English."""
        language = re.split("[-_]", tag)[0].lower()
        return cls(language if language in languages() else ENGLISH)

    def say(self, key: str, /, **figures: object) -> Markup:
        """A sentence as HTML. All of it is escaped, but for figures that are HTML already."""
        texts = {
            name: escape(self.number(value) if type(value) is int else value)
            for name, value in figures.items()
        }
        return Markup(filled_in(str(escape(look_up(key, self.language))), texts))

    def retold(self, text: str) -> str:
        """What `catalogue.say` said in English. Any other text stays as it is."""
        if not isinstance(text, Sentence):
            return text
        figures = {name: self._figure(value) for name, value in text.figures.items()}
        return filled_in(look_up(text.key, self.language), figures)

    def number(self, value: float, decimals: int | None = 0) -> str:
        """With that many decimals, or with all that it has."""
        written = f"{value:z,.12g}" if decimals is None else f"{value:z,.{max(decimals, 0)}f}"
        return self._separated(written)

    def percent(self, share: float, decimals: int | None = 0) -> str:
        return self._format("percent").format(number=self.number(100 * share, decimals))

    def day(self, day: date) -> str:
        month = look_up("page.format.months", self.language)[day.month - 1]
        return self._format("date").format(day=day.day, month=month, year=day.year)

    def quoted(self, label: str) -> Markup:
        """Someone's text within a sentence, which it cannot reorder."""
        return self.say("page.format.quoted", text=Markup("<bdi>{}</bdi>").format(one_line(label)))

    def listed(self, labels: Iterable[str]) -> Markup:
        """The first few of them."""
        labels = list(labels)
        shown = [*map(self.quoted, labels[:_MOST_LISTED]), *"…" * (len(labels) > _MOST_LISTED)]
        return escape(self._format("comma")).join(shown)

    def either(self, labels: Sequence[str]) -> Markup:
        others, last = self.listed(labels[:-1]), self.quoted(labels[-1])
        return self.say("page.format.either", others=others, last=last) if others else last

    def joined(self, sentences: Iterable[str]) -> Markup:
        return escape(self._format("between_sentences")).join(sentences)

    def _figure(self, value: object) -> object:
        if isinstance(value, Sentence):
            return self.retold(value)
        if type(value) is int:
            return self.number(value)
        if isinstance(value, str) and (found := _ENGLISH_NUMBER.fullmatch(value)):
            number = self._separated(found[1])
            return self._format("percent").format(number=number) if found[2] else number
        return value

    def _separated(self, english: str) -> str:
        marks = {",": self._format("thousands"), ".": self._format("decimal"), "-": "−"}
        return english.translate(str.maketrans(marks))

    def _format(self, name: str) -> str:
        return look_up(f"page.format.{name}", self.language)
