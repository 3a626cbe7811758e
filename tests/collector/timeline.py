"""A collector with rounds and editions, whose clock the test sets."""

import time
from datetime import datetime

from collector.samples import as_submissions, toml, upload

# Unprotected answers come back exactly.
OS = '[questions.os]\ncategories = ["linux", "mac", "bsd"]\nprotect = false\n'
CRASHED = '[questions.crashed]\ntype = "yes-no"\nepsilon = 8\n'
SECONDS = '[questions.seconds]\ntype = "number"\nlow = 0\nhigh = 10\nepsilon = 4\n'
ANSWERS = {"os": "linux", "crashed": False, "seconds": 3}


def survey_text(rounds="weekly", questions=OS + CRASHED, settings="late_days = 400"):
    return toml(f'rounds = "{rounds}"\nbudget_per = "round"\n{settings}', questions)


def set_clock(monkeypatch, day):
    monkeypatch.setattr(time, "time", datetime.fromisoformat(f"{day}T12:00Z").timestamp)


def send(collector, round, count, edition=1, **answers):
    """`count` devices give the same answers."""
    survey = collector.stored.editions[edition]
    table = {name: [(ANSWERS | answers)[name]] * count for name in survey.questions}
    batch = as_submissions(survey.randomize(table), round=round)
    upload(collector.client, survey, batch).raise_for_status()
