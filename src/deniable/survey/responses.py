"""Randomizing a table of answers to a survey, and the submissions that come of it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deniable.bulk import bits
from deniable.bulk.bits import Rows
from deniable.bulk.columns import Column, Frame, as_column
from deniable.bulk.randomness import RandomSource
from deniable.bulk.remembering import batch_ledger, recall, repeated_reports
from deniable.bulk.sampling import uniform
from deniable.device.drawing import RANK_BYTES, asked_topic, question_topic
from deniable.device.errors import (
    InvalidValueError,
    UnknownKeyError,
    counted,
    listing,
    suggestion,
)
from deniable.device.joint import cell_of
from deniable.device.memory import Ledger, Memory
from deniable.device.repeated import Repeated
from deniable.mechanisms.repeated import round_name
from deniable.mechanisms.reports import Origin, Reports, trusted_reports
from deniable.render.catalogue import say
from deniable.render.frames import of_one_type
from deniable.survey.cell_names import named_units
from deniable.survey.expected import Expected
from deniable.survey.kept import for_pandas
from deniable.survey.mixing import mixed_blocks, refuse_links
from deniable.survey.preparing import prepare_columns
from deniable.survey.resolved import Question, ResolvedSurvey
from deniable.survey.spread import cells_in
from deniable.system.extras import require


@dataclass(frozen=True, eq=False, repr=False)
class SurveyReports:
    """Submissions to a survey, one to a row. `reports["sales"]` is one unit's `Reports`.

    With a shuffler, each unit has an order of its own, and a row is no one's submission.
    """

    survey: Any  # The `Survey`.
    _rows: int
    by_question: Mapping[str, Reports]  # For each of the survey's units.
    # With ask = "one", the position in `survey.alternatives` of the one that each row holds.
    drawn: NDArray[Any] | None = None
    # Columns carried beside the reports, in any form that pandas takes.
    kept: Mapping[str, Any] = field(default_factory=dict)

    @property
    def simulated(self) -> bool:
        return any(reports.simulated for reports in self.by_question.values())

    def to_pandas(self) -> Any:
        """A row for each submission, with decoded reports and any kept columns.

        A report that decodes to several values takes a column for each, named `question.label`.
        A table's cell joins the labels of its members, as in `Care+Female`.
        """
        pandas = require("pandas", "analysis")
        parts, units = [], named_units(self.survey)
        for name, reports in self.by_question.items():
            values, names = reports.decode(), [name]
            cells = units[name].labels if units[name].members else ()
            if cells and values.ndim == 1:
                values = np.array(cells, object)[values.astype(np.intp)]
            elif values.ndim == 2:
                labels = cells or getattr(reports.mechanism, "categories", ())
                labels = labels if len(labels) == values.shape[1] else range(values.shape[1])
                names = [f"{name}.{label}" for label in labels]
            elif values.dtype == object:
                values = np.array(of_one_type(values), object)
            parts.append(pandas.DataFrame(values, np.flatnonzero(self.holds(name)), names))
        columns = {name: for_pandas(name, cells) for name, cells in self.kept.items()}
        kept = pandas.DataFrame(columns, pandas.RangeIndex(self._rows))
        frame = pandas.concat([*parts, kept], axis=1).sort_index()
        if self.survey.shuffler:
            frame.attrs["notes"] = [str(say("shuffled.not_people"))]
        return frame

    def __getitem__(self, question: str) -> Reports:
        if question not in self.by_question:
            if question in self.survey.member_sizes:
                tables = [id for id, x in self.survey.tables.items() if question in x.members]
                raise UnknownKeyError(
                    f"{question!r} has no reports of its own: it is sent within {listing(tables)}. "
                    f"Its shares are dn.estimate(reports)[{question!r}]."
                )
            raise UnknownKeyError(
                f"There is no question {question!r}. {suggestion(question, self.by_question)}"
            )
        return self.by_question[question]

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_question)

    def __len__(self) -> int:
        return self._rows

    def __repr__(self) -> str:
        kind = "simulated submission" if self.simulated else "submission"
        mixed = ", mixed," if self.survey.shuffler else ""
        return f"<{counted(self._rows, kind)}{mixed} to {self.survey!r}>"

    def holds(self, question: str) -> NDArray[np.bool_]:
        """Which rows have a report for this unit."""
        if self.drawn is None or question in self.survey.always_sent:
            return np.ones(self._rows, bool)
        return np.equal(self.drawn, self.survey.alternatives.index(question))


def randomize_prepared(
    survey: ResolvedSurvey,
    prepared: Mapping[str, NDArray[Any]],
    source: RandomSource,
    *,
    memory: Memory | None = None,
    respondents: Any = None,
    round: object = None,
) -> SurveyReports:
    """Submissions from what `prepare_columns` returned.

    A survey with a repeated question needs `memory`, which is charged for all the questions or
    for none. Batches of one round must name it; `round_name(None)` makes up a name.
    """
    rows, repeats = len(next(iter(prepared.values()))), needs_memory(survey)
    named = round_of(survey, round)
    remembers = repeats or memory is not None or respondents is not None
    with (
        batch_ledger(memory, respondents, rows, source.simulated) if remembers else nullcontext()
    ) as ledger:
        drawn, reports = draw_units(survey, rows, source, ledger), {}
        for name, chosen, answers in answers_by_unit(survey, prepared, drawn):
            unit = survey.units[name]
            mechanism = unit.mechanism
            if ledger is None:
                data = mechanism.kernel.randomize(answers, source)
            else:
                places = np.arange(rows)[chosen].tolist()
                data = _charged(survey, unit, answers, source, ledger, places)
            reports[name] = trusted_reports(mechanism, data, Origin(source.simulated, named, name))
    return SurveyReports(survey, rows, reports, drawn)


def round_of(survey: ResolvedSurvey, round: object) -> str | None:
    """The name that reports carry. Where the same people answer again, they always have one."""
    asks_again = survey.budget_per == "round" or needs_memory(survey)
    return round_name(round) if asks_again or round is not None else None


def needs_memory(survey: ResolvedSurvey) -> bool:
    """Whether any question is a repeated one."""
    return any(isinstance(question.spec, Repeated) for question in survey.questions.values())


def answers_by_unit(
    survey: ResolvedSurvey, prepared: Mapping[str, NDArray[Any]], drawn: NDArray[Any] | None
) -> Iterator[tuple[str, Any, NDArray[Any]]]:
    """Each unit's id, the rows that send it, and their answers as its kernel takes them."""
    places = {name: place for place, name in enumerate(survey.alternatives)}
    for name, unit in survey.units.items():
        rows = np.flatnonzero(drawn == places[name]) if name in places else slice(None)
        if unit.members:
            codes = {member: prepared[member][rows].astype(np.intp) for member in unit.members}
            cells = cell_of(unit.members, survey.member_sizes, codes)
            yield name, rows, unit.encoder.prepare(cells)
        else:
            yield name, rows, prepared[name][rows]


