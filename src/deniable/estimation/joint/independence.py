"""The test that a table's questions are independent."""

from functools import reduce

import numpy as np

from deniable.estimation.consistent import consistent_shares
from deniable.estimation.intervals import Floats
from deniable.estimation.joint.pooling import Names, Pooled, margin
from deniable.estimation.significance import Significance

_MOST_SWEEPS = 200


def independence(pooled: Pooled, names: Names) -> Significance:
    """Minimum chi-square: how far the reports are from the nearest product of margins.

    It takes the one table that says most about these questions, whose errors are then simple.
    Where cells expect few reports, the statistic varies more than a chi-square does, so it is
    referred to a scaled one with that variance.
    """
    from scipy import special

    table = max(pooled.holders(names), key=lambda table: table.precision)
    shares = margin(table.shares, table.names, names)
    margins = [consistent_shares(margin(shares, names, (name,)), "projection") for name in names]
    noise = table.noise * table.shares.size / shares.size
    variances = (noise + table.slope * outer(margins)) / table.n
    statistic = _least_distance(shares, names, margins, 1 / variances)
    df = shares.size - 1 - sum(size - 1 for size in shares.shape)
    # One report moves a share by about slope / n, so this is 1 over the reports that it expects.
    lumps = np.minimum((table.slope / table.n) ** 2 / variances, table.n)
    excess = max(lumps.sum() - shares.size**2 / table.n, 0) * df / shares.size
    scale = 1 + excess / (2 * df)
    return Significance(statistic, df, None, float(special.chdtrc(df / scale, statistic / scale)))


def outer(margins: list[Floats]) -> Floats:
    return reduce(np.multiply.outer, margins)


def _least_distance(shares: Floats, names: Names, margins: list[Floats], weights: Floats) -> float:
    """By fitting one margin at a time, each summing to 1."""
    least = np.inf
    for _ in range(_MOST_SWEEPS):
        for axis, name in enumerate(names):
            others = outer([np.ones(1) if at == axis else x for at, x in enumerate(margins)])
            firmness = margin(weights * others**2, names, (name,))
            free = margin(weights * others * shares, names, (name,)) / firmness
            margins[axis] = free + (1 - free.sum()) / firmness / np.sum(1 / firmness)
        distance = float(np.sum(weights * (shares - outer(margins)) ** 2))
        if distance > least - 1e-6:
            break
        least = distance
    return distance
