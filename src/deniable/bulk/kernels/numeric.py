"""A bounded number in bulk."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deniable.bulk import bits
from deniable.bulk.bits import Rows
from deniable.bulk.channel import Channel
from deniable.bulk.kernels.base import Kernel, impossible_report
from deniable.bulk.randomness import RandomSource
from deniable.bulk.sampling import bernoulli, select, uniform, uniform_below
from deniable.bulk.scales import ends_on_scale, on_scale
from deniable.device.errors import InvalidValueError
from deniable.device.laws.numeric import Numeric


class NumericKernel(Kernel[Numeric]):
    per_report = 1

    @property
    def tally_size(self) -> int:
        return self.law.outputs

    @cached_property
    def _levels(self) -> NDArray[np.int64]:
        return np.array(self.law.levels, np.int64)

    def _goals(self, answers: NDArray[np.float64]) -> NDArray[np.int64]:
        last, (low, high) = self._levels[-1], ends_on_scale(self.law.domain)
        positions = (on_scale(self.law.domain, answers) - low) / (high - low)
        # Clamped, so that the window lies among the points however `log` rounds.
        return (positions.clip(0, 1) * (2.0 * last) + 0.5).astype(np.int64) - last

    def _starts(self, answers: NDArray[np.float64], source: RandomSource) -> NDArray[np.intp]:
        """Where each window starts: one of the two positions around the goal."""
        levels, absent = self._levels, np.isnan(answers)
        goals = self._goals(np.where(absent, self.law.domain.low, answers))
        starts = levels[1:-1].searchsorted(goals, "right")
        starts += uniform_below(source, np.diff(levels)[starts]) < goals - levels[starts]
        starts[absent] = len(self.law.scores)
        return starts

    def sample(self, prepared: NDArray[Any], source: RandomSource) -> Rows:
        count, points, window = len(prepared), self.law.points, self.law.window
        starts = self._starts(prepared, source).astype(np.uint16)
        inside = uniform(source, window, count) + starts
        outside = uniform(source, points - window, count).astype(np.uint16)
        outside += (outside >= starts) * np.uint16(window)
        drawn = select(bernoulli(source, self.law.p, count), inside, outside)
        return bits.integers_to_rows(np.minimum(drawn, len(self.law.scores)), self.law.width)

    def possible(self, data: Rows) -> NDArray[np.bool_]:
        return bits.rows_to_integers(data) <= self.tally_size - 1

    def count(self, data: Rows) -> NDArray[np.int64]:
        return bits.histogram(bits.rows_to_integers(data), self.tally_size)

    @cached_property
    def channel(self) -> Channel:
        outputs, window, last = len(self.law.scores), self.law.window, int(self._levels[-1])
        inside, outside = self.law.p / window, (1 - self.law.p) / (self.law.points - window)
        offsets = np.arange(outputs) - np.arange(len(self._levels))[:, None]
        laws = np.where((offsets >= 0) & (offsets < window), float(inside), float(outside))
        values = np.array(self.law.scores) / float((inside - outside) * last)
        answered, absent = np.ones(outputs), None
        if self.law.apart:
            stray = outside * window  # The chance that an answer is reported as missing.
            laws = np.column_stack([laws, np.full(len(laws), float(stray))])
            absent = np.append(np.full(outputs, float(outside)), float(self.law.p))
            values = np.append(values, 0)
            answered = np.append(answered * float(self.law.p), float(self.law.p - 1))
            answered /= float(self.law.p - stray)
        knots = self._levels / last
        low, high = ends_on_scale(self.law.domain)
        return Channel(low, high, self.law.target, knots, laws, values, answered, absent)

    @cached_property
    def _decoded(self) -> NDArray[np.float64]:
        values = self.channel.unscaled(self.channel.values)
        values[len(self.law.scores) :] = math.nan
        return values

    def decode(self, data: Rows) -> NDArray[Any]:
        return self._decoded[bits.rows_to_integers(data)]

    def undecode(self, values: Any) -> Rows:
        given, known = given_numbers(values), self._decoded[: len(self.law.scores)]
        outputs = ((known[1:] + known[:-1]) / 2).searchsorted(given)
        # Text files round numbers, so a near match will do.
        matched = np.abs(given - known[outputs]) <= 1e-6 * (known[-1] - known[0])
        if self.law.apart:
            outputs[np.isnan(given)] = len(known)
            matched |= np.isnan(given)
        if not matched.all():
            raise impossible_report(matched.argmin())
        return bits.integers_to_rows(outputs, self.law.width)

    def log_likelihood(self, data: Rows, answer: Any) -> NDArray[np.float64]:
        channel, value = self.channel, np.array([self.law.domain.code(answer)])
        law = channel.absent
        if law is None or not np.isnan(value[0]):
            law = channel.laws_at(self._goals(value) / self._levels[-1])[0]
        return np.log(law)[bits.rows_to_integers(data)]


def given_numbers(values: Any) -> NDArray[np.float64]:
    """Decoded reports that are not trusted."""
    try:
        given = np.atleast_1d(np.asarray(values, np.float64))
    except (TypeError, ValueError, OverflowError):
        given = np.empty((0, 0))
    if given.ndim != 1:
        raise InvalidValueError("The reports must be a list of numbers, as decode gives them.")
    return given
