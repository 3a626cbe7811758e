"""Logistic regression of a trait that is seen only through randomized answers."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy

from deniable.analysis.answers import read_answers
from deniable.analysis.data import Data
from deniable.analysis.likelihood import Likelihood, Maximum, maximize
from deniable.analysis.misfit import misfit_notes
from deniable.analysis.sample import Sample, draw_sample
from deniable.device.errors import InvalidValueError, counted, one_of
from deniable.estimation.intervals import Floats
from deniable.render.catalogue import say
from deniable.render.display import SIMULATED
from deniable.render.labels import label_text
from deniable.system.extras import require

if TYPE_CHECKING:
    from deniable.analysis.fitted import LogitResults

COVARIANCES = ("hessian", "opg", "robust")


def logit(
    formula: str,
    data: Any,
    design: Any = None,
    *,
    weights: Any = None,
    strata: Any = None,
    clusters: Any = None,
    cov: str = "hessian",
) -> "LogitResults":
    """Fit "answer ~ terms" by maximum likelihood, and return statsmodels results.

    The coefficients are about the true trait. `cov` is "hessian", "opg" (the outer product of
    gradients, as in R's rr) or "robust" (the sandwich). With weights, strata or clusters only the
    sandwich is valid, so the default becomes that.
    """
    for module in ("pandas", "statsmodels", "patsy"):
        require(module, "analysis")
    from deniable.analysis.fitted import Fit, LogitResults, RandomizedLogit
    from deniable.analysis.formulas import Formula, Terms

    one_of(cov, "cov", COVARIANCES)
    table, parsed = Data(data), Formula(formula)
    answers = read_answers(table, parsed.answer, design)
    code = answers.code_of()
    variables = parsed.variables(table)
    if parsed.answer in parsed.columns:
        raise InvalidValueError(f"{parsed.answer!r} is on both sides of the formula. Remove one.")
    present = {name: values.notna().to_numpy() for name, values in variables.items()}
    sample = draw_sample(table, [answers], weights, strata, clusters, also=present)
    notes = list(sample.notes)
    if not sample.is_simple:
        if cov == "opg":
            raise InvalidValueError(
                'cov="opg" holds only for a simple random sample. With weights, strata or '
                'clusters, use cov="robust".'
            )
        cov = "robust"

    if len(answers.labels) > 2 or answers.labels[code] is not True:
        notes.append(say("analysis.regression.trait", trait=label_text(answers.labels[code])))

    answers = answers.take(sample.rows)
    notes += misfit_notes(answers, sample)
    terms = Terms(parsed, variables.iloc[sample.rows])
    model = RandomizedLogit(answers, terms, sample)
    maximum = maximize(model.likelihood, terms.matrix, terms.names)
    inner = _covariance(model.likelihood, maximum, sample, cov)
    notes += _doubts(maximum, inner) + [SIMULATED] * sample.simulated
    fit = Fit(model, maximum, maximum.to_terms @ inner @ maximum.to_terms.T, sample)
    fit.cov_type, fit.notes = cov, tuple(notes)
    return LogitResults(fit)


def _covariance(likelihood: Likelihood, maximum: Maximum, sample: Sample, cov: str) -> Floats:
    """In the coordinates of the orthonormal basis."""
    basis = maximum.basis
    slopes, curvatures = likelihood.derivatives(maximum.log_odds)
    if cov == "opg":
        return scipy.linalg.inv((basis.T * slopes**2) @ basis)
    bread = scipy.linalg.inv((basis.T * curvatures) @ basis)
    if cov == "hessian":
        return bread
    scores = basis * slopes[:, None]
    if sample.is_simple:
        return bread @ (scores.T @ scores) @ bread
    rows, terms = basis.shape
    # The small-sample factor that statsmodels and Stata use.
    return bread @ sample.covariance(scores) @ bread * (rows - 1) / (rows - terms)


def _doubts(maximum: Maximum, covariance: Floats) -> list[str]:
    """Warn of a maximum whose curvature does not tell the whole story. Returns the warnings."""
    variances = np.einsum("ij,ij->i", maximum.basis @ covariance, maximum.basis)
    room = abs(maximum.log_odds) + scipy.special.logit(0.99)
    causes = []
    if rows := int((1.96**2 * variances > room**2).sum()):
        causes.append(say("analysis.regression.flat", rows=counted(rows, "row")))
    if maximum.is_local:
        causes.append(say("analysis.regression.local"))
    if not causes:
        return []
    problem = say("analysis.regression.unreliable", causes=" ".join(causes))
    warnings.warn(problem, stacklevel=3)
    return [problem]
