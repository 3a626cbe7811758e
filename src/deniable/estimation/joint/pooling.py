"""Unbiased shares of any questions that some table holds together, from all the tables.

A table splits into an effect for each set of its questions, as in an analysis of variance. Each
effect is averaged over the tables that hold its questions, by the inverse of the variance that it
would have if all answers were equally common. So no weight depends on the answers.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from deniable.estimation.consistent import consistent_shares
from deniable.estimation.intervals import Floats

Names: TypeAlias = tuple[str, ...]  # Of questions, sorted. An array has an axis for each.


@dataclass(frozen=True, eq=False)
class Observed:
    """What one table's reports say by themselves.

    With true shares x, a sum of `a * shares` whose factors add up to 0 has the variance
    (sum(a * a * (noise + slope * x)) - sum(a * x) ** 2) / n. With no noise, the slope is 1.
    """

    names: Names
    shares: Floats
    n: int
    noise: float
    slope: float

    @classmethod
    def of(cls, sizes: Mapping[str, int], law: Any, counts: NDArray[Any], n: int) -> "Observed":
        """For a law whose report supports a fixed number of cells, and treats the others alike."""
        k, p, q = law.k, law.p, law.q
        size = p + (k - 1) * q
        # The chance of supporting both the true cell and a given other one, or two other ones.
        with_true = p * (size - 1) / (k - 1)
        without = (size - 1) * (size - 2 * p) / (k - 1) / (k - 2)
        shares = (counts / n - float(q)) / float(p - q)
        noise, slope = q - without, p - q - 2 * (with_true - without)
        scale = (p - q) ** 2
        shape = tuple(sizes.values())
        return cls(
            tuple(sizes), shares.reshape(shape), n, float(noise / scale), float(slope / scale)
        )

    @property
    def precision(self) -> float:
        return self.n / (self.noise * self.shares.size + self.slope)


@dataclass(frozen=True, eq=False)
class Pooled:
    """The tables that have reports. With `same_people` everyone sent all of them, and else one."""

    tables: Sequence[Observed]
    same_people: bool
    _plausible: dict[Names, Floats] = field(default_factory=dict, init=False)

    @cached_property
    def sizes(self) -> dict[str, int]:
        return {
            name: size
            for table in self.tables
            for name, size in zip(table.names, table.shares.shape, strict=True)
        }

    def holders(self, names: Names) -> Sequence[Observed]:
        """The tables that hold all of these questions."""
        return self._holders.get(names, ())

    def people(self, names: Names) -> int:
        """How many answered these questions together."""
        sent = [table.n for table in self.holders(names)]
        return max(sent, default=0) if self.same_people else sum(sent)

    @cached_property
    def shared_sampling(self) -> float:
        """1 / n of the people whom all tables share. A table of fewer is a sample of those."""
        return self.same_people / max(table.n for table in self.tables)

    def weight(self, table: Observed, names: Names) -> float:
        """The table's part in the effect of these questions."""
        return table.precision / self._precisions[names]

    def shares(self, names: Names) -> Floats:
        total = np.full([self.sizes[name] for name in names], 1 / self.cells(names))
        for part in subsets(names):
            total += spread(self.effect(part), part, names) * self.cells(part) / total.size
        return total

    def plausible(self, names: Names) -> Floats:
        """Shares to work out a variance at. None is 0, since a few reports cannot show that."""
        if names not in self._plausible:
            shares, n = self.shares(names), self.people(names)
            possible = consistent_shares(shares.ravel(), "projection").reshape(shares.shape)
            self._plausible[names] = (n * possible + 1 / shares.size) / (n + 1)
        return self._plausible[names]

    def effect(self, names: Names) -> Floats:
        return self._effects[names]

    def cells(self, names: Iterable[str]) -> int:
        return math.prod(self.sizes[name] for name in names)

    @cached_property
    def _holders(self) -> dict[Names, list[Observed]]:
        found: dict[Names, list[Observed]] = {}
        for table in self.tables:
            for part in subsets(table.names):
                found.setdefault(part, []).append(table)
        return found

    @cached_property
    def _precisions(self) -> dict[Names, float]:
        return {part: sum(x.precision for x in tables) for part, tables in self._holders.items()}

    @cached_property
    def _effects(self) -> dict[Names, Floats]:
        return {
            part: centred(sum(self.weight(x, part) * margin(x.shares, x.names, part) for x in held))
            for part, held in self._holders.items()
        }


def subsets(names: Names) -> Iterator[Names]:
    """All but the empty one."""
    for size in range(1, len(names) + 1):
        yield from combinations(names, size)


def margin(shares: Floats, names: Names, kept: Names) -> Floats:
    return shares.sum(tuple(axis for axis, name in enumerate(names) if name not in kept))


def spread(values: Floats, names: Names, wider: Names) -> Floats:
    """With an axis of length 1 for each further question. Any leading axes stay."""
    return values[..., *(slice(None) if name in names else None for name in wider)]


def centred(values: Any) -> Floats:
    """Without what any fewer of its axes explain."""
    for axis in range(values.ndim):
        values = values - values.mean(axis, keepdims=True)
    return values
