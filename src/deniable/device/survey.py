"""A survey whose every question has an exact mechanism."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, Self

from .branching import check_branches
from .canonical import check_version, difference, fingerprint_of
from .cells import fold
from .collection import Collection
from .descriptions import read_description
from .errors import InvalidValueError, MismatchError, naming, one_of
from .exact import epsilon_of, product_rounded_up, whole_number
from .joint import MAX_TABLES, TABLE_LAWS, count_cells
from .question import Question, used
from .rounds import CALENDAR
from .sealing import SEAL_BYTES, check_public_key
from .shuffling import Shuffler
from .wording import Translations, check_translations

FORMAT = "deniable-survey"
VERSION = 2  # The newest. A survey is written in the oldest that can hold it.
MAX_QUESTIONS = 500

_SURVEY_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_WORDING = ("title", "intro", "consent", "contact", "language")
_ENDING = ("thanks", "completion_url")
_TRANSLATED = ("title", "intro", "consent", "contact", "thanks")


@dataclass(frozen=True)
class Survey:
    """Questions and their resolved mechanisms. What is sent is a report for each of its `units`."""

    question_class: ClassVar[type[Question]] = Question

    id: str
    questions: Mapping[str, Question]
    ask: str = "all"
    title: str = ""
    intro: str = ""
    consent: str = ""
    contact: str = ""
    language: str = ""  # Of the respondent's page. Empty means the browser's.
    collection: Collection = field(default_factory=Collection)
    thanks: str = ""
    completion_url: str = ""
    translations: Translations = field(default_factory=dict)
    tables: Mapping[str, Question] = field(default_factory=dict)
    edition: int = 1
    budget_per: str = "lifetime"  # With "round", each round costs `epsilon` anew.
    shuffler: Shuffler | None = None
    public_key: str = ""  # The collector's, once it serves a survey with a shuffler.

    def __post_init__(self) -> None:
        if not isinstance(self.id, str) or not _SURVEY_ID.fullmatch(self.id):
            raise InvalidValueError(
                "id goes into links, so it must be 1 to 64 letters, digits, dots, hyphens or "
                f'underscores; got {self.id!r}. Try id = "my-survey".'
            )
        one_of(self.ask, "ask", ("all", "one"))
        whole_number(self.edition, "edition", 1, 10**6)
        one_of(self.budget_per, "budget_per", ("lifetime", "round"))
        if self.budget_per == "round" and not self.collection.rounds:
            raise InvalidValueError('budget_per = "round" needs rounds, such as rounds = "weekly".')
        if not all(isinstance(getattr(self, key), str) for key in _WORDING + _ENDING):
            raise InvalidValueError(f"A survey's {', '.join(_WORDING + _ENDING)} must be text.")
        check_translations(self.translations)
        if not 0 < len(self.questions) <= MAX_QUESTIONS:
            raise InvalidValueError(
                f"A survey needs 1 to {MAX_QUESTIONS} questions; got {len(self.questions)}. "
                "Each starts with a line such as [questions.sales]."
            )
        # A name can only match a header that it equals once folded, so this covers every spelling.
        protected = {fold(q.column): q.id for q in self.questions.values() if q.protect}
        for question in self.questions.values():
            if not question.protect and (exposed := protected.get(fold(question.column))):
                raise InvalidValueError(
                    f"Question {question.id!r} has protect = false, and its column also holds the "
                    f"true answers to the protected question {exposed!r}. Remove one of them."
                )
        check_branches(self.questions, self.ask)
        self._check_tables()
        if self.shuffler:
            rounds = self.collection.rounds
            is_per_round = rounds in CALENDAR and self.budget_per == "round" if rounds else None
            self.shuffler.check(self.units, self.ask, is_per_round)
        if self.public_key != "":
            check_public_key(self.public_key)

    def _check_tables(self) -> None:
        for name, table in self.tables.items():
            with naming(f"table {name!r}"):
                cells = {"categories": count_cells(table.members, self.member_sizes)}
                if table.spec.name not in TABLE_LAWS or table.spec.domain.describe() != cells:
                    raise InvalidValueError("Its mechanism does not fit its questions.")
                if name in self.questions:
                    raise InvalidValueError("A question has this id too. Rename that question.")
        held = {name for table in self.tables.values() for name in table.members}
        if lost := sorted(self.member_sizes.keys() - held):
            raise InvalidValueError(f"Question {lost[0]!r} has no mechanism, and is in no table.")
        if len(self.always_sent) > MAX_QUESTIONS:
            raise InvalidValueError(
                f'A submission holds at most {MAX_QUESTIONS} reports. Use ask = "one".'
            )

    @cached_property
    def member_sizes(self) -> dict[str, int]:
        """The number of categories of each question that is sent within tables."""
        return {name: len(q.spec.domain) for name, q in self.questions.items() if q.is_member}

    @cached_property
    def units(self) -> Mapping[str, Question]:
        """What has reports: each question that is in no table, and then each table."""
        alone = {name: q for name, q in self.questions.items() if not q.is_member}
        return alone | dict(self.tables)

    @cached_property
    def alternatives(self) -> tuple[str, ...]:
        """The units of which a submission holds just one, drawn before any answer is read."""
        if self.ask == "all":
            return ()
        return tuple(name for name, unit in self.units.items() if unit.protect or not self.tables)

    @cached_property
    def always_sent(self) -> tuple[str, ...]:
        """The other units."""
        drawn = set(self.alternatives)
        return tuple(name for name in self.units if name not in drawn)

    @cached_property
    def submission_bytes(self) -> int:
        """The most that one submission's reports take."""
        drawn = max(map(self.sent_bytes, self.alternatives), default=0)
        return drawn + sum(map(self.sent_bytes, self.always_sent))

    def sent_bytes(self, unit: str) -> int:
        """The length of a unit's report as it leaves the device."""
        return self.units[unit].spec.width + (SEAL_BYTES if self.shuffler else 0)

    @cached_property
    def epsilon(self) -> float:
        """What one submission's protected answers cost, rounded up, with no shuffler to trust."""
        return self.epsilon_of(self.questions)

    def epsilon_of(self, questions: Iterable[str]) -> float:
        """What it costs these answers, in all the protected units that hold any of them."""
        names = set(questions)
        holders = (u for name, u in self.units.items() if names.intersection(u.members or [name]))
        ratios = [unit.spec.ratio or Fraction(1) for unit in holders if unit.protect]
        combine: Any = max if self.ask == "one" else product_rounded_up
        return epsilon_of(combine(ratios)) if ratios else math.inf

    @cached_property
    def fingerprint(self) -> str:
        """Covers all that decides what a report means, and never wording."""
        return fingerprint_of(self.meaning())

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def meaning(self) -> dict[str, Any]:
        """All that decides what a report means."""
        questions = {question.id: question.meaning() for question in self.questions.values()}
        tables = {
            name: {"questions": list(table.members), "mechanism": table.spec.describe()}
            for name, table in self.tables.items()
        }
        more = used(rounds=self._version > 1 and self.collection.rounds, tables=tables)
        return {"id": self.id, "ask": self.ask, "questions": questions, **more, **self._series}

    @property
    def _series(self) -> dict[str, Any]:
        """Its edition, kind of budget and shuffler, unless they are the usual ones."""
        return used(
            edition=self.edition > 1 and self.edition,
            budget_per=self.budget_per != "lifetime" and self.budget_per,
            shuffler=self.shuffler and self.shuffler.describe(),
        )

    @cached_property
    def _version(self) -> int:
        """2 if a device that knows only version 1 would misread it, and so must refuse it."""
        is_new = (
            question.show_if or question.bins or question.spec.describe()["version"] > 1
            for question in self.questions.values()
        )
        is_new_series = self._series or self.collection.rounds in ("weekly", "monthly")
        return 2 if is_new_series or any(is_new) else 1

    def in_language(self, language: str) -> Self:
        """The survey in the wording of a translation, where it has one. de-AT falls back on de."""
        tags = (language.lower(), language.lower().partition("-")[0])
        if (tag := next((tag for tag in tags if tag in self.translations), None)) is None:
            return self
        texts = {key: text for key, text in self.translations[tag].items() if key in _TRANSLATED}
        questions = {name: question.in_language(tag) for name, question in self.questions.items()}
        return replace(self, questions=questions, language=tag, **texts)

    def require_same(self, other: "Survey", problem: str, fix: str) -> None:
        if self.fingerprint != other.fingerprint:
            differences = difference(other.meaning(), self.meaning())
            raise MismatchError(f"{problem}: {differences}. {fix}")

    def document(self) -> dict[str, Any]:
        """The resolved survey. `epsilon` and each `type` are for readers; nothing trusts them."""
        tables = [
            {"id": name, **meaning, "request": self.tables[name].request}
            for name, meaning in self.meaning().get("tables", {}).items()
        ]
        return {
            "format": FORMAT,
            "version": self._version,
            "id": self.id,
            "fingerprint": self.fingerprint,
            "epsilon": self.epsilon if math.isfinite(self.epsilon) else None,
            "ask": self.ask,
            **{key: getattr(self, key) for key in _WORDING},
            **vars(self.collection),
            **self._series,
            **used(**{key: getattr(self, key) for key in (*_ENDING, "translations", "public_key")}),
            "questions": [question.entry() for question in self.questions.values()],
            **used(tables=tables),
        }

    @classmethod
    def from_document(cls, document: Mapping[str, Any]) -> Self:
        """The inverse of `document`, for a document that is not trusted."""
        if not isinstance(document, Mapping) or document.get("format") != FORMAT:
            raise InvalidValueError("This is not a resolved survey. Give one that Deniable wrote.")
        check_version(document, "resolved survey", VERSION)
        try:
            kind = cls.question_class
            questions = _listed(document["questions"], "questions", 1, MAX_QUESTIONS)
            tables = [
                kind.table(
                    _listed(entry["questions"], "a table's questions", 2, 4),
                    read_description(entry["mechanism"]),
                    entry.get("request"),
                )
                for entry in _listed(document.get("tables", []), "tables", 0, MAX_TABLES)
            ]
            shuffler = document.get("shuffler")
            survey = cls(
                document["id"],
                _by_id(map(kind.from_entry, questions)),
                document["ask"],
                **{key: document.get(key, "") for key in _WORDING + _ENDING},
                translations=document.get("translations", {}),
                tables=_by_id(tables),
                edition=document.get("edition", 1),
                budget_per=document.get("budget_per", "lifetime"),
                shuffler=None if shuffler is None else Shuffler.from_description(shuffler),
                public_key=document.get("public_key", ""),
                collection=Collection(
                    **{key: document[key] for key in vars(Collection()) if key in document}
                ),
            )
        except InvalidValueError:
            raise
        except (KeyError, TypeError, AttributeError, ValueError, OverflowError) as error:
            raise InvalidValueError(
                f"This resolved survey lacks a field or has one of the wrong type ({error}). "
                "Get it again from where it was made."
            ) from error
        if document.get("fingerprint") != survey.fingerprint:
            raise MismatchError(
                "This resolved survey does not match its fingerprint, so it was changed after it "
                "was written. Get it again from where it was made."
            )
        return survey


def _listed(given: Any, name: str, least: int, most: int) -> Sequence[Any]:
    if not isinstance(given, list | tuple):
        raise TypeError(f"{name} must be a list")
    whole_number(len(given), f"The number of {name}", least, most)
    return given


def _by_id(listed: Iterable[Question]) -> dict[str, Question]:
    """The fingerprint covers one entry for each id, so a second could say anything."""
    found: dict[str, Question] = {}
    for entry in listed:
        if found.setdefault(entry.id, entry) is not entry:
            raise InvalidValueError(
                f"This resolved survey lists {entry.id!r} twice. "
                "Get it again from where it was made."
            )
    return found
