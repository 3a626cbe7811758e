import csv
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from collector.postgres import either_database
from collector.samples import QUESTIONS, as_submissions, contents, refusal, tallies_of, toml, upload

import deniable as dn
from deniable.collector import arrivals, rounds, tallies
from deniable.collector.database import read_editions

# The new question sorts first, so the two editions' records have nothing in the same place.
MORE = f'{QUESTIONS}\n[questions.bus]\ntype = "yes-no"\nepsilon = 1\n'
WEEKLY = 'rounds = "weekly"\nbudget_per = "round"\n'


def edition(number, settings=""):
    return toml(
        f"edition = {number}\nmin_respondents = 2\n{settings}", [QUESTIONS, MORE][number - 1]
    )


def answers(survey, count, **extra):
    table = {"sales": [True] * count, "job": ["b"] * count, "bus": [False] * count}
    table["team"] = ["x"] * count
    made = survey.randomize({name: table[name] for name in survey.questions}, **rounded(survey))
    return as_submissions(made, **extra)


def rounded(survey):
    return {"round": "2020-W01"} if survey.collection.rounds else {}


def with_both(start, settings=""):
    """A collector that has served editions 1 and 2, and those two."""
    first = start(edition(1, settings)).survey
    collector = start(edition(2, settings))
    return collector, first, collector.survey


@either_database
def test_each_served_edition_takes_reports_and_an_old_file_loses_nothing(start, location):
    collector, first, second = with_both(start)
    old, new = answers(first, 5), answers(second, 7)
    upload(collector.client, first, old[:3]).raise_for_status()
    collector.send(new[:4]).raise_for_status()
    tallies.fold(collector.database, collector.stored)
    assert refusal(upload(collector.client, first, new[4:])) == (422, "invalid_request")

    back = start(edition(1))
    upload(back.client, first, old[3:]).raise_for_status()
    upload(back.client, second, new[4:]).raise_for_status()
    for _ in ("pending", "folded"):
        assert read_editions(location) == [
            (first, tallies_of(first, old)),
            (second, tallies_of(second, new)),
        ]
        tallies.fold(back.database, back.stored)
    served = [back.client.get(back.path + query).json() for query in ("", "?edition=1")]
    assert [each["fingerprint"] for each in served] == [second.fingerprint, first.fingerprint]
    assert refusal(back.client.get(back.path + "?edition=3")) == (404, "unknown_survey")
    progress = back.get("progress").json()
    assert progress["respondents"] == 12
    assert [each["rounds"][0]["respondents"] for each in progress["editions"]] == [5, 7]
    back.post("close")
    for survey in (first, second):
        assert refusal(upload(back.client, survey, answers(survey, 1))) == (410, "survey_closed")


def test_a_collector_that_started_earlier_leaves_a_newer_edition_alone(start, location):
    earlier, later = start(edition(1)), start(edition(2))
    later.send(new := answers(later.survey, 3))
    assert refusal(upload(earlier.client, later.survey, new)) == (409, "wrong_fingerprint")
    assert not tallies.fold(earlier.database, earlier.stored)
    assert later.holds(new)


def test_a_change_needs_a_new_edition_and_some_need_a_new_id(start):
    with_both(start, WEEKLY)
    for text, words in [
        (toml(WEEKLY, MORE), "put edition = 3"),
        (edition(2, WEEKLY).replace("1.1", "1.2"), "put edition = 3"),
        (toml("edition = 3\n" + WEEKLY.replace("weekly", "daily")), "rounds was 'weekly'"),
        (toml("edition = 3"), "budget_per was 'round'"),
    ]:
        with pytest.raises(dn.DeniableError, match=words):
            start(text)


def test_an_old_file_does_not_shorten_what_is_kept(start):
    start(edition(2, WEEKLY + "late_days = 40"))
    settings = start(edition(1, WEEKLY + "late_days = 1\nretain_days = 1")).stored.settings
    assert (settings.late_days, settings.retain_days) == (40, None)


