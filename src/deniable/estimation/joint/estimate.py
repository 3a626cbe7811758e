"""The estimates of a table, of a question that is sent in tables, and of its groups."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np

from deniable.device.domains.categories import Label
from deniable.device.errors import one_of
from deniable.device.joint import Member
from deniable.estimation.base import Basis, entry_of, heading_of
from deniable.estimation.estimate import Estimate
from deniable.estimation.intervals import Bounds, Floats
from deniable.estimation.joint.independence import independence
from deniable.estimation.joint.pooling import Names, Pooled, margin, spread
from deniable.estimation.joint.shrinking import Shrunk
from deniable.estimation.joint.uncertainty import Cells, Within
from deniable.estimation.significance import Significance
from deniable.render.catalogue import plain, say
from deniable.render.frames import of_one_type
from deniable.render.grid import MOST_CELLS
from deniable.render.grid_text import entry_tables, link_sentences
from deniable.render.plot import plot_entry
from deniable.render.tables import Table


@dataclass(frozen=True, eq=False)
class Joint:
    """All the tables of one set of people."""

    pooled: Pooled
    categories: Mapping[str, Sequence[Label]]  # By question.

    def estimate(self, named: Sequence[str], basis: Basis) -> "PooledEstimate":
        """Of a question, or of several that some table holds, with the last running fastest."""
        return _estimate(_View(self, Cells(self.pooled, tuple(sorted(named))), tuple(named)), basis)

    @cached_property
    def shrunk(self) -> Shrunk:
        return Shrunk(self.pooled)


@dataclass(frozen=True, eq=False)
class _View:
    """Figures with an axis for each question, as the flat list of one estimate."""

    joint: Joint
    figures: Cells | Within
    named: Names
    group: tuple[int, ...] = ()  # The code of the answer that `Within` splits by.

    def counts(self, n: int) -> Floats:
        return self._listed(self.figures.shares) * n

    def standard_errors(self) -> Floats:
        return self._listed(self.figures.errors)

    def bounds(self, confidence: float, interval: str) -> Bounds:
        low, high = self.figures.bounds(confidence, interval)
        return self._listed(low), self._listed(high)

    def shrunk(self) -> Floats:
        shrunk, names = self.joint.shrunk, self.figures.names
        shares = self._listed(shrunk.shares(names))
        if not shares.any():  # A group that seems empty is taken to be like everyone.
            own = tuple(sorted(self.named))
            everyone = spread(margin(shrunk.shares(names), names, own), own, names)
            shares = self._listed(np.broadcast_to(everyone, self.figures.shares.shape))
        return shares / shares.sum()

    def _listed(self, values: Floats) -> Floats:
        names = self.figures.names
        order = [name for name in names if name not in self.named] + list(self.named)
        return values.transpose([*map(names.index, order)])[self.group].flatten()


@dataclass(frozen=True, eq=False, repr=False)
class PooledEstimate(Estimate):
    """Shares from every table that says something about them."""

    _evidence: _View = field()

    def consistent(self, method: str = "auto") -> Self:
        """A copy that is non-negative and agrees with the other tables on what they share.

        It is shrunk toward independence as far as the reports warrant. "projection" only makes
        this one estimate non-negative. The intervals stay as they are.
        """
        if method in ("auto", "bayes"):
            return replace(self, _adjusted=(method, self._evidence.shrunk()))
        return super().consistent(method)

    def _figures(self, limit: int | None) -> dict[str, Any]:
        figures = super()._figures(limit)
        figures["notes"].insert(0, say("joint.pooled"))
        of_group = {"n_is_estimate": True} if self._evidence.group else {}
        return figures | {"approximate": True} | of_group


@dataclass(frozen=True, eq=False, repr=False)
class CellsEstimate(PooledEstimate):
    """Each category is a tuple, with an answer to each of `questions`."""

    @property
    def questions(self) -> tuple[str, ...]:
        return self._evidence.named

    def as_tables(self) -> Sequence[Table]:
        return entry_tables(say("results.title"), entry_of(self, MOST_CELLS), heading_of(self))

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each cell, indexed by its answers, and `attrs["notes"]`."""
        frame = super().to_pandas()
        answers = [np.array(of_one_type(x), object) for x in zip(*self.categories, strict=True)]
        frame = frame.set_index(answers).rename_axis(list(self.questions))
        frame.attrs["notes"][:0] = plain(link_sentences(entry_of(self, 1), heading_of(self)))
        return frame

    def plot(self, ax: Any = None) -> Any:
        """Draw a heat map of the shares with their intervals, and return the Matplotlib axes."""
        return plot_entry(entry_of(self), heading_of(self), ax)

    def _figures(self, limit: int | None) -> dict[str, Any]:
        figures = super()._figures(limit)
        for row in figures["estimates"]:
            row["category"] = list(row["category"])
        return {"questions": list(self.questions), **figures}


