"""From a tally to its estimate, as the options of a command or a request ask."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from deniable.device.errors import InvalidValueError, one_of
from deniable.device.exact import whole_number
from deniable.estimation.base import BaseEstimate
from deniable.estimation.estimate import CONSISTENT_METHODS, made_consistent
from deniable.estimation.intervals import check_confidence
from deniable.mechanisms.tally import Tally
from deniable.render.catalogue import say
from deniable.results.attrition import falling_away
from deniable.results.editions import EditionFindings
from deniable.results.groups import Finding, Group
from deniable.results.joint import JointFindings, TableSums, group_sizes, without_groups
from deniable.results.shuffled import Shuffled
from deniable.results.totals import Totals
from deniable.survey.question_types import QuestionType, type_of
from deniable.survey.resolved import Question


@dataclass(frozen=True)
class Estimator:
    """How to estimate. Building one checks it, so that a typo fails before a long count."""

    confidence: float = 0.95
    interval: str = "exact"
    consistent: bool | str = False  # Or the method.
    top: int | None = None
    candidates: Any = None  # The texts to count.

    def __post_init__(self) -> None:
        check_confidence(self.confidence, self.interval)
        if self.consistent not in (False, True, None):
            one_of(self.consistent, "--consistent-method", CONSISTENT_METHODS)
        if self.top is not None:
            whole_number(self.top, "top", 1)
        if self.top is not None and self.candidates is not None:
            raise InvalidValueError(
                "--top finds the commonest texts and --candidates counts given ones. Use one."
            )

    def estimate(self, tally: Tally, question: Question | None = None) -> BaseEstimate:
        rules = rules_of(tally, question)
        given = {"top": self.top, "candidates": self.candidates} if rules.searchable else {}
        search = {name: value for name, value in given.items() if value is not None}
        found = rules.estimate(tally, confidence=self.confidence, interval=self.interval, **search)
        return self._adjusted(found)

    def findings(self, totals: Totals, least: int = 1) -> Iterator[tuple[str, Finding | None]]:
        """For each question and then each table; `None` if it has fewer than `least` reports."""
        sizes = group_sizes(totals)
        rounds = totals.group_order if totals.is_trend else ()
        notes = list(filter(None, [falling_away([totals.people(name) for name in rounds])]))
        shuffled = Shuffled.of_totals(totals, least)
        epsilon = totals.epsilon
        for name, found in self._findings(totals, least):
            found = found and replace(found.mixed(shuffled), sizes=sizes, whole_epsilon=epsilon)
            yield name, found and replace(found, notes=[*found.notes, *notes])

    def _findings(self, totals: Totals, least: int) -> Iterator[tuple[str, Finding | None]]:
        if totals.editions:
            raw = replace(self, consistent=False)
            yield from EditionFindings(totals, raw.estimate, raw.pooled, self._adjusted, least)
            return
        survey, latest = totals.survey, self._finder(totals, least)
        earlier = cache(lambda round: self._finder(totals.as_of(round), least))
        for name in [*survey.questions, *survey.tables] if survey else totals.overall:
            found = latest(name)
            # A trend goes on without its latest round, as it does over editions.
            for round in reversed(totals.group_order) if totals.is_trend and not found else ():
                if found := earlier(round)(name):
                    found = replace(found, notes=[say("results.round", round=round)])
                    break
            yield name, found

    def _finder(self, totals: Totals, least: int) -> Callable[[str], Finding | None]:
        survey = totals.survey
        joint = survey and JointFindings(survey, totals, self.pooled, least)

        def find(name: str) -> Finding | None:
            if joint and (name in joint.survey.tables or name in joint.survey.member_sizes):
                return joint.finding(name) if joint.everyone.people(name) >= least else None
            if name not in totals.overall or totals.overall[name].n < least:
                return None
            if survey and totals.by in survey.member_sizes:
                return without_groups(self._finding(totals, name), str(totals.by))
            return self._finding(totals, name)

        return find

    def pooled(self, tables: TableSums, name: str) -> BaseEstimate:
        """Of a table, or of a question that is sent in tables."""
        return self._adjusted(tables.estimate(name, self.confidence, self.interval))

    def _adjusted(self, found: BaseEstimate) -> BaseEstimate:
        method = self.consistent if isinstance(self.consistent, str) else "auto"
        return made_consistent(found, method) if self.consistent else found

    def _finding(self, totals: Totals, name: str) -> Finding:
        question = totals.survey.questions.get(name) if totals.survey else None
        estimate = partial(self.estimate, question=question)
        groups = {key: Group(part, estimate) for key, part in totals.groups.get(name, {}).items()}
        overall = self.estimate(totals.overall[name], question)
        return Finding(overall, by=totals.by, groups=groups, group_notes=totals.notes)

    @property
    def searches(self) -> bool:
        return self.top is not None or self.candidates is not None


def rules_of(tally: Tally, question: Question | None) -> type[QuestionType]:
    """A tally that comes with no survey has only its mechanism to go by."""
    return type_of(tally.mechanism) if question is None else question.rules
