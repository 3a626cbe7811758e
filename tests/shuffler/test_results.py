"""The collector's results, where some of a batch's reports did not open."""

import time
from contextlib import nullcontext

import pytest
from shuffler.pair import CROWD, DAILY, PATH, sealed, submission, toml
from shuffler.test_release import DAY, day

import deniable as dn

STATED = {"epsilon": 2, "delta": 1e-6, "crowd": CROWD}


def send(both, spoilt, **more):
    """The first few reports for `a` were sealed for another question."""
    made = [submission(both.survey, code, **more) for code in range(CROWD)]
    for each in made[:spoilt]:
        each["reports"]["a"] = sealed(both.survey, "b", 0, more.get("round"))
    both.post(*made).raise_for_status()


@pytest.mark.parametrize(("spoilt", "crowd"), [(2, CROWD - 2), (CROWD, CROWD)])
def test_the_collector_and_its_database_give_the_same(pair, spoilt, crowd):
    both = pair()
    before = both.collector.get(f"{PATH}/results").json()
    assert (before["shuffled"], before["respondents"]) == (STATED, 0)
    send(both, spoilt)
    both.close()
    both.finish()
    served = both.collector.get(f"{PATH}/results").json()
    assert (served["shuffled"]["crowd"], served["respondents"]) == (crowd, CROWD)
    assert (served["shuffled"]["epsilon"] > 2) == (crowd < CROWD)
    assert served["questions"].get("a", {"n": 0})["n"] == CROWD - spoilt
    with pytest.warns(match="no reports") if spoilt == CROWD else nullcontext():
        stored = dn.estimate(both.collectors).to_dict()
    assert (stored["shuffled"], stored["questions"]) == (served["shuffled"], served["questions"])
    refused = both.collector.get(f"{PATH}/results", params={"by": "b"})
    assert "comparing groups takes tables" in refused.json()["error"]["message"]


def test_a_trend_keeps_a_question_of_which_nothing_opened_in_the_latest_round(pair):
    both = pair(toml(DAILY))
    send(both, 0, round=day(-1))
    send(both, CROWD, round=day(0))
    both.finish(time.time() + 3 * DAY)
    stored = dn.estimate(both.collectors, by="round").to_dict()["questions"]
    served = both.collector.get(f"{PATH}/results", params={"by": "round"}).json()["questions"]
    assert [*stored["a"]["groups"]] == [day(-1)]
    assert stored["a"]["estimates"] == served["a"]["estimates"]
    assert f"Round {day(-1)}." in stored["a"]["notes"]
    assert f"Round {day(0)}." in stored["b"]["notes"]


def test_each_round_has_its_own_crowd_and_a_trend_the_smallest(pair):
    both = pair(toml(DAILY))
    send(both, 2, round=day(-1))
    send(both, 0, round=day(0))
    both.finish(time.time() + 3 * DAY)

    def get(route, **query):
        return both.collector.get(f"{PATH}/{route}", params=query).raise_for_status().json()

    assert [each["shuffled"]["crowd"] for each in get("series")["rounds"]] == [CROWD - 2, CROWD]
    assert get("results")["shuffled"] == STATED
    for document in (
        get("results", by="round"),
        get("compare", by="round", first=day(-1), second=day(0)),
        dn.estimate(both.collectors, by="round").to_dict(),
    ):
        assert document["shuffled"]["crowd"] == CROWD - 2
