"""A design's matrix in bulk. Its reports are read and counted as randomized response's are."""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deniable.bulk import bits
from deniable.bulk.bits import Rows
from deniable.bulk.kernels.randomized_response import RandomizedResponseKernel
from deniable.bulk.randomness import RandomSource
from deniable.bulk.sampling import bernoulli


class MatrixKernel(RandomizedResponseKernel):
    law: Any  # A `Matrix`.

    def sample(self, prepared: NDArray[Any], source: RandomSource) -> Rows:
        """Each report in turn takes its part of the people whom no earlier one took."""
        codes = np.zeros(len(prepared), np.uint8)
        for code, row in enumerate(self.law.rows):
            waiting, rest = np.flatnonzero(prepared == code), Fraction(1)
            for report, chance in enumerate(row):
                codes[waiting] = report
                if chance == rest or not len(waiting):
                    break
                waiting = waiting[~bernoulli(source, chance / rest, len(waiting))]
                rest -= chance
        return bits.integers_to_rows(codes, self.law.width)

    def log_likelihood(self, data: Rows, answer: Any) -> NDArray[np.float64]:
        row = np.array(self.law.rows[self.law.domain.code(answer)], float)
        with np.errstate(divide="ignore"):
            return np.log(row)[bits.rows_to_integers(data)]
