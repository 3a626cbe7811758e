"""Results by group and by round, as JSON, as a spreadsheet and as a page."""

import codecs
import csv
import io
import itertools
import json
import time

import pytest
from collector.postgres import either_database
from collector.samples import REPEATED, as_submissions, refusal, toml
from support.surveys import parse_survey

from deniable.collector import mixing, results, rounds, tallies

STAFF = """
[questions.stress]
type = "yes-no"
epsilon = 2

[questions."部 \\"site\\""]
categories = ["North", "=南", "East", "West"]
protect = false
"""
SITE = '部 "site"'


def send(collector, **sizes):
    sites = [site for site, size in sizes.items() for _ in range(size)]
    table = {"stress": [place % 3 == 0 for place in range(len(sites))], SITE: sites}
    reports = parse_survey(toml("", STAFF)).randomize(table)
    assert collector.send(as_submissions(reports)).is_success


def sizes(entry):
    return {label: group["n"] for label, group in entry["groups"].items()}


@either_database
def test_groups_and_the_spreadsheet_are_the_commands(start, deniable, monkeypatch):
    monkeypatch.setattr(mixing, "_HEAP_BYTES", 8000)  # Many pages.
    collector = start(toml("", STAFF))
    send(collector, **{"North": 25, "=南": 30})
    command = "estimate", collector.service.location, "--by", SITE, "--format"
    shown = collector.get("results", by=SITE).json()
    assert shown["questions"] == json.loads(deniable(*command, "json").out)["questions"]
    assert (shown["respondents"], shown["groupings"]) == (55, [SITE])
    sheet = collector.get("results", by=SITE, format="csv")
    assert sheet.content == codecs.BOM_UTF8 + deniable(*command, "csv").out.encode()
    assert "'=南" in sheet.text
    assert sheet.headers["Content-Type"] == "text/csv; charset=utf-8"
    assert sheet.headers["Content-Disposition"] == 'attachment; filename="work-by-_site_.csv"'


def test_no_format_shows_a_small_group(start):
    collector = start(toml("", STAFF))
    send(collector, North=40, East=25, West=1)
    entry = collector.get("results", by=SITE).json()["questions"]["stress"]
    assert sorted(sizes(entry).values()) == [26, 40]
    sheet = collector.get("results", by=SITE, format="csv").content.decode("utf-8-sig")
    assert {row["n"] for row in csv.DictReader(io.StringIO(sheet))} == {"66", "40", "26"}
    page = collector.get("results", by=SITE, format="html")
    assert "West" not in sheet + page.text
    assert "North" in page.text
    assert page.headers["Content-Type"] == "text/html; charset=utf-8"
    assert page.headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert page.headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize("by", ["", SITE])
def test_too_few_respondents_get_no_figures(start, by):
    collector = start(toml("", STAFF))
    send(collector, North=19)
    shown = collector.get("results", by=by).json()
    assert (shown["withheld"], shown["questions"], shown["respondents"]) == (True, {}, 19)
    for format in ("csv", "html"):
        assert refusal(collector.get("results", by=by, format=format)) == (409, "withheld")


@pytest.mark.parametrize(
    ("settings", "query", "said"),
    [
        ("", {"by": "stress"}, "randomized, so no one's group is known. Here by takes"),
        ("", {"by": "round"}, "has no rounds"),
        ("", {"by": "sight"}, "has no question 'sight'"),
        ('ask = "one"', {"by": SITE}, "answered nothing else, so it cannot form groups. Leave"),
        ("", {"format": "xml"}, "'json', 'csv' or 'html'"),
        ("", {"lang": "<b>"}, "query.lang"),
    ],
)
def test_a_request_that_cannot_be_met_is_told_why(start, settings, query, said):
    response = start(toml(settings, STAFF)).get("results", **query)
    assert refusal(response) == (422, "invalid_request")
    assert said in response.json()["error"]["message"]


def test_too_many_rows_are_refused_and_never_cut(start, monkeypatch):
    monkeypatch.setattr(results, "_MOST_ROWS", 11)
    collector = start(toml())
    collector.send(collector.new(20))
    assert refusal(collector.get("results", format="csv")) == (422, "invalid_request")
    assert len(collector.get("results", format="csv", limit=9).text.splitlines()) == 12
    assert collector.get("results").is_success


def test_a_trend_names_its_small_rounds_and_ends_with_one_that_has_enough(start, monkeypatch):
    collector = start(toml('rounds = "manual"', REPEATED))
    for size in (23, 21, 3, 22, 1):
        collector.send(collector.new(size))
        collector.post("rounds")
    shown = collector.get("results", by="round").json()
    assert sizes(entry := shown["questions"]["sales"]) == {"1": 23, "2": 21, "4": 22}
    assert (shown["round"], shown["respondents"], entry["n"]) == ("4", 22, 22)
    assert (shown["rounds_left_out"], shown["groupings"]) == (["3", "5"], ["round"])
    assert "Rounds with fewer than 20 answers are left out: 3, 5." in entry["notes"]
    collector.send(collector.new(17, round="3"))
    assert "3" in sizes(collector.get("results", by="round").json()["questions"]["sales"])
    monkeypatch.setattr(results, "_MOST_ROUNDS", 2)
    shown = collector.get("results", by="round", round="3").json()
    assert sizes(entry := shown["questions"]["sales"]) == {"2": 21, "3": 20}
    assert shown["earlier_rounds"] == 1
    assert "Only the latest 2 rounds are shown." in entry["notes"]


@either_database
def test_unprotected_answers_add_up_over_folds_and_form_groups(start):
    kinds = {
        "town": 'type = "text"\nmax_length = 20',
        "age": 'type = "number"\nlow = 0\nhigh = 99',
        "pets": 'type = "multi"\ncategories = ["cat", "dog"]',
    }
    questions = "".join(f"[questions.{name}]\nprotect = false\n{kinds[name]}\n" for name in kinds)
    collector, sent = start(toml("min_respondents = 3", questions)), []
    for towns in (["Oslo", "東京"], ["東京", "Ann's farm", "Oslo"], ["Oslo"] * 2 + ["東京"]):
        tallies.fold(collector.database, collector.stored)
        table = {"town": towns, "age": range(len(towns)), "pets": [["cat"]] * len(towns)}
        collector.send(batch := as_submissions(collector.survey.randomize(table)))
        sent += batch
    assert collector.holds(sent)
    shown = collector.get("results", by="town").json()
    assert shown["groupings"] == ["town"]
    assert sizes(shown["questions"]["pets"]) == {"Oslo": 4, "東京 and smaller groups": 4}
    for by, format in itertools.product(["", "town"], ["json", "csv", "html"]):
        text = collector.get("results", by=by, format=format).text
        assert ("Oslo" in text, "farm" in text) == (True, False)


def test_a_dropped_round_has_a_trend_but_no_groups(start):
    questions = REPEATED.replace("sales", "stress") + STAFF.partition("epsilon = 2")[2]
    collector = start(toml('rounds = "manual"\nretain_days = 7', questions))
    send(collector, North=20, East=20)
    assert collector.get("results", by=SITE).is_success
    collector.post("rounds")
    rounds.drop_expired(collector.database, collector.stored, time.time() + 8 * rounds.DAY)
    response = collector.get("results", by=SITE, round="1")
    assert refusal(response) == (410, "round_closed")
    assert "dropped after retain_days" in response.text
    assert sizes(collector.get("results", by="round").json()["questions"]["stress"]) == {"1": 40}
