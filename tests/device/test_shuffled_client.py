"""A client whose survey has a shuffler: what it seals, judges and refuses."""

import base64
import datetime
import json
import re
import sqlite3
import sys
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
from device.mock_collector import JOBS, error, hang_up, survey
from support.surveys import parse_survey

import deniable as dn
from deniable.collector.opening import new_key, opened
from deniable.device.canonical import fingerprint_of
from deniable.device.errors import MismatchError
from deniable.device.sealing import binding

SAMPLE = Path(__file__).parents[1] / "fixtures" / "device" / "state-1-sealed.sql"
PRIVATE, KEY = new_key()
OTHER_KEY = new_key()[1]
OFF_THE_CURVE = base64.b64encode(b"\4" + bytes(64)).decode()
ANSWERS = {"job": "Sales", "a": True, "b": False, "c": True}
DAILY = 'rounds = "daily"\nbudget_per = "round"'


@cache
def shuffled(top="", delta=1e-6, key=KEY):
    questions = "".join(f'[questions.{name}]\ntype = "yes-no"\n' for name in "abc")
    resolved = parse_survey(
        f'id = "work"\n{top}\n[shuffler]\nepsilon = 1\ndelta = {delta}\ncrowd = 2000\n'
        f"[questions.job]\ncategories = {JOBS}\n{questions}"
    )
    assert 10 < resolved.epsilon < 30
    return replace(resolved, public_key=key)


@pytest.fixture(autouse=True)
def serving(mock):
    mock.serve(shuffled(), served_by="shuffler")


@pytest.fixture
def trusting(device):
    return lambda *url, **options: device(*url, trust_shuffler=True, **options)


@pytest.fixture
def stored(tmp_path):
    def query(sql, file="state"):
        (path,) = tmp_path.glob(f"state/*/{file}.sqlite3")
        with closing(sqlite3.connect(path)) as connection:
            return [value for (value,) in connection.execute(sql)]

    return query


@pytest.fixture
def untouched(mock, stored):
    """Whether nothing was charged, stored or sent."""
    return lambda: (
        not (mock.bodies or stored("SELECT 1 FROM submissions"))
        and not stored("SELECT 1 FROM entries", "memory")
    )


def opens(entry, served, round=None):
    """The rows that the collector gets from a submission."""
    return [
        row
        for unit, text in entry["reports"].items()
        for row in opened(
            PRIVATE, binding(served.fingerprint, unit, round), [base64.b64decode(text)]
        )
    ]


def test_each_report_is_sealed_on_its_own_and_a_retry_sends_the_same_bytes(mock, trusting, stored):
    mock.on_post = hang_up
    assert trusting().submit(ANSWERS).status == "queued"
    assert trusting().flush().status == "queued"
    mock.go_online()
    assert trusting().submit(ANSWERS | {"a": False}).status == "already-answered"
    assert len(mock.bodies) == 3
    assert len(set(mock.bodies)) == 1
    entry = mock.submissions[0]
    assert [len(row) for row in opens(entry, shuffled())] == [1] * 4
    assert len({text[:86] for text in entry["reports"].values()}) == 4
    (text,) = stored("SELECT reports FROM submissions")
    assert json.loads(text) == [entry["reports"], KEY] == [entry["reports"], entry["public_key"]]


def test_a_stored_sample_with_a_sealed_report_opens_and_is_sent(mock, trusting, stored, tmp_path):
    mock.go_offline()
    trusting(survey=shuffled()).submit(ANSWERS)
    (path,) = tmp_path.glob("state/*/state.sqlite3")
    path.unlink()
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(SAMPLE.read_text("utf-8"))
    reports, key = json.loads(*stored("SELECT reports FROM submissions"))
    pinned = dn.Survey.from_document(json.loads(*stored("SELECT survey FROM collector")))
    mock.serve(pinned, served_by="shuffler")
    mock.go_online()
    assert trusting().flush().status == "sent"
    assert (mock.submissions[-1]["reports"], mock.submissions[-1]["public_key"]) == (reports, key)


def test_a_report_is_bound_to_its_round(mock, trusting):
    mock.serve(served := shuffled(DAILY))
    round = trusting(allow_per_round=True).submit(ANSWERS).round
    (entry,) = mock.submissions
    assert entry["round"] == round
    assert len(opens(entry, served, round)) == 4
    assert opens(entry, served) == opens(entry, served, "2001-01-01") == []


