"""Questions that have several columns."""

import json

import pytest
from tables.saving import FORMATS, WITH_LABELS, saved

import deniable as dn
from deniable.tables import Expected, ReadOptions, open_table

OPTIONS = ["Bus", "Bike", "Train"]
TICKS = [("Bus", "Bike"), ("Bike",), ("Bus", "Bike", "Train"), ("Train",)]
CHOICES = [("Bike",), ("Bus",), ("Train",), ("Bike",)]
HEADERS = {
    "blank": "id,q,,,car",
    "surveymonkey": "Respondent ID,q,,,car\n,Bus,Bike,Train,Response",
    "two rows": "id,q,,,car\n,Bus,Bike,Train,",
    "brackets": "id,q [Bus],q [Bike],q [Train],car",
    "slashes": "id,q/Bus,q/Bike,q/Train,car",
    "underscores": "id,q___bus,q___bike,q___train,car",
    "redcap labels": "id,q (choice=Bus),q (choice=Bike),q (choice=Train),car",
    "dummies": "id,q_Bus,q_Bike,q_Train,car",
}
CELLS = [("{}", ""), ("1", "0"), ("1", ""), ("Yes", "No"), ("Checked", "Unchecked"), ("x", "")]


def table(header, answers, cells=CELLS[0]):
    rows = (
        ",".join(
            [str(n), *(cells[option not in ticks].format(option) for option in OPTIONS), "Yes"]
        )
        for n, ticks in enumerate(answers, 1)
    )
    return "\n".join([header, *rows]) + "\n"


def read(path, takes="multi", labels=OPTIONS, column="q", **options):
    notes, expected = [], [Expected(column, labels=labels, takes=takes)]
    with open_table(
        path, [column], ReadOptions(**options), notes.append, expected=expected
    ) as rows:
        columns = [batch.column(column) for batch in rows]
    return [cells[row] for cells in columns for row in range(len(cells))], "\n".join(notes)


def refusal(*arguments, **options):
    with pytest.raises(dn.DeniableError) as caught:
        read(*arguments, **options)
    return str(caught.value)


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("header", HEADERS)
def test_every_export_gives_the_same_answers(tmp_path, header, kind):
    for cells in CELLS[: 1 if header == "blank" else None]:
        ticks, notes = read(saved(tmp_path, table(HEADERS[header], TICKS, cells), kind))
        assert ticks == TICKS, cells
        assert "Read 'q' from" in notes
        path = saved(tmp_path, table(HEADERS[header], CHOICES, cells), kind)
        assert read(path, "category")[0] == [choice for (choice,) in CHOICES], cells
        if header != "dummies":  # Only declared options tell those from unrelated columns.
            undeclared = [choice.title() for choice in read(path, "category", ())[0]]
            assert undeclared == [choice for (choice,) in CHOICES], cells


@pytest.mark.parametrize("kind", WITH_LABELS)
def test_spss_and_stata(tmp_path, kind):
    path = saved(tmp_path, table(HEADERS["underscores"], TICKS, ("1", "0")), kind)
    assert read(path)[0] == TICKS


@pytest.mark.parametrize("labelled", ["columns", "values"])
def test_spss_labels_say_which_option_a_numbered_column_is(tmp_path, labelled):
    readstat, pandas = pytest.importorskip("pyreadstat"), pytest.importorskip("pandas")
    names = dict(zip(["q_1", "q_2", "q_3"], OPTIONS, strict=True))
    frame = pandas.DataFrame(
        {n: [1.0 if o in t else None for t in TICKS] for n, o in names.items()}
    )
    labels = {
        "columns": {"column_labels": [f"How? - {option}" for option in OPTIONS]},
        "values": {"variable_value_labels": {name: {1: names[name]} for name in names}},
    }
    readstat.write_sav(frame, str(tmp_path / "a.sav"), **labels[labelled])
    assert read(tmp_path / "a.sav")[0] == TICKS


