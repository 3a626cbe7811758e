"""From a table of reports that were randomized elsewhere to submissions, a batch at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from deniable.bulk.bits import Rows
from deniable.bulk.columns import Column, matching_columns
from deniable.device.cells import cell_text, fold, is_blank
from deniable.device.errors import AnswerError, InvalidValueError, counted, listing
from deniable.mechanisms.repeated import round_name
from deniable.mechanisms.reports import Origin, trusted_reports
from deniable.render.catalogue import languages, say
from deniable.reports.cells import ReportCells
from deniable.reports.header import ROUND, SIMULATED_COLUMN
from deniable.survey.cell_names import bin_labels, named_units
from deniable.survey.expected import Expected
from deniable.survey.question_types import QuestionType
from deniable.survey.resolved import Question
from deniable.survey.responses import SurveyReports, needs_memory
from deniable.survey.survey import Survey
from deniable.tables import Batch

_Mask = NDArray[np.bool_]


class Importer:
    """Takes the rows that hold a whole submission, and counts the others."""

    def __init__(self, survey: Survey, keep: Sequence[str], round: str | None, as_is: bool) -> None:
        self._survey, self._keep, self._round = survey, keep, round
        self._has_rounds = bool(survey.collection.rounds) or needs_memory(survey)
        self._rounds_in_column = self._has_rounds and round is None
        self._units = named_units(survey)
        self._always = np.isin(list(self._units), survey.always_sent)
        self._columns = [
            ReportCells(unit, as_is=as_is, blank_is_answer=bool(always))
            for unit, always in zip(self._units.values(), self._always, strict=True)
        ]
        self._rows = self._incomplete = 0
        self._first_incomplete = ""
        self._blanks: Counter[str] = Counter()
        taken = [*survey.units, *self._own_columns, *[ROUND] * self._has_rounds]
        members = [survey.questions[id] for id in survey.member_sizes]
        for name in keep:
            if any(fold(name) in (fold(each.id), fold(each.column)) for each in members):
                raise InvalidValueError(
                    f"The column {name!r} cannot be kept: that question is sent only within "
                    "tables, so the column may hold its true answers. Leave it out of --keep."
                )
            if fold(name) in map(fold, taken):
                raise InvalidValueError(
                    f"The column {name!r} cannot be kept: a question's reports, or the rounds, go "
                    "under that name. Leave it out of --keep."
                )

    @property
    def columns(self) -> list[str]:
        """What to read of the table."""
        return [*self._own_columns, *self._keep]

    @property
    def expected(self) -> list[Expected]:
        """A table's id may have _ for +, as SPSS and Stata need, unless that is another name."""
        units = self._units.values()
        aliases = [unit.id.replace("+", "_") if unit.members else unit.id for unit in units]
        names = Counter(map(fold, [*aliases, *self.columns]))
        return [
            _expected(unit, alias if names[fold(alias)] == 1 else unit.id)
            for unit, alias in zip(units, aliases, strict=True)
        ]

    @property
    def _own_columns(self) -> list[str]:
        return [*(unit.column for unit in self._units.values()), *[ROUND] * self._rounds_in_column]

    def submissions(self, batch: Batch) -> Iterator[SurveyReports]:
        """The batch's whole rows, round by round."""
        data, filled = zip(*(_read(column, batch) for column in self._columns), strict=True)
        holds = np.array(filled)
        for round, rows in self._by_round(batch, self._whole_rows(holds, batch)):
            yield self._submissions(batch, data, holds, rows, round)

    def require_complete(self, file: str) -> None:
        """Call it after the last batch."""
        if self._incomplete:
            raise InvalidValueError(
                f"{file}: {self._lacking()} A blank cannot be counted as an answer, since it was "
                "not randomized. To leave out those rows whole, add --drop-incomplete."
            )

    def notes(self) -> Iterator[str]:
        if self._incomplete:
            yield f"{self._lacking()} {say('exchange.import.dropped', n=self._incomplete)}"
        for column in self._columns:
            if n := column.blank_answers:
                yield say("exchange.import.blank_answers", n=n, column=column.question.column)
        said = [each.question for each in self._columns if each.has_reports and not each.is_base64]
        if names := [question.id for question in said if question.protect]:
            yield say("exchange.import.as_said", questions=listing(names))

    def _lacking(self) -> str:
        blanks = ", ".join(f"{n:,} in {name!r}" for name, n in (+self._blanks).most_common(5))
        key = "incomplete" if self._survey.always_sent else "no_report"
        n, place = self._incomplete, self._first_incomplete
        lacking = say(f"exchange.import.{key}", n=n, rows=self._rows, place=place, blanks=blanks)
        if any(each.is_base64 and self._blanks[each.question.column] for each in self._columns):
            return f"{lacking} {say('exchange.import.perhaps_damaged')}"
        return lacking

    def _whole_rows(self, holds: _Mask, batch: Batch) -> _Mask:
        """`holds` has a row for each unit."""
        held, wanted = holds[~self._always].sum(axis=0), int(bool(self._survey.alternatives))
        if (held > wanted).any():
            row = int((held > wanted).argmax())
            raise InvalidValueError(
                f"{batch.file}, {batch.place(row)}: This row has {counted(held[row], 'report')}, "
                'and a survey with ask = "one" takes one from each person. Its epsilon does not '
                "hold for them. Leave the other cells empty, or check --survey."
            )
        whole: _Mask = (held == wanted) & holds[self._always].all(axis=0)
        self._refuse_skipping(holds, batch)
        if not (self._incomplete or whole.all()):
            self._first_incomplete = batch.place(int(whole.argmin()))
        self._rows += len(batch)
        self._incomplete += int((~whole).sum())
        for column, own, always in zip(self._columns, holds, self._always, strict=True):
            self._blanks[column.question.column] += int((~own if always else held == 0).sum())
        return whole

    def _refuse_skipping(self, holds: _Mask, batch: Batch) -> None:
        """A row that lacks only follow-ups may have taken a branch, so it cannot be dropped."""
        questions = list(self._units.values())
        if not (follows := np.array([_follows(self._survey, each) for each in questions])).any():
            return
        skipped = ~holds & holds[~follows].all(axis=0)
        if skipped.any():
            row, place = np.argwhere(skipped.T)[0].tolist()
            raise InvalidValueError(
                f"{batch.file}, {batch.place(row)}: The follow-up {questions[place].id!r} has no "
                "report. If it was skipped, the blank gives away an earlier answer, and without "
                "such rows the file would hold one branch only. Everyone must randomize it, as "
                "missing where it is hidden. Import with a survey that lacks this question, or, "
                "if these people only broke off, remove their rows."
            )

    def _by_round(self, batch: Batch, rows: _Mask) -> Iterator[tuple[str | None, _Mask]]:
        if not self._rounds_in_column:
            if self._has_rounds and _has_column(batch, ROUND):
                raise InvalidValueError(
                    f"{batch.file}: The column {ROUND!r} gives each row's round. Leave out --round."
                )
            yield self._round, rows
            return
        values, indices = batch.column(ROUND).dictionary()
        for index in np.unique(indices[rows]).tolist():
            own, cell = rows & (indices == index), values[index]
            try:
                name = round_name("" if is_blank(cell) else cell_text(cell).strip())
            except InvalidValueError:
                raise InvalidValueError(
                    f"{batch.file}, {batch.place(int(own.argmax()))}: The column {ROUND!r} must "
                    "name this row's round, in 1 to 100 characters. Correct it."
                ) from None
            yield name, own

    def _submissions(
        self, batch: Batch, data: Sequence[Rows], holds: _Mask, rows: _Mask, round: str | None
    ) -> SurveyReports:
        survey, simulated = self._survey, _has_column(batch, SIMULATED_COLUMN)
        reports = {
            name: trusted_reports(q.mechanism, own[rows & held], Origin(simulated, round, name))
            for (name, q), own, held in zip(survey.units.items(), data, holds, strict=True)
        }
        drawn = holds[~self._always].argmax(axis=0)[rows] if survey.alternatives else None
        kept = {batch.header.title(name): batch.arrow(name).filter(rows) for name in self._keep}
        return SurveyReports(survey, int(rows.sum()), reports, drawn, kept)


