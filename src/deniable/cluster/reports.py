"""Counting reports, a partition to a task."""

import operator
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow

from deniable.cluster.partitions import files_of, is_frame, runs
from deniable.cluster.scheduling import Done, connected
from deniable.device.errors import InvalidValueError, MismatchError, listing, naming
from deniable.mechanisms.tally import Tally
from deniable.reports.header import Header
from deniable.reports.reader import ReportFile, checked_submissions
from deniable.results.pool import Pool
from deniable.results.tallying import Job, Tallies
from deniable.system.progress import Progress
from deniable.system.storage import PathLike


def aggregate(
    reports: Any,
    *,
    source: PathLike | None = None,
    round: str | int | None = None,
    scheduler: Any = None,
) -> dict[str, Tally]:
    """Add up report files, folders of them, or a Dask DataFrame of their rows, by question.

    A DataFrame has lost the header that says what its bytes mean, so `source` must name the file
    or folder that it was read from. `scheduler` is as for `randomize`.
    """
    if is_frame(reports) != (source is not None):
        raise InvalidValueError(
            "source= goes with a DataFrame, and a DataFrame needs it: name the report file or "
            "folder that the rows were read from. Paths carry their own survey."
        )
    pool = Pool(round=None if round is None else str(round))
    for path in files_of(reports if source is None else source):
        pool.add_report_file(os.fspath(path))
    pool.require_one_edition("Add up each by itself, or pool them with `deniable estimate`.")
    run = run_jobs if source is None else partial(_count_frame, reports)
    return dict(pool.totals(partial(run, scheduler)).overall)


def run_jobs(scheduler: Any, jobs: Sequence[Job], progress: Progress) -> Tallies:
    """What `results.tallying.run_jobs` gives, worked out on the cluster."""
    total = sum(job.file.header.rows for job in jobs)
    partitions = [
        (os.path.abspath(job.file.path), job.file.stamp, job.round, job.by, groups)
        for job in jobs
        for groups in runs(job.file.group_sizes, total)
    ]
    with connected(scheduler) as cluster:
        if not partitions:
            return Tallies()
        return cluster.reduce(_count_stretch, partitions, operator.add, progress)


def _count_stretch(partition: tuple[Any, ...], index: int) -> Done:
    path, stamp, round, by, groups = partition
    tallies = Tallies()
    rows = sum(Job(ReportFile(path, stamp), round, by).count(tallies, groups))
    return _done(tallies, rows)


def _count_frame(frame: Any, scheduler: Any, jobs: Sequence[Job], progress: Progress) -> Tallies:
    if not jobs:
        return Tallies()
    headers, round = [job.file.header for job in jobs], jobs[0].round
    header = replace(
        headers[0],
        simulated=any(other.simulated for other in headers),
        # Some of the rows may be left out, but any of these people may be among the rest.
        sources=frozenset().union(*(other.sources for other in headers)),
    )
    wanted = [*header.survey.units, *filter(None, [header.round_column if round else None])]
    if absent := [name for name in wanted if name not in frame.columns]:
        raise MismatchError(f"The DataFrame has no column {listing(absent)}. Keep it in.")
    frame = frame[wanted]
    if round is not None:
        frame, header = frame[frame[header.round_column] == round], replace(header, rounds=(round,))
    with connected(scheduler) as cluster:
        return cluster.reduce(partial(_count_partition, header), frame.to_delayed(), operator.add)


def _count_partition(header: Header, frame: Any, index: int) -> Done:
    columns, tallies = {}, Tallies()
    with naming(f"Partition {index}"):
        for name, question in header.survey.units.items():
            width = question.mechanism.spec.width
            try:
                column = pyarrow.array(frame[name], from_pandas=True)
                columns[name] = column.cast(pyarrow.binary()).cast(pyarrow.binary(width))
            except pyarrow.ArrowException:
                raise MismatchError(
                    f"The column {name!r} does not hold {width}-byte reports. Read the file "
                    'with dtype_backend="pyarrow", and leave that column as it is.'
                ) from None
        tallies.count(checked_submissions(header, pyarrow.table(columns)))
    return _done(tallies, len(frame))


def _done(tallies: Tallies, rows: int) -> Done:
    return Done(tallies, rows, sum(total.size for total in tallies.by_key.values()))