@pytest.mark.parametrize("flag", [False, 1, "yes", None])
def test_without_the_flag_the_local_epsilon_is_judged(device, untouched, flag):
    with pytest.raises(ValueError, match=r"a local epsilon of .* pass trust_shuffler=True"):
        device(trust_shuffler=flag).submit(ANSWERS)
    assert untouched()


def test_without_the_flag_the_local_epsilon_is_charged_and_reports_are_sealed(mock, device):
    client = device(max_epsilon=30)
    assert client.submit(ANSWERS).status == "sent"
    assert client.cost().lifetime == pytest.approx(shuffled().epsilon)
    assert len(opens(mock.submissions[0], shuffled())) == 4


@pytest.mark.parametrize("flag", [False, True])
@pytest.mark.parametrize("limit", ["max_epsilon", "lifetime_budget"])
def test_the_flag_is_not_suggested_where_it_would_not_help(device, untouched, limit, flag):
    with pytest.raises(ValueError, match=f"above {limit}=0.5") as refusal:
        device(trust_shuffler=flag, **{"max_epsilon": 30, limit: 0.5}).submit(ANSWERS)
    assert ("a central epsilon of 1," in str(refusal.value)) == flag
    assert "trust_shuffler" not in str(refusal.value)
    assert untouched()


def test_with_the_flag_each_submission_is_charged_the_central_epsilon(mock, trusting):
    client = trusting(allow_per_round=True, lifetime_budget=2.5)
    today = datetime.datetime.now(datetime.UTC).date()
    statuses = []
    for days in (-1, 0, 1):
        mock.serve(shuffled(DAILY), round=str(today + datetime.timedelta(days)))
        statuses.append(client.submit(ANSWERS).status)
    assert statuses == ["sent", "sent", "dropped"]
    assert (client.cost().one_report, client.cost().lifetime) == (1, 2)
    local = re.search(r"work \(central epsilon; local ([\d.]+)\)", str(client.cost()))[1]
    assert 0 <= float(local) - shuffled().epsilon < 0.001


def test_a_delta_above_one_in_ten_thousand_is_not_trusted(mock, trusting):
    mock.serve(loose := shuffled(delta=2e-4))
    with pytest.raises(ValueError, match=r"a local epsilon .* delta is above 0.0001"):
        trusting().submit(ANSWERS)
    assert trusting(max_epsilon=30).submit(ANSWERS).status == "sent"
    assert trusting().cost().lifetime == pytest.approx(loose.epsilon)


def test_the_flag_changes_nothing_without_a_shuffler(mock, trusting):
    mock.serve(survey(question="epsilon = 2"), public_key=KEY)
    with pytest.raises(ValueError, match=r"costs an epsilon of 2, .* raise max_epsilon\.$"):
        trusting(max_epsilon=1).submit({"job": "Sales"})
    assert trusting().submit({"job": "Sales"}).status == "sent"
    assert trusting().cost().lifetime == pytest.approx(2)
    assert len(base64.b64decode(mock.submissions[0]["reports"]["job"])) == 1


@pytest.mark.parametrize("flag", [False, True])
def test_plain_http_is_refused(mock, device, untouched, monkeypatch, flag):
    monkeypatch.setattr("deniable.device.link._is_loopback", lambda host: False)
    monkeypatch.setattr("deniable.device.transport._proxies", lambda link: {})
    with pytest.raises(ValueError, match="Use the shuffler's https link"):
        device(max_epsilon=30, trust_shuffler=flag).submit(ANSWERS)
    with pytest.raises(ValueError, match="Use the shuffler's https link"):
        device(max_epsilon=30, trust_shuffler=flag, survey=shuffled())
    assert untouched()


@pytest.mark.parametrize("shipped", [False, True])
@pytest.mark.parametrize("top", ["", "edition = 2"])
def test_the_collectors_own_link_is_refused(mock, trusting, untouched, stored, shipped, top):
    mock.serve(shuffled(top), served_by="collector")
    with pytest.raises(ValueError, match="Use the shuffler's link"):
        trusting(survey=shuffled() if shipped else None).submit(ANSWERS)
    assert untouched()
    assert stored("SELECT survey FROM collector") == [None]


