"""The mean, quantiles and histogram of a number, and whether their intervals hold."""

import itertools
import json
import math

import numpy as np
import pytest
from scipy import stats

import deniable as dn
from deniable.estimation.base import with_truth
from deniable.estimation.intervals import INTERVALS, clopper_pearson
from deniable.estimation.mean_bounds import _betting_test, _dirichlet_test, most_ratio


def estimate_of(mechanism, answers, seed=0, **options):
    return mechanism.aggregate(mechanism.randomize(answers, insecure_seed=seed)).estimate(**options)


@pytest.fixture(scope="module")
def ages():
    return 18 + 72 * np.random.default_rng(0).beta(2, 4, 50_000)


@pytest.mark.parametrize(("ones", "n"), [(0, 1), (3, 10), (10, 10), (4000, 10_000), (7, 10**12)])
@pytest.mark.parametrize("alpha", [0.05, 1e-9])
def test_with_two_values_the_interval_is_clopper_pearsons(ones, n, alpha):
    counts = np.array([n - ones, ones], float)
    bounds = [
        side * most_ratio(side * np.array([0.0, 1]), np.ones(2), counts, alpha, False, -1)
        for side in (-1, 1)
    ]
    expected = tuple(map(float, clopper_pearson(ones, n, alpha)))
    assert bounds == pytest.approx(expected, rel=1e-4, abs=1e-8 / n)


def test_with_more_values_the_p_value_is_that_of_dirichlet_weights():
    values, counts = np.array([-2, -0.3, 0.5, 3]), np.array([3.0, 5, 2, 0])
    weights = np.random.default_rng(0).dirichlet([3, 5, 2, 1], 400_000)
    chance = math.exp(_dirichlet_test(values, counts))
    assert chance == pytest.approx(np.mean(weights @ values > 0), abs=0.003)


@pytest.mark.parametrize("test", [_dirichlet_test, _betting_test])
@pytest.mark.parametrize("law", [(0.1, 0.8, 0.1), (0.5, 0.45, 0.05), (0.02, 0.28, 0.7)])
def test_over_every_sample_of_ten_a_p_value_is_valid(test, law):
    values = np.array([-1, -0.6, 1])
    samples = np.array([c for c in itertools.product(range(11), repeat=3) if sum(c) == 10], float)
    levels = np.exp([test(values - values @ law, sample) for sample in samples])
    chances = stats.multinomial.pmf(samples, 10, law)
    assert all(chances[levels <= level].sum() <= level + 1e-9 for level in levels)


@pytest.mark.parametrize(("epsilon", "answer"), [(0.5, 0), (2, 100), (8, 100), (8, 37)])
def test_ten_reports_give_an_interval_that_covers(epsilon, answer):
    mechanism = dn.Numeric(0, 100, epsilon=epsilon)
    estimates = [estimate_of(mechanism, [answer] * 10, seed, confidence=0.8) for seed in range(40)]
    assert all(0 <= estimate.low < estimate.high <= 100 for estimate in estimates)
    assert sum(estimate.low <= answer <= estimate.high for estimate in estimates) >= 32


def test_many_reports_give_the_usual_width_and_the_other_intervals_are_wider(ages):
    mechanism = dn.Numeric(18, 90, epsilon=2)
    reports = mechanism.randomize(ages, insecure_seed=0)
    exact, *others = (mechanism.aggregate(reports).estimate(interval=kind) for kind in INTERVALS)
    assert exact.mean == pytest.approx(reports.decode().mean())
    assert exact.standard_error == pytest.approx(stats.sem(reports.decode()), rel=1e-3)
    assert exact.high - exact.low == pytest.approx(3.92 * exact.standard_error, rel=0.01)
    assert exact.low < ages.mean() < exact.high
    for other in others:
        assert (
            other.low < exact.low < exact.high < other.high < other.low + 8 * exact.standard_error
        )


def test_an_anytime_test_survives_a_look_after_every_report():
    values = np.array([-1.0, 1])
    wins = np.cumsum(np.random.default_rng(0).integers(2, size=(60, 150)), axis=1)
    rejected = [
        any(
            _betting_test(values, np.array([n - w, w])) < -math.log(5) for n, w in enumerate(run, 1)
        )
        for run in wins
    ]
    assert np.mean(rejected) <= 1 / 5


def test_the_planned_variance_is_that_of_answers_at_both_ends():
    for missing in (None, "No answer"):
        mechanism = dn.Numeric(10, 50, epsilon=3, missing=missing)
        estimate = estimate_of(mechanism, np.tile([10, 50], 50_000))
        variance = estimate.n * estimate.standard_error**2
        assert mechanism.decoder.worst_variance() == pytest.approx(variance, rel=0.02)


