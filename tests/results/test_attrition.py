"""Which runs of round sizes draw the warning."""

import numpy as np
import pytest

from deniable.results.attrition import falling_away


@pytest.mark.parametrize("grace", [0, 8])
def test_a_decay_to_three_percent_by_day_twenty_is_caught_early_and_stays_so(grace):
    sizes = [round(2000 * 0.03 ** (max(day - grace, 0) / (20 - grace))) for day in range(40)]
    assert all(falling_away(sizes[:day]) for day in range(grace + 10, 41))


@pytest.mark.parametrize("devices", [8, 100, 20_000])
def test_weekends_and_a_round_that_is_filling_draw_none(devices):
    rates = np.tile([1, 1, 1, 1, 0.9, 0.15, 0.1], 20) * devices
    sizes = np.random.default_rng(1).poisson(rates).tolist()
    runs = [[*sizes[start:end], 1] for start in range(7) for end in range(start, len(sizes))]
    assert not any(map(falling_away, runs))


@pytest.mark.parametrize(
    "sizes", [[], [900, 1], [100, 5000, 100, 100, 100, 100, 100], [10, 50, 200, 900, 2000, 3]]
)
def test_few_rounds_one_busy_round_and_growth_draw_none(sizes):
    assert falling_away(sizes) == ""
