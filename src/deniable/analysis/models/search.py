"""The search for a likelihood's maximum.

Seen through a design, a likelihood is not concave, and it levels off as a prevalence nears 0 or 1.
A general optimizer stops on that plateau and calls it a maximum, so this one tells the two apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from deniable.analysis.answers import Flags
from deniable.analysis.likelihood import Likelihood, Ordered
from deniable.analysis.models.covariance import expected_information
from deniable.analysis.models.penalty import Penalized
from deniable.device.errors import InvalidValueError, counted, listing
from deniable.estimation.intervals import Floats

_MOST_STEPS = 200
_TOLERANCE = 1e-8
_COLLINEAR = 1e-9  # The share of a term's length that earlier terms leave unexplained.
_FIRTH = ' For a finite estimate, use penalty="firth".'


@dataclass(frozen=True)
class Problem:
    """A likelihood on a basis in which the terms' scales and correlations do not matter."""

    likelihood: Likelihood
    weights: Floats
    starts: Sequence[Floats]
    to_terms: Floats  # From a position to the parameters.
    names: Sequence[str]
    lengths: Floats  # Of each parameter's term.
    allows_penalty: bool


@dataclass(frozen=True)
class Maximum:
    likelihood: Likelihood
    position: Floats
    steps: int
    is_local: bool = False  # The likelihood was seen to be higher still, toward the boundary.


@dataclass(frozen=True)
class _Climb:
    """Where one search ended: at a peak, on the plateau, or neither."""

    likelihood: Likelihood
    position: Floats
    height: float
    steps: int
    is_peak: bool = False
    free: Floats | None = None  # On the plateau, the directions that nothing pins down.


def maximize(problem: Problem) -> Maximum:
    climbs = [_climb(problem.likelihood, problem.weights, start) for start in problem.starts]
    first = climbs[0]
    peaks = [each for each in climbs if each.is_peak and each.height >= first.height]
    if peaks:
        best = max(peaks, key=lambda each: each.height)
        is_local = any(each.height > best.height + 1e-3 for each in climbs)
        return Maximum(best.likelihood, best.position, best.steps, is_local)
    offer = _FIRTH * problem.allows_penalty
    if first.free is not None:
        raise InvalidValueError(_at_boundary(problem, first.position, first.free) + offer)
    raise InvalidValueError(_no_maximum(first.steps) + offer)


def maximize_penalized(problem: Problem) -> Maximum:
    """With Jeffreys' prior, which falls away where the plateau was, so any optimizer will do."""
    likelihood, weights, origin = problem.likelihood, problem.weights, problem.starts[0]
    values, vectors = np.linalg.eigh(expected_information(likelihood, origin, weights))
    scale, depth = vectors / np.sqrt(values), Penalized(likelihood, weights).depth
    # Each search is slow, so the others start only from the plain likelihood's peaks.
    climbs = [_climb(likelihood, weights, start) for start in problem.starts[1:]]
    peaks = {round(each.height, 3): each.position for each in climbs if each.is_peak}
    options = {"gtol": 1e-6, "maxiter": _MOST_STEPS}
    ends = [
        scipy.optimize.minimize(
            depth, np.linalg.solve(scale, start), (0, scale), jac=True, options=options
        )
        for start in (origin, *peaks.values())
    ]
    if not (found := [end for end in ends if abs(end.jac).max() < 1e-3]):
        raise InvalidValueError(_no_maximum(ends[0].nit))
    best = min(found, key=lambda end: end.fun)
    return Maximum(likelihood, scale @ best.x, best.nit)


def _climb(likelihood: Likelihood, weights: Floats, position: Floats) -> _Climb:
    """Newton's method, with steps kept short and uphill."""
    likelihood = likelihood.near(position)
    height = float(weights @ likelihood.logs(position))
    for count in range(1, _MOST_STEPS + 1):
        scores, information = likelihood.derivatives(position, weights)
        values, vectors = np.linalg.eigh(information)
        # Where the surface curves upward, the size of the curvature still gives a step uphill.
        sizes = np.maximum(abs(values), max(1e-15 * abs(values).max(), 1e-100))
        step = vectors @ (weights @ scores @ vectors / sizes)
        reach = likelihood.reach(position, step)
        if reach < _TOLERANCE:
            return _Climb(likelihood, position + step, height, count, bool(values[0] > 0))
        length = 1 / max(reach, 1)
        while length * reach > _TOLERANCE / 2:
            reached = float(weights @ likelihood.logs(position + length * step))
            if reached >= height - 1e-13 * abs(height):
                break
            length /= 2
        else:
            return _Climb(likelihood, position, height, count)
        position, height = position + length * step, reached
        if (adapted := likelihood.near(position)) is not likelihood:
            likelihood, height = adapted, float(weights @ adapted.logs(position))
        if (free := _free_directions(likelihood, position, len(weights))).size:
            return _Climb(likelihood, position, height, count, free=free)
    return _Climb(likelihood, position, height, _MOST_STEPS)


def _free_directions(likelihood: Likelihood, position: Floats, units: int) -> Floats:
    """The directions that move only rows which are already at 0 or 1."""
    if not likelihood.is_saturated(position):
        return np.empty(0)
    values, vectors = np.linalg.eigh(likelihood.pinned(position, np.ones(units, bool)))
    return vectors[:, values <= 1e-14 * max(values[-1], 1e-6)]


def orthonormal(matrix: Floats, names: Sequence[str]) -> Floats:
    """What the matrix is multiplied by to have orthonormal columns."""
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
    return scipy.linalg.solve_triangular(triangle, np.eye(len(names)))


def _no_maximum(steps: int) -> str:
    return (
        f"The fit did not converge in {counted(steps, 'step')}: the likelihood has no clear "
        "maximum, because the answers hold too little information for these terms. "
        "Use fewer terms, or merge small groups."
    )


def _at_boundary(problem: Problem, position: Floats, free: Floats) -> str:
    likelihood, moves = problem.likelihood, abs(problem.to_terms @ free).max(1) * problem.lengths
    cause = "The maximum is at the boundary (separation): some fitted chances run to 0 or 1"
    if isinstance(likelihood, Ordered) and not likelihood.cuts.any():
        log_odds = (likelihood.matrix @ position)[abs(likelihood.matrix @ free).max(axis=1) > 1e-7]
        ends = " or ".join(map(str, np.unique(log_odds > 0).astype(int)))
        rows = counted(len(log_odds), "row")
        if np.all(abs(np.diff(likelihood.chances)) == 1):
            cause = f"There is separation: the terms predict the answers of {rows} perfectly"
        else:
            cause = (
                f"The maximum is at the boundary (separation): in {rows} the yes rate is at or "
                "past the limit of what the design can produce"
            )
        cause += f", so their fitted prevalence runs to {ends}"
    terms = _named(problem.names, moves > 1e-5 * moves.max())
    return (
        f"{cause} and the coefficients of {terms} grow without limit. Remove terms or merge small "
        "groups; prevalence by group needs no fit."
    )


def _named(names: Sequence[str], flags: Flags) -> str:
    return listing(name for name, flag in zip(names, flags, strict=True) if flag)
