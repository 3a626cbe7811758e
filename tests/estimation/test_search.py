"""Finding frequent strings, and counting them honestly."""

import csv
import pickle
import string

import numpy as np
import pytest

import deniable as dn
from deniable.bulk.columns import Column


def words(count, length, seed=0):
    letters = np.random.default_rng(seed).integers(97, 123, (count, length), np.uint8)
    return letters.view(f"S{length}")[:, 0].astype(str).tolist()


def tally_of(mechanism, shares, n, seed=0):
    """n people drawn from `shares`. The rest give rare strings."""
    rare = words(5000, mechanism.max_length, seed + 1000)
    chances = [*shares.values(), *[max(0, 1 - sum(shares.values())) / len(rare)] * len(rare)]
    drawn = np.random.default_rng(seed).choice(len(chances), n, p=chances)
    answers = Column([*shares, *rare], drawn)
    return mechanism.aggregate(mechanism.randomize(answers, insecure_seed=seed))


def lowercase(epsilon, max_length):
    return dn.Strings(epsilon=epsilon, max_length=max_length, alphabet=string.ascii_lowercase)


@pytest.fixture(scope="module")
def small():
    return tally_of(lowercase(4, 4), {"ab": 0.4, "abc": 0.2, "zzzz": 0.1}, 20_000)


def test_any_unicode_is_found_and_a_prefix_is_not_taken_for_a_string():
    shares = {"Ann": 0.25, "Anna": 0.2, "営業": 0.15, "😀é": 0.1, "a\0": 0.06, "No answer": 0.03}
    mechanism = dn.Strings(epsilon=4, max_length=6, missing="No answer")
    top = tally_of(mechanism, shares, 100_000).top(confidence=0.999)
    assert top.categories == tuple(shares)
    assert all(row.low < shares[row.category] < row.high for row in top)


@pytest.mark.parametrize(("epsilon", "n"), [(1, 20_000), (4, 20_000), (20, 2000), (20, 3)])
def test_unique_strings_give_an_empty_list(epsilon, n):
    mechanism = lowercase(epsilon, 8)
    for seed in range(3):
        top = mechanism.aggregate(mechanism.randomize(words(n, 8, seed), insecure_seed=seed)).top()
        assert top.to_dict()["estimates"] == []
    assert "No string stands out" in repr(top)


def test_a_dominant_answer_lends_nothing_to_strings_in_its_cells():
    tally = tally_of(lowercase(8, 5), {"yes": 0.9, "rare": 0.004}, 200_000)
    assert tally.top().categories == ("yes", "rare")
    absent = tally.estimate(candidates=words(3000, 4, seed=7))
    assert np.abs(absent.shares).max() < 0.002
    assert np.mean(absent.low > 0) <= 0.03


def test_intervals_allow_for_collisions_with_strings_too_many_to_take_out():
    held, mechanism = words(1500, 5, seed=1), lowercase(20, 5)
    estimate = tally_of(mechanism, dict.fromkeys(held, 1 / 1500), 1_500_000).estimate(
        candidates=held
    )
    errors = (estimate.shares - 1 / 1500) / estimate.standard_errors
    assert abs(errors.mean()) < 0.15
    assert 0.85 < errors.std() < 1.1
    assert np.mean((estimate.low <= 1 / 1500) & (estimate.high >= 1 / 1500)) > 0.935


@pytest.mark.parametrize(("epsilon", "n"), [(8, 20), (15, 20)])
def test_a_handful_of_reports_is_not_credited_to_strings_that_match_by_chance(epsilon, n):
    mechanism = dn.Strings(epsilon=epsilon, max_length=3)
    rows = [
        tally_of(mechanism, {"tea": 1}, n, seed).estimate(candidates=["tea"])["tea"]
        for seed in range(40)
    ]
    assert sum(row.high == 1 for row in rows) >= 38
    assert np.mean([row.share for row in rows]) == pytest.approx(1, abs=0.04)


