import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from collector.postgres import either_database
from collector.samples import as_submissions, refusal, toml, upload

from deniable.collector import commits, intake, tallies
from deniable.collector.errors import Refusal
from deniable.collector.limits import MAX_BATCH, MAX_BODY_BYTES, RateLimit
from deniable.collector.opening import new_key
from deniable.collector.records import Layout
from deniable.collector.submissions import parse_batch
from deniable.results.groups import Finding
from deniable.results.model import Results, document_of


def parsed(collector, batch):
    body = json.dumps({"fingerprint": collector.survey.fingerprint, "submissions": batch})
    return parse_batch(body.encode(), collector.stored.layout)


def test_a_stray_key_in_a_survey_without_a_shuffler_is_not_asked_for(start):
    collector = start(toml())
    keyed = Layout(replace(collector.survey, public_key=new_key()[1]))
    body = json.dumps(
        {"fingerprint": collector.survey.fingerprint, "submissions": collector.new(2)}
    )
    assert len(parse_batch(body.encode(), keyed).records) == 2


@either_database
def test_an_id_counts_once_and_its_first_reports_stand(start):
    collector = start(toml())
    first, second = collector.new(30), collector.new(5)
    assert collector.send(first + first[:2]).json() == {"accepted": 30, "duplicates": 2}
    tallies.fold(collector.database, collector.stored)
    changed = {"id": first[0]["id"].upper(), "reports": {"sales": "AA==", "job": "/wM="}}
    assert collector.send([changed, *second]).json() == {"accepted": 5, "duplicates": 1}
    assert collector.send([]).json() == {"accepted": 0, "duplicates": 0}
    assert collector.holds(first + second)


@either_database
def test_racing_writers_and_folders_count_each_submission_once(start):
    collector = start(toml())
    everyone = collector.new(200)

    def race(shift):
        accepted = 0
        for place in range(0, 200, 20):
            batch = parsed(collector, (everyone * 2)[place + shift : place + shift + 20][::-1])
            accepted += intake.store(collector.database, collector.stored, [batch], 0)[0].accepted
            tallies.fold(collector.database, collector.stored)
        return accepted

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(race, [0, 0, 7, 13])) == 200
    assert collector.holds(everyone)


@either_database
def test_a_fold_that_loses_the_race_changes_nothing(start, monkeypatch):
    collector = start(toml())
    collector.send(batch := collector.new(9))
    aggregate = tallies._aggregate

    def overtaken(*arguments):
        monkeypatch.setattr(tallies, "_aggregate", aggregate)
        assert tallies.fold(collector.database, collector.stored)
        return aggregate(*arguments)

    monkeypatch.setattr(tallies, "_aggregate", overtaken)
    tallies.fold(collector.database, collector.stored)
    assert collector.holds(batch)


def test_folding_takes_bounded_steps_and_results_never_read_the_submissions(start, monkeypatch):
    collector = start(toml())
    everyone = collector.new(50)
    for place in range(0, 50, 5):
        collector.send(everyone[place : place + 5])
    before = collector.get("results").json()
    steps, fold_rows = [], tallies._fold_rows
    monkeypatch.setattr(tallies, "_FOLD_ROWS", 4)
    monkeypatch.setattr(tallies, "_fold_rows", lambda *a: (steps.append(len(a[3])), fold_rows(*a)))
    assert tallies.fold(collector.database, collector.stored)
    assert not tallies.fold(collector.database, collector.stored)
    assert steps == [4, 4, 2]
    with collector.database.writing() as connection:
        connection.exec_driver_sql("DROP TABLE submissions")
    assert collector.get("results").json() == before
    assert before["respondents"] == 50


def test_bad_uploads_get_a_stable_code_and_store_nothing(start):
    collector = start(toml())
    good, other = collector.new(2)

    def body(bad, fingerprint=collector.survey.fingerprint):
        return json.dumps({"fingerprint": fingerprint, "submissions": [good, bad]})

    def reports(**changes):
        return body(other | {"reports": other["reports"] | changes})

    cases = {
        (400, "malformed_json"): ["", "{", b"\xff\xfe", "[" * 100_000, body(other)[:-1]],
        (409, "wrong_fingerprint"): [body(other, "0" * 64)],
        (422, "invalid_request"): [
            "[]",
            "{}",
            body(None),
            body(other | {"id": "123"}),
            body(other | {"id": other["id"] + "\n"}),
            body(other | {"answer": "Sales"}),
            body(other | {"round": 1}),
            body(other | {"reports": {"sales": "AQ=="}}),
            body(other | {"reports": {"sales": "AQ==", "jobs": "AAA="}}),
            reports(extra="AQ=="),
            *(reports(sales=text) for text in ("AQ", "A Q==", "営業", 1, None)),
        ],
        (422, "impossible_report"): [
            *(reports(sales=text) for text in ("Ag==", "", "AQE=")),
            reports(job="AAQ="),  # The eleventh bit of ten.
        ],
        (404, "unknown_round"): [body(other | {"round": "1"})],
        (413, "body_too_large"): [b" " * (MAX_BODY_BYTES + 1)],
    }
    for expected, bodies in cases.items():
        for content in bodies:
            response = collector.client.post(f"{collector.path}/reports", content=content)
            assert refusal(response) == expected, content[:300]
    assert refusal(collector.send([good] * (MAX_BATCH + 1))) == (413, "batch_too_large")
    assert refusal(collector.client.post("/v1/surveys/x/reports")) == (404, "unknown_survey")
    assert refusal(collector.client.get("/v1/surveys/x")) == (404, "unknown_survey")
    assert refusal(collector.client.get("/docs")) == (404, "not_found")
    assert refusal(collector.get("reports")) == (405, "method_not_allowed")
    assert collector.holds([])
    assert collector.send([good] * MAX_BATCH).json()["accepted"] == 1


