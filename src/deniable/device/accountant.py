"""The privacy of piles of reports that were shuffled apart.

One person changes all their answers. For each pile, suppose that the curator is told everything
except some counts, which can only help them. Whatever another person's answer is, their report
lands in a bin A, a bin B and perhaps a bin C with a known chance, and the one person's report
leans toward A or toward B:

- Symmetric randomized response over k categories, with ratio E and b = 1 / (E + k - 1). Another
  person answers at random with chance k b: A and B are the two answers in question, and C is the
  other k - 2. The one person's report is in A, B and C with chances E b, b and (k - 2) b.
- Any law with ratio E (Feldman, McMillan and Talwar 2021). Another person's report is a clone in
  A or in B with chance 1 / (2 E) each, the one person's is there with odds E to 1, and C is empty.

So the curator sees M = A + B coins, one of which tells the truth with chance
`lean` = (E - 1) M / ((E + 1) M + 2 C), and is otherwise fair like the rest. Given that view, their
best guess is wrong with some chance `doubt`, and the privacy loss is ln((1 - doubt) / doubt).
Piles are independent, so their losses add.

Every shortcut helps the curator: fewer coins, a greater lean, or a value spread over its two
neighbours on a grid so that its mean is kept. Mass that is cut off counts toward delta.
"""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cache, lru_cache, reduce
from operator import mul
from typing import Any, NamedTuple

from .laws.base import Spec
from .laws.randomized_response import RandomizedResponse

_NEGLIGIBLE = 1e-18
_RUN = 100  # Counts that differ by less than one part in so many are taken together.
_BLOCKS = 1000  # Those who may land in C are counted in blocks: so many to the crowd.
_CUT_OFF = 1e-17  # More than the three binomials behind one pile leave out.
_ROUNDING = 1e-6  # Far more than floating point can lose, as a part of epsilon or of delta.
_STEPS = 32  # Of the grid of losses, up to epsilon, for one pile.
_LARGEST_LOSS = 21  # Beyond it, a float no longer holds `doubt` well.


class Pile(NamedTuple):
    ratio: float
    k: int = 0  # The number of categories, if the law is symmetric randomized response.

    @classmethod
    def of(cls, spec: Spec[Any]) -> "Pile":
        assert spec.ratio is not None
        is_symmetric = type(spec) is RandomizedResponse and not spec.lopsided
        return cls(
            float(min(spec.ratio, Fraction(10**100))), len(spec.domain) if is_symmetric else 0
        )


class Losses(NamedTuple):
    """`chances[i]` is that of a loss of `first + i` steps, and `lost` that of an infinite one."""

    step: float
    first: int
    chances: list[float]
    lost: float

    def delta(self, epsilon: float) -> float:
        """An upper bound on the delta that goes with this epsilon."""
        gaps = (
            (chance, epsilon * (1 - _ROUNDING) - steps * self.step)
            for steps, chance in enumerate(self.chances, self.first)
        )
        beyond = sum(-chance * math.expm1(gap) for chance, gap in gaps if gap < 0)
        return (self.lost + beyond) * (1 + _ROUNDING)


