"""Findings over the editions of one survey. Devices on different editions are different people."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import Any

from deniable.estimation.base import BaseEstimate
from deniable.estimation.mixing import mixed, of_editions
from deniable.render.catalogue import say
from deniable.results.groups import Finding, Group
from deniable.results.joint import JointFindings, TableSums, without_groups
from deniable.results.sums import Sum
from deniable.results.totals import Totals
from deniable.survey.survey import Survey


@dataclass(frozen=True)
class _Sums:
    """One question's sums by edition, oldest first. Each acts as a `Sum` does, and so does this."""

    parts: Mapping[int, Any]

    @property
    def n(self) -> int:
        return sum(part.n for part in self.parts.values())

    @property
    def simulated(self) -> bool:
        return any(part.simulated for part in self.parts.values())

    def __add__(self, other: "_Sums") -> "_Sums":
        both = {key: self.parts[key] + other.parts[key] for key in self.parts.keys() & other.parts}
        return _Sums(dict(sorted({**self.parts, **other.parts, **both}.items())))

    def only(self, editions: Iterable[int]) -> "_Sums":
        return _Sums({key: self.parts[key] for key in sorted(editions) if key in self.parts})

    def tally(self) -> "_Sums":
        return self


@dataclass(frozen=True, eq=False)
class EditionFindings:
    """`decode` takes a tally and its question, and `adjust` applies `--consistent`."""

    totals: Totals
    decode: Callable[..., BaseEstimate]
    decode_tables: Callable[[TableSums, str], BaseEstimate]
    adjust: Callable[[BaseEstimate], BaseEstimate]
    least: int

    def __iter__(self) -> Iterator[tuple[str, Finding | None]]:
        surveys = list(reversed(self._surveys.values()))
        names = [name for survey in surveys for name in survey.questions]
        for name in dict.fromkeys(names + [name for survey in surveys for name in survey.tables]):
            yield name, self._finding(name)

    @cached_property
    def _surveys(self) -> dict[int, Survey]:
        return {key: own.survey for key, own in self.totals.editions.items() if own.survey}

    @cached_property
    def _joint(self) -> dict[int, JointFindings]:
        return {
            key: JointFindings(survey, self.totals.editions[key], self.decode_tables, self.least)
            for key, survey in self._surveys.items()
        }

    def _finding(self, name: str) -> Finding | None:
        totals, (everyone, groups) = self.totals, self._sums(name)
        reported = reduce(add, groups.values(), _Sums({})) if totals.is_trend else everyone
        if not (editions := self._shown(name, reported)):
            return None
        newest, notes = editions[-1], []
        if left_out := reported.parts.keys() - editions:
            n = 0 if totals.is_trend else reported.only(left_out).n  # Rounds do not add.
            notes.append(_left_out(n, left_out))
        everyone = everyone.only(editions)
        groups = {key: own for key, sums in groups.items() if (own := sums.only(editions)).n}
        if totals.is_trend:  # Its latest round is an earlier one if it is no longer asked.
            if not (large := [key for key, sums in groups.items() if sums.n >= self.least]):
                return None
            everyone = groups[large[-1]]
            notes += [say("results.round", round=large[-1])] * (large[-1] != totals.round)
        estimate, survey = partial(self._estimate, name), self._surveys[newest]
        found = Finding(estimate(everyone), notes, survey=survey)
        if totals.by is None or (totals.by == name and not totals.is_trend):
            return found
        if totals.editions[newest].by is None:
            return replace(found, notes=[*notes, say("editions.no_groups", by=totals.by)])
        if totals.by in survey.member_sizes and not totals.is_trend:
            return self._read_off(name, found, everyone)
        split = {key: Group(sums, estimate) for key, sums in groups.items()}
        return replace(found, by=totals.by, groups=split, group_notes=totals.notes)

    def _sums(self, name: str) -> tuple[_Sums, dict[str, _Sums]]:
        """Of everyone and of each group, from the editions that have reports."""
        parts: dict[Any, dict[int, Any]] = {key: {} for key in (None, *self.totals.group_order)}
        for edition, survey in self._surveys.items():
            own, found = self.totals.editions[edition], dict[str | None, Any]()
            if _is_joint(survey, name):
                found |= self._joint[edition].sums(name)
            elif name in own.overall:
                found[None] = Sum.of_tally(own.overall[name])
                found.update(own.groups.get(name, {}).items())
            for key, total in found.items():
                if total.n:
                    parts[key][edition] = total
        return _Sums(parts.pop(None)), {key: _Sums(own) for key, own in parts.items()}

    def _shown(self, name: str, reported: _Sums) -> list[int]:
        """The newest editions that ask the same, and form the same groups, with enough reports."""
        totals = self.totals

        def kind(edition: int) -> Any:
            survey, by = self._surveys[edition], totals.editions[edition].by
            grouped = by in survey.questions and not totals.is_trend and meaning(survey, str(by))
            return meaning(survey, name), by, grouped, by in survey.member_sizes

        kinds = [own for own in _alike(reported.parts, kind) if reported.only(own).n >= self.least]
        return min(kinds, key=lambda own: totals.editions[own[0]].by is None, default=[])

    def _by_mechanism(self, name: str, sums: _Sums) -> list[list[int]]:
        return _alike(sums.parts, lambda edition: _mechanism(self._surveys[edition], name))

    def _estimate(self, name: str, sums: _Sums) -> BaseEstimate:
        kinds, notes = self._by_mechanism(name, sums), []
        if not _mixes(self._surveys[kinds[0][-1]], name):
            kinds = [next((own for own in kinds if sums.only(own).n >= self.least), kinds[0])]
            if left_out := sums.parts.keys() - kinds[0]:
                notes.append(_left_out(sums.only(left_out).n, left_out, "editions.not_mixed"))
        parts, chances = [], []
        for editions in kinds:
            survey = self._surveys[editions[-1]]
            chances.append(_chance(survey, name))
            tally = reduce(add, sums.only(editions).parts.values()).tally()
            if _is_joint(survey, name):
                parts.append(self.decode_tables(tally, name))
            else:
                parts.append(self.decode(tally, survey.questions[name]))
        pooled = sorted(edition for editions in kinds for edition in editions)
        if pooled[1:]:
            key = "editions.mixed" if kinds[1:] else "editions.pooled"
            notes.append(say(key, editions=_listed(pooled)))
        elif len(self._surveys) > 1:
            notes.insert(0, say("editions.one", edition=str(pooled[0])))
        return self.adjust(of_editions(mixed(parts, chances), pooled, notes))

    def _read_off(self, name: str, found: Finding, everyone: _Sums) -> Finding:
        """The groups of a protected question come from the newest tables alone."""
        editions, by = self._by_mechanism(name, everyone)[0], str(self.totals.by)
        joint, notes = self._joint[editions[-1]], []
        if not _is_joint(joint.survey, name):
            return without_groups(found, by)
        if left_out := everyone.parts.keys() - editions:
            notes.append(_left_out(everyone.only(left_out).n, left_out, "editions.not_mixed"))

        def estimate(tables: TableSums, id: str) -> BaseEstimate:
            return self.adjust(of_editions(self.decode_tables(tables, id), editions, notes))

        tables = reduce(add, (self._joint[edition].everyone for edition in editions))
        return replace(joint, estimate=estimate).read_off(name, found, by, tables)


