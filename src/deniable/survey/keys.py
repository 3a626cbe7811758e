"""Checking one table of a survey file, with errors that say what to write."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from deniable.device.errors import InvalidValueError, suggestion


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


T = TypeVar("T", bound=Table)

_SHAPES = {
    "questions": "Each question must start with a line such as [questions.sales].",
    "translations": "Each translation must start with a line such as [translations.de].",
    "shuffler": "The shuffler is a line [shuffler], with its epsilon, delta and crowd below it.",
    "tables": 'tables must be "pairs", or lists of questions such as [["occupation", "sex"]].',
    "show_if": "show_if must name questions and their answers, as in show_if = { sales = [true] }.",
}


def validated(
    model: type[T], table: Mapping[str, Any], misplaced: Mapping[str, str] | None = None
) -> T:
    """`misplaced` has the fix for each key that belongs to another table.

    A field's description is the fix for leaving it out.
    """
    for key in table:
        if key not in model.model_fields:
            fix = (misplaced or {}).get(key) or suggestion(key, model.model_fields)
            raise InvalidValueError(f"{key!r} is not a key here. {fix}")
    try:
        return model.model_validate(table)
    except ValidationError as error:
        problems = error.errors()
    key = str(problems[0]["loc"][0])
    if problems[0]["type"] == "missing":
        fix = model.model_fields[key].description or "Add it; `deniable init` shows how."
        raise InvalidValueError(f"{key} is missing. {fix}")
    if key in _SHAPES:
        raise InvalidValueError(_SHAPES[key])
    expected = dict.fromkeys(
        problem["msg"].removeprefix("Input should be ").replace("a valid", "a")
        for problem in problems
        if problem["loc"][0] == key
    )
    got = repr(problems[0]["input"])[:80]
    wanted = " or ".join(expected).replace("a integer", "a whole number")
    quoted = re.fullmatch(r"'(-?[\d.]+(e-?\d+)?|true|false)'", got)
    fix = " Write it without quotes." if quoted else ""
    subject = f"Each of {key}" if key in ("labels", "bins") and problems[0]["loc"][1:] else key
    raise InvalidValueError(f"{subject} must be {wanted}; got {got}.{fix}")
