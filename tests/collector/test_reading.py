"""Results are computed once for each change, for those who still wait, and give way to intake."""

import asyncio
import tempfile
import threading
from collections import Counter
from types import SimpleNamespace

import pytest
from collector.postgres import either_database
from collector.running import TOKEN
from collector.samples import REPEATED, as_submissions, contents, toml

import deniable as dn
from deniable.collector import app, export, mixing, pacing, sharing, tallies
from deniable.collector.pacing import Pacer
from deniable.collector.sharing import Kept, Shared
from deniable.results.estimator import Estimator


@pytest.fixture
def estimated(monkeypatch):
    """The number of reports behind each estimate that was made."""
    sizes, estimate = [], Estimator.estimate
    monkeypatch.setattr(Estimator, "estimate", lambda *a: (sizes.append(a[1].n), estimate(*a))[1])
    return sizes


class Gate:
    """Holds the reading thread until a test has done something."""

    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()

    def hold(self):
        self.reached.set()
        assert self.opened.wait(30)

    async def arrival(self):
        assert await asyncio.to_thread(self.reached.wait, 30)


async def settle():
    for _ in range(10):
        await asyncio.sleep(0)


@either_database
def test_results_are_computed_once_for_each_change_by_any_worker(start, estimated):
    collector, other_worker = start(toml()), start(toml())
    collector.send(batch := collector.new(20))
    first = collector.get("results").json()
    tallies.fold(collector.database, collector.stored)
    collector.send(batch)
    assert collector.get("results").json() == first
    assert estimated == [20, 20]
    other_worker.send(collector.new(1))
    second = collector.get("results").json()
    assert [second["respondents"], *(q["n"] for q in second["questions"].values())] == [21] * 3
    assert estimated == [20, 20, 21, 21]
    other_worker.post("close")
    assert collector.get("results").json() == second | {"closed": True}


def test_no_answer_is_given_for_another_survey_round_or_option(start, estimated):
    collector = start(*(toml('rounds = "manual"', REPEATED, id) for id in ("work", "other")))
    for _ in range(2):
        collector.post("rounds")
        collector.send(collector.new(20))
    queries = [{}, {"round": 1}, {"round": 2}, {"limit": 1}, {"confidence": 0.9}]
    queries += [{"interval": "anytime"}, {"consistent": "true"}]
    answers = [collector.get("results", **query).text for query in queries]
    computed = len(estimated)
    assert len(set(answers)) == len(queries)
    assert answers == [collector.get("results", **query).text for query in queries]
    assert collector.get("results", round=3).text == answers[0]
    assert len(estimated) == computed
    collector.path = "/v1/surveys/other"
    assert collector.get("results", round=1).json()["questions"] == {}


def test_reports_that_come_during_a_computation_do_not_enter_it(start, monkeypatch):
    collector, estimate = start(toml()), Estimator.estimate
    collector.send(collector.new(20))
    with monkeypatch.context() as patch:
        patch.setattr(
            Estimator, "estimate", lambda *a: (collector.send(collector.new(1)), estimate(*a))[1]
        )
        shown = collector.get("results").json()
    assert [shown["respondents"], *(q["n"] for q in shown["questions"].values())] == [20] * 3
    assert collector.get("results").json()["respondents"] == 22


def test_askers_share_the_first_computation_that_begins_after_they_came():
    gate, begun = Gate(), []

    def compute():
        begun.append(None)
        yield gate.hold()
        return b"%d" % len(begun)

    async def ask():
        shared = Shared(Pacer())
        early = [asyncio.create_task(shared.answer("key", compute)) for _ in range(3)]
        await gate.arrival()
        late = [asyncio.create_task(shared.answer("key", compute)) for _ in range(3)]
        early.pop(0).cancel()  # The one who started it leaves.
        await settle()
        gate.opened.set()
        return await asyncio.gather(*early, *late)

    assert asyncio.run(ask()) == [b"1"] * 2 + [b"2"] * 3
    assert len(begun) == 2


