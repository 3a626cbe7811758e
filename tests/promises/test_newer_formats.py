"""A release refuses the mechanisms that came after it, and says to upgrade."""

import json
import subprocess
import sys

from support.unprotected import FIXTURES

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
