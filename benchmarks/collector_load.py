"""What readers and bad bodies cost a collector, over loopback HTTP with one worker.

    python benchmarks/collector_load.py polling [--seconds 20] [--turns 1]
    python benchmarks/collector_load.py bodies

The load comes from this process, so it needs a second idle core. Each ratio is given by the clock,
which is what the targets mean, and by the collector's CPU time, which a busy machine disturbs less.
"""

import argparse
import asyncio
import base64
import itertools
import json
import math
import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from collector import CONNECTIONS, SURVEY, TOKEN, line, post, serving
from timing import verdict

import deniable as dn
from deniable.collector import addresses
from deniable.collector.limits import MAX_BATCH, MAX_BODY_BYTES
from deniable.collector.server import prepare

NUMBERS = 'id = "work"\n' + "".join(
    f'[questions.q{place}]\ntype = "number"\nlow = 0\nhigh = 100\nepsilon = 1\n'
    for place in range(10)
)
PATH = "/v1/surveys/work"
STORED = 50_000
PAGES = 5
PAGE_QUERY = "results?interval=exact&confidence=0.95&limit=60"
PAGE_PAUSE = 5
SIZE = 14_500_000


@contextmanager
def collector(text):
    with tempfile.TemporaryDirectory() as folder, addresses.listen("127.0.0.1", 0) as listener:
        Path(folder, "survey.toml").write_text(text)
        survey = dn.Survey.load(Path(folder, "survey.toml"))
        service, _ = prepare(
            [survey],
            str(Path(folder, "deniable.db")),
            public_url=addresses.own_url(listener),
            token=TOKEN,
            rate_limit=10**9,
        )
        with serving(service, listener) as (_, worker):
            yield survey, listener.getsockname(), worker


def bodies_of(survey, table):
    """A function that gives an upload of so many new submissions."""
    reports = survey.randomize(table)
    rows = itertools.cycle(
        json.dumps({name: base64.b64encode(reports[name].data[row]).decode() for name in reports})
        for row in range(len(reports))
    )

    def body(count):
        made = (f'{{"id":"{os.urandom(16).hex()}","reports":{next(rows)}}}' for _ in range(count))
        return f'{{"fingerprint":"{survey.fingerprint}","submissions":[{",".join(made)}]}}'

    return body


def as_curator(request):
    return request.replace(b"\r\n", f"\r\nAuthorization: Bearer {TOKEN}\r\n".encode(), 1)


def get(path):
    return as_curator(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())


async def exchanges(address, requests):
    """Send each request on one connection, and yield its status and the seconds that it took."""
    reader, writer = await asyncio.open_connection(*address)
    try:
        for request in requests:
            started = time.perf_counter()
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(head.partition(b"content-length:")[2].partition(b"\r")[0]))
            yield int(head.split()[1]), time.perf_counter() - started
    finally:
        writer.close()


async def exchange(address, request):
    (outcome,) = [outcome async for outcome in exchanges(address, [request])]
    return outcome


def clocks(worker):
    return np.array([time.perf_counter(), sum(worker.cpu_times()[:2])])


async def intake(address, worker, body, seconds, connections):
    """Single submissions a second, by the clock and by CPU time."""
    started = clocks(worker)

    def requests():
        while time.perf_counter() < started[0] + seconds:
            yield post(f"{PATH}/reports", body(1))

    async def send():
        return [status async for status, _ in exchanges(address, requests())]

    statuses = np.concatenate(await asyncio.gather(*(send() for _ in range(connections))))
    assert set(statuses) == {200}
    return len(statuses) / (clocks(worker) - started)


async def poll(address, path, pause, waits):
    while True:
        status, seconds = await exchange(address, get(path))
        assert status == 200
        waits.append(seconds)
        await asyncio.sleep(pause)


