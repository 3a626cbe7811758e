"""What every kind of estimate, and every decoder that makes one from counts, has in common."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from deniable.bulk.kernels.base import Kernel
from deniable.device.laws.base import UNPROTECTED
from deniable.device.question import used
from deniable.render import display
from deniable.render.catalogue import look_up, plain, say
from deniable.render.epsilon import json_epsilon
from deniable.render.frames import frame_of
from deniable.render.plot import plot_entry
from deniable.render.tables import Displayed, Table

AnyEstimate = TypeVar("AnyEstimate", bound="BaseEstimate")
K = TypeVar("K", bound=Kernel[Any])


@dataclass(frozen=True)
class Basis:
    """What an estimate rests on, and how its intervals are to be made."""

    n: int
    epsilon: float
    mechanism: str
    type: str = "category"  # The question's type, as a survey file names it.
    confidence: float = 0.95
    interval: str = "exact"
    simulated: bool = False
    notes: tuple[str, ...] = ()  # Sentences shown under the table.
    editions: tuple[int, ...] = ()  # Those that it pools, if the survey has editions.
    approximate: bool = False

    @property
    def noisy(self) -> bool:
        return self.mechanism != UNPROTECTED


class BaseEstimate(Displayed, ABC):
    """An estimate for one question. Every table, plot and page is drawn from `to_dict()`."""

    _basis: Basis

    @property
    def n(self) -> int:
        """The number of reports."""
        return self._basis.n

    @property
    def epsilon(self) -> float:
        """The privacy loss of each report."""
        return self._basis.epsilon

    @property
    def confidence(self) -> float:
        return self._basis.confidence

    @property
    def interval(self) -> str:
        """The kind of interval."""
        return self._basis.interval

    @property
    def simulated(self) -> bool:
        """Whether the reports came from a simulation, in which case they protect no one."""
        return self._basis.simulated

    def to_dict(self) -> dict[str, Any]:
        """This question's entry in the JSON of the commands."""
        return plain(entry_of(self))

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each category, and `attrs["notes"]`."""
        entry = entry_of(self)
        empty = ["category", "count", "share", "standard_error", "low", "high"]
        frame = frame_of(entry["estimates"], empty).set_index("category")
        frame.attrs["notes"] = plain(entry.get("notes", []))
        warning = " ".join(display.warnings_of(entry))
        return frame.assign(warning=warning) if warning else frame

    def plot(self, ax: Any = None) -> Any:
        """Draw the shares with their intervals, and return the Matplotlib axes."""
        return plot_entry(entry_of(self, display.MOST_ROWS), heading_of(self), ax)

    def as_tables(self) -> Sequence[Table]:
        entry = entry_of(self, display.MOST_ROWS)
        return [display.question_table(say("results.title"), entry, heading_of(self))]

    @abstractmethod
    def _figures(self, limit: int | None) -> dict[str, Any]:
        """The rest of the entry.

        `estimates` is a list of rows, `omitted` counts any that `limit` left out, and `notes` has
        the warnings about these figures. A number adds `mean` or `geometric_mean`, an object with
        `value`, `standard_error`, `low`, `high` and, where it is known, `true_value`; `quantiles`,
        an object from levels such as "0.5" to values; and `quantile_intervals`, from the same
        levels to pairs of bounds.
        """


def entry_of(
    estimate: BaseEstimate, limit: int | None = None, notes: Sequence[str] = ()
) -> dict[str, Any]:
    """The JSON entry, with only the `limit` largest rows if there are more.

    Its notes are all that a reader must know: no table adds any. `notes` are the caller's.
    """
    basis, figures = estimate._basis, estimate._figures(limit)
    said = [*basis.notes, *notes, *figures.pop("notes")]
    if basis.type in look_up("results.of_type"):
        said.append(say(f"results.of_type.{basis.type}"))
    if basis.simulated:
        said.append(display.SIMULATED)
    entry = {
        "type": basis.type,
        "n": basis.n,
        "epsilon": json_epsilon(basis.epsilon),
        "mechanism": basis.mechanism,
        **used(editions=list(basis.editions), approximate=basis.approximate),
        **figures,
    }
    return entry | {"notes": list(dict.fromkeys(filter(None, said)))} if any(said) else entry


def basis_of(estimate: BaseEstimate) -> Basis:
    return estimate._basis


def heading_of(estimate: BaseEstimate) -> dict[str, Any]:
    """What the results JSON says once, above its questions."""
    return {key: getattr(estimate, key) for key in ("simulated", "confidence", "interval")}


def with_truth(estimate: AnyEstimate, truth: Mapping[Any, float]) -> AnyEstimate:
    """A copy that shows the truth too, given the sum of what `Decoder.truth` returned."""
    return replace(estimate, _truth=truth)  # type: ignore[type-var]


def with_note(estimate: AnyEstimate, note: str) -> AnyEstimate:
    basis = replace(estimate._basis, notes=(*estimate._basis.notes, note))
    return replace(estimate, _basis=basis)  # type: ignore[type-var]


class Decoder(ABC, Generic[K]):
    def __init__(self, kernel: K) -> None:
        self.kernel = kernel

    @abstractmethod
    def estimate(self, counts: NDArray[np.int64], basis: Basis) -> BaseEstimate:
        """The estimate from a tally of at least one report."""

    def doubt(self, counts: NDArray[np.int64], n: int) -> str | None:
        """A warning, if no answers would give such a tally under this mechanism."""
        return None

    @abstractmethod
    def truth(self, prepared: NDArray[Any]) -> Counter[Any]:
        """Sums of true answers, to show beside an estimate. Batches merge with `update`."""

    @abstractmethod
    def worst_variance(self) -> float:
        """n times the squared standard error of one share, or of the mean, at its largest."""

    def plan_figures(self, n: int) -> dict[str, float]:
        """What a plan should say about n reports, besides the margin."""
        return {}
