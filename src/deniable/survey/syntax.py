"""Parsing a survey file's TOML, with the likely fix for a line that is not valid."""

import re
from typing import Any

import tomli  # Unlike tomllib before Python 3.15, it reads TOML 1.1.

from deniable.device.errors import InvalidValueError


def parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomli.loads(text)
    except RecursionError:
        raise InvalidValueError("The brackets nest too deeply for a survey file.") from None
    except ValueError as error:
        place = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else ""
        raise InvalidValueError(f"This is not valid TOML: {error}. {_toml_fix(line)}") from None


def _toml_fix(line: str) -> str:
    bare = re.sub(r""""[^"]*"|'[^']*'|#.*""", "", line)
    keys = "".join(re.findall(r"^\s*\[[\w.\u0300-\u036f -]*\]\s*$|(?:^|[{,])[^={,]*=", bare))
    if re.search(r"[^\W\x00-\x7f]|[\u0300-\u036f]", keys):
        return 'Put a name with accents or in another script in quotes, as in [questions."âge"].'
    if re.search(r"(^|[=\[,])\s*-?\d{1,3}(\s\d{3})+\s*([.,\]}]|$)", bare):
        return "Write a number without spaces, as in 200000 or 200_000, and a list with commas."
    if re.search("[“”‘’„«»]", line):
        return 'Replace the curly quotes with straight ones (").'
    if re.search(r"=\s*\d+,\d", line):
        return "Write numbers with a decimal point and no comma, as in 1.5 or 200000."
    if re.search(r"=\s*\d+/\d", line):
        return 'Put a fraction in quotes, as in "2/3".'
    if re.search(r"=\s*(True|False|TRUE|FALSE)\b", line):
        return "Write true and false in small letters."
    if re.search("[\u00a0\u3000]", line):
        return "Replace the non-breaking or full-width space with a plain one."
    if line.lstrip().startswith(("```", "~~~")):
        return "Remove the lines of Markdown's code fence."
    if line.lstrip().startswith(("//", ";", "/*")):
        return "Start a comment with #."
    if re.search(r'=.*"[^"]*\\', line):
        return "Write a backslash twice, or put the text in single quotes."
    if re.match(r"\s*[\w-]+\s*:", line):
        return 'Write each setting with an equals sign, as in key = "text".'
    if re.search(r"[=\[,]\s*(?!(true|false)\b)[^\W\d]", re.sub(r'"[^"]*"|^\s*\[+', "0", line)):
        return 'Text goes in quotes, as in key = "text"; `deniable init` writes an example.'
    return "Check the quotes, commas and brackets up to there; `deniable init` writes an example."
