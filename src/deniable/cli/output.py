"""How commands print: results to standard output, everything else to standard error."""

import sys
from enum import StrEnum
from typing import Annotated, Any

import typer

from deniable.device.errors import printable_message
from deniable.render import formats, writers
from deniable.render.display import MOST_PRINTED, remarks_of


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"


FormatOption = Annotated[Format, typer.Option("--format", help="How to print the results.")]


def note(message: str) -> None:
    """Tell the user something that is not a result."""
    print(printable_message(message), file=sys.stderr, flush=True)


def print_result(result: Any, form: Format) -> None:
    """Print an object that has a readable `repr`, `to_dict()` and, for CSV, `as_rows()`."""
    from deniable.results.model import Results

    if isinstance(result, Results):
        _print_results(result, form)
    elif form is Format.json:
        writers.write_json(result.to_dict(), sys.stdout)
    elif form is Format.csv:
        writers.write_csv(result.as_rows, sys.stdout)
    else:
        print(result)


def _print_results(results: Any, form: Format) -> None:
    """A group at a time. Warnings are also the last thing said, so that none scrolls away."""
    from deniable.results.model import lazy_document

    document = lazy_document(results, MOST_PRINTED if form is Format.table else None)
    notes: list[str] = []
    if form is Format.json:
        writers.write_json(document, sys.stdout)
    elif form is Format.csv:
        writers.write_csv(lambda: formats.results_rows(document), sys.stdout)
        notes += formats.results_notes(document, remarks_of)
    else:
        for place, table in enumerate(formats.results_tables(document)):
            print("\n" * (place > 0) + table.text())
    sys.stdout.flush()
    for line in [*notes, *formats.results_warnings(lazy_document(results, MOST_PRINTED))]:
        note(line)