@pytest.mark.parametrize(
    ("rows", "labels", "ticks"),
    [
        ("q___0,q___1,q___2\n1,0,1\n0,1,0\n0,0,0\n,,\n", "012", [("0", "2"), ("1",), ()]),
        ("q[SQ1],q[SQ2]\nBus,Bike\n,Bike\n", OPTIONS, [("Bus", "Bike"), ("Bike",)]),
        ("id,q,\n,Bus,Bike\n1,1,2\n2,,2\n", OPTIONS, [("Bus", "Bike"), ("Bike",)]),
        ("id,q,q\n,Bus,Bike\n1,1,1\n2,0,1\n", OPTIONS, [("Bus", "Bike"), ("Bike",)]),
        ("q,\nBus,Bike\n1,1\n0,1\n", OPTIONS, [("Bus", "Bike"), ("Bike",)]),
        ("id,q,\n1,Bus,Bike\n2,Train,\n", OPTIONS, [("Bus", "Bike"), ("Train",)]),
        ("id,q [Bus],q [None]\n1,Bus,\n2,,None\n3,,\n", ["Bus", "None"], [("Bus",), ("None",), ""]),
        ("q [Bus],q [Tram],q [Bus comment]\nY,Y,late\nN,N,\n", OPTIONS, [("Bus", "Tram"), ()]),
        ("q [Bus],q [Other]\nYes,Ferry\nNo,\n", OPTIONS, [("Bus", "Ferry"), ()]),
        (
            "id,q,\n,Bus,Other (please specify)\n1,Bus,Ferry\n2,,Bus\n",
            ["Bus", "Other"],
            [("Bus", "Other"), ("Other",)],
        ),
        ("q,q/Bus,q/Bike\n1 2,1,1\n2,0,1\n", OPTIONS, [("Bus", "Bike"), ("Bike",)]),
        ("id,q,q/Bus,q/Bike\n1,,1,1\n2,,0,1\n", OPTIONS, [("Bus", "Bike"), ("Bike",)]),
        ("q,q/Bus,q/Bike\nBus;Train,1,0\nBike,0,1\n", OPTIONS, ["Bus;Train", "Bike"]),
        ("q/bus,q/on_foot\n1,1\n", ["Bus", "On foot"], [("Bus", "On foot")]),
        ("id,q,q\n1,Bus,Bike\n2,,Bike\n", OPTIONS, [("Bus", "Bike"), ("Bike",)]),
        ("id,q,\nID,Bus,Bike\n1,Bus,Bike\n2,,Bike\n", OPTIONS, [("Bus", "Bike"), ("Bike",)]),
        ("who,q,\nName,Bus,Bike\nAl,1,1\nBo,0,1\n", OPTIONS, [("Bus", "Bike"), ("Bike",)]),
        ("id,q,\n1,Bus,\n2,,Tram\n", OPTIONS, [("Bus",), ("Tram",)]),
        ("id,,q,\n,Bus,Bike,Train\n1,1,1,0\n", OPTIONS, [("Bus", "Bike")]),
        ("Respondent ID,Collector ID,p,,q\n,,Bus,Train,Bus\n1,7,1,1,Bus\n", OPTIONS, ["Bus"]),
        (
            "id,q,,pay\n,,,EUR\n,Bus,Bike,\n1,1,1,5\n2,0,1,7\n",
            OPTIONS,
            [("Bus", "Bike"), ("Bike",)],
        ),
        ("id,q,\n\n,Bus,Bike\n\n1,1,1\n", OPTIONS, [("Bus", "Bike")]),
        ("id,q,\n,Bus,No\n1,Bus,No\n2,,No\n", ["Bus", "No"], [("Bus", "No"), ("No",)]),
        ("q___1,q____1\n1,0\n0,1\n", ["1", "-1"], [("1",), ("-1",)]),
        ("q [Tram/Train],q [Train]\n1,0\n0,1\n", OPTIONS, [("Tram/Train",), ("Train",)]),
        ("q_Bus,q_Bike,q_DO_1,q_DO_2\n1,-99,2,1\n", OPTIONS, [("Bus",)]),
        (
            "q_1,q_2\nHow? - Selected Choice Bus,How? - Selected Choice Bike\n1,1\n,1\n1,1\n",
            OPTIONS,
            [("Bus", "Bike"), ("Bike",), ("Bus", "Bike")],
        ),
        (
            "q,q/Car,q/Pool,q/Car pool\nCar Pool,1,1,0\nCar pool,0,0,1\n",
            ["Car", "Pool", "Car pool"],
            [("Car", "Pool"), ("Car pool",)],
        ),
        (f"q_1,q_2\n{'a' * 120},Bus\n", ["a" * 130, "Bus"], [("a" * 130, "Bus")]),
        ("Survey 2026\n\nq [Bus];q [Bike]\n1;0\n1;1\n", OPTIONS, [("Bus",), ("Bus", "Bike")]),
    ],
)
def test_other_ways_to_write_ticks(save, rows, labels, ticks):
    assert read(save(rows), labels=list(labels))[0] == ticks


