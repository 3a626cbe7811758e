"""What each of the two takes, and from whom."""

import base64
from dataclasses import replace

from collector.postgres import either_database
from collector.running import SHUFFLER_TOKEN, TOKEN
from shuffler.both import both as running_both
from shuffler.pair import DAILY, PATH, sealed, submission, toml, verdict

import deniable as dn
from deniable.collector.intake import store
from deniable.collector.opening import new_key
from deniable.collector.submissions import Batch
from deniable.device import transport
from deniable.device.survey import Survey
from deniable.shuffler.intake import SealedIntake


def test_the_collector_leaves_respondents_to_the_shuffler(pair):
    both = pair(toml(invitations="true"))
    body = {"fingerprint": both.survey.fingerprint, "submissions": [submission(both.survey, 1)]}
    bodies = {"reports": body, "invitations": {"count": 1}, "invitations/check": {}, "close": {}}
    for route, sent in bodies.items():
        assert verdict(both.collector.post(f"{PATH}/{route}", json=sent)) == (403, "shuffler_only")
    theirs, ours = both.collector.get(PATH).json(), both.shuffler.get(PATH).json()
    assert theirs["served_by"] == "collector"
    assert ours == theirs | {"served_by": "shuffler"}


def test_only_the_operator_invites_counts_and_closes(pair):
    both = pair(toml(invitations="true"))
    for token in (TOKEN, SHUFFLER_TOKEN):
        headers = {"Authorization": f"Bearer {token}"}
        for method, route in [("POST", "invitations"), ("POST", "close"), ("GET", "progress")]:
            reply = both.shuffler.request(method, f"{PATH}/{route}", headers=headers)
            assert verdict(reply) == (401, "unauthorized")
    for route in ("results", "export", "batches"):
        assert verdict(both.shuffler.get(f"{PATH}/{route}")) == (404, "not_found")
    (link,) = both.shuffler.post(f"{PATH}/invitations", json={"count": 1}).json()["links"]
    code = link.removeprefix("https://shuffler.test/s/work#invitation=")
    assert verdict(both.post(first := submission(both.survey, 1))) == (403, "invitation_required")
    assert both.post(first | {"invitation": code}).status_code == 200
    again = submission(both.survey, 1, invitation=code)
    assert verdict(both.post(again)) == (403, "invitation_used")


def test_a_submission_must_name_its_key(pair):
    both = pair()
    silent = submission(both.survey, 1)
    del silent["public_key"]
    assert verdict(both.post(silent)) == (409, "wrong_key")
    assert both.batches() == []


def test_a_submission_holds_every_unit_sealed_at_its_exact_length(pair):
    both = pair()
    good = submission(both.survey, 1)
    a = good["reports"]["a"]
    longer = base64.b64encode(base64.b64decode(a) + b"\0").decode()
    assert verdict(both.post(good | {"reports": {"a": a}})) == (422, "invalid_request")
    for b in ("AQ==", longer):
        assert verdict(both.post(good | {"reports": {"a": a, "b": b}})) == (
            422,
            "impossible_report",
        )
    assert both.batches() == []


def test_a_submission_names_its_round(pair):
    both = pair(toml(DAILY))
    assert verdict(both.post(submission(both.survey, 1))) == (422, "invalid_request")


@either_database
def test_a_copied_ciphertext_is_refused_wherever_it_is_put(pair):
    both = pair()
    (first,) = both.fill(1)
    a, new = first["reports"]["a"], sealed(both.survey, "b", 1)
    altered = base64.b64encode(base64.b64decode(a)[:65] + bytes(17)).decode()
    for reports in [(a, new), (new, a), (altered, new), (new, new)]:
        copy = submission(both.survey, 1) | {"reports": dict(zip("ab", reports, strict=True))}
        assert verdict(both.post(copy)) == (409, "copied_report")
    other = submission(both.survey, 1)
    assert verdict(both.post(other, other | {"id": "0" * 32})) == (409, "copied_report")
    assert both.post(first, other, other).json() == {"accepted": 1, "duplicates": 2}
    assert both.batches("respondents") == [2]


def test_a_copy_is_refused_within_one_commit_too(pair):
    both = pair()
    record = b"".join(map(base64.b64decode, submission(both.survey, 1)["reports"].values()))
    batches = [Batch([bytes([id]) * 16], [record], [None], [None]) for id in (1, 2)]
    first, second = store(both.at_shuffler, both.stored, batches, 0, SealedIntake)
    assert (first.accepted, second.code) == (1, "copied_report")


def test_a_shufflers_metrics_need_the_token_even_on_loopback(pair):
    both, nobody = pair(), {"Authorization": ""}
    assert both.collector.get("/metrics", headers=nobody).status_code == 200
    assert verdict(both.shuffler.get("/metrics", headers=nobody)) == (401, "unauthorized")
    assert both.shuffler.get("/metrics").status_code == 200


def test_a_key_that_the_curator_gave_to_one_device_does_not_mark_its_reports(tmp_path, monkeypatch):
    """Only that key would open them, in every pile. Offline, a device cannot compare keys."""
    with running_both(tmp_path, toml()) as (collector, shuffler):
        served = Survey.from_document(collector.public.get(PATH).json())
        marked = replace(served, public_key=new_key()[1])

        def device(name, survey):
            folder, link = tmp_path / name, shuffler.link("work")
            return dn.Client(link, survey=survey, state_dir=folder, trust_shuffler=True)

        with monkeypatch.context() as offline:
            offline.setattr(transport, "request", lambda *_: transport.Reply(failure="Offline."))
            for name, survey in [("kept", marked), ("put right", marked), ("plain", served)]:
                assert device(name, survey).submit({"a": 1, "b": 2}).status == "queued"
        for receipt in (device("kept", marked).flush(), device("put right", served).flush()):
            assert (receipt.status, "wrong_key" in receipt.reason) == ("dropped", True)
        assert device("plain", served).flush().status == "sent"
        assert shuffler.curator.get(f"{PATH}/progress").json()["respondents"] == 1
