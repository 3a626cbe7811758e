"""Checks on wording from a resolved survey. No probability depends on it, but it must be text."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from .errors import InvalidValueError

# By language, then by key: a text, a list of labels, or a table of the page's own sentences.
Translations: TypeAlias = Mapping[str, Mapping[str, Any]]


def check_labels(labels: Any, count: int) -> None:
    if not (isinstance(labels, list | tuple) and _are_text(labels) and len(labels) == count):
        raise InvalidValueError(f"labels must be {count:,} texts, one for each category.")


def check_translations(translations: Translations, categories: int = 0) -> None:
    for translation in translations.values():
        texts = dict(translation)
        if "labels" in texts:
            check_labels(texts.pop("labels"), categories)
        if not _are_text([*texts.pop("words", {}).values(), *texts.values()]):
            raise InvalidValueError("A translation must hold only text.")


def _are_text(values: Any) -> bool:
    return all(isinstance(value, str) for value in values)
