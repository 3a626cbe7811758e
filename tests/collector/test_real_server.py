"""Real processes, real sockets and real failures."""

import base64
import csv
import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import httpx
import psutil
import pytest
from collector.postgres import either_database
from collector.running import running
from collector.samples import as_submissions, load, refusal, submissions, tallies_of, toml, upload
from sqlalchemy import select

from deniable.collector import schema
from deniable.collector.database import read_submissions, read_tallies
from deniable.collector.engines import open_database

UNAVAILABLE = 503, "database_unavailable"


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def load_until_broken(server, survey, break_it):
    """Submit from several threads and call `break_it` meanwhile. Return (acknowledged, not)."""
    acknowledged, unsure = [], []
    deadline = time.monotonic() + 90

    def sender(size):
        while time.monotonic() < deadline:
            batch = submissions(survey, size)
            try:
                upload(server.public, survey, batch).raise_for_status()
            except httpx.HTTPError:
                return unsure.append(batch)
            acknowledged.append(batch)
        raise AssertionError("Nothing broke.")

    def folding():
        with open_database(server.database, read_only=True) as database, database.reading() as read:
            return read.scalar(select(schema.tallies.c.n))

    with ThreadPoolExecutor(5) as pool:
        senders = pool.map(sender, [1, 1, 1, 7, 100])
        try:
            wait_until(lambda: len(acknowledged) > 50 and folding())
        finally:
            break_it()
        list(senders)
    return acknowledged, unsure


def assert_each_counts_once(server, survey, acknowledged, unsure):
    safe = [submission for batch in acknowledged for submission in batch]
    for start in range(0, len(safe), 10_000):
        assert upload(server.public, survey, safe[start : start + 10_000]).json()["accepted"] == 0
    for batch in unsure:
        assert upload(server.public, survey, batch).json()["accepted"] in (0, len(batch))
    everyone = safe + [submission for batch in unsure for submission in batch]
    assert read_tallies(server.database)[1] == tallies_of(survey, everyone)
    assert len(read_submissions(server.database)) == len(everyone)
    return len(everyone)


@either_database
def test_after_sigkill_under_load_every_acknowledged_submission_counts_once(tmp_path, location):
    survey = load(tmp_path, toml())
    with running(tmp_path, toml(), database=location, options=["--workers", 2]) as server:
        workers = psutil.Process(server.process.pid).children()

        def kill_everything():
            for process in [*workers, server.process]:
                process.kill()

        acknowledged, unsure = load_until_broken(server, survey, kill_everything)
    with running(tmp_path, toml(), database=location, port=server.port) as server:
        count = assert_each_counts_once(server, survey, acknowledged, unsure)
        assert server.curator.get("/v1/surveys/work/results").json()["respondents"] == count


def test_workers_share_metrics_are_replaced_and_end_with_their_parent(tmp_path):
    with running(tmp_path, toml(), options=["--workers", 2]) as server:
        parent = psutil.Process(server.process.pid)

        def workers():
            return [child for child in parent.children() if "spawn_main" in str(child.cmdline())]

        server.public.headers["Connection"] = "close"
        server.public.get("/healthz")
        first, second = workers()
        for resting in (first, second):  # So the other one has to take the request.
            resting.suspend()
            try:
                assert server.public.get("/nothing").status_code == 404
            finally:
                resting.resume()
        first.kill()
        wait_until(lambda: "Starting another" in server.err and first not in parent.children())
        wait_until(lambda: len(workers()) == 2)
        assert '{code="not_found"} 2\n' in server.public.get("/metrics").text
        proxied = {"X-Forwarded-For": "192.0.2.1"}  # Only a header: the request stays on loopback.
        assert server.public.get("/metrics", headers=proxied).status_code == 401
        assert server.curator.get("/metrics", headers=proxied).status_code == 200
        server.kill()

        def port_is_free():
            with suppress(OSError), socket.create_server(("127.0.0.1", server.port)):
                return True

        wait_until(port_is_free)


