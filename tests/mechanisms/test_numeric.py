"""The device's side of `Numeric`: its exact table, its sampler, and the answers it takes."""

import json
import math
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas
import polars
import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.laws import assert_rates, check_output_law

import deniable as dn
from deniable.bulk.columns import Column
from deniable.bulk.randomness import RandomSource
from deniable.bulk.sampling import uniform_below
from deniable.device.cells import parse_number

FIXTURES = Path(__file__).parent.parent / "fixtures" / "numeric"
TARGETS = ["mean", "distribution"]


def exact_table(description):
    """The docstring's steps in fractions: the levels, and the law at each start of the window."""
    scores, window, p = description["scores"], description["window"], Fraction(description["p"])
    size, apart = len(scores), description.get("missing_apart", False)
    points = size + apart * window
    starts = range(size - window + 1)
    laws = []
    for start in [*starts, *[size] * apart]:
        law = [(1 - p) / (points - window)] * points
        law[start : start + window] = [p / window] * window
        laws.append(law[:size] + [sum(law[size:])] * apart)
    return [sum(scores[start : start + window]) for start in starts], laws


def prepared(mechanism, cells, decimal=None):
    column = Column(cells, np.arange(len(cells)), decimal=decimal)
    return mechanism.encoder.encode(mechanism.encoder.interpret(column)).tolist()


@pytest.mark.parametrize("missing", [None, "No answer"])
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("epsilon", [0.001, 1, 4, 20])
def test_the_exact_table_has_the_stated_epsilon_and_no_bias(epsilon, target, missing):
    mechanism = dn.Numeric(-1, 1, epsilon=epsilon, target=target, missing=missing)
    description = mechanism.to_dict()
    levels, laws = exact_table(description)
    assert (
        max(max(column) / min(column) for column in zip(*laws, strict=True)) == mechanism.spec.ratio
    )
    assert epsilon - 1e-6 < mechanism.epsilon <= epsilon
    places = [0, 1, len(levels) // 3, len(levels) - 1]
    assert {sum(laws[place]) for place in places} == {1}
    expected = [sum(map(Fraction.__mul__, laws[i], description["scores"])) for i in places]
    assert [mean / expected[-1] for mean in expected] == [
        Fraction(levels[place], levels[-1]) for place in places
    ]


@pytest.mark.parametrize(("epsilon", "program"), [(1, 3.995), (2, 0.868), (4, 0.130)])
def test_the_worst_variance_is_no_more_than_the_linear_programs(epsilon, program):
    mechanism = dn.Numeric(-1, 1, epsilon=epsilon)
    levels, laws = exact_table(mechanism.to_dict())
    values = dn.Reports.from_bytes(mechanism, bytes(range(len(laws[0])))).decode()
    knots, laws = np.array(levels) / levels[-1], np.array(laws, float)
    assert laws @ values == pytest.approx(knots, abs=1e-12)
    answers = np.linspace(-1, 1, 4001)
    assert (np.interp(answers, knots, laws @ values**2) - answers**2).max() <= program


@pytest.mark.parametrize(("target", "epsilon"), [("mean", 1), ("mean", 20), ("distribution", 5)])
def test_the_sampler_follows_the_table_between_knots_and_for_a_missing_answer(target, epsilon):
    mechanism = dn.Numeric(0, 10, epsilon=epsilon, target=target, missing="No answer")
    levels, laws = exact_table(mechanism.to_dict())
    laws, trials = np.array(laws, float), 200_000
    knots = 5 + 5 * np.array(levels) / levels[-1]
    between = 0.7 * knots[3] + 0.3 * knots[4]
    for answer, law in [(0, laws[0]), (10, laws[-2]), (between, 0.7 * laws[3] + 0.3 * laws[4])]:
        reports = mechanism.randomize(np.full(trials, answer))
        assert_rates(mechanism.aggregate(reports).counts, trials, law)
    reports = mechanism.randomize(np.full(trials, np.nan))
    assert_rates(mechanism.aggregate(reports).counts, trials, laws[-1])


def test_a_missing_answer_is_hidden_like_any_other():
    mechanism = dn.Numeric(0, 1, epsilon=2, missing="No answer")
    check_output_law(mechanism, lambda answer, trials: mechanism.randomize([answer] * trials).data)


def test_draws_past_the_last_whole_run_are_redrawn():
    size = 3 * 2**61  # A quarter of the draws are past it.
    drawn = uniform_below(RandomSource(1), np.full(30_000, size))
    assert_rates(np.bincount(drawn >> 61), 30_000, [1 / 3] * 3)


def test_an_epsilon_resolves_to_the_pinned_mechanism():
    for vector in json.loads((FIXTURES / "resolutions.json").read_text()):
        mechanism = dn.Numeric(0, 1, epsilon=vector["epsilon"], target=vector["target"])
        assert mechanism.fingerprint == vector["fingerprint"], vector


def test_a_stored_tally_still_opens():
    estimate = dn.Tally.load(FIXTURES / "tally-1.json").estimate()
    assert estimate.low < 40 < estimate.high < estimate.low + 4
    assert estimate.missing.low < 0.25 < estimate.missing.high


def test_a_device_needs_no_scipy():
    code = (
        "import sys, deniable as dn; m = dn.Numeric(0, 9, epsilon=1);"
        "dn.from_dict(m.to_dict()).randomize([1.5]); assert 'scipy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        (100.5, "outside the range 0 to 100"),
        (-math.inf, "outside the range"),
        (10**400, "outside the range"),
        (None, "missing"),
        (math.nan, "missing"),
        ("37", "not a number"),
        (37j, "not a number"),
        ([37], "not a number"),
    ],
)
def test_a_bad_answer_is_refused_by_position(answer, problem):
    with pytest.raises(dn.DeniableError, match=f"position 1 is {problem}") as caught:
        dn.Numeric(0, 100, epsilon=1).randomize([5, answer, 7])
    assert "37" not in str(caught.value)


