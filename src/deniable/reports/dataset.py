"""Submissions as a table of variables, a block of rows at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from deniable.bulk.columns import as_column
from deniable.render.catalogue import say
from deniable.reports.header import SIMULATED_COLUMN, round_column
from deniable.reports.variables import Form, Variable
from deniable.survey.responses import SurveyReports
from deniable.survey.survey import Survey

Block: TypeAlias = list[NDArray[Any]]  # The cells of each variable.

_BLOCK_CELLS = 1 << 20


@dataclass(frozen=True)
class Dataset:
    """The columns of an export: each unit's, the kept ones, the round, and any mark."""

    survey: Survey
    forms: Sequence[Form]
    kept: tuple[str, ...]
    has_rounds: bool
    simulated: bool

    @cached_property
    def variables(self) -> list[Variable]:
        return [*(each for form in self.forms for each in form.variables), *self.carried]

    @cached_property
    def carried(self) -> list[Variable]:
        """The variables that are no question's."""
        carried = [
            Variable(name, say("exchange.kept", name=name), "anything") for name in self.kept
        ]
        if self.has_rounds:
            name = round_column(self.survey, self.kept)
            carried.append(Variable(name, say("exchange.round"), "anything"))
        if self.simulated:
            carried.append(Variable(SIMULATED_COLUMN, say("exchange.simulated")))
        return carried

    def blocks(self, batch: SurveyReports, rounds: Any, round: str | None) -> Iterator[Block]:
        """The rows of one `round`, or all. `rounds` has each row's, unless the reports say it."""
        n, own = len(batch), next(iter(batch.by_question.values())).origin.round
        carried = [_objects(batch.kept.get(name), n) for name in self.kept]
        named = np.full(n, own, object) if rounds is None else _objects(rounds, n)
        carried += [named] * self.has_rounds + [np.full(n, float(batch.simulated))] * self.simulated
        wanted = np.arange(n) if round is None else np.flatnonzero(named == round)
        step = max(1, _BLOCK_CELLS // len(self.variables))
        for start in range(0, len(wanted), step):
            rows = wanted[start : start + step]
            answers = (cells for form in self.forms for cells in _cells(form, batch, rows))
            yield [*answers, *(column[rows] for column in carried)]


def _cells(form: Form, batch: SurveyReports, rows: NDArray[np.intp]) -> Iterator[NDArray[Any]]:
    """With a blank for whoever was asked another question."""
    name = form.question.id
    if batch.drawn is None:
        yield from form.cells(batch[name][rows])
        return
    holds = batch.holds(name)
    asked = holds[rows]
    for cells in form.cells(batch[name][np.flatnonzero(holds).searchsorted(rows[asked])]):
        spread = np.full(len(rows), None, cells.dtype)
        spread[asked] = cells
        yield spread


def _objects(column: Any, n: int) -> NDArray[Any]:
    """A source that lacks the column gets blanks."""
    if column is None:
        return np.full(n, None, object)
    values, indices = as_column(column).dictionary()
    return np.fromiter(values, object, len(values))[indices]
