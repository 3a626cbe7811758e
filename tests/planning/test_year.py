"""A small version of the benchmark of a year's telemetry."""

import runpy
from pathlib import Path

YEAR = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "year.py"))


def test_intervals_cover_changing_answers_through_three_editions(tmp_path):
    weeks = list(YEAR["per_round"](tmp_path, devices=4000, weeks=24, seed=0))
    assert set(weeks[-1]) == {"failed", "command", "runs", "features"}
    assert YEAR["coverage"](weeks) >= 0.94
    assert YEAR["coverage"](weeks[-6:]) >= 0.94


def test_the_same_measure_shows_a_lifetime_budget_going_stale(tmp_path):
    weeks, stale, true, estimated = zip(*YEAR["lifetime"](tmp_path, 3000, 8, seed=0), strict=True)
    assert stale[0] == 0 < 0.2 < stale[-1]
    assert estimated[-1] < true[-1] - 0.1
    assert YEAR["coverage"](weeks[-2:]) < 0.9
