"""Tables of answers to a survey with a budget for each round, in its second edition."""

import json
from pathlib import Path

import pytest

import deniable as dn

SURVEY = """
id = "tool"
edition = 2
rounds = "weekly"
budget_per = "round"
epsilon = 10
tables = [["shell", "flag"]]
[questions.flag]
type = "yes-no"
[questions.shell]
categories = ["bash", "zsh"]
[questions.used]
type = "multi"
categories = ["a", "b"]
[questions.runs]
type = "number"
low = 0
high = 9
[questions.word]
type = "text"
max_length = 4
"""
ROW = {"flag": "yes", "shell": "zsh", "used": "a", "runs": "3", "word": "hi"}


@pytest.fixture
def survey(folder):
    Path("survey.toml").write_text(SURVEY)
    Path("answers.csv").write_text("\n".join(map(",".join, [ROW, *[ROW.values()] * 50])))
    return dn.Survey.load("survey.toml")


def test_every_type_is_randomized_with_no_memory_and_keeps_its_round(survey):
    table = {name: [cell] * 50 for name, cell in ROW.items()}
    dn.write_reports(survey.randomize(table, round="2027-W03"), "week.parquet")
    results = dn.estimate("week.parquet", survey.randomize(table, round="2027-W03"))
    assert (results.to_dict()["round"], results["runs"].n) == ("2027-W03", 100)
    assert dn.Survey.load("week.parquet").edition == 2
    # The same people may be behind two calls, so unnamed rounds are never added up.
    unnamed = [survey.randomize(table)["runs"] for _ in range(2)]
    first, second = (reports.mechanism.aggregate(reports) for reports in unnamed)
    with pytest.raises(ValueError, match="round"):
        first + second


def test_the_commands_keep_rounds_and_the_edition(survey, randomize, deniable):
    for week in ("2027-W03", "2027-W04"):
        assert randomize("--round", week, output=f"{week}.parquet").status == 0
    assert deniable("export", "2027-W03.parquet", "--base64", "-o", "sent.csv").status == 0
    imported = deniable("import", "sent.csv", "--survey", "survey.toml", "-o", "back.parquet")
    assert imported.status == 0
    assert dn.Survey.load("back.parquet").fingerprint == survey.fingerprint
    back = dn.estimate("back.parquet", "2027-W04.parquet", round="2027-W03")
    assert back.to_dict() == dn.estimate("2027-W03.parquet").to_dict()
    assert randomize().status == 0
    assert dn.estimate("reports.parquet").to_dict()["round"].startswith("unnamed-")
    simulated = deniable("simulate", "answers.csv", "--survey", "survey.toml", "--format", "json")
    assert set(json.loads(simulated.out)["questions"]) == set(ROW)
