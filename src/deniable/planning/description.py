"""A survey's protection, written out for an ethics board."""

import math
import unicodedata
from collections.abc import Iterator
from typing import Any

from deniable.device.branching import follow_ups
from deniable.device.cells import fold
from deniable.device.errors import listing, quoted
from deniable.device.question import used
from deniable.mechanisms.repeated import Repeated
from deniable.planning.budget import per_round_notes, refusals
from deniable.planning.explanation import explanation
from deniable.planning.parties import both_epsilons, shuffler_warnings, stored_by_two, who_sees_what
from deniable.planning.promises import shuffler_columns, shuffler_entry
from deniable.render.catalogue import look_up, say
from deniable.render.display import mechanism_text
from deniable.render.epsilon import epsilon_meaning, epsilon_text
from deniable.render.labels import label_text
from deniable.render.tables import Printout, Table
from deniable.survey.resolved import Question
from deniable.survey.survey import Survey
from deniable.survey.wording import is_shipped, page_words

_PROBABILITIES = ("p", "q", "permanent_p", "permanent_q", "keep")


def describe(survey: Survey) -> Printout:
    resolved, questions = survey.document(), survey.questions
    facts = {name: _facts(each, survey) for name, each in {**questions, **survey.tables}.items()}
    joint = {
        name: {"questions": list(table.members), "cells": len(table.spec.domain)}
        | facts[name]
        | {"description": table.spec.describe()}
        for name, table in survey.tables.items()
    }
    parties = who_sees_what(survey)
    document = {
        **{key: resolved[key] for key in ("id", "title", "fingerprint", "epsilon", "ask")},
        **shuffler_entry(survey.shuffler),
        "edition": survey.edition,
        "budget_per": survey.budget_per,
        "questions": {
            name: facts[name] | {"description": question.spec.describe()}
            for name, question in questions.items()
        },
        **used(tables=joint),
        "privacy": _privacy(survey),
        **used(who_sees_what=parties),
        "stored": stored_by_two(survey) if survey.shuffler else _stored(survey),
        "not_protected": _not_protected(survey),
        **used(warnings=[*shuffler_warnings(survey), *refusals(survey)]),
    }
    stated = {key: getattr(survey, key) for key in ("id", "fingerprint", "consent", "contact")}
    header = [say(f"describe.{key}", **stated) for key, value in stated.items() if value]
    if _has_editions(survey):
        header.insert(1, say("describe.edition", edition=str(survey.edition)))
    header += _languages(survey)
    header += [line for question in questions.values() for line in _near_duplicates(question)]
    header += document.get("warnings", [])
    sections = [
        (survey.title or survey.id, header),
        (say("describe.privacy.title"), document["privacy"]),
        *[(say("describe.shuffler.title"), parties)] * bool(parties),
        *(
            (
                say("describe.question.title", id=name, text=question.text),
                _lines(question, survey) + _branch_lines(question, survey),
            )
            for name, question in questions.items()
        ),
        *_table_sections(survey),
        (say("describe.stored.title"), document["stored"]),
        (say("describe.not_protected.title"), document["not_protected"]),
    ]
    tables = [Table(title, notes=[f"- {line}" for line in lines]) for title, lines in sections]
    rows = [
        {"question": name, **facts[name], **shuffler_columns(survey.shuffler)} for name in facts
    ]
    return Printout(document, rows, tables)


