"""The distribution of a number that best explains its reports, among those that are plausible.

How smooth a distribution is differs too much for one setting: ages change gently, while half of
all working weeks are exactly 40 hours. So the log-density gets several Gaussian priors, from
gentle to spiky, and the fits are averaged by how well each predicts the reports.
"""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from deniable.bulk.channel import Channel
from deniable.estimation.intervals import Floats

CELLS = 128
_EDGES = np.linspace(-1, 1, CELLS + 1)
_MOST_STEPS = 100


class _Prior(NamedTuple):
    log_weight: float
    variance: float  # Of the smooth part of the log-density.
    reach: float  # The part of the range over which it stays alike.
    spikes: float = 0  # The variance that each cell has of its own.
    ends: float = 0  # And that of the two end cells, where zeros and clipped answers pile up.


_PRIORS = (
    _Prior(2, 4, 1.6),
    _Prior(2, 9, 1.2),
    _Prior(1, 9, 0.6),
    _Prior(0, 4, 0.2),
    _Prior(0, 4, 0.07),
    _Prior(-1, 9, 0.6, ends=16),
    _Prior(-1, 6, 0.8, spikes=1),
    _Prior(-1, 6, 0.8, spikes=4),
)


class SmoothFit:
    """On the scale of [-1, 1], among those who answered. It is biased where answers heap."""

    def __init__(self, channel: Channel, counts: Floats) -> None:
        laws = _cell_laws(channel)
        fits, evidence = zip(*(_fit(prior, laws, counts) for prior in _PRIORS), strict=True)
        masses = np.exp(np.array(evidence) - max(evidence)) @ np.array(fits)
        below = np.cumsum([0, *masses[:CELLS]])
        self._below = below / below[-1]

    def shares(self, edges: Floats) -> Floats:
        """Between each edge and the next."""
        return np.diff(np.interp(edges, _EDGES, self._below))

    def quantile(self, level: float) -> float:
        return float(np.interp(level, self._below, _EDGES))


@lru_cache(16)
def _cell_laws(channel: Channel) -> Floats:
    """The law of a report for answers spread evenly over each cell, then for any missing one."""
    places = (np.arange(8 * CELLS) + 0.5) / (4 * CELLS) - 1
    return channel.with_absent(channel.laws_at(places).reshape(CELLS, 8, -1).mean(axis=1))


@cache
def _basis(prior: _Prior, size: int) -> Floats:
    """A square root of the prior's covariance (Matern 3/2), without its negligible directions."""
    places = np.arange(CELLS) / CELLS
    distances = np.abs(places[:, None] - places) * math.sqrt(3) / prior.reach
    covariance = 16 * np.eye(size)
    covariance[:CELLS, :CELLS] = prior.variance * (1 + distances) * np.exp(-distances)
    covariance[range(CELLS), range(CELLS)] += prior.spikes
    covariance[[0, CELLS - 1], [0, CELLS - 1]] += prior.ends
    variances, directions = np.linalg.eigh(covariance)
    return directions[:, variances > 1e-4] * np.sqrt(variances[variances > 1e-4])


def _fit(prior: _Prior, laws: Floats, counts: Floats) -> tuple[Floats, float]:
    """The posterior's mode by Fisher scoring, and the log of its weight by Laplace's method."""
    basis, n = _basis(prior, len(laws)), counts.sum()
    offsets = np.where(np.arange(len(laws)) < CELLS, 0, math.log(CELLS / 4))

    def evaluate(point: Floats) -> tuple[float, Floats]:
        logs = basis @ point + offsets
        masses = np.exp(np.maximum(logs - logs.max(), -60))
        masses /= masses.sum()
        return float(counts @ np.log(masses @ laws) - point @ point / 2), masses

    point = np.zeros(basis.shape[1])
    height, masses = evaluate(point)
    for _ in range(_MOST_STEPS):
        chances = masses @ laws
        moves = laws.T @ (masses[:, None] * (basis - masses @ basis))
        curvature = n * moves.T @ (moves / chances[:, None])
        # The ridge keeps the prior's part from being rounded away when n is enormous.
        curvature += (1 + 1e-13 * curvature.max()) * np.eye(len(point))
        step = np.linalg.solve(curvature, moves.T @ (counts / chances) - point)
        step /= max(1, np.abs(basis @ step).max() / 4)  # Far off, the quadratic is a poor guide.
        while (found := evaluate(point + step))[0] < height and np.abs(step).max() > 1e-6:
            step /= 2
        if found[0] < height + 1e-3:
            break
        point, (height, masses) = point + step, found
    root = np.linalg.cholesky(curvature)
    return masses, prior.log_weight + height - np.log(np.diag(root)).sum()
