"""A fitted regression as statsmodels results. Importing this needs the `analysis` extra."""

import html
import itertools
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import stats
from statsmodels.base.model import LikelihoodModelResults, LikelihoodResultsWrapper
from statsmodels.base.wrapper import populate_wrapper
from statsmodels.discrete.discrete_margins import DiscreteMargins
from statsmodels.iolib.summary import Summary
from statsmodels.stats.contrast import MultiCompResult, t_test_multi

from deniable.analysis.models.bridge import Model, RandomizedLogit
from deniable.analysis.models.comparison import RatioTest, ratio_test
from deniable.analysis.models.penalty import Penalized, Profile
from deniable.analysis.models.predictions import Predictions
from deniable.analysis.models.search import Maximum, Problem
from deniable.analysis.models.structure import Structure
from deniable.analysis.sample import Sample
from deniable.device.errors import InvalidValueError, listing, printable
from deniable.estimation.intervals import Floats, check_confidence
from deniable.render.catalogue import say
from deniable.render.coefficients import plot_coefficients
from deniable.render.tables import paragraph

_SPREADS = ("sigma", "group_sd")


class _StudentMargins(DiscreteMargins):  # type: ignore[misc]
    """statsmodels' own take the normal curve, however few the clusters."""

    @property
    def pvalues(self) -> Floats:
        return 2 * stats.t.sf(abs(self.tvalues), self.results.df_resid)

    def conf_int(self, alpha: float = 0.05) -> Floats:
        margin = stats.t.isf(alpha / 2, self.results.df_resid) * self.margeff_se
        return np.column_stack([self.margeff - margin, self.margeff + margin])


