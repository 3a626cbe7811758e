"""A question's reports as the variables of a data set, with the chances that undo their noise."""

from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deniable.bulk import bits
from deniable.device.domains.categories import Label
from deniable.device.laws.local_hashing import LocalHashing
from deniable.device.laws.randomized_response import RandomizedResponse
from deniable.mechanisms.reports import Reports
from deniable.render.catalogue import say
from deniable.survey.cell_names import value_label
from deniable.survey.resolved import Question

MOST_COLUMNS = 1000  # For one question. Stata's smallest edition opens 2,048 in all.
MOST_VALUES = 65_536  # That Stata labels in one variable.
_LARGEST_CODE = 2_000_000_000  # Stata labels only 32-bit integers.


class Value(NamedTuple):
    code: int  # What an SPSS or Stata file holds.
    category: str | int  # What a CSV file holds.
    label: str


@dataclass(frozen=True)
class Variable:
    """Its cells are floats, with NaN for a blank, or else objects, with `None`."""

    name: str
    label: str
    holds: str = "numbers"  # Or "texts", or for a kept column "anything".
    values: Sequence[Value] = ()
    stands_for: str = ""  # The label of the category that its 1 and 0 are about, if they are.


class Chances(NamedTuple):
    """The chance p that a variable has a value if that is true, and q if it is not."""

    variable: int  # Its position among the question's.
    value: Value
    p: Fraction | float
    q: Fraction | float


@dataclass(frozen=True)
class Form(ABC):
    """How one question's reports are written. `name` picks its sentences in the codebook."""

    name: ClassVar[str]
    question: Question
    language: str

    @cached_property
    def variables(self) -> list[Variable]:
        return self._variables()

    @abstractmethod
    def _variables(self) -> list[Variable]: ...

    @abstractmethod
    def cells(self, reports: Reports) -> Sequence[NDArray[Any]]:
        """For each variable, a cell for each report."""

    def chances(self) -> list[Chances]:
        """For each share that the variables of a protected question give."""
        return []

    @property
    def _text(self) -> str:
        return self.question.text or self.question.id

    def _label(self, category: Label) -> str:
        return value_label(self.question, category, self.language)

    def _indicator(self, category: Label) -> Variable:
        """Its label starts with the category, since a long one loses its end."""
        name, label = f"{self.question.id}.{category}", self._label(category)
        keys = enumerate(["results.no", "results.yes"])
        values = [Value(code, code, say(key, self.language)) for code, key in keys]
        return Variable(name, f"[{label}] {self._text}", values=values, stands_for=label)


class OneCategory(Form):
    name = "category"

    def _variables(self) -> list[Variable]:
        """Whole numbers are their own codes, no and yes are 0 and 1, and texts count on from 1."""
        categories = self.question.spec.domain.labels
        numbers = [int(each) for each in categories if not isinstance(each, str)]
        own_codes = all(abs(number) <= _LARGEST_CODE for number in numbers)
        values, last = [], max(numbers, default=0) if own_codes else 0
        for each in categories:
            category = each if isinstance(each, str) else int(each)
            code = category if own_codes and isinstance(category, int) else (last := last + 1)
            values.append(Value(code, category, self._label(each)))
        return [Variable(self.question.id, self._text, values=values)]

    def cells(self, reports: Reports) -> Sequence[NDArray[Any]]:
        codes = np.array([value.code for value in self.variables[0].values], float)
        return [codes[bits.rows_to_integers(reports.data)]]

    def chances(self) -> list[Chances]:
        law: Any = self.question.spec
        # Of two categories, p and q are about yes.
        rates = {1 - law.yes_code: (1 - law.q, 1 - law.p)} if law.k == 2 else {}
        return [
            Chances(0, value, *rates.get(place, (law.p, law.q)))
            for place, value in enumerate(self.variables[0].values)
        ]


class SetOfCategories(Form):
    name = "set"

    def _variables(self) -> list[Variable]:
        categories: Any = self.question.categories
        return [*map(self._indicator, categories.labels)]

    def cells(self, reports: Reports) -> Sequence[NDArray[Any]]:
        """A tick-all report says -1 of the options that it is not about."""
        marks = reports.decode().T.astype(float)
        return list(np.where(marks < 0, np.nan, marks))

    def chances(self) -> list[Chances]:
        law = self.question.mechanism.kernel.law
        places = enumerate(self.variables)
        return [Chances(place, each.values[1], law.p, law.q) for place, each in places]


class Number(Form):
    """A report of `missing` has no number, so a second variable tells it from one not asked."""

    name = "number"

    def _variables(self) -> list[Variable]:
        question, missing = self.question, self.question.spec.domain.label
        number = Variable(question.id, self._text)
        if question.protect and question.spec.domain.is_log:  # Only the logarithm is unbiased.
            number = Variable(f"{question.id}.ln", f"[ln] {self._text}")
        return [number] if missing is None else [number, self._indicator(missing)]

    def cells(self, reports: Reports) -> Sequence[NDArray[Any]]:
        numbers = reports.decode()
        return [numbers, np.isnan(numbers).astype(float)][: len(self.variables)]

    def chances(self) -> list[Chances]:
        kernel: Any = self.question.mechanism.kernel
        return [
            Chances(1, apart.values[1], kernel.channel.absent[-1], kernel.channel.laws[0, -1])
            for apart in self.variables[1:]
        ]


class Text(Form):
    name = "text"

    def _variables(self) -> list[Variable]:
        return [Variable(self.question.id, self._text, "texts")]

    def cells(self, reports: Reports) -> Sequence[NDArray[Any]]:
        return [reports.decode().astype(object)]


class Base64(Text):
    name = "base64"

    def cells(self, reports: Reports) -> Sequence[NDArray[Any]]:
        return [
            np.array([b64encode(row).decode() for row in bits.rows_to_bytes(reports.data)], object)
        ]


def form_of(question: Question) -> type[Form]:
    """The plainest form that holds its reports."""
    spec, categories = question.spec, question.categories
    if isinstance(spec, RandomizedResponse):
        return OneCategory if spec.k <= MOST_VALUES else Base64
    if categories is not None:
        is_short = len(categories) <= MOST_COLUMNS and not isinstance(spec, LocalHashing)
        return SetOfCategories if is_short else Base64
    if spec.domain.kind == "number":
        return Number
    return Text if spec.domain.kind == "text" and not question.protect else Base64