@pytest.mark.parametrize(
    "answers",
    [
        [-5, None, 2.5, 10**400],
        [Fraction(-1), math.nan, Decimal("2.5"), math.inf],
        np.array([-5, np.nan, 2.5, 11], np.float32),
        pandas.Series([-5, None, 2.5, 11], dtype="Float64"),
        pyarrow.array([-5, None, 2.5, 11]),
        pyarrow.chunked_array([[-5, None], [2.5, 11]], pyarrow.float64()),
        polars.Series([-5.0, None, 2.5, 11.0]),
        (-5.0, None, 2.5, 11.0),
    ],
)
def test_clipping_and_a_stand_in_apply_to_every_kind_of_column(answers):
    mechanism = dn.Numeric(0, 10, epsilon=1, clip=True, missing=4)
    plain = mechanism.randomize([0, 4, 2.5, 10], insecure_seed=1)
    assert mechanism.encoder.prepare(answers).tolist() == [0, 4, 2.5, 10]
    assert mechanism.randomize(answers, insecure_seed=1) == plain


def test_the_callers_array_is_left_alone():
    answers = np.array([np.nan, 20.0])
    dn.Numeric(0, 10, epsilon=1, clip=True, missing=4).randomize(answers)
    np.testing.assert_equal(answers, [np.nan, 20.0])


def test_cells_are_read_as_people_type_them():
    mechanism = dn.Numeric(0, 2000, epsilon=1, missing="No answer")
    cells = [" 7 ", "１２", "2,5", "1e3", 3, "NA", "no answer", None]
    np.testing.assert_equal(prepared(mechanism, cells), [7, 12, 2.5, 1000, 3, *[np.nan] * 3])
    assert prepared(mechanism, ["1.234"], ",") == [1234]
    assert prepared(mechanism, ["1.234"], ".") == [1.234]
    with pytest.raises(dn.DeniableError, match="decimal mark"):
        prepared(mechanism, ["1.234"])
    with pytest.raises(dn.DeniableError, match="not a number"):
        prepared(mechanism, ["7 hours"])


@given(st.from_regex(r"-?[0-9]{1,5}([.,][0-9]{0,5})?", fullmatch=True), st.sampled_from(".,"))
def test_the_fast_path_for_cells_agrees_with_the_general_one(text, mark):
    answers = dn.Numeric(0, 1, epsilon=1).encoder
    for decimal in (mark, None):
        (read,) = answers.interpret(Column([text], np.zeros(1, int), decimal=decimal)).values
        slow = parse_number(text, decimal)
        assert float(read) == float(slow) if isinstance(slow, Decimal) else read == (slow or text)


@pytest.mark.parametrize(
    ("low", "high", "options", "problem"),
    [
        (5, 5, {}, "low must be below high"),
        (0, math.inf, {}, "high must be a number"),
        (math.nan, 1, {}, "low must be a number"),
        ("0", 1, {}, "low must be a number"),
        (0, 1, {"target": "median"}, "target must be one of"),
        (0, 1, {"clip": "no"}, "clip must be"),
        (0, 1, {"missing": 2}, "between low and high"),
        (0, 1, {"missing": "0.5"}, "without quotes"),
        (0, 1, {"missing": ""}, "short label"),
    ],
)
def test_bad_parameters_are_refused(low, high, options, problem):
    with pytest.raises(dn.DeniableError, match=problem):
        dn.Numeric(low, high, epsilon=1, **options)


@pytest.mark.parametrize(
    "change",
    [
        {"scores": [-1, 0, 2]},
        {"scores": [-1, -1, 1, 1]},
        {"scores": list(range(-200, 201))},
        {"scores": [-(2**41), 2**41]},
        {"window": 0},
        {"window": 4},
        {"p": "1"},
        {"p": "1/4"},
        {"low": "nan"},
        {"low": 0},
        {"high": "-1"},
        {"missing": "none", "missing_apart": False},
    ],
)
def test_a_damaged_description_is_refused(change):
    small = {"scores": [-3, -1, 1, 3], "window": 1, "p": "1/2"}
    description = dn.Numeric(0, 1, epsilon=1).to_dict() | small
    assert dn.from_dict(description).epsilon == pytest.approx(math.log(3))
    with pytest.raises(dn.DeniableError):
        dn.from_dict(description | change)


def test_decoded_reports_come_back_even_when_rounded():
    mechanism = dn.Numeric(0.1, 0.7, epsilon=1, missing="No answer")
    reports = mechanism.randomize([0.1, None, 0.7] * 300, insecure_seed=1)
    assert dn.Reports.from_decoded(mechanism, reports.decode().round(8)) == reports
    with pytest.raises(dn.DeniableError, match="position 0"):
        dn.Reports.from_decoded(mechanism, [0.123])


def test_a_tally_must_add_up():
    mechanism = dn.Numeric(0, 1, epsilon=1, target="distribution")
    with pytest.raises(dn.DeniableError, match="add up"):
        dn.Tally(mechanism, n=100, counts=np.ones(128))
