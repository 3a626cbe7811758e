"""Numbers on the scale that their question works on: as they are, or as natural logarithms."""

import math
from typing import Any

import numpy as np

from deniable.device.domains.numbers import Range

_FARTHEST = 500  # Noise can carry a logarithm anywhere, and its power must stay finite.


def on_scale(domain: Range, numbers: Any) -> Any:
    """A bin may start at 0, which has no logarithm. Anything below the range does as well."""
    return np.log(np.maximum(numbers, domain.low / 2)) if domain.is_log else numbers


def off_scale(domain: Range, value: float) -> float:
    """The inverse of `on_scale`, with the ends coming out as exactly low and high."""
    if not domain.is_log:
        return float(value)
    ends = {on_scale(domain, end): end for end in (domain.low, domain.high)}
    return ends.get(value, math.exp(min(max(value, -_FARTHEST), _FARTHEST)))


def ends_on_scale(domain: Range) -> tuple[float, float]:
    return float(on_scale(domain, domain.low)), float(on_scale(domain, domain.high))
