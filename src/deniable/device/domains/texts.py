"""Answers that are short texts."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from .. import cells
from ..errors import AnswerError, InvalidValueError, counted
from ..exact import whole_number

MOST_BYTES = 256
_MOST_CHARACTERS = 1 << 16
_LONGEST_LABEL = 200
TOO_LONG_FIX = "Raise max_length, or set truncate to true to keep its beginning."


@dataclass(frozen=True)
class Texts:
    """`missing` labels the empty string, which is how a missing answer is sent."""

    max_length: int
    alphabet: str | None
    truncate: bool
    missing: str | None
    kind = "text"

    @classmethod
    def checked(
        cls, max_length: Any, alphabet: Any, truncate: Any, missing: Any, most: int = MOST_BYTES
    ) -> Self:
        max_length = whole_number(max_length, "max_length", 1, most)
        if not isinstance(cells.plain(truncate), bool):
            raise InvalidValueError(f"truncate must be True or False; got {truncate!r}.")
        if alphabet is not None:
            alphabet = "".join(sorted(set(_text(alphabet, "alphabet", _MOST_CHARACTERS))))
            if min(len(character.encode()) for character in alphabet) > max_length:
                raise InvalidValueError(
                    f"No character of the alphabet fits in max_length = {max_length}, which "
                    "counts UTF-8 bytes. Raise it."
                )
        if missing is not None:
            missing = _text(in_nfc(missing), "missing", _LONGEST_LABEL)
        return cls(max_length, alphabet, bool(truncate), missing)

    @classmethod
    def from_description(cls, description: Mapping[str, Any], most: int = MOST_BYTES) -> Self:
        return cls.checked(
            description["max_length"],
            description.get("alphabet"),
            description["truncate"],
            description.get("missing"),
            most,
        )

    def describe(self) -> dict[str, Any]:
        entries = {
            "max_length": self.max_length,
            "alphabet": self.alphabet,
            "truncate": self.truncate,
            "missing": self.missing,
        }
        return {key: value for key, value in entries.items() if value is not None}

    def code(self, answer: Any) -> bytes:
        """At most `max_length` bytes of UTF-8, in NFC."""
        if answer is None:
            if self.missing is None:
                raise AnswerError(0, "is missing", 'Set missing to a label such as "No answer".')
            return b""
        if not isinstance(answer, str):
            raise AnswerError(0, "is not text", "Turn it into a string first.")
        text = unicodedata.normalize("NFC", answer)
        if text == self.missing:
            return b""
        encoded = text.encode(errors="replace")
        if encoded.decode() != text:
            fix = "Check how the text was decoded or cut."
            raise AnswerError(0, "has half of a surrogate pair", fix)
        if len(encoded) > self.max_length:
            if not self.truncate:
                raise AnswerError(
                    0,
                    f"is longer than max_length = {counted(self.max_length, 'byte')} of UTF-8",
                    TOO_LONG_FIX,
                )
            text = encoded[: self.max_length].decode(errors="ignore")
            encoded = b"" if text == self.missing else text.encode()
        if not self.spells(text):
            fix = "Add the character to the alphabet, or clean the answers first."
            raise AnswerError(0, "has a character that is not in the alphabet", fix)
        return encoded

    def spells(self, text: str) -> bool:
        """Whether the alphabet has all of its characters."""
        return self._characters is None or self._characters.issuperset(text)

    def interpret(self, cell: Any, decimal: str | None = None) -> str | None:
        """Only a blank cell is missing: "None" and "NA" may well be what someone answered."""
        return None if cells.is_blank(cell) else cells.cell_text(cell).strip()

    @cached_property
    def _characters(self) -> frozenset[str] | None:
        return None if self.alphabet is None else frozenset(self.alphabet)


def in_nfc(value: Any) -> Any:
    return unicodedata.normalize("NFC", value) if isinstance(value, str) else value


def _text(value: Any, name: str, longest: int) -> str:
    if not isinstance(value, str) or not 0 < len(value) <= longest:
        raise InvalidValueError(f"{name} must be a string of 1 to {longest:,} characters.")
    if any("\ud800" <= character <= "\udfff" for character in value):
        raise InvalidValueError(f"{name} has half of a surrogate pair. Check how it was decoded.")
    return value
