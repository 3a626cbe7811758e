"""Cutting Parquet files and Dask DataFrames into partitions, and reading one on a worker."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pyarrow
import pyarrow.parquet

from deniable.bulk.columns import is_table
from deniable.device.errors import InvalidValueError, naming
from deniable.survey.loading import PARQUET_MAGIC
from deniable.system.paths import current_parts
from deniable.system.storage import PathLike, open_local, read_bytes
from deniable.tables import Batch, Expected, ReadOptions, open_table
from deniable.tables.batch import numbered
from deniable.tables.folders import FolderFile, with_columns
from deniable.tables.header import Header
from deniable.tables.options import Request
from deniable.tables.parquet import reading_parquet

_MOST_ROWS = 1 << 22
_FEWEST_PARTITIONS = 64  # Where row groups allow, so that every worker has something to do.


class Stretch:
    """Some row groups of a Parquet file, which every worker must find at the same path."""

    def __init__(self, file: FolderFile, groups: range, rows: int) -> None:
        self.path = replace(file, path=os.path.abspath(file))
        self.groups, self.rows = groups, rows


def is_frame(table: Any) -> bool:
    """Whether this is a Dask DataFrame. Anything else must be paths."""
    if is_table(table) and not hasattr(table, "to_delayed"):
        raise InvalidValueError(
            f"This takes a Dask DataFrame or Parquet paths; got a {type(table).__name__}. "
            "Use dask.dataframe.from_pandas, or on one machine Survey.randomize."
        )
    return is_table(table)


def files_of(paths: Any) -> list[FolderFile]:
    """One file or folder, or several, as a list of files."""
    listed = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not listed:
        raise InvalidValueError("The list of files is empty. Give at least one.")
    files: list[FolderFile] = []
    for path in listed:
        files += [path] if isinstance(path, FolderFile) else with_columns(path, current_parts(path))
    return files


def partitions_of(
    table: Any,
    columns: Sequence[str] = (),
    expected: Sequence[Expected] = (),
    most_rows: int = _MOST_ROWS,
) -> list[Any]:
    """A `Stretch`, or a delayed pandas DataFrame, for each partition, in the order of the rows."""
    if is_frame(table):
        positions = _header(table, columns, expected).positions
        return list(table[[table.columns[position] for position in positions]].to_delayed())
    files = files_of(table)
    seen: dict[tuple[int, int], PathLike] = {}
    sizes = [_group_sizes(path) for path in files]
    for path in files:
        status = os.stat(path)
        if (key := (status.st_dev, status.st_ino)) in seen:
            raise InvalidValueError(
                f"{path} and {seen[key]} are the same file, so its people would report twice. "
                "Give it once."
            )
        seen[key] = path
    total = sum(map(sum, sizes))
    if not total:
        raise InvalidValueError("The table has no rows of answers. Check the input.")
    return [
        Stretch(path, groups, sum(own[group] for group in groups))
        for path, own in zip(files, sizes, strict=True)
        for groups in runs(own, total, most_rows)
    ]


def runs(sizes: Sequence[int], total: int, most_rows: int = _MOST_ROWS) -> Iterator[range]:
    """One file's row groups in runs of a good size for a task, given the rows of all files."""
    target = min(most_rows, max(1, total // _FEWEST_PARTITIONS))
    start = rows = 0
    for end, size in enumerate(sizes, 1):
        rows += size
        if rows >= target or (rows and end == len(sizes)):
            yield range(start, end)
            start, rows = end, 0


def batches_of(
    partition: Any, columns: Sequence[str], expected: Sequence[Expected]
) -> Iterator[Batch]:
    if isinstance(partition, Stretch):
        with open_table(
            partition.path, columns, expected=expected, row_groups=partition.groups
        ) as table:
            yield from table
    elif len(partition):
        header = _header(partition, columns, expected)
        cells = {place: _cells(partition.iloc[:, place]) for place in header.positions}
        yield Batch(header, cells, len(partition), numbered("position", range(len(partition))))


def _header(frame: Any, columns: Sequence[str], expected: Sequence[Expected]) -> Header:
    request = Request(columns, ReadOptions(), lambda message: None, expected)
    return Header([str(name) for name in frame.columns], request)


def _cells(series: Any) -> Any:
    try:
        return pyarrow.array(series, from_pandas=True)
    except (pyarrow.ArrowException, OverflowError):  # Objects of several types.
        return series.tolist()


def _group_sizes(path: PathLike) -> list[int]:
    if os.fspath(path) == "-" or read_bytes(path, len(PARQUET_MAGIC)) != PARQUET_MAGIC:
        raise InvalidValueError(
            f"{path}: Only Parquet files can be shared out among workers. Convert the table, or "
            "run on one machine, which streams any format."
        )
    with naming(path), reading_parquet(), open_local(path) as local:
        metadata = pyarrow.parquet.read_metadata(local)
    return [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
