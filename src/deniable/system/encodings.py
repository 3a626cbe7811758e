"""Telling how bytes spell text. This is the only place that asks charset-normalizer."""

import json
import math
import re
from collections.abc import Mapping

from deniable.device.errors import InvalidValueError
from deniable.system.signatures import OFFICE, foreign_format

# Encodings, each with its handicap. These three are never a guess: text is valid UTF-8 or it is
# not, and the library offers the other two only after their byte-order mark.
UNICODE = {"utf_8": 0.0, "utf_16": 0.0, "utf_32": 0.0}


def likeliest(sample: bytes, encodings: Mapping[str, float]) -> str:
    """The encoding in which the sample reads best, or the first one if it is valid in none.

    The sample must end with a whole character. UTF-8 after a byte-order mark is "utf_8_sig".
    A few words read well in many encodings, and the library knows nothing of which are common,
    so its measure of disorder is weighed with each one's handicap. Bytes that pair up into
    characters seldom do so by chance, which counts in an encoding's favour.
    """
    from charset_normalizer import from_bytes

    matches = from_bytes(
        sample or b" ",  # Version 3.4 divides by the length.
        threshold=math.inf,
        cp_isolation=list(encodings),
        preemptive_behaviour=False,  # A cell may say "charset=...", and declares nothing by it.
    )
    scores = {
        name: match.chaos - 3 * match.multi_byte_usage + encodings[name]
        for match in matches
        for name in match.could_be_from_charset
    }
    best = min(encodings, key=lambda name: scores.get(name, math.inf))
    return "utf_8_sig" if best == "utf_8" and any(match.bom for match in matches) else best


def unicode_text(content: bytes) -> str:
    """The text of a whole small file, such as a survey. A legacy encoding is refused."""
    if (kind := foreign_format(content)) or re.match(OFFICE, content):
        raise InvalidValueError(
            f"This is {kind.name if kind else 'an office document or a zip archive'}, "
            "not plain text. Check the path, or save its text as plain text, in UTF-8."
        )
    try:
        return content.decode(likeliest(content, UNICODE))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InvalidValueError(
            f"Line {line} is not UTF-8 text, and guessing its encoding could change a label. "
            "Save the file as UTF-8."
        ) from None


def is_json_object(start: bytes) -> bool:
    """Whether a file begins as a JSON object does. That takes only the standard library."""
    return start.decode(json.detect_encoding(start), "replace").lstrip().startswith("{")
