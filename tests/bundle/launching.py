"""A JavaScript bundle, and launches of Node that use it."""

import base64
import json
import shutil
import subprocess
import time

import pytest
from bundle.bundling import WEEK, environment
from support.surveys import parse_survey

from deniable.bundle.plan import checked_plan
from deniable.bundle.writing import write_bundle

# `flush` posts to a file, which costs far less than a first request. A child uses the real fetch.
PRELUDE = """
const fs = (await import("node:module")).createRequire(process.cwd() + "/")("node:fs");
const goTo = (week) => (Date.now = () => 1000 * (%d + week * %d));
let isDown = false;
const log = fs.writeSync.bind(fs, fs.openSync("posts", "a"));
globalThis.fetch = async (url, { body }) => {
  if (isDown) throw new TypeError("offline");
  log(body + "\\n");
  const json = async () => ({ accepted: JSON.parse(body).submissions.length, duplicates: 0 });
  return { status: 200, json };
};
const startNoChild = async () =>
  ((await import("node:child_process")).default.spawn = () => ({ on: () => ({ unref() {} }) }));
const print = (...values) => console.log(JSON.stringify(values));
goTo(0);
const { start, set, add, observe, consent, preview, flush } = await import("./t/index.js");
""" % (time.time(), WEEK)  # noqa: UP031


def launch(folder, *arguments, **variables):
    node = shutil.which("node") or pytest.skip("Node is not on PATH")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    env = environment(folder / "state") | variables
    return subprocess.Popen([node, *arguments], cwd=folder, env=env, text=True, **pipes)


class App:
    def __init__(self, folder, link):
        self.folder, self.link = folder, link

    def ship(self, text, consent="opt-out", budget=None):
        self.survey = parse_survey(text)
        plan = checked_plan(self.survey, self.link, "t", consent, budget)
        write_bundle(plan, "js", self.folder / "t")

    def launch(self, code, **variables):
        variables = {"DENIABLE_STRICT": "1"} | variables
        return launch(self.folder, "--input-type=module", "-e", PRELUDE + code, **variables)

    def run(self, code, **variables):
        """What it gave to `print`."""
        process = self.launch(code, **variables)
        try:
            out, err = process.communicate(timeout=100)
        finally:
            process.kill()
        assert (process.returncode, err) == (0, "")
        return [value for line in out.splitlines() for value in json.loads(line)]

    @property
    def journal(self):
        (path,) = self.folder.glob("state/deniable/*/journal")
        return path

    @property
    def stored(self):
        return json.loads(self.journal.read_text("utf-8").partition(" ")[2])

    @property
    def posts(self):
        lines = (self.folder / "posts").read_text("utf-8").splitlines()
        return [json.loads(line)["submissions"] for line in lines]

    def sent(self, question):
        """The bytes of each report."""
        return [base64.b64decode(one["reports"][question]) for post in self.posts for one in post]
