"""Files from each format version still open, and an epsilon resolves as it always did."""

import json
from pathlib import Path

import pytest

import deniable as dn

FIXTURES = Path(__file__).parent.parent / "fixtures" / "core"


@pytest.mark.parametrize("vector", json.loads((FIXTURES / "resolutions.json").read_text()))
def test_an_epsilon_resolves_to_the_same_probabilities_everywhere(vector):
    mechanism = getattr(dn, vector["class"])(vector["k"], epsilon=vector["request"])
    assert mechanism.to_dict() == vector["description"]
    assert dn.from_dict(vector["description"]).epsilon == vector["epsilon"]


def test_survey_version_1():
    resolved = dn.Survey.load(FIXTURES / "resolved-survey-1.json")
    source = dn.Survey.load(FIXTURES / "survey-1.toml")
    assert source == resolved
    assert resolved.questions["occupation"].column == "Occupation"
    # A collector relies on this to see that a survey file has not changed.
    assert [q.request for q in source.questions.values()] == [
        q.request for q in resolved.questions.values()
    ]


def test_resolved_survey_version_2():
    resolved = dn.Survey.load(FIXTURES / "resolved-survey-2.json")
    assert resolved == dn.Survey.load(FIXTURES / "survey-branching.toml")
    assert resolved.document() == json.loads((FIXTURES / "resolved-survey-2.json").read_bytes())
    assert resolved.document()["version"] == 2


def test_tally_version_1():
    estimate = dn.Tally.load(FIXTURES / "tally-1.json").estimate()
    assert estimate.counts.tolist() == [400, 200, 100, 300]
    assert estimate.categories[0] == "Sales"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("400]}", "4", "cut off"),
        ('"3/4"', '"4/5"', "fingerprint"),
        ("450", "4500", "between 0 and n"),
        ('-tally", "version": 1', '-tally", "version": 3', "Upgrade"),
        ("deniable-tally", "other", "not a tally"),
    ],
)
def test_a_damaged_tally_is_refused(tmp_path, old, new, message):
    path = tmp_path / "tally.json"
    path.write_text((FIXTURES / "tally-1.json").read_text().replace(old, new))
    with pytest.raises(dn.DeniableError, match=f"tally.json: .*{message}"):
        dn.Tally.load(path)


def test_adding_a_tally_file_to_its_copy_is_not_silent():
    first, second = (dn.Tally.load(FIXTURES / "tally-1.json") for _ in range(2))
    with pytest.warns(UserWarning, match="same people twice"):
        first + second
