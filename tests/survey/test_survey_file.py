import json
import math

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support.laws import assert_rates

import deniable as dn

SALES = '[questions.sales]\ntext = "Sales?"\ntype = "yes-no"\n'
JOB = '[questions.job]\ncategories = ["Sales", "Café", "営業"]\n'
WORK = f"""id = "work"
{SALES}epsilon = 1.1
{JOB}other = "Else"
missing = "No answer"
mechanism = "unary"
p = 0.75
q = "1/4"
column = "Occupation"
"""


def test_a_respondent_loses_the_sum(load):
    survey = load(WORK)
    assert survey.epsilon == pytest.approx(1.1 + math.log(9))
    assert survey.questions["job"].mechanism == dn.UnaryEncoding(
        ["Sales", "Café", "営業"], p=0.75, q=0.25, other="Else", missing="No answer"
    )
    assert load(f'id = "x"\n{SALES}').epsilon == math.log(3)


@pytest.mark.parametrize("budget", [0.3, 1, 2.2])
def test_a_budget_is_split_or_spent_on_one(load, budget):
    third = '[questions.third]\ntype = "yes-no"\n'
    split = load(f'id = "x"\nepsilon = {budget}\n{SALES}{JOB}{third}')
    assert budget - 1e-6 < split.epsilon <= budget
    assert split.questions["job"].mechanism.epsilon == pytest.approx(budget / 3)
    rest = load(f'id = "x"\nepsilon = {budget}\n{SALES}epsilon = 0.1\n{JOB}')
    assert rest.questions["job"].mechanism.epsilon == pytest.approx(budget - 0.1)
    one = load(f'id = "x"\nepsilon = {budget}\nask = "one"\n{SALES}{JOB}')
    assert one.epsilon == one.questions["job"].mechanism.epsilon == pytest.approx(budget)


def test_the_drawn_question_does_not_depend_on_the_answers(load):
    survey = load(f'id = "x"\nepsilon = 1\nask = "one"\n{SALES}{JOB}')
    n = 20_000
    first = survey.randomize({"sales": [True] * n, "job": ["Sales"] * n}, insecure_seed=1)
    second = survey.randomize({"sales": [False] * n, "job": ["営業"] * n}, insecure_seed=1)
    assert len(first["sales"]) + len(first["job"]) == len(first) == n
    assert_rates(len(first["sales"]), n, 0.5)
    assert first.to_pandas().isna().equals(second.to_pandas().isna())


def test_an_unprotected_question_is_sent_as_answered_and_costs_no_budget(load):
    survey = load(f'id = "x"\nepsilon = 1\n{SALES}{JOB}protect = false\n')
    assert survey.epsilon == pytest.approx(1)
    reports = survey.randomize({"sales": ["y", "n"], "job": ["営業", "Sales"]})
    assert reports["job"].decode().tolist() == ["営業", "Sales"]


def test_the_fingerprint_covers_meaning_and_not_wording(load):
    original = load(WORK).fingerprint
    for old, new in [("Sales?", "In sales?"), ("Occupation", "Job"), ("0.75", '"3/4"')]:
        assert load(WORK.replace(old, new)).fingerprint == original
    for old, new in [("work", "other"), ("1.1", "1.2"), ("Café", "Cafe"), ("s.job", "s.jobs")]:
        assert load(WORK.replace(old, new)).fingerprint != original
    assert load('ask = "one"\n' + WORK).fingerprint != original


def test_a_resolved_survey_round_trips_and_cannot_be_edited(load, tmp_path):
    survey, path = load(WORK), tmp_path / "resolved.json"
    survey.save(path)
    assert dn.Survey.load(path) == survey
    document = json.loads(path.read_text("utf-8"))
    path.write_text(json.dumps(document | {"epsilon": 0.01}))
    assert dn.Survey.load(path).epsilon == survey.epsilon
    path.write_text(json.dumps(document | {"ask": "one"}))
    with pytest.raises(dn.DeniableError, match="fingerprint"):
        dn.Survey.load(path)
    path.write_text(json.dumps(document)[:-20])
    with pytest.raises(dn.DeniableError, match="cut off"):
        dn.Survey.load(path)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_however_an_editor_saves_it(load, encoding, line_end):
    assert load(WORK.replace("\n", line_end), encoding) == load(WORK)


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_any_table_with_answers_as_people_type_them(load, make):
    survey = load(f'id = "x"\n{SALES}epsilon = 20\n{JOB}epsilon = 20\nmissing = "-"\n')
    table = {"Sales ": ["Y", "FALSE", "1.0", "はい"], "job": [" SALES", "Cafe\u0301", "N/A", None]}
    reports = survey.randomize(make(table), insecure_seed=1)
    assert reports["sales"].decode().tolist() == [True, False, True, True]
    assert reports["job"].decode().tolist() == ["Sales", "Café", "-", "-"]


