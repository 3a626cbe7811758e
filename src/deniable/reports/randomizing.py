"""From a table of true answers to a report file, a batch at a time."""

import os
import sqlite3
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, TypeAlias

from numpy.typing import NDArray

from deniable.bulk.columns import Column
from deniable.bulk.randomness import RandomSource
from deniable.bulk.remembering import respondent_names
from deniable.device.cells import fold
from deniable.device.errors import AnswerError, InvalidValueError
from deniable.device.memory import Memory
from deniable.render.catalogue import say
from deniable.reports.header import ROUND
from deniable.reports.ordering import Order
from deniable.reports.writer import ReportWriter, group_rows
from deniable.survey.loading import report_file_header
from deniable.survey.mixing import mixed_blocks, refuse_links
from deniable.survey.responses import SurveyReports, randomize_prepared
from deniable.survey.survey import Survey
from deniable.system.progress import Progress, no_progress
from deniable.system.storage import PathLike
from deniable.tables import Batch

Prepared: TypeAlias = Mapping[str, NDArray[Any]]

_REMEMBERED_ROWS = 1 << 15  # A memory holds Python objects for each row that it is given.


@dataclass(frozen=True, repr=False)
class Piece:
    """Consecutive submissions, and what their answers showed of the table's order."""

    reports: SurveyReports
    orders: Mapping[str, Order]
    progress: float | None


@dataclass(frozen=True)
class Randomizer:
    """What to do with each row. Building one checks that it gives no protected answer away."""

    survey: Survey
    keep: Sequence[str] = ()
    round: str | None = None
    memory: Memory | None = None  # For asking the same people again,
    respondent: str | None = None  # with the column of their ids.

    def __post_init__(self) -> None:
        if self.survey.shuffler:
            refuse_links(self.keep, self.respondent is not None)
        questions = self.survey.questions.values()
        protected = {fold(question.column): question for question in questions if question.protect}
        for name in self.keep:
            if exposed := protected.get(fold(name)):
                raise InvalidValueError(
                    f"The column {name!r} cannot be kept: it holds the true answers to the "
                    f"protected question {exposed.id!r}. Leave it out."
                )
            if fold(name) in map(fold, [*self.survey.questions, *self.survey.tables]):
                raise InvalidValueError(
                    f"The column {name!r} cannot be kept: a question's reports go under that name. "
                    "Leave it out, or rename one of them."
                )
            if fold(name) == ROUND and self.survey.collection.rounds:
                raise InvalidValueError(
                    f"The column {name!r} cannot be kept: this survey's rounds go under that name. "
                    "Randomize each round by itself, and name it with --round."
                )

    @property
    def other_columns(self) -> list[str]:
        """What to read besides the answers."""
        return [*self.keep] if self.respondent is None else [*self.keep, self.respondent]

    def _refuse_exposing(self, batch: Batch) -> None:
        """A name may stand for several columns. Which they are is known once they are read."""
        questions, holding = self.survey.questions.values(), batch.header.holding
        in_clear = [*self.keep, *(each.column for each in questions if not each.protect)]
        for name, question in product(in_clear, questions):
            if question.protect and holding(name) & holding(question.column):
                raise InvalidValueError(
                    f"The column {name!r} cannot go unprotected: it holds the true answers to the "
                    f"protected question {question.id!r}. Leave it out. If it is the first of "
                    "several under one header, --as-is reads it alone; if it is only named like "
                    "one of that question's options, rename it."
                )

    def pieces(
        self, batches: Iterable[tuple[Prepared, Batch]], source: RandomSource, file: str
    ) -> Generator[Piece]:
        """Randomize the batches of one table."""
        survey, memory = self.survey, self.memory
        protected = [name for name, question in survey.questions.items() if question.protect]
        step = group_rows(survey)
        step = step if memory is None else min(step, _REMEMBERED_ROWS)
        # The ids met so far. SQLite moves them to a scratch file when they grow many.
        with closing(sqlite3.connect("")) as seen:
            seen.execute("CREATE TABLE seen (name TEXT PRIMARY KEY) WITHOUT ROWID")
            for prepared, batch in batches:
                kept = {batch.header.title(name): batch.arrow(name) for name in self.keep}
                self._refuse_exposing(batch)
                people = None if self.respondent is None else batch.column(self.respondent)
                for start in range(0, len(batch), step):
                    rows = slice(start, start + step)
                    some = {name: answers[rows] for name, answers in prepared.items()}
                    try:
                        ids = None if people is None else _new_ids(people, rows, seen)
                        reports = randomize_prepared(
                            survey, some, source, memory=memory, respondents=ids, round=self.round
                        )
                    except AnswerError as error:
                        raise InvalidValueError(
                            f"{file}, {batch.place(start + error.position)}: "
                            f"The answer {error.problem}. {error.fix}"
                        ) from None
                    yield Piece(
                        replace(reports, kept={name: kept[name][rows] for name in kept}),
                        {name: Order.of(some[name]) for name in protected},
                        batch.progress,
                    )


