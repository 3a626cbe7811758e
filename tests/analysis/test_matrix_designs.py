"""Designs with more than two answers. The mechanisms' contract tests cover them too."""

import itertools
import json
import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import deniable as dn
from deniable.analysis import crosstab, prevalence
from deniable.analysis.answers import read_answers
from deniable.analysis.data import Data
from deniable.designs import forced_categories, matrix, parse_design
from deniable.device.limits import Limits
from deniable.device.survey import Survey

ROWS = [[0.7, 0.2, 0.1], [0.2, 0.5, 0.3], [0.05, 0.15, 0.8]]
UNEVEN = matrix(ROWS, ["Never", "Once", "Often"])
UNEVEN_TEXT = "matrix:Never=0.7 0.2 0.1, Once=0.2 1/2 0.3, Often=0.05 0.15 0.8"


def test_forced_response_over_five_answers_matches_the_reference():
    design = forced_categories(dict(zip("abcde", [0.1, 0.1, 0.05, 0.05, 0.05], strict=True)))
    counts = [163, 238, 107, 309, 183]
    table = {"said": np.repeat(list("abcde"), counts)}
    tallied = dn.Tally(design, n=1000, counts=counts).estimate()
    for estimate in (tallied, prevalence(table, "said", design)):
        shares = [0.096923, 0.212308, 0.087692, 0.398462, 0.204615]
        assert estimate.shares == pytest.approx(shares, abs=1e-6)
        assert estimate.standard_errors[0] == pytest.approx(0.017970, abs=1e-6)
    exact = np.array(stats.binomtest(163, 1000).proportion_ci())
    assert [tallied.low[0], tallied.high[0]] == pytest.approx((exact - 0.1) / 0.65)
    assert design.spec.ratio == 14
    assert design.to_dict()["version"] == 2


def test_epsilon_is_from_the_columns_and_infinite_where_a_report_proves_something():
    assert UNEVEN.spec.ratio == Fraction(70, 5)
    assert math.log(14) <= UNEVEN.epsilon < math.log(14) + 1e-12
    telling = forced_categories({"a": 0.2, "b": 0.1, "c": 0})
    assert telling.epsilon == math.inf
    assert "does not protect everyone" in repr(prevalence({"x": list("aabbcc")}, "x", telling))


def test_every_ticket_of_the_draw_gives_exactly_the_matrix():
    class Ticket(int):
        def below(self, size):
            assert size == 20
            return self

    for code, row in enumerate(ROWS):
        drawn = [UNEVEN.spec.draw(code, Ticket(ticket)) for ticket in range(20)]
        assert np.bincount(drawn) / 20 == pytest.approx(row)


@pytest.mark.parametrize("n", [1, 4])
def test_shares_are_unbiased_and_intervals_cover_over_all_tallies_of_a_small_sample(n):
    tallies = [c for c in itertools.product(range(n + 1), repeat=3) if sum(c) == n]
    estimates = [dn.Tally(UNEVEN, n=n, counts=counts).estimate() for counts in tallies]
    assert all(np.all(each.low < each.high) for each in estimates)
    for truth in ([1, 0, 0], [0, 1, 0], [0, 0, 1], [0.5, 0.02, 0.48], [0.3, 0.3, 0.4]):
        chances = stats.multinomial.pmf(tallies, n, np.dot(truth, ROWS))
        assert chances @ [each.shares for each in estimates] == pytest.approx(truth)
        assert np.all(chances @ [(e.low <= truth) & (truth <= e.high) for e in estimates] >= 0.95)


def test_a_large_sample_has_the_normal_interval_and_anytime_ones_are_wider():
    tally = dn.Tally(UNEVEN, n=10_000, counts=[3000, 3000, 4000])
    estimate, anytime = tally.estimate(), tally.estimate(interval="anytime")
    assert estimate.high - estimate.low == pytest.approx(3.92 * estimate.standard_errors, rel=0.03)
    assert np.all((anytime.low < estimate.low) & (estimate.high < anytime.high))
    assert dn.plan(UNEVEN, respondents=10_000).to_dict()


def test_it_works_by_row_in_a_crosstab_and_in_chances():
    generator = np.random.default_rng(0)
    truth = generator.choice(UNEVEN.categories, 40_000, p=[0.6, 0.3, 0.1])
    other = dn.RandomizedResponse(UNEVEN.categories, p=0.6)
    arm = generator.integers(0, 2, len(truth))
    said = [each.randomize(truth, insecure_seed=1).decode() for each in (UNEVEN, other)]
    table = {"said": np.choose(arm, said), "often": truth == "Often"}
    designs = [(UNEVEN, other)[place] for place in arm]
    cells = crosstab(table, "said", "often", designs)
    errors = abs(cells.shares - [[0.6, 0], [0.3, 0], [0, 0.1]]) / cells.standard_errors
    assert errors.max() < 3.5
    answers = read_answers(Data({"x": ["Once", "Once", None]}), "x", [UNEVEN, other, other])
    assert answers.chances().tolist() == [[0.2, 0.5, 0.15], [0.2, 0.6, 0.2], [1, 1, 1]]
    with pytest.raises(dn.DeniableError, match="Analyse the whole question"):
        prevalence(table, "said.Once", UNEVEN)