def draw_units(
    survey: ResolvedSurvey, rows: int, source: RandomSource, ledger: Ledger | None = None
) -> NDArray[Any] | None:
    """The position of each row's unit among the alternatives, if there are any."""
    if not survey.alternatives:
        return None
    drawn = uniform(source, len(survey.alternatives), rows)
    if ledger is None:
        return drawn
    ranks = bits.integers_to_rows(drawn, RANK_BYTES)
    ranks = recall(ledger, asked_topic(survey), range(rows), None, ranks)
    return np.argsort(survey.alternatives)[bits.rows_to_integers(ranks)].astype(drawn.dtype)


def _charged(
    survey: ResolvedSurvey,
    question: Question,
    answers: NDArray[Any],
    source: RandomSource,
    ledger: Ledger,
    places: Sequence[int],
) -> Rows:
    """One question's reports, with their cost entered in the ledger."""
    topic = question_topic(survey, question)
    if isinstance(question.spec, Repeated):
        return repeated_reports(question.spec, answers, source, ledger, topic.name, places)
    if question.protect:
        ledger.charge(topic, places)
    return question.mechanism.kernel.randomize(answers, source)


def randomize_table(
    survey: ResolvedSurvey, table: Any, insecure_seed: int | None, **repeats: Any
) -> SurveyReports:
    """`repeats` are the keywords of `randomize_prepared`."""
    if survey.shuffler:
        refuse_links((), any(repeats.get(key) is not None for key in ("memory", "respondents")))
    prepared, source = prepare_table(survey, table), RandomSource(insecure_seed)
    reports = randomize_prepared(survey, prepared, source, **repeats)
    if survey.shuffler is None:
        return reports
    block = max(len(reports), survey.shuffler.crowd)
    (piles,) = mixed_blocks([reports.by_question], survey.shuffler, block, source)
    return SurveyReports(survey, len(reports), piles)


def prepare_table(survey: ResolvedSurvey, table: Any) -> dict[str, NDArray[Any]]:
    """Every question's checked answers, from a DataFrame, an Arrow table or a dict of columns."""
    frame = Frame(table)
    if frame.names and frame.names == list(range(len(frame.names))):
        raise InvalidValueError(
            "The table's columns are numbered from 0, and a survey file counts them from 1. "
            "Name them as the survey does, as in table.columns = range(1, table.shape[1] + 1)."
        )

    def column_of(question: Question) -> Column:
        cells = cells_in(frame, Expected.of(question))
        if isinstance(cells, list | tuple) or (isinstance(cells, np.ndarray) and cells.ndim == 1):
            cells = as_column(cells)  # In a table, a list has a cell for each person.
        return question.encoder.column(cells)

    return prepare_columns(survey.questions, column_of)
