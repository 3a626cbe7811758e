"""Ticks, numbers and texts that are sent as answered, from upload to running tallies."""

import base64
import math
import struct

import pytest
from collector.samples import as_submissions, refusal
from support.unprotected import SURVEY, table

from deniable.collector import tallies


@pytest.fixture
def collector(start):
    return start(SURVEY.read_text("utf-8"))


def test_tallies_stay_exact_across_folds(collector):
    batch = as_submissions(collector.survey.randomize(table(150)))
    for first in (100, 0, 50):
        assert tallies.fold(collector.database, collector.stored) is (first != 100)
        collector.send(batch[first : first + 50]).raise_for_status()
    assert collector.holds(batch)
    results = collector.get("results").json()["questions"]
    assert results["hours"]["mean"]["value"] == pytest.approx(38.775)
    assert [row["count"] for row in results["tools"]["estimates"]] == [76, 38, 37]
    assert results["comment"]["estimates"][0]["count"] == 60


def test_bytes_that_no_answer_gives_are_refused(collector):
    (good,) = as_submissions(collector.survey.randomize(table(1)))
    for name, row in [
        ("hours", struct.pack("<d", math.nan)),
        ("hours", struct.pack("<d", 80.5)),
        ("rent", b"\xff" * 8),
        ("comment", b"\xc3".ljust(600, b"\xff")),
        ("tools", b"\x08"),
    ]:
        bad = good | {"reports": good["reports"] | {name: base64.b64encode(row).decode()}}
        assert refusal(collector.send([bad])) == (422, "impossible_report")
    assert collector.holds([])
