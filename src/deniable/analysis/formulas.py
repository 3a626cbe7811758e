"""Model formulas as R users write them, turned into matrices by patsy. It needs the extra."""

import re
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from deniable.analysis.data import CellError, Data, number_in
from deniable.bulk.groups import Factor, group_label
from deniable.device.errors import InvalidValueError, counted, listing
from deniable.estimation.intervals import Floats
from deniable.system.extras import require

pandas, patsy = require("pandas", "analysis"), require("patsy", "analysis")

_TOKEN = re.compile(
    r"""`(?P<ticked>[^`]+)`
    | \btrue\(\s*(?P<trait>`[^`]+`|[^\W\d][\w.]*)\s*\)
    | \bQ\(\s*(?P<mark>["'])(?P<quoted>.+?)(?P=mark)\s*\)
    | "[^"]*" | '[^']*'
    | (?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?
    | (?P<name>[^\W\d][\w.]*)
    | [\^.]""",
    re.VERBOSE,
)
_ALIAS = re.compile(r"_v(\d+)_")
_CONTRASTS = ("Treatment", "Sum", "Poly", "Helmert", "Diff")
_FUNCTIONS = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs")
_NAMES = {name: getattr(np, name) for name in _FUNCTIONS} | {"np": np, "factor": patsy.builtins.C}
_R_WORDS = {"^": "**", "TRUE": "True", "FALSE": "False"}
_MOST_LEVELS = 200
_EXAMPLE = 'Write it like "answer ~ age + I(age^2) + C(region)".'


class Formula:
    """A formula in which each column has an alias, so that any name will do."""

    def __init__(self, text: str) -> None:
        sides = re.fullmatch(r"\s*(`[^`]+`|[^~]*?)\s*~([^~]*)", str(text))
        if sides is None or not sides[1] or not sides[2].strip():
            raise InvalidValueError(
                f"A formula has the answer's column, then ~, then terms; got {text!r}. {_EXAMPLE}"
            )
        left = _TOKEN.fullmatch(sides[1])
        self.text = text
        self.answer: str = (left and (left["ticked"] or left["quoted"])) or sides[1]
        self.columns: list[str] = []
        self.traits: dict[str, str] = {}  # For each column such as "true(a)", its answers, "a".
        self.aliased = _TOKEN.sub(self._translated, " ".join(sides[2].splitlines()))

    @property
    def sources(self) -> list[str]:
        """The table's columns that the terms read."""
        return [self.traits.get(name, name) for name in self.columns]

    def of_trait(self, trait: str, given: str | None) -> "Formula":
        """A trait's own logit: on the given terms or else the others, and on earlier traits."""
        earlier = [
            f"true(`{self.traits[x]}`)" for x in [*self.traits][: [*self.traits].index(trait)]
        ]
        if given is None:
            given = " + ".join(["1", *self._terms_without_traits()])
        left, _, terms = str(given).rpartition("~")
        if left.strip(" `") not in ("", trait, self.traits[trait]) or (
            Formula(f"{trait} ~ {terms}").traits
        ):
            raise InvalidValueError(
                f'prevalence_model takes only terms that are known, as in "~ age"; got {given!r}.'
            )
        return Formula(f"{trait} ~ {' + '.join([terms, *earlier])}")

    def _terms_without_traits(self) -> Iterator[str]:
        try:
            terms = patsy.ModelDesc.from_formula(self.aliased).rhs_termlist
        except patsy.PatsyError:  # `Terms` explains it.
            return
        for code in (term.name() for term in terms if term.factors):
            if not any(self.columns[int(i)] in self.traits for i in _ALIAS.findall(code)):
                yield _ALIAS.sub(lambda alias: f"`{self.columns[int(alias[1])]}`", code)

    def _translated(self, token: re.Match[str]) -> str:
        if token[0] == ".":
            raise InvalidValueError(f"Name the terms, in place of the dot. {_EXAMPLE}")
        name, rest = _column_in(token)
        if token["trait"]:
            name = f"true({token['trait'].strip('`')})"
            self.traits[name] = token["trait"].strip("`")
        elif token[0] == "true" and name is None and token.string[token.end() :][:1] == "(":
            raise InvalidValueError("true() takes one column's name, as in true(cheated).")
        if name is None:
            # In R, ^ is a power. Python would take it for exclusive or, and give wrong numbers.
            return _R_WORDS.get(token[0], token[0])
        if name not in self.columns:
            self.columns.append(name)
        return f"_v{self.columns.index(name)}_{rest}"

    def variables(self, data: Data, like: Any = None) -> Any:
        """A DataFrame of the columns in use: numbers, or else categories.

        `like` is such a frame from a fit, whose types new rows must take. A trait is NaN.
        """
        found: dict[str, Any] = {}
        for place, name in enumerate(self.columns):
            if name in self.traits:
                found[name] = np.full(data.rows, np.nan)
                continue
            if like is None:
                is_numeric = not data.is_labels(name) and self._is_numeric(data, place)
            else:
                is_numeric = like[name].dtype.name != "category"
            if is_numeric:
                found[name] = data.numbers(name, "term")
                continue
            factor = data.levels(name, "term")
            labels = list(factor.labels if like is None else like[name].cat.categories)
            codes = factor.codes if like is None else _recoded(name, factor, labels)
            found[name] = pandas.Categorical.from_codes(codes, pandas.Index(labels, dtype=object))
        return pandas.DataFrame(found, range(data.rows) if data.index is None else data.index)

    def _is_numeric(self, data: Data, place: int) -> bool:
        name = self.columns[place]
        column = data.column(name, "term")
        if column.indices is None:
            return np.asarray(column.values).dtype.kind != "b"
        if any(isinstance(value, bool) for value in column.values):
            return False
        found = [number_in(value, column.decimal) for value in column.values]
        words = found.count(None)
        numbers = sum(number is not None and number == number for number in found)
        # A stray word must not quietly turn a number such as age into dozens of categories.
        declared = re.search(rf"\b(C|factor)\(\s*_v{place}_", self.aliased)
        return not words or (not declared and numbers > max(words, 9))


