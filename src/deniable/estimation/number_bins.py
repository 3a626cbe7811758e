"""The edges and names of a histogram's bins."""

import math
import numbers
from itertools import pairwise
from typing import Any

import numpy as np

from deniable.device.domains.numbers import Range
from deniable.device.errors import InvalidValueError
from deniable.device.exact import whole_number
from deniable.estimation.intervals import Floats

_MOST_BINS = 256


def round_edges(domain: Range, most: int) -> Floats:
    """About `most` bins or fewer, of nearly equal width on the scale, between round numbers."""
    low, high = domain.low, domain.high
    inner = _by_factors if domain.is_log and high >= 10 * low else _by_steps
    return np.unique(np.clip([low, *inner(low, high, most), high], low, high))


def _by_steps(low: float, high: float, most: int) -> list[float]:
    """Multiples of 1, 2 or 5 times a power of ten."""
    least = (high - low) / (most + 0.001)
    power = math.floor(math.log10(least))
    digit = next(digit for digit in (1, 2, 5, 10, 20) if digit * 10.0**power >= least)
    step = digit * 10.0**power
    multiples = range(math.ceil(low / step + 0.25), math.floor(high / step - 0.25) + 1)
    return [float(f"{multiple * digit}e{power}") for multiple in multiples]


def _by_factors(low: float, high: float, most: int) -> list[float]:
    """1, 2, 5, 10 and so on; or 1, 3, 10; or powers of ten."""
    least = math.log10(high / low) / (most + 0.001)  # A bin's width, in powers of ten.
    digits = (1, 2, 5) if least <= 1 / 3 else (1, 3) if least <= 1 / 2 else (1,)
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)), math.ceil(least))
    edges = (float(f"{digit}e{power}") for power in powers for digit in digits)
    return [edge for edge in edges if 1.2 * low < edge < high / 1.2]


def given_edges(domain: Range, bins: Any) -> Floats:
    """From a number of bins that are equally wide on the scale, or from a list."""
    if isinstance(bins, numbers.Number):
        spaced: Any = np.geomspace if domain.is_log else np.linspace
        count = whole_number(bins, "bins", 1, _MOST_BINS)
        return np.asarray(spaced(domain.low, domain.high, count + 1))
    try:
        edges = np.array(bins, float)
    except (TypeError, ValueError, OverflowError):
        edges = np.zeros(0)
    if edges.ndim != 1 or not 2 <= len(edges) <= _MOST_BINS + 1 or not all(edges[1:] > edges[:-1]):
        raise InvalidValueError(
            f"The edges of bins or of a range must be 2 to {_MOST_BINS + 1} numbers, each above "
            "the one before, such as 20, 40, 100."
        )
    return edges


def bin_labels(edges: Floats) -> list[str]:
    """With as few digits as tell the edges apart, and at least those of a whole number."""
    for digits in range(6, 18):
        texts = [f"{edge:z,.{digits if edge % 1 else 17}g}" for edge in edges.tolist()]
        if len(set(texts)) == len(texts):
            break
    return [f"{low} to {high}" for low, high in pairwise(texts)]
