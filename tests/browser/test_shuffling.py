"""The JavaScript device with a shuffler: its accountant, its sealing and its client."""

import base64
import json
import math
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from support.javascript import run_node
from support.surveys import parse_survey

from deniable import browser
from deniable.collector.opening import new_key, opened
from deniable.device.accountant import Pile, losses
from deniable.device.canonical import fingerprint_of
from deniable.device.sealing import binding, seal
from deniable.device.shuffling import Shuffler, piles_of

VECTOR = json.loads((Path(__file__).parents[1] / "fixtures/rfc9180.json").read_text("utf-8"))
KEY = base64.b64encode(bytes.fromhex(VECTOR["pkRm"])).decode()
TWO = '[questions.a]\ntype = "yes-no"\n[questions.b]\ntype = "yes-no"\n'
DAILY = 'rounds = "daily"\nbudget_per = "round"\n'
MIXED = """
[questions.lopsided]
type = "yes-no"
p = 0.9
q = 0.3
[questions.team]
categories = 7
missing = "No answer"
[questions.perks]
type = "multi"
categories = ["Pension", "Childcare"]
[questions.hours]
type = "number"
low = 0
high = 80
[questions.word]
type = "text"
max_length = 4
"""


def shuffled(questions=TWO, top="", epsilon=1, delta=1e-6, crowd=200):
    table = f"[shuffler]\nepsilon = {epsilon}\ndelta = {delta}\ncrowd = {crowd}\n"
    return replace(parse_survey(f'id = "work"\n{top}{table}{questions}'), public_key=KEY)


def in_node(**given):
    return json.loads(run_node("shuffling.mjs", given))


def stating(survey, **changes):
    """A document with this shuffler, whatever that costs, and the fingerprint to match."""
    stated = {"shuffler": {"epsilon": "20", "delta": "1/1000000", "crowd": 200} | changes}
    rounds = {"rounds": survey.collection.rounds} if survey.collection.rounds else {}
    fingerprint = fingerprint_of(survey.meaning() | stated | rounds)
    return survey.document() | stated | {"version": 2, "fingerprint": fingerprint}


def test_the_accountant_agrees_with_pythons():
    mixes = [
        ((Pile(3.5, 2),) * 10, 500, 1),
        ((Pile(2.0), Pile(2.0, 2), Pile(9.0, 5), Pile(9.0, 5), Pile(40.0, 300)), 1000, 0.8),
        ((Pile(1.5, 3),), 2, 0.2),
        ((Pile(math.exp(8), 16), Pile(math.exp(9))), 10**7, 0.2),
        ((Pile(math.exp(15), 2),), 10**8, 20),
        ((Pile(1.01, 2),) * 3, 10**4, 0.001),
        ((Pile(1e100),), 100, 1),
    ]
    given = [([pile._asdict() for pile in piles], *rest) for piles, *rest in mixes]
    expected = [losses(*mix).delta(mix[-1]) for mix in mixes]
    assert in_node(mixes=given)["deltas"] == pytest.approx(expected, rel=1e-7, abs=0)


def test_it_accepts_what_python_resolves_and_no_smaller_delta():
    surveys = [
        shuffled(),
        shuffled(MIXED, epsilon=2.5, delta=1e-9, crowd=1000),
        shuffled(top='tables = [["a", "b"]]\n' + DAILY, epsilon=0.1 + 0.2, delta=0.1, crowd=2),
    ]
    false = []
    for survey in surveys:
        epsilon, _, crowd = vars(survey.shuffler).values()
        least = losses(piles_of(survey.units), crowd, epsilon).delta(epsilon)
        false.append(stating(survey, **Shuffler(epsilon, 0.9999 * least, crowd).describe()))
    verdicts = in_node(surveys=[survey.document() for survey in surveys] + false)["verdicts"]
    assert verdicts[:3] == [vars(survey.shuffler) for survey in surveys]
    assert ["states a central epsilon" in verdict for verdict in verdicts[3:]] == [True] * 3


