"""Calendar rounds, and the keys of a survey that is asked in them."""

from datetime import UTC, datetime

import pytest
from support.surveys import parse_survey

import deniable as dn
from deniable.device.rounds import name_of_round, number_of_round, round_after, round_at

FRESH = '[questions.crashed]\ntype = "yes-no"\nepsilon = 1\n'
REMEMBERED = FRESH + "permanent_epsilon = 2\n"
PER_ROUND = 'rounds = "weekly"\nbudget_per = "round"\n'


@pytest.mark.parametrize(
    ("kind", "time", "name", "following"),
    [
        ("daily", "2028-02-28T23:59:59", "2028-02-28", "2028-02-29"),
        ("weekly", "2027-01-03T23:59:59", "2026-W53", "2027-W01"),
        ("weekly", "2029-12-31T00:00:00", "2030-W01", "2030-W02"),
        ("monthly", "2027-01-31T12:00:00", "2027-01", "2027-02"),
        ("monthly", "2027-02-01T00:00:00", "2027-02", "2027-03"),
    ],
)
def test_a_time_has_its_round(kind, time, name, following):
    number = round_at(kind, datetime.fromisoformat(time).replace(tzinfo=UTC).timestamp())
    assert (name_of_round(kind, number), number_of_round(kind, name)) == (name, number)
    assert name_of_round(kind, round_after(kind, number)) == following


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("weekly", "2027-W53"),
        ("weekly", "2027-01-04"),
        ("daily", "20270104"),
        ("monthly", "2027-1"),
    ],
)
def test_a_round_has_one_name(kind, name):
    assert number_of_round(kind, name) is None


def test_only_keys_that_a_released_device_would_misread_change_the_survey():
    def resolved(keys, question=REMEMBERED):
        survey = parse_survey(f'id = "tool"\n{keys}\n{question}')
        assert dn.Survey.from_document(survey.document()) == survey
        return survey.document()["version"], survey.fingerprint

    usual = resolved('rounds = "daily"')
    assert resolved('rounds = "daily"\nedition = 1\nbudget_per = "lifetime"') == usual
    keys = [
        'rounds = "daily"\nedition = 2',
        "edition = 3",
        'rounds = "weekly"',
        'rounds = "monthly"',
    ]
    others = {*map(resolved, keys), resolved(PER_ROUND, FRESH)}
    assert (usual[0], [version for version, _ in others]) == (1, [2] * 5)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (f'rounds = "weekly"\n{FRESH}', 'budget_per = "round"'),
        (f'budget_per = "round"\n{FRESH}', "needs rounds"),
        (PER_ROUND + REMEMBERED, "permanent_epsilon would not hold"),
        (f"edition = 0\n{FRESH}", "edition must be"),
    ],
)
def test_rounds_and_budgets_must_fit(keys, message):
    with pytest.raises(dn.DeniableError, match=message):
        parse_survey(f'id = "tool"\n{keys}')
