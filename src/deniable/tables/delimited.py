"""CSV and its relatives."""

import re
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow.compute as pc

from deniable.device.errors import InvalidValueError
from deniable.render.catalogue import say
from deniable.tables import layout as layouts
from deniable.tables import limits
from deniable.tables.batch import Batch, Contents, numbered
from deniable.tables.blocks import Block, parse_block
from deniable.tables.body import Body
from deniable.tables.header import Header
from deniable.tables.layout import Row, filled, is_number
from deniable.tables.options import Request
from deniable.tables.records import ONE_COLUMN, Dialect, OpenQuoteError
from deniable.tables.text import Lines

# On a tie the earlier wins: cells hold commas far more often than tabs.
_SEPARATORS = ("\t", ";", "|", ",", ONE_COLUMN, " ")
_EXCEL_HINT = re.compile(rb'"?sep=([\t -/:-@|~^])"?[,;\t]*\n', re.IGNORECASE)


def read(lines: Lines, request: Request) -> Contents:
    options = request.options
    separator = options.separator
    if hint := _EXCEL_HINT.match(lines.text):
        separator = separator or hint[1].decode()
    lines.skip(max(options.skip_rows or 0, bool(hint)))
    start = lines.text.decode()
    dialect = Dialect(separator or _find_separator(start, lines.number, request))
    sample = _sample(start, lines.number, dialect, layouts.SAMPLE_ROWS)
    limits.check_width(max((len(cells) for _, cells in sample), default=0))
    layout = layouts.find_layout(sample, request)
    rows = sample[layout.top + (not options.no_header) :]
    if rows and _is_padded(start, rows[0][0] - lines.number, dialect.separator):
        dialect = replace(dialect, padded=True)
        layout = replace(layout, names=[name.lstrip(" ") for name in layout.names])
    header, first = layouts.read_header(sample, layout, "line", request, dialect.separator)
    with closing(_rows(lines, dialect)) as above:
        deque(islice(above, first), 0)
    return header, _batches(lines, dialect, header, Body(header, request, "line"))


def _sample(text: str, line: int, dialect: Dialect, most: int) -> list[Row]:
    """The first rows, up to any broken quote. That is reported when the reading gets there."""
    rows: list[Row] = []
    try:
        for number, cells, end in islice(dialect.split(text, line), most):
            rows.append((number, cells))
            if end > 1 << 18 and len(rows) > 20:
                break
    except InvalidValueError:
        if sum(len(filled(cells)) for _, cells in rows) < 2:  # It may hide the header.
            raise
    return rows


def _find_separator(text: str, line: int, request: Request) -> str:
    """The one that shows the wanted names, and then gives the most even table."""
    scores: dict[str, tuple[int, float]] = {}
    for separator in _SEPARATORS:
        if separator not in text and separator != ONE_COLUMN:
            continue
        try:
            sample = _sample(text, line, Dialect(separator), 200)
            if all(len(cells) <= limits.MAX_COLUMNS for _, cells in sample):
                scores[separator] = _score(sample, separator, request)
                continue
        except InvalidValueError:
            pass
        if separator != " ":  # If no other fits, this one is read again, and shows what is wrong.
            scores[separator] = (0, 0.01)
    best = max(scores, key=scores.__getitem__, default=",")
    rivals = [mark for mark, score in scores.items() if score == scores[best] and mark != best]
    if rivals and request.options.no_header and scores[best][1] > 0.5:
        request.note(say("reading.separator", best=repr(best), rival=repr(rivals[0])))
    return best


def _score(sample: list[Row], separator: str, request: Request) -> tuple[int, float]:
    layout = layouts.find_layout(sample, request)
    width = len(layout.names)
    if separator == ONE_COLUMN:
        return layout.matches, 0.0
    # Under the title "age", the header 1,5 is a number in a table of one column.
    numbers = layout.top and not request.options.no_header and all(map(is_number, layout.names))
    if width == 1 or numbers:
        return -1, 0.0
    rows = [cells for _, cells in sample[layout.top :] if filled(cells)]
    even = sum(len(cells) == width or filled(cells)[-1] == width - 1 for cells in rows) / len(rows)
    if separator == " ":  # Prose has spaces too, so only the wanted names can speak for it.
        return (layout.matches if even > 0.9 else -1), -1.0
    return layout.matches, even


def _is_padded(text: str, above: int, separator: str) -> bool:
    lines = text.split("\n", above + 100)[above:-1]
    later = [cell for line in lines for cell in line.split(separator)[1:] if cell]
    return sum(cell.startswith(" ") for cell in later) > 0.9 * len(later)


def _rows(lines: Lines, dialect: Dialect) -> Generator[Row, None, None]:
    """The complete rows of the text at hand. At the end, `lines` moves past those given."""
    text, done = lines.text.decode(), 0
    try:
        for number, cells, done in dialect.split(text, lines.number):  # noqa: B007
            yield number, cells
    except OpenQuoteError:
        if lines.ended:
            raise
    finally:
        lines.advance(len(text[:done].encode()), text.count("\n", 0, done))


def _batches(lines: Lines, dialect: Dialect, header: Header, body: Body) -> Iterator[Batch]:
    while lines.text or not lines.ended:
        block = None
        if not body.holding and not body.may_have_subtotals(lines.text):
            block = parse_block(lines.text, dialect, len(header.names), header.positions)
        if block is None or (body.skips_headers and _may_repeat_header(block, header)):
            yield from body.batches(_rows(lines, dialect))
        else:
            yield _block_batch(block, lines.number, header, body)
            lines.advance(block.size, block.lines)
        lines.fill()
    body.finish()


def _may_repeat_header(block: Block, header: Header) -> bool:
    """Files that were joined end to end have a header at each seam."""
    for position, cells in block.cells.items():
        name = header.rows[0][position].strip().lower()
        values = pc.utf8_lower(pc.utf8_trim(cells.dictionary, " \t\ufeff"))
        if pc.index(values, name).as_py() < 0:
            return False
    return True


def _block_batch(block: Block, line: int, header: Header, body: Body) -> Batch:
    cells, numbers = block.cells, block.line_offsets + line
    if len(block.blank):
        body.count_blank(int(numbers[block.blank[0]]), len(block.blank))
        if body.blank_rows == "skip":
            kept = np.delete(np.arange(len(numbers)), block.blank)
            cells, numbers = {p: array.take(kept) for p, array in cells.items()}, numbers[kept]
    return Batch(header, cells, len(numbers), numbered("line", numbers))
