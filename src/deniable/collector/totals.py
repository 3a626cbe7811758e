"""The sums behind the results: of one round, of its groups, or of a run of rounds."""

from collections.abc import Sequence

from deniable.collector import export, rounds, tallies
from deniable.collector.catalog import StoredSurvey
from deniable.collector.engines import Database
from deniable.collector.errors import Refusal
from deniable.collector.pacing import Steps
from deniable.device.errors import InvalidValueError, listing
from deniable.mechanisms.tally import Tally
from deniable.reports.header import ROUND
from deniable.results.pool import Pool, Totals
from deniable.results.sums import Sum
from deniable.results.tallying import Tallies, why_no_groups


def groupings(stored: StoredSurvey) -> list[str]:
    """The values that `by` takes. As in the command, rounds win over a question of that name."""
    survey = stored.survey
    questions = [name for name in survey.questions if not why_no_groups(survey, name)]
    return list(dict.fromkeys([ROUND, *questions] if stored.settings.rounds else questions))


def check_grouping(stored: StoredSurvey, by: str) -> None:
    if by in (choices := groupings(stored)):
        return
    if by in stored.survey.questions:
        cause = why_no_groups(stored.survey, by)
    else:
        cause = f"This survey has no {'rounds' if by == ROUND else f'question {by[:100]!r}'}."
    fix = f"Here by takes {listing(choices)}." if choices else "Leave by out."
    raise Refusal("invalid_request", f"{cause} {fix}")


def of_groups(database: Database, stored: StoredSurvey, round: int, by: str) -> Steps[Totals]:
    """Counted from the submissions, a page a step. The whole is the sum of those very groups."""
    counted, pool = Tallies(), Pool(by=by)
    try:
        for batch in export.submissions_of(database, stored, round):
            counted.count(batch, by=by)
            yield
    except InvalidValueError as error:  # Too many groups.
        raise Refusal("invalid_request", str(error)) from None
    pool.add_survey(stored.survey.id, stored.survey)
    pool.add_counted(stored.survey.id, counted)
    return pool.totals()


def of_rounds(database: Database, stored: StoredSurvey, wanted: Sequence[int]) -> Steps[Totals]:
    """A round is a step, and a snapshot: no figure spans two rounds."""
    latest: dict[str, Tally] = {}
    groups: dict[str, dict[str, Sum]] = {}
    for round in wanted:
        with database.reading() as connection:
            sums = tallies.read(connection, stored, round)
        label = str(rounds.name_of(stored, round))
        for name, tally in sums.items():
            if tally.n:
                groups.setdefault(name, {})[label] = Sum.of_tally(tally)
            if tally.n >= stored.settings.min_respondents and tally.n:
                latest[name] = tally
        yield
    overall = {name: latest[name] for name in stored.survey.units if name in latest}
    return Totals(stored.survey, overall, ROUND, groups)
