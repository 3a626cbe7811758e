"""What became of one question's answers, told only to the person who holds the file."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deniable.bulk.columns import Column
from deniable.device.cells import cell_text, fold, is_blank
from deniable.device.errors import listing, quoted
from deniable.render.catalogue import say
from deniable.survey.expected import MOST_LABELS
from deniable.survey.resolved import Question
from deniable.tables.typos import excerpt, typo_of

_MOST_SPELLINGS = 100  # How many distinct unlisted answers are compared with the labels.


class AnswerLog:
    """Counts what `missing`, `other`, `clip` and `truncate` take in: a misread file ends there."""

    def __init__(self, question: Question) -> None:
        self._question = question
        self._categories = categories = question.categories
        self.labels = () if categories is None else categories.labels[:MOST_LABELS]
        named = categories and getattr(question.domain, "options", question.domain).spellings
        self._names = {fold(name): name for name in reversed((named or [])[:MOST_LABELS])}
        declared = question.mechanism if categories is None else categories
        self._takers = {kind: getattr(declared, kind, None) for kind in ("missing", "other")}
        self._rows = 0
        self._kinds: Counter[str] = Counter()
        self._spellings: Counter[str] = Counter()  # Of unlisted answers.
        self._markers: Counter[str] = Counter()  # The words that were taken as missing.
        self._first: dict[tuple[str, str], str] = {}  # Places, by kind and by spelling.

    def count(
        self,
        cells: Column,
        answers: Column,
        hidden: NDArray[np.bool_] | None,
        place: Callable[[int], str],
    ) -> None:
        """Take in a batch whose answers are all valid. `hidden` rows were not asked."""
        self._rows += len(answers)
        if (trimmed := self._question.encoder.trimmed(answers)) is not None:
            self._add(f"trimmed.{self._question.domain.kind}", trimmed, place)
        if self._takers["missing"] is not None:
            absent = _absent(answers)
            if hidden is not None:
                self._add("hidden", hidden & ~_absent(cells.map(_filled)), place)
                absent = absent & ~hidden
            self._add("missing", absent, place)
            self._markers += words_in(cells, absent)
        if self._takers["other"] is not None:
            self._count_unlisted(answers, place)

    def notes(self) -> Iterator[str]:
        column = repr(self._question.column)
        for kind, count in self._kinds.items():
            place, label = self._first[kind, ""], quoted(self._takers.get(kind))
            note = _note(kind, count, rows=self._rows, column=column, place=place, label=label)
            if kind == "missing" and self._markers:
                note += f" {markers_note(self._markers)}"
            yield note
        other = self._takers["other"]
        typos = (
            _note(
                "typo",
                count,
                text=self.shown(text),
                place=self._first["spelling", text],
                label=quoted(other),
                close=quoted(close),
            )
            for text, count in self._spellings.most_common()
            if (close := self._typo_of(text)) not in (None, other)
        )
        yield from islice(typos, 5)

    def shown(self, cell: Any) -> str:
        parts = cell if isinstance(cell, tuple) else (cell,)  # Ticks from several columns.
        return quoted(excerpt("; ".join(map(cell_text, parts)), self.labels))

    def hint(self, cell: Any, answer: Any) -> str:
        """What to say of an answer that is not declared."""
        if self._categories is None:
            return ""
        text = next(iter(self._unlisted(answer)), "")
        is_part = text and text != cell_text(cell).strip() and isinstance(answer, frozenset)
        part = say("reading.part", text=self.shown(text)) + " " if is_part else ""
        if close := self._typo_of(text):
            return f"{part}Did you mean {quoted(close)}? "
        if self._categories.are_yes_no:
            return "Write yes or no. "
        shown = f", labelled {listing(self._question.labels)}" if self._question.labels else ""
        return f"{part}{'The categories' if part else 'They'} are {listing(self.labels)}{shown}. "

    def _add(self, kind: str, rows: NDArray[np.bool_], place: Callable[[int], str]) -> None:
        if count := int(np.count_nonzero(rows)):
            self._kinds[kind] += count
            self._first.setdefault((kind, ""), place(int(rows.argmax())))

    def _count_unlisted(self, answers: Column, place: Callable[[int], str]) -> None:
        values, indices = answers.dictionary()
        unlisted = [*map(self._unlisted, values)]
        if not any(unlisted):
            return
        self._add("other", np.array([*map(bool, unlisted)])[indices], place)
        counts = np.bincount(indices, minlength=len(values)).tolist()
        for index, texts in enumerate(unlisted):
            for text in texts if counts[index] else ():
                if text not in self._spellings and len(self._spellings) < _MOST_SPELLINGS:
                    self._first["spelling", text] = place(int(np.argmax(indices == index)))
                if ("spelling", text) in self._first:
                    self._spellings[text] += counts[index]

    def _unlisted(self, answer: Any) -> list[str]:
        """The parts of an answer that are no category. A tick-all answer is a set of options."""
        if self._categories is None or answer is None:
            return []
        parts = answer if isinstance(answer, tuple | frozenset) else (answer,)
        return sorted(cell_text(part) for part in parts if self._categories.find(part) is None)

    def _typo_of(self, text: str) -> str | None:
        yes_no = self._categories is not None and self._categories.are_yes_no
        return typo_of(text[:1000], ("yes", "no") if yes_no else self._names.values())


def words_in(cells: Column, rows: NDArray[np.bool_]) -> Counter[str]:
    """How often each text stands in these rows."""
    found: Counter[str] = Counter()
    if cells.indices is not None:
        for index, count in zip(*np.unique(cells.indices[rows], return_counts=True), strict=True):
            if not is_blank(cell := cells.values[index]):
                found[cell_text(cell).strip()] += int(count)
    return found


def markers_note(words: Counter[str]) -> str:
    """All the words, and not just the commonest: the rare one may be the real answer."""
    shown = [f"{quoted(excerpt(word))} ({count:,})" for word, count in words.most_common(30)]
    return say("reading.markers", words=", ".join(shown))


def _filled(cell: Any) -> Any:
    return None if is_blank(cell) else cell


def _absent(answers: Column) -> NDArray[np.bool_]:
    if answers.indices is None:  # Numbers, perhaps all distinct.
        return np.isnan(np.asarray(answers.values, float))
    return np.array([value is None for value in answers.values], bool).take(answers.indices)


def _note(kind: str, count: int, **figures: Any) -> str:
    key = f"reading.answers.{'typos' if kind == 'typo' and count > 1 else kind}"
    return say(key, n=count, more=count - 1, **figures)
