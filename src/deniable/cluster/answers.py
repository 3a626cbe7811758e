"""Work on true answers, a partition to a task."""

import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from deniable.bulk.randomness import RandomSource
from deniable.cluster.partitions import Stretch, batches_of, files_of, is_frame, partitions_of
from deniable.cluster.scheduling import Done, connected
from deniable.device.errors import AnswerError, InvalidValueError
from deniable.device.exact import whole_number
from deniable.reports.randomizing import (
    Piece,
    Prepared,
    Randomizer,
    publish,
    refuse_reports,
    refuse_to_replace,
)
from deniable.reports.writer import group_rows
from deniable.survey.preparing import prepare_columns
from deniable.survey.responses import needs_memory, round_of
from deniable.survey.survey import Survey
from deniable.system.paths import protect_inputs
from deniable.system.progress import Progress, no_progress
from deniable.system.storage import PathLike
from deniable.tables import Batch, Expected, ReadOptions
from deniable.tables.answers import prepared_batches

Result = TypeVar("Result")

_MOST_NOTES = 10


def randomize(
    table: Any,
    survey: Survey | PathLike,
    output: PathLike,
    *,
    keep: str | Iterable[str] = (),
    force: bool = False,
    scheduler: Any = None,
    insecure_seed: int | None = None,
) -> int:
    """Randomize a Dask DataFrame or Parquet paths into one report file, and return its rows.

    The file holds one report for each person, in order, even if workers die on the way. It
    appears only once every answer has been checked. `scheduler` is an address or a Dask client;
    the default is the current client, or else this machine's threads. The reports of a survey
    with a shuffler are mixed on this machine, so there a row is not a person.
    """
    inputs = [] if is_frame(table) else files_of(table)
    if not isinstance(survey, Survey):
        protect_inputs(output, [survey])
        survey = Survey.load(survey)
    protect_inputs(output, inputs)
    refuse_reports(inputs)
    refuse_to_replace(output, force, "force=True")
    kept = [keep] if isinstance(keep, str) else list(keep)
    randomizer = Randomizer(survey, kept, round_of(survey, None))
    with closing(
        randomized_pieces(scheduler, inputs or table, randomizer, insecure_seed)
    ) as pieces:
        warn = partial(warnings.warn, stacklevel=3)
        return publish(pieces, survey, output, force, RandomSource(insecure_seed), warn)


def randomized_pieces(
    scheduler: Any,
    table: Any,
    randomizer: Randomizer,
    insecure_seed: int | None,
    options: ReadOptions | None = None,
    note: Callable[[str], None] | None = None,
) -> Generator[Piece]:
    """Reports in the order of the rows. Messages quote cells only for a command, with `note`."""
    if needs_memory(randomizer.survey):
        raise InvalidValueError(
            "A repeated question needs a memory, which is a file on one machine. "
            "Use `deniable randomize --memory`, with no scheduler."
        )
    # A partition's reports travel in one piece, so wide ones need fewer rows.
    most_rows = group_rows(randomizer.survey, len(randomizer.keep))
    partitions = partitions_of(table, *_wanted(randomizer), most_rows)
    work = partial(_randomize, randomizer, _checked(insecure_seed), options, note is not None)
    told = 0
    with connected(scheduler) as cluster:
        for done, (pieces, notes) in enumerate(cluster.in_order(work, partitions), 1):
            for message in notes:
                told += 1
                if note is not None and told <= _MOST_NOTES:
                    note(f"Partition {done} of {len(partitions)}, {message}")
            for piece in pieces:
                yield replace(piece, progress=done / len(partitions))
    if note is not None and told > _MOST_NOTES:
        note(f"{told - _MOST_NOTES:,} more such notes are not shown.")


def reduce_table(
    scheduler: Any,
    path: PathLike,
    work: Callable[..., Result],
    merge: Callable[[Result, Result], Result],
    insecure_seed: int | None = None,
    progress: Progress = no_progress,
) -> Result:
    """Merge `work(file, random source, row_groups=...)` over parts of Parquet files, in a tree.

    Each partition has a source of its own. `merge` must leave its arguments as they are, because
    Dask may use them again.
    """
    task = partial(_work_on, work, _checked(insecure_seed))
    with connected(scheduler) as cluster:
        return cluster.reduce(task, partitions_of(path), merge, progress)


def _work_on(work: Callable[..., Any], seed: int | None, stretch: Stretch, index: int) -> Done:
    return Done(work(stretch.path, _source(seed, index), row_groups=stretch.groups), stretch.rows)


def _randomize(
    randomizer: Randomizer,
    seed: int | None,
    options: ReadOptions | None,
    quoting: bool,
    partition: Any,
    index: int,
) -> Done:
    name = str(partition.path) if isinstance(partition, Stretch) else f"Partition {index}"
    survey = randomizer.survey
    notes: list[str] = []
    batches: Iterator[tuple[Prepared, Batch]]
    if quoting:
        batches = prepared_batches(
            partition.path,
            survey.questions,
            options,
            keep=randomizer.other_columns,
            note=notes.append,
            row_groups=partition.groups,
        )
    else:
        read = batches_of(partition, *_wanted(randomizer))
        batches = ((_prepared(survey, batch, name), batch) for batch in read)
    pieces = list(randomizer.pieces(batches, _source(seed, index), name))
    rows = sum(len(piece.reports) for piece in pieces)
    return Done((pieces, notes), rows, sum(map(_size, pieces)))


def _prepared(survey: Survey, batch: Batch, name: str) -> Prepared:
    """A library's error gives a bad answer's place, and never the answer."""
    try:
        return prepare_columns(survey.questions, lambda question: batch.column(question.column))
    except AnswerError as error:
        raise InvalidValueError(
            f"{name}, {batch.place(error.position)}: "
            f"The answer to {error.question!r} {error.problem}. {error.fix}"
        ) from None


def _wanted(randomizer: Randomizer) -> tuple[list[str], list[Expected]]:
    """The columns to read, and what the questions look for in theirs."""
    expected = [*map(Expected.of, randomizer.survey.questions.values())]
    return [*(each.column for each in expected), *randomizer.other_columns], expected


def _checked(seed: int | None) -> int | None:
    return None if seed is None else whole_number(seed, "insecure_seed", 0)


def _source(seed: int | None, index: int) -> RandomSource:
    """Keyed on the worker. With a seed too, no two partitions share noise."""
    return RandomSource(None if seed is None else seed << 32 | index)


def _size(piece: Piece) -> int:
    arrays = [*(r.data for r in piece.reports.by_question.values()), *piece.reports.kept.values()]
    return sum(array.nbytes for array in arrays)
