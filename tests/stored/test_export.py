"""`deniable export`: files are read back, and the codebook is followed as a researcher would."""

import csv
import datetime
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from reports.samples import assert_refused, parse_survey, submissions
from stored.exchanging import ASK_ONE, STAFF, staff_answers, staff_reports

import deniable as dn
from deniable.reports import dataset

ROWS = 400
READERS = {"sav": pyreadstat.read_sav, "dta": pyreadstat.read_dta}
SUFFIXES = ["csv", *READERS]


@pytest.fixture(scope="module")
def staff():
    return {text: staff_reports(ROWS, text) for text in (STAFF, ASK_ONE)}


@pytest.fixture
def export(deniable, tmp_path, monkeypatch):
    """Export these submissions. Returns the file's name."""
    monkeypatch.chdir(tmp_path)

    def run(reports, suffix, *flags):
        dn.write_reports(reports, "reports.parquet")
        outcome = deniable("export", "reports.parquet", "-o", f"out.{suffix}", *flags)
        assert outcome.status == 0, outcome.err
        return f"out.{suffix}"

    return run


def read_back(name):
    """Only an empty cell is blank."""
    if name.endswith(".csv"):
        return pd.read_csv(name, dtype=str, keep_default_na=False, na_values=[""])
    return READERS[name[-3:]](name)[0].replace("", np.nan)


