"""Whether a collection will be accurate enough, before anyone is asked."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from deniable.device.domains.categories import Categories, Declared
from deniable.device.errors import InvalidValueError, counted
from deniable.device.exact import MAX_EPSILON, checked_epsilon, fraction, whole_number
from deniable.estimation.intervals import check_confidence
from deniable.estimation.shares import lower_bound
from deniable.mechanisms.base import Mechanism
from deniable.mechanisms.categorical import CategoricalMechanism
from deniable.mechanisms.choose import best_of, candidates
from deniable.planning.change import plan_change
from deniable.planning.expected import variances
from deniable.planning.gain import suggestion
from deniable.planning.margins import (
    margin_text,
    noise_warning,
    points_text,
    reports_needed,
    share_margin,
    variance_at_zero,
    z_of,
)
from deniable.planning.promises import shuffler_of
from deniable.planning.survey_plan import plan_fixed
from deniable.render.catalogue import look_up, plain, say
from deniable.render.display import confidence_text, mechanism_text
from deniable.render.epsilon import epsilon_meaning, epsilon_text
from deniable.render.tables import Displayed, Table
from deniable.survey.resolved import Question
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
        n, z = self.respondents, z_of(self.confidence)
        return [
            {
                "mechanism": m.spec.name,
                "chosen": m is self.mechanism,
                "margin": z * math.sqrt(m.decoder.worst_variance() / n),
                "rare_margin": z * math.sqrt(variance_at_zero(m) / n),
                "error": math.sqrt(m.decoder.total_variance() / m.decoder.k / n),
                "ratio_to_bound": m.decoder.total_variance() / least,
                "report_bits": m.report_bits,
                "forgery_shift": 0.01 * float((1 - m.q) / (m.p - m.q)),
            }
            for m in self._candidates
        ]

    def _notes(self) -> list[str]:
        noise = noise_warning(self.mechanism, self.respondents, self.confidence)
        alone = Survey("plan", {"plan": Question("plan", "plan", self.mechanism.spec, "plan")})
        advice = suggestion(alone, {"all": variances(alone)}, self.respondents, self.confidence)
        return [epsilon_meaning(self.epsilon), *noise, *advice]

    def as_tables(self) -> Sequence[Table]:
        rows = [
            [
                mechanism_text(row["mechanism"]) + say("plan.categories.chosen") * row["chosen"],
                *(points_text(row[key]) for key in ("margin", "rare_margin", "error")),
                f"{row['ratio_to_bound']:,.3f}",
                f"{row['report_bits']:,}",
                points_text(row["forgery_shift"]),
            ]
            for row in self.as_rows()
        ]
        title = say(
            "plan.categories.title",
            k=self.mechanism.decoder.k,
            epsilon=epsilon_text(self.epsilon),
            respondents=self.respondents,
            margin=margin_text(self.margin),
            confidence=confidence_text(self.confidence),
        )
        table = Table(
            title, look_up("plan.categories.header"), rows, [say("plan.categories.legend")]
        )
        return [table, Table("", notes=self._notes())]


def plan(
    categories: Declared | Survey | Mechanism,
    *,
    epsilon: float | None = None,
    respondents: int | None = None,
    margin: float | None = None,
    confidence: float = 0.95,
    max_bits: int | None = None,
    change: float | None = None,
) -> Any:
    """Given two of `epsilon`, `respondents` and `margin`, find the third.

    The margin is half the widest interval that a share can get: 0.02 is two percentage points.
    A `Survey` or a mechanism in place of the categories fixes epsilon, so give one of the others.
    A survey with a shuffler needs neither: its crowd is the respondents.
    Or give it `change` alone, for the respondents that each of two rounds needs to show that much.
    """
    check_confidence(confidence)
    if change is not None:
        others = (epsilon, respondents, margin, max_bits)
        if not isinstance(categories, Survey | Mechanism) or others.count(None) < len(others):
            raise InvalidValueError(
                "change goes with a survey or a mechanism, and finds the respondents. Leave out "
                "epsilon, respondents, margin and max_bits. "
                "Try: deniable plan survey.toml --change 0.02"
            )
        return plan_change(categories, float(fraction(change, "change")), confidence)
    if respondents is not None:
        respondents = whole_number(respondents, "respondents", 1, 10**15)
    if margin is not None:
        margin = float(fraction(margin, "margin"))
    if isinstance(categories, Survey | Mechanism):
        if margin is None and respondents is None and (shuffler := shuffler_of(categories)):
            respondents = shuffler.crowd
        if epsilon is not None or max_bits is not None or (respondents is None) == (margin is None):
            raise InvalidValueError(
                "The survey or mechanism already fixes epsilon and the size of a report. "
                "Give only respondents, or only margin, or only change."
            )
        return plan_fixed(categories, respondents, margin, confidence)
    if [epsilon, respondents, margin].count(None) != 1:
        raise InvalidValueError(
            "Give exactly two of epsilon, respondents and margin, such as epsilon 1 and "
            "margin 0.02; the plan finds the third."
        )
    declared, z = Categories(categories), z_of(confidence)

    if epsilon is None:
        assert respondents is not None
        epsilon = _least_epsilon(declared, max_bits, respondents, share_margin(margin), z)
    options = candidates(declared, checked_epsilon(epsilon))
    chosen = best_of(options, max_bits)
    if respondents is None:
        respondents = reports_needed(chosen.decoder.worst_variance(), share_margin(margin), z)
    reached = z * math.sqrt(chosen.decoder.worst_variance() / respondents)
    return Plan(float(epsilon), respondents, reached, confidence, chosen, options)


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
            f"{counted(n, 'respondent')}. Even that takes {reports_needed(least, margin, z):,} "
            f"respondents, or a margin above {z * math.sqrt(least / n):.3g}. At epsilon 2 it takes "
            f"{reports_needed(variance(2000), margin, z):,}."
        )
    found = bisect.bisect_left(steps, True, 1, key=suffices)
    # `choose` minimizes total error, so the widest interval jumps up where its choice changes,
    # and a bisection can step over a smaller epsilon that suffices. Look back for one.
    earlier = range(max(50, found // 50 * 50 - 1000), found, 50)
    found = next(filter(suffices, earlier), found)
    return bisect.bisect_left(steps, True, max(1, found - 50), found, key=suffices) / 1000
