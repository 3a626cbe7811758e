"""Reading report files, in which nothing is trusted until it is checked."""

import hashlib
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow
import pyarrow.compute
import pyarrow.parquet

from deniable.device.errors import (
    DeniableError,
    InvalidValueError,
    MismatchError,
    counted,
    listing,
    naming,
)
from deniable.mechanisms.base import Mechanism
from deniable.mechanisms.reports import Origin, Reports
from deniable.reports.header import ROUND, Header, damaged
from deniable.reports.writer import group_rows
from deniable.survey.loading import METADATA_KEY, report_file_header
from deniable.survey.responses import SurveyReports
from deniable.system import storage

# What the reports become when a tool that has no fixed-width type rewrites the file.
_LOOSE_BYTES = (pyarrow.binary(), pyarrow.large_binary(), pyarrow.binary_view())


class ReportFile:
    """A report file whose header and columns have been checked. It holds nothing open.

    `stamp` tells this file from one that takes its place later, or has its name on a worker.
    """

    def __init__(self, path: storage.PathLike, stamp: bytes = b"") -> None:
        self.path = path
        self.stamp = stamp
        storage.read_bytes(path, 0)  # So that a missing file is not called a damaged one.
        with naming(path):
            self.header = Header.from_document(report_file_header(path))
        with self._opened() as parquet:
            self._check_columns(parquet.schema_arrow)
            groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
            self.group_sizes: list[int] = [group.num_rows for group in groups]
            if sum(self.group_sizes) != self.header.rows or min(self.group_sizes, default=0) < 0:
                stated = counted(self.header.rows, "row")
                raise damaged(f"it does not have the {stated} that it states")

    def batches(
        self, kept: Sequence[str] = (), groups: range | None = None
    ) -> Iterator[tuple[SurveyReports, Any]]:
        """Submissions in order, a few megabytes at a time, with these kept columns.

        Each batch comes with an Arrow array of its rows' rounds, if the file has several.
        """
        groups = range(len(self.group_sizes)) if groups is None else groups
        start = sum(self.group_sizes[: groups.start])
        header = self.header
        rounds = [header.round_column] if len(header.rounds) > 1 else []
        columns = [*header.survey.units, *kept, *rounds]
        size = group_rows(header.survey, len(kept))
        with self._opened() as parquet:
            for group in groups:
                end = start + self.group_sizes[group]
                for table in parquet.iter_batches(size, [group], columns, use_threads=False):
                    yield checked_submissions(header, table, kept, start), self._rounds(table)
                    start += len(table)
                if start != end:
                    raise damaged("rows are missing")

    def read(self, round: str | None = None) -> SurveyReports:
        """Every submission, or those of one round."""
        header = self.header
        if round is not None and round not in header.rounds:
            fix = "It has no rounds, so ask for none."
            fix = f"Choose from {listing(header.rounds)}." if header.rounds else fix
            raise InvalidValueError(f"{self.path}: There are no reports of round {round!r}. {fix}")
        with self._opened() as parquet:
            table = _Columns(parquet, header.rows)
            rounds = self._rounds(table)
            if rounds is not None and round is not None:
                table = _Columns(parquet, header.rows, pyarrow.compute.equal(rounds, round))
            reports = checked_submissions(header, table, header.kept, 0, round)
        if rounds is None or round is not None:
            return reports
        kept = {**reports.kept, header.round_column or ROUND: rounds}
        return SeveralRounds(reports.survey, len(reports), reports.by_question, reports.drawn, kept)

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        with naming(self.path):
            try:
                with storage.open_local(self.path) as local:
                    parquet = pyarrow.parquet.ParquetFile(
                        local, pre_buffer=False, page_checksum_verification=True
                    )
                    stated = (parquet.metadata.metadata or {}).get(METADATA_KEY, b"")
                    stamp = hashlib.sha256(stated).digest()
                    if stamp != (self.stamp or stamp):
                        raise damaged("another file took its place while it was being read")
                    self.stamp = stamp
                    yield parquet
            except DeniableError:
                raise
            except (pyarrow.ArrowException, OSError, ValueError):
                raise damaged("a page cannot be read or fails its checksum") from None

    def _check_columns(self, schema: Any) -> None:
        header = self.header
        expected = [*header.survey.units, *header.kept, *filter(None, [header.round_column])]
        if sorted(schema.names) != sorted(expected) or len(set(expected)) < len(expected):
            raise damaged(f"its columns are {listing(schema.names)}, not {listing(expected)}")
        for name, question in header.survey.units.items():
            width = question.mechanism.spec.width
            if schema.field(name).type not in (pyarrow.binary(width), *_LOOSE_BYTES):
                raise _wrong_width(name, width)

    def _rounds(self, table: Any) -> Any:
        if len(self.header.rounds) < 2:
            return None
        rounds = table.column(self.header.round_column)
        if not all(name in self.header.rounds for name in rounds.unique().to_pylist()):
            raise damaged("a row has a round that its header does not list")
        return rounds


