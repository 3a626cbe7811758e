"""Pooling stored reports: each person counts once, and only like is added to like."""

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from deniable.bulk.columns import as_column
from deniable.bulk.groups import (
    group_order,
    group_text,
    look_alike_notes,
    marker_notes,
    unused,
)
from deniable.device.canonical import difference
from deniable.device.cells import fold
from deniable.device.errors import InvalidValueError, MismatchError, listing, naming, quoted
from deniable.mechanisms.base import Mechanism
from deniable.mechanisms.reports import identify
from deniable.mechanisms.tally import Tally, empty_tally, with_origin
from deniable.render.catalogue import say
from deniable.reports.header import ROUND
from deniable.reports.reader import ReportFile, SeveralRounds
from deniable.reports.writer import UNNAMED_QUESTION
from deniable.results.sums import Sum, tally_of
from deniable.results.tallying import BLANK, Job, Tallies, grouping_column, run_jobs
from deniable.survey.responses import SurveyReports
from deniable.survey.survey import Survey
from deniable.system.paths import natural_order
from deniable.system.progress import Progress, no_progress
from deniable.system.storage import PathLike

Runner: TypeAlias = Callable[[Sequence[Job], Progress], Tallies]


@dataclass(frozen=True)
class Totals:
    """Pooled reports. `survey` is `None` if they all came from tally files."""

    survey: Survey | None
    overall: Mapping[str, Tally]  # By unit, in order. With groups of rounds, the latest.
    by: str | None = None
    groups: Mapping[str, Mapping[str, Sum]] = field(default_factory=dict)  # By unit.
    round: str | None = None  # That of `overall`.
    notes: tuple[str, ...] = ()  # About the groups, for each question that has them.
    group_order: tuple[str, ...] = ()


