"""Regressions in which the outcome or a predictor is seen only through randomized answers."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy

from deniable.analysis.data import Data
from deniable.analysis.likelihood import Likelihood, Mixture, Ordered
from deniable.analysis.models.covariance import COVARIANCES, chosen_covariance, covariance
from deniable.analysis.models.search import Maximum, maximize, maximize_penalized
from deniable.device.errors import InvalidValueError, counted, one_of
from deniable.estimation.intervals import Floats
from deniable.render.catalogue import say
from deniable.render.display import SIMULATED
from deniable.system.extras import require

if TYPE_CHECKING:
    from deniable.analysis.fitted import Results


def logit(
    formula: str,
    data: Any,
    design: Any = None,
    *,
    weights: Any = None,
    strata: Any = None,
    clusters: Any = None,
    cov: str = "hessian",
    prevalence_model: str | None = None,
    groups: Any = None,
    penalty: str | None = None,
) -> "Results":
    """Fit "answer ~ terms" by maximum likelihood, and return statsmodels results.

    The coefficients are about the true trait. `design` is the answer's, or a dict by column.
    A term `true(a)` is a randomized yes/no answer, whose own logit is on `prevalence_model` or
    else on the other terms. `groups` adds a random intercept, and `penalty="firth"` keeps the
    estimates finite. `cov` is "hessian", "opg" (as in R's rr), "expected" or "robust". With
    weights, strata or clusters only that last is valid, so the default becomes that.
    """
    sampling = weights, strata, clusters
    if penalty is not None:
        one_of(penalty, "penalty", ("firth",))
    if groups is not None and penalty is not None:
        raise InvalidValueError('penalty="firth" does not go with groups. Use clusters= instead.')
    if groups is not None and any(each is not None for each in sampling):
        raise InvalidValueError(
            "groups does not go with weights, strata or clusters. For a complex sample, give "
            "the groups as clusters."
        )
    return _fit("logit", formula, data, design, sampling, cov, prevalence_model, groups, penalty)


def ols(
    formula: str,
    data: Any,
    designs: Any = None,
    *,
    weights: Any = None,
    strata: Any = None,
    clusters: Any = None,
    cov: str = "hessian",
    prevalence_model: str | None = None,
) -> "Results":
    """As `logit`, for a number with normal errors that was asked directly: "y ~ x + true(a)"."""
    return _fit("ols", formula, data, designs, (weights, strata, clusters), cov, prevalence_model)


def ologit(
    formula: str,
    data: Any,
    design: Any = None,
    *,
    weights: Any = None,
    strata: Any = None,
    clusters: Any = None,
    cov: str = "hessian",
    prevalence_model: str | None = None,
) -> "Results":
    """As `logit`, for an answer in the order of its design's categories: proportional odds."""
    return _fit("ologit", formula, data, design, (weights, strata, clusters), cov, prevalence_model)


def _fit(
    kind: str,
    formula: str,
    data: Any,
    design: Any,
    sampling: tuple[Any, Any, Any],
    cov: str,
    prevalence_model: str | None,
    groups: Any = None,
    penalty: str | None = None,
) -> "Results":
    for module in ("pandas", "statsmodels", "patsy"):
        require(module, "analysis")
    from deniable.analysis.fitted import Fit, Results
    from deniable.analysis.formulas import Formula
    from deniable.analysis.models.reading import read_model

    one_of(cov, "cov", COVARIANCES)
    structure, sample, notes = read_model(
        kind, Formula(formula), Data(data), design, sampling, prevalence_model, groups, cov
    )
    cov = chosen_covariance(cov, sample, bool(penalty))
    problem = structure.problem(sample.weights)
    maximum = (maximize_penalized if penalty else maximize)(problem)
    position, to_terms = maximum.position, problem.to_terms
    structure.outcome.check((to_terms @ position)[structure.extras])
    inner = covariance(maximum.likelihood, position, problem.weights, sample, cov, bool(penalty))
    rows = problem.likelihood if groups is None else structure.likelihood(to_terms)
    notes += _doubts(rows, maximum, inner)
    if groups is not None:
        to_terms[-1] *= np.copysign(1, position[-1])  # The likelihood is even in group_sd.
        notes += [say("regression.no_spread")] * bool(abs(position[-1]) < 1e-4)
    is_profiled = bool(penalty) and structure.is_plain_logit and cov == "expected"
    if penalty:
        notes += [
            say("regression.firth"),
            say(f"regression.{'profile' if is_profiled else 'wald'}"),
        ]
    notes += [SIMULATED] * sample.simulated
    fit = Fit(structure, problem, maximum, inner, sample, is_profiled)
    fit.cov_type, fit.penalty, fit.notes = cov, penalty, tuple(notes)
    return Results(fit)


def _doubts(rows: Likelihood, maximum: Maximum, covariance: Floats) -> list[str]:
    """Warn of a maximum whose curvature does not tell the whole story. Returns the warnings."""
    parts = (
        [part for state in rows.states for part in state] if isinstance(rows, Mixture) else [rows]
    )
    flat = [
        1.96**2 * np.einsum("ij,ij->i", part.matrix @ covariance, part.matrix)
        > (abs(part.matrix @ maximum.position) + scipy.special.logit(0.99)) ** 2
        for part in parts
        if isinstance(part, Ordered) and not part.cuts.any()
    ]
    causes = []
    if count := int(np.any(flat, axis=0).sum()):
        causes.append(say("regression.flat", rows=counted(count, "row")))
    if maximum.is_local:
        causes.append(say("regression.local"))
    if not causes:
        return []
    problem = say("regression.unreliable", causes=" ".join(causes))
    warnings.warn(problem, stacklevel=4)
    return [problem]
