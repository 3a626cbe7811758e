"""What goes into a bundle, and the checks that every target shares."""

import math
from dataclasses import dataclass

from deniable.device.errors import InvalidValueError, naming, one_of
from deniable.device.limits import Limits, first_cost
from deniable.device.link import parse_link
from deniable.device.memory import checked_limit, exceeds
from deniable.device.pinning import check_sealable, lacks_key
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
    central_epsilon: float | None = None  # If that is what the budget is charged.


def checked_plan(
    survey: Survey, url: str, name: str, consent: str = "opt-in", budget: float | None = None
) -> Plan:
    """Refuse now all that would make a device fall silent later."""
    link = parse_link(url)
    if survey.collection.rounds not in CALENDAR:
        raise InvalidValueError(
            'A bundle needs calendar rounds. Add rounds = "daily", "weekly" or "monthly".'
        )
    if survey.shuffler:
        _check_shuffled(survey)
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
    limits = Limits(
        link.survey_id,
        math.inf,
        budget,
        frozenset(survey.units),
        allow_per_round=True,
        trust_shuffler=True,
        is_link_exposed=link.is_exposed,
    )
    central = limits.central_epsilon(survey)
    if exceeds(first := central or first_cost(survey), budget):
        raise InvalidValueError(
            f"One set of answers costs {limits.judged(survey)} of {epsilon_text(first)}, which is "
            f"above the lifetime budget of {budget:g}. Ask less, or raise --lifetime-budget."
            + limits.about_shuffler(survey)
        )
    limits.check(survey)
    one_of(consent, "--consent", ("opt-in", "opt-out"))
    limit = budget if math.isfinite(budget) else None
    return Plan(survey, url.strip(), name, consent, limit, central)


def _check_shuffled(survey: Survey) -> None:
    if survey.collection.invitations:
        raise InvalidValueError(
            "Every copy of an app has the same link, so a bundle cannot use invitations, and with "
            "[shuffler] they are on unless you write invitations = false. Your users then trust "
            "that nobody fills the crowd with made-up reports."
        )
    if lacks_key(survey):
        raise InvalidValueError(
            "With [shuffler], a bundle pins the collector's public_key, which this file lacks. "
            "Serve the survey, save it from the collector's own address, and bundle that file: "
            f"curl -o served.json https://COLLECTOR/v1/surveys/{survey.id}"
        )
    check_sealable(survey)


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
