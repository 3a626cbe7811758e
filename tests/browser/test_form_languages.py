"""Which language the respondent's page speaks, and which way it runs."""

import re

import pytest
from browser.visiting import COINS, expect, visit

from deniable.render.catalogue import sentences
from deniable.survey.wording import RESPONDENT_TOPICS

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
SURVEYS = {
    **dict.fromkeys(["translated", "german", "arabic"], TRANSLATED),
    "plain": COINS,
    "japanese": 'language = "ja"\n' + COINS,
}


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
        "{ value: new URLSearchParams(location.search).getAll('browser') })"
    )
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
        expect(visit(page, site.link(link)).locator("#send")).to_be_visible()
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


@pytest.mark.parametrize("width", [390, 1280])
def test_arabic_runs_right_to_left_in_the_surveys_own_words(site, tab, barriers, width):
    page = tab()
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(site.link("arabic") + "?lang=ar")
    expect(page.locator("#send")).to_have_text("أرسل")
    expect(page.locator("html")).to_have_attribute("dir", "rtl")
    first, last = (page.get_by_label(step).bounding_box() for step in ("سيئ", "جيد"))
    assert first["x"] > last["x"]
    expect(page.locator("#question-1-hint")).to_contain_text(re.compile("رقم من [0٠] إلى (80|٨٠)"))
    page.click("#send")
    expect(page.locator(".problem [lang=en]")).to_contain_text("Please type a number")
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

    page = served_as(tab(), site, "translated", change)
    for tag in ("it", "__proto__"):  # The second is also a tag that `Intl` throws at.
        page.goto(f"{site.link('translated')}?lang={tag}")
        expect(page.locator("#send")).to_have_text("Invia")
        for english in ("A number from 0 to 80.", "it counts as “No answer”", "How the coins work"):
            expect(page.locator("form")).to_contain_text(english)
    page.goto(site.link("translated") + "?lang=de-AT")
    expect(page.locator("#send")).to_have_text(sentences("de")["respondent"]["send"])


def test_no_two_topics_of_the_respondents_page_share_a_key():
    keys = [key for topic in RESPONDENT_TOPICS for key in sentences()[topic]]
    assert len(keys) == len(set(keys))
