import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from analysis.surveys import DICE, answer, counted, people, survey_reports
from scipy import integrate, optimize, stats
from scipy.special import expit
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.tools.numdiff import approx_fprime, approx_hess

import deniable as dn
from deniable.analysis import logit, ologit, ols

pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning",
    "error::RuntimeWarning",
    "ignore:'.*' .*deprecated",  # pyparsing's, to the oldest Matplotlib.
)
COINS = dn.designs.forced_response(truth="1/2", yes="1/4", no="1/4")
FIVE = dn.designs.forced_categories(dict.fromkeys(range(1, 6), "1/10"))
X = "cov.asset.index + cov.married + I(cov.age/10) + I((cov.age/10)^2) + cov.education + cov.female"


def close(expected):
    return pytest.approx(expected, abs=2e-5)


def outcomes(n=600, design=DICE):
    """`said` hides the trait `a`, on which a yes/no, a number and a scale depend."""
    table, generator = people(n, design=dn.designs.direct()), np.random.default_rng(5)
    table["a"], table["said"] = table.said, answer(generator, table.said == 1, design)
    linear = 0.5 * table.x + table.a
    table["y"] = generator.random(n) < expit(linear - 0.5)
    table["amount"] = linear + generator.normal(size=n)
    return table.assign(level=np.digitize(linear + generator.logistic(size=n), [-1, 0.5, 2]))


@pytest.fixture
def nigeria(shared):
    return pd.read_csv(shared / "data" / "nigeria.csv").dropna()


def test_nigeria_expected_information(nigeria):
    fit = logit(f"rr.q1 ~ {X}", nigeria, DICE, cov="expected")
    errors = [0.50252, 0.04092, 0.24959, 0.26393, 0.02643, 0.04517, 0.16249]
    assert fit.bse.tolist() == close(errors)


def test_nigeria_with_the_trait_as_a_predictor(nigeria):
    fit = logit(f"civic ~ {X} + true(rr.q1)", nigeria, {"rr.q1": DICE})
    found = fit.params["true(rr.q1)"], fit.bse["true(rr.q1)"], fit.params["Intercept"], fit.llf
    assert found == close((0.406560, 0.161113, -3.183007, -3127.077059))
    formula = "cov.asset.index ~ true(rr.q1) + cov.female"
    fit = ols(formula, nigeria, {"rr.q1": DICE}, prevalence_model="~ 1")
    found = *fit.params[:3], fit.bse["true(rr.q1)"], fit.sigma, fit.llf
    assert found == close((4.044317, 0.306265, -0.189454, 0.145822, 1.987785, -6660.734753))


def test_minarets_reaches_the_higher_of_two_peaks(shared):
    table = pd.read_csv(shared / "data" / "minarets.csv").query("RRdesign == 1")
    arms = {1: "10/12", 2: "2/12"}
    designs = table.condition.map(lambda arm: f"randomized-response:p=0.635806393,q={arms[arm]}")
    fit = ols("leftRight ~ true(rrt) + age", table, {"rrt": designs}, prevalence_model="~ 1")
    found = fit.params["true(rrt)"], fit.bse["true(rrt)"], fit.llf
    assert found == close((1.363791, 0.289870, -3364.493806))


def test_the_ordinal_reference(shared):
    table = pd.read_csv(shared / "data" / "ordinal.csv")
    design = dn.designs.forced_categories(dict.fromkeys(sorted(set(table.answer)), "1/10"))
    fit = ologit("answer ~ x1 + x2", table, design)
    cuts = [-1.589233, -0.530644, 0.452962, 1.484339]
    assert fit.params.tolist() == close([0.723359, -0.429724, *cuts])
    assert (*fit.bse[:2], fit.llf) == close((0.096691, 0.165320, -3179.841868))


def test_the_clustered_reference(shared):
    fit = logit(
        "answer ~ x", pd.read_csv(shared / "data" / "clustered.csv"), COINS, groups="cluster"
    )
    found = *fit.params[:2], *fit.bse[:2], fit.group_sd, fit.llf
    assert found == close((-0.286173, 0.892423, 0.213892, 0.229415, 1.186798, -673.825842))


def test_the_small_reference(shared):
    table = pd.read_csv(shared / "data" / "small.csv")
    with pytest.raises(dn.DeniableError, match='penalty="firth"'):
        logit("answer ~ x", table, COINS)
    fit = logit("answer ~ x", table, COINS, penalty="firth")
    assert fit.params.tolist() == close([-2.121592, 1.829606])


