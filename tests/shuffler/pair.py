"""A collector and its shuffler in this process. A release moves only when a test moves it."""

import base64
import os
import time
from contextlib import nullcontext

from collector.conftest import client_of
from collector.running import SHUFFLER_TOKEN, TOKEN
from collector.samples import load
from shuffler.both import OPERATOR_TOKEN
from sqlalchemy import select

from deniable.collector import app as collector_app
from deniable.collector import server as collector_server
from deniable.collector.database import read_editions
from deniable.collector.engines import open_database
from deniable.device import transport
from deniable.device.link import parse_link
from deniable.device.sealing import binding, seal
from deniable.shuffler import app, server
from deniable.shuffler.releasing import Releaser
from deniable.shuffler.upstream import Upstream

PATH = "/v1/surveys/work"
CROWD = 6
DAILY = 'rounds = "daily"\nbudget_per = "round"\nlate_days = 1'


def toml(top="", crowd=CROWD, invitations="false", categories=200):
    return f"""
id = "work"
min_respondents = 1
invitations = {invitations}
{top}
[shuffler]
epsilon = 2
crowd = {crowd}
[questions.a]
categories = {categories}
[questions.b]
categories = 200
"""


def sealed(survey, unit, code, round=None):
    info = binding(survey.fingerprint, unit, round)
    return base64.b64encode(seal(survey.public_key, info, bytes([code]))).decode()


def submission(survey, code, **more):
    """The code is sent as it is, so that a test can follow it."""
    reports = {unit: sealed(survey, unit, code, more.get("round")) for unit in survey.units}
    return {"id": os.urandom(16).hex(), "reports": reports, "public_key": survey.public_key, **more}


def verdict(reply):
    return reply.status_code, reply.json().get("error", {}).get("code")


def rows(database, table):
    with database.reading() as connection:
        return connection.execute(select(table)).all()


class Pair:
    def __init__(self, stack, monkeypatch, folder, collectors, shufflers):
        self._stack, self._folder = stack, folder
        self.collectors, self.shufflers = collectors, shufflers
        self.upstream = Upstream(parse_link("https://collector.test/s/work"), SHUFFLER_TOKEN)
        self.notes, self.sent = [], []
        self.tamper = lambda document: document
        monkeypatch.setattr(collector_app, "upkeep", lambda *arguments: nullcontext())
        monkeypatch.setattr(app, "_WAIT_SECONDS", 0)
        monkeypatch.setattr(transport, "request", self._request)

    def start(self, *texts, **settings):
        self.start_collector(*texts or [toml()])
        self.start_shuffler(**settings)
        return self

    def start_collector(self, *texts):
        surveys = [load(self._folder, text) for text in texts]
        settings = {"public_url": "https://collector.test", "token": TOKEN}
        service, _ = collector_server.prepare(
            surveys, self.collectors, shuffler_token=SHUFFLER_TOKEN, **settings
        )
        self.collector, self.at_collector = self._serve(collector_app, service, TOKEN)

    def start_shuffler(self, **settings):
        settings = {"public_url": "https://shuffler.test", "token": OPERATOR_TOKEN} | settings
        service, _, notes = server.prepare(self.upstream, self.shufflers, **settings)
        self.notes += notes
        self.shuffler, self.at_shuffler = self._serve(app, service, OPERATOR_TOKEN)
        self.stored = service.surveys["work"]
        self.survey = self.stored.survey
        crowd = app.crowd_of(service, self.stored)
        self.releaser = Releaser(self.at_shuffler, self.stored, crowd, self.upstream)

    def post(self, *submissions, survey=None):
        body = {"fingerprint": (survey or self.survey).fingerprint, "submissions": submissions}
        return self.shuffler.post(f"{PATH}/reports", json=body)

    def fill(self, count=CROWD, survey=None, **more):
        made = [submission(survey or self.survey, code, **more) for code in range(count)]
        self.post(*made, survey=survey).raise_for_status()
        return made

    def close(self, **query):
        return self.shuffler.post(f"{PATH}/close", params=query)

    def finish(self, now=None):
        """Take steps until none succeeds."""
        while any(self.releaser.advance(now or time.time())):
            pass

    def batches(self, key="state"):
        return [each[key] for each in self.shuffler.get(f"{PATH}/progress").json()["batches"]]

    def counted(self, round=None, edition=1):
        """The codes that the collector has counted, by unit."""
        tallies = read_editions(self.collectors, "work", round)[edition - 1][1]
        return {
            unit: [code for code, n in enumerate(tally.counts.ravel()) for _ in range(n)]
            for unit, tally in tallies.items()
        }

    def _serve(self, module, service, token):
        client = self._stack.enter_context(client_of(module.create_app(service)))
        client.headers["Authorization"] = f"Bearer {token}"
        return client, self._stack.enter_context(open_database(service.location))

    def _request(self, link, body, deadline, route, token):
        if self.collector is None:
            return transport.Reply(failure="The collector cannot be reached.")
        headers = {"Authorization": f"Bearer {token}"}
        reply = self.collector.request(
            "POST" if body else "GET", PATH + route, content=body, headers=headers
        )
        self.sent += [body] if body else []
        return transport.Reply(reply.status_code, self.tamper(reply.json()))