def sections(name):
    """The codebook's text about each question."""
    parts = re.split(r"^(\w+).*\n-+\n", Path(f"{name}.codebook.txt").read_text("utf-8"), flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def follow(section, table):
    """The figures that a section's formulas give: for each value with a p and q, and a mean."""
    formulas = "\n".join(re.findall(r"^    (\w+ = .*)", section, re.M))
    of_share, of_mean = re.split(r"(?=^middle =|^\w*mean =)|\Z", formulas, maxsplit=1, flags=re.M)
    known, shares = {"sqrt": np.sqrt, "exp": np.exp, "sum": np.sum}, []
    for name, value, p, q in re.findall(
        r"^  (\S.*?)  +(\S.*?)  +(0\.\d+) +(0\.\d+)", section, re.M
    ):
        cells = table[name].dropna()
        has = cells == (float(value) if cells.dtype == float else value)
        known |= {"n": len(cells), "r": has.mean(), "p": float(p), "q": float(q)}
        exec(of_share, known)
        shares.append((known["share"], known["standard_error"]))
    if of_mean:
        x = table[re.search(r"(?:With x for|Let x be) (\S+),", section)[1]].dropna().astype(float)
        exec(of_mean, known := {"n": len(x)} | known | {"x": x})
    return shares, {key: known[key] for key in ("mean", "geometric_mean") if key in known}


@pytest.mark.parametrize(
    ("suffix", "survey"),
    [*((s, STAFF) for s in SUFFIXES), ("sav", ASK_ONE)],
    ids=[*SUFFIXES, "one"],
)
def test_the_codebooks_formulas_give_the_estimates(export, staff, suffix, survey, monkeypatch):
    monkeypatch.setattr(dataset, "_BLOCK_CELLS", 5000)
    reports, name = staff[survey], export(staff[survey], suffix)
    table, book = read_back(name), sections(name)
    shares = ["bullied", "support", "job", "subset", "projective", "tools", "hours"]
    means = {"age": "mean", "balance": "mean", "pay": "geometric_mean", "bonus": "geometric_mean"}
    assert [id for id in book if " = " in book[id].partition("\n\n")[2]] == [*shares, *means]
    for id in [*shares, *means]:
        estimate = reports[id].mechanism.aggregate(reports[id]).estimate()
        found, mean = follow(book[id], table)
        if id in means:
            assert mean == {means[id]: pytest.approx(getattr(estimate, means[id]))}
            rows = [estimate.missing] if estimate.missing else []
        else:
            rows = [estimate[category] for category in reports[id].mechanism.categories]
        assert [share for share, _ in found] == pytest.approx([row.share for row in rows])
    first = reports["bullied"].mechanism.aggregate(reports["bullied"]).estimate()[False]
    assert follow(book["bullied"], table)[0][0][1] == pytest.approx(first.standard_error)


def test_the_codebook_says_what_is_randomized(export, staff):
    text = " ".join(Path(export(staff[STAFF], "csv") + ".codebook.txt").read_text("utf-8").split())
    assert "A plain tabulation of it is biased" in text
    book = sections("out.csv")
    assert "RANDOMIZED (randomized response, epsilon = 2.198)" in book["bullied"]
    assert [id for id in book if "NOT RANDOMIZED" in book[id]] == [
        "team",
        "sites",
        "years",
        "remark",
    ]
    assert [id for id in book if "base64" in book[id]] == ["hashed", "word"]
    assert "SIMULATED" not in text.upper()


@pytest.mark.parametrize("suffix", READERS)
def test_labels_and_unprotected_answers(export, staff, deniable, suffix):
    table, about = READERS[suffix](export(staff[STAFF], suffix))
    given, values = pd.DataFrame(staff_answers(ROWS)), about.variable_value_labels
    assert about.column_names_to_labels["bullied"] == "Were you bullied?"
    assert about.column_names_to_labels["job_Farm_work"] == "[Farm work] What do you do?"
    assert values["bullied"] == values["job_Tech"] == {0: "no", 1: "yes"}
    assert values["support"] == {-1: "Badly", 0: "Somewhat", 1: "Well", 2: "Not asked"}
    assert values["hours"] == {1: "0 to <20", 2: "20 to <35", 3: "35 to 80"}
    assert table.bullied.tolist() == staff[STAFF]["bullied"].decode().tolist()
    assert table.team.map(values["team"]).tolist() == given.team.tolist()
    assert table.sites_South.tolist() == given.sites.str.contains("South").tolist()
    assert table.years.equals(given.years)
    assert table.remark.tolist() == given.remark.fillna("No remark").tolist()
    _, about = READERS[suffix](export(staff[STAFF], suffix, "--force", "--language", "de-AT"))
    assert about.column_names_to_labels["support"] == "Wie gut wurden Sie unterstützt?"
    assert about.variable_value_labels["support"][1] == "Gut"
    assert about.variable_value_labels["hours"][2] == "20 bis unter 35"
    assert_refused(
        deniable("export", "reports.parquet", "-o", "fr.sav", "--language", "fr"), "'de'"
    )


def test_a_question_that_was_not_asked_is_blank(export, staff):
    table = read_back(export(reports := staff[ASK_ONE], "dta"))
    for id, column in {"bullied": "bullied", "job": "job_Tech", "word": "word"}.items():
        assert table[column].notna().tolist() == reports.holds(id).tolist()


def test_csv_opens_in_a_spreadsheet_as_text_and_numbers(export, staff):
    kept = {"=note": pa.array(["@SUM(A1)", "-5", "-x", "\t=1"] * (ROWS // 4))}
    content = Path(export(replace(staff[STAFF], kept=kept), "csv")).read_bytes()
    assert content.startswith(b"\xef\xbb\xbfbullied,support,team,job.Sales,")
    table = read_back("out.csv")
    assert set(table.bullied) == {"0", "1"}
    assert set(table.support) == {"-1", "0", "1", "Not asked"}
    assert set(table.team) == {"Sales", "営業", "'=1+1"}
    assert table["'=note"][:4].tolist() == ["'@SUM(A1)", "-5", "'-x", "'\t=1"]
    cells = {cell for row in csv.reader(content.decode().splitlines(True)) for cell in row}
    risky = [cell for cell in cells if cell.startswith(tuple("=+-@"))]
    assert [cell for cell in risky if not re.fullmatch(r"-[\d.]+", cell)] == []


@pytest.mark.parametrize(
    ("suffix", "survey"), [("csv", STAFF), ("dta", ASK_ONE)], ids=["all", "one"]
)
def test_base64_goes_back_through_import(export, staff, deniable, suffix, survey):
    name = export(staff[survey], suffix, "--base64")
    back = deniable("import", name, "--survey", "reports.parquet", "-o", "back")
    assert back.status == 0, back.err
    assert dict(dn.read_reports("back").by_question) == dict(staff[survey].by_question)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_categories_and_sketches_go_back_too_and_stay_simulated(export, deniable, suffix):
    wanted = ("id = ", "questions.bullied", "questions.support", "questions.h", "questions.word")
    wanted += ("questions.team", "translations")
    text = "[".join(part for part in re.split(r"(?m)^\[", STAFF) if part.strip().startswith(wanted))
    reports = parse_survey(text).randomize(staff_answers(60), insecure_seed=1)
    name = export(reports, suffix, *["--language", "de"] * (suffix == "sav"))
    assert set(read_back(name).deniable_simulated.astype(int)) == {1}
    assert (
        "simulated" in Path(f"{name}.codebook.txt").read_text("utf-8").partition("---")[0].lower()
    )
    back = deniable("import", name, "--survey", "reports.parquet", "-o", "back")
    assert back.status == 0, back.err
    assert dict(dn.read_reports("back").by_question) == dict(reports.by_question)
    assert dn.read_reports("back").simulated


def test_thousands_of_categories_make_one_column(export):
    table = read_back(export(dn.UnaryEncoding(1001, epsilon=1).randomize([7]), "csv"))
    assert list(table) == ["answer"]


@pytest.mark.parametrize("suffix", READERS)
def test_awkward_names_and_long_labels_fit_the_format(export, suffix):
    long = "営業部門の質問" * 14
    ids = ["a b", "a_b", "A_B", "1st", "with", "str8", "_n", "?", "x.", f"{long}一", f"{long}二"]
    keys = f'text = "{long * 3}"\ncategories = [{2**40}, 5]\nlabels = ["x{long}", "b"]'
    keys += "\nprotect = false"
    survey = parse_survey('id = "s"\n' + "".join(f'[questions."{id}"]\n{keys}\n' for id in ids))
    table, about = READERS[suffix](export(survey.randomize({id: [2**40] for id in ids}), suffix))
    cut = {"sav": [long[:21], f"{long[:20]}_2"], "dta": [long[:31], long[:30]]}[suffix]
    plain = ["a_b_3", "a_b", "A_B_2", "v_1st", "v_with", "v_str8" if suffix == "dta" else "str8"]
    assert list(table) == [*plain, "n", "v", "x", *cut]
    assert set(about.column_labels) == {long[: {"sav": 85, "dta": 80}[suffix]]}
    label = "x" + long[: {"sav": 39, "dta": None}[suffix]]
    assert about.variable_value_labels["x"] == {1: label, 2: "b"}
    assert table.x.tolist() == [1]
    book = Path(f"out.{suffix}.codebook.txt").read_text("utf-8")
    assert long * 3 in book
    assert all(f"  {name} " in book for name in table)


def test_no_stata_variable_gets_the_value_labels_of_another(export):
    ids = ["q11", *"abcdefghi", "q1"]
    entries = (f'[questions.{id}]\ncategories = ["{id}", "z"]\nprotect = false\n' for id in ids)
    survey = parse_survey('id = "s"\n' + "".join(entries))
    table = pd.read_stata(export(survey.randomize({id: [id] for id in ids}), "dta"))
    assert table.iloc[0].tolist() == ids


@pytest.mark.parametrize("suffix", READERS)
def test_kept_columns_are_numbers_only_if_that_changes_nothing(export, deniable, suffix):
    kept = {
        "weight": ["1.5", ""],
        "zip": ["007", "12"],
        "long": [2**60 + 1, 1],
        "flag": [True, None],
        "day": [datetime.date(2027, 1, 2), None],
        "essay": ["é" * 3000, "a\0b"],
    }
    export(replace(submissions(rows=2), kept=kept), suffix)
    dn.write_reports(replace(submissions(rows=1), kept={"weight": [3]}), "more.parquet")
    deniable("export", "reports.parquet", "more.parquet", "-o", f"both.{suffix}")
    table = READERS[suffix](f"both.{suffix}")[0].rename(columns={"v_long": "long"})
    assert table[list(kept)].fillna(-1).to_dict("list") == {
        "weight": [1.5, -1, 3],
        "zip": ["007", "12", ""],
        "long": [str(2**60 + 1), "1", ""],
        "flag": [1, -1, -1],
        "day": ["2027-01-02", "", ""],
        "essay": ["é" * 3000, "a\\x00b", ""],
    }


def test_rounds_are_carried_or_picked(export, deniable):
    survey = parse_survey(
        'id = "s"\nrounds = "manual"\n[questions.q]\ncategories = 3\nprotect = false'
    )
    reports = replace(survey.randomize({"q": [0, 1, 2]}), kept={"round": ["May", "June", "May"]})
    assert read_back(export(reports, "csv")).to_dict("list") == {
        "q": ["0", "1", "2"],
        "round": ["May", "June", "May"],
    }
    assert read_back(export(reports, "sav", "--round", "May")).q.tolist() == [0, 2]
    absent = deniable("export", "reports.parquet", "-o", "no.csv", "--round", "July")
    assert_refused(absent, "'June', 'May'")


def test_a_refusal_leaves_every_file_as_it_was(export, deniable, tmp_path):
    reports = submissions()
    export(reports, "sav")
    shutil.copy("reports.parquet", "copy.csv")
    reports["sales"].mechanism.aggregate(reports["sales"]).save("tally.json")
    dn.write_reports(dn.RandomizedResponse().randomize([True]), "other.parquet")
    dn.write_reports(dn.RandomizedResponse().randomize([]), "empty.parquet")
    dn.write_reports(replace(submissions(rows=1), kept={"x": ["a" * 32_768]}), "long.parquet")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for arguments, phrase in {
        "reports.parquet -o out.sav": "already exists",
        "reports.parquet -o out.xlsx": ".sav (for SPSS)",
        "reports.parquet -o nowhere/out.csv": "Cannot write",
        "copy.csv -o copy.csv --force": "it is an input",
        "reports.parquet copy.csv -o out.sav --force": "hold the same reports",
        "reports.parquet other.parquet -o out.sav --force": "different surveys",
        "reports.parquet --survey other -o out.sav --force": "not 'other'",
        "tally.json -o out.sav --force": "only sums",
        "empty.parquet -o new.csv": "no reports",
        "empty.parquet -o out.sav --force": "no reports",
        "long.parquet -o out.sav --force": "over 32,767 bytes",
    }.items():
        assert_refused(deniable("export", *arguments.split()), phrase)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
