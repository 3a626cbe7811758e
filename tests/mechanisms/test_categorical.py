"""Mechanisms over categories: widths, exact laws, and what they take in."""

import enum
import itertools
import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from mechanisms.cases import CATEGORICAL, JOBS
from support.laws import assert_rates

import deniable as dn
from deniable.estimation.shares import total_variance

every_kind = pytest.mark.parametrize("kind", CATEGORICAL)


@pytest.mark.parametrize("k", [2, 3, 8, 9, 17, 32, 64, 65, 128, 256, 257, 1000])
@every_kind
def test_any_width(kind, k):
    mechanism = kind(k, epsilon=1.3)
    for answer in (0, k - 1):
        reports = mechanism.randomize(np.full(4500, answer), insecure_seed=k)
        counts = mechanism.aggregate(dn.Reports.from_bytes(mechanism, reports.data)).counts
        expected = np.where(np.arange(k) == answer, float(mechanism.p), float(mechanism.q))
        assert_rates(counts, len(reports), expected)
        assert counts.tolist() == [
            mechanism.kernel.supports(reports.data, x).sum() for x in range(k)
        ]


@pytest.mark.parametrize("n", [1, 40, 30_000])
@pytest.mark.parametrize(("k", "epsilon"), [(50, 0.3), (251, 2), (70_000, 7)])
@pytest.mark.parametrize("kind", [dn.LocalHashing, dn.ProjectiveGeometry])
def test_every_way_of_counting_is_exact(kind, k, epsilon, n):
    mechanism = kind(k, epsilon=epsilon)
    reports = mechanism.randomize(np.arange(n) % 7 + k - 7, insecure_seed=1)
    codes = [0, 1, k // 2, k - 2, k - 1]
    expected = [mechanism.kernel.supports(reports.data, code).sum() for code in codes]
    assert mechanism.aggregate(reports).counts[codes].tolist() == expected


@pytest.mark.parametrize(
    "mechanism",
    [
        dn.LocalHashing(11, epsilon=1),
        dn.ProjectiveGeometry(13, epsilon=1, field_size=3),
        dn.ProjectiveGeometry(20, epsilon=1, field_size=2),
        dn.ProjectiveGeometry(100, epsilon=1, field_size=5),
    ],
)
def test_p_and_q_follow_exactly_from_the_set_of_all_reports(mechanism):
    rows = mechanism.kernel.all_reports()
    supports = dn.Reports.from_bytes(mechanism, rows).decode().astype(int)
    ratio = mechanism.spec.ratio
    for truth, other in itertools.permutations([0, 1, 5, len(mechanism.categories) - 1], 2):
        weights = np.where(supports[:, truth], ratio, Fraction(1))
        assert weights @ supports[:, truth] / weights.sum() == mechanism.p
        assert weights @ supports[:, other] / weights.sum() == mechanism.q


@pytest.mark.parametrize(("k", "epsilon"), [(7, 0.4), (10, 0.1)])
def test_every_subset_has_its_exact_probability(k, epsilon):
    mechanism, trials = dn.SubsetSelection(k, epsilon=epsilon), 600_000
    size, p = mechanism.to_dict()["size"], mechanism.p
    decoded = mechanism.randomize(np.full(trials, 2), insecure_seed=1).decode()
    seen = np.bincount(decoded @ (1 << np.arange(k)), minlength=2**k)
    expected = np.zeros(2**k)
    for subset in itertools.combinations(range(k), size):
        chance = p / math.comb(k - 1, size - 1) if 2 in subset else (1 - p) / math.comb(k - 1, size)
        expected[sum(1 << member for member in subset)] = chance
    assert_rates(seen, trials, expected)


def test_bit_order():
    unary = dn.UnaryEncoding(10, p=0.75, q=0.25)
    vectors = np.eye(10, dtype=int)[[0, 9]]
    assert dn.Reports.from_decoded(unary, vectors).data.tolist() == [[1, 0], [0, 2]]
    wide = dn.RandomizedResponse(300, epsilon=1)
    assert dn.Reports.from_decoded(wide, [258]).data.tolist() == [[2, 1]]


@pytest.mark.parametrize("bad", [99, -1, 4, 2.5, math.nan, math.inf, 256, 2**32, "1"])
@pytest.mark.parametrize("wrap", [list, np.array, pd.Series])
@every_kind
def test_bad_codes_are_refused(kind, wrap, bad):
    with pytest.raises(dn.DeniableError, match="position 0"):
        kind(4, epsilon=1).randomize(wrap([bad, 1]))


def test_a_negative_narrow_integer_is_not_a_large_code():
    with pytest.raises(dn.DeniableError, match="position 1"):
        dn.RandomizedResponse(300, epsilon=1).randomize(np.array([1, -1], np.int8))


@every_kind
def test_float_codes_are_the_integers_and_undeclared_codes_are_refused(kind):
    mechanism = kind([1, 2, 3, 4], epsilon=1)
    assert mechanism.randomize(np.array([1.0, 4.0]), insecure_seed=1) == mechanism.randomize(
        [1, 4], insecure_seed=1
    )
    with pytest.raises(dn.DeniableError, match="position 0"):
        mechanism.randomize(np.arange(4))


@every_kind
def test_randomize_is_encode_then_perturb(kind):
    mechanism = kind(JOBS, epsilon=1)
    for answers in ("Army", JOBS * 20):
        perturbed = mechanism.perturb(mechanism.encode(answers), insecure_seed=3)
        assert perturbed == mechanism.randomize(answers, insecure_seed=3)
    with pytest.raises(dn.DeniableError):
        mechanism.perturb([7])


def test_unary_perturb_takes_only_one_hot_or_blank_vectors():
    unary = dn.UnaryEncoding(4, p=0.75, q=0.25)
    for bad in ([1, 1, 0, 0], [[1, 0, 0, 0], [1, 1, 1, 1]], [2, 0, 0, 0], [0.5, 0.5, 0, 0]):
        with pytest.raises(dn.DeniableError):
            unary.perturb(bad)
    blank = unary.perturb(np.zeros((20_000, 4)), insecure_seed=1)
    assert_rates(unary.aggregate(blank).counts, 20_000, 0.25)


ANSWERS = ["b", None, "zzz", "a", "b"]


@pytest.mark.parametrize(
    "column",
    [
        ANSWERS,
        tuple(ANSWERS),
        np.array(ANSWERS, object),
        np.ma.array(["b", "a", "zzz", "a", "b"], mask=[0, 1, 0, 0, 0]),
        ["b", math.nan, "zzz", np.str_("a"), "b"],
        ["b", pd.NA, "zzz", "a", "b"],
        ["b", Decimal("NaN"), 7, "a", "b"],
        pl.Series(ANSWERS, dtype=pl.Object),
        pa.chunked_array(
            [pa.array(part).dictionary_encode("encode") for part in (ANSWERS[:2], ANSWERS[2:])]
        ),
        pd.Series(ANSWERS, index=[9, 8, 7, 6, 5]),
        pd.Series(ANSWERS, dtype=object),
        pd.Series(ANSWERS, dtype="category"),
        pd.Categorical(ANSWERS, categories=["unused", "zzz", "b", "a"]),
        pd.Index(ANSWERS),
        pl.Series(ANSWERS),
        pl.Series(ANSWERS, dtype=pl.Categorical),
        pa.array(ANSWERS),
        pa.array(["a", *ANSWERS]).dictionary_encode()[1:],
        pa.chunked_array(
            [pa.array(part).dictionary_encode() for part in (ANSWERS[:2], ANSWERS[2:])]
        ),
    ],
    ids=lambda column: type(column).__name__,
)
def test_every_kind_of_column(column):
    mechanism = dn.RandomizedResponse(["a", "b"], epsilon=1, missing="none", other="else")
    assert mechanism.categories == ("a", "b", "else", "none")
    assert mechanism.encode(column).tolist() == [1, 3, 2, 0, 1]


@pytest.mark.parametrize(
    "column",
    [
        iter([True, None, False]),
        np.array([1, np.nan, 0]),
        pd.Series([True, None, False], dtype="boolean"),
        pd.Series([1, None, 0], dtype="Int64"),
        pl.Series([True, None, False]),
        pa.array([1.0, None, 0.0]),
    ],
)
def test_missing_yes_no_answers(column):
    mechanism = dn.RandomizedResponse(epsilon=1, missing="skipped")
    assert mechanism.encode(column).tolist() == [1, 2, 0]


def test_missing_and_other_are_separate_permissions():
    with pytest.raises(dn.DeniableError, match="position 0 is missing"):
        dn.choose(JOBS, epsilon=1, other="Army").randomize([None])
    with pytest.raises(dn.DeniableError, match="not one of the declared"):
        dn.choose(JOBS, epsilon=1, missing="Army").randomize(["Navy"])
    with pytest.raises(dn.DeniableError, match="report at position 0"):
        dn.Reports.from_decoded(dn.RandomizedResponse(JOBS, epsilon=1, other="Army"), ["Navy"])


def test_an_unused_undeclared_label_of_a_categorical_column_is_harmless():
    column = pd.Categorical(["a"], categories=["x", "a"])
    assert dn.RandomizedResponse(["a", "b"], epsilon=1).encode(column).tolist() == [0]


def test_labels_may_be_a_string_enum():
    Colour = enum.StrEnum("Colour", ["red", "green"])
    mechanism = dn.RandomizedResponse(Colour, epsilon=1)
    assert mechanism == dn.RandomizedResponse(["red", "green"], epsilon=1)
    assert mechanism.encode(Colour.green) == 1


@pytest.mark.parametrize(
    ("categories", "message"),
    [
        (["a", "a", "b"], "'a' is declared twice"),
        (["a", 1], "mix int and str"),
        (["a"], "between 2 and"),
        (0, "between 2 and"),
        (10**9, "16,777,216"),
        ("abc", "fixed order"),
        ({"a", "b"}, "fixed order"),
        (["a", math.nan], "missing="),
        (["a", "\ud800"], "must be text"),
    ],
)
@every_kind
def test_bad_categories(kind, categories, message):
    with pytest.raises(dn.DeniableError, match=message):
        kind(categories, epsilon=1)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: dn.RandomizedResponse(p=1.5, q=0.2), "between 0 and 1"),
        (lambda: dn.RandomizedResponse(p=0.5, q=0.5), "says nothing"),
        (lambda: dn.RandomizedResponse(p="1/0"), "must be a number"),
        (lambda: dn.RandomizedResponse(epsilon=1, p=0.7), "not both"),
        (lambda: dn.RandomizedResponse(["a", "b"]), "Only a yes/no"),
        (lambda: dn.RandomizedResponse(["a", "b"], p=0.9, q=0.2), "yes="),
        (lambda: dn.RandomizedResponse(["a", "b"], p=0.9, q=0.2, yes="c"), "yes must be"),
        (lambda: dn.RandomizedResponse(3, p=0.75, q=0.25), r"p \+ 2 q must be 1"),
        (lambda: dn.RandomizedResponse(3, p=1), "protects no one"),
        (lambda: dn.UnaryEncoding(3), "Give epsilon"),
        (lambda: dn.UnaryEncoding(3, p=1, q=0), "0 < q < p < 1"),
        (lambda: dn.UnaryEncoding(3, p=0.25, q=0.75), "0 < q < p < 1"),
        (lambda: dn.UnaryEncoding(2**21, epsilon=1), "ProjectiveGeometry"),
        (lambda: dn.ProjectiveGeometry(30, epsilon=1, field_size=4), "Try 5"),
        (lambda: dn.Tally(dn.RandomizedResponse(), n=10, counts=[3, 3]), "sum to n"),
        (lambda: dn.Tally(dn.RandomizedResponse(), n=10, counts=[10]), "2 numbers"),
        (lambda: dn.Tally(dn.RandomizedResponse(), n=10, counts=[4.5, 5.5]), "whole numbers"),
        (lambda: dn.Tally(dn.UnaryEncoding(2, epsilon=1), n=1, counts=[2, 0]), "between 0 and n"),
        (lambda: dn.RandomizedResponse().aggregate([0, 1]), "from_decoded"),
        (lambda: dn.RandomizedResponse().randomize(pd.DataFrame({"a": [0]})), "one column"),
    ],
)
def test_impossible_requests(build, message):
    with pytest.raises(dn.DeniableError, match=message):
        build()


