"""Figures that are ratios of means, with their influences, and differences between two figures."""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from deniable.analysis.answers import Flags
from deniable.analysis.figures import Figure
from deniable.analysis.sample import Sample, critical_value
from deniable.estimation.intervals import Floats
from deniable.estimation.significance import Significance


@dataclass(frozen=True)
class Linearized:
    """A figure, and how far each row moves its value."""

    figure: Figure
    influences: Floats


def fieller(
    sample: Sample,
    values: tuple[float, float],
    influences: Floats,
    ends: tuple[float, float],
    confidence: float,
    domain: Flags | None = None,
    unseen: float = 0,
) -> Linearized:
    """The ratio of two values, whose `influences` are two columns. The second is above 0.

    Its interval is Fieller's: the ratios r within `ends` for which top - r bottom could be 0. As
    for a share, a value past an end gets the interval of that end. `unseen` is a standard error
    that the top has besides what the sample shows.
    """
    (top, bottom), degrees = values, sample.degrees(domain)
    value = top / bottom
    own = np.column_stack([influences @ [1, -value], influences[:, 1]]) / bottom
    (variance, between), (_, of_bottom) = sample.covariance(own)
    critical = critical_value(confidence, degrees) ** 2
    # The value plus d is allowed where d^2 <= critical (variance - 2 d between + d^2 of_bottom).
    curve, tilt = 1 - critical * of_bottom, critical * between
    low, high = ends
    if degrees and curve > 0:
        reach = math.sqrt(tilt**2 + curve * critical * (variance + (unseen / bottom) ** 2))
        centre = min(max(value, low), high)
        low = max(low, centre - (reach + tilt) / curve)
        high = min(high, centre + (reach - tilt) / curve)
    # Within one unit the spread between units is unseen, so the worst is assumed.
    error = math.sqrt(variance) if degrees else (high - low) / 2
    return Linearized(Figure(float(value), error, float(low), float(high)), own[:, 0])


def difference(sample: Sample, first: Linearized, second: Linearized) -> Figure:
    """Between two groups. Its margins combine their own, as in Newcombe's interval."""
    one, other = first.figure, second.figure
    apart = one.standard_error**2 + other.standard_error**2
    between = sample.covariance(np.column_stack([first.influences, second.influences]))[0, 1]
    shrink = math.sqrt(max(1 - 2 * between / apart, 0)) if apart else 1
    (below, above), (other_below, other_above) = _margins(one), _margins(other)
    value = one.value - other.value
    low = value - shrink * math.hypot(below, other_above)
    high = value + shrink * math.hypot(above, other_below)
    return Figure(value, shrink * math.sqrt(apart), low, high)


def _margins(figure: Figure) -> tuple[float, float]:
    """A value that noise has carried past an end is as unsure on that side as on the other."""
    below, above = figure.value - figure.low, figure.high - figure.value
    return below if below > 0 else above, above if above > 0 else below


def against_zero(figure: Figure) -> Significance:
    """The test that rejects at 5% exactly when this 95% interval leaves out 0."""
    margin = figure.value - figure.low if figure.value > 0 else figure.high - figure.value
    if margin <= 0:
        return Significance(math.inf, 1, None, 0) if figure.value else Significance(0, 1, None, 1)
    statistic = float(scipy.special.ndtri(0.975) * figure.value / margin) ** 2
    return Significance(statistic, 1, None, float(scipy.special.chdtrc(1, statistic)))
