"""Moving large batches into `submissions`.

Ids are random, so each row that goes into a large table rewrites a page of its own. A large batch
goes to the small table `arrivals` instead. One sweep in the order of ids then moves many batches,
and writes each page once. A submission is always in exactly one of the two tables.
"""

from collections.abc import Iterator

from sqlalchemy import ColumnElement, Delete, Table, Update, delete, insert, select

from deniable.collector import schema
from deniable.collector.catalog import StoredSurvey
from deniable.collector.engines import Database

_LARGE_BATCH = 500  # A smaller one is cheap to store, and too small a crowd to be marked as recent.
_MOVED_AT_ONCE = 20_000
_CHANGED_AT_ONCE = 50_000


def table_for(count: int) -> Table:
    return schema.arrivals if count >= _LARGE_BATCH else schema.submissions


def settle(database: Database, stored: StoredSurvey) -> bool:
    """Sweep once, and say if there was anything to move."""
    moved = False
    for within in spans(database, stored, schema.arrivals, _MOVED_AT_ONCE):
        rows = select(schema.arrivals).where(*within).order_by(schema.arrivals.c.id)
        with database.writing() as connection:
            stored.lock(connection)
            connection.execute(
                insert(schema.submissions).from_select([*rows.selected_columns], rows)
            )
            connection.execute(delete(schema.arrivals).where(*within))
        moved = True
    return moved


def in_spans(
    database: Database, stored: StoredSurvey, table: Table, change: Delete | Update
) -> None:
    """Change a survey's rows in many short transactions."""
    for within in spans(database, stored, table, _CHANGED_AT_ONCE):
        with database.writing() as connection:
            stored.lock(connection)
            connection.execute(change.where(*within))


def spans(
    database: Database, stored: StoredSurvey, table: Table, size: int
) -> Iterator[list[ColumnElement[bool]]]:
    """Conditions that cut a survey's rows into short runs, so that no writer waits for long."""
    ids, ours = table.c.id, table.c.survey == stored.number
    first = select(ids).where(ours).order_by(ids).limit(1)
    with database.reading() as connection:
        start = connection.scalar(first)
    while start is not None:
        with database.reading() as connection:
            end = connection.scalar(first.where(ids >= start).offset(size))
        yield [ours, ids >= start, *([] if end is None else [ids < end])]
        start = end
