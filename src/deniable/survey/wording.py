"""A survey file's labels and translations, in the form that the resolved survey holds."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from pydantic import Field

from deniable.device.cells import fold
from deniable.device.errors import InvalidValueError, naming, suggestion
from deniable.render.catalogue import ENGLISH, languages, sentences
from deniable.survey.keys import Table, validated
from deniable.survey.resolved import Question

RESPONDENT_TOPICS = ("respondent", "form", "privacy", "collector")
_TAG = re.compile(r"[a-z]{2,3}(-[a-z0-9]{2,8})*")
_PLACEHOLDER = re.compile(r"\{(\w+)(?::[^|}]*\|[^}]*)?\}")  # {n}, or {n:row|rows}.


class _QuestionTranslation(Table):
    text: str = ""
    labels: list[str] = Field(default=[])
    missing: str = ""
    other: str = ""


class _Translation(Table):
    title: str = ""
    intro: str = ""
    consent: str = ""
    contact: str = ""
    thanks: str = ""
    words: dict[str, Any] = Field(default={})
    questions: dict[str, dict[str, Any]] = Field(default={})


def language_tag(text: str) -> str:
    if not _TAG.fullmatch(tag := fold(text).replace("_", "-")):
        raise InvalidValueError(
            f'A language is named by its code, such as "de" or "pt-BR"; got {text!r}.'
        )
    return tag


@cache
def page_words(language: str = ENGLISH) -> dict[str, str]:
    """The sentences of the respondent's page, by their keys in `words`."""
    return dict(pair for topic in RESPONDENT_TOPICS for pair in _flat(sentences(language)[topic]))


def is_shipped(language: str) -> bool:
    return language.partition("-")[0] in languages()


def all_labels(question: Question, given: Sequence[str]) -> tuple[str, ...]:
    """A label for every category. A catch-all at the end needs none, and "" is the category."""
    if not given:
        return ()
    if (categories := question.categories) is None or question.type == "yes-no":
        raise InvalidValueError("labels are for questions with categories or bins. Remove them.")
    unlabelled = categories.labels[len(given) :]
    if len(given) > len(categories) or any(
        category not in (categories.other, categories.missing) for category in unlabelled
    ):
        raise InvalidValueError(
            f"There are {len(given):,} labels for {len(categories):,} categories. Give one for "
            'each, in their order; "" shows the category itself.'
        )
    padded = [*given, *[""] * len(unlabelled)]
    labels = tuple(x or str(own) for x, own in zip(padded, categories.labels, strict=True))
    names = [fold(str(category)) for category in categories.labels]
    named = set(names)
    for label, name in zip(labels, names, strict=True):
        if fold(label) != name and fold(label) in named:
            raise InvalidValueError(
                f"The label {label!r} is also the name of another category, so a cell in a file "
                "could mean either. Use the labels themselves as the categories."
            )
    return labels


def translated(
    questions: Mapping[str, Question], tables: Mapping[str, Mapping[str, Any]]
) -> tuple[dict[str, Question], dict[str, dict[str, Any]]]:
    """The questions with their translations, and the translations of the survey's own texts."""
    result, of_survey = dict(questions), {}
    for name, table in tables.items():
        with naming(f"translation {name!r}"):
            if (tag := language_tag(name)) in of_survey:
                raise InvalidValueError("This language is given twice. Join the two tables.")
            keys = validated(_Translation, table)
            of_survey[tag] = keys.model_dump(exclude={"questions"}, exclude_defaults=True)
            if keys.words:
                of_survey[tag]["words"] = _checked_words(tag, dict(_flat(keys.words)))
            for id, texts in keys.questions.items():
                if id not in result:
                    fix = suggestion(id, result)
                    raise InvalidValueError(f"There is no question {id!r}. {fix}")
                with naming(f"question {id!r}"):
                    more = {**result[id].translations, tag: _translation_of(result[id], texts)}
                result[id] = replace(result[id], translations=more)
    return result, of_survey


def _translation_of(question: Question, table: Mapping[str, Any]) -> dict[str, Any]:
    misplaced = {"categories": "Translate the categories with labels = [...]."}
    texts = validated(_QuestionTranslation, table, misplaced).model_dump(exclude_defaults=True)
    declared = question.spec.domain.describe()
    for key in ("missing", "other"):
        if key in texts and key not in declared:
            raise InvalidValueError(
                f'It has no {key} to translate. Add {key} = "..." to the question itself, in the '
                "survey's own language, or remove this translation."
            )
    if "labels" in texts:
        # A catch-all that is left out keeps the label that it has in the survey's own language.
        given = [*texts["labels"]]
        texts["labels"] = [*all_labels(question, given)]
        texts["labels"][len(given) :] = (question.labels or texts["labels"])[len(given) :]
    return texts


def _checked_words(language: str, words: dict[str, Any]) -> dict[str, Any]:
    if is_shipped(language):
        raise InvalidValueError(
            "Deniable has its own sentences in this language, and words cannot change them. "
            "Remove words."
        )
    english = page_words()
    for key, sentence in words.items():
        if key not in english:
            raise InvalidValueError(f"The page has no sentence {key!r}. {suggestion(key, english)}")
        if not (isinstance(sentence, str) and _has_its_figures(sentence, key)):
            raise InvalidValueError(
                f"words.{key} must be text with the same names in braces as the English, where "
                f"the device puts its own figures: {english[key]!r}"
            )
    return words


def _has_its_figures(sentence: str, key: str) -> bool:
    """Whether it has every figure that the English has, and none that the page lacks."""
    known = {name for tag in languages() for name in _PLACEHOLDER.findall(page_words(tag)[key])}
    return (
        all(figure in sentence for figure in re.findall(r"\{\w+\}", page_words()[key]))
        and known.issuperset(_PLACEHOLDER.findall(sentence))
        and not re.search("[{}]", _PLACEHOLDER.sub("", sentence))
    )


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
