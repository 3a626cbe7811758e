"""The collector's speed, over loopback HTTP with one worker and durable commits.

    python benchmarks/collector.py [--database EMPTY_POSTGRESQL_URL] [--reports 10000000]
    python benchmarks/collector.py --growth [--sent 500000]

The load comes from this process, so it needs a second idle core. Each rate is given by the clock,
which is what the targets mean, and by the collector's CPU time, which a busy machine disturbs less.
"""

import argparse
import asyncio
import base64
import json
import multiprocessing
import os
import statistics
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import psutil
from fastapi import Response
from sqlalchemy import select

import deniable as dn
from deniable.collector import addresses, arrivals, intake, rounds, schema, tallies
from deniable.collector.app import create_app
from deniable.collector.engines import open_database
from deniable.collector.limits import MAX_BATCH
from deniable.collector.server import prepare
from deniable.collector.submissions import Batch
from deniable.collector.workers import http_server

SURVEY = """
id = "{}"
[questions.sales]
type = "yes-no"
epsilon = 1.1
[questions.occupation]
categories = 14
mechanism = "unary"
epsilon = 2.2
"""
TOKEN = "the-token-of-the-benchmark"
CONNECTIONS = 64
SMALL = 10_000


def serve_with_empty_route(service, listener):
    app = create_app(service)

    @app.post("/empty")
    async def empty():
        return Response()

    app.router.routes.insert(0, app.router.routes.pop())  # First, where it is found soonest.
    http_server(app).run([listener])


@contextmanager
def serving(service, listener):
    process = multiprocessing.get_context("spawn").Process(
        target=serve_with_empty_route, args=(service, listener)
    )
    process.start()
    headers = {"Authorization": f"Bearer {TOKEN}"}
    try:
        with httpx.Client(base_url=service.public_url, headers=headers, timeout=60) as client:
            client.get("/healthz").raise_for_status()
            yield client, psutil.Process(process.pid)
    finally:
        process.terminate()
        process.join()


def randomized(survey, count):
    people = np.arange(count)
    return survey.randomize({"sales": people % 9 == 0, "occupation": people % 14})


def uploads(survey, requests, size):
    """Whole HTTP requests, each with `size` new submissions."""
    reports = randomized(survey, size)
    rows = [
        {name: base64.b64encode(reports[name].data[row]).decode() for name in reports}
        for row in range(size)
    ]
    made = []
    for _ in range(requests):
        submissions = [{"id": os.urandom(16).hex(), "reports": row} for row in rows]
        body = json.dumps({"fingerprint": survey.fingerprint, "submissions": submissions})
        made.append(post(f"/v1/surveys/{survey.id}/reports", body))
    return made


def post(path, body=""):
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
    return f"{head}Content-Type: application/json\r\n\r\n{body}".encode()


def rates(listener, worker, requests, connections):
    """Requests a second, by the clock and by CPU time. A connection has one open at a time."""

    async def send(queue):
        reader, writer = await asyncio.open_connection(*listener.getsockname())
        for request in queue:
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            length = int(head.partition(b"content-length:")[2].partition(b"\r")[0])
            body = await reader.readexactly(length)
            assert head.startswith(b"HTTP/1.1 200"), body
        writer.close()

    async def send_all():
        queue = iter(requests)
        await asyncio.gather(*(send(queue) for _ in range(connections)))

    def clocks():
        return np.array([time.perf_counter(), sum(worker.cpu_times()[:2])])

    started = clocks()
    asyncio.run(send_all())
    return len(requests) / (clocks() - started)


def fill(database, stored, count):
    """Store and fold submissions without HTTP. Evenly spaced, rising ids make that quick."""
    step = min(count, 100_000)
    reports = randomized(stored.survey, step)
    records = stored.layout.pack(
        {name: list(map(bytes, reports[name].data)) for name in reports}, None
    )
    gap = 2**128 // count
    for start in range(0, count, step):
        ids = [(gap * place).to_bytes(16) for place in range(start, min(start + step, count))]
        blank = [None] * len(ids)
        intake.store(database, stored, [Batch(ids, records[: len(ids)], blank, blank)], 0)
    tallies.fold(database, stored)
    arrivals.settle(database, stored)


def fill_by_sql(database, stored, count, days):
    """Rows dealt evenly to the rounds `days` ago, in no tally. Their ids rise, as in `fill`."""
    start = " || ".join(f"substr(?1, (i * {256**k} / {count}) % 256 + 1, 1)" for k in (1, 2, 3))
    with database.writing() as connection:
        today = rounds.current(connection, stored, time.time())
        connection.exec_driver_sql(
            f"WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT {count}) "
            f"INSERT INTO submissions SELECT {stored.number}, "
            f"CAST({start} || randomblob(13) AS BLOB), {today - days.start} - i % {len(days)}, "
            f"zeroblob({stored.layout.width}), 1 FROM n",
            (bytes(range(256)),),
        )


