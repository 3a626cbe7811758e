"""The respondent's page for a survey with joint tables."""

import base64
import json
import re

import pytest
from browser.visiting import MARKUP, STORED, expect, expect_outcome, revisit, visit
from support import joint

SEXES, JOBS = ["Female", "Male"], ["Care", "Sales", "Craft", MARKUP]
QUESTIONS = joint.QUESTIONS.replace("Farming", MARKUP)
SURVEYS = {
    "one": f'epsilon = 4\nask = "one"\ntables = [["sex", "job"], ["smokes", "age"]]\n'
    f"{QUESTIONS}{joint.SITE}",
    "all": f'epsilon = 1.5\ntables = [["sex", "job"], ["job", "smokes"], ["age", "sex"]]\n'
    f"{QUESTIONS}",
}


def fill_in(page):
    for card in page.locator(".question").all():
        if card.get_by_role("radio").count():
            card.get_by_role("radio").first.check()
        else:
            card.locator("input").fill("40")
    page.click("#send")
    expect_outcome(page, "Your report was received")
    return json.loads(page.locator("#report pre").text_content())["reports"]


def row(report):
    return int.from_bytes(base64.b64decode(report), "little")


@pytest.fixture
def phone(tab):
    page = tab()
    page.set_viewport_size({"width": 360, "height": 740})
    return page


def test_ask_one_asks_the_drawn_table_and_names_the_combination(phone, site, barriers):
    page = visit(phone, site.link("one"))
    expect(page.locator("#combined")).to_contain_text("sent together, as one combination")
    expect(page.locator(".promise")).to_contain_text("only some of the 5 questions")
    expect(page.locator("#sure")).to_contain_text("98.3%")
    asked = page.locator("legend").all_text_contents()
    table, names = {
        ("sex", "job", "site"): ("job+sex", [f"{sex} · {job}" for job in JOBS for sex in SEXES]),
        ("smokes", "age", "site"): (
            "age+smokes",
            [
                f"{smokes} · {age}"
                for age in ("18 to under 30", "30 to under 50", "50 to 90")
                for smokes in ("No", "Yes")
            ],
        ),
    }[tuple(asked)]
    card = page.locator(".question").first
    expect(card).to_contain_text(f"sent together with “{asked[1]}”, as one combination")
    expect(card).to_contain_text(f"{len(names)} possible combinations of answers")
    assert barriers(page) == []

    reports = fill_in(page)
    assert reports.keys() == {table, "site"}
    sent = page.locator(".sent-report").last
    expect(sent.locator("h3")).to_have_text(" · ".join(asked[:2]))
    expect(sent.locator("li")).to_have_text([names[row(reports[table])]])
    assert [draw["id"] for draw in page.evaluate(STORED)["people"][0]["draws"]] == [table]
    assert site.count("one") == 1


def test_ask_all_counts_every_table_and_lists_the_sets(phone, site, barriers):
    page = visit(phone, site.link("all") + "?lang=ja")
    expect(page.locator("#combined")).to_contain_text("3 個の組み合わせ")
    revisit(page, site.link("all") + "?lang=en")
    expect(page.locator("#combined")).to_contain_text("in 3 combinations")
    expect(page.locator("#sure")).to_contain_text("73.2%")  # Two tables at epsilon 0.5.
    job = page.locator(".question").nth(1)
    expect(job).to_contain_text("with other answers, in 2 combinations")
    expect(job.locator("details p")).to_have_text(
        [re.compile(f"“{name}” have 8 possible .* a random set") for name in ("sex", "smokes")]
    )

    reports = fill_in(page)
    assert list(reports) == ["job+sex", "job+smokes", "age+sex"]
    names = [f"{sex} · {job}" for job in JOBS for sex in SEXES]
    held = [name for cell, name in enumerate(names) if row(reports["job+sex"]) >> cell & 1]
    sent = page.locator(".sent-report").first
    expect(sent.locator("li")).to_have_text(held)
    expect(sent).to_contain_text("A random set of 3 of the 8 combinations")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert barriers(page) == []
    assert site.count("all") == 1
