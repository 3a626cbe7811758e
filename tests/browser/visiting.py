"""A real collector for the pages' tests, and what a visitor does there."""

import base64
import json
import os
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from collector.running import running
from mechanisms.cases import randomize

import deniable as dn

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = "<img src=x onerror=alert(1)></script>"
SALES = '[questions.sales]\ntext = "In sales?"\ntype = "yes-no"\n'
COINS = SALES + "p = 0.75\nq = 0.25\n"
TOWNS = [f"Town {number}" for number in range(5000)] + ["Zürich", "トウキョウ"]
EVERY_TYPE = f"""
title = "{MARKUP}"
intro = "{MARKUP}"
consent = "Taking part is voluntary."
contact = "team@example.org"
min_respondents = 1
{COINS}
[questions.town]
text = "{MARKUP}"
categories = {json.dumps(TOWNS, ensure_ascii=False)}
epsilon = 1
[questions.perks]
type = "multi"
categories = ["Pension", "Childcare"]
epsilon = 1
[questions.hours]
type = "number"
low = 0
high = 80
target = "distribution"
missing = "No answer"
epsilon = 1
[questions.word]
type = "text"
max_length = 12
epsilon = 1
[questions.age]
categories = ["Young", "{MARKUP}"]
protect = false
"""
ROUNDS = """
rounds = "manual"
min_respondents = 1
[questions.mood]
categories = ["Good", "Fair", "Poor"]
epsilon = 1
permanent_epsilon = 6
"""
STORED = """async () => {
  const done = (call) => new Promise((resolve) => (call.onsuccess = () => resolve(call.result)));
  const database = await done(indexedDB.open("deniable"));
  const key = `${location.origin} ${location.pathname.split("/").pop()}`;
  const text = await done(database.transaction("surveys").objectStore("surveys").get(key));
  return { ...JSON.parse(text), survey: null };
}"""


@contextmanager
def other_site(folder):
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def serving(texts, folder, public):
    """A collector with a survey for each id in `texts`, and another site that serves `public`."""
    surveys = [f'id = "{name}"\n{text}' for name, text in texts.items()]
    with (
        other_site(public) as origin,
        running(folder, *surveys, options=["--allow-origin", origin]) as server,
    ):
        url = f"http://survey.test:{server.port}"
        yield SimpleNamespace(
            server=server,
            url=url,
            public=public,
            origin=origin,
            link=lambda name: f"{url}/s/{name}",
            results=lambda name: f"{url}/s/{name}/results#token={server.token}",
            count=lambda name: server.curator.get(f"/v1/surveys/{name}/results").json()[
                "respondents"
            ],
        )


def visit(page, link):
    page.goto(link)
    return page


def revisit(page, link):
    """Begin a visit in a respondent's page that is open, which spares loading its scripts again."""
    page.evaluate("(link) => history.replaceState(null, '', link)", link)
    page.evaluate("dispatchEvent(new Event('hashchange'))")
    return page


def answer(page, label="Yes"):
    page.get_by_label(label, exact=True).check()
    page.click("#send")


def press(page, name):
    page.get_by_role("button", name=name).last.click()


def refresh(page):
    """What the timer of a curator's or operator's page does."""
    with page.expect_response("**/progress?"):
        page.evaluate("dispatchEvent(new Event('collectorchange'))")


def downloaded(page, name):
    with page.expect_download() as download:
        press(page, name)
    return download.value.suggested_filename, Path(download.value.path()).read_bytes()


def expect_outcome(page, text):
    expect(page.locator(".outcome")).to_contain_text(text)


def fill_up(site, name, question, answers, round=None):
    survey = dn.Survey.from_document(site.server.public.get(f"/v1/surveys/{name}").json())
    rows = randomize(survey.questions[question].mechanism, answers, seed=1).data
    submissions = [
        {"id": os.urandom(16).hex(), "round": round, "reports": {question: encoded}}
        for encoded in (base64.b64encode(row.tobytes()).decode() for row in rows)
    ]
    body = {"fingerprint": survey.fingerprint, "submissions": submissions}
    site.server.public.post(f"/v1/surveys/{name}/reports", json=body).raise_for_status()