def test_with_no_noise_firth_adds_half_a_case_to_each_cell():
    table = {"y": counted(0, 10) + counted(7, 12), "g": [0] * 10 + [1] * 12}
    fit = logit("y ~ g", table, "direct", penalty="firth")
    assert fit.predict({"g": [0, 1]}).tolist() == close([0.5 / 11, 7.5 / 13])


@pytest.mark.parametrize("cov", ["hessian", "expected"])
def test_with_no_noise_each_model_is_statsmodels_own(cov):
    table, terms, designs = outcomes(), " ~ x * true(a)", {"a": "direct"}
    trait = smf.logit("a ~ x", table).fit(disp=0)
    matrix = np.column_stack([table.x, table.a, table.x * table.a])
    ordered = OrderedModel(table.level, matrix, distr="logit").fit(method="newton", disp=0)
    for fit, plain, factor in [
        (
            logit("y" + terms, table, designs, cov=cov),
            smf.logit("I(1*y) ~ x * a", table).fit(disp=0),
            1,
        ),
        (
            ols("amount" + terms, table, designs, cov=cov),
            smf.ols("amount ~ x * a", table).fit(),
            596 / 600,
        ),
        (ologit("level" + terms, table, designs, cov=cov), ordered, 1),
    ]:
        size = 3 if plain is ordered else 4
        assert fit.params[:size].tolist() == close(plain.params[:size].tolist())
        assert fit.params[size : size + 2].tolist() == close(trait.params.tolist())
        assert fit.llf == close(plain.llf + trait.llf)
        # Expected information averages over the trait, which the others take as given.
        errors = pytest.approx(plain.bse[:size].tolist(), rel=1e-4 if cov == "hessian" else 0.05)
        assert (fit.bse[:size] / np.sqrt(factor)).tolist() == errors
    known = table.assign(**{"true(a)": table.a})
    assert fit.predict(known).to_numpy() == close(ordered.predict(matrix))


def test_a_random_intercept_is_the_integral_that_it_stands_for():
    generator, village = np.random.default_rng(2), np.arange(300) // 30
    x = generator.normal(size=300)
    y = generator.random(300) < expit(x + 1.5 * generator.normal(size=10)[village])
    table = {"y": y, "x": x, "village": village}
    fit = logit("y ~ x", table, "direct", groups="village")

    def exact(params):
        z = np.linspace(-8, 8, 801)[:, None]
        logs = np.log(expit((2 * y - 1) * (params[0] + params[1] * x + params[2] * z)))
        densities = np.exp(logs.reshape(-1, 10, 30).sum(axis=2)) * stats.norm.pdf(z)
        return np.log(integrate.trapezoid(densities, z, axis=0)).sum()

    assert fit.llf == close(exact(fit.params.to_numpy()))
    assert approx_fprime(fit.params.to_numpy(), exact, centered=True) == close([0, 0, 0])
    test = fit.lr_test(logit("y ~ x", table, "direct"))
    assert test.p_value == pytest.approx(stats.chi2.sf(test.statistic, 1) / 2, rel=1e-6, abs=0)
    intercepts = stats.norm.ppf(np.linspace(0, 1, 2002)[1:-1], scale=fit.group_sd)
    average = expit(fit.params["Intercept"] + fit.params["x"] + intercepts).mean()
    assert fit.predict({"x": 1}).item() == pytest.approx(average, abs=1e-3)


def test_two_traits_and_a_randomized_outcome():
    table = outcomes(3000)
    table["b"] = answer(np.random.default_rng(1), table.region == "south")
    table["y"] = answer(np.random.default_rng(2), table.y)
    fit = logit("y ~ x + true(said) + true(b)", table, dict.fromkeys(["y", "said", "b"], DICE))
    truth = {"x": 0.5, "true(said)": 1, "true(b)": 0, "prevalence(b):true(said)": 0.6}
    assert all(abs(fit.params[name] - value) < 2.5 * fit.bse[name] for name, value in truth.items())
    curvature = approx_fprime(fit.params.to_numpy(), fit.model.score, centered=True)
    assert np.linalg.inv(-curvature) == close(fit.cov_params().to_numpy())