def _follows(survey: Survey, unit: Question) -> bool:
    """Whether it holds a question that an answer outside it may hide."""
    held = unit.members or (unit.id,)
    return any(parent not in held for id in held for parent in survey.questions[id].show_if)


def _expected(question: Question, alias: str) -> Expected:
    """An export names a column by its question's id. A protected report is never spread out."""
    expected = replace(Expected.of(question), alias=alias)
    return replace(expected, takes="text") if question.protect else expected


def _has_column(batch: Batch, name: str) -> bool:
    return bool(matching_columns(name, batch.header.names))


def _read(column: ReportCells, batch: Batch) -> tuple[Rows, _Mask]:
    try:
        return column.read(_cells(column.question, batch))
    except AnswerError as error:
        name = batch.header.names[batch.header.find(column.question.column)]
        raise InvalidValueError(
            f"{batch.file}, {batch.place(error.position)}: The cell in column {name!r} "
            f"{error.problem}. {error.fix}"
        ) from None


def _cells(question: Question, batch: Batch) -> Column:
    """An SPSS or Stata column has both codes and labels."""
    if (coded := batch.coded(question.column)) is None:
        return batch.column(question.column)
    # A report names a bin as it does any category, and never by a number that falls in it.
    rules = QuestionType if question.bins else question.rules
    bins = {text: name for tag in languages() for name, text in bin_labels(question, tag).items()}
    labels = {code: bins.get(text, text) for code, text in coded.labels.labels.items()}
    return coded.labels.applied(coded.claim(), rules.relabel(question, labels, False))
