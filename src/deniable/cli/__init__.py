"""The `deniable` command. Each subcommand is the function `command` in the module of its name.

Those modules import the library inside that function, so `--help` starts quickly.
"""

import importlib
import io
import signal
import sys
import warnings
from contextlib import suppress
from typing import Annotated, Any

import typer

from deniable.cli.flags import StrictCommand
from deniable.cli.output import note
from deniable.cli.passwords import DiscreetGroup
from deniable.device.errors import DeniableError
from deniable.render.catalogue import say
from deniable.version import __version__

COMMANDS = (
    "demo",
    "simulate",
    "plan",
    "init",
    "describe",
    "audit",
    "randomize",
    "import",
    "estimate",
    "export",
    "serve",
    "shuffle",
    "bundle",
    "analyze",
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"deniable {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Ask a sensitive question of many people and learn only the totals.

    Start with `deniable demo`.
    """


def build_app() -> typer.Typer:
    app = typer.Typer(
        cls=DiscreetGroup,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,  # Its tracebacks can show variables that hold answers.
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for name in COMMANDS:
        module = importlib.import_module(f"deniable.cli.{name}")
        app.command(name, cls=StrictCommand)(module.command)
    return app


def run(arguments: list[str] | None = None) -> int:
    """Run one command and return its exit status: 2 for bad input, with no traceback."""
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        try:
            try:
                build_app()(arguments, prog_name="deniable")
            finally:
                sys.stdout.flush()  # A full disk shows here at the latest.
        except BrokenPipeError:  # The reader has seen enough, as with `| head`.
            return 1
        except OSError as error:
            note(f"Error: {error}. Check that there is room, and that the path can be used.")
            return 2
        except MemoryError:
            note(say("commands.out_of_memory"))
            return 2
        except DeniableError as error:
            note(f"Error: {error}")
            return 2
        except SystemExit as stop:
            return int(stop.code or 0)
    return 0


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # Labels may be in any script, pipes in any locale.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Unwinding, as on Ctrl-C, lets half-written files be removed.
    for name in ("SIGTERM", "SIGHUP"):
        ending = getattr(signal, name, None)
        if ending is not None and signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, lambda number, frame: sys.exit(128 + number))
    status = run()
    with suppress(OSError):  # Already reported; Python would try again, and complain, at exit.
        sys.stdout.close()
    sys.exit(status)


def _show_warning(message: Any, *args: Any, **kwargs: Any) -> None:
    note(f"Warning: {message}")
