"""The JavaScript bundle of a survey with a shuffler."""

import base64
import re
import time
from dataclasses import replace

from bundle.bundling import PER_ROUND, SHELL, WEEK, eventually
from bundle.launching import App, launch
from shuffler.both import both
from support.surveys import parse_survey

from deniable.bundle.plan import checked_plan
from deniable.bundle.writing import write_bundle
from deniable.collector.opening import new_key, opened
from deniable.device.sealing import binding

TOML = f"""{PER_ROUND}invitations = false
min_respondents = 1
[shuffler]
epsilon = 16
delta = 1e-6
crowd = 2
{SHELL}"""
SERVING = """
let served_by = "shuffler";
const [post, { survey }] = [fetch, await import("./t/pinned.js")];
const get = { status: 200, json: async () => ({ ...survey, served_by }) };
globalThis.fetch = async (url, request) => (request.body ? post(url, request) : get);
"""


def test_the_budget_is_central_and_nothing_goes_to_the_collector(tmp_path):
    private, key = new_key()
    text = TOML.replace("epsilon = 16", "epsilon = 3").replace("crowd = 2", "crowd = 100_000_000")
    survey = replace(parse_survey(text), public_key=key)
    app = App(tmp_path, "https://mix.example/s/work")
    write_bundle(checked_plan(survey, app.link, "t", "opt-out", 12), "js", tmp_path / "t")
    *delivered, shown = app.run(
        SERVING
        + """for (let week = 0; week < 9; week++) {
          if (week === 8) served_by = "collector";
          goTo(week); start(); set("shell", "zsh"); print(await flush());
        }
        print(await preview());""",
        DENIABLE_STRICT="",
    )
    assert delivered == [True] * 8 + [False]
    shells = []
    for (one,) in app.posts:
        info = binding(survey.fingerprint, "shell", one["round"])
        shells += opened(private, info, [base64.b64decode(one["reports"]["shell"])])
    assert survey.epsilon > 14  # So two reports in four are not their answer once in 1e10.
    assert shells[:4].count(b"\1") >= 3
    assert shells[4:].count(b"\4") >= 3  # Past the budget, it is that of no answer.
    assert "Central epsilon spent so far: 12, of at most 12." in shown
    assert "Use the shuffler's link" in shown
    for text in (shown, (tmp_path / "t/questions.d.ts").read_text("utf-8")):
        assert "central epsilon of 3 " in text
        assert 0 <= float(re.search(r"local epsilon of ([\d.]+)", text)[1]) - survey.epsilon < 0.01
    assert "(delta 1e-6)" in (tmp_path / "t/questions.d.ts").read_text("utf-8")


def test_an_app_reports_through_the_two_real_services(deniable, tmp_path):
    last_week = time.time() - WEEK

    def run(code):
        code = f'const t = await import("./t/index.js"); {code}'
        process = launch(tmp_path, "--input-type=module", "-e", code, DENIABLE_STRICT="1")
        assert process.communicate(timeout=100) == ("", "")

    with both(tmp_path, TOML) as (collector, shuffler):
        (saved := tmp_path / "served.json").write_bytes(
            collector.public.get("/v1/surveys/work").content
        )
        flags = ["--target", "js", "--consent", "opt-out", "-o", tmp_path / "t"]
        assert deniable("bundle", saved, "--url", shuffler.link("work"), *flags).status == 0
        earlier = f"Date.now = () => {int(1000 * last_week)};"
        run(earlier + 't.start("one"); t.set("shell", "zsh"); await t.flush();')
        run(earlier + 't.start("two"); t.set("shell", "fish");')
        run('t.start("two");')  # It exits, and a process of its own sends last week.

        def arrived():
            batches = shuffler.curator.get("/v1/surveys/work/progress").json()["batches"]
            return sum(batch["respondents"] for batch in batches)

        eventually(lambda: arrived() == 2)
        assert shuffler.curator.post("/v1/surveys/work/close").json()["delivered"]
        query = {"round": time.strftime("%G-W%V", time.gmtime(last_week))}
        results = collector.curator.get("/v1/surveys/work/results", params=query).json()
        assert results["questions"]["shell"]["n"] == 2
        assert collector.curator.get("/v1/surveys/work/progress").json()["skipped"] == 0
