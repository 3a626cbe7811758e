"""Whether a collection will be accurate enough, before anyone is asked."""

import bisect
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

from deniable.device.domains.categories import Categories, Declared
from deniable.device.errors import InvalidValueError, counted
from deniable.device.exact import MAX_EPSILON, checked_epsilon, fraction, whole_number
from deniable.estimation.intervals import check_confidence
from deniable.estimation.shares import lower_bound
from deniable.mechanisms.base import Mechanism
from deniable.mechanisms.categorical import CategoricalMechanism
from deniable.mechanisms.choose import best_of, candidates
from deniable.render.catalogue import look_up, plain, say
from deniable.render.display import confidence_text, mechanism_text
from deniable.render.epsilon import epsilon_meaning, epsilon_text, json_epsilon
from deniable.render.tables import Displayed, Table
from deniable.survey.question_types import QUESTION_TYPES, type_name
from deniable.survey.survey import Survey


@dataclass(frozen=True, repr=False)
class Plan(Displayed):
    """`respondents` reports at `epsilon` give every share to within `margin`, by `mechanism`."""

    epsilon: float
    respondents: int
    margin: float
    confidence: float
    mechanism: CategoricalMechanism
    _candidates: Sequence[CategoricalMechanism]

    def to_dict(self) -> dict[str, Any]:
        return {
            "categories": self.mechanism.decoder.k,
            "epsilon": self.epsilon,
            "respondents": self.respondents,
            "margin": self.margin,
            "confidence": self.confidence,
            "mechanism": self.mechanism.spec.name,
            "mechanisms": self.as_rows(),
            "notes": plain(self._notes()),
        }

    def as_rows(self) -> list[dict[str, Any]]:
        least = lower_bound(self.mechanism.decoder.k, self.epsilon)
        n, z = self.respondents, _z(self.confidence)
        return [
            {
                "mechanism": m.spec.name,
                "chosen": m is self.mechanism,
                "margin": z * math.sqrt(m.decoder.worst_variance() / n),
                "rare_margin": z * math.sqrt(_variance_at_zero(m) / n),
                "error": math.sqrt(m.decoder.total_variance() / m.decoder.k / n),
                "ratio_to_bound": m.decoder.total_variance() / least,
                "report_bits": m.report_bits,
                "forgery_shift": 0.01 * float((1 - m.q) / (m.p - m.q)),
            }
            for m in self._candidates
        ]

    def _notes(self) -> list[str]:
        noise = _noise_warning(self.mechanism, self.respondents, self.confidence)
        return [epsilon_meaning(self.epsilon), *noise]

    def as_tables(self) -> Sequence[Table]:
        rows = [
            [
                mechanism_text(row["mechanism"]) + say("plan.categories.chosen") * row["chosen"],
                *(_points(row[key]) for key in ("margin", "rare_margin", "error")),
                f"{row['ratio_to_bound']:,.3f}",
                f"{row['report_bits']:,}",
                _points(row["forgery_shift"]),
            ]
            for row in self.as_rows()
        ]
        title = say(
            "plan.categories.title",
            k=self.mechanism.decoder.k,
            epsilon=epsilon_text(self.epsilon),
            respondents=self.respondents,
            margin=_margin(self.margin),
            confidence=confidence_text(self.confidence),
        )
        table = Table(
            title, look_up("plan.categories.header"), rows, [say("plan.categories.legend")]
        )
        return [table, Table("", notes=self._notes())]


