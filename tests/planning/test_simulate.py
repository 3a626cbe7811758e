import json

import numpy as np
import pytest

import deniable as dn
from deniable.planning.demo import OCCUPATIONS
from deniable.survey.question_types import QUESTION_TYPES, YesNo


@pytest.fixture
def staff(tmp_path):
    rows = ["Sales,yes,40", " sales ,no,10", "None,Y,20", "?,n,30", "=1+1,no,35", ",no,45"]
    path = tmp_path / "staff.csv"
    path.write_text("\n".join(["job,union,hours", *rows * 300]) + "\n")
    return path


@pytest.fixture
def simulate(deniable):
    def simulate(path, arguments):
        outcome = deniable("simulate", path, *arguments.split(), "--format", "json")
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    return simulate


def truth(entry):
    return {row["category"]: row["true_count"] for row in entry["estimates"]}


def test_the_census_file(simulate, shared):
    arguments = "--no-header --column 7 --mechanism unary --p 0.75 --q 0.25"
    entry = simulate(shared / "data" / "adult.data", arguments)["questions"]["7"]
    assert (entry["n"], entry["epsilon"]) == (32561, 2.1972245773362196)
    assert truth(entry) == OCCUPATIONS | {"No answer": 1843}


def test_categories_come_from_the_data_and_no_row_is_dropped(simulate, staff):
    document = simulate(staff, "--column job --epsilon 20 --insecure-seed 1")
    entry = document["questions"]["job"]
    assert document["simulated"]
    assert truth(entry) == {"Sales": 600, "=1+1": 300, "None": 300, "No answer": 600}
    assert all(abs(row["count"] - row["true_count"]) < 0.01 for row in entry["estimates"])


def test_yes_and_no_get_two_coins(simulate, staff):
    entry = simulate(staff, "--column union")["questions"]["union"]
    assert (entry["type"], truth(entry)) == ("yes-no", {False: 1200, True: 600})


def test_numbers_text_and_surveys(simulate, staff, tmp_path):
    mean = simulate(staff, "--column hours --low 0 --high 50 --epsilon 8")["questions"]["hours"]
    assert mean["mean"]["true_value"] == pytest.approx(30)
    text = simulate(staff, "--column union --max-length 3 --epsilon 8 --insecure-seed 1")
    assert truth(text["questions"]["union"])["no"] == 900
    survey = tmp_path / "survey.toml"
    survey.write_text(
        'id = "x"\nepsilon = 2\nask = "one"\n[questions.union]\ntype = "yes-no"\n'
        'permanent_epsilon = 3\n[questions.job]\ntype = "multi"\ncategories = ["Sales"]\n'
        'other = "Else"\nmissing = "No answer"\n'
    )
    entries = simulate(staff, f"--survey {survey} --repeat 3")["questions"].values()
    assert sum(entry["n"] for entry in entries) == 1800


def test_measured_error_and_coverage_agree_with_theory(simulate, staff, tmp_path):
    chart = tmp_path / "chart.png"
    arguments = f"--compare --epsilon 1 --epsilon 3 --repeat 150 --insecure-seed 1 --plot {chart}"
    rows = simulate(staff, f"--column job {arguments}")["comparison"]
    assert len({(row["mechanism"], row["epsilon"]) for row in rows}) == 10
    for row in rows:
        assert row["error"] == pytest.approx(row["expected_error"], rel=0.12)
        assert row["expected_error"] >= row["least_error"] * (1 - 1e-6)
        assert row["coverage"] >= 0.93
    assert chart.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("k", "epsilon"), [(50, 0.5), (1024, 1), (5000, 6), (30_000, 3)])
