"""Finding the header among a table's first rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from deniable.device.cells import cell_text, decimal_mark, fold, parse_number
from deniable.device.errors import InvalidValueError
from deniable.render.catalogue import say
from deniable.survey.spread.parts import is_option_of
from deniable.tables.header import Header, column_names
from deniable.tables.header_rows import extra_header_rows
from deniable.tables.options import Request
from deniable.tables.summaries import refuse_summary

Row: TypeAlias = tuple[int, list[Any]]  # Its line or row number, and its cells.

SAMPLE_ROWS = 1000
COMMENT_MARKS = ("#", "//", "```")
_SEARCHED_ROWS = 100


@dataclass(frozen=True)
class Layout:
    """Indexes are into the sample of first rows."""

    names: list[str]
    top: int  # The header, or the first row of a table that has none.
    matches: int  # How many of the wanted columns the header has.


def is_blank(cell: Any) -> bool:
    return type(cell) is str and not cell.strip(" \t")  # Exactly `str`: see `_QuotedEmpty`.


def filled(cells: Sequence[Any]) -> list[int]:
    """The positions of the cells that hold something."""
    return [position for position, cell in enumerate(cells) if not is_blank(cell)]


def is_number(cell: Any) -> bool:
    return parse_number(cell_text(cell)) is not None


def find_layout(sample: Sequence[Row], request: Request) -> Layout:
    """The sample starts after any rows that --skip-rows names."""
    rows = [cells for _, cells in sample[: 2 * _SEARCHED_ROWS]]
    used = [index for index, cells in enumerate(rows) if filled(cells)]
    if not used:
        raise InvalidValueError("The table is empty: it has no header and no rows. Check the file.")
    options = request.options
    candidates = used[: _SEARCHED_ROWS if options.skip_rows is None else 1]
    if options.no_header:
        top = _first_of_table(rows, candidates, sure=True)
        widths = [len(rows[index]) for index in used if index >= top]
        width = max(set(widths), key=lambda width: (widths.count(width), width))
        top = 0 if top == used[0] else top  # Blank rows at the start may be missing answers.
        return Layout([str(number + 1) for number in range(width)], top, 0)
    wanted = {fold(name) for name in request.columns or ()}
    top = _first_of_table(rows, candidates, sure=False)
    # A number may turn up in any row of answers, so it cannot point out the header.
    numbers = sorted(filter(str.isdigit, wanted))
    if words := wanted.difference(numbers):
        top = _row_with_names(rows, candidates, words, top)
    names = [cell_text(cell) for cell in rows[top]]
    below = rows[top + 1 :]
    if options.header_rows is None and numbers and not words and _are_answers(names, below):
        raise InvalidValueError(
            f"The first row looks like answers, so column {numbers[0]} is unclear. If there is "
            "no header row, add --no-header; if that row is the header, add --header-rows 1."
        )
    return Layout(names, top, _matches(wanted, column_names(names, _texts(below[:1]))))


def read_header(
    sample: Sequence[Row], layout: Layout, unit: str, request: Request, separator: str = ""
) -> tuple[Header, int]:
    """The header, and the index of the first row of answers. Notes tell of what is skipped."""
    if above := sample[: layout.top]:
        request.note(say("reading.above", span=_span(unit, above)))
    start = layout.top + (not request.options.no_header)
    header = _header(layout.names, sample[start:], unit, request)
    body = start + len(header.rows) - 1
    if request.options.decimal is None:
        header.decimals = _decimal_marks(sample[body:], header.positions, separator)
    return header, body


def stored_header(
    names: Sequence[str],
    rows: Sequence[Sequence[Any]],
    request: Request,
    details: Sequence[str] = (),
) -> Header:
    """For a format that stores its columns' names, from those and the file's first rows.

    A file that was converted from a sheet may have more of its header among them.
    """
    sample = [(n, ["" if cell is None else cell for cell in row]) for n, row in enumerate(rows, 1)]
    at_start = request.row_groups is None or request.row_groups.start == 0
    quiet = request if at_start else replace(request, note=lambda message: None)
    header = _header(names, sample, "row", quiet, details)
    header.in_batches = len(header.rows) - 1 if at_start else 0
    return header


def sample_size(width: int) -> int:
    """How many first rows to look at, in a table of this many columns."""
    return min(max(20, 20_000 // max(width, 1)), SAMPLE_ROWS)


def _header(
    names: Sequence[str],
    below: Sequence[Row],
    unit: str,
    request: Request,
    details: Sequence[str] = (),
) -> Header:
    rows = [cells for _, cells in below]
    extra = 0 if request.options.no_header else extra_header_rows(names, rows, request)
    header = Header(names, request, _texts(rows[:extra]), details)
    if extra and request.options.header_rows is None:
        request.note(say("reading.more_header", span=_span(unit, below[:extra])))
    refuse_summary(header.names, rows[extra:], {*map(header.find, request.columns or ())}, request)
    return header


def _span(unit: str, rows: Sequence[Row]) -> str:
    first, last = rows[0][0], rows[-1][0]
    return f"{unit} {first}" if first == last else f"{unit}s {first} to {last}"


def _texts(rows: Sequence[Sequence[Any]]) -> list[list[str]]:
    return [[cell_text(cell) for cell in cells] for cells in rows]


def _matches(wanted: set[str], cells: Sequence[Any]) -> int:
    """How many of the wanted columns a header of these cells would have."""
    names = [fold(cell_text(cell)) for cell in cells]
    absent = wanted.difference(names)
    return len(wanted) - sum(sum(is_option_of(stem, name) for name in names) < 2 for stem in absent)


def _decimal_marks(
    rows: Sequence[Row], positions: Sequence[int], separator: str
) -> dict[int, str | None]:
    """Each column's decimal mark, where the first rows leave no doubt.

    A column's own numbers decide. Failing that, the mark that goes with the separator holds if
    other columns confirm it; between commas it is enough that nothing speaks against the point.
    """
    columns: dict[int, set[str]] = {}
    for _, cells in rows[: sample_size(len(rows[0][1]))] if rows else ():
        for position, cell in enumerate(cells):
            if type(cell) is str and len(cell) < 40 and ("." in cell or "," in cell):
                columns.setdefault(position, set()).add(cell)
    shown = {p: {decimal_mark(cell) for cell in cells} - {None} for p, cells in columns.items()}
    anywhere = set().union(*shown.values())
    usual = "," if separator == ";" else "."

    def mark(position: int) -> str | None:
        if own := shown.get(position):
            return next(iter(own)) if len(own) == 1 else None
        if separator == "," and not anywhere:
            commas = any("," in cell and is_number(cell) for cell in columns.get(position, ()))
            return None if commas else usual
        return usual if anywhere == {usual} else None

    return {position: mark(position) for position in positions}


def _first_of_table(rows: list[list[Any]], candidates: list[int], sure: bool) -> int:
    """The first row that is not a title, a comment or a block of details above the table.

    With `sure`, the row might be a person's, so a title must also be set apart from the table.
    """
    spans = {index: filled(rows[index]) for index in candidates}
    widths = sorted(map(len, spans.values()))
    usual = widths[len(widths) // 2 if sure else len(widths) * 3 // 4]
    left = min(span[0] for span in spans.values())
    for index, span in spans.items():
        first = cell_text(rows[index][span[0]])
        gap = next((i for i in range(index, min(index + 8, len(rows))) if not filled(rows[i])), 0)
        set_apart = 0 < gap < candidates[-1] and all(
            len(spans.get(i, ())) < usual for i in range(index, gap)
        )
        alone = span == [left] and usual > 1 and (not sure or len(rows[index]) == 1)
        comment = first.startswith(COMMENT_MARKS) and len(rows[index]) < len(rows[candidates[-1]])
        if not (alone or set_apart or comment) or is_number(first):
            return index
    return candidates[0]


def _row_with_names(
    rows: list[list[Any]], candidates: list[int], wanted: set[str], likely: int
) -> int:
    """The row that has most of the wanted names, unless it is plainly a row of answers."""
    best, most = likely, 0
    for index in [likely, *candidates]:
        found = _matches(wanted, rows[index])
        near = index <= likely + 3 or not filled(rows[index - 1])
        if found > most and near:
            best, most = index, found
        if most == len(wanted):
            break
    return best


def _are_answers(names: list[str], below: list[list[Any]]) -> bool:
    """Whether most of a supposed header's words turn up again in their own columns."""
    words = {i: fold(name) for i, name in enumerate(names) if name.strip() and not is_number(name)}
    again = sum(
        any(fold(cell_text(cell)) == word for cells in below for cell in cells[i : i + 1])
        for i, word in words.items()
    )
    return 2 * again > len(words)