def test_an_infinite_epsilon_is_never_silent():
    with pytest.warns(UserWarning, match="infinite epsilon"):
        assert dn.RandomizedResponse(p=1, q=0.3).epsilon == math.inf


def test_probabilities_mean_what_was_written():
    mechanism = dn.RandomizedResponse(p=2 / 3, q=0.1)
    assert (mechanism.p, mechanism.q) == (Fraction(2, 3), Fraction(1, 10))
    assert mechanism == dn.RandomizedResponse(p="2/3", q=Fraction(1, 10))
    assert mechanism.epsilon == pytest.approx(math.log(20 / 3))
    power = math.exp(1)
    assert dn.RandomizedResponse(5, p=power / (power + 4), q=1 / (power + 4)).epsilon == (
        pytest.approx(1)
    )


def test_lopsided_shares_sum_to_one():
    mechanism = dn.RandomizedResponse(p=0.9, q=0.2)
    estimate = dn.Tally(mechanism, n=1000, counts=[590, 410]).estimate()
    assert estimate.shares == pytest.approx([0.7, 0.3])
    assert estimate[False].low == pytest.approx(1 - estimate[True].high)
    assert mechanism.epsilon == pytest.approx(math.log(8))


@pytest.mark.parametrize("epsilon", [0.01, 0.5, math.log(9), 5, 15])
@pytest.mark.parametrize("k", [2, 14, 1024])
def test_unary_is_within_a_fifth_of_a_percent_of_its_best(k, epsilon):
    q = np.exp(np.linspace(-epsilon - 3, -0.01, 50_000))
    p = q * math.exp(epsilon) / (1 - q + q * math.exp(epsilon))
    least = total_variance(k, p, q).min()
    assert dn.UnaryEncoding(k, epsilon=epsilon).decoder.total_variance() <= 1.00201 * least


