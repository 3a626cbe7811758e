"""A folder of Parquet files, whose subfolders such as `year=2026` stand for columns."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from deniable.system.storage import PathLike

_NULL = "__HIVE_DEFAULT_PARTITION__"
_PLAIN_INTEGER = re.compile(
    r"0|-?[1-9][0-9]{0,8}"
)  # It fits 32 bits, and prints as it was written.


@dataclass(frozen=True)
class FolderFile(os.PathLike[str]):
    """A file's path, with the one Arrow value of each column that its folders stand for."""

    path: str
    columns: Mapping[str, Any]

    def __fspath__(self) -> str:
        return self.path

    def __str__(self) -> str:
        return self.path


def with_columns(folder: PathLike, files: list[PathLike]) -> list[FolderFile]:
    """A column is text unless all of it is plain integers, so `zip=007` keeps its zeros."""
    written = [_written(Path(file).relative_to(folder)) for file in files]
    columns: list[dict[str, Any]] = [{} for _ in files]
    for name in dict.fromkeys(name for own in written for name in own):
        values = [own.get(name) for own in written]
        cells = pa.array(values, pa.string())
        if all(value is None or _PLAIN_INTEGER.fullmatch(value) for value in values):
            cells = cells.cast(pa.int32())
        for own, stated, cell in zip(columns, written, cells, strict=True):
            if name in stated:
                own[name] = cell
    return [FolderFile(os.fspath(file), own) for file, own in zip(files, columns, strict=True)]


def _written(file: Path) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in file.parent.parts if "=" in folder)
    return {unquote(name): None if value == _NULL else unquote(value) for name, value in pairs}
