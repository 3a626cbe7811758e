"""What a device remembers so that it can be asked again, and what that has cost."""

import math
import numbers
import os
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import cells
from .database import PathLike, PrivateDatabase, Schema
from .errors import AnswerError, InvalidValueError

_SCHEMA = Schema(
    "memory file",
    int.from_bytes(b"DnMe"),
    1,
    [
        """CREATE TABLE topics (
            id INTEGER PRIMARY KEY, name TEXT NOT NULL, fingerprint TEXT NOT NULL,
            report_epsilon REAL NOT NULL, entry_epsilon REAL NOT NULL, simulated INTEGER NOT NULL,
            UNIQUE (name, fingerprint))""",
        """CREATE TABLE entries (
            respondent TEXT NOT NULL, topic INTEGER NOT NULL REFERENCES topics,
            answer BLOB NOT NULL, noisy BLOB NOT NULL,
            PRIMARY KEY (respondent, topic, answer)) WITHOUT ROWID""",
    ],
)
_LOOKUP = 900  # Respondents in one query; old builds of SQLite take 999 parameters.
OWNER = ""  # The respondent when none is named: the device's one user.


class BudgetError(AnswerError):
    """New answers would pass the lifetime budget. `positions` lists all of them."""

    positions: tuple[int, ...] = ()


@dataclass(frozen=True)
class Topic:
    """What entries are kept under: a question, with one set of parameters."""

    name: str
    fingerprint: str
    report_epsilon: float = 0.0
    entry_epsilon: float = 0.0  # What each entry adds to its respondent's lifetime cost.


@dataclass(frozen=True)
class Cost:
    """What one respondent has spent, in epsilon."""

    one_report: float  # Of the dearest question answered so far.
    lifetime: float
    budget: float
    topics: Sequence[tuple[str, float, float, int]]  # Name, a report's cost, an entry's, entries.


class Memory:
    """The file in which `Repeated` keeps a noisy answer for each answer that a person has given.

    A person's lifetime cost is the sum over all that the file holds for them, under any question
    and any parameters. A new answer that would take it above `lifetime_budget` is refused.
    Threads and processes may share a file. It shows which answers were given, so keep it private.
    """

    def __init__(self, path: PathLike, *, lifetime_budget: float = math.inf) -> None:
        if not isinstance(path, str | os.PathLike) or os.fspath(path) in ("", ":memory:"):
            raise InvalidValueError(
                'A memory must outlast the program, so it needs a file: Memory("memory.sqlite3").'
            )
        self._budget = checked_limit(lifetime_budget, "lifetime_budget")
        self._database = PrivateDatabase(path, _SCHEMA)

    @property
    def path(self) -> Path:
        return self._database.path

    @property
    def lifetime_budget(self) -> float:
        return self._budget

    def cost(self, respondent: str | int | None = None) -> Cost:
        """The cost of one report and the lifetime cost, for one respondent."""
        with self._database.transaction() as connection:
            topics = connection.execute(
                "SELECT name, report_epsilon, entry_epsilon, count(*) "
                "FROM entries JOIN topics ON topic = id WHERE respondent = ? AND entry_epsilon > 0 "
                "GROUP BY id ORDER BY id",
                [OWNER if respondent is None else respondent_name(respondent)],
            ).fetchall()
        lifetime = math.fsum(entry * count for _, _, entry, count in topics)
        return Cost(
            max((topic[1] for topic in topics), default=0.0), lifetime, self._budget, topics
        )

    def __repr__(self) -> str:
        return f"Memory({str(self.path)!r}, lifetime_budget={self._budget:g})"


