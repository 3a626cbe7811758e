"""A survey's protection, written out for an ethics board."""

import math
import unicodedata
from fractions import Fraction
from typing import Any

from deniable.device.branching import follow_ups
from deniable.device.cells import fold
from deniable.device.errors import listing, quoted
from deniable.mechanisms.repeated import Repeated
from deniable.render.catalogue import look_up, say
from deniable.render.display import Json, mechanism_text
from deniable.render.epsilon import epsilon_meaning, epsilon_text
from deniable.render.labels import label_text
from deniable.render.tables import Printout, Table
from deniable.survey.resolved import Question
from deniable.survey.survey import Survey
from deniable.survey.wording import is_shipped, page_words

_PROBABILITIES = ("p", "q", "permanent_p", "permanent_q", "keep")


def describe(survey: Survey) -> Printout:
    resolved, questions = survey.document(), survey.questions
    facts = {name: _facts(question) for name, question in questions.items()}
    document = {
        **{key: resolved[key] for key in ("id", "title", "fingerprint", "epsilon", "ask")},
        "questions": {
            name: facts[name] | {"description": question.mechanism.to_dict()}
            for name, question in questions.items()
        },
        "privacy": _privacy(survey),
        "stored": _stored(survey),
        "not_protected": _not_protected(survey),
    }
    stated = {key: getattr(survey, key) for key in ("id", "fingerprint", "consent", "contact")}
    header = [say(f"describe.{key}", **stated) for key, value in stated.items() if value]
    header += _languages(survey)
    header += [line for question in questions.values() for line in _near_duplicates(question)]
    sections = [
        (survey.title or survey.id, header),
        (say("describe.privacy.title"), document["privacy"]),
        *(
            (
                say("describe.question.title", id=name, text=question.text),
                _lines(question) + _branch_lines(question, survey),
            )
            for name, question in questions.items()
        ),
        (say("describe.stored.title"), document["stored"]),
        (say("describe.not_protected.title"), document["not_protected"]),
    ]
    tables = [Table(title, notes=[f"- {line}" for line in lines]) for title, lines in sections]
    return Printout(document, [{"question": name, **facts[name]} for name in facts], tables)


def _languages(survey: Survey) -> list[str]:
    """What each language's readers would still see in another."""
    lines, questions = [], survey.questions.values()
    for tag in filter(None, dict.fromkeys([survey.language, *survey.translations])):
        left = [q.id for q in questions if "text" not in q.translations.get(tag, {})]
        if left and tag != survey.language:
            lines.append(say("describe.untranslated", tag=tag, questions=listing(left)))
        words = survey.translations.get(tag, {}).get("words", {})
        if not is_shipped(tag) and (count := len(page_words().keys() - words.keys())):
            lines.append(say("describe.in_english", tag=tag, count=count))
    return lines


def _near_duplicates(question: Question) -> list[str]:
    """A `missing` or `other` that all but names a category is added beside it."""
    if (categories := question.categories) is None:
        return []
    names = dict.fromkeys([*categories.spellings, *question.labels])
    return [
        say(
            "describe.near_duplicate",
            id=repr(question.id),
            setting=key,
            own=quoted(own),
            near=quoted(x),
        )
        for key, own in (("missing", categories.missing), ("other", categories.other))
        if isinstance(own, str)
        for x in names
        if x not in (own, question.label_of(own)) and _unaccented(x) == _unaccented(own)
    ]


def _unaccented(text: str) -> str:
    parts = unicodedata.normalize("NFD", fold(text))
    return "".join(part for part in parts if not unicodedata.combining(part))


def _privacy(survey: Survey) -> list[str]:
    if not math.isfinite(survey.epsilon):
        return [say("describe.privacy.none")]
    total = say(f"describe.privacy.ask_{survey.ask}", epsilon=epsilon_text(survey.epsilon))
    lines = [total, epsilon_meaning(survey.epsilon)]
    each = {q.id: _with_follow_ups(q, survey) for q in survey.questions.values() if q.protect}
    name, largest = max(each.items(), key=lambda pair: pair[1])
    if (shown := epsilon_text(largest)) != epsilon_text(survey.epsilon):
        one = say("describe.privacy.one_answer", question=repr(name), epsilon=shown)
        lines += [one, epsilon_meaning(largest)]
    protected = [q.mechanism for q in survey.questions.values() if q.protect]
    if lasting := sum(m.permanent_epsilon for m in protected if isinstance(m, Repeated)):
        lines.append(say("describe.privacy.repeated", epsilon=epsilon_text(lasting)))
        if fresh := sum(m.epsilon for m in protected if not isinstance(m, Repeated)):
            lines.append(say("describe.privacy.fresh", epsilon=epsilon_text(fresh)))
    return lines


def _with_follow_ups(question: Question, survey: Survey) -> float:
    """The epsilon of all that is sent about one answer."""
    later = follow_ups(question, survey.questions)
    return math.fsum(each.spec.epsilon for each in (question, *later))