def _has_editions(survey: Survey) -> bool:
    """One that runs in rounds may get a second edition while devices still answer the first."""
    return survey.edition > 1 or survey.collection.rounds is not None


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
    if survey.shuffler:
        return both_epsilons(survey)
    key = f"describe.privacy.ask_{survey.ask}{'_tables' if survey.tables else ''}"
    lines = [say(key, epsilon=epsilon_text(survey.epsilon)), epsilon_meaning(survey.epsilon)]
    if survey.tables:
        lines.append(say("describe.tables.meaning"))
    each = {q.id: _with_follow_ups(q, survey) for q in survey.questions.values() if q.protect}
    name, largest = max(each.items(), key=lambda pair: pair[1])
    if (shown := epsilon_text(largest)) != epsilon_text(survey.epsilon):
        one = say("describe.privacy.one_answer", question=repr(name), epsilon=shown)
        lines += [one, epsilon_meaning(largest)]
    protected = [q.mechanism for q in survey.units.values() if q.protect]
    if lasting := sum(m.permanent_epsilon for m in protected if isinstance(m, Repeated)):
        lines.append(say("describe.privacy.repeated", epsilon=epsilon_text(lasting)))
        if fresh := sum(m.epsilon for m in protected if not isinstance(m, Repeated)):
            lines.append(say("describe.privacy.fresh", epsilon=epsilon_text(fresh)))
    return [*lines, *per_round_notes(survey)]


def _with_follow_ups(question: Question, survey: Survey) -> float:
    """The epsilon of all that is sent about one answer."""
    later = follow_ups(question, survey.questions)
    return survey.epsilon_of(each.id for each in (question, *later))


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
    if _has_editions(survey):
        lines.append(say("describe.not_protected.edition"))
    if survey.completion_url:
        key = "completion_shuffled" if survey.shuffler else "completion"
        lines.append(say(f"describe.not_protected.{key}", link=survey.completion_url))
    return lines + look_up("describe.not_protected.always")


def _facts(question: Question, survey: Survey) -> dict[str, Any]:
    """Of a question or a table."""
    facts = {
        "text": question.text,
        "type": "table" if question.members else question.type,
        "protect": question.protect,
        "mechanism": question.spec.name,
    }
    if question.is_member:
        epsilon = survey.epsilon_of([question.id])
        holders = [t.members for t in survey.tables.values() if question.id in t.members]
        partners = sorted({name for members in holders for name in members} - {question.id})
        figures = {"partners": listing(partners, 50), "epsilon": epsilon_text(epsilon)}
        sent = say(f"describe.question.member_{survey.ask}", count=len(holders), **figures)
        return facts | {"epsilon": epsilon, "report_bits": None, "explanation": sent}
    mechanism = question.mechanism
    return facts | {
        "epsilon": mechanism.epsilon if question.protect else None,
        "report_bits": mechanism.report_bits,
        "explanation": explanation(
            mechanism.to_dict(),
            report_bits=mechanism.report_bits,
            epsilon=epsilon_text(mechanism.epsilon),
            permanent_epsilon=epsilon_text(getattr(mechanism, "permanent_epsilon", None)),
        ),
    }


def _table_sections(survey: Survey) -> Iterator[tuple[str, list[str]]]:
    """Tables that are randomized alike share a section."""
    alike: dict[object, list[Question]] = {}
    for table in sorted(survey.tables.values(), key=lambda table: len(table.spec.domain)):
        alike.setdefault(table.spec, []).append(table)
    for tables in alike.values():
        ids, cells = ", ".join(table.id for table in tables), len(tables[0].spec.domain)
        title = say("describe.tables.title", count=len(tables), cells=cells, ids=ids)
        yield title, _noise_lines(tables[0], survey)


def _noise_lines(question: Question, survey: Survey) -> list[str]:
    facts, exact = _facts(question, survey), question.spec.describe()
    if question.is_member:
        return [facts["explanation"]]
    protection = say(
        "describe.question.protected" if question.protect else "describe.question.unprotected",
        epsilon=epsilon_text(facts["epsilon"]),
        mechanism=mechanism_text(facts["mechanism"]),
    )
    lines = [protection, facts["explanation"]]
    stated = [f"{key} = {exact[key]}" for key in _PROBABILITIES if key in exact]
    if question.protect and stated:
        lines.append(say("describe.question.exactly", probabilities=" and ".join(stated)))
    return lines


def _lines(question: Question, survey: Survey) -> list[str]:
    lines, exact = _noise_lines(question, survey), question.spec.describe()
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
