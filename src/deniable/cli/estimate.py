"""`deniable estimate`: reports in, estimates out."""

from pathlib import Path
from typing import Annotated

import typer

from deniable.cli.flags import Keywords, flag, gathering
from deniable.cli.output import Format, FormatOption, note, print_result
from deniable.render.catalogue import say
from deniable.system.progress import progress_bar

_WHICH, _HOW = "Which reports", "How to estimate"
_SURVEY = "The survey, in a database that has several."
_BY = (
    "Also estimate each group of a kept column, of a question that has protect = false or is in "
    "a table, or of `round`."
)
_COMPARE = "With --by: show B less A, for two groups or two rounds, with intervals."
_METHODS = "auto, projection, em or bayes. Implies --consistent."
_LANGUAGE = "The web page's language: en, ja, de, es or fr. By default, the survey's."
_CANDIDATES = "For text questions: count these answers, one on each line."


@gathering(
    "which",
    flag("survey_id", str, _SURVEY, "ID", _WHICH, spelt="--survey"),
    flag("round", str, "The round, where there are several.", "NAME", _WHICH),
    flag("edition", int, "Only this edition. By default, all are pooled.", "N", _WHICH, min=1),
    flag("by", str, _BY, "COLUMN", _WHICH),
)
@gathering(
    "how",
    flag("confidence", float, "The intervals' confidence.", "LEVEL", _HOW, default=0.95),
    flag("interval", str, "exact, simultaneous or anytime.", "KIND", _HOW, default="exact"),
    flag("consistent", bool, "Make shares non-negative and sum to 1.", panel=_HOW),
    flag("consistent_method", str, _METHODS, "METHOD", _HOW),
    flag("top", int, "For text questions: find the N commonest answers.", "N", _HOW, min=1),
    flag("candidates", Path, _CANDIDATES, "FILE", _HOW),
)
def command(
    reports: Annotated[
        list[str],
        typer.Argument(
            metavar="REPORTS...",
            help="Report files, folders of them, tally files, or a collector's database "
            "(a SQLite file or a PostgreSQL URL).",
        ),
    ],
    which: Keywords,
    how: Keywords,
    compare: Annotated[
        tuple[str, str] | None, typer.Option(metavar="A B", help=_COMPARE, rich_help_panel=_WHICH)
    ] = None,
    form: FormatOption = Format.table,
    html: Annotated[
        Path | None, typer.Option(metavar="PAGE", help="Also write the results as a web page.")
    ] = None,
    language: Annotated[str | None, typer.Option(metavar="TAG", help=_LANGUAGE)] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Count report files on this Dask scheduler."),
    ] = None,
) -> None:
    """Estimate the totals from randomized reports, with intervals.

    Inputs are added up. The same reports given twice are refused.
    """
    from deniable.results.estimator import Estimator
    from deniable.results.pool import Pool
    from deniable.stored.estimating import estimate_sources

    how["consistent"] = how.pop("consistent_method") or how["consistent"]
    pool, estimator = Pool(**which), Estimator(**how)
    with progress_bar("Counting") as progress:
        results = estimate_sources(
            reports, pool, estimator, html, language, scheduler, note, progress, compare
        )
    if html is not None:
        note(say("commands.wrote", path=html))
    print_result(results.compare(*compare) if compare else results, form)
