"""What differs between the databases: locks, settings, room, and how they are named."""

import socket
import sqlite3
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from collector.postgres import either_database
from collector.samples import toml
from sqlalchemy import event, make_url

import deniable as dn
from deniable.collector import schema
from deniable.collector.database import read_submissions, read_tallies
from deniable.collector.engines import base, open_database, sqlite
from deniable.collector.errors import StorageError
from deniable.system.connection_strings import without_secrets

WRITER = (
    "import sys\n"
    "from deniable.collector.engines import open_database\n"
    "with open_database(sys.argv[1]).writing():\n"
    "    print(flush=True); input()"
)


def test_no_checkpoint_runs_while_a_thread_or_a_process_writes(start, location):
    collector = start(toml())
    collector.send(batch := collector.new(5))
    before = Path(location).read_bytes()
    with collector.database.writing(), open_database(location) as other:
        assert not collector.database.forget_order()
        assert not other.forget_order()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WRITER, location], **pipes) as writer:
        writer.stdout.readline()
        assert not collector.database.forget_order()
        assert collector.holds(batch)  # A reader that closes makes none either.
        assert Path(location).read_bytes() == before
        writer.kill()
    assert collector.database.forget_order()
    assert Path(location).read_bytes() != before


def test_no_write_starts_before_another_commit_and_its_checkpoint_end(start, location, monkeypatch):
    database = start(toml()).database
    monkeypatch.setattr(sqlite, "LOCK_SECONDS", 0.01)
    with database.writing() as connection, open_database(location) as other:
        connection.commit()  # SQLite's own lock is free, as it is during an automatic checkpoint.
        with pytest.raises(StorageError, match="locked"), other.writing():
            pass


def test_every_connection_that_can_checkpoint_syncs_in_full(start, location, monkeypatch):
    start(toml())
    found = []

    class Watched(sqlite3.Connection):
        def close(self):
            if self.execute("PRAGMA journal_mode").fetchone() == ("wal",):
                names = ("fullfsync", "checkpoint_fullfsync", "synchronous")
                found.append([self.execute(f"PRAGMA {name}").fetchone()[0] for name in names])
            super().close()

    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *a, **k: connect(*a, factory=Watched, **k))
    with open_database(location) as database:
        with database.starting():
            pass
        database.forget_order()
    read_tallies(location)
    assert found == [[1, 1, 2]] * 4


@either_database
def test_polling_health_seldom_writes(start, monkeypatch):
    monkeypatch.setattr(base, "_TRIAL_SECONDS", 3600)
    database, statements = start(toml()).database, []
    event.listen(database._engine, "before_cursor_execute", lambda *a: statements.append(a[2]))
    assert all(database.has_room() for _ in range(20))
    assert sum("CREATE" in statement for statement in statements) <= 1


def test_postgresql_reads_a_page_without_sorting_a_table_that_it_takes_for_small(postgres):
    with open_database(postgres.new_database()) as database:
        with database.writing() as connection:
            schema.submissions.create(connection)
            connection.exec_driver_sql(
                "INSERT INTO submissions SELECT 1, decode(md5(n::text), 'hex'), 0, 'ab' "
                "FROM generate_series(1, 50000) n"
            )
        with database.reading() as connection:
            plan = connection.exec_driver_sql(
                "EXPLAIN SELECT record FROM submissions WHERE survey = 1 AND round IN (0) "
                "AND id > '' ORDER BY id LIMIT 1000"
            )
            assert "Sort" not in str(plan.all())


def test_health_follows_whether_postgresql_can_write(postgres, monkeypatch):
    monkeypatch.setattr(base, "_TRIAL_SECONDS", 0)
    with open_database(postgres.new_database()) as database:
        assert database.has_room()
        postgres.execute(
            "CREATE FUNCTION no_room() RETURNS event_trigger LANGUAGE plpgsql "
            "AS 'BEGIN RAISE disk_full; END'; "
            "CREATE EVENT TRIGGER no_room ON ddl_command_end WHEN TAG IN ('CREATE TABLE AS') "
            "EXECUTE FUNCTION no_room()"
        )
        try:
            assert not database.has_room()
        finally:
            postgres.execute("DROP FUNCTION no_room CASCADE")
        assert database.has_room()
        with database.reading() as connection:
            left = "SELECT count(*) FROM pg_class WHERE starts_with(relname, 'deniable_room')"
            assert connection.exec_driver_sql(left).scalar() == 0