def results_seconds(client, expected):
    """The median time for each survey's results, asked for in turn."""
    times = {name: [] for name in expected}
    for limit in range(100, 300):  # A new option each time, so that they are computed afresh.
        for name, count in expected.items():
            started = time.perf_counter()
            answer = client.get(f"/v1/surveys/{name}/results?limit={limit}")
            times[name].append(time.perf_counter() - started)
            assert answer.json()["questions"]["occupation"]["n"] == count
    return [statistics.median(times[name]) for name in expected]


def line(what, figures, form, target=""):
    cells = "".join(f"{figure:>10{form}}" for figure in figures)
    print(f"{what:<56}{cells:<23}{target}", flush=True)


def measure_intake(rates_of, surveys):
    line("Submissions a second", ["clock", "CPU"], "", "target")
    batched = MAX_BATCH * rates_of(uploads(surveys["batches"], 50, MAX_BATCH), 4)
    line("  500,000 in batches of 10,000", batched, ",.0f", "at least 50,000")
    turns = [
        (
            rates_of([post("/empty")] * 10_000, CONNECTIONS),
            rates_of(uploads(surveys["singles"], 10_000, 1), CONNECTIONS),
        )
        for _ in range(3)
    ]
    empty, single = np.median(turns, axis=0)
    line(f"  one to a request, on {CONNECTIONS} connections", single, ",.0f")
    line("  requests to an empty route, likewise", empty, ",.0f")
    line("  the one against the other", single / empty, ".2f", "at least 0.33")


def measure(folder, location, large):
    surveys = {}
    for name in ("batches", "singles", "small", "large"):
        (folder / "survey.toml").write_text(SURVEY.format(name))
        surveys[name] = dn.Survey.load(folder / "survey.toml")
    with addresses.listen("127.0.0.1", 0) as listener:
        service, _ = prepare(
            list(surveys.values()),
            location,
            public_url=addresses.own_url(listener),
            token=TOKEN,
            rate_limit=10**9,  # Checked on every request, and never reached.
        )
        with serving(service, listener) as (client, worker):
            measure_intake(partial(rates, listener, worker), surveys)
            results_seconds(client, {"batches": 500_000, "singles": 30_000})  # All were counted.

        with open_database(location) as database:
            fill(database, service.surveys["small"], SMALL)
            fill(database, service.surveys["large"], large)
        with serving(service, listener) as (client, worker):
            few, many = results_seconds(client, {"small": SMALL, "large": large})
    print("Results, in milliseconds")
    line(f"  at {SMALL:,} reports", [1000 * few], ".2f")
    line(f"  at {large:,} reports", [1000 * many], ".2f")
    line("  the second against the first", [many / few], ".2f", "about 1")


def rates_on_top(folder, count, days, sent):
    """Submissions a second: as in `rates`, and then by CPU time with the last sweep included."""
    (folder / "survey.toml").write_text(
        'rounds = "daily"\nbudget_per = "round"' + SURVEY.format("daily")
    )
    survey, location = dn.Survey.load(folder / "survey.toml"), str(folder / "deniable.db")
    requests = uploads(survey, sent // MAX_BATCH, MAX_BATCH)
    with addresses.listen("127.0.0.1", 0) as listener, open_database(location) as database:
        url = addresses.own_url(listener)
        service, _ = prepare([survey], location, public_url=url, token=TOKEN, rate_limit=10**9)
        if count:
            fill_by_sql(database, service.surveys[survey.id], count, days)
            database.forget_order()
        with serving(service, listener) as (_, worker):
            before = sum(worker.cpu_times()[:2])
            acknowledged = MAX_BATCH * rates(listener, worker, requests, 4)
            while is_waiting(database):
                time.sleep(0.1)
            return np.array([*acknowledged, sent / (sum(worker.cpu_times()[:2]) - before)])


def is_waiting(database):
    with database.reading() as connection:
        return connection.scalar(select(schema.arrivals.c.id).limit(1)) is not None


def measure_growth(large, sent):
    line(f"{sent:,} submissions, a second", ["clock", "CPU", "all CPU"], "", "  target")
    empty = None
    for what, count, days in [
        ("on an empty database", 0, range(1)),
        (f"on top of {large:,} in 365 past rounds", large, range(1, 366)),
        (f"on top of {large:,} in the current round", large, range(1)),
    ]:
        with tempfile.TemporaryDirectory() as folder:
            found = rates_on_top(Path(folder), count, days, sent)
        line(f"  {what}", found, ",.0f")
        if empty is None:
            empty = found
        else:
            line("    against the empty one", found / empty, ".2f", "  at least 0.7")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--database", help="An empty PostgreSQL database. Default: SQLite.")
    parser.add_argument("--reports", type=int, default=10_000_000)
    parser.add_argument("--growth", action="store_true", help="Intake on a full SQLite database.")
    parser.add_argument("--sent", type=int, default=500_000, help="With --growth.")
    arguments = parser.parse_args()
    if arguments.growth:
        return measure_growth(arguments.reports, arguments.sent)
    with tempfile.TemporaryDirectory() as folder:
        location = arguments.database or str(Path(folder, "deniable.db"))
        return measure(Path(folder), location, arguments.reports)


if __name__ == "__main__":
    main()
