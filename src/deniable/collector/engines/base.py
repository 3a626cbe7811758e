"""What the collector asks of a database."""

import threading
import time
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from sqlalchemy import Connection, Engine, exc

from deniable.collector import migrations
from deniable.collector.errors import StorageError, log
from deniable.device.errors import DeniableError, naming

LOCK_SECONDS = 20
ROOM_BYTES = 256 << 10  # With less than this, a disk counts as full.
# Threads bound the number of connections, so a request never waits for the pool.
ENGINE_OPTIONS: dict[str, Any] = {"hide_parameters": True, "max_overflow": -1}
_TRIAL_SECONDS = 2.0


class Database(AbstractContextManager["Database"]):
    """Transactions that either commit durably or raise `StorageError`."""

    _advice: str

    def __init__(self, name: str, engine: Engine) -> None:
        self.name = name  # For messages; it holds no password.
        self._engine = engine
        self._failing = False
        self._trying = threading.Lock()
        self._next_trial, self._has_room = 0.0, True

    def reading(self) -> AbstractContextManager[Connection]:
        """A transaction that sees one snapshot and blocks no writer."""
        return self._transaction(write=False)

    def writing(self) -> AbstractContextManager[Connection]:
        """A transaction that is on disk when the block ends."""
        return self._transaction(write=True)

    @contextmanager
    def starting(self) -> Iterator[Connection]:
        """A transaction on an up-to-date schema, which collectors that start together queue for."""
        with self.explaining(), self._exclusive() as connection:
            migrations.upgrade(connection)
            yield connection

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Give a failure the database's name and the driver's own words, for a command's user."""
        try:
            with naming(self.name):
                yield
        except StorageError as error:
            detail = str(getattr(error.__cause__, "orig", error.reason)).strip().partition("\n")[0]
            raise DeniableError(
                f"Cannot use the database {self.name}: {detail}. {self._advice}"
            ) from None

    def note_failure(self, error: StorageError) -> None:
        """Log an outage once. A line for each request would record when it came."""
        if not self._failing:
            log.error("%s Requests that need it get 503 until it is back.", error)
            self._next_trial = 0.0
        self._failing = True

    def has_room(self) -> bool:
        """Whether reports could be stored now. However often it is asked, it seldom writes.

        It tries for itself. The fate of the last report would tell a caller when reports come, and
        would never change once a load balancer had stopped sending them.
        """
        if time.monotonic() >= self._next_trial and self._trying.acquire(blocking=False):
            try:
                self._try_writing()
                self._has_room = True
            except StorageError as error:
                self.note_failure(error)
                self._has_room = False
            finally:
                self._next_trial = time.monotonic() + _TRIAL_SECONDS
                self._trying.release()
        return self._has_room

    def forget_order(self) -> bool:
        """Discard the journal of recent commits if that can be done now, and say if it is gone."""
        return True  # A server owns its journal.

    def __exit__(self, *error: object) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, write: bool) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                self._begin(connection, write)
                yield connection
                connection.commit()
                self._confirm()
        except exc.DBAPIError as error:
            raise StorageError(self._reason(error.orig)) from error
        if write and self._failing:
            self._failing = False
            log.warning("The database is back.")

    @abstractmethod
    def _exclusive(self) -> AbstractContextManager[Connection]:
        """A writing transaction that no other starting collector overlaps."""

    @abstractmethod
    def _begin(self, connection: Connection, write: bool) -> None: ...

    @abstractmethod
    def _try_writing(self) -> None:
        """Put `ROOM_BYTES` on the disk, and roll them back."""

    def _confirm(self) -> None:
        """Raise if what was just committed is not where a restart would look for it."""

    def _reason(self, error: BaseException | None) -> str:
        return type(error).__name__  # A server's messages can quote values.
