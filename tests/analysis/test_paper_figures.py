"""Correlations, means, shares among those who answered, and p-values of comparisons."""

import numpy as np
import pandas as pd
import pytest
from analysis.surveys import DICE, counted, people
from scipy import stats
from statsmodels.formula.api import wls

import deniable as dn
from deniable.analysis import correlation, crosstab, mean, prevalence

SURVEY = """
id = "work"
ask = "{ask}"
[questions.tired]
type = "yes-no"
epsilon = 2
[questions.scale]
categories = [1, 2, 5]
missing = "No answer"
mechanism = "unary"
epsilon = 4
[questions.hours]
type = "number"
low = 0
high = 80
missing = "No answer"
epsilon = 3
[questions.pay]
type = "number"
low = 1
high = 1000
scale = "log"
epsilon = 3
[questions.team]
categories = ["a", "b"]
protect = false
"""


def collected(folder, ask="all", n=20_000):
    """Team b works longer and skips more. Among those who answer, the scale is alike in both."""
    generator = np.random.default_rng(2)
    is_b, level = generator.random(n) < 0.4, generator.normal(size=n)
    skips = generator.random(n) < np.where(is_b, 0.5, 0.1)
    truth = pd.DataFrame(
        {
            "tired": level + generator.normal(size=n) > 0.5,
            "scale": np.where(skips, np.nan, np.array([1, 2, 5])[np.digitize(level, [-1, 0.5])]),
            "hours": np.where(skips, np.nan, (30 + 10 * is_b + 5 * level).clip(0, 80)),
            "pay": np.exp(3 + level / 2),
            "team": np.where(is_b, "b", "a"),
        }
    )
    (path := folder / "survey.toml").write_text(SURVEY.format(ask=ask))
    return dn.Survey.load(path).randomize(truth, insecure_seed=1), truth


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return collected(tmp_path_factory.mktemp("work"))


def assert_near(figure, truth, most_error):
    value = getattr(figure, "value", None) or figure.share
    assert abs(value - truth) < 3.5 * figure.standard_error < 3.5 * most_error
    assert figure.high - figure.low == pytest.approx(3.92 * figure.standard_error, rel=0.1)


def test_correlations_match_the_reference(shared):
    nigeria = pd.read_csv(shared / "data/nigeria.csv").dropna()
    found = correlation(nigeria, "rr.q1", "cov.asset.index", DICE)
    assert (found.value, found.n) == (pytest.approx(0.077211, abs=1e-6), 2423)
    designs = [dn.designs.unrelated_question(0.5, prevalence=x) for x in (1 / 10, 1 / 12)]
    found = correlation(pd.read_csv(shared / "data/horvitz.csv"), "bullying", "sex", *designs)
    assert found.value == pytest.approx(0.743733, abs=1e-6)


def test_with_no_noise_a_correlation_is_pearsons_with_the_jackknifes_error():
    table = people(400)
    found = correlation(table, "said", "x", "direct")
    assert found.value == pytest.approx(stats.pearsonr(table.said, table.x)[0])
    assert (found.p_value < 0.05) == (found.low > 0)
    covariance = np.cov(table.said, table.x, aweights=table.weight)
    found = correlation(table, "said", "x", "direct", weights="weight", clusters="village")
    assert found.value == pytest.approx(covariance[0, 1] / np.sqrt(np.diag(covariance).prod()))
    rests = [table[table.village != village] for village in range(40)]
    others = [correlation(x, "said", "x", "direct", weights="weight").value for x in rests]
    assert found.standard_error == pytest.approx(np.sqrt(39 * np.var(others)), rel=0.05)
    assert found.test.df_denominator == 39


def test_a_correlation_of_reports_is_among_those_who_gave_both(work):
    reports, truth = work
    found = correlation(reports, "tired", "scale")
    assert_near(found, truth.tired.corr(truth.scale), 0.03)
    assert "'No answer'" in repr(found)
    assert "Simulated" in repr(found)
    assert "count as 1, 2" in repr(correlation(reports, "tired", "team"))


def test_a_correlation_under_a_matrix():
    design = dn.designs.matrix([[0.7, 0.2, 0.1], [0.2, 0.5, 0.3], [0.05, 0.15, 0.8]], [0, 1, 4])
    table = people(20_000)
    truth = np.array([0, 1, 4])[np.digitize(table.x, [0, 1])]
    table["said"] = design.randomize(truth, insecure_seed=0).decode()
    assert_near(correlation(table, "said", "x", design), np.corrcoef(truth, table.x)[0, 1], 0.02)


def test_refusals(work):
    reports, _ = work
    for call, message in [
        (lambda: correlation(reports, "tired", "hours"), "not its spread"),
        (lambda: correlation(reports, "scale.1", "scale"), "one question"),
        (lambda: correlation({"a": [0] * 9, "b": range(9)}, "a", "b", DICE), "seen to vary"),
        (lambda: correlation({"a": [0, 1], "b": [1, np.inf]}, "a", "b", DICE), "infinite"),
        (lambda: mean(reports, "team"), "not numbers"),
        (lambda: mean(reports, "hours", dn.Numeric(0, 1, epsilon=1)), "carry their own"),
        (lambda: mean({"x": [None, None]}, "x"), "no answers"),
        (lambda: prevalence(reports, "scale.1", answered=True), "whole question"),
    ]:
        with pytest.raises(dn.DeniableError, match=message):
            call()


@pytest.mark.parametrize("ask", ["all", "one"])
def test_a_mean_of_reports_is_the_estimates(ask, tmp_path):
    reports, _ = collected(tmp_path, ask, n=3000)
    results = dn.estimate(reports)
    assert mean(reports, "hours").value == pytest.approx(results["hours"].mean)
    assert mean(reports, "pay").value == pytest.approx(results["pay"].geometric_mean)


