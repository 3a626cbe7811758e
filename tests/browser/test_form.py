"""The questions on the respondent's page."""

import base64
import json
import re

from browser.visiting import (
    COINS,
    EVERY_TYPE,
    MARKUP,
    STORED,
    expect,
    expect_outcome,
    visit,
)

SURVEYS = {"all": EVERY_TYPE, "japanese": 'language = "ja"\n' + COINS}


def test_no_true_answer_leaves_the_form_and_the_curator_sees_the_report(site, tab):
    page, requests = tab(), []
    page.set_viewport_size({"width": 320, "height": 640})
    page.on("request", lambda request: requests.append(request))
    page.goto(site.link("all"))
    expect(page.locator("h1")).to_have_text(MARKUP)
    assert page.evaluate("[isSecureContext, !!crypto.subtle, !!navigator.locks]") == [False] * 3
    expect(page.locator("#question-5")).to_contain_text("Not protected")
    assert page.get_by_text("Not protected:").count() == 1
    expect(page.locator("#question-0 .odds")).to_have_text(re.compile("Yes”75%.*No”25%"))
    expect(page.locator("#sure")).to_contain_text("99.4%")  # 3 e^4 / (1 + 3 e^4) is 0.99393.
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    loaded = len(requests)

    page.get_by_label("Yes", exact=True).check()
    for typed, town in (("とうきょう", "トウキョウ"), ("zur", "Zürich")):
        page.get_by_role("searchbox").fill(typed)
        page.get_by_label(town).check()
    page.get_by_label("Childcare").check()
    page.get_by_role("spinbutton").fill("81")
    page.get_by_role("textbox").fill("exhausting")
    page.locator("#question-5").get_by_label(MARKUP).check()
    page.click("#send")
    expect(page.locator(".problem:visible")).to_have_count(2)  # The hours, and the consent.
    expect(page.get_by_role("spinbutton")).to_be_focused()
    page.get_by_role("spinbutton").fill("37.125")
    page.get_by_label("I have read").check()
    page.get_by_role("textbox").press("Enter")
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
    assert json.loads(page.locator("pre").text_content()) == submission
    assert page.locator("input, img, main button").count() == 0

    curator = visit(page, site.results("all"))
    expect(curator.locator("#respondents")).to_have_text("1")
    expect(curator.locator("#question-5 tbody tr").last).to_contain_text(f"{MARKUP}100.0%")
    expect(curator.locator("#question-3")).to_contain_text(re.compile("Mean.*Median"))
    assert curator.locator("img").count() == 0
    assert "token" not in curator.url
    curator.click("#language")
    expect(curator.locator("#question-1")).to_contain_text("上位 60 件を表示し、4,942 件は省略")
    assert curator.locator("main [lang=en]").all_inner_texts() == []


def test_by_keyboard_and_in_either_language(site, tab):
    page = visit(tab(), site.link("japanese"))
    expect(page.locator("html")).to_have_attribute("lang", "ja")
    page.get_by_label("はい", exact=True).focus()
    page.keyboard.press("ArrowDown")
    page.locator("#language").press("Enter")
    expect(page.locator("#language")).to_be_focused()
    expect(page.get_by_role("group", name="In sales?").get_by_label("No")).to_be_checked()
    for key in ["Tab"] * 4 + ["Enter"]:
        page.keyboard.press(key)
    expect(page.get_by_role("heading", name="Thank you")).to_be_focused()
    unknown = visit(tab(locale="ja-JP"), site.link("nowhere"))
    expect_outcome(unknown, "見つかりません")
