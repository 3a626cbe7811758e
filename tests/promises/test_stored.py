"""What each release stored opens whole. write_samples.py made the samples with that release."""

import json
import shutil

import pytest
from collector.running import running
from promises import contents
from promises.programs import FIXTURES, LANGUAGES, Device, exported, sorted_rows, visit

import deniable as dn

ROUNDS = ("again", "one")


@pytest.fixture
def samples(commit, tmp_path):
    """A copy, because opening a database may change it."""
    return shutil.copytree(FIXTURES / "releases" / commit, tmp_path / "samples")


@pytest.fixture
def expected(samples):
    return json.loads((samples / "expected.json").read_text("utf-8"))


@pytest.fixture
def estimates(deniable):
    def run(*arguments):
        outcome = deniable("estimate", *arguments, "--format", "json")
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    return run


def corrected(released, kind):
    """The uncertainties that 40c80b9 got wrong. tests/estimation has their right values."""
    if "share" in released and kind in ("number", "text"):
        return {"standard_error", "low", "high"}
    if released.get("share", 0) < 0:
        return {"high"}
    return {"low"} if released.get("share", 0) > 1 else {"quantile_intervals"}


def assert_same_results(found, released, place, kind=None):
    """Results may gain keys and reword their notes. Every figure stays, unless it was wrong."""
    if isinstance(released, dict):
        kind = released.get("type", kind)
        for key in released.keys() - {"notes"}:
            assert key in found, f"{place} lacks {key}"
            if key not in corrected(released, kind):
                assert_same_results(found[key], released[key], f"{place}/{key}", kind)
    elif isinstance(released, list):
        assert len(found) == len(released), place
        for index, pair in enumerate(zip(found, released, strict=True)):
            assert_same_results(*pair, f"{place}/{index}", kind)
    elif isinstance(released, float):
        assert found == pytest.approx(released, rel=1e-6, abs=1e-9), place
    else:
        assert found == released, place


def test_surveys_resolve_to_the_same_fingerprints_and_requests(expected, tmp_path):
    for name, resolved in expected["surveys"].items():
        assert contents.of_survey(FIXTURES / name, tmp_path) == resolved, name


def test_descriptions_give_the_same_mechanisms(expected):
    for account in expected["descriptions"]:
        assert contents.of_description(account[0]) == account


def test_tally_files_hold_the_same_counts(expected):
    for name, account in expected["tallies"].items():
        assert contents.of_tally(FIXTURES / name) == account, name


def test_report_files_hold_the_same_reports(expected):
    for name, account in expected["report files"].items():
        assert contents.of_reports(FIXTURES / name) == account, name


def test_files_give_the_same_estimates(expected, estimates):
    for name, results in expected["estimates"].items():
        assert_same_results(estimates(FIXTURES / name), results, name)


def test_a_database_holds_the_same_reports_and_estimates(samples, expected, estimates):
    database = samples / "collector.sqlite3"
    for name, (reports, results) in expected["database"].items():
        assert contents.of_database(database, name) == reports, name
        assert_same_results(estimates(database, "--survey", name), results, name)


def test_a_memory_gives_the_same_noise_and_charges_nothing_more(samples, expected):
    assert contents.of_memory(samples / "memory.sqlite3", samples) == expected["memory"]


def test_what_a_memory_has_spent_counts_against_the_budget(samples, expected):
    _, spent = expected["memory"]["costs"][0]
    memory = dn.Memory(samples / "memory.sqlite3", lifetime_budget=spent + 1.5)
    page = dn.Repeated(300, epsilon=1, permanent_epsilon=1)
    page.randomize(1, memory=memory, question="page")
    with pytest.raises(dn.DeniableError, match="budget"):
        page.randomize(2, memory=memory, question="page")


def test_a_link_has_the_same_folder(expected, tmp_path):
    found = {
        link: contents.state_folder(link, tmp_path / f"state-{place}").name
        for place, link in enumerate(expected["folders"])
    }
    assert found == expected["folders"]


def restore_devices(samples, origin, server):
    """A device files its state under the collector's address, which has another port now."""
    devices = {name: Device.of(name, server.folder / name, server) for name in LANGUAGES}
    for name in ROUNDS:
        folder = contents.state_folder(server.link(name), server.folder / f"new-{name}").name
        shutil.copytree(samples / "python" / name, server.folder / "python" / folder)
    texts = (samples / "browser-storage.json").read_text("utf-8").replace(origin, server.url)
    (server.folder / "javascript" / "storage.json").write_text(texts, "utf-8")
    return devices


@pytest.mark.usefixtures("node")
def test_a_collection_goes_on_after_collector_and_devices_are_upgraded(samples, expected, tmp_path):
    surveys, origin = sorted(samples.glob("*.toml")), expected["origin"]
    with running(tmp_path, *surveys, database=samples / "collector.sqlite3") as server:
        devices = restore_devices(samples, origin, server)

        def everyone_answers(status):
            for language, device in devices.items():
                visits, before = expected["visits"][language], expected["outcomes"][language]
                after = device.make(
                    [old | {"link": old["link"].replace(origin, server.url)} for old in visits]
                )
                assert {outcome["status"] for outcome in after} == {status}, language
                assert [o["spent"] for o in after] == [o["spent"] for o in before], language

        def held(round):
            return {name: sorted_rows(exported(server, name, round=round)) for name in ROUNDS}

        assert held(1) != expected["rows"]
        for device in devices.values():  # These links have no invitations: the queue has.
            flushed = device.make([visit(server.link(name), "person 0") for name in ROUNDS])
            assert [outcome["queued"] for outcome in flushed] == [0, 0]
        assert held(1) == expected["rows"]
        everyone_answers("already-answered")
        assert held(1) == expected["rows"]

        for name in ROUNDS:
            server.curator.post(f"/v1/surveys/{name}/rounds").raise_for_status()
        for language, device in devices.items():
            old = expected["visits"][language][0]
            changed = old["answers"] | {"page": 0}
            (outcome,) = device.make([visit(server.link("again"), old["respondent"], changed, 9)])
            assert outcome["status"] == "dropped", language
        everyone_answers("sent")
        assert held(2) == expected["rows"]
