import numpy as np
import pandas as pd
import pytest
from analysis.surveys import DICE, answer, assert_covers, counted, people, survey_reports
from scipy import stats

import deniable as dn
from deniable import designs
from deniable.analysis import cheater_detection, crosstab, crosswise_correction, lie_detector

pytestmark = pytest.mark.filterwarnings("error")


def test_two_randomized_questions_invert_both_designs():
    seen = np.array([[400, 150], [250, 200]])
    table = {
        name: np.repeat(np.ravel(codes), seen.ravel())
        for name, codes in zip("ab", np.indices((2, 2)), strict=True)
    }
    result = crosstab(table, "a", "b", DICE, designs.kuk(0.9, 0.2))
    inverse = np.linalg.inv(np.kron([[5 / 6, 1 / 6], [1 / 6, 5 / 6]], [[0.8, 0.1], [0.2, 0.9]]))
    rates = seen.ravel() / 1000
    covariance = inverse @ (np.diag(rates) - np.outer(rates, rates)) @ inverse.T / 999
    assert result.shares.ravel() == pytest.approx(inverse @ rates)
    assert result.standard_errors.ravel() ** 2 == pytest.approx(covariance.diagonal())
    pearson = stats.chi2_contingency(seen, correction=False)
    assert (result.test.statistic, result.test.df) == pytest.approx((pearson.statistic, 1))
    assert result.to_pandas().loc[(True, False), "value"] == result[True, False].value


def test_one_question_may_be_direct_with_any_labels():
    table = people().assign(size=lambda t: pd.cut(t.x, [-9, -1, 1, 9], labels=["S", "M", "L"]))
    result = crosstab(table, "size", "said", column_design=DICE, weights="weight")
    assert (result.rows, result.columns) == (("S", "M", "L"), (False, True))
    overall = dn.analysis.prevalence(table, "said", DICE, weights="weight")
    assert result.shares.sum(axis=0) == pytest.approx(overall.shares)
    assert result.test.p_value < 1e-6
    assert "Test of independence: F(" in repr(result)
    with pytest.raises(dn.DeniableError, match="row_design"):
        crosstab(table, "size", "said")


def test_own_reports_recover_the_true_table(tmp_path):
    reports, truth = survey_reports(tmp_path)
    result = crosstab(reports, "cheated", "job")
    for (cheated, job), cell in result.items():
        true = np.mean((truth["cheated"] == cheated) & (truth["job"] == job))
        assert abs(cell.value - true) < 3.5 * cell.standard_error < 0.06
    assert result.test.df == 2
    assert result.test.p_value < 1e-6
    assert "Simulated" in repr(result)


def test_weighted_cells_cover_and_the_test_keeps_its_level():
    generator, hits = np.random.default_rng(0), []
    for _ in range(300):
        table = {
            name: answer(generator, generator.random(800) < share)
            for name, share in (("a", 0.3), ("b", 0.4))
        }
        result = crosstab(table, "a", "b", DICE, DICE, weights=generator.lognormal(0, 0.6, 800))
        cell = result[True, True]
        hits.append([cell.low <= 0.12 <= cell.high, result.test.p_value > 0.05])
    assert_covers(hits)


def test_the_lie_detector_matches_rrreg():
    arms = [designs.mangat("2/12")] * 564 + [designs.mangat("10/12")] * 692
    result = lie_detector({"said": counted(373, 564) + counted(398, 692)}, "said", arms)
    assert result["prevalence"].value == pytest.approx(0.870695, abs=1e-6)
    assert result["prevalence"].standard_error == pytest.approx(0.041118, abs=1e-4)
    share, honesty = result["prevalence"].value, result["honesty"].value
    assert share * honesty + (1 - share) * 10 / 12 == pytest.approx(373 / 564)


def test_cheater_detection_finds_the_cheaters():
    generator, hits = np.random.default_rng(0), []
    arms = [designs.forced_response(yes=chance, no=0) for chance in (0.25, 0.75)]
    truth = {"honest_yes": 0.2, "honest_no": 0.5, "cheaters": 0.3, "upper_bound": 0.5}
    for _ in range(400):
        kinds = generator.choice(3, (2, 400), p=[0.2, 0.5, 0.3])
        said = [
            answer(generator, k == 0, arm) * (k != 2) for k, arm in zip(kinds, arms, strict=True)
        ]
        result = cheater_detection({"said": np.ravel(said)}, "said", np.repeat(arms, 400))
        hits.append(
            [result[name].low <= share <= result[name].high for name, share in truth.items()]
        )
    assert_covers(hits)


def test_a_compliance_figure_far_outside_keeps_an_interval():
    arms = np.repeat([designs.forced_response(yes=chance, no=0) for chance in (0.25, 0.75)], 400)
    found = [
        cheater_detection({"said": counted(yes, 400) + counted(240, 400)}, "said", arms)
        for yes in range(0, 120, 4)
    ]
    highs = np.array([result["honest_yes"].high for result in found])
    assert highs.min() > 0.02
    assert np.diff(highs).min() >= 0
    assert any("honest_yes is significantly outside" in note for note in found[0].notes)


def test_two_arms_must_differ_usefully():
    table = {"said": counted(30, 100) * 2}
    with pytest.raises(dn.DeniableError, match="two arms"):
        cheater_detection(table, "said", DICE)
    with pytest.raises(dn.DeniableError, match="same ratio"):
        lie_detector(table, "said", np.repeat([designs.kuk(0.8, 0.2), designs.kuk(0.4, 0.1)], 100))


def test_the_crosswise_correction_matches_cwise():
    table = {"said": counted(1427, 2000), "anchor": counted(1541, 2000)}
    result = crosswise_correction(table, "said", "anchor", designs.crosswise(0.15))
    found = [result[name].value for name in ("uncorrected", "prevalence", "attentive")]
    assert found == pytest.approx([0.1950, 0.1054, 0.7729], abs=5e-5)
    with pytest.raises(dn.DeniableError, match="do not show that anyone was attentive"):
        crosswise_correction(table, "said", counted(1010, 2000), designs.crosswise(0.15))


def test_the_crosswise_correction_covers():
    generator, hits = np.random.default_rng(0), []
    main, other = designs.crosswise(0.15), designs.crosswise(0.2)
    for _ in range(400):
        guesses, attentive = generator.integers(0, 2, (2, 2000)), generator.random(2000) < 0.75
        honest = [
            answer(generator, generator.random(2000) < share, design)
            for share, design in ((0.2, main), (0.05, other))
        ]
        table = dict(zip("ab", np.where(attentive, honest, guesses), strict=True))
        result = crosswise_correction(table, "a", "b", main, other, anchor_prevalence=0.05)
        truth = {"prevalence": 0.2, "attentive": 0.75}
        hits.append(
            [result[name].low <= share <= result[name].high for name, share in truth.items()]
        )
    assert_covers(hits)
