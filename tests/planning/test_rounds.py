"""Plans and descriptions of surveys that the same devices answer in every round."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from support.surveys import parse_survey

import deniable as dn
from deniable.device.drawing import draw_reports
from deniable.device.memory import BudgetError

PER_ROUND = 'id = "tool"\nbudget_per = "round"\nrounds = "weekly"\n'
LIFETIME = 'id = "tool"\nrounds = "weekly"\n'
FLAG = '[questions.flag]\ntype = "yes-no"\nepsilon = {}\n'
REPEATED = "[questions.{}]\ncategories = {}\nepsilon = 1\npermanent_epsilon = {}\n"
PLAIN = "[questions.os]\ncategories = 3\nprotect = false\n"
LINK = "http://127.0.0.1:1/s/tool"  # Never reached: a client checks the survey that it is given.


@pytest.fixture
def said(deniable, tmp_path):
    """What describe and both kinds of plan print about a survey file, each on one line."""

    def run(text):
        (path := tmp_path / "tool.toml").write_text(text)
        commands = ["describe"], ["plan", "--respondents", 9000], ["plan", "--change", 0.02]
        outcomes = [deniable(*command, path) for command in commands]
        assert [outcome.status for outcome in outcomes] == [0, 0, 0]
        return [" ".join(outcome.out.split()) for outcome in outcomes]

    return run


@pytest.mark.parametrize(
    ("rounds", "year"),
    [
        ("daily", "366 rounds, the total is 406.7."),  # 406.626
        ("weekly", "53 rounds, the total is 58.89."),  # 58.883
        ("monthly", "12 rounds, the total is 13.34."),  # 13.332
        ("manual", "nothing limits the total"),
    ],
)
def test_a_budget_for_each_round_comes_with_its_year_rounded_up(said, rounds, year):
    for text in said(PER_ROUND.replace("weekly", rounds) + FLAG.format(1.111)):
        assert "learns more each round" in text
        assert year in text
        assert "stale" not in text


def test_the_description_gives_the_edition_and_who_sees_it(said, deniable, tmp_path):
    text = said("edition = 3\n" + PER_ROUND + FLAG.format(1))[0]
    assert "Edition: 3" in text
    assert "the collector sees it" in text
    document = json.loads(deniable("describe", tmp_path / "tool.toml", "--format", "json").out)
    assert (document["edition"], document["budget_per"]) == (3, "round")


@pytest.mark.parametrize(
    ("questions", "changes"),
    [
        ([("a", 9, 2)], 4),
        ([("a", 9, 3), ("b", 9, 1)], 2),
        ([("a", 2, 3), ("b", 9, 1)], 4),  # The dear question has only one other answer.
        ([("a", 9, 6)], 0),
    ],
)
def test_the_plan_counts_the_changes_that_a_memory_pays_for(questions, changes, tmp_path):
    survey = parse_survey(LIFETIME + "".join(REPEATED.format(*each) for each in questions))
    assert f"spent after {changes} changes" in str(dn.plan(survey, change=0.1).to_dict()["notes"])
    memory = dn.Memory(tmp_path / "memory", lifetime_budget=10)
    answers = dict.fromkeys(survey.questions, 0)
    steps = [{}, *({name: new} for name, k, _ in questions for new in range(1, k))]
    for step in steps[: changes + 1]:
        draw_reports(survey, answers := answers | step, memory, "")
    with pytest.raises(BudgetError):
        draw_reports(survey, answers | steps[changes + 1], memory, "")


def test_a_budget_that_covers_every_answer_or_none_is_said_to(said):
    assert "do not go stale" in said(LIFETIME + REPEATED.format("a", 5, 2))[1]
    two = REPEATED.format("a", 3, 3) + REPEATED.format("b", 2, 5)
    assert "do not go stale" in said('ask = "one"\n' + LIFETIME + two)[1]
    assert "does not pay" in said(LIFETIME + two + REPEATED.format("c", 2, 5))[1]


@pytest.mark.parametrize(
    ("text", "allowing"),
    [
        ('id = "tool"\n' + FLAG.format(10), {}),
        ('id = "tool"\n' + FLAG.format(11), {"max_epsilon": 11}),
        ('id = "tool"\n' + FLAG.format(1) + PLAIN, {"allow_unprotected": ["os"]}),
        (LIFETIME + REPEATED.format("a", 3, 11), {"lifetime_budget": 11}),
        (PER_ROUND + FLAG.format(1), {"allow_per_round": True}),
        (
            PER_ROUND + PLAIN + FLAG.format(11),
            {"allow_per_round": True, "allow_unprotected": ["os"], "max_epsilon": 11},
        ),
    ],
)
def test_a_warning_names_each_argument_that_a_client_needs(said, tmp_path, text, allowing):
    for printed in said(text):
        assert printed.count("would refuse") == len(allowing)
        assert all(argument in printed for argument in allowing)
    settings = {"survey": parse_survey(text), "state_dir": tmp_path}
    dn.Client(LINK, **settings, **allowing)
    for left_out in allowing:
        with pytest.raises(ValueError, match=left_out):
            dn.Client(LINK, **settings, **{k: v for k, v in allowing.items() if k != left_out})


CHANGING = """
[questions.flag]
type = "yes-no"
epsilon = 1
[questions.shell]
categories = 6
epsilon = 2
[questions.used]
type = "multi"
categories = 3
epsilon = 2
[questions.runs]
type = "number"
low = 10
high = 60
epsilon = 2
"""


def answers_at(name, share, rng, n):
    """People whose first share, or whose mean as a part of its range, is this on average."""
    has = rng.random(n) < share
    ticks = np.column_stack([has, ~has, has])
    return {"flag": has, "shell": 1 - has, "used": ticks, "runs": 10 + 50 * has}[name]


@pytest.mark.parametrize("name", ["flag", "shell", "used", "runs"])
def test_the_planned_devices_see_the_change_with_the_stated_power(name):
    survey, rng = parse_survey(PER_ROUND + CHANGING), np.random.default_rng(14)
    plan, mechanism = dn.plan(survey, change=0.1), survey.questions[name].mechanism

    def figure(share, n):
        seed = int(rng.integers(2**32))
        reports = mechanism.randomize(answers_at(name, share, rng, n), insecure_seed=seed)
        estimate = mechanism.aggregate(reports).estimate()
        if name == "runs":
            return estimate.mean, estimate.standard_error
        row = estimate[True if name == "flag" else 0]
        return row.share, row.standard_error

    def power(n, runs=300):
        pairs = [(figure(0.45, n), figure(0.55, n)) for _ in range(runs)]
        return np.mean([abs(b[0] - a[0]) > 1.96 * math.hypot(a[1], b[1]) for a, b in pairs])

    assert plan.power == 0.8
    assert 0.74 < power(plan.needed[name]) < 0.9  # 300 runs have a standard error of 0.023.
    assert power(plan.needed[name] // 2, runs=100) < 0.7


def test_a_change_by_hand_with_one_question_each_and_on_a_log_scale(deniable, folder):
    # Two coins: a variance of 1 a report, and (1.96 + 0.8416)^2 * 2 / 0.02^2 reports.
    assert dn.plan(dn.RandomizedResponse(), change=0.02).respondents == 39_245
    pay = '[questions.pay]\ntype = "number"\nlow = 1\nhigh = 1024\nscale = "log"\nepsilon = 1\n'
    Path("two.toml").write_text(f'ask = "one"\n{PER_ROUND}[questions.a]\ntype = "yes-no"\n{pay}')
    document = json.loads(deniable("plan", "two.toml", "--change", 0.02, "--format", "json").out)
    assert document["questions"]["a"]["respondents"] == pytest.approx(2 * 39_245, abs=1)
    assert "a factor of 2 on" in deniable("plan", "two.toml", "--change", 0.1).out


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["survey.toml", "--change", 2], "write 0.02"),
        (["survey.toml", "--change", 0], "between 0 and 1"),
        (["survey.toml", "--change", "nan"], "change"),
        (["survey.toml", "--change", 0.02, "--respondents", 9], "Leave out"),
        (["--categories", 3, "--change", 0.02], "goes with a survey"),
        (["--design", "warner:p=0.7", "--prevalence", 0.1, "--change", 0.02], "--design goes"),
    ],
)
def test_a_change_that_cannot_be_planned_says_why(deniable, folder, flags, cause):
    outcome = deniable("plan", *flags)
    assert outcome.status != 0
    assert cause in " ".join(outcome.err.split())
