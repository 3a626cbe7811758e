"""What a device keeps about one survey at one collector. It holds no protected answer."""

import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field
from functools import lru_cache
from pathlib import Path

from .canonical import parse_json
from .database import PrivateDatabase, Schema
from .survey import Survey

ONLY_ROUND = ""  # Of a survey without rounds.
UNKNOWN_ROUND = "?"  # Of an answer given before the collector has named any round.
MAX_QUEUE = 1000
LONGEST_PAUSE = 3600.0

_SCHEMA = Schema(
    "client state file",
    int.from_bytes(b"DnCl"),
    1,
    [
        """CREATE TABLE collector (
            survey TEXT, round TEXT NOT NULL, failures INTEGER NOT NULL,
            paused_at REAL NOT NULL, pause REAL NOT NULL)""",
        f"INSERT INTO collector VALUES (NULL, '{UNKNOWN_ROUND}', 0, 0, 0)",
        # A row stays after it is sent: it is the proof that its round has been answered.
        """CREATE TABLE submissions (
            id TEXT NOT NULL UNIQUE, respondent TEXT NOT NULL, round TEXT NOT NULL,
            fingerprint TEXT NOT NULL, reports TEXT NOT NULL, invitation TEXT,
            status TEXT NOT NULL CHECK (status IN ('queued', 'sent', 'dropped')),
            reason TEXT NOT NULL, UNIQUE (respondent, round))""",
        "CREATE INDEX queue ON submissions (status)",
    ],
)
# Who is sending what, so that others leave it alone. A claim is advice: a submission that goes
# twice counts once. So this needs no new version, and a release that lacks it can share the file.
_CLAIMS = "CREATE TABLE IF NOT EXISTS claims (id TEXT PRIMARY KEY, since REAL NOT NULL)"


@dataclass(frozen=True)
class Submission:
    id: str
    respondent: str
    round: str
    fingerprint: str
    reports: str  # JSON: base64 rows by question id. If they are sealed, a list: they, and the key.
    invitation: str | None = field(repr=False)
    status: str = "queued"
    reason: str = ""

    @property
    def entry(self) -> dict[str, object]:
        """What a request says of it, the same every time."""
        stored = json.loads(self.reports)
        reports, public_key = stored if isinstance(stored, list) else (stored, None)
        entry = {"id": self.id, "reports": reports}
        extras = {"round": self.round, "invitation": self.invitation, "public_key": public_key}
        return entry | {key: value for key, value in extras.items() if value}


class State:
    def __init__(self, path: Path) -> None:
        self._database = PrivateDatabase(path, _SCHEMA)

    @contextmanager
    def locked(self) -> Iterator["Records"]:
        """The records, with other threads and processes kept out. Never held over the network."""
        with self._database.transaction() as connection:
            connection.execute(_CLAIMS)
            yield Records(connection)