def meaning(survey: Survey, name: str) -> Any:
    """Editions that agree in this ask the same, of the same people.

    Answers that are sent unchanged stay apart from randomized ones, because a page has to merge
    the rare among them.
    """
    if name in survey.tables:
        return [meaning(survey, member) for member in survey.tables[name].members]
    question = survey.questions[name]
    asked = question.sent_type, question.spec.domain.describe(), question.protect
    return *asked, {parent: set(answers) for parent, answers in question.show_if.items()}


def pooled_together(surveys: Mapping[int, Survey], name: str) -> list[list[int]]:
    """The sets of editions that one figure of this question or table may rest on."""

    def kind(edition: int) -> Any:
        survey = surveys[edition]
        return meaning(survey, name), _mixes(survey, name) or _mechanism(survey, name)

    return _alike((key for key, x in surveys.items() if name in (*x.questions, *x.tables)), kind)


def _mechanism(survey: Survey, name: str) -> Any:
    """Editions that agree in this add their tallies. Tables are decoded all together."""
    chance = _mixes(survey, name) and _chance(survey, name)
    if not _is_joint(survey, name):
        return survey.questions[name].spec.describe(), chance
    tables = {
        id: (table.spec.describe(), meaning(survey, id)) for id, table in survey.tables.items()
    }
    return survey.ask, tables, chance


def _mixes(survey: Survey, name: str) -> bool:
    """Tables, texts and answers that are sent unchanged can only be added."""
    question = survey.questions.get(name)
    return bool(question and question.protect and not question.rules.searchable)


def _chance(survey: Survey, name: str) -> float:
    """That a submission says anything about this question."""
    drawn = survey.alternatives
    holders = sum(name in (id, *survey.units[id].members) for id in drawn)
    return holders / len(drawn) if holders else 1


def _is_joint(survey: Survey, name: str) -> bool:
    return name in survey.tables or name in survey.member_sizes


def _alike(editions: Iterable[int], kind: Callable[[int], Any]) -> list[list[int]]:
    """The editions of each kind. The kind with the newest edition comes first."""
    kinds = {edition: kind(edition) for edition in sorted(editions)}
    found = {tuple(key for key in kinds if kinds[key] == own) for own in kinds.values()}
    return sorted(map(list, found), key=max, reverse=True)


def _left_out(n: int, editions: Iterable[int], key: str = "editions.changed") -> str:
    listed = sorted(editions)
    who = say("editions.named", count=len(listed), editions=_listed(listed))
    return say(key, who=say("editions.people", n=n, editions=who) if n else who)


def _listed(editions: Iterable[int]) -> str:
    return ", ".join(map(str, editions))
