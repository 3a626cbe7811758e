"""The sums behind the results: of one round, of its groups, or of a run of rounds."""

from collections.abc import Sequence
from dataclasses import replace

from deniable.collector import export, rounds, tallies
from deniable.collector.catalog import StoredSurvey
from deniable.collector.engines import Database
from deniable.collector.errors import Refusal
from deniable.collector.pacing import Steps
from deniable.device.errors import InvalidValueError, UnknownKeyError, listing
from deniable.mechanisms.tally import Tally
from deniable.reports.header import ROUND
from deniable.results.pool import Pool, Totals
from deniable.results.sums import Sum
from deniable.results.tallying import Tallies, why_no_groups


def groupings(stored: StoredSurvey) -> list[str]:
    """The values that `by` takes. As in the command, rounds win over a question of that name."""
    questions = [
        name
        for survey in reversed(list(stored.editions.values()))
        for name in survey.questions
        if not why_no_groups(survey, name)
    ]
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


def is_counted(stored: StoredSurvey, by: str | None) -> bool:
    """Whether groups need the submissions. Those of a table's member are read off the tallies."""
    surveys = stored.editions.values()
    return any(by in survey.questions and by not in survey.member_sizes for survey in surveys)


def of_round(
    database: Database, stored: StoredSurvey, round: int, edition: int | None, by: str | None
) -> Steps[Totals]:
    """Groups are counted from the submissions, a page a step. The whole is the sum of them."""
    pool, place, name = Pool(by=by), stored.survey.id, rounds.name_of(stored, round)
    pool.wanted_rounds(place, [name] if name else [])
    grouped, counted = [], Tallies()
    try:
        with database.reading() as connection:
            for own in _editions(stored, edition):
                pool.add_survey(place, own.survey)
                if pool.grouping(place, own.survey, (), has_rounds=False):
                    grouped.append(own)
                else:
                    pool.add_tallies(place, tallies.read(connection, own, round), own.survey)
        for own in grouped:
            for batch in export.submissions_of(database, own, round):
                counted.count(batch, by=by)
                yield
        pool.add_counted(place, counted)
        return pool.totals()
    except (InvalidValueError, UnknownKeyError) as error:  # Too many groups, or none.
        raise Refusal("invalid_request", str(error)) from None


def of_rounds(
    database: Database, stored: StoredSurvey, wanted: Sequence[int], edition: int | None
) -> Steps[Totals]:
    """A round is a step, and a snapshot: no figure spans two rounds."""
    labels = tuple(str(rounds.name_of(stored, round)) for round in wanted)
    editions = {}
    for own in _editions(stored, edition):
        latest: dict[str, Tally] = {}
        groups: dict[str, dict[str, Sum]] = {}
        for round, label in zip(wanted, labels, strict=True):
            with database.reading() as connection:
                sums = tallies.read(connection, own, round)
            for name, tally in sums.items():
                if tally.n:
                    groups.setdefault(name, {})[label] = Sum.of_tally(tally)
                if tally.n >= stored.settings.min_respondents and tally.n:
                    latest[name] = tally
            yield
        overall = {name: latest[name] for name in own.survey.units if name in latest}
        last = labels[-1] if labels else None
        editions[own.survey.edition] = Totals(own.survey, overall, ROUND, groups, last, (), labels)
    newest = editions[max(editions)]
    return newest if editions.keys() == {1} else replace(newest, editions=editions)


def _editions(stored: StoredSurvey, edition: int | None) -> list[StoredSurvey]:
    return [stored.at(number) for number in stored.editions if edition in (None, number)]
