"""CSV as people and programs save it."""

import bz2
import gzip
import io
import lzma
import subprocess
import sys
import zipfile

import pytest
from tables.reading import CLEAN, JOBS, read, refusal

from deniable import DeniableError
from deniable.tables import ReadOptions, limits, open_table

ROWS = CLEAN.partition("\n")[2]
FILLER = "0,Sales\n" * 2000


def zipped(content, *names):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content)
    return buffer.getvalue()


SAME = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN[:-1],
    "empty last lines": CLEAN + "\n\n",
    "ctrl-z": CLEAN + "\x1a",
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "comma and space": CLEAN.replace(",", ", "),
    "space before quotes": "id, job\n" + "".join(f'1, "{job}"\n' for job in JOBS),
    "spaces": '"id" "job"\n' + "".join(f'1  "{job}"\n' for job in JOBS),
    "excel's hint": "sep=:\n" + CLEAN.replace(",", ":"),
    "all quoted": '"id","job"\n' + "".join(f'"1","{job}"\n' for job in JOBS),
    "pandas index": "," + CLEAN[3:],
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in rows only": "id,job\n" + ROWS.replace("\n", ",\n"),
    "header case and width": " ID ,Ｊob \n" + ROWS,
    "zero padding": CLEAN.replace("Sales", "Sales\0\0\0"),
    "commas in semicolon cells": "a, b, c;job\n" + "".join(f"1,2,3;{job}\n" for job in JOBS),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")},
    "utf-32": CLEAN.encode("utf-32"),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip in two members": gzip.compress(b"id,job\n") + gzip.compress(ROWS.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(CLEAN, "export.csv", "__MACOSX/._export.csv"),
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_answers_need_no_note(save, name):
    result = read(save(SAME[name]))
    assert (result.cells, result.notes) == (JOBS, [])


NOTED = {
    "title": ("Staff survey, 2026\n\nid,job,age\n" + ROWS.replace("\n", ",1\n"), "lines 1 to 2"),
    "title like the column": ("Job\n" + CLEAN, "Skipped line 1 above"),
    "export details": ("Exported,today\nBy,Ann\n\n" + CLEAN, "lines 1 to 3"),
    "group names": ("Who,What\n" + CLEAN, "Skipped line 1 above"),
    "comments": ("# one\n# two\n" + CLEAN + "# three\n", "1 row of comments (line 12)"),
    "blank rows": (CLEAN.replace("5,", '\n,\n"",""\n \n5,'), "4 rows with nothing in them"),
    "blank last row": (CLEAN + ",\n", "(line 10)"),
    "totals": (CLEAN + "Total,8\n", "totals or notes under the table (line 10)"),
    "totals and source": (
        CLEAN + "合計,\n\nMade by the staff office,\n",
        "Skipped 2 rows of totals",
    ),
    "row count": (CLEAN + "(8 rows)\n", "--no-footer"),
    "joined files": (CLEAN.replace("5,", "\ufeffid,job\n5,"), "repeating the header (line 6)"),
    "qualtrics": (
        'id,job\nID,Your job?\n"{""ImportId"":""a""}","{""ImportId"":""b""}"\n' + ROWS,
        "lines 2 to 3 as more of the header",
    ),
    "older qualtrics": ("V1,job\nResponseID,Your job?\n" + ROWS, "line 2 as more of the header"),
    "surveymonkey": ("Respondent ID,job\n,Response\n" + ROWS, "line 2 as more of the header"),
    "units": ("id,job,pay\n,,EUR\n" + ROWS.replace("\n", ",1\n"), "line 2 as more of the header"),
    "short rows": ("id,job,remark\n" + ROWS, "8 rows with fewer cells"),
    "shift_jis": (CLEAN.encode("cp932"), "Read as Shift_JIS"),
}


@pytest.mark.parametrize("name", NOTED)
def test_whatever_is_skipped_or_guessed_is_noted(save, name):
    content, expected = NOTED[name]
    result = read(save(content))
    assert result.cells == JOBS
    assert expected in result.noted


def test_a_row_that_repeats_the_question_is_a_header(save):
    path = save("id,job\nNumber,What is your job?\n" + ROWS)
    assert read(path, wording=["What is your job?"]).cells == JOBS
    assert read(path, header_rows=2).cells == JOBS


