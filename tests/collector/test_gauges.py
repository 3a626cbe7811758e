"""The last finished round as Prometheus gauges."""

import json

from collector.samples import toml
from collector.timeline import ANSWERS, CRASHED, SECONDS, send, set_clock, survey_text

from deniable.collector import gauges


def scrape(collector, **query):
    """Each sample's value, under its name and its labels after the survey's."""
    lines = collector.get("metrics", **query).raise_for_status().text.split("\n")[:-1]
    pairs = [line.rsplit(" ", 1) for line in lines if not line.startswith("#")]
    found = {
        name.removeprefix("deniable_").replace('survey="work"', "").replace("{,", "{"): float(value)
        for name, value in pairs
    }
    assert len(found) == len(pairs)
    return found


def shown(collector, **query):
    found = scrape(collector, **query)
    [round] = [name.split('"')[1] for name in found if name.startswith("round_info")]
    has_figures = any(name.startswith("share") for name in found)
    return round, found["round_filling{}"], found["respondents{}"], has_figures


def test_gauges_are_the_results_of_the_last_round_that_has_any(start, monkeypatch):
    set_clock(monkeypatch, "2027-03-10")
    collector = start(survey_text("daily", CRASHED + SECONDS, "late_days = 2"))
    send(collector, "2027-03-10", 50)
    assert scrape(collector) == {}
    send(collector, "2027-03-08", 30)
    send(collector, "2027-03-09", 5)
    assert shown(collector) == ("2027-03-08", 1, 30, True)
    send(collector, "2027-03-09", 20)
    assert shown(collector) == ("2027-03-09", 1, 25, True)
    found = scrape(collector, confidence=0.8)
    entries = collector.get("results", round="2027-03-09", confidence=0.8).json()["questions"]
    no, mean = entries["crashed"]["estimates"][0], entries["seconds"]["mean"]
    for suffix, key in {"": None, "_low": "low", "_high": "high"}.items():
        assert found[f'share{suffix}{{question="crashed",category="false"}}'] == no[key or "share"]
        assert found[f'mean{suffix}{{question="seconds"}}'] == mean[key or "value"]
    set_clock(monkeypatch, "2027-03-11")
    assert shown(collector, final=True) == ("2027-03-08", 0, 30, True)
    set_clock(monkeypatch, "2027-03-20")  # Old figures do not pass for new.
    assert shown(collector) == ("2027-03-17", 0, 0, False)


def test_without_rounds_there_are_gauges_once_the_survey_is_closed(start):
    collector = start(toml())
    collector.send(collector.new(20))
    assert scrape(collector) == {}
    collector.post("close")
    assert shown(collector) == ("", 0, 20, True)


def test_labels_are_escaped_distinct_and_bounded(start, monkeypatch):
    set_clock(monkeypatch, "2027-03-10")
    monkeypatch.setattr(gauges, "_MOST_ROWS", 110)
    odd = ['a"} 1\\南', "x" * 200 + "1", "x" * 200 + "2"]
    questions = f"[questions.odd]\ncategories = {json.dumps(odd)}\nprotect = false\n"
    questions += '[questions.said]\ntype = "text"\nmax_length = 8\nprotect = false\n'
    questions += "".join(f"[questions.{name}]\ncategories = 150\nepsilon = 1\n" for name in "ab")
    for name, answer in {"odd": odd[0], "said": "secret", "a": 1, "b": 1}.items():
        monkeypatch.setitem(ANSWERS, name, answer)
    collector = start(survey_text("monthly", questions))
    send(collector, "2027-02", 20)
    found = scrape(collector)
    assert found[r'share{question="odd",category="a\"} 1\\南"}'] == 1
    assert sum(name.startswith("share{") for name in found) == 110
    assert [found[f'question_omitted_categories{{question="{x}"}}'] for x in "ab"] == [50, 143]
    assert "secret" not in str(found)