@pytest.mark.parametrize(
    ("rows", "labels", "choices"),
    [
        ("id,q,\n,Yes,No\n1,Yes,\n2,,No\n3,,\n", ["False", "True"], ["True", "False", ""]),
        ("id,q,\n,Yes,No\n1,Yes,\n2,,No\n3,,\n", [], ["Yes", "No", ""]),
        ("q [Yes],q [No]\nYes,No\nNo,Yes\n", ["Yes", "No"], ["Yes", "No"]),
        ("id,q,,\n,1,2,3\n1,,,3\n2,1,,\n", [], ["3", "1"]),
        ("q,,\nBus,Bike,Train\n,Bike,\nBus,,\n", OPTIONS, ["Bike", "Bus"]),
        (
            "id,q,\n,Response,Other (please specify)\n1,Bus,\n2,,Ferry\n3,Bike,late\n",
            OPTIONS,
            ["Bus", "Ferry", "Bike"],
        ),
    ],
)
def test_other_ways_to_write_a_choice(save, rows, labels, choices):
    assert read(save(rows), "category", labels)[0] == choices


def test_a_number_spread_over_zero_and_one(save):
    assert read(save("id,q,,\n,0,1,2\n1,0,,\n2,,1,\n"), "number", ())[0] == ["0", "1"]


def test_a_remark_beside_a_text_is_no_answer(save):
    assert read(save("id,q,\n1,hi,\n2,,late\n"), "text", ())[0] == ["hi", ""]


def test_a_spread_that_shows_only_late_in_a_sorted_file(save, small_chunks):
    choices = [("Bus",)] * 1500 + [("Train",)] * 50
    assert read(save(table(HEADERS["blank"], choices)), "category")[0] == [c for (c,) in choices]


def test_many_options_are_kept_apart(save):
    options = [f"o{number}" for number in range(130)]
    ticks = [(option,) for option in options]
    rows = [[f"q/{o}" for o in options], *([str(int(o in t)) for o in options] for t in ticks)]
    assert read(save("".join(",".join(row) + "\n" for row in rows)), labels=options)[0] == ticks


def test_an_option_that_json_names_late_is_not_lost(save, small_chunks):
    path = save('{"q/Bus": 1}\n{"q/Bike": 1}\n' * 500 + '{"q/Train": 1}\n')
    assert "'q/Train' first comes after" in refusal(path)


@pytest.mark.parametrize("header", HEADERS)
def test_two_choices_where_one_is_taken_name_the_row(save, header):
    path = save(table(HEADERS[header], [*CHOICES, TICKS[0], TICKS[2]]))
    line = 6 + HEADERS[header].count("\n")
    assert f"{path}, line {line}: The question 'q' is spread" in refusal(path, "category")


def test_as_is_reads_the_first_column_alone(save):
    path = save(table(HEADERS["blank"], TICKS))
    assert "--as-is" in refusal(path, "category")
    assert read(path, "category", as_is=True) == (["Bus", "", "Bus", ""], "")


@pytest.mark.parametrize("takes", ["multi", "category"])
@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        ("q [Bus],q [Bike]\nOften,\n,Never\n", OPTIONS),
        ("q [Bus],q [Bike]\n1,\n,5\n", OPTIONS),
        ("q [Food],q [Staff]\nGood,\nBad,\n,Good\n", ["Good", "Bad"]),
        ("q [Bus],q [Bike]\n0,2\n0,1\n", OPTIONS),
        ('q [Mon],q [Tue]\n"Bus, Bike",\nBike,\n', OPTIONS),
        ("q [Food],q [Staff]\nGood,Good\n", ["Good", "Bad"]),
        ("q [Food],q [Staff]\nGood,\nBad,\n", []),
    ],
)
def test_a_grid_is_not_ticks(save, rows, labels, takes):
    assert "rows of a grid" in refusal(save(rows), takes, labels)


