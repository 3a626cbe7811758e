"""The reports in a table's cells: base64, or the category that a respondent said.

Nothing here randomizes or stands in for a report. No error quotes a cell, which may be a true
answer that is in the table by mistake.
"""

import re
from base64 import b64decode, b64encode
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from deniable.bulk.bits import Rows, bytes_to_rows
from deniable.bulk.columns import Column
from deniable.device.cells import Unclear, is_blank, is_missing_marker
from deniable.device.coins import Coins
from deniable.device.errors import AnswerError, counted, listing
from deniable.device.laws.randomized_response import RandomizedResponse
from deniable.mechanisms.reports import possible_rows
from deniable.render.labels import label_text
from deniable.render.writers import spreadsheet_text
from deniable.survey.resolved import Question

_Reading: TypeAlias = bytes | Unclear | None  # A report, why the cell is none, or a blank.

_DECIDING_CELLS = 1000
# Spreadsheets guard text with ' or ="", and put = before +. None of these is part of base64.
_BASE64 = re.compile(r"""\s*(?:'|=")?=?([A-Za-z0-9+/]+)={0,2}"?\s*""")
_NOTHING = frozenset({"NA", "N/A", "null", "NULL", "None", "none"})  # These are base64 too.

_OTHER_SURVEY = "Check that --survey is the survey that made the reports."
_IMPOSSIBLE = Unclear("is not a report that the question's mechanism can produce", _OTHER_SURVEY)
_DAMAGED = Unclear(
    "is not a report in base64",
    "Check that the column holds reports. A spreadsheet damages those that begin with + or look "
    "like a number, so use the survey tool's own export, without saving it again.",
)
_TRUE_ANSWER = Unclear(
    "is a category, and this question's reports are not, so it may be a true answer",
    "True answers go through `deniable randomize`. Dice need a question with design, or with "
    'mechanism = "randomized-response".',
)
_MIXED = Unclear(
    "is not written like the others: the column has both base64 and plain answers",
    "Plain ones may be true answers, from a page that failed to randomize. Remove those rows. "
    "If they come from dice, import them as a file of their own.",
)
_EITHER_FORM = Unclear(
    "could be base64 or a category, and so could the rest of the column",
    "If they are categories, add --as-is. If they are base64, restore any = at their ends.",
)
_REPORT_OR_BLANK = Unclear(
    "could be a report that lost the = at its end, as others did, or a word for a blank",
    "Restore the =. If every blank is an empty cell, add --as-is.",
)


