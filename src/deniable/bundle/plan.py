"""What goes into a bundle, and the checks that every target shares."""

import math
from dataclasses import dataclass

from deniable.device.errors import InvalidValueError, naming, one_of
from deniable.device.limits import Limits, first_cost
from deniable.device.link import parse_link
from deniable.device.memory import checked_limit, exceeds
from deniable.device.question import Question
from deniable.device.rounds import CALENDAR
from deniable.device.survey import Survey
from deniable.planning.budget import DEFAULT_BUDGET
from deniable.render.epsilon import epsilon_text


@dataclass(frozen=True)
class Plan:
    survey: Survey
    url: str
    name: str  # Of the package's folder.
    consent: str  # "opt-in" or "opt-out".
    lifetime_budget: float | None  # `None` is no limit.


def checked_plan(
    survey: Survey, url: str, name: str, consent: str = "opt-in", budget: float | None = None
) -> Plan:
    """Refuse now all that would make a device fall silent later."""
    link = parse_link(url)
    if survey.collection.rounds not in CALENDAR:
        raise InvalidValueError(
            'A bundle needs calendar rounds. Add rounds = "daily", "weekly" or "monthly".'
        )
    if survey.collection.invitations or link.invitation:
        raise InvalidValueError(
            "Every copy of an app has the same link, so a bundle cannot use invitations. Remove "
            "them from the survey and the link."
        )
    for question in survey.questions.values():
        with naming(f"question {question.id!r}"):
            _check_always_sendable(question)
    if budget is None:
        budget = math.inf if survey.budget_per == "round" else DEFAULT_BUDGET
    budget = checked_limit(budget, "--lifetime-budget")
    if exceeds(first := first_cost(survey), budget):
        raise InvalidValueError(
            f"One set of answers costs an epsilon of {epsilon_text(first)}, which is above the "
            f"lifetime budget of {budget:g}. Ask less, or raise --lifetime-budget."
        )
    Limits(link.survey_id, math.inf, budget, frozenset(survey.units), True).check(survey)
    one_of(consent, "--consent", ("opt-in", "opt-out"))
    return Plan(survey, url.strip(), name, consent, budget if math.isfinite(budget) else None)


def _check_always_sendable(question: Question) -> None:
    """A report that stayed away for some values would give those values away."""
    kind = question.domain.kind
    declared = question.spec.domain.describe() | (question.bins.describe() if question.bins else {})
    if "missing" not in declared and kind != "multi":
        raise InvalidValueError(
            'It cannot be sent when nothing was recorded. Add missing = "Not recorded".'
        )
    if "other" not in declared and kind in ("category", "multi"):
        raise InvalidValueError('It cannot be sent for an unlisted value. Add other = "Other".')
    if declared.get("clip") is False:
        raise InvalidValueError("It cannot be sent for a value out of range. Add clip = true.")
    if declared.get("truncate") is False or "alphabet" in declared:
        raise InvalidValueError(
            "It cannot be sent for every text. Add truncate = true, and leave out any alphabet."
        )
