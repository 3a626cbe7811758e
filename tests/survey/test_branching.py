"""`show_if` and `bins` mean the same on a Python device, in a table and in a browser."""

import base64
import copy
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.javascript import run_node
from support.laws import assert_rates

import deniable as dn
from deniable.device.canonical import fingerprint_of
from deniable.device.drawing import draw_reports

STAFF = Path(__file__).parents[1] / "fixtures/core/survey-branching.toml"
# Nothing is protected, so a report shows what was randomized.
OPEN = """id = "open"
[questions.hours]
type = "number"
bins = [0, 20, 37.5, 80]
missing = "Skipped"
protect = false
[questions.tools]
type = "multi"
categories = ["a", "b", "c", "d", "e", "f", "g", "h", "pen"]
show_if = { hours = ["20 to <37.5", "37.5 to 80"] }
missing = "Not asked"
protect = false
[questions.ink]
categories = ["red", "blue"]
show_if = { tools = ["pen", "b"], hours = "37.5 to 80" }
missing = "Not asked"
protect = false
"""
ROWS = [
    ((0, ["pen"], "red"), ("0 to <20", {"Not asked"}, "Not asked")),
    ((19.999, ["pen"], None), ("0 to <20", {"Not asked"}, "Not asked")),
    ((20, ["pen"], "red"), ("20 to <37.5", {"pen"}, "Not asked")),
    ((37.5, ["a", "pen"], "red"), ("37.5 to 80", {"a", "pen"}, "red")),
    ((80, ["a"], "blue"), ("37.5 to 80", {"a"}, "Not asked")),
    ((80, ["b"], "blue"), ("37.5 to 80", {"b"}, "blue")),
    ((None, ["b"], "blue"), ("Skipped", {"Not asked"}, "Not asked")),
]
PARENT = 'id = "x"\n[questions.a]\ntype = "yes-no"\n[questions.b]\nshow_if = { a = [true] }\n'
YES_NO = 'type = "yes-no"\nepsilon = 1\nmissing = "Not asked"\n'
NUMBER = 'type = "number"\nepsilon = 1\nmissing = "Not asked"\n'
TEXT = 'type = "text"\nmax_length = 8\nepsilon = 1\nmissing = "Not asked"\n'


def sent(survey, rows):
    """What each question's report decodes to."""
    hours, tools, ink = (
        dn.Reports.from_bytes(question.mechanism, rows[name]).decode()[0]
        for name, question in survey.questions.items()
    )
    options = survey.questions["tools"].categories.labels
    return hours, {options[code] for code in np.flatnonzero(tools)}, ink


def in_node(*cases):
    given = [{"survey": survey, "answers": answers} for survey, answers in cases]
    return json.loads(run_node("questionnaire.mjs", given))


def test_every_device_takes_the_same_branch(load, tmp_path):
    survey, memory = load(OPEN), dn.Memory(tmp_path / "memory.db")
    people = [dict(zip(survey.questions, given, strict=True)) for given, _ in ROWS]
    expected = [reports for _, reports in ROWS]
    assert [sent(survey, draw_reports(survey, one, memory, "me")) for one in people] == expected

    table = survey.randomize(pd.DataFrame(people))
    rows = [{name: table[name].data[row].tobytes() for name in table} for row in range(len(ROWS))]
    assert [sent(survey, row) for row in rows] == expected

    outcomes = in_node(*((survey.document(), one) for one in people))
    rows = [{name: base64.b64decode(x) for name, x in one["reports"].items()} for one in outcomes]
    assert [sent(survey, row) for row in rows] == expected
    assert [len(one["shown"]) for one in outcomes] == [1, 1, 2, 3, 2, 3, 1]


def test_a_grid_of_ticks_is_hidden_too(load):
    survey = load(OPEN)
    grid = np.ones((2, 10), int)
    reports = survey.randomize({"hours": [5, 50], "tools": grid, "ink": ["red", "red"]})
    assert reports["tools"].decode().sum(axis=1).tolist() == [1, 10]
    assert reports["ink"].decode().tolist() == ["Not asked", "red"]


