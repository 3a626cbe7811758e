"""Two rounds or two groups, with an interval for the difference."""

import json

import pytest
from collector.samples import refusal
from collector.timeline import ANSWERS, CRASHED, OS, send, set_clock, survey_text

HOURS = '[questions.hours]\ntype = "number"\nlow = 0\nhigh = 9\nprotect = false\nmissing = "None"\n'


@pytest.fixture
def collector(start, monkeypatch):
    set_clock(monkeypatch, "2027-03-10")
    monkeypatch.setitem(ANSWERS, "hours", 4)
    collector = start(survey_text(questions=OS + CRASHED + HOURS))
    send(collector, "2027-W06", 19)
    send(collector, "2027-W07", 1)
    send(collector, "2027-W07", 30, hours=None)
    send(collector, "2027-W08", 100)
    send(collector, "2027-W09", 50)
    send(collector, "2027-W09", 49, os="mac", crashed=True)
    return collector


def test_two_rounds_give_the_commands_figures(collector, deniable):
    send(collector, "2027-W09", 1, os="bsd")
    found = collector.get("compare", first="2027-W08", second="2027-W09", secnd="").json()
    linux = found["questions"]["os"]["differences"][0]
    assert linux["low"] < linux["difference"] == -0.5 < linux["high"] < 0
    assert "Did you mean 'second'?" in found["notes"][0]
    options = "--by", "round", "--compare", "2027-W08", "2027-W09", "--format", "json"
    printed = json.loads(deniable("estimate", collector.service.location, *options).out)
    assert found["questions"]["crashed"] == printed["questions"]["crashed"]


def test_nothing_that_the_results_withhold_is_compared(collector):
    assert refusal(collector.get("compare", first="2027-W06", second="2027-W09")) == (
        409,
        "withheld",
    )
    for first, has_mean in {"2027-W07": False, "2027-W08": True}.items():
        found = collector.get("compare", first=first, second="2027-W09").json()
        assert ("hours" in found["questions"]) == has_mean
    groups = {"round": "2027-W09", "by": "os", "first": "linux"}
    entry = collector.get("compare", second="mac", **groups).json()["questions"]["crashed"]
    assert entry["n"] == [50, 49]
    assert entry["differences"][1]["low"] > 0.5
    send(collector, "2027-W09", 1, os="bsd")
    for merged in ("bsd", "mac"):
        refused = collector.get("compare", second=merged, **groups)
        assert refusal(refused) == (422, "invalid_request")
        assert "are merged" in refused.text
