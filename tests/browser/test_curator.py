"""The curator's page."""

import re

from browser.visiting import (
    COINS,
    MARKUP,
    ROUNDS,
    answer,
    expect,
    expect_outcome,
    fill_up,
    press,
    visit,
)

import deniable as dn
from deniable.render.catalogue import say

SURVEYS = {"rounds": ROUNDS, "closing": COINS, "notes": COINS}


def test_rounds_with_their_costs_and_trend(site, tab):
    page = visit(tab(), site.link("rounds"))
    expect(page.locator("#cost dd")).to_have_text(["1", "6", "0 of 10"])
    answer(page, "Good")
    expect(page.locator("#cost dd")).to_have_text(["1", "6", "6 of 10"])
    fill_up(site, "rounds", "mood", ["Good", "Fair"] * 200, "1")

    curator = visit(tab(), site.results("rounds"))
    press(curator, "Open the next round")
    press(curator.get_by_role("dialog"), "Open the next round")
    expect(curator.locator("#respondents")).to_have_text("0")
    page.reload()
    answer(page, "Poor")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was sent")
    assert site.count("rounds") == 0
    methods = []
    page.on("request", lambda request: methods.append(request.method))
    press(page, "Go past the limit")
    expect_outcome(page, "received")
    assert methods == ["POST"]  # Any other request would announce that the answer is a new one.
    expect(page.locator("#cost dd").last).to_have_text("12")

    curator.select_option("#round", "1")
    expect(curator.locator("#respondents")).to_have_text("401")
    expect(curator.locator(".trend circle")).to_have_count(6)


def test_the_curator_watches_exports_and_closes(site, tab, tmp_path):
    curator = tab(locale="en-GB")
    curator.clock.install()
    curator.goto(site.link("closing") + "/results")
    for token in ("wrong", site.server.token):
        curator.get_by_label("token").fill(token)
        press(curator, "Show results")
        expect(curator.get_by_text("not accepted")).to_have_count(int(token == "wrong"))
    expect(curator.locator("#withheld")).to_contain_text("need 20 respondents")

    fill_up(site, "closing", "sales", [False] * 400)
    curator.clock.fast_forward(5000)
    expect(curator.locator("#respondents")).to_have_text("400")
    for interval in ("exact", "anytime"):
        curator.select_option("#interval", interval)
        results = site.server.curator.get(f"/v1/surveys/closing/results?interval={interval}")
        _, yes = results.json()["questions"]["sales"]["estimates"]
        expect(curator.locator(".near-zero th")).to_have_text("Yescannot be told from zero")
        high = re.compile(f"to ({yes['high']:.1%}|{yes['high']:.2%}|{yes['high']:.3%})")
        expect(curator.locator(".near-zero .range")).to_contain_text(high)

    with curator.expect_download() as download:
        press(curator, "Download reports")
    download.value.save_as(tmp_path / "export.parquet")
    assert len(dn.read_reports(tmp_path / "export.parquet")) == 400

    page = visit(tab(), site.link("closing"))
    expect(page.locator("#send")).to_be_visible()
    for decision in ("Cancel", "Close the survey"):
        assert not site.server.public.get("/v1/surveys/closing").json()["closed"]
        press(curator.locator(".tasks"), "Close the survey")
        press(curator.get_by_role("dialog"), decision)
    expect(curator.locator(".pill")).to_have_text("Closed")
    answer(page)
    expect_outcome(page, "This survey is closed")
    expect_outcome(visit(page, site.server.link("closing")), "This survey is closed")
    assert page.locator("input, #report").count() == 0


def test_the_curator_sees_just_the_notes_that_the_collector_sends(site, tab):
    fill_up(site, "notes", "sales", [False] * 400)
    results = site.server.curator.get("/v1/surveys/notes/results").json()
    missing = {"label": f"{MARKUP}: {{low}} $&", "share": "5%", "low": "1%", "high": "9%"}
    notes = [say("results.all_noise"), say("results.missing_apart", **missing), MARKUP]
    results["questions"]["sales"]["notes"] = notes
    curator = tab()
    curator.route("**/v1/surveys/notes/results?*", lambda route: route.fulfill(json=results))
    curator.goto(site.results("notes"))
    lines = curator.locator("#question-0 > p")
    expect(lines).to_have_text([re.compile("all noise.*“deniable plan”"), *notes[1:]])
    curator.click("#language")
    japanese = [say("results.all_noise", "ja"), say("results.missing_apart", "ja", **missing)]
    expect(lines).to_have_text([*japanese, MARKUP])
    expect(curator.locator(".notice")).to_have_text(japanese[0])
