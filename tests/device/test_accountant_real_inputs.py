"""For tiny crowds: the true delta of the real laws, over every input, by enumeration."""

import math
from functools import cache, reduce
from itertools import combinations, combinations_with_replacement, permutations, product

import numpy as np
import pytest
from support.surveys import parse_survey

from deniable.device.accountant import losses
from deniable.device.shuffling import piles_of
from deniable.survey.shuffled import central_epsilon, local_epsilons

YES_NO = 'type = "yes-no"'
THREE = "categories = 3"
FORCED = 'design = "forced-response:truth=1/2,yes=2/5,no=1/10"'
WARNER = 'design = "warner:p=0.2"'
UNARY = 'categories = 3\nmechanism = "unary"'
SUBSET = 'categories = 7\nmechanism = "subset"'
TICKS = 'type = "multi"\ncategories = 2'


def survey_of(questions, budget):
    listed = "".join(f"\n[questions.q{i}]\n{keys}" for i, keys in enumerate(questions))
    return parse_survey(f'id = "tiny"\n{budget}{listed}')


def shuffled(questions, crowd, epsilon, delta, top=""):
    keys = f"epsilon = {epsilon}\ndelta = {delta}\ncrowd = {crowd}"
    return survey_of(questions, f"{top}\n[shuffler]\n{keys}")


def law_of(unit):
    """The chance of each report, in a row for each answer. The samplers are tested against it."""
    spec, kernel, answers = unit.spec, unit.mechanism.kernel, list(unit.categories.labels)
    if spec.domain.kind == "multi":
        answers = [list(x) for n in range(len(answers) + 1) for x in combinations(answers, n)]
    reports = [x for x in range(2**spec.report_bits) if spec.possible(x)]
    data = np.array([list(x.to_bytes(spec.width, "little")) for x in reports], np.uint8)
    rows = np.exp([kernel.log_likelihood(data, answer) for answer in answers])
    rows /= rows.sum(axis=1, keepdims=True)
    assert (rows.max(axis=0) / rows.min(axis=0)).max() == pytest.approx(float(spec.ratio))
    return rows


@cache
def grown(reports, size):
    """For each pile of this size and each further report, the rank of the pile that they make."""
    before, after = (combinations_with_replacement(range(reports), n) for n in (size, size + 1))
    rank = {pile: i for i, pile in enumerate(after)}
    return np.array([rank[tuple(sorted((*pile, x)))] for pile in before for x in range(reports)])


def neighbours(law, crowd):
    """The two laws of a mixed pile, for all that the others can answer and one can change."""

    @cache
    def pile(answers):
        if not answers:
            return np.ones(1)
        chances = np.outer(pile(answers[:-1]), law[answers[-1]])
        return np.bincount(grown(law.shape[1], len(answers) - 1), chances.ravel())

    for others in combinations_with_replacement(range(len(law)), crowd - 1):
        yield from permutations([pile(tuple(sorted((*others, x)))) for x in range(len(law))], 2)


def true_delta(survey, crowd, epsilon):
    return max(
        np.maximum(joined(first) - math.exp(epsilon) * joined(second), 0).sum()
        for pairs in product(*(neighbours(law_of(unit), crowd) for unit in survey.units.values()))
        for first, second in [zip(*pairs, strict=True)]
    )


def joined(piles):
    """Given the answers, piles are independent."""
    return reduce(np.multiply.outer, piles)


CASES = {  # Questions, crowd, epsilon and delta.
    "yes-no": ([YES_NO], 40, 1, 1e-3),
    "two people": ([YES_NO], 2, 1, 0.1),
    "least delta": ([YES_NO], 60, 0.5, 1e-12),
    "three categories": ([THREE], 12, 1, 0.01),
    "five categories": (["categories = 5"], 5, 0.5, 0.01),
    "lopsided": ([FORCED], 50, 1.5, 0.01),
    "unary": ([UNARY], 6, 1, 0.05),
    "subset": ([SUBSET], 3, 0.5, 0.02),
    "tick-all": ([TICKS], 7, 1, 0.05),
    "tick-all, two asked": (['type = "multi"\ncategories = 3'], 3, 4, 0.1),
    "a table": ([YES_NO, YES_NO], 8, 1, 0.01, 'tables = [["q0", "q1"]]'),
    "two alike": ([YES_NO, YES_NO], 15, 1, 0.01),
    "two unlike": ([THREE, UNARY], 3, 1.5, 0.05),
    "three alike": ([YES_NO] * 3, 6, 1, 0.01),
    "three unlike": ([WARNER, FORCED, THREE], 3, 3.5, 0.05),
}


@pytest.mark.parametrize("name", CASES)
def test_no_input_costs_more_than_is_stated(name):
    survey = shuffled(*CASES[name])
    crowd, epsilon, delta = CASES[name][1:4]
    piles, true = piles_of(survey.units), true_delta(survey, crowd, epsilon)
    assert survey.epsilon > epsilon, "the local epsilon alone would keep the promise"
    assert 0 < true <= losses(piles, crowd, epsilon).delta(epsilon) <= delta


@pytest.mark.parametrize("name", ["yes-no", "three categories", "unary", "two alike"])
def test_nor_in_a_crowd_that_fell_short(name):
    survey, crowd, delta = shuffled(*CASES[name]), CASES[name][1] // 2, CASES[name][3]
    epsilon = central_epsilon(piles_of(survey.units), crowd, delta, survey.epsilon)
    assert survey.shuffler.epsilon < epsilon < survey.epsilon
    assert true_delta(survey, crowd, epsilon) <= delta


def test_the_cases_have_reports_of_several_parts():
    assert shuffled(*CASES["subset"]).units["q0"].spec.size > 1
    assert shuffled(*CASES["tick-all, two asked"]).units["q0"].spec.asked == 2


@pytest.mark.parametrize("question", [SUBSET, 'categories = 7\nmechanism = "unary"'])
def test_it_catches_an_accountant_that_takes_any_law_for_randomized_response(question):
    right = shuffled([question], 2, 0.5, 0.02)
    [epsilon] = local_epsilons(right.shuffler, [7])
    wrong = survey_of([question], f"epsilon = {float(epsilon)}")
    assert true_delta(right, 2, 0.5) <= 0.02 < true_delta(wrong, 2, 0.5)


@pytest.mark.parametrize("questions", [[YES_NO], [THREE], [YES_NO] * 2])
def test_it_catches_a_slightly_larger_local_epsilon(questions):
    larger = 1.03 * shuffled(questions, 4, 1, 1e-3).epsilon
    survey = survey_of([f"{x}\nepsilon = {larger / len(questions)}" for x in questions], "")
    assert true_delta(survey, 4, 1) > 1e-3
