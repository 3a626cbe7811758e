"""From the tallies of a survey's tables to findings, for the tables and for their questions."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from deniable.bulk.groups import group_text
from deniable.estimation.base import BaseEstimate, Basis
from deniable.estimation.joint.estimate import Joint, TableEstimate, arranged
from deniable.estimation.joint.pooling import Observed, Pooled
from deniable.mechanisms.tally import Tally
from deniable.render.catalogue import say
from deniable.results.groups import Finding, Group
from deniable.results.sums import Sum
from deniable.results.totals import Totals
from deniable.survey.survey import Survey


@dataclass(frozen=True, eq=False)
class TableSums:
    """The sums of one set of people, for the tables that have reports."""

    survey: Survey
    sums: Mapping[str, Sum]

    def __add__(self, other: "TableSums") -> "TableSums":
        both = {name: self.sums[name] + other.sums[name] for name in self.sums.keys() & other.sums}
        return TableSums(self.survey, {**self.sums, **other.sums, **both})

    def people(self, name: str) -> int:
        """How many answered this question, or all of this table's."""
        return self._joint.pooled.people(self._questions(name))

    def estimate(self, name: str, confidence: float, interval: str) -> BaseEstimate:
        survey, named = self.survey, self._questions(name)
        table = survey.tables.get(name)
        basis = Basis(
            self.people(name),
            table.spec.epsilon if table else survey.epsilon_of(named),
            (table or survey.questions[name]).spec.name,
            confidence=confidence,
            interval=interval,
            simulated=self.simulated,
            # Pooling spreads a bad table's error to every table that shares a question with it.
            notes=tuple(doubt for held, doubt in self._doubts if set(held) & set(named)),
        )
        return self._joint.estimate(named, basis)

    @cached_property
    def simulated(self) -> bool:
        return any(total.simulated for total in self.sums.values())

    def _questions(self, name: str) -> tuple[str, ...]:
        return self.survey.tables[name].members if name in self.survey.tables else (name,)

    def _tallies(self) -> Iterator[tuple[tuple[str, ...], Tally]]:
        return ((self._questions(name), self.sums[name].tally()) for name in sorted(self.sums))

    @cached_property
    def _doubts(self) -> list[tuple[tuple[str, ...], str]]:
        doubts = ((held, x.mechanism.decoder.doubt(x.counts, x.n)) for held, x in self._tallies())
        return [(held, doubt) for held, doubt in doubts if doubt]

    @cached_property
    def _joint(self) -> Joint:
        survey, sizes = self.survey, self.survey.member_sizes
        tables = [
            Observed.of({name: sizes[name] for name in held}, x.mechanism.spec, x.counts, x.n)
            for held, x in self._tallies()
        ]
        categories = {name: survey.questions[name].spec.domain.labels for name in sizes}
        return Joint(Pooled(tables, same_people=survey.ask == "all"), categories)


@dataclass(frozen=True)
class _GroupSums:
    """A group's tables, counted by those who answered one question or table."""

    tables: TableSums
    name: str

    @property
    def n(self) -> int:
        return self.tables.people(self.name)

    @property
    def simulated(self) -> bool:
        return self.tables.simulated

    def __add__(self, other: "_GroupSums") -> "_GroupSums":
        return _GroupSums(self.tables + other.tables, self.name)

    def tally(self) -> TableSums:
        return self.tables


@dataclass(frozen=True, eq=False)
class JointFindings:
    """`estimate` takes `TableSums` and the id of a table or of a member."""

    survey: Survey
    totals: Totals
    estimate: Callable[..., Any]
    least: int  # Groups are not read off a table of fewer people.

    @cached_property
    def everyone(self) -> TableSums:
        tallies = {name: self.totals.overall.get(name) for name in self.survey.tables}
        sums = {name: Sum.of_tally(x) for name, x in tallies.items() if x is not None and x.n}
        return TableSums(self.survey, sums)

    def finding(self, name: str) -> Finding:
        by, overall = self.totals.by, self.estimate(self.everyone, name)
        if by in self.survey.member_sizes:
            return self.read_off(name, Finding(overall), str(by), self.everyone)
        parts = {key: _GroupSums(tables, name) for key, tables in self._groups.items()}
        estimate = partial(self.estimate, name=name)
        groups = {key: Group(part, estimate) for key, part in parts.items() if part.n}
        return Finding(overall, by=by, groups=groups, group_notes=self.totals.notes)

    def sums(self, name: str) -> dict[str | None, Any]:
        """Of each group, and under `None` of everyone. Each acts as a `Sum` does."""
        parts = [(None, self.everyone), *self._groups.items()]
        return {key: _GroupSums(tables, name) for key, tables in parts}

    def read_off(self, name: str, found: Finding, by: str, tables: TableSums) -> Finding:
        """The groups of a protected question, which only a table that holds both can show."""
        if name == by or name in self.survey.tables:
            return found
        for id in tables.sums:
            holds_both = {name, by} <= set(self.survey.tables[id].members)
            if holds_both and tables.people(id) >= self.least:
                pair = arranged(self.estimate(tables, id), (by, name))
                assert isinstance(pair, TableEstimate)
                groups = {group_text(label): group for label, group in pair.by(by).items()}
                return replace(found, by=by, groups=groups)
        return without_groups(found, by)

    @cached_property
    def _groups(self) -> dict[str, TableSums]:
        sums: dict[str, dict[str, Sum]] = {key: {} for key in self.totals.group_order}
        for name in self.survey.tables:
            for key, total in self.totals.groups.get(name, {}).items():
                sums[key][name] = total
        return {key: TableSums(self.survey, own) for key, own in sums.items()}


def group_sizes(totals: Totals) -> dict[str, int]:
    """Of everyone, where people send different tables or editions, and so none has them all."""
    survey = totals.survey
    if not (len(totals.editions) > 1 or (survey and survey.tables and survey.alternatives)):
        return {}
    return {key: totals.people(key) for key in totals.group_order}


def without_groups(finding: Finding, by: str) -> Finding:
    return replace(finding, notes=[*finding.notes, say("joint.in_no_table_with", by=by)])
