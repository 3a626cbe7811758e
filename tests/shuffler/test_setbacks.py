"""A release on a full disk, and beside another shuffler on the same database."""

import time
from contextlib import suppress
from itertools import islice
from types import SimpleNamespace

import pytest
from collector.postgres import either_database
from shuffler.pair import CROWD, DAILY, rows, toml
from shuffler.test_release import DAY, EVERYONE, Killed, day

from deniable.collector import receiving, schema
from deniable.collector.errors import StorageError
from deniable.shuffler import freezing

PILES = freezing._piles


def after_the_first_pile(monkeypatch, interrupt):
    def piles(*arguments):
        each = PILES(*arguments)
        yield from islice(each, 1)
        interrupt()
        yield from each

    monkeypatch.setattr(freezing, "_piles", piles)


@pytest.mark.parametrize("error", [StorageError("database or disk is full"), Killed()])
def test_attempts_at_mixing_that_fail_do_not_pile_up(pair, monkeypatch, error):
    def fail():
        raise error

    both = pair()
    both.fill()
    both.close()
    after_the_first_pile(monkeypatch, fail)
    for _ in range(3):
        with suppress(Killed):
            both.finish()
    assert len(rows(both.at_shuffler, schema.parts)) == 1
    monkeypatch.setattr(freezing, "_piles", PILES)
    both.finish()
    assert both.counted() == EVERYONE


@either_database
@pytest.mark.parametrize("does_other_finish", [True, False])
def test_two_shufflers_that_mix_at_once_freeze_one_whole_batch(
    pair, monkeypatch, does_other_finish
):
    def other_fails():
        monkeypatch.setattr(freezing, "_piles", PILES)
        raise Killed

    def other_starts():
        after_the_first_pile(monkeypatch, (lambda: None) if does_other_finish else other_fails)
        with suppress(Killed):
            freezing.freeze(both.at_shuffler, both.stored, 0, CROWD)

    both = pair()
    both.fill()
    both.close()
    after_the_first_pile(monkeypatch, other_starts)
    both.releaser.advance(time.time())
    (batch,) = rows(both.at_shuffler, schema.batches)
    own = [part.number for part in rows(both.at_shuffler, schema.parts) if part.batch == batch.id]
    assert (batch.state, sorted(own)) == ("frozen", [0, 1])
    both.finish()
    assert (both.counted(), rows(both.at_shuffler, schema.parts)) == (EVERYONE, [])


def test_a_shuffler_leaves_an_edition_that_it_lacks_to_the_one_that_has_it(pair):
    both = pair(toml(DAILY))
    both.fill(round=day(-1))
    older = both.releaser
    both.start(toml(DAILY), toml(DAILY + "\nedition = 2", categories=100))
    both.fill(round=day(-1))
    while any(older.advance(time.time() + DAY)):
        pass
    assert both.batches() == ["delivered", "sending"]
    both.finish()
    assert both.counted(day(-1), 1) == both.counted(day(-1), 2) == EVERYONE


def test_a_last_part_that_is_sent_again_while_it_is_counted_counts_once(pair, monkeypatch):
    count = receiving._count

    def overtaken(database, *arguments):
        def writing():
            count(database, *arguments)
            return database.writing()

        count(SimpleNamespace(reading=database.reading, writing=writing), *arguments)

    monkeypatch.setattr(receiving, "_count", overtaken)
    both = pair()
    both.fill()
    both.close()
    both.finish()
    assert (both.counted(), both.batches()) == (EVERYONE, ["delivered"])
