"""A bundle's functions. Here the app counts as frozen, so that a thread does the sending."""

import base64
import json
import shutil
import sqlite3
import sys
import threading
from collections import Counter
from contextlib import closing
from types import SimpleNamespace

import pytest
from bundle.bundling import (
    EVERY_TYPE,
    FIXTURES,
    IN_THE_CLEAR,
    MONDAY,
    PER_ROUND,
    REMEMBERED,
    SHELL,
    SMALL,
    WEEK,
    load,
    write,
)
from support.surveys import parse_survey

import deniable as dn
from deniable.device import telemetry
from deniable.device.coins import Coins
from deniable.device.repeated import Repeated

BINS = '[questions.size]\ntype = "number"\nbins = [0, 1, 2]\nclip = true\nmissing = "None"\n'


@pytest.fixture
def app(mock, tmp_path, monkeypatch):
    for name in ("CI", "DO_NOT_TRACK"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("DENIABLE_STRICT", "1")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setattr(sys, "frozen", True, raising=False)

    class App:
        def install(self, text, **options):
            write(tmp_path / "out", text, mock.link, **options)

        def launch(self, week, start=True):
            monkeypatch.setattr(
                telemetry, "time", SimpleNamespace(time=lambda: MONDAY + week * WEEK)
            )
            module, before = load(tmp_path / "out"), set(threading.enumerate())
            if start:
                module.start()
            for thread in set(threading.enumerate()) - before:
                if "_send_here" in thread.name:
                    thread.join()
            return module

        def file(self, name):
            (found,) = (tmp_path / "state").rglob(f"{name}.sqlite3")
            return found

        def stored(self):
            return b"".join(p.read_bytes() for p in (tmp_path / "state").rglob("*") if p.is_file())

        def cost(self):
            return dn.Client(mock.link).cost().lifetime

        def rounds(self):
            return [entry["round"][-3:] for entry in mock.submissions]

    return App()


def in_the_clear(**answers):
    """The reports of IN_THE_CLEAR for these answers."""
    reports = {}
    for name, question in parse_survey(IN_THE_CLEAR).questions.items():
        row = question.spec.draw(question.domain.code(answers.get(name)), Coins())
        reports[name] = base64.b64encode(row.to_bytes(question.spec.width, "little")).decode()
    return reports


def test_a_round_is_sent_after_it_ends_with_what_was_recorded(app, mock):
    app.install(IN_THE_CLEAR)
    for shell, flag in [("bash", "fast"), ("zsh", "unlisted")]:
        t = app.launch(0)
        t.set("shell", shell)
        t.add("flags", flag)
        t.add("builds", 2.5)
        t.observe("plugin", "a-long-secret")
    assert "builds: 5.0 (sent without noise)" in t.preview()
    assert mock.requests == []
    assert app.file("journal").stat().st_mode & 0o077 == 0
    app.launch(1)
    app.launch(2)
    first, second = (entry["reports"] for entry in mock.submissions)
    assert first == in_the_clear(shell="zsh", flags=["fast", "Other"], builds=5, plugin="a-long-s")
    assert second == in_the_clear(flags=[])
    assert app.rounds() == ["W03", "W04"]
    assert b"secret" not in app.stored()


def test_no_value_changes_what_requests_are_made(app, mock, monkeypatch):
    app.install(EVERY_TYPE)
    monkeypatch.delenv("DENIABLE_STRICT")
    values = [None, "\ud800", "0,1,1", 10**400, float("nan"), -float("inf"), [[]], {}, "x" * 10**6]
    for week, value in enumerate(values):
        t = app.launch(week)
        for question in ("shell", "flags", "builds", "crashed", "plugin", "misspelt", []):
            for record in (t.set, t.add, t.observe):
                record(question, value)
    app.launch(len(values))
    assert len(mock.requests) == len(values)
    assert len(set(map(len, mock.bodies))) == 1


@pytest.mark.parametrize(
    "text",
    [
        f'{PER_ROUND}epsilon = 1\ntables = [["shell", "size"]]\n{SHELL}{BINS}',
        f'{PER_ROUND}epsilon = 1\nask = "one"\n{SHELL}{BINS}',
        f'{PER_ROUND}epsilon = 1\n{SHELL}{BINS}show_if = {{shell = "zsh"}}',
        REMEMBERED.replace("categories", 'type = "multi"\ncategories').replace("missing", "#"),
    ],
    ids=["tables", "one", "follow-up", "ticks"],
)
def test_every_layout_reports_before_and_at_its_budget(app, mock, monkeypatch, text):
    monkeypatch.delenv("DENIABLE_STRICT")
    app.install(text, budget=2)
    for week, shell in enumerate(["zsh", "bash", "fish", "unlisted"]):
        t = app.launch(week)
        t.set("shell", shell)
        t.add("size", 1000)
        assert t.flush()
    assert len(mock.bodies) == 4
    assert app.cost() == pytest.approx(2)


def test_strict_mode_raises_without_quoting_the_value(app):
    app.install(EVERY_TYPE)
    t = app.launch(0)
    for call, question in [(t.set, "shel"), (t.add, "shell"), (t.observe, "builds")]:
        with pytest.raises((TypeError, ValueError)) as caught:
            call(question, "secret")
        assert "secret" not in str(caught.value)


def test_each_observation_is_as_likely_to_count(monkeypatch):
    kept = Counter()
    for word in range(6 * 6 * 6):
        words, state = iter([word % 6, word // 6 % 6, word // 36]), (None, 0)
        monkeypatch.setattr(telemetry.os, "urandom", lambda n, w=words: next(w).to_bytes(n))
        for value in "abc":
            state = telemetry._updated("observe", value, *state)
        kept[state[0]] += 1
    assert kept == {"a": 72, "b": 72, "c": 72}


def test_values_of_a_round_without_a_start_are_dropped(app, mock):
    app.install(SMALL)
    t = app.launch(0, start=False)
    t.set("shell", "secret")
    t.flush()
    app.launch(1)
    assert mock.requests == []
    assert b"secret" not in app.stored()


@pytest.mark.parametrize("variable", [None, "DO_NOT_TRACK", "CI"])
def test_without_consent_nothing_is_stored_or_sent(app, mock, tmp_path, monkeypatch, variable):
    app.install(SMALL, consent="opt-out" if variable else "opt-in")
    monkeypatch.setenv(variable or "UNRELATED", "1")
    for week in (0, 1):
        t = app.launch(week)
        if variable:
            t.consent(True)
        t.set("shell", "zsh")
        assert t.consent() is (False if variable else None)
        assert not t.flush()
        assert "is off" in t.preview()
    assert mock.requests == []
    assert not (tmp_path / "state").exists()


def test_refusing_erases_values_and_the_queue_and_keeps_the_rest(app, mock):
    app.install(REMEMBERED, consent="opt-in")
    app.launch(0).consent(True)
    mock.go_offline()
    t = app.launch(1)
    t.set("shell", "secret")
    assert "Not yet delivered: 1 report" in t.preview()
    assert t.consent(False) is False
    assert b"secret" not in app.stored()
    mock.go_online()
    mock.requests.clear()
    assert app.launch(2).consent() is False
    t = app.launch(0)
    t.consent(True)
    t.flush()
    assert mock.requests == []
    assert app.cost() == pytest.approx(2)
    t = app.launch(3)
    t.set("shell", "secret")
    t.consent(False)
    assert b"secret" not in app.stored()


def test_a_refusal_before_start_holds_in_the_folder_that_start_names(app, tmp_path):
    app.install(SMALL)
    t = app.launch(0, start=False)
    t.consent(False)
    t.start(tmp_path / "own")
    assert {path.name for path in (tmp_path / "own").glob("*/*")} == {"refused", "erased"}


def test_a_clock_set_back_answers_no_round_again(app):
    app.install(SMALL)
    for week in (0, 1, 0, 1, 500, 0, 1, 2):  # A visit to the future does not silence it.
        t = app.launch(week)
        t.set("shell", "zsh")
        if week < 500:
            t.flush()
    assert app.rounds() == ["W03", "W04", "W05"]
    assert app.cost() == pytest.approx(3)


@pytest.mark.parametrize("start", [True, False])
def test_a_round_past_late_days_is_erased_at_no_cost(app, start):
    app.install(f"late_days = 14\n{SMALL}")
    for week in (0, 3 - 1 / WEEK, 5):  # The last second for W03, and the first too late for W05.
        t = app.launch(week, start or week < 5)
        t.set("shell", "secret" if week < 5 else "zsh")
    t.flush()
    assert app.rounds() == ["W03", "W08"][: 1 + start]
    assert app.cost() == pytest.approx(1 + start)
    assert b"secret" not in app.stored()


def test_a_journal_of_version_1_is_read_and_a_newer_one_refused(app, mock):
    app.install(IN_THE_CLEAR)
    app.launch(0)
    shutil.copy(FIXTURES / "journal-v1.sqlite3", app.file("journal"))
    app.launch(0).add("builds", 1)
    app.launch(1)
    (entry,) = mock.submissions
    assert entry["reports"] == in_the_clear(shell="zsh", flags=["fast"], builds=3)
    with closing(sqlite3.connect(app.file("journal"))) as connection:
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(sqlite3.DatabaseError, match="newer release"):
        app.launch(2)


def test_a_new_edition_keeps_the_rounds_and_the_memory(app, mock):
    for edition, week in [(1, 0), (2, 0), (2, 1)]:
        app.install(f"edition = {edition}\n{REMEMBERED}")
        t = app.launch(week)
        t.set("shell", "zsh")
        assert t.flush()
    assert app.rounds() == ["W03", "W04"]
    assert len({json.loads(body)["fingerprint"] for body in mock.bodies}) == 2
    assert app.cost() == pytest.approx(2)


def test_rounds_from_offline_weeks_go_together_and_are_not_tried_at_every_launch(app, mock):
    app.install(SMALL)
    mock.go_offline()
    for week in (0, 1, 1, 1, 2):
        app.launch(week)
    assert len(mock.requests) == 2
    mock.go_online()
    app.launch(3)
    app.launch(3.5)
    assert [len(json.loads(body)["submissions"]) for body in mock.bodies] == [1, 2, 3]


def test_at_the_budget_the_last_remembered_answer_is_repeated(app, mock, monkeypatch):
    monkeypatch.setattr(Repeated, "_sent", lambda self, remembered, coins: remembered)
    many = REMEMBERED.replace('"fish"', ", ".join(f'"{n}"' for n in range(200)))
    app.install(many, budget=4)
    for week, shell in enumerate(["bash", "zsh", "1", "bash", "2"]):
        t = app.launch(week)
        t.set("shell", shell)
        assert t.flush()
    rows = [entry["reports"]["shell"] for entry in mock.submissions]
    assert [rows.index(row) for row in rows] == [0, 1, 1, 0, 0]
    assert app.cost() == pytest.approx(4)


@pytest.mark.parametrize("text", [SMALL, REMEMBERED])
def test_at_the_budget_a_new_question_is_sent_as_missing(app, mock, monkeypatch, text):
    app.install(text, budget=2)
    for week in (0, 1):
        app.launch(week).flush()
    app.install(text := text.replace("shell", "new"), budget=2)
    spec = parse_survey(text).questions["new"].spec
    law = getattr(spec, "permanent", spec)
    monkeypatch.setattr(type(law), "draw", lambda self, code, coins: code)
    monkeypatch.setattr(Repeated, "_sent", lambda self, remembered, coins: remembered)
    t = app.launch(2)
    t.set("new", "zsh")
    assert t.flush()
    assert base64.b64decode(mock.submissions[-1]["reports"]["new"])[0] == law.domain.code(None)
    assert app.cost() == pytest.approx(2)


@pytest.mark.parametrize("name", ["journal", "state", "memory"])
@pytest.mark.parametrize("left", [None, b"", b"junk" * 2000, 5000])
def test_damage_stops_the_reports_and_resets_nothing(app, mock, monkeypatch, name, left):
    app.install(REMEMBERED)
    app.launch(0).flush()
    path = app.file(name)
    left = path.read_bytes()[:left] if isinstance(left, int) else left
    path.unlink() if left is None else path.write_bytes(left)
    monkeypatch.delenv("DENIABLE_STRICT")
    for week in (0, 1, 2):
        t = app.launch(week)
        t.set("shell", "zsh")
    assert not t.flush()
    assert t.preview().startswith("Reporting has stopped.")
    assert t.consent(False) is False
    assert len(mock.submissions) == 1
    assert (path.read_bytes() if path.exists() else None) == left


def test_a_state_folder_that_cannot_be_made_raises_nothing(app, mock, tmp_path, monkeypatch):
    app.install(SMALL)
    (tmp_path / "state").touch()
    monkeypatch.delenv("DENIABLE_STRICT")
    t = app.launch(0)
    t.set("shell", "zsh")
    assert not t.flush()
    assert t.preview().startswith("Reporting has stopped.")
    t.consent(False)
    assert "is off" in t.preview()
    assert mock.requests == []


@pytest.mark.parametrize("name", ["journal", "state", "memory"])
def test_nothing_leaves_while_a_file_is_read_only(app, mock, monkeypatch, name):
    """SQLite is told to refuse, since root can write whatever the permissions."""
    app.install(SMALL)
    app.launch(0).flush()
    app.launch(1)
    connect = sqlite3.connect

    def read_only(path, **options):
        connection = connect(path, **options)
        connection.execute(f"PRAGMA query_only = {f'{name}.sqlite3' in str(path)}")
        return connection

    with monkeypatch.context() as patch:
        patch.delenv("DENIABLE_STRICT")
        patch.setattr(sqlite3, "connect", read_only)
        t = app.launch(2)
        t.set("shell", "zsh")
        assert not t.flush()
        assert "readonly" in t.preview()
        assert app.rounds() == ["W03"]
    app.launch(2.5)
    assert app.rounds()[:2] == ["W03", "W04"]
