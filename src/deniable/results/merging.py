"""What may be passed on: findings in which no group is of fewer than `least` people.

A page shows a total beside its groups, so a small group cannot be left out: subtracting the others
would bring it back. It is merged. Rounds have no total, so a small round is left out.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Any

from deniable.bulk.groups import unused
from deniable.estimation.base import BaseEstimate
from deniable.estimation.merging import (
    has_rare_answer,
    merged_answers,
    pooled,
    runs,
    with_counts,
    withheld,
)
from deniable.render.catalogue import key_of, say
from deniable.results.groups import Finding, Group
from deniable.results.labels import categories_by_key, group_names
from deniable.survey.resolved import Question


@dataclass(frozen=True)
class Merger:
    questions: Mapping[str, Question]
    least: int
    language: str

    def groups(self, findings: Mapping[str, Finding]) -> dict[str, Finding]:
        """For findings of one round, with or without groups."""
        shown = {
            name: replace(self._split(name, found), estimate=self._answers(name, found.estimate))
            for name, found in findings.items()
        }
        for found in shown.values():
            if found.by in shown and (sizes := self._merged_sizes(found)):
                return shown | {found.by: self._as_groups(found.by, findings[found.by], sizes)}
        return shown

    def _merged_sizes(self, shown: Finding) -> dict[str, int]:
        """Of everyone's groups, if any were merged."""
        if shown.sizes:
            parts = self._parts(shown.sizes, shown.by)
            sizes = {key: sum(map(shown.sizes.__getitem__, keys)) for key, keys in parts.items()}
            return sizes if 1 < len(parts) < len(shown.sizes) else {}
        is_merged = self._note in shown.group_notes
        return {key: group.n for key, group in shown.groups.items() if is_merged}

    def rounds(self, findings: Mapping[str, Finding]) -> dict[str, Finding]:
        """For a trend. A question's main figures become those of its latest round that is shown."""
        shown = {}
        for name, finding in findings.items():
            every, answers = _groups_of(finding), partial(self._answers, name)
            groups = {key: g.then(answers) for key, g in every.items() if g.n >= self.least}
            if not groups:
                continue
            latest = list(groups)[-1]
            notes = [note for note in finding.notes if key_of(note) != "results.round"]
            notes.append(say("results.round", round=latest))
            about = [*finding.group_notes]
            if small := ", ".join(key for key in every if key not in groups):
                about.append(say("groups.rounds_left_out", least=self.least, rounds=small))
            estimate = groups[latest].estimate()
            shown[name] = replace(
                finding, estimate=estimate, notes=notes, groups=groups, group_notes=about
            )
        return shown

    def _split(self, name: str, finding: Finding) -> Finding:
        merged = self._merged(finding)
        groups = _groups_of(merged).values() if math.isinf(finding.estimate.epsilon) else ()
        if any(self._few_were_asked(name, group.estimate()) for group in groups):
            return _unsplit(finding, say("groups.rare_answers"))
        return merged

    def _merged(self, finding: Finding) -> Finding:
        groups = _groups_of(finding)
        if groups and has_rare_answer(finding.estimate, self.least):
            # Its one rare answer would show in one group, and so give that person's group away.
            return _unsplit(finding, say("groups.rare_answers"))
        if all(group.n >= self.least for group in groups.values()) and not (
            groups and min(finding.sizes.values(), default=self.least) < self.least
        ):
            return finding
        # A small group has the same partner in every table, or their sizes would give its own.
        whole = self._parts(finding.sizes, finding.by) if finding.sizes else {}
        merged = _added(groups, whole) if whole else groups
        sizes = {key: group.n for key, group in merged.items()}
        merged = _added(merged, self._parts(sizes, finding.by, whole.keys() - finding.sizes))
        if len(merged) < 2:
            return _unsplit(finding, say("groups.too_few", least=self.least))
        # The notes about groups may name a small one.
        return replace(finding, groups=merged, group_notes=[self._note])

    def _parts(
        self, groups: Mapping[str, int], column: str | None, mixed: Collection[str] = ()
    ) -> dict[str, list[str]]:
        """Which groups go together, under which key. Only a declared group is named when small.

        Those in `mixed` are named after smaller groups already.
        """
        keys, sizes, by = list(groups), list(groups.values()), self.questions.get(column or "")
        names = group_names(keys, by, self.language)
        if by and by.ordered:
            found = [[keys[place] for place in run] for run in runs(sizes, self.least)]
            parts: dict[str, list[str]] = {}
            for run in found:
                joined = unused(_run_name([names[key] for key in run], by), {*keys, *parts})
                parts[joined if run[1:] else run[0]] = run
            return parts
        small = [keys[place] for place in pooled(sizes, self.least)]
        parts = {key: [key] for key in keys if key not in small}
        large = next((key for key in small if groups[key] >= self.least), None)
        name = say("groups.small", self.language)
        if large is not None:
            name = say("groups.with_small", self.language, group=names[large])
        name = large if large is not None and large in mixed else unused(name, keys)
        return parts | {name: small} if small else parts

    def _as_groups(self, by: str, own: Finding, sizes: Mapping[str, int]) -> Finding:
        """The rows of the question that forms the groups, which would give their sizes back."""
        categories = categories_by_key(self.questions.get(by))
        counts = {categories.get(key, key): n for key, n in sizes.items()}
        return replace(own, estimate=with_counts(own.estimate, counts, self._note))

    def _answers(self, name: str, estimate: Any) -> BaseEstimate:
        if self._few_were_asked(name, estimate):
            return withheld(estimate, self.least)
        return merged_answers(estimate, self.least, self.language)

    def _few_were_asked(self, name: str, estimate: Any) -> bool:
        """Those who were asked an unprotected follow-up are a group too."""
        question = self.questions.get(name)
        if not (question and question.show_if and question.categories and not question.protect):
            return False
        return bool(0 < estimate.n - estimate[question.categories.missing].count < self.least)

    @property
    def _note(self) -> str:
        return say("groups.merged", least=self.least)


def _groups_of(finding: Finding) -> dict[str, Group]:
    """Only sums can be merged, so an analysis's groups are never passed on."""
    return {key: group for key, group in finding.groups.items() if isinstance(group, Group)}


def _added(groups: Mapping[str, Group], parts: Mapping[str, list[str]]) -> dict[str, Group]:
    held = {name: [groups[key] for key in keys if key in groups] for name, keys in parts.items()}
    return {name: reduce(add, own) for name, own in held.items() if own}


def _run_name(names: list[str], by: Question) -> str:
    """Neighbouring bins are named as one wide bin, unless labels name them."""
    if by.bins and set(names) <= set(by.bins.names):
        return f"{names[0].partition(' to ')[0]} to {names[-1].partition(' to ')[2]}"
    return " + ".join(names)


def _unsplit(finding: Finding, why: str) -> Finding:
    return replace(finding, groups={}, notes=[*finding.notes, why])
