"""Keeping a database's password out of every command's errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from typer.core import TyperGroup

from deniable.device.errors import DeniableError, printable_message
from deniable.system.connection_strings import hide_secrets


class DiscreetGroup(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["given"] = [re.sub(r"^--[\w-]+=", "", word) for word in args]
        with _discreet(ctx.meta["given"]):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with _discreet(ctx.meta["given"]):
            return super().invoke(ctx)


@contextmanager
def _discreet(given: list[str]) -> Iterator[None]:
    """Any message may quote an argument, and a database may be given where none belongs."""
    try:
        yield
    except (DeniableError, OSError) as error:
        if (safe := hide_secrets(str(error), given)) != str(error):
            raise DeniableError(safe) from None
        raise
    except Exception as error:
        if hasattr(error, "message"):  # A usage error, whose class depends on Typer's version.
            error.message = printable_message(hide_secrets(error.message, given))
        raise
