"""Numbers on a log scale."""

import json
import math

import numpy as np
import pytest
from mechanisms.cases import law_sampler
from scipy import stats

import deniable as dn
from deniable.device.domains import numbers

MEDIAN = 35_000


def incomes(n, seed=0):
    return np.random.default_rng(seed).lognormal(math.log(MEDIAN), 0.8, n)


def on_logs(epsilon=2, low=1e3, high=1e6, **options):
    return dn.Numeric(low, high, epsilon=epsilon, scale="log", clip=True, **options)


def estimate_of(mechanism, answers, seed=1):
    return mechanism.aggregate(mechanism.randomize(answers, insecure_seed=seed)).estimate()


def test_the_logarithm_is_unbiased_and_intervals_cover():
    mechanism, runs = on_logs(), 100
    found = [estimate_of(mechanism, incomes(2000, seed), seed) for seed in range(runs)]
    errors = np.log([each.geometric_mean / MEDIAN for each in found])
    assert abs(errors.mean()) < 3 * errors.std() / math.sqrt(runs)
    stated = np.mean([each.standard_error for each in found])
    assert stated / MEDIAN == pytest.approx(errors.std(), rel=0.15)
    covered = sum(each.low <= MEDIAN <= each.high for each in found)
    assert covered >= stats.binom.ppf(0.003, runs, 0.95)


def test_the_device_and_the_kernel_place_an_answer_alike():
    mechanism = on_logs(epsilon=4)
    reports = dn.Reports.from_bytes(mechanism, law_sampler(mechanism, 1)(MEDIAN, 20_000))
    estimate = mechanism.aggregate(reports).estimate()
    assert abs(estimate.geometric_mean - MEDIAN) < 3 * estimate.standard_error
    assert reports.decode().mean() == pytest.approx(math.log(estimate.geometric_mean))
    assert dn.Reports.from_decoded(mechanism, reports.decode()) == reports


def test_quantiles_and_bins_are_in_the_original_units():
    answers = incomes(50_000)
    estimate = estimate_of(on_logs(4, target="distribution"), answers)
    low, high = estimate.quantile_interval(0.5)
    assert MEDIAN / 2 < low < MEDIAN < high < 2 * MEDIAN
    assert estimate.quantile(0.5) == pytest.approx(MEDIAN, rel=0.05)
    assert (estimate.quantile(0), estimate.quantile(1)) == (1e3, 1e6)
    assert estimate.histogram().categories[:3] == (
        "1,000 to 2,000",
        "2,000 to 5,000",
        "5,000 to 10,000",
    )
    assert estimate.histogram(3).categories[1] == "10,000 to 100,000"
    shares = estimate.histogram([-5, 0, 20_000, math.inf]).shares
    assert shares == pytest.approx([0, np.mean(answers < 2e4), np.mean(answers >= 2e4)], abs=0.02)


def test_the_geometric_mean_stands_in_for_the_mean():
    run = dn.simulate(on_logs(), incomes(5000), repeat=20, insecure_seed=1)
    with pytest.raises(dn.DeniableError, match="Use geometric_mean"):
        _ = run.estimate.mean
    assert not hasattr(estimate_of(dn.Numeric(0, 1, epsilon=1), [1]), "geometric_mean")
    entry = run.to_dict()
    assert "mean" not in entry
    truth = stats.gmean(incomes(5000).clip(1e3, 1e6))
    assert entry["geometric_mean"]["true_value"] == pytest.approx(truth)
    assert 0.5 * run.expected_error < run.error < 1.5 * run.expected_error
    assert "Geometric mean 3" in repr(run)
    assert "e+0" not in repr(run)
    plan = dn.plan(on_logs(), margin=0.05)
    assert "a factor of 1.051 on the geometric mean" in repr(plan)


@pytest.mark.parametrize(("low", "high"), [(1e-100, 1e100), (1, 1.001), (3, 7), (0.5, 5)])
def test_any_range_and_any_noise_give_finite_figures(low, high):
    estimate = estimate_of(on_logs(0.001, low, high), [high])
    entry = json.loads(json.dumps(estimate.to_dict(), allow_nan=False))
    assert (estimate.low, estimate.high) == (low, high)
    assert 2 <= len(entry["estimates"]) <= 6


@pytest.mark.parametrize(("error", "end"), [(-50, 1e3), (50, 1e6)])
def test_a_logarithm_that_errs_cannot_move_the_window_off_the_points(monkeypatch, error, end):
    mechanism = on_logs()
    at_the_end = law_sampler(mechanism, 1)(end, 200)
    with monkeypatch.context() as patch:
        patch.setattr(numbers.math, "log", lambda ratio: 1 if ratio == 1e3 else error)
        drawn = law_sampler(mechanism, 1)(MEDIAN, 200)
    assert np.array_equal(drawn, at_the_end)


@pytest.mark.parametrize("low", [0, -1])
def test_low_must_be_above_zero(low):
    with pytest.raises(dn.DeniableError, match="low must be above 0"):
        on_logs(low=low)
