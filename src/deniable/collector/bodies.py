"""Reading a request's JSON at a cost that a valid body could also have.

A parser builds every value before anything is checked, and a validator then describes every fault.
Millions of either fit in one body, so both are counted first.
"""

import re
from itertools import islice
from typing import Any, TypeVar

from pydantic import BeforeValidator, TypeAdapter, ValidationError
from pydantic_core import PydanticCustomError, from_json

from deniable.collector.errors import Refusal

T = TypeVar("T")

# Every value but the outermost comes after one of these marks.
_MARKS = b",[{"
# All up to the next mark that is not in a string. In JSON, that is at most a key and a value.
_TO_NEXT_MARK = re.compile(rb'[^",\[{]*(?:"[^"]*"?[^",\[{]*){0,2}[,\[{]?')
_SPARE_VALUES = 1_000  # So that a small mistake is parsed whole, and its error names the place.
_OPENING_BYTES = 64 << 10
_LONGEST_PLACE = 200


class Crowded(Refusal):
    """A body with too many values. `beginning` is what was parsed of it."""

    def __init__(self, beginning: Any) -> None:
        super().__init__(
            "invalid_request",
            "The body holds more keys and items than a valid one can. /openapi.json has its shape.",
        )
        self.beginning = beginning


def parsed(body: bytes, most_values: int) -> Any:
    cut = None
    most_values += _SPARE_VALUES
    if sum(map(body.count, _MARKS)) > most_values:  # Much quicker, and it never counts too few.
        unescaped = body.replace(rb"\\", b"__").replace(rb"\"", b"__")
        extra = next(islice(_TO_NEXT_MARK.finditer(unescaped), most_values, None), None)
        cut = extra.start() if extra and extra.end() < len(body) else None
    try:
        if cut is None:
            return from_json(body)
        _require_json_so_far(body[: min(cut, _OPENING_BYTES)])
        beginning = from_json(body[:cut], allow_partial=True)
    except ValueError as error:
        raise Refusal("malformed_json", f"Invalid JSON: {error}.") from None
    raise Crowded(beginning)


def _require_json_so_far(opening: bytes) -> None:
    """`allow_partial` forgives more than an early end, so it would take some garbage for JSON."""
    try:
        from_json(opening)
    except ValueError as error:
        if not str(error).startswith("EOF while parsing"):
            raise


def few_keys(most: int) -> BeforeValidator:
    """For the type of an object: one fault for too many keys, in place of one for each."""

    def check(value: Any) -> Any:
        if isinstance(value, dict) and len(value) > most:
            raise PydanticCustomError("too_many_keys", f"{len(value):,} keys are too many")
        return value

    return BeforeValidator(check)


def validated(shape: TypeAdapter[T], document: Any) -> T:
    try:
        return shape.validate_python(document)
    except ValidationError as error:
        problem = error.errors(include_url=False, include_input=False)[0]
    place = ".".join(map(str, problem["loc"]))[:_LONGEST_PLACE] or "The body"
    raise Refusal("invalid_request", f"{place}: {problem['msg']}.")
