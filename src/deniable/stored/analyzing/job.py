"""One run of `deniable analyze`: read the answers, then hand them to one analysis."""

import re
from collections.abc import Callable

from deniable.device.errors import InvalidValueError
from deniable.render.plot import check_plot_path
from deniable.results.model import Results
from deniable.stored.analyzing.describing import correlation_of, mean_of, shares_of
from deniable.stored.analyzing.output import Analysis
from deniable.stored.analyzing.reading import read_source
from deniable.stored.analyzing.regressing import regression_of
from deniable.stored.analyzing.request import Request
from deniable.system.paths import protect_inputs
from deniable.tables import ReadOptions

# The library's advice, as a command takes it.
_FLAGS = {
    r'\b(penalty|cov)="(\w+)"': r"--\1 \2",
    r"\bUse clusters= ": "Use --clusters ",
    r"^prevalence_model ": "--prevalence-model ",
    r"\bdn\.analysis\.mean\b": "--mean",
    r"\bUse dn\.analysis\.prevalence for": "Leave out --mean for",
    r"\bUse prevalence by group, or logit": "Use --by for shares by group, or --model logit",
    r"\b([Uu]se) (logit or ologit|logit)\.": r"\1 --model \2.",
    r"^(Say which category .*)": r"\1 An ordered outcome takes --model ologit.",
    r"as numbers, or as a pandas Categorical": "as numbers",
    r"^a and b come from": "--answer and --correlate come from",
    r"the second has no fewer parameters\. Write .*": "--against must leave out a term.",
    r" Compare their aic\.": " Give --against only terms of --formula.",
}


def analyze_file(
    file: str, options: ReadOptions, request: Request, note: Callable[[str], None]
) -> Results | Analysis:
    if request.plot is not None:
        protect_inputs(request.plot, [file])
        check_plot_path(request.plot)
    source = read_source(file, options, request, note)
    try:
        with source.locating_errors():
            if request.formula is not None:
                return regression_of(source, request)
            if request.correlate is not None:
                return correlation_of(source, request)
            if request.mean or source.is_number(request.outcome):
                return mean_of(source, request)
            return shares_of(source, request)
    except InvalidValueError as error:
        message = str(error)
        for advice, flags in _FLAGS.items():
            message = re.sub(advice, flags, message)
        raise InvalidValueError(message) from None
