"""Counted reports, arranged by unit and by group."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from deniable.bulk.groups import group_order, group_text, look_alike_notes, marker_notes, unused
from deniable.device.cells import fold
from deniable.device.errors import quoted
from deniable.mechanisms.base import Mechanism
from deniable.mechanisms.tally import Tally, empty_tally, with_origin
from deniable.render.catalogue import say
from deniable.reports.header import ROUND
from deniable.results.sums import Sum, tally_of
from deniable.results.tallying import BLANK, Tallies
from deniable.survey.resolved import Question
from deniable.survey.survey import Survey


@dataclass(frozen=True)
class Totals:
    """Pooled reports. `survey` is `None` if they all came from tally files.

    If there are `editions`, results are made from those, and `survey`, `overall` and `groups`
    are the newest's alone.
    """

    survey: Survey | None
    overall: Mapping[str, Tally]  # By unit, in order. With groups of rounds, the latest.
    by: str | None = None
    groups: Mapping[str, Mapping[str, Sum]] = field(default_factory=dict)  # By unit.
    round: str | None = None  # That of `overall`.
    notes: tuple[str, ...] = ()  # About the groups, for each question that has them.
    group_order: tuple[str, ...] = ()
    editions: Mapping[int, "Totals"] = field(default_factory=dict)  # Oldest first.
    smallest: int = 0  # The fewest reports of a unit that any one input brought, if that is known.

    @property
    def each(self) -> list["Totals"]:
        """Of one edition each."""
        return list(self.editions.values()) or [self]

    @property
    def is_trend(self) -> bool:
        """A survey without rounds may have a column of that name."""
        return self.by == ROUND and self.round is not None

    @property
    def has_reports(self) -> bool:
        return any(map(self.people, [None, *self.group_order]))

    @property
    def epsilon(self) -> float | None:
        """The local one of a whole submission: the largest among the editions that have reports."""
        each = (own.survey.epsilon for own in self.each if own.survey and own.has_reports)
        return max(filter(math.isfinite, each), default=None)

    def as_of(self, round: str) -> "Totals":
        """The same trend, with this round as `overall`."""
        sums = {name: own[round].tally() for name, own in self.groups.items() if round in own}
        return replace(self, overall=sums, round=round)

    def people(self, group: str | None = None) -> int:
        """How many reported, in all editions: in one group, or else behind `overall`."""
        return sum(own._people(group) for own in self.each)

    def _people(self, group: str | None) -> int:
        sums: Mapping[str, Tally | Sum] = self.overall
        if group is not None:
            sums = {name: own[group] for name, own in self.groups.items() if group in own}
        drawn = self.survey.alternatives if self.survey else ()
        of_drawn = sum(sums[name].n for name in drawn if name in sums)
        return max([of_drawn, *(total.n for total in sums.values())])


def arranged(
    tallies: Tallies,
    edition: int,
    mechanisms: Mapping[str, Mechanism],
    frame: Totals,
    by_round: bool,
) -> Totals:
    """`frame` with one edition's sums. The groups are under their keys until `labelled`."""
    sums = {name: empty_tally(mechanism, name) for name, mechanism in mechanisms.items()}
    for key, origin in tallies.origins.items():
        if key.edition == edition and key.round in (None, frame.round):
            empty = sums[key.question]
            sums[key.question] = with_origin(empty, empty.origin.merged(origin))
    parts: dict[str, list[Sum]] = {}
    groups: dict[str, dict[str, Sum]] = {}
    for key, total in tallies.by_key.items():
        if key.edition != edition:
            continue
        if key.round in (None, frame.round):
            parts.setdefault(key.question, []).append(total)
        label = key.round if by_round else key.group
        if label is not None and (by_round or fold(key.question) != fold(frame.by or "")):
            found = groups.setdefault(key.question, {})
            found[label] = found[label] + total if label in found else total
    for name, own in parts.items():
        sums[name] += tally_of(own)
    return replace(frame, overall=sums, groups=groups)


def labelled(editions: Mapping[int, Totals], by_round: bool) -> dict[int, Totals]:
    """With the same label for a group in every edition, and the groups in order."""
    newest_first = [own for own in list(editions.values())[::-1] if own.by]
    by = next((own.by for own in newest_first), None) or ""
    surveys = [own.survey for own in newest_first if own.survey and not by_round]
    questions = [survey.questions[by] for survey in surveys if by in survey.questions]
    found = {key for own in newest_first for groups in own.groups.values() for key in groups}
    labels, notes = _labels(by, found, questions if len(questions) == len(surveys) else [])
    return {
        edition: replace(
            own,
            groups={
                name: {label: groups[key] for key, label in labels.items() if key in groups}
                for name, groups in own.groups.items()
            },
            notes=tuple(notes),
            group_order=tuple(labels.values()),
        )
        for edition, own in editions.items()
    }


def _labels(by: str, found: set[str], asked: list[Question]) -> tuple[dict[str, str], list[str]]:
    """Each group's label, in order, and notes about them. Categories stay as declared."""
    if asked and all(question.categories for question in asked):
        declared = (group_text(x) for q in asked if q.categories for x in q.categories.labels)
        labels = list(dict.fromkeys(label for label in declared if label in found))
        return {label: label for label in labels}, look_alike_notes(by, labels)
    blank = unused(group_text(None), found)
    keys = {blank if key == BLANK else key: key for key in found}
    labels = sorted(keys, key=group_order)
    notes = look_alike_notes(by, labels) + marker_notes(by, labels)
    if BLANK in found and blank != group_text(None):
        notes.append(say("groups.blank", column=quoted(by), name=blank))
    return {keys[label]: label for label in labels}, notes
