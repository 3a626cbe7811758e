"""Telling how far a long job is: in a bar on standard error, if that is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

Progress: TypeAlias = Callable[[int, float | None], None]  # Rows so far, and any known share done.


def no_progress(rows: int, fraction: float | None) -> None:
    """For a job that no one watches."""


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """The bar leaves no trace, and notes printed meanwhile appear above it."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("rows: {task.fields[rows]:,}"),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    ) as bar:
        task = bar.add_task(label, total=None, rows=0)

        def update(rows: int, fraction: float | None) -> None:
            bar.update(task, total=None if fraction is None else 1, completed=fraction, rows=rows)

        yield update
