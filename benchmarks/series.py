"""The time for the series of 365 daily rounds, over loopback HTTP.

    python benchmarks/series.py

Each round has 200 respondents. Times are the collector's CPU seconds: for its first request, and
for one after a new report, when only that round is estimated again. The target is about a second.
"""

import base64
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from collector import TOKEN, serving
from timing import verdict

import deniable as dn
from deniable.collector import addresses, tallies
from deniable.collector.engines import open_database
from deniable.collector.server import prepare
from deniable.device.rounds import DAY, name_of_round, round_at

ROUNDS, PEOPLE = 365, 200
QUESTIONS = {
    "yes-no": 'type = "yes-no"',
    "category": "categories = 14",
    "number": 'type = "number"\nlow = 0\nhigh = 14',
}
CASES = {name: [name] for name in QUESTIONS} | {"all-three": list(QUESTIONS)}


def load(folder, case):
    text = f'id = "{case}"\nrounds = "daily"\nbudget_per = "round"\nlate_days = 400\n'
    text += "".join(f"[questions.{name}]\n{QUESTIONS[name]}\nepsilon = 2\n" for name in CASES[case])
    path = Path(folder, f"{case}.toml")
    path.write_text(text, "utf-8")
    return dn.Survey.load(path)


def upload(survey, days_ago, count):
    people = np.arange(count)
    table = {"yes-no": people % 9 == 0, "category": people % 14, "number": people % 14}
    reports = survey.randomize({name: table[name] for name in survey.questions})
    round = name_of_round("daily", round_at("daily", time.time() - days_ago * DAY))
    texts = {
        name: [base64.b64encode(row).decode() for row in reports[name].data] for name in reports
    }
    submissions = [
        {"id": os.urandom(16).hex(), "round": round, "reports": dict(zip(texts, row, strict=True))}
        for row in zip(*texts.values(), strict=True)
    ]
    return {"fingerprint": survey.fingerprint, "submissions": submissions}


def cpu_seconds(client, worker, survey):
    started = sum(worker.cpu_times()[:2])
    rounds = client.get(f"/v1/surveys/{survey.id}/series").json()["rounds"]
    assert [len(one["questions"]) for one in rounds] == [len(survey.questions)] * ROUNDS
    return sum(worker.cpu_times()[:2]) - started


def main():
    with tempfile.TemporaryDirectory() as folder, addresses.listen("127.0.0.1", 0) as listener:
        surveys, url = [load(folder, case) for case in CASES], addresses.own_url(listener)
        service, _ = prepare(surveys, f"{folder}/series.db", public_url=url, token=TOKEN)
        with serving(service, listener) as (client, worker), open_database(service.location) as db:
            print(f"{'Questions':<12}{'first':>8}{'again':>8}  first within a second")
            for survey in surveys:
                path = f"/v1/surveys/{survey.id}"
                for days_ago in range(ROUNDS):
                    body = upload(survey, days_ago, PEOPLE)
                    client.post(f"{path}/reports", json=body).raise_for_status()
                tallies.fold(db, service.surveys[survey.id])
                client.get(f"{path}/results").raise_for_status()  # It imports SciPy.
                first = cpu_seconds(client, worker, survey)
                client.post(f"{path}/reports", json=upload(survey, 0, 1)).raise_for_status()
                again = cpu_seconds(client, worker, survey)
                print(f"{survey.id:<12}{first:>8.2f}{again:>8.2f}  {verdict(first <= 1)}")


if __name__ == "__main__":
    main()
