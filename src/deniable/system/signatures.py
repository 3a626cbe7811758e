"""Kinds of file that Deniable does not read, so that a refusal can name them and a way out."""

import re
from collections.abc import Collection
from typing import NamedTuple

# The two containers of office documents, workbooks among them.
OFFICE = rb"PK\x03\x04|\xd0\xcf\x11\xe0"


class Foreign(NamedTuple):
    name: str  # Continues "This is ...".
    export: str  # How to get a table out of it.


_CSV = "Export the table as CSV."
_COPY = "Copy the table into a spreadsheet, and save that as xlsx or CSV."
_UNLOCK = "Save a copy without one."
_UNPACK = "Unpack it and name the table."
_REWRITE = "Load it with the program that wrote it, and save the table as Parquet or CSV."
_R = 'write.csv(table, "answers.csv", row.names = FALSE).'
_WORD = Foreign("a Word document", _COPY)
_OPEN_DOCUMENT = rb"PK.{28}mimetypeapplication/vnd\.oasis\.opendocument\."

# Each is long enough that no table of text starts with it by chance.
_BY_START = {
    rb"X\n\0\0\0[\x02\x03]|B\n[\x02\x03]\0\0\0|A\s+[23]\s+\d{6}\s+(131840|197888)\s": Foreign(
        "an R data file (.rds)", f"In R, read it with readRDS, then run {_R}"
    ),
    rb"RD[ABX][23]\r?\n[ABX]\r?\n": Foreign(
        "an R data file (.RData)", f"In R, open it with load, then run {_R}"
    ),
    rb"\0{12}\xc2\xea\x81[\x60\x63]|HEADER RECORD\*{7}LIB|\*\*COMPRESSED\*\* \*\*": Foreign(
        "a SAS file", "In SAS, write the table with PROC EXPORT and DBMS=CSV."
    ),
    rb".{40}ASCII SPSS PORT FILE": Foreign("an SPSS portable file", "In SPSS, save it as .sav."),
    rb"\x1c\0{7}ENCRYPTED": Foreign("an SPSS file with a password", _UNLOCK),
    rb"PARE(..\0\0|\x15)": Foreign("an encrypted Parquet file", "Save a copy without encryption."),
    rb"ARROW1\0|FEA1\0|\xff{4}..\0\0": Foreign("a Feather (Arrow IPC) file", _REWRITE),
    rb"\x80[\x04\x05]\x95|\x80[\x02\x03][c(\]}]": Foreign("a Python pickle", _REWRITE),
    rb"\x93NUMPY": Foreign("a NumPy file", _REWRITE),
    rb"MATLAB \d\.\d MAT-file": Foreign("a MATLAB file", "In MATLAB, save it with writetable."),
    rb"\x89HDF\r\n": Foreign("an HDF5 file", _REWRITE),
    rb"Obj\x01.{0,200}avro\.": Foreign("an Avro file", _REWRITE),
    rb"ORC(?!ID)(.\0\0|.{0,32}[\x01-\x08])": Foreign("an ORC file", _REWRITE),
    rb"SQLite format 3\0": Foreign(
        "a SQLite database", f"{_CSV} A collector's database goes to `deniable estimate`."
    ),
    rb".{8}DUCK..\0\0": Foreign("a DuckDB database", _CSV),
    rb"\0\x01\0\0Standard (Jet|ACE) DB": Foreign("an Access database", _CSV),
    rb"%PDF-\d": Foreign("a PDF document", "Export the table as CSV from where it was made."),
    rb"\xd0\xcf\x11\xe0.{508}\xec\xa5": _WORD,
    rb"\{\\rtf\d": Foreign("a rich text (RTF) document", _COPY),
    _OPEN_DOCUMENT + rb"(text|presentation)": Foreign("an OpenDocument text or slides", _COPY),
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|\?xml |(html|table)(\s[^<>]*)?>\s*<)": Foreign(
        "a web page (HTML) or an XML file", "Open it in a spreadsheet, and save it as xlsx or CSV."
    ),
    rb"\x89PNG\r\n|\xff\xd8\xff": Foreign("a picture", "Give the table that it shows, as CSV."),
    rb"\x28\xb5\x2f\xfd": Foreign("a Zstandard (.zst) archive", _UNPACK),
    rb"\x04\x22\x4d\x18": Foreign("an LZ4 archive", _UNPACK),
    rb"7z\xbc\xaf\x27\x1c": Foreign("a 7-Zip archive", _UNPACK),
    rb"Rar!\x1a\x07": Foreign("a RAR archive", _UNPACK),
    rb".{257}ustar(\0|  \0)": Foreign("a tar archive", _UNPACK),
}
# Documents that are zip archives, by a file in them.
_BY_MEMBER = {
    "word/document.xml": _WORD,
    "ppt/presentation.xml": Foreign("a PowerPoint presentation", _COPY),
    "Index/Document.iwa": Foreign(
        "an Apple Numbers or Pages document", "In Numbers, choose File, Export To, CSV."
    ),
    "xdata.json": Foreign("a jamovi or JASP file", _CSV),
    "encrypted-package": Foreign("an OpenDocument file with a password", _UNLOCK),
}


def foreign_format(start: bytes, members: Collection[str] = ()) -> Foreign | None:
    """What a file is, from its first bytes and, if it is a zip archive, the names in it."""
    found = [kind for mark, kind in _BY_START.items() if re.match(mark, start, re.DOTALL)]
    found += [kind for name, kind in _BY_MEMBER.items() if name in members]
    return found[0] if found else None
