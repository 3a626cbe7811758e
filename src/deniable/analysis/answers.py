"""One question's randomized answers, each with the design that it was given under."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deniable.analysis.codes import read_codes
from deniable.analysis.data import CellError, Data, title
from deniable.bulk.bits import Rows
from deniable.bulk.groups import Factor
from deniable.designs import Design, design_name, parse_design
from deniable.device.cells import is_missing_marker
from deniable.device.domains.categories import Categories
from deniable.device.errors import InvalidValueError, MismatchError, listing
from deniable.device.exact import fraction
from deniable.estimation.intervals import Floats
from deniable.estimation.shares import TicksDecoder
from deniable.mechanisms.base import Mechanism
from deniable.mechanisms.categorical import CategoricalMechanism
from deniable.mechanisms.matrix import Matrix
from deniable.mechanisms.randomized_response import RandomizedResponse
from deniable.mechanisms.unprotected import Unprotected
from deniable.render.catalogue import say

Flags = NDArray[np.bool_]

_MOST_CATEGORIES = 1024


@dataclass(frozen=True, repr=False)
class Answers:
    """Whatever the mechanism, a report either supports a category or does not."""

    name: str
    arms: Factor  # Each row's design. A row with no answer has none.
    # For a category's code: 1 in the rows that support it, and -1 in any that were not asked.
    marks: Callable[[int], NDArray[Any]]
    whole: "Answers | None" = None  # The question, if this is one of its categories as yes or no.
    asked: Flags | None = None  # For the table's rows, where a random draw decided that.

    @property
    def designs(self) -> Sequence[CategoricalMechanism]:
        return self.arms.labels

    @property
    def mechanisms(self) -> Sequence[CategoricalMechanism]:
        """The designs that the whole question was asked with."""
        return (self.whole or self).designs

    @property
    def categories(self) -> Categories:
        return self.designs[0].decoder.categories

    @property
    def labels(self) -> Sequence[Any]:
        return self.categories.labels

    @property
    def answered(self) -> Flags:
        return self.arms.codes >= 0

    @property
    def epsilon(self) -> float:
        return max(design.epsilon for design in self.mechanisms)

    @property
    def are_direct(self) -> list[bool]:
        """For each design, whether a report is the true answer."""
        codes = range(len(self.labels))
        return [all(d.decoder.support_chances(c)[c] == 1 for c in codes) for d in self.designs]

    @property
    def kind(self) -> str:
        """The name of the design or mechanism."""
        names = set(map(design_name, self.mechanisms))
        return names.pop() if len(names) == 1 else say("analysis.several")

    def take(self, rows: NDArray[Any]) -> "Answers":
        marks = partial(_marks_in, self.marks, rows)
        return replace(self, arms=self.arms.take(rows), marks=marks, asked=None)

    def supports(self, code: int) -> Flags:
        return np.equal(self.marks(code), 1)

    def code_of(self, category: Any = None) -> int:
        """The code of a category. Without one, the code of yes."""
        design, categories = self.designs[0], self.categories
        if category is None and categories.are_yes_no:
            category = True
        elif category is None and isinstance(design, RandomizedResponse) and design.decoder.k == 2:
            return design.spec.yes_code
        code = None if category is None else categories.find(categories.interpret(category))
        if code is None:
            raise InvalidValueError(
                f"Say which category of {self.name!r} is the trait: one of {listing(self.labels)}. "
                f"As a yes/no question, the first is named '{self.name}.{self.labels[0]}'."
            )
        return code

    def rates(self, code: int) -> tuple[Floats, Floats]:
        """Each design's chance of support from someone in the category, and from someone not."""
        rates = [
            [np.broadcast_to(r, d.decoder.k)[code] for r in d.decoder.rates] for d in self.designs
        ]
        p, q = np.array(rates).T
        return p, q

    def chances(self) -> Floats:
        """For each row and true category, the chance of the row's report. 1 if it has none.

        A report that supports several categories has these chances only in proportion.
        """
        codes = range(len(self.labels))
        supports = np.column_stack([self.supports(code) for code in codes])
        chances = np.ones(supports.shape)
        for arm, design in enumerate(self.designs):
            rows = self.arms.codes == arm
            if _reports_one(design):
                columns = np.array([design.decoder.support_chances(code) for code in codes])
                chances[rows] = columns[supports[rows].argmax(axis=1)]
            else:  # The report is `ratio` times as likely under a category that it supports.
                chances[rows] = np.where(supports[rows], 1, float(1 / design.kernel.law.ratio))
        return chances

    def scores(self, code: int) -> Floats:
        """For each row, an unbiased estimate of 1 if its person is in the category, and else 0."""
        starts, gains = self._scoring(code)
        scores = starts[self.arms.codes]
        for other in np.flatnonzero(gains.any(axis=0)).tolist():
            scores += gains[self.arms.codes, other] * self.supports(other)
        return scores

    def score_range(self, code: int) -> tuple[float, float]:
        starts, gains = self._scoring(code)
        possible = starts[:, None] + gains
        return float(possible.min()), float(possible.max())

    def _scoring(self, code: int) -> tuple[Floats, Floats]:
        starts, gains = zip(*(design.decoder.scoring(code) for design in self.designs), strict=True)
        return np.array(starts), np.array(gains)


