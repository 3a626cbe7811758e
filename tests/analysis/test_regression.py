import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from analysis.surveys import DICE, answer, assert_covers, counted, people, survey_reports
from scipy.special import expit

import deniable as dn
from deniable.analysis import logit
from deniable.analysis.models import search, structure

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
DIRECT = dn.designs.direct()
FORMULA = "said ~ x + region"

NIGERIA = np.array(
    [
        [-0.34017, 0.50856, 0.49292],
        [0.07896, 0.04136, 0.04042],
        [-0.26743, 0.25451, 0.24137],
        [-0.35283, 0.26423, 0.26368],
        [0.04099, 0.02603, 0.02713],
        [-0.00691, 0.04558, 0.04466],
        [-0.55439, 0.16244, 0.16268],
    ]
)


@pytest.mark.parametrize(("cov", "column"), [("opg", 1), ("hessian", 2)])
def test_nigeria_matches_rr(shared, cov, column):
    fit = logit(
        "rr.q1 ~ cov.asset.index + cov.married + I(cov.age/10) + I((cov.age/10)^2) "
        "+ cov.education + cov.female",
        pd.read_csv(shared / "data" / "nigeria.csv"),
        DICE,
        cov=cov,
    )
    assert (fit.nobs, fit.llf) == (2423, pytest.approx(-1540.1179, abs=1e-4))
    assert fit.params.to_numpy() == pytest.approx(NIGERIA[:, 0], abs=1e-4)
    assert fit.bse.to_numpy() == pytest.approx(NIGERIA[:, column], abs=1e-4)
    assert fit.params.index[1] == "cov.asset.index"


@pytest.mark.parametrize("kind", ["hessian", "robust", "clusters"])
def test_with_no_noise_it_is_statsmodels_logit(kind):
    table = people(design=DIRECT)
    mine, theirs = {
        "hessian": ({}, {}),
        "robust": ({"cov": "robust"}, {"cov_type": "HC0"}),
        "clusters": (
            {"clusters": "village"},
            {"cov_type": "cluster", "cov_kwds": {"groups": table.village}},
        ),
    }[kind]
    fit = logit("said ~ x * region", table, DIRECT, **mine)
    plain = smf.logit("said ~ x * region", table).fit(disp=0, **theirs)
    pd.testing.assert_series_equal(fit.params, plain.params, atol=1e-9)
    pd.testing.assert_frame_equal(fit.cov_params(), plain.cov_params(), atol=1e-10)
    assert (fit.llf, fit.aic, fit.bic) == pytest.approx((plain.llf, plain.aic, plain.bic))
    pd.testing.assert_series_equal(fit.predict(table[5:9]), plain.predict(table[5:9]))
    pd.testing.assert_series_equal(fit.fittedvalues, plain.fittedvalues)
    assert fit.get_margeff().margeff_se == pytest.approx(plain.get_margeff().margeff_se)
    if kind != "clusters":  # There the intervals use Student's t.
        frames = [each.get_prediction(table[:4]).summary_frame() for each in (fit, plain)]
        assert frames[0].to_numpy() == pytest.approx(frames[1].to_numpy())


@pytest.mark.parametrize("factor", ["C(band)", "C(band, Sum)", "0 + C(band)"])
def test_terms_and_pairs_are_tested_as_statsmodels_tests_them(factor):
    table = people(design=DIRECT).assign(band=lambda table: table.village % 4)
    formula = f"said ~ {factor} + region + x + x:region"
    fit, plain = logit(formula, table, DIRECT), smf.logit(formula, table).fit(disp=0)
    for options in ({}, {"skip_single": True, "combine_terms": ["region"]}):
        mine, theirs = (each.wald_test_terms(scalar=True, **options) for each in (fit, plain))
        pd.testing.assert_frame_equal(mine.table.astype(float), theirs.table.astype(float))
    mine, theirs = (each.t_test_pairwise(factor.removeprefix("0 + ")) for each in (fit, plain))
    pd.testing.assert_frame_equal(mine.result_frame, theirs.result_frame)
    mine, theirs = (each.get_margeff(dummy=True) for each in (fit, plain))
    assert mine.summary_frame().to_numpy() == pytest.approx(theirs.summary_frame().to_numpy())
    with pytest.raises(dn.DeniableError, match=r"not a main effect.*'region'"):
        fit.t_test_pairwise("x")


