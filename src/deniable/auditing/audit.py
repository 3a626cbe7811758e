"""Checking a privacy claim: exactly, and by running the randomizer and attacking what it sends."""

import math
import numbers
import reprlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, overload

import numpy as np

from deniable.auditing.central import CentralAudit, measured_rates
from deniable.auditing.findings import FALSE_ALARM, Audit, SurveyAudit, TableAudit
from deniable.auditing.game import Game, Score
from deniable.auditing.subjects import ONE_REPORT, Route, Subject
from deniable.bulk.randomness import RandomSource
from deniable.device.errors import InvalidValueError
from deniable.device.exact import whole_number
from deniable.mechanisms.base import Mechanism
from deniable.mechanisms.categorical import CategoricalMechanism
from deniable.mechanisms.repeated import Repeated
from deniable.render.catalogue import say
from deniable.render.epsilon import epsilon_text
from deniable.survey.survey import Survey
from deniable.system.progress import Progress, no_progress

TRIALS = 1_000_000
_FEWEST_TRIALS = 1000  # With fewer, even a gross fault could pass.
# `perturb` takes a vector for each answer. Past this many categories it gets fewer trials.
_WIDE_INPUT, _FEWEST_WIDE_TRIALS = 32, 200
# The one-report sampler is slow, so its trials are divided by this plus the bits of a report.
_ONE_REPORT_COST = 50
# It keeps `_FEWEST_TRIALS` while those fit in this many bits, and always enough for a plain leak.
_ONE_REPORT_BITS, _FEWEST_ONE_REPORT_TRIALS = 1 << 22, 50
_ONE_REPORT_SHARE = 0.05  # Small, so that the bound from the bulk samplers stays as tight.
_CENTRAL_SHARE = 0.1  # Of the false-alarm chance, for a shuffler's claim.


@overload
def audit(
    mechanism: Survey, *, trials: int = ..., insecure_seed: int | None = ...
) -> SurveyAudit: ...
@overload
def audit(
    mechanism: Mechanism | Callable[[Any], Any],
    *,
    trials: int = ...,
    epsilon: float | None = ...,
    answers: Iterable[Any] | None = ...,
    batch: bool = ...,
    insecure_seed: int | None = ...,
) -> Audit: ...
def audit(
    mechanism: Survey | Mechanism | Callable[[Any], Any],
    *,
    trials: int = TRIALS,
    epsilon: float | None = None,
    answers: Iterable[Any] | None = None,
    batch: bool = False,
    insecure_seed: int | None = None,
) -> Audit | SurveyAudit:
    """Check the epsilon of a mechanism, of a survey's questions and tables, or of a function.

    A function needs the `epsilon` that it claims and the `answers` to try. It takes one answer
    and returns what would be sent; with `batch=True` it takes a list and returns an output for
    each. For a mechanism, `epsilon` replaces the claim that it makes itself.

    The final test runs each of the two answers that are easiest to tell apart about `trials`
    times. A sound randomizer fails with a chance of at most 1e-6. `insecure_seed` makes the
    audit of a mechanism repeatable.
    """
    auditor = Auditor(trials, insecure_seed)
    if isinstance(mechanism, Mechanism | Survey) and (answers is not None or batch):
        raise InvalidValueError(
            "answers and batch are for auditing a function. Leave them out, or pass a function "
            "such as mechanism.randomize."
        )
    if isinstance(mechanism, Survey):
        if epsilon is not None:
            raise InvalidValueError("Each question of a survey states its epsilon. Leave it out.")
        return auditor.survey(mechanism)
    if isinstance(mechanism, Mechanism):
        claim = mechanism.epsilon if epsilon is None else _checked_claim(epsilon)
        return auditor.mechanism(mechanism, claim)
    if not callable(mechanism) or isinstance(mechanism, type):
        raise InvalidValueError(
            "audit takes a mechanism, a Survey or a function that randomizes one answer; got "
            f"a {type(mechanism).__name__}. For a survey file, pass Survey.load(path)."
        )
    claim = _checked_claim(epsilon)
    subject = Subject(mechanism, _checked_answers(answers), batch)
    name = getattr(mechanism, "__name__", type(mechanism).__name__)
    return auditor.judge(name, claim, None, {subject: auditor.play(subject, auditor.trials, 1)})


