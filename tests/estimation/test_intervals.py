"""The rule for a share's bounds where noise carries a count out of its range."""

import numpy as np
import pytest
from scipy import stats

import deniable as dn
from deniable.estimation.intervals import INTERVALS, share_bounds


def yes_row(mechanism, yes, n, **options):
    return dn.Tally(mechanism, n=n, counts=[n - yes, yes]).estimate(**options)[True]


@pytest.mark.parametrize("yes", [0, 241, 242, 268])
def test_below_the_noise_the_upper_bound_is_that_of_the_noise_itself(yes):
    mechanism, n = dn.RandomizedResponse(epsilon=1), 1000
    p, q = float(mechanism.p), float(mechanism.q)
    row = yes_row(mechanism, yes, n)
    assert row.low == 0
    assert row.high == pytest.approx((stats.beta.isf(0.025, n * q + 1, n - n * q) - q) / (p - q))


@pytest.mark.parametrize("anytime", [False, True])
@pytest.mark.parametrize("n", [1, 7, 1000])
@pytest.mark.parametrize(("p", "q"), [(0.73, 0.27), (0.9, 0.2), (0.2, 0.7), (0.5, 3e-7), (1, 0)])
def test_bounds_move_one_way_never_close_and_cover(p, q, n, anytime):
    counts = np.arange(n + 1)
    low, high = share_bounds(counts, n, p, q, 0.05, anytime)
    assert np.all(np.sign(p - q) * np.diff([low, high]) >= 0)
    assert np.all((low >= 0) & (low + 0.5 / n < high) & (high <= 1))
    for share in np.linspace(0, 1, 101):
        chances = stats.binom.pmf(counts, n, q + (p - q) * share)
        assert chances @ ((low <= share) & (share <= high)) >= 0.95


@pytest.mark.parametrize("interval", INTERVALS)
@pytest.mark.parametrize("yes", [0, 15, 50, 95, 100])
def test_no_mirrors_yes(yes, interval):
    tally = dn.Tally(dn.RandomizedResponse(p=0.9, q=0.2), n=100, counts=[100 - yes, yes])
    no, yes = tally.estimate(interval=interval)
    assert (no.low, no.high) == pytest.approx((1 - yes.high, 1 - yes.low))
