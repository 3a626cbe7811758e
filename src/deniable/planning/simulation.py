"""Trying a collection on answers that you already have."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deniable.bulk.randomness import RandomSource
from deniable.device.exact import whole_number
from deniable.estimation.base import BaseEstimate, heading_of, with_truth
from deniable.estimation.estimate import Estimate
from deniable.estimation.number import mean_on_scale
from deniable.mechanisms.base import Mechanism
from deniable.mechanisms.categorical import CategoricalMechanism
from deniable.mechanisms.repeated import trial_reports
from deniable.mechanisms.reports import Origin
from deniable.mechanisms.tally import Tally, with_origin
from deniable.planning.accuracy import Accuracy
from deniable.render import display
from deniable.render.catalogue import plain, say
from deniable.render.tables import Displayed, Table
from deniable.results.estimator import Estimator
from deniable.results.groups import Finding
from deniable.survey.resolved import Question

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
        return self._accuracy.error

    @property
    def expected_error(self) -> float:
        """What theory gives for `error`: exactly over categories, and at most for other types."""
        if not self.mechanism.spec.protects:
            return 0.0
        if isinstance(mechanism := self.mechanism, CategoricalMechanism):
            decoder = mechanism.decoder
            # An option of a tick-all question is estimated from a sample of these people.
            spread = sum(count / self.n * (1 - count / self.n) for count in self._truth.values())
            sampling = spread * (1 / decoder.asked_part - 1)
            return math.sqrt((decoder.total_variance() + sampling) / decoder.k / self.n)
        return math.sqrt(mechanism.decoder.worst_variance() / self.n)

    @property
    def coverage(self) -> float:
        """The fraction of intervals that held the truth."""
        return self._accuracy.coverage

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

    def _figures(self, estimate: Any) -> Iterable[NDArray[np.float64]]:
        """True values, estimates, lower bounds and upper bounds."""
        if isinstance(estimate, Estimate):
            truth = np.array([self._truth[label] for label in estimate.categories]) / self.n
            return truth, estimate.shares, estimate.low, estimate.high
        if not (answered := self._truth["answered"]):
            return np.empty((4, 0))
        return np.array([[self._truth["sum"] / answered, *mean_on_scale(estimate)]]).T

    @cached_property
    def _accuracy(self) -> Accuracy:
        runs = (Accuracy.of_run(*self._figures(self._estimate(x))) for x in self._tallies)
        return sum(runs, Accuracy())

    def _finding(self) -> Finding:
        if self.repeat == 1:
            return Finding(self.estimate)
        of = "share" if isinstance(self.estimate, Estimate) else "mean"
        return self._accuracy.finding(
            self.estimate,
            self.expected_error,
            of="log_mean" if getattr(self.mechanism, "scale", None) == "log" else of,
            at_most=not isinstance(self.mechanism, CategoricalMechanism),
            adjusted=bool(self._estimator.consistent),
        )

    def as_tables(self) -> Sequence[Table]:
        entry = self._finding().entry(display.MOST_ROWS)
        return [display.question_table(say("simulation.title"), entry, heading_of(self.estimate))]


def simulate_prepared(
    mechanism: Mechanism, prepared: NDArray[Any], repeat: int, source: RandomSource
) -> Simulation:
    """Simulate one batch. No report is kept, so memory does not grow with the batch."""
    repeat = checked_repeat(repeat, [mechanism])
    step = max(1, _BATCH_BYTES // mechanism.spec.width)
    blocks = [prepared[start : start + step] for start in range(0, len(prepared), step)]
    tallies = [
        mechanism.aggregate(trial_reports(mechanism, block, source) for block in blocks)
        for _ in range(repeat)
    ]
    marked = [with_origin(tally, Origin(simulated=True)) for tally in tallies]
    return Simulation(mechanism, marked, mechanism.decoder.truth(prepared))


def checked_repeat(repeat: int, mechanisms: Iterable[Mechanism]) -> int:
    sums = sum(mechanism.kernel.tally_size + 64 for mechanism in mechanisms)
    return whole_number(repeat, "repeat", 1, max(1, _MOST_SUMS // max(sums, 1)))
