"""Two groups or two rounds side by side, with an interval for each difference."""

from typing import Any

from deniable.estimation.base import BaseEstimate, basis_of
from deniable.estimation.differences import differences
from deniable.estimation.intervals import check_confidence
from deniable.render.display import SIMULATED


def difference(first: BaseEstimate, second: BaseEstimate, confidence: float) -> dict[str, Any]:
    """The second less the first. `differences` has a row for each category, or for the mean.

    The interval is for independent estimates, as those of two groups are. Two rounds share devices,
    but remembered noise and stable answers move both estimates the same way, which only makes the
    interval wider than it need be. It assumes that answers do not mostly flip between the rounds.
    Groups that are read off a joint table err in opposite ways, so theirs allows any correlation.
    """
    check_confidence(confidence)
    rows = differences(first, second, confidence)
    bases = basis_of(first), basis_of(second)
    notes = [note for basis in bases for note in basis.notes]
    notes += [SIMULATED] * (first.simulated or second.simulated)
    return {
        "type": bases[0].type,
        "confidence": confidence,
        "interval": first.interval,
        "approximate": True,
        "n": [first.n, second.n],
        "differences": rows,
        "notes": list(dict.fromkeys(notes)),
    }
