"""`deniable shuffle`."""

from typing import Annotated

import typer

from deniable.cli.flags import Keywords
from deniable.cli.output import note
from deniable.cli.serve import serving, tokens

_LEAST = "Release nothing from fewer people, if that is more than the survey's crowd."


@serving("shuffler", 8001, "shuffler.db", _LEAST)
def command(
    link: Annotated[
        str, typer.Argument(metavar="LINK", help="The collector's link to the survey.")
    ],
    settings: Keywords,
) -> None:
    """Run a survey's shuffler, which takes sealed reports and passes them on mixed.

    It needs the collector's DENIABLE_SHUFFLER_TOKEN. Its operator's page needs the token in
    DENIABLE_TOKEN. If that is unset, one is made and shown on the first start.
    """
    from deniable.shuffler.server import shuffle

    shuffle(link, note=note, **tokens(), **settings)
