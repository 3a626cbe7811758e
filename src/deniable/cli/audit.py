"""`deniable audit`."""

from pathlib import Path
from typing import Annotated

import typer

from deniable.cli.output import Format, FormatOption, print_result
from deniable.system.progress import progress_bar


def command(
    survey: Annotated[
        Path, typer.Argument(help="A survey file, a resolved survey or a report file.")
    ],
    trials: Annotated[
        int, typer.Option(help="How often to randomize each answer in the final test.")
    ] = 1_000_000,
    insecure_seed: Annotated[
        int | None, typer.Option(help="Make the audit repeatable, by seeding all its noise.")
    ] = None,
    form: FormatOption = Format.table,
) -> None:
    """Check each question's epsilon, exactly and by experiment.

    Runs the real randomizer and tries to guess the answers from its reports. Exits 1 if that
    works better than epsilon allows, which happens by chance once in a million audits at most.
    For a survey with a shuffler, it also checks the central epsilon.
    """
    from deniable.auditing.audit import Auditor
    from deniable.survey.survey import Survey

    loaded = Survey.load(survey)
    with progress_bar("Auditing") as update:
        result = Auditor(trials, insecure_seed, update).survey(loaded)
    print_result(result, form)
    if not result.passed:
        raise typer.Exit(1)