class Pool:
    """Takes inputs one by one, and reads the rows of report files only once all of them fit."""

    def __init__(
        self, *, survey_id: str | None = None, round: str | None = None, by: str | None = None
    ) -> None:
        self.survey_id = survey_id
        self._round = round
        self._by = by
        self._survey: Survey | None = None
        self._questions: dict[str, tuple[Mechanism, object]] = {}  # With who first had each.
        self._counted: dict[tuple[str, str], dict[str | None, object]] = {}
        self._rounds: set[str] = set()
        self._by_round = False
        self._jobs: list[Job] = []
        self._loose: list[tuple[object, Tally]] = []
        self._tallies = Tallies()

    def add_report_file(self, path: PathLike) -> None:
        file = ReportFile(path)
        header = file.header
        self.add_survey(path, header.survey)
        # Thousands of parts share one copy of the survey.
        file.header = replace(header, survey=self._survey or header.survey)
        if header.rows and (rounds := self.wanted_rounds(path, header.rounds)):
            self._claim(path, header.sources, header.survey.units, rounds)
            by = self.grouping(path, header.survey, header.kept, bool(header.rounds))
            self._jobs.append(Job(file, self._round, by))

    def add_reports(self, reports: SurveyReports) -> None:
        """Add submissions that are already in memory."""
        place = repr(reports)
        for batch in reports.by_question.values():
            identify(batch)
        self.add_survey(place, reports.survey)
        kept, column = list(reports.kept), None
        named = [next(iter(reports.by_question.values())).origin.round]
        if isinstance(reports, SeveralRounds):
            column = reports.kept[kept.pop()]  # Each row's round comes after what was kept.
            named = list(as_column(column).dictionary()[0])
        rounds = [name for name in named if name is not None]
        if len(reports) and self.wanted_rounds(place, rounds):
            by = self.grouping(place, reports.survey, kept, bool(rounds))
            self.add_submissions(place, [reports], by, column)

    def add_tally(self, place: object, tally: Tally) -> None:
        # A tally is placed last, because it may need a survey to say which question it is for.
        self._loose.append((place, tally))

    def add_survey(self, place: object, survey: Survey) -> None:
        """Check the survey that an input belongs to."""
        require_survey(place, survey, self.survey_id)
        if self._survey is None:
            self._survey = survey
            self._questions = {name: (q.mechanism, place) for name, q in survey.units.items()}
        first = next(iter(self._questions.values()))[1]
        problem = f"{place} and {first} belong to different surveys"
        self._survey.require_same(survey, problem, "Estimate each by itself.")

    def add_tallies(self, place: object, tallies: Mapping[str, Tally]) -> None:
        """Add sums from an input whose survey and round have been checked."""
        for name, tally in tallies.items():
            if tally.n:
                origin = tally.origin
                self._claim(place, origin.sources | origin.batches, [name], [origin.round])
                self._tallies.add(name, tally)

    def add_submissions(
        self, place: object, batches: Iterable[SurveyReports], by: str | None, rounds: Any = None
    ) -> None:
        """Add, in groups, rows from an input whose survey and round have been checked."""
        counted = Tallies()
        with naming(place):
            for batch in batches:
                counted.count(batch, rounds, round=self._round, by=by)
        self.add_counted(place, counted)

    def add_counted(self, place: object, counted: Tallies) -> None:
        """The same, for a caller that has counted the rows at its own pace."""
        for (name, round), origin in counted.origins.items():
            self._claim(place, origin.sources | origin.batches, [name], [round])
        self._tallies.update(counted)

    def wanted_rounds(self, place: object, rounds: Sequence[str]) -> Sequence[str | None]:
        """Which of an input's rounds to count. `None` is the round of an input that has none."""
        self._rounds.update(rounds)
        if self._round is None:
            return rounds or [None]
        if not rounds:
            raise InvalidValueError(
                f"{place} has no rounds, so it has no round {self._round!r}. Leave one of them out."
            )
        return [name for name in rounds if name == self._round]

    def grouping(
        self, place: object, survey: Survey | None, kept: Sequence[str], has_rounds: bool
    ) -> str | None:
        """The column of an input that forms the groups, unless there are none or rounds do."""
        if self._by is None:
            return None
        by_round = has_rounds and fold(self._by) == ROUND
        if by_round != self._by_round and (self._jobs or self._tallies.by_key):
            raise MismatchError(f"{place}: Only some of the inputs have rounds to group by.")
        self._by_round = by_round
        if by_round:
            return None
        if survey is None:
            raise InvalidValueError(
                f"{place}: A tally file has only sums, and one question's reports have no other "
                f"column, so this cannot be split by {self._by!r}. Give the report files."
            )
        with naming(place):
            self._by = grouping_column(self._by, survey, kept)  # As the data spells it.
        return None if self._by in survey.member_sizes else self._by  # Tables give those.

    def totals(self, run: Runner = run_jobs, progress: Progress = no_progress) -> Totals:
        """Count everything. Call it once."""
        for path, tally in sorted(self._loose, key=lambda pair: pair[1].origin.question is None):
            self._add_loose(path, tally)
        round = self._shown_round()
        self._tallies.update(run(self._jobs, progress))
        sums = {name: empty_tally(known[0], name) for name, known in self._questions.items()}
        for (name, own_round), origin in self._tallies.origins.items():
            if own_round in (None, round):
                sums[name] = with_origin(sums[name], sums[name].origin.merged(origin))
        parts: dict[str, list[Sum]] = {}
        groups: dict[str, dict[str, Sum]] = {}
        for key, total in self._tallies.by_key.items():
            if key.round in (None, round):
                parts.setdefault(key.question, []).append(total)
            label = key.round if self._by_round else key.group
            if label is not None and (self._by_round or fold(key.question) != fold(self._by or "")):
                found = groups.setdefault(key.question, {})
                found[label] = found[label] + total if label in found else total
        for name, own in parts.items():
            sums[name] += tally_of(own)
        by = ROUND if self._by_round else self._by
        labels, notes = self._labels(by or "", set().union(*groups.values()))
        ordered = {
            name: {label: found[key] for key, label in labels.items() if key in found}
            for name, found in groups.items()
        }
        return Totals(self._survey, sums, by, ordered, round, tuple(notes), tuple(labels.values()))

    def _shown_round(self) -> str | None:
        rounds = sorted(self._rounds, key=natural_order)
        if self._round is not None:
            if self._round not in rounds:
                choices = f" Choose from {listing(rounds)}." if rounds else ""
                raise InvalidValueError(f"There are no reports of round {self._round!r}.{choices}")
            return self._round
        if len(rounds) > 1 and not self._by_round:
            raise MismatchError(
                f"These reports come from different rounds ({listing(rounds)}), which share noise, "
                f"so they do not add. Pick one with --round {shlex.quote(rounds[-1])}, or see "
                "each with --by round. In Python, give round= or by='round'."
            )
        return rounds[-1] if rounds else None

    def _add_loose(self, path: object, tally: Tally) -> None:
        name = self._question_of(path, tally)
        mechanism, first = self._questions.setdefault(name, (tally.mechanism, path))
        if mechanism != tally.mechanism:
            differences = difference(tally.mechanism.to_dict(), mechanism.to_dict())
            raise MismatchError(
                f"{path} and {first} have different mechanisms for {name!r}: {differences}. "
                "Estimate each by itself."
            )
        round = tally.origin.round
        if self.wanted_rounds(path, [] if round is None else [round]):
            self.grouping(path, None, (), round is not None)
            self.add_tallies(path, {name: with_origin(tally, replace(tally.origin, question=name))})

    def _question_of(self, path: object, tally: Tally) -> str:
        name, known = tally.origin.question, self._questions
        if name is not None and (name in known or self._survey is None):
            return name
        if name is None and len(known) <= 1:
            return next(iter(known), UNNAMED_QUESTION)
        fitting = [other for other in known if known[other][0] == tally.mechanism]
        if name is None and len(fitting) == 1:
            return fitting[0]
        about = "does not say which question it is for" if name is None else f"is for {name!r}"
        raise MismatchError(
            f"The tally in {path} {about}, and the other inputs have the questions "
            f"{listing(known)}. Estimate it by itself."
        )

    def _claim(
        self,
        place: object,
        sources: Iterable[str],
        questions: Iterable[str],
        rounds: Sequence[str | None],
    ) -> None:
        """Refuse reports that another input has already brought."""
        for key in [(source, question) for source in sources for question in questions]:
            counted = self._counted.setdefault(key, {})
            for round, first in counted.items():
                if round is None or None in rounds or round in rounds:
                    raise InvalidValueError(
                        f"{place} and {first} hold the same reports (source {key[0]}), which "
                        "would count twice. One is a copy, an export or a tally of the other: "
                        "give only one."
                    )
            counted.update(dict.fromkeys(rounds, place))

    def _labels(self, by: str, found: set[str]) -> tuple[dict[str, str], list[str]]:
        """Each group's label, in order, and notes about them. Categories stay as declared."""
        question = self._survey.questions.get(by) if self._survey and not self._by_round else None
        if question and question.categories:
            declared = map(group_text, question.categories.labels)
            labels = [label for label in declared if label in found]
            return {label: label for label in labels}, look_alike_notes(by, labels)
        blank = unused(group_text(None), found)
        keys = {blank if key == BLANK else key: key for key in found}
        labels = sorted(keys, key=group_order)
        notes = look_alike_notes(by, labels) + marker_notes(by, labels)
        if BLANK in found and blank != group_text(None):
            notes.append(say("groups.blank", column=quoted(by), name=blank))
        return {keys[label]: label for label in labels}, notes


def require_survey(place: object, survey: Survey, wanted: str | None) -> None:
    if wanted not in (None, survey.id):
        raise MismatchError(
            f"{place} holds the survey {survey.id!r}, not {wanted!r}. Check the id and the path."
        )