@either_database
def test_a_closed_survey_takes_nothing_new_even_after_a_restart(start):
    collector = start(toml())
    collector.send(before := collector.new(3))
    assert collector.post("close").json() == {"closed": True}
    for running in (collector, start(toml())):
        assert running.client.get(running.path).json()["closed"] is True
        assert refusal(running.send(before + running.new(1))) == (410, "survey_closed")
        assert running.send(before).json() == {"accepted": 0, "duplicates": 3}
    assert collector.holds(before)


def test_with_ask_one_a_submission_holds_exactly_one_question(start):
    collector = start(toml('ask = "one"\nmin_respondents = 3'))
    batch = collector.new(5)
    for submission, reports in zip(batch, [{"job": "AQI="}] + [{"sales": "AQ=="}] * 4, strict=True):
        submission["reports"] = reports
    for reports in ({}, {"sales": "AQ==", "job": "AQI="}, {"other": "AQ=="}):
        assert refusal(collector.send([batch[0] | {"reports": reports}])) == (
            422,
            "invalid_request",
        )
    collector.send(batch)
    for _ in ("pending", "folded"):
        results = collector.get("results").json()
        assert (results["respondents"], list(results["questions"])) == (5, ["sales"])
        assert collector.holds(batch)
        tallies.fold(collector.database, collector.stored)


def test_every_kind_of_question_takes_the_same_path(start):
    kinds = {
        "subset": ('categories = 30\nmechanism = "subset"', 3),
        "hashing": ('categories = 300\nmechanism = "local-hashing"', 3),
        "projective": ('categories = 20000\nmechanism = "projective"', 3),
        "multi": ('type = "multi"\ncategories = ["a", "b", "c"]', "a"),
        "number": ('type = "number"\nlow = 0\nhigh = 10', 3.5),
        "text": ('type = "text"\nmax_length = 4', "word"),
    }
    questions = "".join(f"[questions.{n}]\n{keys}\nepsilon = 3\n" for n, (keys, _) in kinds.items())
    collector = start(
        toml(questions=questions + '[questions.open]\ntype = "yes-no"\nprotect = false')
    )
    table = {name: [answer] * 60 for name, (_, answer) in kinds.items()} | {"open": [True] * 60}
    reports = collector.survey.randomize(table)
    batch = as_submissions(reports)
    for part in (batch[:20], batch[20:40], batch[40:]):
        tallies.fold(collector.database, collector.stored)
        collector.send(part).raise_for_status()
    direct = {n: reports[n].mechanism.aggregate(reports[n]).estimate() for n in reports}
    results = Results({name: Finding(estimate) for name, estimate in direct.items()})
    expected = json.loads(json.dumps(document_of(results, 50)))
    assert collector.get("results", limit=50).json()["questions"] == expected["questions"]


def test_surveys_in_one_collector_stay_apart(start):
    collector = start(toml(), toml(id="other"))
    other = collector.service.surveys["other"].survey
    batch = collector.new(4)
    collector.send(batch[:1])
    assert upload(collector.client, other, batch).json() == {"accepted": 4, "duplicates": 0}
    assert collector.holds(batch[:1])


