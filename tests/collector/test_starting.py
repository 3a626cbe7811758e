import os
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
import segno
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from collector import version_1
from collector.postgres import either_database
from collector.running import TOKEN
from collector.samples import QUESTIONS, load, toml
from sqlalchemy import insert, select

import deniable as dn
from deniable.collector import addresses, schema, workers
from deniable.collector.credentials import hashed
from deniable.collector.database import read_submissions, read_tallies
from deniable.collector.engines import open_database
from deniable.collector.errors import StorageError
from deniable.collector.server import qr_code
from deniable.survey import question_types

FIXTURES = Path(__file__).parents[1] / "fixtures" / "collector"


@pytest.fixture
def serve(deniable, tmp_path, monkeypatch):
    """`deniable serve` up to the moment at which it would take requests."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DENIABLE_TOKEN", raising=False)
    monkeypatch.delenv("DENIABLE_DATABASE", raising=False)
    Path("survey.toml").write_text(toml())

    def serving(*options):
        services = []
        monkeypatch.setattr(workers, "run", lambda _, service, *rest: services.append(service))
        outcome = deniable("serve", "survey.toml", "--port", 0, *options)
        outcome.service = services[0] if services else None
        return outcome

    return serving


def test_the_token_is_shown_once_and_setting_one_retires_it(serve, monkeypatch):
    first = serve("--public-url", "https://survey.test/ask/")
    for link in ("/s/work\n", "/s/work?shared=1\n", "/s/work/results#token="):
        assert f"https://survey.test/ask{link}" in first.out
    assert qr_code("https://survey.test/ask/s/work", False)[5] in first.out
    token = first.out.partition("#token=")[2].strip()
    assert first.service.token_hash == hashed(token)
    assert token.encode() not in Path("deniable.db").read_bytes()
    assert Path("deniable.db").stat().st_mode & 0o077 == 0

    second = serve("--min-respondents", 3)
    assert "http://127.0.0.1:" in second.out
    assert "#token" not in second.out
    assert "set DENIABLE_TOKEN" in second.err
    assert second.service.token_hash == hashed(token)
    assert second.service.surveys["work"].settings.min_respondents == 3

    monkeypatch.setenv("DENIABLE_TOKEN", TOKEN)
    third = serve()
    assert third.service.token_hash == hashed(TOKEN)
    assert TOKEN not in third.out + third.err
    monkeypatch.delenv("DENIABLE_TOKEN")
    assert serve().out.partition("#token=")[2].strip() not in ("", token)


def test_a_survey_by_invitation_has_no_link_to_hand_out(serve):
    Path("survey.toml").write_text("invitations = true\n" + toml())
    out = serve().out
    assert "/s/work\n" not in out
    assert "By invitation only" in out
    assert "/s/work/results#token=" in out


def test_the_qr_code_draws_every_module():
    link = "https://survey.test/s/work"
    lines = qr_code(link, False)
    rows = [[int(cell in dark) for cell in line] for line in lines for dark in ("▀█", "▄█")]
    assert rows[:-1] == [list(row) for row in segno.make_qr(link).matrix_iter(border=4)]


def test_each_failure_to_start_names_its_cause(serve, monkeypatch):
    with closing(sqlite3.connect("theirs.db")) as connection:
        connection.execute("CREATE TABLE customers (name)")
    theirs = Path("theirs.db").read_bytes()
    with socket.create_server(("127.0.0.1", 0)) as taken, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        nowhere = f"postgresql://me:hunter2@127.0.0.1:{deaf.getsockname()[1]}/db?password=hunter2"
        for options, words in [
            (["--port", taken.getsockname()[1]], "another program is using that port"),
            (["survey.toml"], "both have the id 'work'"),
            (["absent.toml"], "Cannot read absent.toml"),
            (["--database", nowhere], "Check that PostgreSQL is running"),
            (["--database", "postgresql://me:hunter2@host:port/db"], "URL cannot be read"),
            (["--database", "mysql://me:hunter2@host/db"], "postgresql:// URL"),
            (["--database", "absent/deniable.db"], "No such file or directory"),
            (["--database", "survey.toml"], "not a database"),
            (["--database", "theirs.db"], "another program's database"),
            (["--public-url", "survey.test"], "--public-url must be"),
            (["--allow-origin", "https://news.test/page"], "no path"),
        ]:
            outcome = serve(*options)
            assert (outcome.status, outcome.out) == (2, ""), outcome.err
            assert words in outcome.err
            assert "hunter2" not in outcome.err
    for module, extra, options in [
        ("psycopg", "postgres", ["--database", nowhere]),
        ("uvicorn", "server", []),
    ]:
        monkeypatch.setitem(sys.modules, module, None)
        assert f'pip install ".[{extra}]"' in serve(*options).err
    assert Path("theirs.db").read_bytes() == theirs
    assert not Path("deniable.db").exists()


def test_several_workers_are_refused_on_windows(monkeypatch):
    monkeypatch.setattr(workers, "sys", SimpleNamespace(platform="win32"))
    workers.check_workers(1)
    with pytest.raises(dn.DeniableError, match="Leave out --workers"):
        workers.check_workers(2)


def test_replies_are_not_held_back_whatever_the_event_loop():
    with (
        addresses.listen("127.0.0.1", 0) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as accepted,
    ):
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


@either_database
def test_a_newer_database_is_refused(start, location):
    with start(toml()).database.writing() as connection:
        connection.exec_driver_sql(f"UPDATE {schema.VERSION_TABLE} SET version_num = '999'")
    for use in (lambda: start(toml()), lambda: read_tallies(location)):
        with pytest.raises(dn.DeniableError, match=r"version 999.*Upgrade Deniable"):
            use()


def test_rewording_and_reordering_are_fine_and_other_changes_are_named(start):
    first = start(toml())
    first.send(batch := first.new(30))
    sales, job = QUESTIONS.split("\n\n")
    second = start(toml('title = "<b>Work</b>"', job + sales.replace("Is your", "Was your")))
    served = second.client.get(second.path).json()
    assert (served["title"], served["fingerprint"]) == ("<b>Work</b>", first.survey.fingerprint)
    assert served["questions"][1]["text"] == "Was your occupation Sales?"
    assert second.holds(batch)
    for old, new, named in [
        ("1.1", "1.2", r"sales\.mechanism\.p"),
        ('"j"', '"z"', "'j' against 'z'"),
    ]:
        with pytest.raises(dn.DeniableError, match=named):
            start(toml(id="added"), toml().replace(old, new))
    assert read_tallies(first.service.location)[0].title == "<b>Work</b>"  # Still the only survey.


def test_the_stored_resolution_of_an_unchanged_survey_wins(start, tmp_path, monkeypatch):
    text = toml(questions="[questions.job]\ncategories = 50\nepsilon = 1")
    before = start(text).survey
    named = question_types.named
    monkeypatch.setattr(question_types, "named", lambda _, *a, **k: named("unary", *a, **k))
    assert load(tmp_path, text).fingerprint != before.fingerprint
    assert start(text).survey.fingerprint == before.fingerprint


@either_database
def test_collectors_that_start_together_migrate_once(location, tmp_path):
    script = (
        "import sys, alembic.command, psycopg, deniable\n"
        "from deniable.collector.server import prepare\n"
        "survey = deniable.Survey.load(sys.argv[1])\n"
        "print(flush=True); input()\n"
        "service, token = prepare([survey], sys.argv[2], public_url='http://localhost')\n"
        "print(service.surveys['work'].source, service.token_hash.hex())"
    )
    (path := tmp_path / "survey.toml").write_text(toml())
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    racers = [
        subprocess.Popen([sys.executable, "-c", script, path, location], **pipes) for _ in "ab"
    ]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        racer.stdin.write(b"\n")
    assert len({racer.communicate()[0] for racer in racers}) == 1
    assert [racer.returncode for racer in racers] == [0, 0]


@either_database
@pytest.mark.parametrize("age", ["new", "version 1"])
def test_the_migrations_make_the_schema_and_it_enforces_the_promises(start, location, age):
    if age == "version 1":
        with open_database(location) as database, database._exclusive() as connection:
            version_1.create(connection)
    collector = start(toml("invitations = true"))
    collector.send(collector.new(1, invitation=collector.invite(1)[0]))
    with collector.database.reading() as connection:
        context = MigrationContext.configure(
            connection, opts={"version_table": schema.VERSION_TABLE}
        )
        assert compare_metadata(context, schema.metadata) == []
        submission = connection.execute(select(schema.submissions)).one()._asdict()
        redemption = connection.execute(select(schema.redemptions)).one()._asdict()
    for table, row in [
        (schema.submissions, submission),
        (schema.submissions, submission | {"id": b"short"}),
        (schema.redemptions, redemption),
        (schema.redemptions, redemption | {"hash": os.urandom(32)}),
    ]:
        with pytest.raises(StorageError), collector.database.writing() as connection:
            connection.execute(insert(table), row)


def test_reading_names_the_survey_to_choose_and_creates_nothing(start, location, tmp_path):
    with pytest.raises(dn.DeniableError, match="Cannot use the database"):
        read_tallies(location)
    assert not list(tmp_path.iterdir())
    start(toml(), toml(id="other"))
    with pytest.raises(dn.DeniableError, match="'other', 'work'"):
        read_tallies(location)
    with pytest.raises(dn.DeniableError, match="Did you mean 'work'"):
        read_submissions(location, "wrok")
    assert len(read_submissions(location, "work")) == 0


def test_a_version_1_database_opens_and_takes_more(start, location):
    with closing(sqlite3.connect(location)) as connection:
        connection.executescript((FIXTURES / "version-1.sql").read_text())
    survey, tallies = read_tallies(location)
    assert (tallies["sales"].n, tallies["sales"].counts.tolist()) == (3, [1, 2])
    assert tallies["job"].counts.tolist() == [2, 1, 0, 0, 0, 0, 0, 0, 0, 1]
    assert sorted(read_submissions(location)["sales"].decode()) == [False, True, True]
    collector = start(toml("invitations = true"))
    assert collector.survey.fingerprint == survey.fingerprint
    again = collector.new(1, id="0" * 31 + "1")
    fresh = collector.new(1, invitation="code-3")
    assert collector.send(again + fresh).json() == {"accepted": 1, "duplicates": 1}
    assert collector.send(collector.new(1, invitation="code-0")).status_code == 403


def test_editions_are_served_together_with_a_warning_for_each_that_a_client_refuses(serve):
    assert "would refuse" not in serve().err
    plain = "[questions.os]\ncategories = 3\nprotect = false\n"
    for edition, more in [(2, ""), (3, plain)]:
        Path(f"{edition}.toml").write_text(f"edition = {edition}\n{toml()}\n{more}")
    outcome = serve("3.toml", "2.toml")
    assert list(outcome.service.surveys["work"].editions) == [1, 2, 3]
    said = " ".join(outcome.err.split())
    assert said.count("would refuse") == 1
    assert "work, edition 3: Warning" in said
    assert "allow_unprotected=['os']" in said
    assert "still shows" not in said
    said = " ".join(serve("2.toml").err.split())
    assert said.count("still shows") == 1
    assert "this is edition 2 of 'work', but the link still shows edition 3" in said
