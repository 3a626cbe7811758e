"""Spreadsheets: xlsx, xls, xlsb and ods. A sheet is held in memory whole."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any
from xml.parsers.expat import ExpatError

import python_calamine as calamine

from deniable.device.cells import fold
from deniable.device.errors import InvalidValueError, counted, listing, suggestion
from deniable.render.catalogue import say
from deniable.system.crashes import crashes
from deniable.system.storage import read_bytes
from deniable.tables import layout as layouts
from deniable.tables import limits, ods
from deniable.tables.batch import Batch, Contents
from deniable.tables.body import Body
from deniable.tables.layout import Row
from deniable.tables.options import Request
from deniable.tables.source import reading_zip

_COLUMN_LETTERS = re.compile(rb'c r="([A-Z]{1,3})')
_ROW_NUMBERS = re.compile(rb'row r="(\d{1,9})')
_PARSE_XLS = """
from python_calamine import CalamineWorkbook
CalamineWorkbook.from_filelike(open(path, "rb"))
"""
# The name of the stream that holds a locked xlsx, or the record that opens a locked xls.
_LOCKED = re.compile(
    "EncryptedPackage".encode("utf-16-le") + rb"|\x09\x08\x10\0.{16}(\x86\0\0\0)?\x2f\0", re.DOTALL
)
_ODS_MANIFEST = "META-INF/manifest.xml"
_DAMAGED = (
    "This is not a workbook that can be read: it is damaged or another kind of document. "
    "Open it and save it again as xlsx or CSV."
)


def read(path: str, request: Request) -> Contents:
    if zipfile.is_zipfile(path):
        _check_size(path)
    elif crashes(_PARSE_XLS, path):  # A damaged size in an xls can abort the parser.
        raise InvalidValueError(_DAMAGED)
    try:
        with open(path, "rb") as file, calamine.CalamineWorkbook.from_filelike(file) as book:
            sheet, several = _choose_sheet(book, request)
        ranges = getattr(sheet, "merged_cell_ranges", None) or ods.merged_ranges(path, sheet.name)
    except (calamine.CalamineError, ExpatError):
        if _has_password(path):
            raise InvalidValueError(
                "The workbook has a password. Open it, and save a copy without one."
            ) from None
        raise InvalidValueError(_DAMAGED) from None
    except BaseException as error:
        if type(error).__name__ == "PanicException":  # Rust's, whose class cannot be imported.
            raise InvalidValueError(_DAMAGED) from None
        raise
    rows = _rows(sheet, request)
    sample = list(islice(rows, layouts.SAMPLE_ROWS))
    layout = layouts.find_layout(sample, request)
    header, first = layouts.read_header(sample, layout, "row", request)
    body = Body(header, request, "row", f" of sheet {sheet.name!r}" if several else "")
    merged = _merged_down(sheet, ranges, sample[first - 1][0] if first else 0)

    def batches() -> Iterator[Batch]:
        done = 0
        for batch in body.batches(_unmerged(chain(sample[first:], rows), merged)):
            done += len(batch)
            yield replace(batch, progress=done / sheet.height)
        body.finish()

    return header, batches()


def _has_password(path: str) -> bool:
    """The parser gives this cause only where a file's name has told it the format."""
    if not zipfile.is_zipfile(path):
        return _LOCKED.search(read_bytes(path)) is not None
    with reading_zip(), zipfile.ZipFile(path) as archive:
        is_ods = _ODS_MANIFEST in archive.namelist()
        return is_ods and b":encryption-data" in archive.read(_ODS_MANIFEST)


