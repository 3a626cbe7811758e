"""Storing the batches of several requests in one transaction, each whole or not at all."""

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Insert,
    Integer,
    LargeBinary,
    Select,
    Table,
    bindparam,
    func,
    insert,
    literal_column,
    select,
)

from deniable.collector import arrivals, rounds, schema
from deniable.collector.catalog import StoredSurvey
from deniable.collector.credentials import hashed
from deniable.collector.engines import Database
from deniable.collector.errors import Refusal
from deniable.collector.submissions import Batch, impossible

# Many rows go to the database as one string of bytes, which the statement cuts up. That is the
# same SQL for SQLite and PostgreSQL, and several times faster than binding each row in Python.
_first = select(literal_column("0", Integer).label("place")).cte(recursive=True, nesting=True)
_places = _first.union_all(
    select(_first.c.place + 1).where(_first.c.place + 1 < bindparam("count", type_=Integer))
)
_SURVEY, _ROUND = bindparam("of_survey", type_=Integer), bindparam("of_round", type_=Integer)


def _item(name: str) -> ColumnElement[bytes]:
    width = bindparam(f"{name}_width", type_=Integer)
    whole = bindparam(name, type_=LargeBinary)
    return func.substr(whole, _places.c.place * width + 1, width, type_=LargeBinary)


def items(**lists: Sequence[bytes]) -> dict[str, Any]:
    """The parameters of `_item`, for lists of equal length whose items have one width each."""
    parameters: dict[str, Any] = {}
    for name, each in lists.items():
        parameters |= {name: b"".join(each), f"{name}_width": len(each[0]), "count": len(each)}
    return parameters


def lookup(table: Table, column: str, *conditions: ColumnElement[bool]) -> Select[Any]:
    """The places of the keys that a table has. As a scalar subquery it always uses the index."""
    found = select(table.c.survey).where(
        table.c.survey == _SURVEY, table.c[column] == _item("keys"), *conditions
    )
    return select(_places.c.place).where(found.scalar_subquery().is_not(None))


def inserting(table: Table, **lists: str) -> Insert:
    """Rows of one edition's round. Each keyword is a column, and names its list in `items`."""
    scope = _SURVEY, _ROUND, bindparam("of_edition", type_=Integer)
    rows = select(*scope, *map(_item, lists.values()))
    return insert(table).from_select(["survey", "round", "edition", *lists], rows)


_TABLES = schema.submissions, schema.arrivals
_STORED = [lookup(table, "id") for table in _TABLES]
_ISSUED = lookup(schema.invitations, "hash")
_REDEEMED = lookup(schema.redemptions, "hash", schema.redemptions.c.round == _ROUND)
_STORE = {table: inserting(table, id="keys", record="records") for table in _TABLES}
_REDEEM = insert(schema.redemptions).from_select(
    ["survey", "round", "hash"], select(_SURVEY, _ROUND, _item("keys"))
)
_QUEUE = insert(schema.pending)


class Receipt(NamedTuple):
    accepted: int
    duplicates: int


