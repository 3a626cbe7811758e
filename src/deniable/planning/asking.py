"""A resolved survey with the other value of `ask`, and which of the two errs less."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from statistics import geometric_mean
from typing import Any

from deniable.device.errors import InvalidValueError, naming
from deniable.device.exact import MAX_EPSILON, MIN_EPSILON, checked_epsilon
from deniable.device.laws.base import Spec
from deniable.mechanisms.choose import NAMES
from deniable.planning.expected import Variance, variances
from deniable.render.catalogue import say
from deniable.survey.joint import table_law
from deniable.survey.question_types import QUESTION_TYPES, QuestionType
from deniable.survey.resolved import Question
from deniable.survey.survey import Survey

_OTHER = {"all": "one", "one": "all"}


@dataclass(frozen=True)
class Asking:
    """The variances under each value of `ask` that is allowed."""

    written: str
    variances: Mapping[str, Mapping[str, Variance]]
    better: str | None  # None if there is nothing to choose.
    verdict: str

    @classmethod
    def of(cls, survey: Survey) -> "Asking":
        ask, other, own = survey.ask, _OTHER[survey.ask], variances(survey)
        try:
            changed = with_other_ask(survey)
        except InvalidValueError as error:
            cause = str(error).partition(". ")[0].removesuffix(".")  # Nothing needs fixing.
            return cls(ask, {ask: own}, None, say("plan.ask.not_allowed", ask=other, reason=cause))
        both = {ask: own, other: variances(changed)}
        # Ratios, since a mean's error is in its own units.
        ratios = [math.sqrt(both[other][name].usual / own[name].usual) for name in own]
        if not (ratios := [ratio for ratio in ratios if abs(ratio - 1) > 1e-4]):
            return cls(ask, both, None, say("plan.ask.same"))
        better = ask if geometric_mean(ratios) >= 1 else other
        ratios = [ratio if better == ask else 1 / ratio for ratio in ratios]
        advice = say("plan.ask.keep" if better == ask else "plan.ask.change", better=better)
        because = say(
            "plan.ask.because",
            wins=sum(ratio > 1 for ratio in ratios),
            figures=len(ratios),
            worse=_OTHER[better],
            ratio=f"{geometric_mean(ratios):,.2f}",
        )
        return cls(ask, both, better, f"{advice} {because}")


def with_other_ask(survey: Survey) -> Survey:
    """Each protected unit gets all of the survey's epsilon, or an equal part of it."""
    changed = replace(survey, ask=_OTHER[survey.ask])
    paying = {name: unit for name, unit in survey.units.items() if unit.protect}
    if len(paying) < 2:
        return changed
    total = Fraction(f"{survey.epsilon:.6f}")  # As it was typed: each law costs a little less.
    share = total / len(paying) if changed.ask == "all" else total
    checked_epsilon(share, "each report's epsilon")
    return with_laws(changed, {name: _law_at(unit, share) for name, unit in paying.items()})


def with_laws(survey: Survey, laws: Mapping[str, Spec[Any]]) -> Survey:
    """`laws` has every table, and any of the other units."""
    units = {name: replace(survey.units[name], spec=law) for name, law in laws.items()}
    return replace(
        survey,
        questions={name: units.get(name, question) for name, question in survey.questions.items()},
        tables={name: units[name] for name in survey.tables},
    )


def _law_at(unit: Question, epsilon: Fraction) -> Spec[Any]:
    """What the survey file would resolve this unit to, if it left the epsilon to the survey."""
    if unit.members:
        return table_law(len(unit.spec.domain), epsilon)
    request, name = request_of(unit), unit.spec.name
    with naming(f"question {unit.id!r}"):
        own = min(max(unit.spec.epsilon, float(MIN_EPSILON)), MAX_EPSILON)
        if name in NAMES and request.build(own).spec.name != name:  # So the file named it.
            request = request.model_copy(update={"mechanism": name})
        return request.build(epsilon).spec


def request_of(question: Question) -> QuestionType:
    """Its keys in a survey file, but for those that set its mechanism and its epsilon."""
    kind, mechanism = QUESTION_TYPES[question.sent_type], question.mechanism
    # A mechanism's attributes are named as the file's keys are.
    kept = kind.model_fields.keys() - {"epsilon", "p", "q", "categories"}
    keys = {key: getattr(mechanism, key) for key in kept if hasattr(mechanism, key)}
    if question.categories:
        keys["categories"] = question.categories.labels
    return kind.model_construct(**keys)
