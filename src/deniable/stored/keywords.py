"""Errors are written for the commands. A caller in Python is told the keyword for each flag."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from deniable.device.errors import InvalidValueError

_KEYWORDS = {"survey": "survey_id", "consistent-method": "consistent"}
_FLAG = re.compile(
    r"""(?<![^ ])--(?P<name>survey|round|by|top|candidates|html|consistent-method)(?![\w-])
    (?:\ (?P<value>'[^']*'|[^\s,]+?)(?=,|\.?$|\.\ ))?  # A value, where one ends the clause.""",
    re.VERBOSE,
)


@contextmanager
def naming_keywords() -> Iterator[None]:
    try:
        yield
    except InvalidValueError as error:
        if isinstance(message := error.args[0], str):
            error.args = (_FLAG.sub(_as_keyword, message),)
        raise


def _as_keyword(flag: re.Match[str]) -> str:
    keyword = _KEYWORDS.get(flag["name"], flag["name"])
    return f"{keyword}={flag['value'].strip(chr(39))!r}" if flag["value"] else f"{keyword}="