def test_a_bad_table_is_refused_without_quoting_answers(load):
    survey = load(f'id = "x"\n{SALES}{JOB}epsilon = 1\n')
    with pytest.raises(dn.DeniableError, match="to 'job' at position 1") as caught:
        survey.randomize({"sales": [True, True], "job": ["Sales", "secret"]})
    assert "secret" not in str(caught.value)
    with pytest.raises(dn.DeniableError, match="Did you mean 'jobs'"):
        survey.randomize({"sales": [True], "jobs": ["Sales"]})
    with pytest.raises(dn.DeniableError, match="different lengths"):
        survey.randomize({"sales": [True], "job": ["Sales", "Sales"]})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{SALES}epsilom = 1", "question 'sales'.*Did you mean 'epsilon'"),
        (f"{SALES}epsilon = 0", "between 0.001 and 20"),
        (f'{SALES}epsilon = "one"', "epsilon must be a number"),
        (f"{SALES}epsilon = 1,1", "decimal point"),
        (f"{SALES}p = 2/3", "fraction in quotes"),
        (f"{SALES}p = 1\nq = 0.2", "infinite epsilon"),
        (f"{SALES}title = 'x'", "above the first question"),
        (f"{SALES}low = 0", 'type = "number"'),
        (f"{SALES}protect = false\nepsilon = 1", "does not go with protect"),
        (f"{SALES}{JOB}protect = false\ncolumn = 'SALES'", "true answers to the protected"),
        (f"{SALES}{SALES}", "twice"),
        (f"epsilon = 1\n{SALES}epsilon = 2", "above the survey's"),
        (f"epsilon = 1\n{SALES}epsilon = 1\n{JOB}", "leaves less"),
        (f"rounds = 'daily'\n{SALES}", "permanent_epsilon"),
        (f"retain_days = 30\n{SALES}", "needs rounds"),
        (f"version = 2\n{SALES}", "Upgrade"),
        (f"titel = 'x'\n{SALES}", "Did you mean 'title'"),
        (f"title = “x”\n{SALES}", "curly quotes"),
        ("[questions.âge]\ntype = 'yes-no'", "name with accents"),
        ("[questions.年齢]  # age\ntype = 'yes-no'", "name with accents"),
        ('[translations.fr]\nquestions.âge.text = "L’âge"', "name with accents"),
        (f"{SALES}show_if = {{ âge = [1] }}", "name with accents"),
        (f"{SALES}text = Café", "Text goes in quotes"),
        (f"{SALES}high = 200 000", "without spaces"),
        (f"{SALES}bins = [0, 1\u202f000, 5000]", "without spaces"),
        (f"ask = 'some'\n{SALES}", "'all' or 'one'"),
        (JOB, "No epsilon"),
        (f"{JOB}p = 0.6", "unary"),
        (f"{JOB}epsilon = 1\nmechanism = 'oue'", "must be one of"),
        ("[questions.a]\ntype = 'yesno'", "'yes-no'"),
        ("[questions.a]\ntext = 'x'", "categories is missing"),
        ("[question.a]\ntype = 'yes-no'", "Did you mean 'questions'"),
        ("[[questions]]\ntype = 'yes-no'", r"\[questions.sales\]"),
        ("", "questions is missing"),
        ("a = " + "[" * 5000, "nest"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*infinite epsilon")
def test_a_mistake_is_named_with_its_fix(load, text, message):
    with pytest.raises(dn.DeniableError, match=f"survey.toml: .*{message}"):
        load(f'id = "x"\n{text}')


def test_a_file_in_an_unknown_encoding_is_not_guessed(load):
    with pytest.raises(dn.DeniableError, match=r"Line 2 .* UTF-8"):
        load('id = "x"\ntitle = "Café"', "cp1252")


def test_toml_1_1_is_read(load):
    table = '{\n  categories = ["Sales", "Caf\\xe9", "営業"],  # jobs\n  epsilon = 1,\n}'
    assert load(f'id = "x"\n[questions]\njob = {table}\n') == load(f'id = "x"\n{JOB}epsilon = 1')


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("id = staff", "Text goes in quotes"),
        ('categories = ["a", b]', "Text goes in quotes"),
        ('categories = ["a" "b"]', "commas"),
        ("[questions.a", "brackets"),
        ("```toml", "code fence"),
        ("// Staff", "comment with #"),
        ("id: staff", "equals sign"),
        ("protect = False", "small letters"),
        ('title = "C:\\data"', "backslash"),
        (f'id = "x"\n{SALES}protect = "false"', "without quotes"),
        (" ", "empty"),
        ('{\\rtf1 id = "x"}', "RTF"),
        ("PK\x03\x04", "office document"),
    ],
)
def test_the_advice_fits_the_slip(load, text, fix):
    with pytest.raises(dn.DeniableError, match=fix):
        load(text + "\n")


def test_keywords_in_any_case_and_an_epsilon_in_quotes(load):
    assert load(WORK.replace("yes-no", "Yes-No").replace("1.1", '"1.1"')) == load(WORK)


def test_columns_numbered_from_zero_are_not_taken_for_ones_numbered_from_one(load):
    with pytest.raises(dn.DeniableError, match="counts them from 1"):
        load(f'id = "x"\n{SALES}column = 1').randomize(pd.DataFrame([[True, False]]))
