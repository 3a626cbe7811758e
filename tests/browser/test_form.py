"""The questions on the respondent's page."""

import base64
import json
import re

import pytest
from browser.visiting import (
    COINS,
    EVERY_TYPE,
    MARKUP,
    STORED,
    expect,
    expect_outcome,
    visit,
)

STREETS = [f"North Street {number}" for number in range(5000)]
UNFIT = f"""
{COINS}
[questions.street]
categories = {json.dumps(STREETS)}
epsilon = 1
[questions.room]
categories = 100
epsilon = 1
[questions.pay]
type = "number"
low = 100
high = 100000
scale = "log"
epsilon = 1
[questions.word]
type = "text"
max_length = 6
alphabet = "abcé"
epsilon = 1
"""
BRANCHES = """
[questions.bullied]
text = "Bullied?"
design = "forced-response:truth=2/3,yes=1/4,no=1/12"
[questions.support]
text = "Support"
categories = [1, 2, 3, 4, 5]
labels = ["Not at all", "A little", "Somewhat", "Well", "Very well"]
ordered = true
show_if = { bullied = [true] }
missing = "Not asked"
epsilon = 1
[questions.perks]
type = "multi"
categories = ["Pension", "Childcare"]
missing = "Prefer not to say"
protect = false
[questions.hours]
text = "Hours of childcare"
type = "number"
bins = [0, 20, 80]
show_if = { perks = ["Childcare"] }
missing = "No hours"
protect = false
[questions.note]
text = "Note"
type = "text"
max_length = 60
missing = "No note"
protect = false
"""
SURVEYS = {
    "all": EVERY_TYPE,
    "japanese": 'language = "ja"\n' + COINS,
    **dict.fromkeys(["unfit", "search"], UNFIT),
    **dict.fromkeys(["branches", "hidden", "shown"], BRANCHES),
}


def test_no_true_answer_leaves_the_form_and_the_curator_sees_the_report(site, tab):
    page, requests = tab(), []
    page.set_viewport_size({"width": 320, "height": 640})
    page.on("request", lambda request: requests.append(request))
    page.goto(site.link("all"))
    page.get_by_label("I have read").check()
    expect(page.locator("h1")).to_have_text(MARKUP)
    assert page.evaluate("[isSecureContext, !!crypto.subtle, !!navigator.locks]") == [False] * 3
    expect(page.locator("#question-5")).to_contain_text("Not protected")
    assert page.get_by_text("Not protected:").count() == 1
    expect(page.locator("#question-0 .odds")).to_have_text(re.compile("Yes”75%.*No”25%"))
    expect(page.locator("#total-epsilon")).to_contain_text("99.4%")  # 3 e^4 / (1 + 3 e^4).
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    loaded = len(requests)

    page.get_by_label("Yes", exact=True).check()
    for typed, town in (("とうきょう", "トウキョウ"), ("zur", "Zürich")):
        page.get_by_role("searchbox").fill(typed)
        page.get_by_label(town).check()
    page.get_by_label("Childcare").check()
    hours, word = page.get_by_role("textbox").all()
    hours.fill("81")
    word.fill("exhausting")
    page.locator("#question-5").get_by_label(MARKUP).check()
    page.click("#send")
    expect(page.locator(".problem:visible")).to_have_text("Please type a number from 0 to 80.")
    expect(hours).to_be_focused()
    hours.fill("37.125")
    word.press("Enter")
    assert len(requests) == loaded
    page.click("#send")
    expect_outcome(page, "received")

    (post,) = requests[loaded:]
    (submission,) = post.post_data_json["submissions"]
    assert post.post_data_json.keys() == {"fingerprint", "submissions"}
    assert submission.keys() == {"id", "reports"}
    assert json.loads(page.locator("pre").text_content()) == submission
    assert submission["reports"]["age"] == "AQ=="
    assert all(request.url.startswith(f"{site.url}/") for request in requests)
    assert not any({"referer", "cookie"} & request.all_headers().keys() for request in requests)
    traces = [f"{request.url} {request.post_data}" for request in requests]
    traces += [str(base64.b64decode(report)) for report in submission["reports"].values()]
    traces += [page.url, str(page.evaluate(STORED))]
    for secret in ("Zürich", "zur'", "Childcare", "37.125", "exhausting"):
        assert secret not in " ".join(traces)
    assert "exhausting" not in page.content()
    assert page.evaluate("localStorage.length + sessionStorage.length + document.cookie") == "0"

    page.reload()
    expect_outcome(page, "received")
    del submission["reports"]["age"]  # An unprotected answer is not shown again.
    assert json.loads(page.locator("pre").text_content()) == submission
    assert page.locator("input, img, main button").count() == 0

    curator = visit(page, site.results("all"))
    expect(curator.locator("#size")).to_contain_text("1 respondent")
    sections = curator.locator("section[id^=question-]")
    expect(sections).to_have_count(6)
    expect(sections.last.locator("tbody tr", has_text=MARKUP)).to_contain_text("100%")
    assert curator.locator("img").count() == 0
    assert "token" not in curator.url


