"""Running tallies.

A tally can be millions of integers, so a submission does not rewrite it. Its record is copied to
`pending`, and a fold later moves many at once. Every submission is in exactly one of the two, so
a reader who adds them within one snapshot gets exact sums, however many submissions there are.
"""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
from sqlalchemy import Connection, delete, func, insert, select, update

from deniable.collector import rounds, schema
from deniable.collector.catalog import StoredSurvey
from deniable.collector.engines import Database
from deniable.mechanisms.reports import Origin
from deniable.mechanisms.tally import Tally, trusted_tally, with_origin

_COUNT = np.dtype("<i8")
_FOLD_BYTES = 16 << 20
_FOLD_ROWS = 5_000
_PENDING, _TALLIES = schema.pending.c, schema.tallies.c


def read_editions(
    connection: Connection, stored: StoredSurvey, round: int
) -> dict[int, dict[str, Tally]]:
    """One round's tallies for every edition, oldest first. Some may be empty."""
    return {edition: read(connection, stored.at(edition), round) for edition in stored.editions}


def read(connection: Connection, stored: StoredSurvey, round: int) -> dict[str, Tally]:
    """The tally of every question of one edition in one round, in the survey's order."""
    waiting = connection.scalars(stored.select_in_round(_PENDING.records), {"round": round})
    tallies = _aggregate(stored, waiting)
    for name, tally in _folded(connection, stored, round).items():
        tallies[name] += tally
    label, sources = rounds.name_of(stored, round), frozenset([stored.source_of(round)])
    return {
        name: with_origin(tally, Origin(round=label, question=name, sources=sources))
        for name, tally in tallies.items()
    }


def respondents(connection: Connection, stored: StoredSurvey) -> Counter[int]:
    """The number of submissions in each round, to all editions, dropped ones included."""
    return sum(edition_sizes(connection, stored).values(), Counter())


def edition_sizes(connection: Connection, stored: StoredSurvey) -> dict[int, Counter[int]]:
    """The same for each edition, oldest first."""
    return {edition: sizes_of(connection, stored.at(edition)) for edition in stored.editions}


def sizes_of(connection: Connection, stored: StoredSurvey) -> Counter[int]:
    """The same for the edition in `stored.survey`."""
    # A unit that is always sent has every submission in its tally. Otherwise each is in just one.
    combine = func.max if stored.survey.always_sent else func.sum
    result: Counter[int] = Counter()
    for table, total in ((schema.tallies, combine), (schema.pending, func.sum)):
        query = select(table.c.round, total(table.c.n)).where(stored.rows_in(table))
        for round, n in connection.execute(query.group_by(table.c.round)):
            result[round] += int(n)
    return result


def fold(database: Database, stored: StoredSurvey) -> bool:
    """Move what is pending now into the tallies, in bounded steps. Say if there was any."""
    folded = [_fold_edition(database, stored.at(edition)) for edition in stored.editions]
    return any(folded)


def _fold_edition(database: Database, stored: StoredSurvey) -> bool:
    query = select(_PENDING.round, _PENDING.batch, _PENDING.n).where(stored.rows_in(schema.pending))
    with database.reading() as connection:
        rows = connection.execute(query.order_by(_PENDING.round)).all()
    ids: list[bytes] = []
    size = 0
    for row, following in zip(rows, [*rows[1:], None], strict=False):
        ids.append(row.batch)
        size += row.n * stored.layout.width
        full = size >= _FOLD_BYTES or len(ids) == _FOLD_ROWS
        if full or following is None or following.round != row.round:
            _fold_rows(database, stored, row.round, ids)
            ids, size = [], 0
    return bool(rows)


def _fold_rows(database: Database, stored: StoredSurvey, round: int, ids: list[bytes]) -> None:
    chosen = stored.rows_in(schema.pending), _PENDING.round == round, _PENDING.batch.in_(ids)
    with database.reading() as connection:
        records = connection.scalars(select(_PENDING.records).where(*chosen)).all()
        before = _folded(connection, stored, round)
    if len(records) < len(ids):
        return
    # The slow part, so no lock is held for it. A tally of unprotected texts lists them all.
    after = {
        name: _columns(before[name] + tally if name in before else tally)
        for name, tally in _aggregate(stored, records).items()
        if tally.n
    }
    key = stored.key_of(round)
    with database.writing() as connection:
        stored.lock(connection)
        sizes = connection.execute(select(_TALLIES.question, _TALLIES.n).filter_by(**key))
        if set(sizes) != {(name, tally.n) for name, tally in before.items()}:
            return  # Another worker has folded meanwhile. What is left stays pending.
        connection.execute(delete(schema.pending).where(*chosen))
        for name, columns in after.items():
            if name in before:
                change = update(schema.tallies).filter_by(**key, question=name)
                connection.execute(change.values(columns))
            else:
                connection.execute(insert(schema.tallies).values(**key, question=name, **columns))


def add_new(connection: Connection, key: Mapping[str, int], sums: Mapping[str, Tally]) -> None:
    """The first tallies of the edition's round in `key`."""
    for name, tally in sums.items():
        if tally.n:
            row = insert(schema.tallies).values(**key, question=name)
            connection.execute(row.values(_columns(tally)))


def _aggregate(stored: StoredSurvey, records: Iterable[bytes]) -> dict[str, Tally]:
    submissions = stored.layout.unpack(stored.layout.rows(b"".join(records)))
    return {
        name: question.mechanism.aggregate(submissions[name] or [])
        for name, question in stored.survey.units.items()
    }


def _folded(connection: Connection, stored: StoredSurvey, round: int) -> dict[str, Tally]:
    query = stored.select_in_round(_TALLIES.question, _TALLIES.n, _TALLIES.counts)
    return {
        name: trusted_tally(
            stored.survey.units[name].mechanism, n, np.frombuffer(counts, _COUNT), Origin()
        )
        for name, n, counts in connection.execute(query, {"round": round})
    }


def _columns(tally: Tally) -> dict[str, object]:
    return {"n": tally.n, "counts": tally.counts.astype(_COUNT, copy=False).tobytes()}
