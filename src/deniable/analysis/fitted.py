"""A fitted regression as statsmodels results. Importing this needs the `analysis` extra."""

import html
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats
from statsmodels.base.model import LikelihoodModelResults, LikelihoodResultsWrapper
from statsmodels.base.wrapper import populate_wrapper
from statsmodels.discrete.discrete_margins import DiscreteMargins
from statsmodels.discrete.discrete_model import DiscreteResults, Logit
from statsmodels.iolib.summary import Summary
from statsmodels.stats.contrast import MultiCompResult, t_test_multi

from deniable.analysis.answers import Answers
from deniable.analysis.data import Data
from deniable.analysis.formulas import Terms
from deniable.analysis.likelihood import Likelihood, Maximum
from deniable.analysis.sample import Sample
from deniable.device.errors import InvalidValueError, listing, one_of, printable
from deniable.estimation.intervals import Floats, check_confidence
from deniable.render import display
from deniable.render.catalogue import say
from deniable.render.tables import paragraph


class RandomizedLogit(Logit):  # type: ignore[misc]
    """statsmodels' `Logit` with the design's likelihood. What it predicts is the true trait."""

    def __init__(self, answers: Answers, terms: Terms, sample: Sample) -> None:
        code, index = answers.code_of(), terms.variables.index
        said = answers.supports(code)
        endog = pd.Series(said, index, float, answers.name)
        exog = pd.DataFrame(terms.matrix, index, terms.names, copy=False)
        super().__init__(endog, exog, check_rank=False, hasconst="Intercept" in terms.names or None)
        p, q = (rate[answers.arms.codes] for rate in answers.rates(code))
        with_trait, without = np.where(said, p, 1 - p), np.where(said, q, 1 - q)
        self.likelihood = Likelihood(with_trait, without, sample.weights)
        self.terms, self.design_name = terms, display.mechanism_text(answers.kind)

    def loglikeobs(self, params: Floats) -> Floats:
        return self.likelihood.logs(self.exog @ params)

    def loglike(self, params: Floats) -> float:
        return float(self.loglikeobs(params).sum())

    def score_factor(self, params: Floats) -> Floats:
        return self.likelihood.derivatives(self.exog @ params)[0]

    def hessian_factor(self, params: Floats) -> Floats:
        return -self.likelihood.derivatives(self.exog @ params)[1]

    def score_obs(self, params: Floats) -> Floats:
        return self.exog * self.score_factor(params)[:, None]

    def score(self, params: Floats) -> Floats:
        return self.score_factor(params) @ self.exog

    def hessian(self, params: Floats) -> Floats:
        return (self.exog.T * self.hessian_factor(params)) @ self.exog

    def cdf(self, X: Floats) -> Floats:
        return special.expit(X)


class _StudentMargins(DiscreteMargins):  # type: ignore[misc]
    """statsmodels' own take the normal curve, however few the clusters."""

    @property
    def pvalues(self) -> Floats:
        return 2 * stats.t.sf(abs(self.tvalues), self.results.df_resid)

    def conf_int(self, alpha: float = 0.05) -> Floats:
        margin = stats.t.isf(alpha / 2, self.results.df_resid) * self.margeff_se
        return np.column_stack([self.margeff - margin, self.margeff + margin])


