"""Many rounds at a glance."""

import pytest

import deniable as dn
from deniable.render.overview import overview


def entry(yes, n):
    return dn.Tally(dn.RandomizedResponse(), n=n, counts=[n - yes, yes]).estimate().to_dict()


@pytest.mark.parametrize(
    ("labels", "runs"),
    [
        (["1", "2", "3", "9"], [[0, 1, 2, 3]]),
        (["2027-01-30", "2027-01-31", "2027-02-01", "2027-02-09"], [[0, 1, 2], [10]]),
        (["2027-01-01", "2027-01-08", "2027-01-22", "2027-01-29"], [[0, 1], [3, 4]]),
    ],
)
def test_a_trend_leaves_a_gap_for_missing_days(labels, runs):
    view = overview(entry(500, 1000), dict.fromkeys(labels, entry(500, 1000)))
    assert [[place for place, _ in run] for run in view.runs(view.columns[0])] == runs


def test_a_trend_skips_a_round_that_is_all_noise():
    view = overview(entry(500, 1000), {"1": entry(500, 1000), "2": entry(3, 4), "3": entry(3, 4)})
    assert view.runs(view.columns[0]) == [[(0, 0.5)]]
