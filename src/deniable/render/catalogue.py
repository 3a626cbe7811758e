"""Every sentence for lay readers, from `sentences/<language>/<topic>.toml`.

A sentence has a `{name}` for each figure. Figures arrive as whole numbers, or as text that is
already rounded, so that a translation can move them but not change them. `{n:row|rows}` is the
first wording where the figure n is 1, and otherwise the second.
"""

import tomllib
from collections.abc import Mapping
from functools import cache, reduce
from importlib import resources
from operator import getitem
from string import Formatter
from typing import Any

from deniable.device.errors import quoted

ENGLISH = "en"

_FOLDER = resources.files(__package__) / "sentences"


class Sentence(str):
    """Text that knows what it was made from, so that a page can say it in another language."""

    key: str
    figures: Mapping[str, object]


def languages() -> list[str]:
    return sorted(folder.name for folder in _FOLDER.iterdir())


@cache
def sentences(language: str = ENGLISH) -> dict[str, Any]:
    """By topic, then by key. English stands in for whatever the language lacks."""
    return _merged(_read(ENGLISH), _read(language) if language in languages() else {})


def look_up(key: str, language: str = ENGLISH) -> Any:
    """What is at "topic.key": a sentence, a list of them or a table of them."""
    return reduce(getitem, key.split("."), sentences(language))


def say(key: str, /, language: str = ENGLISH, **figures: object) -> str:
    """The `Sentence` at "topic.key", with its figures filled in."""
    sentence = Sentence(filled_in(look_up(key, language), figures))
    sentence.key, sentence.figures = key, figures
    return sentence


def key_of(text: str) -> str | None:
    return text.key if isinstance(text, Sentence) else None


def plain(document: Any) -> Any:
    """JSON for other programs, in which no text is a `Sentence`: some take only `str` itself."""
    if isinstance(document, dict):
        return {plain(key): plain(value) for key, value in document.items()}
    if isinstance(document, list):
        return list(map(plain, document))
    return str(document) if isinstance(document, Sentence) else document


def filled_in(wording: str, figures: Mapping[str, object]) -> str:
    texts = {name: f"{value:,}" if type(value) is int else value for name, value in figures.items()}
    return _Wording().vformat(wording, (), texts)


class _Wording(Formatter):
    def convert_field(self, value: Any, conversion: str | None) -> Any:
        return quoted(value) if conversion == "r" else value

    def format_field(self, value: Any, format_spec: str) -> str:
        one, choice, several = format_spec.partition("|")
        return (one if value == "1" else several) if choice else format(value, format_spec)


def _read(language: str) -> dict[str, Any]:
    return {
        file.name.removesuffix(".toml"): tomllib.loads(file.read_text("utf-8"))
        for file in (_FOLDER / language).iterdir()
        if file.name.endswith(".toml")
    }


def _merged(fallback: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    return fallback | {
        key: _merged(fallback.get(key, {}), value) if isinstance(value, dict) else value
        for key, value in own.items()
    }
