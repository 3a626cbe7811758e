import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from reports.samples import REPEATED, WITH_AGE, WORK, answers, assert_refused, write_csv

import deniable as dn
from deniable.reports import randomizing
from deniable.reports import writer as report_file
from deniable.reports.ordering import Order
from deniable.tables import parquet

MEMORY = ("--memory", "memory.sqlite3", "--respondent", "id")


def test_reports_keep_the_order_of_the_rows_and_no_other_column(randomize):
    Path("survey.toml").write_text(WITH_AGE)
    outcome = randomize()
    assert (outcome.status, outcome.out) == (0, "")
    assert "400 people" in outcome.err
    assert "Not protected: 'age'" in outcome.err
    assert "sorted" not in outcome.err
    read = dn.read_reports("reports.parquet")
    assert pq.read_schema("reports.parquet").names == ["sales", "job", "age"]
    assert read["age"].decode().tolist() == answers(400)["age"]
    assert not read.simulated
    # A report is true with a chance of 0.75, and 0.14 is 6.5 standard errors.
    assert abs(np.mean(read["sales"].decode() == answers(400)["sales"]) - 0.75) < 0.14


def test_only_a_seed_repeats_the_noise_and_it_marks_the_file(randomize):
    for name, flags in {
        "a": [],
        "b": [],
        "c": ["--insecure-seed", 5],
        "d": ["--insecure-seed", 5],
    }.items():
        assert ("Simulated" in randomize(*flags, output=name).err) == bool(flags)
    a, b, c, d = map(dn.read_reports, "abcd")
    assert a["job"] != b["job"]
    assert c["job"] == d["job"]
    assert c.simulated


def test_nothing_but_the_reports_differs_with_the_answers(randomize):
    layouts = []
    for name, job in (("secret-a.csv", "Tech"), ("secret-b.csv", "Farming")):
        write_csv(name, {"sales": [job == "Tech"] * 300, "Occupation": [job] * 300})
        assert randomize("--force", table=name).status == 0
        content = Path("reports.parquet").read_bytes()
        assert b"secret" not in content
        # A page's checksum, of its reports alone, takes one to five bytes.
        layouts.append((len(content), pq.read_metadata("reports.parquet").num_row_groups))
    assert layouts[0] == pytest.approx(layouts[1], abs=12)


def test_kept_columns_come_under_the_tables_own_names(randomize):
    assert randomize("--keep", " REGION", "--keep", "region", "--keep", "id").status == 0
    frame = dn.read_reports("reports.parquet").to_pandas()
    assert list(frame.columns[-2:]) == ["region", "id"]
    assert frame["id"].tolist() == answers(400)["id"]


@pytest.mark.parametrize(
    "name", ["Occupation", "OCCUPATION", " occupation ", "Ｏccupation", "sales"]
)
def test_a_protected_column_cannot_be_kept(randomize, name):
    assert_refused(randomize("--keep", name), "cannot be kept", "protected question")
    assert not Path("reports.parquet").exists()


def test_a_protected_column_cannot_be_kept_by_its_number(randomize):
    Path("survey.toml").write_text('id = "s"\n[questions.a]\ntype="yes-no"\nepsilon=1\ncolumn=2')
    Path("answers.csv").write_text("x,yes\ny,no\n")
    for name in ("2", "２", "02", "2.0", "+2"):
        assert_refused(randomize("--no-header", "--keep", name), repr(name))
    assert randomize("--no-header", "--keep", "1").status == 0


def test_a_protected_column_cannot_leave_as_an_unprotected_question(randomize):
    leak = '[questions.plain]\ntype = "yes-no"\ncolumn = "SALES"\nprotect = false\n'
    Path("survey.toml").write_text(WORK + leak)
    assert_refused(randomize(), "'plain' has protect = false", "protected question 'sales'")


def test_a_kept_column_cannot_take_a_questions_name(randomize):
    assert_refused(randomize("--keep", "job"), "a question's reports go under that name")


def test_replacing_a_file_takes_force(randomize):
    Path("reports.parquet").write_text("old")
    assert_refused(randomize(), "doubles their epsilon", "--force")
    assert Path("reports.parquet").read_text() == "old"
    assert randomize("--force").status == 0
    assert len(dn.read_reports("reports.parquet")) == 400


@pytest.mark.parametrize("link", [None, os.symlink, os.link], ids=["itself", "symbolic", "hard"])
@pytest.mark.parametrize("name", ["answers.csv", "survey.toml", "memory.sqlite3"])
def test_an_input_is_never_overwritten(randomize, name, link):
    assert randomize(*MEMORY).status == 0
    before = Path(name).read_bytes()
    if link:
        link(name, "link")
    assert_refused(randomize("--force", *MEMORY, output="link" if link else name), "is an input")
    assert Path(name).read_bytes() == before


def test_the_output_cannot_be_a_memory_that_is_yet_to_be_made(randomize):
    assert_refused(randomize(*MEMORY, output="./memory.sqlite3"), "is an input")


def test_the_output_cannot_be_the_file_behind_standard_input(randomize, monkeypatch):
    with open("answers.csv") as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert_refused(randomize("--force", table="-", output="answers.csv"), "standard input")


def test_a_bad_last_answer_publishes_nothing(randomize, monkeypatch):
    monkeypatch.setattr(parquet, "_BATCH_ROWS", 50)
    monkeypatch.setattr(report_file, "_MOST_GROUP_ROWS", 20)
    table = answers(400)
    table["Occupation"][-1] = "Slaes"
    pq.write_table(pa.table(table), "answers.parquet")
    before = sorted(os.listdir())
    assert_refused(randomize(table="answers.parquet"), "row 400", "Did you mean 'Sales'?")
    assert sorted(os.listdir()) == before


