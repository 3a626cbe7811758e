"""A respondent's way from the link to the receipt."""

import json
import re
import time

import pytest
from browser.visiting import (
    COINS,
    ROUNDS,
    SALES,
    STORED,
    answer,
    expect,
    expect_outcome,
    press,
    revisit,
    visit,
)
from bundle.bundling import SHELL, WEEK, eventually
from support.surveys import parse_survey

from deniable.bundle.plan import checked_plan
from deniable.bundle.writing import write_bundle

INVITED = "invitations = true\n"
TEAM = '[questions.team]\ncategories = ["Red team", "Blue team"]\nprotect = false\n'
FOLLOW_UP = """
[questions.why]
categories = ["Pay", "Other"]
missing = "Other"
show_if = { sales = [true] }
epsilon = 1
[questions.tea]
type = "yes-no"
epsilon = 1.5
"""
PANEL = """
consent = "Taking part is voluntary."
thanks = "See you in March."
completion_url = "https://panel.example.org/done?code=7F3A"
"""
BUNDLE_USE = """async ([time, isAsked]) => {
  Date.now = () => 1000 * time;
  globalThis.DENIABLE_STRICT = true;
  const telemetry = await import("/telemetry/browser.js");
  telemetry.start();
  if (isAsked) await telemetry.consent(true);
  telemetry.set("shell", "zsh");
  return [await telemetry.consent(), await telemetry.preview()];
}"""
PER_ROUND = 'rounds = "weekly"\nbudget_per = "round"\nmin_respondents = 1\n'
SURVEYS = {
    "bundled": PER_ROUND + SHELL + "epsilon = 1",
    "rounds": ROUNDS,
    "costs": ROUNDS,
    "weekly": PER_ROUND + SALES + "epsilon = 0.5",
    "closing": COINS,
    "costly": SALES + "epsilon = 12",
    "branching": COINS + FOLLOW_UP,
    "one": f'ask = "one"\n{COINS}[questions.tea]\ntype = "yes-no"\nepsilon = 3',
    "panel": PANEL + COINS,
    "invited-again": INVITED + ROUNDS,
    **dict.fromkeys(["invited", "mailed", "mended"], INVITED + COINS),
    **dict.fromkeys(["kiosk", "idle"], INVITED + TEAM),
    **dict.fromkeys(["teams", "own"], TEAM),
    **dict.fromkeys(["plain", "shared", "tabs"], COINS),
}
PHONE, DESKTOP = {"width": 390, "height": 800}, {"width": 1280, "height": 800}
UNKNOWN = "0" * 32


@pytest.fixture
def usable(barriers):
    """Checks a screen with axe-core on a desktop, and that it fits a phone."""

    def check(page):
        page.set_viewport_size(DESKTOP)
        assert barriers(page) == []
        page.set_viewport_size(PHONE)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

    return check


def invitations(site, name, count):
    made = site.server.curator.post(f"/v1/surveys/{name}/invitations", json={"count": count})
    return [link.partition("#")[2] for link in made.json()["links"]]


def expect_empty_form(page):
    expect(page.locator("#send")).to_be_visible()
    assert page.locator("input:checked, #report").count() == 0


def block(page, pattern):
    page.route(pattern, lambda route: route.abort())


def paste(page, text):
    page.get_by_label("paste its link or code").fill(text)
    press(page, "Use this invitation")


def test_two_people_on_a_shared_computer_count_as_two_even_offline(site, tab):
    page = visit(tab(), site.link("shared") + "?shared=1")
    expect_empty_form(page)
    page.context.set_offline(True)
    answer(page)
    expect_outcome(page, "not yet delivered")
    press(page, "Next person")
    expect(page.locator("#backlog")).to_contain_text("waiting on this device")
    expect_empty_form(page)
    answer(page, "No")
    expect_outcome(page, "not yet delivered")
    page.context.set_offline(False)
    expect_outcome(page, "received")
    assert site.count("shared") == 2


def test_a_shared_computer_shows_the_next_person_nothing_and_loses_nothing(site, tab):
    link = site.link("teams") + "?shared=1."  # As at the end of a sentence.
    page = tab()
    block(page, "**/reports")
    answer(visit(page, link), "Red team")
    expect(page.locator("#report")).to_contain_text("Red team")
    record = page.evaluate(STORED)
    assert (len(record["queue"]), record["people"]) == (1, [])
    page.reload()
    expect_empty_form(page)
    answer(page, "Blue team")
    expect_outcome(page, "not yet delivered")

    second = visit(tab(), link)
    expect_empty_form(second)
    expect(second.locator("#backlog")).to_be_hidden()
    page.unroute("**/reports")
    press(page, "Send the same report again")
    expect_outcome(page, "received")
    assert site.count("teams") == 2

    second.get_by_label("Red team").check()
    for each in (page, second):
        visit(each, site.url).go_back()
        expect_empty_form(each)
    record = page.evaluate(STORED)
    assert (record["queue"], record["people"]) == ([], [])

    page.get_by_label("Red team").check()
    # Playwright turns off the cache of pages for Back, so these are the events that it would send.
    page.evaluate("dispatchEvent(new PageTransitionEvent('pagehide', { persisted: true }))")
    assert page.locator("input").count() == 0
    page.evaluate("dispatchEvent(new PageTransitionEvent('pageshow', { persisted: true }))")
    expect_empty_form(page)


