"""`deniable export`: reports in, a data set and its codebook out."""

from pathlib import Path
from typing import Annotated

import typer

from deniable.cli.flags import Keywords, flag, gathering
from deniable.cli.output import note
from deniable.device.errors import listing
from deniable.render.catalogue import say
from deniable.render.display import SIMULATED
from deniable.system.progress import progress_bar

_REPORTS = (
    "Report files, folders of them, or a collector's database (a SQLite file or a PostgreSQL URL)."
)


@gathering(
    "how",
    flag("survey_id", str, "The survey, in a database that has several.", "ID", spelt="--survey"),
    flag("round", str, "Only this round.", "NAME"),
    flag("edition", int, "Only this edition. A file holds one.", "N"),
    flag("language", str, "Label it in this translation of the survey, such as de.", "TAG"),
    flag("base64", bool, "Write every report as base64, which `deniable import` takes back."),
    flag("force", bool, "Replace the file and its codebook."),
)
def command(
    reports: Annotated[list[str], typer.Argument(metavar="REPORTS...", help=_REPORTS)],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FILE", help="A .csv, .sav or .dta file to write."),
    ],
    how: Keywords,
) -> None:
    """Write decoded reports as CSV, SPSS or Stata, with a codebook.

    The values are still randomized. The codebook says how to remove the bias.
    """
    from deniable.stored.exporting import export_reports

    with progress_bar("Exporting") as progress:
        dataset, rows, codebook = export_reports(
            reports, output, note=note, progress=progress, **how
        )
    note(say("exchange.export.wrote", n=rows, path=output, codebook=codebook))
    if dataset.survey.shuffler:
        note(say("shuffled.not_people"))
    questions = dataset.survey.questions
    if any(question.protect for question in questions.values()):
        note(say("exchange.export.biased"))
    if plain := [*(name for name in questions if not questions[name].protect), *dataset.kept]:
        note(say("commands.randomize.not_protected", columns=listing(plain)))
    if dataset.simulated:
        note(SIMULATED)