def read_answers(data: Data, answer: Any, design: Any) -> Answers:
    """`design` is a mechanism, its text, a column of either, or `None` for the reports' own.

    The name "job.Sales" stands for one category of the question "job", as yes or no.
    """
    arms = None if design is None else _arms(data, design)
    question, code = _category_named(data, answer, arms) or (answer, None)
    answers = _whole_question(data, question, arms)
    if code is not None:
        answers = _one_category(answer, answers, code)
    elif _asks_some(answers.designs[0]):
        raise InvalidValueError(
            f"People could tick several answers to {answers.name!r}, so analyse its options "
            f"one by one, as in '{answers.name}.{answers.labels[0]}'."
        )
    if not answers.answered.any():
        raise InvalidValueError(
            f"{answers.name!r} has no answers. Check that it is the right column."
        )
    return answers


def is_reported(data: Data, answer: Any) -> bool:
    """Whether this names a question in a survey's reports, or one of its categories."""
    return bool(_category_named(data, answer, None)) or data.mechanism(answer) is not None


def as_answered(name: str, factor: Factor) -> Answers:
    """A column of labels, as a question that was asked directly."""
    if not 2 <= len(factor.labels) <= _MOST_CATEGORIES:
        raise InvalidValueError(
            f"{name!r} needs between 2 and {_MOST_CATEGORIES:,} different values among the rows "
            f"with an answer; it has {len(factor.labels):,}. Choose another column, or group them."
        )
    design = Unprotected(Categories(len(factor.labels)))
    arms = Factor([design], np.minimum(factor.codes, 0))
    return Answers(name, arms, partial(np.equal, factor.codes))


def _category_named(data: Data, answer: Any, arms: Factor | None) -> tuple[str, int] | None:
    """The question and the category's code, if the name is made of the two."""
    if not isinstance(answer, str):
        return None
    for dot in re.finditer(r"\.", answer):
        question, label = answer[: dot.start()], answer[dot.end() :]
        design = data.mechanism(question) if question in data.names else None
        if design is None and arms is not None:
            design = arms.labels[0]
        # A report of randomized response is one column, so a column of this name is another one.
        is_column = answer in data.names
        if not isinstance(design, CategoricalMechanism) or (
            is_column and (_reports_one(design) or data.reports is not None)
        ):
            continue
        code = design.decoder.categories.find(design.decoder.categories.interpret(label))
        if code is not None and (is_column or question in data.names):
            return question, code
    return None


def _whole_question(data: Data, answer: Any, arms: Factor | None) -> Answers:
    name, own = title(answer, "answer"), data.mechanism(answer)
    # Deniable passes on an unprotected answer as it is, but dice may have come before that.
    if own is not None and (arms is None or own.spec.protects):
        if arms is not None and any(design != own for design in arms.labels):
            raise MismatchError(
                f"{name!r} was randomized with {own!r}, which is not the design given. "
                "Leave the design out: reports carry their own."
            )
        assert data.reports is not None
        name, design = data.find(answer), _checked(own)
        holds = data.reports.holds(name)
        marks = partial(_report_marks, design, data.reports[name].data, holds)
        return Answers(name, Factor([design], holds.astype(np.intp) - 1), marks, asked=holds)
    if arms is None:
        raise InvalidValueError(
            f"Say how {name!r} was randomized, with a design such as "
            '"forced-response:truth=2/3,yes=1/6,no=1/6", or "direct" if it was not.'
        )
    return _from_cells(data, answer, arms)


