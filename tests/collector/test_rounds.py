import time
from datetime import datetime

import pytest
from collector.postgres import either_database
from collector.samples import REPEATED, refusal, toml
from sqlalchemy import func, select

import deniable as dn
from deniable.collector import arrivals, export, mixing, rounds, schema, tallies
from deniable.collector.database import list_rounds, read_submissions, read_tallies
from deniable.collector.upkeep import upkeep


@pytest.fixture
def clock(monkeypatch):
    def set_to(moment):
        monkeypatch.setattr(time, "time", datetime.fromisoformat(f"{moment}Z").timestamp)

    return set_to


def repeated(kind, settings=""):
    return toml(f'rounds = "{kind}"\nmin_respondents = 2\nlate_days = 1\n{settings}', REPEATED)


def sizes(collector):
    return [(one["round"], one["respondents"]) for one in collector.get("rounds").json()["rounds"]]


def rows_in(collector, table):
    with collector.database.reading() as connection:
        return connection.scalar(select(func.count()).select_from(table))


@either_database
def test_a_late_report_counts_in_its_own_day_until_the_window_ends(start, clock):
    collector = start(repeated("daily"))
    clock("2030-02-28T23:59:59")
    assert collector.client.get(collector.path).json()["round"] == "2030-02-28"
    collector.send(on_time := collector.new(2))
    clock("2030-03-01T23:59:59")
    assert collector.send(on_time).json()["duplicates"] == 2
    late = collector.new(1, round="2030-02-28")
    collector.send(late + collector.new(1))
    clock("2030-03-02T00:00:00")
    too_late = collector.new(1) + collector.new(1, round="2030-02-28")
    assert refusal(collector.send(too_late)) == (410, "round_closed")
    assert collector.send(late).json()["duplicates"] == 1
    tallies.fold(collector.database, collector.stored)
    assert sizes(collector) == [("2030-02-28", 3), ("2030-03-01", 1), ("2030-03-02", 0)]
    assert collector.holds(on_time + late, "2030-02-28")
    assert collector.get("results", round="2030-02-28").json()["questions"]["sales"]["n"] == 3
    assert collector.get("results", round="2030-03-01").json()["withheld"] is True
    assert collector.get("results").json()["round"] == "2030-03-02"


def test_only_days_that_have_begun_are_rounds(start, clock):
    collector = start(repeated("daily"))
    clock("2030-03-01T23:50:00")
    for name in ("2030-03-02", "20300301", "2030-02-30", "1", ""):
        assert refusal(collector.send(collector.new(1, round=name))) == (404, "unknown_round")
    assert refusal(collector.post("rounds")) == (409, "no_manual_rounds")
    clock("2030-03-01T23:58:00")  # A device's clock may be a little ahead.
    assert collector.send(collector.new(1, round="2030-03-02")).status_code == 200


@either_database
def test_manual_rounds_with_an_invitation_that_works_once_in_each(start, clock):
    collector = start(repeated("manual", "invitations = true"))
    early, tardy, absent = collector.invite(3)
    clock("2030-01-01T12:00:00")
    assert sizes(collector) == [("1", 0)]
    collector.send(collector.new(1, invitation=early))
    for name in ("2", "0", "01"):
        assert refusal(collector.send(collector.new(1, round=name))) == (404, "unknown_round")
    clock("2030-06-01T12:00:00")
    assert collector.post("rounds").json() == {"round": "2"}
    assert collector.send(collector.new(1, invitation=early, round="2")).status_code == 200
    assert refusal(collector.send(collector.new(1, invitation=early))) == (403, "invitation_used")
    clock("2030-06-02T11:59:59")
    assert collector.send(collector.new(1, invitation=tardy, round="1")).status_code == 200
    clock("2030-06-02T12:00:00")
    last = collector.new(1, invitation=absent, round="1")
    assert refusal(collector.send(last)) == (410, "round_closed")
    assert sizes(collector) == [("1", 2), ("2", 1)]
    collector.post("close")
    assert refusal(collector.post("rounds")) == (410, "survey_closed")


@either_database
def test_a_request_that_names_the_round_it_ends_cannot_skip_one(start):
    collector = start(repeated("manual"))
    assert collector.post("rounds?ends=1").json() == {"round": "2"}
    assert refusal(collector.post("rounds?ends=1")) == (409, "wrong_round")
    for name in ("3", "02", ""):
        assert refusal(collector.post(f"rounds?ends={name}")) == (404, "unknown_round")
    assert sizes(collector) == [("1", 0), ("2", 0)]


@either_database
def test_invitations_are_counted_as_made_and_as_used_in_the_current_round(start):
    collector = start(repeated("manual", "invitations = true"))
    codes = collector.invite(3)
    assert collector.post("invitations", count=2).json()["made"] == 5
    collector.send([collector.new(1, invitation=code)[0] for code in codes])
    assert collector.get("progress").json()["invitations"] == {"made": 5, "used": 3}
    collector.post("rounds")
    collector.send(collector.new(1, invitation=codes[0], round="2"))
    assert collector.get("progress").json() == {
        "closed": False,
        "round": "2",
        "respondents": 1,
        "min_respondents": 2,
        "rounds": [
            {"round": "1", "respondents": 3, "left_out": None},
            {"round": "2", "respondents": 1, "left_out": "small"},
        ],
        "invitations": {"made": 5, "used": 1},
        "groupings": ["round"],
    }


