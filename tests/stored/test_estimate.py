import csv
import io
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from reports.samples import (
    ASK_ONE,
    REPEATED,
    WITH_AGE,
    WORK,
    answers,
    assert_refused,
    parse_survey,
    parsed,
    submissions,
    tallies,
)

import deniable as dn
from deniable.reports import writer as report_file


@pytest.fixture
def estimate(deniable, folder):
    return lambda *arguments: deniable("estimate", "--format", "json", *arguments)


def written(path, *arguments, **keywords):
    reports = submissions(*arguments, **keywords)
    dn.write_reports(reports, path)
    return reports


def written_round(path, round, rows=30):
    reports = parse_survey(REPEATED).randomize(
        {"sales": [True] * rows}, memory=dn.Memory("memory"), respondents=range(rows), round=round
    )
    dn.write_reports(reports, path)
    return reports


def test_the_json_is_the_librarys_estimate(estimate, monkeypatch):
    monkeypatch.setattr(report_file, "_MOST_GROUP_ROWS", 64)
    sums = tallies(written("r", rows=300))
    document = parsed(estimate("r", "--confidence", 0.9, "--interval", "anytime"))
    options = {"confidence": 0.9, "interval": "anytime"}
    expected = {name: tally.estimate(**options).to_dict() for name, tally in sums.items()}
    assert document == {"simulated": True, **options, "questions": expected}


@pytest.mark.parametrize(
    ("flags", "method"), [(["--consistent"], "auto"), (["--consistent-method", "em"], "em")]
)
def test_consistent_is_a_bare_flag_or_names_a_method(estimate, flags, method):
    written("r")
    entry = parsed(estimate(*flags, "r"))["questions"]["job"]
    assert entry["consistent"] == method
    assert sum(row["share"] for row in entry["estimates"]) == pytest.approx(1)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--confidence", 95], "confidence"),
        (["--interval", "wide"], "'simultaneous'"),
        (["--consistent-method", "best"], "'projection'"),
        (["--top", 3], 'type "text"'),
        (["--survey", "play"], "holds the survey 'work', not 'play'"),
        (["--round", 1], "has no rounds"),
        (["--by", "region"], "--keep"),
        (["--by", "sales"], "no one's group is known"),
        (["answers.csv"], "deniable randomize"),
    ],
)
def test_bad_flags_are_refused(estimate, flags, message):
    written("r")
    assert_refused(estimate("r", *flags), message)


def test_files_folders_and_tallies_add_up(estimate):
    os.makedirs("lake/day=2")
    Path("lake/_SUCCESS").touch()
    Path("lake/.a.partial").write_text("PAR1")
    paths = ["one", "lake/a.parquet", "lake/day=2/b.parquet"]
    parts = [tallies(written(path, seed=seed)) for seed, path in enumerate(paths)]
    parts.append(tallies(submissions(seed=9)))
    parts[-1]["job"].save("job.json")
    questions = parsed(estimate("job.json", "one", "lake"))["questions"]
    assert questions["job"] == sum(part["job"] for part in parts).estimate().to_dict()
    assert [(name, entry["n"]) for name, entry in questions.items()] == [
        ("sales", 150),
        ("job", 200),
    ]


def test_a_tally_with_no_question_joins_the_one_that_has_its_mechanism(estimate):
    job = written("r").survey.questions["job"].mechanism
    job.aggregate(job.randomize(["Tech"] * 7)).save("loose")
    dn.Tally(dn.RandomizedResponse(), n=10, counts=[4, 6]).save("coins")
    dn.Tally(dn.RandomizedResponse(p=0.8, q=0.2), n=10, counts=[4, 6]).save("dice")
    assert parsed(estimate("loose"))["questions"]["answer"]["n"] == 7
    assert parsed(estimate("loose", "r"))["questions"]["job"]["n"] == 57
    assert_refused(estimate("coins", "r"), "does not say which question")
    assert_refused(estimate("coins", "dice"), "dice and coins", "p is '4/5' against '3/4'")