@pytest.mark.parametrize(
    ("kind", "change", "message"),
    [
        (dn.RandomizedResponse, {"p": "99/100"}, "must be 1"),
        (dn.SubsetSelection, {"p": "99/100"}, "contradicts itself"),
        (dn.LocalHashing, {"prime": 49}, "prime"),
        (dn.LocalHashing, {"prime": 3}, "prime"),
        (dn.ProjectiveGeometry, {"field_size": 2, "recurrence": [1, 0, 0]}, "every point"),
        (dn.UnaryEncoding, {"version": 3}, "Upgrade"),
        (dn.UnaryEncoding, {"mechanism": "magic"}, "must be one of"),
        (dn.ProjectiveGeometry, {"recurrence": None}, "wrong type"),
    ],
)
def test_a_false_description_is_refused(kind, change, message):
    with pytest.raises(dn.DeniableError, match=message):
        dn.from_dict(kind(7, epsilon=1).to_dict() | change)


def test_labelled_figures_are_read_by_label_and_not_by_position():
    labels, answers = ["Sales", "Tech", "Admin"], ["Admin"] * 3 + ["Tech"]
    plain, unary = dn.RandomizedResponse(labels, epsilon=1), dn.UnaryEncoding(labels, epsilon=1)
    for counts in (
        pd.Series(answers).value_counts(),
        {"Admin": 3, "Tech": 1},
        pd.Series([0, 1, 3]),
    ):
        assert dn.Tally(plain, n=4, counts=counts).counts.tolist() == [0, 1, 3]
    dummies = pd.get_dummies(answers)
    for table in (dummies, pl.from_pandas(dummies), pa.table(dummies)):
        assert np.array_equal(dn.Reports.from_decoded(unary, table).decode(), unary.encode(answers))
    assert unary.perturb(dummies, insecure_seed=1) == unary.randomize(answers, insecure_seed=1)
    with pytest.raises(dn.DeniableError, match="not the categories"):
        unary.perturb(pd.get_dummies(answers, prefix="job"))


@pytest.mark.parametrize(
    "answers",
    [
        [("Sales",)],
        [["Sales"]],
        np.array(["Sales"], "S"),
        pa.array([b"Sales"]),
        [enum.Enum("Job", {"sales": "Sales"}).sales],
        np.array([5], "timedelta64[ns]"),
    ],
)
def test_other_does_not_hide_answers_of_the_wrong_type(answers):
    with pytest.raises(dn.DeniableError, match="position 0"):
        dn.RandomizedResponse(JOBS, epsilon=1, other="Else").randomize(answers)


def test_a_duration_is_not_read_as_nanoseconds():
    with pytest.raises(dn.DeniableError, match="position 0"):
        dn.Numeric(0, 100, epsilon=1, clip=True).randomize(pd.to_timedelta([5], unit="s"))


def test_a_short_description_cannot_expand_into_millions_of_labels():
    description = dn.UnaryEncoding(4, epsilon=1).to_dict() | {"categories": 10**6, "missing": "x"}
    with pytest.raises(dn.DeniableError, match="must be categories"):
        dn.from_dict(description)
