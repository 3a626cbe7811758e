"""The respondent's page of a survey with a shuffler, against the two real services."""

import base64
import math
from types import SimpleNamespace

import pytest
from browser.visiting import STORED, expect, expect_outcome, press, revisit, visit
from shuffler.both import both, invite

import deniable as dn
from deniable.collector.opening import new_key
from deniable.render.catalogue import languages, sentences
from deniable.render.epsilon import epsilon_text
from deniable.survey.wording import page_words

PHONE = {"width": 390, "height": 844}
QUESTIONS = "".join(f'[questions.{name}]\ntype = "yes-no"\n' for name in "abc")
WORDED = """
title = "Wellbeing"
intro = "Three questions."
thanks = "Thank you all."
completion_url = "https://panel.test/done"
"""


def survey_text(keys="", epsilon=1, delta=1e-6, crowd=500):
    shuffler = f"[shuffler]\nepsilon = {epsilon}\ndelta = {delta}\ncrowd = {crowd}\n"
    return f'id = "work"\n{keys}\n{shuffler}{QUESTIONS}'


@pytest.fixture(scope="module")
def site(chromium, tmp_path_factory):
    with both(tmp_path_factory.mktemp("both"), survey_text(WORDED)) as (collector, shuffler):
        document = shuffler.public.get("/v1/surveys/work").json()
        yield SimpleNamespace(collector=collector, shuffler=shuffler, document=document)


@pytest.fixture(scope="module")
def serve(site, chromium, tmp_path_factory):
    """Begins a visit as if the shuffler served another survey. One page spares loading many."""
    page, served, errors = chromium.new_page(viewport=PHONE, locale="en-US"), {}, []
    page.on("pageerror", lambda error: errors.append(error.stack))
    page.route("**/v1/surveys/*", lambda route: route.fulfill(json=served or site.document))
    visit(page, site.shuffler.link("work")).wait_for_selector(".outcome")
    path, opened = tmp_path_factory.mktemp("other") / "survey.toml", []

    def begin(keys="", query="", forged=(), **shuffler):
        opened.append(name := f"other-{len(opened)}")
        text = survey_text(f"invitations = false\n{keys}", **shuffler)
        path.write_text(text.replace('"work"', f'"{name}"'), "utf-8")
        survey = dn.Survey.load(path)
        served.clear()
        served.update(survey.document(), served_by="shuffler")
        served.update(forged, public_key=site.document["public_key"])
        return revisit(page, site.shuffler.link(name) + query), survey

    begin.served = served
    yield begin
    page.close()
    assert errors == []


def percent(epsilon, delta=0):
    return f"{math.ceil(1000 * (math.exp(epsilon) + delta) / (math.exp(epsilon) + 1)) / 10:g}%"


def send(page):
    expect(page.locator(".question")).to_have_count(3)
    for question in page.locator(".question").all():
        question.locator("input").first.check()
    page.click("#send")


def test_a_respondent_reads_of_both_parties_and_posts_only_sealed_reports(site, tab, barriers):
    survey, host = dn.Survey.from_document(site.document), f"127.0.0.1:{site.shuffler.port}"
    page, requests = tab(viewport=PHONE, locale="en-US"), []
    page.on("request", lambda request: requests.append(request))
    box = visit(page, invite(site.shuffler, "work", 1)[0]).locator("#parties")
    for said in (f"whoever runs {host}", "fewer than 500 people", "no link between piles"):
        expect(box).to_contain_text(said)
    expect(box.locator("#sure")).to_contain_text("at most 73.2% sure")
    for epsilon in (survey.epsilon / 3, survey.epsilon):
        expect(box.locator("#together")).to_contain_text(f"at most {percent(epsilon)} sure")
    expect(box.locator(".notice, #related")).to_have_count(0)
    expect(box.get_by_text("could alter it to read your answers")).to_be_visible()
    for language in sorted(languages(), key="en".__eq__):
        page.select_option("#language", language)
        expect(box.locator("h2")).to_have_text(sentences(language)["parties"]["title"])
        together = box.locator("#together").bounding_box()
        assert together["y"] + together["height"] < PHONE["height"], language
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    box.locator("summary").click()
    expect(box.locator("#central")).to_contain_text("epsilon 1, ")
    expect(box.locator("#central")).to_contain_text("1 in 1,000,000")
    expect(box.locator("#total-epsilon")).to_contain_text(epsilon_text(survey.epsilon))
    assert barriers(page) == []

    page.set_viewport_size({"width": 1280, "height": 800})
    assert barriers(page) == []
    send(page)
    expect_outcome(page, "only if at least 500 people answer")
    expect_outcome(page, "Following it shows the curator’s side that you took part, and when")
    expect(page.locator(".quoted")).to_have_text("The curator writes:Thank you all.")
    expect(page.locator("#report .chips")).to_have_count(3)
    assert barriers(page) == []
    assert all(request.url.startswith(site.shuffler.url) for request in requests)
    [posted] = [request.post_data_json for request in requests if request.url.endswith("/reports")]
    [submission] = posted["submissions"]
    sealed = [base64.b64decode(submission["reports"].pop(name)) for name in "abc"]
    assert submission.pop("public_key") == site.document["public_key"]
    assert (submission.keys(), submission["reports"]) == ({"id", "invitation", "reports"}, {})
    assert [len(report) for report in sealed] == [65 + 1 + 16] * 3
    assert len({report[:65] for report in sealed}) == 3
    assert site.shuffler.curator.get("/v1/surveys/work/progress").json()["respondents"] == 1

    page.evaluate("dispatchEvent(new Event('hashchange'))")
    expect(page.locator("#report")).to_have_text(sentences()["parties"]["not_shown_again"])
    [person] = page.evaluate(STORED)["people"]
    assert (person["spent"], person["turns"][0]["submission"]["reports"]) == (1, {})


