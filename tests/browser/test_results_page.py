"""The results page in a browser."""

import numpy as np
import pytest
from support import joint

import deniable as dn
from deniable.mechanisms.reports import Origin
from deniable.mechanisms.tally import with_origin

SURVEY = """
id = "staff"
epsilon = 6
[questions.support]
text = "How well were you supported?"
categories = [1, 2, 3]
labels = ["Not at all", "Somewhat", "Extraordinarily-well-and-with-no-reservations-whatsoever"]
[questions.pay]
type = "number"
low = 5000
high = 5000000
target = "distribution"
[questions.site]
categories = 14
protect = false
"""
OVERFLOWING = """() => [...document.querySelectorAll("main :not(thead th, thead th *)")]
  .filter((one) => one.getBoundingClientRect().right > innerWidth).map((one) => one.outerHTML)"""
CROWDED = """() => [...document.querySelectorAll("svg text + text")].filter((one) =>
  one.previousSibling.getBoundingClientRect().right + 4 > one.getBoundingClientRect().left
).length"""


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    (path := tmp_path_factory.mktemp("results") / "staff.toml").write_text(SURVEY)
    people = np.arange(700)
    answers = {"support": people % 3 + 1, "pay": 5000 + 99 * people, "site": people % 14}
    reports = dn.Survey.load(path).randomize(answers, insecure_seed=0)
    tally = reports["support"].mechanism.aggregate(reports["support"])
    rounds = [with_origin(tally, Origin(round=f"2027-01-0{day}")) for day in (1, 2, 4)]
    return [
        dn.estimate(reports, by="site").to_html("de"),
        dn.estimate(*rounds, by="round").to_html(),
    ]


@pytest.mark.parametrize(("width", "scheme"), [(390, "dark"), (1280, "light")])
def test_the_page_fits_and_has_no_barriers(pages, tab, barriers, width, scheme):
    page = tab(viewport={"width": width, "height": 800}, color_scheme=scheme)
    for html in pages:
        page.set_content(html)
        assert not page.locator(".unbiased").first.is_visible()
        page.evaluate("document.querySelectorAll('details').forEach((one) => { one.open = true; })")
        assert page.evaluate(OVERFLOWING) == []
        assert page.evaluate(CROWDED) == 0
        assert barriers(page) == []


def test_a_heat_map_switches_without_a_script(tab, barriers):
    survey = joint.survey([["job", "sex"], ["age", "job", "smokes"]], epsilon=8)
    results = dn.estimate(survey.randomize(joint.answers(3000), insecure_seed=0))
    page = tab(viewport={"width": 390, "height": 800}, color_scheme="dark")
    page.set_content(results.to_html())
    table = page.locator("section", has_text="job × sex")
    assert table.locator(".view:visible").inner_text().startswith("Shares of everyone")
    table.get_by_text("By row").click()
    assert "each answer to “job”" in table.locator(".view:visible").inner_text()
    page.keyboard.press("ArrowRight")
    assert "each answer to “sex”" in table.locator(".view:visible").inner_text()
    assert page.evaluate(OVERFLOWING) == []
    assert barriers(page) == []