class Intake:
    """Decides under the survey's lock, then writes. A sweep takes that lock too."""

    def __init__(
        self, connection: Connection, stored: StoredSurvey, batches: Sequence[Batch], now: float
    ) -> None:
        self.connection, self.stored, self._now = connection, stored, now
        self._closed = stored.is_closed(connection, lock=True)
        ids = [id for batch in batches for id in batch.ids]
        self._seen = {id for query in _STORED for id in found(connection, stored, query, ids)}
        self._open_rounds: dict[str | None, int] = {}
        self._records: dict[tuple[int, int], dict[bytes, bytes]] = defaultdict(dict)
        self._redeemed: dict[int, set[bytes]] = defaultdict(set)

    @staticmethod
    def faults(stored: StoredSurvey, batches: Sequence[Batch]) -> list[Refusal | None]:
        """What is wrong with each batch, as far as that shows without the lock."""
        faults: dict[int, Refusal | None] = {}
        for edition in {batch.edition for batch in batches}:
            own = {place: batch for place, batch in enumerate(batches) if batch.edition == edition}
            layout = stored.at(edition).layout
            faults.update(zip(own, impossible([*own.values()], layout), strict=True))
        return [faults[place] for place in range(len(batches))]

    def fresh(self, batch: Batch) -> dict[bytes, int]:
        """The position of each id that is not stored yet."""
        fresh: dict[bytes, int] = {}
        for position, id in enumerate(batch.ids):
            if id not in self._seen:
                fresh.setdefault(id, position)
        return fresh

    def admit(self, batch: Batch) -> Receipt:
        # Only new submissions face the checks. A retry of a stored one is acknowledged again,
        # although its invitation is used and its round or the survey may have closed since.
        fresh = self.fresh(batch)
        if self._closed and (fresh or not batch.ids):
            raise Refusal("survey_closed", "This survey is closed and takes no more reports.")
        by_name = defaultdict(list)
        for position in fresh.values():
            by_name[batch.rounds[position]].append(position)
        by_round: dict[int, list[int]] = defaultdict(list)
        for name, positions in by_name.items():
            by_round[self._open_round(name)] += positions
        if self.stored.settings.invitations:
            redeemed = {
                round: _unused(
                    self.connection,
                    self.stored,
                    round,
                    [batch.invitations[i] for i in positions],
                    self._redeemed[round],
                )
                for round, positions in by_round.items()
            }
            for round, hashes in redeemed.items():
                self._redeemed[round] |= hashes
        for round, positions in by_round.items():
            records = {batch.ids[i]: batch.records[i] for i in positions}
            self._records[round, batch.edition].update(records)
        self._seen.update(fresh)
        return Receipt(len(fresh), len(batch.ids) - len(fresh))

    def write(self) -> None:
        survey, execute = self.stored.number, self.connection.execute
        for (round, edition), by_id in self._records.items():
            rounds.ensure(self.connection, self.stored, round)
            ids = sorted(by_id)  # Kind to the index, and the order within a commit is lost.
            records = [by_id[id] for id in ids]
            scope = {"of_survey": survey, "of_round": round}
            rows = scope | items(keys=ids, records=records) | {"of_edition": edition}
            execute(_STORE[arrivals.table_for(len(ids))], rows)
            self.count(round, edition, records)
            if hashes := self._redeemed.pop(round, None):
                execute(_REDEEM, scope | items(keys=sorted(hashes)))

    def count(self, round: int, edition: int, records: Sequence[bytes]) -> None:
        """Queue new records for the tallies."""
        copy = {"batch": os.urandom(16), "n": len(records), "records": b"".join(records)}
        self.connection.execute(_QUEUE, self.stored.at(edition).key_of(round) | copy)

    def _open_round(self, name: str | None) -> int:
        if name not in self._open_rounds:
            round = rounds.named(self.connection, self.stored, name, self._now)
            if self.stored.settings.rounds:
                rounds.require_open(self.connection, self.stored, round, self._now)
            self._open_rounds[name] = round
        return self._open_rounds[name]


def store(
    database: Database,
    stored: StoredSurvey,
    batches: Sequence[Batch],
    now: float,
    kind: type[Intake] = Intake,
) -> list[Receipt | Refusal]:
    """An outcome for each batch. When this returns, every accepted submission is on disk."""
    outcomes: list[Receipt | Refusal] = []
    faults = kind.faults(stored, batches)
    with database.writing() as connection:
        intake = kind(connection, stored, batches, now)
        for fault, batch in zip(faults, batches, strict=True):
            try:
                outcomes.append(fault or intake.admit(batch))
            except Refusal as refusal:
                outcomes.append(refusal)
        intake.write()
    return outcomes


def check_invitation(
    connection: Connection, stored: StoredSurvey, code: str, round: str | None, now: float
) -> None:
    """Refuse an invitation as a submission with it would be refused. Nothing is written."""
    if stored.settings.invitations:
        _unused(connection, stored, rounds.named(connection, stored, round, now), [code], set())


def _unused(
    connection: Connection,
    stored: StoredSurvey,
    round: int,
    codes: list[str | None],
    taken: set[bytes],
) -> set[bytes]:
    """The hashes of invitations that each admit one submission. `taken` are not yet written."""
    hashes = [hashed(code) for code in codes if code]
    if len(hashes) < len(codes):
        raise Refusal("invitation_required", "This survey needs an invitation. Use your link.")
    distinct = set(hashes)
    if found(connection, stored, _ISSUED, hashes) != distinct:
        raise Refusal(
            "unknown_invitation", "This invitation is not for this survey. Check the link."
        )
    if (
        len(distinct) < len(hashes)
        or not distinct.isdisjoint(taken)
        or found(connection, stored, _REDEEMED, hashes, of_round=round)
    ):
        raise Refusal("invitation_used", "This invitation has already been used.")
    return distinct


def found(
    connection: Connection,
    stored: StoredSurvey,
    query: Select[Any],
    keys: list[bytes],
    **scope: int,
) -> set[bytes]:
    if not keys:
        return set()
    keys = sorted(keys)
    parameters = {"of_survey": stored.number, **scope, **items(keys=keys)}
    return {keys[place] for place in connection.scalars(query, parameters)}