@either_database
def test_an_invitation_admits_one_submission_and_its_retries(start):
    collector = start(toml("invitations = true"))
    one, two, three = collector.invite(3)
    first = collector.new(1, invitation=one)
    assert collector.send(first + first).json() == {"accepted": 1, "duplicates": 1}
    assert collector.send(first).json() == {"accepted": 0, "duplicates": 1}
    second = collector.new(1, invitation=two)
    for code, expected in [
        (None, "invitation_required"),
        ("made-up", "unknown_invitation"),
        (one, "invitation_used"),
        (two, "invitation_used"),
    ]:
        assert refusal(collector.send(second + collector.new(1, invitation=code))) == (
            403,
            expected,
        )

    # In one commit, a refused request spends nothing and spoils nothing for the others.
    third = collector.new(1, invitation=three)
    forged = [third[0] | {"reports": {"sales": "Ag==", "job": "AAA="}}]
    group = [
        third + collector.new(1),
        forged,
        second,
        collector.new(1, invitation=two),
        second,
        third,
    ]
    batches = [parsed(collector, batch) for batch in group]
    outcomes = intake.store(collector.database, collector.stored, batches, 0)
    codes = [outcome.code if isinstance(outcome, Refusal) else outcome for outcome in outcomes]
    assert codes == [
        "invitation_required",
        "impossible_report",
        (1, 0),
        "invitation_used",
        (0, 1),
        (1, 0),
    ]
    assert collector.holds(first + second + third)


def test_invitations_are_checked_when_they_are_made(start):
    assert refusal(start(toml()).post("invitations", count=1)) == (409, "no_invitations")
    collector = start(toml("invitations = true"))
    for count in (0, 10_001, "3", True):
        assert refusal(collector.post("invitations", count=count)) == (422, "invalid_request")
    collector.post("close")
    assert refusal(collector.post("invitations", count=1)) == (410, "survey_closed")


def test_requests_that_come_during_a_commit_share_the_next(start, monkeypatch):
    collector = start(toml())
    sizes, store = [], intake.store
    monkeypatch.setattr(intake, "store", lambda *a: (sizes.append(len(a[2])), store(*a))[1])
    batches = [parsed(collector, [submission]) for submission in collector.new(30)]

    async def submit_all():
        committer = commits.Committer(collector.database, collector.stored)
        first = asyncio.ensure_future(committer.commit(batches[0]))
        while not sizes:
            await asyncio.sleep(0.001)
        return await asyncio.gather(first, *map(committer.commit, batches[1:]))

    assert asyncio.run(submit_all()) == [(1, 0)] * 30
    assert sizes == [1, 29]


def test_a_database_that_hangs_or_a_full_queue_gives_503(start, monkeypatch):
    collector = start(toml())
    batch = collector.new(2)
    with monkeypatch.context() as patch, collector.database.writing():
        patch.setattr(commits, "_PATIENCE_SECONDS", 0.05)
        assert refusal(collector.send(batch)) == (503, "database_unavailable")
        patch.setattr(commits, "_WAITING_BYTES", -1)
        assert refusal(collector.send(batch)) == (503, "overloaded")
    assert sum(collector.send(batch).json().values()) == 2
    assert collector.holds(batch)


def test_the_rate_limit_answers_429_with_the_time_to_wait(start):
    collector = start(toml(), rate_limit=1, allowed_origins=["https://news.test"])
    assert collector.send(sent := collector.new(1)).status_code == 200
    collector.client.headers["Origin"] = "https://news.test"
    limited = collector.send(collector.new(1))
    assert refusal(limited) == (429, "rate_limited")
    assert 1 <= int(limited.headers["Retry-After"]) <= 60
    assert limited.headers["Access-Control-Expose-Headers"] == "Retry-After"
    assert collector.holds(sent)


def test_the_allowance_belongs_to_one_network_and_comes_back(monkeypatch):
    monkeypatch.setattr("os.urandom", bytes)  # The key that picks slots, so that none collide.
    limit = RateLimit(7)
    assert [limit.wait("2001:db8::1", 1000.0) for _ in range(7)] == [0] * 7
    assert limit.wait("2001:db8::2", 1000.0) == pytest.approx(60 / 7)
    assert limit.wait("2001:db8:0:1::1", 1000.0) == limit.wait("192.0.2.1", 1000.0) == 0
    assert limit.wait("2001:db8::1", 1000.0 + 60 / 7) == 0
    assert limit.wait("2001:db8::1", 1000.0 + 60 / 7) > 0
    assert RateLimit(0).wait("192.0.2.1", 0.0) == 0


def test_the_default_rate_lets_the_whole_census_in_at_one_instant(start):
    limit = start(toml()).service.rate_limit
    assert not any(limit.wait("192.0.2.1", 5.0) for _ in range(32_561))


def test_only_allowed_origins_may_load_the_module_and_submit(start):
    collector = start(toml(), allowed_origins=["HTTPS://News.test:443/"])
    asking = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "content-type",
    }
    for origin, allowed in [("https://news.test", True), ("https://other.test", False)]:
        collector.client.headers["Origin"] = origin
        for response in (
            collector.client.get("/static/deniable.js"),
            collector.client.get(collector.path),
            collector.client.options(f"{collector.path}/reports", headers=asking),
            collector.send(collector.new(1)),
        ):
            assert (response.headers.get("Access-Control-Allow-Origin") == origin) is allowed
