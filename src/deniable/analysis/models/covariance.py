"""The covariance of any model's estimates, in the coordinates of its search."""

import numpy as np
import scipy

from deniable.analysis.likelihood import Likelihood
from deniable.analysis.sample import Sample
from deniable.device.errors import InvalidValueError, one_of
from deniable.estimation.intervals import Floats

COVARIANCES = ("hessian", "opg", "robust", "expected")


def chosen_covariance(cov: str, sample: Sample, is_penalized: bool) -> str:
    """The default, "hessian", gives way where it does not hold."""
    one_of(cov, "cov", COVARIANCES)
    if sample.is_simple:
        # Away from the likelihood's own peak, its Hessian need not even give positive variances.
        return "expected" if is_penalized and cov == "hessian" else cov
    if cov in ("opg", "expected"):
        raise InvalidValueError(
            f'cov="{cov}" holds only for a simple random sample. With weights, strata or '
            'clusters, use cov="robust".'
        )
    return "robust"


def covariance(
    likelihood: Likelihood,
    position: Floats,
    weights: Floats,
    sample: Sample,
    cov: str,
    is_penalized: bool,
) -> Floats:
    scores, information = likelihood.derivatives(position, weights)
    scores = scores * weights[:, None]
    units, size = scores.shape
    if cov in ("opg", "robust") and units <= size:
        raise InvalidValueError(f'cov="{cov}" needs more groups than parameters. Leave it out.')
    if cov == "opg":
        return scipy.linalg.inv(scores.T @ scores)
    if cov == "expected" or is_penalized:
        information = expected_information(likelihood, position, weights)
    bread = scipy.linalg.inv(information)
    if cov != "robust":
        return bread
    if sample.is_simple:
        return bread @ (scores.T @ scores) @ bread
    # The small-sample factor that statsmodels and Stata use.
    return bread @ sample.covariance(scores) @ bread * (units - 1) / (units - size)


def expected_information(likelihood: Likelihood, position: Floats, weights: Floats) -> Floats:
    """The variance of the score, over all that each row could have reported."""
    information, total = np.zeros((len(position), len(position))), np.zeros(len(weights))
    for weight, other in likelihood.alternatives(position):
        chances = weight * np.exp(other.logs(position))
        scores = other.derivatives(position, weights)[0]
        information += (scores.T * (weights * chances)) @ scores
        total += chances
    if abs(total - 1).max() > 1e-6:
        raise InvalidValueError(
            'cov="expected" sums over every possible report, and this model has too many, as '
            "with groups or with reports that name several categories. Leave it out."
        )
    return information
