"""The results page, read as its reader does."""

import json
import pickle
import re
import tomllib
from datetime import date
from importlib import resources

import numpy as np
import pytest
from support.pages import page_of, parsed

import deniable as dn
from deniable.estimation.base import with_truth
from deniable.render.catalogue import key_of, languages, say
from deniable.render.voice import Voice
from deniable.results.model import Finding, Results

HOSTILE = '"><script src="//example.invalid/x"></script><img src=x onerror=alert(1)>&amp;{n}'


def tally_of(counts, labels=("Sales", "Tech", "Army"), n=1000):
    return dn.Tally(dn.UnaryEncoding(labels, p=0.75, q=0.25), n=n, counts=counts)


def page_for(counts, *more, **options):
    return page_of(dn.estimate(tally_of(counts, *more, **options)))


@pytest.fixture
def answered(tmp_path):
    def answer(text, answers, **options):
        (path := tmp_path / "s.toml").write_text(f'id = "s"\n{text}', "utf-8")
        return dn.estimate(dn.Survey.load(path).randomize(answers, insecure_seed=1), **options)

    return answer


def test_a_range_is_its_interval_in_whole_people_and_is_drawn_to_scale():
    tally = tally_of([500, 400, 350])
    rows = page_of(dn.estimate(tally)).one("table").rows
    for row in tally.estimate():
        shown, (low, high) = rows[row.category], (np.ceil(row.count_low), np.floor(row.count_high))
        assert shown.one(".people").figures == [low, high]
        assert shown.one(".figure").figures == [np.floor(low / 10), np.ceil(high / 10)]
        assert shown.one(".guess").figures == [round(100 * row.share)]
        drawn = [float(shown.one(".span").attributes[name][:-1]) for name in ("x", "width")]
        assert drawn == pytest.approx(
            [low / 6, (high - low) / 6], abs=0.01
        )  # The axis ends at 60%.


@pytest.mark.parametrize("consistent", [False, "auto", "em"])
def test_only_the_unbiased_table_has_a_negative_figure(consistent):
    page = page_of(dn.estimate(tally_of([600, 400, 245]), consistent=consistent))
    assert page.text == page_for([600, 400, 245]).text
    assert not re.search(r"[-−]\d|[Ee]xact", page.shown)
    assert page.one(".unbiased").rows["Army"].figures[::3] == [-1, -10]
    assert "Whether anyone at all answered “Army”." in page.shown


@pytest.mark.parametrize(
    ("counts", "known", "unknown"),
    [
        ([560, 390, 300], "“Sales”. The order of all the answers shown is clear.", "Where in its"),
        ([560, 350, 340], "The most common answer is “Sales”.", "order of the other answers"),
        ([480, 470, 300], "The most common answer is “Sales” or “Tech”.", "Which of those"),
        ([430, 410, 410], "Only that the true figures", "Which answer is the most common."),
    ],
)
def test_a_verdict_says_what_is_known_and_what_is_not(counts, known, unknown):
    can, _, cannot = page_for(counts).one(".verdict").text.partition("We cannot say")
    assert known in can
    assert unknown in cannot


def test_among_many_answers_a_lead_needs_more_than_ranges_that_part():
    counts = [335, *[270] * 2, *[255] * 37]
    page = page_for(counts, 40)
    first, second = (page.one("table").rows[label].one(".people").figures for label in "01")
    assert first[0] > second[1]
    assert "Which answer is the most common." in page.shown