def test_an_idle_shared_computer_warns_and_then_clears(site, tab, usable):
    first, second = invitations(site, "idle", 2)
    page = tab(locale="en-GB")
    page.clock.install()
    expect_empty_form(visit(page, f"{site.link('idle')}?shared=1#{first}"))
    warning = page.get_by_role("alertdialog")
    page.clock.fast_forward("10:00")  # Nobody has begun, so the invitation waits for its holder.
    page.get_by_label("Red team").check()
    page.clock.fast_forward("02:31")
    expect(warning).to_contain_text(re.compile(r"cleared for the next person in 2\d seconds"))
    usable(page)
    press(page, "I am still here")
    expect(warning).to_be_hidden()
    page.clock.fast_forward("02:00")
    expect(page.get_by_label("Red team")).to_be_checked()
    page.clock.fast_forward("01:00")
    expect_outcome(page, "by invitation")
    assert first not in page.url

    paste(page, second)
    expect_empty_form(page)
    answer(page, "Blue team")
    expect_outcome(page, "received")
    page.clock.set_system_time(page.evaluate("Date.now()") / 1000 + 90)  # It slept, timers and all.
    page.keyboard.press("Shift")
    expect_outcome(page, "by invitation")
    assert "Blue team" not in page.content()


def test_an_unprotected_answer_is_shown_once_on_a_persons_own_link(site, tab):
    page = tab(locale="en-GB")
    page.clock.install()
    answer(visit(page, site.link("own")), "Blue team")
    expect(page.locator("#report")).to_contain_text(re.compile("Blue team.*AQ==", re.DOTALL))
    for later in (lambda: page.clock.fast_forward("01:30"), page.reload):
        later()
        expect(page.locator("#report")).to_contain_text("not shown again")
        assert not re.search("Blue team|AQ==", page.content() + str(page.evaluate(STORED)))
    expect_outcome(page, "had already answered")


def test_another_invitation_gets_its_own_turn_but_not_silently(site, tab, usable):
    first, second = (f"{site.link('invited')}#{each}" for each in invitations(site, "invited", 2))
    other, page = visit(tab(), first), visit(tab(), second)
    expect_empty_form(page)
    answer(other)
    expect_outcome(other, "received")
    receipt = other.locator("pre").text_content()
    answer(page)
    expect_outcome(page, "Was it you?")
    usable(page)
    press(page, "I was the last")
    expect_outcome(page, "You have already answered")
    assert site.count("invited") == 1
    page.reload()
    press(page, "someone else")
    expect_empty_form(page)
    answer(page, "No")
    expect_outcome(page, "received")
    assert site.count("invited") == 2
    expect(visit(page, first).locator("pre")).to_have_text(receipt)
    expect_outcome(revisit(page, site.link("invited")), "by invitation")


def test_a_new_invitation_for_a_new_round_costs_the_same_person_no_more(site, tab):
    link, page = site.link("invited-again"), tab()
    first, second = invitations(site, "invited-again", 2)
    answer(visit(page, f"{link}#{first}"), "Good")
    expect_outcome(page, "received")
    site.server.curator.post("/v1/surveys/invited-again/rounds").raise_for_status()
    press(visit(page, f"{link}#{second}"), "I was the last")
    answer(page, "Good")
    expect_outcome(page, "received")
    (person,) = page.evaluate(STORED)["people"]
    assert (round(person["spent"]), len(person["turns"])) == (6, 2)


@pytest.mark.parametrize("query", ["", "?shared=1"])
def test_a_refused_report_goes_again_with_a_good_link(site, tab, usable, query):
    (good,) = invitations(site, "mended", 1)
    before, page = site.count("mended"), tab()
    block(page, "**/invitations/check")  # So the form opens, as it does offline.
    answer(visit(page, f"{site.link('mended')}{query}#invitation={UNKNOWN}"))
    expect_outcome(page, "not valid")
    drawn = page.locator("pre").text_content()
    press(page, "Send the same report again")
    expect_outcome(page, "still not accepted")
    usable(page)
    page.unroute("**/invitations/check")
    later = page if query else tab()  # A shared computer's tabs have nothing in common.
    press(visit(later, f"{site.link('mended')}{query}#{good}"), "I was the last")
    expect_outcome(later, "received")
    if later != page:
        press(page, "Send the same report again")
        expect(page.locator(".outcome h2")).to_contain_text("not valid")
    assert (later.locator("pre").text_content(), site.count("mended")) == (drawn, before + 1)


