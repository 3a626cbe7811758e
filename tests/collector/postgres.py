"""A private PostgreSQL server on a free loopback port."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    def __init__(self, programs, folder):
        self._programs, self._folder = programs, folder
        self._user = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(folder, "nobody")
            self._user = {"user": "nobody", "extra_groups": []}
        self.port = _free_port()
        options = ["--username=deniable", "--auth=trust", "--no-sync", "--locale=C", "-E", "UTF8"]
        assert self._run("initdb", *options).wait() == 0, self.log

    @property
    def log(self):
        return (self._folder / "log").read_text()

    def start(self):
        # The collector has to be durable even where the server's default is not.
        lax = ["-c", "synchronous_commit=off", "-c", "wal_writer_delay=10s"]
        lax += ["-c", "fsync=off"]  # That only matters if the whole machine stops.
        self._process = self._run("postgres", "-h", "127.0.0.1", "-p", self.port, "-k", "", *lax)
        self._wait_for(self._process, self._url)

    def crash(self):
        """Stop at once, with no checkpoint."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def execute(self, statement):
        psycopg = pytest.importorskip("psycopg")
        with psycopg.connect(self._url, autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self):
        """A URL that ends in the name of a new schema, which is quicker to make than a database."""
        name = f"test_{os.urandom(6).hex()}"
        self.execute(f"CREATE SCHEMA {name}")
        return f"{self._url}?options=-csearch_path%3D{name}"

    @property
    def _url(self):
        return f"postgresql://deniable@127.0.0.1:{self.port}/postgres"

    @contextmanager
    def pooled(self):
        """A new database behind PgBouncer, whose transactions take turns on two sessions."""
        program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
        if not program:
            pytest.skip("PgBouncer is not installed")
        name, port = f"test_{os.urandom(6).hex()}", _free_port()
        self.execute(f"CREATE DATABASE {name}")
        (self._folder / "users").write_text('"deniable" "hunter2@/?"\n')
        (self._folder / "pooler.ini").write_text(
            f"[databases]\n{name} = host=127.0.0.1 port={self.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = md5\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 2\n"
            "server_reset_query_always = 1\n"  # As if each transaction had a new session.
        )
        with open(self._folder / "log", "ab") as log:
            options = {"cwd": self._folder, "stdout": log, "stderr": log, **self._user}
            process = subprocess.Popen([program, "pooler.ini"], **options)
        try:
            url = f"postgresql://deniable:hunter2%40%2F%3F@127.0.0.1:{port}/{name}"
            self._wait_for(process, url)
            yield url
        finally:
            process.kill()
            process.wait()

    def _wait_for(self, process, url):
        psycopg = pytest.importorskip("psycopg")
        deadline = time.monotonic() + 120
        while True:
            try:
                return psycopg.connect(url).close()
            except psycopg.OperationalError:
                assert process.poll() is None, self.log
                assert time.monotonic() < deadline, self.log
                time.sleep(0.1)

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", self._folder / "data", *map(str, arguments)]
        with open(self._folder / "log", "ab") as log:
            return subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log, **self._user)


@contextmanager
def running_postgres():
    pytest.importorskip("psycopg")
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if not found:
        pytest.skip("PostgreSQL is not installed")
    # Not under pytest's own folder, which an unprivileged user cannot enter.
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(found).resolve().parent, Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.crash()


either_database = pytest.mark.parametrize("location", ["sqlite", "postgresql"], indirect=True)