class Fit(Predictions, LikelihoodModelResults):  # type: ignore[misc]
    """Not statsmodels' `LogitResults`, whose residuals would take each answer for the truth."""

    converged = True  # A fit that does not converge is an error.
    method = "MLE"
    penalty: str | None

    def __init__(
        self,
        structure: Structure,
        problem: Problem,
        maximum: Maximum,
        covariance: Floats,
        sample: Sample,
        is_profiled: bool,
    ) -> None:
        kind, to_terms = RandomizedLogit if structure.is_plain_logit else Model, problem.to_terms
        model = kind(structure, problem, maximum.likelihood)
        super().__init__(model, to_terms @ maximum.position, to_terms @ covariance @ to_terms.T)
        self.structure, self.terms, self.is_weighted = structure, model.terms, sample.is_weighted
        self.rows, self.weights, self.design_name = sample.rows, sample.weights, model.design_name
        self.nobs, size = model.exog.shape
        self.df_model = len(self.terms.names) - model.k_constant
        self.df_resid = min(self.nobs - size, sample.degrees())
        self.use_t = not sample.is_simple
        self.mle_retvals = {"converged": True, "iterations": maximum.steps}
        penalized, peak = Penalized(maximum.likelihood, problem.weights), maximum.position
        self._profiles = [
            Profile.of(penalized, peak, covariance, row) for row in to_terms if is_profiled
        ]
        self._bounds: dict[float, Floats] = {}
        self._spread = any(name in _SPREADS for name in structure.outcome.extras)
        if self._spread:
            setattr(self, structure.outcome.extras[0], float(self.params[-1]))

    @property
    def aic(self) -> float:
        return float(2 * len(self.params) - 2 * self.llf)

    @property
    def bic(self) -> float:
        return float(np.log(self.nobs) * len(self.params) - 2 * self.llf)

    @property
    def fittedvalues(self) -> Floats:
        """The linear predictor: the log odds, as in statsmodels' own logit."""
        return self._means(self.structure.variables, None)[:, 0]

    @cached_property
    def pvalues(self) -> Any:
        if not self._profiles:
            return super().pvalues
        return 2 * stats.norm.sf([*map(Profile.deviate, self._profiles, -self.tvalues)])

    def conf_int(self, alpha: float = 0.05, cols: Any = None) -> Any:
        """Wald intervals, or the penalized profile's. That of a standard deviation stops at 0."""
        if self._profiles:
            check_confidence(1 - alpha)
            if (z := round(stats.norm.isf(alpha / 2), 9)) not in self._bounds:
                self._bounds[z] = np.array([[p.bound(-z), p.bound(z)] for p in self._profiles])
            bounds = self.params[:, None] + self.bse[:, None] * self._bounds[z]
        else:
            bounds = super().conf_int(alpha)
        if self._spread:
            bounds[-1] = bounds[-1].clip(0)
        return bounds if cols is None else bounds[np.asarray(cols)]

    def lr_test(self, smaller: Any) -> RatioTest:
        """The likelihood-ratio test against a special case of this model, on the same answers."""
        return ratio_test(self, smaller)

    def plot(self, ax: Any = None, *, confidence: float = 0.95) -> Any:
        """The outcome's coefficients with their intervals. An intercept is shown only if alone."""
        check_confidence(confidence)
        names, outcome = self.structure.names[self.structure.slices[0]], self.structure.outcome
        shown = [place for place, name in enumerate(names) if name != "Intercept"] or [0]
        figures = [self.params[shown], *self.conf_int(1 - confidence)[shown].T]
        terms, is_log_odds = [self.structure.names[i] for i in shown], outcome.kind != "ols"
        return plot_coefficients(
            outcome.name, terms, figures, is_log_odds, confidence, self.notes, ax
        )

    def get_margeff(self, at: str = "overall", method: str = "dydx", **options: Any) -> Any:
        """statsmodels' marginal effects, which take each column of the matrix by itself."""
        if self.is_weighted:
            raise InvalidValueError("get_margeff ignores weights. Use marginal_effects().")
        if not self.structure.is_plain_logit:
            raise InvalidValueError("get_margeff is for a plain logit. Use marginal_effects().")
        settings = {"atexog": None, "dummy": False, "count": False} | options
        margins = _StudentMargins if self.use_t else DiscreteMargins
        return margins(self, (at, method, *settings.values()))

    def wald_test_terms(
        self,
        skip_single: bool = False,
        extra_constraints: Any = None,
        combine_terms: Sequence[str] | None = None,
        scalar: bool = True,
    ) -> Any:
        """A test of each term as a whole. statsmodels knows the terms only of its own formulas."""
        padded = {k: self.structure.padded(rows) for k, rows in self.terms.restrictions().items()}
        terms = {name: rows for name, rows in padded.items() if rows.any()}
        tests = [(name, rows) for name, rows in terms.items() if len(rows) > 1 or not skip_single]
        for part in combine_terms or ():
            if not (found := [rows for name, rows in terms.items() if part in name]):
                raise InvalidValueError(f"No term has {part!r} in it. They are {listing(terms)}.")
            tests.append((part, np.vstack(found)))
        return super().wald_test_terms(True, [*tests, *(extra_constraints or ())], scalar=scalar)

    def t_test_pairwise(
        self,
        term_name: str,
        method: Any = "hs",
        alpha: float = 0.05,
        factor_labels: Sequence[str] | None = None,
    ) -> Any:
        """Compare every two levels of a term, as `.result_frame`, allowing for their number."""
        levels = self.terms.levels(term_name)
        names = list(levels if factor_labels is None else factor_labels)
        if len(names) != len(levels):
            raise InvalidValueError(f"factor_labels needs one for each of {listing(levels)}.")
        labels = [f"{second}-{first}" for first, second in itertools.combinations(names, 2)]
        contrasts = np.array([b - a for a, b in itertools.combinations(levels.values(), 2)])
        contrasts = self.structure.padded(contrasts)
        frame = t_test_multi(self, contrasts, method, alpha, contrast_names=labels)
        return MultiCompResult(
            result_frame=frame,
            contrasts=contrasts,
            term=term_name,
            contrast_labels=labels,
            term_encoding_matrix=[*levels.values()] @ self.terms.restrictions()[term_name].T,
        )

    def summary(self, title: str | None = None, alpha: float = 0.05) -> Any:
        """The regression table, followed by `notes`."""
        method = ("penalized " if self.penalty else "") + "pseudo-" * self.is_weighted + "MLE"
        left = [
            ("Dep. Variable:", None),
            ("Design:", [self.design_name]),
            ("Method:", [method]),
            ("Covariance Type:", [self.cov_type]),
        ]
        right = [
            ("No. Observations:", None),
            ("Df Residuals:", None),
            ("Df Model:", None),
            ("Log-Likelihood:", [f"{self.llf:.4f}"]),
        ]
        summary = Summary()
        title = title or say(f"regression.title.{self.structure.outcome.kind}")
        names = printable(self.model.endog_names), [*map(printable, self.model.exog_names)]
        summary.add_table_2cols(self, title, left, right, *names)
        summary.add_table_params(self, *names, alpha=round(alpha, 12), use_t=self.use_t)
        if self.notes:
            summary.add_extra_txt([paragraph(note) for note in self.notes])
        return summary


class Results(LikelihoodResultsWrapper):  # type: ignore[misc]
    """What a regression returns: a `Fit` whose arrays are labelled with the terms."""

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        summary = self.summary()  # Its `as_html` would take a level's name for markup.
        for cell in (cell for table in summary.tables for row in table for cell in row):
            if isinstance(cell.data, str):
                cell.data = html.escape(cell.data, quote=False)
        summary.extra_txt = summary.extra_txt and html.escape(summary.extra_txt, quote=False)
        return str(summary.as_html())


populate_wrapper(Results, Fit)
