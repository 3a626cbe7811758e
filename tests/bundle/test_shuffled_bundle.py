"""Bundles of a survey with a shuffler."""

import base64
import json
import re
import sys
import sysconfig
import time
from dataclasses import replace
from functools import cache

import pytest
from bundle.bundling import (
    LAST_WEEK,
    MONDAY,
    PER_ROUND,
    SHELL,
    WEEK,
    eventually,
    launch,
    load,
    output,
)
from shuffler.both import both
from support.surveys import parse_survey

from deniable.collector.opening import new_key, opened
from deniable.device.sealing import binding

PRIVATE, KEY = new_key()
OFF_THE_CURVE = base64.b64encode(b"\4" + bytes(64)).decode()
LINK = "https://mix.example/s/work"
TOML = f"""{PER_ROUND}invitations = false
[shuffler]
epsilon = 1
delta = 1e-6
crowd = 1000
{SHELL}
[questions.crashed]
type = "yes-no"
missing = "None"
"""
FINDING_CRYPTOGRAPHY = f"sys.path.append({sysconfig.get_path('platlib')!r})\n"


@cache
def served(text=TOML, key=KEY):
    return replace(parse_survey(text), public_key=key)


@pytest.fixture
def bundle(deniable, tmp_path):
    def run(survey, *flags, url=LINK):
        """`survey` is a file's text, or a survey to save as its collector serves it."""
        if not isinstance(survey, str):
            survey = json.dumps(survey.document() | {"served_by": "collector", "closed": False})
        (path := tmp_path / "survey").write_text(survey, "utf-8")
        return deniable("bundle", path, "--url", url, "-o", tmp_path / "t", *flags)

    return run


@pytest.fixture
def app(mock, tmp_path, monkeypatch):
    """Gives the bundle's functions in a week, with no sender but `flush`."""
    for name in ("CI", "DO_NOT_TRACK", "DENIABLE_STRICT"):
        monkeypatch.delenv(name, raising=False)
    mock.serve(served(), served_by="shuffler")

    def start(week=0):
        monkeypatch.setattr(time, "time", lambda: MONDAY + week * WEEK)
        monkeypatch.setattr(sys, "frozen", True, raising=False)
        module = load(tmp_path / "t")
        module.start(tmp_path / "state")
        module.consent(True)
        module.set("shell", "zsh")
        return module

    return start


@pytest.mark.parametrize("target", ["python", "js"])
def test_what_is_refused(bundle, tmp_path, target):
    invited = TOML.replace("invitations = false", "")
    loose = TOML.replace("1e-6", "1e-3")
    for survey, flags, url, fix in [
        (TOML, [], LINK, "curl -o served.json https://COLLECTOR/v1/surveys/work"),
        (served(key=""), [], LINK, "curl -o served.json"),
        (served(key=OFF_THE_CURVE), [], LINK, "not on the curve"),
        (served(), [], "http://mix.example/s/work", "Use the shuffler's https link"),
        (served(), [], f"{LINK}#invitation=x", "cannot use invitations"),
        (served(invited), [], LINK, "invitations = false. Your users then trust"),
        (served(), ["--lifetime-budget", 0.9], LINK, "a central epsilon of 1,"),
        (served(loose), ["--lifetime-budget", 2], LINK, "delta is above 0.0001"),
    ]:
        outcome = bundle(survey, "--target", target, *flags, url=url)
        assert outcome.status == 2
        assert fix in " ".join(outcome.err.split())
    assert not (tmp_path / "t").exists()


@pytest.mark.parametrize("target", ["python", "js"])
def test_the_command_and_the_privacy_page_give_both_epsilons(bundle, tmp_path, target):
    said = bundle(served(), "--target", target, "--lifetime-budget", 3).err
    page = (tmp_path / "t" / "PRIVACY.md").read_text("utf-8")
    assert ("cryptography" in said) == (target == "python")
    for text in (" ".join(said.split()), page):
        assert re.search(r"https://mix.example.*\bcentral epsilon of 1\b", text, re.DOTALL)
        local = float(re.search(r"local epsilon of ([\d.]+)", text)[1])
        assert 0 <= local - served().epsilon < 0.01
    year = re.search(r"central epsilon is at most 3, and the local one at most (\d+\.\d+)", page)
    assert 0 <= float(year[1]) - 3 * served().epsilon < 0.01
    assert "total central epsilon never passes 3" in page
    assert "fewer than 1,000 devices" in page


