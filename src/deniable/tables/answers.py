"""A survey's answers from a table, checked and ready to randomize."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deniable.bulk.columns import Column
from deniable.device.cells import Unclear, is_blank
from deniable.device.errors import AnswerError, InvalidValueError
from deniable.render.catalogue import say
from deniable.survey.preparing import Questions, blanked, hidden_rows
from deniable.survey.resolved import Question
from deniable.survey.value_labels import Replacements
from deniable.system.storage import PathLike
from deniable.tables import Batch, Expected, ReadOptions, open_table
from deniable.tables.advice import with_flags
from deniable.tables.answer_log import AnswerLog


class BadAnswerError(InvalidValueError):
    """One cell of a file cannot be randomized. The message ends with how to put that right."""


def prepared_batches(
    path: PathLike,
    questions: Questions | Iterable[Question],
    options: ReadOptions | None = None,
    *,
    keep: Sequence[str] = (),
    note: Callable[[str], None] | None = None,
    row_groups: range | None = None,
) -> Iterator[tuple[dict[str, NDArray[Any]], Batch]]:
    """For each batch of the table, what `prepare_columns` gives.

    `keep` names more columns to read. Errors and notes quote cells, so they are for the person who
    holds the file. A bad answer can come after good batches: publish nothing before the end.
    """
    asked = list(questions.values() if isinstance(questions, Mapping) else questions)
    by_id = {question.id: question for question in asked}
    columns = [*(question.column for question in asked), *keep]
    readers = [_AnswerReader(question, options or ReadOptions()) for question in asked]
    expected = [reader.expected for reader in readers]
    with open_table(
        path, columns, options, note, expected=expected, row_groups=row_groups
    ) as table:
        for batch in table:
            prepared: dict[str, NDArray[Any]] = {}
            for reader in readers:
                hidden = hidden_rows(reader.question, by_id, prepared)
                prepared[reader.question.id] = reader.prepare(batch, hidden, table.name)
            yield prepared, batch
        for reader in readers:
            reader.check(table.name)
        for reader in readers:
            for message in reader.notes():
                table.note(message)


class _AnswerReader:
    """Prepares one question's answers, batch after batch."""

    def __init__(self, question: Question, options: ReadOptions) -> None:
        self.question = question
        self._as_is = options.as_is
        self._reader = question.rules.reader(question.encoder, options.as_is, options.ticks)
        self._replacements: Replacements | None = None
        self._log = AnswerLog(question)
        self.expected = Expected.of(question)

    def prepare(self, batch: Batch, hidden: NDArray[np.bool_] | None, file: str) -> NDArray[Any]:
        """The steps of `prepare_columns`, taken apart because the notes need what lies between."""
        question = self.question
        written = batch.column(question.column)
        cells = blanked(question, self._cells(batch, written), hidden)
        answers = self._reader.read(cells)
        try:
            prepared = question.encoder.encode(answers)
        except AnswerError as error:
            row = error.position
            cell = written[row] if isinstance(cells[row], Unclear | None) else cells[row]
            answer = "The answer" if is_blank(cell) else f"The answer {self._log.shown(cell)}"
            hint = self._log.hint(cell, answers[row]) if "declared" in error.problem else ""
            raise BadAnswerError(
                f"{file}, {batch.place(row)}: {answer} in column {question.column!r} "
                f"{error.problem}. {hint}{with_flags(error.fix)}"
            ) from None
        self._log.count(written, answers, hidden, batch.place)
        return prepared

    def check(self, file: str) -> None:
        """Refuse a column whose cells were each clear, but do not go together."""
        if doubt := self._reader.doubt():
            first, second = map(self._log.shown, doubt.examples)
            raise InvalidValueError(
                f"{file}: The column {self.question.column!r} {doubt.why.problem}, as in {first} "
                f"and {second}. {with_flags(doubt.why.fix)}"
            )

    def notes(self) -> Iterator[str]:
        column = repr(self.question.column)
        for key, cell in self._reader.remarks():
            yield say(f"reading.ticks.{key}", column=column, cell=self._log.shown(cell))
        yield from self._log.notes()

    def _cells(self, batch: Batch, written: Column) -> Column:
        question = self.question
        if (coded := batch.coded(question.column)) is None:
            return written
        if self._replacements is None:
            labels = coded.labels.labels
            self._replacements = question.rules.relabel(question, labels, self._as_is)
        return coded.labels.applied(coded.claim(), self._replacements)
