"""How often the 95% intervals of results cover the truth: interval_coverage.py [TYPE ...]

Every type is tried over a grid of n and epsilon, on heaped and on smooth answers. A case is run
until its worst interval is clearly above the target, or for as many runs as its type can afford.
Tallies are drawn straight from their law where that is simple. It takes over an hour.
"""

import itertools
import sys

import numpy as np
from scipy import stats
from timing import verdict

import deniable as dn

TARGET = 0.94
SIZES = (1, 5, 20, 200, 10_000, 1_000_000)
EPSILONS = (0.1, 1, 4, 8, 15)
SHARES = {"heaped": np.array([1.0, 0, 0, 0]), "smooth": np.array([0.5, 0.3, 0.19, 0.01])}
GRID = np.linspace(0, 100, 1001)
NUMBERS = {
    "heaped": np.bincount([0, 200, 400, 500, 1000], [0.05, 0.1, 0.65, 0.19, 0.01]),
    "smooth": stats.beta.pdf(GRID / 100, 2, 4) / stats.beta.pdf(GRID / 100, 2, 4).sum(),
}
random = np.random.default_rng(0)


def covers(estimate, truth):
    return (estimate.low <= truth) & (truth <= estimate.high)


def estimate_of(mechanism, n, counts):
    return dn.Tally(mechanism, n=n, counts=counts).estimate()


def rates(mechanism, shares):
    return float(mechanism.q) + float(mechanism.p - mechanism.q) * shares


def yes_no(n, epsilon, shape):
    mechanism, share = dn.RandomizedResponse(epsilon=epsilon), SHARES[shape][1]
    while True:
        yes = random.binomial(n, rates(mechanism, share))
        yield covers(estimate_of(mechanism, n, [n - yes, yes]), np.array([1 - share, share]))


def category(n, epsilon, shape):
    """One category's count is binomial under every mechanism, so one stands for them all."""
    mechanism, shares = dn.UnaryEncoding(4, epsilon=epsilon), SHARES[shape]
    while True:
        counts = random.binomial(n, rates(mechanism, shares))
        yield covers(estimate_of(mechanism, n, counts), shares)


def tick_all(n, epsilon, shape):
    mechanism, shares = dn.TickAll(list("abcd"), epsilon=epsilon), SHARES[shape]
    asked = [row for row in itertools.product((0, 1), repeat=4) if sum(row) == mechanism.asked]
    while True:
        trials = random.multinomial(n, [1 / len(asked)] * len(asked)) @ asked
        counts = [*random.binomial(trials, rates(mechanism, shares)), *trials]
        yield covers(estimate_of(mechanism, n, counts), shares)


def number_estimates(n, epsilon, shape, skipped, **options):
    mechanism = dn.Numeric(0, 100, epsilon=epsilon, **options)
    channel = mechanism.kernel.channel
    law = NUMBERS[shape] @ channel.laws_at(channel.scaled(GRID))
    law = (1 - skipped) * law + skipped * channel.absent if skipped else law
    while True:
        yield estimate_of(mechanism, n, random.multinomial(n, law))


def mean(n, epsilon, shape):
    for estimate in number_estimates(n, epsilon, shape, 0):
        yield [covers(estimate, NUMBERS[shape] @ GRID)]


def mean_with_skips(n, epsilon, shape):
    for estimate in number_estimates(n, epsilon, shape, 0.3, target="distribution", missing="No"):
        yield [covers(estimate, NUMBERS[shape] @ GRID), covers(estimate.missing, 0.3)]


def shape_covered(estimate, masses):
    """Each bin by its interval and by 1.96 standard errors, then the quartiles."""
    bins = estimate.histogram()
    truth = np.histogram(GRID, len(bins), weights=masses)[0].clip(0, 1)
    within_errors = np.abs(bins.shares - truth) <= 1.96 * bins.standard_errors
    levels = (0.25, 0.5, 0.75)
    low, high = np.transpose([estimate.quantile_interval(level) for level in levels])
    quartiles = GRID[masses.cumsum().searchsorted(levels)]
    return [*covers(bins, truth), *within_errors, *((low <= quartiles) & (quartiles <= high))]


def bins(n, epsilon, shape):
    for estimate in number_estimates(n, epsilon, shape, 0):
        yield shape_covered(estimate, NUMBERS[shape])


def bins_with_skips(n, epsilon, shape):
    for estimate in number_estimates(n, epsilon, shape, 0.3, target="distribution", missing="No"):
        yield shape_covered(estimate, NUMBERS[shape])


def text(n, epsilon, shape):
    """Tallies are slow, so each counts as 20 runs: a candidate and a row of `top` in each."""
    mechanism = dn.Strings(epsilon=epsilon, max_length=4)
    words = np.array([f"{word:x}" for word in random.permutation(1 << 16)[:2000]], object)
    shares = 1 / np.arange(1, 2001) if shape == "smooth" else np.eye(1, 2000)[0]
    truth = dict(zip(words, shares / shares.sum(), strict=True))
    candidates = words[: 20 if shape == "smooth" else 2]
    while True:
        answers = random.choice(words, n, p=list(truth.values()))
        seed = int(random.integers(1 << 62))
        tally = mechanism.aggregate(mechanism.randomize(answers, insecure_seed=seed))
        hits = np.full((20, 2), np.nan)
        for column, estimate in enumerate((tally.estimate(candidates=candidates), tally.top())):
            hits[: len(estimate), column] = [covers(x, truth.get(x.category, 0)) for x in estimate]
        yield from hits


def least_coverage(runs, step, most):
    """Of the intervals that at least 20 runs showed. NaN stands for one that was not shown."""
    hits = []
    while True:
        hits += itertools.islice(runs, step)
        shown = (~np.isnan(np.array(hits, float))).sum(axis=0)
        covered = np.nansum(hits, axis=0)[shown >= 20]
        shown = shown[shown >= 20]
        if len(hits) >= most or stats.binom.sf(covered - 1, shown, TARGET).max() < 0.01:
            return (covered / shown).min(), len(hits)


MOST_RUNS = {yes_no: 20_000, category: 20_000, tick_all: 20_000, mean: 6000, mean_with_skips: 6000}
MOST_RUNS |= {bins: 1000, bins_with_skips: 1000, text: 10_000}

if __name__ == "__main__":
    for kind, most in MOST_RUNS.items():
        if sys.argv[1:] and kind.__name__ not in sys.argv[1:]:
            continue
        cases = {
            case: least_coverage(kind(*case), 600 if kind is text else 100, most)
            for case in itertools.product(SIZES, EPSILONS, SHARES)
        }
        worst = min(cases, key=cases.get)
        coverage, runs = cases[worst]
        print(
            f"{kind.__name__}: at least {coverage:.1%} ({verdict(coverage >= TARGET)}), at n,",
            f"epsilon and shape {worst}, in {runs:,} runs",
            flush=True,
        )
