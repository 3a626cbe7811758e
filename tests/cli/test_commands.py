"""demo, init, describe and the command line as a whole."""

import csv
import io
import json
import os
import re
import subprocess
import sys

import pytest

import deniable as dn
from deniable.planning.demo import OCCUPATIONS


def test_the_demo_tells_the_story_in_one_screen(deniable):
    text = deniable("demo").out
    for part in ("coin", "200 salespeople", "32,561", "3,650", "interval", "error", "█", "Perturb"):
        assert part in text
    assert all(job in text for job in OCCUPATIONS)
    assert len(text.splitlines()) <= 30


def test_the_demo_draws_fresh_noise_around_the_published_counts(deniable):
    first, second = (json.loads(deniable("demo", "--format", "json").out) for _ in range(2))
    assert first != second
    assert (first["simulated"], first["confidence"], first["interval"]) == (True, 0.95, "exact")
    sales, jobs = first["questions"]["sales"], first["questions"]["occupation"]
    assert (sales["n"], sales["type"], jobs["epsilon"]) == (32561, "yes-no", 2.1972245773362196)
    truth = {row["category"]: row["true_count"] for row in jobs["estimates"]}
    assert truth == OCCUPATIONS | {"No answer": 1843}
    for row in sales["estimates"] + jobs["estimates"]:
        assert abs(row["count"] - row["true_count"]) < 7 * 156.3  # Standard deviations of noise.


def test_csv_has_a_row_for_each_category(deniable):
    rows = list(csv.DictReader(io.StringIO(deniable("demo", "--format", "csv").out)))
    assert [row["question"] for row in rows] == ["sales"] * 2 + ["occupation"] * 15


def test_init_writes_a_survey_whose_every_comment_works(deniable, tmp_path):
    path = tmp_path / "survey.toml"
    assert deniable("init", path).status == 0
    assert list(dn.Survey.load(path).questions) == ["sales", "occupation"]
    text = re.sub(r"^# (\[|\w+ = )", r"\1", path.read_text(), flags=re.MULTILINE)
    # A follow-up and ask = "one" exclude each other, as the file says, so each is tried alone.
    path.write_text(re.sub(r"epsilon = 4\nask = .*", "", text))
    assert dn.Survey.load(path).questions["targets"].show_if
    path.write_text(re.sub("show_if = .*", "", text))
    types = {question.type for question in dn.Survey.load(path).questions.values()}
    assert types == {"yes-no", "category", "multi", "number", "text"}

    described = deniable("describe", path).out
    assert "NOT PROTECTED" in described
    assert "one question" in described
    assert json.loads(deniable("describe", path, "--format", "json").out)["epsilon"] == (
        pytest.approx(4)
    )
    assert deniable("plan", path, "--respondents", 5000).status == 0


def test_init_never_overwrites_unasked(deniable, tmp_path):
    path = tmp_path / "survey.toml"
    path.write_text("mine")
    outcome = deniable("init", path)
    assert (outcome.status, path.read_text()) == (2, "mine")
    assert "--force" in outcome.err


def test_describe_gives_what_a_board_asks(deniable, tmp_path):
    path = tmp_path / "survey.toml"
    path.write_text('id = "x"\n[questions.a]\ntype = "yes-no"\n[questions.b]\ntype = "yes-no"\n')
    text = " ".join(deniable("describe", path).out.split())
    for part in ("p = 3/4 and q = 1/4", "2.198", "What is stored", "What is not protected"):
        assert part in text
    assert "shuffl" not in text


def loaded_by(code):
    report = "import sys; print(*{name.split('.')[0] for name in sys.modules})"
    done = subprocess.run(
        [sys.executable, "-c", f"{code}\n{report}"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines()[-1].split())


def test_help_and_devices_load_little():
    heavy = {"scipy", "pyarrow", "pandas", "pydantic", "fastapi", "matplotlib", "sqlalchemy"}
    assert not heavy & loaded_by("from deniable import cli; cli.run(['--help'])")
    device = (
        "import deniable as dn\n"
        "for k in (2, 20, 20000): dn.choose(k, epsilon=1).randomize([1])\n"
        "dn.Strings(epsilon=2, max_length=4).randomize('a')\n"
        f"dn.from_dict({dn.Numeric(0, 1, epsilon=1).to_dict()}).randomize(0.5)"
    )
    assert not (heavy | {"httpx", "rich", "typer"}) & loaded_by(device)


def test_every_public_name_loads():
    assert all(getattr(dn, name) is not None for name in dn.__all__)


def test_describe_counts_fresh_noise_beside_repeated_questions(deniable, tmp_path):
    path = tmp_path / "survey.toml"
    question = '[questions.{}]\ntype = "yes-no"\nepsilon = {}\n'
    path.write_text(f'id = "x"\n{question.format("a", 2)}{question.format("b", 1)}')
    path.write_text(path.read_text() + "permanent_epsilon = 3\n")
    text = " ".join(deniable("describe", path).out.split())
    assert "stay the same at most 3." in text
    assert "up to 2 more every time" in text


def test_a_database_is_not_taken_for_a_survey_file(deniable, tmp_path):
    (tmp_path / "deniable.db").write_bytes(b"SQLite format 3\0\xff")
    assert "is a database" in deniable("describe", tmp_path / "deniable.db").err


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="There is no /dev/full")
def test_a_full_disk_is_an_error_without_a_traceback():
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "deniable", "demo"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)


def test_a_results_page_gives_the_whole_surveys_epsilon(deniable, tmp_path):
    path = tmp_path / "survey.toml"
    path.write_text('id = "x"\n[questions.a]\ntype = "yes-no"\n[questions.b]\ntype = "yes-no"\n')
    dn.write_reports(dn.Survey.load(path).randomize({"a": [1], "b": [0]}), tmp_path / "r.parquet")
    deniable("estimate", tmp_path / "r.parquet", "--html", tmp_path / "page.html")
    assert "At epsilon 2.198" in (tmp_path / "page.html").read_text("utf-8")
