"""What each of the two refuses to start with."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from shuffler.pair import CROWD, PATH, toml

import deniable as dn
from deniable.collector.opening import new_key
from deniable.device.canonical import fingerprint_of
from deniable.device.link import parse_link


def refused(start, message):
    with pytest.raises(dn.DeniableError, match=message):
        start()


def test_a_swapped_key_is_refused(pair):
    both = pair()
    both.tamper = lambda document: document | {"public_key": new_key()[1]}
    refused(both.start_shuffler, "key is not the one that was pinned")


def test_a_false_central_epsilon_is_refused_although_its_fingerprint_fits(pair):
    both = pair()
    meaning = both.survey.meaning()
    lie = {"shuffler": meaning["shuffler"] | {"epsilon": "19/10"}}
    both.tamper = lambda document: document | lie | {"fingerprint": fingerprint_of(meaning | lie)}
    refused(both.start_shuffler, "states a central epsilon of 1.9")


def test_the_curator_can_reword_and_add_an_edition_and_no_more(pair, tmp_path):
    both = pair(toml(invitations="true"))
    both.start_collector(toml())
    refused(both.start_shuffler, "invitations is False against True")
    refused(lambda: both.start_collector(toml("edition = 2", crowd=5)), r"when \[shuffler\] was")
    both.start_collector(toml('edition = 2\ntitle = "New"', invitations="true", categories=9))
    both.start_shuffler()
    assert (list(both.stored.editions), both.shuffler.get(PATH).json()["title"]) == ([1, 2], "New")
    key, both.collectors = both.survey.public_key, str(tmp_path / "afresh.db")
    both.tamper = lambda document: document | {"public_key": key}
    both.start_collector(toml(invitations="true", categories=7))
    refused(both.start_shuffler, "pinned .*categories")
    both.collectors = str(tmp_path / "third.db")
    both.start_collector(toml("edition = 3", crowd=2, invitations="true"))
    refused(both.start_shuffler, f"crowd is 2 against {CROWD}")


def test_a_pinned_survey_is_served_while_the_collector_is_away(pair, tmp_path):
    both = pair()
    both.collector = None
    both.start_shuffler()
    first, again = both.notes
    assert "first start" in first
    assert "as it was pinned" in again
    both.fill()
    both.shufflers = str(tmp_path / "afresh.db")
    refused(both.start_shuffler, "could not be fetched")


def test_a_released_survey_is_not_shuffled_afresh(pair, tmp_path):
    both = pair()
    both.fill()
    both.close()
    both.finish()
    both.start_shuffler()
    both.shufflers = str(tmp_path / "afresh.db")
    refused(both.start_shuffler, "already been released")


def test_the_two_never_share_a_database(pair):
    both = pair()
    both.collectors, both.shufflers = both.shufflers, both.collectors
    refused(both.start_shuffler, "This is a collector's database")
    refused(lambda: both.start_collector(toml()), "This is a shuffler's database")


def test_links_and_the_shared_token_are_checked(pair):
    both = pair()
    good = both.upstream
    refused(lambda: both.start_shuffler(public_url="http://shuffler.test"), "over https")
    both.upstream = replace(good, link=parse_link("http://collector.test/s/work"))
    refused(both.start_shuffler, "must start with https")
    both.upstream = replace(good, token="another")
    refused(both.start_shuffler, "refuses DENIABLE_SHUFFLER_TOKEN")
    both.upstream, both.collector = good, both.shuffler
    refused(both.start_shuffler, "not a collector's link")


def test_a_survey_without_a_shuffler_is_refused(pair):
    local = 'id = "work"\nepsilon = 1\n[questions.a]\ntype = "yes-no"'
    refused(lambda: pair(local), r"has no \[shuffler\]")


@pytest.mark.parametrize("command", [("serve", "survey.toml"), ("shuffle", "http://localhost/s/x")])
def test_the_shared_token_is_needed_and_is_neither_ones_own(deniable, folder, monkeypatch, command):
    Path("survey.toml").write_text(toml())
    monkeypatch.delenv("DENIABLE_SHUFFLER_TOKEN", raising=False)
    assert "needs DENIABLE_SHUFFLER_TOKEN" in deniable(*command, "--port", 0).err
    for name in ("DENIABLE_TOKEN", "DENIABLE_SHUFFLER_TOKEN"):
        monkeypatch.setenv(name, "the-same")
    assert "must differ" in deniable(*command, "--port", 0).err
    assert list(folder.glob("*.db")) == []


def test_version_3_databases_open_and_finish_a_release(pair, tmp_path):
    """The samples were taken after the collector had the first of two parts."""
    samples = Path(__file__).parents[1] / "fixtures" / "collector"
    for sample, name in [("version-3", "deniable.db"), ("version-3-shuffler", "shuffler.db")]:
        with closing(sqlite3.connect(tmp_path / name)) as connection:
            connection.executescript((samples / f"{sample}.sql").read_text())
    both = pair()
    assert both.batches() == ["sending"]
    both.finish()
    assert both.counted() == {unit: list(range(CROWD)) for unit in "ab"}
