"""A respondent's way from the link to the receipt."""

import re
from pathlib import Path

from browser.visiting import (
    COINS,
    ROUNDS,
    SALES,
    STORED,
    answer,
    expect,
    expect_outcome,
    press,
    visit,
)

SURVEYS = {
    "rounds": ROUNDS,
    "invited": "invitations = true\n" + COINS,
    "costly": SALES + "epsilon = 12",
    **dict.fromkeys(["plain", "shared", "tabs", "embedded"], COINS),
}


def test_two_people_on_a_shared_computer_count_as_two_even_offline(site, tab):
    page = visit(tab(), site.link("shared") + "?shared=1")
    expect(page.locator("#send")).to_be_visible()
    page.context.set_offline(True)
    answer(page)
    expect_outcome(page, "not yet delivered")
    press(page, "Next person")
    expect(page.get_by_role("status")).to_contain_text("waiting on this device")
    assert page.locator(":checked").count() == 0
    record = page.evaluate(STORED)
    assert len(record["queue"]) == 1
    assert "submission" not in str(record["people"])
    answer(page, "No")
    expect_outcome(page, "not yet delivered")
    page.context.set_offline(False)
    expect_outcome(page, "received")
    assert site.count("shared") == 2


def test_tabs_that_submit_at_once_make_one_report(site, tab):
    tabs = [visit(tab(), site.link("tabs")) for _ in range(2)]
    for page in tabs:
        page.get_by_label("Yes", exact=True).check()
        page.evaluate("void (new BroadcastChannel('go').onmessage = () => send.click())")
    tabs[0].evaluate("new BroadcastChannel('go').postMessage('')")
    for page in tabs:
        expect_outcome(page, "received")
    assert tabs[0].locator("pre").text_content() == tabs[1].locator("pre").text_content()
    assert sum(page.get_by_text("nothing new was drawn").count() for page in tabs) == 1
    assert site.count("tabs") == 1


def test_without_javascript_there_is_nothing_to_send(site, tab):
    page = tab(java_script_enabled=False)
    headers = page.goto(site.link("plain")).headers
    assert "needs JavaScript" in page.content()
    assert not re.search("<(form|input)", page.content())
    assert headers["referrer-policy"] == "no-referrer"
    policy = headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert not re.search(r"unsafe|\*|http", policy)


def test_a_person_is_warned_before_answering_with_little_protection(site, tab):
    page = tab()
    page.add_init_script("indexedDB.open = () => { throw new DOMException('', 'SecurityError') }")
    page.goto(site.link("rounds"))
    expect_outcome(page, "only if the browser can remember")
    assert page.locator("main button").count() == 0
    page.goto(site.link("costly"))
    for warning in ("cannot remember that you answered", "Its epsilon is 12"):
        expect_outcome(page, warning)
        press(page, "Continue anyway")
    expect(page.locator("#sure")).to_contain_text("practically 100% sure")


def test_the_page_shows_the_true_epsilon_of_a_collector_that_lies(site, tab):
    page = tab()
    survey = site.server.public.get("/v1/surveys/plain").json()
    page.route("**/v1/surveys/plain", lambda route: route.fulfill(json=survey | {"epsilon": 0.01}))
    page.goto(site.link("plain"))
    expect(page.locator("#epsilon")).to_contain_text(
        re.compile(r"epsilon 1\.099,.*at most 3 times")
    )
    survey["questions"][0]["mechanism"] |= {"p": "1", "q": "0"}
    page.reload()
    expect_outcome(page, "failed a safety check")


def test_invitations(site, tab):
    page = curator = visit(tab(), site.results("invited"))
    curator.fill("#count", "2")
    press(curator, "Create links")
    first, second = curator.locator("#links").input_value().split()
    expect_outcome(visit(page, first.partition("#")[0]), "by invitation")
    answer(visit(page, first))
    expect_outcome(page, "received")
    # Another host name has storage of its own, so it stands for another device.
    first, second = (link.replace(site.server.url, site.url) for link in (first, second))
    late = visit(page, first)
    answer(late)
    expect_outcome(late, "has been used")
    drawn = late.locator("pre").text_content()
    press(visit(late, second), "Send the same report again")
    expect_outcome(late, "received")
    assert late.locator("pre").text_content() == drawn
    assert site.count("invited") == 2


def test_the_manuals_example_works_on_another_site(site, tab):
    manual = (Path(__file__).parents[2] / "docs/browser.md").read_text("utf-8")
    example = re.search(r"```html\n(.*?)```", manual, re.DOTALL)[1]
    example = example.replace("https://survey.example.org", site.server.url)
    (site.public / "index.html").write_text(example.replace("/s/work", "/s/embedded"), "utf-8")
    page = visit(tab(), site.origin)
    press(page, "Yes")
    expect(page.locator("output")).to_have_text("sent")
    assert site.count("embedded") == 1
