"""Files that appear whole or not at all."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from deniable.device.database import PathLike as PathLike
from deniable.device.errors import DeniableError, InvalidValueError


@contextmanager
def atomic_output(path: PathLike) -> Iterator[Path]:
    """Give a scratch path to write, which takes the place of `path` if the block succeeds."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise InvalidValueError(f"Cannot write {path}: it is not a file. Give a file name.")
    scratch = target.with_name(f".{target.name[:100]}.{os.urandom(6).hex()}.partial")
    try:
        scratch.touch(exist_ok=False)
    except OSError as error:
        raise _cannot_write(path, error) from error
    try:
        yield scratch
        with scratch.open("rb+") as file:
            _sync(file.fileno())
        scratch.replace(target)
    except OSError as error:
        raise _cannot_write(path, error) from error
    finally:
        scratch.unlink(missing_ok=True)


def _sync(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # There, fsync stops at the drive's cache.
        import fcntl

        with suppress(OSError):  # Not every file system can do more.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def _cannot_write(path: PathLike, error: OSError) -> DeniableError:
    return DeniableError(
        f"Cannot write {path}: {error.strerror or error}. "
        "Check that the folder exists, is writable and has room."
    )


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text, whole or not at all."""
    with atomic_output(path) as scratch:
        scratch.write_bytes(text.encode())


def open_local(path: PathLike) -> Any:
    """A file for PyArrow to read. Given a name such as `wave:1.parquet`, it would see a URI."""
    import pyarrow

    return pyarrow.OSFile(os.fsencode(path))


def read_bytes(path: PathLike, limit: int = -1) -> bytes:
    """The content of a file, or its first `limit` bytes."""
    try:
        with open(path, "rb") as file:
            return file.read(limit)
    except OSError as error:
        raise InvalidValueError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