@pytest.mark.parametrize(
    ("content", "options", "cells"),
    [
        ("id,job\n,Response\n1,a\n", {"header_rows": 1}, ["Response", "a"]),
        ("job\na\njob\n", {"header_rows": 1}, ["a", "job"]),
        ("id,job\n1,a\nTotal,7\n", {"no_footer": True}, ["a", "7"]),
        ("id,job\n1,a\n,\n2,b\n,\n", {"blank_rows": "missing"}, ["a", "", "b", ""]),
        ("job\na\n\nb\n", {"blank_rows": "skip"}, ["a", "b"]),
        ("id,job\n1,a\n2\n", {"pad_rows": True}, ["a", ""]),
        ('say "hi\nid,job\nid,job\n1,a\n', {"skip_rows": 2}, ["a"]),
        ("id~job\n1~a\n", {"separator": "~"}, ["a"]),
        ("job\nŠéf\n".encode("cp852"), {"encoding": "cp852"}, ["Šéf"]),
        ("job\n①\n".encode("cp932"), {"encoding": "shift_jis"}, ["①"]),
    ],
)
def test_flags_settle_it_without_a_note(save, content, options, cells):
    result = read(save(content), **options)
    assert (result.cells, result.notes) == (cells, [])


@pytest.mark.parametrize(
    ("content", "cells"),
    [
        ("job\nGood\nAverage\n", ["Good", "Average"]),
        ("job,age\nPartial,3\nTotal,yes\n", ["Partial", "Total"]),
        ("name,job\nBo,a\n\nAnn Lee,\n", ["a", ""]),
        ("id,job\n#1,a\n#2,b\n", ["a", "b"]),
        ("id,job\n,n/a\n1,2\n2,3\n", ["n/a", "2", "3"]),
        ("job\nFarming, fishing\nSales; retail\n", ["Farming, fishing", "Sales; retail"]),
        ("job\n1,5\n2,5\n", ["1,5", "2,5"]),
        ('id,job\n1,5" disks\n2,"Ace" pilot\n', ['5" disks', '"Ace" pilot']),
        ('id,job\n"1,\n1","5" disk"\n"2,2" , b\n3,"c" \n', ['"5" disk"', " b", "c"]),
        ('id,job\n1,a\n2, "b, c"\n3, "d\ne"\n', ["a", "b, c", "d\ne"]),
        ('id,job,remark\n1,\\N,"5\\" disk"\n', ["\\N"]),
        ('id, job, x\n1, a, "b, c"\n2, d, e\n', ["a", "d"]),
        ('"job" "id" \n"a b" 1 \n"c" "2"\n', ["a b", "c"]),
        ('id,job\n1,"say \\"a, b\\""\n2,"c\\"\n', ['say "a, b"', "c\\"]),
    ],
)
def test_answers_that_look_like_something_else_are_kept(save, content, cells):
    assert read(save(content)).cells == cells


@pytest.mark.parametrize("rows", range(500, 532, 3))
def test_a_footer_is_found_wherever_the_chunks_end(save, small_chunks, rows):
    result = read(save("id,job\n" + "1,Sales\n" * rows + "Total,1\n" + ",\n" * 400))
    assert len(result.cells) == rows
    assert f"under the table (line {rows + 2})" in result.noted


def test_a_declared_label_is_never_a_footer(save):
    assert read(save("job,age\na,1\nTotal,2\n"), labels=["a", "Total"]).cells == ["a", "Total"]


def test_a_total_that_could_be_a_person_is_kept_and_noted(save):
    result = read(save("firm,job\nShell,2\nTotal,1\nEni,3\n"))
    assert result.cells == ["2", "1", "3"]
    assert "labelled like totals among the answers (line 3)" in result.noted


@pytest.mark.parametrize("more", [0, 500])
@pytest.mark.parametrize(
    "row",
    ["Subtotal,,9", ",North Total,9", ",Total North,9", "Total,,9", "小計,,9", ",North 集計,9"],
)
def test_subtotals_between_people_are_skipped(save, small_chunks, more, row):
    people = "1,North,4\n" * (more + 1)
    path = save(f"id,area,job\n{people}{row}\n{people}")
    result = read(path)
    assert result.cells == ["4"] * 2 * (more + 1)
    assert f"Skipped 1 row of subtotals (line {more + 3})" in result.noted
    assert read(path, no_footer=True).cells.count("9") == 1


def test_an_answer_with_the_word_total_is_no_subtotal(save):
    assert read(save("job,age\nnone,1\ntotal loss,2\nnone,3\n")).cells[1] == "total loss"


@pytest.mark.parametrize("more", [0, 500])
def test_a_blank_line_in_one_column_is_a_missing_answer(save, small_chunks, more):
    result = read(save("job\na\n\n" + "b\n" * more + '""\nc\n\n'))
    assert result.cells == ["a", "", *"b" * more, "", "c"]
    assert "Read 1 row with nothing in it as a person who gave no answer (line 3)" in result.noted
    assert f"Skipped 1 row with nothing in it (line {6 + more})" in result.noted


