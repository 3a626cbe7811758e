"""Budgets per round, longer rounds, editions and batches."""

import datetime
import json
import math

import pytest
from device.mock_collector import error, in_rounds, reply, survey

import deniable as dn
from deniable.device import client as client_module

SALES = {"job": "Sales"}
REPEATED = "epsilon = 1\npermanent_epsilon = 2"


def per_round(kind="daily"):
    return survey(f'rounds = "{kind}"\nbudget_per = "round"', "epsilon = 4")


def edition(number):
    return survey(f'rounds = "daily"\nedition = {number}', REPEATED)


@pytest.fixture
def on_day(monkeypatch):
    return lambda day: monkeypatch.setattr(
        client_module, "_today", lambda: datetime.date(2027, 1, day)
    )


def batches(mock):
    return [[x["round"][-2:] for x in json.loads(body)["submissions"]] for body in mock.bodies]


def test_a_budget_per_round_needs_agreement_and_the_calendar(mock, device):
    mock.serve(per_round())
    with pytest.raises(dn.DeniableError, match="allow_per_round=True"):
        device().submit(SALES)
    mock.serve(per_round("manual"), round="1")
    with pytest.raises(dn.DeniableError, match="any number of them"):
        device(allow_per_round=True).submit(SALES)
    assert mock.bodies == []


@pytest.mark.parametrize(("budget", "sent"), [(None, 4), (9, 2)])
def test_it_lifts_only_the_default_budget(mock, device, on_day, budget, sent):
    mock.serve(per_round())
    client = device(allow_per_round=True, lifetime_budget=budget)
    for day in range(1, 5):
        on_day(day)
        client.submit(SALES)
    assert len(mock.bodies) == sent
    cost = client.cost()
    assert (cost.lifetime, cost.budget) == pytest.approx((4 * sent, budget or math.inf))


def test_it_lifts_nothing_for_a_lifetime_survey(mock, device):
    client = device(allow_per_round=True, max_epsilon=3)
    for number, job in enumerate(["Sales", "Army"], 1):
        mock.serve(in_rounds("manual"), round=str(number))
        receipt = client.submit({"job": job})
    assert receipt.status == "dropped"


@pytest.mark.parametrize(
    ("kind", "day", "stated", "answered"),
    [
        ("weekly", 20, "2027-W04", "2027-W03"),
        ("weekly", 24, "2027-W04", "2027-W04"),
        ("weekly", 1, None, "2026-W53"),
        ("monthly", 20, "2026-12", "2027-01"),
        ("monthly", 1, "2026-12", "2026-12"),
    ],
)
def test_the_collectors_round_counts_within_a_day(
    mock, device, on_day, kind, day, stated, answered
):
    on_day(day)
    mock.serve(in_rounds(kind), round=stated)
    assert device().submit(SALES).round == answered


def test_the_edition_changes_only_through_survey(mock, device, on_day):
    for day, served in [(1, edition(1)), (2, edition(2))]:
        on_day(day)
        mock.serve(served)
        assert device().submit(SALES).status == "sent"
    assert device(survey=edition(2)).submit(SALES).status == "already-answered"
    on_day(3)
    mock.serve(edition(3), version=99)
    assert device().submit(SALES).status == "sent"
    sent = [json.loads(body)["fingerprint"] for body in mock.bodies]
    assert sent == [edition(number).fingerprint for number in (1, 1, 1, 2)]
    assert device().cost().lifetime == pytest.approx(2)


def test_a_request_holds_one_respondents_rounds_of_one_edition(mock, device, on_day):
    mock.go_offline()
    for day, name, number in [(1, "a", 1), (2, "b", 1), (3, "a", 1), (4, "a", 2), (5, "b", 1)]:
        on_day(day)
        device(survey=edition(number), respondent=name).submit(SALES)
    mock.go_online()
    mock.requests.clear()
    assert device().flush().status == "sent"
    assert batches(mock) == [["01", "03"], ["02", "05"], ["04"]]


def test_a_refused_batch_goes_one_at_a_time(mock, device, on_day):
    mock.go_offline()
    for day in (1, 2, 3):
        on_day(day)
        device(survey=edition(1)).submit(SALES)
    mock.on_post = reply(200, {"accepted": 1, "duplicates": 0})
    assert device().flush().queued == 3
    mock.requests.clear()
    counted, refused = mock.on_post, error(410, "round_closed")
    mock.on_post = lambda handler: (refused if "01" in batches(mock)[-1] else counted)(handler)
    receipt = device().flush()
    assert (receipt.queued, len(receipt.dropped)) == (0, 1)
    assert batches(mock) == [["01", "02", "03"], ["01"], ["02"], ["03"]]
