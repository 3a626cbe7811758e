from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from collector.postgres import either_database
from collector.samples import as_submissions, contents, toml
from sqlalchemy import event, func, select

from deniable.collector import arrivals, export, intake, mixing, schema, tallies
from deniable.collector.database import read_submissions
from deniable.collector.engines import open_database
from deniable.collector.submissions import Batch
from deniable.collector.upkeep import upkeep


@pytest.fixture
def collector(start, monkeypatch):
    """Three submissions are in their place, and twenty wait. A sweep moves six at a time."""
    monkeypatch.setattr(arrivals, "_LARGE_BATCH", 10)
    monkeypatch.setattr(arrivals, "_MOVED_AT_ONCE", 6)
    collector = start(toml())
    collector.sent = collector.new(23)
    collector.send(collector.sent[:3])
    collector.send(collector.sent[3:])
    return collector


def placed_and_waiting(collector):
    with collector.database.reading() as connection:
        tables = schema.submissions, schema.arrivals
        return [connection.scalar(select(func.count()).select_from(table)) for table in tables]


@either_database
def test_a_sweep_that_stops_halfway_loses_and_repeats_nothing(collector, location):
    deletions = []

    @event.listens_for(collector.database._engine, "before_cursor_execute")
    def stop_between_copying_and_deleting(connection, cursor, statement, *rest):
        if statement.startswith("DELETE FROM arrivals"):
            deletions.append(statement)
            if len(deletions) == 2:
                raise InterruptedError

    def assert_all_count_once(expected):
        assert placed_and_waiting(collector) == expected
        assert collector.send(collector.sent).json() == {"accepted": 0, "duplicates": 23}
        held = as_submissions(read_submissions(location))
        assert sorted(contents(held)) == sorted(contents(collector.sent))

    assert_all_count_once([3, 20])
    with pytest.raises(InterruptedError):
        arrivals.settle(collector.database, collector.stored)
    assert_all_count_once([9, 14])
    with upkeep(collector.database, [collector.stored]):
        pass
    assert_all_count_once([23, 0])


def test_a_reader_gets_each_row_once_although_a_sweep_overtakes_it(collector, monkeypatch):
    monkeypatch.setattr(mixing, "_HEAP_BYTES", 5000)
    pages = export.submissions_of(collector.database, collector.stored, 0)
    held = as_submissions(next(pages))
    assert len(held) < 10
    assert arrivals.settle(collector.database, collector.stored)
    held += [each for page in pages for each in as_submissions(page)]
    assert sorted(contents(held)) == sorted(contents(collector.sent))


@either_database
def test_workers_that_store_the_same_ids_and_sweep_count_each_once(collector, location):
    stored = collector.stored
    with collector.database.reading() as connection:
        record = connection.scalar(select(schema.arrivals.c.record))
    ids = [bytes([place * 37 % 256]) * 16 for place in range(60)]

    def work(size):
        """Batches of 4 go straight to their place, and larger ones wait."""
        accepted = 0
        with open_database(location) as database:
            for first in range(0, len(ids), size):
                batch = Batch(ids[first : first + size], [record] * size, *[[None] * size] * 2)
                accepted += intake.store(database, stored, [batch], 0)[0].accepted
                arrivals.settle(database, stored)
        return accepted

    with ThreadPoolExecutor() as workers:
        assert sum(workers.map(work, [4, 12, 20, 30])) == 60
    assert placed_and_waiting(collector) == [83, 0]
    with collector.database.reading() as connection:
        assert tallies.respondents(connection, stored)[0] == 83


def test_a_sweep_leaves_no_copy_that_marks_a_submission_as_recent(collector, location):
    with collector.database.reading() as connection:
        ids = connection.scalars(select(schema.arrivals.c.id)).all()
    assert arrivals.settle(collector.database, collector.stored)
    assert collector.database.forget_order()
    held = Path(location).read_bytes() + Path(f"{location}-wal").read_bytes()
    assert [held.count(id) for id in ids] == [1] * 20
