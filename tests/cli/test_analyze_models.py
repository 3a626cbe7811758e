"""The models, means and correlations of `deniable analyze`, on each kind of input."""

import csv
import io
import json
import shlex

import numpy as np
import pandas as pd
import pytest
from analysis.surveys import DICE, DICE_TEXT, answer, people

import deniable as dn

COINS = "forced-response:truth=1/2,yes=1/4,no=1/4"
FIVE = "forced-categories:1=0.1,2=0.1,3=0.1,4=0.1,5=0.1"
X = "cov.asset.index + cov.married + I(cov.age/10) + I((cov.age/10)^2) + cov.education + cov.female"


@pytest.fixture
def table():
    """`said` and `also` were randomized. Some rows lack `z`."""
    table, generator = people(600), np.random.default_rng(5)
    trait = generator.random(600) < 0.4
    return table.assign(
        also=answer(generator, trait),
        score=table.x + 2 * trait + generator.normal(size=600),
        z=np.where(np.arange(600) % 7, generator.normal(size=600), np.nan),
        level=generator.integers(1, 6, 600),
    )


@pytest.fixture
def analyze(deniable, table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table.to_csv("answers.csv", index=False)
    return lambda flags, file="answers.csv": deniable("analyze", file, *shlex.split(flags))


def entry(outcome):
    assert outcome.status == 0, outcome.err
    (found,) = json.loads(outcome.out)["questions"].values()
    return found


def rows(outcome):
    assert outcome.status == 0, outcome.err
    return list(csv.DictReader(io.StringIO(outcome.out)))


@pytest.mark.parametrize(
    ("file", "flags", "term", "expected"),
    [
        (
            "nigeria",
            f"--formula 'civic ~ {X} + true(rr.q1)' --design rr.q1={DICE_TEXT}",
            "true(rr.q1)",
            0.406560,
        ),
        ("ordinal", f"--formula 'answer ~ x1 + x2' --model ologit --design {FIVE}", "x1", 0.723359),
        ("clustered", f"--formula answer~x --groups cluster --design {COINS}", "x", 0.892423),
        ("small", f"--formula answer~x --penalty firth --design {COINS}", "x", 1.829606),
    ],
)
def test_published_values(analyze, shared, file, flags, term, expected):
    found = rows(analyze(f"{flags} --format csv", shared / "data" / f"{file}.csv"))
    (row,) = (row for row in found if row["term"] == term)
    assert float(row["coefficient"]) == pytest.approx(expected, abs=1e-5)


def test_two_randomized_columns_share_the_declared_codes(analyze, table):
    formula = "said ~ x + true(also)"
    designs = {"said": DICE, "also": DICE}
    fit = dn.analysis.logit(formula, table, designs, prevalence_model="~ 1", cov="expected")
    table.assign(said=2 - table.said, also=2 - table.also).to_csv("coded.csv", index=False)
    flags = f"--formula '{formula}' --design {DICE_TEXT} --design ALSO={DICE_TEXT} --yes 1 --no 2"
    assert analyze(f"{flags} --prevalence-model 1 --cov expected", "coded.csv").out == f"{fit}\n"


def test_a_missing_code_leaves_a_direct_outcome_alone(analyze):
    flags = f"--formula 'level ~ true(also)' --model ols --design {DICE_TEXT} --missing 5"
    found = entry(analyze(f"{flags} --format json"))
    sigma = found["regression"]["terms"][-1]
    assert (found["n"], sigma["term"], sigma["p_value"]) == (600, "sigma", None)


def test_an_ordered_outcome_may_be_direct(analyze, table):
    fit = dn.analysis.ologit("level ~ x", table, "direct")
    found = rows(analyze("--formula level~x --model ologit --design direct --format csv"))
    assert [float(row["coefficient"]) for row in found] == pytest.approx(fit.params.tolist())


@pytest.mark.parametrize(("against", "df"), [("x", 2), ("0 + x", 3), ("said ~ region + z", 1)])
def test_the_smaller_formula_is_fitted_on_the_same_rows(analyze, table, against, df):
    formulas = "said ~ x + z + region", f"said ~ {against.rpartition('~')[2]}"
    larger, smaller = (dn.analysis.logit(each, table.dropna(), DICE) for each in formulas)
    flags = f"--formula '{formulas[0]}' --design {DICE_TEXT} --against '{against}' --format json"
    test = entry(analyze(flags))["regression"]["lr_test"]
    assert (test["statistic"], test["df"]) == (pytest.approx(2 * (larger.llf - smaller.llf)), df)


def test_dropping_a_trait_tests_only_its_coefficient(analyze, table):
    larger = dn.analysis.ols("score ~ x + true(also)", table, {"also": DICE})
    apart = dn.analysis.ols("score ~ x", table).llf + dn.analysis.logit("also ~ x", table, DICE).llf
    flags = f"--formula 'score ~ x + true(also)' --model ols --design {DICE_TEXT}"
    row = rows(analyze(f"{flags} --against x --format csv"))[0]
    assert float(row["lr_statistic"]) == pytest.approx(2 * (larger.llf - apart))
    assert "chi-square(1)" in analyze(f"{flags} --against 'true(also)'").out


@pytest.mark.parametrize(("more", "label"), [("", "log odds"), ("--predict x", "prevalence")])
def test_a_chart(analyze, tmp_path, more, label):
    outcome = analyze(f"--formula said~x --design {DICE_TEXT} --plot chart.svg {more}")
    assert "Wrote chart.svg" in outcome.err
    assert label in (tmp_path / "chart.svg").read_text()


def test_differences_in_each_format(analyze, table):
    found = dn.analysis.prevalence(table, "said", DICE, by="region").difference("south", "north")
    flags = f"--answer said --design {DICE_TEXT} --by region --differences"
    assert analyze(flags).out.endswith(f"{found.p_value:.4f}\n")
    (pair,) = entry(analyze(f"{flags} --format json"))["differences"]
    assert (pair["group"], pair["minus"], pair["difference"]) == ("south", "north", found.value)
    assert float(rows(analyze(f"{flags} --format csv"))[0]["p_value"]) == found.p_value


def test_a_mean_and_a_correlation(analyze, table):
    means = dn.analysis.mean(table, "level", FIVE, by="region", weights="weight")
    flags = f"--answer level --design {FIVE} --mean --by region --weights weight"
    assert analyze(flags).out == f"{means}\n"
    assert float(rows(analyze(f"{flags} --format csv"))[1]["mean"]) == pytest.approx(
        means["south"].value
    )
    expected = dn.analysis.correlation(table, "also", "score", DICE)
    outcome = analyze(f"--answer also --design {DICE_TEXT} --correlate score --format csv")
    assert float(rows(outcome)[0]["correlation"]) == pytest.approx(expected.value)
    assert "'score' has no design" in outcome.err


def test_an_ordered_design_reads_statas_labels(analyze, table):
    words = ["never", "once", "often"]
    table.assign(level=pd.Categorical.from_codes(table.level % 3, words)).to_stata("answers.dta")
    table.assign(level=np.take(words, table.level % 3)).to_csv("words.csv")
    flags = "--answer level --design forced-categories:never=0.1,once=0.1,often=0.1"
    assert analyze(flags, "answers.dta").out == analyze(flags, "words.csv").out != ""


def test_a_diverging_fit_offers_the_flag(analyze):
    pd.DataFrame({"said": [0] * 95 + [1] * 5}).to_csv("rare.csv", index=False)
    assert "use --penalty firth." in analyze(f"--formula said~1 --design {COINS}", "rare.csv").err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--model ols", "--model is for a regression"),
        ("--differences", "Add --by"),
        ("--correlate x --by region", "--correlate does not go with --by"),
        ("--mean --population 1000", "does not go with --population"),
        ("--by weight --differences", "--differences makes 1 to 1,000"),
        ("--design sad=direct", "--design names 'sad'"),
        ("--design said=direct", "Two designs are given for one column"),
        ("--formula x --mean", "--formula does not go with --mean"),
        ("--formula x --model probit", "ologit"),
        ("--formula x --model ols", "Use --model logit"),
        ("--formula x --model ologit --penalty firth", "only for --model logit"),
        ("--formula x --groups village --weights weight", "--groups does not go with --weights"),
        ("--formula x --against 1 --penalty firth", "--against does not go with --penalty"),
        ("--formula x --against z", "'z' is not in --formula"),
        ("--formula x --against x", "--against must leave out a term"),
        ("--formula x --prevalence-model x", "--prevalence-model is for a true() term"),
        ("--formula x --cov opg --weights weight", "use --cov robust"),
        ("--formula true(also)", "--design also="),
        ("--formula x --predict x", "Add --plot"),
        ("--formula x --plot a.png --predict z", "--predict must be"),
        ("--formula x --plot answers.csv", "never overwritten"),
    ],
)
def test_flags_that_do_not_go_together(analyze, tmp_path, flags, message):
    outcome = analyze(f"--answer said --design {DICE_TEXT} {flags}")
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert [path.name for path in tmp_path.iterdir()] == ["answers.csv"]
