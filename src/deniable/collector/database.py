"""Reading a collector's database, whether or not the collector is running.

`min_respondents` binds the HTTP routes only: whoever holds the database holds every report.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from sqlalchemy import Connection

from deniable.bulk.bits import Rows
from deniable.collector import catalog, export, migrations, rounds, tallies
from deniable.collector.engines import open_database
from deniable.collector.errors import Refusal
from deniable.device.errors import InvalidValueError, listing
from deniable.mechanisms.tally import Tally
from deniable.reports.reader import SeveralRounds
from deniable.survey.responses import SurveyReports
from deniable.survey.survey import Survey
from deniable.system.storage import PathLike


def read_submissions(
    location: PathLike,
    survey_id: str | None = None,
    round: str | None = None,
    edition: int | None = None,
) -> SurveyReports:
    """One edition's submissions that are still kept, shuffled: of one round, or else of all."""
    with _snapshot(location, survey_id) as (connection, stored):
        stored = export.one_edition(connection, stored, round, edition)
        sizes = export.kept_rounds(connection, stored, round)
        rows = np.concatenate(list(export.shuffled(connection, stored, sizes)))
        return _submissions(stored, rows, sizes)


def stream_submissions(
    location: PathLike,
    survey_id: str | None = None,
    round: str | None = None,
    edition: int | None = None,
) -> Iterator[SurveyReports]:
    """The same submissions in blocks of bounded size. There is always at least one block."""
    with _snapshot(location, survey_id) as (connection, stored):
        stored = export.one_edition(connection, stored, round, edition)
        sizes = export.kept_rounds(connection, stored, round)
        for rows in export.shuffled(connection, stored, sizes):
            yield _submissions(stored, rows, sizes)


def list_rounds(location: PathLike, survey_id: str | None = None) -> list[str]:
    """The rounds that have reports, oldest first. A survey without rounds has none."""
    with _snapshot(location, survey_id) as (connection, stored):
        answered = sorted(tallies.respondents(connection, stored))
    return [name for number in answered if (name := rounds.name_of(stored, number))]


def rounds_to_export(
    location: PathLike, survey_id: str | None, round: str | None, edition: int | None
) -> tuple[Survey, dict[str | None, str | None]]:
    """One edition, each round with reports of it, and why an export leaves that out, if it does."""
    with _snapshot(location, survey_id) as (connection, stored):
        dropped = rounds.listed(connection, stored)
        kept = {rounds.name_of(stored, number) for number in dropped if not dropped[number]}
        stored = export.one_edition(connection, stored, round if round in kept else None, edition)
        answered = sorted(tallies.sizes_of(connection, stored))
        why = export.left_out(connection, stored)
    return stored.survey, {rounds.name_of(stored, number): why.get(number) for number in answered}


def read_tallies(
    location: PathLike, survey_id: str | None = None, round: str | None = None
) -> tuple[Survey, dict[str, Tally]]:
    """One round's tallies for the newest edition."""
    return read_editions(location, survey_id, round)[-1]


def read_editions(
    location: PathLike, survey_id: str | None = None, round: str | None = None
) -> list[tuple[Survey, dict[str, Tally]]]:
    """One round's tallies for each edition, oldest first.

    Rounds do not add, so if several have reports, one must be named.
    """
    with _snapshot(location, survey_id) as (connection, stored):
        answered = sorted(tallies.respondents(connection, stored))
        if round is None and len(answered) > 1:
            names = listing(rounds.name_of(stored, number) for number in reversed(answered))
            raise InvalidValueError(
                f"This survey has {len(answered)} rounds ({names}), which share noise, so they do "
                "not add. Choose one with --round."
            )
        if round is None and answered:
            number = answered[0]
        else:
            number = rounds.named(connection, stored, round, time.time())
        held = tallies.read_editions(connection, stored, number)
        return [(survey, held[edition]) for edition, survey in stored.editions.items()]


def _submissions(stored: catalog.StoredSurvey, rows: Rows, sizes: dict[int, int]) -> SurveyReports:
    submissions = export.as_submissions(stored, rows, sizes)
    return SeveralRounds(**vars(submissions)) if len(sizes) > 1 else submissions


@contextmanager
def _snapshot(
    location: PathLike, survey_id: str | None
) -> Iterator[tuple[Connection, catalog.StoredSurvey]]:
    with (
        open_database(location, read_only=True) as database,
        database.explaining(),
        database.reading() as connection,
    ):
        if migrations.stored_version(connection) is None:
            raise InvalidValueError(
                "This is not a collector's database. Give one that `deniable serve` made."
            )
        catalog.require_collectors(connection)
        try:
            yield connection, catalog.find(connection, survey_id)
        except Refusal as refusal:
            raise InvalidValueError(str(refusal)) from None