@dataclass(frozen=True, eq=False, repr=False)
class TableEstimate(CellsEstimate):
    """A table of everyone. Each category is a tuple, with an answer to each of `questions`."""

    @cached_property
    def test(self) -> Significance:
        """That the questions are independent, among everyone."""
        return independence(self._evidence.joint.pooled, self._evidence.figures.names)

    def by(self, question: str) -> dict[Label, Estimate]:
        """For each answer to one question, the shares of the others among those who gave it."""
        view = self._evidence
        others = tuple(name for name in view.named if name != question)
        one_of(question, "The question", view.named)
        within, found = Within(view.joint.pooled, view.figures.names, question), {}
        sizes, clear = within.groups.ravel(), within.is_clear.ravel()
        for code, label in enumerate(view.joint.categories[question]):
            notes = (say("joint.group"), *[say("joint.unclear_group")] * int(not clear[code]))
            n = int(np.clip(round(sizes[code] * self.n), 1, self.n))
            basis = replace(self._basis, n=n, notes=(*self._basis.notes, *notes))
            found[label] = self._like(_View(view.joint, within, others, (code,)), basis)
        return found

    def plot(self, ax: Any = None, by: str | None = None) -> Any:
        """Draw a heat map, and return the Matplotlib axes.

        It has the shares of everyone, or the shares within each answer to the question `by`.
        """
        if by is None:
            return super().plot(ax)
        entry, groups = entry_of(self), list(map(entry_of, self.by(by).values()))
        if any(say("joint.unclear_group") in group["notes"] for group in groups):
            entry["notes"].append(say("joint.plot.unclear"))
        return plot_entry(entry | {"within": (by, groups)}, heading_of(self), ax)

    def _like(self, view: _View, basis: Basis) -> Estimate:
        """Consistent if this is."""
        estimate = _estimate(view, basis)
        return estimate if self._adjusted is None else estimate.consistent(self._adjusted[0])

    def _figures(self, limit: int | None) -> dict[str, Any]:
        return super()._figures(limit) | {"test": asdict(self.test)}


def is_read_off(estimate: object) -> bool:
    """Whether it is of a group that only a table shows."""
    return isinstance(estimate, PooledEstimate) and bool(estimate._evidence.group)


def arranged(table: TableEstimate, named: Sequence[str]) -> Estimate:
    """The table of some or all of its questions, in this order."""
    joint, names = table._evidence.joint, tuple(sorted(named))
    basis = replace(table._basis, n=joint.pooled.people(names))
    found = table._like(_View(joint, Cells(joint.pooled, names), tuple(named)), basis)
    if table._truth is None:
        return found
    truth: dict[Any, float] = defaultdict(float)
    for cell, count in table._truth.items():
        truth[tuple(cell[table.questions.index(name)] for name in named)] += count
    return replace(found, _truth={cell: n * found.n / table.n for cell, n in truth.items()})


def _estimate(view: _View, basis: Basis) -> PooledEstimate:
    labels = [view.joint.categories[name] for name in view.named]
    if len(labels) == 1:
        return PooledEstimate(
            replace(basis, type="category", mechanism=Member.name), labels[0], view
        )
    kind = CellsEstimate if view.group else TableEstimate
    cells: Any = list(product(*labels))
    return kind(replace(basis, type="table"), cells, view)
