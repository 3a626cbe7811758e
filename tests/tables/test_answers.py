"""From a file to a survey's answers, and through the commands."""

import dataclasses
import io
import json
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tables.reading import CLEAN

import deniable as dn
from deniable.cli import flags
from deniable.system.progress import progress_bar
from deniable.tables import ReadOptions
from deniable.tables.answers import prepared_batches

JOB = 'categories = ["Sales", "None", "営業", "007"]\nmechanism = "randomized-response"\n'
MISSING, OTHER = 'missing = "No answer"\n', 'other = "Else"\n'
NUMBER = 'type = "number"\nlow = 0\nhigh = 2000\n'
MULTI = 'type = "multi"\ncategories = ["Sales", "Farming"]\n'
SEEDED = ("--force", "--insecure-seed=1")
COUNTS = {"Sales": 3, "None": 2, "営業": 1, "007": 1, "No answer": 1}


@pytest.fixture
def survey(save):
    start = 'id = "s"\n[questions.job]\ntext = "Your job?"\n'
    return lambda keys, epsilon=1: save(f"{start}epsilon = {epsilon}\n{keys}", "survey.toml")


@pytest.fixture
def answers(save, survey):
    def prepare(content, keys, **options):
        questions, notes = dn.Survey.load(survey(keys)).questions, []
        batches = prepared_batches(
            save(content), questions, ReadOptions(**options), note=notes.append
        )
        return [x for prepared, _ in batches for x in prepared["job"].tolist()], "\n".join(notes)

    return prepare


def test_declared_labels_win_over_missing_markers(answers):
    codes, notes = answers("id,job\n1,NONE\n2,n/a\n3, ００７\n4,\n5,no answer\n", JOB + MISSING)
    assert codes == [1, 4, 3, 4, 4]
    assert "2 of 5 answers in column 'job' are missing (as on line 3)" in notes


@pytest.mark.parametrize(
    ("cell", "keys", "expected"),
    [
        ("Slaes", JOB, "'Slaes' in column 'job' is not one of the declared .* mean 'Sales'"),
        ("7", JOB, "'7' .* Did you mean '007'"),
        ("Pilot", JOB, "They are 'Sales', 'None'"),
        ("", JOB, "The answer in column 'job' is missing.*missing="),
        ("yse", 'type = "yes-no"', "Did you mean 'yes'"),
        ("2", 'type = "yes-no"', "Write yes or no"),
        ("Sales, Framing", MULTI, "Did you mean 'Farming'"),
        ("1.234", NUMBER, "'1.234' .*--decimal"),
    ],
)
def test_a_bad_answer_is_reported_with_its_line_and_a_fix(answers, cell, keys, expected):
    with pytest.raises(dn.DeniableError, match=f"answers.csv, line 3: .*{expected}"):
        answers(f"id;job\n\n1;{cell}\n", keys)


def test_the_decimal_flag_settles_a_number(answers):
    assert answers("id;job\n1;1.234\n", NUMBER, decimal=",")[0] == [1234]
    assert answers("id;job\n1;1.234\n", NUMBER, decimal=".")[0] == [1.234]


def test_what_other_absorbs_is_counted_across_batches(answers, small_chunks):
    rows = "1,Sales\n" * 1000 + "1,Pilot\n1,Slaes\n1,Else\n" * 300
    codes, notes = answers("id,job\n" + rows, JOB + OTHER)
    assert codes == [0] * 1000 + [4] * 900
    assert "600 of 1,900 answers in column 'job' are unlisted (as on line 1002)" in notes
    assert "'Slaes' (line 1003 and 299 more) was counted as 'Else' but looks like 'Sales'" in notes
    assert "Pilot" not in notes


@pytest.mark.parametrize(
    ("content", "keys", "expected"),
    [
        ("id,job\n1,5\n2,NA\n", NUMBER + MISSING, "is missing (as on line 3)"),
        ("id,job\n1,a\n2,\n", 'type = "text"\nmax_length = 8\n' + MISSING, "1 of 2 answers"),
        ("id,job\n1,Sales\n2,Sales; Framing\n", MULTI + OTHER, "looks like 'Farming'"),
    ],
)
def test_every_type_of_question_notes_what_it_absorbs(answers, content, keys, expected):
    assert expected in answers(content, keys)[1]


@pytest.mark.parametrize(
    ("values", "keys", "expected"),
    [
        ([1.5, float("nan")], NUMBER + MISSING, "is missing (as on row 2)"),
        ([1, 9], "categories = [0, 1]\n" + OTHER, "is unlisted (as on row 2)"),
    ],
)
def test_numbers_in_parquet_are_counted_too(answers, values, keys, expected):
    buffer = io.BytesIO()
    pq.write_table(pa.table({"job": values}), buffer)
    assert expected in answers(buffer.getvalue(), keys)[1]


def counts_through_the_commands(deniable, path, survey, folder):
    output = folder / "reports.parquet"
    made = deniable("randomize", path, "--survey", survey, "-o", output, *SEEDED)
    assert made.status == 0, made.err
    rows = json.loads(deniable("estimate", output, "--format", "json").out)["questions"]["job"]
    return {row["category"]: round(row["count"]) for row in rows["estimates"]}


def test_flags_reach_the_reader(deniable, save, survey, tmp_path):
    arguments = ["randomize", save(CLEAN.replace(",", "~")), "-o", tmp_path / "r.parquet"]
    arguments += ["--survey", survey(JOB + MISSING)]
    assert deniable(*arguments).status == 2
    assert deniable(*arguments, "--separator", "~").status == 0


def test_every_option_has_a_flag():
    fields = {field.name: field.default for field in dataclasses.fields(ReadOptions)}
    assert {flag.name: flag.default for flag in flags._READ_FLAGS} == fields


def test_shared_files_with_the_same_answers(deniable, shared, tmp_path):
    folder = shared / "inputs"
    paths = [folder / "clean.csv", *folder.glob("same-*")]
    assert len(paths) > 1
    for path in paths:
        counts = counts_through_the_commands(deniable, path, folder / "survey.toml", tmp_path)
        assert counts == COUNTS, path.name


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("no-job-column", "no column 'job'"),
        ("no-rows", "no rows of answers"),
        ("two-job-columns", "2 columns named 'job'"),
        ("unclosed-quote-on-line-3", "unclosed quote on line 3"),
        ("unlisted-answer-on-line-4", "line 4: The answer 'Slaes'"),
    ],
)
def test_shared_files_to_refuse(deniable, shared, tmp_path, name, cause):
    path, survey = shared / f"inputs/refuse-{name}.csv", shared / "inputs/survey.toml"
    result = deniable("randomize", path, "--survey", survey, "-o", tmp_path / "r.parquet")
    assert (result.status, list(tmp_path.iterdir())) == (2, [])
    assert cause in result.err


def test_the_census_file(deniable, shared):
    path = shared / "data/adult.data"
    result = deniable("simulate", path, "--no-header", "--column=7", "--epsilon=1", "--format=json")
    entry = json.loads(result.out)["questions"]["7"]
    assert entry["n"] == 32_561
    assert {row["category"]: row["true_count"] for row in entry["estimates"]}["Sales"] == 3650


@pytest.mark.parametrize("terminal", [True, False])
def test_the_progress_bar_shows_only_on_a_terminal(monkeypatch, terminal):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setenv("TERM", "xterm")
    with progress_bar("Reading [a].csv") as update:
        update(10, None)
        update(1234, 0.5)
    shown = [part in stream.getvalue() for part in ("Reading [a].csv", "rows: 1,234", "50%")]
    assert shown == [terminal] * 3
