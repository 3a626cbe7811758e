"""The questions on the respondent's page, their languages, and how typed numbers are read."""

import base64
import json
import re

import numpy as np
import pytest
from browser.visiting import (
    COINS,
    EVERY_TYPE,
    MARKUP,
    STORED,
    expect,
    expect_outcome,
    revisit,
    visit,
)

import deniable as dn
from deniable.render.catalogue import sentences
from deniable.survey.wording import RESPONDENT_TOPICS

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
max_length = 200
missing = "No note"
protect = false
[questions.food]
categories = ["Bad", "Fair", "Good"]
ordered = true
missing = "Fair"
protect = false
"""
TRANSLATED = """
language = "en"
title = "Work"
[questions.support]
text = "How well were you supported?"
categories = [1, 2, 3]
labels = ["Badly", "Fairly", "Well"]
ordered = true
missing = "No answer"
epsilon = 2
[questions.hours]
text = "Hours"
type = "number"
bins = [0, 7.5, 80]
protect = false
[translations.de]
title = "Arbeit"
questions.support.text = "Wie gut wurden Sie unterstützt?"
questions.support.labels = ["Schlecht", "Mittel", "Gut"]
questions.support.missing = "Keine Angabe"
[translations.ar]
title = "العمل"
questions.support.text = "ما مدى الدعم الذي تلقيته؟"
questions.support.labels = ["سيئ", "متوسط", "جيد"]
questions.support.missing = "لا إجابة"
questions.hours.text = "ساعات العمل"
words.send = "أرسل"
words.between = "رقم من {low} إلى {high}."
"""
AMOUNT = '[questions.amount]\ntype = "number"\nlow = -10\nhigh = 5000\nprotect = false\n'
SURVEYS = {
    "all": EVERY_TYPE,
    "plain": COINS,
    **dict.fromkeys(["japanese", "keyboard"], 'language = "ja"\n' + COINS),
    **dict.fromkeys(["unfit", "search"], UNFIT),
    **dict.fromkeys(["branches", "hidden", "shown"], BRANCHES),
    "none": "".join(
        f'[questions.{name}]\ntype = "multi"\ncategories = {categories}\nprotect = false\n{more}\n'
        for name, categories, more in [
            ("few", ["Tea", "Milk"], 'missing = "Declined"'),
            ("many", STREETS[:40], 'missing = "Declined"'),
            ("unticked", ["Tea", "Milk"], 'missing = "Declined"'),
            ("own", ["Tea", "Milk"], 'missing = "None of these"'),
            ("plain", ["Tea", "Milk"], ""),
        ]
    ),
    **dict.fromkeys(["translated", "german", "arabic"], TRANSLATED),
    **dict.fromkeys(["typing", "switching"], AMOUNT + 'missing = "No answer"'),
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
    page = visit(tab(), site.link("keyboard"))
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


def test_a_follow_up_appears_as_a_scale_that_fits(site, tab, barriers):
    page = visit(tab(), site.link("branches"))
    expect(page.locator("#question-0 .odds")).to_have_text(re.compile("Yes”91.7%.*No”25%"))
    support = page.locator("#question-1")
    expect(support).to_be_hidden()
    page.get_by_label("Yes", exact=True).check()
    expect(support).to_contain_text(re.compile("your answer to “Bullied\\?”.*counts both"))
    steps = support.locator(".scale .option")
    expect(steps).to_have_text(["Not at all", "A little", "Somewhat", "Well", "Very well"])
    expect(support.locator(".options .option")).to_have_text(["Skip this question"])
    expect(page.locator("#question-5 .scale .option")).to_have_text(["Bad", "Fair", "Good"])
    for width, rows in ((320, 5), (1280, 1)):
        page.set_viewport_size({"width": width, "height": 800})
        assert len({step.bounding_box()["y"] for step in steps.all()}) == rows
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert barriers(page) == []


def test_none_of_these_is_an_answer_apart_from_declining(site, tab):
    page = visit(tab(), site.link("none"))
    few, many, unticked, own, plain = (page.locator(f"#question-{place}") for place in range(5))
    expect(few.locator(".option")).to_have_text(["Tea", "Milk", "None of these", "Declined"])
    expect(own.locator(".option")).to_have_text(["Tea", "Milk", "None of these"])
    expect(plain.locator(".option")).to_have_text(["Tea", "Milk"])
    for label in ("None of these", "Tea", "None of these", "Declined", "None of these"):
        few.get_by_label(label).check()
        expect(few.get_by_role("checkbox", checked=True)).to_have_count(1)
    many.get_by_label("None of these").check()
    unticked.get_by_label("None of these").dblclick()
    page.click("#send")
    expect_outcome(page, "received")
    nothing = "None of the choices"
    sent = page.locator(".chips").all_inner_texts()
    assert sent == [nothing, nothing, "Declined", "None of these", nothing]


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
        page.get_by_role("textbox", name="Note").fill(f"Two\nlines {MARKUP}")
        assert page.locator("textarea").count() == 1
        sent = ["Childcare", "0 to under 20", f"Two lines {MARKUP}"]
    page.click("#send")
    expect_outcome(page, "received")
    assert page.locator(".chips").all_inner_texts()[2:] == [*sent, "Fair"]
    (post,) = requests
    (submission,) = post.post_data_json["submissions"]
    assert list(submission["reports"]) == ["bullied", "support", "perks", "hours", "note", "food"]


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


def served_as(page, site, name, change):
    """Has a collector serve what resolving would refuse."""
    survey = site.server.public.get(f"/v1/surveys/{name}").json()
    change(survey)
    page.route(f"**/v1/surveys/{name}", lambda route: route.fulfill(json=survey))
    return page


def test_the_link_then_the_browser_then_the_survey_choose_the_language(site, tab):
    page = tab()
    page.add_init_script(
        "Object.defineProperty(navigator, 'languages', "
        "{ get: () => new URLSearchParams(location.search).getAll('browser') })"
    )
    page.goto(site.link("plain"))
    five = ["de", "en", "es", "fr", "ja"]
    for link, chosen, offered in [
        ("translated?browser=fr&browser=de-AT&browser=en", "de", ["ar", "de", "en"]),
        ("translated?browser=fr", "en", ["ar", "de", "en"]),
        ("translated?browser=de&lang=fr", "fr", ["ar", "de", "en", "fr"]),
        ("translated?browser=de&lang=constructor", "de", ["ar", "de", "en"]),
        ("japanese?browser=de", "ja", five),
        ("plain?browser=it&browser=es-MX", "es", five),
        ("plain?browser=en-US@posix&lang=%21", "en", five),
    ]:
        expect(revisit(page, site.link(link)).locator("#send")).to_be_visible()
        assert page.get_attribute("html", "lang") == page.input_value("#language") == chosen, link
        values = page.locator("#language option").evaluate_all("all => all.map((o) => o.value)")
        assert sorted(values) == offered, link


def test_a_translation_words_the_questions_and_the_receipt(site, tab):
    page = visit(tab(), site.link("german"))
    page.get_by_label("Well", exact=True).check()
    page.get_by_role("textbox").fill("7.5")
    page.locator("#language").focus()
    page.select_option("#language", label="Deutsch")
    expect(page.locator("#language")).to_be_focused()
    expect(page.locator("h1")).to_have_text("Arbeit")
    support = page.get_by_role("group", name="Wie gut wurden Sie unterstützt?")
    expect(support.locator(".option")).to_have_text(["Schlecht", "Mittel", "Gut", "Keine Angabe"])
    expect(support.get_by_label("Gut")).to_be_checked()
    expect(page.locator("#question-1 legend")).to_have_attribute("lang", "en")
    page.click("#send")
    expect(page.locator(".chips")).to_have_text(
        [re.compile("^(Schlecht|Mittel|Gut|Keine Angabe)$"), "7,5 bis 80"]
    )


def test_arabic_runs_right_to_left_in_the_surveys_own_words(site, tab, barriers):
    page = visit(tab(), site.link("arabic") + "?lang=ar")
    expect(page.locator("#send")).to_have_text("أرسل")
    expect(page.locator("html")).to_have_attribute("dir", "rtl")
    expect(page.locator("#question-1-hint")).to_contain_text(re.compile("رقم من [0٠] إلى (80|٨٠)"))
    page.click("#send")
    expect(page.locator(".problem [lang=en]")).to_contain_text("Please type a number")
    for width in (390, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        first, last = (page.get_by_label(step).bounding_box() for step in ("سيئ", "جيد"))
        assert first["x"] > last["x"]
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert barriers(page) == []


def test_words_cannot_drop_a_figure_or_reword_a_language_that_is_shipped(site, tab):
    words = {
        "between": "From 1 to {high}.",
        "skipped_as": "{label} {toString}",
        "how": "{unclosed",
        "__proto__": "x",
        "send": "Invia",
    }

    def change(survey):
        survey["translations"] = {tag: {"words": words} for tag in ("it", "de-at", "__proto__")}

    page = visit(served_as(tab(), site, "translated", change), site.link("translated"))
    for tag in ("it", "__proto__"):  # The second is also a tag that `Intl` throws at.
        revisit(page, f"{site.link('translated')}?lang={tag}")
        expect(page.locator("#send")).to_have_text("Invia")
        for english in ("A number from 0 to 80.", "it counts as “No answer”", "How the coins work"):
            expect(page.locator("form")).to_contain_text(english)
    revisit(page, site.link("translated") + "?lang=de-AT")
    expect(page.locator("#send")).to_have_text(sentences("de")["respondent"]["send"])


def test_no_two_topics_of_the_respondents_page_share_a_key():
    keys = [key for topic in RESPONDENT_TOPICS for key in sentences()[topic]]
    assert len(keys) == len(set(keys))


EVERYWHERE = {
    7.5: ["7,5", "7.5", " +7.50 ", "７．５", "７。５", "7、5", "٧٫٥", "٧،٥", "۷٫۵", "७.५", "07,5"],
    -7.5: ["-7,5", "−7.5", "– 7,5", "ー７．５", "\u200e-7.5"],
    1000: [
        "1000",
        "1 000",
        "1\u202f000",
        "1’000",
        "١٬٠٠٠",
        "1,000.0",
        "1.000,0",
        "1 000,000",
        "1000.",
    ],
    0.125: ["0,125", "0.125", ",125", ".125"],
    1234.567: ["1234,567", "1234.567", "1.234,567", "1 234.567"],
    1_200_000: ["1,200,000", "1.200.000", "12,00,000"],
}
NO_NUMBER = ["7:30", "7 30", "7h30", "5'11", "1/2", "½", "10²", "3-4", "1.2.3", "1,,0", "12,34,5"]
NO_NUMBER += ["-", ".", "1e3", "0x10", "Infinity", "5k", "5%", "--5", "1.000 000,5,", "1,000 000"]


@pytest.fixture(scope="module")
def call(site, usual_profile):
    """Calls a function of the page's scripts with each list of arguments."""
    page = visit(usual_profile.new_page(), f"{site.url}/static/page.css")
    script = """async ([file, name, calls]) => {
      const module = await import(`../static/${file}`);
      return calls.map((parts) => module[name](...parts));
    }"""
    return lambda file, name, calls: page.evaluate(script, [file, name, calls])


