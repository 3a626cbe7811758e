"""A table's header: its columns' names, and which of them hold what was asked for."""

from collections.abc import Iterator, Sequence

from deniable.bulk.columns import find_column, matching_columns
from deniable.device.cells import parse_number
from deniable.device.errors import UnknownKeyError, listing
from deniable.render.catalogue import say
from deniable.survey.expected import Expected
from deniable.survey.spread import joiner_for, parts
from deniable.survey.spread.joining import Joiner, Spread
from deniable.tables import limits
from deniable.tables.options import Request

_WAY_OUT = "To read only its first column, add --as-is."


class Header:
    """The names of a table's columns, and the positions of those that are read.

    `more` has the header's further rows. `details` says more of each column, as those rows do.
    """

    def __init__(
        self,
        names: Sequence[str],
        request: Request,
        more: Sequence[Sequence[str]] = (),
        details: Sequence[str] = (),
    ) -> None:
        limits.check_width(len(names))
        self.rows = [
            [*row[: len(names)], *[""] * (len(names) - len(row))] for row in (names, *more)
        ]
        if any(len(name) > limits.MAX_CELL for row in self.rows for name in row):
            raise limits.cell_too_long("the header's row")
        unnamed = [position for position, name in enumerate(names) if parts.is_unnamed(name)]
        options = max(
            self.rows[1:], key=lambda row: len({row[p] for p in unnamed} - {""}), default=()
        )
        self._details = options or details or [""] * len(names)
        self.names = column_names(names, self.rows[1:])
        self.in_batches = 0  # How many of its rows the format's reader gives as if they were data.
        self._request = request
        self._found: dict[str, int] = {}
        self._copies: dict[str, set[int]] = {}  # Kobo has both a joined column and one per option.
        self.joiners: dict[str, Joiner] = {}  # For the names that may stand for several columns.
        wanted = request.columns
        firsts = range(len(names)) if wanted is None else [*map(self.find, wanted)]
        joined = (p for joiner in self.joiners.values() for p in joiner.positions)
        self.positions = sorted({*firsts, *joined})
        # A row may stop short of columns that have no name.
        named = (p for p in self.positions if p in firsts or self.names[p].strip())
        self.needed = max(named, default=0) + 1
        self.decimals = dict.fromkeys(self.positions, request.options.decimal)

    def find(self, name: str) -> int:
        """The position of a column, or of the first of a question's several."""
        if name not in self._found:
            self._found[name] = self._locate(name)
        return self._found[name]

    def title(self, name: str) -> str:
        """The name as the file spells it."""
        places = matching_columns(name, self.names)
        return self.names[places[0]] if places else name

    def holding(self, name: str) -> set[int]:
        """The columns that show a question's answers, whether or not they are read."""
        if name not in self._copies:
            options = parts.named_for_options(self.names, self._details, self._expected(name))
            # Beside a declared option, an undeclared one shows answers just as well.
            are_options = any(part.label is not None for part in options)
            self._copies[name] = {part.position for part in options if are_options}
        first, joiner = self.find(name), self.joiners.get(name)
        return {first, *self._copies[name], *(joiner.used if joiner else ())}

    def notes(self) -> Iterator[str]:
        """Which columns were read. That is known once the rows have been."""
        for name, joiner in self.joiners.items():
            if key := joiner.note:
                by_name = key == "spread_by_name"
                columns = listing(self.names[p] if by_name else p + 1 for p in joiner.used)
                n = len(joiner.positions)
                yield say(f"reading.columns.{key}", n=n, column=repr(name), columns=columns)
            if isinstance(joiner, Spread) and joiner.lacking:
                labels = listing(joiner.lacking)
                yield say("reading.columns.lacking", column=repr(name), labels=labels)

    def _locate(self, name: str) -> int:
        expected, top = self._expected(name), self.rows[0]
        places = matching_columns(name, self.names)
        if not places and expected.alias and matching_columns(expected.alias, self.names):
            return find_column(expected.alias, self.names)
        under = places and not matching_columns(name, top)  # It is a name from the second row.
        joiner = None if under else joiner_for(expected, top, self._details, _WAY_OUT)
        if joiner is None:
            return find_column(name, self.names) if places else self._by_number(name, expected)
        if not (self._request.options.as_is and len(places) == 1):
            self.joiners[name] = joiner
        return places[0] if places else joiner.positions[0]

    def _by_number(self, name: str, expected: Expected) -> int:
        """A number picks one of several columns with the same name, and no other column.

        Otherwise a file without a header would lose its first row.
        """
        if name.isascii() and name.isdigit() and len(name) < 9 and 0 < int(name) <= len(self.names):
            title = self.names[int(name) - 1]
            is_answer = expected.label(title) is not None or parse_number(title) is not None
            if title.strip() and not is_answer and len(matching_columns(title, self.names)) > 1:
                return int(name) - 1
        try:
            return find_column(name, self.names)
        except UnknownKeyError as error:
            raise UnknownKeyError(f"{error}{self._hint(name)}") from None

    def _expected(self, name: str) -> Expected:
        return next(
            (each for each in self._request.expected if each.column == name), Expected(name)
        )

    def _hint(self, name: str) -> str:
        if self._request.options.no_header:
            return " With --no-header, columns are numbered from 1."
        if name.isdigit() or any(other.isdigit() for other in self.names):
            return " If the file has no header row, add --no-header to number the columns."
        return ""


def column_names(top: Sequence[str], more: Sequence[Sequence[str]]) -> list[str]:
    """SurveyMonkey names a question's options in the second row, under blank headers."""
    second = [*(more[0] if more else ()), *[""] * len(top)]
    return [name or under for name, under in zip(top, second, strict=False)]
