"""A column of an SPSS or Stata file: codes, some of which have labels."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from deniable.bulk.columns import Column, as_column
from deniable.device.cells import cell_text
from deniable.device.errors import listing, quoted
from deniable.render.catalogue import say
from deniable.survey.value_labels import Labels, Replacements, may_be_cut


@dataclass
class ValueLabels:
    """One column's labels. Whoever reads the column says how, and the file's holder is told."""

    column: str
    labels: Labels
    note: Callable[[str], None]
    claimed: bool = False  # Whether someone has asked for the codes.
    told: frozenset[str] = frozenset()

    @cached_property
    def distinct(self) -> Labels:
        """For when nothing is declared. Labels that were cut to the same text keep their codes."""
        cut = Counter(filter(may_be_cut, self.labels.values()))
        return {
            code: f"{label} ({cell_text(code)})" if cut[label] > 1 else label
            for code, label in self.labels.items()
        }

    def applied(self, codes: Column, used: Replacements) -> Column:
        """The codes, with these replacements."""
        self.tell(used)
        return codes.map(lambda code: used.get(code, code))

    def tell(self, used: Replacements) -> None:
        unused = [f"{cell_text(c)} = {text}" for c, text in self.labels.items() if c not in used]
        key = "reading.codes" if unused else "reading.labels"
        message = say(key, column=quoted(self.column), labels=listing(unused, 4))
        if message not in self.told:
            self.told |= {message}
            self.note(message)


@dataclass(frozen=True, repr=False)
class Coded:
    """A batch's codes in one column."""

    codes: Sequence[Any]
    labels: ValueLabels

    def claim(self) -> Column:
        """The bare codes, for a caller that chooses for itself."""
        self.labels.claimed = True
        return as_column(self.codes)
