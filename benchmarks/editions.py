"""How often pooled intervals and intervals for a difference cover: `python benchmarks/editions.py`.

Each setting has two to six sets of 1 to 2,000 people, with their own epsilon and share. One run is
one category of an estimate, so that all of a setting's runs are worked out at once.
"""

import numpy as np

from deniable.estimation.base import Basis
from deniable.estimation.estimate import Estimate
from deniable.estimation.evidence import SupportCounts
from deniable.estimation.mixing import mixed
from deniable.results.comparing import difference

SETTINGS, RUNS = 500, 4000
rng = np.random.default_rng(2)


def estimate(n, share, epsilon):
    p = 1 / (1 + np.exp(-epsilon))
    yes = rng.binomial(n, 1 - p + (2 * p - 1) * share, RUNS)
    basis = Basis(n, epsilon, "randomized-response")
    return Estimate(basis, range(RUNS), SupportCounts(yes, n, p, 1 - p))


def coverage():
    sets = rng.choice([2, 2, 3, 6])
    sizes = rng.choice([1, 3, 10, 30, 200, 2000][: rng.integers(2, 7)], sets).tolist()
    shares = rng.choice([0, 0.005, 0.05, 0.3, 0.9][: rng.integers(2, 6)], sets)
    parts = list(map(estimate, sizes, shares, rng.choice([0.5, 1, 2, 4, 8], sets)))
    pooled, truth = mixed(parts), np.average(shares, weights=sizes)
    rows, change = difference(*parts[:2], 0.95)["differences"], shares[1] - shares[0]
    return (
        np.mean((pooled.low <= truth) & (truth <= pooled.high)),
        np.mean([row["low"] <= change <= row["high"] for row in rows]),
    )


if __name__ == "__main__":
    found = np.array([coverage() for _ in range(SETTINGS)]).T
    for name, rates in zip(("pooled", "difference"), found, strict=True):
        print(f"{name}: least {rates.min():.1%}, median {np.median(rates):.1%}")
