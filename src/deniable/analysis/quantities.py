"""Any answer as a number: each row's unbiased estimates of it, and of its square."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deniable.analysis.answers import Answers, Flags, is_reported, read_answers
from deniable.analysis.data import CellError, Data, number_in, title
from deniable.bulk import bits
from deniable.bulk.scales import ends_on_scale, on_scale
from deniable.device.domains.numbers import Range
from deniable.device.errors import InvalidValueError, MismatchError, listing
from deniable.estimation.intervals import Floats
from deniable.mechanisms.numeric import Numeric
from deniable.render.catalogue import say


@dataclass(frozen=True, repr=False)
class Quantity:
    """In each row, `powers[j]` has the mean (x - `centre`)^j for the answer x, or 0 for a skip.

    A randomized number has no unbiased square, and so only the first two.
    """

    name: str
    powers: Floats
    centre: float
    ends: tuple[float, float]  # Of the answers that are possible.
    answered: Flags  # Which rows have a report.
    asked: Flags | None = None
    is_log: bool = False  # Whether x is the answer's logarithm.
    answers: Answers | None = None  # If the numbers stand for categories.
    is_ranked: bool = False  # Whether they are only those categories' positions.
    notes: tuple[str, ...] = ()

    def take(self, rows: NDArray[Any]) -> "Quantity":
        answers = self.answers and self.answers.take(rows)
        answered = self.answered[rows]
        return replace(
            self, powers=self.powers[:, rows], answered=answered, asked=None, answers=answers
        )


def read_quantity(data: Data, answer: Any, design: Any) -> Quantity:
    """With no design, a column that is not a survey's question holds true numbers."""
    name = title(answer, "answer")
    own: Any = None if "." in name and name not in data.names else data.mechanism(answer)
    if isinstance(own, Numeric) or isinstance(design, Numeric):
        found = _randomized(data, answer, own, design)
    elif own is not None and isinstance(domain := own.spec.domain, Range):
        found = _exact(name, on_scale(domain, data.numbers(answer, "answer")))
        found = replace(found, ends=ends_on_scale(domain), is_log=domain.is_log)
    elif design is not None or is_reported(data, answer):
        found = _of_categories(read_answers(data, answer, design))
    else:
        found = _exact(name, data.numbers(answer, "answer"))
    if not found.answered.any():
        raise InvalidValueError(f"{name!r} has no answers. Check that it is the right column.")
    return found


def _exact(name: str, numbers: Floats) -> Quantity:
    if (infinite := np.isinf(numbers)).any():
        problem = "the value is infinite. Correct it, or leave it empty."
        raise CellError(name, int(infinite.argmax()), problem)
    given = ~np.isnan(numbers)
    centre = float(np.median(numbers[given])) if given.any() else 0.0
    powers = (numbers - centre) ** np.arange(3)[:, None]
    return Quantity(name, powers, centre, (-math.inf, math.inf), given)


def _randomized(data: Data, answer: Any, own: Any, design: Any) -> Quantity:
    name, mechanism = title(answer, "answer"), design if own is None else own
    if own is None:  # The reports as `decode` gives them, where a report of a skip is empty.
        decoded = data.numbers(answer, "answer")
        holds = ~np.isnan(decoded) | mechanism.spec.apart
        rows = mechanism.kernel.undecode(decoded[holds])
    elif design is not None and own != design:
        raise MismatchError(
            f"{name!r} was randomized with {own!r}, which is not the design given. "
            "Leave the design out: reports carry their own."
        )
    else:
        assert data.reports is not None
        name = data.find(answer)
        holds, rows = data.reports.holds(name), data.reports[name].data
    channel, powers = mechanism.kernel.channel, np.zeros((2, data.rows))
    table = np.array([channel.answered, channel.values * channel.half_range])
    powers[:, holds] = table[:, bits.rows_to_integers(rows)]
    ends, asked = (channel.low, channel.high), None if own is None else holds
    return Quantity(name, powers, sum(ends) / 2, ends, holds, asked, mechanism.spec.domain.is_log)


def _of_categories(answers: Answers) -> Quantity:
    """Labels that are numbers count as those. A catch-all that is text has no number."""
    labels, catch_alls = answers.labels, (answers.categories.missing, answers.categories.other)
    skips = [c for c, x in enumerate(labels) if isinstance(x, str) and x in catch_alls]
    codes = [code for code in range(len(labels)) if code not in skips]
    if len(codes) < 2:  # The catch-all is one of only two answers.
        skips, codes = [], list(range(len(labels)))
    found = [number_in(labels[code], ".") for code in codes]
    is_ranked = not all(isinstance(x, float) and math.isfinite(x) for x in found)
    values = np.arange(1.0, len(codes) + 1) if is_ranked else np.array(found, float)
    powers, centre = np.zeros((3, len(answers.answered))), float(values.mean())
    powers[0] = 1 - sum(map(answers.scores, skips))
    for code, value in zip(codes, values - centre, strict=True):
        powers[1:] += np.outer([value, value**2], answers.scores(code))
    notes = []
    if is_ranked:
        shown = listing([labels[code] for code in codes])
        notes.append(say("analysis.ranked", answer=answers.name, labels=shown))
    if skips:
        shown = listing([labels[code] for code in skips])
        notes.append(say("analysis.skips", answer=answers.name, labels=shown))
    ends, rows = (float(values.min()), float(values.max())), (answers.answered, answers.asked)
    return Quantity(answers.name, powers, centre, ends, *rows, False, answers, is_ranked, (*notes,))
