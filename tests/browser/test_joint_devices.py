"""The Python and JavaScript devices take the same surveys with tables, and send the same cells."""

import base64
import itertools
import json
import math
from fractions import Fraction

import pytest
from support import joint
from support.javascript import run_node

import deniable as dn
from deniable.device.canonical import fingerprint_of
from deniable.device.drawing import draw_reports
from deniable.device.limits import Limits
from deniable.device.survey import Survey

TABLES = [["job", "sex"], ["job", "smokes"]]
ANSWERS = {"sex": "Male", "job": 3, "smokes": True, "age": 40, "site": "North"}
SURE = 10**18  # At this ratio, randomized response all but never lies.
WIDE = dn.SubsetSelection(10_000, epsilon=0.5).to_dict()  # 1,250 bytes.
FOLLOW_UP = """
[questions.brand]
categories = ["A", "B"]
show_if = { smokes = [true] }
missing = "Not asked"
"""


def response(cells, ratio=3):
    q = Fraction(1, ratio + cells - 1)
    chances = {"p": str(ratio * q), "q": str(q)}
    return {"version": 1, "mechanism": "randomized-response", "categories": cells, **chances}


def signed(document):
    """With the fingerprint that docs/formats.md gives it, so that only a rule can refuse it."""
    keys = ("protect", "mechanism", "show_if", "bins")
    questions = {q["id"]: {k: q[k] for k in keys if k in q} for q in document["questions"]}
    tables = {
        "+".join(table["questions"]): {key: table[key] for key in ("questions", "mechanism")}
        for table in document["tables"]
    }
    more = {"tables": tables, "rounds": document.get("rounds")}
    meaning = {"id": document["id"], "ask": document["ask"], "questions": questions}
    meaning |= {key: value for key, value in more.items() if value}
    return document | {"fingerprint": fingerprint_of(meaning)}


def handmade(sizes, tables, ask="one", law=response):
    member = {"version": 2, "mechanism": "in-tables"}
    questions = [
        {"id": name, "protect": True, "mechanism": member | {"categories": size}}
        for name, size in sizes.items()
    ]
    entries = [
        {"questions": list(names), "mechanism": law(math.prod(sizes[name] for name in names))}
        for names in tables
    ]
    head = {"format": "deniable-survey", "version": 2, "id": "joint", "ask": ask}
    return signed(head | {"questions": questions, "tables": entries})


def with_law(**keys):
    return handmade({"a": 2, "b": 3}, ["ab"], law=lambda cells: response(cells, 7) | keys)


def with_member(**keys):
    document = handmade({"a": 2, "b": 3}, ["ab"])
    document["questions"][0] |= keys
    return signed(document)


def many(count, ask, size=2, law=response):
    names = [f"q{place:02}" for place in range(46)]
    tables = list(itertools.combinations(names, 2))[:count]
    return handmade(dict.fromkeys(names, size), tables, ask, law)


SMALL = handmade({"a": 2, "b": 3}, ["ab"])
TWOS = dict.fromkeys("abcde", 2)
MEMBER = SMALL["questions"][0]["mechanism"]
ALONE = {"id": "a", "protect": True, "mechanism": response(2)}
# UTF-16 puts the second of these first.
LOW, HIGH = "\uff5a", "\U0001f600"
ACCEPTED = {
    "a pair": SMALL,
    "four members": handmade(dict.fromkeys("abcd", 2), ["abcd"]),
    "ids by code point": handmade({HIGH: 2, LOW: 3}, [[LOW, HIGH]]),
    "an id that begins another": handmade({"ab": 2, "a": 3}, [["a", "ab"]]),
    "ids that objects have": handmade({"__proto__": 2, "length": 3}, [["__proto__", "length"]]),
    "a stated id, which is not read": SMALL | {"tables": [SMALL["tables"][0] | {"id": "a"}]},
    "10,000 cells": handmade({"a": 100, "b": 100}, ["ab"]),
    "1,000 tables, of which one is sent": many(1000, "one"),
    "500 reports": many(500, "all"),
    "wide tables, of which one is sent": many(420, "one", 100, lambda _: WIDE),
}
REFUSED = {
    "the old fingerprint": with_law() | {"fingerprint": SMALL["fingerprint"]},
    "no tables": signed(SMALL | {"tables": []}),
    "tables that are null": SMALL | {"tables": None},
    "a table that is null": SMALL | {"tables": [None]},
    "tables that are no list": signed(SMALL | {"questions": [ALONE], "tables": {}}),
    "members that are no list": signed(
        SMALL | {"tables": [SMALL["tables"][0] | {"questions": "ab"}]}
    ),
    "a table twice": signed(SMALL | {"tables": with_law()["tables"] + SMALL["tables"]}),
    "a question twice": signed(SMALL | {"questions": [ALONE, *SMALL["questions"]]}),
    "a member of no table": handmade(dict.fromkeys("abc", 2), ["ab"]),
    "one member": handmade({"a": 5}, ["a"]),
    "five members": handmade(TWOS, ["abcde"]),
    "a member twice": handmade({"a": 3}, ["aa"]),
    "unsorted members": handmade({"a": 2, "b": 3}, ["ba"]),
    "ids by UTF-16": handmade({HIGH: 2, LOW: 3}, [[HIGH, LOW]]),
    "the longer id first": handmade({"ab": 2, "a": 3}, [["ab", "a"]]),
    "an unknown member": with_member(id="c"),
    "a member with a mechanism too": with_member(mechanism=response(2)),
    "an unprotected member": with_member(protect=False),
    "a member of version 1": with_member(mechanism=MEMBER | {"version": 1}),
    "a member of version 3": with_member(mechanism=MEMBER | {"version": 3}),
    "a question's id": handmade({"a": 2, "b": 3, "a+b": 2}, ["ab", ["a", "a+b"]]),
    "10,100 cells": handmade({"a": 100, "b": 101}, ["ab"]),
    "too few cells": with_law(**response(5, 7)),
    "too many cells": with_law(**response(7, 7)),
    "labelled cells": with_law(categories=list("uvwxyz")),
    "a missing cell": with_law(missing=0),
    "a cell for other answers": with_law(other=0),
    "another law": with_law(mechanism="unary", p="3/4", q="1/4"),
    "no noise": with_law(p="1", q="0"),
    "an unprotected table": with_law(mechanism="unprotected", p="1", q="0"),
    "rounds": signed(SMALL | {"rounds": "daily"}),
    "1,001 tables": many(1001, "one"),
    "501 reports": many(501, "all"),
    "more than 512 KB": many(420, "all", 100, lambda _: WIDE),
    "too much epsilon in all": many(45, "all", law=lambda k: response(k, SURE)),
}


