"""Pooled tables are unbiased, as sure as they say, and better still once shrunk."""

from functools import cache
from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats
from support import joint

import deniable as dn
from deniable.bulk.randomness import RandomSource
from deniable.estimation.joint.independence import independence, outer
from deniable.estimation.joint.pooling import Observed, Pooled, margin, spread
from deniable.estimation.joint.shrinking import Shrunk
from deniable.estimation.joint.uncertainty import Cells, Within

NAMES = tuple("abcd")
PAIRS = list(combinations(NAMES, 2))
CYCLE = [tuple(names) for names in ("abc", "abd", "acd", "bcd", "cd")]
LINKED = np.random.default_rng(1).dirichlet(np.full(120, 0.15)).reshape(2, 3, 5, 4)
UNLINKED = outer([[0.9, 0.1], [0.6, 0.38, 0.02], [0.5, 0.3, 0.15, 0.04, 0.01], [0.25] * 4])
subset = cache(lambda cells, epsilon: dn.SubsetSelection(cells, epsilon=epsilon))


def runs(count, truth, tables, n, epsilon, same_people):
    random, source = np.random.default_rng(n), RandomSource(n)
    for _ in range(count):
        people = np.unravel_index(random.choice(truth.size, n, p=truth.ravel()), truth.shape)
        answers, drawn = dict(zip(NAMES, people, strict=True)), random.integers(len(tables), size=n)
        observed = []
        for place, names in enumerate(tables):
            shape = margin(truth, NAMES, names).shape
            cells = np.ravel_multi_index([answers[name] for name in names], shape)
            cells = cells if same_people else cells[drawn == place]
            law = subset(int(np.prod(shape)), epsilon)
            counts = law.kernel.count(law.kernel.randomize(law.encoder.prepare(cells), source))
            sizes = dict(zip(names, shape, strict=True))
            observed.append(Observed.of(sizes, law.spec, counts, len(cells)))
        yield Pooled(observed, same_people)


@pytest.mark.parametrize("epsilon", [0.3, 1, 3])
def test_a_tables_variance_is_that_of_its_law_written_out(epsilon):
    law, truth = subset(6, epsilon).spec, np.array([0.5, 0.2, 0.15, 0.1, 0.05, 0])
    reports = np.array([bits for bits in product((0, 1), repeat=6) if sum(bits) == law.size])
    p, q, holding = float(law.p), float(law.q), reports[:, 0].sum()
    chances = np.where(reports, p / holding, (1 - p) / (len(reports) - holding)) @ truth
    table = Observed.of({"a": 2, "b": 3}, law, chances @ reports, 1)
    assert table.shares.ravel() == pytest.approx(truth)
    factors = np.array([3, -1, 0, 2, -5, 1])
    variance = chances @ ((reports - q) / (p - q) @ factors) ** 2 - (factors @ truth) ** 2
    stated = factors**2 @ (table.noise + table.slope * truth) - (factors @ truth) ** 2
    assert stated == pytest.approx(variance)


@pytest.mark.parametrize(
    ("tables", "n", "epsilon", "same_people"),
    [
        (PAIRS, 3000, 1, False),
        (PAIRS, 120, 8, False),
        (PAIRS, 500, 5, True),
        (CYCLE, 2000, 4, False),
    ],
)
def test_shares_are_unbiased_and_as_sure_as_they_say(tables, n, epsilon, same_people):
    found = {}
    for pooled in runs(120, LINKED, tables, n, epsilon, same_people):
        for names in {("c",), ("b", "c"), tables[0]}:
            figures, truth = Cells(pooled, names), margin(LINKED, NAMES, names)
            low, high = figures.bounds(0.95, "exact")
            run = [figures.shares - truth, figures.errors**2, (low <= truth) & (truth <= high)]
            found.setdefault(names, []).append(run)
    covered = []
    for misses, variances, held in (np.swapaxes(each, 0, 1) for each in found.values()):
        assert np.all(abs(misses.mean(0)) < 4.5 * np.sqrt(variances.mean(0) / 120))
        assert 0.75 < np.mean(misses**2) / variances.mean() < 1.25
        covered += list(held.ravel())
    assert 0.94 <= np.mean(covered) < 0.99


@pytest.mark.parametrize(("n", "epsilon", "same_people"), [(3000, 2, False), (200, 8, True)])
def test_shares_within_groups_are_covered(n, epsilon, same_people):
    names, held = ("b", "c"), []
    cells = margin(LINKED, NAMES, names)
    for pooled, by in product(runs(100, LINKED, PAIRS, n, epsilon, same_people), names):
        truth = cells / spread(margin(cells, names, (by,)), (by,), names)
        low, high = Within(pooled, names, by).bounds(0.95, "exact")
        held.append((low <= truth) & (truth <= high))
    assert 0.94 <= np.mean(held) < 0.99


@pytest.mark.parametrize(("n", "epsilon"), [(200, 8), (6000, 1), (6000, 5)])
def test_the_test_of_independence_keeps_its_size(n, epsilon):
    tried = runs(100, UNLINKED, PAIRS, n, epsilon, False)
    p_values = [independence(pooled, pair).p_value for pooled in tried for pair in PAIRS]
    assert 0.005 < np.mean(np.less(p_values, 0.05)) <= 0.06


def test_without_noise_the_test_is_pearsons():
    counts = np.array([[300, 210, 95], [410, 240, 150]])
    table = Observed.of({"a": 2, "b": 3}, subset(6, 20).spec, counts.ravel(), counts.sum())
    found = independence(Pooled([table], True), ("a", "b"))
    expected = stats.chi2_contingency(counts)[:3]
    assert (found.statistic, found.p_value, found.df) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(("n", "epsilon"), [(40, 1), (5000, 1), (5000, 10)])
