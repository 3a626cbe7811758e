"""`deniable import`: what it takes, and that it never makes a report up."""

import csv
import io
from base64 import b64encode
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from reports.samples import REPEATED, assert_refused, parsed, write_csv
from stored.exchanging import ASK_ONE, STAFF, staff_reports

import deniable as dn
from deniable.tables import body

DICE = 'design = "forced-response:truth=2/3,yes=1/6,no=1/6"'
DIRECT = 'mechanism = "randomized-response"\nepsilon = 2'
BYTE = 'categories = 8\nmechanism = "unary"\nepsilon = 2'  # Every byte is a report.
THREE_BYTES = 'categories = 24\nmechanism = "unary"\nepsilon = 2'
SCALE = f"""categories = [1, 2]
labels = ["Bad", "Good"]
missing = "Skipped"
other = "Other"
{DIRECT}
[translations.de]
questions.q.labels = ["Schlecht", "Gut"]
"""


@pytest.fixture
def take(deniable, tmp_path, monkeypatch):
    """Import a table: a dict of columns, or the name of a file."""
    monkeypatch.chdir(tmp_path)

    def run(survey, table, *flags):
        Path("survey.toml").write_text(survey, "utf-8")
        Path("out.parquet").unlink(missing_ok=True)
        if isinstance(table, dict):
            write_csv("table.csv", table)
            table = "table.csv"
        outcome = deniable("import", table, "--survey", "survey.toml", "-o", "out.parquet", *flags)
        written = [path.name for path in tmp_path.iterdir() if "out.parquet" in path.name]
        assert written == (["out.parquet"] if outcome.status == 0 else []), outcome.err
        return outcome

    return run


@pytest.fixture
def column(take):
    """Import these cells as the question `q`, which has these keys."""

    def run(keys, cells, *flags):
        table = {"id": range(len(cells)), "q": cells}
        return take(f'id = "s"\n[questions.q]\n{keys}', table, *flags)

    return run


def stored(outcome):
    assert outcome.status == 0, outcome.err
    return dn.read_reports("out.parquet")


def said(outcome):
    return stored(outcome)["q"].decode().tolist()


def in_base64(reports):
    table = {}
    for name, question in reports.survey.questions.items():
        table[question.column] = cells = np.full(len(reports), "", object)
        cells[reports.holds(name)] = [b64encode(row).decode() for row in reports[name].data]
    return table


@pytest.mark.parametrize("survey", [STAFF, ASK_ONE], ids=["all", "one"])
def test_base64_of_every_mechanism_is_stored_as_it_is(take, survey):
    reports = staff_reports(200, survey)
    outcome = take(survey, in_base64(reports) | {"wave": range(200)}, "--keep", "wave")
    read = stored(outcome)
    assert dict(read.by_question) == dict(reports.by_question)
    assert all((read.holds(name) == reports.holds(name)).all() for name in reports)
    assert read.kept["wave"].to_pylist() == [str(row) for row in range(200)]
    assert not read.simulated
    assert "true answers" not in outcome.err


def test_dice_answers_are_codes_labels_or_translations_and_get_a_warning(column):
    outcome = column(SCALE, ["1", "2.0", " good", "Schlecht", "Skipped", "Other"])
    assert said(outcome) == [1, 2, 2, 1, "Skipped", "Other"]
    assert "If they are true answers, this file protects no one" in outcome.err
    assert said(column(DICE, ["Yes", "0", "ja", "FALSE"])) == [True, False, True, False]


def test_the_forced_response_survey_in_nigeria(take, deniable, shared):
    survey = f'id = "nigeria"\n[questions.contact]\ncolumn = "rr.q1"\n{DICE}'
    assert take(survey, shared / "data" / "nigeria.csv", "--drop-incomplete").status == 0
    found = parsed(deniable("estimate", "out.parquet", "--format", "json"))["questions"]["contact"]
    yes = next(row for row in found["estimates"] if row["category"] is True)
    assert found["n"] == 2435
    assert (yes["share"], yes["standard_error"]) == pytest.approx((0.261910, 0.014413), abs=1e-6)