def test_few_answers_get_no_guess_and_the_number_that_would_do(answered):
    survey = '[questions.q]\ntype = "yes-no"\nepsilon = 1'
    page = page_of(answered(survey, {"q": [True, False] * 20}))
    assert "With 40 answers, little can be said." in page.shown
    assert "guess" not in page.shown
    needed, times = map(int, re.search(r"Roughly (\d+) .* about (\d) times", page.shown).groups())
    widths = [
        np.ptp(row.one(".people").figures) / n
        for n in (40, needed // 2, needed)
        for row in [page_of(answered(survey, {"q": np.arange(n) % 2})).one("table").rows["yes"]]
    ]
    assert widths[1] > widths[0] / times > widths[2]


def test_a_number_shows_only_what_its_reports_support():
    """Nearly half work 40 hours, and the smooth fit spills them into the bin below."""
    hours = np.repeat([15, 35, 40, 55, 65], [1600, 5550, 14100, 6350, 2400])
    results = {}
    for target in ("mean", "distribution"):
        mechanism = dn.Numeric(0, 100, epsilon=2, target=target)
        results[target] = dn.estimate(mechanism.randomize(hours, insecure_seed=0))
    assert np.mean((hours >= 20) & (hours < 40)) == 0.185
    assert results["mean"]["answer"].histogram()["20 to 40"].share > 2 * 0.185

    page = page_of(results["mean"])
    assert [list(table.rows) for table in page.all(".charted")] == [["Average"]]
    assert "20 to" not in page.text
    assert page.one("thead").figures == [0, 50, 100]

    values, bins = page_of(results["distribution"]).all(".charted")
    assert not bins.all(".guess") + bins.all(".mark")
    for label, row in bins.rows.items():
        start, (low, high) = int(label.split()[0]), row.one(".figure").figures
        assert low <= 100 * np.mean(hours // 10 == start // 10) <= high
    low, high = values.rows["50% of answers are below"].one(".figure").figures
    assert low <= 40 <= high


def test_a_log_scale_names_its_mean_and_the_missing_get_a_range(answered):
    survey = '[questions.q]\ntype = "number"\nlow = 10\nhigh = 1e5\nscale = "log"\nmissing = "None"'
    page = page_of(answered(f"epsilon = 3\n{survey}", {"q": [100, 10_000] * 1000}))
    values, missing = page.all(".charted")
    low, high = values.rows["Typical value (geometric mean)"].one(".figure").figures
    assert low < 1000 < high
    assert values.one("thead").figures == [10, 1000, 100_000]
    assert missing.rows["None"].one(".people").figures[0] == 0


def test_unprotected_answers_are_plain_counts(answered):
    survey = '[questions.q]\ncategories = ["a", "b"]\nprotect = false\n'
    survey += '[questions.r]\ntype = "number"\nlow = 0\nhigh = 10\nprotect = false'
    page = page_of(answered(survey, {"q": ["a"] * 30 + ["b"] * 10, "r": [1, 8] * 20}))
    assert page.one("table").rows["b"].text == "b 25% 10 people"
    assert page.all("table")[1].rows["Average"].one(".figure").text == "4.5"
    assert not re.search("estimate|[Rr]ange", page.text)


def test_a_plain_average_is_not_rounded_to_tens(answered):
    survey = '[questions.q]\ntype = "number"\nlow = 0\nhigh = 5000\nprotect = false'
    page = page_of(answered(survey, {"q": [980, 994] * 10}))
    assert page.all("table")[0].rows["Average"].one(".figure").text == "987"


def test_a_long_list_is_sorted_unless_it_is_ordered(answered):
    for ordered, first in (("false", "19"), ("true", "0")):
        survey = f"[questions.q]\ncategories = 20\nepsilon = 5\nordered = {ordered}"
        assert next(iter(page_of(answered(survey, {"q": [19] * 200})).one("table").rows)) == first


def test_only_the_largest_of_many_categories_are_shown():
    page = page_for(np.arange(200, 400), 200)
    assert list(page.one("table").rows) == [str(label) for label in range(199, 139, -1)]
    assert "140 are left out" in page.shown
    assert "tend to be too high. Their ranges are widened" in page.shown


def test_the_largest_plain_counts_owe_nothing_to_luck(answered):
    page = page_of(answered("[questions.q]\ncategories = 70\nprotect = false", {"q": range(70)}))
    assert "10 are left out" in page.shown
    assert "luck" not in page.shown


def test_the_key_has_only_what_is_drawn():
    for counts, n in (([600, 400, 245], 1000), ([30, 15, 10], 40), ([1, 1, 1], 3)):
        page = page_for(counts, n=n)
        stems = [
            one for one in page.one("section").all(".stem") if one.attributes["width"] != "0.0%"
        ]
        assert bool(page.one(".key").all(".stem")) == bool(stems) == (n > 3)
        assert bool(page.one(".key").all(".mark")) == bool(page.all(".guess")) == (n > 40)


def test_no_guess_says_no_one_or_has_needless_digits():
    assert (
        page_for([600, 400, 230]).one("table").rows["Army"].one(".guess").text.endswith("near 0%")
    )
    reports = dn.Numeric(0, 12, epsilon=3).randomize([7.3] * 30_000, insecure_seed=0)
    assert re.search(r"between 7\.\d\d and 7\.\d\d\.", page_of(dn.estimate(reports)).shown)


@pytest.mark.parametrize(("confidence", "odds"), [(0.95, 20), (0.9, 10), (0.97, 33)])
def test_the_page_says_how_often_a_range_misses(confidence, odds):
    page = page_of(dn.estimate(tally_of([500, 400, 350]), confidence=confidence))
    assert f"{confidence:.0%} sure of each range: no more than about 1 in {odds} " in page.shown


def test_a_comment_keeps_its_line_breaks_and_gets_a_wide_column(answered):
    comment = "The first line is a rather long one.\r\n<b>So is the second\x1b line."
    survey = '[questions.q]\ntype = "text"\nmax_length = 99\nprotect = false'
    table = page_of(answered(survey, {"q": [comment] * 20})).one(".wordy")
    assert list(table.rows) == [
        r"The first line is a rather long one. <b>So is the second\x1b line."
    ]
    assert len(table.all("br")) == 1


def test_the_truth_is_drawn_where_it_is_known():
    estimate = with_truth(tally_of([600, 400, 245]).estimate(), {"Sales": 720, "Tech": 280})
    row = page_of(Results({"job": Finding(estimate)})).one("table").rows["Sales"]
    assert "truly 72%" in row.text
    assert row.one(".truth").attributes["cx"] == "90.0%"


def test_weighted_shares_are_not_counted_as_people():
    data = {"a": [1, 0, 0, 1] * 50, "w": [1, 2, 3, 4] * 50}
    estimate = dn.analysis.prevalence(data, "a", dn.designs.warner(0.8), weights="w")
    page = page_of(Results({"a": Finding(estimate)}))
    low, high = page.one("table").rows["yes"].one(".figure").figures
    assert (low, high) == (np.floor(100 * estimate[True].low), np.ceil(100 * estimate[True].high))
    assert not page.all(".people")


def test_pages_with_little_to_show():
    assert "no results yet" in page_of(Results({})).shown
    assert "With 1 answer, little can be said. We" in page_for([0, 0, 0], n=1).shown
    texts = dn.Strings(epsilon=1, max_length=3).randomize(["a"] * 9, insecure_seed=0)
    assert "No answer is common enough" in page_of(dn.estimate(texts)).shown


def test_figures_that_are_wrong_get_a_warning_and_no_verdict():
    page = page_of(dn.estimate(tally_of([900, 900, 900])), "de")
    assert say("results.misfit", "de") in page.one("section").one(".warning").text
    assert not page.all(".verdict") + page.all(".guess")


def test_text_stays_text_and_nothing_is_fetched(answered):
    text = json.dumps(HOSTILE)
    survey = (
        f"title = {text}\n[questions.q]\ntext = {text}\ncategories = [{text}, '1']\nepsilon = 5\n"
    )
    survey += f"[questions.g]\ntext = {text}\ncategories = [{text}, '1']\nprotect = false"
    answers = [HOSTILE] * 200 + ["1"] * 50
    html = answered(survey, {"q": answers, "g": answers}, by="g").to_html()
    page = parsed(html)
    assert f"The most common answer is “{HOSTILE}”." in page.text
    assert page.one("h1").text == page.one("h2").text == HOSTILE
    assert not {one.tag for one in page.all()} & {"script", "img", "link", "a", "iframe"}
    names = {name for one in page.all() for name in one.attributes}
    assert not {name for name in names if name in ("src", "href", "style") or name[:2] == "on"}
    assert not re.search(r"url\(|@import|https?:", html)


def test_the_styles_stay_within_the_results():
    css = (resources.files("deniable.render") / "templates/results.css").read_text("utf-8")
    selectors = re.findall(r"([^{}]+)\{", re.sub(r"/\*.*?\*/|@media[^{]*\{|\(.*?\)", "", css))
    assert len(selectors) > 50
    assert [one for one in selectors if "," in one or one.split()[0] != ".results"] == []


BILINGUAL = """
id = "s"
title = "Personal"
language = "de"
[questions.q]
text = "Wie gut?"
categories = [1, 2]
labels = ["Schlecht", "Gut"]
epsilon = 1.5
permanent_epsilon = 2.5
[translations.fr]
title = "Personnel"
questions.q.text = "Et vous ?"
questions.q.labels = ["Mal", "Bien"]
"""


@pytest.mark.parametrize(
    ("asked", "language", "words"),
    [
        (
            None,
            "de",
            ["Personal", "Wie gut?", "„Gut“", "2.000 Antworten", "95\xa0%", "Epsilon 2,5"],
        ),
        ("fr-CA", "fr", ["Personnel", "Et vous ?", "«\xa0Bien\xa0»", "2\u202f000 réponses"]),
        ("ar", "en", ["Personal", "“Gut”", "2,000 answers", "epsilon 2.5"]),
    ],
)
def test_a_page_speaks_the_surveys_language_or_the_one_asked_for(asked, language, words, tmp_path):
    (path := tmp_path / "s.toml").write_text(BILINGUAL, "utf-8")
    reports = dn.Survey.load(path).randomize(
        {"q": [2] * 2000},
        memory=dn.Memory(tmp_path / "memory"),
        respondents=range(2000),
        round=7,
        insecure_seed=0,
    )
    dn.estimate(reports, html=tmp_path / "page.html", language=asked)
    page = parsed((tmp_path / "page.html").read_text("utf-8"))
    assert page.one("html").attributes["lang"] == language
    assert [word for word in words if word not in page.one("main").shown] == []
    assert page.one("h1").text.endswith(say("page.round", language, round="7"))
    assert (
        Voice(language).day(date.fromisoformat(page.one("time").attributes["datetime"]))
        in page.text
    )


def test_the_command_takes_the_pages_language(deniable, tmp_path):
    tally_of([500, 400, 350]).save(path := tmp_path / "tally.json")
    assert "Add --html" in deniable("estimate", path, "--language", "ja").err
    deniable("estimate", path, "--language", "ja", "--html", tmp_path / "page.html")
    assert "調査結果" in (tmp_path / "page.html").read_text("utf-8")


def test_dates_are_written_as_each_language_does():
    assert [Voice(tag).day(date(2027, 3, 5)) for tag in ("en", "de", "es", "fr", "ja")] == [
        "5 March 2027",
        "5. März 2027",
        "5 de marzo de 2027",
        "5 mars 2027",
        "2027年3月5日",
    ]


@pytest.mark.parametrize("language", languages())
def test_each_language_has_the_whole_page(language):
    def keys(tag):
        file = resources.files("deniable.render") / f"sentences/{tag}/page.toml"
        table = tomllib.loads(file.read_text("utf-8"))
        return {
            key: set(value) if isinstance(value, dict) else None for key, value in table.items()
        }

    assert keys(language) == keys("en")


def test_a_note_keeps_its_key_when_pickled_and_loses_it_in_json():
    note = pickle.loads(pickle.dumps(say("results.omitted", shown=60, omitted=1234)))
    assert key_of(note) == "results.omitted"
    assert "1.234" in Voice("de").retold(note)
    tally = tally_of([900, 900, 900])
    for entry in tally.estimate().to_dict(), dn.estimate(tally).to_dict()["questions"]["answer"]:
        assert set(map(type, entry["notes"])) == {str}
