"""`deniable import`: reports that were randomized elsewhere in, a report file out."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from deniable.cli.flags import Keywords, flag, gathering, with_read_options
from deniable.cli.output import note
from deniable.device.errors import listing
from deniable.render.catalogue import say
from deniable.system.progress import progress_bar


@with_read_options
@gathering(
    "how",
    flag(
        "keep", list[str], "Carry this column over, unprotected. Repeatable.", "COLUMN", default=()
    ),
    flag("round", str, "The round of every row. Otherwise the column `round` has it.", "NAME"),
    flag("drop_incomplete", bool, "Leave out the rows that lack a report."),
    flag("force", bool, "Replace the output."),
)
def command(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="The table of reports; - is standard input.")
    ],
    survey_file: Annotated[
        Path, typer.Option("--survey", metavar="SURVEY", help="The survey that made the reports.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="REPORTS", help="The Parquet file to write.")
    ],
    how: Keywords,
    read_options: Any,
) -> None:
    """Take in reports that were randomized elsewhere, by the embedded module or with dice.

    It adds no noise, and cannot tell true answers from those given after dice. For true answers,
    use `deniable randomize`.
    """
    from deniable.stored.importing import import_file

    with progress_bar("Importing") as progress:
        survey, rows = import_file(
            file, read_options, survey_file, output, note=note, progress=progress, **how
        )
    note(say("exchange.import.wrote", n=rows, path=output))
    if plain := [*(name for name, q in survey.questions.items() if not q.protect), *how["keep"]]:
        note(say("commands.randomize.not_protected", columns=listing(plain)))
    note(say("commands.randomize.next", path=shlex.quote(str(output))))
