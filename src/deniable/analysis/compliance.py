"""Models of people who do not follow the instructions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deniable.analysis.answers import Answers, Flags, read_answers
from deniable.analysis.data import Data
from deniable.analysis.figures import Figures
from deniable.analysis.sample import Sample, draw_sample
from deniable.analysis.shares import Mean, Ratio
from deniable.device.errors import InvalidValueError
from deniable.device.exact import Probability, probability
from deniable.estimation.intervals import check_confidence
from deniable.render.catalogue import say

# A model is written in these: 1, and the two yes rates. See `Ratio`.
_ONE, _FIRST, _SECOND = np.eye(3)


def cheater_detection(
    data: Any,
    answer: Any,
    design: Any,
    *,
    weights: Any = None,
    strata: Any = None,
    clusters: Any = None,
    confidence: float = 0.95,
) -> Figures:
    """Clark and Desharnais's model: cheaters say no, whatever they are told to say.

    `design` gives each row one of two designs, assigned at random. The figures are
    "honest_yes", "honest_no" and "cheaters". Prevalence lies between "honest_yes" and
    "upper_bound", which counts every cheater as having the trait.
    """
    sample, rates, (yes, no) = _two_arms(
        data, answer, design, confidence, weights, strata, clusters
    )
    shares = {"honest_yes": yes, "honest_no": no, "cheaters": _ONE - yes - no}
    found = {
        name: Ratio(*rates, share) for name, share in (shares | {"upper_bound": _ONE - no}).items()
    }
    notes = [say("analysis.compliance.between")]
    return _result(say("analysis.compliance.cheater_detection"), found, sample, confidence, notes)


def lie_detector(
    data: Any,
    answer: Any,
    design: Any,
    *,
    weights: Any = None,
    strata: Any = None,
    clusters: Any = None,
    confidence: float = 0.95,
) -> Figures:
    """Moshagen, Musch and Erdfelder's stochastic lie detector: only people with the trait lie.

    `design` gives each row one of two designs, assigned at random; classically two of `mangat`.
    The figures are "prevalence" and "honesty", the share of those with the trait who comply.
    """
    sample, rates, (yes, no) = _two_arms(
        data, answer, design, confidence, weights, strata, clusters
    )
    found = {"prevalence": Ratio(*rates, _ONE - no), "honesty": Ratio(*rates, yes, _ONE - no)}
    notes = []
    if not found["honesty"].is_defined:
        del found["honesty"]
        notes.append(say("analysis.compliance.no_honesty"))
    return _result(say("analysis.compliance.lie_detector"), found, sample, confidence, notes)


def crosswise_correction(
    data: Any,
    answer: Any,
    anchor: Any,
    design: Any,
    anchor_design: Any = None,
    *,
    anchor_prevalence: Probability = 0,
    weights: Any = None,
    strata: Any = None,
    clusters: Any = None,
    confidence: float = 0.95,
) -> Figures:
    """Atsusaka and Stevenson's correction for people who pick an answer at random.

    `anchor` is a question in the same format whose true prevalence is known, and its design
    defaults to `design`. The figures are "prevalence", "uncorrected" and "attentive".
    """
    table = Data(data)
    known = float(probability(anchor_prevalence, "anchor_prevalence"))
    questions = [
        read_answers(table, answer, design),
        read_answers(table, anchor, design if anchor_design is None else anchor_design),
    ]
    sample = draw_sample(table, questions, weights, strata, clusters)
    questions = [answers.take(sample.rows) for answers in questions]
    if any(len(answers.designs) > 1 for answers in questions):
        raise InvalidValueError("Each question needs one design. Analyse the arms one by one.")
    (p, q), (anchor_p, anchor_q) = (np.ravel(each.rates(each.code_of())) for each in questions)
    expected = anchor_q + (anchor_p - anchor_q) * known
    if abs(expected - 0.5) < 1e-9:
        raise InvalidValueError(
            "Attentive people say yes to this anchor half the time, as guessers do, so it cannot "
            "tell them apart. Use an anchor whose prevalence is near 0 or 1."
        )

    rates = _rate(questions[0], sample, confidence), _rate(questions[1], sample, confidence)
    attentive = (_SECOND - _ONE / 2) / (expected - 0.5)
    corrected = (_FIRST - _ONE / 2 + (0.5 - q) * attentive) / (p - q)
    found = {
        "prevalence": Ratio(*rates, corrected, attentive),
        "uncorrected": Ratio(*rates, (_FIRST - q * _ONE) / (p - q)),
        "attentive": Ratio(*rates, attentive),
    }
    if not found["prevalence"].is_defined:
        raise InvalidValueError(
            f"The answers to {questions[1].name!r} do not show that anyone was attentive, so "
            "there is nothing to correct by. Check its design, and that yes is coded as "
            '"both or neither".'
        )
    return _result(say("analysis.compliance.crosswise_correction"), found, sample, confidence, [])


def _two_arms(
    data: Any, answer: Any, design: Any, confidence: float, *sampling: Any
) -> tuple[Sample, tuple[Mean, Mean], NDArray[Any]]:
    """The arms' yes rates, and from them the shares who comply with the trait, and without it.

    Each arm's yes rate is p times one share plus q times the other; everyone else says no.
    """
    table = Data(data)
    answers = read_answers(table, answer, design)
    sample = draw_sample(table, [answers], *sampling)
    answers = answers.take(sample.rows)
    if len(answers.designs) != 2:
        raise InvalidValueError(
            f"This model needs two arms with different designs; got {len(answers.designs)}. "
            'Give a design for each row, as in table["arm"].map({"A": first, "B": second}).'
        )
    chances = np.column_stack(answers.rates(answers.code_of()))
    if abs(np.linalg.det(chances)) < 1e-9:
        raise InvalidValueError(
            "These two designs have the same ratio of p to q, so cheating changes both alike "
            "and cannot be seen. The arms need different chances of a forced yes."
        )
    first, second = (
        _rate(answers, sample, confidence, answers.arms.codes == arm) for arm in (0, 1)
    )
    return sample, (first, second), np.linalg.solve(chances, [_FIRST, _SECOND])


def _rate(answers: Answers, sample: Sample, confidence: float, rows: Flags | None = None) -> Mean:
    check_confidence(confidence)
    return Mean(sample, answers.supports(answers.code_of()).astype(float), (0, 1), confidence, rows)


def _result(
    title: str, found: Mapping[str, Ratio], sample: Sample, confidence: float, notes: list[str]
) -> Figures:
    for name, ratio in found.items():
        if ratio.is_outside():
            notes.append(say("analysis.compliance.misfit", figure=name))
    figures = {name: ratio.figure() for name, ratio in found.items()}
    heading = say("analysis.compliance.figure")
    return Figures(title, [heading], figures, sample, confidence, [*notes, *sample.notes])