@pytest.mark.parametrize(("model", "name"), [(logit, "y"), (ols, "amount"), (ologit, "level")])
def test_every_fit_predicts_tests_and_draws(model, name):
    table, which = outcomes(), {"category": 1} if model is ologit else {}
    fit = model(f"{name} ~ x + region + true(said)", table, {"said": DICE}, clusters="village")
    fit = pickle.loads(pickle.dumps(fit))
    assert "true(said)" in repr(fit)
    assert fit.wald_test_terms().table.pvalue["x"] == close(fit.pvalues["x"])
    assert fit.t_test_pairwise("region").result_frame.coef.item() == close(
        fit.params["region[T.south]"]
    )
    assert list(fit.marginal_effects(**which).index) == ["x", "region[T.south]", "true(said)"]
    frame = fit.get_prediction(table[:3], **which).summary_frame()

    def means(params):
        return fit.structure.means(params, fit.structure.variables[:3], len(which))[:, 0]

    slopes = approx_fprime(fit.params.to_numpy(), means, centered=True)
    assert frame.se.tolist() == close(np.sqrt(np.diag(slopes @ fit.cov_params() @ slopes.T)))
    ax = fit.plot()
    assert ax.lines[-1].get_xdata()[-1] == close(fit.params["true(said)"])
    drawn = fit.plot_prediction("region").lines[len(which)].get_ydata()
    south = fit.get_prediction(table.assign(region="south"), average=True, **which).predicted
    assert drawn[1] == close(south.item())
    pytest.importorskip("matplotlib.pyplot").close("all")


def test_reports_carry_their_own_designs(tmp_path):
    reports, _ = survey_reports(tmp_path)
    fit = logit("cheated ~ true(job.Sales)", reports)
    assert abs(fit.params["true(job.Sales)"] - np.log(6)) < 2.5 * fit.bse["true(job.Sales)"]
    assert ologit("job ~ band", reports).pvalues["band[T.old]"] > 0.01
    with pytest.raises(dn.DeniableError, match="every possible report"):
        ologit("job ~ band", reports, cov="expected")


def test_likelihood_ratios_need_comparable_fits():
    table = outcomes()
    fit = logit("y ~ x + region", table, "direct")
    plain = [smf.logit(f"I(1*y) ~ {terms}", table).fit(disp=0).llf for terms in ("x + region", "1")]
    test = fit.lr_test(logit("y ~ 1", table, "direct"))
    statistic = 2 * (plain[0] - plain[1])
    assert (test.statistic, test.df) == close((statistic, 2))
    assert test.p_value == pytest.approx(stats.chi2.sf(statistic, 2), rel=1e-6, abs=0)
    for other, message in [
        (fit, "no fewer"),
        (logit("y ~ weight", table, "direct"), "special case"),
        (logit("y ~ x", table[1:], "direct"), "different rows"),
        (logit("y ~ x", table, DICE), "their designs"),
        (logit("y ~ x", table, "direct", weights="weight"), "pseudo"),
        (logit("y ~ x", table, "direct", penalty="firth"), "penalized"),
        (logit("y ~ true(a)", table, {"a": "direct"}), r"true\(\) terms"),
        (None, "another fit"),
    ]:
        with pytest.raises(dn.DeniableError, match=message):
            fit.lr_test(other)


@pytest.mark.parametrize(
    ("model", "formula", "design", "options", "message"),
    [
        (logit, "y ~ true(said)", {}, {}, "Say how 'said' was randomized"),
        (logit, "y ~ true(said)", DICE, {}, "which column"),
        (logit, "y ~ said", {"said": DICE}, {}, r"Write true\(said\)"),
        (logit, "said ~ x", {"siad": DICE}, {}, "siad"),
        (logit, "said ~ true(said)", {"said": DICE}, {}, "both sides"),
        (logit, "y ~ true(a + x)", {"a": DICE}, {}, "one column"),
        (logit, "y ~ true(never)", {"never": DICE}, {}, "boundary"),
        (logit, "y ~ x", DICE, {"prevalence_model": "~ x"}, r"for a true\(\) term"),
        (logit, "y ~ x", DICE, {"penalty": "ridge"}, "firth"),
        (logit, "y ~ x", DICE, {"groups": "village", "penalty": "firth"}, "not go with groups"),
        (logit, "y ~ x", DICE, {"groups": "village", "weights": "weight"}, "as clusters"),
        (logit, "y ~ x", DICE, {"groups": "x"}, "several rows"),
        (ols, "amount ~ x", {"amount": DICE}, {}, "asked directly"),
        (ols, "a ~ x", {}, {}, "use logit"),
        (ols, "amount ~ I(2 * x)", DICE, {}, "which column"),
        (ologit, "region ~ x", {}, {}, "order of"),
        (ologit, "level ~ 0 + x", {}, {}, "Remove the 0"),
        (ologit, "gap ~ x", FIVE, {}, "3 was reported no more often"),
    ],
)
def test_what_makes_no_sense_is_explained(model, formula, design, options, message):
    table = outcomes(300).assign(never=np.arange(300) % 8 == 0)
    table["gap"] = np.resize([1, 2, 4, 5] * 3 + [3], 300)
    with pytest.raises(dn.DeniableError, match=message):
        model(formula, table, design, **options)


