"""A collector tries to get more than the respondent agreed to."""

import base64
import datetime

import numpy as np
import pytest
from device.mock_collector import JOBS, in_rounds, reply, survey
from support.laws import assert_rates

import deniable as dn
from deniable.device import client as client_module
from deniable.device.canonical import fingerprint_of
from deniable.device.limits import Limits
from deniable.survey.resolved import Question

SALES = {"job": "Sales"}
AGE = '[questions.age]\ncategories = ["young", "old"]\nprotect = false'
SECOND = '[questions.boss]\ntype = "yes-no"\nepsilon = 6'


def forge(mock, served, mechanism=None, **question):
    """Serve a survey with its first question altered, and a fingerprint that fits the lie."""
    mock.serve(served)
    first = mock.document["questions"][0]
    first |= question
    first["mechanism"] |= mechanism or {}
    questions = {
        entry["id"]: {"protect": entry["protect"], "mechanism": entry["mechanism"]}
        for entry in mock.document["questions"]
    }
    meaning = {"id": served.id, "ask": served.ask, "questions": questions}
    mock.document["fingerprint"] = fingerprint_of(meaning)


def refused(mock, client, message, answers=SALES):
    sent, spent = len(mock.bodies), client.cost().lifetime
    with pytest.raises(dn.DeniableError, match=message):
        client.submit(answers)
    assert (len(mock.bodies), client.cost().lifetime) == (sent, spent)


def test_a_stated_epsilon_is_ignored(mock, device):
    mock.serve(survey(question="epsilon = 12"), epsilon=0.1)
    mock.document["questions"][0]["mechanism"]["epsilon"] = "0.1"
    refused(mock, device(), r"epsilon of (12|11\.9).*max_epsilon=10")
    assert device(max_epsilon=12).submit(SALES).status == "sent"


def test_questions_add_up_unless_one_is_asked(mock, device):
    both = {"job": "Sales", "boss": True}
    mock.serve(survey(question="epsilon = 6", more=SECOND))
    refused(mock, device(), "above max_epsilon", both)
    mock.serve(survey('ask = "one"', "epsilon = 6", SECOND))
    assert device().submit(both).status == "sent"
    assert len(mock.submissions[0]["reports"]) == 1


def test_a_limit_of_exactly_the_surveys_epsilon_is_enough(mock, device):
    coins = "".join(f'[questions.q{i}]\ntype = "yes-no"\np = 0.{51 + i}\n' for i in range(12))
    served = survey(more=coins)
    mock.serve(served)
    answers = SALES | {f"q{i}": True for i in range(12)}
    assert device(max_epsilon=served.epsilon).submit(answers).status == "sent"


def test_an_unprotected_question_must_be_named(mock, device):
    mock.serve(survey(more=AGE))
    answers = {"job": "Sales", "age": "old"}
    refused(mock, device(), "'age' is not protected", answers)
    refused(mock, device(allow_unprotected=["job", "a"]), "'age' is not protected", answers)
    device(allow_unprotected=["age"]).submit(answers)
    assert mock.submissions[0]["reports"]["age"] == "AQ=="
    refused(mock, device(respondent="bob"), "'age' is not protected", answers)


def test_lies_about_protect(mock, device):
    forge(mock, survey(question="protect = false"), protect=True)
    refused(mock, device(), "protect does not fit")
    honest = survey(question='epsilon = 1\nmechanism = "randomized-response"')
    forge(mock, honest, {"p": "1", "q": "0"})
    refused(mock, device(), "protects no one")
    forge(mock, honest)
    assert device().submit(SALES).status == "sent"


def test_lies_about_permanent_epsilon(mock, device):
    mock.serve(in_rounds("manual", permanent=20), round="1", permanent_epsilon=2)
    refused(mock, device(), r"epsilon of (20|19\.9).*lifetime_budget=10")
    forge(mock, in_rounds("manual"), {"keep": "1"})
    refused(mock, device(), "contradicts itself: [pq] is")
    forge(mock, in_rounds("manual"), {"permanent_q": "0"})
    refused(mock, device(), "0 < q < p")
    mock.serve(in_rounds("manual"), round="1")
    refused(mock, device(max_epsilon=1.5), "lifetime_budget=1.5")
    assert device(max_epsilon=1.5, lifetime_budget=2).submit(SALES).status == "sent"


def test_another_surveys_id_or_a_broken_survey(mock, device):
    mock.serve(survey(id="other"))
    refused(mock, device(), "link is for the survey 'work'")
    for damage in ({"fingerprint": "0"}, {"questions": [7]}, {"version": 3}, {"ask": ["all"]}):
        mock.serve(survey(), **damage)
        refused(mock, device(), "collector's survey cannot be used")


def test_rounds_need_repeated_questions(mock, device):
    mock.serve(survey(), rounds="manual", round="1")
    refused(mock, device(), "fresh noise each time")


def test_a_survey_without_rounds_is_answered_once_whatever_is_stated(mock, device):
    device().submit(SALES)
    for number in range(1, 6):
        mock.serve(survey(), round=str(number), rounds="manual" if number % 2 else None)
        assert device().submit(SALES).status == "already-answered"
    assert len(set(mock.bodies)) == 1


