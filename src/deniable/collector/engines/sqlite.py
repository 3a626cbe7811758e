"""A SQLite file, with a write-ahead log as its journal.

Up to SQLite 3.51.2, a checkpoint that starts while another connection commits can corrupt the file
(https://sqlite.org/wal.html#walresetbug). SQLite's write lock does not prevent that: an automatic
checkpoint runs after the commit has released it, and an explicit one goes on without it if it is
taken. So every write, with the checkpoint that it may set off, and every explicit checkpoint holds
a lock of our own. The checkpoint on closing runs only if no other connection is open.
"""

import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine

from deniable.collector import schema
from deniable.collector.engines.base import ENGINE_OPTIONS, LOCK_SECONDS, ROOM_BYTES, Database
from deniable.collector.errors import StorageError, log
from deniable.device.database import sqlite_uri
from deniable.device.errors import InvalidValueError
from deniable.system.connection_strings import without_secrets

_CACHE_KIB = 64 << 10


class SQLite(Database):
    _advice = "Check that the path is a collector's database, in a writable folder with room."

    def __init__(self, path: str, read_only: bool) -> None:
        self._path = Path(os.path.realpath(path))
        self._journal = Path(f"{self._path}-wal")
        # Hidden, so that whoever reads the folder does not take it for reports.
        self._lock_file = self._path.parent / f".{self._path.name}-lock"
        self._lock = threading.Lock()
        self._read_only, self._was_full = read_only, False
        self._files: list[tuple[int, int]] | None = None
        url = URL.create("sqlite", database=str(self._path))
        engine = create_engine(url, creator=self._connect, **ENGINE_OPTIONS)
        super().__init__(without_secrets(path), engine)

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self._sole_writer(LOCK_SECONDS), super().writing() as connection:
            yield connection

    def has_room(self) -> bool:
        try:
            is_full = shutil.disk_usage(self._path.parent).free < ROOM_BYTES
        except OSError as error:
            raise StorageError(str(error.strerror)) from None
        if is_full and not self._was_full:
            log.error("The database's disk is full. /healthz gives 503 until there is room.")
        self._was_full = is_full
        # A trial waits for other writers, which would show when reports come. So it is only for
        # failures that free space does not show, such as a quota.
        return not is_full and (not self._failing or super().has_room())

    def forget_order(self) -> bool:
        with (
            suppress(sqlite3.Error, StorageError),
            self._sole_writer(0),
            closing(self._open("mode=rw", timeout=0)) as connection,
        ):
            return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        return False

    @contextmanager
    def _sole_writer(self, seconds: float) -> Iterator[None]:
        """Keep out other threads, and other processes by a transaction on an empty database.

        That is a lock on every platform, and it ends with a process that is killed.
        """
        with ExitStack() as held:
            if not self._lock.acquire(timeout=seconds):
                raise StorageError("database is locked")
            held.callback(self._lock.release)
            try:
                lock = sqlite3.connect(self._lock_file, timeout=seconds, isolation_level=None)
                held.callback(lock.close)
                lock.executescript("PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE")
            except sqlite3.Error as error:
                raise StorageError(f"{error} ({self._lock_file.name})") from None
            yield

    def _try_writing(self) -> None:
        with self.writing() as connection:
            connection.exec_driver_sql("PRAGMA cache_size = 1")  # So that the pages reach the disk.
            try:
                connection.exec_driver_sql(f"CREATE TABLE room AS SELECT zeroblob({ROOM_BYTES})")
            finally:
                connection.rollback()
                connection.exec_driver_sql(f"PRAGMA cache_size = -{_CACHE_KIB}")

    def _open(self, mode: str, timeout: float = LOCK_SECONDS) -> sqlite3.Connection:
        # No mode creates a file, so a lost database is never replaced by an empty one.
        uri = sqlite_uri(self._path, mode)
        connection = sqlite3.connect(
            uri, timeout=timeout, isolation_level=None, check_same_thread=False, uri=True
        )
        # On macOS, a plain fsync stops at the drive's cache. Every connection needs these, since
        # even a reader makes a checkpoint if it is the last to close.
        try:
            for setting in ("fullfsync = ON", "checkpoint_fullfsync = ON", "synchronous = FULL"):
                connection.execute(f"PRAGMA {setting}")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def _connect(self) -> sqlite3.Connection:
        if self._read_only:
            connection = self._open(self._reading_mode())
            connection.execute("PRAGMA query_only = ON")
            return connection
        if self._files:
            self._confirm()
        connection = self._open("mode=rw")
        for setting in (
            "foreign_keys = ON",
            "secure_delete = ON",  # Deleted rows of `pending` would show the order of arrival.
            "temp_store = MEMORY",
            f"cache_size = -{_CACHE_KIB}",
            # Random ids touch pages all over the file; this writes each back less often.
            "wal_autocheckpoint = 32768",
        ):
            connection.execute(f"PRAGMA {setting}")
        return connection

    def _reading_mode(self) -> str:
        if self._journal.exists():
            return "mode=ro"
        # Here "ro" would leave journal files behind, or fail where it cannot make them.
        writable = os.access(self._path, os.W_OK) and os.access(self._path.parent, os.W_OK)
        return "mode=rw" if writable else "immutable=1&mode=ro"

    def _exclusive(self) -> AbstractContextManager[Connection]:
        """Make the file if there is none. Every writer already keeps the others out."""
        _create(self._path)
        # Switching the journal does not wait for a lock, so collectors that start together retry.
        deadline = time.monotonic() + LOCK_SECONDS
        while True:
            try:
                with closing(self._open("mode=rw")) as connection:
                    tables = {
                        row[0] for row in connection.execute("SELECT name FROM sqlite_master")
                    }
                    if tables and schema.VERSION_TABLE not in tables:
                        raise InvalidValueError(
                            "This is another program's database. Give a new path to --database."
                        )
                    connection.execute("PRAGMA journal_mode = WAL")
                _create(self._lock_file)
                return self.writing()
            except sqlite3.Error as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise StorageError(str(error)) from None
                time.sleep(0.05)

    def _begin(self, connection: Connection, write: bool) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")

    def _confirm(self) -> None:
        # SQLite goes on committing to a file that was deleted or replaced while it was open.
        if self._read_only:
            return
        try:
            files = [(s.st_dev, s.st_ino) for s in map(os.stat, (self._path, self._journal))]
        except OSError:
            files = None
        self._files = self._files or files
        if files is None or files != self._files:
            raise StorageError("its file or its journal was moved, replaced or deleted")

    def _reason(self, error: BaseException | None) -> str:
        return str(error)  # SQLite's messages name tables and columns, never values.


def _create(path: Path) -> None:
    """A file that exists is not opened: closing it would drop this process's locks on it."""
    try:
        with suppress(FileExistsError):
            path.touch(0o600, exist_ok=False)
    except OSError as error:
        raise StorageError(str(error.strerror)) from None
