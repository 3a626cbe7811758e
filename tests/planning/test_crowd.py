"""`plan`, `describe` and `simulate` with a shuffler."""

import csv
import json
import math

import numpy as np
import pytest
from support import joint
from support.surveys import parse_survey

import deniable as dn
from deniable.planning.budget import refusals

ERRORS = ("error_without_shuffler", "error_with_shuffler")
SHUFFLER = "[shuffler]\nepsilon = 1\ncrowd = 500\n"
REFUSED = """
id = "a"
epsilon = 2
ask = "One"
rounds = "weekly"
[questions.a]
type = "yes-no"
epsilon = 1
permanent_epsilon = 4
[questions.b]
categories = 3
permanent_epsilon = 4
[questions.site]
type = "yes-no"
protect = false
"""


def text(count=10, k=2, top="", end=SHUFFLER):
    questions = "".join(f"[questions.q{i}]\ncategories = {k}\n" for i in range(count))
    return f'id = "s"\n{top}\n{questions}{end}'


def prose(shown):
    return " ".join(str(shown).split())


@pytest.fixture
def run(deniable, tmp_path):
    def on(command, content, *flags):
        (path := tmp_path / "survey.toml").write_text(content)
        return deniable(command, path, *flags)

    return on


@pytest.mark.parametrize(
    ("count", "k", "crowd", "without", "shuffled"),
    [(1, 2, 32_561, 173.1, 6.5), (1, 15, 500, 39.7, 7.5), (10, 2, 500, 75.7, 16.7)],
)
def test_the_errors_are_the_reference_ones(deniable, run, count, k, crowd, without, shuffled):
    flags = "--crowd", crowd, "--format", "json"
    if count == 1:
        outcome = deniable("plan", "--categories", k, "--epsilon", 1, *flags)
    else:
        outcome = run("plan", text(count, k, "epsilon = 1", ""), *flags)
    found = json.loads(outcome.out)
    assert found["shuffler"] == {"epsilon": 1, "delta": 1e-6, "crowd": crowd}
    assert ('ask, which is "one"' in found["notes"][0]) == (count > 1)
    for row in found["questions"].values():
        assert crowd * row[ERRORS[0]] == pytest.approx(without, abs=0.05)
        assert crowd * row[ERRORS[1]] == pytest.approx(shuffled, rel=0.02)


@pytest.mark.parametrize("command", ["plan", "describe"])
def test_a_spreadsheet_has_both_epsilons(run, command):
    (row,) = csv.DictReader(run(command, text(1), "--format", "csv").out.splitlines())
    assert float(row["epsilon"]) == pytest.approx(2.675, rel=0.02)
    assert [float(row[f"shuffler_{key}"]) for key in ("epsilon", "delta", "crowd")] == [
        1,
        1e-6,
        500,
    ]


def test_following_the_edits_gives_the_planned_figures(run):
    kept = '[questions.c]\ncategories = 6\nmechanism = "unary"\n'
    kept += '[questions.d]\ndesign = "warner:p=0.6"\n'
    before = joint.text([["sex", "job"]], "one", more=kept + joint.SITE)
    tried = json.loads(run("plan", before, "--crowd", 300, "--format", "json").out)
    start = tried["notes"].index("To get these figures, edit the survey file:")
    tried["notes"], (_, *edits, lines) = tried["notes"][:start], tried["notes"][start:]
    assert edits[0] == "Remove from the top: epsilon, ask."
    assert edits[1].startswith("Remove protect = false from 'site'.")
    for line in ("epsilon = 2\n", 'ask = "one"\n', "protect = false\n"):
        before = before.replace(line, "")
    assert dn.plan(parse_survey(before + lines)).to_dict() == tried


def test_each_refused_key_is_named(run):
    shown = prose(run("plan", REFUSED, "--crowd", 100).out)
    for edit in (
        'Write budget_per = "round"',
        "Remove epsilon from 'a'.",
        "Remove permanent_epsilon from 'a', 'b'.",
        "[shuffler] epsilon = 2 delta = 1e-6 crowd = 100",
    ):
        assert edit in shown
    manual = run("plan", REFUSED.replace("weekly", "manual"), "--crowd", 100).out
    assert "Remove from the top: epsilon, ask, rounds." in manual


def test_the_follow_ups_of_an_answer_that_becomes_protected_accept_everything(run):
    kinds = {
        "a": 'type = "number"\nlow = 0\nhigh = 9',
        "b": 'type = "number"\nbins = [0, 5, 9]',
        "c": 'type = "text"\nmax_length = 2',
        "d": 'type = "number"\nlow = 0\nhigh = 9\nclip = true',
    }
    content = 'id = "s"\nepsilon = 1\n[questions.site]\ntype = "yes-no"\nprotect = false\n'
    for name, keys in kinds.items():
        content += f'[questions.{name}]\n{keys}\nmissing = "-"\nshow_if = {{ site = true }}\n'
    shown = prose(run("plan", content, "--crowd", 100).out)
    assert "Write clip = true in 'a', 'b':" in shown
    assert "Write truncate = true in 'c':" in shown


