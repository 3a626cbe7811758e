"""The curator's page."""

import base64
import codecs
import csv
import html
import io
import os
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from browser.visiting import (
    COINS,
    MARKUP,
    ROUNDS,
    downloaded,
    expect,
    fill_up,
    press,
    refresh,
    visit,
)
from collector.samples import as_submissions, upload
from mechanisms.cases import randomize
from support import joint

import deniable as dn
from deniable.render.catalogue import say

TEAMS = f"""
title = "{MARKUP}"
{COINS}
[questions.team]
text = "Your team"
categories = ["営業", "{MARKUP}"]
protect = false
[translations.de]
title = "Ihre Arbeit"
"""
MANUAL = ROUNDS.replace("min_respondents = 1", "")
SURVEYS = {
    "closing": COINS,
    "teams": TEAMS,
    "live": TEAMS,
    "rounds": MANUAL,
    "stale": MANUAL,
    "weekly": 'rounds = "weekly"\nbudget_per = "round"\nlate_days = 30\n' + COINS,
    **dict.fromkeys(["invited", "replaced"], "invitations = true\n" + COINS),
    "tables": 'epsilon = 4\ntables = [["job", "sex"]]\n' + joint.QUESTIONS,
    "alone": 'ask = "one"\n' + COINS + COINS.replace("sales", "again"),
}


def send(site, name, count, **extra):
    """Submissions in which each question's categories are answered in turn."""
    survey = dn.Survey.from_document(site.server.public.get(f"/v1/surveys/{name}").json())
    submissions = [{"id": os.urandom(16).hex(), "reports": {}, **extra} for _ in range(count)]
    for key, question in survey.questions.items():
        categories = question.mechanism.categories
        answers = [categories[place % len(categories)] for place in range(count)]
        rows = randomize(question.mechanism, answers, seed=1).data
        for submission, row in zip(submissions, rows, strict=True):
            submission["reports"][key] = base64.b64encode(row.tobytes()).decode()
    body = {"fingerprint": survey.fingerprint, "submissions": submissions}
    site.server.public.post(f"/v1/surveys/{name}/reports", json=body).raise_for_status()


def expect_served(page, site, name, **query):
    """The page shows the collector's own rendering for this query."""
    path = f"/v1/surveys/{name}/results"
    served = site.server.curator.get(path, params={"format": "html", "lang": "en", **query})
    content = re.search("<main.*</main>", served.raise_for_status().text, re.S)[0]
    expect(page.locator(".results")).to_have_text(html.unescape(re.sub("<[^>]*>", "", content)))


def test_the_curator_watches_exports_and_closes(site, tab, check, tmp_path):
    page = tab(locale="en-GB")
    page.clock.install()
    page.goto(site.results("closing"))
    expect(page.locator(".withheld")).to_contain_text("need 20 respondents. So far: 0.")
    assert "token" not in page.url
    check(page)
    press(page, "Download reports")
    expect(page.locator(".failure:visible")).to_contain_text("too few")

    fill_up(site, "closing", "sales", [False] * 400)
    page.clock.fast_forward(5000)
    expect(page.locator(".results")).to_contain_text("400")
    expect(page.locator(".withheld")).to_be_hidden()
    (tmp_path / "export.parquet").write_bytes(downloaded(page, "Download reports")[1])
    assert len(dn.read_reports(tmp_path / "export.parquet")) == 400

    for decision in ("Cancel", "Close the survey"):
        assert not site.server.public.get("/v1/surveys/closing").json()["closed"]
        press(page.locator(".tasks"), "Close the survey")
        if decision == "Cancel":
            check(page)
        press(page.get_by_role("dialog"), decision)
    expect(page.locator(".pill")).to_have_text("Closed")
    assert page.locator("#close").count() == 0


