"""SPSS and Stata files, whose answers are codes with labels."""

import codecs
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from deniable.device.cells import plain
from deniable.device.errors import InvalidValueError
from deniable.system.crashes import crashes
from deniable.system.extras import require
from deniable.tables.batch import Batch, Contents, numbered
from deniable.tables.coded import Coded, ValueLabels
from deniable.tables.layout import sample_size, stored_header
from deniable.tables.options import Request
from deniable.tables.text import guessed_encoding

_BATCH_CELLS = 1 << 20
_BYTES = "ISO-8859-1"  # It gives a character for each byte.
_READ_SPSS = """
import pyreadstat
pyreadstat.read_sav(path, metadataonly=True, encoding={!r}, output_format="dict")
"""
_FIRST_UNICODE_STATA = b"<stata_dta><header><release>118"


def read(path: str, kind: str, request: Request) -> Contents:
    """Codes that the file itself declares as missing are missing answers.

    A column reads as its labels. `Batch.coded` is for a question that may want the codes.
    """
    file = _File(path, kind, request)
    metadata = file.load(metadataonly=True)[1]
    stored, all_labels = metadata.column_names, metadata.variable_value_labels
    if None in stored:
        raise InvalidValueError("A column has no name, so the file is damaged. Export it again.")
    file.look_at([*stored, *(text for each in all_labels.values() for text in each.values())])
    details = [file.description(text) for text in metadata.column_labels]
    header = stored_header([*map(file.text, stored)], file.first_rows(metadata), request, details)
    labels = {}
    for position in header.positions:
        if (found := all_labels.get(stored[position])) and not request.options.no_labels:
            texts = {file.text(code): file.text(label) for code, label in found.items()}
            labels[position] = ValueLabels(header.names[position], texts, request.note)
    selected = [stored[position] for position in header.positions] or stored[:1]
    size, total = max(_BATCH_CELLS // len(selected), 1), metadata.number_rows

    def batches() -> Iterator[Batch]:
        start = 0
        for columns in file.blocks(selected, size, metadata):
            rows = len(columns[selected[0]])
            cells = {position: columns[stored[position]] for position in header.positions}
            coded = {position: Coded(cells[position], labels[position]) for position in labels}
            for position, each in labels.items():
                cells[position] = [each.distinct.get(code, code) for code in cells[position]]
            place = numbered("row", range(start + 1, start + rows + 1))
            start += rows
            yield Batch(header, cells, rows, place, start / total if total else None, coded)
            for each in labels.values():
                if not each.claimed:
                    each.tell(each.labels)

    return header, batches()


class _File:
    """The parser knows encodings by other names than Python's, so where the file does not settle
    the matter, it is asked for the bytes.
    """

    def __init__(self, path: str, kind: str, request: Request) -> None:
        self._path, self._kind, self._request = path, kind, request
        self._readstat = require("pyreadstat", "analysis")
        with Path(path).open("rb") as file:
            start = file.read(len(_FIRST_UNICODE_STATA))
        is_new = start.startswith(b"<") and start >= _FIRST_UNICODE_STATA
        self._is_old_stata = kind == "stata" and not is_new  # Those do not state their encoding.
        self._encoding = request.options.encoding
        self._as_bytes = self._is_old_stata or self._encoding is not None
        trial = _READ_SPSS.format(_BYTES if self._as_bytes else None)
        if kind == "spss" and crashes(trial, path):
            raise self._unreadable()

    def load(self, **selection: Any) -> Any:
        readstat = self._readstat
        reader = readstat.read_sav if self._kind == "spss" else readstat.read_dta
        encoding = _BYTES if self._as_bytes else None
        try:
            return reader(self._path, encoding=encoding, output_format="dict", **selection)
        except (readstat.ReadstatError, readstat.PyreadstatError, ValueError, OverflowError):
            raise self._unreadable() from None

    def blocks(self, names: list[str], size: int, metadata: Any) -> Iterator[dict[str, list[Any]]]:
        """These columns' cells, `size` rows at a time."""
        # The parser takes Stata's long strings for UTF-8, whatever it is told.
        widths = metadata.variable_storage_width
        long = [name for name in names if self._kind == "stata" and widths[name] == 0]
        apart = long if self._is_old_stata else []
        usual = [name for name in names if name not in apart]
        long_blocks = self._long_strings(apart, size)
        start, rows = 0, size
        while rows == size and start != metadata.number_rows:
            found = self.load(usecols=usual, row_offset=start, row_limit=size)[0] if usual else {}
            found |= next(long_blocks) if apart else {}
            columns = {name: [*map(plain, cells)] for name, cells in found.items()}
            for name in columns if self._as_bytes else ():
                is_text = metadata.readstat_variable_types[name] == "string"
                if is_text and (name in apart or name not in long):
                    self.look_at(columns[name])
                    columns[name] = [*map(self.text, columns[name])]
            rows = len(columns[names[0]])
            start += rows
            yield columns

    def first_rows(self, metadata: Any) -> list[list[Any]]:
        """Enough to tell people's rows from others. Bad text matters only where it is read."""
        names = metadata.column_names
        with suppress(InvalidValueError):
            columns = self.load(row_limit=sample_size(len(names)))[0]
            return [[*map(plain, row)] for row in zip(*map(columns.get, names), strict=True)]
        return []

    def description(self, label: str | None) -> str:
        """A variable's label, which may say what option it stands for."""
        with suppress(InvalidValueError):
            return str(self.text(label or ""))
        return ""

    def look_at(self, texts: Iterable[Any]) -> None:
        """Guess the encoding from the first text that is not ASCII, if it needs a guess."""
        if self._as_bytes and self._encoding is None:
            foreign = {text: None for text in texts if isinstance(text, str) and not text.isascii()}
            if foreign:
                sample = "".join(f"{text}\n" for text in foreign).encode(_BYTES)
                self._encoding = guessed_encoding(sample, self._request)

    def text(self, cell: Any) -> Any:
        """A name, label or cell as it was meant. A label may be cut in mid-character."""
        if not (self._as_bytes and self._encoding and isinstance(cell, str)):
            return cell
        try:
            return codecs.getincrementaldecoder(self._encoding)().decode(cell.encode(_BYTES))
        except UnicodeError:
            raise InvalidValueError(
                f"Some of its text is not valid {self._encoding}. Give the right --encoding."
            ) from None

    def _long_strings(self, names: list[str], size: int) -> Iterator[dict[str, list[Any]]]:
        """pandas reads an old file's text as a character for each byte."""
        pandas = require("pandas", "analysis")
        try:
            with pandas.read_stata(
                self._path, columns=names, chunksize=size, convert_categoricals=False
            ) as frames:
                yield from (frame.to_dict("list") for frame in frames)
        except (ValueError, LookupError, struct.error):
            raise self._unreadable() from None

    def _unreadable(self) -> InvalidValueError:
        return InvalidValueError(
            f"This {'SPSS' if self._kind == 'spss' else 'Stata'} file cannot be read: it is cut "
            "off or damaged, or its text needs --encoding. Export it again."
        )