def test_a_text_is_read_only_if_it_can_mean_one_number(call):
    def meanings(texts, *tags):
        found = call("numerals.js", "meanings", [[text, tags] for text in texts])
        return dict(zip(texts, found, strict=True))

    clear = {text: [value] for value, texts in EVERYWHERE.items() for text in texts}
    for tags in (["en"], ["de"], ["ar-EG", "fr"], ["not a tag"]):
        assert meanings(clear, *tags) == clear
        assert meanings(NO_NUMBER, *tags) == {text: [] for text in NO_NUMBER}
    unclear = ["1.000", "1,250"]
    assert meanings(unclear, "en", "ja") == {"1.000": [1], "1,250": [1250]}
    assert meanings(unclear, "de", "fr-FR") == {"1.000": [1000], "1,250": [1.25]}
    for tags in (["de", "en-US"], ["es", "es-MX"], ["de", "de-CH"]):
        assert meanings(unclear, *tags) == {"1.000": [1, 1000], "1,250": [1.25, 1250]}


def test_what_is_not_one_number_is_asked_about_and_never_taken_for_a_skip(site, tab):
    page = visit(tab(), site.link("typing") + "?lang=de")
    field, problem = page.get_by_role("textbox"), page.locator(".problem:visible")
    field.fill("7:30")
    page.click("#send")
    expect(problem).to_contain_text("schreibt man 7,5")
    field.fill("1.125")  # The page is German, and the browser American.
    expect(problem).to_contain_text("entweder 1,1250 oder 1125")
    field.fill("5001")
    expect(problem).to_contain_text("von -10 bis 5000")
    field.fill("7,5")
    expect(problem).to_have_count(0)
    field.hover()
    page.mouse.wheel(0, 120)
    field.press("ArrowUp")
    page.click("#send")
    expect(page.locator(".chips")).to_have_text("7,5")


