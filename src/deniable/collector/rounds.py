"""Rounds: their names, which of them take reports, and when their submissions are dropped.

In the database a round is a number: its first day's ordinal for calendar rounds, 1, 2, ... for
manual ones, and 0 for a survey without rounds. A round gets its row when something first needs one.
"""

import re

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from deniable.collector import arrivals, schema
from deniable.collector.catalog import StoredSurvey
from deniable.collector.engines import Database
from deniable.collector.errors import Refusal
from deniable.device.rounds import (
    CALENDAR,
    DAY,
    name_of_round,
    number_of_round,
    round_after,
    round_at,
    round_start,
)

_CLOCK_SKEW = 300  # A device whose clock runs this far ahead may already be in tomorrow's round.

_ROUNDS = schema.rounds.c
_STATE = select(_ROUNDS.ends, _ROUNDS.dropped).where(
    _ROUNDS.survey == bindparam("survey"), _ROUNDS.round == bindparam("round")
)


def calendar_of(stored: StoredSurvey) -> str | None:
    """The kind of its rounds, if the calendar sets them."""
    return stored.settings.rounds if stored.settings.rounds in CALENDAR else None


def name_of(stored: StoredSurvey, round: int) -> str | None:
    if kind := calendar_of(stored):
        return name_of_round(kind, round)
    return str(round) if stored.settings.rounds else None


def current(connection: Connection, stored: StoredSurvey, now: float) -> int:
    if kind := calendar_of(stored):
        return round_at(kind, now)
    if stored.settings.rounds is None:
        return 0
    latest = select(func.max(_ROUNDS.round)).where(_ROUNDS.survey == stored.number)
    return connection.scalar(latest) or 1


def named(connection: Connection, stored: StoredSurvey, name: str | None, now: float) -> int:
    """The round of this name, if it has begun. No name means the current round."""
    if name is None:
        return current(connection, stored, now)
    if stored.settings.rounds is None:
        raise Refusal("unknown_round", "This survey has no rounds. Leave the round out.")
    round = 0
    if kind := calendar_of(stored):
        round = number_of_round(kind, name) or 0
    elif re.fullmatch("[0-9]{1,9}", name):
        round = int(name)
    latest = current(connection, stored, now + _CLOCK_SKEW)
    if not 0 < round <= latest or name != name_of(stored, round):
        raise Refusal(
            "unknown_round",
            f"There is no round {name[:20]!r}. The latest is {name_of(stored, latest)!r}.",
        )
    return round


def is_open(connection: Connection, stored: StoredSurvey, round: int, now: float) -> bool:
    ends, dropped = _state(connection, stored, round) or (_planned_end(stored, round), False)
    return not dropped and (ends is None or now < ends + stored.settings.late_days * DAY)


def require_open(connection: Connection, stored: StoredSurvey, round: int, now: float) -> None:
    """Refuse a round that is too old for new reports."""
    if not is_open(connection, stored, round, now):
        raise Refusal(
            "round_closed",
            f"Round {name_of(stored, round)} has ended, and so has the time for late reports "
            f"(late_days = {stored.settings.late_days}).",
        )


def ensure(connection: Connection, stored: StoredSurvey, round: int) -> None:
    """Give a round its row. The caller holds the survey's lock."""
    if _state(connection, stored, round) is None:
        row = insert(schema.rounds).values(survey=stored.number, round=round)
        connection.execute(row.values(ends=_planned_end(stored, round), dropped=False))


def open_next(connection: Connection, stored: StoredSurvey, now: float, ends: str | None) -> int:
    """End the current manual round and begin another. `ends`, if given, must be its name."""
    if stored.settings.rounds != "manual":
        raise Refusal("no_manual_rounds", 'Only a survey with rounds = "manual" can open a round.')
    if stored.is_closed(connection, lock=True):
        raise Refusal("survey_closed", "This survey is closed, so it has no further rounds.")
    round = current(connection, stored, now)
    if ends is not None and named(connection, stored, ends, now) != round:
        raise Refusal("wrong_round", f"Round {ends} has already ended. The current one is {round}.")
    ensure(connection, stored, round)
    ending = update(schema.rounds).filter_by(survey=stored.number, round=round)
    connection.execute(ending.values(ends=int(now)))
    ensure(connection, stored, round + 1)
    return round + 1


def listed(connection: Connection, stored: StoredSurvey) -> dict[int, bool]:
    """Each round that has a row, oldest first, and whether its submissions were dropped."""
    query = select(_ROUNDS.round, _ROUNDS.dropped).where(_ROUNDS.survey == stored.number)
    return {row.round: row.dropped for row in connection.execute(query.order_by(_ROUNDS.round))}


def drop_expired(database: Database, stored: StoredSurvey, now: float) -> bool:
    """Delete the submissions that `retain_days` no longer keeps, and say if there were any."""
    if stored.settings.retain_days is None:
        return False
    # A dropped round keeps its end until its rows are gone, so a crash only delays the rest.
    expired = (
        _ROUNDS.survey == stored.number,
        (_ROUNDS.ends <= int(now) - stored.settings.retain_days * DAY)
        | (_ROUNDS.dropped & _ROUNDS.ends.is_not(None)),
    )
    with database.reading() as connection:
        old = list(connection.scalars(select(_ROUNDS.round).where(*expired)))
    if not old:
        return False
    marking = update(schema.rounds).where(_ROUNDS.survey == stored.number, _ROUNDS.round.in_(old))
    with database.writing() as connection:
        stored.lock(connection)
        connection.execute(marking.values(dropped=True))
    _delete_submissions(database, stored, old)
    with database.writing() as connection:
        stored.lock(connection)
        used = schema.redemptions
        connection.execute(
            delete(used).where(used.c.survey == stored.number, used.c.round.in_(old))
        )
        connection.execute(marking.values(ends=None))
    return True


def _delete_submissions(database: Database, stored: StoredSurvey, old: list[int]) -> None:
    # Rows only ever move from the first table to the second, so none slips past.
    for table in (schema.arrivals, schema.submissions):
        arrivals.in_spans(database, stored, table, delete(table).where(table.c.round.in_(old)))


def _state(
    connection: Connection, stored: StoredSurvey, round: int
) -> tuple[int | None, bool] | None:
    row = connection.execute(_STATE, {"survey": stored.number, "round": round}).first()
    return None if row is None else (row.ends, row.dropped)


def _planned_end(stored: StoredSurvey, round: int) -> int | None:
    kind = calendar_of(stored)
    return round_start(round_after(kind, round)) if kind else None