def test_shrunk_tables_are_possible_and_agree_on_all_that_they_share(n, epsilon):
    (pooled,) = runs(1, LINKED, CYCLE, n, epsilon, False)
    shrunk = Shrunk(pooled)
    for names in CYCLE:
        table = shrunk._tables[names]
        assert table.min() >= 0
        for part in [*combinations(names, 1), *combinations(names, 2)]:
            assert margin(table, names, part) == pytest.approx(shrunk.shares(part), abs=1e-8)


@pytest.mark.parametrize("epsilon", [1, 2, 4])
def test_on_the_census_pooling_and_shrinking_cut_the_error(shared, epsilon):
    pandas = pytest.importorskip("pandas")
    census = pandas.read_csv(shared / "data" / "adult.data", header=None)
    cuts = {0: [25, 35, 45, 55], 4: [9, 10, 13, 14], 12: [35, 41, 51]}
    codes = {f"c{at:02}": np.digitize(census[at], edges) for at, edges in cuts.items()}
    codes |= {f"c{at:02}": pandas.factorize(census[at])[0] for at in (5, 6, 8, 9, 14)}
    questions = "".join(f"[questions.{x}]\ncategories = {codes[x].max() + 1}\n" for x in codes)
    survey = joint.parse_survey(f'id = "x"\nepsilon = {epsilon}\ntables = "pairs"\n{questions}')
    errors = np.zeros(4)
    for seed in range(8):
        reports = survey.randomize(codes, insecure_seed=seed)
        results = dn.estimate(reports)
        for name, table in survey.tables.items():
            first, second = map(codes.get, table.members)
            cells = first * (second.max() + 1) + second
            truth = np.bincount(cells, minlength=table.spec.k) / len(cells)
            alone, pooled = table.mechanism.aggregate(reports[name]).estimate(), results[name]
            four = pooled, alone, pooled.consistent(), alone.consistent("projection")
            errors += [np.mean((estimate.shares - truth) ** 2) for estimate in four]
    assert errors[0] <= 0.8 * errors[1]
    assert errors[2] <= 0.5 * errors[3]


@pytest.fixture(scope="module")
def three_way():
    survey = joint.survey([["sex", "job", "smokes"], ["age", "job"]], epsilon=8, more=joint.SITE)
    answers = joint.answers(20_000)
    return answers, survey.randomize(answers, insecure_seed=1)


def test_a_table_runs_in_the_order_named_and_gives_its_pairs(three_way):
    answers, reports = three_way
    results = dn.estimate(reports)
    assert list(results) == ["sex", "job", "smokes", "age", "site"]
    table = results["smokes", "sex"]
    assert table.categories == tuple(product([False, True], ["Female", "Male"]))
    for row in table:
        truth = (answers["smokes"] == row.category[0]) & (answers["sex"] == row.category[1])
        assert row.share == pytest.approx(truth.mean(), abs=0.015)
    assert table.shares.reshape(2, 2).sum(0) == pytest.approx(results["sex"].shares)
    shrunk = table.consistent().shares.reshape(2, 2)
    assert shrunk.sum(0) == pytest.approx(results["sex"].consistent().shares)
    assert table.test.p_value < 1e-6 < 0.01 < results["age", "job"].test.p_value
    with pytest.raises(KeyError, match="No table holds 'age', 'sex' together"):
        results["age", "sex"]


def test_the_json_gives_a_table_in_a_questions_shape(three_way):
    document = dn.estimate(three_way[1]).to_dict()
    entry = document["tables"]["job+sex+smokes"]
    assert entry.keys() - document["questions"]["job"].keys() == {"questions", "test"}
    assert entry["questions"] == ["job", "sex", "smokes"]
    assert entry["estimates"][1]["category"] == [1, "Female", True]
    assert entry["estimates"][1]["label"] == ["Care", "Female", "yes"]
    assert document["questions"]["job"]["epsilon"] == pytest.approx(2 * entry["epsilon"])


@pytest.mark.parametrize("by", ["sex", "site"])
def test_groups_come_from_the_tables_or_from_an_unprotected_answer(three_way, by):
    answers, reports = three_way
    questions = dn.estimate(reports, by=by).to_dict()["questions"]
    assert len(questions["job"]["groups"]) == 2
    for group, entry in questions["job"]["groups"].items():
        jobs = answers["job"][answers[by] == group]
        assert entry["n"] == pytest.approx(len(jobs), rel=0.03)
        shares = [row["share"] for row in entry["estimates"]]
        assert shares == pytest.approx(np.bincount(jobs, minlength=5)[1:] / len(jobs), abs=0.02)
    assert ("groups" in questions["age"]) == (by == "site")


@pytest.mark.filterwarnings("ignore:.*no reports")
@pytest.mark.parametrize("n", [1, 2, 9])
@pytest.mark.parametrize("epsilon", [0.01, 20])
@pytest.mark.parametrize("interval", ["exact", "anytime"])
def test_very_few_people_get_honest_figures(n, epsilon, interval):
    reports = joint.survey(epsilon=epsilon).randomize(joint.answers(n), insecure_seed=n)
    results = dn.estimate(reports, interval=interval, consistent=True)
    for name in results.to_dict()["tables"]:
        table = results[name]
        for estimate in (table, *table.by(table.questions[0]).values()):
            assert estimate.shares.sum() == pytest.approx(1)
            assert np.all(estimate.high - estimate.low > 0.15)
            assert np.all(np.isfinite(estimate.standard_errors))
        assert table.test.p_value > 0.05
