"""The likelihood of a logistic regression seen through a design, and the search for its maximum.

A row says yes with probability q + (p - q) * expit(x @ b). Unlike the ordinary logistic
likelihood, this one is not concave, and it levels off as a prevalence nears 0 or 1. A general
optimizer stops on that plateau and calls it a maximum, so the search here tells the two apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from deniable.device.errors import InvalidValueError, counted, listing
from deniable.estimation.intervals import Floats

_MOST_STEPS = 200
_SMALL = 1_000_000  # Rows times terms squared, up to which the search has several starts.
_TOLERANCE = 1e-8
_SATURATED = 14.0  # Log odds past which a prevalence is within a millionth of 0 or 1.
_COLLINEAR = 1e-9  # The share of a term's length that earlier terms leave unexplained.


@dataclass(frozen=True)
class Likelihood:
    """For each row: the chance of its answer with the trait and without it, and its weight."""

    with_trait: Floats
    without: Floats
    weights: Floats

    @property
    def is_noiseless(self) -> bool:
        return bool(np.all(abs(self.with_trait - self.without) == 1))

    def logs(self, log_odds: Floats) -> Floats:
        prior, rest = scipy.special.expit(log_odds), scipy.special.expit(-log_odds)
        chance = self.with_trait * prior + self.without * rest
        return self.weights * np.log(np.maximum(chance, 1e-300))

    def derivatives(self, log_odds: Floats) -> tuple[Floats, Floats]:
        """The slope of `logs`, and minus its second derivative."""
        prior, rest = scipy.special.expit(log_odds), scipy.special.expit(-log_odds)
        chance = self.with_trait * prior + self.without * rest
        # This is the posterior chance of the trait less the prior, in a form that cannot cancel.
        slope = (self.with_trait - self.without) * prior * rest / np.maximum(chance, 1e-300)
        return self.weights * slope, self.weights * slope * (slope + prior - rest)


@dataclass(frozen=True)
class Maximum:
    """`basis` has orthonormal columns, and `matrix @ to_terms` is `basis`."""

    coefficients: Floats
    basis: Floats
    to_terms: Floats
    log_odds: Floats
    steps: int
    is_local: bool  # The likelihood was seen to be higher still, toward the boundary.


@dataclass(frozen=True)
class _Climb:
    """Where one search ended: at a peak, on the plateau, or neither."""

    position: Floats
    height: float
    steps: int
    is_peak: bool = False
    free: Floats | None = None  # On the plateau, the directions that nothing pins down.


def maximize(likelihood: Likelihood, matrix: Floats, names: Sequence[str]) -> Maximum:
    """Search on a basis in which the terms' scales and correlations do not matter."""
    basis, to_terms = _orthonormal(matrix, names)
    rows, terms = basis.shape
    climbs = [_climb(likelihood, basis, np.zeros(terms))]
    # Small samples can have several peaks, so they are also climbed from far along each term.
    if not likelihood.is_noiseless and rows * terms**2 <= _SMALL:
        far = 3 * np.sqrt(rows) * np.eye(terms)[1:]
        climbs += [_climb(likelihood, basis, start) for start in (*far, *-far)]
    first = climbs[0]
    peaks = [each for each in climbs if each.is_peak and each.height >= first.height]
    if peaks:
        best = max(peaks, key=lambda each: each.height)
        is_local = any(each.height > best.height + 1e-3 for each in climbs)
        position = best.position
        return Maximum(to_terms @ position, basis, to_terms, basis @ position, best.steps, is_local)
    if first.free is not None:
        moves = abs(to_terms @ first.free).max(axis=1) * np.linalg.norm(matrix, axis=0)
        running = (basis @ first.position)[abs(basis @ first.free).max(axis=1) > 1e-7]
        raise _at_boundary(likelihood, running, _named(names, moves > 1e-5 * moves.max()))
    raise InvalidValueError(
        f"The fit did not converge in {counted(first.steps, 'step')}: the likelihood has no clear "
        "maximum, because the answers hold too little information for these terms. "
        "Use fewer terms, or merge small groups."
    )


