"""`tables` in the survey file, what a device checks of them, and what it sends."""

import copy
import math
from collections import Counter

import numpy as np
import pytest
from support import joint
from support.laws import assert_rates
from support.surveys import parse_survey

import deniable as dn
from deniable.device.canonical import fingerprint_of
from deniable.device.drawing import draw_reports
from deniable.device.survey import Survey as DeviceSurvey

TWO = [["sex", "job"], ["smokes", "job"]]
PERSON = {"sex": "Male", "job": "Craft", "smokes": False, "age": 55, "site": "South"}


def test_units_share_the_budget_and_an_answer_costs_every_table_that_holds_it():
    survey = joint.survey(TWO, epsilon=3, more=joint.SITE)
    assert (survey.ask, survey.alternatives) == ("all", ())
    assert list(survey.units) == ["age", "site", "job+sex", "job+smokes"]
    costs = [survey.epsilon_of([name]) for name in ("age", "sex", "job")]
    assert costs == pytest.approx([1, 1, 2])
    assert 3 - 1e-8 < survey.epsilon <= 3


def test_pairs_draw_one_protected_unit_and_always_send_the_unprotected():
    hours = '[questions.hours]\ntype = "number"\nlow = 0\nhigh = 9\n'
    own = '[questions.own]\ntype = "yes-no"\nepsilon = 1\n'
    survey = joint.survey(more=joint.SITE + hours + own)
    assert (survey.ask, len(survey.tables), survey.always_sent) == ("one", 6, ("site",))
    assert set(survey.alternatives) == {"hours", "own", *survey.tables}
    assert survey.epsilon_of(["job"]) == survey.epsilon == pytest.approx(2)


def test_the_fingerprint_covers_the_tables_and_not_their_order():
    survey = joint.survey(TWO)
    assert survey.document()["version"] == 2
    assert dn.Survey.from_document(survey.document()) == survey
    assert joint.survey([["job", "smokes"], ["job", "sex"]]).fingerprint == survey.fingerprint
    assert joint.survey([["sex", "smokes"], ["job", "sex"]]).fingerprint != survey.fingerprint


@pytest.mark.parametrize(
    ("tables", "more", "message"),
    [
        ([["sex"]], "", "two to four different"),
        ([["sex", "sex"]], "", "two to four different"),
        ([["sex", "jobs"]], "", "no question 'jobs'.*'job'"),
        ([["sex", "job"], ["job", "sex"]], "", "Two tables have this id. Remove one"),
        (["sex", "job"], "", "lists of questions"),
        ([["sex", "site"]], joint.SITE, "not protected"),
        ([["sex", "x"]], '[questions.x]\ntype = "yes-no"\nepsilon = 1', "its own epsilon"),
        ([["sex", "x"]], '[questions.x]\ncategories = 3\nmechanism = "unary"', "own mechanism"),
        ([["sex", "x"]], '[questions.x]\ntype = "multi"\ncategories = 3', "only yes-no and"),
        ([["sex", "x"]], "[questions.x]\ncategories = 5001", "10,002 cells"),
        ([["sex", "job"]], '[questions."job+sex"]\ncategories = 2', "A question has this id"),
        (
            [["age+job", "sex"], ["age", "job", "sex"]],
            '[questions."age+job"]\ncategories = 2',
            "Rename a question",
        ),
    ],
)
def test_a_table_that_cannot_be_sent_is_refused(tables, more, message):
    with pytest.raises(dn.DeniableError, match=message):
        joint.survey(tables, more=more)


@pytest.mark.parametrize(
    ("line", "message"), [("", "survey's epsilon"), ('epsilon = 2\nrounds = "daily"', "rounds")]
)
def test_tables_need_the_surveys_epsilon_and_no_rounds(line, message):
    with pytest.raises(dn.DeniableError, match=message):
        parse_survey(joint.text().replace("epsilon = 2", line))


