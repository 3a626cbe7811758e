"""`deniable export` on a database protects people as the collector's own export does."""

import pandas as pd
from collector.samples import as_submissions, toml
from reports.samples import assert_refused

QUESTION = "[questions.q]\ncategories = 100\nprotect = false\n"


def send(collector, rows, **round):
    reports = collector.survey.randomize({"q": range(rows)})
    collector.send(as_submissions(reports, **round)).raise_for_status()


def test_rows_are_shuffled_and_small_rounds_are_left_out(start, location, deniable, folder):
    def export(name, *flags):
        return deniable("export", location, "-o", name, *flags)

    collector = start(toml('rounds = "manual"', QUESTION))
    for round, rows in (("1", 50), ("2", 19), ("3", 20)):
        send(collector, rows, round=round)
        collector.post("rounds").raise_for_status()
    assert "Left out round '2', with fewer than 20" in export("all.csv").err
    assert export("first.csv", "--round", 1).status == 0
    assert_refused(export("small.csv", "--round", 2), "Nothing can be exported")
    assert_refused(export("none.csv", "--round", 4), "Choose from '1', '2', '3'")
    every, first = pd.read_csv("all.csv"), pd.read_csv("first.csv")
    assert every["round"].value_counts().to_dict() == {1: 50, 3: 20}
    assert sorted(first.q) == list(range(50))
    assert list(range(50)) != first.q.tolist() != every.q[every["round"] == 1].tolist()


def test_a_survey_with_too_few_respondents_is_withheld(start, location, deniable, folder):
    collector = start(toml("", QUESTION), toml("", QUESTION, id="other"))
    command = ["export", location, "-o", "few.csv", "--survey", "work"]
    send(collector, 19)
    assert_refused(deniable(*command), "fewer than 20 respondents")
    send(collector, 1)
    assert deniable(*command).status == 0
    assert pd.read_csv("few.csv").shape == (20, 1)
