"""Rows that are not people: more of the header, and tables of counts."""

import pytest
from tables.reading import read, refusal
from tables.saving import FORMATS, WITH_LABELS, saved

PEOPLE = "Sales,North\nCare,South\nSales,East\n"
JOBS = ["Sales", "Care", "Sales"]


@pytest.mark.parametrize("kind", FORMATS + WITH_LABELS)
@pytest.mark.parametrize(
    "second",
    ["#sector,#loc+name", ",#loc +name", "Response,Open-Ended Response", "Response,Response"],
)
def test_a_second_header_row_is_no_person(tmp_path, second, kind):
    path = saved(tmp_path, f"job,area\n{second}\n{PEOPLE}", kind)
    result = read(path)
    assert result.cells == JOBS
    assert "as more of the header" in result.noted
    assert result.places[0][-1] == ("3" if kind in ("csv", "xlsx") else "2")
    assert len(read(path, header_rows=1).cells) == 4


@pytest.mark.parametrize(
    "rows",
    [
        f"job,area\nWhat is your job?,Region\n{PEOPLE}",
        f"job,area\nMétier,Lieu\n#sector,#loc+name\n{PEOPLE}",
        f"job,area\n#sector,#affected+0_5\n{PEOPLE}",
        "id,job,note\n#meta+id,#sector,free text\n#1,Sales,\n#2,Care,\n#3,Sales,\n",
        "id,job\nRespondent,Kind of work\n1,Sales\n2,Care\n3,Sales\n",
    ],
)
def test_other_rows_that_describe_the_columns(save, rows):
    assert read(save(rows)).cells == JOBS


@pytest.mark.parametrize(
    "rows",
    [
        "name,team,job\nAl,Response,Law\nBo,Sales,Care\nCy,Care,Care\n",
        "id,job,ok,\n1,Law,maybe,unsure\n2,Care,Yes,No\n3,Care,No,No\n",
        "job,\nLaw,late\nLaw,\nLaw,\n",
        "job,topic\nLaw,pay\nCare,leave\nCare,leave\n",  # The question's id is `pay`.
        "job,age\nLaw,4\nLaw total,5\nCare,3\n",
        "op,job\nhip replacement,4\nTotal hip replacement,5\nbypass,3\n",
    ],
)
def test_people_who_look_like_a_header_or_a_subtotal(save, rows):
    assert len(read(save(rows), wording="pay").cells) == 3


@pytest.mark.parametrize("more", [1, 100])
def test_joined_files_repeat_both_header_rows(save, small_chunks, more):
    part = "job,area\n#sector,#loc+name\n" + PEOPLE * more
    assert read(save(part * 2)).cells == JOBS * 2 * more


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["#metoo", "none", "#blm"], ()),
        (["#metoo", "none"], ()),
        (["Why is pay low?", "More leave", "Nothing"], ()),
        (["#metoo", "#metoo", "none"], ()),
        (["#metoo", "none"], ["#metoo", "none"]),
        (["Response", "Recovery", "Response"], ()),
        (["Response", "Recovery"], ["Response", "Recovery"]),
    ],
)
def test_answers_that_look_like_a_header(save, cells, labels):
    assert read(save("\n".join(["job", *cells, ""])), labels=labels).cells == cells


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize(
    "rows",
    [
        "job,count\nSales,140\nCare,95\n",
        'job,Count of id\nSales,"1,400"\nCare,95\nGrand Total,"1,495"\n',
        ",job,Freq\n1,Sales,140\n2,Care,95\n3,Law,0\n",
        "code,job,Häufigkeit,Prozent\n7,Sales,60,60\n2,Care,40,40\n",
        "sex,job,n\nf,Sales,14\nf,Care,9\nm,Sales,7\nm,Care,9\nx,Care,1\n",
        "job,Staff,Share\nSales,50,50%\nCare,30,30%\nLaw,20,20%\n",
        "job,Staff\nSales,50\nCare,30\nLaw,20\nTotal,100\n",
        "job,Number of students\nSales,50\nCare,30\n",
        "job,Percent\nSales,62.5%\nCare,37.5%\n",
        "job,Responses,\nSales,60.00%,6\nCare,40.00%,4\n,Answered,10\n,Skipped,3\n",
        "job,Women,Men,Grand Total\nSales,5,7,12\nCare,3,1,4\n",
    ],
)
def test_a_table_of_counts_is_refused(tmp_path, rows, kind):
    path = saved(tmp_path, rows, kind)
    message = refusal(path)
    assert "one row for each person" in message
    assert "--as-is" in message
    assert read(path, as_is=True).cells[:2] == ["Sales", "Care"]


@pytest.mark.parametrize(
    "rows",
    [
        "job,count\nSales,140\nCare,95\nSales,3\n",
        "job,count\nSales,1\nCare,1\n",
        "n,job\n1,Sales\n2,Care\n3,Law\n",
        "id,job,count\n7,Sales,140\n9,Care,95\n",
        "job,total\nSales,14.5\nCare,95\n",
        "job,age\nSales,41\nCare,29\nLaw,52\n",
        "age,job,n\n41,Sales,3\n29,Care,2\n52,Sales,0\n",
    ],
)
def test_people_with_numbers_are_no_table_of_counts(save, rows):
    assert read(save(rows)).notes == []


@pytest.mark.parametrize("jobs", ["ab", "abcde"])
def test_counts_under_another_name_get_a_warning(save, jobs):
    rows = "job,Staff\n" + "".join(f"{job},{ord(job) * 7 % 40}\n" for job in jobs)
    assert "If column 'Staff' says how many" in read(save(rows)).noted