class Ledger:
    """What a memory holds for one batch of respondents, while no one else can change it."""

    def __init__(
        self, connection: sqlite3.Connection, names: list[str], simulated: bool, budget: float
    ) -> None:
        self._budget = budget
        self._connection = connection
        self._names = names
        self._simulated = simulated
        self._prices: dict[int, float] = {}
        for topic, price, was_simulated in connection.execute(
            "SELECT id, entry_epsilon, simulated FROM topics"
        ):
            if was_simulated != simulated:
                raise _mixed_noise(simulated)
            self._prices[topic] = price
        self._known: dict[tuple[str, int, bytes], bytes] = {}
        self._new: list[tuple[str, int, bytes, bytes]] = []
        for start in range(0, len(names), _LOOKUP):
            some = names[start : start + _LOOKUP]
            query = f"SELECT * FROM entries WHERE respondent IN ({','.join('?' * len(some))})"
            self._known.update((row[:3], row[3]) for row in connection.execute(query, some))

    def recall(
        self, topic: Topic, places: Sequence[int], answers: Sequence[bytes], drawn: Sequence[bytes]
    ) -> list[bytes]:
        """The row that is kept for each answer. Where there is none, that of `drawn` is kept.

        `places` are the respondents' positions in the batch.
        """
        if not places:
            return []
        number, rows = self._number(topic), []
        for place, answer, row in zip(places, answers, drawn, strict=True):
            key = (self._names[place], number, answer)
            if key not in self._known:
                self._known[key] = row
                self._new.append((*key, row))
            rows.append(self._known[key])
        return rows

    def recall_one(self, topic: Topic, answer: bytes, drawn: int, width: int) -> int:
        """`recall` for a batch of one respondent, with the row as an integer."""
        (row,) = self.recall(topic, [0], [answer], [drawn.to_bytes(width, "little")])
        return int.from_bytes(row, "little")

    def charge(self, topic: Topic, places: Sequence[int]) -> None:
        """Count a report with fresh noise. Each costs anew, so each gets an entry of its own."""
        self.recall(topic, places, [os.urandom(16)] * len(places), [b"\0"] * len(places))

    def affords(self, topic: Topic, answer: bytes | None = None) -> bool:
        """Whether the one respondent has this entry, or can pay for a new one."""
        if (self._names[0], self._number(topic), answer) in self._known:
            return True
        spent = [self._prices[number] for _, number, _ in self._known]
        return not exceeds(math.fsum([*spent, topic.entry_epsilon]), self._budget)

    def overwrite(self, topic: Topic, row: int, width: int) -> None:
        """Change the one respondent's single entry under a topic that costs nothing."""
        entry = (self._names[0], self._number(topic), b"", row.to_bytes(width, "little"))
        self._connection.execute("REPLACE INTO entries VALUES (?, ?, ?, ?)", entry)

    def _number(self, topic: Topic) -> int:
        self._connection.execute(
            "INSERT OR IGNORE INTO topics VALUES (NULL, ?, ?, ?, ?, ?)",
            (*vars(topic).values(), self._simulated),
        )
        number, self._prices[number] = self._connection.execute(
            "SELECT id, entry_epsilon FROM topics WHERE name = ? AND fingerprint = ?",
            (topic.name, topic.fingerprint),
        ).fetchone()
        return number

    def _settle(self) -> None:
        """Write the new entries, unless they take anyone past the budget."""
        budget = self._budget
        if self._new and math.isfinite(budget):
            paying = {name for name, topic, _, _ in self._new if self._prices[topic]}
            spent = defaultdict(list)
            for name, topic, _ in self._known:
                if name in paying:
                    spent[name].append(self._prices[topic])
            if over := {
                name for name, prices in spent.items() if exceeds(math.fsum(prices), budget)
            }:
                raise _over_budget(
                    [i for i, name in enumerate(self._names) if name in over], budget
                )
        self._new.sort()  # In key order, SQLite touches each page once.
        self._connection.executemany("INSERT INTO entries VALUES (?, ?, ?, ?)", self._new)


@contextmanager
def open_ledger(memory: Memory, names: list[str], simulated: bool = False) -> Iterator[Ledger]:
    """One batch's use of a memory. Nothing made in the block may be shown until it has ended."""
    with memory._database.transaction() as connection:
        ledger = Ledger(connection, names, simulated, memory.lifetime_budget)
        yield ledger
        ledger._settle()


def respondent_name(respondent: Any) -> str:
    """An id as text that is sure to be the same next time. 7, 7.0 and "7" are the same person."""
    value = cells.plain(respondent)
    if type(value) is int:
        return str(value)
    if isinstance(value, str) and (text := value.strip()):
        text = re.sub(r"^(\d+)\.0$", r"\1", text)  # Saving a table can add the ".0".
        return text.encode(errors="backslashreplace").decode()
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    if is_whole or isinstance(value, int) or type(value).__name__ == "UUID":
        return cells.cell_text(value)
    fix = "Give every respondent an id that is text, a whole number or a UUID."
    raise AnswerError(0, "has no usable respondent id", fix)


def exceeds(cost: float, budget: float) -> bool:
    """Each term of a cost is rounded up, so a sum that fits exactly can be a few ulps over."""
    return cost > budget * (1 + 1e-14)


def checked_limit(value: object, name: str) -> float:
    """A positive number, which may be infinite."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not float(value) > 0:
        raise InvalidValueError(f"{name} must be a number above 0; got {value!r}. Try {name}=10.")
    return float(value)


def _over_budget(positions: list[int], budget: float) -> BudgetError:
    more = f", as would {len(positions) - 1:,} more" if len(positions) > 1 else ""
    error = BudgetError(
        positions[0],
        f"would take its respondent past the lifetime budget of {budget:g}{more}",
        "Nothing was spent. Leave out such respondents, or raise the budget.",
    )
    error.positions = tuple(positions)
    return error


def _mixed_noise(seeded: bool) -> InvalidValueError:
    if seeded:
        return InvalidValueError(
            "This memory protects real answers, so it takes no insecure_seed. "
            "Give a simulation a memory file of its own."
        )
    return InvalidValueError(
        "This memory was filled with insecure_seed, so its noise protects no one. "
        "Give real answers a memory file of their own."
    )
