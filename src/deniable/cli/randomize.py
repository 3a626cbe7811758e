"""`deniable randomize`: true answers in, reports out."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from deniable.cli.flags import Keywords, flag, gathering, with_read_options
from deniable.cli.output import note
from deniable.device.errors import listing
from deniable.render.catalogue import say
from deniable.render.display import SIMULATED
from deniable.render.epsilon import epsilon_text
from deniable.system.progress import progress_bar

_AGAIN = "Asking the same people again"


@with_read_options
@gathering(
    "how",
    flag(
        "keep", list[str], "Carry this column over, unprotected. Repeatable.", "COLUMN", default=()
    ),
    flag("force", bool, "Replace the output. Publishing two runs doubles epsilon."),
    flag("insecure_seed", int, "Repeatable noise, which protects no one. For trials.", "N"),
    flag("scheduler", str, "Randomize Parquet input on this Dask scheduler.", "ADDRESS"),
    flag("memory", Path, "Remembers each person's noise. Keep it private.", "FILE", _AGAIN),
    flag("respondent", str, "The column that says who is who.", "COLUMN", _AGAIN),
    flag("round", str, "The name of this round, such as its date.", "NAME", _AGAIN),
    flag("lifetime_budget", float, "Stop if anyone would spend more in all.", "EPSILON", _AGAIN),
)
def command(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="The table of true answers; - is standard input.")
    ],
    survey_file: Annotated[
        Path, typer.Option("--survey", metavar="SURVEY", help="The survey file.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="REPORTS", help="The Parquet file to write.")
    ],
    how: Keywords,
    read_options: Any,
) -> None:
    """Turn a table of true answers into a file of randomized reports.

    Rows keep their order, unless the survey has a shuffler. No other column is carried over unless
    `--keep` names it.
    """
    from deniable.results.shuffled import Shuffled
    from deniable.stored.randomizing import randomize_file

    with progress_bar("Randomizing") as progress:
        survey, rows = randomize_file(
            file, read_options, survey_file, output, note=note, progress=progress, **how
        )
    if shuffled := Shuffled.of(survey, [rows]):
        note(say("shuffled.wrote", n=rows, path=output))
        note(say("shuffled.not_people"))
        note(shuffled.note)
    else:
        epsilon = epsilon_text(survey.epsilon)
        note(say("commands.randomize.wrote", n=rows, path=output, epsilon=epsilon))
    if plain := [*(name for name, q in survey.questions.items() if not q.protect), *how["keep"]]:
        note(say("commands.randomize.not_protected", columns=listing(plain)))
    if how["insecure_seed"] is not None:
        note(SIMULATED)
    note(say("commands.randomize.next", path=shlex.quote(str(output))))
