"""PRIVACY.md: the page that tells an app's users what it reports."""

import re

from deniable.bundle.plan import Plan
from deniable.device.errors import printable
from deniable.device.link import parse_link
from deniable.device.question import Question
from deniable.device.rounds import MOST_IN_A_YEAR
from deniable.device.shuffling import Shuffler
from deniable.render.catalogue import say
from deniable.render.epsilon import delta_text, epsilon_meaning, epsilon_text, ratio_text

_MOST_LISTED = 30
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~#$!{}]|^[-+=]|(?<=\d)[.)](?= )")


def privacy_page(plan: Plan, target: str) -> str:
    survey, questions = plan.survey, plan.survey.questions.values()
    period = say(f"bundle.period.{survey.collection.rounds}")
    blocks = [
        say("bundle.page.title", title=_text(survey.title or survey.id)),
        _text(survey.intro),
        say("bundle.page.sent", period=period, origin=_text(parse_link(plan.url).origin)),
        say("bundle.page.asked"),
        "\n".join(map(_item, questions)),
        say("bundle.page.protection"),
        *(_protection(plan, period) if any(q.protect for q in questions) else []),
        "" if all(q.protect for q in questions) else say("bundle.page.unprotected"),
        say(f"bundle.{'shuffled' if survey.shuffler else 'page'}.visible", edition=survey.edition),
        say(f"bundle.stored.{target}"),
        say("bundle.page.saying_no"),
        say(f"bundle.consent.{plan.consent}"),
        _text(survey.consent),
        say(f"bundle.turning_off.{target}"),
        say("bundle.page.refusing"),
        survey.contact and say("bundle.page.contact", contact=_text(survey.contact)),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _protection(plan: Plan, period: str) -> list[str]:
    survey, budget = plan.survey, plan.lifetime_budget
    if survey.shuffler:
        return _two_parties(plan, survey.shuffler, period)
    lines = [say("bundle.page.noise"), epsilon_meaning(survey.epsilon)]
    if survey.budget_per == "round":
        rounds = MOST_IN_A_YEAR[str(survey.collection.rounds)]
        year = epsilon_text(min(rounds * survey.epsilon, budget or float("inf")))
        lines.append(say("bundle.page.per_round", period=period, year=year))
    else:
        lines.append(say("bundle.page.remembered"))
    if budget is None:
        return [*lines, say("bundle.page.no_limit")]
    return [*lines, say("bundle.page.limit", budget=epsilon_text(budget))]


def _two_parties(plan: Plan, shuffler: Shuffler, period: str) -> list[str]:
    central, local, budget = shuffler.epsilon, plan.survey.epsilon, plan.lifetime_budget
    origin, crowd = _text(parse_link(plan.url).origin), f"{shuffler.crowd:,}"
    rounds: float = MOST_IN_A_YEAR[str(plan.survey.collection.rounds)]
    limit = say("bundle.page.no_limit")
    if budget is not None:
        rounds = min(rounds, budget / (plan.central_epsilon or local))
        kind = "central" if plan.central_epsilon else "local"
        limit = say(f"bundle.shuffled.{kind}_limit", budget=epsilon_text(budget))
    figures = {"epsilon": epsilon_text(central), "ratio": ratio_text(central)}
    year = {"central": epsilon_text(rounds * central), "local": epsilon_text(rounds * local)}
    return [
        say("bundle.shuffled.noise"),
        say("bundle.shuffled.parties", origin=origin, period=period, crowd=crowd),
        say("bundle.shuffled.central", **figures, delta=delta_text(shuffler.delta)),
        say("bundle.shuffled.trust", crowd=crowd),
        f"{say('bundle.shuffled.local', epsilon=epsilon_text(local))} {epsilon_meaning(local)}",
        say("bundle.shuffled.per_round", period=period, **year),
        limit,
    ]


def _item(question: Question) -> str:
    declared = question.spec.domain.describe()
    if (categories := question.categories) is None:
        answers = say(f"bundle.answers.{question.domain.kind}", **declared)
    elif len(categories) > _MOST_LISTED:
        answers = say("bundle.answers.many", n=len(categories))
    else:
        labels = map(question.label_of, categories.labels)
        answers = ", ".join(
            say(f"bundle.answers.{str(x).lower()}") if isinstance(x, bool) else _text(str(x))
            for x in labels
        )
    key = "bundle.page.question" if question.protect else "bundle.page.exposed_question"
    return say(key, text=_text(question.text or question.id), answers=answers)


def _text(text: str) -> str:
    """One line that Markdown shows as it was written."""
    return _MARKUP.sub(lambda found: "\\" + found[0], printable(" ".join(text.split())))
