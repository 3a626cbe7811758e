"""Stored submissions in a fresh random order, with bounded memory."""

import tempfile
import time
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from deniable.bulk.bits import Rows
from deniable.collector import mixing, rounds, tallies
from deniable.collector.catalog import StoredSurvey
from deniable.collector.engines import Database
from deniable.collector.errors import Refusal
from deniable.collector.pacing import Steps
from deniable.device.errors import DeniableError, counted, listing
from deniable.survey.responses import SurveyReports

_MOST_NAMED = 100  # In a header. nginx fails a response whose headers pass 4 KiB.
_ROUND = np.dtype("<i4")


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
    if stored.survey.shuffler:
        raise Refusal(
            "withheld",
            "This survey has a shuffler, so the collector keeps only each question's counts: "
            "there are no submissions to export or analyze, and no link between questions. Use "
            "its results or `deniable estimate`. Comparing groups takes tables in the survey file.",
        )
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
    for page in mixing.pages(reading, stored, [round]):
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
    reading: mixing.Reading, stored: StoredSurvey, sizes: Mapping[int, int]
) -> Generator[Rows | None, None, None]:
    def blocks() -> Iterator[Rows]:
        for page in mixing.pages(reading, stored, sizes):
            records = stored.layout.rows(b"".join([row[0] for row in page]))
            numbers = np.array([row[1] for row in page], _ROUND)
            yield np.hstack([records, numbers.view(np.uint8).reshape(len(page), -1)])

    return mixing.mixed(blocks(), sum(sizes.values()), stored.layout.width + _ROUND.itemsize)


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
