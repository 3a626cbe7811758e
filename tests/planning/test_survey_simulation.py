import json
import math
from statistics import fmean

import pandas as pd
import pytest
from support import joint

import deniable as dn
from deniable.bulk.randomness import RandomSource
from deniable.planning.survey_simulation import SurveyRuns
from deniable.results.estimator import Estimator
from deniable.survey.responses import prepare_table

TABLES = [["sex", "job"], ["job", "smokes"]]
PEOPLE = pd.DataFrame(joint.answers(2000))


def true_counts(estimate):
    return [row["true_count"] for row in estimate.to_dict()["estimates"]]


@pytest.mark.parametrize(("ask", "epsilon"), [("all", 3), ("one", 3), ("one", 12)])
def test_measured_error_and_coverage_agree_with_theory(ask, epsilon):
    """At epsilon 12, nearly all the error is in who sent which table."""
    survey = joint.survey(TABLES, ask, epsilon)
    document = dn.simulate(survey, PEOPLE, repeat=120, insecure_seed=1).to_dict()
    entries = document["questions"] | document["tables"]
    pooled = [*survey.member_sizes, *survey.tables]
    assert fmean(entries[name]["accuracy"]["coverage"] for name in pooled) >= 0.94
    for name in pooled:
        accuracy, free = entries[name]["accuracy"], len(entries[name]["estimates"]) - 1
        chance = 1 / math.sqrt(2 * 120 * free)  # The measured error's own relative error.
        assert accuracy["error"] == pytest.approx(accuracy["expected_error"], rel=3.5 * chance)


def test_the_truth_is_the_whole_file_on_the_scale_of_the_estimate():
    results = dn.simulate(joint.survey(TABLES, "one", more=joint.SITE), PEOPLE, insecure_seed=1)
    table, shares = results["sex", "job"], pd.crosstab(PEOPLE.sex, PEOPLE.job, normalize=True)
    assert table.simulated
    assert 600 < table.n < 740
    assert true_counts(table) == pytest.approx(table.n * shares.to_numpy().ravel())
    assert true_counts(results["job"]) == pytest.approx(results["job"].n * shares.sum().to_numpy())
    assert sum(true_counts(results["age"])) == results["age"].n == 2000 - results["job"].n
    assert results["site"].n == 2000


def test_batches_add_up_even_if_some_lack_a_table():
    survey, source = joint.survey(epsilon=20), RandomSource(1)
    runs = SurveyRuns(survey)
    for rows in (PEOPLE[:1], PEOPLE[1:3], PEOPLE[3:]):
        runs = runs.merged(SurveyRuns.of_batch(survey, prepare_table(survey, rows), 2, source))
    results = runs.results(Estimator())
    assert sum(entry["n"] for entry in results.to_dict()["tables"].values()) == 2000
    women = true_counts(results["sex"])[0] / results["sex"].n
    assert women == pytest.approx((PEOPLE.sex == "Female").mean())


def test_too_few_people_for_every_table():
    document = dn.simulate(joint.survey(), PEOPLE[:1], repeat=5, insecure_seed=1).to_dict()
    assert (len(document["questions"]), len(document["tables"])) == (2, 1)
    with pytest.raises(ValueError, match="no answers"):
        dn.simulate(joint.survey(), PEOPLE[:0])


def test_the_command_takes_tables(deniable, tmp_path):
    PEOPLE.to_csv(tmp_path / "people.csv", index=False)
    (tmp_path / "s.toml").write_text(joint.text(TABLES, epsilon=1))
    arguments = ["simulate", tmp_path / "people.csv", "--survey", tmp_path / "s.toml"]
    arguments += ["--repeat", 5, "--insecure-seed", 1, "--format", "json"]
    unbiased, consistent = (
        json.loads(deniable(*arguments, *more).out)["tables"]["job+sex"]
        for more in (["--plot", tmp_path / "plot.svg"], ["--consistent"])
    )
    cells = {tuple(row["category"]): row["true_count"] for row in consistent["estimates"]}
    assert cells[3, "Male"] == len(PEOPLE.query("job == 3 and sex == 'Male'"))
    assert min(row["share"] for row in consistent["estimates"]) >= 0
    assert consistent["accuracy"]["error"] < unbiased["accuracy"]["error"]
    truth = f"true {cells[3, 'Male'] / len(PEOPLE):.1%}"  # Only a heat map writes it out.
    assert truth in (tmp_path / "plot.svg").read_text("utf-8")
