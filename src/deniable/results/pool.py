"""Pooling stored reports: each person counts once, and only like is added to like."""

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from deniable.bulk.columns import as_column
from deniable.device.canonical import difference
from deniable.device.cells import fold
from deniable.device.errors import (
    InvalidValueError,
    MismatchError,
    UnknownKeyError,
    listing,
    naming,
)
from deniable.device.exact import whole_number
from deniable.mechanisms.base import Mechanism
from deniable.mechanisms.reports import identify
from deniable.mechanisms.tally import Tally, with_origin
from deniable.reports.header import ROUND
from deniable.reports.reader import ReportFile, SeveralRounds
from deniable.reports.writer import UNNAMED_QUESTION
from deniable.results.claims import Claims
from deniable.results.tallying import Job, Tallies, grouping_column, run_jobs
from deniable.results.totals import Totals, arranged, labelled
from deniable.survey.responses import SurveyReports
from deniable.survey.survey import Survey
from deniable.system.paths import natural_order
from deniable.system.progress import Progress, no_progress
from deniable.system.storage import PathLike

__all__ = ["Pool", "Totals", "require_survey"]

Runner: TypeAlias = Callable[[Sequence[Job], Progress], Tallies]


class Pool:
    """Takes inputs one by one, and reads the rows of report files only once all of them fit."""

    def __init__(
        self,
        *,
        survey_id: str | None = None,
        round: str | None = None,
        by: str | None = None,
        edition: int | None = None,
    ) -> None:
        self.survey_id = survey_id
        self.edition = edition if edition is None else whole_number(edition, "edition", 1)
        self._round = round
        self._by = by
        self._surveys: dict[int, tuple[Survey, object]] = {}  # With who first had each.
        self._units: dict[int, dict[str, tuple[Mechanism, object]]] = {}  # Likewise, by edition.
        self._grouped: set[int] = set()
        self._ungrouped: dict[int, Exception] = {}  # Why an edition cannot form the groups.
        self._claims = Claims()
        self._rounds: set[str] = set()
        self._by_round = False
        self._jobs: list[Job] = []
        self._loose: list[tuple[object, Tally]] = []
        self._tallies = Tallies()
        self._smallest: dict[int, int] = {}  # By edition. Each input was mixed by itself.

    def add_report_file(self, path: PathLike) -> None:
        file = ReportFile(path)
        header = file.header
        self.add_survey(path, header.survey)
        edition = header.survey.edition
        # Thousands of parts share one copy of the survey.
        file.header = replace(header, survey=self._surveys[edition][0])
        if not (header.rows and self.wants(header.survey)):
            return
        if rounds := self.wanted_rounds(path, header.rounds):
            self._claims.add(path, header.sources, header.survey.units, rounds, edition)
            by = self.grouping(path, header.survey, header.kept, bool(header.rounds))
            self._jobs.append(Job(file, self._round, by))
            self._add_size(edition, header.rows)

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
        if len(reports) and self.wants(reports.survey) and self.wanted_rounds(place, rounds):
            by = self.grouping(place, reports.survey, kept, bool(rounds))
            self.add_submissions(place, [reports], by, column)
            self._add_size(reports.survey.edition, len(reports))

    def add_tally(self, place: object, tally: Tally) -> None:
        # A tally is placed last, because it may need a survey to say which question it is for.
        self._loose.append((place, tally))

    def add_survey(self, place: object, survey: Survey) -> None:
        """Check the survey that an input belongs to. It may be any edition of the others'."""
        require_survey(place, survey, self.survey_id)
        some = next(iter(self._surveys.values()), (survey, place))
        known, first = self._surveys.get(survey.edition, (survey, place))
        if some[0].id != survey.id:
            known, first = some
        problem = f"{place} and {first} belong to different surveys"
        known.require_same(survey, problem, "Estimate each by itself.")
        if survey.edition not in self._surveys:
            self._surveys[survey.edition] = survey, place
            if self.wants(survey):
                units = survey.units.items()
                self._units[survey.edition] = {name: (q.mechanism, place) for name, q in units}

    def require_one_edition(self, fix: str) -> None:
        """For a caller that needs one mechanism for each question."""
        if len(self._units) > 1:
            first, second, *_ = (self._surveys[edition][1] for edition in self._units)
            places = first if first == second else f"{first} and {second}"
            raise MismatchError(f"{places}: These hold the editions {listing(self._units)}. {fix}")

    def wants(self, survey: Survey) -> bool:
        """Whether this edition's reports count. The others' are passed over when they are added."""
        return self.edition in (None, survey.edition)

    def add_tallies(
        self, place: object, tallies: Mapping[str, Tally], survey: Survey | None = None
    ) -> None:
        """Add sums from an input whose survey and round have been checked.

        `survey` is their edition, and by default the newest.
        """
        edition = survey.edition if survey else max(self._surveys)
        for name, tally in tallies.items():
            if tally.n and edition in self._units:
                origin = tally.origin
                self._claims.add(
                    place, origin.sources | origin.batches, [name], [origin.round], edition
                )
                self._tallies.add(name, tally, edition)
                self._add_size(edition, tally.n)

    def _add_size(self, edition: int, n: int) -> None:
        self._smallest[edition] = min(self._smallest.get(edition, n), n)

    def add_submissions(
        self, place: object, batches: Iterable[SurveyReports], by: str | None, rounds: Any = None
    ) -> None:
        """Add, in groups, rows from an input whose survey and round have been checked."""
        counted = Tallies()
        with naming(place):
            for batch in batches:
                if self.wants(batch.survey):
                    counted.count(batch, rounds, round=self._round, by=by)
        self.add_counted(place, counted)

    def add_counted(self, place: object, counted: Tallies) -> None:
        """The same, for a caller that has counted the rows at its own pace."""
        for (name, round, _, edition), origin in counted.origins.items():
            self._claims.add(place, origin.sources | origin.batches, [name], [round], edition)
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
        try:
            with naming(place):
                self._by = grouping_column(self._by, survey, kept)  # As the data spells it.
        except (InvalidValueError, UnknownKeyError) as error:  # Another edition may have it.
            self._ungrouped.setdefault(survey.edition, error)
            return None
        self._grouped.add(survey.edition)
        return None if self._by in survey.member_sizes else self._by  # Tables give those.

    def totals(self, run: Runner = run_jobs, progress: Progress = no_progress) -> Totals:
        """Count everything. Call it once."""
        if self.edition is not None and self.edition not in self._surveys:
            known = f"Choose from {listing(sorted(self._surveys))}." if self._surveys else ""
            raise InvalidValueError(
                f"There are no reports of edition {self.edition}. "
                f"{known or 'A tally does not say its edition, so leave that out.'}"
            )
        for edition, error in sorted(self._ungrouped.items(), reverse=True):
            if edition in self._grouped or not self._grouped & self._units.keys():
                raise error
        self._units = dict(sorted(self._units.items())) or {1: {}}
        for path, tally in sorted(self._loose, key=lambda pair: pair[1].origin.question is None):
            self._add_loose(path, tally)
        round, by = self._shown_round(), ROUND if self._by_round else self._by
        self._tallies.update(run(self._jobs, progress))
        editions = {}
        for edition, units in self._units.items():
            survey = self._surveys[edition][0] if self._surveys else None
            own_by, smallest = (
                None if edition in self._ungrouped else by,
                self._smallest.get(edition),
            )
            frame = Totals(survey, {}, own_by, round=round, smallest=smallest or 0)
            mechanisms = {name: known[0] for name, known in units.items()}
            editions[edition] = arranged(self._tallies, edition, mechanisms, frame, self._by_round)
        editions = labelled(editions, self._by_round)
        if self._surveys.keys() <= {1}:
            return editions[1]
        return replace(editions[max(editions)], by=by, editions=editions)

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
        """A tally does not say its edition, so it joins the newest that it fits."""
        named = tally.origin.question
        fitting = (
            (edition, name)
            for edition, units in self._units.items()
            for name, (mechanism, _) in units.items()
            if mechanism == tally.mechanism
        )
        edition = max((key for key, name in fitting if named in (None, name)), default=0)
        units = self._units[edition := edition or max(self._units)]
        if self._surveys and self._surveys[edition][0].shuffler:
            raise MismatchError(
                f"{path} does not say whether it was mixed, so it cannot join the reports of a "
                "survey with [shuffler]. Estimate it by itself."
            )
        name = self._question_of(path, tally, units)
        mechanism, first = units.setdefault(name, (tally.mechanism, path))
        if mechanism != tally.mechanism:
            differences = difference(tally.mechanism.to_dict(), mechanism.to_dict())
            raise MismatchError(
                f"{path} and {first} have different mechanisms for {name!r}: {differences}. "
                "Estimate each by itself."
            )
        round = tally.origin.round
        if self.wanted_rounds(path, [] if round is None else [round]):
            self.grouping(path, None, (), round is not None)
            if tally.n:
                origin = replace(tally.origin, question=name)
                self._claims.add(path, origin.sources | origin.batches, [name], [round], None)
                self._tallies.add(name, with_origin(tally, origin), edition)

    def _question_of(self, path: object, tally: Tally, known: Mapping[str, Any]) -> str:
        name = tally.origin.question
        if name is not None and (name in known or not self._surveys):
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


def require_survey(place: object, survey: Survey, wanted: str | None) -> None:
    if wanted not in (None, survey.id):
        raise MismatchError(
            f"{place} holds the survey {survey.id!r}, not {wanted!r}. Check the id and the path."
        )
