import itertools
import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from analysis.surveys import DICE, answer, assert_covers, counted, people, survey_reports
from scipy import stats

import deniable as dn
from deniable.analysis import crosstab, prevalence
from deniable.render.catalogue import say

pytestmark = pytest.mark.filterwarnings("error")
DIRECT = dn.designs.direct()


def test_nigeria_matches_rr_and_the_library():
    estimate = prevalence({"said": counted(831, 2435) + [None] * 22}, "said", DICE)
    assert estimate[True].share == pytest.approx(0.261910, abs=1e-6)
    assert estimate[True].standard_error == pytest.approx(0.014413, abs=1e-6)
    own = dn.Tally(DICE, n=2435, counts=[1604, 831]).estimate()
    assert estimate.to_dict()["estimates"] == own.to_dict()["estimates"]
    assert isinstance(estimate, dn.Estimate)
    assert "22 rows with 'said' missing" in repr(estimate)


def test_a_finite_population_matches_rrtcs():
    design = dn.designs.unrelated_question(0.5, prevalence="1/12")
    row = prevalence({"said": counted(328, 710)}, "said", design, population=10_777)[True]
    assert row.share == pytest.approx(0.8406103, abs=1e-7)
    assert row.standard_error**2 == pytest.approx(0.001389716, abs=1e-9)


def test_asking_everyone_leaves_the_noise():
    row = prevalence({"said": counted(300, 900)}, "said", DICE, population=900)[True]
    assert row.standard_error**2 == pytest.approx((5 / 36) / (2 / 3) ** 2 / 900)


