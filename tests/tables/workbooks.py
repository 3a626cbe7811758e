"""The smallest xls and ods files that spreadsheets open, written byte by byte."""

import io
import struct
import zipfile

_FREE, _END, _FAT = 0xFFFFFFFF, 0xFFFFFFFE, 0xFFFFFFFD


def compound_file(name, content):
    """Microsoft's container with one stream: sector 0 is its map, and 1 its directory."""

    def entry(name, kind, child, start, size):
        text = f"{name}\0".encode("utf-16-le")
        fields = (text, len(text), kind, 1, _FREE, _FREE, child, start, size)
        return struct.pack("<64sHBB3I36xIQ", *fields)

    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H6x10I", 0x3E, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, _END, 0, _END, 0, 0
    )
    chain = struct.pack("<10I", _FAT, _END, *range(3, 10), _END)
    directory = entry("Root Entry", 5, 1, _END, 0) + entry(name, 2, _FREE, 2, 4096)
    filled = header.ljust(512, b"\xff") + chain.ljust(512, b"\xff")
    return filled + directory.ljust(512, b"\0") + content.ljust(4096, b"\0")


def record(kind, body=b""):
    return struct.pack("<HH", kind, len(body)) + body


def xls(column, book_records=b""):
    """One sheet with one column of text."""

    def part(kind, records):
        return record(0x809, struct.pack("<HH12x", 0x600, kind)) + records + record(0x0A)

    def book(offset):
        return part(5, book_records + record(0x85, struct.pack("<IHBB", offset, 0, 1, 0) + b"D"))

    cells = (
        record(0x204, struct.pack("<4HB", row, 0, 0, len(text), 1) + text.encode("utf-16-le"))
        for row, text in enumerate(column)
    )
    return compound_file("Workbook", book(len(book(0))) + part(0x10, b"".join(cells)))


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def ods(manifest="", **sheets):
    """Each sheet is the XML of its rows."""
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "manifest")
    )
    tables = "".join(
        f'<table:table table:name="{name}">{rows}</table:table>' for name, rows in sheets.items()
    )
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": f"<manifest:manifest {spaces}><manifest:file-entry>"
            f"{manifest}</manifest:file-entry></manifest:manifest>",
            "content.xml": f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f"{tables}</office:spreadsheet></office:body></office:document-content>",
        }
    )


def _numbers(counts):
    return "".join(f' table:number-{key.replace("_", "-")}="{n}"' for key, n in counts.items())


def ods_row(*cells, **counts):
    return f"<table:table-row{_numbers(counts)}>{''.join(cells)}</table:table-row>"


def ods_cell(text, **counts):
    start = f'<table:table-cell office:value-type="string"{_numbers(counts)}>'
    return f"{start}<text:p>{text}</text:p></table:table-cell>"


COVERED = "<table:covered-table-cell/>"