def in_node(cases):
    given = [{"survey": survey, "answers": answers} for survey, answers in cases]
    return json.loads(run_node("questionnaire.mjs", given))


def python_accepts(document):
    try:
        Limits("joint", 1000, 1000, frozenset()).check(Survey.from_document(document))
    except dn.DeniableError:
        return False
    return True


def test_both_devices_accept_and_refuse_the_same_surveys():
    cases = ACCEPTED | REFUSED
    expected = {name: name in ACCEPTED for name in cases}
    assert {name: python_accepts(document) for name, document in cases.items()} == expected

    outcomes = in_node((doc, {q["id"]: 1 for q in doc["questions"]}) for doc in cases.values())
    codes = dict(zip(cases, (outcome.get("code") for outcome in outcomes), strict=True))
    special = {
        "a member of version 3": "newer_version",
        "too much epsilon in all": "epsilon_too_large",
    }
    assert codes == dict.fromkeys(ACCEPTED) | dict.fromkeys(REFUSED, "invalid_survey") | special


def test_both_devices_send_the_same_cell(tmp_path):
    """The members are labels, codes, a yes or no, bins, and a follow-up that may be hidden."""
    tables = [["sex", "job", "age"], ["smokes", "brand"]]
    document = joint.survey(tables, more=FOLLOW_UP).document()
    for table in document["tables"]:
        table["mechanism"] = response(table["mechanism"]["categories"], SURE)
    survey = Survey.from_document(document := signed(document))
    branches = {(False, "A"): 4, (True, "A"): 1, (True, "B"): 3, (True, None): 5}
    kinds = itertools.product([18, 30, 90], [1, 2, 3, 4], ["Female", "Male"])
    people, expected = [], []
    for cell, (kind, branch) in enumerate(zip(kinds, itertools.cycle(branches))):
        people.append(
            dict(zip(["age", "job", "sex", "smokes", "brand"], kind + branch, strict=True))
        )
        expected.append({"age+job+sex": bytes([cell]), "brand+smokes": bytes([branches[branch]])})

    memory = dn.Memory(tmp_path / "memory.db", lifetime_budget=10_000)
    assert [draw_reports(survey, person, memory, "me") for person in people] == expected
    sent = [outcome["reports"] for outcome in in_node((document, person) for person in people)]
    assert [{name: base64.b64decode(x) for name, x in one.items()} for one in sent] == expected


def test_an_answer_costs_every_table_that_holds_it_or_its_follow_up():
    survey = joint.survey([*TABLES, ["age", "brand"]], epsilon=3, more=FOLLOW_UP)
    answers = {name: ANSWERS.get(name) for name in survey.questions}
    (outcome,) = in_node([(survey.document(), answers)])
    assert outcome["totals"] == pytest.approx([1, 2, 2, 1, 1])  # sex, job, smokes, age, brand


def test_a_person_is_asked_the_drawn_unit_and_the_unprotected_questions():
    document = joint.survey(TABLES, "one", more=joint.SITE).document()
    outcomes = in_node([(document, ANSWERS)] * 60)
    assert {(*sorted(one["reports"]), *one["shown"]) for one in outcomes} == {
        ("job+sex", "site", "sex", "job", "site"),
        ("job+smokes", "site", "job", "smokes", "site"),
        ("age", "site", "age", "site"),
    }