class Records:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute = connection.execute

    def survey(self) -> Survey | None:
        (text,) = self._execute("SELECT survey FROM collector").fetchone()
        return None if text is None else _parsed(text)

    def pin(self, survey: Survey) -> None:
        text = json.dumps(survey.document())
        self._execute("UPDATE collector SET survey = ? WHERE survey IS NOT ?", (text, text))

    def last_round(self) -> str:
        return self._execute("SELECT round FROM collector").fetchone()[0]

    def learn_round(self, round: str) -> None:
        """Note the collector's current round, which is also that of any answer without one."""
        if round != self.last_round():
            self._execute("UPDATE collector SET round = ?", (round,))
            self._execute(
                "UPDATE submissions SET round = ? WHERE round = ?", (round, UNKNOWN_ROUND)
            )

    def find(self, respondent: str, round: str) -> Submission | None:
        found = self._select("respondent = ? AND round = ?", respondent, round)
        return found[0] if found else None

    def current(self, submission: Submission) -> Submission:
        """The same submission as it stands now."""
        return self._select("id = ?", submission.id)[0]

    def queue(self) -> list[Submission]:
        """Oldest first."""
        return self._select("status = 'queued' ORDER BY rowid")

    def unclaimed(self, patience: float) -> Submission | None:
        """The oldest that no one is sending, or else one whose sender has had `patience` seconds.

        That sender may have been killed. A clock set back ends a claim, as it does a pause.
        """
        now = time.time()
        row = self._execute(
            "SELECT submissions.* FROM submissions LEFT JOIN claims USING (id) "
            "WHERE status = 'queued' AND (since IS NULL OR since NOT BETWEEN ? AND ?) "
            "ORDER BY since, submissions.rowid LIMIT 1",
            (now - patience, now),
        ).fetchone()
        return row and Submission(*row)

    def companions(self, submission: Submission) -> list[Submission]:
        """The same respondent's other queued rounds of that edition, which no one is sending."""
        return self._select(
            "status = 'queued' AND respondent = ? AND fingerprint = ? AND round NOT IN (?, ?) "
            "AND id NOT IN (SELECT id FROM claims) ORDER BY rowid",
            submission.respondent,
            submission.fingerprint,
            submission.round,
            UNKNOWN_ROUND,
        )

    def last_reason(self, respondent: str) -> str:
        """Why the latest submission was dropped, if it was."""
        latest = self._select("respondent = ? ORDER BY rowid DESC LIMIT 1", respondent)
        return latest[0].reason if latest else ""

    def erase_queue(self) -> None:
        """The rows stay, so that their rounds are not drawn again."""
        self._execute("PRAGMA secure_delete = ON")
        self._execute(
            "UPDATE submissions SET status = 'dropped', reports = '{}' WHERE status != 'sent'"
        )

    def claim(self, submission: Submission) -> None:
        self._execute("REPLACE INTO claims VALUES (?, ?)", (submission.id, time.time()))

    def release(self, submission: Submission) -> None:
        self._execute("DELETE FROM claims WHERE id = ?", (submission.id,))

    def add(self, submission: Submission) -> None:
        self._execute("INSERT INTO submissions VALUES (?,?,?,?,?,?,?,?)", astuple(submission))

    def requeue(self, submission: Submission, invitation: str | None) -> None:
        self._execute(
            "UPDATE submissions SET status = 'queued', reason = '', "
            "invitation = coalesce(?, invitation) WHERE id = ? AND status != 'sent'",
            (invitation, submission.id),
        )

    def settle(self, submission: Submission, status: str, reason: str = "") -> None:
        self._execute(
            "UPDATE submissions SET status = ?, reason = ? WHERE id = ? AND status != 'sent'",
            (status, reason, submission.id),
        )

    def pause_left(self) -> float:
        """Seconds until the collector may be asked again. A clock set back ends the pause."""
        since, pause = self._execute("SELECT paused_at, pause FROM collector").fetchone()
        elapsed = time.time() - since
        return pause - elapsed if 0 <= elapsed < pause else 0.0

    def back_off(self, asked_for: float) -> None:
        """Pause twice as long as last time, with jitter so that devices do not return together."""
        (failures,) = self._execute("SELECT failures FROM collector").fetchone()
        # Requests that were under way together have met one failure, not many.
        if not (pause := self.pause_left()):
            pause = min(2.0 ** min(failures, 20), LONGEST_PAUSE) * (1 + os.urandom(1)[0] / 256) / 2
            failures += 1
        self._execute(
            "UPDATE collector SET failures = ?, paused_at = ?, pause = ?",
            (failures, time.time(), min(max(pause, asked_for), LONGEST_PAUSE)),
        )

    def end_back_off(self) -> None:
        self._execute("UPDATE collector SET failures = 0, pause = 0 WHERE failures > 0")

    def _select(self, condition: str, *values: str) -> list[Submission]:
        rows = self._execute(f"SELECT * FROM submissions WHERE {condition}", values)
        return [Submission(*row) for row in rows]


@lru_cache(maxsize=4)  # Building the mechanisms is most of the cost of a submission.
def _parsed(text: str) -> Survey:
    return Survey.from_document(parse_json(text, "resolved survey"))