def test_the_chosen_view_is_shown_saved_and_printed(site, tab, check):
    send(site, "teams", 400)
    page = visit(tab(), site.results("teams"))
    expect_served(page, site, "teams")
    expect(page.locator("h1:visible")).to_have_text(MARKUP)
    assert not re.search("exact", page.locator(".controls").first.inner_text(), re.I)
    check(page)

    page.get_by_label("Show").select_option(label="By group: Your team")
    page.get_by_label("Ranges for").select_option(label="Watching as answers arrive")
    page.get_by_label("How sure").select_option("0.9")
    view = {"by": "team", "interval": "anytime", "confidence": 0.9}
    expect_served(page, site, "teams", **view)
    assert page.locator("img").count() == 0
    check(page)
    for button, format in (("Download spreadsheet", "csv"), ("Save page", "html")):
        query = {"format": format, "lang": "en", **view}
        served = site.server.curator.get("/v1/surveys/teams/results", params=query).content
        assert downloaded(page, button) == (f"teams-results-by-team.{format}", served)
        assert served.startswith(codecs.BOM_UTF8) == (format == "csv")
        assert site.server.token.encode() not in served

    page.select_option("#language", "de")
    expect_served(page, site, "teams", **view, lang="de")
    expect(page.locator("h1:visible")).to_have_text("Ihre Arbeit")
    expect(page.locator("#spreadsheet")).to_have_text(say("curator.spreadsheet", "de"))
    check(page)
    page.emulate_media(media="print")
    assert page.locator("button:visible, select:visible, input:visible").count() == 0
    expect(page.locator("h1:visible")).to_contain_text("Ihre Arbeit")


def test_a_refresh_keeps_the_readers_place_and_fetches_only_what_changed(site, tab):
    send(site, "live", 20)
    page, fetched = tab(viewport={"width": 390, "height": 400}), []
    page.on("request", lambda request: "/results?" in request.url and fetched.append(request.url))
    page.goto(site.results("live"))
    details = page.locator(".results section details").first
    details.locator("summary").click()
    last = page.locator(".results section").last
    last.evaluate("section => section.scrollIntoView()")
    place, height = last.bounding_box()["y"], last.evaluate("section => section.offsetTop")
    refresh(page)
    refresh(page)
    assert len(fetched) == 1

    send(site, "live", 2000)
    refresh(page)
    expect(page.locator(".results")).to_contain_text("2,020")
    assert len(fetched) == 2
    assert last.evaluate("section => section.offsetTop") != height
    assert last.bounding_box()["y"] == pytest.approx(place, abs=1)
    expect(details).to_have_attribute("open", "")
    expect(details.locator("summary")).to_be_focused()

    page.route("**/progress?", lambda route: route.fulfill(status=502, body="Bad gateway"), times=1)
    refresh(page)
    expect(page.locator(".trouble")).to_contain_text("may be out of date")
    expect(page.locator(".results")).to_contain_text("2,020")
    refresh(page)
    expect(page.locator(".trouble")).to_be_hidden()


def test_results_that_the_collector_refuses_are_explained(site, tab):
    for question in ("sales", "again"):
        fill_up(site, "alone", question, [True] * 15)
    page = visit(tab(), site.results("alone"))
    expect(page.locator(".results")).to_contain_text("too few answers")
    expect(page.locator(".trouble")).to_be_hidden()


def test_rounds_have_names_a_trend_and_an_export_that_says_what_it_lacks(site, tab, check):
    for round, count in enumerate((300, 3, 200), 1):
        send(site, "rounds", count, round=str(round))
        site.server.curator.post("/v1/surveys/rounds/rounds")
    page = visit(tab(), site.results("rounds"))
    expect(page.locator(".withheld")).to_contain_text("No results for round 4")
    expect(page.locator(".left-out")).to_contain_text("fewer than 20 respondents: Round 2.")
    page.select_option("#round", label="Round 1")
    expect_served(page, site, "rounds", round="1")
    expect(page.locator("#size")).to_have_text("Round 1 · 300 respondents")
    expect(page.locator(".results h1")).to_contain_text("Round 1")  # For a print.
    assert downloaded(page, "Only round 1")[0] == "rounds-1.parquet"
    assert downloaded(page, "Download spreadsheet")[0] == "rounds-results-1.csv"
    page.select_option("#by", label="The trend over the rounds")
    expect_served(page, site, "rounds", by="round")
    expect(page.locator("#round")).to_be_hidden()
    check(page)


def test_while_this_week_is_empty_the_page_opens_on_the_last_with_results(site, tab):
    full, filling = (f"{datetime.now(UTC) - timedelta(weeks=ago):%G-W%V}" for ago in (2, 1))
    send(site, "weekly", 30, round=full)
    send(site, "weekly", 3, round=filling)
    page = visit(tab(), site.results("weekly"))
    expect(page.locator("#size")).to_have_text(f"Round {full} · 30 respondents")
    expect_served(page, site, "weekly", round=full)
    page.select_option("#round", value="")
    expect(page.locator(".withheld")).to_contain_text("No results for round")


