"""Where an OpenDocument workbook has merged cells, which its parser does not tell."""

import zipfile
from xml.parsers import expat

Range = tuple[tuple[int, int], tuple[int, int]]  # First and last row and column, from 0.

_TABLE = "urn:oasis:names:tc:opendocument:xmlns:table:1.0 "
_CONTENT = "content.xml"


def merged_ranges(path: str, sheet: str) -> list[Range]:
    """In a workbook of any other format, this finds none."""
    ranges: list[Range] = []
    wanted, row, next_row, column = False, 0, 0, 0

    def enter(element: str, attributes: dict[str, str]) -> None:
        nonlocal wanted, row, next_row, column

        def count(what: str) -> int:
            number = attributes.get(f"{_TABLE}number-{what}", "")
            return int(number[:12]) if number.isdecimal() else 1

        kind = element.removeprefix(_TABLE)
        if kind == "table":
            wanted, next_row = attributes.get(f"{_TABLE}name") == sheet, 0
        elif wanted and kind == "table-row":
            row, next_row, column = next_row, next_row + count("rows-repeated"), 0
        elif wanted and kind in ("table-cell", "covered-table-cell"):
            last = (row + count("rows-spanned") - 1, column + count("columns-spanned") - 1)
            if last != (row, column):
                ranges.append(((row, column), last))
            column += count("columns-repeated")

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if _CONTENT in archive.namelist():
                parser = expat.ParserCreate(namespace_separator=" ")
                parser.StartElementHandler = enter
                with archive.open(_CONTENT) as content:
                    parser.ParseFile(content)
    return ranges