def _one_category(name: str, whole: Answers, code: int) -> Answers:
    marks = whole.marks(code)
    designs = [
        Design("category", {}, fraction(p, "p"), fraction(q, "q"))
        for p, q in zip(*whole.rates(code), strict=True)
    ]
    arms = Factor(designs, np.where(marks < 0, -1, whole.arms.codes))
    asked = (marks >= 0) | ~whole.answered
    if whole.asked is not None:
        asked &= whole.asked
    return Answers(name, arms, partial(np.equal, marks), whole, asked)


def _arms(data: Data, design: Any) -> Factor:
    if isinstance(design, str) and design not in data.names:
        design = parse_design(design)
    if isinstance(design, Mechanism):
        return Factor([_checked(design)], np.zeros(data.rows, np.intp))
    if callable(design) or isinstance(design, dict | float | int):
        raise InvalidValueError(
            "design must be one design, such as dn.designs.warner(0.7), or one for each row, such "
            f'as table["arm"].map({{"A": first, "B": second}}); got a {type(design).__name__}.'
        )
    values, indices = data.column(design, "design").dictionary()
    places: dict[CategoricalMechanism, int] = {}
    codes = []
    for value in values:
        if is_missing_marker(value):
            codes.append(-1)
        else:
            found = _checked(parse_design(value) if isinstance(value, str) else value)
            codes.append(places.setdefault(found, len(places)))
    if not places:
        raise InvalidValueError("No row has a design. Check the names of the arms.")
    if len({mechanism.categories for mechanism in places}) > 1:
        raise InvalidValueError("The designs have different categories. Analyse them apart.")
    return Factor(list(places), np.array(codes)[indices])


def _checked(design: Any) -> CategoricalMechanism:
    if not isinstance(design, CategoricalMechanism):
        raise InvalidValueError(
            "This analysis needs a design or a mechanism over categories, such as "
            f"dn.designs.warner(0.7); got a {type(design).__name__}. For a number, use "
            "dn.analysis.mean. For numbers and text, use `deniable estimate`, with --by for groups."
        )
    if design.decoder.k > _MOST_CATEGORIES:
        raise InvalidValueError(
            f"This analysis takes up to {_MOST_CATEGORIES:,} categories; got {design.decoder.k:,}. "
            "Use `deniable estimate`, or the mechanism's aggregate()."
        )
    return design


def _reports_one(design: CategoricalMechanism) -> bool:
    """Whether a report is one category."""
    return isinstance(design, RandomizedResponse | Matrix)


def _asks_some(design: CategoricalMechanism) -> bool:
    """Whether a report is about only some of the categories, and marks the others with -1."""
    return isinstance(design.decoder, TicksDecoder)


def _report_marks(design: CategoricalMechanism, rows: Rows, holds: Flags, code: int) -> Any:
    found = np.zeros(len(holds), np.int8)
    found[holds] = (
        design.kernel.decode(rows)[:, code]
        if _asks_some(design)
        else design.kernel.supports(rows, code)
    )
    return found


def _marks_in(marks: Callable[[int], NDArray[Any]], rows: NDArray[Any], code: int) -> Any:
    return marks(code)[rows]


def _from_cells(data: Data, answer: Any, arms: Factor) -> Answers:
    name, categories = title(answer, "answer"), arms.labels[0].decoder.categories
    if all(map(_reports_one, arms.labels)):
        codes = read_codes(name, data.column(answer, "answer"), categories)
        answered, marks = codes >= 0, partial(np.equal, codes)
    else:  # Other reports support several categories, and to_pandas() gives each a column.
        allowed = (-1, 0, 1) if _asks_some(arms.labels[0]) else (0, 1)
        names = [f"{name}.{label}" for label in categories.labels]
        found = np.array(
            [read_codes(each, data.column(each, "answer"), Categories(allowed)) for each in names]
        )
        answered, marks = found.min(axis=0) >= 0, partial(np.take, found + allowed[0], axis=0)
    if (lost := answered & (arms.codes < 0)).any():
        problem = "this row has an answer but no design. Give one for every arm."
        raise CellError(name, int(lost.argmax()), problem)
    return Answers(name, Factor(arms.labels, np.where(answered, arms.codes, -1)), marks)