def test_neither_a_double_click_nor_an_old_page_skips_a_round(site, tab):
    def current():
        return site.server.public.get("/v1/surveys/stale").json()["round"]

    page = visit(tab(), site.results("stale"))
    page.get_by_role("button", name="End round 1, open round 2").dblclick()
    assert current() == "1"
    page.get_by_role("dialog").get_by_role("button", name="End round 1").dblclick()
    press(page, "End round 2, open round 3")
    assert current() == "2"
    site.server.curator.post("/v1/surveys/stale/rounds")
    press(page.get_by_role("dialog"), "End round 2")
    expect(page.locator("#next-round")).to_have_text("End round 3, open round 4")
    expect(page.locator(".failure:visible")).to_contain_text("had already been ended")
    assert current() == "3"


def test_each_batch_of_invitations_is_kept_until_it_is_saved_by_itself(site, tab, check):
    page, warnings = visit(tab(), site.results("invited")), []
    page.on("dialog", lambda dialog: (warnings.append(dialog.type), dialog.accept()))
    for count, counts in ((3, "Made: 3. Used: 0."), (2, "Made: 5. Used: 0.")):
        page.get_by_label("How many").fill(str(count))
        page.get_by_role("button", name="Create links").dblclick()
        expect(page.locator(".counts")).to_have_text(counts)
    page.reload()
    assert warnings == ["beforeunload"]
    expect(page.get_by_text("Not saved yet")).to_have_count(2)

    links = []
    for first, last in ((4, 5), (1, 3)):
        with page.expect_download() as download:
            press(page.get_by_role("group", name=f"Links {first}\N{EN DASH}{last}"), "Save")
        assert download.value.suggested_filename == f"invited-invitations-{first}-{last}.csv"
        content = Path(download.value.path()).read_bytes()
        assert content.startswith(codecs.BOM_UTF8 + b"link\r\n")
        rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
        assert len(rows) == last - first + 1
        links += [row["link"] for row in rows]
        if first == 4:
            check(page)
    assert len(set(links)) == 5
    send(site, "invited", 1, invitation=links[0].partition("#invitation=")[2])
    page.reload()
    expect(page.locator(".counts")).to_have_text("Made: 5. Used: 1.")
    assert (warnings, page.locator(".batch").count()) == (["beforeunload"], 0)


def test_a_wrong_token_can_be_put_right(site, tab, check):
    link = site.link("closing") + "/results"
    page = visit(tab(), link)
    expect(page.locator("form")).to_contain_text("set DENIABLE_TOKEN to a new")
    for wrong in ("wrong", "トークン"):
        page.get_by_label("token").fill(wrong)
        press(page, "Show results")
        expect(page.get_by_label("token")).to_be_empty()
        expect(page.get_by_role("alert")).to_contain_text("not accepted")
    check(page)
    page.get_by_label("token").fill(f" {site.results('closing')} ")
    press(page, "Show results")
    expect(page.locator(".pill")).to_be_visible()
    page.goto(link + "#token=wrong")
    expect(page.get_by_role("alert")).to_contain_text("not accepted")
    page.goto(site.results("closing"))
    page.get_by_role("link", name="Manage the survey").click()
    expect(page.locator("#manage")).to_be_focused()
    page.goto(site.results("absent"))
    expect(page.locator("h1")).to_have_text("There is no survey at this link.")
    check(page)


def test_a_token_that_is_replaced_under_an_open_page_loses_nothing(site, tab):
    page = visit(tab(), site.results("replaced"))
    press(page, "Create links")
    links = page.locator(".batch textarea").input_value()
    press(page, "Close the survey")
    page.route("**/v1/**", lambda route: route.continue_(headers={"Authorization": "Bearer old"}))
    refresh(page)
    expect(page.get_by_role("alert")).to_contain_text("replaced while this page was open")
    page.unroute("**/v1/**")
    page.get_by_label("token").fill(site.server.token)
    press(page, "Show results")
    expect(page.locator(".batch textarea")).to_have_value(links)
    press(page, "Close the survey")
    expect(page.get_by_role("dialog")).to_be_visible()


def test_a_heat_map_stays_as_chosen_and_its_questions_form_groups(site, tab, check):
    survey = dn.Survey.from_document(site.server.public.get("/v1/surveys/tables").json())
    batch = as_submissions(survey.randomize(joint.answers(300), insecure_seed=0))
    upload(site.server.public, survey, batch).raise_for_status()
    page = visit(tab(), site.results("tables"))
    page.get_by_text("By column").click()
    page.locator("#by").select_option("sex")
    expect(page.get_by_text("size not counted").first).to_be_visible()
    expect(page.locator(".view:visible")).to_contain_text("each answer to “sex”")
    check(page)