def test_missing_answers_are_left_out_of_the_other_figures(ages):
    answers = np.where(ages > 50, np.nan, ages)
    mechanism = dn.Numeric(18, 90, epsilon=3, target="distribution", missing="No answer")
    estimate = estimate_of(mechanism, answers)
    assert estimate.low < np.nanmean(answers) < estimate.high < estimate.low + 1
    assert estimate.missing.low < np.isnan(answers).mean() < estimate.missing.high
    assert estimate.quantile(0.5) == pytest.approx(np.nanmedian(answers), abs=1)
    assert estimate.share(high=55).count == pytest.approx(np.sum(ages <= 50), rel=0.02)
    assert estimate.to_dict()["missing"]["category"] == "No answer"


def test_if_no_one_answers_the_mean_could_be_anything():
    estimate = estimate_of(dn.Numeric(0, 10, epsilon=2, missing="No answer"), [None] * 500)
    assert (estimate.low, estimate.high) == (0, 10)
    assert estimate.quantile_interval(0.5) == (0, 10)
    json.dumps(estimate.to_dict(), allow_nan=False)


@pytest.mark.parametrize("target", ["mean", "distribution"])
def test_the_histogram_and_quantiles_follow_a_smooth_distribution(ages, target):
    estimate = estimate_of(dn.Numeric(18, 90, epsilon=3, target=target), ages)
    histogram, truth = estimate.histogram(6), np.histogram(ages, 6, (18, 90))[0] / len(ages)
    assert histogram.categories[0] == "18 to 30"
    assert histogram.shares.sum() == pytest.approx(1)
    assert histogram.shares == pytest.approx(truth, abs=0.02)
    assert np.all((histogram.low <= truth) & (truth <= histogram.high))
    assert histogram.low[1] > (0.05 if target == "mean" else 0.1)
    for level in (0.1, 0.5):
        low, high = estimate.quantile_interval(level)
        assert low < np.quantile(ages, level) < high < low + 12
        assert estimate.quantile(level) == pytest.approx(np.quantile(ages, level), abs=0.7)


@pytest.mark.parametrize(("epsilon", "interval"), [(1, "exact"), (4, "anytime"), (20, "exact")])
def test_intervals_hold_for_spikes_on_edges_and_ends(epsilon, interval):
    answers = np.repeat([0, 40, 39.99, 100], [10_000, 50_000, 10_000, 30_000])
    mechanism = dn.Numeric(0, 100, epsilon=epsilon, target="distribution")
    estimate = estimate_of(mechanism, answers, interval=interval)
    edges = [-10, 0, 20, 40, 60, 100, 110]
    histogram, truth = estimate.histogram(edges), np.histogram(answers, edges)[0] / len(answers)
    assert np.all((histogram.low <= truth) & (truth <= histogram.high))
    assert np.all((histogram.low <= histogram.shares) & (histogram.shares <= histogram.high))
    assert estimate.share(30, 50).share == pytest.approx(0.6, abs=0.03)
    low, high = estimate.quantile_interval(0.5)
    assert 30 < low <= 40 <= high < 50


@pytest.mark.parametrize("target", ["mean", "distribution"])
@pytest.mark.parametrize("missing", [None, "No answer"])
def test_a_bins_standard_error_covers_the_bias_from_a_heap_on_its_edge(target, missing):
    answers = np.repeat([20, 35, 40, 50, 60], [3000, 4000, 16_000, 5000, 2000])
    mechanism = dn.Numeric(0, 100, epsilon=1, target=target, missing=missing)
    bins, other = (
        estimate_of(mechanism, answers, **options).histogram(5)
        for options in ({}, {"confidence": 0.5, "interval": "anytime"})
    )
    errors = np.abs(bins.shares - np.histogram(answers, 5, (0, 100))[0] / len(answers))
    assert errors[2] > 0.2  # No fit can tell 40 from 39.9.
    assert np.all(errors < 1.96 * bins.standard_errors)
    assert np.array_equal(other.standard_errors, bins.standard_errors)


@pytest.mark.parametrize("interval", ["exact", "anytime"])
def test_the_means_bounds_move_one_way_and_never_close(interval):
    mechanism, n = dn.Numeric(0, 10, epsilon=1), 1000
    first, *_, last = np.eye(mechanism.kernel.tally_size, dtype=int)
    estimates = [
        dn.Tally(mechanism, n=n, counts=(n - c) * first + c * last).estimate(interval=interval)
        for c in range(0, n + 1, 10)
    ]
    assert estimates[0].mean < 0 < 10 < estimates[-1].mean
    bounds = np.array([(estimate.low, estimate.high) for estimate in estimates])
    steps = np.diff(bounds, axis=0)
    assert -1e-6 < steps.min() < steps.max() < 1.5 * (estimates[1].mean - estimates[0].mean)
    assert np.diff(bounds).min() > 0.5


