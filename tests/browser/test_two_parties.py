"""500 people answer ten questions through two real processes, which are killed on the way."""

import math
import sqlite3
import threading
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import httpx
import numpy as np
from browser.visiting import expect, visit
from collector.running import running
from scipy.stats import chi2
from shuffler.both import invite, shuffling

import deniable as dn
from deniable.collector.opening import opened
from deniable.device.sealing import binding

SURVEY = Path(__file__).parents[2] / "examples" / "shuffled.toml"
PATH = "/v1/surveys/wellbeing"
PEOPLE, IN_BROWSERS, REFERENCE_ERROR = 500, 3, 16.7


def query(database, sql):
    with closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True)) as connection:
        return connection.execute(sql).fetchall()


def on_disk(database):
    return b"".join(path.read_bytes() for path in Path(database).parent.glob("deniable.db*"))


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_ten_questions_to_500_people(tab, tmp_path):
    survey = dn.Survey.load(SURVEY)
    names = list(survey.questions)
    truth = np.random.default_rng(0).random((PEOPLE, 10)) < np.linspace(0.05, 0.7, 10)
    with ExitStack() as stack:
        collector = stack.enter_context(running(tmp_path, SURVEY))
        link = collector.link("wellbeing")
        shuffler = stack.enter_context(shuffling(tmp_path, link))
        links = invite(shuffler, "wellbeing", PEOPLE)

        for person in range(IN_BROWSERS):
            page = visit(tab(locale="en-US"), links[person])
            expect(page.locator(".question")).to_have_count(10)
            for question, yes in zip(page.locator(".question").all(), truth[person], strict=True):
                question.get_by_label("Yes" if yes else "No", exact=True).check()
            with page.expect_response("**/reports") as reply:
                page.click("#send")
            assert reply.value.json() == {"accepted": 1, "duplicates": 0}

        def client(person):
            settings = {"respondent": person, "state_dir": tmp_path / "devices"}
            return dn.Client(links[person], trust_shuffler=True, **settings)

        def answering():
            for person in range(IN_BROWSERS, PEOPLE):
                client(person).submit(dict(zip(names, truth[person].tolist(), strict=True)))

        def answered():
            return shuffler.curator.get(f"{PATH}/progress").json()["respondents"]

        (people := threading.Thread(target=answering)).start()
        wait_for(lambda: answered() > 50)
        shuffler.kill()
        shuffler = stack.enter_context(shuffling(tmp_path, link, port=shuffler.port))
        people.join()
        wait_for(lambda: client(0).flush().status == "sent")
        assert answered() == PEOPLE

        # What the two would see together, which is also what the results must add up to.
        records = [row for (row,) in query(shuffler.database, "SELECT record FROM submissions")]
        ((key,),) = query(collector.database, "SELECT secret FROM private_keys")
        assert key not in on_disk(shuffler.database)
        sealed, said_yes = [], {}
        for place, name in enumerate(sorted(names)):
            sealed += (pile := [record[82 * place : 82 * (place + 1)] for record in records])
            rows = list(opened(key, binding(survey.fingerprint, name, None), pile))
            assert len(rows) == PEOPLE
            said_yes[name] = rows.count(b"\1")
        ids = [id for (id,) in query(shuffler.database, "SELECT id FROM submissions")]

        with suppress(httpx.ReadTimeout):
            shuffler.curator.post(f"{PATH}/close", timeout=0.2)
        wait_for(lambda: query(collector.database, "SELECT 1 FROM batches"))  # The first part.
        collector.kill()
        shuffler.kill()
        assert len(query(collector.database, "SELECT * FROM tallies")) in (0, 10)
        shuffler = stack.enter_context(shuffling(tmp_path, link))
        collector = stack.enter_context(running(tmp_path, SURVEY, port=collector.port))
        wait_for(lambda: "delivered" in shuffler.curator.get(f"{PATH}/progress").text)
        results = collector.curator.get(f"{PATH}/results").json()
        wait_for(lambda: not Path(f"{shuffler.database}-wal").stat().st_size)

    assert results["shuffled"] == {"epsilon": 1, "delta": 1e-6, "crowd": PEOPLE}
    law = survey.questions[names[0]].spec
    p, q = float(law.p), float(law.q)
    counts = np.array([results["questions"][name]["estimates"][1]["count"] for name in names])
    assert np.allclose(counts, [(said_yes[name] - PEOPLE * q) / (p - q) for name in names])
    error = math.sqrt(PEOPLE * p * q) / (p - q)
    assert abs(error / REFERENCE_ERROR - 1) < 0.02
    assert chi2.sf(((counts - truth.sum(0)) ** 2).sum() / error**2, 10) > 1e-9

    at_shuffler, at_collector = on_disk(shuffler.database), on_disk(collector.database)
    for report in sealed[::10]:
        assert report[1:33] not in at_shuffler + at_collector
    assert [id for id in ids if id in at_collector] == []
    for table in ("submissions", "arrivals", "pending", "parts", "redemptions"):
        assert query(collector.database, f"SELECT * FROM {table}") == []
