"""`deniable simulate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from deniable.cli.flags import Keywords, flag, gathering, with_read_options
from deniable.cli.output import Format, FormatOption, note, print_result
from deniable.render.catalogue import say
from deniable.system.progress import progress_bar

_EPSILON = "Each person's privacy loss. With --compare, it may be repeated."
_MECHANISMS = "auto, randomized-response, unary, subset, local-hashing or projective."
_TYPES = "Numbers, text and whole surveys"


@with_read_options
@gathering(
    "asked",
    flag("column", str, "The column to ask about.", "COLUMN"),
    flag("epsilons", list[float], _EPSILON, default=(), spelt="--epsilon"),
    flag("mechanism", str, _MECHANISMS, default="auto"),
    flag("p", str, "The chance that a report supports the truth."),
    flag("q", str, "The chance that it supports another category."),
    flag("repeat", int, "Measure error and coverage over this many runs."),
    flag("compare", bool, "Try every mechanism, at several epsilons."),
    flag("plot", Path, "Draw a chart: .png, .svg or .pdf."),
    flag("consistent", bool, "Make shares non-negative and sum to 1."),
    flag("confidence", float, "Of the intervals.", default=0.95),
    flag("interval", str, "exact, simultaneous or anytime.", default="exact"),
    flag("insecure_seed", int, "Repeat the same noise."),
    flag("scheduler", str, "Read Parquet on this Dask scheduler.", "ADDRESS"),
    flag("low", float, "The column is numbers from here.", panel=_TYPES),
    flag("high", float, "To here.", panel=_TYPES),
    flag("max_length", int, "The column is text of up to this many bytes.", panel=_TYPES),
    flag("survey", Path, "Simulate this survey's questions and tables.", panel=_TYPES),
)
def command(
    file: Annotated[str, typer.Argument(help="A table of true answers; - for standard input.")],
    asked: Keywords,
    read_options: Any,
    form: FormatOption = Format.table,
) -> None:
    """Try a collection on data that you already have: truth beside estimate."""
    from deniable.stored.simulating import simulate_file

    with progress_bar("Simulating") as progress:
        result = simulate_file(file, read_options, note, progress, **asked)
    if asked["plot"] is not None:
        note(say("commands.wrote", path=asked["plot"]))
    print_result(result, form)
