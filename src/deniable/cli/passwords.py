"""Keeping a database's password out of every command's errors."""

import re
from typing import Any

from typer.core import TyperGroup

from deniable.device.errors import DeniableError, printable_message
from deniable.system.connection_strings import hide_secrets


class DiscreetGroup(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """Any message may quote an argument, and a database may be given where none belongs."""
        given = ctx.meta["given"]
        try:
            return super().invoke(ctx)
        except (DeniableError, OSError) as error:
            if (safe := hide_secrets(str(error), given)) != str(error):
                raise DeniableError(safe) from None
            raise
        except Exception as error:
            if hasattr(error, "message"):  # A usage error, whose class depends on Typer's version.
                error.message = printable_message(hide_secrets(error.message, given))
            raise

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["given"] = [re.sub(r"^--[\w-]+=", "", word) for word in args]
        return super().parse_args(ctx, args)
