"""Checking a shuffler's claim: by the accountant, and by a real pair of inputs without it.

Everyone gives one answer to each question, and then one person changes all theirs. The attacker
counts, in each pile, the reports that favour the other answer. The real sampler shows how often
each answer gives such a report, and from there the law of the counts is exact. Every shortcut
works against the attacker, so no true claim is below the result.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from deniable.auditing.subjects import INFORMED, Route
from deniable.device.shuffling import Shuffler, piles_of
from deniable.estimation.intervals import Floats, clopper_pearson
from deniable.render.catalogue import look_up, plain, say
from deniable.render.epsilon import delta_text, epsilon_text
from deniable.render.tables import Table
from deniable.survey.shuffled import central_epsilon
from deniable.survey.survey import Survey

_BATCH_BYTES = 1 << 20
_STEPS = 200  # Of the grid of losses, up to the claim, for one pile.
_REACH = 4  # Times the claim. Greater losses count as that much.


class Rates(NamedTuple):
    """The chance that a report is counted: under everyone's answer, and under the other one."""

    usual: float
    changed: float


@dataclass(frozen=True)
class CentralAudit:
    shuffler: Shuffler  # The claim.
    recomputed: float
    lower_bound: float

    @classmethod
    def of(cls, survey: Survey, shuffler: Shuffler, rates: Sequence[Rates]) -> "CentralAudit":
        piles = piles_of(survey.units)
        holds = min(survey.epsilon, shuffler.epsilon if shuffler.allows(piles) else math.inf)
        recomputed = central_epsilon(piles, shuffler.crowd, shuffler.delta, holds)
        return cls(shuffler, recomputed, lower_bound(rates, shuffler))

    @property
    def problems(self) -> list[str]:
        claim = self.shuffler.epsilon
        found = {"recomputed": self.recomputed, "leak": self.lower_bound}
        return [
            say(f"audit.central.{key}", found=f"{value:.4f}", claim=epsilon_text(claim))
            for key, value in found.items()
            if value > claim
        ]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self.shuffler) | {
            "passed": not self.problems,
            "recomputed_epsilon": self.recomputed,
            "lower_bound": self.lower_bound,
            "problems": plain(self.problems),
        }

    def table(self) -> Table:
        words, claim = look_up("audit.central"), self.shuffler
        title = say("audit.central.title", delta=delta_text(claim.delta), crowd=claim.crowd)
        row = [
            *map(epsilon_text, (claim.epsilon, self.recomputed)),
            f"{math.floor(1e4 * self.lower_bound) / 1e4:.4f}",
            say("audit.violation" if self.problems else "audit.passed"),
        ]
        return Table(title, words["header"], [row], self.problems or [words["reading"]], left=(3,))


def measured_rates(route: Route, trials: int, false_alarm: float) -> Rates:
    """For the route's first two answers, each moved toward the other by all that is in doubt.

    Rates between the true ones are what flipping some reports would give, so they show less.
    """
    attack, counts = route.informed((1, 0))[INFORMED], np.zeros(2, np.int64)
    step = max(_BATCH_BYTES // max(route.mechanism.spec.width, route.input_size, 16), 1)
    for answer in (0, 1):
        for start in range(0, trials, step):
            outputs = route.run(np.full(min(step, trials - start), answer), None)
            counts[answer] += np.count_nonzero(attack(outputs) > 0)
    low, high = clopper_pearson(counts, np.full(2, trials), false_alarm)
    rates = Rates(float(high[0]), float(max(low[1], high[0])))
    # The crowd gives whichever answer makes less noise.
    mirrored = Rates(1 - rates.changed, 1 - rates.usual)
    return min(rates, mirrored, key=lambda x: x.usual * (1 - x.usual))


def lower_bound(rates: Sequence[Rates], shuffler: Shuffler) -> float:
    """The true central epsilon, at the shuffler's delta and crowd, is at least this."""
    piles = [_counts(each, shuffler.crowd) for each in rates if each.changed > each.usual]
    if not piles:
        return 0.0
    steps = math.ceil(_STEPS * math.sqrt(len(piles)))
    step, found = shuffler.epsilon / steps, 0.0
    for direction in (piles, [pile[::-1] for pile in piles]):
        losses, chances = _composed(direction, step, _REACH * steps)
        low, high = 0.0, _REACH * shuffler.epsilon
        for _ in range(30):
            middle = (low + high) / 2
            delta = chances @ -np.expm1(np.minimum(middle - losses, 0))
            low, high = (middle, high) if delta > shuffler.delta else (low, middle)
        found = max(found, low)
    return found


def _counts(rates: Rates, crowd: int) -> Floats:
    """The log of each likely count's chance, in a row for each of the one person's answers."""
    from scipy.stats import binom

    mean, reach = crowd * rates.usual, 10 * math.sqrt(crowd * rates.usual) + 30
    counts = np.arange(max(int(mean - reach), 0), min(int(mean + reach), crowd) + 1)
    without, beside = (binom.logpmf(counts - own, crowd - 1, rates.usual) for own in (0, 1))
    return np.array([np.logaddexp(without + math.log1p(-x), beside + math.log(x)) for x in rates])


def _composed(piles: Sequence[Floats], step: float, limit: int) -> tuple[Floats, Floats]:
    """The summed losses, rounded down, and their chances. The lowest are left out."""
    total: Any = np.zeros(2 * limit + 1)
    total[limit] = 1
    for first, chances in _on_grid(piles, step, limit):
        sums = np.convolve(total, chances)
        places = np.minimum(np.arange(len(sums)) + first, 2 * limit)
        total = np.bincount(places[places >= 0], sums[places >= 0], 2 * limit + 1)
        total[total < 1e-30] = 0  # Floats near their least are slow.
    return np.arange(-limit, limit + 1, dtype=float) * step, total


def _on_grid(piles: Sequence[Floats], step: float, limit: int) -> Iterator[tuple[int, Any]]:
    """For each pile, its least loss in steps, and the chances from there on."""
    for one, other in piles:
        steps = np.minimum(np.floor((one - other) / step - 1e-6), limit).astype(np.int64)
        if (kept := (steps >= -limit) & (one > -50)).any():
            first = int(steps[kept].min())
            yield first, np.bincount(steps[kept] - first, np.exp(one[kept]))