class TestBehindPgBouncer:
    @pytest.fixture
    def location(self, postgres):
        with postgres.pooled() as url:
            yield url

    def test_every_transaction_has_its_settings(self, start, location):
        collector = start(toml())
        batches = [collector.new(3) for _ in range(24)]
        with ThreadPoolExecutor(4) as pool:
            assert {reply.status_code for reply in pool.map(collector.send, batches)} == {200}
        assert collector.holds([submission for batch in batches for submission in batch])
        assert len(read_submissions(location)) == 72
        assert collector.client.get("/healthz").status_code == 200
        show = "SELECT current_setting('synchronous_commit'), current_setting('lock_timeout')"
        for _ in range(8):  # Past the count at which the driver would prepare it.
            with collector.database.writing() as connection:
                assert connection.exec_driver_sql(show).one() == ("on", "20s")

    def test_each_way_to_give_the_password_connects(self, start, location):
        start(toml())
        port, name = make_url(location).port, make_url(location).database
        with socket.socket() as deaf:
            deaf.bind(("127.0.0.1", 0))
            down = deaf.getsockname()[1]
            for text in [
                f"host=127.0.0.1 port={port} dbname={name} user=deniable password=hunter2@/?",
                f"password = 'hunter2@/?' user=deniable host=127.0.0.1 port={port} dbname={name}",
                f"postgres://deniable:hunter2@/?@127.0.0.1:{port}/{name}",
                f"postgresql://127.0.0.1:{port}/{name}?user=deniable&password=hunter2@/?",
                f"postgresql://deniable:hunter2@/?@127.0.0.1:{down},127.0.0.1:{port}/{name}",
                f"postgresql+psycopg://deniable:hunter2%40/?@/{name}"
                f"?host=127.0.0.1:{down}&host=127.0.0.1:{port}",
            ]:
                assert len(dn.read_reports(text)) == 0
                assert "hunter2" not in without_secrets(text)
                with pytest.raises(dn.DeniableError, match="authentication failed"):
                    dn.read_reports(text.replace("hunter2", "hunter3"))


@pytest.mark.parametrize(
    "written",
    [
        "host=127.0.0.1 port={port} dbname=x password=hunter2",
        "host=127.0.0.1 port={port} password='a hunter2://b'",
        "host=127.0.0.1 port={port} password=a hunter2",
        "host=127.0.0.1 port={port} dbname= password=hunter2",
        "Host=127.0.0.1;Port={port};Password=hunter2",
        "postgresql://me:a@hunter2@127.0.0.1:{port}/x",
        "postgresql://me:hunter2/?#@hunter2@127.0.0.1:{port}/x",
        "postgresql://me:hunter2%zz@127.0.0.1:{port},127.0.0.1:{port}/x",
        "postgresql://127.0.0.1:{port}/x?password=a@hunter2",
        "postgresql://127.0.0.1:{port}/x?password=a&hunter2=b",
        "postgresql://127.0.0.1:{port}/x&password=hunter2",
        "postgresql://127.0.0.1:hunter2/x",
        "postgresql:/me:hunter2@127.0.0.1:{port}/x",
        " postgresql://me:hunter2@127.0.0.1:{port}/x",
        "jdbc:postgresql://127.0.0.1:{port}/x?password=hunter2",
        "mysql://me:hunter2@127.0.0.1:{port}/x",
        "me:hunter2@127.0.0.1:{port}/x",
    ],
)
def test_no_command_shows_a_password(deniable, folder, written):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        text = written.format(port=deaf.getsockname()[1])
        files = set(folder.iterdir())
        for arguments in [
            ["serve", "survey.toml", "--port", 0, f"--database={text}"],
            ["serve", "survey.toml", text],
            ["estimate", text],
            ["analyze", text, "--answer", "sales"],
            ["randomize", text, "--survey", "survey.toml", "-o", "reports.parquet"],
            ["describe", text],
            ["describe", "survey.toml", text],
            [text],
        ]:
            outcome = deniable(*arguments)
            assert outcome.status == 2, outcome.err
            assert "hunter2" not in "".join((outcome.out + outcome.err).replace("│", "").split())
        assert set(folder.iterdir()) == files
        with pytest.raises(dn.DeniableError) as caught:
            dn.estimate(text)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_a_file_that_is_named_like_a_connection_string_still_opens(start, location, monkeypatch):
    collector = start(toml())
    collector.send(collector.new(2))
    monkeypatch.chdir(Path(location).parent)
    name = "host=127.0.0.1 port=none password=hunter2"
    with collector.database.reading() as connection:
        connection.commit()
        connection.exec_driver_sql(f"VACUUM INTO '{name}'")
    assert len(dn.read_reports(name)) == 2
    assert "hunter2" not in open_database(name).name
