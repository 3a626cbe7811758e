"""Tables that could be true: no cell is negative, and all agree on the margins that they share.

Each table's departure from independence is shrunk by empirical Bayes. If two questions both go
with a third they tend to go with each other, so the other tables say what to shrink toward.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np

from deniable.estimation.consistent import consistent_shares
from deniable.estimation.intervals import Floats
from deniable.estimation.joint.independence import outer
from deniable.estimation.joint.pooling import Names, Pooled, centred, margin, spread, subsets

Tables: TypeAlias = Mapping[Names, Floats]

# The prior: a departure's summed square is any of these, and is mostly in the large cells.
_SIZES = np.geomspace(1e-7, 0.3, 27)[:, None]
_GROWTH = 1.25
_OPEN_MIND = 0.1  # The weight on all sizes alike, beside what the tables suggest.
_DOUBT = 0.4  # The standard deviation of the factor on what the other tables predict.
_FLOOR = 0.02  # No cell starts below this part of what independence gives it.
_MOST_SWEEPS = 5000
_TOLERANCE = 1e-12


@dataclass(frozen=True, eq=False)
class Shrunk:
    pooled: Pooled

    def shares(self, names: Names) -> Floats:
        if len(names) == 1:
            return self._margins[names[0]]
        table = self.pooled.holders(names)[0]
        return margin(self._tables[table.names], table.names, names)

    @cached_property
    def _margins(self) -> dict[str, Floats]:
        return {
            name: consistent_shares(self.pooled.shares((name,)), "projection")
            for name in self.pooled.sizes
        }

    @cached_property
    def _tables(self) -> dict[Names, Floats]:
        wanted = {part for table in self.pooled.tables for part in subsets(table.names)}
        pairs: Tables = {part: self._independent(part) for part in sorted(wanted) if len(part) == 2}
        found = self._shrunk(pairs, self._predictions(self._shrunk(pairs, {})))
        for size in range(3, max(map(len, wanted)) + 1):
            bases = {part: self._explained(part, found) for part in wanted if len(part) == size}
            found |= self._shrunk(dict(sorted(bases.items())), {})
        return self._agreeing({table.names: found[table.names] for table in self.pooled.tables})

    def _margins_of(self, names: Names) -> dict[Names, Floats]:
        return {(name,): self._margins[name] for name in names}

    def _independent(self, names: Names) -> Floats:
        return outer([self._margins[name] for name in names])

    def _departure(self, names: Names, base: Floats) -> tuple[Floats, Floats]:
        """What only these questions together explain, beyond `base`; and each cell's variance."""
        seen = np.maximum(self.pooled.shares(names), 0)
        precision: Any = sum(
            table.n
            / (table.noise * table.shares.size / base.size + table.slope * (base + seen) / 2)
            for table in self.pooled.holders(names)
        )
        return self.pooled.effect(names) - centred(base), _freedom(base) / precision

    def _shrunk(self, bases: Tables, predicted: Tables) -> dict[Names, Floats]:
        """Posterior means. How large departures tend to be is learned from all these tables."""

        def given_sizes(names: Names) -> tuple[Floats, Floats]:
            return self._given_sizes(names, bases[names], np.ravel(predicted.get(names, 0.0)))

        likelihoods = np.array([given_sizes(names)[0] for names in bases])
        chances, found = likelihoods, {}
        for _ in range(2):
            chances = likelihoods * (chances.mean(axis=0) + _OPEN_MIND / len(_SIZES))
            chances /= chances.sum(axis=1, keepdims=True)
        for (names, base), own in zip(bases.items(), chances, strict=True):
            shares = base + (own @ given_sizes(names)[1]).reshape(base.shape)
            shares = np.maximum(shares, _FLOOR * self._independent(names))
            found[names] = _raked(shares, names, self._margins_of(names), 50)
        return found

    def _given_sizes(self, names: Names, base: Floats, hint: Floats) -> tuple[Floats, Floats]:
        """For each size, its likelihood and the mean departure, as if cells were independent."""
        departure, noise = (x.ravel() for x in self._departure(names, base))
        shape = outer([x * (1 - x) for x in self._margins_of(names).values()]).ravel() ** _GROWTH
        prior = _SIZES * (shape + 1e-30) / (shape + 1e-30).sum()
        precision = _freedom(base) / (prior + noise)
        firmness = (precision * hint**2).sum(axis=1) + _DOUBT**-2
        pull = (precision * hint * (departure - hint)).sum(axis=1)
        misfit = precision * (departure - hint) ** 2 - _freedom(base) * np.log(precision)
        logs = (pull**2 / firmness - np.log(firmness) - misfit.sum(axis=1)) / 2
        likelihoods, expected = np.exp(logs - logs.max()), (1 + pull / firmness)[:, None] * hint
        means = expected + prior / (prior + noise) * (departure - expected)
        return likelihoods / likelihoods.sum(), means

    def _explained(self, names: Names, smaller: Tables) -> Floats:
        """The table that has no more to it than its margins without one question."""
        margins = {part: smaller[part] for part in combinations(names, len(names) - 1)}
        return _raked(self._independent(names), names, margins, 50)

    def _predictions(self, pairs: Tables) -> dict[Names, Floats]:
        """Each pair's departure if third questions explained it, times one fitted factor."""
        links: dict[str, dict[str, Floats]] = {name: {} for name in self._margins}
        for (one, other), shares in pairs.items():
            links[one][other] = shares - self._independent((one, other))
            links[other][one] = links[one][other].T
        found, fit, size = {}, 0.0, 1.0  # Starting from 1 holds back a factor on mere noise.
        for pair, shares in pairs.items():
            (one, other), through = pair, np.zeros(shares.shape)
            for third in sorted(links[one].keys() & links[other].keys()):
                through += links[one][third] / (self._margins[third] + 1e-12) @ links[third][other]
            base = self._independent(pair)
            departure, noise = self._departure(pair, base)
            weighted = through / (noise + 0.002 * base)  # No prediction is exact.
            fit, size = fit + np.sum(weighted * departure), size + np.sum(weighted * through)
            found[pair] = through
        return {pair: max(fit / size, 0) * through for pair, through in found.items()}

    def _agreeing(self, tables: dict[Names, Floats]) -> dict[Names, Floats]:
        """Iterative proportional fitting. It converges, since independence meets every demand."""
        parts = {part for names in tables for part in subsets(names) if len(part) > 1}
        shared = sorted(part for part in parts if len(self.pooled.holders(part)) > 1)
        for _ in range(_MOST_SWEEPS):
            before = dict(tables)
            for part in shared:
                holders = [table.names for table in self.pooled.holders(part)]
                margins = [margin(tables[x], x, part) ** (1 / len(holders)) for x in holders]
                for names in holders:
                    tables[names] = _raked(tables[names], names, {part: np.prod(margins, 0)}, 1)
            for names, shares in tables.items():
                sweeps = 1 if shared else _MOST_SWEEPS
                tables[names] = _raked(shares, names, self._margins_of(names), sweeps)
            if max(abs(tables[names] - before[names]).max() for names in tables) < _TOLERANCE:
                break
        return tables


def _freedom(shares: Floats) -> float:
    """The part of a table's cells that its smaller margins leave free."""
    return float(np.prod(1 - 1 / np.array(shares.shape)))


def _raked(shares: Floats, names: Names, margins: Tables, sweeps: int) -> Floats:
    """Scaled to each of these margins in turn."""
    for _ in range(sweeps):
        before = shares
        for part, wanted in margins.items():
            factors = wanted / np.maximum(margin(shares, names, part), 1e-300)
            shares = shares * spread(factors, part, names)
        if abs(shares - before).max() < _TOLERANCE:
            break
    return shares
