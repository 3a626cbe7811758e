"""Trying a collection on answers that you already have."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from deniable.bulk.randomness import RandomSource
from deniable.bulk.sampling import uniform
from deniable.device.errors import InvalidValueError
from deniable.device.exact import whole_number
from deniable.estimation.base import BaseEstimate, heading_of, with_truth
from deniable.estimation.estimate import Estimate
from deniable.estimation.number import mean_on_scale
from deniable.mechanisms.base import Mechanism
from deniable.mechanisms.categorical import CategoricalMechanism
from deniable.mechanisms.repeated import trial_reports
from deniable.mechanisms.reports import Origin
from deniable.mechanisms.tally import Tally, with_origin
from deniable.render import display
from deniable.render.catalogue import plain, say
from deniable.render.tables import Displayed, Table
from deniable.results.estimator import Estimator
from deniable.results.groups import Finding
from deniable.survey.resolved import Question
from deniable.survey.survey import Survey

Simulations: TypeAlias = dict[str, "Simulation"]  # By question.

_MOST_SUMS = 1 << 25  # Every run's tally is held at once.
_BATCH_BYTES = 1 << 24


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Displayed):
    """The same people, randomized afresh in each of `repeat` runs, beside the truth."""

    mechanism: Mechanism
    _tallies: Sequence[Tally]
    _truth: Counter[Any]
    _estimator: Estimator = field(default_factory=Estimator)
    _question: Question | None = None

    @property
    def n(self) -> int:
        return self._tallies[0].n

    @property
    def repeat(self) -> int:
        return len(self._tallies)

    @cached_property
    def estimate(self) -> Any:
        """The first run's estimate, which shows the truth beside each figure."""
        return self._estimate(self._tallies[0])

    @property
    def error(self) -> float:
        """The root mean squared error of a share, or of the mean on its scale, over all runs."""
        return math.sqrt(self._scores[0])

    @property
    def expected_error(self) -> float:
        """What theory gives for `error`: exactly over categories, and at most for other types."""
        if not self.mechanism.spec.protects:
            return 0.0
        if isinstance(mechanism := self.mechanism, CategoricalMechanism):
            return math.sqrt(mechanism.decoder.total_variance() / mechanism.decoder.k / self.n)
        return math.sqrt(mechanism.decoder.worst_variance() / self.n)

    @property
    def coverage(self) -> float:
        """The fraction of intervals that held the truth."""
        return self._scores[1]

    def to_dict(self) -> dict[str, Any]:
        """The estimate's JSON entry, with the measured accuracy if there are several runs."""
        return plain(self._finding().entry())

    def plot(self, ax: Any = None) -> Any:
        """Draw the first run beside the truth, and return the Matplotlib axes."""
        return self.estimate.plot(ax)

    def _merged(self, other: "Simulation") -> "Simulation":
        """The simulation of both groups of people."""
        truth = self._truth.copy()
        truth.update(other._truth)
        tallies = [a + b for a, b in zip(self._tallies, other._tallies, strict=True)]
        return replace(self, _tallies=tallies, _truth=truth)

    def _estimate(self, tally: Tally) -> BaseEstimate:
        return with_truth(self._estimator.estimate(tally, self._question), self._truth)

    @cached_property
    def _scores(self) -> tuple[float, float]:
        squared = covered = figures = 0.0
        for tally in self._tallies:
            truth, value, low, high = self._figures(self._estimate(tally))
            squared += float(np.sum((value - truth) ** 2))
            covered += float(np.sum((low <= truth) & (truth <= high)))
            figures += len(truth)
        return (squared / figures, covered / figures) if figures else (math.nan, math.nan)

    def _figures(self, estimate: Any) -> Iterable[NDArray[np.float64]]:
        """True values, estimates, lower bounds and upper bounds."""
        if isinstance(estimate, Estimate):
            truth = np.array([self._truth[label] for label in estimate.categories]) / self.n
            return truth, estimate.shares, estimate.low, estimate.high
        if not (answered := self._truth["answered"]):
            return np.empty((4, 0))
        return np.array([[self._truth["sum"] / answered, *mean_on_scale(estimate)]]).T

    def _accuracy(self) -> dict[str, Any]:
        measured = not math.isnan(self.error)
        return {
            "repeat": self.repeat,
            "error": self.error if measured else None,
            "expected_error": self.expected_error,
            "coverage": self.coverage if measured else None,
        }

    def _finding(self) -> Finding:
        if self.repeat == 1:
            return Finding(self.estimate)
        return Finding(self.estimate, [self._accuracy_note()], more={"accuracy": self._accuracy()})

    def _accuracy_note(self) -> str:
        if math.isnan(self.error):
            return say("simulation.nothing_found", runs=self.repeat)
        of, scale = ("share", 100) if isinstance(self.estimate, Estimate) else ("mean", 1)
        if getattr(self.mechanism, "scale", None) == "log":
            of = "log_mean"
        theory = f"{scale * self.expected_error:.3g}"
        if not isinstance(self.mechanism, CategoricalMechanism):
            theory = say("simulation.at_most", theory=theory)
        if self._estimator.consistent:
            theory = say("simulation.unadjusted", theory=theory)
        return say(
            "simulation.accuracy",
            runs=self.repeat,
            error=say(f"simulation.of_{of}", error=f"{scale * self.error:.3g}"),
            theory=theory,
            coverage=f"{self.coverage:.1%}",
        )

    def as_tables(self) -> Sequence[Table]:
        entry = self._finding().entry(display.MOST_ROWS)
        return [display.question_table(say("simulation.title"), entry, heading_of(self.estimate))]


