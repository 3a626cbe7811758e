"""Workbooks, Parquet, JSON, SPSS and Stata."""

import gzip
import io
import json
import sys

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from tables.reading import JOBS, read, refusal

from deniable.tables import labelled, limits, open_table, parquet

GRID = [["id", "job"], *([number, job or None] for number, job in enumerate(JOBS, 1))]
WITH_NULL = [job or None for job in JOBS]


@pytest.fixture
def workbook(tmp_path):
    def write(change=lambda book: None, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        change(book)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return write


def test_a_sheet_is_numbered_as_on_screen(workbook):
    rows = [[], [], [None, "Staff survey"], [], *([None, *row] for row in GRID), [None, "Total", 8]]
    path = workbook(Data=rows)
    result = read(path)
    assert (result.cells, result.places[0]) == (JOBS, "row 6")
    assert "rows 1 to 4" in result.noted
    assert "(row 14)" in result.noted
    assert read(path, "3", no_header=True, skip_rows=5).cells == JOBS


def test_the_only_sheet_with_the_column_is_read(workbook):
    result = read(workbook(Notes=[["About"], ["this"]], Empty=[], Data=GRID))
    assert (result.cells, result.places[0]) == (JOBS, "row 2 of sheet 'Data'")
    assert "Read the sheet 'Data'" in result.noted


def test_two_sheets_with_the_column_need_the_flag(workbook):
    path = workbook(May=GRID, June=GRID[:3])
    assert "'May', 'June'. Name the one to read, as in --sheet" in refusal(path)
    assert read(path, sheet="june").cells == read(path, sheet="2").cells == JOBS[:2]
    assert "Did you mean 'June'?" in refusal(path, sheet="Jun")
    assert "No sheet has a column 'pay'" in refusal(path, "pay")


def test_cells_keep_their_types_and_are_text_in_arrow(workbook):
    path = workbook(Data=[["job"], [1.234], [7], ["007"], ["1,5"]])
    assert read(path).cells == [1.234, 7, "007", "1,5"]
    with open_table(path) as table:
        assert next(iter(table)).arrow("job").to_pylist() == ["1.234", "7", "007", "1,5"]


def test_a_cell_merged_down_counts_for_each_row(workbook):
    path = workbook(lambda book: book["Data"].merge_cells("B5:B6"), Data=GRID)
    assert read(path).cells == [*JOBS[:4], "Sales", *JOBS[5:]]


def test_a_stray_cell_in_the_far_corner_is_refused_before_it_takes_memory(workbook):
    path = workbook(lambda book: book["Data"].cell(1_048_576, 16_384, "x"), Data=GRID)
    assert "1,048,576 rows and 16,384 columns" in refusal(path)


def test_a_far_cell_with_only_a_format_is_harmless(workbook):
    def change(book):
        book["Data"].cell(1_048_576, 16_384).number_format = "0.00"

    assert read(workbook(change, Data=GRID)).cells == JOBS


def test_an_empty_workbook_is_refused(workbook):
    assert "is empty" in refusal(workbook(Data=[]))


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.binary(), "dictionary"])
def test_parquet_text(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(parquet, "_BATCH_ROWS", 3)
    jobs = pa.array(WITH_NULL)
    jobs = jobs.dictionary_encode() if kind == "dictionary" else jobs.cast(kind)
    pq.write_table(pa.table({"id": range(8), "Job": jobs}), tmp_path / "t", row_group_size=5)
    result = read(tmp_path / "t")
    assert (result.cells, result.places) == (WITH_NULL, [f"row {n}" for n in range(1, 9)])


def test_parquet_keeps_types_and_reads_chosen_row_groups(tmp_path):
    table = pa.table({"n": [1, None, 3, 4], "ticks": [["a"], [], None, ["a", "b"]]})
    pq.write_table(table, tmp_path / "t", row_group_size=2)
    assert read(tmp_path / "t", "ticks").cells == [["a"], [], None, ["a", "b"]]
    with open_table(tmp_path / "t", ["n"], row_groups=range(1, 2)) as opened:
        (batch,) = opened
    assert (batch.arrow("n"), batch.place(0)) == (pa.array([3, 4]), "row 3")


def test_parquet_with_damaged_text_is_refused(save):
    buffer = io.BytesIO()
    pq.write_table(pa.table({"job": JOBS}), buffer, compression="none")
    assert "damaged" in refusal(save(buffer.getvalue().replace(b"None", b"N\xffne")))


def test_a_folder_of_parquet_parts_is_one_table(tmp_path):
    table = pa.table({"job": WITH_NULL, "year": [2025] * 5 + [2026] * 3})
    pq.write_to_dataset(table, tmp_path, ["year"], basename_template="{i}.parquet")
    (tmp_path / "_SUCCESS").touch()
    result = read(tmp_path)
    assert (result.cells, result.places[5]) == (WITH_NULL, "row 1 of year=2026/0.parquet")
    assert read(tmp_path, "year").cells == table["year"].to_pylist()
    pq.write_table(pa.table({"work": ["a"]}), tmp_path / "year=2026" / "1.parquet")
    assert "year=2026/1.parquet have no column 'job'" in refusal(tmp_path)


def test_formats_that_need_a_file_can_come_packed_on_standard_input(workbook, monkeypatch):
    buffer = io.BytesIO()
    pq.write_table(pa.table({"job": JOBS}), buffer)
    for content in (gzip.compress(buffer.getvalue()), workbook(Data=GRID).read_bytes()):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        assert read("-").cells == JOBS


RECORDS = [{"id": number, "job": job} for number, job in enumerate(WITH_NULL * 100)]


@pytest.mark.parametrize(
    ("content", "second"),
    [
        ("\n".join(map(json.dumps, RECORDS)), "line 2"),
        ("\ufeff// export\n" + "\r\n\r\n".join(map(json.dumps, RECORDS)), "line 4"),
        (json.dumps(RECORDS), "line 1"),
        (json.dumps(RECORDS, indent=2, ensure_ascii=False), "line 6"),
    ],
    ids=["lines", "spaced lines", "list", "indented list"],
)
def test_json(save, small_chunks, content, second):
    result = read(save(content))
    assert (result.cells, result.places[1]) == (WITH_NULL * 100, second)


def test_json_keys_may_be_absent_or_in_another_case(save, small_chunks):
    path = save('{"job": ["a"]}\n' * 500 + '{"id": 1}\n{"JOB": 1.5}\n')
    assert read(path).cells[-3:] == [["a"], None, 1.5]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"job": "a"', "line 2 is not a whole object"),
        ('{"job": "a"\n{"job": "b"}', "line 2 is not a whole object"),
        ('"a"', "line 2 is not a whole object"),
        ('["a"]', "line 2 is not a whole object"),
        ('{"job": "\\ud800"}', "line 2 is not a whole object"),
        ('{"job": "a", "job": "b"}', "line 2 has the same key twice"),
        ('{"job": ' + "[" * limits.MAX_NESTING + "]" * limits.MAX_NESTING + "}", "nested deeper"),
        ('{"job": ' + "[" * 100_000, "line 2 is nested deeper"),
        ('[{"job": "a"},', "never closed"),
    ],
    ids=range(9),
)
def test_broken_json_is_refused(save, bad, cause):
    assert cause in refusal(save(f'{{"job": "[[["}}\n{bad}\n'))


