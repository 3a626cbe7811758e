"""Pearson's correlation between two true answers, from randomized ones."""

import math
from dataclasses import astuple
from typing import Any

import numpy as np
import scipy

from deniable.analysis.data import Data
from deniable.analysis.figures import Reported
from deniable.analysis.misfit import design_notes, misfit_notes
from deniable.analysis.quantities import Quantity, read_quantity
from deniable.analysis.ratios import fieller
from deniable.analysis.sample import draw_sample
from deniable.device.cells import fold
from deniable.device.errors import InvalidValueError
from deniable.estimation.intervals import Floats, check_confidence
from deniable.estimation.significance import Significance
from deniable.render.catalogue import say
from deniable.render.display import SIMULATED


def correlation(
    data: Any,
    a: Any,
    b: Any,
    design_a: Any = None,
    design_b: Any = None,
    *,
    weights: Any = None,
    strata: Any = None,
    clusters: Any = None,
    confidence: float = 0.95,
) -> Reported:
    """Pearson's r of the true answers, among those who gave both, with a test that it is 0.

    The two were randomized independently of each other. One with no design was asked directly,
    unless it is one of a survey's reports. Noise can carry the estimate past -1 or 1.
    """
    check_confidence(confidence)
    table = Data(data)
    pair = [read_quantity(table, a, design_a), read_quantity(table, b, design_b)]
    _check(pair, named=isinstance(a, str) and isinstance(b, str))
    sample = draw_sample(table, pair, weights, strata, clusters)
    x, y = pair = [each.take(sample.rows) for each in pair]
    notes = list(sample.notes)
    for each in pair:
        notes += [*each.notes, *[say("analysis.logarithm", answer=each.name)] * each.is_log]
        if each.answers:
            notes += design_notes(each.answers) + misfit_notes(each.answers, sample)

    parts = sample.parts()
    covariance, moves = _moment(x, y, (1, 1), parts)
    spreads = [_moment(x, y, powers, parts) for powers in ((2, 0), (0, 2))]
    for each, (variance, _) in zip(pair, spreads, strict=True):
        if variance <= 1e-12 * float(parts @ abs(each.powers[2])):
            raise InvalidValueError(
                f"The true answers to {each.name!r} cannot be seen to vary, so they have no "
                "correlation. It takes more people, less noise, or a less rare answer."
            )
    scale = math.sqrt(spreads[0][0] * spreads[1][0])
    scale_moves = scale / 2 * sum(own / variance for variance, own in spreads)
    influences = np.column_stack([moves, scale_moves])
    found = fieller(sample, (covariance, scale), influences, (-1, 1), confidence)

    test, variance = None, float(sample.covariance(moves)[0, 0])
    if variance > 0:
        statistic, degrees = covariance**2 / variance, sample.degrees()
        test = Significance(
            statistic, 1, degrees, float(scipy.special.fdtrc(1, degrees, statistic))
        )
    notes += [SIMULATED] * sample.simulated
    value, error, low, high = astuple(found.figure)
    return Reported(value, error, low, high, test, len(parts), tuple(dict.fromkeys(notes)))


def _check(pair: list[Quantity], named: bool) -> None:
    for each in pair:
        if len(each.powers) < 3:
            raise InvalidValueError(
                f"{each.name!r} is a randomized number, whose reports give its mean but not its "
                "spread, so it has no correlation. Compare its mean between groups with "
                "dn.analysis.mean, or ask for it with bins."
            )
    wholes = [(each.answers and each.answers.whole) or each for each in pair]
    if named and len({fold(each.name) for each in wholes}) == 1:
        raise InvalidValueError(
            "a and b come from one question, so they share its noise. Give two questions."
        )


def _moment(
    x: Quantity, y: Quantity, powers: tuple[int, int], parts: Floats
) -> tuple[float, Floats]:
    """A central moment times the share who gave both answers, and each row's influence on it.

    The two noises are independent, so a product of unbiased estimates is unbiased too.
    """
    both = float(parts @ (x.powers[0] * y.powers[0]))
    if both <= 0:
        raise InvalidValueError(
            f"Too few people can be seen to have answered both {x.name!r} and {y.name!r}."
        )
    terms = np.ones(len(parts))
    for own, other, power in zip((x, y), (y, x), powers, strict=True):
        centre = float(parts @ (own.powers[1] * other.powers[0])) / both
        binomial = [math.comb(power, j) * (-centre) ** (power - j) for j in range(power + 1)]
        terms *= binomial @ own.powers[: power + 1]
    value = float(parts @ terms)
    return value, parts * (terms - value)
