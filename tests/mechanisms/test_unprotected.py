"""Ticks, numbers and texts that are sent as answered."""

import json
import math
import pickle

import numpy as np
import pytest
from scipy import stats
from support.unprotected import COMMENT, EXPOSED, FIXTURES, SURVEY, table

import deniable as dn
from deniable.device.domains.numbers import Range
from deniable.device.limits import Limits
from deniable.mechanisms.unprotected import UnprotectedNumber

OPEN = dn.Survey.load(SURVEY)
REPORTS = OPEN.randomize(table(600), insecure_seed=1)
every_type = pytest.mark.parametrize("name", EXPOSED)


def tally(name, rows=slice(None)):
    return REPORTS[name].mechanism.aggregate(REPORTS[name][rows])


def of_numbers(answers, low=0, high=100, scale="linear", **options):
    mechanism = UnprotectedNumber(Range.checked(low, high, False, "Skip", scale))
    return mechanism.aggregate(mechanism.randomize(answers)).estimate(**options)


def load(tmp_path, text):
    (tmp_path / "survey.toml").write_text(text, "utf-8")
    return dn.Survey.load(tmp_path / "survey.toml")


@every_type
def test_a_device_sends_one_only_where_that_was_agreed(name):
    Limits("open", 10, 10, frozenset(EXPOSED)).check(OPEN)
    with pytest.raises(dn.DeniableError, match=f"'{name}' is not protected"):
        Limits("open", 10, 10, frozenset(EXPOSED) - {name}).check(OPEN)


@every_type
def test_a_survey_cannot_call_one_protected(name):
    document = OPEN.document()
    next(entry for entry in document["questions"] if entry["id"] == name)["protect"] = True
    with pytest.raises(dn.DeniableError, match="protect does not fit"):
        dn.Survey.from_document(document)


@pytest.mark.parametrize(
    "keys", ["'multi'\ncategories = 3", "'number'\nlow = 0\nhigh = 9", "'text'\nmax_length = 9"]
)
@pytest.mark.parametrize(
    ("more", "problem"),
    [("epsilon = 1", "epsilon does not go with protect"), ("column = 'A'", "true answers to the")],
)
def test_one_cannot_seem_protected_or_expose_a_protected_column(tmp_path, keys, more, problem):
    first = "id = 's'\n[questions.a]\ntype = 'yes-no'\nepsilon = 1\n"
    with pytest.raises(dn.DeniableError, match=problem):
        load(tmp_path, f"{first}[questions.b]\nprotect = false\ntype = {keys}\n{more}")


def test_answers_come_back_as_given():
    hours, comments, tools = (REPORTS[name][:5].decode() for name in ("hours", "comment", "tools"))
    np.testing.assert_array_equal(hours, [37.5, 0.1, 80, math.nan, 37.5])
    assert comments.tolist() == ["Fine", "Fine", "No comment", COMMENT, "No. 4"]
    assert tools.tolist() == [[1, 1, 0], [1, 0, 0], [0, 0, 0], [0, 0, 1], [1, 1, 0]]


@every_type
def test_tallies_add_up_in_any_order_and_round_trip(name, tmp_path):
    whole, mechanism = tally(name), REPORTS[name].mechanism
    parts = [tally(name, rows) for rows in np.split(np.arange(600)[::-1], [0, 1, 1, 250])]
    assert sum(parts) == sum(reversed(parts)) == whole == pickle.loads(pickle.dumps(whole))
    for each in (whole, parts[0]):
        each.save(tmp_path / "tally.json")
        assert dn.Tally.load(tmp_path / "tally.json") == each
    assert dn.Reports.from_decoded(mechanism, REPORTS[name].decode()) == REPORTS[name]
    assert pickle.loads(pickle.dumps(mechanism)) == mechanism


@pytest.mark.parametrize("name", ["hours", "rent"])
def test_a_number_law_and_its_kernel_agree_on_which_rows_are_possible(name):
    kernel = REPORTS[name].mechanism.kernel
    numbers = np.array([0, -0.0, 5e-324, -5e-324, 80, 100, 1e4, 1e5, math.inf, math.nan, -math.nan])
    words = np.append(numbers.view(np.uint64), np.uint64(2**64 - 1))
    possible = kernel.possible(words.view(np.uint8).reshape(-1, 8)).tolist()
    assert possible == [kernel.law.possible(word) for word in words.tolist()]


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("hours", [[81, 2]]),
        ("hours", [[1, 1]]),
        ("hours", [[1, 1], [1, 1]]),
        ("hours", [[1, 3], [2, -1]]),
        ("hours", [["many", 2]]),
        ("hours", [1, 1]),
        ("hours", None),
        ("rent", [[None, 2]]),
        ("comment", [["x" * 601, 2]]),
        ("comment", [["\ud800", 2]]),
        ("comment", [[7, 2]]),
        ("comment", [[["a"], 2]]),
    ],
)
def test_a_tally_that_no_reports_give_is_refused(name, counts):
    with pytest.raises(dn.DeniableError):
        dn.Tally(REPORTS[name].mechanism, n=2, counts=counts)