def test_the_export_of_all_rounds_names_those_that_it_leaves_out(start, clock, monkeypatch):
    collector = start(repeated("daily", "retain_days = 3"))
    for day, count in ((1, 2), (3, 1), (4, 2), (5, 1)):
        clock(f"2030-01-0{day}T08:00:00")
        collector.send(collector.new(count, round=f"2030-01-0{day}"))
    clock("2030-01-06T08:00:00")
    assert rounds.drop_expired(collector.database, collector.stored, time.time())
    reasons = [one["left_out"] for one in collector.get("progress").json()["rounds"]]
    assert reasons == ["dropped", "small", None, "small", None]
    header = "Deniable-Rounds-Left-Out"
    assert collector.get("export").headers[header] == "2030-01-01, 2030-01-03, 2030-01-05"
    assert header not in collector.get("export", round="2030-01-04").raise_for_status().headers
    monkeypatch.setattr(export, "_MOST_NAMED", 2)
    assert collector.get("export").headers[header] == "..., 2030-01-03, 2030-01-05"


def test_rounds_are_exported_and_read_but_never_added(start, location, tmp_path):
    collector = start(repeated("manual"))
    for count in (3, 1, 2):
        collector.send(collector.new(count))
        collector.post("rounds")
    path = tmp_path / "export.parquet"
    path.write_bytes(collector.get("export").content)
    assert sorted(dn.read_reports(path).to_pandas()["round"]) == ["1", "1", "1", "3", "3"]
    path.write_bytes(collector.get("export", round="3").content)
    assert dn.read_reports(path)["sales"].origin.round == "3"
    assert refusal(collector.get("export", round="2")) == (409, "withheld")
    assert list_rounds(location) == ["1", "2", "3"]
    assert len(read_submissions(location)) == 6
    assert len(read_submissions(location, round="1")["sales"]) == 3
    with pytest.raises(dn.DeniableError, match="do not add"):
        read_submissions(location)["sales"]
    with pytest.raises(dn.DeniableError, match="do not add"):
        read_tallies(location)
    with pytest.raises(dn.DeniableError, match="no round '9'"):
        read_tallies(location, round="9")


@either_database
def test_retain_days_drops_old_submissions_and_keeps_their_tallies(start, clock, monkeypatch):
    monkeypatch.setattr(arrivals, "_CHANGED_AT_ONCE", 4)
    collector = start(repeated("daily", "retain_days = 2\ninvitations = true"))
    codes = collector.invite(10)
    clock("2030-01-01T08:00:00")
    collector.send(old := [collector.new(1, invitation=c, round="2030-01-01")[0] for c in codes])
    clock("2030-01-03T23:59:59")
    collector.send([collector.new(1, invitation=code)[0] for code in codes[:5]])
    assert not rounds.drop_expired(collector.database, collector.stored, time.time())
    clock("2030-01-04T00:00:00")
    with upkeep(collector.database, [collector.stored]):
        pass
    tables = schema.submissions, schema.redemptions, schema.pending
    assert [rows_in(collector, table) for table in tables] == [5, 5, 0]
    assert not rounds.drop_expired(collector.database, collector.stored, time.time())
    assert collector.holds(old, "2030-01-01")
    assert collector.get("results", round="2030-01-01").json()["respondents"] == 10
    assert refusal(collector.get("export", round="2030-01-01")) == (410, "round_closed")
    assert len(read_submissions(collector.service.location)) == 5

    # The ids are gone, so a longer window must not let a retry count again.
    lenient = start(toml('rounds = "daily"\nlate_days = 99', REPEATED))
    assert refusal(lenient.send(old)) == (410, "round_closed")


def test_a_round_that_is_dropped_during_its_export_is_not_given_in_part(start, clock, monkeypatch):
    monkeypatch.setattr(mixing, "_HEAP_BYTES", 80)
    collector = start(repeated("daily", "retain_days = 2"))
    clock("2030-01-01T08:00:00")
    collector.send(collector.new(10))
    steps = export.export_file(collector.database, collector.stored, None)
    next(steps)
    assert rounds.drop_expired(collector.database, collector.stored, time.time() + 9 * rounds.DAY)
    with pytest.raises(dn.DeniableError, match="round 2030-01-01 were dropped"):
        list(steps)


def test_the_kind_of_rounds_may_change_only_while_there_is_no_data(start):
    start(repeated("manual")).post("rounds")
    collector = start(repeated("daily"))
    assert len(sizes(collector)) == 1
    collector.send(collector.new(1))
    for text in (repeated("manual"), toml(questions=REPEATED)):
        with pytest.raises(dn.DeniableError, match="rounds was 'daily'"):
            start(text)
