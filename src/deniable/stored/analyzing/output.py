"""One analysis as text, JSON and CSV."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any

from deniable.analysis.figures import Figure
from deniable.estimation.estimate import Estimate
from deniable.results.groups import Finding
from deniable.results.model import Results
from deniable.results.shuffled import shuffled_key
from deniable.stored.analyzing.reading import Source
from deniable.stored.analyzing.request import Request


@dataclass(frozen=True, repr=False)
class Analysis:
    """The JSON and the CSV are made only if they are wanted."""

    text: str
    to_dict: Callable[[], dict[str, Any]]
    as_rows: Callable[[], list[dict[str, Any]]]
    notes: Sequence[str] = ()  # Those of the text, which a CSV has no room for.

    def __repr__(self) -> str:
        return self.text


def beside_overall(question: str, overall: Callable[[], Estimate], **parts: Any) -> Results:
    """The shares of all rows, with the rest of the question's `Finding`."""
    with warnings.catch_warnings(action="ignore"):  # The analysis itself has given them.
        return Results({question: Finding(overall(), **parts)})


def document(source: Source, request: Request, entry: dict[str, Any]) -> dict[str, Any]:
    """The JSON of an analysis that has no shares."""
    basis = {"simulated": source.simulated, "confidence": request.confidence}
    return basis | shuffled_key(source.shuffled) | {"questions": {request.outcome: entry}}


def numbers_of(figure: Figure, name: str) -> dict[str, Any]:
    """`name` is the key of its value. JSON has no infinity."""
    keys = [name, *(each.name for each in fields(Figure)[1:])]
    values = (float(getattr(figure, each.name)) for each in fields(Figure))
    return {key: x if math.isfinite(x) else None for key, x in zip(keys, values, strict=True)}


def p_text(p_value: float | None) -> str:
    return "" if p_value is None else "< 0.0001" if p_value < 1e-4 else f"{p_value:.4f}"
