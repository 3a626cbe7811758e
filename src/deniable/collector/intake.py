"""Storing the batches of several requests in one transaction, each whole or not at all."""

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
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


def _items(**lists: Sequence[bytes]) -> dict[str, Any]:
    """The parameters of `_item`, for lists of equal length whose items have one width each."""
    parameters: dict[str, Any] = {}
    for name, items in lists.items():
        parameters |= {name: b"".join(items), f"{name}_width": len(items[0]), "count": len(items)}
    return parameters


def _lookup(table: Table, column: str, *conditions: ColumnElement[bool]) -> Select[Any]:
    """The places of the keys that a table has. As a scalar subquery it always uses the index."""
    found = select(table.c.survey).where(
        table.c.survey == _SURVEY, table.c[column] == _item("keys"), *conditions
    )
    return select(_places.c.place).where(found.scalar_subquery().is_not(None))


_TABLES = schema.submissions, schema.arrivals
_STORED = [_lookup(table, "id") for table in _TABLES]
_ISSUED = _lookup(schema.invitations, "hash")
_REDEEMED = _lookup(schema.redemptions, "hash", schema.redemptions.c.round == _ROUND)
_ROWS = select(
    _SURVEY, _ROUND, bindparam("of_edition", type_=Integer), _item("keys"), _item("records")
)
_STORE = {
    table: insert(table).from_select(["survey", "round", "edition", "id", "record"], _ROWS)
    for table in _TABLES
}
_REDEEM = insert(schema.redemptions).from_select(
    ["survey", "round", "hash"], select(_SURVEY, _ROUND, _item("keys"))
)
_QUEUE = insert(schema.pending)


class Receipt(NamedTuple):
    accepted: int
    duplicates: int


def store(
    database: Database, stored: StoredSurvey, batches: Sequence[Batch], now: float
) -> list[Receipt | Refusal]:
    """An outcome for each batch. When this returns, every accepted submission is on disk."""
    outcomes: list[Receipt | Refusal] = []
    faults: dict[int, Refusal | None] = {}
    for edition in {batch.edition for batch in batches}:
        own = {place: batch for place, batch in enumerate(batches) if batch.edition == edition}
        faults.update(zip(own, impossible([*own.values()], stored.at(edition).layout), strict=True))
    with database.writing() as connection:
        intake = _Intake(connection, stored, batches, now)
        for place, batch in enumerate(batches):
            try:
                outcomes.append(faults[place] or intake.admit(batch))
            except Refusal as refusal:
                outcomes.append(refusal)
        intake.write()
    return outcomes


class _Intake:
    """Decides under the survey's lock, then writes. A sweep takes that lock too."""

    def __init__(
        self, connection: Connection, stored: StoredSurvey, batches: Sequence[Batch], now: float
    ) -> None:
        self._connection, self._stored, self._now = connection, stored, now
        self._closed = stored.is_closed(connection, lock=True)
        ids = [id for batch in batches for id in batch.ids]
        self._seen = {id for lookup in _STORED for id in _found(connection, stored, lookup, ids)}
        self._open_rounds: dict[str | None, int] = {}
        self._records: dict[tuple[int, int], dict[bytes, bytes]] = defaultdict(dict)
        self._redeemed: dict[int, set[bytes]] = defaultdict(set)

    def admit(self, batch: Batch) -> Receipt:
        # Only new submissions face the checks. A retry of a stored one is acknowledged again,
        # although its invitation is used and its round or the survey may have closed since.
        fresh: dict[bytes, int] = {}
        for position, id in enumerate(batch.ids):
            if id not in self._seen:
                fresh.setdefault(id, position)
        if self._closed and (fresh or not batch.ids):
            raise Refusal("survey_closed", "This survey is closed and takes no more reports.")
        by_name = defaultdict(list)
        for position in fresh.values():
            by_name[batch.rounds[position]].append(position)
        by_round: dict[int, list[int]] = defaultdict(list)
        for name, positions in by_name.items():
            by_round[self._open_round(name)] += positions
        if self._stored.settings.invitations:
            redeemed = {
                round: _unused(
                    self._connection,
                    self._stored,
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
        survey, execute = self._stored.number, self._connection.execute
        for (round, edition), by_id in self._records.items():
            rounds.ensure(self._connection, self._stored, round)
            ids = sorted(by_id)  # Kind to the index, and the order within a commit is lost.
            items = _items(keys=ids, records=[by_id[id] for id in ids])
            scope = {"of_survey": survey, "of_round": round}
            execute(_STORE[arrivals.table_for(len(ids))], scope | items | {"of_edition": edition})
            copy = {"batch": os.urandom(16), "n": len(ids), "records": items["records"]}
            execute(_QUEUE, {"survey": survey, "round": round, "edition": edition, **copy})
            if hashes := self._redeemed.pop(round, None):
                execute(_REDEEM, scope | _items(keys=sorted(hashes)))

    def _open_round(self, name: str | None) -> int:
        if name not in self._open_rounds:
            round = rounds.named(self._connection, self._stored, name, self._now)
            if self._stored.settings.rounds:
                rounds.require_open(self._connection, self._stored, round, self._now)
            self._open_rounds[name] = round
        return self._open_rounds[name]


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
    if _found(connection, stored, _ISSUED, hashes) != distinct:
        raise Refusal(
            "unknown_invitation", "This invitation is not for this survey. Check the link."
        )
    if (
        len(distinct) < len(hashes)
        or not distinct.isdisjoint(taken)
        or _found(connection, stored, _REDEEMED, hashes, of_round=round)
    ):
        raise Refusal("invitation_used", "This invitation has already been used.")
    return distinct


def _found(
    connection: Connection,
    stored: StoredSurvey,
    lookup: Select[Any],
    keys: list[bytes],
    **scope: int,
) -> set[bytes]:
    if not keys:
        return set()
    keys = sorted(keys)
    parameters = {"of_survey": stored.number, **scope, **_items(keys=keys)}
    return {keys[place] for place in connection.scalars(lookup, parameters)}
