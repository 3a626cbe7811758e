"""The JavaScript device with editions, calendar rounds and a budget for each round."""

import json

from support.javascript import run_node
from support.surveys import parse_survey

from deniable.device.rounds import CALENDAR, DAY, name_of_round, round_at

REMEMBERED = "[questions.{}]\ncategories = 4\nepsilon = 1\npermanent_epsilon = {}\n"
FRESH = "[questions.{}]\ncategories = 4\nepsilon = {}\n"
PER_ROUND = 'budget_per = "round"\n'


def document(text, rounds="weekly", edition=1):
    head = f'id = "work"\nedition = {edition}\n' + (f'rounds = "{rounds}"\n' if rounds else "")
    return parse_survey(head + text).document()


def test_node_suite():
    job = REMEMBERED.format("job", 3)
    surveys = {
        "first": document(job, "daily"),
        "second": document(job + REMEMBERED.format("site", 2), "daily", 2),
        "third": document(REMEMBERED.format("job", 4), "daily", 3),
        "edited": document(REMEMBERED.format("job", 4), "daily"),
        "fresh": document(PER_ROUND + FRESH.format("job", 3)),
        "numbered": document(PER_ROUND + FRESH.format("job", 3), "manual"),
    }
    run_node("editions.test.mjs", surveys)


def test_both_devices_give_the_same_fingerprint():
    """JavaScript refuses a survey whose fingerprint it does not arrive at."""
    kept, fresh = REMEMBERED.format("job", 3), FRESH.format("job", 1)
    good = [document(kept, rounds, n) for rounds in (*CALENDAR, "manual", None) for n in (1, 2)]
    good += [document(PER_ROUND + fresh, rounds, n) for rounds in CALENDAR for n in (1, 7)]
    changes = [{"edition": 8}, {"edition": "7"}, {"rounds": "daily"}, {"budget_per": "lifetime"}]
    bad = [good[-1] | change for change in changes]
    given = [{"survey": survey, "answers": {"job": 1}} for survey in good + bad]
    codes = [outcome.get("code") for outcome in json.loads(run_node("questionnaire.mjs", given))]
    assert codes == [None] * len(good) + ["invalid_survey"] * len(bad)


def test_both_devices_name_rounds_alike():
    """At the first and last second of each day of 28 years, which hold every kind of year."""
    times = [day * DAY + second for day in range(20_000, 30_300) for second in (0, DAY - 1)]
    expected = {kind: [name_of_round(kind, round_at(kind, t)) for t in times] for kind in CALENDAR}
    assert json.loads(run_node("rounds.mjs", times)) == expected