@pytest.mark.parametrize(
    ("keys", "cells", "phrase"),
    [
        (SCALE, ["1", "2", "secret"], "nor one of the categories"),  # Not `other`.
        (f'type = "number"\nbins = [0, 5, 99]\n{DIRECT}', ["0 to <5", "5 to 99", "77"], "nor one"),
        (DICE, ["AA==", "AQ==", "Ag=="], "mechanism can produce"),
        (f"categories = 3\n{DIRECT}", ["AA==", "Ag==", "Aw=="], "mechanism can produce"),
        (DICE, ["AA==", "AQ==", "AQA="], "base64 of 2 bytes"),
        (DICE, ["AA==", "AQ==", "AR=="], "not a report in base64"),
        (DICE, ["AA==", "AQ==", "yes"], "both base64 and plain"),
        (DICE, ["no", "yes", "AQ=="], "both base64 and plain"),
        ('categories = ["a"]\nother = "b"\nprotect = false', ["a", "c", "AQ=="], "both base64"),
        (BYTE, ["AA==", "AQ==", "#NAME?"], "spreadsheet damages"),
        (THREE_BYTES, ["AAAA", "AQAA", "123"], "spreadsheet damages"),  # It was +123.
        (THREE_BYTES, ["AAAA", "AQAA", "1.00E+03"], "spreadsheet damages"),
        (THREE_BYTES, ["AAAA", "AQAA", "A AA"], "not a report in base64"),
        (BYTE, ["AA", "AQ", "NA"], "word for a blank"),
        ('type = "number"\nlow = 0\nhigh = 9\nprotect = false', ["1", "2", "77"], "allowed"),
    ],
)
def test_a_bad_cell_is_placed_and_not_quoted(column, keys, cells, phrase):
    outcome = column(keys, cells, "--drop-incomplete")
    assert_refused(outcome, "table.csv, line 4", "column 'q'", phrase)
    assert cells[-1] not in outcome.err


def test_true_answers_are_refused_where_a_report_is_no_category(column):
    unary = 'categories = ["Sales", "Tech"]\nmechanism = "unary"\nepsilon = 2'
    assert_refused(column(unary, ["Sales", "Tech"]), "may be a true answer", "deniable randomize")
    assert_refused(column('type = "number"\nlow = 0\nhigh = 90\nepsilon = 2', ["34"]), "base64")
    # Each of these years is also the base64 of a valid report.
    years = THREE_BYTES.replace("24", str(list(range(2000, 2024))))
    assert_refused(column(years, ["2001", "2020"]), "could be base64 or a category")
    assert_refused(column(years, ["2001", "2020"], "--as-is"), "may be a true answer")


def test_the_rest_of_the_column_settles_a_cell_that_is_both_base64_and_a_label(column):
    countries = f'categories = ["AQ", "DE", "NA"]\n{DIRECT}'
    assert said(column(countries, ["AQ", "DE", "NA"])) == ["AQ", "DE", "NA"]
    assert said(column(countries, ["AQ", "AA", "Ag"])) == ["DE", "AQ", "NA"]
    assert_refused(column(countries, ["AQ", "AQ"]), "could be base64 or a category", "--as-is")
    assert said(column(countries, ["AQ", "AQ"], "--as-is")) == ["AQ", "AQ"]


def test_damage_that_loses_nothing_is_undone(column):
    cells = ["+A==", "+A", "+A=", "'+A==", "=+A==", '="+A=="', " +A== ", "/w=="]
    assert stored(column(BYTE, cells))["q"].data.ravel().tolist() == [248] * 7 + [255]
    assert stored(column(BYTE, ["AQ", "NA"], "--as-is"))["q"].data.ravel().tolist() == [1, 52]


@pytest.mark.parametrize(
    ("keys", "report", "blanks"),
    [
        (SCALE, "Good", ["", "NA"]),  # Not `missing`.
        (BYTE, "AQ==", [" ", "NA"]),
        (THREE_BYTES, "AQAA", ["null", "None"]),
    ],
)
def test_blanks_are_refused_or_left_out_with_a_count(column, keys, report, blanks):
    cells, count = [report, *blanks, report], "2 of 4 rows lack a report (the first is line 3;"
    assert_refused(column(keys, cells), count, "--drop-incomplete")
    outcome = column(keys, cells, "--drop-incomplete", "--keep", "id")
    assert stored(outcome).kept["id"].to_pylist() == ["0", "3"]
    assert count in outcome.err
    assert_refused(column(keys, blanks, "--drop-incomplete"), "No row has a whole submission")


def test_rows_that_skipped_a_follow_up_are_never_dropped(take):
    follow_up = f'type = "yes-no"\nshow_if = {{ a = [true] }}\nmissing = "Not asked"\n{DIRECT}'
    survey = f'id = "s"\n[questions.a]\n{DICE}\n[questions.b]\n{follow_up}\n[questions.c]\n{DICE}'
    table = {"a": ["yes", "no", "no"], "b": ["no", "Not asked", ""], "c": ["no", "yes", "no"]}
    assert_refused(take(survey, table, "--drop-incomplete"), "line 4", "The follow-up 'b'")
    broke_off = table | {"c": ["no", "yes", ""]}
    assert len(stored(take(survey, broke_off, "--drop-incomplete"))) == 2


