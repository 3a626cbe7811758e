"""Every figure on a results page could be true, and its ranges hold the truth."""

import re
from collections import Counter

import numpy as np
from support.pages import page_of

import deniable as dn
from deniable.render.ranges import share_ranges

CLASS = """
id = "class"
[questions.cheated]
type = "yes-no"
epsilon = 1.1
[questions.sleep]
categories = 5
epsilon = 2
[questions.tried]
type = "multi"
categories = 4
epsilon = 2
[questions.hours]
type = "number"
low = 0
high = 12
epsilon = 1
"""


def assert_possible_together(ranges, whole):
    """Each end leaves the others a way to make up the whole."""
    lows, highs = np.array(ranges).T
    assert np.all(highs + lows.sum() - lows <= whole)
    assert np.all(lows + highs.sum() - highs >= whole)


def test_classes_of_forty_see_possible_figures_that_hold_the_truth(tmp_path):
    (path := tmp_path / "class.toml").write_text(CLASS)
    survey, random = dn.Survey.load(path), np.random.default_rng(0)
    held, figures, negative = Counter(), Counter(), 0
    for seed in range(300):
        ticks = random.random((40, 4)) < [0.7, 0.3, 0.1, 0]
        answers = {
            "cheated": random.random(40) < random.choice([0, 0.1, 0.5]),
            "sleep": random.choice(5, 40, p=[0.5, 0.4, 0.07, 0.03, 0]),
            "tried": [row.nonzero()[0].tolist() for row in ticks],
            "hours": random.binomial(12, random.choice([0.02, 0.5]), 40),
        }
        truths = {
            "cheated": np.bincount(answers["cheated"], minlength=2),
            "sleep": np.bincount(answers["sleep"], minlength=5),
            "tried": ticks.sum(axis=0),
            "hours": [answers["hours"].mean()],
        }
        page = page_of(dn.estimate(survey.randomize(answers, insecure_seed=seed)))
        assert not re.search(r"[-−]\d|[Ee]xact", page.shown)
        negative += "−" in page.text
        for section, name in zip(page.all("section"), survey.questions, strict=True):
            rows, truth = section.one("table").rows.values(), truths[name]
            shown = [row.one(".figure").figures for row in rows]
            assert all(0 <= low <= high <= (12 if name == "hours" else 100) for low, high in shown)
            for row, (low, high) in zip(rows, shown, strict=True):
                assert all(low <= guess.figures[0] <= high for guess in row.all(".guess"))
            if name != "hours":
                people = [(row.one(".people").figures * 2)[:2] for row in rows]
                for (low, high), (few, many) in zip(shown, people, strict=True):
                    assert few % 1 == many % 1 == 0
                    assert low <= 2.5 * few <= 2.5 * many <= high
                if name != "tried":
                    assert_possible_together(shown, 100)
                    assert_possible_together(people, 40)
                shown = people
            held[name] += sum(lo <= x <= hi for (lo, hi), x in zip(shown, truth, strict=True))
            figures[name] += len(shown)
    coverage = {name: held[name] / figures[name] for name in figures}
    print(coverage, held.total() / figures.total(), negative)
    assert min(coverage.values()) >= 0.94
    assert negative > 200  # In the unbiased table, where it belongs.


def test_the_largest_of_thousands_still_hold_the_truth():
    """Each category has 10 people, so those that are shown are only the luckiest."""
    counts = np.random.default_rng(0).binomial([[10], [49_990]], [[0.75], [0.25]], (2, 5000))
    tally = dn.Tally(dn.UnaryEncoding(5000, p=0.75, q=0.25), n=50_000, counts=counts.sum(axis=0))
    rows = page_of(dn.estimate(tally)).one("table").rows
    estimate = tally.estimate()
    assert all(estimate[int(label)].count_low > 10 for label in rows)
    assert np.mean([row.one(".people").figures[0] <= 10 for row in rows.values()]) >= 0.95


def test_whatever_the_counts_ranges_keep_their_intervals_and_add_up():
    random = np.random.default_rng(0)
    for _ in range(300):
        k, n = int(random.integers(2, 9)), int(random.choice([1, 7, 40, 1000]))
        counts = random.integers(0, random.integers(1, n + 2), k)
        entry = dn.Tally(dn.UnaryEncoding(k, epsilon=3), n=n, counts=counts).estimate().to_dict()
        ranges = share_ranges(entry, entry["estimates"])
        assert_possible_together([found.people for found in ranges], n)
        assert sum(round(found.guess * n) for found in ranges) == n
        for row, found in zip(entry["estimates"], ranges, strict=True):
            assert 0 <= found.low <= found.guess <= found.high <= 1
            assert found.people[0] <= np.ceil(row["low"] * n)
            assert found.people[1] >= np.floor(row["high"] * n)