def test_the_chosen_mechanism_errs_as_the_formula_says(k, epsilon):
    repeat = max(1, 10_000 // k)
    run = dn.simulate(
        dn.choose(k, epsilon=epsilon), np.arange(5000) % 7, repeat=repeat, insecure_seed=1
    )
    assert run.error == pytest.approx(run.expected_error, rel=0.04)


def test_the_theory_for_ticks_counts_who_was_asked_about_each_option():
    answers = [["a", "b"], ["a"], ["c"], []] * 250
    run = dn.simulate(dn.TickAll(list("abcd"), epsilon=2.3), answers, repeat=400, insecure_seed=1)
    assert run.error == pytest.approx(run.expected_error, rel=0.06)


def test_a_simulation_shows_the_truth_in_every_form():
    run = dn.simulate(dn.choose(["<a>", "$b$"], epsilon=1), ["<a>"] * 500, insecure_seed=1)
    assert run.estimate.simulated
    assert run.estimate.to_pandas()["true_count"].to_dict() == {"<a>": 500, "$b$": 0}
    assert "cannot be told from zero" in repr(run)
    assert "&lt;a&gt;" in run._repr_html_()
    assert [label.get_text() for label in run.plot().get_yticklabels()] == ["<a>", "$b$"]


def test_labels_in_csv_cannot_run_as_formulas(deniable, staff):
    out = deniable("simulate", staff, "--column", "job", "--epsilon", 1, "--format", "csv").out
    assert ",'=1+1," in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--column job", "No epsilon"),
        ("--column jbo --epsilon 1", "'job'"),
        ("--epsilon 1", "--column"),
        ("--column job --epsilon 0", "between 0.001 and 20; got 0. Try --epsilon 1."),
        ("--column job --epsilon nan", "between 0.001 and 20"),
        ("--column job --epsilon 1 --epsilon 2", "--compare"),
        ("--column job --epsilon 1 --mechanism oue", "'unary'"),
        ("--column job --mechanism unary --p 1.5 --q 0.2", "between 0 and 1"),
        ("--column job --compare --mechanism unary", "cannot go with"),
        ("--column job --epsilon 1 --repeat 0", "--repeat"),
        ("--column job --epsilon 1 --confidence 95", "write 0.95"),
        ("--column job --epsilon 1 --plot chart.doc", ".png"),
        ("--column hours --epsilon 1 --low 0", "--high"),
        ("--column hours --epsilon 1 --low 0 --high 42", "line 7"),
    ],
)
def test_bad_input_names_the_cause(deniable, staff, arguments, message):
    outcome = deniable("simulate", staff, *arguments.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


@pytest.mark.parametrize("column", ["2", "7", "13"])
def test_a_forgotten_no_header_is_never_a_silent_misreading(deniable, tmp_path, column):
    rows = ["39,Sales,13,Private", "50,Tech,9,Private", "28,Sales,7,State"] * 5
    (tmp_path / "a.csv").write_text("\n".join(rows))
    outcome = deniable("simulate", tmp_path / "a.csv", "--column", column, "--epsilon", 1)
    assert outcome.status == 2
    assert "--no-header" in outcome.err


def test_a_header_may_name_columns_by_year(simulate, tmp_path):
    (tmp_path / "a.csv").write_text("Jobs by year,,\n\nname,2025,2026\nAda,x,y\nBen,x,z\n")
    entry = simulate(tmp_path / "a.csv", "--column 2026 --epsilon 1")["questions"]["2026"]
    assert truth(entry) == {"y": 1, "z": 1}


def test_a_report_file_is_not_taken_for_answers(deniable, tmp_path):
    dn.write_reports(dn.RandomizedResponse().randomize([True]), tmp_path / "r.parquet")
    outcome = deniable("simulate", tmp_path / "r.parquet", "--column", "answer")
    assert "already a report file" in outcome.err


def test_quantiles_come_with_intervals(simulate, staff):
    arguments = "--column hours --low 0 --high 50 --epsilon 4 --insecure-seed 1"
    entry = simulate(staff, arguments)["questions"]["hours"]
    low, high = entry["quantile_intervals"]["0.25"]
    assert low <= 20 <= high < 50


def test_a_question_is_simulated_and_planned_by_its_own_type(
    deniable, simulate, staff, tmp_path, monkeypatch
):
    class Vote(YesNo):
        margin_of = "mean"

        @staticmethod
        def estimate(tally, **options):
            return tally.estimate(**options).consistent()

    monkeypatch.setitem(QUESTION_TYPES, "vote", Vote)
    survey = tmp_path / "survey.toml"
    survey.write_text('id = "x"\n[questions.union]\ntype = "vote"\n')
    entry = simulate(staff, f"--survey {survey}")["questions"]["union"]
    assert (entry["type"], entry["consistent"]) == ("vote", "auto")
    plan = dn.plan(dn.Survey.load(survey), respondents=1000)
    assert plan.to_dict()["questions"]["union"]["type"] == "vote"
    assert "on the mean" in repr(plan)


def test_labels_that_differ_by_a_full_stop_are_pointed_out(deniable, tmp_path):
    (tmp_path / "jobs.csv").write_text("job\nSales\nSales.\nTech\nMisc.\n")
    outcome = deniable("simulate", str(tmp_path / "jobs.csv"), "--column", "job", "--epsilon", "2")
    assert "Warning: 'Sales.' and the same" in outcome.err
