"""Which surveys a respondent's device agrees to answer."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from .errors import InvalidValueError, MismatchError
from .laws.projective import MAX_POINTS, Projective
from .memory import exceeds
from .repeated import Repeated
from .rounds import CALENDAR
from .survey import Survey

MAX_SUBMISSION_BYTES = 1 << 19
MAX_TRUSTED_DELTA = 1e-4  # With a greater one, a central epsilon promises too little to count.


@dataclass(frozen=True)
class Limits:
    survey_id: str
    max_epsilon: float
    lifetime_budget: float
    allow_unprotected: frozenset[str]
    allow_per_round: bool = False
    trust_shuffler: bool = False
    is_link_exposed: bool = False

    def central_epsilon(self, survey: Survey) -> float | None:
        """What is judged and charged in place of the local epsilon, if anything is."""
        if self.trust_shuffler and survey.shuffler and survey.shuffler.delta <= MAX_TRUSTED_DELTA:
            return survey.shuffler.epsilon
        return None

    def check(self, survey: Survey) -> None:
        """Refuse a survey that asks too much. Every figure comes from the sampled parameters."""
        if survey.id != self.survey_id:
            raise MismatchError(
                f"The link is for the survey {self.survey_id!r}, and this one is {survey.id!r}. "
                "Check the link."
            )
        if survey.shuffler and self.is_link_exposed:
            raise InvalidValueError(
                "The survey has a shuffler, and over plain http anyone on the way could take its "
                "place. Use the shuffler's https link."
            )
        if survey.budget_per == "round":
            self._check_per_round(survey)
        is_asked_again = survey.collection.rounds and survey.budget_per == "lifetime"
        for name, question in survey.units.items():
            if not question.protect:
                if name not in self.allow_unprotected:
                    raise InvalidValueError(
                        f"The question {name!r} is not protected: its true answer would be sent. "
                        f"To agree to that, pass allow_unprotected=[{name!r}]."
                    )
            elif is_asked_again and not isinstance(question.spec, Repeated):
                raise InvalidValueError(
                    f"The survey asks {name!r} in rounds with fresh noise each time, which would "
                    "give the answer away. Its curator must add permanent_epsilon."
                )
        if excess := self._excess(survey):
            raise InvalidValueError(excess + self.about_shuffler(survey))
        specs = [unit.spec for unit in survey.units.values()]
        if sum(spec.points for spec in specs if isinstance(spec, Projective)) > MAX_POINTS:
            raise InvalidValueError(
                f"The survey's projective spaces have more than {MAX_POINTS:,} points in all, "
                "which would take this device too long. Its curator must use local-hashing."
            )
        if survey.submission_bytes > MAX_SUBMISSION_BYTES:
            raise InvalidValueError(
                f"One submission would take more than {MAX_SUBMISSION_BYTES >> 10} KB. "
                "The survey's curator must set max_bits."
            )

    def _excess(self, survey: Survey) -> str:
        """Which limit the survey's epsilon passes, if any."""
        central = self.central_epsilon(survey)
        one, first = central or survey.epsilon, central or first_cost(survey)
        judged = self.judged(survey)
        if first and one > self.max_epsilon:
            return (
                f"One submission costs {judged} of {one:.10g}, which is above "
                f"max_epsilon={self.max_epsilon:g}. Do not answer, or raise max_epsilon."
            )
        if exceeds(first, self.lifetime_budget):
            return (
                f"Over all rounds, one set of answers costs {judged} of {first:.10g}, which "
                f"is above lifetime_budget={self.lifetime_budget:g} (by default it is "
                "max_epsilon). Do not answer, or raise lifetime_budget."
            )
        return ""

    def judged(self, survey: Survey) -> str:
        if survey.shuffler is None:
            return "an epsilon"
        return "a central epsilon" if self.central_epsilon(survey) else "a local epsilon"

    def about_shuffler(self, survey: Survey) -> str:
        """What to add to a refusal for too great an epsilon."""
        if survey.shuffler is None:
            return ""
        if survey.shuffler.delta > MAX_TRUSTED_DELTA:
            return f" Its central epsilon does not count, as delta is above {MAX_TRUSTED_DELTA:g}."
        if replace(self, trust_shuffler=True)._excess(survey):
            return ""
        return (
            " If you trust the link's host to mix the reports, pass trust_shuffler=True: "
            f"the central epsilon is {survey.shuffler.epsilon:.10g}."
        )

    def _check_per_round(self, survey: Survey) -> None:
        if survey.collection.rounds not in CALENDAR:
            raise InvalidValueError(
                "The survey spends its epsilon anew in each round, and its collector could open "
                'any number of them. Its curator must set rounds = "daily", "weekly" or "monthly".'
            )
        if not self.allow_per_round:
            raise InvalidValueError(
                "The survey spends its epsilon anew in each round, so linked reports reveal more "
                "and more. To agree to that, pass allow_per_round=True."
            )


def question_ids(allowed: Any) -> frozenset[str]:
    names = (
        [allowed] if isinstance(allowed, str) or not isinstance(allowed, Iterable) else [*allowed]
    )
    if not all(isinstance(name, str) for name in names):
        raise InvalidValueError(
            "allow_unprotected must name each question that may be sent as answered, as in "
            f'allow_unprotected=["country"]; got {allowed!r}.'
        )
    return frozenset(names)


def first_cost(survey: Survey) -> float:
    """What a respondent's first submission adds to their lifetime cost."""
    specs = [unit.spec for unit in survey.units.values() if unit.protect]
    costs = [(spec.permanent if isinstance(spec, Repeated) else spec).epsilon for spec in specs]
    return max(costs, default=0) if survey.ask == "one" else math.fsum(costs)