def test_invitations_take_turns_on_a_shared_computer(site, tab, usable):
    link = site.link("kiosk") + "?shared=1"
    first, second, third = invitations(site, "kiosk", 3)
    page = visit(tab(), f"{site.link('kiosk')}#{first}?shared=1")
    answer(page, "Red team")
    expect_outcome(page, "received")
    assert page.url == link
    expect_empty_form(visit(page, f"{link}#{second}"))
    block(page, "**/reports")
    answer(page, "Blue team")
    expect_outcome(page, "not yet delivered")
    page.select_option("#language", "de")
    press(page, "Nächste Person")
    expect_outcome(page, "by invitation")
    usable(page)
    for code, why in ((first, "has been used"), (UNKNOWN, "not valid"), (second, "has been used")):
        paste(page, code)
        expect_outcome(page, why)
        assert page.locator("#send").count() == 0
    page.unroute("**/reports")
    paste(page, f"{site.link('kiosk')}#{third}")
    answer(page, "Red team")
    expect_outcome(page, "received")
    assert (page.url, site.count("kiosk")) == (link, 3)


def test_a_good_link_opens_whatever_the_mail_or_an_earlier_link_did(site, tab):
    (good,) = invitations(site, "mailed", 1)
    link, page = site.link("mailed"), tab()
    for mangled in (f"#{good}).", f"%23{good.replace('=', '%3D')}", f".#{good}"):
        expect_empty_form(visit(visit(page, "about:blank"), link + mangled))

    held = []
    page.route("**/invitations/check", lambda route: held.append(route), times=1)
    with page.expect_request("**/invitations/check"):
        visit(page, f"{link}#invitation={UNKNOWN}")
    visit(page, f"{link}#{good}").get_by_label("Yes", exact=True).check()
    held[0].fulfill(status=403, json={"error": {"code": "unknown_invitation"}})
    page.click("#send")
    expect_outcome(page, "received")


def test_consent_comes_first_and_the_completion_link_last(site, tab, usable):
    page = visit(tab(), site.link("panel"))
    agree, finish = page.get_by_label("I have read"), page.get_by_role("link", name="Finish at")
    for agreed in (True, False, True):
        expect(page.get_by_text("In sales?")).to_be_visible(visible=not agreed)
        agree.set_checked(agreed)
    usable(page)
    block(page, "**/reports")
    answer(page)
    press(page, "Send the same report again")
    expect_outcome(page, "Still not delivered at")
    assert finish.count() == 0
    usable(page)
    page.unroute("**/reports")
    press(page, "Send the same report again")
    expect_outcome(page, "See you in March.")
    usable(page)
    page.route("https://panel.example.org/**", lambda route: route.fulfill(body="Done"))
    with page.expect_request("https://panel.example.org/done?code=7F3A") as followed:
        finish.click()
    assert not followed.value.headers.get("referer")


def test_the_headline_is_for_the_most_sensitive_answer(site, tab, usable):
    page = visit(tab(), site.link("branching"))
    headline = page.locator("#sure")
    expect(headline).to_contain_text("at most 89.1% sure")  # 3e / (1 + 3e), with the follow-up.
    assert "epsilon" not in page.locator("main").inner_text()
    page.get_by_text("The exact figures").click()
    expect(page.locator("#epsilon")).to_contain_text("epsilon 2.099")
    expect(page.locator("#total-epsilon")).to_contain_text("epsilon 3.599")

    expect(revisit(page, site.link("one")).locator("legend")).to_have_count(1)
    is_sales = "sales" in page.locator("legend").inner_text()
    expect(headline).to_contain_text("75% sure" if is_sales else "95.3% sure")

    revisit(page, site.link("rounds"))
    expect(headline).to_contain_text(re.compile(r"73\.2% sure.*to all questions.*99\.8% sure"))
    expect(page.locator(".promise h2")).to_contain_text("can give an answer away")
    usable(page)
    revisit(page, site.link("rounds") + "?shared=1")
    expect(headline).to_contain_text(re.compile(r"73\.2% sure.*can become surer"))


