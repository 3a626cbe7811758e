"""A release refuses the formats that came after it, and says to upgrade."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from support.unprotected import FIXTURES

import deniable as dn
from deniable.collector.server import prepare

READER = """
import json, sys, deniable as dn
survey, *tallies = sys.argv[1:]
described = [q["mechanism"] for q in json.load(open(survey))["questions"] if q["id"] != "boss"]
jobs = [(dn.Survey.load, survey), *((dn.Tally.load, path) for path in tallies)]
for read, source in jobs + [(dn.from_dict, each) for each in described]:
    try:
        print(json.dumps(repr(read(source))))
    except dn.DeniableError as error:
        print(json.dumps(str(error)))
"""


def test_version_2_is_refused_with_the_fix(released):
    files = [FIXTURES / "resolved-survey-2.json", *FIXTURES.glob("*-tally-2.json")]
    command = [*released, sys.executable, "-c", READER, *files]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert len(lines) == 8
    assert all(json.loads(line).endswith("up to 1. Upgrade Deniable.") for line in lines), lines


def test_reading_leaves_a_database_alone_and_once_served_a_release_refuses_it(
    commit, released, deniable, tmp_path
):
    samples = FIXTURES.parent / "releases" / commit
    database = Path(shutil.copy(samples / "collector.sqlite3", tmp_path))
    assert deniable("estimate", database, "--survey", "one").status == 0
    assert database.read_bytes() == (samples / "collector.sqlite3").read_bytes()

    survey = samples / "one.toml"
    prepare([dn.Survey.load(survey)], str(database), public_url="http://localhost")
    migrated = database.read_bytes()
    serve = ["-m", "deniable", "serve", survey, "--port", "0", "--database", database]
    run = subprocess.run([*released, sys.executable, *serve], capture_output=True, timeout=120)
    assert run.returncode == 2
    assert b"Upgrade Deniable" in run.stderr
    assert database.read_bytes() == migrated
