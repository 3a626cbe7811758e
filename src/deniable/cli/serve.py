"""`deniable serve`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from deniable.cli.flags import Command, Keywords, flag, gathering
from deniable.cli.output import note

_HOST = "The address to listen on. 0.0.0.0 lets other computers in."
_DATABASE = "A SQLite path or a PostgreSQL URL."
_LEAST = "Withhold results below this many. Overrides the survey file."
_RATE = "Requests a minute from one address. 0 turns the limit off."
_ORIGIN = "A site that may embed the randomizer and submit. May be repeated."


def serving(role: str, port: int, database: str, least: str) -> Callable[[Command], Command]:
    """The flags of a service, gathered as `settings`."""
    return gathering(
        "settings",
        flag("host", str, _HOST, default="127.0.0.1"),
        flag("port", int, "0 takes any free port.", default=port, min=0, max=65535),
        flag("public_url", str, f"Where respondents reach the {role}, for the links."),
        flag("database", str, _DATABASE, default=database, envvar="DENIABLE_DATABASE"),
        flag("workers", int, "How many processes serve.", default=1, min=1, max=64),
        flag("min_respondents", int, least, min=0),
        flag("rate_limit", int, _RATE, min=0, show_default="60000"),
        flag("allowed_origins", list[str], _ORIGIN, default=(), spelt="--allow-origin"),
    )


def tokens() -> Keywords:
    names = ("token", "shuffler_token")
    return {name: os.environ.get(f"DENIABLE_{name.upper()}", "").strip() or None for name in names}


@serving("collector", 8000, "deniable.db", _LEAST)
def command(
    surveys: Annotated[
        list[Path], typer.Argument(metavar="SURVEY...", help="One or more survey files.")
    ],
    settings: Keywords,
) -> None:
    """Run the collector, and print a link to hand out and a private link to the results.

    The results need the token in DENIABLE_TOKEN. If that is unset, one is made and shown on the
    first start. A survey with a shuffler also needs DENIABLE_SHUFFLER_TOKEN.
    """
    from deniable.collector.server import serve

    serve(surveys, note=note, **tokens(), **settings)