def test_what_was_queued_offline_is_not_sent_to_the_collector(mock, trusting):
    mock.serve(shuffled(), served_by="collector")
    mock.on_get = hang_up
    assert trusting(survey=shuffled()).submit(ANSWERS).status == "queued"
    assert trusting().flush().status == "queued"
    mock.go_online()
    with pytest.raises(ValueError, match="Use the shuffler's link"):
        trusting().flush()
    assert mock.bodies == []


def test_a_false_central_epsilon_is_refused(mock, trusting, untouched):
    lie = {"shuffler": shuffled().shuffler.describe() | {"epsilon": "1/2"}}
    mock.serve(shuffled(), **lie, fingerprint=fingerprint_of(shuffled().meaning() | lie))
    with pytest.raises(ValueError, match=r"central epsilon of 0.5 .* cost more than that"):
        trusting().submit(ANSWERS)
    assert untouched()


@pytest.mark.parametrize("top", ["", "edition = 2"])
@pytest.mark.parametrize("shipped", [None, "", KEY], ids=["unshipped", "keyless", "shipped"])
def test_a_swapped_key_is_refused(mock, trusting, shipped, top):
    options = {} if shipped is None else {"survey": shuffled(key=shipped)}
    assert trusting(respondent=1, **options).submit(ANSWERS).status == "sent"
    mock.serve(shuffled(top, key=OTHER_KEY))
    with pytest.raises(MismatchError, match="public_key is not the pinned key"):
        trusting(respondent=2, **options).submit(ANSWERS)
    assert len(mock.bodies) == 1
    assert trusting(respondent=2).cost().lifetime == 0


def test_the_key_outlasts_a_shipped_edition_that_has_none(mock, trusting):
    trusting(respondent=1).submit(ANSWERS)
    second = trusting(respondent=2, survey=shuffled("edition = 2", key=""))
    mock.serve(shuffled("edition = 2", key=OTHER_KEY))
    with pytest.raises(MismatchError, match="public_key"):
        second.submit(ANSWERS)
    mock.serve(served := shuffled("edition = 2"))
    assert second.submit(ANSWERS).status == "sent"
    assert len(opens(mock.submissions[1], served)) == 4


def test_a_shipped_key_stands_against_the_first_that_is_served(mock, trusting, untouched):
    with pytest.raises(MismatchError, match="public_key"):
        trusting(survey=shuffled(key=OTHER_KEY)).submit(ANSWERS)
    assert untouched()


@pytest.mark.parametrize("is_offline", [False, True])
def test_with_no_key_nothing_is_drawn(mock, trusting, untouched, is_offline):
    mock.serve(shuffled(key=""))
    mock.on_get = hang_up if is_offline else None
    receipt = trusting(survey=shuffled(key="")).submit(ANSWERS)
    assert receipt.status == "dropped"
    assert "public_key is not known" in receipt.reason
    assert untouched()


@pytest.mark.parametrize("key", [OFF_THE_CURVE, "key", 7, [KEY]], ids=lambda key: str(key)[:3])
@pytest.mark.parametrize("edition", [1, 2])
def test_a_bad_key_costs_nothing_and_is_not_pinned(mock, trusting, untouched, key, edition):
    client = trusting(survey=shuffled(key=""))
    mock.serve(shuffled(f"edition = {edition}"), public_key=key)
    with pytest.raises(ValueError, match="public_key is not"):
        client.submit(ANSWERS)
    assert untouched()
    mock.serve(shuffled())
    assert client.submit(ANSWERS).status == "sent"


def test_without_cryptography_nothing_is_charged(trusting, untouched, monkeypatch):
    monkeypatch.setitem(sys.modules, "cryptography.hazmat.primitives.asymmetric", None)
    with pytest.raises(dn.DeniableError, match="pip install cryptography"):
        trusting().submit(ANSWERS)
    assert untouched()


@pytest.mark.parametrize(("status", "code"), [(403, "shuffler_only"), (409, "copied_report")])
def test_a_refusal_for_the_route_or_a_copy_drops_the_submission(mock, trusting, status, code):
    mock.on_post = error(status, code)
    receipt = trusting().submit(ANSWERS)
    assert (receipt.status, receipt.queued) == ("dropped", 0)
    assert code in receipt.reason