def test_a_hidden_answer_has_the_law_of_a_skipped_one():
    survey, n = dn.Survey.load(STAFF), 20_000
    table = {"bullied": [False] * n, "support": [5] * n, "wished": [["talk"]] * n, "hours": [1] * n}
    reports = survey.randomize(table, insecure_seed=1)["support"].decode()
    mechanism = survey.questions["support"].mechanism
    counts = [(reports == "Not asked").sum(), (reports == 5).sum()]
    assert_rates(counts, n, [mechanism.p, mechanism.q])


def test_no_error_on_a_device_depends_on_the_branch(tmp_path):
    survey = dn.Survey.load(STAFF)
    people = [{"bullied": bullied, "support": 9, "hours": 1} for bullied in (True, False)]
    for answers in people:
        with pytest.raises(dn.DeniableError, match="support"):
            draw_reports(survey, answers, dn.Memory(tmp_path / "memory.db"), "me")
    first, second = in_node(*((survey.document(), answers) for answers in people))
    assert first == second
    assert first["code"] == "invalid_answer"


def test_a_file_may_hold_anything_where_the_question_was_hidden(deniable, folder):
    (folder / "survey.toml").write_text(OPEN)
    Path("a.csv").write_text('hours;tools;ink\n"7,5";-99;-99\n37,5;pen;red\n20 to <37.5;a;\n')
    run = deniable("randomize", "a.csv", "--survey", "survey.toml", "-o", "r.parquet")
    assert "1 of 3 cells in column 'ink' is filled in though show_if hides" in run.err
    assert "missing" not in run.err
    reports = dn.read_reports("r.parquet").to_pandas()
    assert sorted(zip(reports["hours"], reports["ink"], strict=True)) == [
        ("0 to <20", "Not asked"),
        ("20 to <37.5", "Not asked"),
        ("37.5 to 80", "red"),
    ]


def test_follow_ups_count_toward_the_first_answer(deniable):
    survey = dn.Survey.load(STAFF)
    (outcome,) = in_node((survey.document(), {"bullied": False, "hours": 1}))
    assert outcome["totals"] == pytest.approx([np.log(5) + 3, 3, 1, 2])
    described = " ".join(deniable("describe", STAFF).out.split())
    assert (
        "'support', 'wished' also depends on this answer, so in all its epsilon is 4.61"
        in described
    )
    assert "The time that a person takes can show" in described
    assert "answer to 'bullied', whose epsilon, with any follow-ups, is 4.61." in described
    assert "can be at most 99.1% sure after" in described  # 5 e^3 / (1 + 5 e^3).


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PARENT + 'type = "yes-no"\n', 'Add missing = "Not asked"'),
        (
            PARENT + 'type = "yes-no"\nmissing = "no"\nprotect = false\n',
            "give away the answer to 'a'",
        ),
        (PARENT + NUMBER + "low = 0\nhigh = 9\n", "Add clip = true"),
        (PARENT + NUMBER + "bins = [0, 5, 9]\n", "Add clip = true"),
        (PARENT + TEXT, "Add truncate = true"),
        (PARENT + TEXT + 'truncate = true\nalphabet = "ab"\n', "any alphabet"),
        (PARENT + "categories = 99\nmissing = 0\nepsilon = 1\n", "as other"),
        ('ask = "one"\n' + PARENT + YES_NO, 'does not go with ask = "one"'),
        (PARENT.replace("{ a", "{ b") + YES_NO, "no earlier question"),
        (PARENT.replace("[true]", '["maybe"]') + YES_NO, "categories of 'a'"),
        (PARENT.replace("[true]", "[]") + YES_NO, "categories of 'a'"),
        (PARENT.replace("{ a = [true] }", '"a"') + YES_NO, "as in show_if = "),
        (PARENT.replace('type = "yes-no"\n', TEXT) + YES_NO, "has no categories"),
        (
            PARENT + YES_NO + '[questions.c]\nshow_if = { b = "Not asked" }\n' + YES_NO,
            "also stands for 'b' being hidden",
        ),
        ('id = "x"\n[questions.a]\n' + NUMBER + "bins = [0, 5, 5]\n", "rising order"),
        ('id = "x"\n[questions.a]\n' + NUMBER + "bins = [0, 5, inf]\n", "add clip = true"),
        ('id = "x"\n[questions.a]\n' + NUMBER + "bins = [0, 5, 9]\nlow = 0\n", "not go with bins"),
    ],
)
def test_a_survey_file_is_refused_with_the_fix(load, text, message):
    with pytest.raises(dn.DeniableError, match=message):
        load(text)