@pytest.mark.parametrize("rows", ["id,q___1,q___2\n1,1,0\n2,0,1\n", "id,q,\n1,1,0\n2,0,1\n"])
def test_ticks_for_unknown_options_are_refused(save, rows):
    assert "named for none of its categories" in refusal(save(rows))


@pytest.mark.parametrize("labels", [OPTIONS, []])
@pytest.mark.parametrize(
    ("rows", "note"),
    [
        ("id,q,,\n1,Bus,,\n2,Bike\n", "fewer cells"),
        ("id,q,\n1,Bus,call back\n2,Bike,\n", ""),
        ("id,q,\n,Work,Leisure\n1,Bus,Bus\n2,Bike,Train\n", "only the first of the 2 columns"),
        ("q,q/Bus,q/Bike\nBus,1,0\nBike,0,1\n", ""),
    ],
)
def test_neighbours_that_are_not_its_options(save, rows, note, labels):
    cells, notes = read(save(rows), "category", labels)
    assert cells == ["Bus", "Bike"]
    assert note in notes if note else not notes


def test_columns_that_only_start_alike_are_no_options(save):
    assert "no column 'q'" in refusal(save("q_code,q_title\n1,Bus\n"))


def test_a_row_of_all_options_could_be_a_person(save):
    path = save("q,,\nBus,Bike,Train\n,Bike,\nBus,,\n")
    assert "--header-rows 2" in refusal(path)
    assert read(path, header_rows=2)[0] == [("Bike",), ("Bus",)]
    assert len(read(path, header_rows=1)[0]) == 3
    assert len(read(save(table(HEADERS["blank"], TICKS[2:])))[0]) == 2


@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize(
    "rows",
    [
        "q,id,q\n,1,Bus\n,2,Bike\n",
        "q,id,q\nBus,1,\n,2,Bike\n",
        "q,id,q\nBus,1,bus\nBike,2,Bike\n",
        "q,id,q\nlate,1,Bus\nfull,2,Bike\n",
    ],
)
def test_columns_with_one_name_that_leave_no_choice(tmp_path, rows, kind):
    cells, notes = read(saved(tmp_path, rows, kind), "category")
    assert cells == ["Bus", "Bike"]
    assert "2 columns are named 'q'" in notes


def test_columns_with_one_name_that_differ_are_chosen_by_number(save):
    path = save("q,id,q\nBus,1,Bus\nBus,2,Bike\n")
    assert "line 3: The 2 columns named 'q' differ" in refusal(path, "category")
    assert read(path, "category", column="3")[0] == ["Bus", "Bike"]
    assert "--no-header" in refusal(path, "category", column="2")


@pytest.fixture
def survey(save):
    keys = f'type = "multi"\ncategories = {json.dumps(OPTIONS)}\nepsilon = 20\n'
    return save(f'id = "s"\n[questions.travel]\ncolumn = "q"\n{keys}', "survey.toml")


def counts(estimates, key="count"):
    return {row["category"]: round(row[key]) for row in estimates["estimates"]}


@pytest.mark.parametrize("how", ["command", "cluster", "dask", "pandas"])
def test_randomizing_a_spread(deniable, survey, tmp_path, how):
    header = HEADERS["surveymonkey" if how in ("command", "cluster") else "blank"]
    path = saved(tmp_path, table(header, TICKS, CELLS["Response" in header]), "parquet")
    output = tmp_path / "reports.parquet"
    if how == "command":
        deniable("randomize", path, "--survey", survey, "-o", output, "--insecure-seed=1")
    elif how == "pandas":
        frame = pytest.importorskip("pandas").read_parquet(path)
        output = dn.Survey.load(survey).randomize(frame, insecure_seed=1)
    else:
        if how == "dask":
            path = pytest.importorskip("dask.dataframe").read_parquet(path)
        cluster = pytest.importorskip("deniable.cluster")
        cluster.randomize(path, survey, output, insecure_seed=1)
    result = dn.estimate(output).to_dict()["questions"]["travel"]
    assert (result["n"], counts(result)) == (4, {"Bus": 2, "Bike": 3, "Train": 2})