@pytest.mark.parametrize("missing", [None, "No answer"])
def test_the_mean_has_bounds_at_a_trillion_reports_wherever_it_lies(missing):
    mechanism, n = dn.Numeric(0, 100, epsilon=0.1, missing=missing), 10**12
    for law in mechanism.kernel.channel.laws[4:-4:4]:
        counts = np.random.default_rng(0).multinomial(n, law)
        estimate = dn.Tally(mechanism, n=n, counts=counts).estimate()
        width = (estimate.high - estimate.low) / estimate.standard_error
        assert width == pytest.approx(2 * 1.96, rel=0.01)


def test_bounds_narrow_with_more_reports_up_to_a_trillion():
    mechanism = dn.Numeric(0, 1, epsilon=2, target="distribution")
    law = mechanism.kernel.channel.laws_at(np.linspace(-0.5, 0.5, 2001)).mean(axis=0)
    widths = []
    for n in (10**4, 10**6, 10**12):
        counts = np.round(n * law)
        row = dn.Tally(mechanism, n=counts.sum(), counts=counts).estimate().share(0.4, 0.6)
        assert row.low < 0.4 < row.high
        assert row.share == pytest.approx(0.4, abs=0.05)
        widths.append(row.high - row.low)
    assert widths[0] > 2 * widths[1] > 4 * widths[2]


@pytest.mark.parametrize("epsilon", [0.001, 20])
@pytest.mark.parametrize("n", [1, 10**6])
def test_reports_that_no_distribution_explains_still_give_finite_figures(epsilon, n):
    mechanism = dn.Numeric(-1e-7, 3e-7, epsilon=epsilon, target="distribution")
    entry = dn.Tally(mechanism, n=n, counts=n * (np.arange(128) == 5)).estimate().to_dict()
    json.dumps(entry, allow_nan=False)
    assert -1e-7 <= entry["mean"]["low"] < entry["mean"]["high"] <= 3e-7
    assert entry["estimates"][0]["category"] == "-1e-07 to -5e-08"


def test_the_table_shows_the_truth_in_round_bins():
    mechanism, answers = dn.Numeric(17, 90, epsilon=4), np.array([17, 20, 29.5, 90] * 50)
    estimate = with_truth(estimate_of(mechanism, answers), mechanism.decoder.truth(answers))
    entry = estimate.to_dict()
    assert entry["mean"]["true_value"] == answers.mean()
    rows = {row["category"]: row["true_count"] for row in entry["estimates"] if row["true_count"]}
    assert rows == {"17 to 40": 150, "80 to 90": 50}
    assert list(entry["quantiles"]) == ["0.25", "0.5", "0.75"]
    assert "tuned for the mean" in repr(estimate)


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("quantile", [50]),
        ("quantile_interval", [math.nan]),
        ("histogram", [0]),
        ("histogram", ["auto"]),
        ("histogram", [[3, 2]]),
        ("share", [0.7, 0.2]),
    ],
)
def test_bad_questions_are_refused(method, arguments):
    estimate = estimate_of(dn.Numeric(0, 1, epsilon=1), [0.5])
    with pytest.raises(dn.DeniableError, match="must be"):
        getattr(estimate, method)(*arguments)


@pytest.mark.parametrize(("column", "low", "high", "limit"), [(0, 17, 90, 0.5), (12, 1, 99, 1.1)])
def test_census_distributions_are_recovered(shared, column, low, high, limit):
    answers = np.loadtxt(shared / "data" / "adult.data", delimiter=",", usecols=column)
    estimate = estimate_of(dn.Numeric(low, high, epsilon=2, target="distribution"), answers)
    quantiles = [estimate.quantile(level) for level in (np.arange(1000) + 0.5) / 1000]
    assert stats.wasserstein_distance(quantiles, answers) < limit


def test_binomial_bounds_stay_finite_and_wide_enough_at_a_trillion_trials():
    n, rates = 10**12, np.linspace(0.01, 0.99, 99)
    low, high = clopper_pearson(np.round(n * rates), n, 0.05)
    errors = np.sqrt(rates * (1 - rates) / n)
    for reach in (rates - low, high - rates):
        assert (reach > 1.95 * errors).all()
        assert (reach < 1.4e-6).all()


def test_a_mean_from_too_few_reports_says_why_it_is_odd(ages):
    mechanism = dn.Numeric(18, 90, epsilon=0.1)
    few = " ".join(estimate_of(mechanism, [18]).to_dict()["notes"])
    many = " ".join(estimate_of(mechanism, ages).to_dict()["notes"])
    for words in ("may be all noise", "mean outside"):
        assert words in few
        assert words not in many