@dataclass(frozen=True, repr=False)
class SurveyPlan(Displayed):
    """The margin of each question, for mechanisms that are already fixed."""

    epsilon: float
    respondents: int
    confidence: float
    _rows: Sequence[Mapping[str, Any]]
    _notes: Sequence[str]

    @property
    def margins(self) -> dict[str, float]:
        """By question: for a share, or for a number's mean in its own units or its logarithm."""
        return {row["question"]: row["margin"] for row in self._rows}

    def to_dict(self) -> dict[str, Any]:
        return {
            "epsilon": json_epsilon(self.epsilon),
            "respondents": self.respondents,
            "confidence": self.confidence,
            "questions": {row.pop("question"): row for row in self.as_rows()},
            "notes": plain(list(self._notes)),
        }

    def as_rows(self) -> list[dict[str, Any]]:
        return [dict(row) for row in self._rows]

    def as_tables(self) -> Sequence[Table]:
        rows = [
            [
                row["question"],
                mechanism_text(row["mechanism"]),
                epsilon_text(row["epsilon"]),
                f"{row['n']:,}",
                _margin_in(row),
            ]
            for row in self._rows
        ]
        confidence = confidence_text(self.confidence)
        title = say("plan.survey.title", respondents=self.respondents, confidence=confidence)
        table = Table(title, look_up("plan.survey.header"), rows, left=(0, 1, 4))
        return [table, Table("", notes=self._notes)]


def plan(
    categories: Declared | Survey | Mechanism,
    *,
    epsilon: float | None = None,
    respondents: int | None = None,
    margin: float | None = None,
    confidence: float = 0.95,
    max_bits: int | None = None,
) -> Any:
    """Given two of `epsilon`, `respondents` and `margin`, find the third.

    The margin is half the widest interval that a share can get: 0.02 is two percentage points.
    A `Survey` or a mechanism in place of the categories fixes epsilon, so give one of the others.
    """
    check_confidence(confidence)
    if respondents is not None:
        respondents = whole_number(respondents, "respondents", 1, 10**15)
    if margin is not None:
        margin = float(fraction(margin, "margin"))
    if isinstance(categories, Survey | Mechanism):
        if epsilon is not None or max_bits is not None or (respondents is None) == (margin is None):
            raise InvalidValueError(
                "The survey or mechanism already fixes epsilon and the size of a report. "
                "Give only respondents, or only margin."
            )
        return _plan_fixed(categories, respondents, margin, confidence)
    if [epsilon, respondents, margin].count(None) != 1:
        raise InvalidValueError(
            "Give exactly two of epsilon, respondents and margin, such as epsilon 1 and "
            "margin 0.02; the plan finds the third."
        )
    declared, z = Categories(categories), _z(confidence)

    if epsilon is None:
        assert respondents is not None
        epsilon = _least_epsilon(declared, max_bits, respondents, _share_margin(margin), z)
    options = candidates(declared, checked_epsilon(epsilon))
    chosen = best_of(options, max_bits)
    if respondents is None:
        respondents = _needed(chosen.decoder.worst_variance(), _share_margin(margin), z)
    reached = z * math.sqrt(chosen.decoder.worst_variance() / respondents)
    return Plan(float(epsilon), respondents, reached, confidence, chosen, options)


def _noise_warning(mechanism: Mechanism, reports: int, confidence: float) -> list[str]:
    """A warning, if a category of average size would be lost in the noise."""
    if not isinstance(mechanism, CategoricalMechanism):
        return []
    needed = _needed(_variance_at_zero(mechanism), 1 / mechanism.decoder.k, _z(confidence))
    if reports >= needed:
        return []
    return [say("plan.lost_in_noise", share=f"{100 / mechanism.decoder.k:.2g}%", needed=needed)]