def test_past_its_central_budget_a_device_seals_reports_that_hold_no_answer(bundle, app, mock):
    mock.serve(survey := served(TOML.replace("1000", "1000000")), served_by="shuffler")
    bundle(survey, "--lifetime-budget", 10, url=mock.link)
    assert survey.epsilon_of(["shell"]) > 7.2
    assert all(app(week).flush() for week in range(20))
    shells = []
    for entry in mock.submissions:
        info = binding(survey.fingerprint, "shell", entry["round"])
        shells += opened(PRIVATE, info, [base64.b64decode(entry["reports"]["shell"])])
    # A report differs from its answer with a chance below 0.003, so half of ten do below 1e-10.
    assert len(shells) == 20
    assert shells[:10].count(b"\1") > 5
    assert shells[10:].count(b"\4") > 5
    shown = app(20).preview()
    assert f"a shuffler, {mock.link.removesuffix('/s/work')}," in shown
    assert "central epsilon of 1 (delta 1e-06)" in shown
    assert 0 <= float(re.search(r"local epsilon of ([\d.]+)", shown)[1]) - survey.epsilon < 0.001
    assert "Central epsilon spent so far: 10, of at most 10." in shown


def test_a_bundle_with_the_collectors_link_sends_nothing(bundle, app, mock):
    bundle(served(), url=mock.link)
    mock.serve(served(), served_by="collector")
    launched = app()
    assert launched.flush() is False
    assert "Use the shuffler's link" in launched.preview()
    assert mock.bodies == []


def test_without_cryptography_the_app_runs_and_its_report_waits(bundle, mock, tmp_path):
    bundle(served(), "--consent", "opt-out", url=mock.link)
    mock.serve(served(), served_by="shuffler")
    code = "import t; t.start(); t.set('shell', 'zsh'); print(t.flush(), t.preview())"
    shown = output(launch(tmp_path, code))
    assert re.fullmatch(r"False Reporting has stopped\. .* pip install cryptography", shown)
    assert mock.requests == []
    shown = output(launch(tmp_path, FINDING_CRYPTOGRAPHY + code))
    assert shown.startswith("True ")
    assert "Central epsilon spent so far: 1," in shown


def test_an_app_reports_through_the_two_real_services(bundle, tmp_path):
    text = TOML.replace("1000", "2").replace("[shuffler]", "min_respondents = 1\n[shuffler]")
    with both(tmp_path, text) as (collector, shuffler):
        saved = collector.public.get("/v1/surveys/work").text
        assert bundle(saved, "--consent", "opt-out", url=shuffler.link("work")).status == 0
        for device in ("one", "two"):
            code = f"{FINDING_CRYPTOGRAPHY}import t; t.start({str(tmp_path / device)!r})"
            loaded = output(launch(tmp_path, f"{LAST_WEEK}{code}; print(*sys.modules)"))
            assert "cryptography" not in loaded
            output(launch(tmp_path, code))  # It exits, and a process of its own sends last week.

        def arrived():
            batches = shuffler.curator.get("/v1/surveys/work/progress").json()["batches"]
            return sum(batch["respondents"] for batch in batches)

        eventually(lambda: arrived() == 2)
        assert shuffler.curator.post("/v1/surveys/work/close").json()["delivered"]
        query = {"round": time.strftime("%G-W%V", time.gmtime(time.time() - WEEK))}
        results = collector.curator.get("/v1/surveys/work/results", params=query).json()
        assert results["respondents"] == 2
        assert collector.curator.get("/v1/surveys/work/progress").json()["skipped"] == 0
