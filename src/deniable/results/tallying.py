"""Adding up submissions by question, and by round and group where they have them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow
from numpy.typing import NDArray

from deniable.bulk.columns import as_column, find_column, matching_columns
from deniable.bulk.groups import check_group_count, group_label, group_text
from deniable.device.errors import InvalidValueError, UnknownKeyError, listing, naming
from deniable.mechanisms.reports import Origin
from deniable.mechanisms.tally import Tally
from deniable.reports.reader import ReportFile
from deniable.results.sums import Sum
from deniable.survey.responses import SurveyReports
from deniable.survey.survey import Survey
from deniable.system.progress import Progress

BLANK = ""  # The group of empty cells, until all the others are known and it can be named.
_NEEDS_TABLE = (
    "With [shuffler], no report is linked to another, so comparing groups takes tables, and "
    "{name!r} is in none of the survey's `tables`."
)
_NO_GROUPS = {
    "multi": "People could tick several answers to {name!r}, so it cannot form groups. Ask for "
    "each option as a yes-no question.",
    "number": "The number {name!r} cannot form groups without bins, such as bins = [0, 30, 100].",
}


class Key(NamedTuple):
    question: str
    round: str | None
    group: str | None
    edition: int


@dataclass
class Tallies:
    """A sum for each key. Their size hardly grows with the number of reports."""

    by_key: dict[Key, Sum] = field(default_factory=dict)
    origins: dict[Key, Origin] = field(default_factory=dict)  # Of all groups.
    groups: set[str] = field(default_factory=set)

    def add(self, question: str, tally: Tally, edition: int = 1) -> None:
        key = Key(question, tally.origin.round, None, edition)
        self._add(key, Sum.of_tally(tally))
        self._add_origin(key, tally.origin)

    def update(self, other: "Tallies") -> None:
        for key, total in other.by_key.items():
            self._add(key, total)
        for key, origin in other.origins.items():
            self._add_origin(key, origin)

    def __add__(self, other: "Tallies") -> "Tallies":
        total = Tallies(dict(self.by_key), dict(self.origins), set(self.groups))
        total.update(other)
        return total

    def _add(self, key: Key, total: Sum) -> None:
        self.by_key[key] = self.by_key[key] + total if key in self.by_key else total
        if key.group is not None:
            self.groups.add(key.group)
            check_group_count(len(self.groups))

    def _add_origin(self, key: Key, origin: Origin) -> None:
        self.origins[key] = self.origins.get(key, origin).merged(origin)

    def count(
        self,
        batch: SurveyReports,
        rounds: Any = None,
        *,
        round: str | None = None,
        by: str | None = None,
    ) -> None:
        """Add submissions, or those of one `round`. `rounds` is a column with each row's own."""
        labels, codes = ([None], None) if by is None else _groups(batch, by)
        names: Sequence[str | None] = [None]
        edition = batch.survey.edition
        if rounds is not None:
            names, places = as_column(rounds).dictionary()
            codes = places.astype(np.int64) * len(labels) + (0 if codes is None else codes)
        for question, reports in batch.by_question.items():
            own = codes if codes is None or batch.drawn is None else codes[batch.holds(question)]
            counted = set()
            for code, rows in _split(reports.data, own):
                name = names[code // len(labels)] or reports.origin.round
                if round in (None, name):
                    total = Sum.of_rows(reports.mechanism, rows, reports.simulated)
                    self._add(Key(question, name, labels[code % len(labels)], edition), total)
                    counted.add(name)
            for name in counted:
                key = Key(question, name, None, edition)
                self._add_origin(key, replace(reports.origin, round=name))


@dataclass(frozen=True)
class Job:
    """What to count in one report file. `by` is exactly the name of a column in it."""

    file: ReportFile
    round: str | None = None
    by: str | None = None

    def count(self, tallies: Tallies, groups: range | None = None) -> Iterator[int]:
        """Add these row groups, or all of them, to the tallies. Yields each batch's size."""
        kept = [name for name in self.file.header.kept if name == self.by]
        for batch, rounds in self.file.batches(kept, groups):
            with naming(self.file.path):
                tallies.count(batch, rounds, round=self.round, by=self.by)
            yield len(batch)


def run_jobs(jobs: Sequence[Job], progress: Progress) -> Tallies:
    """Count on this machine."""
    tallies, done, rows = Tallies(), 0, sum(job.file.header.rows for job in jobs)
    for job in jobs:
        for size in job.count(tallies):
            done += size
            progress(done, done / rows)
    return tallies


def grouping_column(wanted: str, survey: Survey, kept: Iterable[str]) -> str:
    """The kept column, unprotected question or member of a table that `wanted` names."""
    names = [*survey.questions, *kept]
    if survey.shuffler:
        members = list(survey.member_sizes)
        if not matching_columns(wanted, members):
            fix = f" Here by takes {listing(members)}." if members else ""
            raise InvalidValueError(_NEEDS_TABLE.format(name=wanted) + fix)
        names = members
    try:
        name = names[find_column(wanted, names)]
    except UnknownKeyError as error:
        raise UnknownKeyError(
            f"{error} Only a column that `deniable randomize --keep` carried over, or a question "
            "with protect = false or in a table, can form groups."
        ) from None
    if name in survey.questions and (cause := why_no_groups(survey, name)):
        fix = "Group by a kept column"
        if survey.always_sent:
            fix += " or a question with protect = false, or use deniable.analysis.crosstab"
        raise InvalidValueError(f"{cause} {fix}. A survey's `tables` can split one by another.")
    return name


def why_no_groups(survey: Survey, name: str) -> str:
    """Empty if this question can form groups."""
    question = survey.questions[name]
    if question.is_member:
        return ""
    if survey.shuffler:
        return _NEEDS_TABLE.format(name=name)
    if question.protect:
        return f"The answers to {name!r} are randomized, so no one's group is known."
    if name in survey.alternatives:
        return (
            f'With ask = "one", those who answered {name!r} answered nothing else, so it cannot '
            "form groups."
        )
    return _NO_GROUPS.get(question.spec.domain.kind, "").format(name=name)


def _groups(batch: SurveyReports, by: str) -> tuple[Sequence[str | None], NDArray[Any]]:
    """The labels of the groups, and each row's index into them."""
    if by in batch.by_question:
        reports = batch.by_question[by]
        # An unprotected report is its answer, so one row of each kind stands for all the others.
        rows = pyarrow.Array.from_buffers(
            pyarrow.binary(reports.data.shape[1]),
            len(reports),
            [None, pyarrow.py_buffer(reports.data.reshape(-1))],
        ).dictionary_encode()
        distinct = reports.from_bytes(reports.mechanism, rows.dictionary.to_pylist())
        return list(map(_key, distinct.decode().tolist())), rows.indices.to_numpy()
    values, codes = as_column(batch.kept[by]).dictionary()
    return [_key(group_label(value)) for value in values], codes


def _key(label: Any) -> str:
    return BLANK if label is None else group_text(label)


def _split(data: NDArray[Any], codes: NDArray[Any] | None) -> Iterator[tuple[int, NDArray[Any]]]:
    """The rows that have each code, for the codes that some row has."""
    if codes is None:
        if len(data):
            yield 0, data
        return
    sizes = np.bincount(codes)
    # NumPy sorts narrow integers by radix, in linear time.
    order = np.argsort(codes.astype(np.min_scalar_type(len(sizes))), kind="stable")
    ordered, ends = data.take(order, axis=0), sizes.cumsum()
    for code in sizes.nonzero()[0].tolist():
        yield code, ordered[ends[code] - sizes[code] : ends[code]]
