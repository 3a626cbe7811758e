"""What every law has."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

from ..canonical import fingerprint_of
from ..coins import Coins
from ..domains.categories import MAX_CATEGORIES, Categories
from ..errors import InvalidValueError
from ..exact import epsilon_of

UNPROTECTED = "unprotected"  # The name of every law that sends the answer itself.


class Domain(Protocol):
    """The valid answers to a question."""

    @property
    def kind(self) -> str:
        """The plain type of question that has such answers."""

    def describe(self) -> dict[str, Any]:
        """Its part of a description."""

    def code(self, answer: Any) -> Any:
        """What a law randomizes. Any answer that the privacy argument does not cover raises."""

    def interpret(self, cell: Any, decimal: str | None = None) -> Any:
        """The answer that a table's cell stands for, as people type it."""


D = TypeVar("D", bound=Domain)


class Spec(ABC, Generic[D]):
    """What a mechanism's description stands for: a law, or one that is wrapped to be asked again.

    Each is a frozen dataclass. Built by `from_description`, it has checked all its parameters.
    """

    name: ClassVar[str]
    domain: D

    @classmethod
    @abstractmethod
    def from_description(cls, description: Mapping[str, Any]) -> Self:
        """The inverse of `describe`."""

    @abstractmethod
    def parameters(self) -> dict[str, Any]:
        """Its part of the description, without floats. Fractions are strings."""

    @property
    @abstractmethod
    def ratio(self) -> Fraction | None:
        """The most that a change of answer can multiply a report's chance by; None if unbounded."""

    @property
    @abstractmethod
    def report_bits(self) -> int:
        """The size of every report."""

    @abstractmethod
    def draw(self, code: Any, coins: Coins) -> int:
        """One report with fresh noise, sent as `width` little-endian bytes. Privacy rests on it."""

    @property
    def protects(self) -> bool:
        return self.name != UNPROTECTED

    @property
    def version(self) -> int:
        """Of its description: the lowest whose readers cannot mistake it for another."""
        return 1

    @cached_property
    def width(self) -> int:
        return (self.report_bits + 7) // 8

    @cached_property
    def epsilon(self) -> float:
        return epsilon_of(self.ratio)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint_of(self.describe())

    def describe(self) -> dict[str, Any]:
        head = {"version": self.version, "mechanism": self.name}
        return head | self.domain.describe() | self.parameters()

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Spec) and self.fingerprint == other.fingerprint)

    def __hash__(self) -> int:
        return hash(self.fingerprint)


class Law(Spec[D]):
    """The chance of each report, given the answer. Its `draw` is the specification."""

    @abstractmethod
    def possible(self, report: int) -> bool:
        """Whether `draw` can give this number of `report_bits` bits."""


class CategoryLaw(Law[Categories]):
    """Each report supports some of the k categories."""

    most_categories: ClassVar[int] = MAX_CATEGORIES
    p: Fraction  # The chance that a report supports the true category.
    q: Fraction  # The chance that it supports any given other one.

    def __post_init__(self) -> None:
        if self.k > self.most_categories:
            raise InvalidValueError(
                f"The mechanism {self.name!r} sends a bit for each category and takes at most "
                f"{self.most_categories:,}; got {self.k:,}. Use ProjectiveGeometry, or choose."
            )

    @cached_property
    def k(self) -> int:
        return len(self.domain)

    def parameters(self) -> dict[str, Any]:
        return {"p": str(self.p), "q": str(self.q)}


class SetLaw(CategoryLaw):
    """The categories are the first k of `points` values, and each report supports `size` of those.

    Privacy: the reports that support the answer are equally likely, and so are the others. The
    first have the chance p in all and are a part size / points of all reports, so the ratio is
    p (points - size) / ((1 - p) size).
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        points, size = self.shape
        odds_ratio(self.p, Fraction(size, points))
        object.__setattr__(self, "q", (size - self.p) / (points - 1))

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """`points` and `size`."""

    @property
    def ratio(self) -> Fraction:
        points, size = self.shape
        return odds_ratio(self.p, Fraction(size, points))


def odds_ratio(p: Fraction, chance: Fraction) -> Fraction:
    """The odds of p over the odds of `chance`, once p is known to be the larger and below 1."""
    if not 0 < chance < p < 1:
        raise InvalidValueError(
            f"p must be above {float(chance):.6g}, where a report says nothing, and below 1, "
            f"where it protects no one; got {float(p):.6g}."
        )
    return p * (1 - chance) / ((1 - p) * chance)