def test_a_cluster_with_no_complete_row_still_counts():
    table = people()
    gone = table.village < 10
    fewer = logit(FORMULA, table[~gone], DICE, clusters="village")
    fit = logit(FORMULA, table.assign(x=table.x.mask(gone)), DICE, clusters="village")
    assert (fit.bse / fewer.bse).to_numpy() ** 2 == pytest.approx((40 / 39) / (30 / 29))
    assert fit.wald_test_terms().table.df_denom.tolist() == [29] * 3


def test_weights_match_a_weighted_glm():
    table = people(design=DIRECT)
    fit = logit(FORMULA, table, DIRECT, weights="weight")
    model = smf.glm(FORMULA, table, family=sm.families.Binomial(), var_weights=table.weight)
    plain = model.fit()
    scores, bread = model.score_obs(plain.params), plain.cov_params().to_numpy()
    assert fit.params.to_numpy() == pytest.approx(plain.params.to_numpy())
    sandwich = bread @ scores.T @ scores @ bread * 2000 / 1997
    assert fit.cov_params().to_numpy() == pytest.approx(sandwich, rel=1e-4)
    assert fit.cov_type == "robust"
    with pytest.raises(dn.DeniableError, match="marginal_effects"):
        fit.get_margeff()


def test_one_factor_reproduces_prevalence_by_group_even_with_arms():
    table = people(design=dn.designs.crosswise(0.2))
    table["said"] = table.said.where(table.region == "north", people(seed=1).said)
    arms = table.region.map({"north": dn.designs.crosswise(0.2), "south": DICE})
    groups = dn.analysis.prevalence(table, "said", arms, by="region", weights="weight")
    fit = logit("said ~ region", table, arms, weights="weight")
    shares = [estimate[True].share for estimate in groups.values()]
    assert fit.predict({"region": ["north", "south"]}).tolist() == pytest.approx(shares)
    effect, gap = fit.marginal_effects().loc["region[T.south]"], groups.difference("south", "north")
    assert (effect.effect, effect.standard_error) == pytest.approx(
        (gap.value, gap.standard_error), rel=1e-3
    )
    average = fit.get_prediction(average=True).summary_frame().predicted.item()
    assert average == pytest.approx(np.average(fit.predict(), weights=table.weight))


def test_marginal_effects_go_through_every_term():
    table = people()
    fit = logit("said ~ x + I(x^2)", table, DICE)
    share, (_, linear, square) = fit.predict(), fit.params
    expected = np.mean(share * (1 - share) * (linear + 2 * square * table.x))
    assert fit.marginal_effects().effect.to_dict() == {"x": pytest.approx(expected)}
    fit = logit("said ~ x", table, DICE)
    errors = fit.marginal_effects().standard_error.to_numpy()
    assert errors == pytest.approx(fit.get_margeff().margeff_se)
    fit = logit("said ~ x", table, DICE, clusters=table.village % 11)
    theirs = fit.get_margeff().summary_frame().iloc[0, [4, 5, 3]].tolist()
    own = fit.marginal_effects().loc["x", ["low", "high", "p_value"]].tolist()
    assert theirs == pytest.approx(own, rel=1e-4)


