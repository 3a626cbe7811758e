"""The types of question. Each class is all that is particular to one."""

import re
from collections.abc import Collection
from fractions import Fraction
from functools import partial
from typing import Any, ClassVar, Literal, Self

from pydantic import Field

from deniable.bulk.columns import Column
from deniable.bulk.encoders import Encoder
from deniable.designs import yes_no_design
from deniable.device.cells import fold, yes_or_no
from deniable.device.domains.bins import Bins
from deniable.device.domains.categories import Categories
from deniable.device.domains.numbers import Range
from deniable.device.domains.texts import Texts
from deniable.device.errors import InvalidValueError
from deniable.device.laws.base import Spec
from deniable.device.laws.unprotected import LONGEST_TEXT
from deniable.device.question import Question
from deniable.estimation.base import BaseEstimate
from deniable.mechanisms import registry, unprotected
from deniable.mechanisms.base import Mechanism
from deniable.mechanisms.choose import named
from deniable.survey.cell_readers import CellReader, TicksReader, YesNoReader
from deniable.survey.keys import Table
from deniable.survey.value_labels import Labels, Replacements, completed, for_categories, for_number

Label = str | bool | int
Epsilon = float | Fraction | None

# Keys that have no bearing on a question's mechanism.
WORDING = {"text", "column", "labels", "ordered", "show_if"}


# As `missing` or `other` of a yes-no question, these and 0 and 1 are an answer, and not a label.
# Cells may use more words, but one more here would change what a stored survey resolves to.
_ANSWERS = re.compile(
    r"yes|y|true|t|はい|ja|oui|s[ií]|sim|wahr|vrai|verdadero"
    r"|no|n|false|f|いいえ|nein|non|não|falsch|faux|falso|.*\d.*"
)
_NO_CATEGORIES = 'Add it, or give a type such as type = "yes-no"; `deniable init` shows how.'


class QuestionType(Table):
    """The fields are its keys in a survey file, and `build` resolves them to a mechanism."""

    sent_as: ClassVar[str]  # The kind of that mechanism's domain.
    margin_of: ClassVar[str] = "share"  # The figure whose error a plan or a simulation states.
    needs_answer: ClassVar[bool] = True  # Unless it has `missing`.
    searchable: ClassVar[bool] = False  # Whether `estimate` takes `top` and `candidates`.

    type: str
    text: str = ""
    column: str | int | None = None
    protect: bool = True
    epsilon: float | None = None
    show_if: dict[str, list[Label] | Label] = Field(default={})

    @property
    def takes_budget(self) -> bool:
        """Whether the question leaves its epsilon to the survey."""
        return self.protect and self.epsilon is None

    @property
    def binning(self) -> Bins | None:
        return None

    def build(self, epsilon: Epsilon) -> Mechanism:
        raise NotImplementedError

    def declared(self) -> Categories:
        """For a type that sends one category."""
        raise NotImplementedError

    def for_shuffler(self) -> tuple[Self, int]:
        """What to build there, and its categories if that is symmetric randomized response."""
        return self, 0

    def why_in_no_table(self) -> str:
        """The cause and its fix, or nothing if it can be a table's member."""
        return "only yes-no and category questions can, and numbers with bins. Take it out."

    @staticmethod
    def read(encoder: Encoder[Any], cells: Column) -> Column:
        """The answers that a table's cells stand for."""
        return encoder.interpret(cells)

    @classmethod
    def reader(
        cls, encoder: Encoder[Any], as_is: bool = False, ticks: str | None = None
    ) -> CellReader:
        """What reads a whole column. `as_is` and `ticks` are the flags of those names."""
        return CellReader(partial(cls.read, encoder), as_is)

    @staticmethod
    def relabel(question: Question, labels: Labels, as_is: bool) -> Replacements:
        """What to read in the place of an SPSS or Stata column's codes."""
        categories = getattr(question.domain, "options", question.domain)
        if not isinstance(categories, Categories):
            return labels
        return for_categories(categories, labels if as_is else completed(categories, labels))

    @staticmethod
    def estimate(tally: Any, **options: Any) -> BaseEstimate:
        """What results show."""
        return tally.estimate(**options)

    def _construct(self, name: str, *arguments: Any, **options: Any) -> Mechanism:
        if options["epsilon"] is None:
            raise InvalidValueError("No epsilon is given. Add epsilon = 1, here or for the survey.")
        return registry.mechanism_class(name)(*arguments, **options)

    def _is_exposed(self) -> bool:
        """Whether it is sent as answered. A key that promises protection must not stand beside."""
        if not self.protect:
            self._refuse({"epsilon", "permanent_epsilon"}, "protect = false")
        return not self.protect

    def _refuse(self, keys: set[str], reason: str) -> None:
        if clashing := sorted(keys & self.model_fields_set):
            raise InvalidValueError(f"{clashing[0]} does not go with {reason}. Remove one of them.")


