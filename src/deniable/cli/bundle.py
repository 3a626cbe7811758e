"""`deniable bundle`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from deniable.cli.output import note
from deniable.render.catalogue import say


class Target(StrEnum):
    python = "python"
    js = "js"


class Consent(StrEnum):
    opt_in = "opt-in"
    opt_out = "opt-out"


def command(
    survey: Annotated[Path, typer.Argument(help="A survey file with calendar rounds.")],
    url: Annotated[str, typer.Option(help="The survey's link, as `deniable serve` prints it.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The package's folder.")],
    target: Annotated[Target, typer.Option(help="The app's language.")] = Target.python,
    consent: Annotated[
        Consent, typer.Option(help="Whether a person must agree first, or may refuse.")
    ] = Consent.opt_in,
    lifetime_budget: Annotated[
        float | None,
        typer.Option(help="The most epsilon that a device spends: 10, or no limit if per round."),
    ] = None,
) -> None:
    """Write a package with no dependencies, with which an app sends telemetry."""
    from deniable.bundle.plan import checked_plan
    from deniable.bundle.writing import write_bundle
    from deniable.device.link import parse_link
    from deniable.survey.survey import Survey

    name = output.absolute().name
    plan = checked_plan(Survey.load(survey), url, name, consent.value, lifetime_budget)
    write_bundle(plan, target.value, output)
    note(say("bundle.wrote", path=output))
    if (link := parse_link(url)).origin.startswith("http:") and not link.is_loopback:
        note(say("bundle.plain_http"))
