"""The files that a path stands for, and keeping an output away from the inputs."""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from deniable.device.errors import InvalidValueError
from deniable.system.storage import PathLike

# Tables that keep deleted and replaced rows in their files, by what marks their top folder.
_LOGGED_TABLES = {
    "_delta_log": "a Delta Lake",
    "metadata/*.metadata.json*": "an Iceberg",
    ".hoodie": "a Hudi",
}


def expand(path: PathLike) -> list[PathLike]:
    """A file, or the parts in a folder at any depth, in order.

    As in every data lake, names that start with a dot or an underscore are not parts.
    """
    if not os.path.isdir(path):
        return [path]

    def refuse(error: OSError) -> None:
        raise InvalidValueError(f"Cannot read {error.filename}: {error.strerror}. Check the path.")

    parts: list[PathLike] = []
    for folder, folders, names in os.walk(path, onerror=refuse, followlinks=True):
        folders[:] = _parts(folders)
        parts += [Path(folder, name) for name in _parts(names)]
    if not parts:
        raise InvalidValueError(f"{path}: This folder has no files. Check the path.")
    return parts


def current_parts(path: PathLike) -> list[PathLike]:
    """`expand`, but not of a table whose log says which of its rows still count."""
    if not os.path.isdir(path):
        return [path]
    parts = expand(path)
    folders = {Path(path, up) for part in parts for up in Path(part).relative_to(path).parents}
    # One partition of such a table is as misleading as the whole of it.
    above = Path(os.path.realpath(path))
    while "=" in above.name or above.name == "data":
        folders.add(above := above.parent)
    for folder in sorted(folders):
        for mark, kind in _LOGGED_TABLES.items():
            if any(folder.glob(mark)):
                raise InvalidValueError(
                    f"{folder} is {kind} table, whose files also hold rows that were deleted or "
                    "replaced. Export its current rows as plain Parquet to another folder. To "
                    "count all that its files hold, add --as-is; for reports, or on a cluster, "
                    "name the files themselves."
                )
    return parts


def protect_inputs(output: PathLike, inputs: Iterable[PathLike | None]) -> None:
    """Refuse an output that is one of the inputs, under any name or link."""
    for path in inputs:
        if path is not None and _same_file(output, path):
            named = "standard input" if path == "-" else path
            raise InvalidValueError(
                f"Cannot write {output}: it is an input ({named}), and an input is never "
                "overwritten. Give another name."
            )


def check_output(output: PathLike, inputs: Iterable[PathLike | None], force: bool) -> None:
    """Refuse standard output, an input, and without `force` any file that exists."""
    if str(output) == "-":
        raise InvalidValueError("This is not written to standard output. Give -o a file name.")
    protect_inputs(output, inputs)
    if not force and os.path.isfile(output):
        raise InvalidValueError(f"{output} already exists. To replace it, add --force.")


def _parts(names: Iterable[str]) -> list[str]:
    return sorted((name for name in names if not name.startswith((".", "_"))), key=natural_order)


def _same_file(output: PathLike, path: PathLike) -> bool:
    with suppress(OSError, ValueError):  # One of them does not exist yet, or is not a file.
        status = os.fstat(sys.stdin.fileno()) if path == "-" else os.stat(path)
        return os.path.samestat(os.stat(output), status)
    return os.path.realpath(output) == os.path.realpath(path)


def natural_order(text: str) -> list[tuple[int, str]]:
    """A sort key that puts part 2 before part 10."""
    return [
        (len(piece.lstrip("0")), piece.lstrip("0")) if place % 2 else (0, piece.casefold())
        for place, piece in enumerate(re.split("([0-9]+)", text))
    ] + [(0, text)]