def test_simulating_and_analyzing_a_spread_choice(deniable, save):
    path = save("id,q,\n,Yes,No\n" + "1,Yes,\n2,,No\n3,,No\n" * 10)
    result = deniable("simulate", path, "--column=q", "--epsilon=1", "--format=json")
    assert counts(json.loads(result.out)["questions"]["q"], "true_count") == {True: 10, False: 20}
    result = deniable("analyze", path, "--answer=q", "--design=direct", "--format=json")
    assert counts(json.loads(result.out)["questions"]["q"]) == {True: 10, False: 20}


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        (table(HEADERS["brackets"], TICKS), "q [Bike]"),
        (table(HEADERS["surveymonkey"], TICKS), "Bike"),
        ("q,q/Bus,q/Bike\nBus,1,0\nBike,0,1\n", "q/Bike"),
        ("q,id,q\nBus,1,\n,2,Bike\n", "3"),
        ("q,q/Bus,q/Tram\nBus,1,0\nBike,0,0\n", "q/Tram"),
    ],
)
def test_no_column_of_a_protected_question_can_be_kept(deniable, save, survey, rows, kept):
    output = survey.with_name("reports.parquet")
    result = deniable("randomize", save(rows), "--survey", survey, "-o", output, "--keep", kept)
    assert "holds the true answers to the protected question" in result.err
    assert (result.status, output.exists()) == (2, False)


@pytest.mark.parametrize("how", ["kept", "unprotected"])
def test_a_spread_in_the_clear_cannot_take_in_a_protected_column(deniable, save, how):
    path = save("id,habits,,\n,Tea,Coffee,Drugs\n1,1,0,1\n2,0,1,0\n")
    text = 'id = "s"\n[questions.drugs]\ntype = "yes-no"\nepsilon = 1\n'
    if how == "unprotected":
        text += '[questions.habits]\ntype = "category"\nprotect = false\n'
        text += 'categories = ["Tea", "Coffee"]\nother = "Other"\nmissing = "None"\n'
        path = save("id,habits,,\n,Tea,Coffee,Drugs\n1,0,0,1\n2,0,1,0\n")
    output = path.with_name("reports.parquet")
    command = ["randomize", path, "--survey", save(text, "survey.toml"), "-o", output]
    command += ["--keep", "habits"] if how == "kept" else []
    assert "holds the true answers to the protected question" in deniable(*command).err
    assert not output.exists()
    assert deniable(*command, "--as-is").status == 0


def test_a_kept_spread_is_one_column(save):
    with open_table(save(table(HEADERS["brackets"], TICKS[:2])), ["q"]) as rows:
        assert next(iter(rows)).arrow("q").to_pylist() == ["Bus; Bike", "Bike"]


def test_ticks_coded_one_and_two_are_refused_also_where_two_is_the_option(save):
    path = save("id,q_1,q_2\n1,1,2\n2,1,1\n3,1,2\n")
    assert "recode them as 1 and 0" in refusal(path, labels=["1", "2"])


def test_a_row_that_was_seen_and_left_alone_is_blank(save):
    answers, _ = read(save("id,q [Bus],q [Bike],q [Train]\n1,1,-99,1\n2,-99,-99,-99\n3,0,0,0\n"))
    assert answers == [("Bus", "Train"), "", ()]


def test_an_option_without_a_column_is_named(save):
    assert "no column for 'Train'" in read(save("id,q [Bus],q [Bike]\n1,1,0\n2,0,1\n"))[1]
    assert "no column for" not in read(save(table(HEADERS["brackets"], TICKS)))[1]


@pytest.mark.parametrize("header", ["id,q,q.1,q.2,car", "id,q,X,X.1,car", "id,q,X.4,X.5,car"])
def test_headers_that_pandas_or_r_made_unique_are_one_question(save, header):
    assert read(save(table(header, TICKS)))[0] == TICKS
    assert read(save(table(header, CHOICES)), "category")[0] == [one for (one,) in CHOICES]


def test_numbered_follow_ups_are_other_questions(save):
    path = save("id,q,q.1,q.2\n1,Bus,Bike,Bus\n2,Train,Bus,Bus\n")
    assert read(path, "category")[0] == ["Bus", "Train"]
