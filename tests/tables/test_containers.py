"""Files from other writers: read if they are valid, and otherwise refused by their true cause."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import sqlite3
import tarfile
from contextlib import closing

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from tables.reading import JOBS, read, refusal
from tables.workbooks import COVERED, compound_file, ods, ods_cell, ods_row, record, xls, zipped

from deniable.tables import limits

WITH_NULL = [job or None for job in JOBS]
DELTAS = ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"]


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.binary()], ids=str)
@pytest.mark.parametrize("encoding", ["PLAIN", *DELTAS])
@pytest.mark.parametrize("pages", ["1.0", "2.0"])
def test_parquet_in_every_encoding(tmp_path, kind, encoding, pages):
    table = pa.table({"job": pa.array(WITH_NULL).cast(kind), "n": range(8), "x": [0.5] * 8})
    encodings = {"job": encoding, "n": "DELTA_BINARY_PACKED", "x": "BYTE_STREAM_SPLIT"}
    pq.write_table(
        table,
        tmp_path / "t",
        use_dictionary=False,
        column_encoding=encodings,
        data_page_version=pages,
        row_group_size=5,
    )
    assert read(tmp_path / "t").cells == read(tmp_path).cells == WITH_NULL
    assert read(tmp_path / "t", "n").cells == list(range(8))
    assert read(tmp_path / "t", "x").cells == [0.5] * 8


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "lz4", "zstd"])
def test_parquet_in_every_codec(tmp_path, codec):
    pq.write_table(pa.table({"job": JOBS}), tmp_path / "t", compression=codec)
    assert read(tmp_path / "t").cells == JOBS


def test_a_parquet_name_is_never_taken_for_a_uri(tmp_path, monkeypatch):
    pq.write_table(pa.table({"job": JOBS}), tmp_path / "wave:1.parquet")
    monkeypatch.chdir(tmp_path)
    assert read("wave:1.parquet").cells == JOBS


def write_parts(folder, names):
    for name in names:
        (folder / name).mkdir(parents=True)
        pq.write_table(pa.table({"job": ["Sales"]}), folder / name / "0.parquet")


@pytest.mark.parametrize(
    ("written", "values"),
    [
        (["007", "120"], ["007", "120"]),
        (["07", "7"], ["07", "7"]),
        (["0x10", "1"], ["0x10", "1"]),
        (["-1", "7", "__HIVE_DEFAULT_PARTITION__"], [-1, 7, None]),
        (["a%2Fb", "a=b"], ["a/b", "a=b"]),
    ],
)
def test_a_folders_value_is_kept_as_written(tmp_path, written, values):
    write_parts(tmp_path, [f"zip={value}" for value in written])
    assert read(tmp_path, "zip").cells == values


def test_a_stray_file_in_a_folder_is_named(tmp_path):
    write_parts(tmp_path, ["a"])
    (tmp_path / "notes.txt").write_text("Exported in May")
    assert "notes.txt is not whole Parquet data" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("mark", "name"),
    [
        ("_delta_log/0.json", "Delta Lake"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
    ],
)
@pytest.mark.parametrize("given", [".", "table", "table/data", "table/data/year=2026"])
def test_a_table_that_keeps_deleted_rows_is_refused_by_name(tmp_path, mark, name, given):
    write_parts(tmp_path, ["table/data/year=2026"])
    (tmp_path / "table" / mark).parent.mkdir()
    (tmp_path / "table" / mark).touch()
    assert f"{name} table" in refusal(tmp_path / given)


def test_a_refused_lake_is_read_by_the_flag_that_its_message_names(tmp_path):
    write_parts(tmp_path, ["year=2026"])
    before = read(tmp_path).cells
    (tmp_path / "_delta_log").mkdir()
    assert "--as-is" in refusal(tmp_path)
    assert read(tmp_path, as_is=True).cells == before


@pytest.mark.parametrize("unused", [b"\1\0", b"\1\1", b"\1 ", b"\0\xff"])
def test_stata_with_any_unused_bytes(save, unused):
    buffer = io.BytesIO()
    pd.DataFrame({"job": ["a", "b"]}).to_stata(buffer, version=114, write_index=False)
    whole = buffer.getvalue()
    assert read(save(whole[:2] + unused + whole[4:])).cells == ["a", "b"]


def test_spss_from_a_program_that_signs_its_own_way(tmp_path, save):
    pyreadstat.write_sav(pd.DataFrame({"job": ["a", "b"]}), tmp_path / "t")
    whole = (tmp_path / "t").read_bytes()
    assert read(save(whole[:4] + b"Own " + whole[8:])).cells == ["a", "b"]


@pytest.mark.parametrize(("place", "byte"), [(181, 0x55), (200, 0)], ids=["width", "name"])
def test_a_corrupt_spss_header_is_called_damaged(tmp_path, save, place, byte):
    frame = pd.DataFrame({"id": [1], "job": ["a"]})
    pyreadstat.write_sav(
        frame, tmp_path / "t", variable_value_labels={"id": {1: "a"}}, missing_ranges={"id": [7]}
    )
    content = bytearray((tmp_path / "t").read_bytes())
    content[place] = byte
    assert "damaged" in refusal(save(bytes(content)))


RDS = b"X\n\0\0\0\3\0\4\4\1\0\3\5\0\0\0\0\5UTF-8"
FOREIGN = [
    (RDS, "readRDS"),
    (b"A\n3\n263169\n197888\n5\nUTF-8\n", "readRDS"),
    (b"RDX3\n" + RDS, ".RData"),
    (bytes(12) + bytes.fromhex("c2ea8160b31411cf"), "PROC EXPORT"),
    (b"HEADER RECORD*******LIBRARY HEADER RECORD!!!!!!!", "SAS"),
    (b"%PDF-1.7\n%\xe2\xe3\n", "PDF"),
    (b"{\\rtf1\\ansi job}", "RTF"),
    (b"\n<HTML><table><tr><td>job</td></tr></table>", "web page"),
    (zipped({"[Content_Types].xml": "", "word/document.xml": ""}), "Word"),
    (zipped({"Index/Document.iwa": "", "preview.jpg": ""}), "Numbers"),
    (zipped({"mimetype": "application/vnd.oasis.opendocument.text"}), "OpenDocument text"),
    (zipped({"mimetype": "", "encrypted-package": ""}), "password"),
    (zipped({"answers.rds": gzip.compress(RDS)}), "readRDS"),
    (pa.compress(b"job\na\n", "zstd", asbytes=True), "Zstandard"),
    *((pickle.dumps({"job": JOBS}, protocol), "pickle") for protocol in (2, 3, 4, 5)),
]


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize(("content", "name"), FOREIGN, ids=range(len(FOREIGN)))
def test_another_format_is_named(save, content, name, pack):
    assert name in refusal(save(pack(content)))


def test_what_other_libraries_write_is_named(tmp_path):
    frame, path = pd.DataFrame({"job": ["a"]}), tmp_path / "t"

    def stream():
        with pa.ipc.new_stream(str(path), pa.schema({"job": pa.string()})):
            pass

    def database():
        with closing(sqlite3.connect(path)) as connection:
            frame.to_sql("answers", connection)

    def array():
        with path.open("wb") as file:
            np.save(file, [1])

    def archive():
        with tarfile.open(path, "w:gz") as file:
            file.addfile(tarfile.TarInfo("answers.csv"))

    for write, name in [
        (lambda: frame.to_feather(path), "Feather"),
        (stream, "Arrow"),
        (lambda: frame.to_orc(path), "ORC"),
        (lambda: pyreadstat.write_xport(frame, path), "SAS"),
        (lambda: pyreadstat.write_por(frame, path), "SPSS portable"),
        (database, "SQLite"),
        (array, "NumPy"),
        (archive, "tar"),
    ]:
        write()
        assert name in refusal(path)
        path.unlink()


@pytest.mark.parametrize("name", ["X", "A", "RDX3", "PAR1", "ORC", "PARE", "$FL2"])
def test_a_column_named_like_a_signature_is_text(save, name):
    assert read(save(f"{name}\n3\n2\n"), name).cells == ["3", "2"]


@pytest.mark.parametrize(
    ("content", "name", "cells"),
    [
        ("<Table 1> Jobs,\nid,job\n1,Sales\n", "job", ["Sales"]),
        ("<html>,job\n1,Sales\n", "job", ["Sales"]),
        ("A\n2\n150000\n240000\n", "A", ["2", "150000", "240000"]),
    ],
)
def test_a_table_that_starts_like_another_format_is_read(save, content, name, cells):
    assert read(save(content), name).cells == cells


def test_xls_is_read(save):
    assert read(save(xls(["job", "Sales", "営業"]))).cells == ["Sales", "営業"]


@pytest.mark.parametrize(
    "content",
    [
        compound_file("EncryptedPackage", b"secret"),
        xls(["job"], record(0x2F, b"\1\0\1\0\1\0")),
        ods("<manifest:encryption-data></manifest:encryption-data>", Data=""),
    ],
    ids=["xlsx", "xls", "ods"],
)
def test_a_locked_workbook_is_said_to_have_a_password(save, content):
    assert "has a password" in refusal(save(content))


@pytest.mark.parametrize("kind", [0x42, 0x22], ids=["code page", "date system"])
def test_a_workbook_that_panics_its_parser_is_called_damaged(save, capfd, kind):
    assert "damaged" in refusal(save(xls(["job", "Sales"], record(kind))))
    assert not capfd.readouterr().err


def test_a_panic_on_a_zipped_workbook_is_called_damage(save, monkeypatch):
    def panic(*_):
        raise type("PanicException", (BaseException,), {})

    monkeypatch.setattr("deniable.tables.workbook._choose_sheet", panic)
    assert "damaged" in refusal(save(ods(Data=ods_row(ods_cell("job")))))


def test_a_time_that_python_cannot_hold_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"] = "job", 1e15
    book.active["A2"].number_format = "[h]:mm:ss"
    book.save(tmp_path / "t")
    assert "formatted as a date or a time" in refusal(tmp_path / "t")


def test_an_ods_cell_merged_down_counts_for_each_row(save):
    pair = ods_cell("x", columns_repeated=2)
    rows = [
        ods_row("<table:table-cell/>", rows_repeated=2),
        ods_row(ods_cell("a"), ods_cell("b"), ods_cell("job")),
        ods_row(pair, ods_cell("Support"), rows_repeated=2),
        ods_row(pair, ods_cell("Sales", rows_spanned=3)),
        ods_row(pair, COVERED, rows_repeated=2),
        ods_row(pair, "<table:table-cell/>"),
    ]
    other = ods_row(pair, ods_cell("x", rows_spanned=20))
    path = save(ods(Other=other, Data="".join(rows)))
    assert read(path).cells == ["Support"] * 2 + ["Sales"] * 3 + [""]


PEOPLE = [{"id": number, "job": "Sales"} for number in range(300)]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(PEOPLE),
        "\ufeff[\n" + json.dumps(PEOPLE)[1:],
        json.dumps({"rows": PEOPLE}),
        json.dumps({"rows": PEOPLE}, indent=2),
        json.dumps([["job"], *[["Sales"]] * 900]),
    ],
    ids=["list", "bracket apart", "wrapped", "wrapped and indented", "lists"],
)
def test_json_in_one_long_piece_is_told_so(save, small_chunks, monkeypatch, content):
    monkeypatch.setattr(limits, "MAX_ROW", 1000)
    message = refusal(save(content))
    assert "not JSON Lines" in message
    assert "quote" not in message


def test_a_trailing_comma_in_json_is_named(save):
    assert "line 2 has a comma before" in refusal(save('{"job": "a"}\n{"job": "b",}\n'))


def test_a_long_indented_list_is_read(save, small_chunks, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROW", 1000)
    assert read(save(json.dumps(PEOPLE, indent=2))).cells == ["Sales"] * 300


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"count": 300, "result": {"rows": PEOPLE}}, indent=2),
        json.dumps({"job": PEOPLE}),
        json.dumps(pd.DataFrame(PEOPLE).to_dict("list")),
        *(pd.DataFrame(PEOPLE).to_json(orient=o) for o in ("columns", "index", "split", "values")),
    ],
    ids=range(7),
)
def test_a_table_in_one_json_object_is_not_one_person(save, content):
    assert "not JSON Lines" in refusal(save(content))


@pytest.mark.parametrize("content", ['{"id": 1, "job": ["a", "b"]}', '[{"job": ["a", "b"]}]'])
def test_one_person_in_json_is_read(save, content):
    assert read(save(content)).cells == [["a", "b"]]


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp949", ["영업", "개발", "고객 지원"]),
        ("cp1250", ["Sprzedaż", "Księgowość", "Obsługa klienta"]),
        ("cp1250", ["Účetnictví", "Řízení", "Vývoj"]),
        ("iso8859_2", ["Sprzedaż", "Księgowość", "Zarząd"]),
        ("cp852", ["Sprzedaż", "Księgowość", "Zarząd"]),
    ],
)
def test_legacy_text_is_right_with_labels_and_always_noted(save, encoding, words):
    path = save("\n".join(["job", *words]).encode(encoding))
    assert read(path, labels=words).cells == read(path, encoding=encoding).cells == words
    assert "Read as " in read(path).noted
    assert "--encoding" in read(path).noted