@pytest.mark.parametrize("route", ["results", "export"])
def test_work_stops_when_its_askers_hang_up(start, monkeypatch, tmp_path, route):
    collector, gate, steps = start(toml()), Gate(), []
    collector.send(collector.new(50))
    monkeypatch.setattr(pacing, "_STEP_SECONDS", 0)
    monkeypatch.setattr(mixing, "_HEAP_BYTES", 400)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    owner, name = (Estimator, "estimate") if route == "results" else (export, "as_submissions")
    work = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a: (steps.append(gate.hold()), work(*a))[1])
    application, sent = app.create_app(collector.service), []

    async def receive():
        await gate.arrival()
        return {"type": "http.disconnect"}

    async def send(message):
        sent.append(message)

    async def abandon():
        scope = {"type": "http", "method": "GET", "path": f"{collector.path}/{route}"}
        scope["headers"] = [(b"authorization", f"Bearer {TOKEN}".encode())]
        scopes = [scope | {"query_string": b"limit=%d" % limit} for limit in range(1, 7)]
        async with application.router.lifespan_context(application):
            await asyncio.gather(*(application(scope, receive, send) for scope in scopes))
            await settle()
            gate.opened.set()
            await asyncio.gather(
                *asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True
            )

    asyncio.run(abandon())
    assert (len(steps), sent) == (1, [])
    assert not list(tmp_path.glob("deniable-export-*"))


@either_database
def test_a_resting_export_holds_no_snapshot_and_misses_nothing(start, monkeypatch, tmp_path):
    monkeypatch.setattr(mixing, "_HEAP_BYTES", 8000)  # Pages of six rows.
    collector = start(toml())
    collector.send(before := collector.new(40))
    steps, during = export._write(collector.database, collector.stored, {0: 40}, tmp_path / "a"), []
    for _ in steps:
        during += collector.new(1)
        collector.send(during[-1:])
        assert collector.database.forget_order()
    written = Counter(map(str, contents(as_submissions(dn.read_reports(tmp_path / "a")))))
    least, most = (Counter(map(str, contents(sent))) for sent in (before, before + during))
    assert len(during) > 6
    assert least <= written <= most


def test_kept_answers_are_bounded_and_the_least_used_go_first(monkeypatch):
    monkeypatch.setattr(sharing, "_KEPT_BYTES", 3 * (sharing._ENTRY_BYTES + 1))
    kept = Kept()
    for version in range(100):
        kept.put("polled", version, b"x")
    for key in range(100):
        kept.put(key, 0, b"x")
        assert kept.get("polled", 99) == b"x"
    assert [key for key in range(100) if kept.get(key, 0)] == [98, 99]
    kept.put("huge", 0, bytes(sharing._KEPT_BYTES))
    assert kept.get("huge", 0) is None


@pytest.mark.parametrize("of_a_core", [1, 0.25])
@pytest.mark.parametrize(("uploading", "seconds"), [(True, 41), (False, 5)])
def test_reading_has_a_tenth_of_a_busy_worker_and_all_of_an_idle_one(
    monkeypatch, uploading, seconds, of_a_core
):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    clock.thread_time = clock.process_time = lambda: clock.now * of_a_core

    async def sleep(seconds):
        clock.now += seconds

    def five_steps_of_a_second():
        for _ in range(4):
            clock.now += 1
            yield
        clock.now += 1

    monkeypatch.setattr(pacing, "time", clock)
    monkeypatch.setattr(asyncio, "sleep", sleep)
    pacer = Pacer()
    with pacer.upload():
        clock.now += 1  # An earlier upload is owed nothing.
        if uploading:
            asyncio.run(pacer.run(five_steps_of_a_second()))
    if not uploading:
        asyncio.run(pacer.run(five_steps_of_a_second()))
    assert clock.now - 1 == pytest.approx(seconds, rel=0.03)


def test_short_work_does_not_wait_for_the_end_of_long_work(monkeypatch):
    monkeypatch.setattr(pacing, "_STEP_SECONDS", 0)
    order = []

    def work(name, steps):
        for _ in range(steps):
            yield order.append(name)

    async def both():
        pacer = Pacer()
        await asyncio.gather(pacer.run(work("long", 3)), pacer.run(work("short", 1)))

    asyncio.run(both())
    assert order == ["long", "short", "long", "long"]
