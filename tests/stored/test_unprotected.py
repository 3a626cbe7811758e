"""Every command, on a survey with unprotected ticks, numbers and texts, and a log scale."""

import json
import shutil

import pandas as pd
import pytest
from support.surveys import parse_survey
from support.unprotected import COMMENT, EXPOSED, SURVEY, table

from deniable import tables
from deniable.reports import writer
from deniable.tables.answers import prepared_batches


@pytest.fixture(autouse=True)
def files(folder):
    shutil.copy(SURVEY, "survey.toml")
    pd.DataFrame(table(600)).to_csv("answers.csv", index=False)


@pytest.fixture
def run(deniable):
    def parsed(*arguments):
        outcome = deniable(*arguments, "--format", "json")
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    return parsed


@pytest.mark.parametrize("file", ["long.csv", "long.parquet"])
def test_short_answers_to_a_long_text_are_padded_a_few_at_a_time(file, monkeypatch):
    monkeypatch.setattr(tables, "_PADDED_BYTES", 1 << 16)
    survey = parse_survey(
        'id = "s"\n[questions.t]\ntype = "text"\nmax_length = 2048\nmissing = "-"\nprotect = false'
    )
    texts = [f"a{row}" if row % 7 else None for row in range(1000)]
    frame = pd.DataFrame({"id": range(1000), "t": pd.Categorical(texts)})
    frame.to_csv("long.csv", index=False)
    frame.to_parquet("long.parquet")
    read = []
    for prepared, batch in prepared_batches(file, survey.questions):
        assert max(len(batch), len(batch.column("t").values)) <= 32
        read += survey.questions["t"].mechanism.kernel.decode(prepared["t"]).tolist()
    assert read == [text or "-" for text in texts]
    assert batch.place(len(batch) - 1) in ("line 1001", "row 1000")


def test_a_file_of_many_parts_gives_the_truth(randomize, run, monkeypatch):
    monkeypatch.setattr(writer, "_MOST_GROUP_ROWS", 200)
    assert randomize().status == 0
    found = run("estimate", "reports.parquet", "--top", 2)["questions"]
    assert [row["category"] for row in found["comment"]["estimates"]] == ["Fine", COMMENT]
    assert found["rent"]["quantiles"]["0.5"] == pytest.approx(500.995)
    simulated = run("simulate", "answers.csv", "--survey", "survey.toml", "--repeat", 2)
    for name in EXPOSED:
        entry = simulated["questions"][name]
        assert (entry["mechanism"], entry["epsilon"]) == ("unprotected", None)
        assert all(row["count"] == row["true_count"] for row in entry["estimates"])
        assert entry["accuracy"]["error"] == pytest.approx(0, abs=1e-12)
        counts = [row["count"] for row in found[name]["estimates"]]
        assert counts == [row["count"] for row in entry["estimates"]][: len(counts)]


def test_plan_describe_and_audit_say_what_is_not_protected(run):
    plan = run("plan", "survey.toml", "--respondents", 100)["questions"]
    margins = [plan[name]["margin"] for name in ("tools", "hours", "comment")]
    assert margins == pytest.approx([0.098, 7.84, 0.098], rel=1e-3)
    described = run("describe", "survey.toml")
    assert [name for name, q in described["questions"].items() if not q["protect"]] == EXPOSED
    assert "logarithm" in described["questions"]["income"]["explanation"]
    assert described["epsilon"] == pytest.approx(4)
    audit = run("audit", "survey.toml", "--trials", 2000)
    assert (list(audit["questions"]), audit["unprotected"]) == (["boss", "income"], EXPOSED)
