"""A survey file's `[shuffler]`: what is refused beside it, and what cannot be forged."""

import json
from pathlib import Path

import pytest
from support.surveys import parse_survey

import deniable as dn
from deniable.device.accountant import Pile
from deniable.device.canonical import fingerprint_of
from deniable.device.shuffling import piles_of
from deniable.device.survey import Survey as DeviceSurvey

STORED = Path(__file__).parents[1] / "fixtures/core/resolved-survey-shuffled.json"
USUAL = "epsilon = 1\ncrowd = 50"
DAILY = 'rounds = "daily"\nbudget_per = "round"'


def survey(top="", shuffler=USUAL, own=""):
    table = f"[shuffler]\n{shuffler}" if shuffler is not None else ""
    questions = f'[questions.a]\ntype = "yes-no"\n[questions.b]\ntype = "yes-no"\n{own}'
    return parse_survey(f'id = "work"\n{top}\n{table}\n{questions}')


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"top": "epsilon = 1"}, "Remove the epsilon at the top"),
        ({"own": "epsilon = 1"}, r"'b': epsilon does not go with \[shuffler\]"),
        ({"own": "permanent_epsilon = 2"}, r"'b': permanent_epsilon does not go with \[shuffler\]"),
        ({"own": "protect = false"}, "'b' has protect = false.*add it to tables"),
        ({"top": 'ask = "one"'}, 'Write ask = "all"'),
        ({"top": 'rounds = "manual"\nbudget_per = "round"'}, 'must be "daily", "weekly" or'),
        ({"top": 'rounds = "weekly"'}, 'Write budget_per = "round"'),
        ({"top": 'budget_per = "round"'}, "needs rounds"),
        ({"own": "p = 0.99"}, "leaves nothing for some questions.*remove a question's design, p"),
        ({"own": 'design = "mangat:p=0.7"'}, "must let either answer be given"),
        ({"top": "crowd = 50", "shuffler": None}, r"'crowd'.*below a line \[shuffler\]"),
        ({"top": "shuffler = true", "shuffler": None}, r"is a line \[shuffler\]"),
    ],
)
def test_what_does_not_go_with_a_shuffler(keys, message):
    with pytest.raises(dn.DeniableError, match=message):
        survey(**keys)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("", "epsilon is missing.*epsilon = 1"),
        ("epsilon = 1", "crowd is missing.*crowd = 500"),
        *(
            (f"crowd = 50\nepsilon = {x}", "between 0.001 and 20")
            for x in (0, -1, 21, "nan", "inf")
        ),
        ("crowd = 50\nepsilon = true", "epsilon must be a number"),
        *((f"epsilon = 1\ncrowd = {x}", "between 2 and 100,000,000") for x in (1, -5, 10**8 + 1)),
        *((f"epsilon = 1\ncrowd = {x}", "crowd must be a whole number") for x in (2.5, "true")),
        ('epsilon = 1\ncrowd = "50"', "without quotes"),
        (f'{USUAL}\ndelta = "1e-6"', "without quotes"),
        *((f"{USUAL}\ndelta = {x}", "between 1e-12 and 0.1") for x in (0, 1e-13, 0.2, "nan")),
        (f"{USUAL}\ncrowds = 5", "'crowds' is not a key here.*'crowd'"),
        (f'{USUAL}\ntitle = "Work"', r"'title' is not a key here.*move it above \[shuffler\]"),
        (f"{USUAL}\ninvitations = false", r"move it above \[shuffler\]"),
    ],
)
def test_bad_keys_of_the_shuffler(keys, message):
    with pytest.raises(dn.DeniableError, match=rf"\[shuffler\]: .*{message}"):
        survey(shuffler=keys)


def test_given_probabilities_are_accounted_too():
    assert (
        survey(own="p = 0.7").units["a"].spec.epsilon
        < survey(own="p = 0.6").units["a"].spec.epsilon
    )
    with pytest.raises(dn.DeniableError, match=r"states a central epsilon of 1 .*cost more"):
        parse_survey(f'id = "a"\n[shuffler]\n{USUAL}\n[questions.a]\ntype = "yes-no"\np = 0.99')


def test_the_defaults():
    usual = survey()
    assert (usual.shuffler.delta, usual.collection.invitations) == (1e-6, True)
    assert not survey("invitations = false").collection.invitations
    assert survey('tables = "pairs"').ask == "all"
    assert survey(DAILY).epsilon == usual.epsilon