def test_both_devices_refuse_a_collector_that_breaks_the_rules(load):
    """Each forgery has a right fingerprint, so only the rule can stop it."""
    honest = load(PARENT + NUMBER + "bins = [0, 5, 9]\nclip = true\n").document()
    exposed = honest["questions"][1]["mechanism"] | {"mechanism": "unprotected", "p": "1", "q": "0"}
    unskippable = {k: v for k, v in honest["questions"][1]["mechanism"].items() if k != "missing"}
    changes = [
        ({}, {}),
        ({"ask": "one"}, {}),
        ({}, {"protect": False, "mechanism": exposed}),
        ({}, {"mechanism": unskippable}),
        ({}, {"bins": {"edges": ["0", "5", "9"], "clip": False}}),
        ({}, {"bins": {"edges": ["0", "1", "2", "5", "9"], "clip": True}}),
        ({}, {"bins": {"edges": ["0", "x", "9"], "clip": True}}),
        ({}, {"show_if": {"b": ["0 to <5"]}}),
        ({}, {"show_if": {"a": ["maybe"]}}),
        ({}, {"show_if": {"a": True}}),
    ]
    documents = []
    for of_survey, of_follow_up in changes:
        document = copy.deepcopy(honest) | of_survey
        document["questions"][1] |= of_follow_up
        keys = ("protect", "mechanism", "show_if", "bins")
        meanings = {q["id"]: {k: q[k] for k in keys if k in q} for q in document["questions"]}
        meaning = {"id": "x", "ask": document["ask"], "questions": meanings}
        documents.append(document | {"fingerprint": fingerprint_of(meaning)})
    assert documents[0] == honest
    for document in documents[1:]:
        with pytest.raises(dn.DeniableError) as refusal:
            dn.Survey.from_document(document)
        assert "fingerprint" not in str(refusal.value)
    outcomes = in_node(*((document, {"a": True}) for document in documents))
    assert [one.get("code") for one in outcomes] == [None] + ["invalid_survey"] * 9
    assert not any("fingerprint" in one["message"] for one in outcomes[1:])


def test_the_fingerprint_covers_conditions_bins_and_rounds(load):
    text = PARENT + NUMBER + "bins = [0, 5, 9]\nclip = true\n"
    assert load(text.replace("[true]", '"yes"')).fingerprint == load(text).fingerprint
    assert load(text.replace("[true]", "[false]")).fingerprint != load(text).fingerprint
    clipped = OPEN.replace("80]\n", "80]\nclip = true\n")
    surveys = [load(each) for each in (OPEN, clipped, 'rounds = "daily"\n' + OPEN)]
    assert len({survey.fingerprint for survey in surveys}) == 3
    assert all("reports" in one for one in in_node(*((s.document(), {}) for s in surveys)))


def test_bins_give_unbiased_shares_in_their_order(deniable, folder):
    hours = np.random.default_rng(1).uniform(-5, 90, 20_000).round(1)
    Path("a.csv").write_text("a\n" + "\n".join(map(str, hours)))
    text = 'id = "x"\n[questions.a]\ntype = "number"\nbins = [0, 20, 35, 80]\nepsilon = 2\n'
    Path("survey.toml").write_text(text + "clip = true\n")
    command = ["a.csv", "--survey", "survey.toml", "--format", "json", "--insecure-seed", "1"]
    run = deniable("simulate", *command)
    assert "clipped to the nearer end" in run.err
    entry = json.loads(run.out)["questions"]["a"]
    truth = np.histogram(hours.clip(0, 80), [0, 20, 35, 80])[0]
    assert (entry["type"], "mean" in entry) == ("category", False)
    assert [row["true_count"] for row in entry["estimates"]] == truth.tolist()
    assert [row["count"] for row in entry["estimates"]] == pytest.approx(truth, abs=300)
    Path("survey.toml").write_text(text)
    with pytest.raises(dn.DeniableError, match="outside the range 0 to 80"):
        dn.Survey.load("survey.toml").randomize({"a": [81]})
