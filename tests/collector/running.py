"""A real `deniable serve` on a free loopback port.

with running(tmp_path, SURVEY_TEXT, options=["--min-respondents", "1"]) as server:
    server.curator.get("/v1/surveys/work/results")
"""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

TOKEN = "the-token-of-the-tests"
SHUFFLER_TOKEN = "the-token-that-the-two-share"


@dataclass
class Server:
    process: subprocess.Popen
    url: str
    token: str | None
    database: str
    folder: Path
    public: httpx.Client
    curator: httpx.Client

    @property
    def port(self):
        return httpx.URL(self.url).port

    @property
    def out(self):
        return (self.folder / "serve.out").read_text("utf-8")

    @property
    def err(self):
        return (self.folder / "serve.err").read_text("utf-8")

    def link(self, survey_id):
        return f"{self.url}/s/{survey_id}"

    def kill(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def running(folder, *surveys, **settings):
    """Each survey is a Path or TOML text. Using a folder again restarts on the same database."""
    folder = Path(folder)
    paths = []
    for place, survey in enumerate(surveys):
        paths.append(survey if isinstance(survey, Path) else folder / f"served-{place}.toml")
        if not isinstance(survey, Path):
            paths[-1].write_text(survey, "utf-8")
    with serving(folder, ["serve", *paths], **settings) as server:
        yield server


@contextmanager
def serving(folder, arguments, options=(), database=None, token=TOKEN, port=0, launcher=()):
    database = str(database or folder / "deniable.db")
    command = [*launcher, sys.executable, "-m", "deniable", *arguments]
    command += ["--port", port, "--database", database, *options]
    environment = os.environ | {"DENIABLE_TOKEN": token or "", "OMP_NUM_THREADS": "1"}
    environment["DENIABLE_SHUFFLER_TOKEN"] = SHUFFLER_TOKEN
    with open(folder / "serve.out", "wb") as out, open(folder / "serve.err", "wb") as err:
        process = subprocess.Popen(list(map(str, command)), stdout=out, stderr=err, env=environment)
    try:
        url = listening_url(process, folder / "serve.err")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        settings = {"base_url": url, "timeout": 120, "trust_env": False, "verify": False}
        with (
            httpx.Client(**settings) as public,
            httpx.Client(headers=headers, **settings) as curator,
        ):
            public.get("/healthz").raise_for_status()
            yield Server(process, url, token, database, folder, public, curator)
    finally:
        process.terminate()
        try:
            process.wait(60)
        finally:
            process.kill()


def listening_url(process, log):
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        if found := re.search(r"Listening on (\S+)\. ", log.read_text("utf-8")):
            return found[1]
        time.sleep(0.05)
    raise AssertionError(f"The collector did not start:\n{log.read_text('utf-8')}")
