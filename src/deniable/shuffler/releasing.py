"""Carrying each decided batch to its end. Every step can be repeated after a crash."""

import base64
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import Row, delete, select, update

from deniable.collector import rounds, schema
from deniable.collector.catalog import StoredSurvey
from deniable.collector.engines import Database, open_database
from deniable.collector.errors import StorageError, log, log_failure
from deniable.collector.receiving import Part
from deniable.device.errors import DeniableError
from deniable.shuffler import batches, freezing
from deniable.shuffler.upstream import Upstream

_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 30.0


@contextmanager
def releasing(
    location: str, stored: StoredSurvey, crowd: int, upstream: Upstream
) -> Iterator[None]:
    """Run in a thread for as long as the block does."""
    stop = threading.Event()

    def run() -> None:
        pause, is_journal_clear = _PAUSE_SECONDS, False
        with open_database(location) as database:
            releaser = Releaser(database, stored, crowd, upstream)
            while not stop.wait(pause):
                outcomes = releaser.advance(time.time())
                is_journal_clear = (is_journal_clear and not outcomes) or database.forget_order()
                is_stuck = outcomes and not any(outcomes)
                pause = min(1.5 * pause, _LONGEST_PAUSE_SECONDS) if is_stuck else _PAUSE_SECONDS

    threading.Thread(target=run, daemon=True).start()
    try:
        yield
    finally:
        stop.set()


class Releaser:
    def __init__(
        self, database: Database, stored: StoredSurvey, crowd: int, upstream: Upstream
    ) -> None:
        self._database, self._stored = database, stored
        self._crowd, self._upstream = crowd, upstream

    def advance(self, now: float) -> list[bool]:
        """Take the next step of each batch that has one, and say which steps succeeded."""
        database, stored = self._database, self._stored
        try:
            with database.reading() as connection:
                is_due = bool(batches.overdue(connection, stored, now))
            if is_due:
                with database.writing() as connection:
                    batches.end_rounds(connection, stored, self._crowd, now)
            with database.reading() as connection:
                listed, is_closed = batches.listed(connection, stored), stored.is_closed(connection)
        except StorageError as error:
            database.note_failure(error)
            return [False]
        # Another shuffler on this database may have started later, and know a newer edition.
        known = [batch for batch in listed if batch.edition in stored.editions]
        under_way = [batch for batch in known if batch.state not in ("collecting", *batches.FINAL)]
        return [self._attempt(batch, is_closed) for batch in under_way]

    def _attempt(self, batch: Row[Any], is_closed: bool) -> bool:
        stored = self._stored.at(batch.edition)
        try:
            self._step(stored, batch, is_closed)
            return True
        except DeniableError as error:
            problem = str(error)
        except OSError as error:
            problem = f"Mixing needs room in the temporary folder: {error.strerror}."
        except Exception as error:
            log_failure(error)
            problem = "The shuffler failed. Its log says where."
        if problem != batch.problem:
            log.warning("A batch is not delivered yet, and is kept. %s", problem)
            with suppress(StorageError):
                self._mark(stored, batch, problem=problem)
        return False

    def _step(self, stored: StoredSurvey, batch: Row[Any], is_closed: bool) -> None:
        match batch.state:
            case "mixing":
                freezing.freeze(self._database, stored, batch.round, batch.submissions)
            case "discarding":
                freezing.erase_submissions(self._database, stored, batch.round, keep_ids=False)
                self._mark(stored, batch, state="discarded")
            case "frozen":
                freezing.erase_submissions(self._database, stored, batch.round, keep_ids=is_closed)
                self._mark(stored, batch, state="sending")
            case "sending":
                self._send(stored, batch, is_closed)
                self._mark(stored, batch, state="delivered")

    def _send(self, stored: StoredSurvey, batch: Row[Any], is_closed: bool) -> None:
        parts = select(schema.parts).filter_by(**stored.key_of(batch.round), batch=batch.id)
        number: int | None = 0
        while number is not None:
            with self._database.reading() as connection:
                row = connection.execute(parts.filter_by(number=number)).first()
            if row is None:
                raise DeniableError("A part of this batch is no longer in the database.")
            part = Part(
                fingerprint=stored.survey.fingerprint,
                public_key=stored.survey.public_key,
                round=rounds.name_of(stored, batch.round),
                batch=batch.id,
                submissions=batch.submissions,
                parts=batch.parts,
                closed=is_closed,
                number=number,
                unit=row.unit,
                reports=base64.b64encode(row.reports).decode(),
            )
            number = self._upstream.send(part)

    def _mark(self, stored: StoredSurvey, batch: Row[Any], **values: str) -> None:
        """Unless another shuffler on this database has moved it on."""
        key = stored.key_of(batch.round)
        change = update(schema.batches).filter_by(**key, state=batch.state)
        with self._database.writing() as connection:
            is_marked = connection.execute(change.values({"problem": None, **values})).rowcount
            if is_marked and values.get("state") == "delivered":
                connection.execute(delete(schema.parts).filter_by(**key))
