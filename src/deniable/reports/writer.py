"""Writing report files: Parquet, with a column of fixed-width bytes for each unit.

A file's layout must say nothing about true answers. Readers cut a table into batches by bytes, so
a batch's number of rows betrays how long its answers were. The writer therefore cuts row groups
of its own, of a size that depends on the survey alone.
"""

import os
from base64 import b64encode
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pyarrow
import pyarrow.compute
import pyarrow.parquet

from deniable.device.errors import InvalidValueError, MismatchError, listing
from deniable.mechanisms.reports import Reports, trusted_reports
from deniable.reports.header import ROUND, Header, round_column
from deniable.survey.loading import METADATA_KEY
from deniable.survey.resolved import Question
from deniable.survey.responses import SurveyReports
from deniable.survey.survey import Survey
from deniable.system import storage
from deniable.system.paths import natural_order

UNNAMED_QUESTION = "answer"
_GROUP_BYTES = 16 << 20
_MOST_GROUP_ROWS = 1 << 20
_KEPT_CELL_BYTES = 128  # A fixed guess, since the real sizes must not shape the file.


def group_rows(survey: Survey, kept: int = 0) -> int:
    """How many rows to hold in memory at a time, with this many kept columns."""
    width = sum(question.mechanism.spec.width for question in survey.units.values())
    return max(1, min(_MOST_GROUP_ROWS, _GROUP_BYTES // (width + kept * _KEPT_CELL_BYTES)))


class ReportWriter:
    """Streams submissions into a report file, which appears whole or not at all.

    The file's source ids are `sources` and those that the reports carry, or else a new one.
    A row's round is that of its reports, or else `round`. In a survey that has rounds, a kept
    column named "round" gives each row its own.
    """

    def __init__(
        self,
        path: storage.PathLike,
        survey: Survey,
        *,
        sources: Iterable[str] = (),
        round: str | None = None,
    ) -> None:
        self.rows = 0
        self.sources = frozenset(sources)
        self._path = path
        self._survey = survey
        self._round = round
        self._simulated = False
        self._rounds: set[str] = set()
        self._kept: tuple[str, ...] = ()
        self._pending: Any = None  # An Arrow table of the rows that do not yet fill a group.
        self._parquet: Any = None
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        self._scratch = self._cleanup.enter_context(storage.atomic_output(self._path))
        self._cleanup.callback(self._close)
        return self

    def __exit__(self, *failure: Any) -> None:
        if failure[0] is None:
            self._cleanup.callback(self._write_footer)
        self._cleanup.__exit__(*failure)

    def write(self, reports: SurveyReports) -> None:
        """Add submissions after those already written."""
        self._survey.require_same(
            reports.survey, "These reports belong to another survey", "Give them a file each."
        )
        origins = [batch.origin for batch in reports.by_question.values()]
        self._simulated |= reports.simulated
        self.sources = self.sources.union(*(origin.sources for origin in origins))
        if not len(reports) and self._pending is not None:
            return
        for part in _parts(reports):
            self._add(self._table(part, origins[0].round or self._round))

    def _add(self, table: Any) -> None:
        rows = len(table)
        if self.rows:
            table = self._joined(table)
        self.rows += rows
        step = group_rows(self._survey, len(self._kept))
        while len(table) >= step:
            self._write_group(table.slice(0, step))
            table = table.slice(step)
        self._pending = table

    def _table(self, reports: SurveyReports, round: str | None) -> Any:
        kept = {name: _plain(column) for name, column in reports.kept.items()}
        rounds = None
        if ROUND in kept and self._survey.collection.rounds:
            rounds = kept.pop(ROUND).cast(pyarrow.string())
        elif round is not None:
            rounds = pyarrow.repeat(str(round), len(reports))
        if taken := [name for name in kept if name in self._survey.units]:
            raise InvalidValueError(
                f"The kept column {taken[0]!r} has the name of a question. Rename one of them."
            )
        self._kept = tuple(kept)
        columns = {name: _report_column(reports, name) for name in self._survey.units} | kept
        if rounds is not None:
            names = pyarrow.compute.unique(rounds).to_pylist()
            if not all(names):
                raise InvalidValueError("A submission has no round. Give every row one.")
            self._rounds.update(names)
            columns[round_column(self._survey, self._kept)] = rounds
        return pyarrow.table(columns)

    def _joined(self, table: Any) -> Any:
        """The pending rows, then these."""
        if table.column_names != self._pending.column_names:
            raise MismatchError(
                f"These submissions have the columns {listing(table.column_names)}, and earlier "
                f"ones {listing(self._pending.column_names)}. Give them a file each."
            )
        try:
            return pyarrow.concat_tables([self._pending, table.cast(self._pending.schema)])
        except pyarrow.ArrowException:
            raise MismatchError(
                f"A kept column changes its type after row {self.rows:,}. Store it as text."
            ) from None

    def _write_group(self, table: Any) -> None:
        if self._parquet is None:
            # Only other columns are compressed, so that reports take the same room whatever they
            # say. The Arrow schema would hide a header added later, so both go in at the end.
            others = table.column_names[len(self._survey.units) :]
            self._parquet = pyarrow.parquet.ParquetWriter(
                self._scratch,
                table.schema,
                compression=dict.fromkeys(others, "zstd") or "none",
                use_dictionary=others,
                write_statistics=False,
                write_page_checksum=True,
                store_schema=False,
            )
        if len(table):  # One chunk, or pages would break where the batches did.
            self._parquet.write_table(table.combine_chunks(), row_group_size=len(table))

    def _close(self) -> None:
        if self._parquet is not None:
            with suppress(OSError):  # Already closed, unless the file is being thrown away.
                self._parquet.close()

    def _write_footer(self) -> None:
        if self._pending is None:
            questions = self._survey.units
            nothing = {name: Reports.from_bytes(q.mechanism, b"") for name, q in questions.items()}
            self.write(SurveyReports(self._survey, 0, nothing))
        if not self.rows:  # A file with no rows has no rounds, and so no column for them.
            self._pending = self._pending.select([*self._survey.units, *self._kept])
        self._write_group(self._pending)
        self.sources = self.sources or frozenset([os.urandom(16).hex()])
        rounds = tuple(sorted(self._rounds, key=natural_order))
        header = Header(self._survey, self.rows, self._simulated, self.sources, rounds, self._kept)
        metadata = {METADATA_KEY: header.to_json().encode()}
        # Parquet's own types would lose a kept column's time zone or unit.
        schema = self._parquet.schema.with_metadata(metadata).serialize()
        self._parquet.add_key_value_metadata(metadata | {b"ARROW:schema": b64encode(schema)})
        self._parquet.close()


def write_reports(reports: SurveyReports | Reports, path: storage.PathLike) -> None:
    """Write what `Survey.randomize`, or a mechanism's `randomize`, returned as a report file."""
    if isinstance(reports, Reports):
        reports = _as_submissions(reports)
    if not isinstance(reports, SurveyReports):
        raise InvalidValueError(
            "write_reports takes what randomize returned, then a path; "
            f"got a {type(reports).__name__}."
        )
    # A tally that was made earlier knows these people by their ids in memory.
    known = [id for batch in reports.by_question.values() for id in batch.origin.batches]
    with ReportWriter(path, reports.survey, sources=known) as writer:
        writer.write(reports)
    # Remembered, so that a second copy, or a tally made later, is known to be the same people.
    for batch in reports.by_question.values():
        batch.origin = replace(batch.origin, sources=writer.sources)


def _as_submissions(reports: Reports) -> SurveyReports:
    """One mechanism's reports, as submissions to a survey of one question."""
    name, mechanism = reports.origin.question or UNNAMED_QUESTION, reports.mechanism
    question = Question(name, "", mechanism.spec, name)
    return SurveyReports(Survey("reports", {name: question}), len(reports), {name: reports})


def _parts(reports: SurveyReports) -> Iterator[SurveyReports]:
    """A group of rows at a time, since in Arrow even a missing report takes its full width."""
    survey, step = reports.survey, group_rows(reports.survey)
    if reports.drawn is None or len(reports) <= step:
        yield reports
        return
    kept = {name: _plain(column) for name, column in reports.kept.items()}
    left = {name: own.data for name, own in reports.by_question.items()}
    for start in range(0, len(reports), step):
        drawn, some = reports.drawn[start : start + step], {}
        counts = np.bincount(drawn, minlength=len(survey.alternatives))
        sizes = dict(zip(survey.alternatives, counts.tolist(), strict=True))
        for name, own in reports.by_question.items():
            data, left[name] = np.split(left[name], [sizes.get(name, len(drawn))])
            some[name] = trusted_reports(own.mechanism, data, own.origin)
        columns = {name: column[start : start + step] for name, column in kept.items()}
        yield SurveyReports(survey, len(drawn), some, drawn, columns)


def _report_column(reports: SurveyReports, name: str) -> Any:
    data = reports.by_question[name].data
    width, present = data.shape[1], None
    if len(data) < len(reports):
        holds = reports.holds(name)
        spread = np.zeros((len(reports), width), np.uint8)
        spread[np.flatnonzero(holds)] = data
        data, present = spread, pyarrow.py_buffer(np.packbits(holds, bitorder="little"))
    buffers = [present, pyarrow.py_buffer(np.ascontiguousarray(data).reshape(-1))]
    return pyarrow.Array.from_buffers(pyarrow.binary(width), len(reports), buffers)


def _plain(column: Any) -> Any:
    """A kept column with no dictionary, whose unused entries could come from other rows."""
    if not isinstance(column, pyarrow.Array | pyarrow.ChunkedArray):
        column = pyarrow.array(column, from_pandas=True)
    if pyarrow.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if column.type in (pyarrow.null(), pyarrow.large_string(), pyarrow.string_view()):
        return column.cast(pyarrow.string())
    return column