def test_by_keyboard_and_in_either_language(site, tab):
    page = visit(tab(), site.link("japanese"))
    expect(page.locator("html")).to_have_attribute("lang", "ja")
    page.get_by_label("はい", exact=True).focus()
    page.keyboard.press("ArrowDown")
    page.locator("#language").press("e")
    expect(page.locator("#language")).to_be_focused()
    expect(page.get_by_role("group", name="In sales?").get_by_label("No")).to_be_checked()
    for key in ["Tab"] * 4 + ["Enter"]:
        page.keyboard.press(key)
    expect(page.get_by_role("heading", name="Thank you")).to_be_focused()
    unknown = visit(tab(locale="ja-JP"), site.link("nowhere"))
    expect_outcome(unknown, "見つかりません")


def test_each_problem_is_on_screen_and_says_what_to_change(site, tab, barriers):
    page = tab()
    page.set_viewport_size({"width": 320, "height": 480})
    page.goto(site.link("unfit"))
    problems = page.locator(".problem:visible")

    def expect_first(text):
        page.click("#send")
        expect(problems.first).to_contain_text(text)
        expect(problems.first).to_be_in_viewport(ratio=1)

    expect_first("choose an answer")
    assert problems.count() == 5
    assert barriers(page) == []
    page.get_by_label("Yes", exact=True).check()
    page.get_by_role("searchbox").fill("North Street 7")
    expect_first("search the list, then choose")
    page.get_by_label("North Street 7", exact=True).check()
    room, pay, word = page.get_by_role("textbox").all()
    for field, typed, advice in [
        (room, "2,5", "a whole number from 0 to 99"),
        (room, "25", "a number from 100 to 100,000"),
        (pay, "2 500", "type an answer"),
        (word, "a cab!", "these characters: ␣ !"),
        (word, "abééé", "remove 1 character from"),
    ]:
        field.fill(typed)
        expect_first(advice)
    word.fill("abéé")
    page.click("#send")
    expect(page.locator(".chips").nth(3)).to_have_text(re.compile(r"points to about \d+.* to \d"))


def test_a_search_takes_words_in_any_order_and_reaches_every_match(site, tab):
    page = visit(tab(), site.link("search"))
    card = page.locator("#question-1")
    card.get_by_role("searchbox").fill("49, nor")
    expect(card.get_by_role("status")).to_contain_text("30 of 199")
    for first_new in (30, 120):
        card.get_by_role("button", name="Show more").click()
        expect(card.get_by_role("radio").nth(first_new)).to_be_focused()
    assert card.locator(".option").all_inner_texts() == [name for name in STREETS if "49" in name]
    expect(card.get_by_role("button")).to_have_count(0)


@pytest.mark.parametrize(("width", "rows"), [(320, 5), (1280, 1)])
def test_a_follow_up_appears_as_a_scale_that_fits(site, tab, barriers, width, rows):
    page = tab()
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(site.link("branches"))
    expect(page.locator("#question-0 .odds")).to_have_text(re.compile("Yes”91.7%.*No”25%"))
    support = page.locator("#question-1")
    expect(support).to_be_hidden()
    page.get_by_label("Yes", exact=True).check()
    expect(support).to_contain_text(re.compile("your answer to “Bullied\\?”.*counts both"))
    steps = support.locator(".scale .option")
    expect(steps).to_have_text(["Not at all", "A little", "Somewhat", "Well", "Very well"])
    assert len({step.bounding_box()["y"] for step in steps.all()}) == rows
    expect(support.locator(".options .option")).to_have_text(["Not asked"])
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert barriers(page) == []


@pytest.mark.parametrize("branch", ["hidden", "shown"])
def test_every_branch_makes_one_request_and_a_hidden_draft_is_not_in_it(site, tab, branch):
    page, requests = visit(tab(), site.link(branch)), []
    page.get_by_label("No", exact=True).check()
    page.on("request", lambda request: requests.append(request))
    page.get_by_label("Pension").check()
    page.get_by_role("checkbox", name="Childcare").check()
    page.get_by_role("textbox", name="Hours").fill("81" if branch == "hidden" else "19,5")
    page.get_by_label("Prefer not to say").check()
    expect(page.get_by_role("checkbox", checked=True)).to_have_count(1)
    expect(page.locator("#question-3")).to_be_hidden()
    sent = ["Prefer not to say", "No hours", "No note"]
    if branch == "shown":
        page.get_by_role("checkbox", name="Childcare").check()
        page.get_by_role("textbox", name="Note").fill(MARKUP)
        sent = ["Childcare", "0 to under 20", MARKUP]
    page.click("#send")
    expect_outcome(page, "received")
    assert page.locator(".chips").all_inner_texts()[2:] == sent
    (post,) = requests
    (submission,) = post.post_data_json["submissions"]
    assert list(submission["reports"]) == ["bullied", "support", "perks", "hours", "note"]


def test_only_web_addresses_become_links_and_the_text_stays_as_written(site, tab):
    text = (
        f"See https://a.example/x?y=1&z. (Or http://b.example/Dice_(game)), «https://c.example» "
        f"https://d.example/規約。 javascript:alert(1) https:// {MARKUP}"
    )
    script = """async (text) => {
      const { html, linked } = await import("../static/page.js");
      const block = html("p", linked(text));
      const links = [...block.children].map((a) => [a.getAttribute("href"), a.target, a.rel]);
      return [block.textContent, links];
    }"""
    shown, links = visit(tab(), site.link("branches")).evaluate(script, text)
    assert shown == text
    addresses = ["https://a.example/x?y=1&z", "http://b.example/Dice_(game)", "https://c.example"]
    addresses.append("https://d.example/規約")
    assert links == [[address, "_blank", "noopener noreferrer"] for address in addresses]
