"""The errors that Deniable raises. Only `DeniableError` is public."""

import difflib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

# Controls; line and paragraph separators; bidi embeddings, overrides and isolates; and the lone
# surrogates of a file's name. Joiners and direction marks are ordinary writing, so they stay.
STEERING = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u206f\ud800-\udfff]")
# Those within a word of their script, and the tags of a flag emoji, as `repr` writes them.
_WRITING = re.compile(
    r"""(?<=[^\x00-\x7f])(\\u200[c-f]|\\u061c)+(?!['"])|(?<=\U0001f3f4)(\\U000e00[2-7][0-9a-f])+"""
)


class DeniableError(Exception):
    """Base of every error that Deniable raises. Those about bad values are also `ValueError`s."""

    def __str__(self) -> str:
        # This also keeps a KeyError from putting the message in quotes.
        return printable_message(Exception.__str__(self))


class InvalidValueError(DeniableError, ValueError):
    """An argument, or the content of a file, cannot be used."""


class MismatchError(InvalidValueError):
    """Data made under one mechanism or survey met data made under another."""


class UnknownKeyError(InvalidValueError, KeyError):
    """A lookup by label or name found nothing."""


class AnswerError(InvalidValueError):
    """One answer cannot be randomized.

    It holds the position and never the value, because exceptions end up in crash reports.
    `problem` continues the sentence "The answer ...".
    """

    def __init__(self, position: int, problem: str, fix: str, question: str | None = None) -> None:
        super().__init__(position, problem, fix, question)
        self.position = position
        self.problem = problem
        self.fix = fix
        self.question = question

    def __str__(self) -> str:
        to = "" if self.question is None else f" to {self.question!r}"
        return f"The answer{to} at position {self.position} {self.problem}. {self.fix}"

    def about(self, question: str) -> "AnswerError":
        return AnswerError(self.position, self.problem, self.fix, question)


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Start the message of any bad-value error in the block with the place that it is about."""
    try:
        yield
    except InvalidValueError as error:
        raise InvalidValueError(f"{printable(str(place))}: {error}") from None


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` is most likely a typo of."""
    by_folded = {choice.casefold(): choice for choice in choices}
    matches = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    return by_folded[matches[0]] if matches else None


def listing(items: Iterable[object], limit: int = 12) -> str:
    """Items for an error message, cut short when there are many."""
    shown: list[str] = []
    for item in items:
        if len(shown) == limit:
            return ", ".join(shown) + ", ..."
        shown.append(quoted(item))
    return ", ".join(shown)


def suggestion(word: object, choices: Iterable[str]) -> str:
    """The sentence that follows a complaint about `word`: the nearest choice, or all of them."""
    choices = list(choices)
    close = nearest(str(word), choices)
    return f"Did you mean {quoted(close)}?" if close else f"Choose from {listing(choices, 20)}."


def one_of(value: object, name: str, choices: Iterable[str]) -> str:
    """Return `value` if it is among `choices`."""
    choices = list(choices)
    if not isinstance(value, str) or value not in choices:
        raise InvalidValueError(f"{name} must be one of {listing(choices)}; got {value!r}.")
    return value


def counted(number: int, one: str, several: str | None = None) -> str:
    """A number with its noun: "1 row", "1,200 rows"."""
    return f"{number:,} {one if number == 1 else several or one + 's'}"


def printable(text: str) -> str:
    """Text that cannot steer a terminal or reorder a line: such characters are spelled out."""
    return STEERING.sub(lambda found: _spelled(ord(found[0])), text)


def printable_message(text: str) -> str:
    """The same for lines in which values are quoted with `repr`."""
    return "\n".join(map(printable, _as_written(text).split("\n")))


def quoted(value: object) -> str:
    """`repr`, but a script that needs joiners or direction marks, such as Persian, keeps them."""
    return _as_written(repr(value))


def _as_written(text: str) -> str:
    return _WRITING.sub(lambda found: found[0].encode().decode("unicode_escape"), text)


def _spelled(code: int) -> str:
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"