def test_a_crashed_postgresql_gives_503_and_loses_nothing(tmp_path, postgres):
    survey, location = load(tmp_path, toml()), postgres.new_database()
    with running(tmp_path, toml(), database=location) as server:
        try:
            acknowledged, unsure = load_until_broken(server, survey, postgres.crash)
            assert refusal(upload(server.public, survey, unsure[0])) == UNAVAILABLE
            assert refusal(server.public.get("/healthz")) == UNAVAILABLE
        finally:
            postgres.start()
        assert_each_counts_once(server, survey, acknowledged, unsure)
        assert server.public.get("/healthz").status_code == 200
        postgres.execute(f"DROP TABLE {location.rpartition('%3D')[2]}.surveys CASCADE")
        assert refusal(upload(server.public, survey, submissions(survey, 1))) == UNAVAILABLE


def test_a_full_disk_gives_503_and_collection_resumes_when_there_is_room(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    # A small file system that only the collector's process can see.
    script = 'mount -t tmpfs -o size=9m tmpfs "$0" && head -c 8M /dev/zero >"$0/x" && exec "$@"'
    launcher = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, disk]
    if not shutil.which("unshare") or subprocess.run([*launcher, "true"]).returncode:
        pytest.skip("This system does not let a process mount a private file system")
    survey, acknowledged = load(tmp_path, toml()), []
    with running(tmp_path, toml(), database=disk / "deniable.db", launcher=launcher) as server:
        filler = Path(f"/proc/{server.process.pid}/root{disk}/y")
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(2 << 20))
        assert refusal(server.public.get("/healthz")) == UNAVAILABLE  # Before any report fails.
        filler.unlink()
        assert server.public.get("/healthz").status_code == 200
        for _ in range(200):
            response = upload(server.public, survey, batch := submissions(survey, 1000))
            if response.status_code != 200:
                break
            acknowledged.append(batch)
        assert refusal(response) == UNAVAILABLE
        assert int(response.headers["Retry-After"]) > 0
        assert "disk is full" in server.err
        results = "/v1/surveys/work/results"
        assert server.curator.get(results).json()["respondents"] == 1000 * len(acknowledged) > 0
        assert refusal(server.public.get("/healthz")) == UNAVAILABLE
        os.unlink(f"/proc/{server.process.pid}/root{disk}/x")
        wait_until(lambda: server.public.get("/healthz").status_code == 200)  # With no report.
        assert upload(server.public, survey, batch).json()["accepted"] == 1000
        assert upload(server.public, survey, acknowledged[-1]).json()["accepted"] == 0
        assert server.curator.get(results).json()["respondents"] == 1000 * len(acknowledged) + 1000


@pytest.mark.skipif(sys.platform != "linux", reason="It sets another process's limits")
def test_health_follows_a_limit_that_free_space_does_not_show(tmp_path):
    survey = load(tmp_path, toml())
    with running(tmp_path, toml()) as server:
        process = psutil.Process(server.process.pid)
        usual = process.rlimit(psutil.RLIMIT_FSIZE)
        process.rlimit(psutil.RLIMIT_FSIZE, (100_000, usual[1]))
        assert refusal(upload(server.public, survey, submissions(survey, 5000))) == UNAVAILABLE
        assert refusal(server.public.get("/healthz")) == UNAVAILABLE
        process.rlimit(psutil.RLIMIT_FSIZE, usual)
        wait_until(lambda: server.public.get("/healthz").status_code == 200)
    with closing(sqlite3.connect(server.database)) as connection:
        assert not connection.execute("SELECT * FROM sqlite_master WHERE name = 'room'").fetchall()


def test_more_connections_than_the_soft_limit_on_files_are_served(tmp_path):
    launcher = ["sh", "-c", 'ulimit -Sn 64 && exec "$@"', "sh"]
    with running(tmp_path, toml(), launcher=launcher) as server, ExitStack() as stack:
        for _ in range(100):
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port), 30))
        with httpx.Client(trust_env=False, timeout=30) as latecomer:
            assert latecomer.get(f"{server.url}/healthz").status_code == 200


