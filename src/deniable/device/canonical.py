"""Canonical JSON (RFC 8785), fingerprints, and the differences between two descriptions."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from .errors import InvalidValueError, counted

LARGEST_INTEGER = 2**53 - 1  # JavaScript cannot hold a larger one exactly.


def canonical_json(value: Any) -> bytes:
    """RFC 8785 for descriptions, which hold no floats: fractions are written as strings."""
    return json.dumps(_ordered(value), ensure_ascii=False, separators=(",", ":")).encode()


def fingerprint_of(value: Any) -> str:
    """The SHA-256 of the canonical JSON, in hexadecimal."""
    return hashlib.sha256(canonical_json(value)).hexdigest()


def _ordered(value: Any) -> Any:
    if isinstance(value, Mapping):
        keys = sorted(value, key=lambda key: key.encode("utf-16-be"))
        return {key: _ordered(value[key]) for key in keys}
    if isinstance(value, list | tuple):
        return [_ordered(item) for item in value]
    if isinstance(value, float) or (isinstance(value, int) and abs(value) > LARGEST_INTEGER):
        raise InvalidValueError(f"A description must write the number {value!r} as a string.")
    return value


def difference(left: Any, right: Any) -> str:
    """In words, the first few places where two descriptions differ."""
    return "; ".join(islice(_differences(left, right, ""), 3))


def _differences(left: Any, right: Any, path: str) -> Iterator[str]:
    if isinstance(left, Mapping) and isinstance(right, Mapping):
        for key in {**left, **right}:
            yield from _differences(left.get(key), right.get(key), f"{path}.{key}".lstrip("."))
    elif isinstance(left, list) and isinstance(right, list):
        if len(left) != len(right):
            yield f"{path} has {counted(len(left), 'entry', 'entries')} against {len(right)}"
        for index, pair in enumerate(zip(left, right, strict=False)):
            yield from _differences(*pair, f"{path}[{index}]")
    elif left != right or type(left) is not type(right):
        yield f"{path} is {_brief(left)} against {_brief(right)}"


def _brief(value: Any) -> str:
    if isinstance(value, Mapping):
        return "present"
    text = "absent" if value is None else repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def parse_json(content: bytes | str, what: str) -> dict[str, Any]:
    """Parse a JSON object that Deniable wrote."""
    try:
        document = json.loads(content)
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict):
        raise InvalidValueError(
            f"This is not a whole {what}: it is cut off, damaged or another kind of file. "
            "Copy it again from where it was made."
        )
    return document


def check_version(document: Mapping[str, Any], what: str, newest: int) -> None:
    """Refuse a stored format that this release does not know."""
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise InvalidValueError(f"This {what} has no valid format version, so it is damaged.")
    if version > newest:
        raise InvalidValueError(
            f"This {what} has format version {version}, and this release reads up to {newest}. "
            "Upgrade Deniable."
        )