async def measure_polling(survey, address, worker, seconds, turns, connections):
    answers = np.random.default_rng(0).normal(40, 12, MAX_BATCH).clip(0, 100)
    body = bodies_of(survey, dict.fromkeys(survey.questions, answers))
    for _ in range(STORED // MAX_BATCH):
        assert (await exchange(address, post(f"{PATH}/reports", body(MAX_BATCH))))[0] == 200
    page = f"{PATH}/{PAGE_QUERY}"
    await exchange(address, get(f"{PATH}/results"))  # What only a first estimate costs.
    idle = [(await exchange(address, get(page)))[1] for _ in range(2)]
    print(f"Results with no intake take {idle[0]:.2f} s, and {1000 * idle[1]:.1f} ms if unchanged.")
    readers = {
        "nobody": ([], 0),
        "five, with a pause": ([page] * PAGES, PAGE_PAUSE),
        "five, back to back": ([page] * PAGES, 0),
        "five, each with its own options": ([f"{page}{n}" for n in range(PAGES)], 0),
        "five of rounds, back to back": ([f"{PATH}/rounds"] * PAGES, 0),
        "five of export, back to back": ([f"{PATH}/export"] * PAGES, 0),
    }
    rates, waits = {name: [] for name in readers}, {name: [] for name in readers}
    for _, (name, (paths, pause)) in itertools.product(range(turns), readers.items()):
        polls = [asyncio.create_task(poll(address, path, pause, waits[name])) for path in paths]
        rates[name].append(await intake(address, worker, body, seconds, connections))
        assert all(task.cancel() for task in polls), "A reader failed."
        await exchange(address, get(f"{PATH}/rounds"))  # It waits for the step in progress.
    line(
        f"Single submissions on {connections} connections, read by",
        ["a second", "clock", "CPU"],
        "",
    )
    for name in readers:
        rate = np.mean(rates[name], axis=0)
        ratios = rate / np.mean(rates["nobody"], axis=0)
        said = f"  at least 0.8: {verdict(ratios[0] >= 0.8)}; {len(waits[name])} answers"
        if waits[name]:
            said += f", the slowest in {max(waits[name]):.1f} s"
        shown = [f"{rate[0]:,.0f}", *(f"{ratio:.2f}" for ratio in ratios)]
        line(f"  {name}", shown, "", said if readers[name][0] else "")
    sending = asyncio.create_task(intake(address, worker, body, math.inf, connections))
    await asyncio.sleep(0.5)
    print(f"Results during that intake take {(await exchange(address, get(page)))[1]:.1f} s.")
    assert sending.cancel(), "Intake failed."


def bad_bodies(fingerprint):
    """For each route, what is wrong with a body, and the body."""

    def many(item):
        return ",".join([item] * ((SIZE - 300) // (len(item) + 1)))

    keys = ",".join(f'"k{place:07}":0' for place in range((SIZE - 300) // 13))
    upload = f'{{"fingerprint":"{fingerprint}","submissions":[%s]}}'
    submission = upload % f'{{"id":"{"0" * 32}",%s}}'
    yield "reports", "unknown keys", f"{{{keys}}}"
    yield "reports", "unknown keys in a submission", submission % keys
    yield "reports", "unknown questions", submission % f'"reports":{{{keys}}}'
    yield "reports", "as many unknown keys as are parsed", f"{{{keys[: 13 * 70_000 - 1]}}}"
    yield "reports", "one key again and again", "{" + many('"fingerprint":"x"') + "}"
    yield "reports", "tiny wrong items", upload % many("0")
    yield "reports", "empty lists", upload % many("[]")
    yield "reports", "too many submissions", upload % many(f'{{"id":"{"0" * 32}","reports":{{}}}}')
    yield "reports", "deep nesting", "[" * SIZE
    yield "reports", "many nests", upload % many("[" * 100 + "]" * 100)
    yield "reports", "a huge key", f'{{"{"k" * (SIZE - 9)}":0}}'
    yield "reports", "a huge report", submission % f'"reports":{{"sales":"{"A" * (SIZE - 300)}"}}'
    yield "reports", "a string of commas and escapes", '["' + many('\\"') + '"]'
    yield "reports", "a huge number", "9" * SIZE
    yield "reports", "long numbers", upload % many("9" * 4000)
    yield "reports", "a table", many("a,b\n")
    yield "reports", "over 16 MiB", " " * (MAX_BODY_BYTES + 1)
    yield "invitations", "unknown keys", f"{{{keys}}}"
    yield "invitations", "empty lists", f'{{"count":[{many("[]")}]}}'
    yield "invitations", "deep nesting", "[" * SIZE
    yield "invitations", "a huge string", f'{{"count":"{"9" * (SIZE - 20)}"}}'


async def cost(address, worker, route, bodies):
    """The status; then seconds, CPU seconds and another client's longest wait; then peak MB."""
    times, peak = [], 0
    for body in bodies:
        request = as_curator(post(f"{PATH}/{route}", body.ljust(SIZE)))
        started, stall = clocks(worker), 0
        sending = asyncio.create_task(exchange(address, request))
        while not sending.done():
            stall = max(stall, (await exchange(address, post("/empty")))[1])
            peak = max(peak, worker.memory_info().rss / 1e6)
            await asyncio.wait([sending], timeout=0.01)
        times.append([*(clocks(worker) - started), stall])
    return sending.result()[0], np.array([*np.median(times, axis=0), peak])


async def measure_bodies(survey, address, worker):
    people = np.arange(MAX_BATCH)
    body = bodies_of(survey, {"sales": people % 9 == 0, "occupation": people % 14})
    print(f"Bodies of {SIZE / 1e6} MB. The valid one is a full batch, padded with spaces.")
    line("", ["status", "clock", "CPU", "stall", "memory"], "")
    valid = [body(MAX_BATCH) for _ in range(3)]
    status, base = await cost(address, worker, "reports", valid)
    assert status == 200
    shown = [*(f"{1000 * seconds:.0f} ms" for seconds in base[:3]), f"{base[3]:.0f} MB"]
    line("valid", [status, *shown], "")
    for route, fault, bad in bad_bodies(survey.fingerprint):
        status, figures = await cost(address, worker, route, [bad] * 3)
        assert 400 <= status < 500, (route, fault, status)
        line(f"  {route}: {fault}", [status, *(f"{ratio:.2f}" for ratio in figures / base)], "")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("what", choices=["polling", "bodies"])
    parser.add_argument("--seconds", type=float, default=20, help="Of intake, in each turn.")
    parser.add_argument("--turns", type=int, default=1)
    parser.add_argument("--connections", type=int, default=CONNECTIONS)
    given = parser.parse_args()
    if given.what == "polling":
        with collector(NUMBERS) as running:
            settings = given.seconds, given.turns, given.connections
            asyncio.run(measure_polling(*running, *settings))
    else:
        with collector(SURVEY.format("work")) as running:
            asyncio.run(measure_bodies(*running))


if __name__ == "__main__":
    main()