@pytest.fixture(params=["sav", "dta"])
def coded(request, tmp_path, monkeypatch):
    monkeypatch.setattr(labelled, "_BATCH_CELLS", 2)
    frame = pd.DataFrame({"job": [1, 2, None, 3], "age": [20.5, 30, 40, 50]})
    write = getattr(pyreadstat, f"write_{request.param}")
    write(frame, tmp_path / "data", variable_value_labels={"job": {1: "Sales", 2: "営業"}})
    return tmp_path / "data"


def test_value_labels_are_applied(coded):
    result = read(coded)
    assert (result.cells, result.places[3]) == (["Sales", "営業", None, 3], "row 4")
    assert "--no-labels" in result.noted
    assert read(coded, "age").cells == [20.5, 30, 40, 50]


def test_codes_are_read_when_asked_for(coded):
    assert read(coded, no_labels=True).cells == [1, 2, None, 3]


def test_spss_missing_codes_are_missing(tmp_path):
    frame = pd.DataFrame({"job": [1, 99]})
    pyreadstat.write_sav(frame, tmp_path / "data", missing_ranges={"job": [99]})
    assert read(tmp_path / "data").cells == [1, None]


def test_a_missing_extra_gives_the_install_command(coded, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(Exception, match=r'pip install "\.\[analysis\]"'):
        read(coded)


def test_cut_off_files_are_refused(coded, workbook, save):
    buffer = io.BytesIO()
    pq.write_table(pa.table({"job": JOBS}), buffer)
    for whole in (coded.read_bytes(), workbook(Data=GRID).read_bytes(), buffer.getvalue()):
        assert "damaged" in refusal(save(whole[: len(whole) // 2]))