@pytest.mark.parametrize("is_complex", [False, True])
def test_intervals_cover(is_complex, monkeypatch):
    monkeypatch.setattr(structure, "_SMALL", 0)  # One start, as for a large sample, is quicker.
    generator, hits, n = np.random.default_rng(0), [], 1500
    village = np.arange(n) // 25
    for _ in range(200):
        x = generator.normal(size=60)[village] if is_complex else generator.normal(size=n)
        # Neighbours often share one draw, which keeps each person's own chance as it is.
        shared = is_complex & (generator.random(n) < 0.5)
        draws = np.where(shared, generator.random(60)[village], generator.random(n))
        table = {"said": answer(generator, draws < expit(-0.5 + 0.8 * x)), "x": x}
        options = {"weights": generator.uniform(1, 4, n), "clusters": village}
        fit = logit("said ~ x", table, DICE, **options if is_complex else {})
        low, high = fit.conf_int().to_numpy().T
        predicted = fit.get_prediction({"x": [1]}).conf_int()[0]
        truth = np.array([-0.5, 0.8])
        hits.append([*(low <= truth) & (truth <= high), predicted[0] <= expit(0.3) <= predicted[1]])
    assert_covers(hits, most=0.99)


def test_r_spellings_and_awkward_names():
    table = people().assign(band=lambda table: table.village % 3)
    expected = logit("said ~ x + I(x**2) + np.log(weight) + C(band)", table, DICE).params
    names = {"said": "rr.q1", "x": "cov.x", "weight": "body weight (kg)", "band": "C"}
    formula = "rr.q1 ~ cov.x + I(cov.x^2) + log(`body weight (kg)`) + factor(C)"
    fit = logit(formula, table.rename(columns=names).astype(str), DICE)
    assert fit.params.to_numpy() == pytest.approx(expected.to_numpy())
    assert {"factor(C)[T.2]", "log(body weight (kg))"} < set(fit.params.index)


def test_scale_and_outliers_do_not_matter():
    table = people()
    expected = logit("said ~ x", table, DICE)
    shifted = logit("said ~ I(1e9 + 1e6 * x)", table, DICE)
    assert shifted.llf == pytest.approx(expected.llf)
    assert shifted.tvalues.iloc[1] == pytest.approx(expected.tvalues["x"])
    table.loc[0, ["x", "said"]] = 1e6, 1
    assert logit("said ~ x", table, DICE).params["x"] == pytest.approx(0.8, abs=0.2)


def test_missing_rows_are_counted_and_keep_their_labels():
    table = people(500).set_index(np.arange(500) + 100)
    table.loc[100, "said"], table.loc[101:102, "x"] = None, None
    fit = pickle.loads(pickle.dumps(logit(FORMULA, table, DICE)))
    assert (fit.nobs, fit.predict().index[0]) == (497, 103)
    assert "1 row with 'said' missing" in repr(fit)
    assert "2 rows with 'x' missing" in str(fit.summary())
    assert fit.predict(table[:4]).isna().tolist() == [False, True, True, False]
    with pytest.raises(dn.DeniableError, match="no row with this value"):
        fit.predict({"x": 0, "region": "east"})


def test_a_term_that_depends_on_other_rows_is_not_extended_to_new_ones():
    table = people(500)
    with pytest.raises(dn.DeniableError, match="depends on other rows"):
        logit("said ~ I(x - x.mean())", table, DICE).predict(table[:3])
    fit = logit("said ~ center(x)", table, DICE)
    assert fit.predict(table[:3]).tolist() == pytest.approx(fit.predict()[:3].tolist())


def test_own_reports(tmp_path):
    reports, _ = survey_reports(tmp_path)
    for name in ("cheated", "job.Sales", "drugs.tea"):
        fit = logit(f"{name} ~ band", reports)
        old = dn.analysis.prevalence(reports, name, by="band")["old"][True].share
        assert fit.predict({"band": "old"}).item() == pytest.approx(old)
    assert "Simulated" in repr(fit)
    with pytest.raises(dn.DeniableError, match="'job' was randomized"):
        logit("cheated ~ job", reports)
    with pytest.raises(dn.DeniableError, match=r"job\.Sales"):
        logit("job ~ band", reports)


def two_groups(yes, n):
    return {"said": counted(400, 1000) + counted(yes, n), "group": ["a"] * 1000 + ["b"] * n}


