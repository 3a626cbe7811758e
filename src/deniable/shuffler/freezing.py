"""Mixing a batch once: each unit's reports in their own random order, stored in parts."""

import os
import tempfile
from collections.abc import Iterator
from typing import IO

import numpy as np
from sqlalchemy import Connection, delete, func, insert, select, update

from deniable.bulk.bits import Rows
from deniable.collector import arrivals, mixing, schema
from deniable.collector.catalog import StoredSurvey
from deniable.collector.engines import Database
from deniable.device.errors import DeniableError

_PART_REPORTS = 2000  # The collector opens a part within one request.
_PART_BYTES = 1 << 19  # In base64, this is within what a proxy takes by default.


def freeze(database: Database, stored: StoredSurvey, round: int, size: int) -> None:
    """What failed attempts left is cleared first, or each retry would take more of the disk.

    That can hit another shuffler's attempt. It then starts again without clearing, so one wins.
    """
    is_settled = _attempt(database, stored, round, size, clear=True)
    while not is_settled:
        is_settled = _attempt(database, stored, round, size, clear=False)


def _attempt(database: Database, stored: StoredSurvey, round: int, size: int, clear: bool) -> bool:
    """Nothing is sent before the last step, which names this attempt's parts as the batch."""
    key, attempt, number = stored.key_of(round), os.urandom(16).hex(), 0
    for unit, rows in _piles(database, stored, round, size):
        if clear and number == 0:
            with database.writing() as connection:
                if _is_mixing(connection, stored, round):
                    connection.execute(delete(schema.parts).filter_by(**key))
        step = max(1, min(_PART_REPORTS, _PART_BYTES // rows.shape[1]))
        with database.writing() as connection:
            for start in range(0, len(rows), step):
                part = rows[start : start + step]
                row = insert(schema.parts).values(**key, batch=attempt, number=number, unit=unit)
                connection.execute(row.values(n=len(part), reports=part.tobytes()))
                number += 1
    own = key | {"batch": attempt}
    kept = select(func.count()).select_from(schema.parts).filter_by(**own)
    with database.writing() as connection:
        is_mixing = _is_mixing(connection, stored, round)
        if is_mixing and connection.scalar(kept) == number:
            change = update(schema.batches).filter_by(**key)
            connection.execute(change.values(state="frozen", id=attempt, parts=number))
            return True
        connection.execute(delete(schema.parts).filter_by(**own))
        return not is_mixing


def _is_mixing(connection: Connection, stored: StoredSurvey, round: int) -> bool:
    """The answer holds until the transaction ends."""
    stored.lock(connection)
    state = select(schema.batches.c.state).filter_by(**stored.key_of(round))
    return connection.scalar(state) == "mixing"


def erase_submissions(database: Database, stored: StoredSurvey, round: int, keep_ids: bool) -> None:
    """Erase all that ties a report to another. With its id kept, a late retry is acknowledged."""
    # Rows only ever move from the first table to the second, so none slips past.
    for table in (schema.arrivals, schema.submissions, schema.encs):
        is_emptied = keep_ids and "record" in table.c
        change = update(table).values(record=b"") if is_emptied else delete(table)
        change = change.where(stored.rows_in(table), table.c.round == round)
        arrivals.in_spans(database, stored, table, change)


def _piles(
    database: Database, stored: StoredSurvey, round: int, size: int
) -> Iterator[tuple[str, Rows]]:
    """Blocks of each unit's pile in turn. The database is read once, into a file of columns."""
    layout, done = stored.layout, 0
    with tempfile.TemporaryFile() as columns:
        for page in mixing.pages(database.reading, stored, [round]):
            records = layout.rows(b"".join([row.record for row in page]))
            for span in layout.spans.values():
                columns.seek(span.start * size + (span.stop - span.start) * done)
                columns.write(records[:, span].tobytes())
            done += len(records)
        if done != size:
            raise DeniableError(
                f"The database holds {done:,} of this batch's {size:,} submissions."
            )
        for unit, span in layout.spans.items():
            columns.seek(span.start * size)
            width = span.stop - span.start
            for rows in mixing.mixed(_blocks(columns, size, width), size, width):
                if rows is not None:
                    yield unit, rows


def _blocks(file: IO[bytes], count: int, width: int) -> Iterator[Rows]:
    step = mixing.rows_at_once(width)
    for start in range(0, count, step):
        yield np.frombuffer(file.read(min(step, count - start) * width), np.uint8).reshape(
            -1, width
        )
