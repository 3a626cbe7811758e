"""The audit of a shuffler's claim."""

import json
import math
from fractions import Fraction

import numpy as np
import pytest
from support.surveys import parse_survey

import deniable as dn
from deniable.auditing.central import Rates, lower_bound
from deniable.device.shuffling import Shuffler

TEXT = 'id = "s"\n[shuffler]\nepsilon = 1\ncrowd = 500\n[questions.a]\ntype = "yes-no"\n'
OTHER_TYPES = """
[questions.b]
type = "number"
low = 0
high = 9
[questions.c]
design = "forced-response:truth=1/3,yes=1/2,no=1/6"
"""


def audited(survey, trials=20_000):
    return dn.audit(survey, trials=trials, insecure_seed=1)


@pytest.mark.parametrize(
    ("questions", "crowd", "ceiling"), [(1, 500, 2.820), (1, 32_561, 6.864), (10, 500, 1.480)]
)
def test_the_reference_ceilings_cost_the_whole_epsilon(questions, crowd, ceiling):
    lie = 1 / (1 + math.exp(ceiling))
    assert 0.99 < lower_bound([Rates(lie, 1 - lie)] * questions, Shuffler(1, 1e-6, crowd)) < 1.001


def test_the_bound_is_just_below_a_full_enumeration():
    piles, shuffler = [Rates(0.2, 0.7), Rates(0.4, 0.5)], Shuffler(1, 0.01, 3)
    counts = [
        [np.convolve(np.convolve(*[[1 - x.usual, x.usual]] * 2), [1 - own, own]) for own in x]
        for x in piles
    ]
    one, other = (np.outer(*laws) for laws in zip(*counts, strict=True))

    def delta(epsilon):
        pairs = (one, other), (other, one)
        return max(np.maximum(p - math.exp(epsilon) * q, 0).sum() for p, q in pairs)

    found = lower_bound(piles, shuffler)
    assert delta(found) > 0.01 > delta(found + 0.01)


@pytest.mark.parametrize(("more", "least"), [("", 0.7), (OTHER_TYPES, 0.4)])
def test_a_sound_survey_passes_between_the_two_bounds(more, least):
    result = audited(parse_survey(TEXT + more))
    found = json.loads(json.dumps(result.to_dict()))["shuffler"]
    assert result.passed
    assert least < found["lower_bound"] < found["recomputed_epsilon"] <= found["epsilon"] == 1
    assert "The central epsilon, at delta 1e-6 in a crowd of 500" in str(result)
    assert result.as_rows()[-1]["lower_bound"] == found["lower_bound"]


def test_a_false_claim_fails_even_if_the_accountant_agrees(monkeypatch, deniable, tmp_path):
    monkeypatch.setattr(Shuffler, "allows", lambda *_: True)
    (path := tmp_path / "s.toml").write_text(TEXT + "p = 0.97\n")
    outcome = deniable("audit", path, "--trials", 20_000, "--insecure-seed", 1, "--format", "json")
    found = json.loads(outcome.out)
    assert (outcome.status, found["passed"], found["questions"]["a"]["passed"]) == (1, False, True)
    assert found["shuffler"]["recomputed_epsilon"] <= 1 < found["shuffler"]["lower_bound"]
    assert "one person changes every answer" in found["shuffler"]["problems"][0]


def test_a_sampler_with_too_little_noise_breaks_the_central_claim(monkeypatch):
    survey = parse_survey(TEXT)
    kernel = survey.questions["a"].mechanism.kernel
    faulty = type(kernel)(dn.RandomizedResponse([False, True], p=Fraction(97, 100)).spec)
    monkeypatch.setattr(kernel, "sample", faulty.sample)
    found = audited(survey).to_dict()["shuffler"]
    assert not found["passed"]
    assert found["lower_bound"] > 1


def test_probabilities_that_cost_more_than_the_claim_fail():
    survey = parse_survey(TEXT)
    object.__setattr__(survey, "shuffler", Shuffler(1, 1e-6, 400))  # No file can say this.
    result = audited(survey, 1000)
    assert not result.passed
    assert "probabilities give a central epsilon of 1.1" in str(result)
