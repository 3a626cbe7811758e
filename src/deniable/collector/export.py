"""Stored submissions in a fresh random order, with bounded memory."""

import tempfile
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from deniable.bulk.bits import Rows
from deniable.bulk.randomness import RandomSource
from deniable.bulk.sampling import uniform
from deniable.collector import rounds, tallies
from deniable.collector.catalog import StoredSurvey
from deniable.collector.engines import Database
from deniable.collector.errors import Refusal
from deniable.collector.pacing import Steps
from deniable.device.errors import DeniableError, counted, listing
from deniable.survey.responses import SurveyReports

_PILE_BYTES = 32 << 20  # With what it takes to shuffle them.
_MOST_PILES = 200  # Each is an open file.
_SHUFFLE_OVERHEAD = 32
_MOST_NAMED = 100  # In a header. nginx fails a response whose headers pass 4 KiB.
_ROUND = np.dtype("<i4")
_Reading = Callable[[], AbstractContextManager[Connection]]


class Export(NamedTuple):
    headers: dict[str, str]
    chunks: Iterator[bytes]


def export_file(
    database: Database, stored: StoredSurvey, round_name: str | None, edition: int | None = None
) -> Steps[Export]:
    """A report file to download, of one edition: one round, or each that has enough respondents.

    The file is whole before its first byte is sent, so a failure gets an error and not half of it.
    """
    least = stored.settings.min_respondents
    with database.reading() as connection:
        stored = one_edition(connection, stored, round_name, edition)
        kept = kept_rounds(connection, stored, round_name)
        omitted = [] if round_name else sorted(left_out(connection, stored))
    sizes = {round: size for round, size in kept.items() if size >= least}
    if not sizes:
        needed = counted(max(least, 1), "submission")
        of = f" of edition {stored.survey.edition}" if len(stored.editions) > 1 else ""
        raise Refusal("withheld", f"An export{of} needs at least {needed}.")
    try:
        folder = tempfile.TemporaryDirectory(prefix="deniable-export-")
        path = Path(folder.name, "reports.parquet")
        try:
            yield from _write(database, stored, sizes, path)
        except BaseException:
            folder.cleanup()
            raise
    except (OSError, DeniableError) as error:
        if isinstance(error, OSError) or isinstance(error.__cause__, OSError):
            raise Refusal(
                "overloaded", "The collector's temporary folder has no room for this export."
            ) from None
        raise

    def chunks() -> Iterator[bytes]:
        with folder, path.open("rb") as file:
            while chunk := file.read(1 << 20):
                yield chunk

    of_edition = f"edition-{stored.survey.edition}" if len(stored.editions) > 1 else None
    name = "-".join(filter(None, [stored.survey.id, of_edition, round_name]))
    headers = {
        "Content-Length": str(path.stat().st_size),
        "Content-Disposition": f'attachment; filename="{name}.parquet"',
    }
    if names := [str(rounds.name_of(stored, round)) for round in omitted]:
        earlier = ["..."] if len(names) > _MOST_NAMED else []
        headers["Deniable-Rounds-Left-Out"] = ", ".join(earlier + names[-_MOST_NAMED:])
    return Export(headers, chunks())


def one_edition(
    connection: Connection, stored: StoredSurvey, round_name: str | None, edition: int | None
) -> StoredSurvey:
    """The edition that was asked for, or else the only one that has submissions to give."""
    if edition is not None:
        return stored.at(edition)
    held = [n for n in stored.editions if kept_rounds(connection, stored.at(n), round_name)]
    if len(held) > 1:
        raise Refusal(
            "invalid_request",
            f"There are reports of the editions {listing(held)}, and a file holds one edition. "
            f"Take each in turn, as with edition={held[-1]} (in a command, --edition {held[-1]}).",
        )
    return stored.at(held[0]) if held else stored


def left_out(connection: Connection, stored: StoredSurvey) -> dict[int, str]:
    """The rounds that have respondents and are not in this edition's export, each with why."""
    dropped = rounds.listed(connection, stored)
    return {
        round: "dropped" if dropped[round] else "small"
        for round, size in tallies.sizes_of(connection, stored).items()
        if dropped[round] or size < stored.settings.min_respondents
    }


def _write(
    database: Database, stored: StoredSurvey, sizes: Mapping[int, int], path: Path
) -> Steps[None]:
    from deniable.reports.writer import ReportWriter

    reading = partial(_while_kept, database, stored, sizes)
    with (
        ReportWriter(path, stored.survey, sources=sources(stored, sizes)) as writer,
        closing(_shuffling(reading, stored, sizes)) as blocks,
    ):
        for rows in blocks:
            if rows is not None:
                writer.write(as_submissions(stored, rows, sizes))
            yield


def submissions_of(database: Database, stored: StoredSurvey, round: int) -> Iterator[SurveyReports]:
    """One edition's submissions of a round in small batches, for counting: not shuffled."""
    reading, layout = partial(_while_kept, database, stored, [round]), stored.layout
    at_once = _PILE_BYTES // 32 // (layout.width + _SHUFFLE_OVERHEAD)
    for page in _pages(reading, stored, [round], max(1, at_once)):
        yield layout.unpack(layout.rows(b"".join(row.record for row in page)))


