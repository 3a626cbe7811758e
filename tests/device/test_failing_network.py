"""The network fails in every way, and `submit` neither raises nor hangs nor loses a report."""

import email.utils
import gzip
import json
import socket
import sqlite3
import time
from contextlib import closing
from types import SimpleNamespace

import pytest
from device.mock_collector import error, hang_up, mock_collector, reply, survey

from deniable.device import state, visit

SALES = {"job": "Sales"}


def silence(handler):
    handler.server.ended.wait()


def dripping(start):
    def send(handler):
        handler.wfile.write(start)
        while not handler.server.ended.wait(0.02):
            handler.wfile.write(b"a")

    return send


def endless(handler):
    handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
    while True:
        handler.wfile.write(bytes(1 << 16))


def raw(content):
    return lambda handler: handler.wfile.write(content)


def negative_chunk(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n-1\r\n")
    handler.wfile.write(bytes(17 << 20))
    handler.server.ended.wait()  # A client that reads to the end waits for ever.


FAILURES = {
    "negative chunk": (negative_chunk, "too large"),
    "cut body": (raw(b'HTTP/1.1 403 No\r\nContent-Length: 200\r\n\r\n{"err'), "answered 403"),
    "cut headers": (raw(b"HTTP/1.1 400 Bad"), "answered 400"),
    "hangs up": (hang_up, "cannot be reached"),
    "is not HTTP": (lambda handler: handler.wfile.write(b"\0\1\r\n\r\n"), "cannot be reached"),
    "login page": (reply(200, b"<html>Log in</html>"), "did not come from a collector"),
    "empty object": (reply(200, {}), "did not come from a collector"),
    "deep JSON": (reply(200, b"[" * 50_000), "did not come from a collector"),
    "counts nothing": (reply(200, {"accepted": 0, "duplicates": 0}), "did not come from"),
    "compressed": (reply(200, gzip.compress(bytes(1 << 20)), Content_Encoding="gzip"), "did not"),
    "endless": (endless, "too large"),
    "true is no count": (reply(200, {"accepted": True, "duplicates": False}), "did not come from"),
    "counts in a redirect": (reply(302, {"accepted": 1, "duplicates": 0}), "redirects"),
    "Google's gateway": (error(403, 403), "or a proxy on the way, answered 403"),
    "Azure's gateway": (error(404, "ResourceNotFound"), "404 ResourceNotFound"),
    "a host's own 404": (error(404, "not_found"), "404 not_found"),
    "a login's 401": (error(401, "unauthorized"), "401 unauthorized"),
    "a code with another status": (error(400, "invalid_request"), "400 invalid_request"),
    "a list as the code": (error(410, ["survey_closed"]), "answered 410"),
    "500": (reply(500, b"oops"), "answered 500"),
    "503": (error(503, "overloaded", Retry_After="soon"), "overloaded"),
    "429": (error(429, "rate_limited"), "rate_limited"),
}


@pytest.fixture
def clock(monkeypatch):
    """The clock of the back-off, which moves only when the client sleeps or the test says."""
    fake = SimpleNamespace(now=time.time(), monotonic=time.monotonic)
    fake.time = lambda: fake.now
    fake.sleep = lambda seconds: setattr(fake, "now", fake.now + seconds)
    monkeypatch.setattr(state, "time", fake)
    monkeypatch.setattr(visit, "time", fake)
    return fake


@pytest.mark.parametrize("name", FAILURES)
def test_a_failed_post_stays_queued_and_goes_later_unchanged(mock, device, clock, name):
    mock.on_post, cause = FAILURES[name]
    receipt = device().submit(SALES)
    assert (receipt.status, receipt.queued) == ("queued", 1)
    assert cause in receipt.reason
    mock.go_online()
    assert device().flush().status == "sent"
    assert mock.bodies[0] == mock.bodies[1]
    assert device().flush().status == "sent"
    assert len(mock.bodies) == 2


@pytest.mark.parametrize("name", FAILURES)
def test_with_no_known_survey_nothing_is_stored(mock, device, clock, tmp_path, name):
    mock.on_get, cause = FAILURES[name]
    receipt = device().submit(SALES)
    assert (receipt.status, receipt.queued) == ("dropped", 0)
    assert cause in receipt.reason
    assert "nothing was stored" in receipt.reason
    with closing(sqlite3.connect(next(tmp_path.rglob("state.sqlite3")))) as database:
        assert database.execute("SELECT * FROM submissions").fetchall() == []
    mock.go_online()
    assert device().submit(SALES).status == "sent"


@pytest.mark.parametrize(
    "stall",
    [silence, dripping(b"HTTP/1.0 200 OK\r\nX: "), dripping(b"HTTP/1.0 200 OK\r\n\r\n")],
    ids=["silence", "dripping headers", "dripping body"],
)
def test_a_collector_that_never_finishes_does_not_hold_the_caller(mock, device, stall):
    mock.on_get = mock.on_post = stall  # These end only with the test.
    client = device(survey=survey(), timeout=0.15)
    assert (client.submit(SALES).status, client.flush().status) == ("queued", "queued")


def test_an_interim_reply_is_passed_over(mock, device):
    def hinting(handler):
        handler.wfile.write(b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n")
        reply(200, {"accepted": 1, "duplicates": 0})(handler)

    mock.on_post = hinting
    assert device().submit(SALES).status == "sent"


def test_a_shipped_survey_works_with_nothing_listening(device, tmp_path):
    survey().save(tmp_path / "work.json")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        link = f"http://127.0.0.1:{unused.getsockname()[1]}/s/work"
        receipt = device(link, survey=tmp_path / "work.json").submit(SALES)
    assert receipt.status == "queued"
    assert "cannot be reached" in receipt.reason


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_redirects_are_not_followed(mock, device, status):
    with mock_collector() as elsewhere:
        target = elsewhere.link.replace("/s/", "/v1/surveys/")
        mock.on_get = mock.on_post = reply(status, b"", Location=target)
        assert device().submit(SALES).status == "dropped"
        assert device(survey=survey()).submit(SALES).status == "queued"
        assert "redirects" in device().flush().reason
        assert elsewhere.requests == []


def test_back_off_doubles_and_outlives_the_process(mock, device, clock):
    mock.on_post = error(503, "overloaded")
    device().submit(SALES)
    times = [clock.now]
    for _ in range(6):
        assert device(timeout=1000).flush().status == "queued"
        times.append(clock.now)
    for power in range(6):
        assert 2**power / 2 <= times[power + 1] - times[power] <= 2**power + 0.02
    asked = len(mock.requests)
    assert "busy" in device().flush().reason
    assert device(respondent="bob").submit(SALES).status == "queued"
    assert len(mock.requests) == asked


@pytest.mark.parametrize(
    ("header", "pause"), [("600", 600), ("date", 600), ("9" * 400, state.LONGEST_PAUSE)]
)
def test_retry_after_is_obeyed_up_to_an_hour(mock, device, clock, header, pause):
    if header == "date":
        header = email.utils.formatdate(time.time() + 600, usegmt=True)
    mock.on_post = error(429, "rate_limited", Retry_After=header)
    device().submit(SALES)
    mock.go_online()
    clock.now += pause - 100
    assert device().flush().status == "queued"
    clock.now += 101
    assert device().flush().status == "sent"


def test_a_clock_set_back_does_not_pause_for_ever(mock, device, clock):
    mock.on_post = error(429, "rate_limited", Retry_After=600)
    device().submit(SALES)
    mock.go_online()
    clock.now -= 1e8
    assert device().flush().status == "sent"


def test_a_refusal_is_reported_and_drops_only_that_submission(mock, device, caplog):
    mock.go_offline()
    for person in ("ann", "bob"):
        device(respondent=person, survey=survey()).submit(SALES)

    def refuse_once(handler):
        mock.go_online()
        reply(410, {"error": {"code": "round_closed", "message": "\x1b[2J" + "x" * 9999}})(handler)

    mock.on_post = refuse_once
    receipt = device().flush()
    assert (receipt.status, receipt.queued, len(receipt.dropped)) == ("dropped", 0, 1)
    assert "410 round_closed" in receipt.reason
    assert receipt.reason in caplog.text
    assert receipt.reason.isprintable()
    assert len(receipt.reason) < 400
    assert device().flush().status == "sent"
    assert len(mock.bodies) == 2


def test_the_queue_is_capped_and_the_oldest_goes(mock, device, monkeypatch):
    monkeypatch.setattr(state, "MAX_QUEUE", 3)
    mock.go_offline()
    for person in range(5):
        receipt = device(f"{mock.link}#invitation={person}", respondent=person, survey=survey())
        receipt = receipt.submit(SALES)
    assert (receipt.status, receipt.queued) == ("queued", 3)
    assert "queue is full" in receipt.dropped[0]
    mock.go_online()
    device().flush()
    assert [json.loads(body)["submissions"][0]["invitation"] for body in mock.bodies] == list("234")
