"""Apps in processes of their own, where Deniable cannot be imported."""

import json
import shutil
import time

import pytest
from bundle.bundling import (
    EXAMPLES,
    LAST_WEEK,
    REMEMBERED,
    SMALL,
    WEEK,
    eventually,
    launch,
    output,
    write,
)

import deniable as dn

EXAMPLE = EXAMPLES / "telemetry-cli"


def test_the_example_reports_to_a_real_collector(deniable, server, tmp_path):
    shutil.copy(EXAMPLE / "tally.py", tmp_path)
    survey = EXAMPLE / "survey.toml"
    deniable("bundle", survey, "--url", server.link("tally"), "-o", tmp_path / "telemetry")

    def tally(*arguments, clock=""):
        return output(launch(tmp_path, f"{clock}import tally", *arguments))

    def respondents(when):
        query = {"round": time.strftime("%G-W%V", time.gmtime(when))}
        reply = server.curator.get("/v1/surveys/tally/results", params=query)
        return reply.json()["respondents"]

    tally("telemetry", "on", clock=LAST_WEEK)
    assert tally("words", clock=LAST_WEEK) == "3"
    assert tally("lines") == "2"  # It exits as soon as it has printed.
    eventually(lambda: respondents(time.time() - WEEK) == 1)
    assert 'units: ["lines"]' in tally("telemetry", "show")
    assert tally("telemetry", "send") == "Sent."
    assert respondents(time.time()) == 1


def test_a_launch_with_nothing_to_send_loads_next_to_nothing(mock, tmp_path):
    write(tmp_path / "t", SMALL, mock.link)
    code = """
import json, os, sqlite3
before = set(sys.modules)
import t
t.start(); t.set("shell", "zsh"); t.observe("shell", "zsh"); t.consent()
print(*sorted(set(sys.modules) - before))
"""
    loaded = output(launch(tmp_path, code))
    assert loaded == "t t.device t.device.journal t.device.rounds t.device.telemetry"


def test_an_app_of_20_ms_is_not_held_by_a_hanging_collector(mock, tmp_path):
    """Its pipes close while the request is still open, and none of its code runs twice."""
    write(tmp_path / "app" / "json", SMALL, mock.link)
    (tmp_path / "app" / "__init__.py").write_text(
        f"open({str(tmp_path / 'ran')!r}, 'a').write('x')"
    )
    mock.on_post = lambda handler: mock.ended.wait(60)
    code = "import os, time; from app import json as t; t.start(); time.sleep(0.02); os._exit(0)"
    output(launch(tmp_path, LAST_WEEK + code))
    output(launch(tmp_path, code))
    eventually(lambda: mock.bodies)
    assert (tmp_path / "ran").read_text() == "xx"


def test_fifty_processes_lose_no_value_and_draw_once(mock, tmp_path):
    builds = '[questions.builds]\ntype = "number"\nlow = 0\nhigh = 99\nclip = true\nmissing = 0\n'
    write(tmp_path / "t", f"{SMALL}{builds}epsilon = 1", mock.link)
    code = """
import os, t, t.device.reporting
os.environ["DENIABLE_STRICT"] = "1"
def together(work):
    gate, opener = os.pipe()
    for _ in range(50):
        if not os.fork():
            os.close(opener); os.read(gate, 1); work(); os._exit(0)
    os.close(opener)
    assert not any([os.wait()[1] for _ in range(50)])
together(lambda: (t.start(), t.add("builds", 1)))
print(t.preview())
sys.stdout.flush()
together(t.flush)
"""
    assert "builds: 50\n" in output(launch(tmp_path, code))
    assert len(set(mock.bodies)) == 1
    client = dn.Client(mock.link, state_dir=tmp_path / "state" / "deniable")
    assert client.cost().lifetime == pytest.approx(2)


def test_a_kill_at_any_commit_or_request_loses_nothing_and_draws_once(mock, tmp_path):
    """Each device is killed one step later than the one before, and then launched again."""
    write(tmp_path / "t", REMEMBERED, mock.link)
    code = """
import itertools, os, sqlite3, t, t.device.reporting, t.device.visit
t.device.visit._CLAIM_SECONDS = 0
connect, steps = sqlite3.connect, itertools.count()
def step(statement):
    if statement.startswith(("BEGIN", "COMMIT")) and next(steps) == last:
        os.kill(os.getpid(), 9)
def traced(*arguments, **options):
    connection = connect(*arguments, **options)
    connection.set_trace_callback(step)
    return connection
def run(folder):
    t.start(folder); t.set("shell", "zsh")
    return t.flush()
t._telemetry._send_in_background = lambda: None
for last in itertools.count():
    folder = f"{sys.argv[1]}/{last}"
    if not os.fork():
        sqlite3.connect = traced
        run(folder); os._exit(0)
    was_killed = os.wait()[1]
    assert run(folder)
    assert "Spent so far: 2," in t.preview()
    if not was_killed:
        break
print(last + 1)
"""
    devices = int(output(launch(tmp_path, code, str(tmp_path / "devices"))))
    assert devices > 30
    assert len({json.dumps(entry) for entry in mock.submissions}) == devices
    assert len(mock.submissions) > devices, "some kill should fall between a request and its record"


def test_a_full_disk_raises_nothing_and_the_round_goes_later(mock, tmp_path):
    write(tmp_path / "t", SMALL, mock.link)
    code = """
import resource, t, t.device.preview
t.start(); t.set("shell", "zsh")
limits = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
t.start(); t.set("shell", "bash"); t.consent(True)
print(t.flush(), t.preview().startswith("Reporting has stopped"))
resource.setrlimit(resource.RLIMIT_FSIZE, limits)
print('"zsh"' in t.preview(), t.flush())
"""
    assert output(launch(tmp_path, code)).split() == ["False", "True", "True", "True"]
    assert len(mock.submissions) == 1