@pytest.mark.parametrize("lost", ["deniable.db", "deniable.db-wal"])
def test_a_deleted_sqlite_file_gives_503_and_is_not_made_again(start, tmp_path, caplog, lost):
    collector = start(toml())
    assert collector.send(collector.new(1)).status_code == 200
    (tmp_path / lost).unlink()
    for _ in range(3):
        assert refusal(collector.send(collector.new(1))) == UNAVAILABLE
    assert refusal(collector.client.get("/healthz")) == UNAVAILABLE
    assert not (tmp_path / lost).exists()
    assert caplog.text.count("moved, replaced or deleted") == 1


def test_no_address_agent_time_or_order_reaches_the_database_or_the_logs(tmp_path):
    text = toml("invitations = true")
    survey = load(tmp_path, text)
    headers = {"User-Agent": "Telltale/1.0", "X-Forwarded-For": "192.0.2.77"}
    with running(tmp_path, text) as server:
        logged = server.out, server.err
        made = server.curator.post("/v1/surveys/work/invitations", json={"count": 30})
        codes = [link.rpartition("=")[2] for link in made.json()["links"]]
        server.public.headers.update(headers)
        sent = []
        for place, code in enumerate(codes):  # Both the id and the report give the order.
            reports = {"sales": "AA==", "job": base64.b64encode(bytes([place, 0])).decode()}
            sent.append({"id": f"{place:032x}", "reports": reports, "invitation": code})
            upload(server.public, survey, sent[-1:]).raise_for_status()
        server.public.get("/s/work?telltale")
        server.public.post("/v1/surveys/work/reports", content="{telltale")
        for garbage in (
            b"telltale\r\n\r\n",
            b"POST /v1/surveys/work/reports HTTP/1.1\r\nContent-Length: 99\r\n\r\n{",
        ):
            with socket.create_connection(("127.0.0.1", server.port)) as connection:
                connection.sendall(garbage)
        wait_until(lambda: (tmp_path / "deniable.db-wal").stat().st_size == 0)
    assert (server.out, server.err) == logged

    stored = Path(server.database).read_bytes().lower()
    for secret in ("telltale", "192.0.2.77", "127.0.0.1", time.strftime("%Y-%m"), *codes):
        assert secret.encode() not in stored
    with closing(sqlite3.connect(server.database)) as connection:
        rows = {
            name: connection.execute(f"SELECT * FROM {name}").fetchall()
            for name in schema.metadata.tables
        }
        with pytest.raises(sqlite3.OperationalError, match="no such column"):
            connection.execute("SELECT rowid FROM submissions")
    cells = {name: {cell for row in table for cell in row} for name, table in rows.items()}
    assert (
        max(cell for table in cells.values() for cell in table if isinstance(cell, int | float))
        == 30
    )
    assert cells["submissions"] & cells["redemptions"] == {1, 0}  # The survey and the round.
    order = [record[0] for *_, record, _edition in rows["submissions"]]
    assert order != sorted(order) == list(range(30))
    assert rows["pending"] == []


def test_the_census_over_http_matches_estimate_on_the_export(tmp_path, shared, deniable):
    with open(shared / "data" / "adult.data", newline="") as file:
        jobs = [row[6] for row in csv.reader(file, skipinitialspace=True) if row]
    text = toml().replace(
        re.search(r"categories = .*", toml())[0], f"categories = {json.dumps(sorted(set(jobs)))}"
    )
    survey = load(tmp_path, text)
    table = {"sales": [job == "Sales" for job in jobs], "job": jobs}
    people = as_submissions(survey.randomize(table, insecure_seed=1))
    batches = [[person] for person in people[:200]]
    batches += [people[start : start + 10_000] for start in range(200, len(people), 10_000)]
    with running(tmp_path, text) as server, ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda batch: upload(server.public, survey, batch).json(), batches)
        assert sum(answer["accepted"] for answer in answers) == 32_561
        results = server.curator.get("/v1/surveys/work/results").json()
        export = tmp_path / "export.parquet"
        export.write_bytes(server.curator.get("/v1/surveys/work/export").content)
    for source in (export, server.database):
        estimated = json.loads(deniable("estimate", source, "--format", "json").out)
        assert estimated["questions"] == results["questions"]
    assert results["respondents"] == 32_561
    for row in results["questions"]["job"]["estimates"]:
        truth = jobs.count(row["category"]) / len(jobs)
        assert abs(row["share"] - truth) < 4 * row["standard_error"]
