"""The survey file: from TOML to a resolved survey."""

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any, Literal, TypeVar

from pydantic import Field

from deniable.device.canonical import check_version
from deniable.device.cells import fold
from deniable.device.collection import Collection
from deniable.device.errors import InvalidValueError, naming, one_of
from deniable.device.exact import whole_number
from deniable.device.joint import Member, count_cells
from deniable.device.repeated import Repeated
from deniable.device.shuffling import Shuffler
from deniable.device.survey import MAX_QUESTIONS, Survey
from deniable.survey.budgets import local_shares, refuse_own_epsilons, shuffled_shares
from deniable.survey.joint import table_law, table_members
from deniable.survey.keys import Table, validated
from deniable.survey.question_types import (
    QUESTION_TYPES,
    WORDING,
    BinnedNumber,
    Number,
    QuestionType,
    YesNo,
    type_for,
)
from deniable.survey.resolved import Question
from deniable.survey.shuffled import DEFAULT_DELTA
from deniable.survey.syntax import parse_toml
from deniable.survey.wording import all_labels, language_tag, translated

VERSION = 1

_KEYWORDS = ("type", "mechanism", "target", "ask", "rounds", "scale", "tables", "budget_per")
# A bundle reports a round at its first launch after the end, which may be some rounds later.
_LATE_DAYS = {"weekly": 28, "monthly": 62}
_LINK = re.compile(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?([/?#]\S*)?", re.IGNORECASE)
_S = TypeVar("_S", bound=Survey)


class _SurveyKeys(Table):
    version: int = 1
    id: str
    edition: int = 1
    title: str = ""
    intro: str = ""
    consent: str = ""
    contact: str = ""
    thanks: str = ""
    completion_url: str = ""
    language: str = ""
    translations: dict[str, dict[str, Any]] = Field(default={})
    ask: Literal["all", "one"] = "all"
    tables: list[list[str]] | Literal["pairs"] = Field(default=[])
    epsilon: float | None = None
    min_respondents: int = Collection.min_respondents
    invitations: bool | None = None
    rounds: Literal["daily", "weekly", "monthly", "manual"] | None = None
    budget_per: Literal["lifetime", "round"] = "lifetime"
    late_days: int | None = None
    retain_days: int | None = None
    shuffler: dict[str, Any] | None = None
    questions: dict[str, dict[str, Any]]


class _ShufflerKeys(Table):
    epsilon: float = Field(description="Add the one that holds against the curator: epsilon = 1.")
    delta: float = DEFAULT_DELTA
    crowd: int = Field(description="Add the fewest who will answer: crowd = 500.")


def parse_survey(text: str, survey_class: type[_S]) -> _S:
    return survey_of(parse_toml(text), survey_class)


def survey_of(document: dict[str, Any], survey_class: type[_S]) -> _S:
    check_version({"version": VERSION} | document, "survey file", VERSION)
    document = _tolerant(document)
    asks_one = document.get("tables") == "pairs" and "shuffler" not in document
    usual_ask = {"ask": "one"} if asks_one else {}
    below = "It belongs to a shuffler, so put it below a line [shuffler]."
    misplaced = dict.fromkeys(_ShufflerKeys.model_fields, below)
    keys = validated(_SurveyKeys, usual_ask | document, misplaced)
    whole_number(len(keys.questions), "The number of questions", 1, MAX_QUESTIONS)
    requests = {}
    for name, typed in keys.questions.items():
        table = _tolerant(typed)
        with naming(f"question {name!r}"):
            usual = "yes-no" if "design" in table else "category"
            kind = one_of(table.get("type", usual), "type", QUESTION_TYPES)
            model = type_for(kind, table)
            requests[name] = validated(model, table | {"type": kind}, _misplaced(model))
    if keys.completion_url and not _LINK.fullmatch(keys.completion_url):
        raise InvalidValueError(
            "completion_url must be a whole link that starts with https:// and has no spaces; "
            f"got {keys.completion_url!r}."
        )
    shuffler = _shuffler(keys, requests)
    questions, tables = _resolve(requests, keys, shuffler)
    questions, translations = translated(questions, keys.translations)
    as_written = {"id", "ask", "title", "intro", "consent", "contact", "thanks", "completion_url"}
    as_written |= {"edition", "budget_per"}
    survey = survey_class(
        questions=_with_conditions(questions, requests),
        collection=_collection(keys),
        language=keys.language and language_tag(keys.language),
        translations=translations,
        tables=tables,
        shuffler=shuffler,
        **keys.model_dump(include=as_written),
    )
    if keys.epsilon is not None and survey.epsilon > keys.epsilon:
        raise InvalidValueError(
            f"The questions cost an epsilon of {survey.epsilon:.7g}, which is above the survey's "
            f"{keys.epsilon:g}. Raise the survey's epsilon or lower theirs."
        )
    _check_rounds(survey)
    return survey


def _collection(keys: _SurveyKeys) -> Collection:
    given = keys.model_dump(include=set(vars(Collection())), exclude_none=True)
    given.setdefault("invitations", keys.shuffler is not None)
    if days := _LATE_DAYS.get(keys.rounds or ""):
        given.setdefault(
            "late_days", max(Collection.late_days, min(days, given.get("retain_days", days)))
        )
    return Collection(**given)


def _tolerant(table: Mapping[str, Any]) -> dict[str, Any]:
    """Keywords in any case or width, and epsilons in quotes, mean what they seem to."""
    result = dict(table)
    for key, value in table.items():
        if isinstance(value, str) and key in _KEYWORDS:
            result[key] = fold(value)
        elif isinstance(value, str) and key.endswith("epsilon"):
            with suppress(ValueError):
                result[key] = float(value)
    return result


def _shuffler(keys: _SurveyKeys, requests: Mapping[str, QuestionType]) -> Shuffler | None:
    if keys.shuffler is None:
        return None
    refuse_own_epsilons(keys.epsilon, requests)
    with naming("[shuffler]"):
        above = "It belongs to the survey, so move it above [shuffler]."
        misplaced = dict.fromkeys(_SurveyKeys.model_fields, above)
        given = validated(_ShufflerKeys, _tolerant(keys.shuffler), misplaced)
        return Shuffler(float(given.epsilon), float(given.delta), given.crowd)


def _resolve(
    requests: Mapping[str, QuestionType], keys: _SurveyKeys, shuffler: Shuffler | None
) -> tuple[dict[str, Question], dict[str, Question]]:
    """The questions and the tables. Units that state no cost share what the others leave."""
    members = table_members(keys.tables, requests)
    held = {name for names in members.values() for name in names}
    has_budget = shuffler or keys.epsilon is not None
    if members and not has_budget:
        raise InvalidValueError("Tables share the survey's epsilon. Add epsilon = 2 at the top.")
    questions = {
        name: _question(name, request, request.epsilon, name in held)
        for name, request in requests.items()
        if name in held or not (has_budget and request.takes_budget)
    }
    sizes, cells = {name: len(questions[name].spec.domain) for name in held}, {}
    for id, names in members.items():
        with naming(f"table {id!r}"):
            cells[id] = count_cells(names, sizes)
    sharing = {name: request for name, request in requests.items() if name not in questions}
    paying = [q for q in questions.values() if q.protect and not q.is_member]
    shares: dict[str, Fraction] = {}
    if shuffler:
        piles = {}
        for name in sharing:
            with naming(f"question {name!r}"):
                sharing[name], piles[name] = sharing[name].for_shuffler()
        shares = shuffled_shares(shuffler, piles | cells, paying)
    elif keys.epsilon is not None:
        shares = local_shares(keys.epsilon, keys.ask, [*sharing, *cells], paying)
    tables = {
        id: Question.table(
            names,
            table_law(cells[id], shares[id], bool(shuffler)),
            _digest({"cells": cells[id], "epsilon": str(shares[id])}),
        )
        for id, names in members.items()
    }
    return {
        name: questions.get(name) or _question(name, sharing[name], shares[name])
        for name in requests
    }, tables


def _digest(request: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()


def _question(
    name: str, request: QuestionType, epsilon: float | Fraction | None, is_member: bool = False
) -> Question:
    with naming(f"question {name!r}"):
        spec = Member(request.declared()) if is_member else request.build(epsilon).spec
    # Only keys that differ from their defaults count, so a later release may add keys.
    asked = request.model_dump(exclude=WORDING | {"epsilon"}, exclude_defaults=True)
    asked["epsilon"] = None if epsilon is None else str(Fraction(epsilon))
    digest = _digest(asked)
    column = name if request.column is None else str(request.column)
    bins = request.binning
    question = Question(name, request.text or name, spec, column, request.type, digest, bins=bins)
    with naming(f"question {name!r}"):
        labels = all_labels(question, getattr(request, "labels", ()))
    return replace(question, labels=labels, ordered=getattr(request, "ordered", bool(bins)))


def _with_conditions(
    questions: Mapping[str, Question], requests: Mapping[str, QuestionType]
) -> dict[str, Question]:
    return {
        name: replace(
            question,
            show_if={
                parent: _named_categories(questions.get(parent), values)
                for parent, values in requests[name].show_if.items()
            },
        )
        for name, question in questions.items()
    }


def _named_categories(parent: Question | None, given: Any) -> tuple[Any, ...]:
    """The categories in their order, so that no way of writing them changes the fingerprint.

    What names no category is passed on as it is, for the survey to refuse.
    """
    values = tuple(given) if isinstance(given, list) else (given,)
    if parent is None or parent.categories is None:
        return values
    categories = getattr(parent.domain, "options", parent.domain)
    codes = {categories.find(categories.interpret(value)) for value in values}
    return values if None in codes else tuple(categories.labels[code] for code in sorted(codes))


def _check_rounds(survey: Survey) -> None:
    if survey.collection.rounds is None:
        return
    for name, unit in survey.units.items():
        is_remembered = isinstance(unit.spec, Repeated)
        if survey.budget_per == "round" and is_remembered:
            raise InvalidValueError(
                f'question {name!r}: with budget_per = "round" each round has fresh noise, so '
                "permanent_epsilon would not hold. Remove one of them."
            )
        if survey.budget_per == "lifetime" and unit.protect and not is_remembered:
            raise InvalidValueError(
                f"{'table' if unit.members else 'question'} {name!r}: with rounds, fresh noise "
                "each time would soon give the answer away. Add permanent_epsilon, which yes-no, "
                "category and multi questions take outside tables, or remove rounds. To accept "
                'that each round costs epsilon again, write budget_per = "round".'
            )


def _misplaced(model: type[QuestionType]) -> dict[str, str]:
    """For each key that a question of this type does not take, where it belongs."""
    fixes = dict.fromkeys(
        BinnedNumber.model_fields, 'It belongs to questions with type = "number".'
    )
    fixes |= {
        key: f'It belongs to questions with type = "{name}".'
        for name, keys in reversed(QUESTION_TYPES.items())
        for key in keys.model_fields
    }
    if model is BinnedNumber:
        fixes |= dict.fromkeys(Number.model_fields, "It does not go with bins, so remove it.")
    if model is YesNo:
        fixes["labels"] = "For other words than yes and no, write categories = [true, false]."
    above = "It belongs to the survey, so move it above the first question."
    return fixes | dict.fromkeys(_SurveyKeys.model_fields, above)
