"""Firth's penalty, which is Jeffreys' prior, and intervals from the penalized likelihood."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import scipy

from deniable.analysis.likelihood import Likelihood, Ordered
from deniable.analysis.models.covariance import expected_information
from deniable.estimation.intervals import Floats

_NUDGE = 1e-4  # In standard errors, for the slope of the penalty.
_FARTHEST = 1e4  # In standard errors. A bound that is not found by then is infinite.


@dataclass(frozen=True)
class Penalized:
    likelihood: Likelihood
    weights: Floats

    def depth(self, place: Floats, origin: Floats, axes: Floats) -> tuple[float, Floats]:
        """Minus the penalized log-likelihood at `origin + axes @ place`, and its gradient."""
        likelihood, weights, position = self.likelihood, self.weights, origin + axes @ place
        penalty, root = self._penalty(position)
        if isinstance(likelihood, Ordered):  # A row's information then moves with its log odds.
            leverages = ((likelihood.matrix @ root) ** 2).sum(axis=1)
            rows = likelihood.slopes(position)[0][:, 0]
            for _, other in likelihood.alternatives(position):
                slope, tilt = np.squeeze(other.slopes(position), 2)
                rows -= leverages * np.exp(other.logs(position)) * slope**2 * (slope / 2 + tilt)
            slopes = weights * rows @ likelihood.matrix @ axes
        else:
            up, down = (
                np.array([self._penalty(position + step)[0] for step in nudge * axes.T])
                for nudge in (_NUDGE, -_NUDGE)
            )
            slopes = weights @ likelihood.derivatives(position, weights)[0] @ axes
            slopes += (up - down) / (2 * _NUDGE)
        return -float(weights @ likelihood.logs(position) + penalty), -slopes

    def _penalty(self, position: Floats) -> tuple[float, Floats]:
        """Half the log-determinant of the information, and a square root of its inverse."""
        information = expected_information(self.likelihood, position, self.weights)
        values, vectors = np.linalg.eigh(information)
        values = np.maximum(values, 1e-300)
        return float(np.log(values).sum() / 2), vectors / np.sqrt(values)


@dataclass(frozen=True)
class Profile:
    """One parameter's penalized likelihood, with the others at their best (Heinze and Schemper).

    Distances are from the estimate, in its standard errors.
    """

    penalized: Penalized
    peak: Floats
    axes: Floats  # Only the first moves the parameter.

    @classmethod
    def of(cls, penalized: Penalized, peak: Floats, covariance: Floats, row: Floats) -> "Profile":
        """For the parameter `row @ position`."""
        root = np.linalg.cholesky(covariance)
        axes = root @ scipy.linalg.qr((row @ root)[:, None])[0]
        return cls(penalized, peak, axes * np.sign(row @ axes[:, 0]))

    def deviate(self, distance: float) -> float:
        """The square root of the likelihood-ratio statistic."""
        depth, others = self.penalized.depth, np.zeros(len(self.peak) - 1)
        there = self.peak + distance * self.axes[:, 0], self.axes[:, 1:]
        if len(others):
            others = scipy.optimize.minimize(depth, others, there, jac=True, tol=1e-3).x
        drop = depth(others, *there)[0] - depth(0 * others, self.peak, there[1])[0]
        return float(np.sqrt(max(2 * drop, 0)))

    def bound(self, critical: float) -> float:
        """The distance at which `deviate` reaches this, on the side that its sign gives."""
        excess = cache(lambda distance: self.deviate(distance) - abs(critical))
        near, far = 0.0, critical
        while excess(far) < 0:
            near, far = far, 1.5 * far
            if abs(far) > _FARTHEST:
                return far * np.inf
        return float(scipy.optimize.brentq(excess, near, far, xtol=1e-4))
