import numpy as np
import pytest
from analysis.surveys import DICE, counted
from scipy import stats

import deniable as dn
from deniable import designs

pytestmark = pytest.mark.filterwarnings("error")
DESIGNS = [DICE, designs.direct(), designs.crosswise(0.2), designs.mangat(0.7)]


def chances(design, n, share):
    return stats.binom.pmf(np.arange(n + 1), n, float(design.q + (design.p - design.q) * share))


@pytest.mark.parametrize("design", DESIGNS, ids=designs.design_name)
@pytest.mark.parametrize("alternative", ["two-sided", "one-sided"])
@pytest.mark.parametrize("n", [1, 9, 60])
def test_power_is_how_often_the_interval_leaves_out_the_null(design, alternative, n):
    confidence = 0.95 if alternative == "two-sided" else 0.9
    tallies = [dn.Tally(design, n=n, counts=[n - yes, yes]) for yes in range(n + 1)]
    rows = [tally.estimate(confidence=confidence)[True] for tally in tallies]
    low, high = np.array([(row.low, row.high) for row in rows]).T
    for share, null in [(0.2, 0), (0.8, 1), (0.5, 0.3), (0.1, 0.4), (0.2, 0.2), (1, 0), (0, 0)]:
        toward, away = (low > null, high < null)[:: 1 if share >= null else -1]
        expected = chances(design, n, share) @ (toward | away & (alternative == "two-sided"))
        found = dn.analysis.power(design, n=n, prevalence=share, null=null, alternative=alternative)
        assert found == pytest.approx(expected, abs=0.005)


@pytest.fixture(scope="module")
def p_values():
    """Of the test between two groups of 12, by their counts of yes. No design changes it."""
    found = np.ones((13, 13))
    for first, second in np.ndindex(found.shape):
        table = {"said": counted(first, 12) + counted(second, 12), "by": [0] * 12 + [1] * 12}
        if test := dn.analysis.prevalence(table, "said", DICE, by="by").test:
            found[first, second] = test.p_value
    return found


@pytest.mark.parametrize("design", DESIGNS, ids=designs.design_name)
@pytest.mark.parametrize(("share", "versus"), [(0.3, 0), (0, 0.6), (0.9, 0.2), (0.5, 1), (1, 0)])
def test_two_group_power_is_exact_in_a_small_sample(p_values, design, share, versus):
    joint = np.outer(chances(design, 12, share), chances(design, 12, versus))
    toward = np.subtract(*np.indices(joint.shape)) * (design.p - design.q) * (share - versus) > 0
    rejected = {"two-sided": p_values < 0.05, "one-sided": (p_values < 0.1) & toward}
    for side, where in rejected.items():
        found = dn.analysis.power(design, n=12, prevalence=share, versus=versus, alternative=side)
        assert found == pytest.approx(joint[where].sum(), abs=0.005)


def test_with_no_noise_at_the_null_one_yes_must_still_turn_up(deniable):
    assert dn.analysis.power("direct", n=5, prevalence=0.1) == pytest.approx(1 - 0.9**5)
    assert dn.analysis.sample_size("direct", prevalence=0.1) == 16
    assert dn.analysis.sample_size("triangular:p=0.5", prevalence=0.8, null=1) == 16
    assert "1 respondent tells" in deniable("plan", "--design=direct", "--prevalence=0.9").out


def test_power_matches_the_r_package_rr():
    power = dn.analysis.power(DICE, n=200, prevalence=0.2, alpha=0.01, alternative="one-sided")
    assert power == pytest.approx(0.9868872, abs=1e-7)


@pytest.mark.parametrize("options", [{"null": 0.1}, {"versus": 0.3}, {"alternative": "one-sided"}])
def test_sample_size_is_the_least_from_which_the_power_holds(options):
    n = dn.analysis.sample_size("crosswise:p=0.2", prevalence=0.2, power=0.9, **options)
    powers = [
        dn.analysis.power("crosswise:p=0.2", n=size, prevalence=0.2, **options)
        for size in range(n - 1, n + 30)
    ]
    assert powers[0] < 0.9 <= min(powers[1:])


def test_two_group_power_is_how_often_the_test_rejects():
    n, generator = 600, np.random.default_rng(0)
    first, second = (generator.binomial(n, 1 / 6 + 2 / 3 * share, 20_000) for share in (0.2, 0.3))
    pooled = (first + second) / (2 * n)
    rejected = (first - second) ** 2 / (2 * n * pooled * (1 - pooled)) > stats.chi2.isf(0.05, 1)
    power = dn.analysis.power(DICE, n=n, prevalence=0.2, versus=0.3)
    assert power == pytest.approx(rejected.mean(), abs=0.015)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"null": 0.2}, "further apart"),
        ({"power": 80}, "between 0 and 1"),
        ({"alpha": 0}, "above 0"),
        ({"alternative": "larger"}, "one-sided"),
        ({"null": 0.1, "versus": 0.3}, "not both"),
    ],
)
def test_bad_power_arguments_are_explained(options, message):
    with pytest.raises(dn.DeniableError, match=message):
        dn.analysis.sample_size(DICE, prevalence=0.2, **options)