@lru_cache(64)
def losses(piles: tuple[Pile, ...], crowd: int, near: float) -> Losses:
    """Of one person among `crowd` honest ones. It holds at any epsilon, and is tight at `near`."""
    steps = math.ceil(_STEPS * math.sqrt(len(piles)))
    step = near * (1 - _ROUNDING) / steps
    limit = 4 * steps
    reach = min(limit, math.ceil(_LARGEST_LOSS / step))

    def times(one: Losses, count: int) -> Losses:
        if count == 1:
            return one
        half = times(one, count // 2)
        both = _added(half, half, limit)
        return _added(both, one, limit) if count % 2 else both

    each = (times(_of_pile(pile, crowd, step, reach), n) for pile, n in Counter(piles).items())
    return reduce(lambda left, right: _added(left, right, limit), each)


def _of_pile(pile: Pile, crowd: int, step: float, reach: int) -> Losses:
    doubts = [0.0, *(1 / (1 + math.exp(steps * step)) for steps in range(reach, -1, -1))]
    certain, *masses = _spread(_doubts(pile, crowd), doubts)
    # The guess is right, and the loss positive, unless the doubt comes true.
    wrong = [mass * doubt for mass, doubt in zip(masses, doubts[1:], strict=True)]
    right = [mass - part for mass, part in zip(masses, wrong, strict=True)]
    chances = [*wrong[:-1], masses[-1], *reversed(right[:-1])]
    return _trimmed(Losses(step, -reach, chances, certain + _CUT_OFF), reach)


def _doubts(pile: Pile, crowd: int) -> Iterator[tuple[float, float]]:
    """Each value of `doubt`, with its chance."""
    most = (pile.ratio - 1) / (pile.ratio + 1)
    leans = [0.0, *(most / 1.08**power for power in range(200, -1, -1))]
    for coins, views in _leans(pile, crowd).items():
        first, chances = _binomial(coins, 0.5)
        rarer = [  # The part of the coins that show the rarer side, most likely first.
            (n / max(coins, 1), chances[n - first] * (2 if 2 * n < coins else 1))
            for n in range(coins // 2, first - 1, -1)
        ]
        for lean, mass in zip(leans, _spread(views, leans), strict=True):
            for place, (part, chance) in enumerate(rarer if mass else ()):
                if mass * chance < _NEGLIGIBLE:
                    yield 0.0, mass * sum(rest for _, rest in rarer[place:])
                    break
                yield (1 - lean) / 2 + lean * part, mass * chance


def _leans(pile: Pile, crowd: int) -> dict[int, list[tuple[float, float]]]:
    """For each number of coins, each value of `lean`, with the chance of the two together."""
    ratio, k = pile
    in_coins, in_c = (2 / (ratio + k - 1), (k - 2) / (ratio + k - 1)) if k else (1 / ratio, 0.0)
    runs_of_c = cache(lambda people: list(_runs(people, in_c and in_c / (1 - in_coins))))
    found = defaultdict(list)
    for fewest, most, chance in _runs(crowd - 1, in_coins):
        left = crowd - 1 - most  # Rounded down below, since each number of them is dear.
        rest = runs_of_c(left - left % (crowd // _BLOCKS + 1))
        for own, own_chance in ((1, 1 - in_c), (0, in_c)):  # Whether their own report is a coin.
            coins = most + own
            for c, _, c_chance in rest if own_chance else ():
                lean = (ratio - 1) * coins / ((ratio + 1) * coins + 2 * (c + 1 - own))
                found[fewest + own * (fewest < _RUN)].append((lean, chance * own_chance * c_chance))
    return found


def _spread(masses: Iterable[tuple[float, float]], grid: Sequence[float]) -> list[float]:
    """Split each (value, mass) between its neighbours in a rising grid, keeping the mean."""
    result, last = [0.0] * len(grid), len(grid) - 1
    for value, mass in masses:
        above = bisect_right(grid, value, 1, last)
        low = grid[above - 1]
        upper = mass if value >= grid[above] else mass * (value - low) / (grid[above] - low)
        result[above] += upper
        result[above - 1] += mass - upper
    return result


def _binomial(n: int, p: float) -> tuple[int, list[float]]:
    """The least count that is not negligible, and the chances from there on, or a trace more."""
    if not 0 < p < 1:
        return n if p >= 1 else 0, [1.0]
    mode, odds = min(int((n + 1) * p), n), p / (1 - p)
    above, below = [1.0], [1.0]
    for count in range(mode, n):
        above.append(last := above[-1] * odds * (n - count) / (count + 1))
        if last < _NEGLIGIBLE:
            break
    for count in range(mode, 0, -1):
        below.append(last := below[-1] * count / (odds * (n - count + 1)))
        if last < _NEGLIGIBLE:
            break
    total = sum(weights := below[:0:-1] + above)
    return mode + 1 - len(below), [weight / total for weight in weights]


def _runs(n: int, p: float) -> Iterator[tuple[int, int, float]]:
    """The same in runs of counts that are close together: the least, the most, their chance."""
    (first, chances), start = _binomial(n, p), 0
    while start < len(chances):
        run = chances[start : start + (first + start) // _RUN + 1]
        yield first + start, first + start + len(run) - 1, sum(run)
        start += len(run)


def _added(left: Losses, right: Losses, limit: int) -> Losses:
    backward, size = right.chances[::-1], len(right.chances)
    chances = [
        sum(map(mul, left.chances[max(end - size, 0) : end], backward[max(size - end, 0) :]))
        for end in range(1, len(left.chances) + size)
    ]
    both = Losses(left.step, left.first + right.first, chances, left.lost + right.lost)
    return _trimmed(both, limit)


def _trimmed(whole: Losses, limit: int) -> Losses:
    """Negligible or far losses are raised: high ones to infinity, low ones to the lowest kept."""
    step, first, chances, lost = whole
    kept = [i for i, x in enumerate(chances) if x > _NEGLIGIBLE and abs(first + i) <= limit]
    if not kept:
        return Losses(step, 0, [0.0], 1.0)
    low, high = kept[0] + 1, kept[-1] + 1
    middle = [sum(chances[:low]), *chances[low:high]]
    return Losses(step, first + kept[0], middle, lost + sum(chances[high:]))