class ReportCells:
    """Reads one question's column, batch after batch.

    A column is all base64 or all plain. Some cells fit both, so those that fit only one decide.
    """

    def __init__(self, question: Question, *, as_is: bool, blank_is_answer: bool) -> None:
        self.question = question
        self.is_base64: bool | None = None  # Until a cell shows which.
        self.has_reports = False
        self.blank_answers = 0  # How many blanks were read as an unprotected answer.
        self._as_is, self._blank_is_answer = as_is, blank_is_answer
        self._width = question.spec.width
        self._lost_padding = False

    def read(self, cells: Column) -> tuple[Rows, NDArray[np.bool_]]:
        """A row of bytes for each cell, and which cells hold a report. A bad one raises."""
        listed, indices = cells.dictionary()
        used, indices = np.unique(indices, return_inverse=True)
        values = [_unguarded(listed[index]) for index in used.tolist()]
        pairs = list(zip(values, self._from_base64(values), strict=True))
        readings: list[_Reading]
        if self.is_base64 is None:
            self._decide(pairs, indices, cells.decimal)
        if self.is_base64:
            self._lost_padding |= any(_lacks_padding(*pair) for pair in pairs)
            readings = [self._in_base64_column(*pair) for pair in pairs]
        else:
            readings = [self._in_plain_column(*pair, cells.decimal) for pair in pairs]
        _refuse_unclear(readings, indices)
        holds = np.array([reading is not None for reading in readings])[indices]
        self.has_reports |= bool(holds.any())
        self.blank_answers += int((holds & np.array([*map(is_blank, values)])[indices]).sum())
        return self._rows(readings)[indices], holds

    def _decide(
        self, pairs: Sequence[tuple[Any, bytes | None]], indices: NDArray[Any], decimal: str | None
    ) -> None:
        only_base64 = only_plain = 0
        two_meanings: list[_Reading] = [None] * len(pairs)
        rows = np.bincount(indices).tolist()
        for place, (cell, report) in enumerate(pairs[:_DECIDING_CELLS]):
            if not is_missing_marker(cell):
                plain = self._from_plain(cell, report, decimal)
                only_base64 += rows[place] * (report is not None and plain is None)
                only_plain += rows[place] * (report is None and plain is not None)
                if None not in (report, plain) and report != plain:
                    two_meanings[place] = _EITHER_FORM
        if only_base64 or only_plain:
            self.is_base64 = only_base64 >= only_plain
        elif not self._as_is:
            _refuse_unclear(two_meanings, indices)

    def _in_base64_column(self, cell: Any, report: bytes | None) -> _Reading:
        if report is None:
            return self._blank_or_fault(cell, self._category(cell, None) is not None)
        if cell not in _NOTHING:
            return report
        if not self._lost_padding:
            return None
        return report if self._as_is else _REPORT_OR_BLANK

    def _in_plain_column(self, cell: Any, report: bytes | None, decimal: str | None) -> _Reading:
        if is_blank(cell) and not self._blank_is_answer:
            return None
        plain = self._from_plain(cell, report, decimal)
        return self._blank_or_fault(cell, report is not None) if plain is None else plain

    def _from_base64(self, cells: Sequence[Any]) -> list[bytes | None]:
        """Each cell's report, if it spells one that the collector would take."""
        found = [_decoded(cell) or b"" for cell in cells]
        sized = [data if len(data) == self._width else None for data in found]
        possible = possible_rows(self.question.mechanism, self._rows(sized))
        return [data if valid else None for data, valid in zip(sized, possible, strict=True)]

    def _from_plain(self, cell: Any, report: bytes | None, decimal: str | None) -> _Reading:
        """`other`, `missing` and bins take true answers, so never what dice have randomized."""
        question, code = self.question, self._category(cell, decimal)
        if question.protect:
            if code is None:
                return None
            is_report = isinstance(question.spec, RandomizedResponse)
            return code.to_bytes(self._width, "little") if is_report else _TRUE_ANSWER
        if code is None and report is not None and not _lacks_padding(cell, report):
            return None  # `other` or `truncate` would take it in.
        try:
            answer = question.domain.code(question.domain.interpret(cell, decimal))
        except AnswerError:
            return None
        return question.spec.draw(answer, Coins()).to_bytes(self._width, "little")  # Uses no coin.

    def _category(self, cell: Any, decimal: str | None) -> int | None:
        """The code of the category that a cell names, by itself or by a label."""
        if self.question.categories is None:
            return None
        categories = getattr(self.question.domain, "options", self.question.domain)
        return categories.find(categories.interpret(cell, decimal))

    def _blank_or_fault(self, cell: Any, fits_other_form: bool) -> Unclear | None:
        # An error such as #NAME? is what a spreadsheet left of a report, and not a blank.
        if is_missing_marker(cell) and not str(cell).strip().startswith("#"):
            return None
        if fits_other_form:
            return _MIXED
        if (data := _decoded(cell)) is not None and (self.is_base64 or cell.endswith("=")):
            if len(data) == self._width:
                return _IMPOSSIBLE
            sizes = f"{counted(len(data), 'byte')}, and this question's reports have {self._width}"
            return Unclear(f"is base64 of {sizes}", f"{_OTHER_SURVEY} {_DAMAGED.fix}")
        return _DAMAGED if self.is_base64 else self._not_plain()

    def _not_plain(self) -> Unclear:
        question = self.question
        if not question.protect:
            fix = "Correct it, or leave the row out."
            return Unclear("is neither a report in base64 nor an answer that is allowed", fix)
        if not isinstance(question.spec, RandomizedResponse):
            return _DAMAGED
        shown = (label_text(question.label_of(each)) for each in question.spec.domain.labels)
        return Unclear(
            "is neither a report in base64 nor one of the categories",
            f"They are {listing(shown)}. Correct it, or leave the row out.",
        )

    def _rows(self, readings: Sequence[_Reading]) -> Rows:
        nothing = bytes(self._width)
        return bytes_to_rows(
            [x if isinstance(x, bytes) else nothing for x in readings], self._width
        )


def _unguarded(cell: Any) -> Any:
    """Without the ' by which an export keeps a spreadsheet from running the cell as a formula."""
    guarded = isinstance(cell, str) and cell[:1] == "'" and spreadsheet_text(cell[1:]) == cell
    return cell[1:] if guarded else cell


def _decoded(cell: Any) -> bytes | None:
    """Lost padding is put back. Spare bits must be zero, so a report has only one spelling."""
    if isinstance(cell, str) and (found := _BASE64.fullmatch(cell)):
        text = (found[1] + "=" * (-len(found[1]) % 4)).encode()
        with suppress(ValueError):
            data = b64decode(text, validate=True)
            return data if b64encode(data) == text else None
    return None


def _lacks_padding(cell: Any, report: bytes | None) -> bool:
    if report is None or not len(report) % 3 or cell in _NOTHING:
        return False
    return not cell.rstrip('" \t').endswith("=")


def _refuse_unclear(readings: Sequence[_Reading], indices: NDArray[Any]) -> None:
    unclear = [isinstance(reading, Unclear) for reading in readings]
    if (row := Column(readings, indices).first_position(unclear)) is not None:
        why: Any = readings[indices[row]]
        raise AnswerError(row, why.problem, why.fix)
