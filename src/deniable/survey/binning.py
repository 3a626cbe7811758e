"""Many numbers at once, as the codes of their bins."""

import numpy as np
from numpy.typing import NDArray

from deniable.bulk.columns import Column
from deniable.bulk.encoders import CategoryEncoder
from deniable.device.domains.bins import Binned


class BinsEncoder(CategoryEncoder):
    domain: Binned

    def trimmed(self, answers: Column) -> NDArray[np.bool_] | None:
        values, indices = answers.dictionary()
        low, high = self.domain.numbers.low, self.domain.numbers.high
        outside = [not (x is None or isinstance(x, str) or low <= x <= high) for x in values]
        return np.array(outside, bool).take(indices)