def simulate(
    mechanism: Mechanism, answers: Any, *, repeat: int = 1, insecure_seed: int | None = None
) -> Simulation:
    """Randomize true answers, estimate, and compare with the truth, `repeat` times over."""
    if not isinstance(mechanism, Mechanism):
        raise InvalidValueError(
            "simulate takes a mechanism first, as in simulate(choose(labels, epsilon=1), answers)."
        )
    prepared = mechanism.encoder.prepare(answers)
    if not len(prepared):
        raise InvalidValueError("There are no answers to simulate. Give at least one.")
    return simulate_prepared(mechanism, prepared, repeat, RandomSource(insecure_seed))


def simulate_prepared(
    mechanism: Mechanism, prepared: NDArray[Any], repeat: int, source: RandomSource
) -> Simulation:
    """Simulate one batch. No report is kept, so memory does not grow with the batch."""
    repeat = whole_number(
        repeat, "repeat", 1, max(1, _MOST_SUMS // (mechanism.kernel.tally_size + 64))
    )
    step = max(1, _BATCH_BYTES // mechanism.spec.width)
    blocks = [prepared[start : start + step] for start in range(0, len(prepared), step)]
    tallies = [
        mechanism.aggregate(trial_reports(mechanism, block, source) for block in blocks)
        for _ in range(repeat)
    ]
    marked = [with_origin(tally, Origin(simulated=True)) for tally in tallies]
    return Simulation(mechanism, marked, mechanism.decoder.truth(prepared))


def simulate_batch(
    survey: Survey, prepared: Mapping[str, NDArray[Any]], repeat: int, source: RandomSource
) -> Simulations:
    """With ask = "one", each person's question is drawn once and kept for every run."""
    rows = len(next(iter(prepared.values())))
    drawn = uniform(source, len(prepared), rows) if survey.ask == "one" else None
    found = {}
    for place, (name, question) in enumerate(survey.questions.items()):
        answers = prepared[name] if drawn is None else prepared[name][drawn == place]
        found[name] = simulate_prepared(question.mechanism, answers, repeat, source)
    return found


def merge_simulations(first: Simulations, second: Simulations) -> Simulations:
    return {name: first[name]._merged(second[name]) for name in first}