def test_unprotected_answers_are_read_as_typed(take):
    survey = (
        STAFF[: STAFF.index("[questions.support]")]
        + STAFF[STAFF.index("[questions.sites]") : STAFF.index("[translations")]
    )
    table = {
        "Q1": ["AQ==", "AA==", ""],
        "sites": ["south, North", "", "North"],
        "years": ["2.5", "", "1"],
        "remark": ["NA", "", "gone"],
    }
    outcome = take(survey, table, "--drop-incomplete")
    read = stored(outcome)
    assert read["sites"].decode().tolist() == [[1, 1], [0, 0]]
    assert read["years"].decode() == pytest.approx([2.5, np.nan], nan_ok=True)
    assert read["remark"].decode().tolist() == ["NA", "No remark"]
    assert "Read 1 blank cell in the unprotected column 'years' as no answer" in outcome.err


def test_ask_one_takes_one_report_from_each_row(take):
    survey = f'id = "s"\nask = "one"\n[questions.a]\n{DICE}\n[questions.q]\n{SCALE}'
    table = {"id": [1, 2, 3], "a": ["yes", "", ""], "q": ["", "Good", ""]}
    assert_refused(take(survey, table), "1 of 3 rows has no report (line 4)")
    read = stored(take(survey, table, "--drop-incomplete"))
    assert (read.drawn.tolist(), read["q"].decode().tolist()) == ([0, 1], [2])
    table["q"][0] = "Bad"
    assert_refused(take(survey, table, "--drop-incomplete"), "line 2", "2 reports")


@pytest.mark.parametrize("survey", [REPEATED, REPEATED.replace('rounds = "manual"', "")])
def test_rounds_come_from_a_flag_or_a_column_and_are_never_pooled(take, deniable, survey):
    table = {"sales": ["AQ==", "Ag==", "AA=="]}
    assert_refused(take(survey, table), "no column 'round'")
    assert stored(take(survey, table, "--round", "May"))["sales"].origin.round == "May"
    table["round"] = ["May", "June", "May"]
    assert_refused(take(survey, table, "--round", "May"), "Leave out --round")
    assert_refused(take(survey, table, "--keep", "round"), "cannot be kept")
    assert take(survey, table).status == 0
    assert dn.read_reports("out.parquet", round="May")["sales"].data.tolist() == [[1], [0]]
    assert_refused(deniable("estimate", "out.parquet"), "different rounds")
    table["round"][1] = ""
    assert_refused(take(survey, table), "line 3", "must name this row's round")


def test_a_survey_tools_export_in_a_workbook_or_a_pipe(take, monkeypatch):
    survey = f'id = "s"\n[questions.q]\n{BYTE}'
    rows = [
        ["ResponseId", "q"],
        ["Response ID", "q"],
        ['{"ImportId":"_recordId"}', '{"ImportId":"q"}'],
        ["R_1", "'+A=="],
        ["R_2", "AQ=="],
    ]
    book = openpyxl.Workbook()
    book.active.append(["notes"])
    sheet = book.create_sheet("Data")
    for row in rows:
        sheet.append(row)
    book.save("tool.xlsx")
    assert stored(take(survey, "tool.xlsx", "--sheet", "Data"))["q"].data.tolist() == [[248], [1]]
    csv.writer(text := io.StringIO()).writerows(rows)
    Path("tool.csv").write_text(text.getvalue(), "utf-16", newline="")
    with open("tool.csv") as pipe:
        monkeypatch.setattr("sys.stdin", pipe)
        assert stored(take(survey, "-"))["q"].data.tolist() == [[248], [1]]


def test_no_report_in_a_lone_column_passes_for_a_comment_or_a_total(take):
    cells = ["//AA", "++++", "1234", "AAAA", "//AA", "1e10", "mean"]
    read = stored(take(f'id = "s"\n[questions.q]\n{THREE_BYTES}', {"q": cells}))
    assert in_base64(read)["q"].tolist() == cells


def test_a_column_keeps_its_form_from_batch_to_batch(take, monkeypatch):
    monkeypatch.setattr(body, "_BATCH_CELLS", 4)
    survey, book = f'id = "s"\n[questions.q]\n{DICE}', openpyxl.Workbook()
    for row in [["id", "q"], *enumerate(["", "", "AQ==", "AA==", "yes", "yes"])]:
        book.active.append(row)
    book.save("table.xlsx")
    assert_refused(take(survey, "table.xlsx", "--drop-incomplete"), "row 6", "both base64 and")


def test_no_file_is_replaced_by_accident(column, deniable):
    assert column(DICE, ["yes"]).status == 0
    command = ["import", "table.csv", "--survey", "survey.toml", "-o"]
    assert_refused(deniable(*command, "out.parquet"), "already exists", "--force")
    assert_refused(deniable(*command, "table.csv", "--force"), "it is an input")
    assert_refused(deniable(*command, "-"), "standard output")
    assert_refused(deniable(*command, "new.parquet", "--keep", "Q"), "cannot be kept")
    assert deniable(*command, "out.parquet", "--force").status == 0
    again = deniable("import", "out.parquet", *command[2:], "new.parquet")
    assert_refused(again, "already a report file")
