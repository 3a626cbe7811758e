"""Groups and rounds on the results page."""

import re

import numpy as np
import pytest
from support.pages import page_of

import deniable as dn
from deniable.mechanisms.reports import Origin
from deniable.mechanisms.tally import with_origin


def rounds(mechanism, counts, **options):
    """The page for each round's counts of reports."""
    tallies = [
        with_origin(dn.Tally(mechanism, n=sum(own), counts=own), Origin(round=round))
        for round, own in counts.items()
    ]
    return page_of(dn.estimate(*tallies, by="round", **options))


def runs(page):
    path = page.one(".line").attributes["d"]
    return [list(map(int, re.findall(r"(?:^|L)(\d+) ", run))) for run in path.split("M")[1:]]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["1", "2", "3", "9"], [[0, 1, 2, 3]]),
        (["2027-01-30", "2027-01-31", "2027-02-01", "2027-02-09"], [[0, 1, 2], [10]]),
        (["2027-01-01", "2027-01-08", "2027-01-22", "2027-01-29"], [[0, 1], [3, 4]]),
    ],
)
def test_a_trend_leaves_a_gap_for_missing_days(labels, expected):
    page = rounds(dn.RandomizedResponse(), {label: [500, 500] for label in labels})
    assert runs(page) == expected
    assert page.one("h1").text.endswith(f"Round {labels[-1]}")
    assert "No difference is clear" in page.shown


def test_a_trend_skips_a_round_that_is_all_noise():
    counts = {"1": [5000, 5000], "2": [20, 20], "3": [20, 20]}
    page = rounds(dn.RandomizedResponse(epsilon=0.3), counts)
    assert runs(page) == [[0]]
    assert "In 2 of the 3, the figures may be pure chance" in page.shown


@pytest.mark.parametrize("k", [20, 100])
@pytest.mark.parametrize("peak", ["3", "9"])
def test_a_trend_has_an_answer_that_comes_from_nothing(k, peak):
    """Fourteen answers matter in every round, and the last category in only one."""
    usual = [1000] * 14 + [10] * (k - 15)
    counts = {str(round): [*usual, 0] for round in range(1, 10)} | {peak: [*usual, 1100]}
    page = rounds(dn.RandomizedResponse(k, epsilon=10), counts)
    series = {one.one("bdi").text: one for one in page.one(".trends").all(".together")}
    assert f"Clearly higher in round “{peak}” than in round" in series[str(k - 1)].shown
    assert series[str(k - 1)].one("table").rows["1"].one(".figure").figures[0] == 0
    assert set(series) == {*map(str, range(14)), str(k - 1)}
    assert f"{k - 15} less common answers are not compared" in page.shown


def grouped(tmp_path, shares, size, **options):
    (path := tmp_path / "s.toml").write_text(
        'id = "s"\n[questions.q]\ntype = "yes-no"\nepsilon = 2\n'
        f"[questions.site]\ncategories = {len(shares)}\nprotect = false"
    )
    answers = {
        "q": np.concatenate([np.arange(size) < share * size for share in shares]),
        "site": np.repeat(np.arange(len(shares)), size),
    }
    reports = dn.Survey.load(path).randomize(answers, insecure_seed=0)
    return page_of(dn.estimate(reports, by="site", **options)).one("section")


def test_groups_are_compared_answer_by_answer(tmp_path):
    section = grouped(tmp_path, [0.2, 0.5, 0], 400)
    assert "Share who answered “yes” Clearly higher for “1” than for “2”." in section.shown
    ranges = [row.one(".figure").figures for row in section.all(".charted")[1].rows.values()]
    assert all(low <= true <= high for (low, high), true in zip(ranges, [20, 50, 0], strict=True))
    assert section.text == grouped(tmp_path, [0.2, 0.5, 0], 400, consistent=True).text


def test_among_many_like_groups_luck_is_no_difference(tmp_path):
    section = grouped(tmp_path, [0.5] * 300, 50, confidence=0.8)
    rows = section.one(".listed").rows.values()
    lows, highs = zip(*(row.one(".figure").figures for row in rows), strict=True)
    assert max(lows) > min(highs)
    assert "No difference is clear" in section.shown


def test_ranges_that_hold_together_do_so_within_one_round():
    for interval in ("simultaneous", "exact"):
        page = rounds(dn.RandomizedResponse(), {"1": [50, 50], "2": [50, 50]}, interval=interval)
        assert ("each group or round by itself" in page.shown) == (interval == "simultaneous")
