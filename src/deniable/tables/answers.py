"""A survey's answers from a table, checked and ready to randomize."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deniable.bulk.columns import Column
from deniable.device.cells import cell_text, fold, is_blank
from deniable.device.domains.categories import Categories
from deniable.device.errors import AnswerError, InvalidValueError, listing, nearest
from deniable.render.catalogue import say
from deniable.survey.resolved import Question
from deniable.system.storage import PathLike
from deniable.tables import Batch, Expected, ReadOptions, open_table

_MOST_LABELS = 2000  # Past this many, looking for the nearest is slow and says little.
_MOST_SPELLINGS = 100  # How many distinct unlisted answers are compared with the labels.


def prepared_batches(
    path: PathLike,
    questions: Mapping[str, Question] | Iterable[Question],
    options: ReadOptions | None = None,
    *,
    keep: Sequence[str] = (),
    note: Callable[[str], None] | None = None,
    row_groups: range | None = None,
) -> Iterator[tuple[dict[str, NDArray[Any]], Batch]]:
    """For each batch of the table, what `prepare_cells` gives for each question, by its id.

    `keep` names more columns to read. Errors and notes quote cells, so they are for the person who
    holds the file. A bad answer can come after good batches: publish nothing before the end.
    """
    asked = list(questions.values() if isinstance(questions, Mapping) else questions)
    columns = [*(question.column for question in asked), *keep]
    readers = [_AnswerReader(question) for question in asked]
    expected = [reader.expected for reader in readers]
    with open_table(
        path, columns, options, note, expected=expected, row_groups=row_groups
    ) as table:
        for batch in table:
            yield {each.question.id: each.prepare(batch, table.name) for each in readers}, batch
        for reader in readers:
            for message in reader.notes():
                table.note(message)


class _AnswerReader:
    """Prepares one question's answers, batch after batch.

    It counts the cells that `missing` and `other` take in, since a misread file ends up there.
    """

    def __init__(self, question: Question) -> None:
        self.question = question
        categories: Categories | None = getattr(question.mechanism.decoder, "categories", None)
        self._categories = categories
        self.labels = () if categories is None else categories.labels[:_MOST_LABELS]
        labels, takes = list(map(str, self.labels)), question.spec.domain.kind
        self.expected = Expected(question.column, question.text, labels, takes)
        declared = question.mechanism if categories is None else categories
        self._takers = {kind: getattr(declared, kind, None) for kind in ("missing", "other")}
        self._noting = any(taker is not None for taker in self._takers.values())
        self._rows = 0
        self._kinds: Counter[str] = Counter()
        self._spellings: Counter[str] = Counter()  # Of unlisted answers.
        self._first: dict[tuple[str, str], str] = {}  # Places, by kind and by spelling.

    def prepare(self, batch: Batch, file: str) -> NDArray[Any]:
        """The steps of `prepare_cells`, taken apart because the notes need what lies between."""
        question = self.question
        cells = batch.column(question.column)
        try:
            answers = question.rules.read(question.mechanism, cells)
            prepared = question.mechanism.encoder.encode(answers)
        except AnswerError as error:
            cell = cells[error.position]
            answer = "The answer" if is_blank(cell) else f"The answer {_quoted(cell)}"
            hint = self._hint(answers[error.position]) if "declared" in error.problem else ""
            raise InvalidValueError(
                f"{file}, {batch.place(error.position)}: {answer} "
                f"in column {question.column!r} {error.problem}. {hint}{error.fix}"
            ) from None
        if self._noting:
            self._count(answers, batch.place)
        return prepared

    def notes(self) -> Iterator[str]:
        column = repr(self.question.column)
        for kind, count in self._kinds.items():
            place, label = self._first[kind, ""], repr(self._takers[kind])
            yield _note(kind, count, rows=self._rows, column=column, place=place, label=label)
        other = self._takers["other"]
        typos = (
            _note(
                "typo",
                count,
                text=_quoted(text),
                place=self._first["spelling", text],
                label=repr(other),
                close=repr(close),
            )
            for text, count in self._spellings.most_common()
            if (close := self._nearest(text)) not in (None, other)
        )
        yield from islice(typos, 5)

    def _count(self, answers: Column, place: Callable[[int], str]) -> None:
        self._rows += len(answers)
        if answers.indices is None and self._categories is None:  # Numbers, perhaps all distinct.
            answers = Column([0, None], np.isnan(np.asarray(answers.values, float)).view(np.uint8))
        values, indices = answers.dictionary()
        taken = {
            index: texts
            for index, value in enumerate(values)
            if (texts := self._unlisted(value)) or value is None
        }
        if not taken:
            return
        counts = np.bincount(indices, minlength=len(values)).tolist()
        for index, texts in taken.items():
            if not counts[index]:
                continue
            kind = "other" if texts else "missing"
            self._kinds[kind] += counts[index]
            room = len(self._spellings) < _MOST_SPELLINGS
            texts = [text for text in texts if room or text in self._spellings]
            self._spellings.update(dict.fromkeys(texts, counts[index]))
            for key in [(kind, ""), *(("spelling", text) for text in texts)]:
                if key not in self._first:
                    self._first[key] = place(int(np.argmax(indices == index)))

    def _unlisted(self, answer: Any) -> list[str]:
        """The parts of an answer that are no category. A tick-all answer is a tuple of options."""
        if self._categories is None or answer is None:
            return []
        parts = answer if isinstance(answer, tuple) else (answer,)
        return [cell_text(part) for part in parts if self._categories.find(part) is None]

    def _nearest(self, text: str) -> str | None:
        yes_no = self._categories is not None and self._categories.are_yes_no
        labels = ("yes", "no") if yes_no else self.labels
        by_folded = {fold(label): label for label in labels if isinstance(label, str)}
        text = fold(text[:200])
        # A spreadsheet turns 007 into 7.
        padded = (word for word in by_folded if word.isdigit() and word.lstrip("0") == text)
        close = next(padded, None) or nearest(text, by_folded)
        return None if close is None else by_folded[close]

    def _hint(self, answer: Any) -> str:
        if self._categories is None:
            return ""
        if (texts := self._unlisted(answer)) and (close := self._nearest(texts[0])):
            return f"Did you mean {close!r}? "
        if self._categories.are_yes_no:
            return "Write yes or no. "
        return f"They are {listing(self.labels)}. "


def _note(kind: str, count: int, **figures: Any) -> str:
    key = f"reading.{'answer' if count == 1 else 'answers'}.{kind}"
    return say(key, n=count, more=count - 1, **figures)


def _quoted(cell: Any) -> str:
    text = cell_text(cell)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")