def test_there_is_no_form_at_the_collector_or_over_plain_http(site, tab):
    page = visit(tab(), site.collector.link("work"))
    expect_outcome(page, "Use the link from the shuffler")
    expect(page.locator("form, main button")).to_have_count(0)
    visit(page, site.shuffler.link("work").replace("127.0.0.1", "survey.test"))
    expect_outcome(page, "This link is not secure")


def test_the_curator_cannot_reword_hide_or_imitate_the_box(serve):
    def said(page):
        expect(page.locator(".outcome")).not_to_contain_text("Forged")
        warning = page.locator(".outcome").text_content()
        page.click(".outcome button")
        return [warning, *(page.locator(part).text_content() for part in ("#parties", "#cost"))]

    rounds = 'rounds = "monthly"\nbudget_per = "round"'
    page, _ = serve(rounds)
    expect_outcome(page, "an epsilon of 1 against the curator")
    honest = said(page)

    own = {key: text for key, text in sentences()["parties"].items() if isinstance(text, str)}
    words = {key: f"Forged {text}" for key, text in (page_words() | own).items()}
    lie = "The shuffler sees nothing.\n" * 200
    forged = {"language": "ar", "translations": {"ar": {"words": words}}}
    serve(rounds, forged=forged | {"title": lie, "intro": lie})
    expect(page.locator("html")).to_have_attribute("lang", "ar")
    assert said(page) == honest
    expect(page.locator("#send")).to_contain_text("Forged")
    expect(page.locator("#parties")).to_have_attribute("dir", "ltr")
    assert page.locator("#parties").bounding_box()["y"] < 250
    expect(page.locator(".quoted")).to_contain_text("The curator writes:The shuffler sees nothing.")
    expect(page.locator("#language option")).to_have_count(1 + len(languages()))


def test_a_large_delta_leads_with_the_local_epsilon(serve):
    page, survey = serve(delta=1e-4)
    expect(page.locator("#sure")).to_contain_text(f"at most {percent(1, 1e-4)} sure")
    expect(page.locator("#parties .notice")).to_contain_text("not made up by the curator")
    page, survey = serve(delta=1.1e-4)
    expect(page.locator("#sure")).to_contain_text(f"at most {percent(survey.epsilon / 3)} sure")
    expect(page.locator("#parties")).to_contain_text("does not count on the mixing")
    expect(page.locator("#parties details p").first).to_have_id("epsilon")
    expect(page.locator("#central")).to_contain_text("1 in 9,090 ")


def test_a_figure_for_one_answer_is_not_passed_off_as_covering_related_ones(serve):
    page, survey = serve(crowd=20)
    assert survey.epsilon / 3 < 1
    expect(page.locator("#sure")).to_contain_text(f"at most {percent(survey.epsilon / 3)} sure")
    expect(page.get_by_text("related can reveal more together")).to_be_visible()


def test_the_page_stops_at_the_epsilon_that_the_client_judges(serve):
    page, survey = serve(crowd=10**5)
    assert survey.epsilon > 10
    expect(page.locator("#together")).to_contain_text("practically 100%")
    page, survey = serve(crowd=10**5, delta=0.001)
    expect_outcome(page, f"Its epsilon is {epsilon_text(survey.epsilon)}, and this page stops")
    page, survey = serve(epsilon=11, crowd=50)
    expect_outcome(page, f"is 11 against the curator, and {epsilon_text(survey.epsilon)} if")
    press(page, "Continue anyway")
    # No figure is worse than the local one, which holds as well.
    expect(page.locator("#sure")).to_contain_text(percent(survey.epsilon / 3))


def test_answers_in_a_table_are_said_to_stay_together(serve):
    page, _ = serve('tables = [["a", "b"]]')
    expect(page.get_by_text("stay together, in one pile")).to_be_visible()


@pytest.mark.parametrize(
    ("status", "code", "said"),
    [
        (403, "shuffler_only", "link from the shuffler"),
        (409, "copied_report", "A copy is not"),
        (409, "wrong_key", "key has changed"),
    ],
)
def test_a_refusal_is_explained_in_the_pages_own_words(serve, status, code, said):
    words = {f"problems.{name}.why": "Forged" for name in (code, "wrong_host")}
    page, survey = serve(forged={"language": "nl", "translations": {"nl": {"words": words}}})
    refusal = {"status": status, "json": {"error": {"code": code, "message": "No."}}}
    page.route(f"**/{survey.id}/reports", lambda route: route.fulfill(**refusal))
    send(page)
    expect_outcome(page, said)


def test_a_swapped_key_is_not_called_an_earlier_answer(serve):
    page, _ = serve()
    page.wait_for_selector("#parties")
    serve.served["public_key"] = new_key()[1]
    expect_outcome(revisit(page, page.url), "This survey’s key has changed")