@pytest.mark.parametrize("other", ["r", "copy", "again", "resaved", "tally", "sum", "folder"])
def test_the_same_reports_twice_are_refused(estimate, other):
    dn.write_reports(written("r"), "again")
    os.mkdir("folder")
    shutil.copy("r", "folder/part")
    shutil.copy("r", "copy")
    dn.write_reports(dn.read_reports("r"), "resaved")
    tally = tallies(dn.read_reports("r"))["job"]
    (tally + tallies(submissions(seed=2))["job"]).save("sum")
    tally.save("tally")
    assert parsed(estimate(other))["questions"]["job"]["n"] in (50, 100)
    assert_refused(estimate(other, "r"), other, "hold the same reports")


def test_tallies_of_different_questions_of_one_file_go_together(estimate):
    for name, tally in tallies(written("r")).items():
        tally.save(name)
    assert parsed(estimate("sales", "job")) == parsed(estimate("r"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("p = 0.75", "p = 0.8", "questions.job.mechanism.p is '4/5' against '3/4'"),
        ('"Farming", "Tech"', '"Tech", "Farming"', "categories[1] is 'Tech' against 'Farming'"),
        ('id = "work"', 'id = "play"', "id is 'play' against 'work'"),
    ],
)
def test_another_survey_is_refused_with_the_difference(estimate, old, new, message):
    written("a")
    written("b", WORK.replace(old, new))
    assert_refused(estimate("a", "b"), "b and a", message)


def test_wording_and_the_order_of_questions_do_not_keep_files_apart(estimate):
    first = written("a", ASK_ONE)
    survey = first.survey
    turned = replace(survey, title="Other", questions=dict(reversed(survey.questions.items())))
    second = turned.randomize(answers(50), insecure_seed=2)
    dn.write_reports(second, "b")
    expected = (tallies(first)["job"] + tallies(second)["job"]).estimate().to_dict()
    assert parsed(estimate("a", "b"))["questions"]["job"] == expected


def test_a_question_that_no_one_drew_is_left_out(estimate):
    written("r", ASK_ONE, rows=1)
    outcome = estimate("r")
    assert len(parsed(outcome)["questions"]) == 1
    assert "has no reports, so it is left out" in outcome.err


def test_no_reports_is_a_clear_error(estimate):
    written("r", rows=0)
    assert_refused(estimate("r"), "no reports")


def test_rounds_do_not_add(estimate, deniable):
    made = {name: written_round(f"r{name}", name, 20 + int(name)) for name in ("2", "10")}
    expected = {name: tallies(made[name])["sales"].estimate().to_dict() for name in made}
    assert_refused(estimate("r2", "r10"), "different rounds ('2', '10')", "--round 10")
    assert_refused(estimate("r2", "r10", "--round", 3), "Choose from '2', '10'")
    chosen = parsed(estimate("r2", "r10", "--round", 2))
    assert chosen["round"] == "2"
    assert chosen["questions"]["sales"]["estimates"] == expected["2"]["estimates"]
    each = parsed(estimate("r10", "r2", "--by", "round"))["questions"]["sales"]
    assert (each["n"], list(each["groups"].items())) == (30, list(expected.items()))
    table = deniable("estimate", "r10", "r2", "--by", "round").out
    assert [line.split(":")[0] for line in table.splitlines() if line.startswith("sales")] == [
        "sales, round = 2",
        "sales, round = 10",
    ]


def test_a_file_of_several_rounds_is_split_by_round_and_by_group(estimate):
    made = written_round("unused", None)
    kept = {"round": ["1", "2", "2"] * 10, "side": ["left", "right"] * 15}
    dn.write_reports(replace(made, kept=kept), "r")
    assert_refused(estimate("r", "--by", "side"), "different rounds")
    groups = parsed(estimate("r", "--by", "side", "--round", 2))["questions"]["sales"]["groups"]
    rows = [row for row in range(30) if row % 3 and row % 2]
    mechanism = made["sales"].mechanism
    assert groups["right"] == mechanism.aggregate(made["sales"][rows]).estimate().to_dict()
    tallies(dn.read_reports("r", round=1))["sales"].save("first")
    assert parsed(estimate("r", "first", "--round", 2))["questions"]["sales"]["n"] == 20
    assert_refused(estimate("r", "first", "--by", "round"), "hold the same reports")


