"""The series, and results over editions."""

import pytest
from collector.samples import refusal, toml
from collector.timeline import CRASHED, OS, SECONDS, send, set_clock, survey_text

from deniable.collector import rounds, series

EDITION_2 = "edition = 2\nlate_days = 400"
WORD = '[questions.word]\ntype = "text"\nmax_length = 1\nepsilon = {}\n'


@pytest.fixture(autouse=True)
def today(monkeypatch):
    set_clock(monkeypatch, "2027-03-10")  # In 2027-W10.


def listed(collector, **query):
    return collector.get("series", **query).raise_for_status().json()["rounds"]


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("weekly", ["2026-W53", "2027-W01", "2027-W04"]),
        ("monthly", ["2026-11", "2027-01", "2027-02"]),
    ],
)
def test_the_series_is_each_rounds_results(start, kind, names):
    collector = start(survey_text(kind))
    send(collector, names[2], 30)
    send(collector, names[2], 25, os="mac")
    send(collector, names[2], 2, os="bsd")
    send(collector, names[1], 19)
    send(collector, names[0], 20)
    options = {"by": "os", "confidence": 0.8, "limit": 2}
    found = listed(collector, **options)
    assert found == [collector.get("results", round=name, **options).json() for name in names]
    assert [(one["respondents"], bool(one["questions"])) for one in found] == [
        (20, True), (19, False), (57, True)
    ]  # fmt: skip
    groups = found[2]["questions"]["crashed"]["groups"]
    assert sorted(group["n"] for group in groups.values()) == [27, 30]
    send(collector, names[1], 1)  # A late report changes a round that was kept.
    assert listed(collector, **options)[1]["questions"]["crashed"]["n"] == 20
    span = {"from": names[1], "to": names[1]}
    assert [one["round"] for one in listed(collector, **span)] == [names[1]]
    assert len(listed(collector, to=names[2].replace("2027", "2099"), by="round")) == 3


def test_a_series_that_cannot_be_given_says_why(start, monkeypatch):
    collector = start(survey_text(), toml(id="once"))
    send(collector, "2027-W02", 20)
    assert "like 2027-W03" in collector.get("series", to="2027-01").json()["error"]["message"]
    backwards = collector.get("series", **{"from": "2027-W03", "to": "2027-W02"})
    assert refusal(backwards) == (422, "invalid_request")
    assert refusal(collector.get("../once/series")) == (404, "unknown_round")
    assert "no edition 7" in collector.get("series", edition=7).text
    monkeypatch.setattr(series, "_MOST_BYTES", 500)
    assert "fewer rounds" in collector.get("series").json()["error"]["message"]


def test_a_dropped_round_loses_only_its_groups_and_a_mean_is_that_of_the_results(
    start, monkeypatch
):
    collector = start(survey_text("daily", OS + SECONDS, "late_days = 1\nretain_days = 1"))
    send(collector, "2027-03-09", 20)
    send(collector, "2027-03-10", 20)
    rounds.drop_expired(collector.database, collector.stored, 1_804_766_400)  # On 11 March.
    old, new = listed(collector, by="os")
    assert "retain_days" in old["notes"][0]
    assert ["groups" in one["questions"]["seconds"] for one in (old, new)] == [False, True]
    whole = collector.get("results", round="2027-03-09").json()["questions"]["seconds"]
    assert old["questions"]["seconds"]["mean"] == whole["mean"]


def test_every_route_pools_editions_or_picks_one(start):
    start(survey_text())
    collector = start(survey_text(questions=CRASHED + SECONDS, settings=EDITION_2))
    send(collector, "2027-W08", 25)
    send(collector, "2027-W09", 30)
    send(collector, "2027-W09", 40, edition=2)
    for edition, sizes in {
        None: {"crashed": 70, "seconds": 40, "os": 30},
        1: {"os": 30, "crashed": 30},
        2: {"crashed": 40, "seconds": 40},
    }.items():
        query = {"edition": edition} if edition else {}
        trend = collector.get("results", by="round", **query).json()
        own = collector.get("results", round="2027-W09", **query).json()
        for shown in (own, trend, listed(collector, **query)[-1]):
            assert {name: entry["n"] for name, entry in shown["questions"].items()} == sizes
            assert shown["respondents"] == sizes["crashed"]
        gauge = f'deniable_respondents{{survey="work"}} {sizes["crashed"]}\n'
        assert gauge in collector.get("metrics", **query).text
    grouped = collector.get("results", round="2027-W09", by="os").json()
    assert grouped["questions"]["crashed"]["groups"]["linux"]["n"] == 30
    assert refusal(collector.get("series", by="os", edition=2)) == (422, "invalid_request")
    for view in ({"by": "round"}, {"round": "2027-W09"}, {"round": "2027-W09", "by": "os"}):
        assert "seconds" in collector.get("results", format="html", **view).raise_for_status().text


def test_an_edition_is_withheld_if_subtracting_it_would_show_a_small_one(start):
    start(survey_text())
    collector = start(survey_text(settings=EDITION_2))
    send(collector, "2027-W09", 1, os="bsd")
    send(collector, "2027-W09", 40, edition=2)
    assert listed(collector)[0]["questions"]["os"]["n"] == 41
    for edition in (1, 2):
        trend = collector.get("results", by="round", edition=edition).json()
        assert trend["questions"] == {}
        [shown] = listed(collector, edition=edition)
        assert (shown["withheld"], shown["questions"]) == (True, {})


@pytest.mark.parametrize(
    ("before", "after"),
    [(OS.replace('"bsd"', '"bsd", "dos"'), OS), (WORD.format(1), WORD.format(2))],
    ids=["other categories", "a text with another epsilon"],
)
def test_an_edition_that_is_not_pooled_gives_a_small_one_no_cover(start, before, after):
    start(survey_text(questions=before))
    start(survey_text(questions=after, settings=EDITION_2))
    collector = start(survey_text(questions=after, settings=EDITION_2.replace("2", "3")))
    for edition, count in {1: 25, 2: 40, 3: 1}.items():
        send(collector, "2027-W09", count, edition, word="a")
    assert [entry["n"] for entry in listed(collector)[0]["questions"].values()] == [41]
    assert [listed(collector, edition=n)[0]["withheld"] for n in (1, 2, 3)] == [False, True, True]


def test_rounds_warn_once_devices_have_fallen_away(start):
    collector = start(survey_text(questions=CRASHED))
    for week, count in {1: 150, 2: 150, 3: 20, 6: 20}.items():
        send(collector, f"2027-W{week:02}", count)
    entries = [one["questions"]["crashed"] for one in listed(collector)]
    assert ["150" in str(entry.get("notes")) for entry in entries] == [False, False, False, True]
    assert collector.get("results", round="2027-W06").json()["questions"]["crashed"] == entries[3]
    assert 'warnings{survey="work",question="crashed"} 1\n' in collector.get("metrics").text
    send(collector, "2027-W05", 150)  # Late reports clear it.
    assert "150" not in str(listed(collector)[-1]["questions"]["crashed"].get("notes"))