def test_a_shuffled_survey_is_planned_for_its_crowd(run):
    survey = parse_survey(text())
    assert dn.plan(survey).respondents == dn.plan(survey, margin=0.5).respondents == 500
    assert dn.plan(survey, change=0.9).respondents == 500
    for plan in (dn.plan(survey), dn.plan(survey, change=0.1)):
        assert "central epsilon is 1 (delta 1e-6, crowd 500)" in prose(plan)
        assert f"local epsilon is {survey.epsilon:.4g}" in prose(plan)
        assert "fewer than the crowd" not in prose(plan)
    few = prose(dn.plan(survey, respondents=5))
    assert "5 respondents are fewer than the crowd of 500" in few
    assert "a larger epsilon in [shuffler]" in few
    assert 'ask = "one"' not in few
    other = json.loads(run("plan", text(), "--crowd", 2000, "--format", "json").out)
    assert (other["respondents"], other["shuffler"]["crowd"]) == (2000, 2000)
    assert other["questions"]["q0"]["epsilon"] == pytest.approx(2.097, rel=0.02)


def test_a_tiny_crowd_is_said_not_to_help(deniable):
    assert "does not help" in deniable("plan", "--categories", 2, "--epsilon", 1, "--crowd", 5).out


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--categories", 2, "--crowd", 500), "Try --epsilon 1"),
        (("--categories", 2, "--epsilon", 1, "--crowd", 1), "--crowd must be"),
        (("--design", "warner:p=0.7", "--crowd", 500), "--design goes with"),
    ],
)
def test_bad_flags_are_named(deniable, flags, cause):
    assert cause in deniable("plan", *flags).err


def test_a_resolved_survey_cannot_take_another_crowd(run):
    resolved = json.dumps(parse_survey(text()).document())
    assert "Give the survey's .toml file" in run("plan", resolved, "--crowd", 600).err


@pytest.mark.parametrize(
    ("count", "respondents", "is_suggested"),
    [(10, 500, True), (10, 100_000, False), (1, 50, False)],  # Hopeless; fine; beyond help.
)
def test_a_shuffler_is_suggested_only_where_it_rescues(count, respondents, is_suggested):
    plan = dn.plan(parse_survey(text(count, 2, "epsilon = 1", "")), respondents=respondents)
    assert (f"--crowd {respondents}." in prose(plan)) == is_suggested


def test_it_is_also_suggested_for_one_question():
    assert "--crowd 500" in prose(dn.plan(14, epsilon=1, respondents=500))


def test_describe_gives_both_epsilons_and_the_parties(run):
    found = json.loads(run("describe", text(), "--format", "json").out)
    assert found["shuffler"] == {"epsilon": 1, "delta": 1e-6, "crowd": 500}
    shown = prose(run("describe", text()).out)
    assert all(line in shown for line in found["who_sees_what"])
    for part in ("central epsilon is 1 ", f"local epsilon is {found['epsilon']:.4g}", "sealed"):
        assert part in shown
    for part in ("invitations = false", "Warning: delta", "a year", "submission id"):
        assert part not in shown


def test_describe_warns_of_an_open_crowd_a_large_delta_and_a_year(run):
    top = 'invitations = false\nrounds = "monthly"\nbudget_per = "round"'
    content = text(1, top=top, end=SHUFFLER + "delta = 1e-3")
    shown, local = prose(run("describe", content).out), parse_survey(content).epsilon
    for part in (
        "trust the curator not to fill the crowd",
        "Warning: delta is 0.001",
        f"at most 12 (delta 0.012), and the local one {math.ceil(1200 * local) / 100:g}.",
    ):
        assert part in shown


def test_trust_is_asked_for_only_where_it_is_needed_and_enough():
    assert refusals(parse_survey(text(1))) == []
    (warning,) = refusals(parse_survey(text()))
    assert "needs trust_shuffler=True" in warning
    assert "page accepts" in warning
    (warning,) = refusals(parse_survey(text(end=SHUFFLER + "delta = 1e-3")))
    assert "would refuse" in warning
    assert "trust_shuffler" not in warning


def test_a_simulation_has_the_planned_error_and_both_epsilons():
    survey = parse_survey(text(1))
    results = dn.simulate(survey, {"q0": np.arange(500) % 2}, repeat=200, insecure_seed=1)
    found, planned = results.to_dict(), dn.plan(survey).as_rows()[0][ERRORS[1]]
    assert found["questions"]["q0"]["accuracy"]["error"] == pytest.approx(planned, rel=0.15)
    assert found["shuffled"] == {"epsilon": 1, "delta": 1e-6, "crowd": 500}
    assert "central epsilon of 1 " in prose(results)
    assert "local epsilon = 2.6" in prose(results)
    assert "fewer than the crowd" not in prose(results)


def test_a_simulation_of_too_few_says_so():
    results = dn.simulate(parse_survey(text(1)), {"q0": [0, 1] * 40}, insecure_seed=1)
    assert "80 rows are fewer than the crowd of 500" in prose(results)
    assert results.to_dict()["shuffled"]["epsilon"] > 1
