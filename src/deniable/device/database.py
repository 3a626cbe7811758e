"""SQLite files that hold what a device must keep to itself, and must never forget."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias
from urllib.parse import quote

from .canonical import check_version
from .errors import DeniableError, InvalidValueError, naming

PathLike: TypeAlias = str | os.PathLike[str]

# Closing any descriptor of a file drops all of this process's locks on it, so no thread may start
# to use a new file while another still has it open from creating it.
_CREATING = threading.Lock()


def sqlite_uri(path: PathLike, query: str) -> str:
    """Slashes are escaped too, or SQLite would take a Windows share's server for a host."""
    return f"file:{quote(os.fsencode(path), safe='')}?{query}"


@dataclass(frozen=True)
class Schema:
    """One kind of database. The two numbers go into SQLite's header fields of the same purpose."""

    what: str
    application_id: int
    version: int
    tables: Sequence[str]


class PrivateDatabase:
    """A versioned file that only its owner can read.

    Each transaction has its own connection, so threads, forks and pickles share nothing but the
    file, and SQLite's lock on it puts them in order.
    """

    def __init__(self, path: PathLike, schema: Schema, patience: float = 60) -> None:
        self.path = Path(os.path.abspath(os.path.expanduser(path)))
        self._schema = schema
        self._patience = patience  # Seconds to wait for another writer.
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with _CREATING, suppress(FileExistsError):
                os.close(os.open(self.path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
            with self._connected() as connection:
                if not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
                    self.path.chmod(0o600)  # The caller may have made the empty file.
                    for table in schema.tables:
                        connection.execute(table)
                    connection.execute(f"PRAGMA application_id = {schema.application_id}")
                    connection.execute(f"PRAGMA user_version = {schema.version}")
                self._check(connection)
        except OSError as error:
            raise self._unusable(error.strerror) from error

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Sole use of the file. Changes are on disk when the block ends, or gone if it raises."""
        with self._connected() as connection:
            self._check(connection)
            yield connection

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        # mode=rw, because a file that has vanished must be an error and not a fresh start.
        address = sqlite_uri(self.path, "mode=rw")
        try:
            with closing(
                sqlite3.connect(address, timeout=self._patience, isolation_level=None, uri=True)
            ) as connection:
                connection.execute("PRAGMA synchronous = EXTRA")
                connection.execute("PRAGMA fullfsync = ON")
                connection.execute("BEGIN IMMEDIATE")
                yield connection
                connection.execute("COMMIT")
        except sqlite3.OperationalError as error:
            raise self._unusable(error) from error
        except sqlite3.DatabaseError as error:
            raise self._foreign() from error

    def _check(self, connection: sqlite3.Connection) -> None:
        (kind,) = connection.execute("PRAGMA application_id").fetchone()
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if kind != self._schema.application_id:
            raise self._foreign()
        with naming(self.path):
            check_version({"version": version}, self._schema.what, self._schema.version)

    def _foreign(self) -> DeniableError:
        return InvalidValueError(
            f"{self.path} is not a {self._schema.what}, or is damaged. Check the path, or restore "
            "the file: starting a new one forgets the privacy that was already spent."
        )

    def _unusable(self, cause: object) -> DeniableError:
        return DeniableError(
            f"Cannot use the {self._schema.what} {self.path}: {cause}. Check that it is a file "
            "that can be written, that the disk has room, and that no other program holds it."
        )