@pytest.mark.parametrize("kind", [dn.UnaryEncoding, dn.SubsetSelection, dn.LocalHashing])
def test_chances_are_in_proportion_to_the_law_of_a_report_of_several_categories(kind):
    design = kind(5, epsilon=1)
    reports = design.randomize(np.arange(40) % 5, insecure_seed=0)
    table = {f"x.{code}": bits for code, bits in enumerate(reports.decode().T)}
    logs = np.array([design.kernel.log_likelihood(reports.data, code) for code in range(5)]).T
    offsets = np.log(read_answers(Data(table), "x", design).chances()) - logs
    assert np.ptp(offsets, axis=1).max() < 1e-9


def test_text_keeps_the_case_of_labels_and_reads_whole_numbers(deniable, tmp_path):
    assert parse_design(UNEVEN_TEXT) == UNEVEN
    numbered = parse_design("Forced categories: 1=0.1, 2=1/6, 3=0.1")
    assert numbered == forced_categories({1: 0.1, 2: 1 / 6, 3: 0.1})
    (path := tmp_path / "said.csv").write_text("said\n" + "Never\nonce\nOften\nOften\n" * 25)
    run = deniable("analyze", path, "--answer", "said", "--design", UNEVEN_TEXT, "--format", "json")
    shares = [row["share"] for row in json.loads(run.out)["questions"]["said"]["estimates"]]
    assert np.dot(shares, ROWS) == pytest.approx([0.25, 0.25, 0.5])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: matrix([[0.5, 0.5, 0], [0, 0.5, 0.5], [0.25, 0.5, 0.25]], 3), "singular"),
        (lambda: matrix(np.transpose(ROWS), 3), "sums to 0.95.*transpose"),
        (lambda: matrix(ROWS, ["a", "b"]), "2 rows of 2"),
        (lambda: matrix([0.5, 0.5], 2), "list of rows"),
        (lambda: matrix([[1.5, -0.5], [0, 1]], 2), "between 0 and 1"),
        (lambda: matrix(np.eye(65), 65), "at most 64"),
        (lambda: forced_categories({"a": 0.5, "b": 0.5}), "less than 1"),
        (lambda: forced_categories([0.1, 0.1]), "each answer with the chance"),
        (lambda: parse_design("forced-categories:a=0,1,b=0,1"), "decimal point"),
        (lambda: parse_design("forced-categories:a=0.1,a=0.2,b=0.1"), "each answer once"),
        (lambda: parse_design("matrix"), "Write it like"),
    ],
)
def test_refusals(build, message):
    with pytest.raises(dn.DeniableError, match=message):
        build()


@pytest.mark.parametrize(
    "keys",
    [
        'type = "yes-no"\ndesign = "forced-categories:no=0.1,yes=0.1"',
        'categories = ["a", "b", "c"]\nepsilon = 1\nmechanism = "matrix"',
    ],
)
def test_a_survey_file_does_not_offer_it(keys, tmp_path):
    (path := tmp_path / "survey.toml").write_text(f'id = "s"\n[questions.q]\n{keys}\n')
    with pytest.raises(dn.DeniableError, match=r"needs a yes/no design|mechanism must be"):
        dn.Survey.load(path)


def test_a_device_judges_a_served_matrix_by_its_chances(tmp_path):
    (path := tmp_path / "survey.toml").write_text(
        'id = "s"\n[questions.q]\ntype = "yes-no"\nepsilon = 1'
    )
    survey = Survey.from_document(dn.Survey.load(path).document())

    def served(rows):
        design = matrix(rows, [False, True])
        return replace(survey, questions={"q": replace(survey.questions["q"], spec=design.spec)})

    document = served([[0.999, 0.001], [0.5, 0.5]]).document()
    with pytest.raises(dn.DeniableError, match=r"epsilon of 6\.2146.*max_epsilon=2"):
        Limits("s", 2, 2, frozenset()).check(Survey.from_document(document))
    lie = json.dumps(document).replace('"999/1000", "1/1000"', '"1", "0"')
    with pytest.raises(dn.DeniableError, match="infinite epsilon"):
        Survey.from_document(json.loads(lie))
