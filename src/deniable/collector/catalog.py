"""The surveys that a database holds, and the rule for starting again with an edited one."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Executable,
    Integer,
    Table,
    bindparam,
    cast,
    delete,
    func,
    insert,
    literal_column,
    select,
    update,
)

from deniable.collector import migrations, schema
from deniable.collector.errors import Refusal, StorageError
from deniable.collector.opening import new_key
from deniable.collector.records import Layout
from deniable.device.canonical import parse_json
from deniable.device.collection import Collection
from deniable.device.errors import InvalidValueError, MismatchError, listing, suggestion
from deniable.survey.resolved import resolved_as
from deniable.survey.survey import Survey

_SURVEYS = schema.surveys.c
_CLOSED = select(_SURVEYS.closed).where(_SURVEYS.source == bindparam("source"))
_LOCK = _CLOSED.with_for_update(key_share=True)
_ROLE = "shuffler"  # A row of `secrets` with this name marks a shuffler's database.
_START_AFRESH = "Undo the change, or start afresh with a new id or another --database."


@dataclass(frozen=True)
class StoredSurvey:
    """A survey and its place in one database. All its editions have the same settings."""

    survey: Survey  # The newest edition, unless `at` picked another.
    number: int
    source: str
    editions: Mapping[int, Survey]  # Oldest first.
    version: int = schema.VERSION  # An older database is read as it is.

    def at(self, edition: int) -> "StoredSurvey":
        """The same, with this edition as its `survey`: for reading that edition's rows."""
        if edition not in self.editions:
            raise Refusal(
                "unknown_survey",
                f"This survey has no edition {edition}. It has {listing(self.editions)}.",
            )
        return self._views[edition]

    @cached_property
    def _views(self) -> dict[int, "StoredSurvey"]:
        return {number: replace(self, survey=survey) for number, survey in self.editions.items()}

    @cached_property
    def layouts(self) -> list[Layout]:
        """Of every edition, oldest first."""
        return [view.layout for view in self._views.values()]

    def edition_in(self, table: Table) -> ColumnElement[int]:
        return table.c.edition if self.version > 1 else cast(literal_column("1"), Integer)

    def rows_in(self, table: Table) -> ColumnElement[bool]:
        """The condition for the rows of `survey`, and of no other edition."""
        return (table.c.survey == self.number) & (self.edition_in(table) == self.survey.edition)

    def select_in_round(self, *columns: Column[Any]) -> Executable:
        """Of those rows, the ones of the parameter `round`. Building it costs more than its run."""
        if columns not in self._selects:
            table = columns[0].table
            wanted = self.rows_in(table), table.c.round == bindparam("round")
            self._selects[columns] = select(*columns).where(*wanted)
        return self._selects[columns]

    @cached_property
    def _selects(self) -> dict[tuple[Column[Any], ...], Executable]:
        return {}

    @property
    def submission_tables(self) -> list[Table]:
        return [schema.submissions, schema.arrivals] if self.version > 1 else [schema.submissions]

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.survey)

    @property
    def settings(self) -> Collection:
        return self.survey.collection

    def source_of(self, round: int) -> str:
        """The id that marks one round's submissions to this edition, wherever they are copied."""
        edition = f" {self.survey.edition}" if self.survey.edition > 1 else ""
        return hashlib.sha256(f"{self.source} {round}{edition}".encode()).hexdigest()[:32]

    def key_of(self, round: int) -> dict[str, int]:
        """The columns that mark a row as of this edition's round."""
        return {"survey": self.number, "round": round, "edition": self.survey.edition}

    def private_key(self, connection: Connection) -> bytes:
        query = select(schema.private_keys.c.secret).filter_by(survey=self.number)
        return connection.execute(query).scalar_one()

    def is_closed(self, connection: Connection, *, lock: bool = False) -> bool:
        """With `lock`, every other writer to this survey waits for the transaction to end."""
        closed = connection.scalar(_LOCK if lock else _CLOSED, {"source": self.source})
        if closed is None:
            raise StorageError("it no longer holds a survey that this collector started with")
        return bool(closed)

    def lock(self, connection: Connection) -> None:
        self.is_closed(connection, lock=True)

    def close(self, connection: Connection) -> None:
        self.lock(connection)
        connection.execute(update(schema.surveys).filter_by(number=self.number).values(closed=True))


def find(connection: Connection, survey_id: str | None) -> StoredSurvey:
    """The survey of this id, or else the only one."""
    ids = sorted(connection.scalars(select(_SURVEYS.id)))
    if survey_id is None and len(ids) != 1:
        raise InvalidValueError(
            f"This database holds {len(ids)} surveys ({listing(ids)}). "
            "Choose one with --survey, or in Python with survey_id=."
        )
    if stored := load(connection, ids[0] if survey_id is None else survey_id):
        return stored
    raise InvalidValueError(f"There is no survey {survey_id!r}. {suggestion(survey_id, ids)}")


