import json

import numpy as np
import pytest
from support import joint
from support.surveys import parse_survey

import deniable as dn

TABLES = [["sex", "job"], ["job", "smokes", "sex"]]
EVERY_TYPE = """
[questions.named]
categories = 5
mechanism = "unary"
[questions.many]
categories = 40
missing = "No answer"
[questions.ticks]
type = "multi"
categories = 9
[questions.again]
type = "yes-no"
permanent_epsilon = 8
[questions.pay]
type = "number"
low = 1
high = 900
scale = "log"
missing = "No answer"
[questions.hours]
type = "number"
low = 0
high = 60
target = "distribution"
[questions.word]
type = "text"
max_length = 6
"""


def figures(document):
    return document["questions"] | document.get("tables", {})


def planned(survey, respondents=10_000):
    return dn.plan(survey, respondents=respondents).to_dict()


@pytest.mark.parametrize(
    ("tables", "more"), [("pairs", joint.SITE), (TABLES, EVERY_TYPE), ([], joint.SITE)]
)
def test_the_other_ask_is_that_of_the_rewritten_file(tmp_path, tables, more):
    plans = []
    for ask in ("all", "one"):
        joint.survey(tables, ask, 5, more).save(tmp_path / "resolved.json")
        plans.append(planned(dn.Survey.load(tmp_path / "resolved.json")))
    assert plans[0]["ask"]["better"] == plans[1]["ask"]["better"] is not None
    for one, other in zip(*(figures(plan).values() for plan in plans), strict=True):
        for key in ("error_all", "error_one"):
            assert one[key] == pytest.approx(other[key], rel=1e-7)


@pytest.mark.parametrize("ask", ["all", "one"])
def test_planned_errors_are_those_of_a_simulation(ask):
    """Each run has new people, whose answers are equally common."""
    survey, n = joint.survey(TABLES, ask, 4), 600
    random, squares = np.random.default_rng(1), {}
    answers = {"sex": ["Female", "Male"], "job": [1, 2, 3, 4], "smokes": [True, False]}
    for seed in range(150):
        table = {name: random.choice(x, n) for name, x in (answers | {"age": [20, 40, 60]}).items()}
        results = dn.estimate(survey.randomize(table, insecure_seed=seed))
        for name in [*survey.questions, *survey.tables]:
            shares = results[name].shares
            squares.setdefault(name, []).append(np.mean((shares - 1 / len(shares)) ** 2))
    for name, row in figures(planned(survey, n)).items():
        assert np.sqrt(np.mean(squares[name])) == pytest.approx(row[f"error_{ask}"], rel=0.15)


@pytest.mark.parametrize("ask", ["all", "one"])
def test_the_margin_is_the_widest_interval_that_comes(ask):
    survey, n = joint.survey(ask=ask, epsilon=3), 40_000
    margins, widest = dn.plan(survey, respondents=n).margins, {}
    for seed, changed in enumerate([(), ("sex",), ("job",), ("sex", "job")]):
        halves = {"sex": ["Female", "Male"], "job": [1, 2], "smokes": [True], "age": [20]}
        table = {name: np.resize(x[: 1 + (name in changed)], n) for name, x in halves.items()}
        results = dn.estimate(survey.randomize(table, insecure_seed=seed))
        for name in ("sex", "job", "job+sex"):
            widest[name] = max(widest.get(name, 0), 1.96 * results[name].standard_errors.max())
    for name, width in widest.items():
        assert 0.9 < width / margins[name] < 1.02


def test_a_margin_sets_the_respondents_for_tables_too():
    margins = dn.plan(joint.survey(), margin=0.02).margins
    assert max(margins, key=margins.get) == "age+job"
    assert margins["age+job"] == pytest.approx(0.02, rel=1e-3)


@pytest.mark.parametrize(
    ("text", "better", "note"),
    [
        (joint.text(ask="all"), "one", 'ask = "one" is better.'),
        (joint.text([], epsilon=18), "all", 'Keep ask = "all".'),
        (joint.text([["sex", "job", "smokes", "age"]], more=joint.SITE), None, "no difference"),
        (
            joint.text([], more="[questions.why]\ncategories=3\nmissing=0\nshow_if={smokes=true}"),
            None,
            "is not allowed here: question 'why': show_if does not go",
        ),
        (joint.text(epsilon=0.002), None, "not allowed here: each report's epsilon must be"),
    ],
)
def test_the_plan_says_which_ask_is_better(deniable, tmp_path, text, better, note):
    (tmp_path / "s.toml").write_text(text)
    arguments = ["plan", tmp_path / "s.toml", "--respondents", 5000]
    assert note in deniable(*arguments).out.replace("\n", " ")
    assert json.loads(deniable(*arguments, "--format", "json").out)["ask"]["better"] == better


def test_many_tables_print_briefly():
    questions = "".join(f"[questions.q{i}]\ncategories = {3 + i // 19}\n" for i in range(20))
    survey = parse_survey(f'id = "x"\nepsilon = 1\ntables = "pairs"\n{questions}')
    plan = dn.plan(survey, respondents=1000)
    assert len(plan.to_dict()["tables"]) == 190
    assert len(repr(plan).splitlines()) < 85
    assert all("q19" in line for line in repr(plan).splitlines() if "+" in line)
    assert "in 190 of 190 tables" in repr(plan)
