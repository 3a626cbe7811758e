"""The accountant beside the exact pairs of distributions, and beside dp-accounting's sums."""

import math
from collections import Counter
from decimal import Decimal
from functools import cache, reduce
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

from deniable.device.accountant import Pile, losses

DP_ACCOUNTING = Path(__file__).parents[2] / ".venv-dp-accounting"
TAILS = 1e-14  # The mass that the exact pairs leave out, for each bin.


@cache
def exact_pair(pile, crowd):
    """The chance of each count of A, B and C, under either answer."""
    ratio, k = pile
    if k:
        b = 1 / (ratio + k - 1)
        others, own = [b, b, (k - 2) * b], [ratio * b, b, (k - 2) * b]
    else:
        others, own = (
            [1 / (2 * ratio), 1 / (2 * ratio), 0],
            [ratio / (ratio + 1), 1 / (ratio + 1), 0],
        )
    likely = (stats.binom.interval(1 - TAILS, crowd - 1, p) if p else (0, 0) for p in others)
    counts = np.ix_(*(np.arange(low, high + 1) for low, high in likely))
    rest = crowd - 1 - sum(counts)
    logs = special.gammaln(crowd) + sum(
        special.xlogy(np.maximum(n, 0), p) - special.gammaln(n + 1)
        for n, p in zip([*counts, rest], [*others, 1 - sum(others)], strict=True)
    )
    # The one person adds a report to one of the three bins.
    a, b, c = (np.pad(np.exp(logs), [(1, 0) if x == y else (0, 1) for y in "ABC"]) for x in "ABC")
    first, second = own[0] * a + own[1] * b + own[2] * c, own[1] * a + own[0] * b + own[2] * c
    return first[first + second > 0], second[first + second > 0]


def exact_delta(pile, crowd, epsilon):
    first, second = exact_pair(pile, crowd)
    return np.maximum(first - math.exp(epsilon) * second, 0).sum()


@pytest.mark.parametrize(
    ("pile", "crowd", "epsilon"),
    [
        (Pile(3, 2), 2, 0.9),
        (Pile(3, 3), 7, 0.5),
        (Pile(3), 7, 0.5),
        (Pile(14.5, 2), 500, 1),
        (Pile(14.5), 500, 1),
        (Pile(23, 15), 500, 1),
        (Pile(4, 5), 300, 0.25),  # From here on, counts are taken in runs.
        (Pile(2, 2), 3000, 0.05),
        (Pile(1.01, 2), 2000, 0.001),
        (Pile(300, 500), 2500, 3),  # And those who may land in C, in blocks.
        (Pile(2e4), 10**7, 0.25),
        (Pile(3e5, 5), 10**7, 1),
        (Pile(2e6, 2), 10**8, 1),
    ],
)
def test_one_pile_costs_a_little_more_than_its_exact_pair(pile, crowd, epsilon):
    found = losses((pile,), crowd, epsilon)
    for at in epsilon * np.array([0, 0.31, 0.77, 1, 1.13, 5]):
        assert exact_delta(pile, crowd, at) <= found.delta(at) + 3 * TAILS * math.exp(at)
    assert found.delta(epsilon) <= exact_delta(pile, crowd, 0.98 * epsilon)


@pytest.mark.parametrize("epsilon", [0.001, 1, 20])
@pytest.mark.parametrize("excess", [1e-11, 1e-6, 0.01, 1, 30, 200])
@pytest.mark.parametrize(("k", "count"), [(0, 1), (2, 1), (10**6, 1), (2, 5)])
def test_floats_never_understate_the_cost_of_one_person_alone(epsilon, excess, k, count):
    ratio = math.exp((epsilon + excess) / count)
    truth = Decimal(ratio) / (Decimal(ratio) + max(k, 2) - 1)
    # From the one outcome in which every report is true.
    least = truth**count * (1 - Decimal(epsilon).exp() / Decimal(ratio) ** count)
    assert losses((Pile(ratio, k),) * count, 1, epsilon).delta(epsilon) >= least > 0


@pytest.mark.parametrize("near", [0.1, 0.3])
def test_losses_beyond_the_grid_are_raised_and_never_dropped(near):
    found = losses((Pile(1.1, 2),) * 40, 3, near)
    assert found.lost > 1e-9
    assert found.lost + sum(found.chances) >= 1 - 1e-12


def test_a_report_that_says_nothing_costs_next_to_nothing():
    assert 0 < losses((Pile(1.0), Pile(1.0, 2), Pile(1.0, 9)), 50, 0.001).delta(0.001) < 1e-15


@pytest.fixture
def distributions(monkeypatch):
    monkeypatch.syspath_prepend(DP_ACCOUNTING)
    return pytest.importorskip(
        "dp_accounting.pld.privacy_loss_distribution", reason="`make test` fetches dp-accounting"
    )


def merged(pair, width):
    """Log chances, with outcomes of nearly the same loss taken together. That only hides."""
    first, second = (side[np.minimum(*pair) > 1e-30] for side in pair)
    _, outcome = np.unique(np.floor(np.log(first / second) / width), return_inverse=True)
    return [dict(enumerate(np.log(np.bincount(outcome, side)))) for side in (second, first)]


@pytest.mark.parametrize(
    ("piles", "crowd", "epsilon"),
    [
        ([Pile(math.exp(1.955), 2)] * 3, 500, 1),
        ([Pile(math.exp(1.255), 2)] * 10, 500, 1),
        ([Pile(math.exp(1.07))] * 10, 500, 1),
        ([Pile(4, 5)] * 30, 300, 2),
        ([Pile(4, 5), Pile(4, 5), Pile(3, 2), Pile(5), Pile(9, 3)], 300, 1),
        ([Pile(3, 2), Pile(3, 3), Pile(3)], 20, 3),
    ],
)
def test_composition_agrees_with_dp_accounting(distributions, piles, crowd, epsilon):
    def composed(rounds_up):
        each = (
            distributions.from_two_probability_mass_functions(
                *merged(exact_pair(pile, crowd), 1e-3), rounds_up, 1e-4
            ).self_compose(count)
            for pile, count in Counter(piles).items()
        )
        return reduce(lambda left, right: left.compose(right), each)

    below, above = composed(False), composed(True)
    found = losses(tuple(piles), crowd, epsilon)
    for at in (epsilon / 2, 0.9 * epsilon, epsilon):
        assert below.get_delta_for_epsilon(at) <= found.delta(at)
        assert found.delta(at) <= above.get_delta_for_epsilon(0.99 * at)
