"""The likelihood-ratio test of one fit against a smaller one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from deniable.analysis.models.structure import Structure
from deniable.device.errors import InvalidValueError
from deniable.estimation.intervals import Floats


@dataclass(frozen=True)
class RatioTest:
    statistic: float
    df: int
    p_value: float

    @property
    def pvalue(self) -> float:
        """As statsmodels spells it."""
        return self.p_value


def ratio_test(larger: Any, smaller: Any) -> RatioTest:
    if not isinstance(getattr(smaller, "structure", None), Structure):
        raise InvalidValueError(f"lr_test takes another fit; got a {type(smaller).__name__}.")
    if reason := _obstacle(larger, smaller):
        raise InvalidValueError(f"These fits cannot be compared by their likelihoods: {reason}")
    statistic = max(2 * float(larger.llf - smaller.llf), 0.0)
    df = len(larger.params) - len(smaller.params)
    chance = scipy.special.chdtrc(df, statistic)
    if (larger.structure.groups is None) != (smaller.structure.groups is None):
        # A spread of 0 is at the edge, where half of all fits land (Self and Liang, 1987).
        fewer = scipy.special.chdtrc(df - 1, statistic) if df > 1 else statistic < 1e-8
        chance = (chance + fewer) / 2
    return RatioTest(statistic, df, float(chance))


def _obstacle(larger: Any, smaller: Any) -> str | None:
    big, small = larger.structure, smaller.structure
    if larger.use_t or smaller.use_t:
        return "with weights, strata or clusters they are pseudo-likelihoods. Use wald_test()."
    if larger.penalty or smaller.penalty:
        return "a penalized fit is not at its likelihood's maximum. Use wald_test()."
    if list(big.traits) != list(small.traits):
        return "they differ in their true() terms, and so in their data. Use wald_test()."
    if not np.array_equal(larger.rows, smaller.rows):
        return "they use different rows. Leave out of both the rows with a missing value."
    pairs = zip(*([each.outcome, *each.traits.values()] for each in (big, small)), strict=True)
    if not all(a.kind == b.kind and np.array_equal(a.seen, b.seen) for a, b in pairs):
        return "they differ in their kind of model, their answers or their designs."
    if len(smaller.params) >= len(larger.params):
        return "the second has no fewer parameters. Write larger.lr_test(smaller)."
    blocks = range(len(big.blocks))
    if not all(_spans(big.stacked(block), small.stacked(block)) for block in blocks) or not (
        small.groups is None or np.array_equal(big.groups, small.groups)
    ):
        return "the smaller is not a special case of the larger. Compare their aic."
    return None


def _spans(matrix: Floats, other: Floats) -> bool:
    basis = np.linalg.qr(matrix)[0]
    left = np.linalg.norm(other - basis @ (basis.T @ other), axis=0)
    return bool(np.all(left <= 1e-7 * np.linalg.norm(other, axis=0)))
