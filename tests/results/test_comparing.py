"""Differences between two groups or two rounds."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest

import deniable as dn
from deniable.results.comparing import difference

TEAMS = """id = "teams"
[questions.ci]
type = "yes-no"
epsilon = 2
[questions.size]
type = "number"
low = 0
high = 100
epsilon = 3
[questions.team]
categories = [1, 2]
labels = ["Sales", "Support"]
protect = false
"""
JOINT = """id = "joint"
epsilon = 2
tables = [["a", "b"]]
[questions.a]
type = "yes-no"
[questions.b]
type = "yes-no"
"""
COINS = dn.RandomizedResponse(epsilon=2)


def estimate_of(reports):
    yes = int(reports.sum())
    return dn.Tally(COINS, n=len(reports), counts=[len(reports) - yes, yes]).estimate()


@pytest.mark.parametrize(
    ("n", "share", "change", "same_devices"),
    [(2000, 0.3, 0.05, False), (15, 0.01, 0.02, False), (500, 0.1, 0.05, True)],
)
def test_it_covers_for_groups_and_for_remembered_noise(n, share, change, same_devices):
    rng, rows = np.random.default_rng(2), []
    for _ in range(400):
        people, lies = rng.random((2, n)), rng.random((2, 2, n)) < float(COINS.q)
        if same_devices:
            people[1], lies[1] = people[0], lies[0]
        answers = people[0] < share, people[1] < share + change
        pair = (np.where(x, ~lie[1], lie[0]) for x, lie in zip(answers, lies, strict=True))
        rows.append(difference(*map(estimate_of, pair), 0.95)["differences"][1])
    assert np.mean([row["low"] <= change <= row["high"] for row in rows]) >= 0.94
    if n > 1000:  # Exact intervals of a few reports are wide, and shared noise cancels.
        spread = np.std([row["difference"] for row in rows])
        assert np.mean([row["high"] - row["low"] for row in rows]) < 5 * spread


def test_groups_read_off_a_table_allow_any_correlation(tmp_path):
    (tmp_path / "joint.toml").write_text(JOINT)
    answers = {"a": [True, False] * 3000, "b": [True, False, False, False, True, True] * 1000}
    reports = dn.Survey.load(tmp_path / "joint.toml").randomize(answers, insecure_seed=1)
    results = dn.estimate(reports, by="a")
    no, yes = (group[True] for group in results["a", "b"].by("a").values())
    row = results.compare(False, True).to_dict()["questions"]["b"]["differences"][1]
    assert (row["low"], row["high"]) == pytest.approx((yes.low - no.high, yes.high - no.low))
    assert row["low"] < 1 / 3 < row["high"]


def test_the_confidence_is_the_callers_and_other_questions_are_refused():
    first, second = estimate_of(np.arange(900) < 300), estimate_of(np.arange(900) < 400)
    usual, sure = (difference(first, second, x)["differences"][1] for x in (0.95, 0.999))
    assert sure["low"] < usual["low"] < usual["difference"] < usual["high"] < sure["high"]
    other = dn.Tally(dn.RandomizedResponse(["x", "y"], epsilon=2), n=9, counts=[4, 5]).estimate()
    with pytest.raises(ValueError, match="two estimates of one question"):
        difference(first, other, 0.95)


def test_the_command_compares_groups_by_label_or_value(tmp_path, monkeypatch, deniable):
    monkeypatch.chdir(tmp_path)
    Path("teams.toml").write_text(TEAMS)
    answers = {"team": [1, 2] * 900, "ci": [False, True] * 900, "size": [30, 50] * 900}
    dn.write_reports(dn.Survey.load("teams.toml").randomize(answers, insecure_seed=1), "r.parquet")
    command = "estimate", "r.parquet", "--by", "team", "--compare"
    found = json.loads(deniable(*command, "Sales", "Support", "--format", "json").out)["questions"]
    assert found["ci"]["differences"][1]["low"] > 0.9
    (mean,) = found["size"]["differences"]
    assert 15 < mean["low"] < 20 < mean["high"] < 25
    rows = list(csv.DictReader(io.StringIO(deniable(*command, 1, 2, "--format", "csv").out)))
    assert float(rows[-1]["difference"]) == mean["difference"]
    assert "ci: team Support less Sales" in deniable(*command, "Sales", "Support").out
    for arguments, problem in [
        ((*command, "Sales", "Suport", "--html", "page.html"), "Support"),
        ((*command, "Sales", 1), "with itself"),
        (("estimate", "r.parquet", "--compare", 1, 2), "Add --by"),
    ]:
        outcome = deniable(*arguments)
        assert (outcome.status, problem in outcome.err) == (2, True)
    assert not Path("page.html").exists()