class Fit(LikelihoodModelResults):  # type: ignore[misc]
    """Not statsmodels' `LogitResults`, whose residuals would take each answer for the truth."""

    converged = True  # A fit that does not converge is an error.
    method = "MLE"
    notes: tuple[str, ...]

    def __init__(
        self, model: RandomizedLogit, maximum: Maximum, covariance: Floats, sample: Sample
    ) -> None:
        super().__init__(model, maximum.coefficients, covariance)
        self.terms, self.is_weighted = model.terms, sample.is_weighted
        self.nobs, size = model.exog.shape
        self.df_model = size - model.k_constant
        self.df_resid = min(self.nobs - size, sample.degrees())
        self.use_t = not sample.is_simple
        self.mle_retvals = {"converged": True, "iterations": maximum.steps}

    @property
    def aic(self) -> float:
        return float(2 * len(self.params) - 2 * self.llf)

    @property
    def bic(self) -> float:
        return float(np.log(self.nobs) * len(self.params) - 2 * self.llf)

    @property
    def fittedvalues(self) -> Floats:
        """The log odds, as in statsmodels' own logit."""
        return self.model.exog @ self.params

    def predict(self, exog: Any = None, which: str = "mean") -> Any:
        """The prevalence for each row of a table, or of the fit; log odds with `which="linear"`."""
        one_of(which, "which", ("mean", "linear"))
        matrix, index = self._matrix(exog)
        return pd.Series(self.model.predict(self.params, matrix, which=which), index)

    def get_prediction(self, exog: Any = None, *, average: bool = False) -> Any:
        """Predicted prevalence with intervals, as `.summary_frame()`; or its average over rows."""
        matrix, index = self._matrix(exog)
        weights = self.model.likelihood.weights if average and exog is None else None
        prediction = DiscreteResults.get_prediction(
            self, matrix, False, row_labels=index, average=average, agg_weights=weights
        )
        if self.use_t:  # Not every release of statsmodels passes these on.
            prediction.dist, prediction.dist_args = stats.t, (self.df_resid,)
        return prediction

    def get_margeff(self, at: str = "overall", method: str = "dydx", **options: Any) -> Any:
        """statsmodels' marginal effects, which take each column of the matrix by itself."""
        if self.is_weighted:
            raise InvalidValueError("get_margeff ignores weights. Use marginal_effects().")
        settings = {"atexog": None, "dummy": False, "count": False} | options
        margins = _StudentMargins if self.use_t else DiscreteMargins
        return margins(self, (at, method, *settings.values()))

    def marginal_effects(self, confidence: float = 0.95) -> Any:
        """A DataFrame of each variable's average effect on prevalence, through all of its terms.

        For a number that is the slope, and for a category the change from the first one.
        """
        check_confidence(confidence)
        effects = dict(self._effects())
        values = np.array([effect[0] for effect in effects.values()])
        gradients = np.reshape([effect[1:] for effect in effects.values()], (-1, len(self.params)))
        errors = np.sqrt(np.einsum("ij,ij->i", gradients @ self.cov_params(), gradients))
        degrees = self.df_resid if self.use_t else 1e12
        margins = special.stdtrit(degrees, (1 + confidence) / 2) * errors
        columns = {
            "effect": values,
            "standard_error": errors,
            "low": values - margins,
            "high": values + margins,
            "p_value": 2 * special.stdtr(degrees, -abs(values) / errors),
        }
        return pd.DataFrame(columns, list(effects))

    def wald_test_terms(
        self,
        skip_single: bool = False,
        extra_constraints: Any = None,
        combine_terms: Sequence[str] | None = None,
        scalar: bool = True,
    ) -> Any:
        """A test of each term as a whole. statsmodels knows the terms only of its own formulas."""
        terms = self.terms.restrictions()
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
        left = [
            ("Dep. Variable:", None),
            ("Design:", [self.model.design_name]),
            ("Method:", ["pseudo-MLE" if self.is_weighted else "MLE"]),
            ("Covariance Type:", [self.cov_type]),
        ]
        right = [
            ("No. Observations:", None),
            ("Df Residuals:", None),
            ("Df Model:", None),
            ("Log-Likelihood:", [f"{self.llf:.4f}"]),
        ]
        summary = Summary()
        title = title or say("analysis.regression.title")
        names = printable(self.model.endog_names), [*map(printable, self.model.exog_names)]
        summary.add_table_2cols(self, title, left, right, *names)
        summary.add_table_params(self, *names, alpha=round(alpha, 12), use_t=self.use_t)
        if self.notes:
            summary.add_extra_txt([paragraph(note) for note in self.notes])
        return summary

    def _matrix(self, exog: Any) -> tuple[Floats, Any]:
        """The terms for new rows. An incomplete row gets NaN, and so does its prediction."""
        if exog is None:
            return self.model.exog, self.model.data.row_labels
        data = Data(exog.to_dict() if isinstance(exog, pd.Series) else exog)
        variables = self.terms.formula.variables(data, like=self.terms.variables)
        complete = variables.notna().to_numpy(bool).all(axis=1)
        matrix = np.full((data.rows, len(self.params)), np.nan)
        if complete.any():
            matrix[complete] = self.terms.matrix_for(variables[complete])
        return matrix, variables.index

    def _effects(self) -> Iterator[tuple[str, Floats]]:
        for name, values in self.terms.variables.items():
            if not self.terms.is_factor(name):
                yield name, self._slope(name)
                continue
            levels = values.drop_duplicates().sort_values()
            if len(levels) > 200:
                raise InvalidValueError(
                    f"The formula cuts {name!r} into groups, so it has no slope. Make the groups "
                    "a column of their own."
                )
            averages = [
                self._average(name, levels.iloc[np.full(len(values), place)].array)
                for place in range(len(levels))
            ]
            for level, average in list(zip(levels, averages, strict=True))[1:]:
                label = f"{level:g}" if isinstance(level, float) else level
                yield f"{name}[T.{label}]", average - averages[0]

    def _slope(self, name: str) -> Floats:
        values = self.terms.variables[name].to_numpy()
        # A one-sided step at each end keeps log(x), sqrt(x) and splines within their range.
        step = 1e-6 * values.std()
        up, down = np.minimum(values + step, values.max()), np.maximum(values - step, values.min())
        weights = self.model.likelihood.weights / (up - down)
        return self._average(name, up, weights) - self._average(name, down, weights)

    def _average(self, name: str, values: Any, weights: Floats | None = None) -> Floats:
        """The mean prevalence with a variable replaced, followed by its gradient."""
        variables = self.terms.variables.copy(deep=False)
        variables[name] = values
        matrix = self.terms.matrix_for(variables)
        shares = special.expit(matrix @ self.params)
        parts = (self.model.likelihood.weights if weights is None else weights) / len(shares)
        return np.r_[parts @ shares, (parts * shares * (1 - shares)) @ matrix]


class LogitResults(LikelihoodResultsWrapper):  # type: ignore[misc]
    """What `logit` returns: a `Fit` whose arrays are labelled with the terms."""

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        summary = self.summary()  # Its `as_html` would take a level's name for markup.
        for cell in (cell for table in summary.tables for row in table for cell in row):
            if isinstance(cell.data, str):
                cell.data = html.escape(cell.data, quote=False)
        summary.extra_txt = summary.extra_txt and html.escape(summary.extra_txt, quote=False)
        return str(summary.as_html())


populate_wrapper(LogitResults, Fit)
