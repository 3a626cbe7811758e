"""Each round's results, oldest first."""

import re
from dataclasses import replace
from datetime import date

from deniable.collector import results, rounds, totals
from deniable.collector.catalog import StoredSurvey
from deniable.collector.engines import Database
from deniable.collector.errors import Refusal
from deniable.collector.pacing import Steps
from deniable.collector.sharing import Kept
from deniable.collector.standing import Standing
from deniable.device.rounds import number_of_round
from deniable.estimation.base import BaseEstimate
from deniable.estimation.number_noisy import without_unshown
from deniable.mechanisms.tally import Tally
from deniable.reports.header import ROUND
from deniable.results.estimator import Estimator
from deniable.survey.resolved import Question

_MOST_BYTES = 32 << 20
_EXAMPLE_DAY = date(2027, 1, 18).toordinal()
_DROPPED = "This round has no groups, because its submissions were deleted after retain_days."


class BriefEstimator(Estimator):
    """Of a number that was randomized for its mean, only the mean. The rest takes long."""

    def estimate(self, tally: Tally, question: Question | None = None) -> BaseEstimate:
        return without_unshown(super().estimate(tally, question))


def series(
    database: Database,
    stored: StoredSurvey,
    query: results.Query,
    span: tuple[str | None, str | None],
    kept: Kept,
) -> Steps[bytes]:
    """A round is a snapshot, and is kept by itself, so a new report costs only its own round."""
    if stored.settings.rounds is None:
        raise Refusal("unknown_round", "This survey has no rounds. Ask for its results.")
    first, last = (_number(stored, name) for name in span)
    if first and last and first > last:
        raise Refusal("invalid_request", "The round in from comes after that in to. Swap them.")
    if query.by == ROUND:
        query = replace(query, by=None)
    with database.reading() as connection:
        standing = Standing.read(connection, stored, query.edition)
        dropped = rounds.listed(connection, stored)
    parts, size = [], 0
    for round in sorted(standing.sizes):
        if not (first or round) <= round <= (last or round):
            continue
        lost = dropped.get(round) and totals.is_counted(stored, query.by)
        own = replace(query, by=None) if lost else query
        part: bytes = yield from results.of_round(database, stored, standing, round, own, kept)
        parts.append(b'{"notes":["%b"],%b' % (_DROPPED.encode(), part[1:]) if lost else part)
        if (size := size + len(part)) > _MOST_BYTES:
            raise Refusal(
                "invalid_request",
                f"This series has more than {_MOST_BYTES >> 20} MiB. Ask for fewer rounds with "
                "from and to, or for fewer rows with limit.",
            )
        yield
    return b'{"rounds":[%b]}' % b",".join(parts)


def _number(stored: StoredSurvey, name: str | None) -> int | None:
    """Of an end of the series, which need not have begun."""
    if not name:
        return None
    if kind := rounds.calendar_of(stored):
        number, example = number_of_round(kind, name), rounds.name_of(stored, _EXAMPLE_DAY)
    else:
        number, example = int(name) if re.fullmatch("[0-9]{1,9}", name) else None, "1"
    if not number:
        raise Refusal(
            "unknown_round",
            f"{name[:20]!r} is no round of this survey. Write it like {example}.",
        )
    return number
