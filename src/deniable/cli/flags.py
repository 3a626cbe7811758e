"""Flags that a command only hands on to the library, so that it need not list them again."""

import copy
import functools
import inspect
import warnings
from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

import typer
from typer.core import TyperCommand

from deniable.device.errors import InvalidValueError

Command: TypeAlias = Callable[..., None]
Keywords: TypeAlias = dict[str, Any]


class StrictCommand(TyperCommand):
    """The parser keeps only the last value of a flag that takes one. That must not be silent.

    A script may override a setting in this way. A second column, though, is a wish not granted.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        probe = copy.copy(self)
        probe.params = [copy.copy(param) for param in self.params]
        single = [each for each in probe.params if each.opts[0][0] == "-" and not each.multiple]
        for option in single:
            option.multiple = True
        given, _, _ = probe.make_parser(ctx).parse_args(list(args))
        for option in single:
            if len(set(given.get(str(option.name), ()))) > 1:
                # Without the values, since one may hold a password.
                problem = f"{option.opts[0]} takes one value, and was given more than once."
                if option.metavar == "COLUMN":
                    raise InvalidValueError(f"{problem} Run the command once for each.")
                warnings.warn(f"{problem} Only the last counts.", stacklevel=1)
        rest = super().parse_args(ctx, args)
        for param in self.params:
            if param.multiple and (values := ctx.params.get(param.name)):
                ctx.params[param.name] = tuple(dict.fromkeys(values))
        return rest


def flag(
    name: str,
    kind: Any,
    help: str,
    metavar: str | None = None,
    panel: str | None = None,
    *,
    default: Any = None,
    spelt: str | None = None,
    **more: Any,
) -> inspect.Parameter:
    """The flag for the library's keyword `name`. `more` is for `typer.Option`."""
    spelt = spelt or f"--{name.replace('_', '-')}"
    more.setdefault("show_default", default not in (None, ()))
    option = typer.Option(spelt, help=help, metavar=metavar, rich_help_panel=panel, **more)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if kind is bool else default,
        annotation=Annotated[kind, option],
    )


def gathering(
    name: str, *flags: inspect.Parameter, into: Callable[..., Any] = dict
) -> Callable[[Command], Command]:
    """Show these flags in place of a command's parameter `name`, which gets all their values."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(**given: Any) -> None:
            gathered = into(**{entry.name: given.pop(entry.name) for entry in flags})
            command(**given, **{name: gathered})

        shown: list[inspect.Parameter] = []
        for own in inspect.signature(command).parameters.values():
            shown += flags if own.name == name else [own.replace(kind=own.KEYWORD_ONLY)]
        wrapper.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
        return wrapper

    return decorate


# The flags of every command that reads a table of answers.
_flag = functools.partial(flag, panel="Reading the file (rarely needed)")

_READ_FLAGS = (
    _flag("no_header", bool, "There is no header row; the columns are 1, 2, ..."),
    _flag("skip_rows", int, "The table starts after this many lines.", "N"),
    _flag("header_rows", int, "The header takes this many rows; the first has the names.", "N"),
    _flag("no_footer", bool, "Read last rows that look like totals or notes as answers."),
    _flag("blank_rows", str, "Skip blank rows, or read them as missing answers.", "skip|missing"),
    _flag("pad_rows", bool, "Read short rows as ending in empty cells."),
    _flag("separator", str, "What separates the cells: a character, tab or space.", "MARK"),
    _flag("encoding", str, "The text's encoding, such as windows-1252 or shift_jis.", "NAME"),
    _flag("decimal", str, "The decimal mark: a point or a comma.", "MARK"),
    _flag("sheet", str, "The workbook's sheet, by name or number.", "NAME"),
    _flag("no_labels", bool, "Read an SPSS or Stata file's codes, not their labels."),
    _flag("as_is", bool, "Read a row as one person, a question from one column, cells literally."),
    _flag("ticks", str, "Ticks are a flag for each option, or joined by spaces.", "flags|spaces"),
)


def _read_options(**fields: Any) -> Any:
    from deniable.tables import ReadOptions

    return ReadOptions(**fields)


with_read_options = gathering("read_options", *_READ_FLAGS, into=_read_options)
