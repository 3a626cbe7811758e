"""One streaming reader for every table of answers. docs/files.md says what it accepts.

with open_table("answers.csv", ["job"], ReadOptions(), print) as table:
    for batch in table:
        batch.column("job")
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from deniable.device.errors import InvalidValueError, naming
from deniable.survey.expected import Expected
from deniable.system.storage import PathLike
from deniable.tables import delimited, json_lines, labelled, parquet, workbook
from deniable.tables.batch import Batch, Contents
from deniable.tables.folders import FolderFile
from deniable.tables.header import Header
from deniable.tables.options import ReadOptions, Request
from deniable.tables.source import UNPACKING_ERRORS, Source
from deniable.tables.text import Lines

__all__ = ["Batch", "Expected", "OpenTable", "ReadOptions", "display_name", "open_table"]

_PADDED_BYTES = 16 << 20  # Of a batch, once its answers are as wide as their reports.


@dataclass(frozen=True)
class OpenTable:
    """A table's column names and, once, its batches. No batch is empty, and there is at least one.

    Rows are checked as they are reached, so publish nothing before the loop has ended.
    """

    name: str
    names: list[str]
    note: Callable[[str], None]
    _batches: Iterator[Batch]

    def __iter__(self) -> Iterator[Batch]:
        return self._batches


def display_name(path: PathLike) -> str:
    """What messages call the file."""
    return "standard input" if os.fspath(path) == "-" else os.fspath(path)


@contextmanager
def open_table(
    path: PathLike,
    columns: Sequence[str] | None = None,
    options: ReadOptions | None = None,
    note: Callable[[str], None] | None = None,
    *,
    expected: Sequence[Expected] = (),
    row_groups: range | None = None,
) -> Iterator[OpenTable]:
    """Open a file, a folder of Parquet files, or standard input ("-").

    `columns` names those to read, or is `None` for all. `note` is told of every guess and every
    skipped row. What is `expected` of the columns helps to tell the encoding, and which rows and
    columns hold the answers. `row_groups` picks a part of a Parquet file.
    """
    name = display_name(path)

    def tell(message: str) -> None:
        if note is not None:
            note(f"{name}: {message}")

    request = Request(columns, options or ReadOptions(), tell, expected, row_groups)
    with ExitStack() as stack:
        with _explained(name):
            header, batches = _read(path, request, stack)
        most_rows = _PADDED_BYTES // (1 + sum(each.padded_to for each in expected))
        yield OpenTable(name, header.names, tell, _checked(header, batches, most_rows, name, tell))


def _read(path: PathLike, request: Request, stack: ExitStack) -> Contents:
    if isinstance(path, FolderFile):
        return parquet.read(path, request)
    path = os.fspath(path)
    if path != "-" and os.path.isdir(path):
        return parquet.read_folder(path, request)
    source = Source(path, stack)
    if source.format == "parquet":
        return parquet.read(source.as_file(), request)
    if source.format == "workbook":
        return workbook.read(source.as_file(), request)
    if source.format != "text":
        return labelled.read(source.as_file(), source.format, request)
    lines = Lines(source, request)
    header, batches = (json_lines if json_lines.is_json(lines) else delimited).read(lines, request)
    return header, (replace(batch, progress=source.progress()) for batch in batches)


def _checked(
    header: Header, batches: Iterator[Batch], most_rows: int, name: str, tell: Callable[[str], None]
) -> Iterator[Batch]:
    empty, ahead = True, header.in_batches
    with _explained(name):
        for whole in batches:
            for start in range(ahead, len(whole), most_rows):
                batch = whole.part(start, start + most_rows)
                batch.check_cell_sizes()
                empty = False
                yield replace(batch, file=name)
            ahead = max(ahead - len(whole), 0)
        for message in header.notes():
            tell(message)
        if empty:
            raise InvalidValueError(
                "The table has no rows of answers under its header. Check the file; "
                "if its only row is an answer, add --no-header."
            )


@contextmanager
def _explained(name: str) -> Iterator[None]:
    with naming(name):
        try:
            yield
        except UNPACKING_ERRORS as error:
            cause = getattr(error, "strerror", None) or "it is cut off or damaged"
            raise InvalidValueError(f"Cannot read it: {cause}. Copy or export it again.") from None
