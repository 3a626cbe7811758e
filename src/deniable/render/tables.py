"""Tables for people to read, as text or HTML."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from deniable.device.errors import printable
from deniable.render.labels import writable

BLOCKS = "▏▎▍▌▋▊▉█"  # One to eight eighths of a cell.

_PLAIN_BLOCKS = str.maketrans(BLOCKS, "   #####")  # For a stream that cannot encode them.
_PAGE_WIDTH = 80


@dataclass(frozen=True)
class Table:
    """Cells that are already text. Columns are right-aligned, except those in `left`."""

    title: str
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    notes: Sequence[str] = ()
    left: Sequence[int] = (0,)
    warnings: Sequence[str] = ()  # Above the figures, where notes are below.

    def text(self) -> str:
        from rich.cells import cell_len

        lines = [paragraph(self.title)] if self.title else []
        lines += map(paragraph, self.warnings)
        if self.rows:
            plain = {} if writable(BLOCKS) == BLOCKS else _PLAIN_BLOCKS
            grid = [
                [writable(printable(cell).translate(plain)) for cell in row]
                for row in (self.header, *self.rows)
            ]
            grid = [line for row in grid for line in _wrapped(row, cell_len(row[0]))]
            widths = [max(map(cell_len, column)) for column in zip(*grid, strict=True)]
            for row in grid:
                padded = []
                for place, (cell, width) in enumerate(zip(row, widths, strict=True)):
                    gap = " " * (width - cell_len(cell))
                    padded.append(cell + gap if place in self.left else gap + cell)
                lines.append(("  " + "  ".join(padded)).rstrip())
        lines += [paragraph(note) for note in self.notes]
        return "\n".join(lines)


def _wrapped(row: list[str], width: int) -> list[list[str]]:
    """A label that is wider than the page, such as a comment, runs on below its figures."""
    if width <= _PAGE_WIDTH:
        return [row]
    characters = max(_PAGE_WIDTH // 2 * len(row[0]) // width, 3)
    first, *rest = textwrap.wrap(row[0], characters, subsequent_indent="  ") or [""]
    return [[first, *row[1:]], *([line, *[""] * len(row[1:])] for line in rest)]


class Displayed:
    """Gives a result its `repr` and its notebook form, from the tables that it describes."""

    def as_tables(self) -> Sequence[Table]:
        """What printing shows."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(table.text() for table in self.as_tables())

    def _repr_html_(self) -> str:
        return tables_html(self.as_tables())


@dataclass(frozen=True, repr=False)
class Printout(Displayed):
    """A command's result as JSON, as rows for CSV and as tables."""

    document: dict[str, Any]
    rows: list[dict[str, Any]]
    tables: Sequence[Table]

    def to_dict(self) -> dict[str, Any]:
        return self.document

    def as_rows(self) -> list[dict[str, Any]]:
        return self.rows

    def as_tables(self) -> Sequence[Table]:
        return self.tables


def tables_html(tables: Sequence[Table]) -> str:
    from deniable.render.markup import filled

    return filled("tables.html", tables=tables)


def paragraph(text: str) -> str:
    """Prose, wrapped for a terminal."""
    return textwrap.fill(
        writable(printable(text)),
        _PAGE_WIDTH,
        subsequent_indent="  " if text.startswith(("- ", "  ")) else "",
        break_long_words=False,
        break_on_hyphens=False,
    )