class Choice(QuestionType):
    missing: Label | None = None
    other: Label | None = None
    mechanism: str = "auto"
    p: float | str | None = None
    q: float | str | None = None
    max_bits: int | None = None
    permanent_epsilon: float | None = None

    @property
    def takes_budget(self) -> bool:
        return super().takes_budget and self.p is None and self.q is None

    def for_shuffler(self) -> tuple[Self, int]:
        """Randomized response hides best in a crowd, and errs least unless categories dwarf it."""
        if self.mechanism not in ("auto", "randomized-response"):
            return self, 0
        return self.model_copy(update={"mechanism": "randomized-response"}), len(self.declared())

    def why_in_no_table(self) -> str:
        if not self.protect:
            return "it is not protected. Take it out, and split the results by it with --by."
        own = {"epsilon", "permanent_epsilon", "mechanism", "p", "q", "max_bits", "design"}
        if clashing := sorted(own & self.model_dump(exclude_defaults=True).keys()):
            return f"it has its own {clashing[0]}. Remove that; tables share the survey's epsilon."
        return ""

    def build(self, epsilon: Epsilon) -> Mechanism:
        categories = self.declared()
        tuning = {"mechanism", "p", "q", "max_bits"}
        if self._is_exposed():
            self._refuse(tuning, "protect = false")
            return unprotected.Unprotected(categories)
        if self.permanent_epsilon is None:
            options = self.model_dump(include=tuning - {"mechanism"})
            return named(self.mechanism, categories, epsilon=epsilon, **options)
        self._refuse(tuning, "permanent_epsilon")
        return self._construct(
            "repeated",
            categories.labels,
            epsilon=epsilon,
            permanent_epsilon=self.permanent_epsilon,
            missing=categories.missing,
            other=categories.other,
        )


class YesNo(Choice):
    sent_as = "yes-no"

    design: str | None = None

    @property
    def takes_budget(self) -> bool:
        return super().takes_budget and self.design is None

    def build(self, epsilon: Epsilon) -> Mechanism:
        if self.design is None:
            return super().build(epsilon)
        self._refuse({"epsilon", "permanent_epsilon", "mechanism", "p", "q", "max_bits"}, "design")
        design, categories = yes_no_design(self.design), self.declared()
        if not self.protect or design.spec.ratio is None:
            raise InvalidValueError(
                "A design is for a protected question, and must let either answer be given by "
                'anyone. Try design = "forced-response:truth=2/3,yes=1/6,no=1/6".'
            )
        if len(categories) > 2:
            raise InvalidValueError(
                'A design sends only yes or no. Write missing = "no" to count a skip as no, '
                "or give an epsilon in place of the design."
            )
        return named("randomized-response", categories, p=design.p, q=design.q)

    def declared(self) -> Categories:
        def label(value: Label | None) -> Label | None:
            is_answer = isinstance(value, str) and _ANSWERS.fullmatch(fold(value))
            meaning = yes_or_no(str(value)) if is_answer else None
            return value if meaning is None else meaning

        return Categories((False, True), label(self.missing), label(self.other))

    @classmethod
    def reader(
        cls, encoder: Encoder[Any], as_is: bool = False, ticks: str | None = None
    ) -> CellReader:
        return YesNoReader(partial(cls.read, encoder), as_is)


class Category(Choice):
    sent_as = "category"

    categories: list[Label] | int = Field(description=_NO_CATEGORIES)
    labels: list[str] = Field(default=[])
    ordered: bool = False

    def declared(self) -> Categories:
        return Categories(self.categories, self.missing, self.other)


