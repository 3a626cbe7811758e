"""Taking a shuffler's batch: part by part, and then all at once into the tallies.

Only the tallies stay. They hold no id, order or time, and so nothing that links two piles.
A batch is "receiving" and then "counted". Every step can be repeated after a crash.
"""

import time
from collections import Counter
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection, delete, func, insert, select, update

from deniable.collector import rounds, schema, tallies
from deniable.collector.catalog import StoredSurvey
from deniable.collector.engines import Database
from deniable.collector.errors import Refusal
from deniable.collector.opening import opened
from deniable.collector.submissions import decoded, layout_of
from deniable.device.sealing import binding
from deniable.mechanisms.reports import Origin, possible_rows, trusted_reports
from deniable.mechanisms.tally import Tally

_Short = Annotated[str, Field(max_length=500, pattern=r"^[^\x00]*$")]
_PARTS, _BATCHES = schema.parts.c, schema.batches.c


class Part(BaseModel):
    """A stretch of one unit's pile, with what is the same for every part of its batch."""

    model_config = ConfigDict(extra="forbid", strict=True)

    fingerprint: _Short
    public_key: _Short
    round: _Short | None
    batch: _Short = Field(description="Random; kept on a retry.")
    submissions: int = Field(ge=1, lt=2**53)
    parts: int = Field(ge=1, lt=2**31)
    closed: bool = Field(description="Whether the shuffler takes no more submissions.")
    number: int = Field(ge=0, lt=2**31)
    unit: _Short
    reports: str = Field(description="Sealed reports, end to end, in base64.")


def receive(database: Database, stored: StoredSurvey, part: Part) -> dict[str, Any]:
    """The reply: how many `parts` are held, which is the next one's number, and if `counted`."""
    stored = stored.at(layout_of(part.fingerprint, stored.layouts).survey.edition)
    _check(stored, part)
    with database.reading() as connection:
        round = rounds.named(connection, stored, part.round, time.time())
        key = stored.key_of(round)
        held, private_key = _held(connection, key, part), stored.private_key(connection)
    if held == part.number:
        n, rows = _open(stored, private_key, part)
        with database.writing() as connection:
            stored.lock(connection)
            if (held := _held(connection, key, part)) == part.number:
                if held == 0:
                    rounds.ensure(connection, stored, round)
                    facts = {"id": part.batch, "submissions": part.submissions, "parts": part.parts}
                    batch = insert(schema.batches).values(**key, **facts, state="receiving")
                    connection.execute(batch)
                row = insert(schema.parts).values(**key, batch=part.batch, number=held)
                connection.execute(row.values(unit=part.unit, n=n, reports=rows))
                held += 1
    if held == part.parts:
        _count(database, stored, key, part)
    return {"parts": part.parts if held is None else held, "counted": held in (None, part.parts)}


def skipped(connection: Connection, stored: StoredSurvey) -> int:
    """The reports of all batches that did not open, or that their mechanism cannot produce."""
    query = select(func.sum(_BATCHES.skipped)).where(_BATCHES.survey == stored.number)
    return int(connection.scalar(query) or 0)


def _check(stored: StoredSurvey, part: Part) -> None:
    survey = stored.survey
    assert survey.shuffler
    if part.public_key != survey.public_key:
        raise Refusal(
            "wrong_key",
            "These reports were sealed to a key that this collector does not have. Start it "
            "with the database that it had when the shuffler first started.",
        )
    if part.submissions < survey.shuffler.crowd:
        raise Refusal("crowd_too_small", f"A batch needs {survey.shuffler.crowd:,} submissions.")
    is_round_named = (part.round is None) == (stored.settings.rounds is None)
    if part.unit not in survey.units or part.number >= part.parts or not is_round_named:
        raise Refusal("invalid_request", "This part's unit, number or round does not fit.")


def _held(connection: Connection, key: dict[str, int], part: Part) -> int | None:
    """The number of this batch's parts that have come, or None once it is counted."""
    batch = connection.execute(select(schema.batches).filter_by(**key)).first()
    if batch is None:
        return 0
    if (batch.id, batch.submissions, batch.parts) != (part.batch, part.submissions, part.parts):
        raise Refusal("already_released", "Another batch has been released for this round.")
    if batch.state == "counted":
        return None
    return connection.execute(select(func.max(_PARTS.number) + 1).filter_by(**key)).scalar_one()


def _open(stored: StoredSurvey, private_key: bytes, part: Part) -> tuple[int, bytes]:
    """How many sealed reports the part has, and the rows of those that are good."""
    unit, width = stored.survey.units[part.unit], stored.survey.sent_bytes(part.unit)
    (data,) = decoded(part.unit, [part.reports])
    if len(data) % width:
        raise Refusal("invalid_request", f"A sealed report for {part.unit!r} has {width} bytes.")
    sealed = [data[start : start + width] for start in range(0, len(data), width)]
    info = binding(part.fingerprint, part.unit, part.round)
    rows = np.frombuffer(b"".join(opened(private_key, info, sealed)), np.uint8)
    rows = rows.reshape(-1, unit.spec.width)
    return len(sealed), rows[possible_rows(unit.mechanism, rows)].tobytes()


def _count(database: Database, stored: StoredSurvey, key: dict[str, int], last: Part) -> None:
    sums: dict[str, Tally] = {}
    sealed: Counter[str] = Counter()
    for number in range(last.parts):
        with database.reading() as connection:
            part = connection.execute(select(schema.parts).filter_by(**key, number=number)).first()
        if part is None:
            return  # Parts go only when they are counted, so another request has done it.
        mechanism = stored.survey.units[part.unit].mechanism
        rows = np.frombuffer(part.reports, np.uint8).reshape(-1, mechanism.spec.width)
        tally = mechanism.aggregate(trusted_reports(mechanism, rows, Origin()) or [])
        sums[part.unit] = sums[part.unit] + tally if part.unit in sums else tally
        sealed[part.unit] += part.n
    if sealed != dict.fromkeys(stored.survey.units, last.submissions):
        raise Refusal("invalid_request", "Each pile must have a report of every submission.")
    lost = sealed.total() - sum(tally.n for tally in sums.values())
    with database.writing() as connection:
        stored.lock(connection)
        change = update(schema.batches).filter_by(**key, state="receiving")
        if connection.execute(change.values(state="counted", skipped=lost)).rowcount:
            tallies.add_new(connection, key, sums)
            connection.execute(delete(schema.parts).filter_by(**key))
            if last.closed:
                stored.close(connection)
