"""What a survey's budget means when the same devices answer round after round."""

import inspect
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from deniable.device.client import Client
from deniable.device.errors import InvalidValueError
from deniable.device.laws.tick_all import TickAll
from deniable.device.limits import Limits
from deniable.device.memory import exceeds
from deniable.device.repeated import Repeated
from deniable.device.rounds import CALENDAR, MOST_IN_A_YEAR
from deniable.device.survey import Survey
from deniable.planning.promises import delta_warnings
from deniable.render.catalogue import say
from deniable.render.epsilon import delta_text, epsilon_text

# A client's default limit on one submission, which is also its lifetime budget and a bundle's.
DEFAULT_BUDGET: float = inspect.signature(Client).parameters["max_epsilon"].default


def budget_notes(survey: Survey) -> list[str]:
    """What a plan says of a survey, besides its accuracy."""
    warnings = [*delta_warnings(survey.shuffler), *refusals(survey)]
    return [*per_round_notes(survey), *_staleness(survey), *warnings]


def per_round_notes(survey: Survey) -> Iterator[str]:
    if survey.budget_per != "round" or not math.isfinite(survey.epsilon):
        return
    rounds = MOST_IN_A_YEAR.get(str(survey.collection.rounds))
    if rounds and (shuffler := survey.shuffler):
        yield say(
            "plan.shuffler.year",
            rounds=rounds,
            central=epsilon_text(rounds * shuffler.epsilon),
            delta=delta_text(min(rounds * shuffler.delta, 1)),
            local=epsilon_text(rounds * survey.epsilon),
        )
        return
    yield say("plan.budget.per_round", epsilon=epsilon_text(survey.epsilon))
    if rounds:
        yield say("plan.budget.year", rounds=rounds, epsilon=epsilon_text(rounds * survey.epsilon))
    else:
        yield say("plan.budget.manual")


def refusals(survey: Survey) -> list[str]:
    """Why a client with default arguments would refuse the survey, in the device's own words."""
    causes = []
    default = Limits(survey.id, DEFAULT_BUDGET, DEFAULT_BUDGET, frozenset())
    central = replace(default, trust_shuffler=True).central_epsilon(survey)
    needs_trust = central is not None and central <= DEFAULT_BUDGET < survey.epsilon
    # A device stops at the first cause. Agreeing to one brings out the next.
    for per_round, agreed in product((False, True), ((), survey.units)):
        limits = replace(default, allow_unprotected=frozenset(agreed), allow_per_round=per_round)
        try:
            replace(limits, trust_shuffler=needs_trust).check(survey)
        except InvalidValueError as error:
            causes.append(str(error))
    local, limit = epsilon_text(survey.epsilon), f"{DEFAULT_BUDGET:g}"
    trust = [say("plan.budget.needs_trust", local=local, limit=limit)] * needs_trust
    return trust + [say("plan.budget.refused", cause=cause) for cause in dict.fromkeys(causes)]


def _staleness(survey: Survey) -> Iterator[str]:
    laws = [unit.spec for unit in survey.units.values() if isinstance(unit.spec, Repeated)]
    if not laws or survey.collection.rounds not in CALENDAR:
        return
    # With ask = "one", a device keeps the question that it drew, and pays for no other.
    devices = [[law] for law in laws] if survey.alternatives else [laws]
    changes, budget = min(map(_changes_paid, devices)), f"{DEFAULT_BUDGET:g}"
    if changes == math.inf:
        yield say("plan.budget.lasts", budget=budget)
    elif changes < 0:
        yield say("plan.budget.too_small", budget=budget)
    else:
        yield say("plan.budget.stale", budget=budget, changes=changes)


def _changes_paid(laws: Sequence[Repeated]) -> float:
    """How many new answers surely fit after the first ones; -1 if those do not. Dearest first."""
    spent, changes = math.fsum(law.permanent.epsilon for law in laws), 0
    if exceeds(spent, DEFAULT_BUDGET):
        return -1
    for law in sorted((law.permanent for law in laws), key=lambda law: -law.epsilon):
        answers = 2**law.asked if isinstance(law, TickAll) else len(law.domain)
        for _ in range(answers - 1):
            if exceeds(spent := spent + law.epsilon, DEFAULT_BUDGET):
                return changes
            changes += 1
    return math.inf