def test_means_by_group_in_reports_and_in_their_table(work):
    reports, truth = work
    groups, true = mean(reports, "hours", by="team"), truth.groupby("team").hours.mean()
    assert_near(groups["b"], true["b"], 1)
    assert_near(groups.difference("b", "a"), true["b"] - true["a"], 1)
    assert max(groups.test.p_value, groups.difference("b", "a").p_value) < 1e-6
    assert "%" not in repr(groups).splitlines()[2]
    design = reports.survey.questions["hours"].mechanism
    again = mean(reports.to_pandas(), "hours", design, by="team")
    pd.testing.assert_frame_equal(again.to_pandas(), groups.to_pandas())
    scale = mean(reports, "scale", by="team")
    assert_near(scale["b"], truth.scale.mean(), 0.1)
    assert scale.test.p_value > 0.01


def test_with_no_noise_means_are_weighted_least_squares():
    table = people(600)
    groups = mean(table, "x", by="region", weights="weight", clusters="village")
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": table.village}, "use_t": True}
    fit = wls("x ~ region", table, weights=table.weight).fit(**clustered)
    gap = groups.difference("south", "north")
    assert [groups["north"].value, gap.value] == pytest.approx(fit.params.tolist())
    assert gap.standard_error == pytest.approx(fit.bse.iloc[1], rel=0.002)
    assert [gap.p_value, groups.test.p_value] == pytest.approx([fit.pvalues.iloc[1]] * 2, abs=0.02)


def test_a_mean_of_few_or_equal_answers_is_not_taken_for_certain():
    found = mean({"x": [1.0, 2.0, 3.0], "by": list("aab")}, "x", by="by")["b"]
    assert (found.value, found.low, found.high) == (3, -np.inf, np.inf)
    assert mean({"x": [0] * 50}, "x", "direct").high > 0.03


def test_shares_among_those_who_answered(work):
    reports, truth = work
    found, everyone = prevalence(reports, "scale", answered=True), prevalence(reports, "scale")
    assert found.categories == (1, 2, 5)
    assert found.shares == pytest.approx(everyone.shares[:3] / (1 - everyone.shares[3]))
    assert_near(found[5], (truth.scale.dropna() == 5).mean(), 0.01)
    assert "those who answered" in repr(found)
    groups = prevalence(reports, "scale", by="team", answered=True)
    assert groups.test.p_value > 0.01 > prevalence(reports, "scale", by="team").test.p_value
    assert_near(groups.difference("a", "b", 5), 0, 0.02)
    with pytest.raises(dn.DeniableError, match="no category 'No answer'"):
        groups.difference("a", "b", "No answer")
    assert prevalence(reports, "tired", answered=True).interval == "exact"


def test_answered_shares_in_a_census_have_only_the_error_of_the_noise():
    design = dn.RandomizedResponse(["a", "b"], epsilon=1.5, missing="None")
    truth = np.repeat(["a", "b", "None"], [500, 100, 400])
    said = design.randomize(np.tile(truth, 150), insecure_seed=0).decode().reshape(150, -1)
    rows = [prevalence({"x": x}, "x", design, answered=True, population=1000)["a"] for x in said]
    spread = np.std([row.share for row in rows])
    assert np.mean([row.standard_error for row in rows]) == pytest.approx(spread, rel=0.15)


def test_where_almost_no_one_answered_any_share_is_possible():
    design = dn.RandomizedResponse(["a", "b"], epsilon=1, missing="None")
    for said in (["None"] * 9, ["None"] * 5 + ["a"] * 4):
        found = prevalence({"x": said}, "x", design, answered=True)
        assert (found.low.tolist(), found.high.tolist()) == ([0, 0], [1, 1])


def test_the_p_value_of_a_difference_agrees_with_its_interval():
    def gap(yes, **options):
        table = {"said": counted(yes, 1000) + counted(400, 1000), "by": [0] * 1000 + [1] * 1000}
        return prevalence(table, "said", DICE, by="by", **options).difference(0, 1)

    gaps = [gap(yes) for yes in range(438, 452)]
    assert [each.p_value < 0.05 for each in gaps] == [each.low > 0 for each in gaps]
    assert gaps[0].low < 0 < gaps[-1].low
    corrected = stats.chi2_contingency([[450, 550], [400, 600]]).pvalue
    assert gap(450).p_value == gap(450, confidence=0.5).p_value == pytest.approx(corrected, rel=0.1)


def test_a_crosstab_that_is_mostly_noise_says_so():
    def is_flagged(n, first, second):
        truth = np.random.default_rng(0).integers(0, 5, (2, n))
        designs = [dn.RandomizedResponse(5, epsilon=x) for x in (first, second)]
        said = [d.randomize(x, insecure_seed=x[0]) for d, x in zip(designs, truth, strict=True)]
        table = {"a": said[0].decode(), "b": said[1].decode()}
        return any("`tables`" in note for note in crosstab(table, "a", "b", *designs).notes)

    assert is_flagged(3000, 0.5, 0.5)
    assert not is_flagged(3000, 3, 3)
    assert not is_flagged(30, 15, 15)  # Few people, and no noise.


def test_a_member_of_a_joint_table_is_pointed_to_estimate(tmp_path):
    questions = "".join(f'[questions.{name}]\ntype = "yes-no"\n' for name in "abc")
    (path := tmp_path / "s.toml").write_text(
        f'id = "s"\nepsilon = 2\ntables = [["a", "b"]]\n{questions}'
    )
    reports = dn.Survey.load(path).randomize({name: [True, False] for name in "abc"})
    assert prevalence(reports, "c").n == 2
    with pytest.raises(dn.DeniableError, match=r"joint table.*dn\.estimate"):
        crosstab(reports, "a", "b")