def _stored(survey: Survey) -> list[str]:
    settings, words = survey.collection, look_up("describe.stored")
    kept = words["submissions_with_rounds" if settings.rounds else "submissions"]
    lines = [
        f"{kept} {words['nothing_else']}",
        say("describe.stored.withheld", least=settings.min_respondents),
    ]
    if settings.retain_days is not None:
        lines.append(say("describe.stored.deleted", days=settings.retain_days))
    if settings.invitations:
        lines.append(words["invitations"])
    return lines


def _not_protected(survey: Survey) -> list[str]:
    plain = [name for name, question in survey.questions.items() if not question.protect]
    lines = [say("describe.not_protected.answer", question=repr(name)) for name in plain]
    for name, question in survey.questions.items():
        if question.protect and follow_ups(question, survey.questions):
            lines.append(say("describe.not_protected.timing", question=repr(name)))
    if survey.completion_url:
        lines.append(say("describe.not_protected.completion", link=survey.completion_url))
    return lines + look_up("describe.not_protected.always")


def _facts(question: Question) -> dict[str, Any]:
    mechanism = question.mechanism
    return {
        "text": question.text,
        "type": question.type,
        "protect": question.protect,
        "mechanism": mechanism.spec.name,
        "epsilon": mechanism.epsilon if question.protect else None,
        "report_bits": mechanism.report_bits,
        "explanation": explanation(
            mechanism.to_dict(),
            report_bits=mechanism.report_bits,
            epsilon=epsilon_text(mechanism.epsilon),
            permanent_epsilon=epsilon_text(getattr(mechanism, "permanent_epsilon", None)),
        ),
    }


def _lines(question: Question) -> list[str]:
    facts, exact = _facts(question), question.mechanism.to_dict()
    protection = say(
        "describe.question.protected" if question.protect else "describe.question.unprotected",
        epsilon=epsilon_text(facts["epsilon"]),
        mechanism=mechanism_text(facts["mechanism"]),
    )
    lines = [protection, facts["explanation"]]
    stated = [f"{key} = {exact[key]}" for key in _PROBABILITIES if key in exact]
    if question.protect and stated:
        lines.append(say("describe.question.exactly", probabilities=" and ".join(stated)))
    if isinstance(labels := exact.get("categories"), list):
        shown = [label_text(question.label_of(label)) for label in labels]
        lines.append(say("describe.question.categories", labels=listing(shown, 50)))
    if question.bins:
        lines.append(say("describe.question.bins"))
    if (missing := exact.get("missing")) is not None:
        lines.append(say("describe.question.skipped", label=quoted(label_text(missing))))
    else:
        key = "required" if question.rules.needs_answer else "none_ticked"
        lines.append(say(f"describe.question.{key}"))
    return lines


def _branch_lines(question: Question, survey: Survey) -> list[str]:
    lines = []
    for name, values in question.show_if.items():
        shown = [label_text(survey.questions[name].label_of(value)) for value in values]
        lines.append(say("describe.question.show_if", parent=repr(name), labels=listing(shown, 50)))
    if question.protect and (later := follow_ups(question, survey.questions)):
        total = _with_follow_ups(question, survey)
        names = listing([each.id for each in later], 50)
        lines.append(say("describe.question.follow_ups", ids=names, epsilon=epsilon_text(total)))
    return lines


def explanation(description: Json, **more: object) -> str:
    """For a mechanism's `to_dict()`. `more` has `report_bits`, and its epsilons as text."""
    name = description["mechanism"]
    key = f"mechanisms.does.{name if name in look_up('mechanisms.does') else 'any'}"
    figures = {**description, **more, **_derived(description)}
    if name == "repeated":
        single = "tick-all" if description["multi"] else "unary"
        figures["one_report"] = explanation({**description, "mechanism": single}, **more)
    given = {name for name, value in figures.items() if value is not None and value is not False}

    def applies(condition: str) -> bool:
        word, _, figure = condition.partition("_")
        return word == "always" or (figure in given) == (word == "if")

    return " ".join(say(f"{key}.{part}", **figures) for part in filter(applies, look_up(key)))


def _derived(description: Json) -> dict[str, Any]:
    """The figures that follow from whichever keys a description has."""
    chances = {key: Fraction(description[key]) for key in ("p", "q") if key in description}
    figures: dict[str, Any] = {"asks_one": description.get("asked") == 1}
    if declared := description.get("categories"):
        labels = range(declared) if isinstance(declared, int) else declared
        figures["k"] = len(labels)
        if len(labels) == 2:
            usual = True if labels[0] is True else labels[1]
            figures["yes"] = label_text(description.get("yes", usual))
    if {"scores", "window"} <= description.keys():
        apart, window = description.get("missing_apart", False), description["window"]
        figures["points"] = len(description["scores"]) + window * apart
        figures["outside"] = figures["points"] - window
        figures["missing_as"] = None if apart else description.get("missing")
    if {"prime", "size", "p"} <= description.keys():
        chances.setdefault("q", (description["size"] - chances["p"]) / (description["prime"] - 1))
    if "keep" in description:
        chances["flip"] = 1 - Fraction(description["keep"])
    return figures | {key: _percent(chance) for key, chance in chances.items()}


def _percent(chance: Fraction) -> str:
    """Never rounded to a certainty that it is not."""
    text = f"{100 * float(chance):.3g}"
    return f"{100 * float(chance):.10g}%" if text == "100" else f"{text}%"
