"""What `deniable simulate` is asked to try, checked before any data is read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any

from deniable.bulk.randomness import RandomSource
from deniable.device.errors import InvalidValueError, one_of
from deniable.device.exact import checked_epsilon, whole_number
from deniable.estimation.intervals import check_confidence
from deniable.estimation.shares import lower_bound
from deniable.mechanisms import choose
from deniable.mechanisms.base import Mechanism
from deniable.mechanisms.numeric import Numeric
from deniable.mechanisms.strings import Strings
from deniable.planning.observed import MISSING, Observed
from deniable.planning.simulation import Simulation, simulate_prepared
from deniable.render import display
from deniable.render.catalogue import look_up, say
from deniable.render.epsilon import epsilon_text
from deniable.render.tables import Printout, Table
from deniable.results.estimator import Estimator
from deniable.results.model import Results
from deniable.survey.resolved import Question
from deniable.survey.survey import Survey
from deniable.system.progress import Progress

_COMPARED_EPSILONS = (0.5, 1.0, 2.0, 4.0)
_COMPARED_RUNS = 50


@dataclass(frozen=True)
class Trial:
    column: str | None
    epsilons: Sequence[float]
    mechanism: str
    p: str | None
    q: str | None
    low: float | None
    high: float | None
    max_length: int | None
    survey: Path | None
    compare: bool
    repeat: int | None
    confidence: float
    interval: str
    consistent: bool
    insecure_seed: int | None
    plot: Path | None
    scheduler: str | None

    def __post_init__(self) -> None:
        check_confidence(self.confidence, self.interval)
        one_of(self.mechanism, "--mechanism", ("auto", *choose.NAMES))
        whole_number(self.runs, "--repeat", 1)
        for epsilon in self.epsilons:
            checked_epsilon(epsilon, "--epsilon")
        if (self.column is None) == (self.survey is None):
            raise InvalidValueError("Say what to ask: give --column, or else --survey.")
        kinds = {
            "--survey": self.survey is not None,
            "--compare": self.compare,
            "--low and --high": (self.low, self.high) != (None, None),
            "--max-length": self.max_length is not None,
            "--mechanism, --p and --q": (self.mechanism, self.p, self.q) != ("auto", None, None),
        }
        if len(given := [flags for flags, used in kinds.items() if used]) > 1:
            raise InvalidValueError(f"{given[0]} cannot go with {given[1]}. Remove one.")
        if (self.low is None) != (self.high is None):
            raise InvalidValueError("A number needs both --low and --high.")
        if len(self.epsilons) > (0 if self.survey else 1) and not self.compare:
            raise InvalidValueError(
                "The survey file gives the epsilons. Remove --epsilon."
                if self.survey
                else "Give one --epsilon, or add --compare."
            )

    @property
    def runs(self) -> int:
        default = _COMPARED_RUNS if self.compare else 1
        return default if self.repeat is None else self.repeat

    @property
    def estimator(self) -> Estimator:
        return Estimator(self.confidence, self.interval, self.consistent)

    def on_observed(self, observed: Observed, progress: Progress) -> Results | Printout:
        """Simulate from the counts of a column, so that the file is read only once."""
        if self.compare:
            epsilons = self.epsilons or _COMPARED_EPSILONS
            mechanisms = [m for e in epsilons for m in choose.candidates(observed.categories, e)]
        else:
            settings: Any = {"epsilon": next(iter(self.epsilons), None), "p": self.p, "q": self.q}
            mechanisms = [choose.named(self.mechanism, observed.categories, **settings)]
        source, found = RandomSource(self.insecure_seed), []
        for mechanism in mechanisms:
            blocks = observed.batches()
            parts = (simulate_prepared(mechanism, codes, self.runs, source) for codes in blocks)
            found.append(replace(reduce(Simulation._merged, parts), _estimator=self.estimator))
            progress(len(found) * found[0].n, len(found) / len(mechanisms))
        return (
            _comparison(found) if self.compare else Results({str(self.column): found[0]._finding()})
        )

    def declared(self, *, skips: bool = False) -> Survey | None:
        """The questions, unless their categories are to be read from the data.

        A number counts missing answers apart only with `skips`, since that costs some accuracy.
        """
        if self.survey is not None:
            return Survey.load(self.survey)
        if self.low is None and self.max_length is None:
            return None
        if not self.epsilons:
            raise InvalidValueError("No epsilon is given. Try --epsilon 2.")
        mechanism: Mechanism
        if self.max_length is not None:
            mechanism = Strings(
                epsilon=self.epsilons[0], max_length=self.max_length, missing=MISSING
            )
        else:
            settings: Any = {"epsilon": self.epsilons[0], "missing": MISSING if skips else None}
            mechanism = Numeric(self.low, self.high, **settings)  # type: ignore[arg-type]
        name = str(self.column)
        return Survey("simulation", {name: Question(name, name, mechanism.spec, name)})


def _comparison(simulations: Sequence[Simulation]) -> Printout:
    """Each simulation is of the same people, with a mechanism over the same categories."""
    first = simulations[0]
    k, n = first.mechanism.kernel.tally_size, first.n
    rows = [
        {
            "epsilon": math.ceil(round(1e6 * run.mechanism.epsilon, 6)) / 1e6,
            "mechanism": run.mechanism.spec.name,
            "report_bits": run.mechanism.report_bits,
            **run._accuracy.entry(run.expected_error),
            "least_error": math.sqrt(lower_bound(k, max(run.mechanism.epsilon, 0.001)) / k / n),
        }
        for run in simulations
    ]
    largest = max(row["error"] for row in rows)
    cells = [
        [
            epsilon_text(row["epsilon"]),
            display.mechanism_text(row["mechanism"]),
            f"{row['report_bits']:,}",
            *(f"{100 * row[key]:#.3g}" for key in ("error", "expected_error", "least_error")),
            f"{row['coverage']:.1%}",
            display.bar(row["error"], largest),
        ]
        for row in rows
    ]
    words = look_up("simulation.comparison")
    title = say("simulation.comparison.title", k=k, n=n, runs=first.repeat)
    table = Table(title, words["header"], cells, [words["legend"]], left=(1, 7))
    return Printout({"simulated": True, "n": n, "comparison": rows}, rows, [table])