@contextmanager
def _while_kept(
    database: Database, stored: StoredSurvey, wanted: Iterable[int]
) -> Iterator[Connection]:
    # One snapshot, held through every rest, would make the journal grow with all that arrives.
    with database.reading() as connection:
        require_kept(connection, stored, wanted)
        yield connection


def kept_rounds(connection: Connection, stored: StoredSurvey, name: str | None) -> dict[int, int]:
    """This edition's submissions in the named round, or in each round that still has any."""
    stored.is_closed(connection)
    sizes = tallies.sizes_of(connection, stored)
    if name is None:
        dropped = rounds.listed(connection, stored)
        return {round: size for round, size in sizes.items() if not dropped[round]}
    round = rounds.named(connection, stored, name, time.time())
    require_kept(connection, stored, [round])
    return {round: sizes[round]} if sizes[round] else {}


def require_kept(connection: Connection, stored: StoredSurvey, wanted: Iterable[int]) -> None:
    for round in filter(rounds.listed(connection, stored).get, wanted):
        name = rounds.name_of(stored, round)
        raise Refusal(
            "round_closed",
            f"The submissions of round {name} were dropped after retain_days, so it has no "
            "export and no results by group. Its results remain.",
        )


def sources(stored: StoredSurvey, sizes: Mapping[int, int]) -> frozenset[str]:
    return frozenset(map(stored.source_of, sizes))


def shuffled(
    connection: Connection, stored: StoredSurvey, sizes: Mapping[int, int]
) -> Iterator[Rows]:
    """Blocks of rows, each a record and then its round, in a uniformly random order."""
    blocks = _shuffling(lambda: nullcontext(connection), stored, sizes)
    return (rows for rows in blocks if rows is not None)


def _shuffling(
    reading: _Reading, stored: StoredSurvey, sizes: Mapping[int, int]
) -> Generator[Rows | None, None, None]:
    """Deal each row to a random pile on disk, then yield each pile, shuffled in memory.

    While it deals it yields None, so that its caller can rest.
    """
    width = stored.layout.width + _ROUND.itemsize
    at_once = max(1, _PILE_BYTES // (width + _SHUFFLE_OVERHEAD))
    count = min(sum(sizes.values()) // at_once + 1, _MOST_PILES)
    source = RandomSource()
    with ExitStack() as stack:
        piles = [stack.enter_context(tempfile.TemporaryFile()) for _ in range(count)]
        for part in _pages(reading, stored, sizes, max(1, at_once // 32)):
            records = stored.layout.rows(b"".join([row[0] for row in part]))
            numbers = np.array([row[1] for row in part], _ROUND)
            rows = np.hstack([records, numbers.view(np.uint8).reshape(len(part), -1)])
            dealt = uniform(source, count, len(rows))
            for place, pile in enumerate(piles):
                pile.write(rows[dealt == place].tobytes())
            yield None
        for pile in piles:
            pile.seek(0)
            rows = np.frombuffer(pile.read(), np.uint8).reshape(-1, width)
            yield rows[_permutation(source, len(rows))]


def _pages(
    reading: _Reading, stored: StoredSurvey, wanted: Iterable[int], size: int
) -> Iterator[Sequence[Any]]:
    """Each submission's record and round, once, in the order of their ids."""
    last = b""
    while True:
        parts = [
            select(table.c.record, table.c.round, table.c.id)
            .where(stored.rows_in(table), table.c.round.in_(wanted), table.c.id > last)
            .order_by(table.c.id)
            .limit(size)
            for table in stored.submission_tables
        ]
        with reading() as connection:
            rows = [row for part in parts for row in connection.execute(part)]
        page = sorted(rows, key=itemgetter(2))[:size]
        if not page:
            return
        yield page
        last = page[-1].id


def as_submissions(stored: StoredSurvey, rows: Rows, sizes: Mapping[int, int]) -> SurveyReports:
    """Rows from `shuffled`. A survey with rounds gets the column `round`."""
    width = stored.layout.width
    order = sorted(sizes)
    names = np.array([rounds.name_of(stored, round) for round in order], object)
    only = names[0] if len(names) == 1 else None
    submissions = stored.layout.unpack(rows[:, :width], only, sources(stored, sizes))
    if stored.settings.rounds is None:
        return submissions
    numbers = np.ascontiguousarray(rows[:, width:]).view(_ROUND).ravel()
    return replace(submissions, kept={"round": names[np.searchsorted(order, numbers)]})


def _permutation(source: RandomSource, count: int) -> NDArray[np.intp]:
    """Sorting by random keys is exactly uniform, given that no two are equal."""
    while True:
        keys = source.draw(count, np.uint64)
        order = keys.argsort()
        if np.diff(keys[order]).all():
            return order
