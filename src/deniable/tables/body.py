"""Telling people's rows from the rest, under the header of a text file or a sheet."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from deniable.device.cells import cell_text, fold, is_missing_marker
from deniable.device.errors import InvalidValueError, counted
from deniable.render.catalogue import say
from deniable.tables import blocks
from deniable.tables.batch import Batch, numbered
from deniable.tables.header import Header
from deniable.tables.layout import COMMENT_MARKS, Row, filled, is_blank, is_number
from deniable.tables.options import Request

_BATCH_CELLS = 1 << 18
_MOST_HELD = 1000
_SEARCHED_FOR_SUBTOTALS = 8 << 20  # Bytes. Searching all of a large file slows it by a quarter.
_TOTAL = re.compile(
    r"(?:(?P<plain>(?:grand |sub-?)?totals?|totale|totaal|summe|gesamt|insgesamt"
    r"|合計|総計|小計|合计|总计)"
    r"|sum|suma|somme|average|mean|計|平均)"
    r"(?: general| général| rows| responses| respondents)?\W*(?P<figure>\d*)\W*"
)
# A spreadsheet's own subtotals have their group's name in them: "Sales Total".
_SUBTOTAL = re.compile(
    r"(?:(?P<before>.+) )?"
    r"(?:(?P<sub>(?:sub|sous)[- ]?total|zwischensumme|小計)|total|ergebnis|集計)"
    r"(?: (?P<after>.+))?:?"
)
# The same in bytes, roughly. Each starts with plain text, which is searched for quickly.
_SUBTOTAL_CELLS = [
    re.compile(pattern.encode())
    for pattern in ("otal(?![a-z])", "OTAL", "rgebnis", "wischensumme", "計(?<=小計|集計)")
]
_FOOTNOTE = re.compile(
    r"(sources?|notes?|quelle|出典|注)\s?:|(exported|generated|downloaded|printed|end of) "
    r"|[*©※]\s?\w|\(?\d+ (rows?|records?)\b"
)


class Body:
    """Takes a table's rows in order and gives batches of those that are people's.

    A row that would be a footer if the table ended there is held until the next row shows which
    it is. Everything that is skipped or filled in is counted, and `finish` reports it.
    """

    def __init__(self, header: Header, request: Request, unit: str, suffix: str = "") -> None:
        self._header, self._request, self._unit, self._suffix = header, request, unit, suffix
        self._options = request.options
        self._width = len(header.names)
        self.skips_headers = not self._options.no_header and self._options.header_rows is None
        self._folded = [[*map(fold, row)] for row in header.rows] if self.skips_headers else []
        self._repeated = 0  # How many of the header's rows have just come again.
        self._searched = 0
        self._above: list[Any] = []  # The last row that was a person's.
        self._held: list[tuple[str, Row]] = []
        self._after_gap = False
        self._counts: dict[str, tuple[int, int]] = {}  # How many rows, and the first one's number.
        # In a table of one column, this is how a missing answer looks.
        self.blank_rows = self._options.blank_rows or ("missing" if self._width == 1 else "skip")

    @property
    def holding(self) -> bool:
        return bool(self._held)

    def batches(self, rows: Iterable[Row]) -> Iterator[Batch]:
        kept: list[Row] = []
        most = max(_BATCH_CELLS // self._width, 1)
        for row in rows:
            kind = self._kind(row[1])
            self._repeated = self._repeated + 1 if kind == "header" else 0
            if kind == "person":
                self._above = row[1]
            if kind == "person" and not self._held:
                self._after_gap = False
                kept.append(row if len(row[1]) == self._width else self._fitted(row))
            else:
                kept += self._unusual(kind, row)
            if len(kept) >= most:
                yield self._batch(kept)
                kept = []
        if kept:
            yield self._batch(kept)

    def _kind(self, cells: list[Any]) -> str:
        """What a row looks like: person, blank, header, comment, subtotal, total or footnote."""
        first, last = cells[0], cells[-1]
        if type(first) is str and first.isdigit() and first != self._header.names[0]:
            return "person"
        if is_blank(first) or is_blank(last) or len(cells) == 1:
            used = filled(cells)
            if not used:
                return "blank"
        else:
            used = [0, len(cells) - 1]
        word = fold(cell_text(cells[used[0]]))
        if self._folded:
            again = self._folded[self._repeated % len(self._folded)]
            if again[used[0] : used[0] + 1] == [word]:
                same = [fold(cell_text(cell)) for cell in cells] == again
                answer = not self._repeated and word in self._request.folded_labels
                return "header" if same and not answer else "person"
        if word in self._request.folded_labels:
            return "person"
        if len(cells) == 1 and word.startswith(COMMENT_MARKS if self._width > 1 else "```"):
            return "comment"
        if self._options.no_footer:
            return "person"
        if self._is_subtotal(word, used[0], cells):
            return "subtotal"
        if self._is_total(word, used[0], cells[used[0] + 1 :]):
            return "total"
        if len(used) == 1:
            prose = word.count(" ") > 1 or ": " in word
            apart = self._width > 1 and (self._after_gap or self.holding)
            if (prose and apart) or _FOOTNOTE.match(word):
                return "footnote"
        return "person"

    def may_have_subtotals(self, text: bytes) -> bool:
        """Whether the rows of some text must be looked at one by one."""
        if self._options.no_footer or self._width == 1:
            return False
        if self._searched > _SEARCHED_FOR_SUBTOTALS and "subtotal" not in self._counts:
            return False
        self._searched += len(text)
        return any(pattern.search(text, 0, len(text) - blocks.TAIL) for pattern in _SUBTOTAL_CELLS)

    def _is_subtotal(self, word: str, position: int, cells: list[Any]) -> bool:
        """Between people, "Total" may be a name, and "total hip replacement" an answer.

        So the row above must bear it out, and the row must lack something that a person has.
        """
        match, rest = _SUBTOTAL.fullmatch(word), cells[position + 1 :]
        if not match or not all(map(_could_be_total, rest)) or not filled(rest):
            return False
        above = cell_text(self._above[position]) if position < len(self._above) else ""
        unread = position not in self._header.positions
        lacking = {*filled(self._above)} - {*filled(cells)}
        if not (lacking or (unread and (match["sub"] or cells[position] == f"{above} Total"))):
            return False
        if group := match["before"] or match["after"]:
            return group == fold(above)
        return bool(match["sub"]) or (unread and above.isdigit())

    def _is_total(self, word: str, position: int, rest: list[Any]) -> bool:
        match = _TOTAL.fullmatch(word)
        if not match or not all(map(_could_be_total, rest)):
            return False
        if position not in self._header.positions:
            return True
        # Where answers stand, "Average" is a rating, and a bare "Total" may be one too.
        return bool(match["plain"] and (match["figure"] or filled(rest) or self._request.labels))

    def _count(self, kind: str, number: int, rows: int = 1) -> None:
        before, first = self._counts.get(kind, (0, number))
        self._counts[kind] = (before + rows, min(first, number))

    def count_blank(self, number: int, rows: int = 1) -> None:
        if self._options.blank_rows is None:
            self._count("blank" if self.blank_rows == "skip" else "missing", number, rows)

    def finish(self) -> None:
        """The table has ended, so whatever is held was not part of it."""
        for kind, (number, _) in self._held:
            if kind != "empty line":  # With no separators, at the end, it cannot be a person.
                self._count("blank" if kind == "blank" else "footer", number)
        for kind, (rows, first) in self._counts.items():
            key = f"reading.rows.{kind}"
            self._request.note(say(key, n=rows, place=f"{self._unit} {first}"))

    def _unusual(self, kind: str, row: Row) -> list[Row]:
        """The rows that this one shows to be people's."""
        if kind in ("header", "comment"):
            self._count(kind, row[0])
            return []
        if kind == "blank":
            self._after_gap = True
            if len(row[1]) == 1 < self._width:
                kind = "empty line"
            elif self.blank_rows == "skip":
                self.count_blank(row[0])
                return []
        self._held.append((kind, row))
        stated = kind == "blank" and self._options.blank_rows and len(self._held) == 1
        if kind != "person" and not stated and len(self._held) < _MOST_HELD:
            return []
        held, self._held, self._after_gap = self._held, [], False
        people = []
        for kind, (number, cells) in held:
            if kind in ("blank", "empty line"):
                self.count_blank(number)
                if self.blank_rows == "missing":
                    people.append((number, cells + [""] * (self._width - len(cells))))
                continue
            if kind in ("total", "subtotal"):
                self._count(kind, number)
            if kind != "subtotal":
                people.append(self._fitted((number, cells)))
        return people

    def _fitted(self, row: Row) -> Row:
        number, cells = row
        lacking = self._width - len(cells)
        if filled(cells[self._width :]):
            raise self._ragged(
                row, "Put quotes around a cell that contains the separator, or give --separator."
            )
        if lacking > 0 and not self._options.pad_rows:
            # A lone cell may be the rest of the row above, after a line break without quotes.
            lone = len(cells) == 1 and fold(cells[0]) not in self._request.folded_labels
            if lone or len(cells) < self._header.needed or self._options.no_header:
                raise self._ragged(
                    row,
                    "The row may be cut off or broken in two: mend it. If it only leaves out "
                    "empty cells at its end, add --pad-rows.",
                )
            self._count("short", number)
        return number, cells + [""] * lacking

    def _ragged(self, row: Row, fix: str) -> InvalidValueError:
        number, cells = row
        return InvalidValueError(
            f"The row on {self._unit} {number} has {counted(len(cells), 'cell')}, "
            f"but the table has {counted(self._width, 'column')}. {fix}"
        )

    def _batch(self, rows: list[Row]) -> Batch:
        cells = {p: [row[p] for _, row in rows] for p in self._header.positions}
        place = numbered(self._unit, [number for number, _ in rows], self._suffix)
        return Batch(self._header, cells, len(rows), place)


def _could_be_total(cell: Any) -> bool:
    text = cell_text(cell).strip(" %$€£¥")
    return is_missing_marker(text) or is_number(text) or text.startswith("=")
