"""Deciding what is released. A batch is all the submissions to one edition in one round.

    collecting -> mixing -> frozen -> sending -> delivered
               -> discarding -> discarded

The first step is taken here, under the lock that intake takes, together with closing the survey or
the round. So a batch that has left "collecting" never changes. `releasing` takes the others.
"""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, select, update

from deniable.collector import credentials, rounds, schema
from deniable.collector.catalog import StoredSurvey
from deniable.collector.errors import Refusal

FINAL = ("delivered", "discarded")
_SHOWN = {"mixing": "sending", "frozen": "sending", "discarding": "discarded"}
_BATCHES = schema.batches.c


def listed(connection: Connection, stored: StoredSurvey) -> Sequence[Row[Any]]:
    query = select(schema.batches).filter_by(survey=stored.number)
    return connection.execute(query.order_by(_BATCHES.round, _BATCHES.edition)).all()


def close(connection: Connection, stored: StoredSurvey, crowd: int, discard: bool) -> None:
    """Close the survey and release what it holds. Nothing is erased without `discard`."""
    if stored.is_closed(connection, lock=True):
        raise Refusal("already_released", "This survey is closed, and is released only once.")
    waiting = _collecting(connection, stored)
    fewest = min((batch.submissions for batch in waiting), default=0)
    if fewest < crowd and not discard:
        raise Refusal(
            "crowd_too_small",
            f"A batch has {fewest:,} of the {crowd:,} people that it needs, so nothing was "
            "released. Wait for more, or erase what is too small with ?discard=true.",
        )
    stored.close(connection)
    _decide(connection, stored, waiting, crowd)


def overdue(connection: Connection, stored: StoredSurvey, now: float) -> list[Row[Any]]:
    """The batches of calendar rounds that have stopped taking reports."""
    waiting = _collecting(connection, stored)
    return [batch for batch in waiting if not rounds.is_open(connection, stored, batch.round, now)]


def end_rounds(connection: Connection, stored: StoredSurvey, crowd: int, now: float) -> None:
    stored.lock(connection)
    ended = overdue(connection, stored, now)
    for round in {batch.round for batch in ended}:  # A clock that is set back cannot reopen it.
        ending = update(schema.rounds).filter_by(survey=stored.number, round=round)
        connection.execute(ending.values(dropped=True))
    _decide(connection, stored, ended, crowd)


def progress(
    connection: Connection, stored: StoredSurvey, crowd: int, now: float
) -> dict[str, Any]:
    current, batches = rounds.current(connection, stored, now), listed(connection, stored)
    return {
        "closed": stored.is_closed(connection),
        "round": rounds.name_of(stored, current),
        "respondents": sum(batch.submissions for batch in batches if batch.round == current),
        "crowd": crowd,
        "invitations": credentials.invitation_counts(connection, stored, current),
        "batches": [
            {
                "round": rounds.name_of(stored, batch.round),
                "edition": batch.edition,
                "respondents": batch.submissions,
                "state": _SHOWN.get(batch.state, batch.state),
                "problem": batch.problem,
            }
            for batch in batches
        ],
    }


def _collecting(connection: Connection, stored: StoredSurvey) -> list[Row[Any]]:
    return [batch for batch in listed(connection, stored) if batch.state == "collecting"]


def _decide(
    connection: Connection, stored: StoredSurvey, batches: Sequence[Row[Any]], crowd: int
) -> None:
    for batch in batches:
        key = stored.key_of(batch.round) | {"edition": batch.edition}
        change = update(schema.batches).filter_by(**key)
        state = "mixing" if batch.submissions >= crowd else "discarding"
        connection.execute(change.values(state=state))