@pytest.mark.parametrize(("yes", "end"), [(5, 0), (10, 0), (50, 1), (58, 1)])
def test_a_maximum_at_the_boundary_is_refused(yes, end):
    message = rf"boundary.* 60 rows .* runs to {end} and the coefficients of 'group\[T.b\]' grow"
    with pytest.raises(dn.DeniableError, match=message):
        logit("said ~ group", two_groups(yes, 60), DICE)


def test_a_maximum_near_the_boundary_is_found_and_warned_of():
    with pytest.warns(UserWarning, match="nearly flat: for 59 rows"):
        fit = logit("said ~ group", two_groups(10, 59), DICE)
    assert fit.predict({"group": "b"}).item() == pytest.approx((10 / 59 - 1 / 6) * 1.5)


@pytest.mark.parametrize("design", [DIRECT, DICE, dn.designs.mangat(0.7)], ids=repr)
def test_separation_is_refused(design):
    table = people(300).assign(said=lambda table: table.x > 0)
    with pytest.raises(dn.DeniableError, match="separation"):
        logit(FORMULA, table, design)


def test_the_highest_of_several_peaks_is_found(monkeypatch):
    generator = np.random.default_rng(187)
    x = generator.lognormal(size=100)
    table = {"said": answer(generator, generator.random(100) < expit(0.3 * x - 1)), "x": x}
    best = logit("said ~ x", table, DICE)
    grid = np.stack(np.meshgrid(np.linspace(-6, 6, 61), np.linspace(-6, 6, 61)), -1).reshape(-1, 2)
    chances = 1 / 6 + 2 / 3 * expit(grid[:, :1] + grid[:, 1:] * table["x"])
    assert best.llf >= np.log(np.where(table["said"], chances, 1 - chances)).sum(axis=1).max()
    monkeypatch.setattr(structure, "_SMALL", 0)
    with pytest.warns(UserWarning, match="nearly flat"):
        assert logit("said ~ x", table, DICE).llf < best.llf - 2


def test_a_fit_that_does_not_converge_is_refused(monkeypatch):
    monkeypatch.setattr(search, "_MOST_STEPS", 2)
    with pytest.raises(dn.DeniableError, match="did not converge in 2 steps"):
        logit(FORMULA, people(), DICE)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("said ~ x + weight + I(2*x + 1)", {}, r"collinear: .* from 'Intercept', 'x', so"),
        ("said ~ I(0 * x)", {}, "0 in every row"),
        ("coded ~ x", {}, "coded 1/2"),
        (FORMULA, {"weights": "x"}, "weight is negative"),
        (FORMULA, {"weights": "weight", "cov": "opg"}, "simple random sample"),
        (FORMULA, {"cov": "HC3"}, "'hessian', 'opg', 'robust'"),
        ("said ~ regoin", {}, "Did you mean 'region'"),
        ("said ~ x +", {}, "Cannot use the formula"),
        ("said ~ (x", {}, "Unmatched"),
        ("said ~ lg(x)", {}, "'lg' is not defined"),
        ("said ~ log(region)", {}, "Cannot use the formula"),
        ("said ~ log(x)", {}, r"'log\(x\)' is infinite or undefined"),
        ("said ~ .", {}, "Name the terms"),
        ("said ~ 0", {}, "no terms"),
        ("said ~ said", {}, "both sides"),
        ("x + region", {}, "then ~"),
        ("said ~ C(x)", {}, "it has 300"),
        ("said ~ typo", {}, "position 7: the value is not a number"),
    ],
)
def test_bad_models_are_explained(formula, options, message):
    table = people(300).assign(coded=lambda t: t.said + 1, typo=lambda t: t.village.astype(str))
    table.loc[7, "typo"] = "unknown"
    with pytest.raises(dn.DeniableError, match=message):
        logit(formula, table, DICE, **options)


def test_a_summary_spells_out_what_would_steer_a_terminal():
    table = {"y\a": [1, 0, 1, 0, 0, 1] * 20, "g": ["a", "b\x1b\u202e"] * 60}
    text = str(dn.analysis.logit("`y\a` ~ g", table, "direct").summary())
    assert r"g[T.b\x1b\u202e]" in text
    assert r"y\x07" in text