def test_a_candidate_is_unbiased_though_one_report_seldom_hashes_all_of_it():
    mechanism = dn.Strings(epsilon=20, max_length=3)
    rows = mechanism.to_dict()["rows"]
    shares = {
        round(tally_of(mechanism, {"tea": 1}, 1, seed).estimate(candidates="tea").shares[0], 4)
        for seed in range(12)
    }
    assert shares == {0, round(sum(rows) / sum(rows[3:]), 4)}


def test_being_chosen_does_not_inflate_a_count():
    mechanism, shares = lowercase(3, 2), dict.fromkeys(string.ascii_lowercase[:25], 0.04)
    chosen, reused = [], []
    for seed in range(25):
        tally = tally_of(mechanism, shares, 20_000, seed)
        top = tally.top(3)
        again = tally.estimate(candidates=top.categories)
        chosen += list((top.shares - 0.04) / top.standard_errors)
        reused += list((again.shares - 0.04) / again.standard_errors)
    assert len(chosen) == 75
    assert abs(np.mean(chosen)) < 0.4
    assert np.mean(reused) > 1  # What counting on the reports that chose them would give.


@pytest.mark.parametrize(("epsilon", "n"), [(2, 100_000), (8, 5000)])
def test_the_planned_smallest_share_is_found_and_a_fifth_of_it_is_not(epsilon, n):
    mechanism, planted = lowercase(epsilon, 10), words(10, 10, seed=3)
    share = mechanism.decoder.plan_figures(n)["smallest_share"]
    shares = dict(zip(planted, [share] * 5 + [share / 5] * 5, strict=True))
    assert set(tally_of(mechanism, shares, n).top().categories) == set(planted[:5])


def test_estimate_is_the_top_twenty_and_top_takes_the_most_frequent(small):
    assert small.estimate().to_dict() == small.top(20).to_dict()
    assert small.top(2).categories == ("ab", "abc")
    assert pickle.loads(pickle.dumps(small)).top(1).categories == ("ab",)


def test_candidates_keep_their_order_and_beat_top_for_precision(small):
    estimate = small.estimate(candidates=["zzzz", "a", "ab", "zzzz"])
    assert estimate.categories == ("zzzz", "a", "ab")
    assert estimate.shares == pytest.approx([0.1, 0, 0.4], abs=0.02)
    assert estimate["ab"].standard_error < small.top()["ab"].standard_error
    assert small.estimate(candidates="ab").categories == ("ab",)
    assert len(small.estimate(candidates=[], interval="simultaneous")) == 0


@pytest.mark.parametrize("interval", ["simultaneous", "anytime"])
def test_the_other_intervals_are_wider(small, interval):
    exact, other = small.top(), small.top(interval=interval)
    assert np.all((other.low < exact.low) & (exact.high < other.high))


def test_bad_questions_are_refused(small):
    with pytest.raises(dn.DeniableError, match="candidate at position 1 is longer"):
        small.estimate(candidates=["ab", "abcde"])
    with pytest.raises(dn.DeniableError, match="count must be"):
        small.top(0)
    with pytest.raises(dn.DeniableError, match="no reports"):
        small.mechanism.aggregate([]).top()


@pytest.mark.parametrize(("epsilon", "least"), [(4, 17), (2, 10)])
def test_the_commonest_first_names_are_found(shared, epsilon, least):
    with open(shared / "data" / "first-names-1950.csv", encoding="utf-8") as file:
        births = {row["name"]: int(row["count"]) for row in csv.DictReader(file)}
    total = sum(births.values())
    shares = {name: count / total for name, count in births.items()}
    top = tally_of(dn.Strings(epsilon=epsilon, max_length=16), shares, 1_000_000).top(20)
    assert set(top.categories) <= set(births)
    assert len(set(top.categories) & set(sorted(births, key=births.get)[-20:])) >= least
