"""A model in the shape that statsmodels' results expect."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from statsmodels.base.model import LikelihoodModel
from statsmodels.discrete.discrete_model import Logit

from deniable.analysis.likelihood import Likelihood, Ordered
from deniable.analysis.models.search import Problem
from deniable.analysis.models.structure import Structure
from deniable.estimation.intervals import Floats


class Model(LikelihoodModel):  # type: ignore[misc]
    def __init__(self, structure: Structure, problem: Problem, likelihood: Likelihood) -> None:
        terms, outcome, index = structure.terms, structure.outcome, structure.variables.index
        # A term with a randomized predictor in it has no known value.
        first, last = structure.matrices[0][0], structure.matrices[-1][0]
        known = np.where(first == last, first, 0) if structure.traits else first
        exog = known if structure.is_plain_logit else structure.padded(known)
        super().__init__(
            pd.Series(outcome.endog, index, float, outcome.name),
            pd.DataFrame(exog, index, structure.names, copy=False),
            hasconst="Intercept" in terms.names or (None if structure.is_plain_logit else False),
            **{"check_rank": False} if structure.is_plain_logit else {},
        )
        self.likelihood, self.weights = likelihood, problem.weights
        self.to_position: Any = np.linalg.inv(problem.to_terms)
        designs = dict.fromkeys(each.design_name for each in (outcome, *structure.traits.values()))
        self.terms, self.design_name = terms, ", ".join(designs)

    def loglikeobs(self, params: Floats) -> Floats:
        position = self.to_position @ params
        return self.weights * self.likelihood.near(position).logs(position)

    def loglike(self, params: Floats) -> float:
        return float(self.loglikeobs(params).sum())

    def score_obs(self, params: Floats) -> Floats:
        return self._derivatives(params)[0]

    def score(self, params: Floats) -> Floats:
        return self.score_obs(params).sum(axis=0)

    def hessian(self, params: Floats) -> Floats:
        return self._derivatives(params)[1]

    def _derivatives(self, params: Floats) -> tuple[Floats, Floats]:
        back = self.to_position
        position = back @ params
        scores, information = self.likelihood.near(position).derivatives(position, self.weights)
        return self.weights[:, None] * scores @ back, -back.T @ information @ back


class RandomizedLogit(Model, Logit):  # type: ignore[misc]
    """statsmodels' `Logit` with the design's likelihood. What it predicts is the true trait."""

    def score_factor(self, params: Floats) -> Floats:
        return self.weights * self._slopes(params)[0]

    def hessian_factor(self, params: Floats) -> Floats:
        slopes, tilts = self._slopes(params)
        return -self.weights * slopes * (slopes + tilts)

    def cdf(self, X: Floats) -> Floats:
        return special.expit(X)

    def _slopes(self, params: Floats) -> tuple[Floats, Floats]:
        assert isinstance(self.likelihood, Ordered)
        slopes, tilts = self.likelihood.slopes(self.to_position @ params)
        return slopes[:, 0], tilts[:, 0]