@pytest.mark.parametrize(
    ("text", "by", "labels"),
    [
        (WORK, "region", ["North", "South"]),
        (ASK_ONE, "region", ["North", "South"]),
        (WITH_AGE, "age", ["young", "middle", "old"]),
    ],
    ids=["kept", "ask-one", "unprotected"],
)
def test_each_group_is_estimated_from_its_own_rows(estimate, monkeypatch, text, by, labels):
    monkeypatch.setattr(report_file, "_MOST_GROUP_ROWS", 64)
    table, reports = answers(300), submissions(text, 300)
    dn.write_reports(replace(reports, kept={"region": table["region"]}), "r")
    questions = parsed(estimate("r", "--by", by.upper()))["questions"]
    entry, job = questions["job"], reports["job"]
    groups, cells = entry.pop("groups"), np.array(table[by])[reports.holds("job")]
    assert (entry.pop("by"), list(groups)) == (by, labels)
    assert entry == job.mechanism.aggregate(job).estimate().to_dict()
    for label in labels:
        assert groups[label] == job.mechanism.aggregate(job[cells == label]).estimate().to_dict()
    assert "groups" not in questions.get("age", {})


def test_no_row_is_lost_to_an_odd_group(estimate, deniable):
    cells = ["10", "-9", " -9 ", None, "", "=1+1"]
    dn.write_reports(replace(submissions(rows=6), kept={"site": cells}), "r")
    groups = parsed(estimate("r", "--by", "site"))["questions"]["job"]["groups"]
    sizes = [(label, entry["n"]) for label, entry in groups.items()]
    assert sizes == [("-9", 2), ("10", 1), ("(blank)", 2), ("=1+1", 1)]
    rows = csv.DictReader(
        io.StringIO(deniable("estimate", "r", "--by", "site", "--format=csv").out)
    )
    assert {row["group"] for row in rows} == {"", "'-9", "10", "(blank)", "'=1+1"}


def test_groups_that_cannot_be_formed_are_refused(estimate):
    dn.write_reports(replace(submissions(rows=1001), kept={"id": list(range(1001))}), "ids")
    assert_refused(estimate("ids", "--by", "id"), "more than 1,000 groups")
    tallies(written("one", 'ask = "one"\n' + WITH_AGE))["job"].save("tally")
    assert_refused(estimate("one", "--by", "age"), "answered nothing else")
    assert_refused(estimate("tally", "--by", "age"), "only sums")


def test_the_page_has_the_wording_and_never_replaces_data(estimate):
    written("r.html")
    written("other.parquet")
    before = Path("r.html").read_bytes()
    os.symlink("r.html", "link.html")
    assert_refused(estimate("r.html", "--html", "link.html"), "is an input")
    assert_refused(estimate("r.html", "--html", "other.parquet"), "is not a web page")
    assert Path("r.html").read_bytes() == before
    Path("page.html").write_text("old")
    assert parsed(estimate("r.html", "--html", "page.html")) == parsed(estimate("r.html"))
    assert all(text in Path("page.html").read_text("utf-8") for text in ("Your work", "you sell?"))


def test_text_is_found_or_counted(estimate):
    mechanism = dn.Strings(epsilon=6, max_length=5)
    texts = ["tea"] * 6000 + ["café"] * 3000 + ["milk"] * 1000
    dn.write_reports(mechanism.randomize(texts, insecure_seed=1), "r")
    Path("list.txt").write_text("milk\r\n\r\n cafe\u0301 \r\nmilk\r\nsoda", "utf-16")

    def shares(*flags):
        rows = parsed(estimate("r", *flags))["questions"]["answer"]["estimates"]
        return {row["category"]: row["share"] for row in rows}

    assert shares("--top", 1) == pytest.approx({"tea": 0.6}, abs=0.05)
    expected = {"milk": 0.1, "café": 0.3, "soda": 0}
    assert shares("--candidates", "list.txt") == pytest.approx(expected, abs=0.05)
    assert_refused(estimate("r", "--top", 1, "--candidates", "list.txt"), "Use one")