def forged(document):
    """With the fingerprint that a lying collector would compute."""
    keys = ("protect", "mechanism", "bins")
    questions = {q["id"]: {k: q[k] for k in keys if k in q} for q in document["questions"]}
    tables = {t["id"]: {k: t[k] for k in ("questions", "mechanism")} for t in document["tables"]}
    meaning = {"id": "joint", "ask": "all", "questions": questions, "tables": tables}
    return document | {"fingerprint": fingerprint_of(meaning)}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"mechanism": {"version": 1, "mechanism": "unprotected", "categories": 8}}, "not fit"),
        ({"mechanism": dn.RandomizedResponse(9, epsilon=1).to_dict()}, "not fit"),
        ({"questions": ["age", "job"]}, "'age' is no question that is sent in tables"),
        ({"questions": ["sex", "job"]}, "two to four different"),
        ({"questions": ["job", "smokes"]}, r"lists 'job\+smokes' twice"),
    ],
)
def test_a_device_checks_the_tables_again(change, message):
    document = copy.deepcopy(joint.survey(TWO).document())
    assert forged(document) == document
    document["tables"][0] |= change
    if document["tables"][0]["mechanism"]["mechanism"] == "unprotected":
        document["tables"][0]["mechanism"] |= {"p": "1", "q": "0"}
    with pytest.raises(dn.DeniableError, match=message):
        DeviceSurvey.from_document(forged(document))


def test_a_member_has_no_reports_and_says_where_its_shares_are():
    survey = joint.survey(TWO)
    with pytest.raises(KeyError, match=r"within 'job\+sex'.*dn.estimate"):
        survey.randomize(joint.answers(5))["sex"]
    with pytest.raises(dn.DeniableError, match=r"'sex'.*only within tables"):
        _ = survey.questions["sex"].mechanism


def test_a_device_and_a_table_of_answers_send_the_same_cell(tmp_path):
    survey = joint.survey([["sex", "job", "age"]], epsilon=20, ask="one")
    wanted = (2 * 4 + 2) * 2 + 1  # The third bin, the third job, the second sex.
    person = {name: PERSON[name] for name in survey.questions}
    memory = dn.Memory(tmp_path / "memory", lifetime_budget=20)
    sent = [draw_reports(survey, person, memory, str(name)) for name in range(60)]
    cells = Counter(rows["age+job+sex"][0] for rows in sent if "smokes" not in rows)
    assert cells.most_common(1)[0][0] == wanted
    reports = survey.randomize({name: [x] * 99 for name, x in person.items()}, insecure_seed=1)
    assert set(reports["age+job+sex"].decode()) == {wanted}


def test_a_device_draws_its_table_evenly_and_keeps_it(tmp_path):
    survey, memory = (
        joint.survey(more=joint.SITE),
        dn.Memory(tmp_path / "memory", lifetime_budget=9),
    )
    sent = [set(draw_reports(survey, PERSON, memory, str(person))) for person in range(240)]
    assert all(len(units) == 2 and "site" in units for units in sent)
    drawn = Counter(unit for units in sent for unit in units - {"site"})
    assert_rates([drawn[name] for name in survey.tables], 240, [1 / 6] * 6)
    other = PERSON | {"sex": "Female", "age": 20}
    assert [set(draw_reports(survey, other, memory, str(x))) for x in range(20)] == sent[:20]


def test_which_table_a_row_holds_does_not_depend_on_its_answers():
    survey = joint.survey()
    first, second = (survey.randomize(joint.answers(500, x), insecure_seed=3) for x in (1, 2))
    assert np.array_equal(first.drawn, second.drawn)


def test_a_hidden_member_is_sent_as_missing():
    follow_up = (
        '[questions.brand]\ncategories = ["A"]\nmissing = "-"\nshow_if = { smokes = true }\n'
    )
    survey = joint.survey([["brand", "smokes"]], epsilon=20, more=follow_up)
    answers = joint.answers(4000) | {"brand": ["A"] * 4000}
    table = dn.estimate(survey.randomize(answers, insecure_seed=1))["smokes", "brand"]
    assert math.isclose(table[False, "-"].count, (~answers["smokes"]).sum(), rel_tol=0.03)