@dataclass(frozen=True)
class _Columns:
    """A file as a table that is read a column at a time, since missing reports take room too."""

    parquet: Any
    rows: int
    wanted: Any = None  # Which rows, if not all.

    def __len__(self) -> int:
        return self.rows if self.wanted is None else pyarrow.compute.sum(self.wanted).as_py() or 0

    def column(self, name: str) -> Any:
        column = self.parquet.read([name], use_threads=False).column(name)
        if len(column) != self.rows:
            raise damaged("rows are missing")
        return column if self.wanted is None else column.filter(self.wanted)


def checked_submissions(
    header: Header, table: Any, kept: Sequence[str] = (), start: int = 0, round: str | None = None
) -> SurveyReports:
    """Check every row of an Arrow table, which has `start` rows of its file before it."""
    survey = header.survey
    round = header.rounds[0] if len(header.rounds) == 1 else round
    places = {name: place for place, name in enumerate(survey.alternatives)}
    drawn, held = np.zeros((2, len(table)), np.uint16)
    lacking, reports = np.zeros(len(table), bool), {}
    for name, question in survey.units.items():
        width = question.mechanism.spec.width
        try:
            column = table.column(name).cast(pyarrow.binary(width))
        except pyarrow.ArrowInvalid:
            raise _wrong_width(name, width) from None
        if name in places:
            holds = column.is_valid().to_numpy(zero_copy_only=False)
            held += holds
            drawn[holds] = places[name]
        elif column.null_count:
            lacking |= column.is_null().to_numpy(zero_copy_only=False)
        if (checked := _reports(question.mechanism, column)) is None:
            row = start + _rows_to_impossible(question.mechanism, column)
            raise damaged(f"row {row:,} has a report that question {name!r} cannot produce")
        checked.origin = Origin(header.simulated, round, name, header.sources)
        reports[name] = checked
    faults = {"a report for every question": lacking, "exactly one report": held != bool(places)}
    for wanted, wrong in faults.items():
        if wrong.any():
            raise damaged(f"row {start + int(wrong.argmax()) + 1:,} does not have {wanted}")
    columns = {name: table.column(name) for name in kept}
    for column in columns.values():
        column.validate(full=True)  # Parquet does not check that text is UTF-8.
    return SurveyReports(survey, len(table), reports, drawn if places else None, columns)


class SeveralRounds(SurveyReports):
    """Submissions that can be listed and stored, but not added up."""

    def to_pandas(self) -> Any:
        """The rounds, which are the last kept column, stay text even if they look like numbers."""
        name, rounds = [*self.kept.items()][-1]
        return super().to_pandas().assign(**{name: pyarrow.array(rounds).to_pandas()})

    def __getitem__(self, question: str) -> Reports:
        raise MismatchError(
            "These submissions come from several rounds, which share noise, so they do not add. "
            'Read one round at a time, as in read_reports(path, round="1").'
        )


def _wrong_width(name: str, width: int) -> InvalidValueError:
    return damaged(f"the column {name!r} does not hold {width}-byte reports")


def _reports(mechanism: Mechanism, column: Any) -> Reports | None:
    """The reports in a column, or `None` if the mechanism cannot produce one of them."""
    column = column.drop_null()
    if isinstance(column, pyarrow.ChunkedArray):
        column = column.combine_chunks()
    if not len(column):
        return Reports.from_bytes(mechanism, b"")
    width = mechanism.spec.width
    data = np.frombuffer(column.buffers()[1], np.uint8, len(column) * width, column.offset * width)
    try:
        return Reports.from_bytes(mechanism, data)
    except InvalidValueError:
        return None


def _rows_to_impossible(mechanism: Mechanism, column: Any) -> int:
    """The fewest first rows of a column that hold a bad report."""
    sizes = range(len(column))
    return bisect_left(sizes, True, key=lambda rows: _reports(mechanism, column[:rows]) is None)