@pytest.mark.parametrize("form", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_any_table_and_any_spelling(form):
    table = {
        "Said": ["Yes", " no", "Y", "0", "TRUE", "はい", "", "NA", None, "1.0", "no", "no"],
        "w": ["1", "2", "1", "2", "1", "1", "", "1", "1", "1,0", "2", "2"],
    }
    estimate = prevalence(form(table), "said", DIRECT, weights="w")
    assert (estimate.n, estimate[True].share) == (9, pytest.approx(5 / 13))


def test_equal_weights_change_little():
    table = people(500)
    plain, weighted = (prevalence(table, "said", DICE, weights=w) for w in (None, [7] * 500))
    assert weighted.shares == pytest.approx(plain.shares)
    assert weighted.low == pytest.approx(plain.low, abs=1e-4)
    assert weighted.high == pytest.approx(plain.high, abs=1e-4)


def test_strata_follow_the_textbook_formula():
    table = pd.DataFrame({"said": counted(20, 50) + counted(90, 100), "h": [1] * 50 + [2] * 100})
    sizes = {1: 4000, 2: 1000}
    variance = 0.8**2 * (1 - 50 / 4000) * 0.24 / 49 + 0.2**2 * (1 - 100 / 1000) * 0.09 / 99
    for population in (sizes, table["h"].map(sizes)):
        row = prevalence(table, "said", DIRECT, strata="h", population=population)[True]
        assert (row.share, row.standard_error**2) == pytest.approx((0.5, variance))


@pytest.mark.parametrize("clusters", ["village", None])
@pytest.mark.parametrize("column", ["said", "weight", "group"])
def test_rows_that_are_left_out_stay_in_the_design(column, clusters):
    """As a domain, by the textbook formula. One stratum is left with a single village."""
    table = people(600).assign(stratum=lambda table: table.village // 8, group="all")
    inside = ~table.village.isin([0, 1, 2, 3, 4, 5, 6, 20])
    weights, scores = table.weight * inside, (table.said - 1 / 6) * 1.5
    influences = weights * (scores - np.average(scores, weights=weights)) / weights.sum()
    totals = influences.groupby([table.stratum, table.village if clusters else table.index]).sum()
    variance = totals.groupby(level=0).agg(lambda each: len(each) * each.var()).sum()
    table[column] = table[column].where(inside, 0 if column == "weight" else None)
    options = {"weights": "weight", "strata": "stratum", "clusters": clusters}
    row = prevalence(table, "said", DICE, by="group", **options)["all"][True]
    assert row.standard_error**2 == pytest.approx(variance)


def test_a_row_with_no_answer_needs_no_cluster():
    table = people(300)
    more = pd.concat([table, pd.DataFrame({"said": [np.nan]})], ignore_index=True)
    one, other = (prevalence(each, "said", DICE, clusters="village") for each in (table, more))
    assert one.standard_errors == pytest.approx(other.standard_errors)


@pytest.mark.parametrize("options", [{"weights": [1, 2] * 100}, {"population": 400}])
def test_bounds_move_one_way_and_never_close(options):
    tables = ({"said": counted(yes, 200)} for yes in range(201))
    with warnings.catch_warnings(action="ignore"):
        rows = [prevalence(table, "said", DICE, **options)[True] for table in tables]
    low, high = np.array([(row.low, row.high) for row in rows]).T
    assert (high - low).min() > 0.05
    assert abs(np.diff([low, high])).max() < 0.02
    assert np.diff([low, high]).min() > -1e-3


@pytest.mark.parametrize("design", [DIRECT, dn.designs.warner(0.55)], ids=["direct", "noisy"])
def test_a_difference_between_small_groups_covers(design):
    n, bounds = 6, np.zeros((2, 7, 7))
    for first, second in np.ndindex(7, 7):
        table = {"said": counted(first, n) + counted(second, n), "by": [0] * n + [1] * n}
        gap = prevalence(table, "said", design, by="by").difference(0, 1)
        assert -1 <= gap.low < gap.high <= 1
        bounds[:, first, second] = gap.low, gap.high
    for shares in itertools.product([0, 0.05, 0.3, 0.5, 1], repeat=2):
        rates = (float(design.q + (design.p - design.q) * share) for share in shares)
        chances = np.outer(*(stats.binom.pmf(range(7), n, rate) for rate in rates))
        truth = shares[0] - shares[1]
        assert chances[(bounds[0] <= truth) & (truth <= bounds[1])].sum() >= 0.95


@pytest.mark.parametrize(("n", "epsilon"), [(5, 4), (30, 2), (100, 4)])
def test_a_census_covers_whatever_its_share(n, epsilon):
    design = dn.RandomizedResponse(epsilon=epsilon)
    tables = ({"said": counted(yes, n)} for yes in range(n + 1))
    with warnings.catch_warnings(action="ignore"):
        rows = [prevalence(table, "said", design, population=n)[True] for table in tables]
    low, high = np.array([(row.low, row.high) for row in rows]).T
    for having in range(n + 1):
        parts = (having, float(design.p)), (n - having, float(design.q))
        chances = np.convolve(*(stats.binom.pmf(range(size + 1), size, p) for size, p in parts))
        assert chances[(low <= having / n) & (having / n <= high)].sum() >= 0.95


def test_a_rare_trait_that_clusters_is_covered():
    generator, hits, village = np.random.default_rng(0), [], np.arange(600) // 30
    for _ in range(300):
        table = {"said": generator.random(600) < generator.beta(0.08, 3.92, 20)[village]}
        row = prevalence(table, "said", DIRECT, clusters=village)[True]
        hits.append(row.low <= 0.02 <= row.high)
    assert_covers(hits, most=1)


def test_copies_within_a_cluster_add_nothing():
    table = people(100).assign(id=range(100))
    once = prevalence(table, "said", DICE, clusters="id")
    thrice = prevalence(pd.concat([table] * 3), "said", DICE, clusters="id")
    assert thrice.standard_errors == pytest.approx(once.standard_errors)


def test_intervals_cover_with_weights_strata_and_clusters():
    generator, hits, naive = np.random.default_rng(0), [], []
    village = np.repeat(np.arange(40), 25)
    stratum, weight = village // 20, np.where(village < 20, 3, 1)
    for _ in range(400):
        chance = generator.beta(np.repeat([1, 3], 20), np.repeat([4, 2], 20))[village]
        table = {"said": answer(generator, generator.random(1000) < chance)}
        for found, clusters in ((hits, village % 20), (naive, None))[: 1 + (len(naive) < 80)]:
            row = prevalence(
                table, "said", DICE, weights=weight, strata=stratum, clusters=clusters
            )[True]
            found.append(row.low <= 0.75 * 0.2 + 0.25 * 0.6 <= row.high)
    assert_covers(hits)
    assert np.mean(naive) < 0.88


def test_intervals_cover_with_mixed_designs_in_a_small_population():
    generator, hits = np.random.default_rng(0), []
    arms = [dn.designs.crosswise(0.2), DIRECT]
    designs = np.repeat(arms, 150)
    for _ in range(400):
        trait = generator.permutation(400)[:300] < 120
        said = np.r_[answer(generator, trait[:150], arms[0]), trait[150:]]
        row = prevalence({"said": said}, "said", designs, population=400)[True]
        hits.append(row.low <= 0.3 <= row.high)
    assert_covers(hits)


def test_groups_are_estimated_and_compared():
    table = people()
    table.loc[:4, "region"] = None
    groups = prevalence(table, "said", DICE, by="region")
    assert list(groups) == ["north", "south"]
    north, south = (prevalence(table[table.region == g], "said", DICE)[True] for g in groups)
    assert groups["north"][True].low == north.low
    pearson = stats.chi2_contingency(pd.crosstab(table.said, table.region), correction=False)
    assert (groups.test.statistic, groups.test.p_value) == pytest.approx(pearson[:2])
    gap = groups.difference("south", "north")
    assert gap.value == pytest.approx(south.share - north.share)
    expected = np.hypot(north.standard_error, south.standard_error)
    assert gap.standard_error == pytest.approx(expected, rel=1e-3)
    assert "5 rows with 'region' missing" in repr(groups)
    assert groups.to_pandas().loc[("south", True), "share"] == south.share
    with pytest.raises(KeyError, match="'north', 'south'"):
        groups["east"]


def test_groups_spelled_two_ways_are_warned_of():
    table = {"said": [1, 0, 1, 0], "region": ["south", "SOUTH", " south", "None"]}
    with pytest.warns(UserWarning, match="differ only in case"):
        groups = prevalence(table, "said", DICE, by="region")
    assert {name: each.n for name, each in groups.items()} == {"None": 1, "SOUTH": 1, "south": 2}


def test_groups_of_two_columns():
    table = people().assign(tall=lambda table: table.x > 0)
    groups = prevalence(table, "said", DICE, by=["region", "tall"])
    assert groups["north", True].n == (table.tall & (table.region == "north")).sum()
    assert groups.test.df == 3
    assert len(groups.to_pandas()) == 8


def test_the_group_test_keeps_its_level_with_clusters():
    generator, kept, naive = np.random.default_rng(0), [], []
    village = np.repeat(np.arange(60), 20)
    for _ in range(300):
        trait = generator.random(1200) < generator.beta(1, 2, 60)[village]
        table = {"said": answer(generator, trait), "group": village % 3}
        for found, clusters in ((kept, village), (naive, None))[: 1 + (len(naive) < 60)]:
            groups = prevalence(table, "said", DICE, by="group", clusters=clusters)
            found.append(groups.test.p_value > 0.05)
    assert_covers(kept)
    assert np.mean(naive) < 0.8


def test_a_direct_arm_shows_underreporting():
    table = pd.DataFrame(
        {"said": counted(220, 600) + counted(60, 600), "arm": ["dice"] * 600 + ["direct"] * 600}
    )
    table["design"] = table["arm"].map({"dice": DICE, "direct": "direct"})
    groups = prevalence(table, "said", "design", by="arm")
    assert groups.difference("dice", "direct").value == pytest.approx(0.3 - 0.1)
    assert groups.test.p_value < 1e-6
    assert groups["dice"].epsilon == DICE.epsilon
    pooled = prevalence(table, "said", table["design"])
    assert (pooled[True].share, pooled.epsilon) == (pytest.approx(0.2), np.inf)
    assert "taken at their word" in repr(pooled).replace("\n", " ")


def test_a_group_within_one_cluster_claims_no_precision():
    table = people()
    groups = prevalence(table, "said", DICE, by=table.village == 0, clusters="village")
    assert (groups[True][True].low, groups[True][True].high) == (0, 1)
    assert groups.test is None
    assert groups.difference(True, False).high > 0.3


@pytest.mark.parametrize("weights", [None, [1, 2] * 25])
def test_no_yes_at_all_still_has_an_interval(weights):
    row = prevalence({"said": [0] * 50}, "said", DIRECT, weights=weights)[True]
    assert row.share == row.low == 0
    assert 0.05 < row.high < 0.1


@pytest.mark.parametrize("weights", [None, [1, 2] * 500])
def test_an_impossible_yes_rate_is_warned_of(weights):
    with pytest.warns(UserWarning, match="10.0%, significantly outside the 16.7% to 83.3%"):
        estimate = prevalence({"said": counted(100, 1000)}, "said", DICE, weights=weights)
    assert "significantly outside" in " ".join(estimate.to_dict()["notes"])
    assert prevalence({"said": counted(160, 1000)}, "said", DICE, weights=weights)[True].share < 0


@pytest.mark.parametrize("options", [{}, {"clusters": np.arange(1000) % 20}, {"by": [0, 1] * 500}])
def test_misfit_is_said_once_in_a_million(options):
    def notes(yes):
        with warnings.catch_warnings(action="ignore"):
            return " ".join(
                repr(prevalence({"said": counted(yes, 1000)}, "said", DICE, **options)).split()
            )

    assert say("results.misfit") not in notes(int(stats.binom.ppf(1e-6, 1000, 1 / 6)))
    assert notes(int(stats.binom.ppf(1e-8, 1000, 1 / 6))).count(say("results.misfit")) == 1


def test_misfit_is_seen_in_the_rows_that_weigh_most():
    table = {"said": counted(0, 500) + counted(250, 500), "w": [50] * 500 + [1] * 500}
    with pytest.warns(UserWarning, match="is 1.0%, significantly outside"):
        prevalence(table, "said", DICE, weights="w")


def test_misfit_is_seen_in_categories_that_are_each_possible():
    design = dn.UnaryEncoding(["a", "b", "c"], p=0.75, q=0.25)
    table = {f"job.{label}": counted(700, 1000) for label in "abc"}
    with pytest.warns(UserWarning, match="Do not trust"):
        prevalence(table, "job", design, weights=[1, 2] * 500)


def test_those_who_were_not_asked_are_not_called_missing(tmp_path):
    reports, _ = survey_reports(tmp_path, "one", 600)
    for name in ("cheated", "drugs.tea"):
        estimate = prevalence(reports, name)
        notes = " ".join(estimate.to_dict()["notes"])
        assert f"{600 - estimate.n} rows whose respondent was not asked" in notes
        assert "missing" not in notes


def test_an_exposing_design_says_so():
    assert '"no" proves' in repr(prevalence({"said": counted(40, 99)}, "said", "mangat:p=0.7"))


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"said": [1, 2, 2, 1]}, {}, "coded 1/2"),
        ({"said": ["1", "2", "9", ""]}, {}, "coded 1/2"),
        ({"said": [3, 1, 4, 2]}, {}, "position 0: .* 4 different values: '1', '2', '3', '4'"),
        ({"said": [1, 0, 9, 1]}, {}, "position 2: the answer is neither yes nor no"),
        ({"said": [None] * 4}, {}, "no answers"),
        ({"w": [1, -1, 1, 1]}, {"weights": "w"}, "position 1: the weight is negative"),
        ({"w": [1, 1, None, 1]}, {"weights": "w"}, "weight is missing"),
        ({"w": [1, 1, np.inf, 1]}, {"weights": "w"}, "weight is infinite"),
        ({"w": ["1", "x", "1", "1"]}, {"weights": "w"}, "not a number"),
        ({"w": [0] * 4}, {"weights": "w"}, "weight of 0"),
        ({}, {"weights": [1, 2]}, "2 values"),
        ({}, {"weights": pd.Series([1, 2, 3, 4], [3, 2, 1, 0])}, "another index"),
        ({}, {"weights": "sad"}, "Did you mean 'said'"),
        ({"h": list("aaab")}, {"strata": "h"}, "Stratum 'b' has only one"),
        ({"c": list("aaaa")}, {"clusters": "c"}, "only one cluster"),
        ({"c": ["a", "b", "", "b"]}, {"clusters": "c"}, "position 2: the value is missing"),
        ({}, {"population": 3}, "4 people in it answered"),
        ({"h": list("aabb")}, {"strata": "h", "population": {"a": 9}}, "every stratum"),
        ({"N": [9, 9, 9, 8]}, {"population": "N"}, "differs within one stratum"),
        ({}, {"design": None}, "Say how 'said' was randomized"),
        ({}, {"design": [DICE, DICE, None, DICE]}, "answer but no design"),
        ({}, {"design": dn.designs.warner}, "got a function"),
        ({}, {"confidence": 95}, "write 0.95"),
    ],
)
def test_bad_input_is_explained(changes, options, message):
    table = pd.DataFrame({"said": [1, 0, 0, 1]} | changes)
    with pytest.raises(dn.DeniableError, match=message):
        prevalence(table, "said", **{"design": DICE} | options)


