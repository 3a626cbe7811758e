"""`deniable analyze`: survey statistics for answers that were randomized, here or elsewhere."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from deniable.cli.flags import Keywords, flag, gathering, with_read_options
from deniable.cli.output import Format, FormatOption, note, print_result
from deniable.render.catalogue import say

_answers = partial(flag, panel="The answers")
_figures = partial(flag, panel="Shares, means and correlations")
_model = partial(flag, panel="Regression")
_sample = partial(flag, panel="How the sample was drawn")
_FILE = "A table of randomized answers, a report file or a database."
_DESIGN = (
    "How they were randomized, such as `forced-response:truth=2/3,yes=1/6,no=1/6`. "
    "For several columns, repeat it as `COLUMN=DESIGN`. Report files need none."
)
_BY = "Estimate each group, and test whether they differ."
_MEAN = "The answers are numbers: give their mean. A number question needs no flag."
_FORMULA = "Such as `answer ~ age + region`. A randomized predictor is `true(column)`."
_OWN = "The terms of a `true()` trait's own logit. By default, the formula's others."
_AGAINST = "A likelihood-ratio test against this smaller formula, on the same rows."
_POPULATION = "How many people it was drawn from, in all or by stratum."
_SURVEY = "The survey, in a database that has several."


@with_read_options
@gathering(
    "request",
    _answers("answer", str, "The column or question with the answers.", "COLUMN"),
    _answers("design", list[str], _DESIGN, "TEXT", default=()),
    _answers("arm", str, "Each row's arm. Give `--design ARM=DESIGN` for each.", "COLUMN"),
    _answers("yes", list[str], "The code for yes.", "CODE", default=()),
    _answers("no", list[str], "The code for no.", "CODE", default=()),
    _answers("missing", list[str], "A code for no answer. Repeat for more.", "CODE", default=()),
    _figures("by", list[str], _BY, "COLUMN", default=()),
    _figures("differences", bool, "With --by: each two groups' difference, with its p-value."),
    _figures("answered", bool, "Give shares among those who answered."),
    _figures("mean", bool, _MEAN),
    _figures("correlate", str, "Give the answer's correlation with this column.", "COLUMN"),
    _model("formula", str, _FORMULA, "TEXT"),
    _model("model", str, "logit (the default), ols or ologit.", "KIND"),
    _model("prevalence_model", str, _OWN, "TEXT"),
    _model("groups", str, "Give each of these groups a random intercept.", "COLUMN"),
    _model("penalty", str, "`firth` keeps a small sample's estimates finite.", "KIND"),
    _model("cov", str, "The covariance: hessian, opg, expected or robust.", "KIND"),
    _model("against", str, _AGAINST, "TEXT"),
    _model("plot", Path, "Draw the coefficients, as .png, .svg or .pdf.", "FILE"),
    _model("predict", str, "With --plot: draw the prediction along this column instead.", "COLUMN"),
    _sample("weights", str, "Sampling weights.", "COLUMN"),
    _sample("strata", str, "Each row's stratum.", "COLUMN"),
    _sample("clusters", str, "Each row's cluster.", "COLUMN"),
    _sample("population", str, _POPULATION, "N|COLUMN"),
    _answers("survey_id", str, _SURVEY, "ID", spelt="--survey"),
    _answers("round", str, "The round, where reports have several.", "NAME"),
    _answers("edition", int, "The edition, where a database has several.", "N"),
    flag("confidence", float, "The intervals' confidence.", "LEVEL", default=0.95),
)
def command(
    file: Annotated[str, typer.Argument(metavar="FILE", help=_FILE)],
    *,
    request: Keywords,
    form: FormatOption = Format.table,
    read_options: Any,
) -> None:
    """Shares, means, correlations and regressions for randomized-response answers."""
    from deniable.stored.analyzing.job import analyze_file
    from deniable.stored.analyzing.output import Analysis
    from deniable.stored.analyzing.request import Request

    result = analyze_file(file, read_options, Request(**request), note)
    print_result(result, form)
    if form is Format.csv and isinstance(result, Analysis):
        for line in result.notes:
            note(line)
    if request["plot"] is not None:
        note(say("commands.wrote", path=request["plot"]))