def test_a_number_keeps_its_meaning_when_the_language_changes(site, tab):
    page = visit(tab(), site.link("switching"))
    page.get_by_role("textbox").fill("1,250")
    expect(page.locator(".number")).to_have_text("Read as 1250")
    page.select_option("#language", "de")
    expect(page.get_by_role("textbox")).to_have_value("1250")
    page.click("#send")
    expect(page.locator(".chips")).to_have_text("1250")


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_a_receipts_range_holds_the_answers_that_send_the_report_most_often(call, scale):
    answers = (np.geomspace if scale == "log" else np.linspace)(10, 9000, 2001)
    for epsilon in (0.5, 2, 6):
        for target in ("mean", "distribution"):
            mechanism = dn.Numeric(10, 9000, epsilon=epsilon, target=target, scale=scale)
            chances = mechanism.kernel.channel.laws_at(np.linspace(-1, 1, len(answers))).T
            points = [[mechanism.to_dict(), point] for point in range(len(chances))]
            for ends, chance in zip(call("leaning.js", "leaning", points), chances, strict=True):
                likelier = answers[chance > (chances.max() + chances.min()) / 2]
                width = likelier[-1] - likelier[0]
                assert ends == pytest.approx(
                    likelier[[0, -1]], abs=width / 20 + 0.003 * ends[1] + 5
                )