def register(connection: Connection, survey: Survey) -> StoredSurvey:
    """Add a survey or an edition, or take new wording and settings. Reports keep their meaning."""
    if old := load(connection, survey.id):
        old.lock(connection)
        return save(connection, old, _admitted(connection, old, survey))
    if survey.shuffler is None:
        return save(connection, None, survey)
    secret, public_key = new_key()
    stored = save(connection, None, replace(survey, public_key=public_key))
    connection.execute(insert(schema.private_keys).values(survey=stored.number, secret=secret))
    return stored


def require_collectors(connection: Connection) -> None:
    if _is_shufflers(connection):
        raise InvalidValueError(
            "This is a shuffler's database, which must never reach the curator. Give the "
            "collector's own."
        )


def claim_for_shuffler(connection: Connection) -> None:
    """In one database, the key and the sealed reports would give each person's reports away."""
    if _is_shufflers(connection):
        return
    if connection.scalar(select(_SURVEYS.id).limit(1)):
        raise InvalidValueError(
            "This is a collector's database. A shuffler needs its own, out of the curator's "
            "reach: give another --database."
        )
    connection.execute(insert(schema.secrets).values(name=_ROLE, hash=b""))


def _is_shufflers(connection: Connection) -> bool:
    return bool(connection.scalar(select(schema.secrets.c.name).filter_by(name=_ROLE)))


def _admitted(connection: Connection, old: StoredSurvey, survey: Survey) -> Survey:
    """The survey as it will be served, if it fits what is stored."""
    newest, same = old.survey, old.editions.get(survey.edition)
    if survey.shuffler != newest.shuffler:
        given = (str(each.meaning().get("shuffler", "")) for each in (newest, survey))
        raise _fixed(survey, "[shuffler]", *given)
    survey = replace(resolved_as(survey, same or newest), public_key=newest.public_key)
    if survey.budget_per != newest.budget_per:
        raise _fixed(survey, "budget_per", newest.budget_per, survey.budget_per)
    if survey.collection.rounds != old.settings.rounds:
        if len(old.editions) > 1 or survey.fingerprint != newest.fingerprint:
            raise _fixed(survey, "rounds", old.settings.rounds, survey.collection.rounds)
        _restart_rounds(connection, old, survey)
    if same:
        survey.require_same(
            same,
            f"The survey {survey.id!r} was stored with other questions or probabilities "
            "(the database against the file)",
            f"To serve it as a new edition, put edition = {newest.edition + 1} at the top of the "
            "file. Or undo the change.",
        )
    if survey.edition >= newest.edition:
        return survey
    # Going back to an old file must not delete or turn away what the newest one would keep.
    both = survey.collection, old.settings
    retained = [each.retain_days for each in both if each.retain_days is not None]
    lenient = replace(
        survey.collection,
        late_days=max(each.late_days for each in both),
        retain_days=max(retained) if len(retained) == len(both) else None,
    )
    return replace(survey, collection=lenient)


def save(connection: Connection, old: StoredSurvey | None, served: Survey) -> StoredSurvey:
    """Store a survey or an edition that has been checked against the `old` one."""
    if old is None:
        number = (connection.scalar(select(func.max(_SURVEYS.number))) or 0) + 1
        old = StoredSurvey(served, number, os.urandom(16).hex(), {})
        row = insert(schema.surveys).values(number=number, id=served.id, source=old.source)
        connection.execute(row.values(closed=False, document=""))
    editions = {
        number: replace(survey, collection=served.collection)
        for number, survey in sorted({**old.editions, served.edition: served}.items())
    }
    *earlier, newest = editions.values()
    change = update(schema.surveys).filter_by(number=old.number)
    connection.execute(change.values(document=json.dumps(newest.document())))
    connection.execute(delete(schema.earlier_editions).filter_by(survey=old.number))
    for survey in earlier:
        row = insert(schema.earlier_editions).values(survey=old.number, edition=survey.edition)
        connection.execute(row.values(document=json.dumps(survey.document())))
    return StoredSurvey(newest, old.number, old.source, editions)


def _fixed(survey: Survey, key: str, before: str | None, after: str | None) -> MismatchError:
    return MismatchError(
        f"The survey {survey.id!r} was served when {key} was {before or 'unset'!r}, so it cannot "
        f"become {after or 'unset'!r}, in any edition. {_START_AFRESH}"
    )


def _restart_rounds(connection: Connection, old: StoredSurvey, new: Survey) -> None:
    for table in (schema.pending, schema.tallies):
        if connection.scalar(select(table.c.n).where(table.c.survey == old.number).limit(1)):
            raise _fixed(new, "rounds", old.settings.rounds, new.collection.rounds)
    connection.execute(delete(schema.rounds).where(schema.rounds.c.survey == old.number))


def load(connection: Connection, survey_id: str) -> StoredSurvey | None:
    row = connection.execute(select(schema.surveys).where(_SURVEYS.id == survey_id)).first()
    if row is None:
        return None
    documents, version = [row.document], migrations.stored_version(connection) or schema.VERSION
    if version > 1:
        columns = schema.earlier_editions.c
        query = select(columns.document).where(columns.survey == row.number)
        documents[:0] = connection.scalars(query.order_by(columns.edition))
    surveys = [Survey.from_document(parse_json(text, "stored survey")) for text in documents]
    editions = {survey.edition: survey for survey in surveys}
    return StoredSurvey(surveys[-1], row.number, row.source, editions, version)