def test_firth_intervals_and_p_values_are_from_the_penalized_profile():
    table = people(250, design=COINS)
    fit = pickle.loads(pickle.dumps(logit("said ~ x", table, COINS, penalty="firth")))
    matrix = np.column_stack([np.ones(250), table.x])

    def deviance(other, value, place):
        share = expit(matrix @ np.insert([other], place, value))
        yes = 0.25 + share / 2
        information = matrix.T * (share * (1 - share)) ** 2 / (yes * (1 - yes)) @ matrix
        logs = stats.bernoulli.logpmf(table.said, yes)
        return -2 * logs.sum() - np.linalg.slogdet(information)[1]

    best = deviance(*fit.params, 1)
    for place, name in enumerate(fit.params.index):
        *at_bounds, at_zero = (
            optimize.minimize_scalar(deviance, (0.0, 0.1), args=(value, place)).fun - best
            for value in (*fit.conf_int(0.1).loc[name], 0)
        )
        assert at_bounds == pytest.approx([stats.chi2.isf(0.1, 1)] * 2, abs=1e-3)
        assert fit.pvalues[name] == pytest.approx(stats.chi2.sf(at_zero, 1), rel=1e-3)
    assert f"{fit.conf_int().loc['x', 1]:.3f}" in repr(fit)
    alone = logit("said ~ 1", table, COINS, penalty="firth")
    assert alone.conf_int()[0].item() < alone.params.item() < alone.conf_int()[1].item()


@pytest.mark.parametrize("share", [0, 0.2])
def test_missing_and_other_are_shares_outside_the_scale(share):
    table, generator = outcomes(1500), np.random.default_rng(3)
    design = dn.RandomizedResponse(range(4), epsilon=2.5, missing="skip", other="else")
    truth = np.where(generator.random(1500) < share, None, table.level)
    table["sent"] = design.randomize(truth, insecure_seed=1).decode()
    fit = ologit("sent ~ x", table, design)
    order = [0, 1, 2, 3, *(name[6:-1] for name in fit.params.index[4:])]
    codes = [order.index(label) for label in table.sent]

    def exact(params):
        below = expit(np.r_[-np.inf, params[1:4], np.inf] - params[0] * table.x.to_numpy()[:, None])
        shares = np.c_[np.diff(below) * (1 - params[4:].sum()), np.tile(params[4:], (1500, 1))]
        return np.log(
            float(design.q) + float(design.p - design.q) * shares[range(1500), codes]
        ).sum()

    params = fit.params.to_numpy()
    assert fit.llf == close(exact(params))
    assert approx_fprime(params, exact, centered=True) == pytest.approx(0, abs=1e-3)
    assert np.linalg.inv(-approx_hess(params, exact)) == close(fit.cov_params().to_numpy())
    assert abs(fit.params["share(skip)"] - share) < 2.5 * fit.bse["share(skip)"]
    expected = ologit("sent ~ x", table, design, cov="expected")
    assert expected.bse.tolist() == pytest.approx(fit.bse.tolist(), rel=0.05)
    on_scale = np.diff([0, *expit(params[1:4]), 1])
    assert fit.predict({"x": 0}).iloc[0].to_dict() == close(dict(enumerate(on_scale)))
    assert "'skip' is outside the scale" in " ".join(fit.notes)


@pytest.mark.parametrize("term", ["x", "true(said)"])
def test_a_share_outside_the_scale_that_depends_on_the_terms_gives_a_warning(term):
    table, design = outcomes(), dn.RandomizedResponse(range(4), epsilon=3, missing="skip")
    skips = (table.x > 0.5) if term == "x" else (table.a == 1) & (table.index % 2 == 0)
    table["sent"] = design.randomize(np.where(skips, None, table.level), insecure_seed=1).decode()
    with pytest.warns(UserWarning, match="share of 'skip' differs"):
        ologit(f"sent ~ {term}", table, {"sent": design, "said": DICE})


def test_with_hardly_any_noise_answers_outside_the_scale_are_as_if_left_out():
    table = outcomes()
    design = dn.RandomizedResponse(range(4), epsilon=20, missing="skip", other="never given")
    table["sent"] = table.level.astype(object).where(table.index % 5 > 0, "skip")
    fit = ologit("sent ~ x", table, design)
    plain = ologit("level ~ x", table[table.sent != "skip"], "direct")
    assert fit.params.to_dict() == close({**plain.params, "share(skip)": 0.2})
    assert fit.bse[:4].tolist() == close(plain.bse.tolist())
