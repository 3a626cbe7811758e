import csv
import io
import json

import pytest

import deniable as dn

SURVEY = """
id = "work"
title = "At work"
[questions.sales]
text = "Do you sell?"
type = "yes-no"
epsilon = 2
[questions.word]
type = "text"
max_length = 3
epsilon = 8
[questions.site]
categories = ["north", "south"]
protect = false
"""
DAILY = 'id = "daily"\n[questions.sales]\ntype = "yes-no"\nepsilon = 1\npermanent_epsilon = 2\n'


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text):
        (tmp_path / "survey.toml").write_text(text)
        return dn.Survey.load("survey.toml")

    return load


@pytest.fixture
def reports(load):
    table = {"sales": [1, 0, 0] * 200, "word": ["cat"] * 600, "site": ["north", "south"] * 300}
    reports = load(SURVEY).randomize(table, insecure_seed=1)
    dn.write_reports(reports, "reports.parquet")
    return reports


@pytest.mark.parametrize(
    ("keywords", "flags"),
    [
        ({}, ""),
        ({"by": "site", "consistent": True}, "--by site --consistent"),
        ({"consistent": "em", "top": 1}, "--consistent-method em --top 1"),
        ({"confidence": 0.9, "interval": "anytime"}, "--confidence 0.9 --interval anytime"),
        ({"survey_id": "work", "candidates": ["cat", "dog"]}, "--survey work --candidates texts"),
    ],
)
def test_it_gives_what_the_command_prints(reports, deniable, tmp_path, keywords, flags):
    (tmp_path / "texts").write_text("cat\ndog\n")
    command = ["estimate", "reports.parquet", *flags.split()]
    document = json.loads(deniable(*command, "--format", "json", "--html", "page.html").out)
    header, *rows = csv.reader(io.StringIO(deniable(*command, "--format", "csv").out))
    for source in (reports, tmp_path / "reports.parquet", dn.read_reports("reports.parquet")):
        results = dn.estimate(source, **keywords)
        assert results.to_dict() == document
        assert f"{results}\n" == deniable(*command).out
        assert results.to_html() == (tmp_path / "page.html").read_text("utf-8")
        assert (list(results.to_pandas()), len(results.to_pandas())) == (header, len(rows))


def test_a_question_gives_its_estimate(reports):
    results, sales = dn.estimate(reports), reports["sales"]
    assert list(results) == ["sales", "word", "site"]
    assert results["sales"].to_dict() == sales.mechanism.aggregate(sales).estimate().to_dict()
    assert results._repr_html_().count("<table>") == 3
    with pytest.raises(KeyError, match="Did you mean 'sales'"):
        results["sale"]


def test_reports_and_tallies_add_to_their_question(reports):
    mechanism = reports["sales"].mechanism
    more = mechanism.randomize([True] * 30), mechanism.aggregate(mechanism.randomize([True] * 5))
    results = dn.estimate(reports, *more)
    assert (results["sales"].n, results["site"].n) == (635, 600)
    assert list(dn.estimate(reports["sales"])) == ["sales"]


def test_rounds_in_memory_are_kept_apart(load):
    survey, memory = load(DAILY), dn.Memory("memory")
    days = [
        survey.randomize({"sales": [True] * n}, memory=memory, respondents=range(n), round=round)
        for round, n in ((1, 20), (2, 30))
    ]
    for day, name in zip(days, "ab", strict=True):
        dn.write_reports(day, name)
    assert dn.estimate(*days, by="round").to_dict() == dn.estimate("a", "b", by="round").to_dict()
    assert dn.estimate(*days, round=1)["sales"].n == 20
    with pytest.raises(ValueError, match="different rounds"):
        dn.estimate(*days)


def test_what_cannot_be_estimated_is_refused(reports, load):
    other = load(SURVEY.replace("epsilon = 2", "epsilon = 1"))
    theirs = other.randomize({"sales": [True], "word": ["a"], "site": ["north"]})
    refusals = [
        ((), {}, "Give some reports"),
        ((["reports.parquet"],), {}, r"estimate\(\*paths\)"),
        ((reports, reports), {}, "count twice"),
        (("reports.parquet", dn.read_reports("reports.parquet")), {}, "count twice"),
        ((reports, theirs), {}, "different surveys"),
        ((reports,), {"survey_id": "home"}, "not 'home'"),
        ((reports,), {"consistent": "yes"}, "must be one of"),
        ((reports,), {"by": "sales"}, "randomized"),
        ((reports,), {"round": 1}, "has no rounds"),
        ((reports,), {"html": "reports.parquet"}, "not a web page"),
        ((reports["sales"],), {"top": 3}, 'type "text"'),
    ]
    for sources, keywords, message in refusals:
        with pytest.raises(ValueError, match=message):
            dn.estimate(*sources, **keywords)


def test_a_question_with_no_reports_is_left_out_with_a_warning(load):
    questions = "".join(f'[questions.{name}]\ntype = "yes-no"\n' for name in "ab")
    survey = load(f'id = "s"\nask = "one"\nepsilon = 1\n{questions}')
    with pytest.warns(UserWarning, match="has no reports") as caught:
        assert len(dn.estimate(survey.randomize({"a": [True], "b": [True]}))) == 1
    assert caught[0].filename == __file__


@pytest.mark.parametrize("keyword", [{"by": ["sex", "age"]}, {"html": True}, {"top": 0}])
def test_a_keyword_of_the_wrong_kind_is_refused_by_name(keyword):
    with pytest.raises(dn.DeniableError, match=f"^{next(iter(keyword))} must be"):
        dn.estimate(dn.RandomizedResponse().randomize([True]), **keyword)


def test_candidates_from_an_iterator_reach_every_question(tmp_path):
    questions = "".join(f'[questions.{name}]\ntype = "text"\nmax_length = 3\n' for name in "ab")
    (tmp_path / "s.toml").write_text(f'id = "s"\nepsilon = 8\n{questions}')
    reports = dn.Survey.load(tmp_path / "s.toml").randomize({"a": ["x"] * 50, "b": ["x"] * 50})
    results = dn.estimate(reports, candidates=iter(["x"]))
    assert [results[name].categories for name in "ab"] == [("x",), ("x",)]


def test_reports_and_their_own_tally_are_refused(load, tmp_path):
    survey = load('id = "s"\n[questions.a]\ntype = "yes-no"\nepsilon = 1')
    mechanism, submissions = survey.questions["a"].mechanism, survey.randomize({"a": [True] * 9})
    own, other = submissions["a"], mechanism.randomize([True] * 9)
    tally = mechanism.aggregate(own)
    mechanism.aggregate(own).save("tally")
    both = mechanism.aggregate([other, own]), mechanism.aggregate(other) + tally
    for sources in [(submissions, tally), (own, tally), (own, "tally"), *((own, t) for t in both)]:
        with pytest.raises(ValueError, match="count twice"):
            dn.estimate(*sources)
    dn.write_reports(submissions, "reports")
    with pytest.raises(ValueError, match="count twice"):
        dn.estimate("reports", tally)
    assert dn.estimate(other, tally)["a"].n == 18
    assert dn.estimate(other[:4], mechanism.aggregate(other[4:]))["answer"].n == 9


def test_mixed_rounds_are_told_the_keywords_and_keep_their_names(load):
    survey, memory = load(DAILY), dn.Memory("memory")
    days = [
        survey.randomize({"sales": [True]}, memory=memory, respondents=[0], round=round)
        for round in ("a --top 1", "b")
    ]
    with pytest.raises(ValueError, match=r"'a --top 1', 'b'.*round= or by='round'"):
        dn.estimate(*days)