def test_a_quoted_empty_cell_that_ends_one_column_is_a_missing_answer(save):
    assert read(save('job\na\n""\n')).cells == ["a", ""]


def test_no_header_numbers_the_columns(save):
    path = save(ROWS.replace(",", ", ") + "\n")
    result = read(path, "2", no_header=True)
    assert (result.names, result.cells, result.places[0]) == (["1", "2"], JOBS, "line 1")
    assert "--no-header" in refusal(path, "9")


def test_an_answer_far_down_is_not_taken_for_the_header(save):
    assert "no column '007'" in refusal(save(CLEAN), "007")


def test_all_columns_are_read_when_none_is_named(save):
    with open_table(save("Staff survey\n\n" + CLEAN.replace(",", ";"))) as table:
        (batch,) = table
    assert table.names == ["id", "job"]
    assert batch.arrow("job").to_pylist() == JOBS
    assert (batch.column("ID")[7], batch.progress) == ("8", 1.0)


@pytest.mark.parametrize("before", ["", FILLER], ids=["early", "late"])
@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b'2,"None\n', "unclosed quote on line {}"),
        (b'2,"None\n3,a\n4,"Sales"\n', "unclosed quote on line {}"),
        (b'2,"a,3,"b"\n', "unclosed quote on line {}"),
        (b"2,Farming, fishing\n", "line {} has 3 cells, but the table has 2 columns"),
        (b"2\n", "line {} has 1 cell, but"),
        (b"2,Sa\0\0\0\0les\n", "line {} has zero bytes"),
        (b"2,Caf\xe9\n", "line {} is not valid UTF-8"),
    ],
)
def test_a_broken_row_is_refused_with_its_line(save, small_chunks, before, bad, cause):
    start = f'id,job\n"営業営業\n1",Sales\n\n{before}'
    path = save(start.encode() + bad + FILLER.encode())
    assert cause.format(start.count("\n") + 1) in refusal(path, labels=["営業"])


@pytest.mark.parametrize("end", ["", '3,"c"\n'])
def test_an_unclosed_quote_is_named_by_its_own_line_not_its_rows(save, end):
    assert "unclosed quote on line 4" in refusal(save(f'id,job\n1,a\n"2\n2","b\n{end}'))


def test_a_long_quoted_cell_that_is_not_read_is_no_obstacle(save):
    assert read(save(f'id,job\n"{"a" * 200_000}",b\n')).cells == ["b"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("\n\n", "is empty"),
        ("".encode("utf-16"), "is empty"),
        ("job,remark\na,broken in\ntwo\nb,\n", "line 3 has 1 cell"),
        ("id,job\n", "no rows"),
        ("id,job\n,\n\n", "no rows"),
        ("id,jbo\n1,a\n", "no column 'job'. Did you mean 'jbo'?"),
        ('id,"job\n1,a\n', "unclosed quote on line 1"),
        (gzip.compress(CLEAN.encode())[:-12], "cut off or damaged"),
        (zipped(CLEAN, "a.csv", "b.csv"), "holds 2 files"),
        (zipped(CLEAN, "a.csv").replace(b"PK\1\2\x14\3\x14", b"PK\1\2\x14\3\x7f"), "damaged"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\1", "a picture"),
        (CLEAN.encode("utf-16")[:-1], "not valid UTF-16"),
        (CLEAN.encode() + bytes(100), "zero bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",  # Archives hold the time.
)
def test_refusals_name_the_cause(save, content, cause):
    assert cause in refusal(save(content))


def test_a_missing_file_is_refused(tmp_path):
    assert "No such file" in refusal(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: f"id,job\n1,{'a' * (limits.MAX_CELL + 1)}\n", "cell on line 2 is longer"),
        (lambda: f"id,job\n1,a\n1,{'a' * 200_000}\n{FILLER * 5}", "cell on line 3 is longer"),
        (lambda: "job" + ",a" * limits.MAX_COLUMNS + "\n", "20,001 columns"),
        (lambda: 'id,job\n1,a\n2,"a\n' + FILLER * 600, "starts on line 3 is longer"),
        (lambda: gzip.compress(b"id,job\n" + b"a" * (9 << 20), 1), "starts on line 2 is longer"),
    ],
)
def test_limits(save, content, cause):
    assert cause in refusal(save(content()))


def test_a_cell_at_the_limit_is_read(save):
    assert read(save(f"id,job\n1,{'é' * limits.MAX_CELL}\n")).cells == ["é" * limits.MAX_CELL]


