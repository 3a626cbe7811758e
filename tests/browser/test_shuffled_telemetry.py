"""The JavaScript bundle of a survey with a shuffler, on another site in a real browser."""

import time

from browser.visiting import other_site, visit
from bundle.bundling import WEEK
from bundle.test_node_shuffled import TOML
from shuffler.both import both

USE = """async (time) => {
  Date.now = () => 1000 * time;
  globalThis.DENIABLE_STRICT = true;
  const telemetry = await import("/telemetry/browser.js");
  telemetry.start();
  telemetry.set("shell", "zsh");
  return telemetry.flush();
}"""


def test_the_collector_opens_what_a_bundle_sealed_in_two_browsers(tab, deniable, tmp_path):
    now = time.time()
    with (
        other_site(tmp_path) as origin,
        both(tmp_path, TOML, options=["--allow-origin", origin]) as (collector, shuffler),
    ):
        served = tmp_path / "served.json"
        served.write_bytes(collector.public.get("/v1/surveys/work").content)
        flags = ["--target", "js", "--consent", "opt-out", "-o", tmp_path / "telemetry"]
        assert deniable("bundle", served, "--url", shuffler.link("work"), *flags).status == 0
        for _ in range(2):
            assert visit(tab(locale="en-US"), origin).evaluate(USE, now - WEEK) is True

        assert shuffler.curator.post("/v1/surveys/work/close").json()["delivered"]
        query = {"round": time.strftime("%G-W%V", time.gmtime(now - WEEK))}
        results = collector.curator.get("/v1/surveys/work/results", params=query).json()
    # At this epsilon, both reports are changed once in 1e12 times.
    counts = {row["category"]: row["count"] for row in results["questions"]["shell"]["estimates"]}
    assert results["questions"]["shell"]["n"] == 2
    assert round(counts["zsh"]) >= 1
