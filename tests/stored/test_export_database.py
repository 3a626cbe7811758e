"""An export from a collector's database protects people as the collector's own does."""

import pandas as pd
from collector.running import running
from collector.samples import as_submissions, upload
from reports.samples import assert_refused, parse_survey

QUESTION = "[questions.q]\ncategories = 100\nprotect = false\n"
WAVES = f'id = "waves"\nrounds = "manual"\n{QUESTION}'
FEW = f'id = "few"\n{QUESTION}'


def test_rows_are_shuffled_and_small_rounds_are_left_out(deniable, folder):
    def send(text, rows, **round):
        reports = parse_survey(text).randomize({"q": range(rows)})
        upload(server.public, reports.survey, as_submissions(reports, **round)).raise_for_status()

    def export(name, *flags):
        return deniable("export", server.database, "-o", name, "--survey", *flags)

    with running(folder, WAVES, FEW) as server:
        for round, rows in (("1", 50), ("2", 19), ("3", 20)):
            send(WAVES, rows, round=round)
            server.curator.post("/v1/surveys/waves/rounds").raise_for_status()
        send(FEW, 19)
        assert_refused(export("few.csv", "few"), "fewer than 20 respondents")
        send(FEW, 1)
        assert export("few.csv", "few").status == 0
        assert "Left out round '2', with fewer than 20" in export("all.csv", "waves").err
        assert export("first.csv", "waves", "--round", 1).status == 0
        assert_refused(export("small.csv", "waves", "--round", 2), "Nothing can be exported")
        assert_refused(export("none.csv", "waves", "--round", 4), "Choose from '1', '2', '3'")
    every, first = pd.read_csv("all.csv"), pd.read_csv("first.csv")
    assert every["round"].value_counts().to_dict() == {1: 50, 3: 20}
    assert sorted(first.q) == list(range(50))
    assert list(range(50)) != first.q.tolist() != every.q[every["round"] == 1].tolist()
    assert pd.read_csv("few.csv").shape == (20, 1)
