"""What is released, when, and what is left afterwards."""

import base64
import datetime
import json
import time
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest
from collector.postgres import either_database
from collector.running import SHUFFLER_TOKEN
from scipy.stats import chisquare
from shuffler.pair import CROWD, DAILY, PATH, rows, sealed, submission, toml, verdict
from sqlalchemy import Connection

import deniable as dn
from deniable.collector import arrivals, mixing, schema
from deniable.collector.opening import opened
from deniable.device.sealing import binding
from deniable.shuffler import freezing

EVERYONE = {unit: list(range(CROWD)) for unit in "ab"}
SHARED = {"Authorization": f"Bearer {SHUFFLER_TOKEN}"}
DAY = 86_400


def day(offset):
    return str(datetime.datetime.now(datetime.UTC).date() + datetime.timedelta(offset))


def piles(both):
    """The codes in the order in which the collector met them."""
    with both.at_collector.reading() as connection:
        key = both.stored.private_key(connection)
    found = {}
    for part in map(json.loads, both.sent):
        data, width = base64.b64decode(part["reports"]), both.survey.sent_bytes(part["unit"])
        each = [data[start : start + width] for start in range(0, len(data), width)]
        info = binding(part["fingerprint"], part["unit"], part["round"])
        found.setdefault(part["unit"], []).extend(b"".join(opened(key, info, each)))
    return found


@either_database
def test_a_release_needs_the_crowd_happens_once_and_leaves_only_counts(pair):
    both = pair()
    assert verdict(both.close()) == (409, "crowd_too_small")
    made = both.fill(CROWD - 1)
    assert verdict(both.close()) == (409, "crowd_too_small")
    both.finish()
    assert (both.sent, both.batches()) == ([], ["collecting"])
    both.post(submission(both.survey, CROWD - 1)).raise_for_status()
    assert both.close().json() == {"closed": True, "delivered": False}
    assert verdict(both.post(submission(both.survey, 0))) == (410, "survey_closed")
    both.finish()
    assert (both.counted(), both.batches()) == (EVERYONE, ["delivered"])
    assert verdict(both.close()) == verdict(both.close(discard=True)) == (409, "already_released")
    assert both.post(made[0]).json() == {"accepted": 0, "duplicates": 1}
    progress = both.collector.get(f"{PATH}/progress").json()
    assert (progress["closed"], progress["respondents"], progress["skipped"]) == (True, CROWD, 0)

    def used(database):
        return {name for name, table in schema.metadata.tables.items() if rows(database, table)}

    assert used(both.at_collector) == {"surveys", "private_keys", "rounds", "batches", "tallies"}
    assert used(both.at_shuffler) == {"secrets", "surveys", "rounds", "batches", "submissions"}
    assert {row.record for row in rows(both.at_shuffler, schema.submissions)} == {b""}


def test_each_pile_has_its_own_order_whatever_the_size_of_heaps_and_parts(pair, monkeypatch):
    monkeypatch.setattr(mixing, "_HEAP_BYTES", 8000)
    monkeypatch.setattr(freezing, "_PART_REPORTS", 30)
    monkeypatch.setattr(arrivals, "_LARGE_BATCH", 10)
    both = pair()
    both.fill(200)
    stored = sorted(rows(both.at_shuffler, schema.arrivals), key=lambda row: row.id)
    both.close()
    both.finish()
    found = piles(both)
    assert sorted(found["a"]) == sorted(found["b"]) == list(range(200))
    sent = b"".join(base64.b64decode(json.loads(part)["reports"]) for part in both.sent)
    by_id = sorted(range(200), key=lambda place: sent.index(stored[place].record[:65]))
    # Two independent orders agree in 13 places or more with a chance below 1e-10.
    for one, other in [(found["a"], found["b"]), (found["a"], range(200)), (by_id, range(200))]:
        assert sum(x == y for x, y in zip(one, other, strict=True)) < 13


def test_mixing_gives_every_order_the_same_chance(monkeypatch):
    monkeypatch.setattr(mixing, "_HEAP_BYTES", 60)  # Two heaps.
    three = np.arange(3, dtype="u1").reshape(3, 1)
    orders = Counter(
        b"".join(block.tobytes() for block in mixing.mixed([three], 3, 1) if block is not None)
        for _ in range(900)
    )
    assert len(orders) == 6
    assert chisquare(list(orders.values())).pvalue > 1e-9


def test_the_collector_counts_a_resent_batch_once_and_refuses_another(pair):
    both = pair()
    both.fill()
    both.close()
    both.finish()
    parts = list(map(json.loads, both.sent))

    def send(part, headers=SHARED):
        return both.collector.post(f"{PATH}/batches", json=part, headers=headers)

    assert [send(part).json()["counted"] for part in parts] == [True, True]
    assert verdict(send(parts[0] | {"batch": "other"})) == (409, "already_released")
    assert verdict(send(parts[0] | {"submissions": CROWD - 1})) == (409, "crowd_too_small")
    assert verdict(send(parts[0], headers={})) == (401, "unauthorized")  # The curator's token.
    for odd in ({"unit": "c"}, {"number": 2}, {"round": "1"}, {"batch": "\0"}):
        assert verdict(send(parts[0] | odd)) == (422, "invalid_request")
    assert both.counted() == EVERYONE


def test_a_batch_whose_piles_differ_in_size_is_not_counted(pair):
    both = pair()
    part = {"fingerprint": both.survey.fingerprint, "public_key": both.survey.public_key}
    part |= {"round": None, "batch": "x", "submissions": CROWD, "parts": 1, "closed": True}
    part |= {"number": 0, "unit": "a", "reports": sealed(both.survey, "a", 1)}
    reply = both.collector.post(f"{PATH}/batches", json=part, headers=SHARED)
    assert verdict(reply) == (422, "invalid_request")
    assert both.counted() == {"a": [], "b": []}


