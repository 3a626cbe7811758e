"""Trying a whole survey on answers that you already have.

With ask = "one", a question that is sent alone is compared with the people who drew it, and they
are the same in every run. A pooled figure rests on several tables' people, and so it estimates
everyone's shares. Those are its truth, and each run draws afresh who sends which table.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from deniable.bulk.randomness import RandomSource
from deniable.device.errors import InvalidValueError
from deniable.device.joint import cell_of
from deniable.estimation.base import with_truth
from deniable.estimation.joint.pooling import Names, margin
from deniable.mechanisms.base import Mechanism
from deniable.planning.accuracy import Accuracy
from deniable.planning.expected import ExpectedTables, pooled_figures
from deniable.planning.simulation import Simulation, checked_repeat, simulate_prepared
from deniable.render.catalogue import say
from deniable.results.estimator import Estimator
from deniable.results.groups import Finding
from deniable.results.joint import TableSums
from deniable.results.model import Results
from deniable.results.shuffled import Shuffled
from deniable.results.sums import Sum
from deniable.survey.responses import answers_by_unit, draw_units, prepare_table
from deniable.survey.survey import Survey


@dataclass(frozen=True, eq=False)
class SurveyRuns:
    """The same people's submissions, in each of several runs."""

    survey: Survey
    n: int = 0
    alone: Mapping[str, Simulation] = field(default_factory=dict)  # The questions in no table.
    runs: Sequence[TableSums] = ()
    truth: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # Each table's true counts.

    @classmethod
    def of_batch(
        cls, survey: Survey, prepared: Mapping[str, NDArray[Any]], repeat: int, source: RandomSource
    ) -> "SurveyRuns":
        n, tables = len(next(iter(prepared.values()))), survey.tables
        repeat = checked_repeat(repeat, (table.mechanism for table in tables.values()))
        alone, runs = {}, list[TableSums]()
        for _ in range(repeat if tables else 1):
            sums, drawn = {}, draw_units(survey, n, source)
            for name, _, answers in answers_by_unit(survey, prepared, drawn):
                mechanism = survey.units[name].mechanism
                if name not in tables and not runs:
                    alone[name] = simulate_prepared(mechanism, answers, repeat, source)
                elif name in tables and len(answers):
                    (tally,) = simulate_prepared(mechanism, answers, 1, source)._tallies
                    sums[name] = Sum.of_tally(tally)
            runs.append(TableSums(survey, sums))
        truth = {}
        for name, table in tables.items():
            codes = {member: prepared[member].astype(np.intp) for member in table.members}
            cells = cell_of(table.members, survey.member_sizes, codes)
            truth[name] = np.bincount(cells, minlength=len(table.spec.domain))
        return cls(survey, n, alone, runs, truth)

    def merged(self, other: "SurveyRuns") -> "SurveyRuns":
        """The runs of both groups of people."""
        if not (self.n and other.n):
            return self if self.n else other
        return SurveyRuns(
            self.survey,
            self.n + other.n,
            {name: run._merged(other.alone[name]) for name, run in self.alone.items()},
            [a + b for a, b in zip(self.runs, other.runs, strict=True)],
            {name: counts + other.truth[name] for name, counts in self.truth.items()},
        )

    def results(self, estimator: Estimator) -> Results:
        """The first run beside the truth, for all that anyone was asked in it."""
        survey, found = self.survey, dict(self._pooled(estimator)) if self.n else {}
        for name, run in self.alone.items():
            if run.n:
                shown = replace(run, _estimator=estimator, _question=survey.questions[name])
                found[name] = shown._finding()
        order = [*survey.questions, *survey.tables]
        mixed = self._shuffled()
        return Results({name: found[name].mixed(mixed) for name in order if name in found}, survey)

    def _shuffled(self) -> Shuffled | None:
        """What mixing these people would give. No count depends on the order."""
        shuffled, promised = Shuffled.of(self.survey, [self.n]), self.survey.shuffler
        if shuffled and promised and self.n < promised.crowd:
            caution = say("simulation.small_crowd", n=self.n, crowd=promised.crowd)
            return replace(shuffled, cautions=(caution,))
        return shuffled

    def _pooled(self, estimator: Estimator) -> Iterator[tuple[str, Finding]]:
        survey, first = self.survey, self.runs[0]
        figures = {name: x for name, x in pooled_figures(survey).items() if first.people(name)}
        truths = {name: self._true_counts(names) for name, names in figures.items()}
        accuracies = self._measured(estimator, truths) if len(self.runs) > 1 else {}
        expected = ExpectedTables(survey, {name: x / self.n for name, x in self.truth.items()})
        for name, names in figures.items():
            estimate: Any = estimator.pooled(first, name)
            counts = (truths[name] * estimate.n / self.n).tolist()
            estimate = with_truth(estimate, dict(zip(estimate.categories, counts, strict=True)))
            notes = [say("simulation.scaled_truth", n=estimate.n)] * (estimate.n < self.n)
            if name in accuracies:
                theory = math.sqrt(expected.among_these(names) / self.n)
                adjusted = bool(estimator.consistent)
                yield name, accuracies[name].finding(estimate, theory, notes, adjusted=adjusted)
            else:
                yield name, Finding(estimate, notes)

    def _true_counts(self, names: Names) -> NDArray[Any]:
        table = next(x for x in self.survey.tables.values() if set(names) <= set(x.members))
        shape = [self.survey.member_sizes[member] for member in table.members]
        return margin(self.truth[table.id].reshape(shape), table.members, names).ravel()

    def _measured(
        self, estimator: Estimator, truths: Mapping[str, NDArray[Any]]
    ) -> dict[str, Accuracy]:
        found = dict.fromkeys(truths, Accuracy())
        for run in map(replace, self.runs):  # A copy, so that what it works out is not kept.
            for name in filter(run.people, truths):
                x: Any = estimator.pooled(run, name)
                found[name] += Accuracy.of_run(truths[name] / self.n, x.shares, x.low, x.high)
        return found


@overload
def simulate(
    mechanism: Survey, answers: Any, *, repeat: int = 1, insecure_seed: int | None = None
) -> Results: ...
@overload
def simulate(
    mechanism: Mechanism, answers: Any, *, repeat: int = 1, insecure_seed: int | None = None
) -> Simulation: ...
def simulate(
    mechanism: Mechanism | Survey,
    answers: Any,
    *,
    repeat: int = 1,
    insecure_seed: int | None = None,
) -> Simulation | Results:
    """Randomize true answers, estimate, and compare with the truth, `repeat` times over.

    A `Survey` in place of the mechanism takes a table of answers, and gives results.
    """
    if not isinstance(mechanism, Mechanism | Survey):
        raise InvalidValueError(
            "simulate takes a mechanism first, as in simulate(choose(labels, epsilon=1), answers), "
            "or a survey, as in simulate(Survey.load(path), table)."
        )
    source = RandomSource(insecure_seed)
    if isinstance(mechanism, Survey):
        runs = SurveyRuns.of_batch(mechanism, prepare_table(mechanism, answers), repeat, source)
        if runs.n:
            return runs.results(Estimator())
    elif len(prepared := mechanism.encoder.prepare(answers)):
        return simulate_prepared(mechanism, prepared, repeat, source)
    raise InvalidValueError("There are no answers to simulate. Give at least one.")
