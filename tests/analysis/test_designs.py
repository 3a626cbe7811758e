import math
import pickle
import subprocess
import sys
from fractions import Fraction as F

import pytest
from analysis.surveys import DICE

import deniable as dn
from deniable import designs
from deniable.survey.resolved import Question

pytestmark = pytest.mark.filterwarnings("error")

CASES = [
    ("warner:p=0.7", designs.warner(0.7), "7/10", "3/10", 7 / 3),
    ("crosswise:p=0.15", designs.crosswise(0.15), "3/20", "17/20", 17 / 3),
    ("forced-response:truth=2/3,yes=1/6,no=1/6", DICE, "5/6", "1/6", 5),
    (
        " Forced_Response: no=.1, yes = 0.2",
        designs.forced_response(truth=0.7, yes=0.2),
        ".9",
        ".2",
        8,
    ),
    (
        "unrelated-question:p=0.5,prevalence=1/12",
        designs.unrelated_question(0.5, prevalence=1 / 12),
        "13/24",
        "1/24",
        13,
    ),
    ("kuk:p1=0.8,p2=0.3", designs.kuk(0.8, 0.3), "4/5", "3/10", 3.5),
    ("triangular:p=0.25", designs.triangular(0.25), "1", "1/4", math.inf),
    ("mangat:p=0.7", designs.mangat(0.7), "1", "3/10", math.inf),
    ("direct", designs.direct(), "1", "0", math.inf),
    ("randomized-response:p=0.75", dn.RandomizedResponse(), "3/4", "1/4", 3),
]


@pytest.mark.parametrize(("text", "design", "p", "q", "ratio"), CASES)
def test_a_design_has_its_probabilities_and_epsilon(text, design, p, q, ratio):
    assert isinstance(design, dn.RandomizedResponse)
    assert (design.p, design.q) == (F(p), F(q))
    assert design.epsilon == pytest.approx(math.log(ratio))
    assert designs.parse_design(text) == design == dn.from_dict(design.to_dict())
    copy = pickle.loads(pickle.dumps(design))
    assert (copy, repr(copy)) == (design, repr(design))


def test_a_design_that_the_first_release_pickled_loads():
    stored = (
        b"cdeniable.analysis.designs\nDesign\np0\n(Vwarner\np1\n(dp2\nVp\np3\ncfractions\n"
        b"Fraction\np4\n(I7\nI10\ntp5\nRp6\nsg6\ng4\n(I3\nI10\ntp7\nRp8\ntp9\nRp10\n."
    )
    assert repr(pickle.loads(stored)) == repr(designs.warner(0.7))


def test_a_design_can_be_given_by_epsilon():
    assert designs.parse_design("randomized-response:epsilon=1") == dn.RandomizedResponse(epsilon=1)


def test_a_design_randomizes():
    design = designs.mangat(0.7)
    said = design.randomize([True] * 500 + [False] * 5000, insecure_seed=0).decode()
    assert said[:500].all()
    assert said[500:].mean() == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize(
    ("design", "exposed", "safe"),
    [
        (designs.triangular(0.25), '"no" proves that the person does not have', '"yes"'),
        (designs.mangat(0.7), '"no" proves that the person does not have', '"yes"'),
        (designs.forced_response(truth=0.8, no=0.2), '"yes" proves that the person has', '"no"'),
        (designs.kuk(0, 0.5), '"yes" proves that the person does not have', '"no"'),
    ],
)
def test_an_unsafe_design_names_the_exposing_answer_and_cannot_be_collected(design, exposed, safe):
    assert exposed in repr(design)
    assert safe not in repr(design)
    with pytest.raises(dn.DeniableError, match="infinite epsilon"):
        Question("q", "", design.spec, "q")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("warner:p=0.5", "p = q"),
        ("kuk:p1=0.3,p2=0.3", "p = q"),
        ("forced-response:truth=0,yes=0.5", "p = q"),
        ("forced-response:truth=0.67,yes=0.17,no=0.17", "sum to 1.01"),
        ("forced-response:truth=0.8,yes=0.4", "sum to 1.2"),
        ("forced-response:truth=0.8", "at least two"),
        ("warnr:p=0.7", "Did you mean 'warner'"),
        ("warner", "warner:p=0.7"),
        ("warner:0.7", "name=value"),
        ("warner:p=0,7", "decimal point"),
        ("warner:p=0.7,p=0.8", "once"),
        ("warner:p=0.7,q=0.3", "'q'"),
        ("warner:p=70", "between 0 and 1"),
        ("randomized-response:p=0.7,epsilon=1", "epsilon alone"),
    ],
)
def test_a_bad_design_is_explained(text, message):
    with pytest.raises(dn.DeniableError, match=message):
        designs.parse_design(text)


def test_only_regression_needs_the_extra():
    script = """
import sys
sys.modules.update(pandas=None, statsmodels=None, patsy=None)
import deniable as dn
import deniable.analysis.power
print(dn.analysis.power("warner:p=0.7", n=100, prevalence=0.2) > 0)
table = {"said": [1, 0, 0, 1], "w": [1, 2, 3, 4]}
print(dn.analysis.prevalence(table, "said", dn.designs.direct(), weights="w")[True].share)
try:
    dn.analysis.logit("said ~ w", table, "direct")
except dn.DeniableError as error:
    print(error)
"""
    lines = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert lines[:2] == ["True", "0.5"]
    assert 'pip install ".[analysis]"' in lines[2]