def test_rounds_show_their_costs_and_ask_before_passing_the_limit(site, tab):
    page = visit(tab(), site.link("costs"))
    expect(page.locator("#cost dd")).to_have_text(["1", "6", "0 of 10"])
    answer(page, "Good")
    expect_outcome(page, "received")
    expect(page.locator("#cost dd")).to_have_text(["1", "6", "6 of 10"])
    site.server.curator.post("/v1/surveys/costs/rounds").raise_for_status()
    answer(revisit(page, page.url), "Poor")
    expect(page.get_by_role("alert").filter(has_text="Nothing was sent")).to_be_visible()
    assert site.count("costs") == 0
    methods = []
    page.on("request", lambda request: methods.append(request.method))
    press(page, "Go past the limit")
    expect_outcome(page, "received")
    assert methods == ["POST"]  # Any other request would announce that the answer is a new one.
    expect(page.locator("#cost dd").last).to_have_text("12")


def test_a_survey_that_closes_says_so_to_open_and_new_pages(site, tab):
    page = visit(tab(), site.link("closing"))
    expect(page.locator("#send")).to_be_visible()
    site.server.curator.post("/v1/surveys/closing/close").raise_for_status()
    answer(page)
    expect_outcome(page, "This survey is closed")
    expect_outcome(visit(page, site.server.link("closing")), "This survey is closed")
    assert page.locator("input, #report").count() == 0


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


def test_a_page_whose_script_fails_says_so(site, tab, usable):
    page = tab()
    block(page, "**/deniable.js")
    page.goto(site.link("plain"))
    page.evaluate("document.getAnimations().forEach((animation) => animation.finish())")
    expect(page.locator("#not-loaded")).to_have_css("opacity", "1")
    for heading in ("has not loaded", "読み込めていません"):
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
    usable(page)

    page.unroute("**/deniable.js")
    page.add_init_script("delete window.structuredClone")  # As in an old browser.
    expect_outcome(visit(page, site.link("plain")), "Something went wrong")
    usable(page)


def test_an_error_is_in_the_pages_language(site, tab):
    page, survey = tab(), site.server.public.get("/v1/surveys/plain").json()
    for changes, code in (({"ask": "x"}, "invalid_survey"), ({"version": 99}, "newer_version")):
        body = json.dumps(survey | changes)
        page.route("**/v1/surveys/plain", lambda route, _, body=body: route.fulfill(body=body))
        expect_outcome(visit(page, site.link("plain") + "?lang=ja"), code)
        assert re.findall("[a-z_]+", page.locator("main").inner_text()) == [code]


def test_a_person_is_warned_before_answering_with_little_protection(site, tab, usable):
    page = tab()
    page.add_init_script("indexedDB.open = () => { throw new DOMException('', 'SecurityError') }")
    page.goto(site.link("rounds"))
    expect_outcome(page, "only if the browser can remember")
    assert page.locator("main button").count() == 0
    page.goto(site.link("costly"))
    for warning in ("cannot remember that you answered", "Its epsilon is 12"):
        expect_outcome(page, warning)
        usable(page)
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
    expect_outcome(revisit(page, page.url), "failed a safety check")


def test_a_budget_per_round_is_put_to_the_person_with_its_total_for_a_year(site, tab):
    page = visit(tab(), site.link("weekly"))
    expect_outcome(page, "an epsilon of 0.5, and a year of rounds adds up to as much as 26.5.")
    expect(page.locator("form")).to_have_count(0)
    press(page, "Continue anyway")
    expect(page.locator("#sure")).to_contain_text("a year of the same answers can make them pract")
    answer(page)
    expect_outcome(page, "You can answer again in the next round.")
    expect(page.locator("#cost")).to_contain_text("Spent so far on this device0.5")


def test_a_bundle_on_another_site_records_in_one_visit_and_sends_in_a_later_one(site, tab):
    survey = parse_survey(f'id = "bundled"\n{SURVEYS["bundled"]}')
    plan = checked_plan(survey, site.server.link("bundled"), "telemetry")
    write_bundle(plan, "js", site.public / "telemetry")
    page, last_week = visit(tab(), site.origin), time.time() - WEEK
    off = "Reporting is off: nothing is recorded or sent."
    assert page.evaluate(BUNDLE_USE, [last_week, False]) == [None, off]
    assert 'shell: "zsh"' in page.evaluate(BUNDLE_USE, [last_week, True])[1]

    visit(page, site.origin).evaluate("navigator.globalPrivacyControl = true")
    assert page.evaluate(BUNDLE_USE, [time.time(), False]) == [False, off]

    def results():
        query = {"round": time.strftime("%G-W%V", time.gmtime(last_week))}
        return site.server.curator.get("/v1/surveys/bundled/results", params=query).json()

    assert not results().get("respondents")
    assert visit(page, site.origin).evaluate(BUNDLE_USE, [time.time(), False])[0] is True
    eventually(lambda: results().get("respondents") == 1)