def test_a_report_that_was_moved_or_is_impossible_is_skipped_and_counted(pair):
    both = pair(toml(DAILY))
    survey, today = both.survey, day(0)
    both.fill(round=today)
    crossed = {"a": sealed(survey, "b", 1, today), "b": sealed(survey, "a", 1, today)}
    both.post(
        submission(survey, 1, round=today) | {"reports": crossed},
        submission(survey, 1, round=day(-1)) | {"round": today},
        submission(survey, 200, round=today),
    ).raise_for_status()
    both.close()
    both.finish()
    assert both.counted(today) == EVERYONE
    assert both.collector.get(f"{PATH}/progress").json()["skipped"] == 6


def test_a_calendar_round_is_released_or_discarded_when_it_stops_taking_reports(pair):
    both = pair(toml(DAILY + "\nretain_days = 1"))
    yesterday, today = day(-1), day(0)
    both.fill(round=yesterday)
    both.fill(CROWD - 1, round=today)
    both.finish()
    assert both.batches() == ["collecting", "collecting"]
    both.finish(time.time() + DAY)
    assert both.batches() == ["delivered", "collecting"]
    late = submission(both.survey, 0, round=yesterday)
    assert verdict(both.post(late)) == (410, "round_closed")  # Although the clock is back.
    both.finish(time.time() + 2 * DAY)
    assert both.batches() == ["delivered", "discarded"]
    assert (both.counted(yesterday), both.counted(today)) == (EVERYONE, {"a": [], "b": []})
    assert rows(both.at_shuffler, schema.submissions) == rows(both.at_shuffler, schema.encs) == []
    assert both.collector.get(PATH).json()["closed"] is False


def test_each_edition_needs_its_own_crowd_and_only_discard_erases(pair):
    both = pair(toml(), toml("edition = 2", categories=100))
    both.fill(survey=both.stored.editions[1])
    both.fill(CROWD - 1)
    assert verdict(both.close()) == (409, "crowd_too_small")
    assert both.close(discard=True).status_code == 200
    both.finish()
    assert both.batches() == ["delivered", "discarded"]
    assert (both.counted(), both.counted(edition=2)) == (EVERYONE, {"a": [], "b": []})


def test_the_operator_may_ask_for_a_larger_crowd(pair):
    both = pair(min_respondents=CROWD + 1)
    both.fill()
    assert verdict(both.close()) == (409, "crowd_too_small")


def test_a_batch_waits_for_a_collector_that_is_away_or_has_lost_its_key(pair, tmp_path):
    both = pair()
    both.fill()
    both.close()
    first, both.collector = both.collectors, None
    both.finish()
    assert both.batches("problem") == ["The collector cannot be reached."]
    both.collectors = str(tmp_path / "afresh.db")
    both.start_collector(toml())
    both.finish()
    assert "wrong_key" in both.batches("problem")[0]
    both.collectors = first
    both.start_collector(toml())
    both.finish()
    assert (both.counted(), both.batches("problem")) == (EVERYONE, [None])


class Killed(BaseException):
    pass


def test_dying_at_any_commit_of_a_release_loses_and_doubles_nothing(pair, monkeypatch):
    """Each party dies once just before, and once just after, each of its writes."""
    monkeypatch.setattr(freezing, "_PART_REPORTS", 4)
    both = pair()
    both.fill()
    both.close()
    commit, deaths = Connection.commit, []
    left = [0]

    def dying(connection):
        driver = connection.connection.driver_connection
        if driver.total_changes == connection.info.get("changes", 0):
            return commit(connection)
        connection.info["changes"] = driver.total_changes
        left[0] -= 1
        if left[0] == 0:
            raise death(connection)
        commit(connection)
        left[0] -= 1
        if left[0] == 0:
            raise death(connection)
        return None

    def death(connection):
        deaths.append("shuffler" if "shuffler" in connection.engine.url.database[-12:] else "other")
        return Killed() if deaths[-1] == "shuffler" else OSError()

    monkeypatch.setattr(Connection, "commit", dying)
    allowance, seen = 0, None
    while (batch := rows(both.at_shuffler, schema.batches)[0]).state != "delivered":
        reached = batch.state, len(rows(both.at_collector, schema.parts))
        allowance, seen = allowance + 1 if reached == seen else 1, reached
        left[0] = allowance
        with suppress(Killed):
            both.finish()
        assert both.counted() in (EVERYONE, {"a": [], "b": []})
    assert both.counted() == EVERYONE
    assert min(Counter(deaths)[party] for party in ("shuffler", "other")) >= 8
    by_number = {(part["number"], part["reports"]) for part in map(json.loads, both.sent)}
    assert len(by_number) == 4  # However often a part was sent, it was the same.
    assert rows(both.at_shuffler, schema.parts) == rows(both.at_collector, schema.parts) == []


def test_the_collectors_database_gives_results_and_no_submissions(pair):
    both = pair()
    both.fill()
    both.close()
    both.finish()
    assert dn.estimate(both.collectors)["a"].n == CROWD
    assert verdict(both.collector.get(f"{PATH}/export")) == (409, "withheld")
    with pytest.raises(dn.DeniableError, match="no link between questions"):
        dn.read_reports(both.collectors)
    with pytest.raises(dn.DeniableError, match="shuffler's database"):
        dn.estimate(both.shufflers)
