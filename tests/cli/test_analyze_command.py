import csv
import io
import json

import pandas as pd
import pytest
from analysis.surveys import DICE, DICE_TEXT, SURVEY, counted, people

import deniable as dn

BASE = ("--answer", "said", "--design", DICE_TEXT)


@pytest.fixture
def table():
    return people(600)


@pytest.fixture
def path(table, tmp_path):
    table.to_csv(tmp_path / "answers.csv", index=False)
    return tmp_path / "answers.csv"


def entry(outcome, name="said"):
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)["questions"][name]


def test_the_json_is_the_librarys_estimate(deniable, table, path):
    sampling = {"weights": "weight", "strata": "region", "clusters": "village"}
    flags = [f"--{name}={value}" for name, value in sampling.items()]
    outcome = deniable("analyze", path, *BASE, *flags, "--population=10,000", "--format=json")
    expected = dn.analysis.prevalence(table, "said", DICE, population=10_000, **sampling)
    assert entry(outcome)["estimates"] == [
        pytest.approx(row) for row in expected.to_dict()["estimates"]
    ]
    assert set(json.loads(outcome.out)) == {"simulated", "confidence", "interval", "questions"}


def test_groups_in_each_format(deniable, table, path):
    groups = dn.analysis.prevalence(table, "said", DICE, by="region")
    arguments = ("analyze", path, *BASE, "--by", "region")
    assert deniable(*arguments).out == f"{groups}\n"
    found = entry(deniable(*arguments, "--format=json"))
    assert found["groups"]["south"] == groups["south"].to_dict()
    assert (found["n"], found["test"]["p_value"]) == (600, groups.test.p_value)
    rows = list(csv.DictReader(io.StringIO(deniable(*arguments, "--format=csv").out)))
    assert [row["group"] for row in rows] == ["", "", "north", "north", "south", "south"]


@pytest.mark.parametrize("formula", ["said ~ x + region", "~ x + region", "x + region"])
def test_a_regression_in_each_format(deniable, table, path, formula):
    fit = dn.analysis.logit("said ~ x + region", table, DICE, cov="opg")
    arguments = ("analyze", path, *BASE, "--formula", formula, "--cov=opg")
    terms = entry(deniable(*arguments, "--format=json"))["regression"]["terms"]
    assert {row["term"]: row["standard_error"] for row in terms} == pytest.approx(dict(fit.bse))
    assert deniable(*arguments).out == f"{fit}\n"
    assert deniable(*arguments, "--format=csv").out.startswith("term,coefficient,standard_error")


@pytest.mark.parametrize("kind", ["semicolons.csv", "xlsx", "parquet", "dta"])
def test_other_kinds_of_file_give_the_same_fit(deniable, table, path, kind):
    other = path.with_suffix(f".{kind}")
    worded = table.assign(said=pd.Categorical(table.said.map({0: "No", 1: "Yes"})))
    if kind == "semicolons.csv":
        worded.to_csv(other, sep=";", decimal=",", index=False)
    else:
        {"xlsx": worded.to_excel, "parquet": worded.to_parquet, "dta": worded.to_stata}[kind](other)
    options = (*BASE, "--formula=x + region", "--weights=weight")
    assert deniable("analyze", other, *options).out == deniable("analyze", path, *options).out != ""


def test_arms_and_codes(deniable, tmp_path):
    path = tmp_path / "arms.csv"
    said = [2 - yes for yes in counted(220, 600) + counted(60, 600)]
    pd.DataFrame({"said": [*said, 9], "form": ["A"] * 600 + ["B"] * 601}).to_csv(path, index=False)
    arguments = ["analyze", path, "--answer=said", "--arm=form", "--by=form", "--format=json"]
    arguments += [f"--design=A={DICE_TEXT}", "--design=B=direct"]
    assert "coded 1/2" in deniable(*arguments).err
    assert "line 1202, column 'said' ('9')" in deniable(*arguments, "--yes=1", "--no=2").err
    groups = entry(deniable(*arguments, "--yes=1", "--no=2", "--missing=9"))["groups"]
    assert [groups[arm]["estimates"][1]["share"] for arm in "AB"] == pytest.approx([0.3, 0.1])
    assert groups["B"]["epsilon"] is None


def test_a_report_file_needs_no_design(deniable, table, tmp_path):
    survey, answers, reports = (tmp_path / name for name in ("s.toml", "a.csv", "r.parquet"))
    survey.write_text(SURVEY.format(ask="all").split("[questions.job]")[0])
    pd.concat([table] * 3).rename(columns={"said": "cheated"}).to_csv(answers, index=False)
    keep = ("--keep=x", "--keep=region")
    assert deniable("randomize", answers, "--survey", survey, "-o", reports, *keep).status == 0
    counted = entry(deniable("estimate", reports, "--by=region", "--format=json"), "cheated")
    arguments = ("analyze", reports, "--answer=cheated", "--format=json")
    analysed = entry(deniable(*arguments, "--by=region"), "cheated")
    assert analysed["groups"] == counted["groups"]
    fit = entry(deniable(*arguments, "--formula=x"), "cheated")["regression"]
    assert [row["term"] for row in fit["terms"]] == ["Intercept", "x"]


def test_an_impossible_rate_is_warned_of_on_standard_error(deniable, tmp_path):
    path = tmp_path / "low.csv"
    pd.DataFrame({"said": counted(20, 500)}).to_csv(path, index=False)
    outcome = deniable("analyze", path, *BASE)
    assert outcome.status == 0
    assert "Warning: The 'yes' rate of 'said' is 4.0%" in outcome.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((*BASE, "--weights=x"), "answers.csv, line 3, column 'x' ('-0.13"),
        ((*BASE, "--by=regin"), "Did you mean 'region'"),
        ((*BASE, "--formula=x + I(2*x)"), "collinear"),
        ((*BASE, "--formula=x +* 1"), "Cannot use the formula"),
        ((*BASE, "--formula=x ~ weight"), "the formula is about 'x'"),
        ((*BASE, "--formula=x", "--by=region"), "does not go with"),
        ((*BASE, "--cov=opg"), "Add --formula"),
        ((*BASE, "--yes=1"), "both --yes and --no"),
        ((*BASE, "--yes=1", "--no=1.0"), "different codes"),
        ((*BASE, "--yes=1", "--no=2"), "('0'): the answer is neither"),
        ((*BASE, "--design=direct"), "--arm"),
        ((*BASE, "--answer=x"), "--answer takes one value"),
        ((*BASE, "--round=1"), "is a table"),
        (("--answer=said", "--arm=region", "--design=east=direct"), "No row has the arm 'east'"),
        (("--answer=said", "--arm=region", "--design=north=direct"), "answer but no design"),
        (("--answer=said", "--design=warner:p=1/2"), "p = q"),
        (("--answer=said",), "Say how 'said' was randomized"),
        (("--design=direct",), "--answer COLUMN"),
    ],
)
def test_bad_input_exits_with_its_cause(deniable, path, arguments, message):
    outcome = deniable("analyze", path, *arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