def test_invented_days_yield_three_reports_at_most(mock, device, monkeypatch):
    today = datetime.date(2030, 1, 10)
    monkeypatch.setattr(client_module, "_today", lambda: today)
    for stated in [f"2030-01-{day:02}" for day in range(5, 16)] + ["20300110", "tag", 7, None]:
        mock.serve(in_rounds("daily"), round=stated)
        device().submit(SALES)
    assert len(set(mock.bodies)) == 3
    assert {entry["round"][-2:] for entry in mock.submissions} == {"09", "10", "11"}


def test_invented_rounds_reveal_one_remembered_row_and_no_more(mock, device):
    client, served, rounds = device(), in_rounds("manual", permanent=1.1), 60
    for number in range(1, rounds + 1):
        mock.serve(served, round=str(number))
        assert client.submit(SALES).status == "sent"
    mechanism = served.questions["job"].mechanism
    rows = [base64.b64decode(entry["reports"]["job"]) for entry in mock.submissions]
    ones = dn.Reports.from_bytes(mechanism, rows).decode().sum(axis=0, dtype=int)
    # Without a memory the true bit would be set half of the time. With one, no bit is.
    assert_rates(np.maximum(ones, rounds - ones), rounds, [float(mechanism.keep)] * len(JOBS))
    assert client.cost().lifetime == mechanism.permanent_epsilon


def test_new_answers_stop_at_the_lifetime_budget(mock, device):
    statuses = []
    for number, job in enumerate(["Sales", "Army", "Craft", "Sales"], 1):
        mock.serve(in_rounds("manual"), round=str(number))
        statuses.append(device(lifetime_budget=5).submit({"job": job}))
    assert [receipt.status for receipt in statuses] == ["sent", "sent", "dropped", "sent"]
    assert "lifetime budget of 5" in statuses[2].reason
    assert [entry["round"] for entry in mock.submissions] == ["1", "2", "4"]
    assert device().cost().lifetime == pytest.approx(4)


@pytest.mark.parametrize(
    ("changed", "named"),
    [
        (survey('rounds = "manual"', "epsilon = 1.1\npermanent_epsilon = 2"), "mechanism.q"),
        (survey('rounds = "manual"\nask = "one"', "epsilon = 1\npermanent_epsilon = 2"), "ask is"),
        (in_rounds("manual", permanent=3), "permanent_q"),
        (in_rounds("daily"), "rounds is"),
    ],
)
def test_a_changed_survey_never_redraws(mock, device, changed, named):
    mock.serve(in_rounds("manual"), round="1")
    device().submit(SALES)
    mock.serve(changed, round="1")
    receipt = device().submit(SALES)
    assert receipt.status == "already-answered"
    assert named in receipt.reason
    assert len(set(mock.bodies)) == 1
    mock.serve(changed, round="2")
    refused(mock, device(), f"has changed: .*{named}")


def test_categories_cannot_be_swapped_until_the_answer_fits(mock, device):
    refused(mock, device(), "not one of the declared", {"job": "Spy"})
    forge(mock, survey(), {"categories": [*JOBS[1:], "Spy"]})
    refused(mock, device(), "has changed", {"job": "Spy"})


def test_a_shipped_survey_is_pinned_and_checked(mock, device):
    mock.serve(survey(question="epsilon = 2"))
    refused(mock, device(survey=survey()), "has changed")
    with pytest.raises(dn.DeniableError, match="above max_epsilon"):
        device(survey=survey(), max_epsilon=0.5)


def test_shipping_new_parameters_keeps_what_was_spent(mock, device):
    statuses = []
    for number, permanent in enumerate([4, 5, 2], 1):
        mock.serve(in_rounds("manual", permanent), round=str(number))
        statuses.append(device(survey=in_rounds("manual", permanent)).submit(SALES).status)
    assert statuses == ["sent", "sent", "dropped"]
    assert device().cost().lifetime == pytest.approx(9)


def test_cookies_are_not_kept(mock, device):
    mock.on_get = reply(200, mock.document, Set_Cookie="who=17")
    client = device()
    client.submit(SALES)
    client.submit(SALES)
    assert len(mock.requests) == 4
    assert not any("Cookie" in headers for _, headers, _ in mock.requests)


def test_a_small_survey_cannot_ask_for_endless_work():
    vast = dn.ProjectiveGeometry(2**24, epsilon=0.01, field_size=2).to_dict() | {"categories": 2}
    questions = {name: Question(name, name, dn.from_dict(vast).spec, name) for name in "abc"}
    limits = Limits("x", max_epsilon=10, lifetime_budget=10, allow_unprotected=frozenset())
    with pytest.raises(dn.DeniableError, match="too long"):
        limits.check(dn.Survey("x", questions))


@pytest.mark.parametrize("allowed", [True, False, None, 1, [True], [["job"]], b"job"])
def test_allow_unprotected_must_name_questions(device, allowed):
    with pytest.raises(dn.DeniableError, match="allow_unprotected must name each question"):
        device(allow_unprotected=allowed)