def _choose_sheet(book: Any, request: Request) -> tuple[Any, bool]:
    """The sheet to read, and whether the workbook has others."""
    kinds = calamine.SheetTypeEnum
    sheets = [entry for entry in book.sheets_metadata if entry.typ == kinds.WorkSheet]
    names = [entry.name for entry in sheets]
    if request.options.sheet is not None:
        return book.get_sheet_by_name(_named(request.options.sheet, names)), len(names) > 1
    shown = [entry.name for entry in sheets if entry.visible == calamine.SheetVisibleEnum.Visible]
    best, most, rivals, filled = None, -1, [], 0
    for name in shown or names:
        sheet = book.get_sheet_by_name(name)
        sample = list(islice(_rows(sheet, request), 200))
        try:
            layout = layouts.find_layout(sample, request)
        except InvalidValueError:
            continue
        filled += 1
        if layout.matches > most:
            best, most, rivals = sheet, layout.matches, [name]
        elif layout.matches == most:
            rivals.append(name)
    if best is None:
        raise InvalidValueError("The workbook is empty: it has no header and no rows.")
    if len(rivals) > 1:
        problem = "Several sheets could hold the answers"
        if request.columns and not most and not request.options.no_header:
            problem = f"No sheet has a column {request.columns[0]!r}"
        raise InvalidValueError(
            f'{problem}: {listing(rivals)}. Name the one to read, as in --sheet "{rivals[0]}".'
        )
    if filled > 1:
        request.note(say("reading.sheet", sheet=repr(best.name)))
    return best, filled > 1


def _named(wanted: str, names: list[str]) -> str:
    for normalize in (str, fold):
        for name in names:
            if normalize(name) == normalize(wanted):
                return name
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    if wanted not in by_number:
        raise InvalidValueError(f"There is no sheet {wanted!r}. {suggestion(wanted, names)}")
    return by_number[wanted]


def _rows(sheet: Any, request: Request) -> Iterator[Row]:
    """Numbered as on screen. With --no-header, column 1 is column A even if that is empty."""
    if sheet.start is None:
        return iter(())
    width = sheet.end[1] + 1
    rows = (
        (number, [""] * (width - len(cells)) + cells if request.options.no_header else cells)
        for number, cells in enumerate(_cells(sheet), 1)
    )
    return islice(rows, request.options.skip_rows or 0, None)


def _cells(sheet: Any) -> Iterator[list[Any]]:
    try:
        yield from sheet.iter_rows()
    except (OverflowError, ValueError):
        raise InvalidValueError(
            f"A cell of sheet {sheet.name!r} is formatted as a date or a time, and is too large "
            "to be one. Format it as a number, or save the sheet as CSV."
        ) from None


def _merged_down(
    sheet: Any, ranges: list[ods.Range], header_row: int
) -> dict[int, list[tuple[int, int]]]:
    """By first row number: the last row and the column, from the right, of cells merged down."""
    merged: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, _) in ranges:
        if header_row <= top < bottom and sheet.start[1] <= left <= sheet.end[1]:
            merged.setdefault(top + 1, []).append((bottom + 1, left - sheet.end[1] - 1))
    return merged


def _unmerged(rows: Iterator[Row], merged: dict[int, list[tuple[int, int]]]) -> Iterator[Row]:
    """A cell merged over several rows is stored in the first, and shown for all of them."""
    spanning: list[tuple[int, int, Any]] = []
    for number, cells in rows:
        spanning = [span for span in spanning if span[0] >= number]
        for _, column, value in spanning:
            cells[column] = value
        spanning += [(last, column, cells[column]) for last, column in merged.get(number, ())]
        yield number, cells


def _check_size(path: str) -> None:
    """One stray cell in a far corner would make the parser allocate the whole rectangle."""
    with reading_zip(), zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.MAX_SHEET_BYTES:
            raise InvalidValueError(
                f"Unpacked, the workbook is larger than the limit of {limits.MAX_SHEET_BYTES >> 30}"
                " GiB. Save the sheet as CSV, which can be of any size."
            )
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                with archive.open(name) as part:
                    _check_extent(part)


def _check_extent(part: Any) -> None:
    rows, columns, text = 0, 0, b""
    while chunk := part.read(1 << 20):
        # Cells that have a format and no value close at once, and take no room.
        text = re.sub(rb"<(?:\w+:)?(?:c|row) [^<>]*/>", b"", text[-200:] + chunk)
        whole = text[: text.rfind(b">")]
        rows = max([rows, *map(int, _ROW_NUMBERS.findall(whole))])
        columns = max([columns, *map(_column_number, set(_COLUMN_LETTERS.findall(whole)))])
        if rows * columns > limits.MAX_SHEET_CELLS:
            raise InvalidValueError(
                f"A sheet spans {counted(rows, 'row')} and {counted(columns, 'column')}; "
                f"the limit is {limits.MAX_SHEET_CELLS:,} cells. Delete stray cells far from the "
                "table, or save it as CSV."
            )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
