"""What a shuffler lets a survey file resolve to, beside figures that were computed elsewhere."""

import json
import math
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from scipy import signal, stats
from support.surveys import parse_survey

import deniable as dn
from deniable.device.accountant import Pile
from deniable.device.shuffling import piles_of
from deniable.survey.shuffled import central_epsilon

FIXTURES = Path(__file__).parents[1] / "fixtures" / "core"
# Questions, categories and crowd; at (1, 1e-6), each local epsilon, its ceiling and the error.
REFERENCE = [
    (1, 2, 500, 2.675, 2.820, 6.3),
    (1, 2, 2_000, 3.909, 4.108, 6.5),
    (1, 2, 32_561, 6.642, 6.864, 6.5),
    (1, 15, 500, 3.151, None, 7.5),
    (1, 15, 32_561, 6.661, None, 8.9),
    (3, 2, 500, 1.955, 2.236, 9.8),
    (10, 2, 500, 1.255, 1.480, 16.7),
    (10, 2, 2_000, 2.097, 2.517, 17.9),
    (10, 5, 500, 1.489, None, 20.1),
]


@cache
def alike(count, keys, crowd):
    questions = "".join(f"[questions.q{i}]\n{keys}\n" for i in range(count))
    return parse_survey(f'id = "a"\n[shuffler]\nepsilon = 1\ncrowd = {crowd}\n{questions}')


def law_of(count, k, crowd):
    survey = alike(count, 'type = "yes-no"' if k == 2 else f"categories = {k}", crowd)
    [law] = {question.spec for question in survey.questions.values()}
    return law


def delta_if_the_others_say_no(local, count, crowd, rounded, step=1e-4):
    """At epsilon 1, from the number of yes reports in each pile, with each loss `rounded`."""
    lie = 1 / (1 + math.exp(local))
    others = stats.binom.pmf(np.arange(crowd), crowd - 1, lie)
    yes, no = (np.convolve(others, [1 - p, p]) for p in (1 - lie, lie))
    yes, no = yes[no > 1e-20], no[no > 1e-20]
    deltas = []
    for first, second in ((yes, no), (no, yes)):
        steps = rounded(np.log(first / second) / step).astype(int)
        total = one = np.bincount(steps - steps.min(), first)
        for _ in range(count - 1):
            total = signal.fftconvolve(total, one)
        loss = (np.arange(len(total)) + count * steps.min()) * step
        deltas.append(total @ np.maximum(1 - np.exp(1 - loss), 0))
    return max(deltas)


@pytest.mark.parametrize(("count", "k", "crowd", "local", "ceiling", "error"), REFERENCE)
def test_the_reference_epsilons_and_errors(count, k, crowd, local, ceiling, error):
    law = law_of(count, k, crowd)
    assert law.epsilon == pytest.approx(local, rel=0.02)
    assert law.epsilon <= (ceiling or math.inf)
    p, q = float(law.p), float(law.q)
    variance = crowd * (p * (1 - p) + (k - 1) * q * (1 - q)) / k / (p - q) ** 2
    assert math.sqrt(variance) == pytest.approx(error, rel=0.02)


@pytest.mark.parametrize(
    ("count", "crowd", "ceiling"), [(x[0], x[2], x[4]) for x in REFERENCE if x[4]]
)
def test_a_ceiling_is_the_cost_of_one_real_input(count, crowd, ceiling):
    assert delta_if_the_others_say_no(law_of(count, 2, crowd).epsilon, count, crowd, np.ceil) < 1e-6
    assert delta_if_the_others_say_no(ceiling - 0.005, count, crowd, np.ceil) < 1e-6
    assert delta_if_the_others_say_no(ceiling + 0.005, count, crowd, np.floor) > 1e-6


def test_any_other_law_gets_the_bound_that_holds_for_all():
    survey = alike(10, 'type = "yes-no"\nmechanism = "unary"', 500)
    assert survey.questions["q0"].spec.epsilon == pytest.approx(1.07, rel=0.02)


def test_the_errors_of_real_estimates_are_the_reference_ones():
    mechanism = alike(10, 'type = "yes-no"', 500).questions["q0"].mechanism
    answers = np.arange(500) < 150
    counts = [
        mechanism.aggregate(mechanism.randomize(answers, insecure_seed=seed)).estimate()[True].count
        for seed in range(400)
    ]
    assert math.dist(counts, [150] * 400) / 20 == pytest.approx(16.7, rel=0.1)


@pytest.mark.parametrize(
    ("crowd", "local", "central"), [(10**4, 1, 0.0530), (10**5, 4, 0.1698), (10**6, 4, 0.0493)]
)
def test_the_central_epsilons_of_feldman_mcmillan_and_talwar(crowd, local, central):
    found = central_epsilon((Pile(math.exp(local)),), crowd, 1e-6, local)
    assert central - 0.0001 <= found <= 1.02 * central


def test_the_central_epsilon_falls_from_the_local_one_as_the_crowd_grows():
    survey = alike(3, 'type = "yes-no"', 500)
    crowds = (0, 1, 30, 100, 400, 499, 500, 10**4, 10**8)
    found = {n: central_epsilon(piles_of(survey.units), n, 1e-6, survey.epsilon) for n in crowds}
    assert found.pop(0) == found[1] == pytest.approx(survey.epsilon, rel=1e-4)
    assert all(more > less > 0 for more, less in pairwise(found.values()))
    assert found[500] == pytest.approx(1, rel=0.005)


def test_a_delta_that_covers_everything_gives_a_central_epsilon_near_zero():
    assert 0 < central_epsilon((Pile(2.0, 10**6),), 3000, 0.1, math.log(2)) <= 0.001


def test_a_stored_survey_resolves_as_it_always_did():
    stored = FIXTURES / "resolved-survey-shuffled.json"
    source = dn.Survey.load(FIXTURES / "survey-shuffled.toml")
    assert source.document() == json.loads(stored.read_bytes())
    assert dn.Survey.load(stored) == source
