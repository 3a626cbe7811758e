"""The errors that theory gives a survey's figures. A variance here is for one respondent."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from deniable.estimation.intervals import Floats
from deniable.estimation.joint.pooling import Names, Observed, Pooled
from deniable.estimation.joint.uncertainty import Cells
from deniable.mechanisms.base import Mechanism
from deniable.mechanisms.categorical import CategoricalMechanism
from deniable.survey.survey import Survey

_MANY = 10**12  # Reports of each table: so many that no correction for small samples is left.


@dataclass(frozen=True)
class Variance:
    """Of a question or a table, with both sampling and noise."""

    reach: Fraction  # The part of the respondents who report on it.
    worst: float  # Of any share, or of the mean, whatever the answers.
    usual: float  # Of a share if all answers are equally common. For other types, the worst.
    share: float = 0  # Each of those equal shares.

    @property
    def noise(self) -> float:
        """`usual`, about the respondents' own share."""
        return max(self.usual - self.share * (1 - self.share), sys.float_info.min)

    @classmethod
    def of(cls, mechanism: Mechanism, split: int = 1) -> "Variance":
        """If one respondent in `split` is asked."""
        worst = usual = mechanism.decoder.worst_variance()
        share = 0.0
        if isinstance(mechanism, CategoricalMechanism) and mechanism.spec.domain.kind != "multi":
            k = mechanism.decoder.k
            usual, share = (mechanism.decoder.total_variance() + 1 - 1 / k) / k, 1 / k
        return cls(Fraction(1, split), split * worst, split * usual, share)


@dataclass(frozen=True, eq=False)
class ExpectedTables:
    """The estimator's own errors, on the counts that these true shares would give on average."""

    survey: Survey
    shares: Mapping[str, Floats]  # By table.

    def among_these(self, names: Names) -> float:
        """The mean variance of a share about that of the respondents themselves."""
        cells = Cells(self._pooled, names)
        sampling = cells.shares * (1 - cells.shares)
        return max(float(np.mean(cells.errors**2 * self._respondents - sampling)), 0)

    def variance(self, names: Names) -> Variance:
        cells, n = Cells(self._pooled, names), self._respondents
        usual = float(np.mean(cells.errors**2))
        reach = Fraction(self._pooled.people(names), n)
        return Variance(reach, n * cells.largest_error**2, n * usual, 1 / cells.shares.size)

    def likeness(self, names: Names) -> tuple[Any, ...]:
        """With equal shares, figures of one likeness have one variance."""
        sizes = self._pooled.sizes
        order = sorted(names, key=sizes.__getitem__)
        tables = {table for name in names for table in self._pooled.holders((name,))}
        parts = (([name in x.names for name in order], x.shares.size, x.noise) for x in tables)
        return *map(sizes.get, order), *((*held, *law) for held, *law in sorted(parts))

    @property
    def _respondents(self) -> int:
        return _MANY * max(len(self.survey.alternatives), 1)

    @cached_property
    def _pooled(self) -> Pooled:
        tables = []
        for name, table in self.survey.tables.items():
            law: Any = table.spec
            counts = _MANY * (float(law.q) + float(law.p - law.q) * self.shares[name])
            sizes = {member: self.survey.member_sizes[member] for member in table.members}
            tables.append(Observed.of(sizes, law, counts, _MANY))
        return Pooled(tables, same_people=not self.survey.alternatives)


def pooled_figures(survey: Survey) -> dict[str, Names]:
    """Each member and each table, with the questions that its shares are of."""
    members = {name: (name,) for name in survey.member_sizes}
    return members | {name: table.members for name, table in survey.tables.items()}


def variances(survey: Survey) -> dict[str, Variance]:
    """For each question, and then each table."""
    cells = {name: len(table.spec.domain) for name, table in survey.tables.items()}
    expected = ExpectedTables(survey, {name: np.full(k, 1 / k) for name, k in cells.items()})
    pooled, found = pooled_figures(survey), {}
    alike: dict[tuple[Any, ...], Variance] = {}
    for name, question in {**survey.questions, **survey.tables}.items():
        if name in pooled:
            if (key := expected.likeness(pooled[name])) not in alike:
                alike[key] = expected.variance(pooled[name])
            found[name] = alike[key]
        else:
            split = len(survey.alternatives) if name in survey.alternatives else 1
            found[name] = Variance.of(question.mechanism, split)
    return found