@pytest.mark.parametrize("ask", ["all", "one"])
def test_own_reports_agree_with_their_tallies(tmp_path, ask):
    reports, _ = survey_reports(tmp_path, ask)
    frame = reports.to_pandas()
    for name, question, label in [
        ("cheated", "cheated", True),
        ("job", "job", "Tech"),
        ("job.Sales", "job", "Sales"),
        ("drugs.tea", "drugs", "tea"),
    ]:
        mechanism = reports[question].mechanism
        own = mechanism.aggregate(reports[question]).estimate()[label]
        for estimate in (prevalence(reports, name), prevalence(frame, name, mechanism)):
            row = estimate[label if name == question else True]
            assert (row.share, row.low, row.high) == pytest.approx((own.share, own.low, own.high))
            assert estimate.epsilon == mechanism.epsilon
    assert prevalence(reports, "cheated").simulated


def test_own_reports_refuse_what_would_mislead(tmp_path):
    reports, truth = survey_reports(tmp_path)
    groups = pickle.loads(pickle.dumps(prevalence(reports, "job", by="band")))
    assert [(name, e.n) for name, e in groups.items()] == [
        (name, (truth["band"] == name).sum()) for name in ("young", "old")
    ]
    assert groups.test.df == 2
    with pytest.raises(dn.DeniableError, match="'job' was randomized"):
        prevalence(reports, "cheated", by="job")
    with pytest.raises(dn.DeniableError, match="not the design given"):
        prevalence(reports, "cheated", DICE)
    with pytest.raises(dn.DeniableError, match=r"drugs\.tea"):
        prevalence(reports, "drugs")
    with pytest.raises(dn.DeniableError, match="share its noise"):
        crosstab(reports, "job.Sales", "job.Tech")
