"""What an app has recorded and not yet randomized, and whether its user agrees.

This file holds true values. Every launch loads this module, so it imports next to nothing.
"""

import json
import os
import sqlite3
import sys

# A round that had a `start` goes through these stages, and never back.
OPEN, ENDED, RANDOMIZED, SETTLED = range(4)
RETRY_SECONDS = 600
_PATIENCE = 5.0  # Seconds to wait for another writer.
_FILES = ("journal.sqlite3", "state.sqlite3", "memory.sqlite3")
_KIND, _VERSION = int.from_bytes(b"DnJo"), 1
_SCHEMA = (
    "CREATE TABLE rounds (round INTEGER PRIMARY KEY, stage INTEGER NOT NULL, tried REAL)",
    """CREATE TABLE recorded (
        round INTEGER NOT NULL, question TEXT NOT NULL, value TEXT NOT NULL,
        observed INTEGER NOT NULL, PRIMARY KEY (round, question))""",
    f"PRAGMA application_id = {_KIND}",
    f"PRAGMA user_version = {_VERSION}",
)


def default_folder() -> str:
    """Where this platform keeps a user's lasting application state."""
    usual = {"win32": "~/AppData/Local", "darwin": "~/Library/Application Support"}
    named = os.environ.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_STATE_HOME", "")
    base = named if os.path.isabs(named) else usual.get(sys.platform, "~/.local/state")
    return os.path.join(base, "deniable")


class Folder:
    """One survey's state. Marks are empty files, which outlast damage to any database."""

    def __init__(self, path: str) -> None:
        self.path = path

    def has(self, name: str) -> bool:
        try:
            os.stat(os.path.join(self.path, name))
        except (FileNotFoundError, NotADirectoryError):
            return False
        return True

    def has_content(self, name: str) -> bool:
        return self.has(name) and os.path.getsize(os.path.join(self.path, name)) > 0

    def mark(self, name: str) -> None:
        os.makedirs(self.path, 0o700, exist_ok=True)
        os.close(os.open(os.path.join(self.path, name), os.O_CREAT | os.O_WRONLY, 0o600))

    def unmark(self, name: str) -> None:
        if self.has(name):
            os.remove(os.path.join(self.path, name))

    def choice(self) -> bool | None:
        return False if self.has("refused") else self.has("allowed") or None

    def check_whole(self) -> None:
        """SQLite takes a lost or emptied file for a new one, which would spend privacy again."""
        for name in _FILES if self.has("in-use") else ():
            if not self.has_content(name):
                raise sqlite3.DatabaseError(
                    f"{name} is lost or empty. Restore it: a new one would forget the privacy "
                    "that was already spent."
                )


class Journal:
    """A `with` block has sole use of the file. Its changes are kept whole, or not at all.

    An app's calls do not wait for the disk, so a power cut can lose values or damage this file.
    That costs no privacy: the rounds answered and the noise are in files that always wait.
    """

    def __init__(self, folder: Folder, *, erasing: bool = False) -> None:
        if not erasing:
            folder.check_whole()
        self._folder = folder
        self._erasing = erasing

    def __enter__(self) -> "Journal":
        os.makedirs(self._folder.path, 0o700, exist_ok=True)
        path = os.path.join(self._folder.path, _FILES[0])
        self._connection = sqlite3.connect(path, timeout=_PATIENCE, isolation_level=None)
        self._execute = execute = self._connection.execute
        try:
            execute("PRAGMA secure_delete = ON")
            execute(f"PRAGMA synchronous = {'FULL' if self._erasing else 'OFF'}")
            execute("BEGIN IMMEDIATE")
            if not execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
                os.chmod(path, 0o600)
                for statement in _SCHEMA:
                    execute(statement)
            (kind,) = execute("PRAGMA application_id").fetchone()
            if (kind, *execute("PRAGMA user_version").fetchone()) != (_KIND, _VERSION):
                raise sqlite3.DatabaseError(f"{_FILES[0]} is damaged, or from a newer release.")
        except BaseException:
            self._connection.close()
            raise
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        try:
            if failure is None:
                self._execute("COMMIT")
        finally:
            self._connection.close()

    def begin(self, round: int) -> None:
        """This round gets a report, and those before it have ended."""
        self._execute("INSERT OR IGNORE INTO rounds VALUES (?, ?, NULL)", (round, OPEN))
        self.end(round - 1)
        self._drop_unstarted(round)

    def end(self, last: int) -> None:
        self._execute(
            "UPDATE rounds SET stage = ? WHERE stage = ? AND round <= ?", (ENDED, OPEN, last)
        )

    def drop_before(self, oldest: int) -> None:
        """A round that the collector no longer takes is not worth its privacy."""
        self._execute("DELETE FROM recorded WHERE round < ?", (oldest,))
        self._execute("DELETE FROM rounds WHERE round < ? AND stage < ?", (oldest, RANDOMIZED))

    def claim_sending(self, now: float) -> bool:
        """Whether this launch should send. It reads no value. A clock set back ends a wait."""
        due = self._execute(
            "UPDATE rounds SET tried = ? WHERE stage IN (?, ?) "
            "AND (tried IS NULL OR abs(tried - ?) >= ?)",
            (now, ENDED, RANDOMIZED, now, RETRY_SECONDS),
        )
        return due.rowcount > 0

    def stage(self, round: int) -> int | None:
        row = self._execute("SELECT stage FROM rounds WHERE round = ?", (round,)).fetchone()
        return row and row[0]

    def rounds_at(self, stage: int) -> list[int]:
        rows = self._execute("SELECT round FROM rounds WHERE stage = ? ORDER BY round", (stage,))
        return [round for (round,) in rows]

    def advance(self, round: int, stage: int) -> None:
        """Once a round is randomized, its true values go."""
        self._execute("UPDATE rounds SET stage = max(stage, ?) WHERE round = ?", (stage, round))
        self._execute("DELETE FROM recorded WHERE round = ?", (round,))

    def values(self, round: int) -> dict[str, object]:
        rows = self._execute("SELECT question, value FROM recorded WHERE round = ?", (round,))
        return {question: json.loads(value) for question, value in rows}

    def read(self, round: int, question: str) -> tuple[object, int]:
        """The value so far, and of how many observations it is one."""
        row = self._execute(
            "SELECT value, observed FROM recorded WHERE round = ? AND question = ?",
            (round, question),
        ).fetchone()
        return (json.loads(row[0]), row[1]) if row else (None, 0)

    def write(self, round: int, question: str, value: object, observed: int) -> None:
        self._drop_unstarted(round)
        row = (round, question, json.dumps(value), observed)
        self._execute("REPLACE INTO recorded VALUES (?, ?, ?, ?)", row)

    def erase(self) -> None:
        """All but which rounds were answered."""
        self._execute("DELETE FROM recorded")
        self._execute("DELETE FROM rounds WHERE stage < ?", (RANDOMIZED,))
        self._execute("UPDATE rounds SET stage = ?", (SETTLED,))

    def _drop_unstarted(self, current: int) -> None:
        self._execute(
            "DELETE FROM recorded WHERE round != ? AND round NOT IN (SELECT round FROM rounds)",
            (current,),
        )
