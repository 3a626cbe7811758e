"""Today's clients report tables to a real collector, and a release's clients refuse to."""

import json
import subprocess
import sys

import pytest
from collector.running import running
from promises.programs import HERE, LANGUAGES, Device, exported, visit
from support import joint

TABLES = [["job", "sex"], ["job", "smokes"]]
ANSWERS = {"sex": "Male", "job": 3, "smokes": True, "age": 40, "region": "North"}
REGION = joint.SITE.replace("site", "region")
PEOPLE = 6


@pytest.fixture(scope="module")
def server(node, tmp_path_factory):
    texts = [
        joint.text(TABLES, ask, more=REGION).replace('"joint"', f'"{language}-{ask}"')
        for language in [*LANGUAGES, "released"]
        for ask in ("one", "all")
    ]
    folder = tmp_path_factory.mktemp("collector")
    with running(folder, *texts, options=["--min-respondents", "1"]) as server:
        yield server


@pytest.mark.parametrize("language", LANGUAGES)
def test_tables_reach_the_collector_once(language, server):
    device = Device.of(language, server.folder / language, server)
    ids = [f"{language}-one", f"{language}-all"]
    visits = [visit(server.link(id), str(who), ANSWERS) for id in ids for who in range(PEOPLE)]
    first = device.make(visits)
    assert first == [{"status": "sent", "queued": 0, "spent": pytest.approx(2)}] * 2 * PEOPLE
    assert device.make(visits) == [one | {"status": "already-answered"} for one in first]

    units = ["age", "job+sex", "job+smokes"]
    for id, each in zip(ids, [1, 3], strict=True):
        reports = exported(server, id)
        assert sum(len(reports[name]) for name in units) == each * PEOPLE
        assert reports["region"].decode().tolist() == ["North"] * PEOPLE


def test_a_release_refuses_tables_and_says_to_upgrade(server, release, released, tmp_path):
    module = tmp_path / "deniable.mjs"
    module.write_bytes(next(release.glob("src/**/deniable.js")).read_bytes())
    given = json.dumps([visit(server.link("released-all"), "me", ANSWERS)])
    for command, fix in [
        ([*released, sys.executable, HERE / "device.py", tmp_path], "Upgrade Deniable."),
        (["node", HERE / "device.mjs", tmp_path, module], "has format version 2. Upgrade"),
    ]:
        run = subprocess.run(command, input=given, capture_output=True, text=True)
        assert run.returncode
        assert fix in run.stderr
    assert server.curator.get("/v1/surveys/released-all/results").json()["respondents"] == 0
