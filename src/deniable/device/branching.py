"""Follow-up questions, which are shown only after certain answers.

A hidden question is randomized as `missing` and sent like any other, so a submission has the same
form on every branch. Its report still depends on the earlier answer, which is why it must be
protected if that is, and why its epsilon counts toward that answer.
"""

from collections.abc import Mapping
from typing import Any

from .errors import InvalidValueError, listing, naming, suggestion
from .question import Question

MOST_LISTED = 30  # Of categories that are only counted, a page lists this many. More are typed.


def is_shown(
    question: Question, questions: Mapping[str, Question], codes: Mapping[str, Any]
) -> bool:
    """`codes` has the earlier questions' true answers, with `missing` for those that are hidden."""
    return all(
        any(_holds(questions[parent], codes[parent], value) for value in values)
        for parent, values in question.show_if.items()
    )


def _holds(parent: Question, code: int, value: Any) -> bool:
    assert parent.categories is not None
    wanted = parent.categories.code(value)
    return bool(code >> wanted & 1) if parent.domain.kind == "multi" else code == wanted


def follow_ups(question: Question, questions: Mapping[str, Question]) -> list[Question]:
    """The questions that depend on this one's answer, directly or through others."""
    found = {question.id: question}
    for later in questions.values():
        if found.keys() & later.show_if.keys():
            found[later.id] = later
    return list(found.values())[1:]


def check_branches(questions: Mapping[str, Question], ask: str) -> None:
    earlier: dict[str, Question] = {}
    for question in questions.values():
        with naming(f"question {question.id!r}"):
            if question.show_if:
                _check_follow_up(question, earlier, ask)
        earlier[question.id] = question


def _check_follow_up(question: Question, earlier: Mapping[str, Question], ask: str) -> None:
    if ask == "one":
        raise InvalidValueError(
            'show_if does not go with ask = "one", under which the earlier question is not asked. '
            "Remove one of them."
        )
    for name, values in question.show_if.items():
        if name not in earlier:
            fix = suggestion(name, earlier) if earlier else "Move this one below it."
            raise InvalidValueError(f"show_if names {name!r}, which is no earlier question. {fix}")
        _check_condition(earlier[name], values)
    declared = question.spec.domain.describe()
    if "missing" not in declared:
        raise InvalidValueError(
            'A hidden question is randomized as missing. Add missing = "Not asked".'
        )
    if not (secrets := [name for name in question.show_if if earlier[name].protect]):
        return
    if not question.protect:
        raise InvalidValueError(
            f"Whether it is answered would give away the answer to {secrets[0]!r}, which is "
            "protected. Remove protect = false, or show_if."
        )
    if fix := _to_accept_all(declared | (question.bins.describe() if question.bins else {})):
        raise InvalidValueError(
            "A follow-up must accept every answer: a refusal on one branch only would give away "
            f"the answer to {secrets[0]!r}. {fix}"
        )


def _check_condition(parent: Question, values: tuple[Any, ...]) -> None:
    if (categories := parent.categories) is None:
        raise InvalidValueError(
            f"show_if names {parent.id!r}, which has no categories. Name a yes-no, category or "
            "multi question, or a number with bins."
        )
    codes = [*map(categories.find, values)]
    if not codes or None in codes:
        raise InvalidValueError(
            f"show_if must list one or more of the categories of {parent.id!r}: "
            f"{listing(categories.labels)}."
        )
    # This is also what hides the follow-ups of a hidden question.
    if parent.show_if and categories.find(categories.missing) in codes:
        raise InvalidValueError(
            f"show_if lists {categories.missing!r}, which also stands for {parent.id!r} being "
            "hidden. Leave it out, or give that question another label as missing."
        )


def _to_accept_all(declared: Mapping[str, Any]) -> str:
    """How to take answers that can be typed and would be refused. Empty if there are none."""
    if declared.get("clip") is False:
        return "Add clip = true."
    if declared.get("truncate") is False or "alphabet" in declared:
        return "Add truncate = true, and leave out any alphabet."
    count = declared.get("categories")
    if isinstance(count, int) and count > MOST_LISTED and "other" not in declared:
        return "Name a category as other."
    return ""
