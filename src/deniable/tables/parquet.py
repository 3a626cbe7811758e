"""Parquet: one file, or a folder of parts as Spark and Dask write them."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from deniable.device.errors import InvalidValueError, naming
from deniable.system.paths import current_parts, expand
from deniable.system.storage import PathLike, open_local
from deniable.tables.batch import Batch, Contents, numbered
from deniable.tables.folders import FolderFile, with_columns
from deniable.tables.header import Header
from deniable.tables.layout import sample_size, stored_header
from deniable.tables.options import Request

_BATCH_ROWS = 1 << 18
_BATCH_BYTES = 32 << 20
_BYTES = (pa.binary(), pa.large_binary(), pa.binary_view())  # Older writers' text.
_TEXT = (pa.string(), pa.large_string(), pa.string_view(), *_BYTES)


def read(path: PathLike, request: Request) -> Contents:
    file = path if isinstance(path, FolderFile) else FolderFile(os.fspath(path), {})
    header = _header(file, request)
    return header, _batches(file.path, header, request.row_groups, file.columns, "")


def read_folder(path: str, request: Request) -> Contents:
    """The rows come in the order in which PyArrow and pandas give them."""
    parts = expand(path) if request.options.as_is else current_parts(path)
    files = with_columns(path, sorted(parts, key=os.fspath))
    with naming(os.path.relpath(files[0], path)):
        header = _header(files[0], request)

    def batches() -> Iterator[Batch]:
        for done, file in enumerate(files):
            name = os.path.relpath(file, path)
            for batch in _batches(file.path, header, None, file.columns, f" of {name}"):
                yield replace(batch, progress=(done + (batch.progress or 0)) / len(files))

    return header, batches()


def _header(file: FolderFile, request: Request) -> Header:
    with reading_parquet(), open_local(file) as local:
        schema = pq.read_schema(local)
        fixed = {name: cell for name, cell in file.columns.items() if name not in schema.names}
        rows = [[*row, *fixed.values()] for row in _first_rows(local, schema)]
    return stored_header([*schema.names, *fixed], rows, request)


def _first_rows(local: Any, schema: Any) -> list[list[Any]]:
    """Text and numbers only. Damage shows when a column is read, and matters only then."""
    plain = (pa.string(), pa.large_string(), pa.string_view())
    names = [
        field.name
        for field in schema
        if field.type in plain or pa.types.is_dictionary(field.type) or _is_number(field.type)
    ]
    with suppress(pa.ArrowException, OSError, UnicodeError):
        file = pq.ParquetFile(local, buffer_size=1 << 14, pre_buffer=False)
        for rows in file.iter_batches(sample_size(len(schema)), columns=names, use_threads=False):
            rows.validate(full=True)
            return [[row.get(name) for name in schema.names] for row in rows.to_pylist()]
    return []


def _is_number(kind: Any) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def _batches(
    path: str, header: Header, groups: range | None, fixed: Mapping[str, Any], suffix: str
) -> Iterator[Batch]:
    """`fixed` has the one value of each column that the file's folder stands for."""
    names = {position: header.rows[0][position] for position in header.positions}
    twin = {position: header.rows[0][:position].count(name) for position, name in names.items()}
    with reading_parquet(f"The file{suffix.removeprefix(' of')}"), open_local(path) as local:
        metadata = pq.read_metadata(local)
        schema = metadata.schema.to_arrow_schema()
        stored = [name for name in dict.fromkeys(names.values()) if name in schema.names]
        if lacking := [n for n in names.values() if n not in stored and n not in fixed]:
            raise InvalidValueError(
                f"The rows{suffix} have no column {lacking[0]!r}. Give all parts the same columns."
            )
        texts = [field.name for field in schema if field.name in stored and field.type in _TEXT]
        texts = list(set(texts) - _delta_encoded(metadata, texts))
        # Without a buffer size, or with buffering ahead, whole row groups are held in memory.
        with pq.ParquetFile(
            local,
            metadata=metadata,
            read_dictionary=texts,
            buffer_size=1 << 20,
            pre_buffer=False,
            page_checksum_verification=True,
        ) as file:
            groups = range(metadata.num_row_groups) if groups is None else groups
            start = sum(metadata.row_group(group).num_rows for group in range(groups.start))
            size = _batch_rows(metadata, stored)
            for rows in file.iter_batches(size, list(groups), stored, use_threads=False):
                rows.validate(full=True)  # Decoding checks neither the text nor the indexes.
                cells = {
                    position: _plain(
                        rows.column(rows.schema.get_all_field_indices(name)[twin[position]])
                    )
                    if name in stored
                    else pa.repeat(fixed[name], len(rows))
                    for position, name in names.items()
                }
                place = numbered("row", range(start + 1, start + len(rows) + 1), suffix)
                start += len(rows)
                yield Batch(header, cells, len(rows), place, start / max(metadata.num_rows, 1))


def _delta_encoded(metadata: Any, names: list[str]) -> set[str]:
    """The columns that PyArrow cannot decode straight into a dictionary."""
    places = [p for p in range(metadata.num_columns) if metadata.schema.column(p).path in names]
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = (group.column(place) for group in groups for place in places)
    return {chunk.path_in_schema for chunk in chunks if "DELTA" in "".join(chunk.encodings)}


def _batch_rows(metadata: Any, names: list[str]) -> int:
    """Fewer rows at a time where they are wide."""
    if not metadata.num_row_groups:
        return _BATCH_ROWS
    group = metadata.row_group(0)
    columns = map(group.column, range(group.num_columns))
    size = sum(
        max(column.total_uncompressed_size, 8 * column.num_values)
        for column in columns
        if column.path_in_schema in names or column.path_in_schema.partition(".")[0] in names
    )
    return max(1, min(_BATCH_ROWS, _BATCH_BYTES * max(group.num_rows, 1) // max(size, 1)))


def _plain(cells: Any) -> Any:
    """Text as text, with a dictionary that is no larger than the batch."""
    if cells.type in _TEXT:
        cells = cells.cast(pa.binary() if cells.type in _BYTES else pa.string()).dictionary_encode()
    if pa.types.is_dictionary(cells.type):
        if len(cells.dictionary) > len(cells):
            cells = cells.dictionary_decode().dictionary_encode()
        if cells.type.value_type in _BYTES:
            try:
                return cells.cast(pa.dictionary(cells.type.index_type, pa.string()))
            except pa.ArrowInvalid:
                raise InvalidValueError(
                    "A column that is read holds bytes, not text. Decode it and save it again."
                ) from None
    return cells


@contextmanager
def reading_parquet(subject: str = "This") -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        # PyArrow raises this one as a plain OSError too.
        if isinstance(error, NotImplementedError) or "Not yet implemented" in str(error):
            raise InvalidValueError(
                f"{subject} has a Parquet encoding or compression that PyArrow does not read. "
                "Export it again with the writer's plain settings, or as CSV."
            ) from None
        raise InvalidValueError(
            f"{subject} is not whole Parquet data: it is cut off, damaged or another kind of "
            "file. Copy or export it again."
        ) from None
