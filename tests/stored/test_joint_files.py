"""Joint tables through `randomize`, report files, `import` and `export`."""

from dataclasses import replace
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from reports.samples import assert_refused
from stored.test_export import follow, read_back
from support import joint
from support.surveys import parse_survey

import deniable as dn
from deniable import cluster
from deniable.reports import writer

ROWS = 300
TABLES = [
    ["sex", "job"],
    ["job", "age"],
]  # The first is sent as a category, and the other as a set.
GERMAN = '[translations.de]\nquestions.job.labels = ["Pflege", "Verkauf", "Handwerk", "Hof"]\n'
FOLLOW_UP = (
    '[questions.pipe]\ntype = "yes-no"\nshow_if = { smokes = [true] }\nmissing = "Not asked"\n'
)
RANDOMIZE = ["randomize", "answers.csv", "--survey", "survey.toml", "-o"]
IMPORT = ["--survey", "survey.toml", "-o", "back.parquet"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def prepare(tables=TABLES, ask="one", more="", rows=ROWS):
    """Writes the survey, the answers and their reports."""
    text = joint.text(tables, ask, 1.8, joint.SITE + more)
    Path("survey.toml").write_text(text)
    people = pd.DataFrame(joint.answers(rows)).assign(id=range(rows), pipe=True)
    people.to_csv("answers.csv", index=False)
    reports = parse_survey(text).randomize(people, insecure_seed=1)
    dn.write_reports(reports, "reports.parquet")
    return people, reports


def assert_same(path, reports):
    back = dn.read_reports(path)
    assert back.by_question == reports.by_question
    assert np.array_equal(back.drawn, reports.drawn)


def exported(deniable):
    assert deniable("export", "reports.parquet", "-o", "out.csv", "--base64").status == 0
    return read_back("out.csv")


def test_every_row_has_one_protected_report_and_all_that_is_unprotected(deniable):
    people, _ = prepare()
    assert deniable(*RANDOMIZE, "out.parquet", "--keep", "id").status == 0
    stored = pq.read_table("out.parquet").to_pandas()
    assert list(stored) == ["smokes", "site", "job+sex", "age+job", "id"]
    assert (stored[["smokes", "job+sex", "age+job"]].notna().sum(axis=1) == 1).all()
    assert dn.read_reports("out.parquet").to_pandas()["site"].tolist() == people["site"].tolist()
    assert_refused(deniable(*RANDOMIZE, "no.parquet", "--keep", "sex"), "true answers")


def test_with_a_memory_each_person_keeps_their_table_and_pays_for_it(deniable):
    prepare()
    flags = ["--memory", "memory.sqlite3", "--respondent", "id", "--lifetime-budget", "3.7"]
    first, second, third = (deniable(*RANDOMIZE, name, *flags) for name in "abc")
    assert (first.status, second.status) == (0, 0)
    assert np.array_equal(dn.read_reports("a").drawn, dn.read_reports("b").drawn)
    assert_refused(third, "budget")


def test_the_layout_is_the_same_whatever_the_answers():
    people, reports = prepare()
    alike = people.assign(sex="Male", job=1, smokes=False, age=20)
    dn.write_reports(reports.survey.randomize(alike, insecure_seed=1), "alike.parquet")
    names = ["reports.parquet", "alike.parquet"]
    one, other = (pq.read_metadata(name).row_group(0).to_dict() for name in names)
    # A page's checksum is stored in one to five bytes.
    for a, b in zip(one["columns"], other["columns"], strict=True):
        assert (a["encodings"], a["compression"]) == (b["encodings"], "UNCOMPRESSED")
        assert abs(a["total_compressed_size"] - b["total_compressed_size"]) <= 4
    assert pq.read_table(names[0]).to_pandas().isna().equals(pd.read_parquet(names[1]).isna())


def test_reports_are_written_and_read_a_group_at_a_time(monkeypatch):
    people, reports = prepare()
    monkeypatch.setattr(writer, "_MOST_GROUP_ROWS", 70)
    dn.write_reports(replace(reports, kept={"id": people["id"]}), "out.parquet")
    assert pq.read_metadata("out.parquet").num_row_groups == 5
    assert_same("out.parquet", reports)
    assert dn.read_reports("out.parquet").to_pandas()["id"].tolist() == list(range(ROWS))


def test_dask_counts_what_one_machine_does():
    people, reports = prepare()
    cluster.randomize(dd.from_pandas(people, npartitions=3), reports.survey, "out.parquet")
    back = dn.read_reports("out.parquet")
    frame = dd.read_parquet("out.parquet", dtype_backend="pyarrow")
    for tallies in (
        cluster.aggregate("out.parquet"),
        cluster.aggregate(frame, source="out.parquet"),
    ):
        assert set(tallies) == set(back)
        for name, own in back.by_question.items():
            assert tallies[name].counts.tolist() == own.mechanism.aggregate(own).counts.tolist()


def test_pandas_names_cells_by_their_members_labels():
    survey = joint.survey([["sex", "job"], ["sex", "smokes"]], ask="all", epsilon=20)
    people = {"sex": ["Male"], "job": [3], "smokes": [True], "age": [20]}
    row = survey.randomize(people, insecure_seed=0).to_pandas().iloc[0]
    assert (row["job+sex"], row["sex+smokes"]) == ("Craft+Male", "Male+yes")
    _, reports = prepare()
    sets = reports.to_pandas().filter(like="age+job.").dropna()
    assert [name.rpartition("+")[2] for name in sets][2:5] == ["Craft", "Farming", "Care"]
    assert np.array_equal(sets, reports["age+job"].decode())


def test_cells_that_would_share_a_name_are_numbered():
    more = '[questions.a]\ncategories = ["x", "x+y"]\n[questions.b]\ncategories = ["y+z", "z"]\n'
    survey = joint.survey([["a", "b"]], "one", 20, more)
    people = joint.answers(60) | {"a": ["x", "x+y"] * 30, "b": ["y+z", "z"] * 30}
    cells = survey.randomize(people, insecure_seed=0).to_pandas()["a+b"]
    assert set(cells.dropna()) == {"x+y+z (1)", "x+y+z (4)"}


@pytest.mark.parametrize("ask", ["one", "all"])
def test_import_takes_back_an_export(deniable, ask):
    _, reports = prepare(ask=ask)
    exported(deniable)
    assert deniable("import", "out.csv", *IMPORT).status == 0
    assert_same("back.parquet", reports)


@pytest.mark.parametrize("suffix", ["csv", "sav", "dta"])
def test_import_takes_back_named_cells(deniable, suffix):
    _, reports = prepare(TABLES[:1], more=GERMAN)
    flags = ["-o", f"out.{suffix}", "--language", "de"]
    assert deniable("export", "reports.parquet", *flags).status == 0
    assert "Handwerk+Male" in Path(f"out.{suffix}.codebook.txt").read_text("utf-8")
    outcome = deniable("import", f"out.{suffix}", *IMPORT)
    assert outcome.status == 0, outcome.err
    assert_same("back.parquet", reports)


def test_a_question_is_not_taken_for_the_table_that_spss_would_name_alike(deniable):
    prepare(TABLES[:1], more='[questions.job_sex]\ntype = "yes-no"\ncolumn = "pipe"\n')
    exported(deniable).drop(columns="job+sex").to_csv("out.csv", index=False)
    assert_refused(deniable("import", "out.csv", *IMPORT), "no column 'job+sex'")


def test_a_table_that_nobody_drew_raises_no_alarm(deniable):
    prepare("pairs", rows=3)
    exported(deniable)
    outcome = deniable("import", "out.csv", *IMPORT)
    assert outcome.status == 0
    assert "dice" not in outcome.err


@pytest.mark.parametrize(
    ("changes", "flags", "message"),
    [
        ({"site": None}, [], "1 of 300 rows lacks a report (line 2; blanks: 1 in 'site')"),
        (dict.fromkeys(["smokes", "job+sex", "age+job"]), [], "1 of 300 rows lacks a report"),
        ({"smokes": "AA==", "job+sex": "AA==", "age+job": None}, [], "has 2 reports"),
        ({"job+sex": "CA=="}, [], "not a report that the question's mechanism can produce"),
        ({"sex": "Male"}, ["--keep", "sex"], "true answers"),
    ],
)
def test_import_refuses(deniable, changes, flags, message):
    prepare()
    table = exported(deniable)
    table.loc[0, list(changes)] = list(changes.values())
    table.to_csv("out.csv", index=False)
    assert_refused(deniable("import", "out.csv", *IMPORT, *flags), message)


@pytest.mark.parametrize(("partner", "status"), [("smokes", 0), ("sex", 2)])
def test_a_row_cannot_be_dropped_for_a_table_that_a_branch_may_hide(deniable, partner, status):
    prepare([["pipe", partner]], "all", FOLLOW_UP)
    table = exported(deniable)
    assert "Whether pipe was shown" in Path("out.csv.codebook.txt").read_text("utf-8")
    table.loc[0, f"pipe+{partner}"] = None
    table.to_csv("out.csv", index=False)
    assert deniable("import", "out.csv", *IMPORT, "--drop-incomplete").status == status


@pytest.mark.parametrize("suffix", ["csv", "sav"])
def test_the_codebook_gives_each_tables_own_shares(deniable, suffix):
    _, reports = prepare()
    assert deniable("export", "reports.parquet", "-o", f"out.{suffix}").status == 0
    book, table = Path(f"out.{suffix}.codebook.txt").read_text("utf-8"), read_back(f"out.{suffix}")
    sections = book.split("A joint table of ")[1:]
    assert table["site"].notna().all()
    for name, section in zip(reports.survey.tables, sections, strict=True):
        own = reports[name].mechanism.aggregate(reports[name]).estimate()
        shares = [share for share, _ in follow(section, table)[0]]
        assert shares == pytest.approx(own.shares)
