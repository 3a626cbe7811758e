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
    survey: Annotated[
        Path,
        typer.Argument(help="A survey with calendar rounds. With a shuffler: as it is served."),
    ],
    url: Annotated[
        str,
        typer.Option(
            help="The survey's link, as `deniable serve` or `deniable shuffle` prints it."
        ),
    ],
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
    """Write a package with which an app sends telemetry."""
    from deniable.bundle.plan import checked_plan
    from deniable.bundle.writing import write_bundle
    from deniable.device.link import parse_link
    from deniable.render.epsilon import epsilon_text
    from deniable.survey.survey import Survey

    name = output.absolute().name
    plan = checked_plan(Survey.load(survey), url, name, consent.value, lifetime_budget)
    write_bundle(plan, target.value, output)
    note(say("bundle.wrote", path=output))
    link = parse_link(url)
    if shuffler := plan.survey.shuffler:
        central, local = map(epsilon_text, (shuffler.epsilon, plan.survey.epsilon))
        note(say("bundle.trusts_shuffler", origin=link.origin, central=central, local=local))
        if target is Target.python:
            note(say("bundle.needs_cryptography"))
    if link.is_exposed:
        note(say("bundle.plain_http"))