def test_reports_are_not_taken_for_answers(randomize):
    Path("survey.toml").write_text(
        'id="s"\n[questions.age]\ncategories=["a"]\nother="b"\nepsilon=1'
    )
    assert randomize().status == 0
    assert_refused(randomize(table="reports.parquet", output="twice"), "already a report file")


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "terminate"])
def test_a_signal_leaves_no_partial_output(folder, number):
    command = [sys.executable, "-m", "deniable", "randomize", "-", "--survey", "survey.toml"]
    before, deadline = sorted(os.listdir()), time.monotonic() + 120
    with subprocess.Popen(
        [*command, "-o", "r.parquet"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A shell starts background jobs, such as a test run, with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(b"sales,Occupation\n")
        while not any(path.stat().st_size for path in folder.glob(".r.parquet.*")):
            assert time.monotonic() < deadline
            process.stdin.write(b"yes,Sales\nno,Tech\n" * 100_000)
        assert not Path("r.parquet").exists()
        process.send_signal(number)
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert (process.returncode, sorted(os.listdir())) == (128 + number, before)


def test_input_sorted_by_an_answer_gets_a_warning(randomize):
    table = answers(400)
    write_csv("answers.csv", table | {"Occupation": sorted(table["Occupation"])})
    outcome = randomize()
    assert outcome.status == 0
    assert "sorted by the answer to 'job'" in outcome.err
    assert "'sales'" not in outcome.err


@pytest.mark.parametrize(
    "kind", ["yes-no", "rare", "many", "numbers", "some-missing", "text", "grouped"]
)
def test_sorted_answers_are_told_from_shuffled_ones(kind):
    rng = np.random.default_rng(3)
    ordered = {
        "yes-no": np.repeat([0, 1], 10).astype(np.uint8),
        "rare": np.repeat([0, 1], [100_000, 5]).astype(np.uint8),
        "many": np.arange(500, dtype=np.uint32)[::-1],
        "numbers": np.sort(rng.random(500)),
        "some-missing": np.repeat([1.0, np.nan], 50),
        "text": np.sort(rng.integers(97, 123, (500, 8), np.uint8).view("S8"), 0).view(np.uint8),
        "grouped": np.repeat(rng.permutation(20), 20).astype(np.uint16),
    }[kind]

    def looks_sorted(rows):
        return sum(map(Order.of, np.array_split(rows, 3)), Order()).looks_sorted

    assert looks_sorted(ordered)
    assert not any(looks_sorted(rng.permutation(ordered)) for _ in range(20))
    assert not looks_sorted(ordered[[0] * 100])


def test_a_repeated_question_needs_a_memory_and_ids(randomize):
    Path("survey.toml").write_text(REPEATED)
    assert_refused(randomize(), "--memory", "--respondent")
    assert_refused(randomize("--memory", "m"), "--respondent")
    assert_refused(randomize(*MEMORY, "--scheduler", "tcp://127.0.0.1:1"), "one machine")
    assert sorted(os.listdir()) == ["answers.csv", "survey.toml"]


def test_rounds_share_a_memory_and_ids_stay_out_of_the_file(randomize, monkeypatch):
    monkeypatch.setattr(randomizing, "_REMEMBERED_ROWS", 150)
    Path("survey.toml").write_text(REPEATED)
    assert randomize(*MEMORY, "--round", "1", output="first").status == 0
    assert randomize(*MEMORY, output="unnamed").status == 0
    assert pq.read_table("first").to_pydict().keys() == {"sales", "round"}
    assert len(dn.read_reports("first", round=1)["sales"]) == 400
    assert len(dn.read_reports("unnamed")["sales"]) == 400  # Its batches are all one round.
    assert dn.Memory("memory.sqlite3").cost("person 399").lifetime == pytest.approx(2, abs=1e-5)
    table = answers(400)
    table["sales"][200] = not table["sales"][200]
    write_csv("answers.csv", table)
    assert_refused(randomize(*MEMORY, "--lifetime-budget", 3), "line 202", "lifetime budget of 3")


def test_a_person_who_is_in_the_table_twice_is_refused_however_far_apart(randomize, monkeypatch):
    monkeypatch.setattr(randomizing, "_REMEMBERED_ROWS", 150)
    Path("survey.toml").write_text(REPEATED)
    table = answers(400)
    table["id"][390] = "person 2"
    write_csv("answers.csv", table)
    assert_refused(randomize(*MEMORY), "answers.csv, line 392", "same respondent")


def test_every_way_of_saving_a_table_gives_the_same_reports(deniable, shared, tmp_path):
    inputs, results = shared / "inputs", set()
    flags = ["--survey", inputs / "survey.toml", "-o", tmp_path / "r", "--insecure-seed", 1]
    for path in inputs.glob("refuse-*"):
        assert_refused(deniable("randomize", path, *flags), path.name)
    assert list(tmp_path.iterdir()) == []
    for path in [inputs / "clean.csv", *inputs.glob("same-*")]:
        assert deniable("randomize", path, *flags, "--force").status == 0, path.name
        results.add(deniable("estimate", tmp_path / "r", "--format", "json").out)
    assert len(results) == 1
    assert '"n": 8' in results.pop()