@pytest.mark.parametrize(
    ("word", "encoding", "declared"),
    [
        ("Café", "cp1252", False),
        ("Employé de bureau", "cp1252", False),
        ("Don’t know", "cp1252", False),
        ("Größe", "cp1252", False),
        ("営業", "cp932", False),
        ("はい", "cp932", False),
        ("エンジニア", "cp932", False),
        ("他", "cp932", True),
        ("Café", "mac_roman", True),
        ("Řidič", "cp1250", True),
        ("Продажи", "cp1251", True),
        ("销售", "gbk", True),
        ("영업", "cp949", True),
    ],
)
def test_an_encoding_that_shows_late_is_found(save, small_chunks, word, encoding, declared):
    path = save(f"id,job\n{FILLER}1,{word}\n".encode(encoding))
    result = read(path, labels=[word] * declared)
    assert result.cells[-1] == word
    assert "--encoding" in result.noted


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        *((words, "cp1252") for words in ("Não", "Sí", "Élève", "£5", "12 €", "—", "It’s Men’s")),
        *(
            (words, "cp932")
            for words in (
                "会社員",
                "男",
                "ＩＴ 未婚 反対",
                "いいえ",
                "①満足",
                "パート・アルバイト",
            )
        ),
        ("아니오", "cp949"),
    ],
)
def test_one_cell_is_enough_to_tell_a_usual_encoding(save, words, encoding):
    assert read(save(f"id,job\r\n1,{words}\r\n".encode(encoding))).cells == [words]


def test_valid_utf_8_is_kept_even_if_another_reading_shows_a_label(save):
    result = read(save("job\né\n"), labels=["Ã©"])
    assert (result.cells, result.notes) == (["é"], [])


@pytest.mark.parametrize("word", ["営業", "é"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_stray_byte_in_utf_8_is_refused_with_its_line(save, word, encoding):
    path = save(f"job\n{word}\n".encode(encoding) + b"Caf\xe9\n")
    assert "line 3 is not valid UTF-8" in refusal(path)


def test_a_label_in_utf_8_outweighs_many_stray_bytes(save):
    path = save("job\n営業\n".encode() + "Élève à côté\n".encode("cp1252"))
    assert "line 3 is not valid UTF-8" in refusal(path, labels=["営業"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("shift", range(4))
def test_a_mark_outranks_the_flag_wherever_the_first_bytes_end(save, encoding, shift):
    jobs = ["a" * (shift + 1), *["😊😊😊"] * 500]
    path = save("\n".join(["job", *jobs]).encode(encoding))
    assert read(path, encoding="shift_jis").cells == jobs


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_the_flag_utf_16_needs_no_mark(save, encoding):
    assert read(save(CLEAN.encode(encoding)), encoding="utf-16").cells == JOBS


def test_zero_padding_is_not_taken_for_utf_16(save):
    assert read(save("id,job\0\n1,製造\0\n2,Sales\0\n".encode("cp932"))).cells == ["製造", "Sales"]


@pytest.mark.parametrize("shift", range(2))
def test_a_character_cut_by_the_look_ahead_does_not_mislead(save, small_chunks, shift):
    jobs = ["a" * (shift + 1), *["営業" * 50] * 400]
    assert read(save("\n".join(["job", *jobs]).encode("cp932"))).cells == jobs


@pytest.mark.parametrize(
    ("content", "decimal"),
    [
        ("id,job\n1,1.234\n", "."),
        ('id,job\n1,"1,234"\n', None),
        ('id,job\n1,"1,234"\n2,"1,234.5"\n', "."),
        ('id,job\n1,"1,234"\n2,"1,5"\n', ","),
        ('ticks,job\n"1,2",1.234\n', None),
        ("id;job\n1;1.234\n", None),
        ("pay;job\n1,5;1.234\n", ","),
        ("version;job\n1.5;1.234\n", None),
        ("id;job\n1;1,5\n2;2.5\n", None),
    ],
)
def test_the_decimal_mark_is_set_only_where_the_file_shows_it(save, content, decimal):
    assert read(save(content)).decimal == decimal
    assert read(save(content), decimal=",").decimal == ","


def test_standard_input_may_be_a_pipe_of_gzip():
    code = (
        "from deniable.tables import open_table\n"
        "with open_table('-') as table: print(table.name, [(len(b), b.progress) for b in table])"
    )
    packed = gzip.compress(CLEAN.encode())
    done = subprocess.run([sys.executable, "-c", code], input=packed, capture_output=True)
    assert done.stdout.strip() == b"standard input [(8, None)]"


@pytest.mark.parametrize(
    "options",
    [
        {"encoding": "zip"},
        {"encoding": "utf-9"},
        {"separator": "ab"},
        {"separator": '"'},
        {"decimal": ";"},
        {"blank_rows": "keep"},
        {"skip_rows": -1},
        {"header_rows": 0},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(DeniableError, match=next(iter(options)).replace("_", "-")):
        ReadOptions(**options)
