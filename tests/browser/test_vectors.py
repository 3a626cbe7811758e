"""Python replays the wire-format vectors. vectors.test.mjs does the same for JavaScript."""

import base64
import json
import math
from pathlib import Path

import pytest
from mechanisms.cases import law_sampler, randomize

import deniable as dn
from deniable.bulk.kernels.base import one_by_one
from deniable.device.coins import Coins

VECTORS = json.loads(
    (Path(__file__).parents[1] / "fixtures/browser/wire-format.json").read_text("utf-8")
)


def each(section):
    return pytest.mark.parametrize("vector", VECTORS[section], ids=lambda vector: vector["name"])


def one_report(mechanism, text):
    reports = dn.Reports.from_bytes(mechanism, base64.b64decode(text))
    if len(reports) != 1:
        raise dn.DeniableError("not one report")
    return reports


def readable(mechanism, report):
    """The form that the vectors give a report in."""
    decoded = report.decode()[0]
    match mechanism.spec.domain.kind:
        case "number" | "text" if not mechanism.spec.protects:
            return decoded if decoded == decoded else mechanism.missing
        case "number":
            return [int.from_bytes(report.data.tobytes(), "little")]
        case "text":
            return decoded.tolist()
        case "multi" if mechanism.spec.protects:
            marks = zip(mechanism.categories, decoded, strict=True)
            return [[label, bool(mark)] for label, mark in marks if mark >= 0]
    counts = mechanism.aggregate(report).counts
    return [label for label, count in zip(mechanism.categories, counts, strict=True) if count]


@each("mechanisms")
def test_mechanism(vector):
    mechanism = dn.from_dict(vector["description"])
    assert mechanism.fingerprint == vector["fingerprint"]
    assert mechanism.epsilon == (vector["epsilon"] or math.inf)
    assert getattr(mechanism, "permanent_epsilon", None) == vector.get("permanent_epsilon")
    assert mechanism.report_bits == vector["report_bits"]
    for text, meaning in vector["reports"].items():
        assert readable(mechanism, one_report(mechanism, text)) == meaning
    for text in vector["invalid_reports"]:
        with pytest.raises(dn.DeniableError):
            one_report(mechanism, text)
    assert len(randomize(mechanism, vector["answers"])) == len(vector["answers"])
    if "sent" in vector:
        sent = b"".join(map(base64.b64decode, vector["sent"]))
        assert mechanism.randomize(vector["answers"]).data.tobytes() == sent
        codes = map(mechanism.spec.domain.code, vector["answers"])
        assert one_by_one(mechanism.spec, codes, Coins()).tobytes() == sent
    for answer in vector["invalid_answers"]:
        with pytest.raises(dn.DeniableError):
            randomize(mechanism, [vector["answers"][0], answer])


@each("invalid_descriptions")
def test_invalid_description(vector):
    (valid,) = (entry for entry in VECTORS["mechanisms"] if entry["name"] == vector["like"])
    with pytest.raises(dn.DeniableError):
        dn.from_dict(valid["description"] | vector["change"])


# The next descriptions have a p of almost 1, so their reports show where an answer goes.


def test_text_hash():
    mechanism = dn.from_dict(VECTORS["text_hash"]["description"])
    for case in VECTORS["text_hash"]["cases"]:
        reports = randomize(mechanism, [case["answer"]] * 400, seed=1).decode().tolist()
        cells = {(row, -b * pow(a, -1, 251) % 251) for row, a, b in reports}
        assert cells == set(enumerate(case["cells"]))


@pytest.mark.parametrize("section", ["number_windows", "log_windows"])
def test_number_windows(section):
    mechanism = dn.from_dict(VECTORS[section]["description"])
    for case in VECTORS[section]["cases"]:
        drawn = law_sampler(mechanism, seed=1)(case["answer"], 400)
        assert sorted(set(drawn.tobytes())) == case["points"]
        reports = randomize(mechanism, [case["answer"]] * 400, seed=1)
        assert sorted(set(reports.data.tobytes())) == case["points"]


@each("surveys")
def test_survey(vector):
    survey = dn.Survey.from_document(vector["survey"])
    assert survey.fingerprint == vector["survey"]["fingerprint"]
    assert survey.epsilon == vector["survey"]["epsilon"]


@each("invalid_surveys")
def test_invalid_survey(vector):
    with pytest.raises(dn.DeniableError):
        dn.Survey.from_document(vector["survey"])
