"""Right answers from outside the project."""

import math

import numpy as np
import pytest
from scipy import stats

import deniable as dn
from deniable.estimation.shares import lower_bound
from deniable.planning.demo import OCCUPATIONS

# From the local differential privacy chapter of Programming Differential Privacy.
N = 32561
SET_BITS = [
    10036,
    10227,
    8815,
    10160,
    10017,
    10073,
    10250,
    8977,
    8722,
    9203,
    8674,
    8374,
    8109,
    8286,
]
ESTIMATES = [3791.5, 4173.5, 1349.5, 4039.5, 3753.5, 3865.5, 4219.5]
ESTIMATES += [1673.5, 1163.5, 2125.5, 1067.5, 467.5, -62.5, 291.5]
SECOND_RUN = [3903.5, 4139.5, 1411.5, 4111.5, 3197.5, 3695.5, 4031.5]
SECOND_RUN += [1593.5, 1081.5, 1839.5, 975.5, 693.5, 95.5, 43.5]
JOBS = dn.UnaryEncoding(list(OCCUPATIONS), p=0.75, q=0.25)


def yes_no(mechanism, yes, n, **options):
    return dn.Tally(mechanism, n=n, counts=[n - yes, yes]).estimate(**options)[True]


def test_census_unary_encoding():
    assert JOBS.epsilon == 2.1972245773362196
    assert JOBS.encode("Sales").tolist() == [0] * 5 + [1] + [0] * 8
    assert dn.Tally(JOBS, n=N, counts=SET_BITS).estimate().counts.tolist() == ESTIMATES
    second = np.array(SECOND_RUN) / 2 + 8140.25
    assert dn.Tally(JOBS, n=N, counts=second).estimate().counts.tolist() == SECOND_RUN
    assert JOBS.decoder.total_variance() / lower_bound(14, JOBS.epsilon) == pytest.approx(
        1.72, abs=0.005
    )


def test_reports_of_blank_answers_and_a_fifteenth_category():
    vectors = np.arange(N)[:, None] < np.array(SET_BITS)
    assert not vectors[-1].any()
    assert JOBS.aggregate(dn.Reports.from_decoded(JOBS, vectors)).counts.tolist() == SET_BITS
    wider = dn.UnaryEncoding(list(OCCUPATIONS), p=0.75, q=0.25, missing="?")
    assert (
        dn.Tally(wider, n=N, counts=[*SET_BITS, 9000]).estimate().counts[:14].tolist() == ESTIMATES
    )


def test_census_counts_match_the_data(shared):
    lines = (shared / "data" / "adult.data").read_text().split("\n")
    jobs = [line.split(", ")[6] for line in lines if line]
    assert {job: jobs.count(job) for job in OCCUPATIONS} == OCCUPATIONS
    assert (len(jobs), jobs.count("?")) == (N, 1843)


def test_two_coins():
    coins = dn.RandomizedResponse()
    assert (coins.p, coins.q, coins.epsilon) == (0.75, 0.25, math.log(3))
    assert coins.randomize([True] * 200, insecure_seed=0).decode().sum() == pytest.approx(
        150, abs=18
    )
    row = yes_no(coins, 10011, N)
    assert row.count == 3741.5
    assert (row.standard_error * N, row.count_low, row.count_high) == pytest.approx(
        (166.53, 3415.24, 4070.00), abs=0.005
    )
    assert 100 * (yes_no(coins, 10088, N).count - 3650) / 3650 == pytest.approx(6.726027397260275)


def test_intervals():
    mechanism = dn.RandomizedResponse(epsilon=1)
    exact = yes_no(mechanism, 4000, 10000)
    anytime = yes_no(mechanism, 4000, 10000, interval="anytime")
    hundred = dn.UnaryEncoding(100, p=mechanism.p, q=mechanism.q)
    joint = dn.Tally(hundred, n=10000, counts=[4000] * 100).estimate(interval="simultaneous")[7]
    assert exact.share == pytest.approx(0.283605, abs=5e-7)
    assert (exact.low, exact.high) == pytest.approx((0.262784, 0.304551), abs=5e-7)
    assert (joint.low, joint.high) == pytest.approx((0.246791, 0.320784), abs=5e-7)
    assert (anytime.low, anytime.high) == pytest.approx((0.245223, 0.322368), abs=5e-7)


@pytest.mark.parametrize("n", [1, 10, 200])
@pytest.mark.parametrize("interval", ["exact", "simultaneous", "anytime"])
def test_coverage_is_at_least_95_percent_exactly(n, interval):
    """Summed over every possible tally, with no simulation."""
    rows = [yes_no(dn.RandomizedResponse(), c, n, interval=interval) for c in range(n + 1)]
    for share in np.linspace(0, 1, 41):
        chances = stats.binom.pmf(range(n + 1), n, 0.25 + share / 2)
        assert chances @ [row.low <= share <= row.high for row in rows] >= 0.95


def test_anytime_intervals_hold_at_every_look_at_once():
    mechanism, runs, n = dn.RandomizedResponse(), 300, 400
    says_yes = np.random.default_rng(0).random((runs, n)) < 0.4  # A share of 0.3.
    missed = {"exact": np.zeros(runs, bool), "anytime": np.zeros(runs, bool)}
    as_columns = dn.UnaryEncoding(runs, p=mechanism.p, q=mechanism.q)
    for look in range(5, n, 5):
        tally = dn.Tally(as_columns, n=look, counts=says_yes[:, :look].sum(axis=1))
        for interval in missed:
            estimate = tally.estimate(interval=interval)
            missed[interval] |= (estimate.low > 0.3) | (estimate.high < 0.3)
    assert missed["anytime"].mean() <= 0.05 < missed["exact"].mean()


@pytest.mark.parametrize(
    ("k", "epsilon", "size", "least", "k_ary", "half"),
    [
        (10, 1, 3, 29.1041, 1.407, 1.300),
        (32, 2, 4, 20.7916, 1.636, 1.162),
        (100, 4, 2, 6.4827, 1.101, 1.327),
        (1024, 1, 275, 3762.7219, 94.6, 1.002),
    ],
)
def test_least_possible_error(k, epsilon, size, least, k_ary, half):
    subset = dn.SubsetSelection(k, epsilon=epsilon)
    assert subset.to_dict()["size"] == size
    assert (
        subset.decoder.total_variance() == lower_bound(k, epsilon) == pytest.approx(least, abs=1e-4)
    )
    optimized = dn.UnaryEncoding(k, p=0.5, q=1 / (math.exp(epsilon) + 1))
    plain = dn.RandomizedResponse(k, epsilon=epsilon)
    assert plain.decoder.total_variance() / least == pytest.approx(k_ary, rel=6e-4)
    assert optimized.decoder.total_variance() / least == pytest.approx(half, rel=6e-4)