class Multi(QuestionType):
    sent_as = "multi"
    needs_answer = False

    categories: list[Label] | int = Field(description=_NO_CATEGORIES)
    labels: list[str] = Field(default=[])
    missing: Label | None = None
    other: Label | None = None
    permanent_epsilon: float | None = None

    def build(self, epsilon: Epsilon) -> Mechanism:
        if self._is_exposed():
            declared = Categories(self.categories, self.missing, self.other)
            return unprotected.UnprotectedTicks(declared)
        options = self.model_dump(include={"missing", "other"}) | {"epsilon": epsilon}
        if self.permanent_epsilon is None:
            return self._construct("tick-all", self.categories, **options)
        options |= {"permanent_epsilon": self.permanent_epsilon, "multi": True}
        return self._construct("repeated", self.categories, **options)

    @classmethod
    def reader(
        cls, encoder: Encoder[Any], as_is: bool = False, ticks: str | None = None
    ) -> CellReader:
        return TicksReader(partial(cls.read, encoder), as_is, domain=encoder.domain, style=ticks)


class Number(QuestionType):
    sent_as = "number"
    margin_of = "mean"

    low: float
    high: float
    target: Literal["mean", "distribution"] = "mean"
    clip: bool = False
    missing: float | str | None = None
    scale: Literal["linear", "log"] = "linear"

    def build(self, epsilon: Epsilon) -> Mechanism:
        options = self.model_dump(include={"low", "high", "clip", "missing", "scale"})
        if self._is_exposed():
            return unprotected.UnprotectedNumber(Range.checked(**options))
        return self._construct("numeric", epsilon=epsilon, target=self.target, **options)

    @staticmethod
    def relabel(question: Question, labels: Labels, as_is: bool) -> Replacements:
        return for_number(question.domain, labels, as_is)


class BinnedNumber(Choice):
    """A number question with `bins`."""

    sent_as = "category"

    bins: list[float]
    clip: bool = False
    labels: list[str] = Field(default=[])

    @property
    def binning(self) -> Bins:
        return Bins(tuple(self.bins), self.clip)

    def declared(self) -> Categories:
        self._refuse({"other"}, "bins")
        if not isinstance(self.missing, str | None):
            raise InvalidValueError('With bins, missing must be a label, such as "No answer".')
        return Categories(self.binning.names, self.missing)

    @staticmethod
    def relabel(question: Question, labels: Labels, as_is: bool) -> Replacements:
        return for_number(question.domain.numbers, labels, as_is)


class Text(QuestionType):
    sent_as = "text"
    searchable = True

    max_length: int
    alphabet: str | None = None
    truncate: bool = False
    missing: str | None = None

    def build(self, epsilon: Epsilon) -> Mechanism:
        options = self.model_dump(include={"max_length", "alphabet", "truncate", "missing"})
        if self._is_exposed():
            return unprotected.UnprotectedText(Texts.checked(**options, most=LONGEST_TEXT))
        return self._construct("strings", epsilon=epsilon, **options)

    @staticmethod
    def estimate(tally: Any, top: int | None = None, **options: Any) -> BaseEstimate:
        return tally.estimate(**options) if top is None else tally.top(top, **options)


QUESTION_TYPES: dict[str, type[QuestionType]] = {
    "yes-no": YesNo,
    "category": Category,
    "multi": Multi,
    "number": Number,
    "text": Text,
}


def type_for(name: str, keys: Collection[str]) -> type[QuestionType]:
    """The class for a question of this type that has these keys in its survey file."""
    return BinnedNumber if name == "number" and "bins" in keys else QUESTION_TYPES[name]


def type_name(spec: Spec[Any], stated: str = "") -> str:
    """The stated type if it is sent by such a mechanism, and otherwise the mechanism's own."""
    kind = spec.domain.kind
    return stated if stated in QUESTION_TYPES and QUESTION_TYPES[stated].sent_as == kind else kind


def type_of(mechanism: Mechanism) -> type[QuestionType]:
    return QUESTION_TYPES[type_name(mechanism.spec)]
