"""The local epsilons that a shuffler allows, and the central one that a crowd gives."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from fractions import Fraction
from itertools import count

from deniable.device.accountant import Losses, Pile, losses
from deniable.device.errors import InvalidValueError
from deniable.device.exact import MAX_EPSILON, MIN_EPSILON
from deniable.device.shuffling import Shuffler

DEFAULT_DELTA = 1e-6

_PLACES = 1000  # Epsilons are whole thousandths, so that every platform resolves the same ones.
_LEVELS = range(-8_000, 24_000)  # Of a unit's share, in steps of `_LEVEL` on a log scale.
_LEVEL = 0.002
_SPARE = 0.999  # Of delta. A device checks with its own floating point, and must agree.


def local_epsilons(
    shuffler: Shuffler, sizes: Sequence[int], fixed: Sequence[Pile] = ()
) -> list[Fraction]:
    """The largest that keep the shuffler's promise, with an equal share of it for each unit.

    A size is the number of categories for symmetric randomized response, and 0 for any other law.
    `fixed` are the units whose probabilities were given.
    """

    def epsilons(level: int) -> list[int]:
        found = {k: _epsilon_at(math.exp(level * _LEVEL), k) for k in set(sizes)}
        return [found[k] for k in sizes]

    def piles(level: int) -> tuple[Pile, ...]:
        ratios = (math.exp(x / _PLACES) for x in epsilons(level))
        return tuple(sorted([*map(Pile, ratios, sizes), *fixed]))

    # Each try is dear, so aim as if the central epsilon were the root of the share, and bisect
    # only when that stops closing in.
    low, high = _LEVELS.start - 1, _LEVELS.stop  # The first is allowed, and the second is not.
    aim = math.log(_rough_share(shuffler.epsilon, shuffler.crowd, len(sizes))) / _LEVEL
    for tries in count():
        if high - low == 1:
            break
        level = min(max(round(aim), low + 1), high - 1) if tries < 6 else (low + high) // 2
        is_allowed = shuffler.allows(piles(level), _SPARE)
        low, high = (level, high) if is_allowed else (low, level)
        found = losses(piles(level), shuffler.crowd, shuffler.epsilon)
        reached = _least_epsilon(found, shuffler.delta * _SPARE, 4 * shuffler.epsilon)
        aim = level + 2 * math.log(shuffler.epsilon / reached) / _LEVEL
    if low not in _LEVELS:
        raise InvalidValueError(
            f"The shuffler's epsilon of {shuffler.epsilon:g} leaves nothing for some questions. "
            "Raise it or the crowd, ask fewer, or remove a question's design, p or q."
        )
    return [Fraction(x, _PLACES) for x in epsilons(low)]


def rough_epsilons(epsilon: float, crowd: int, sizes: Sequence[int]) -> list[Fraction]:
    """A quick guess at `local_epsilons`, for advice. It promises nothing."""
    share = _rough_share(epsilon, crowd, len(sizes))
    return [Fraction(_epsilon_at(share, k), _PLACES) for k in sizes]


def central_epsilon(piles: tuple[Pile, ...], crowd: int, delta: float, local: float) -> float:
    """What these piles cost among so many, rounded up. Their `local` epsilon always holds."""
    best, near = local, math.inf
    while MIN_EPSILON < best < 0.9 * near:  # With a large delta it could fall for ever.
        near = best
        best = _least_epsilon(losses(piles, max(crowd, 1), near), delta, near)
    return best


def _rough_share(epsilon: float, crowd: int, units: int) -> float:
    return epsilon**2 * crowd / units / 20


def _least_epsilon(found: Losses, delta: float, most: float) -> float:
    """Within `delta`, or else `most`."""
    low, high = 0.0, most
    for _ in range(20):
        middle = (low + high) / 2
        low, high = (low, middle) if found.delta(middle) <= delta else (middle, high)
    return high


def _epsilon_at(share: float, k: int) -> int:
    """In thousandths. A share is the crowd times the variance of the loss, in a large crowd."""

    def share_of(thousandths: int) -> float:
        ratio = math.exp(thousandths / _PLACES)
        spread = 2 / (ratio + k - 1) if k else 4 * ratio / (ratio + 1) ** 2
        return spread * (ratio - 1) ** 2

    return max(bisect_left(range(1, MAX_EPSILON * _PLACES + 1), share, key=share_of), 1)
