"""Several processes use one queue: each report goes about once, and none is lost."""

import sqlite3
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from device.mock_collector import error, survey

from deniable.device import visit

FLUSH = (
    "import sys, deniable\n"
    "client = deniable.Client(sys.argv[1], state_dir=sys.argv[2], timeout=600)\n"
    "print(flush=True); input()\n"
    "print(client.flush().status)"
)


@pytest.fixture
def queue_up(mock, device):
    def queueing(count):
        mock.go_offline()
        for person in range(count):
            device(respondent=person, survey=survey()).submit({"job": "Sales"})
        mock.go_online()

    return queueing


@pytest.fixture
def flushers(mock, tmp_path):
    """Starts processes that all begin to flush at the same moment."""
    with ExitStack() as stack:

        def starting(count, script=FLUSH):
            command = [sys.executable, "-c", script, mock.link, tmp_path / "state"]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
            started = [
                stack.enter_context(subprocess.Popen(command, **pipes)) for _ in range(count)
            ]
            for process in started:
                stack.callback(process.kill)
                process.stdout.readline()
            for process in started:
                process.stdin.write(b"\n")
            return started

        yield starting


def test_processes_that_flush_together_send_each_report_once(mock, queue_up, flushers):
    queue_up(30)
    # No claim lapses, however slow this machine is.
    patient = f"import {visit.__name__} as visit; visit._CLAIM_SECONDS = 300\n{FLUSH}"
    assert {process.stdout.read().strip() for process in flushers(4, patient)} == {b"sent"}
    assert len(mock.bodies) == len(set(mock.bodies)) == 30


def test_what_a_killed_process_was_sending_goes_with_the_next_flush(
    mock, device, queue_up, flushers, monkeypatch
):
    queue_up(3)
    arrived = threading.Event()
    mock.on_post = lambda handler: (arrived.set(), mock.ended.wait())
    (process,) = flushers(1)
    assert arrived.wait(60)
    process.kill()
    mock.go_online()
    monkeypatch.setattr(visit, "_CLAIM_SECONDS", 0.3)
    assert device().flush().status == "sent"
    assert sorted(Counter(mock.bodies).values()) == [1, 1, 2]


def test_requests_that_fail_together_count_as_one_failure(mock, device, queue_up, tmp_path):
    queue_up(4)
    together = threading.Barrier(4)
    busy = error(503, "overloaded", Retry_After=30)
    mock.on_post = lambda handler: (together.wait(60), busy(handler))
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: device().flush().queued, range(4))) == {4}
    with closing(sqlite3.connect(next(tmp_path.rglob("state.sqlite3")))) as database:
        assert database.execute("SELECT failures, pause FROM collector").fetchone() == (1, 30)
        assert database.execute("SELECT * FROM claims").fetchall() == []
