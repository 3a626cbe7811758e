"""The clients cannot import the collector's error codes, so each has a copy of those it acts on."""

import json
import re

from deniable.browser.joining import module_source
from deniable.collector.errors import STATUSES
from deniable.device.transport import REFUSALS


def test_both_clients_know_every_verdict_on_a_submission():
    python = {code: status for status, codes in REFUSALS.items() for code in codes}
    table = module_source().partition("const REFUSALS = {")[2].partition("}")[0]
    rows = re.findall(r"(\d+): (\[.*\])", table)
    assert {code: int(status) for status, codes in rows for code in json.loads(codes)} == python
    assert python.items() <= STATUSES.items()
    curators = {"unauthorized", "withheld", "no_invitations", "no_manual_rounds", "wrong_round"}
    releases = {"crowd_too_small", "already_released"}
    no_verdict = {"not_found", "method_not_allowed", "rate_limited"}
    assert {code for code in STATUSES if STATUSES[code] < 500} == {
        *python,
        *curators,
        *releases,
        *no_verdict,
    }