class Terms:
    """A formula's matrix for the rows of a fit, and the same terms for other rows."""

    def __init__(self, formula: Formula, variables: Any) -> None:
        self.formula = formula
        self.variables = variables.apply(_trimmed) if formula.columns else variables
        self._check_levels()
        matrix = self._evaluated(formula.aliased, self.variables)
        self._info = matrix.design_info
        self.names = [self._restored(name) for name in self._info.column_names]
        if not self.names:
            raise InvalidValueError(f"The formula has no terms. {_EXAMPLE}")
        self.matrix = self._finite(matrix)

    def __reduce__(self) -> tuple[Any, ...]:
        return Terms, (self.formula, self.variables)  # patsy's own objects cannot be pickled.

    def matrix_for(self, variables: Any) -> Floats:
        """The matrix for complete rows like `self.variables`."""
        # A term that looks at other rows would silently mean something else among new ones.
        for some in (slice(None, 1), slice(-1, None)):
            again = self._evaluated(self._info, self.variables.iloc[some])
            if not (same := np.isclose(again, self.matrix[some]).all(axis=0)).all():
                raise InvalidValueError(
                    f"The term {self.names[same.argmin()]!r} depends on other rows, so it cannot "
                    "be worked out for new values. Use center(x) or standardize(x), or make the "
                    "term a column of its own."
                )
        return self._finite(self._evaluated(self._info, variables))

    def restrictions(self) -> dict[str, Floats]:
        """For each term, the rows that pick its coefficients out."""
        identity, slices = np.eye(len(self.names)), self._info.term_name_slices
        return {self._restored(term): identity[columns] for term, columns in slices.items()}

    def levels(self, name: str) -> dict[str, Floats]:
        """For each level of a categorical term, the row that gives its effect."""
        found = {}
        for term, (coding, *_) in self._info.term_codings.items():
            if len(term.factors) == 1 and coding.contrast_matrices:
                found[self._restored(term.name())] = term.factors[0], coding
        if name not in found:
            raise InvalidValueError(
                f"{name!r} is not a main effect of categories. The model has "
                f"{listing(found) or 'none'}."
            )
        factor, coding = found[name]
        rows = coding.contrast_matrices[factor].matrix @ self.restrictions()[name]
        labels = self._info.factor_infos[factor].categories
        return {str(group_label(label)): row for label, row in zip(labels, rows, strict=True)}

    def is_factor(self, name: str) -> bool:
        """Whether the column is categorical, or the formula treats it so anywhere."""
        alias = f"_v{self.formula.columns.index(name)}_"
        return self.variables[name].dtype.name == "category" or any(
            info.type == "categorical" and alias in factor.name()
            for factor, info in self._info.factor_infos.items()
        )

    def _check_levels(self) -> None:
        for place, name in enumerate(self.formula.columns):
            values = self.variables[name]
            declared = re.search(rf"\b(C|factor)\(\s*_v{place}_\s*[,)]", self.formula.aliased)
            if values.dtype.name != "category" and not declared:
                continue
            if not 2 <= (levels := values.nunique()) <= _MOST_LEVELS:
                raise InvalidValueError(
                    f"As a term of categories, {name!r} needs 2 to {_MOST_LEVELS} different values "
                    f"in the rows that are used; it has {levels:,}. Group them, or leave it out."
                )

    def _evaluated(self, terms: Any, variables: Any) -> Any:
        """patsy's matrix, for the formula's text or for what patsy has already made of it."""
        aliased = variables.set_axis([f"_v{i}_" for i in range(variables.shape[1])], axis=1)
        environment = patsy.EvalEnvironment([_NAMES])
        try:
            with warnings.catch_warnings(action="ignore"):  # log(0) is reported by `_finite`.
                return patsy.dmatrix(terms, aliased, environment, patsy.NAAction(NA_types=[]))
        except Exception as error:  # A term is an expression, which can raise anything.
            reason = self._restored(str(getattr(error, "message", error)).splitlines()[0])
            raise InvalidValueError(
                f"Cannot use the formula {self.formula.text!r}: {reason.rstrip('.')}. {_EXAMPLE}"
            ) from None

    def _finite(self, matrix: Floats) -> Floats:
        if not (finite := np.isfinite(matrix)).all():
            term = int(finite.all(axis=0).argmin())
            raise InvalidValueError(
                f"The term {self.names[term]!r} is infinite or undefined in "
                f"{counted(int((~finite[:, term]).sum()), 'row')}, as the log of 0 would be. "
                "Change the term, or leave those rows out."
            )
        return np.asarray(matrix)

    def _restored(self, text: str) -> str:
        text = _ALIAS.sub(lambda alias: self.formula.columns[int(alias[1])], text)
        return re.sub(r"(\[(?:T\.)?-?\d+)\.0\]", r"\1]", text)  # Numbers are all held as floats.


def _column_in(token: re.Match[str]) -> tuple[str | None, str]:
    """The column that a token names, if any, and the method that is called on it."""
    name, before = token["name"], token.string[: token.start()].rstrip()
    if name is None:
        return token["ticked"] or token["quoted"], ""
    after = token.string[token.end() :].lstrip()
    if (
        name in _R_WORDS
        or name in ("True", "False", "None", "and", "or", "not", "in")
        or name.startswith("np.")
        or (name in _CONTRASTS and before.endswith(","))
        or re.match(r"=(?!=)", after)
    ):
        return None, ""
    if after.startswith("("):
        column, dot, method = name.rpartition(".")
        return column or None, dot + method
    return name, ""


def _trimmed(values: Any) -> Any:
    return values.cat.remove_unused_categories() if values.dtype.name == "category" else values


def _recoded(name: str, factor: Factor, labels: list[Any]) -> Any:
    """The factor's codes among the labels of a fit."""
    places = [labels.index(label) if label in labels else -2 for label in factor.labels]
    codes = np.array([*places, -1])[factor.codes]
    if (unseen := codes == -2).any():
        raise CellError(
            name, int(unseen.argmax()), "the model was fitted on no row with this value."
        )
    return codes
