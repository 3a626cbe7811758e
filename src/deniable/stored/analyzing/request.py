"""The flags of `deniable analyze`: which go together, and which columns they name."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from deniable.device.cells import parse_number
from deniable.device.errors import InvalidValueError, one_of
from deniable.estimation.intervals import check_confidence

if TYPE_CHECKING:
    from deniable.analysis.formulas import Formula

_SAMPLING = ("weights", "strata", "clusters")
_OF_REGRESSION = ("cov", "model", "prevalence_model", "groups", "penalty", "against", "plot")
# A flag, those that it does not go with, and what to do instead.
_APART = (
    (
        "formula",
        ("by", "population"),
        "Make the group a term of the formula, and give the sample's --weights.",
    ),
    ("formula", ("mean", "correlate", "answered"), "Run the command once for each."),
    ("correlate", ("mean", "by", "population"), "Leave one out."),
    ("correlate", ("answered",), "A correlation is always among those who answered."),
    ("groups", _SAMPLING, "For a complex sample, give the groups as --clusters."),
    ("groups", ("penalty",), "Give the groups as --clusters."),
    ("against", (*_SAMPLING, "penalty"), "The test needs a plain likelihood. Use the p-values."),
)


@dataclass(frozen=True)
class Request:
    """`yes`, `no` and `missing` are codes. `design` holds texts."""

    answer: str | None
    design: Sequence[str]
    arm: str | None
    yes: Sequence[str]
    no: Sequence[str]
    missing: Sequence[str]
    survey_id: str | None
    round: str | None
    edition: int | None
    by: Sequence[str]
    differences: bool
    answered: bool
    mean: bool
    correlate: str | None
    formula: str | None
    model: str | None
    prevalence_model: str | None
    groups: str | None
    penalty: str | None
    cov: str | None
    against: str | None
    plot: Path | None
    predict: str | None
    weights: str | None
    strata: str | None
    clusters: str | None
    population: str | None
    confidence: float

    def __post_init__(self) -> None:
        check_confidence(self.confidence)
        if self.formula is None and (stray := self._first_of([*_OF_REGRESSION, "predict"])):
            raise InvalidValueError(f"{stray} is for a regression. Add --formula, or leave it out.")
        for name, others, fix in _APART:
            if self._first_of([name]) and (other := self._first_of(others)):
                raise InvalidValueError(f"--{name} does not go with {other}. {fix}")
        one_of(self.kind, "--model", ("logit", "ols", "ologit"))
        if self.kind != "logit" and (stray := self._first_of(["groups", "penalty"])):
            raise InvalidValueError(f"{stray} is only for --model logit. Leave one out.")
        if self.predict is not None and self.plot is None:
            raise InvalidValueError("--predict says what to draw. Add --plot FILE.")
        if self.differences and not self.by:
            raise InvalidValueError("--differences compares groups. Add --by COLUMN.")
        if self.formula is None and self.answer is None:
            raise InvalidValueError("Say which column has the answers, with --answer COLUMN.")

    @property
    def kind(self) -> str:
        """The regression's model."""
        return "logit" if self.model is None else self.model

    @property
    def sampling(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _SAMPLING}

    @property
    def size(self) -> float | str | None:
        """A number of people, such as 10777 or 10,777, or else a column's name."""
        number = None if self.population is None else parse_number(self.population, ".")
        return float(number) if isinstance(number, Decimal) else self.population

    @cached_property
    def parsed(self) -> "Formula":
        return whole_formula(str(self.formula), self.answer)

    @property
    def outcome(self) -> str:
        return str(self.answer) if self.formula is None else self.parsed.answer

    @property
    def traits(self) -> list[str]:
        """The columns in true()."""
        return [] if self.formula is None else [*self.parsed.traits.values()]

    @cached_property
    def predictors(self) -> list[str]:
        if self.formula is None:
            return []
        own = [self.parsed.of_trait(x, self.prevalence_model) for x in self.parsed.traits]
        return [name for formula in (self.parsed, *own) for name in formula.sources]

    @property
    def columns(self) -> list[str]:
        given = [self.outcome, *self.predictors, self.correlate, self.groups, self.arm]
        given += [*self.sampling.values(), self.size, *self.by]  # type: ignore[list-item]
        return [name for name in given if isinstance(name, str)]

    def _first_of(self, names: Sequence[str]) -> str | None:
        """The first of these flags that was given."""
        given = (name for name in names if getattr(self, name) not in (None, False, (), []))
        return next((f"--{name.replace('_', '-')}" for name in given), None)


def whole_formula(text: str, answer: str | None) -> "Formula":
    """Its left side may be left to `answer`."""
    from deniable.analysis.formulas import Formula

    terms = text.strip().removeprefix("~")
    parsed = Formula(text if answer is None or "~" in terms else f"`{answer}` ~ {terms.strip()}")
    if answer not in (None, parsed.answer):
        raise InvalidValueError(
            f"The answer is {answer!r}, but the formula is about {parsed.answer!r}. Give only one."
        )
    return parsed
