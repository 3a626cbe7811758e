"""The client against `deniable serve`."""

import datetime

import pytest
from collector.running import running
from device.mock_collector import survey_text

import deniable as dn

EVERY_TYPE = """
[questions.boss]
type = "yes-no"
epsilon = 1
[questions.tools]
type = "multi"
categories = ["Saw", "Drill", "Nuts, bolts"]
epsilon = 4
[questions.hours]
type = "number"
low = 0
high = 80
epsilon = 1
[questions.word]
type = "text"
max_length = 8
epsilon = 1
[questions.age]
categories = ["young", "old"]
protect = false
[questions.comment]
type = "text"
max_length = 2048
protect = false
"""
REPEATED = "epsilon = 1\npermanent_epsilon = 2"
SALES = {"job": "Sales"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    surveys = [
        survey_text(id="once"),
        survey_text(more=EVERY_TYPE, id="types"),
        survey_text('rounds = "manual"', REPEATED, id="manual"),
        survey_text('rounds = "daily"', REPEATED, id="daily"),
        survey_text("invitations = true", id="invited"),
    ]
    folder = tmp_path_factory.mktemp("collector")
    with running(folder, *surveys, options=["--min-respondents", "1"]) as started:
        yield started


def results(server, survey_id, **query):
    reply = server.curator.get(f"/v1/surveys/{survey_id}/results", params=query)
    return reply.raise_for_status().json()


def test_the_same_person_asked_200_times_counts_once(server, tmp_path):
    statuses = [
        dn.Client(server.link("once"), state_dir=tmp_path).submit(SALES).status for _ in range(200)
    ]
    assert statuses == ["sent"] + ["already-answered"] * 199
    assert results(server, "once")["respondents"] == 1


def test_every_type_of_question_then_closing(server, tmp_path):
    answers = SALES | {"boss": "yes", "tools": ["Nuts, bolts"], "hours": 37.5, "word": "営業"}

    def submit(person):
        link = server.link("types")
        plain = {"age": "old", "comment": "Fine, THANKS. " * 100 + "営業"}
        client = dn.Client(link, respondent=person, state_dir=tmp_path, allow_unprotected=plain)
        return client.submit(answers | plain)

    assert [submit(person).status for person in range(3)] == ["sent"] * 3
    questions = results(server, "types")["questions"]
    assert {entry["n"] for entry in questions.values()} == {3}
    assert [row["count"] for row in questions["age"]["estimates"]] == [0, 3]
    assert questions["comment"]["estimates"][0]["category"] == "Fine, THANKS. " * 100 + "営業"
    server.curator.post("/v1/surveys/types/close").raise_for_status()
    assert "closed" in submit(3).reason


def test_each_manual_round_counts_once(server, tmp_path):
    client = dn.Client(server.link("manual"), state_dir=tmp_path)
    for number in "123":
        receipts = [client.submit(SALES) for _ in range(2)]
        assert [(r.status, r.round) for r in receipts] == [
            ("sent", number),
            ("already-answered", number),
        ]
        server.curator.post("/v1/surveys/manual/rounds").raise_for_status()
    assert [results(server, "manual", round=number)["respondents"] for number in "123"] == [1] * 3
    assert client.cost().lifetime == pytest.approx(2)


def test_a_daily_round_is_named_by_its_date(server, tmp_path):
    receipt = dn.Client(server.link("daily"), state_dir=tmp_path).submit(SALES)
    assert receipt.status == "sent"
    assert datetime.date.fromisoformat(receipt.round)
    assert results(server, "daily", round=receipt.round)["respondents"] == 1


def test_an_invitation_works_once(server, tmp_path):
    made = server.curator.post("/v1/surveys/invited/invitations", json={"count": 1})
    link = f"{server.link('invited')}#{made.json()['links'][0].partition('#')[2]}"

    def submit(url, person):
        return dn.Client(url, respondent=person, state_dir=tmp_path).submit(SALES)

    assert "invitation_required" in submit(server.link("invited"), "ann").reason
    assert "was sent" in submit(link, "ann").reason
    assert "invitation_used" in submit(link, "bob").reason
    assert results(server, "invited")["respondents"] == 1
