"""Fixing what the shuffler serves. Its curator may reword it and add editions, and no more."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection

from deniable.collector import catalog
from deniable.collector.catalog import StoredSurvey
from deniable.device.canonical import difference
from deniable.device.errors import InvalidValueError, MismatchError
from deniable.survey.survey import Survey

_FIX = (
    "Nothing was changed. Ask the curator to start the collector with its earlier survey and "
    "database, or to give the new survey a new id."
)


def pin(
    connection: Connection, stored: StoredSurvey | None, offered: Sequence[Survey], is_closed: bool
) -> StoredSurvey | None:
    """The survey as it is served from now on, if one was pinned before or is offered now."""
    if stored is None and is_closed:
        raise InvalidValueError(
            "This survey is closed: it has already been released. To ask again, its curator "
            "must give it a new id."
        )
    for survey in offered:
        if stored is not None:
            stored.lock(connection)
            _require_same(stored, survey)
        stored = catalog.save(connection, stored, survey)
    return stored


def _require_same(stored: StoredSurvey, survey: Survey) -> None:
    if survey.public_key != stored.survey.public_key:
        raise MismatchError(f"The collector's key is not the one that was pinned. {_FIX}")
    problem = "The collector's survey is not the one that was pinned (now against then)"
    if differences := difference(_fixed(survey), _fixed(stored.survey)):
        raise MismatchError(f"{problem}: {differences}. {_FIX}")
    if survey.edition in stored.editions:
        stored.editions[survey.edition].require_same(survey, problem, _FIX)


def _fixed(survey: Survey) -> dict[str, Any]:
    """Without invitations, the curator could make up the crowd."""
    settings = {key: getattr(survey.collection, key) for key in ("invitations", "rounds")}
    return {"shuffler": survey.meaning()["shuffler"], "budget_per": survey.budget_per, **settings}