def _new_ids(people: Column, rows: slice, seen: sqlite3.Connection) -> list[str]:
    """The ids in these rows, which join those seen. Nobody may turn up twice."""
    cells = [people[row] for row in range(len(people))[rows]]
    names = respondent_names(cells, len(cells))
    before = seen.total_changes
    try:
        seen.executemany("INSERT INTO seen VALUES (?)", zip(names))
    except sqlite3.IntegrityError:
        raise AnswerError(
            seen.total_changes - before,
            "has the same respondent as an earlier one",
            "A round takes one answer from each person, so randomize each round by itself.",
        ) from None
    return names


def refuse_reports(paths: Iterable[PathLike]) -> None:
    """A question with `other` would take a report's bytes for an unlisted answer."""
    for path in filter(os.path.isfile, paths):
        try:
            report_file_header(path)
        except InvalidValueError:
            continue
        raise InvalidValueError(
            f"{path} is already a report file. Give a table of true answers, or turn these "
            "reports into estimates with `deniable estimate`."
        )


def refuse_to_replace(output: PathLike, force: bool, flag: str = "--force") -> None:
    if not force and os.path.isfile(output):
        raise InvalidValueError(
            f"{output} already exists. If it was published, a second run on the same people "
            f"doubles their epsilon. To replace it anyway, add {flag}."
        )


def publish(
    pieces: Iterable[Piece],
    survey: Survey,
    output: PathLike,
    force: bool,
    source: RandomSource,
    warn: Callable[[str], None],
    progress: Progress = no_progress,
) -> int:
    """Write the report file, which appears only after the last piece. Returns its rows.

    `source` orders the reports of a survey with a shuffler.
    """
    orders: dict[str, Order] = {}

    def submissions() -> Iterator[SurveyReports]:
        rows = 0
        for piece in pieces:
            yield piece.reports
            for name, order in piece.orders.items():
                orders[name] = orders[name] + order if name in orders else order
            progress(rows := rows + len(piece.reports), piece.progress)

    with ReportWriter(output, survey) as writer:
        for reports in _mixed(submissions(), survey, source) if survey.shuffler else submissions():
            writer.write(reports)
        if not writer.rows:
            raise InvalidValueError("The table has no rows of answers. Check the input.")
        refuse_to_replace(output, force)  # Another run may have finished meanwhile.
    is_one_block = survey.shuffler and len(reports) == writer.rows  # No order is left.
    for name, order in orders.items():
        if order.looks_sorted and not is_one_block:
            warn(say("reading.sorted", question=repr(name), path=output))
    return writer.rows


def _mixed(
    batches: Iterable[SurveyReports], survey: Survey, source: RandomSource
) -> Iterator[SurveyReports]:
    assert survey.shuffler
    block = max(group_rows(survey), survey.shuffler.crowd)
    for piles in mixed_blocks((x.by_question for x in batches), survey.shuffler, block, source):
        yield SurveyReports(survey, len(next(iter(piles.values()))), piles)
