"""A tally that no answers would give says so, and an honest one does not."""

import numpy as np
import pytest
from mechanisms.cases import CASES, randomize
from scipy import stats

import deniable as dn
from deniable.estimation import misfit
from deniable.render.catalogue import say

MISFIT = say("results.misfit")


def notes_of(made, declared, answers):
    data = made.randomize(answers, insecure_seed=0).data.tobytes()
    estimate = declared.aggregate(dn.Reports.from_bytes(declared, data)).estimate()
    return estimate.to_dict().get("notes", [""])


def drawn(shares, n):
    return np.random.default_rng(0).choice(len(shares), n, p=shares)


def kind(mechanism, *arguments, **options):
    return lambda epsilon: mechanism(*arguments, epsilon=epsilon, **options)


@pytest.mark.parametrize(
    ("build", "made", "declared", "answers"),
    [
        (kind(dn.RandomizedResponse), 3, 1, drawn([0.95, 0.05], 2000)),
        (kind(dn.RandomizedResponse), 3, 1, drawn([0.05, 0.95], 2000)),
        (kind(dn.UnaryEncoding, 3), 1, 2, drawn([0.4, 0.3, 0.3], 2000)),
        (kind(dn.SubsetSelection, 4), 3, 1.5, drawn([0.5, 0.5], 2000)),
        (kind(dn.TickAll, ["a", "b"]), 1.5, 1, [["a"]] * 5000),
        (kind(dn.Numeric, 0, 100), 2, 1, [40] * 5000),
        (kind(dn.Numeric, 0, 100, target="distribution"), 2, 1, [10, 40, 75] * 10_000),
        (kind(dn.Strings, max_length=2), 10, 6, ["a", "b", "c", "d"] * 1000),
    ],
)
def test_reports_made_with_another_epsilon_are_told_apart(build, made, declared, answers):
    assert notes_of(build(made), build(declared), answers)[0] == MISFIT
    assert MISFIT not in notes_of(build(declared), build(declared), answers)


def test_many_counts_a_little_short_are_noticed_though_each_could_be_noise():
    made, declared = (dn.RandomizedResponse(300, epsilon=epsilon) for epsilon in (3, 2.5))
    answers = drawn([0.05] * 20, 500_000)
    counts = made.aggregate(made.randomize(answers, insecure_seed=0)).counts
    assert misfit.chance_outside(counts, len(answers), float(declared.p), float(declared.q)) > 1e-4
    assert notes_of(made, declared, answers)[0] == MISFIT


@pytest.mark.parametrize("mechanism", [dn.LocalHashing, dn.ProjectiveGeometry])
def test_shares_that_add_up_to_nothing_are_noticed(mechanism):
    mechanism, n = mechanism(200, epsilon=1), 100_000
    tally = dn.Tally(mechanism, n=n, counts=np.full(200, round(n * mechanism.q)))
    assert tally.estimate().to_dict()["notes"][0] == MISFIT


def test_a_low_sum_of_unary_shares_names_both_causes():
    made, declared = (dn.UnaryEncoding(3, p=p, q=0.25) for p in (0.5875, 0.75))
    note = notes_of(made, declared, drawn([0.4, 0.3, 0.3], 200_000))[0]
    assert note in {say("results.misfit_or_blanks", total=f"{total}%") for total in (67, 68)}


def test_the_note_stays_with_a_numbers_histogram_and_a_texts_candidates():
    number = dn.Numeric(0, 1, epsilon=1, target="distribution")
    estimate = dn.Tally(number, n=99, counts=99 * (np.arange(128) == 5)).estimate()
    assert MISFIT in estimate.histogram(2).to_dict()["notes"]
    assert estimate.to_dict()["notes"].count(MISFIT) == 1
    text = dn.Strings(epsilon=2, max_length=2)
    copies = dn.Reports.from_bytes(text, text.randomize(["a"]).data.tobytes() * 50)
    assert MISFIT in text.aggregate(copies).estimate(candidates=["a"]).to_dict()["notes"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_honest_reports_raise_false_alarms_no_more_often_than_allowed(case, monkeypatch):
    """The rate is raised to where a few hundred tallies can measure it."""
    monkeypatch.setattr(misfit, "FALSE_ALARM", 0.05)
    alarms = []
    for epsilon in (0.1, 2, 15):
        mechanism = case.build(epsilon)
        for seed, n in enumerate([1, 3, 30, 1000] * 5):
            reports = randomize(mechanism, [case.one] * n, seed)
            alarms.append(mechanism.decoder.doubt(mechanism.aggregate(reports).counts, n))
    assert sum(map(bool, alarms)) <= 5


@pytest.mark.parametrize(("n", "q"), [(1, 0.3), (40, 0.25), (40, 0.001), (3000, 0.02)])
def test_each_chance_is_a_valid_p_value(n, q):
    counts = np.arange(n + 1)
    chances = stats.binom.pmf(counts, n, q)
    for test in (
        lambda count: misfit.chance_outside(count, n, q, q),
        lambda count: misfit.chance_short_together(np.array([count]), n, q),
        lambda count: misfit.chance_of_sum(count - n * q, n * q * (1 - q), 1),
    ):
        levels = np.array([test(count) for count in counts[:150]])
        assert all(chances[:150][levels <= level].sum() <= level * (1 + 1e-9) for level in levels)


def test_noise_is_not_given_as_the_cause_of_a_misfit():
    notes = dn.Tally(dn.RandomizedResponse(), n=999, counts=[0, 999]).estimate().to_dict()["notes"]
    assert notes == [MISFIT]


def test_an_analysis_puts_the_warning_above_its_figures():
    table = {"said": [False] * 400, "team": ["a", "b"] * 200}
    with pytest.warns(UserWarning, match="yes"):
        groups = dn.analysis.prevalence(table, "said", dn.RandomizedResponse(), by="team")
    assert repr(groups).index("Do not trust") < repr(groups).index("-50.0%")