def test_a_survey_without_one_shows_no_trace_of_it():
    local = survey("epsilon = 1", None)
    assert (local.shuffler, local.collection.invitations) == (None, False)
    assert not {"shuffler", "public_key"} & (local.document().keys() | local.meaning().keys())
    assert local.document()["version"] == 1
    assert local.epsilon == pytest.approx(1)


def test_only_symmetric_randomized_response_gets_the_better_bound():
    units = dn.Survey.load(STORED).units
    sizes = {name: pile.k for name, unit in units.items() if (pile := Pile.of(unit.spec)).k}
    assert sizes == {"overtime": 2, "mood": 6, "age": 3, "bullied+team": 6}
    assert len(piles_of(units)) == 9


@pytest.mark.parametrize("mechanism", ["subset", "local-hashing", "projective"])
def test_a_named_mechanism_is_kept(mechanism):
    unit = survey(own=f'[questions.c]\ncategories = 20\nmechanism = "{mechanism}"').units["c"]
    assert (unit.spec.name, Pile.of(unit.spec).k) == (mechanism, 0)


@pytest.mark.parametrize(("epsilon", "delta"), [(0.1 + 0.2, 1e-12), (20, 0.1), (1 / 3, 1e-5 / 3)])
def test_it_is_saved_and_read_exactly(tmp_path, epsilon, delta):
    first = survey(DAILY, f"epsilon = {epsilon}\ndelta = {delta}\ncrowd = 50")
    first.save(tmp_path / "resolved.json")
    assert dn.Survey.load(tmp_path / "resolved.json") == first
    on_device = DeviceSurvey.from_document(json.loads((tmp_path / "resolved.json").read_bytes()))
    assert (on_device.shuffler, on_device.fingerprint) == (first.shuffler, first.fingerprint)
    assert (on_device.shuffler.epsilon, on_device.shuffler.delta) == (epsilon, delta)


def forged(original, **keys):
    """Its document under this shuffler, with the fingerprint to match."""
    stated = {"shuffler": {"epsilon": "1", "delta": "1/1000000", "crowd": 50} | keys}
    rounds = {"rounds": original.collection.rounds} if original.collection.rounds else {}
    fingerprint = fingerprint_of(original.meaning() | stated | rounds)
    return original.document() | stated | {"version": 2, "fingerprint": fingerprint}


@pytest.mark.parametrize("kind", [DeviceSurvey, dn.Survey])
@pytest.mark.parametrize("lie", [{"epsilon": "0.98"}, {"delta": "1/2000000"}, {"crowd": 45}])
def test_a_false_promise_is_refused_though_its_fingerprint_matches(kind, lie):
    assert kind.from_document(forged(survey())).fingerprint == survey().fingerprint
    with pytest.raises(dn.DeniableError, match="its probabilities cost more"):
        kind.from_document(forged(survey(), **lie))


@pytest.mark.parametrize(
    ("top", "own", "message"),
    [
        ("epsilon = 4", "", "its probabilities cost more"),
        ('epsilon = 0.1\nask = "one"', "", 'Write ask = "all"'),
        ("epsilon = 0.1", "protect = false", "cannot hide a true answer"),
        ("epsilon = 0.1", "permanent_epsilon = 1", "all noise must be fresh"),
        ('epsilon = 0.1\nrounds = "manual"\nbudget_per = "round"', "", "rounds must be"),
    ],
)
def test_a_device_refuses_a_local_survey_that_was_given_a_shuffler(top, own, message):
    with pytest.raises(dn.DeniableError, match=message):
        DeviceSurvey.from_document(forged(survey(top, None, own)))


@pytest.mark.parametrize(
    "shuffler",
    [
        None,
        True,
        [],
        {},
        {"epsilon": "2", "delta": "1/1000000", "crowd": 50},
        {"epsilon": "1", "delta": "1", "crowd": 50},
        {"epsilon": "1e99", "delta": "1/1000000", "crowd": 50},
        {"epsilon": "1", "delta": "1/1000000", "crowd": 10**400},
    ],
    ids=lambda shuffler: str(shuffler)[:60],
)
def test_a_changed_or_damaged_shuffler_is_refused(shuffler):
    with pytest.raises(dn.DeniableError):
        DeviceSurvey.from_document(survey().document() | {"shuffler": shuffler})