def test_version_2_is_stored_only_where_it_is_needed(tmp_path):
    assert dn.Survey.load(FIXTURES / "resolved-survey-2.json") == OPEN
    for name in ("hours", "comment"):
        assert dn.Tally.load(FIXTURES / f"{name}-tally-2.json") == tally(name, slice(10))
    versions = {}
    for name in OPEN.questions:
        tally(name).save(tmp_path / "tally.json")
        saved = json.loads((tmp_path / "tally.json").read_bytes())
        versions[name] = saved["version"], saved["mechanism"]["version"]
    sparse = dict.fromkeys(["hours", "rent", "comment"], (2, 2))
    assert versions == {"boss": (1, 1), "income": (1, 2), "tools": (1, 2), **sparse}


def test_ticks_are_counted_exactly():
    estimate = tally("tools").estimate()
    assert estimate.counts.tolist() == [300, 150, 150]
    interval = stats.binomtest(150, 600).proportion_ci()
    assert (estimate["Drill"].low, estimate["Drill"].high) == pytest.approx(interval)


def test_texts_are_counted_exactly():
    top = tally("comment").top(3)
    assert [(row.category, row.count) for row in top] == [
        ("Fine", 240),
        (COMMENT, 120),
        ("No comment", 120),
    ]
    assert top.to_dict()["notes"][0] == "The 3 largest are shown, and 120 are left out."
    given = tally("comment").estimate(candidates=["No. 4", "fine", None])
    assert dict(zip(given.categories, given.counts, strict=True)) == {
        "No. 4": 1,
        "fine": 0,
        "No comment": 120,
    }


def test_a_long_comment_is_printed_whole_and_leaves_room_for_the_figures():
    lines = repr(tally("comment").top(3)).splitlines()
    assert max(map(len, lines)) < 100
    assert "".join(lines).count("茶") == COMMENT.count("茶")


@pytest.mark.parametrize("n", [1, 2, 7, 1000])
def test_a_numbers_figures_are_those_of_numpy(n):
    answers = np.random.default_rng(n).uniform(1, 100, n).round(1)
    estimate = of_numbers([*answers.tolist(), None])
    assert estimate.mean == pytest.approx(answers.mean(), rel=1e-14)
    assert estimate.standard_error == pytest.approx(answers.std() / math.sqrt(n))
    for level in (0, 0.25, 0.5, 0.9, 1):
        assert estimate.quantile(level) == pytest.approx(np.quantile(answers, level), rel=1e-14)
    edges = [0, answers.min(), 100] if n == 1 else [0, answers.min(), answers.max()]
    assert estimate.histogram(edges).counts.tolist() == np.histogram(answers, edges)[0].tolist()
    assert estimate.missing.count == 1
    on_logs = of_numbers(answers, low=1, scale="log")
    assert on_logs.geometric_mean == pytest.approx(stats.gmean(answers))
    assert on_logs.quantile(0.5) == estimate.quantile(0.5)


def test_a_numbers_intervals_are_the_classical_ones():
    ends = of_numbers([100.0] * 3 + [0.0] * 7)
    interval = stats.binomtest(3, 10).proportion_ci()
    assert (ends.low / 100, ends.high / 100) == pytest.approx(interval, rel=1e-5)
    answers = np.random.default_rng(0).lognormal(2, 0.5, 5000)
    many = of_numbers(answers)
    assert many.quantile_interval(0.5) == stats.quantile_test(answers).confidence_interval()
    assert many.mean - many.low == pytest.approx(1.96 * many.standard_error, rel=0.03)
    for kind in ("anytime", "simultaneous"):
        wider = of_numbers(answers, interval=kind)
        assert wider.low < many.low < many.high < wider.high
        assert wider.quantile_interval(0.5)[0] < many.quantile_interval(0.5)[0]
        assert wider.share(high=5).high > many.share(high=5).high


@pytest.mark.parametrize("interval", ["exact", "simultaneous", "anytime"])
@pytest.mark.parametrize("answer", [1.0, 1.1, 100.0])
@pytest.mark.parametrize("scale", ["linear", "log"])
def test_equal_numbers_give_an_honest_interval(scale, answer, interval):
    entry = of_numbers([answer] * 3, 1, 100, scale, interval=interval).to_dict()
    mean = entry["mean" if scale == "linear" else "geometric_mean"]
    assert mean["value"] == pytest.approx(answer, rel=1e-15)
    assert 1 <= mean["low"] <= answer <= mean["high"] <= 100
    assert mean["high"] - mean["low"] > 10
    assert entry["quantile_intervals"]["0.5"] == [1, 100]


def test_no_number_is_made_up_when_everyone_skipped():
    estimate = of_numbers([None, None])
    entry = estimate.to_dict()
    assert (entry["estimates"], entry["missing"]["share"], "mean" in entry) == ([], 1, False)
    assert "Skip: 100.0%" in repr(estimate)
    with pytest.raises(dn.DeniableError, match="No one gave a number"):
        estimate.quantile(0.5)


def test_analysis_takes_them_as_true_values():
    columns = table(600) | {"boss": REPORTS["boss"].decode()}
    design = REPORTS["boss"].mechanism
    ours = dn.analysis.logit("boss ~ log(rent)", REPORTS)
    assert ours.params.tolist() == pytest.approx(
        dn.analysis.logit("boss ~ log(rent)", columns, design).params.tolist()
    )
    assert dn.analysis.prevalence(REPORTS, "tools.Drill")[True].share == 0.25
    with pytest.raises(dn.DeniableError, match="could tick several"):
        dn.analysis.logit("boss ~ tools", REPORTS)
    with pytest.raises(dn.DeniableError, match="was randomized"):
        dn.analysis.logit("boss ~ income", REPORTS)