class Auditor:
    """Plays the games of one audit.

    Each game has a share of the false-alarm chance and of the progress. The shares add up to 1.
    """

    def __init__(
        self, trials: int, insecure_seed: int | None, progress: Progress = no_progress
    ) -> None:
        self.trials = whole_number(trials, "trials", _FEWEST_TRIALS)
        self._source, self._progress = RandomSource(insecure_seed), progress
        self._outputs, self._shared_out = 0, 0.0

    def survey(self, survey: Survey) -> SurveyAudit:
        protected = {name: q.mechanism for name, q in survey.units.items() if q.protect}
        # Units that are randomized alike run the same code, so one audit serves them all.
        # Tables can have dozens of sizes, and only two samplers, so their laws share the trials.
        laws = {(type(t.mechanism), t.mechanism) for t in survey.tables.values()}
        trials = dict.fromkeys(laws, max(self.trials // max(len(laws), 1), _FEWEST_TRIALS))
        distinct = dict.fromkeys((type(m), m) for m in protected.values())
        local = 1 - _CENTRAL_SHARE * bool(survey.shuffler)
        audits = {
            (kind, m): self.mechanism(m, m.epsilon, local / len(distinct), trials.get((kind, m)))
            for kind, m in distinct
        }
        central = None
        if survey.shuffler:
            false_alarm = FALSE_ALARM * _CENTRAL_SHARE / len(distinct)
            rates = {
                key: measured_rates(Route(key[1], "randomize", self._source), x.trials, false_alarm)
                for key, x in audits.items()
            }
            each = [rates[type(m), m] for m in protected.values()]
            central = CentralAudit.of(survey, survey.shuffler, each)
        found = {name: audits[type(m), m] for name, m in protected.items()}
        tables = {
            name: TableAudit(**vars(found.pop(name)), questions=t.members, cells=len(t.spec.domain))
            for name, t in survey.tables.items()
        }
        members = {name: survey.epsilon_of([name]) for name in survey.member_sizes}
        plain = tuple(name for name in survey.units if name not in protected)
        return SurveyAudit(
            survey.id, survey.epsilon, self.trials, found, plain, tables, members, central
        )

    def mechanism(
        self, mechanism: Mechanism, claim: float, share: float = 1, fewer: int | None = None
    ) -> Audit:
        most = fewer or self.trials
        routes = {Route(mechanism, "randomize", self._source): most}
        if isinstance(mechanism, CategoricalMechanism) and not isinstance(mechanism, Repeated):
            route = Route(mechanism, "perturb", self._source)
            affordable = max(most * _WIDE_INPUT // route.input_size, _FEWEST_WIDE_TRIALS)
            routes[route] = min(most, affordable)
        each = share * (1 - _ONE_REPORT_SHARE) / len(routes)
        scores = {route: self.play(route, trials, each) for route, trials in routes.items()}

        route, bits = Route(mechanism, ONE_REPORT, self._source), 8 * mechanism.spec.width
        fewest = min(max(_ONE_REPORT_BITS // bits, _FEWEST_ONE_REPORT_TRIALS), _FEWEST_TRIALS)
        trials = max(most // (_ONE_REPORT_COST + bits), fewest)
        scores[route] = self.play(route, trials, share * _ONE_REPORT_SHARE)
        return replace(
            self.judge(mechanism.spec.name, claim, mechanism.epsilon, scores), trials=most
        )

    def play(self, subject: Subject, trials: int, share: float) -> Score:
        before, done = self._outputs, self._shared_out
        self._shared_out += share

        def report(outputs: int, fraction: float | None) -> None:
            self._outputs = before + outputs
            self._progress(self._outputs, done + share * (fraction or 0))

        return Game(subject, trials, self._source, report).play(share * FALSE_ALARM)

    def judge(
        self, name: str, claim: float, exact: float | None, scores: Mapping[Any, Score]
    ) -> Audit:
        """The verdict on a claim, from the score against each subject."""
        subject, best = max(scores.items(), key=lambda scored: scored[1].lower_bound)
        answers = subject.answers[best.pair[0]], subject.answers[best.pair[1]]
        problems = []
        # A claim such as math.log(3) may be a last digit under the exact value, rounded up.
        if exact is not None and exact > claim * (1 + 1e-12):
            problems.append(say("audit.stored", exact=f"{exact:.10g}", claim=f"{claim:.10g}"))
        if best.lower_bound > claim:
            problems.append(_leak(subject, best, claim))
        first_of_kind: dict[str, str] = {}
        for subject in scores:
            first_of_kind = subject.problems | first_of_kind
        found = (*problems, *first_of_kind.values())
        return Audit(name, claim, exact, best.lower_bound, best.attack, answers, self.trials, found)


def _leak(subject: Subject, score: Score, claim: float) -> str:
    one, other = (reprlib.repr(subject.answers[place]) for place in score.pair)
    return say(
        "audit.leak",
        attack=score.attack,
        one=one,
        other=other,
        through=say("audit.through", method=subject.method) if isinstance(subject, Route) else "",
        right=score.right,
        guesses=score.guesses,
        rate=f"{score.right / score.guesses:.2%}",
        epsilon=epsilon_text(claim),
        allowed=f"{1 / (1 + math.exp(-claim)):.2%}",
    )


def _checked_claim(epsilon: Any) -> float:
    is_number = isinstance(epsilon, numbers.Real) and not isinstance(epsilon, bool)
    if is_number and 0 <= epsilon < math.inf:
        return float(epsilon)
    raise InvalidValueError(
        f"epsilon must be the privacy loss that is claimed, a number from 0 up; got {epsilon!r}. "
        "Write audit(function, epsilon=1, answers=[0, 1])."
    )


def _checked_answers(answers: Any) -> list[Any]:
    listed = isinstance(answers, Iterable) and not isinstance(answers, str | bytes | Mapping)
    items = list(answers) if listed else []
    # Compared as arrays, since an answer may be a vector.
    if all(np.array_equal(items[0], item) for item in items[1:]):
        raise InvalidValueError(
            "answers must list at least two different answers for the function to randomize, "
            "as in answers=[0, 1]. Include those that should be hardest to hide."
        )
    return items
