"""Results that are not one histogram: a figure with its uncertainty, several of them, a test."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

from deniable.analysis.sample import Sample
from deniable.device.errors import UnknownKeyError, listing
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
    """A share, or a difference of shares, with its standard error and interval."""

    value: float
    standard_error: float
    low: float
    high: float

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value:.4f}" for name, value in asdict(self).items())
        return f"Figure({fields})"


@dataclass(frozen=True)
class Significance:
    """The outcome of a test: chi-square on `df`, or F on `df` and `df_denominator`."""

    statistic: float
    df: float
    df_denominator: float | None
    p_value: float

    def __repr__(self) -> str:
        name = f"chi-square({self.df:.4g})"
        if self.df_denominator is not None:
            name = f"F({self.df:.3g}, {self.df_denominator:,.0f})"
        p_value = "p < 0.0001" if self.p_value < 1e-4 else f"p = {self.p_value:.4f}"
        return f"{name} = {self.statistic:.2f}, {p_value}"


class Labelled(Displayed, Mapping[Any, Value]):
    """A read-only mapping that prints as a table."""

    def __init__(self, entries: Mapping[Any, Value]) -> None:
        self._entries = entries

    def __getitem__(self, key: Any) -> Value:
        if key not in self._entries:
            raise UnknownKeyError(f"There is no {key!r} here. Choose from {listing(self)}.")
        return self._entries[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


class Figures(Labelled[Figure]):
    """Figures by name, or by a pair of labels. `n` is the number of rows that they rest on."""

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
        keys = (key if isinstance(key, tuple) else (key,) for key in self)
        labels = zip(*map(of_one_type, zip(*keys, strict=True)), strict=True)
        index = pandas.Index([key if len(key) > 1 else key[0] for key in labels])
        index = index.set_names(list(self._headings))
        return pandas.DataFrame(map(asdict, self.values()), index)

    def as_tables(self) -> Sequence[Table]:
        rows = [
            [
                *map(escaped, map(label_text, key if isinstance(key, tuple) else [key])),
                *cells(figure),
            ]
            for key, figure in self.items()
        ]
        header = [*self._headings, *headings(self.confidence)]
        title = say("analysis.title", title=self._title, n=self.n)
        return [warnings_first(Table(title, header, rows, self.notes, range(len(self._headings))))]


def headings(confidence: float) -> list[str]:
    interval = display.interval_heading({"confidence": confidence, "interval": "exact"})
    return [say("analysis.estimate"), say("analysis.standard_error"), interval]


def cells(figure: Figure) -> list[str]:
    digits = 1 if figure.high - figure.low >= 0.005 else 3
    return [
        f"{figure.value:z.{digits}%}",
        f"{figure.standard_error:.{digits}%}",
        f"{figure.low:z.{digits}%} to {figure.high:>z{digits + 4}.{digits}%}",
    ]
