"""What the curator may see."""

import json
import time
from typing import Any

from deniable.collector import rounds, tallies
from deniable.collector.catalog import StoredSurvey
from deniable.collector.engines import Database
from deniable.collector.pacing import Steps
from deniable.collector.sharing import Kept
from deniable.results.estimator import Estimator
from deniable.results.model import Finding, Results, document_of


def results(
    database: Database,
    stored: StoredSurvey,
    round_name: str | None,
    estimator: Estimator,
    limit: int,
    kept: Kept,
) -> Steps[bytes]:
    """JSON in which every figure is from one snapshot. A question is a step."""
    with database.reading() as connection:
        closed = stored.is_closed(connection)
        round = rounds.named(connection, stored, round_name, time.time())
        respondents = tallies.respondents(connection, stored)[round]
        # A round's tallies only grow, so its number of respondents tells whether they changed.
        key, version = (stored.number, round, estimator, limit), (respondents, closed)
        if answer := kept.get(key, version):
            return answer
        sums = tallies.read(connection, stored, round)
    least = stored.settings.min_respondents
    simulated = False
    questions: dict[str, Any] = {}
    for name, tally in sums.items():
        if tally.n >= max(least, 1):
            yield
            finding = Finding(estimator.estimate(tally, stored.survey.questions[name]))
            part = document_of(Results({name: finding}, stored.survey), limit)
            simulated |= part["simulated"]
            questions |= part["questions"]
    answer = as_json(
        {
            "simulated": simulated,
            "confidence": estimator.confidence,
            "interval": estimator.interval,
            "questions": questions,
            "respondents": respondents,
            "closed": closed,
            "round": rounds.name_of(stored, round),
            "min_respondents": least,
            "withheld": respondents < least,
        }
    )
    kept.put(key, version, answer)
    return answer


def round_sizes(database: Database, stored: StoredSurvey) -> Steps[bytes]:
    """Every round so far, oldest first. A past day on which no one answered is left out."""
    yield
    if stored.settings.rounds is None:
        return as_json({"rounds": []})
    with database.reading() as connection:
        known = {
            *rounds.listed(connection, stored),
            rounds.current(connection, stored, time.time()),
        }
        sizes = tallies.respondents(connection, stored)
    listed = [
        {"round": rounds.name_of(stored, round), "respondents": sizes[round]}
        for round in sorted(known)
    ]
    return as_json({"rounds": listed})


def as_json(document: dict[str, Any]) -> bytes:
    return json.dumps(document, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()