def test_each_rule_is_checked_again():
    def local(top, keys="epsilon = 1"):
        question = f'[questions.a]\ntype = "yes-no"\n{keys}\n'
        return parse_survey(f'id = "work"\n{top}\n{question}')

    plain, honest = local(""), shuffled()
    remembered = "epsilon = 1\npermanent_epsilon = 2"
    cases = [
        ("central epsilon of 0.9", stating(honest, epsilon="9/10")),
        ("central epsilon of 1", stating(honest, epsilon="1", crowd=150)),
        ("fingerprint", honest.document() | {"shuffler": stating(honest)["shuffler"]}),
        ("fingerprint", honest.document() | {"shuffler": None}),
        ("ask must be", stating(local('ask = "one"'))),
        ("sent as answered", stating(local("", "protect = false"))),
        ("budget of its own", stating(local('rounds = "daily"', remembered))),
        ("epsilon must be between", stating(plain, epsilon="21")),
        ("epsilon must be a fraction", stating(plain, epsilon=1)),
        ("delta must be between", stating(plain, delta="1/2")),
        ("delta must be between", stating(plain, delta="0")),
        ("crowd must be", stating(plain, crowd=1)),
        ("crowd must be", stating(plain, crowd=10**8 + 1)),
    ]
    documents = [stating(plain), *(document for _, document in cases)]
    accepted, *verdicts = in_node(surveys=documents)["verdicts"]
    assert accepted == {"epsilon": 20, "delta": 1e-6, "crowd": 200}
    for (rule, _), verdict in zip(cases, verdicts, strict=True):
        assert verdict.startswith("invalid_survey")
        assert rule in verdict


def check_exchange(exchange, round):
    """The RFC's vector passes there, and each side opens what the other sealed."""
    rows = {"a": b"\x01", 'Grö"ße+\\\n😀': bytes(range(256))}
    info = {unit: binding("f" * 64, unit, round) for unit in rows}
    reports = {u: base64.b64encode(seal(KEY, info[u], row)).decode() for u, row in rows.items()}
    submission = {"round": round, "reports": reports}
    given = {"vector": VECTOR, "publicKey": KEY, "fingerprint": "f" * 64, "submission": submission}
    found = exchange(given)
    for key in ("base_nonce", "ct", "pt"):
        assert found[key] == VECTOR[key]
    sealed = {unit: base64.b64decode(text) for unit, text in found["sealed"].items()}
    for unit, row in rows.items():
        assert base64.b64decode(found["opened"][unit]) == row
        assert list(opened(bytes.fromhex(VECTOR["skRm"]), info[unit], sealed.values())) == [row]
    assert len({report[:65] for report in sealed.values()}) == len(rows)


def test_sealing_in_node():
    check_exchange(lambda given: in_node(exchanges=[given])["exchanged"][0], None)


def test_sealing_in_chromium(tab, tmp_path):
    from browser.visiting import other_site, visit

    shutil.copytree(Path(browser.__file__).parent, tmp_path / "src/deniable/browser")
    shutil.copy(Path(__file__).with_name("opening.mjs"), tmp_path / "opening.js")
    script = "async (given) => (await import('/opening.js')).exchange(given)"
    with other_site(tmp_path) as origin:
        page = visit(tab(), origin)
        check_exchange(lambda given: page.evaluate(script, given), "2031-W19")


def test_the_client():
    surveys = {
        "once": shuffled(),
        "daily": shuffled(top=DAILY, epsilon=0.1),
        "loose": shuffled(delta=2e-4),
        "local": parse_survey(f'id = "work"\nedition = 2\nepsilon = 1\n{TWO}'),
    }
    documents = {name: survey.document() for name, survey in surveys.items()}
    given = {"surveys": documents, "secret": VECTOR["skRm"], "otherKey": new_key()[1]}
    run_node("shuffled-client.test.mjs", given)