def _climb(likelihood: Likelihood, basis: Floats, position: Floats) -> _Climb:
    """Newton's method, with steps kept short and uphill."""
    log_odds = basis @ position
    height = float(likelihood.logs(log_odds).sum())
    for count in range(1, _MOST_STEPS + 1):
        slopes, curvatures = likelihood.derivatives(log_odds)
        values, vectors = np.linalg.eigh((basis.T * curvatures) @ basis)
        # Where the surface curves upward, the size of the curvature still gives a step uphill.
        sizes = np.maximum(abs(values), max(1e-15 * abs(values).max(), 1e-100))
        step = vectors @ (slopes @ basis @ vectors / sizes)
        change = basis @ step
        reach = float(np.max(abs(change) / (1 + abs(log_odds))))
        if reach < _TOLERANCE:
            return _Climb(position + step, height, count, is_peak=bool(values[0] > 0))
        # No row's log odds may more than double, or a small group could be thrown onto the plateau.
        length = 1 / max(reach, 1)
        while length * reach > _TOLERANCE / 2:
            reached = float(likelihood.logs(log_odds + length * change).sum())
            if reached >= height - 1e-13 * abs(height):
                break
            length /= 2
        else:
            return _Climb(position, height, count)
        position, log_odds, height = position + length * step, log_odds + length * change, reached
        if (free := _free_directions(likelihood, basis, log_odds)) is not None:
            return _Climb(position, height, count, free=free)
    return _Climb(position, height, _MOST_STEPS)


def _free_directions(likelihood: Likelihood, basis: Floats, log_odds: Floats) -> Floats | None:
    """The directions that move only rows which are already at 0 or 1, if there are any."""
    saturated = abs(log_odds) > _SATURATED
    if not saturated.any():
        return None
    # A row whose answer is impossible at its extreme still pins the coefficients down.
    impossible = np.where(log_odds > 0, likelihood.with_trait, likelihood.without) == 0
    live = basis[~saturated | impossible]
    values, vectors = np.linalg.eigh(live.T @ live)
    free = vectors[:, values <= 1e-14 * max(values[-1], 1e-6)]
    return free if free.size else None


def _orthonormal(matrix: Floats, names: Sequence[str]) -> tuple[Floats, Floats]:
    if len(matrix) <= len(names):
        raise InvalidValueError(
            f"There are {counted(len(names), 'coefficient')} to estimate from only "
            f"{counted(len(matrix), 'complete row')}. Use fewer terms."
        )
    triangle = np.asarray(np.linalg.qr(matrix, mode="r"))
    lengths = np.linalg.norm(triangle, axis=0)
    if (lost := abs(np.diag(triangle)) <= _COLLINEAR * lengths).any():
        last = int(lost.argmax())
        if not lengths[last]:
            raise InvalidValueError(
                f"The term {names[last]!r} is 0 in every row that is used, so it is collinear with "
                "any other. Remove it, or merge the empty group with another."
            )
        mix = scipy.linalg.solve_triangular(triangle[:last, :last], triangle[:last, last])
        others = _named(names[:last], abs(mix) * lengths[:last] > 1e-7 * lengths[last])
        raise InvalidValueError(
            f"The terms are collinear: {names[last]!r} can be computed from {others}, so their "
            "effects cannot be told apart. Remove one of them."
        )
    to_terms = scipy.linalg.solve_triangular(triangle, np.eye(len(names)))
    return matrix @ to_terms, to_terms


def _at_boundary(likelihood: Likelihood, log_odds: Floats, terms: str) -> InvalidValueError:
    ends = " or ".join(map(str, np.unique(log_odds > 0).astype(int)))
    rows = counted(len(log_odds), "row")
    if likelihood.is_noiseless:
        cause = f"There is separation: the terms predict the answers of {rows} perfectly"
    else:
        cause = (
            f"The maximum is at the boundary (separation): in {rows} the yes rate is at or past "
            "the limit of what the design can produce"
        )
    return InvalidValueError(
        f"{cause}, so their fitted prevalence runs to {ends} and the coefficients of {terms} grow "
        "without limit. Remove terms or merge small groups; prevalence by group needs no fit."
    )


def _named(names: Sequence[str], flags: NDArray[np.bool_]) -> str:
    return listing(name for name, flag in zip(names, flags, strict=True) if flag)