@pytest.mark.parametrize(
    ("settings", "days"),
    [(WEEKLY, 28), (WEEKLY.replace("week", "month"), 62), (WEEKLY + "retain_days = 10", 10)],
)
def test_longer_rounds_wait_longer_for_late_reports(start, settings, days):
    assert start(edition(1, settings)).stored.settings.late_days == days


def test_an_id_and_an_invitation_count_once_whatever_the_edition(start):
    collector, first, second = with_both(start, "invitations = true")
    used, spare = collector.invite(2)
    upload(collector.client, first, old := answers(first, 1, invitation=used)).raise_for_status()
    again = answers(second, 1, id=old[0]["id"], invitation=spare)
    assert collector.send(again).json() == {"accepted": 0, "duplicates": 1}
    assert refusal(collector.send(answers(second, 1, invitation=used))) == (403, "invitation_used")


def test_an_export_holds_one_edition_and_leaves_none_out_in_silence(
    start, location, tmp_path, deniable
):
    collector, first, second = with_both(start)
    upload(collector.client, first, old := answers(first, 30))
    assert collector.get("export").status_code == 200  # The only edition with reports.
    collector.send(new := answers(second, 40))
    assert "editions 1, 2" in collector.get("export").json()["error"]["message"]
    with pytest.raises(dn.DeniableError, match="editions 1, 2"):
        dn.read_reports(location)
    files = [tmp_path / "1.parquet", tmp_path / "2.parquet"]
    for number, (file, sent) in enumerate(zip(files, (old, new), strict=True), 1):
        file.write_bytes(collector.get("export", edition=number).content)
        for source in (file, location):
            held = as_submissions(dn.read_reports(source, edition=number))
            assert sorted(contents(held)) == sorted(contents(sent))

    output = tmp_path / "out.csv"
    for sources in ([location], files):
        assert [dn.estimate(*sources)[name].n for name in ("sales", "bus")] == [70, 40]
        assert dn.estimate(*sources, edition=1)["sales"].n == 30
        assert "editions 1, 2" in deniable("export", *sources, "-o", output, "--force").err
        assert deniable("export", *sources, "-o", output, "--force", "--edition", 1).status == 0
        assert len(list(csv.DictReader(output.read_text().splitlines()))) == 30
    with pytest.raises(dn.DeniableError, match="count twice"):
        dn.estimate(location, files[1])


def test_groups_are_counted_from_every_edition(start, location):
    for number, count in ((1, 30), (2, 40)):
        team = '[questions.team]\ncategories = ["x", "y"]\nprotect = false'
        collector = start(edition(number) + team)
        collector.send(answers(collector.survey, count)).raise_for_status()
    results = dn.estimate(location, by="team").to_dict()
    assert results["questions"]["job"]["groups"]["x"]["n"] == 70


def test_retention_covers_every_edition_and_batches_that_wait(start, location, monkeypatch):
    monkeypatch.setattr(arrivals, "_LARGE_BATCH", 4)
    collector, first, second = with_both(start, WEEKLY + "retain_days = 30")
    upload(collector.client, first, answers(first, 3)).raise_for_status()
    collector.send(answers(second, 4)).raise_for_status()
    assert rounds.drop_expired(collector.database, collector.stored, time.time() + 40 * rounds.DAY)
    with closing(sqlite3.connect(location)) as connection:
        left = connection.execute("SELECT id FROM submissions UNION SELECT id FROM arrivals")
        assert left.fetchall() == []
    assert dn.estimate(location)["sales"].n == 7


def test_a_version_2_database_opens_and_takes_more(start, location):
    sample = Path(__file__).parents[1] / "fixtures" / "collector" / "version-2.sql"
    with closing(sqlite3.connect(location)) as connection:
        connection.executescript(sample.read_text())
    counts = [held["sales"].counts.tolist() for _, held in read_editions(location)]
    assert counts == [[1, 2], [4, 0]]
    assert dn.read_reports(location, edition=2)["bus"].decode().tolist() == [True] * 4
    collector = start(edition(2))
    again = [answers(collector.survey, 1, id=f"{place:032x}")[0] for place in range(8)]
    assert collector.send(again).json() == {"accepted": 1, "duplicates": 7}
