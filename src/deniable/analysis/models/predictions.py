"""What a fit predicts, and how that moves with each variable."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats
from statsmodels.base._prediction_inference import PredictionResultsBase
from statsmodels.discrete.discrete_model import DiscreteResults

from deniable.analysis.data import CellError, Data
from deniable.analysis.models.structure import Structure
from deniable.bulk.groups import group_label, group_text
from deniable.device.errors import InvalidValueError, listing, one_of
from deniable.estimation.intervals import Floats, check_confidence
from deniable.render.coefficients import plot_curves

_MOST_LEVELS, _POINTS = 200, 40


class Predictions:
    """The part of a fit that predicts. `category` is one of an ordered outcome's answers."""

    structure: Structure
    weights: Floats
    params: Floats
    model: Any
    use_t: bool
    df_resid: int
    cov_params: Any
    notes: tuple[str, ...]

    def predict(self, exog: Any = None, which: str = "mean") -> Any:
        """The prevalence, mean or shares for each row of a table, or of the fit.

        `which="linear"` gives log odds. A column "true(a)" sets that trait, which is otherwise
        averaged over.
        """
        one_of(which, "which", ("mean", "linear"))
        variables, complete = self._variables(exog)
        labels = self.structure.outcome.labels if which == "mean" else [None]
        found = np.full((len(variables), len(labels)), np.nan)
        for place in range(len(labels) if complete.any() else 0):
            asked = place if which == "mean" else None
            found[complete, place] = self._means(_rows(variables, complete), asked)[:, 0]
        if len(labels) == 1:
            return pd.Series(found[:, 0], variables.index)
        return pd.DataFrame(found, variables.index, list(labels))

    def get_prediction(
        self, exog: Any = None, *, average: bool = False, category: Any = None
    ) -> Any:
        """Predictions with intervals, as `.summary_frame()`; or their average over rows."""
        place, (variables, complete) = self._place(category), self._variables(exog)
        weights = self.weights if average and exog is None else None
        if self.structure.is_plain_logit:
            matrix = np.full((len(variables), len(self.params)), np.nan)
            if complete.any():
                matrix[complete] = next(self.structure.matrices_for(_rows(variables, complete)))[0]
            prediction = DiscreteResults.get_prediction(
                self,
                matrix,
                False,
                row_labels=variables.index,
                average=average,
                agg_weights=weights,
            )
        else:
            found = np.full((len(variables), 1 + len(self.params)), np.nan)
            if complete.any():
                found[complete] = self._means(_rows(variables, complete), place)
            found = np.average(found, 0, weights)[None] if average else found
            labels = None if average else variables.index
            prediction = PredictionResultsBase(
                found[:, 0], self._errors(found) ** 2, row_labels=labels
            )
        if self.use_t:  # Not every release of statsmodels passes these on.
            prediction.dist, prediction.dist_args = stats.t, (self.df_resid,)
        return prediction

    def marginal_effects(self, confidence: float = 0.95, *, category: Any = None) -> Any:
        """A DataFrame of each variable's average effect on prevalence, through all of its terms.

        For a number that is the slope, and for a category the change from the first one.
        """
        effects = dict(self._effects(self._place(category)))
        found = np.reshape([*effects.values()], (-1, 1 + len(self.params)))
        values, errors = found[:, 0], self._errors(found)
        margins = self._critical(confidence) * errors
        columns = {
            "effect": values,
            "standard_error": errors,
            "low": values - margins,
            "high": values + margins,
            "p_value": 2 * special.stdtr(self._degrees, -abs(values) / errors),
        }
        return pd.DataFrame(columns, list(effects))

    def plot_prediction(self, variable: str, ax: Any = None, *, confidence: float = 0.95) -> Any:
        """The prediction with its interval as one variable changes, averaged over the rows."""
        variables, outcome = self.structure.variables, self.structure.outcome
        one_of(variable, "variable", list(variables))
        values, is_share = variables[variable], outcome.kind != "ols"
        if is_factor := self._is_factor(variable) and values.nunique() <= _MOST_LEVELS:
            points = self._levels(variable)
        else:
            points = pd.Series(np.linspace(values.min(), values.max(), _POINTS))
        curves = {}
        for place, label in enumerate(outcome.labels):
            found = np.array([*self._averages(variable, points, place)])
            means, margins = found[:, 0], np.outer([-1, 1], self._errors(found))
            margins *= self._critical(confidence)
            if is_share:  # On the scale of log odds, the band stays between 0 and 1.
                means = means.clip(1e-12, 1 - 1e-12)
                bounds = special.expit(special.logit(means) + margins / (means * (1 - means)))
            else:
                bounds = means + margins
            curves["" if label is None else group_text(label)] = [means, *bounds]
        shown = [group_text(group_label(x)) for x in points] if is_factor else points.tolist()
        return plot_curves(
            outcome.name, variable, shown, curves, is_share, confidence, self.notes, ax
        )

    @property
    def _degrees(self) -> float:
        return self.df_resid if self.use_t else 1e12

    def _critical(self, confidence: float) -> float:
        check_confidence(confidence)
        return float(special.stdtrit(self._degrees, (1 + confidence) / 2))

    def _means(self, variables: Any, place: int | None) -> Floats:
        return self.structure.means(self.params, variables, place)

    def _errors(self, found: Floats) -> Floats:
        return np.sqrt(np.einsum("ij,ij->i", found[:, 1:] @ self.cov_params(), found[:, 1:]))

    def _place(self, category: Any) -> int:
        labels = list(self.structure.outcome.labels)
        if category in labels:
            return labels.index(category)
        if len(labels) == 1:
            raise InvalidValueError("category is for an ordered outcome. Leave it out.")
        raise InvalidValueError(f"Say which answer, with category=: one of {listing(labels)}.")

    def _variables(self, exog: Any) -> tuple[Any, Any]:
        """The variables of new rows, and which rows have them all."""
        like, traits = self.structure.variables, self.structure.traits
        if exog is None:
            return like, np.ones(len(like), bool)
        data = Data(exog.to_dict() if isinstance(exog, pd.Series) else exog)
        variables = pd.concat(
            [b.formula.variables(data, like) for b in self.structure.blocks], axis=1
        )
        variables = variables.loc[:, ~variables.columns.duplicated()].copy()
        for name in (name for name in traits if name in data.names):
            variables[name] = values = data.numbers(name, "term")
            if (odd := ~np.isin(values, (0, 1)) & ~np.isnan(values)).any():
                raise CellError(name, int(odd.argmax()), "a trait is 1 or 0. Correct it.")
        return variables, variables.drop(columns=list(traits)).notna().to_numpy(bool).all(axis=1)

    def _is_factor(self, name: str) -> bool:
        blocks = (each for each in self.structure.blocks if name in each.formula.columns)
        return name in self.structure.traits or any(each.is_factor(name) for each in blocks)

    def _levels(self, name: str) -> Any:
        if name in self.structure.traits:
            return pd.Series([0.0, 1.0])
        return self.structure.variables[name].drop_duplicates().sort_values()

    def _effects(self, place: int) -> Iterator[tuple[str, Floats]]:
        for name in self.structure.variables:
            if not self._is_factor(name):
                yield name, self._slope(name, place)
                continue
            if len(levels := self._levels(name)) > _MOST_LEVELS:
                raise InvalidValueError(
                    f"The formula cuts {name!r} into groups, so it has no slope. Make the groups "
                    "a column of their own."
                )
            first, *others = self._averages(name, levels, place)
            for level, average in zip(levels.iloc[1:], others, strict=True):
                label = f"{level:g}" if isinstance(level, float) else level
                yield (
                    name if name in self.structure.traits else f"{name}[T.{label}]",
                    average - first,
                )

    def _slope(self, name: str, place: int) -> Floats:
        values = self.structure.variables[name].to_numpy()
        # A one-sided step at each end keeps log(x), sqrt(x) and splines within their range.
        step = 1e-6 * values.std()
        up, down = np.minimum(values + step, values.max()), np.maximum(values - step, values.min())
        change = self._replaced(name, up, place) - self._replaced(name, down, place)
        return self.weights / (up - down) @ change / len(values)

    def _averages(self, name: str, levels: Any, place: int) -> Iterator[Floats]:
        """The mean prediction with every row at each level, followed by its gradient."""
        for level in range(len(levels)):
            values = levels.iloc[np.full(len(self.weights), level)].array
            yield self.weights @ self._replaced(name, values, place) / len(values)

    def _replaced(self, name: str, values: Any, place: int) -> Floats:
        variables = self.structure.variables.copy(deep=False)
        variables[name] = values
        return self._means(variables, place)


def _rows(variables: Any, complete: Any) -> Any:
    """A fit's own frame is passed on as it is, since its matrix is known."""
    return variables if complete.all() else variables[complete]
