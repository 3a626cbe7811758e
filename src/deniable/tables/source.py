"""The bytes of a file or of standard input, unpacked, and the format that they are in."""

import bz2
import gzip
import io
import lzma
import os
import re
import shutil
import stat
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from deniable.device.errors import InvalidValueError
from deniable.system.signatures import OFFICE, foreign_format

# What reading a damaged or cut-off archive raises.
UNPACKING_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)

_HEAD = 4096
_PACKED: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
# Writers differ after the first bytes, so these ask only for something there that text lacks.
_SIGNATURES = {
    "parquet": rb"PAR1.{0,32}[\x00-\x08\x15]",
    "workbook": OFFICE,
    "spss": rb"\$FL[23](@|.{60}\0|.{61}\0)",
    "stata": rb"<stata_dta>|[\x66-\x73][\x01\x02](\x01|.{0,100}\0\0)",
}
_WORKBOOK_PARTS = {"[Content_Types].xml", "content.xml"}


class Source:
    """A stream that is read once, front to back. `stack` closes whatever it opens."""

    def __init__(self, path: str, stack: ExitStack) -> None:
        self._stack = stack
        self._path = None if path == "-" else path
        self._raw: Any = _standard_input() if path == "-" else stack.enter_context(_open(path))
        self._size = _size_of(self._raw)
        if self._size is None:
            self._path = None  # A pipe cannot be opened a second time.
        self._look_into(self._raw)
        self._unpack()
        if self.head.startswith(b"PK\x03\x04"):
            with reading_zip():
                self._enter_archive()
        self._refuse_foreign()

    @property
    def format(self) -> str:
        """Told from the content, because names mislead and standard input has none."""
        kinds = (kind for kind, mark in _SIGNATURES.items() if re.match(mark, self.head, re.DOTALL))
        return next(kinds, "text")

    def progress(self) -> float | None:
        return min(self._raw.tell() / self._size, 1.0) if self._size else None

    def as_file(self) -> str:
        """A path to the content, for formats that are not read front to back."""
        if self._path is None:
            folder = self._stack.enter_context(tempfile.TemporaryDirectory(prefix="deniable-"))
            self._path = os.path.join(folder, "table")
            with open(self._path, "wb") as copy:
                shutil.copyfileobj(self.stream, copy)
        return self._path

    def _look_into(self, stream: Any) -> None:
        """Learn the first bytes without taking them, which works on pipes too."""
        self.stream = io.BufferedReader(stream, _HEAD)
        self._stack.callback(self.stream.detach)  # Or it would close standard input.
        self.head = self.stream.peek()

    def _switch_to(self, stream: Any) -> None:
        self._path = None
        self._look_into(self._stack.enter_context(stream))

    def _unpack(self) -> None:
        for signature, unpack in _PACKED.items():
            if re.match(signature, self.head):
                self._switch_to(unpack(self.stream))
                return

    def _refuse_foreign(self, members: Collection[str] = ()) -> None:
        if kind := foreign_format(self.head, members):
            raise InvalidValueError(
                f"This is {kind.name}, which Deniable does not read as a table. {kind.export}"
            )

    def _enter_archive(self) -> None:
        """Survey tools send their exports zipped. A workbook is a zip file too, and stays shut."""
        path = self.as_file()
        packed = self._stack.enter_context(_open(path))
        archive = self._stack.enter_context(zipfile.ZipFile(packed))
        self._refuse_foreign(archive.namelist())
        if _WORKBOOK_PARTS.intersection(archive.namelist()):
            return
        members = [
            member
            for member in archive.infolist()
            if not member.filename.endswith("/") and not Path(member.filename).name.startswith(".")
        ]
        if len(members) != 1:
            raise InvalidValueError(
                f"This zip archive holds {len(members)} files. Unpack it and name the table."
            )
        self._raw, self._size = packed, _size_of(packed)
        self._switch_to(archive.open(members[0]))
        self._unpack()


@contextmanager
def reading_zip() -> Iterator[None]:
    """`zipfile` meets a password or a damaged directory with errors of no particular kind."""
    try:
        yield
    except (RuntimeError, UnicodeError):
        raise InvalidValueError(
            "It is damaged, has a password, or is packed in a rare way. Unpack or save it again."
        ) from None


def _open(path: str) -> Any:
    try:
        return open(path, "rb")
    except OSError as error:
        raise InvalidValueError(f"Cannot read it: {error.strerror}. Check the path.") from None


def _standard_input() -> Any:
    if sys.stdin is None or sys.stdin.isatty():
        raise InvalidValueError("Nothing is piped in. Name a file, or pipe a table to the command.")
    return sys.stdin.buffer


def _size_of(stream: Any) -> int | None:
    try:
        status = os.fstat(stream.fileno())
    except OSError:
        return None
    return status.st_size if stat.S_ISREG(status.st_mode) else None
