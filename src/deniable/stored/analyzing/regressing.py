"""A regression, its test against a smaller one, and its chart."""

import warnings
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

from deniable.analysis import logit, ologit, ols
from deniable.device.errors import InvalidValueError, one_of, printable
from deniable.estimation.significance import Significance
from deniable.render.catalogue import say
from deniable.render.plot import save_plot
from deniable.render.tables import paragraph
from deniable.stored.analyzing.describing import shares
from deniable.stored.analyzing.output import Analysis, beside_overall, document
from deniable.stored.analyzing.reading import Source
from deniable.stored.analyzing.request import Request, whole_formula

_MODELS: dict[str, Callable[..., Any]] = {"logit": logit, "ols": ols, "ologit": ologit}


def regression_of(source: Source, request: Request) -> Analysis:
    name, alpha = request.outcome, 1 - request.confidence
    given = {key: getattr(request, key) for key in ("cov", "prevalence_model", "groups", "penalty")}
    designs = source.designs if request.design else None
    fit_of = partial(
        _MODELS[request.kind],
        data=source.data,
        **{"designs" if request.kind == "ols" else "design": designs},
        **{key: value for key, value in given.items() if value is not None},
        **request.sampling,
    )
    fit = fit_of(request.parsed.text)
    text = "\n".join(map(printable, str(fit.summary(alpha=alpha)).splitlines()))
    rows = _terms(fit, alpha)
    regression = {
        "formula": request.parsed.text,
        "n": fit.nobs,
        "log_likelihood": fit.llf,
        "covariance": fit.cov_type,
        "terms": rows,
        "notes": list(fit.notes),
    }
    regression |= {"model": request.model} if request.model else {}
    if request.against is not None:
        smaller, test = _ratio_test(fit, fit_of, request)
        outcome = repr(Significance(test.statistic, test.df, None, test.p_value))
        text += "\n\n" + paragraph(say("analyze.against", formula=smaller, test=outcome))
        regression["lr_test"] = {"against": smaller, **asdict(test)}
        rows = [row | {f"lr_{key}": x for key, x in asdict(test).items()} for row in rows]
    if request.plot is not None:
        save_plot(_chart(fit, request), request.plot)

    def json() -> dict[str, Any]:
        if request.kind == "ols" or not source.has_design(name):
            return document(source, request, {"n": fit.nobs, "regression": regression})
        overall = partial(shares, source, request)
        return beside_overall(name, overall, more={"regression": regression}).to_dict()

    return Analysis(text, json, lambda: rows, fit.notes)


def _terms(fit: Any, alpha: float) -> list[dict[str, Any]]:
    """The cuts, `sigma` and `group_sd` come last. That one of them is 0 is no question to test."""
    bounds, tested = fit.conf_int(alpha), len(fit.params) - len(fit.structure.outcome.extras)
    return [
        {
            "term": term,
            "coefficient": fit.params.iloc[place],
            "standard_error": fit.bse.iloc[place],
            "low": bounds.iloc[place, 0],
            "high": bounds.iloc[place, 1],
            "p_value": fit.pvalues.iloc[place] if place < tested else None,
        }
        for place, term in enumerate(fit.params.index)
    ]


def _ratio_test(fit: Any, fit_of: Callable[..., Any], request: Request) -> tuple[str, Any]:
    """The smaller model keeps the larger's rows, its traits, and their own logits."""
    larger, smaller = request.parsed, whole_formula(str(request.against), request.outcome)
    if extra := [name for name in smaller.columns if name not in larger.columns]:
        raise InvalidValueError(
            f"--against takes a smaller formula, and {extra[0]!r} is not in --formula."
        )
    # A term that is added and taken away again has no coefficient, but its column is still read.
    terms = []
    for name in larger.columns:
        term = f"true(`{larger.traits[name]}`)" if name in larger.traits else f"`{name}`"
        term = f"C({term})" if fit.structure.variables[name].dtype.name == "category" else term
        terms.append(f"{term} - {term}")
    terms.append(smaller.text.partition("~")[2])
    own = [larger.of_trait(x, request.prevalence_model).text for x in larger.traits]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        other = fit_of(
            f"`{larger.answer}` ~ {' + '.join(terms)}",
            prevalence_model=own[0].partition("~")[2] if own else None,
        )
    for each in caught:
        if not any(str(each.message) in note for note in fit.notes):
            warnings.warn(say("analyze.of_smaller", warning=str(each.message)), stacklevel=1)
    return f"~ {terms[-1].strip()}", fit.lr_test(other)


def _chart(fit: Any, request: Request) -> Any:
    if request.predict is None:
        return fit.plot(confidence=request.confidence)
    variable = f"true({request.predict})" if request.predict in request.traits else request.predict
    one_of(variable, "--predict", list(fit.structure.variables))
    return fit.plot_prediction(variable, confidence=request.confidence)
