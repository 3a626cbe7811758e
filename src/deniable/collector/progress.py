"""How far collection has come: counts that cost no estimate, so a page can ask for them often."""

import time

from deniable.collector import credentials, export, receiving, rounds, tallies, totals
from deniable.collector.catalog import StoredSurvey
from deniable.collector.engines import Database
from deniable.collector.pacing import Steps
from deniable.collector.results import as_json


def progress(database: Database, stored: StoredSurvey) -> Steps[bytes]:
    """JSON from one snapshot. Without a restart, results change only when this does."""
    yield
    with database.reading() as connection:
        closed = stored.is_closed(connection)
        current = rounds.current(connection, stored, time.time())
        sizes = tallies.respondents(connection, stored)
        by_edition = tallies.edition_sizes(connection, stored)
        left_out: dict[int, str] = {}
        for edition in stored.editions:
            left_out |= export.left_out(connection, stored.at(edition))
        shuffled = stored.survey.shuffler and {
            "invitations": None,  # They are the shuffler's.
            "skipped": receiving.skipped(connection, stored),
        }
        invitations = credentials.invitation_counts(connection, stored, current)
    listed = [
        {
            "round": rounds.name_of(stored, round),
            "respondents": sizes[round],
            "left_out": left_out.get(round),
        }
        for round in sorted({*sizes, current})
    ]
    editions = [
        {
            "edition": edition,
            "rounds": [
                {"round": rounds.name_of(stored, round), "respondents": size}
                for round, size in sorted(own.items())
            ],
        }
        for edition, own in by_edition.items()
    ]
    return as_json(
        {
            "closed": closed,
            "round": rounds.name_of(stored, current),
            "respondents": sizes[current],
            "min_respondents": stored.settings.min_respondents,
            "rounds": listed if stored.settings.rounds else [],
            "invitations": invitations,
            "groupings": totals.groupings(stored),
            **({"editions": editions} if len(editions) > 1 else {}),
            **(shuffled or {}),
        }
    )
