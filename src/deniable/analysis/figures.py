"""Results that are not one histogram: a figure with its uncertainty, several of them, a test."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, TypeVar

from deniable.analysis.sample import Sample
from deniable.device.errors import UnknownKeyError, listing, printable
from deniable.estimation.significance import Significance
from deniable.render import display
from deniable.render.catalogue import say
from deniable.render.display import warnings_first
from deniable.render.frames import of_one_type
from deniable.render.labels import escaped, label_text
from deniable.render.tables import Displayed, Table
from deniable.system.extras import require

Value = TypeVar("Value")


@dataclass(frozen=True)
class Figure:
    """An estimate, such as a share, with its standard error and interval."""

    value: float
    standard_error: float
    low: float
    high: float

    def __repr__(self) -> str:
        shown = (f"{each.name}={getattr(self, each.name):.4f}" for each in fields(Figure))
        return f"Figure({', '.join(shown)})"


@dataclass(frozen=True, repr=False)
class Reported(Figure):
    """A figure that stands alone, from `n` rows. `test`, if it has one, asks whether it is 0."""

    test: Significance | None = None
    n: int = 0
    notes: tuple[str, ...] = ()

    @property
    def p_value(self) -> float | None:
        return None if self.test is None else self.test.p_value

    def __repr__(self) -> str:
        p = self.p_value
        shown = "" if p is None else ", p_value<0.0001" if p < 1e-4 else f", p_value={p:.4f}"
        return "\n".join([f"{super().__repr__()[:-1]}{shown})", *map(printable, self.notes)])


class Labelled(Displayed, Mapping[Any, Value]):
    """A read-only mapping that prints as a table."""

    def __init__(self, entries: Mapping[Any, Value]) -> None:
        self._entries = entries

    def __getitem__(self, key: Any) -> Value:
        if key not in self._entries:
            raise UnknownKeyError(f"There is no {key!r} here. Choose from {listing(self)}.")
        return self._entries[key]

    def place(self, key: Any) -> int:
        """The position of a key. An unknown one is told the choices."""
        entry = self[key]
        return [each is entry for each in self.values()].index(True)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


class Figures(Labelled[Figure]):
    """Figures by name, or by a pair of labels. `n` is the number of rows that they rest on."""

    _are_shares = True

    def __init__(
        self,
        title: str,
        headings: Sequence[str],
        figures: Mapping[Any, Figure],
        sample: Sample,
        confidence: float,
        notes: Sequence[str],
    ) -> None:
        super().__init__(figures)
        self._title, self._headings = title, headings
        self.n, self.confidence = len(sample.rows), confidence
        self.notes = (*notes, display.SIMULATED) if sample.simulated else tuple(notes)

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each figure."""
        pandas = require("pandas", "analysis")
        keys = map(self._cells_of, self)
        labels = zip(*map(of_one_type, zip(*keys, strict=True)), strict=True)
        index = pandas.Index([key if len(key) > 1 else key[0] for key in labels])
        index = index.set_names(list(self._headings))
        return pandas.DataFrame(map(asdict, self.values()), index)

    def as_tables(self) -> Sequence[Table]:
        shown = cells if self._are_shares else number_cells(self.values())
        rows = [
            [*map(escaped, map(label_text, self._cells_of(key))), *shown(figure)]
            for key, figure in self.items()
        ]
        header = [*self._headings, *headings(self.confidence)]
        title = say("analysis.title", title=self._title, n=self.n)
        return [warnings_first(Table(title, header, rows, self.notes, range(len(self._headings))))]

    def _cells_of(self, key: Any) -> Sequence[Any]:
        """A key's entry under each heading."""
        return key if isinstance(key, tuple) else (key,)


def headings(confidence: float) -> list[str]:
    interval = display.interval_heading({"confidence": confidence, "interval": "exact"})
    return [say("analysis.estimate"), say("analysis.standard_error"), interval]


def cells(figure: Figure) -> list[str]:
    digits = 1 if figure.high - figure.low >= 0.005 else 3
    return [
        f"{round(figure.value, 12):z.{digits}%}",  # A tie, such as 33.75%, falls alike everywhere.
        f"{figure.standard_error:.{digits}%}",
        f"{figure.low:z.{digits}%} to {figure.high:>z{digits + 4}.{digits}%}",
    ]


def number_cells(figures: Iterable[Figure]) -> Callable[[Figure], list[str]]:
    """Cells with as many decimals as give the least standard error two digits."""
    errors = [each.standard_error for each in figures if 0 < each.standard_error < math.inf]
    form = f"z,.{min(max(1 - math.floor(math.log10(min(errors, default=0.1))), 0), 9)}f"
    return lambda figure: [
        f"{figure.value:{form}}",
        f"{figure.standard_error:{form}}",
        f"{figure.low:{form}} to {figure.high:{form}}",
    ]
