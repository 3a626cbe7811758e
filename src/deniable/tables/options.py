"""What the user can say about a file, and what the caller expects to find in it."""

import codecs
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from deniable.device.cells import fold
from deniable.device.errors import InvalidValueError, one_of
from deniable.survey.expected import Expected

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the flag of the same name. `None` leaves the matter to the reader."""

    no_header: bool = False
    skip_rows: int | None = None
    header_rows: int | None = None
    no_footer: bool = False
    blank_rows: str | None = None
    pad_rows: bool = False
    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    no_labels: bool = False
    as_is: bool = False
    ticks: str | None = None

    def __post_init__(self) -> None:
        if self.decimal is not None:
            one_of(self.decimal, "--decimal", ".,")
        if self.ticks is not None:
            one_of(self.ticks, "--ticks", ("flags", "spaces"))
        if self.blank_rows is not None:
            one_of(self.blank_rows, "--blank-rows", ("skip", "missing"))
        if self.skip_rows is not None and self.skip_rows < 0:
            raise InvalidValueError(f"--skip-rows must be 0 or more; got {self.skip_rows}.")
        if self.header_rows is not None and (self.no_header or not 1 <= self.header_rows <= 20):
            raise InvalidValueError(
                "--header-rows must be between 1 and 20, and cannot go with --no-header."
            )
        if self.separator is not None:
            mark = _SEPARATOR_NAMES.get(self.separator.lower(), self.separator)
            if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n\0':
                raise InvalidValueError(
                    "--separator must be one punctuation mark, or tab or space; "
                    f"got {self.separator!r}."
                )
            object.__setattr__(self, "separator", mark)
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)  # Unlike a lookup, this refuses codecs such as "zip".
                codecs.getincrementaldecoder(self.encoding)
            except (LookupError, ValueError):
                raise InvalidValueError(
                    f"There is no encoding {self.encoding!r}. "
                    "Try utf-8, utf-16, windows-1252 or shift_jis."
                ) from None


@dataclass(frozen=True)
class Request:
    """One call of `open_table`, as each format's reader sees it."""

    columns: Sequence[str] | None
    options: ReadOptions
    note: Callable[[str], None]
    expected: Sequence[Expected] = ()
    row_groups: range | None = None

    @cached_property
    def labels(self) -> list[str]:
        """Those of all questions, for guesses about the whole file such as its encoding."""
        return [label for each in self.expected for label in (*each.labels, *each.shown_as)]

    @cached_property
    def wording(self) -> list[str]:
        return [each.wording for each in self.expected]

    @cached_property
    def folded_labels(self) -> frozenset[str]:
        return frozenset(map(fold, self.labels))