def _plan_fixed(
    fixed: Survey | Mechanism, respondents: int | None, margin: float | None, confidence: float
) -> SurveyPlan:
    if isinstance(fixed, Survey):
        questions = {name: (q.mechanism, q.sent_type) for name, q in fixed.questions.items()}
        # With ask = "one", each question reaches only one in this many respondents.
        split = len(questions) if fixed.ask == "one" else 1
    else:
        questions, split = {type_name(fixed.spec): (fixed, type_name(fixed.spec))}, 1
    z = _z(confidence)
    if respondents is None:
        # A margin on shares says nothing about a mean, so it sets the size where there are any.
        asked = questions.values()
        of_shares = [m for m, kind in asked if QUESTION_TYPES[kind].margin_of == "share"]
        if of_shares:
            margin = _share_margin(margin)
        if margin is None or margin <= 0:
            raise InvalidValueError(f"margin must be above 0; got {margin}.")
        variance = max(m.decoder.worst_variance() for m in of_shares or [m for m, _ in asked])
        respondents = split * _needed(variance, margin, z)
    n, rows, notes = max(1, respondents // split), [], [epsilon_meaning(fixed.epsilon)]
    for name, (mechanism, kind) in questions.items():
        row = {
            "question": name,
            "type": kind,
            "mechanism": mechanism.spec.name,
            "epsilon": json_epsilon(mechanism.epsilon),
            "n": n,
            "margin": z * math.sqrt(mechanism.decoder.worst_variance() / (respondents / split)),
            "report_bits": mechanism.report_bits,
            **mechanism.decoder.plan_figures(n),
        }
        if getattr(mechanism, "scale", None) == "log":
            row["scale"] = "log"
        rows.append(row)
        notes += [f"{name}: {note}" for note in _question_notes(mechanism, row, confidence)]
    return SurveyPlan(fixed.epsilon, respondents, confidence, rows, notes)


def _question_notes(mechanism: Mechanism, row: dict[str, Any], confidence: float) -> Iterator[str]:
    yield from _noise_warning(mechanism, row["n"], confidence)
    if lasting := getattr(mechanism, "permanent_epsilon", None):
        yield say("plan.survey.rounds", epsilon=epsilon_text(lasting))
    if share := row.get("smallest_share"):
        key = "plan.survey.smallest_share" if share < 1 else "plan.survey.no_text"
        yield say(key, share=f"{share:.2%}")


def _least_epsilon(
    categories: Categories, max_bits: int | None, n: int, margin: float, z: float
) -> float:
    """The least epsilon, in thousandths so that it can be typed, whose choice has this margin."""
    allowed = n * (margin / z) ** 2 * (1 + 1e-9)

    def variance(step: int) -> float:
        return best_of(candidates(categories, step / 1000), max_bits).decoder.worst_variance()

    def suffices(step: int) -> bool:
        return variance(step) <= allowed

    steps = range(1000 * MAX_EPSILON + 1)
    if (least := variance(steps[-1])) > allowed:
        raise InvalidValueError(
            f"No epsilon up to {MAX_EPSILON} gives a margin of {margin:g} with "
            f"{counted(n, 'respondent')}. Even that takes {_needed(least, margin, z):,} "
            f"respondents, or a margin above {z * math.sqrt(least / n):.3g}. At epsilon 2 it takes "
            f"{_needed(variance(2000), margin, z):,}."
        )
    found = bisect.bisect_left(steps, True, 1, key=suffices)
    # `choose` minimizes total error, so the widest interval jumps up where its choice changes,
    # and a bisection can step over a smaller epsilon that suffices. Look back for one.
    earlier = range(max(50, found // 50 * 50 - 1000), found, 50)
    found = next(filter(suffices, earlier), found)
    return bisect.bisect_left(steps, True, max(1, found - 50), found, key=suffices) / 1000


def _share_margin(margin: float | None) -> float:
    if margin is None or not 1e-9 <= margin < 1:
        raise InvalidValueError(
            f"margin is a share, so it must be between 0 and 1; got {margin:g}. "
            "For two percentage points, write 0.02."
        )
    return margin


def _needed(variance: float, margin: float, z: float) -> int:
    return max(1, math.ceil(variance * (z / margin) ** 2))


def _variance_at_zero(mechanism: CategoricalMechanism) -> float:
    return float(mechanism.q * (1 - mechanism.q) / (mechanism.p - mechanism.q) ** 2)


def _z(confidence: float) -> float:
    return NormalDist().inv_cdf((1 + confidence) / 2)


def _margin_in(row: Mapping[str, Any]) -> str:
    if row.get("scale") == "log":
        factor = math.exp(min(row["margin"], 700))  # Beyond that, a float overflows.
        return say("plan.survey.on_the_geometric_mean", factor=f"{factor:,.4g}")
    if QUESTION_TYPES[row["type"]].margin_of == "mean":
        return say("plan.survey.on_the_mean", margin=f"{row['margin']:,.3g}")
    return _margin(row["margin"])


def _points(share: float) -> str:
    points = 100 * share
    return say("plan.too_many") if points >= 100 else f"{points:#.3g}"


def _margin(share: float) -> str:
    return say("plan.points", points="±" * (share < 1) + _points(share))
