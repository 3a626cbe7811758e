"""The error of `Numeric` beside published mechanisms, and its speed.

    DENIABLE_SHARED=FOLDER python benchmarks/means.py

FOLDER holds data/adult.data. The square wave with smoothed EM is that of Li et al. (2020).
"""

import math
import os
import sys
import time
from pathlib import Path

import numpy as np
from timing import best_time, verdict

import deniable as dn

# Worst-case variance on [-1, 1]: the hybrid mechanism, and a linear program's 21 by 61 table.
REFERENCE = {1: (4.289, 3.995), 2: (1.042, 0.868), 4: (0.219, 0.130)}
COLUMNS = {"age": (0, 17, 90), "hours": (12, 1, 99)}
RUNS = 60
BUCKETS = 256
LEVELS = (np.arange(2000) + 0.5) / 2000


def variances():
    for epsilon, (hybrid, program) in REFERENCE.items():
        start = time.process_time()
        channel = dn.Numeric(-1, 1, epsilon=epsilon).kernel.channel
        seconds = time.process_time() - start
        answers = np.linspace(-1, 1, 4001)
        worst = (channel.laws_at(answers) @ channel.values**2 - answers**2).max()
        print(
            f"epsilon {epsilon}: worst variance {worst:.4f} (hybrid {hybrid}, linear program "
            f"{program}), built in {seconds:.2f} s; ratio {worst / program:.3f}, target 1.02: "
            f"{verdict(worst <= 1.02 * program)}"
        )


def square_wave(answers, epsilon, generator):
    """The histogram of answers in [0, 1], from their square wave reports by smoothed EM."""
    power = math.exp(epsilon)
    half = (epsilon * power - power + 1) / (2 * power * (power - 1 - epsilon))
    floor = 1 / (2 * half * power + 1)
    places, coins = generator.random((2, len(answers)))
    outside = places - half + 2 * half * (places > answers)
    reports = np.where(coins < floor, outside, answers + half * (2 * places - 1))
    edges = np.linspace(-half, 1 + half, BUCKETS + 1)
    centres = (np.arange(BUCKETS)[:, None] + 0.5) / BUCKETS
    overlap = np.minimum(edges[1:], centres + half) - np.maximum(edges[:-1], centres - half)
    laws = floor * (np.diff(edges) + (power - 1) * np.maximum(overlap, 0))
    counts = np.histogram(reports, edges)[0]
    masses, previous = np.full(BUCKETS, 1 / BUCKETS), -math.inf
    for _ in range(10_000):
        chances = masses @ laws
        if abs((likelihood := counts @ np.log(chances)) - previous) < 1e-3:
            break
        previous, masses = likelihood, masses * (laws @ (counts / chances))
        masses = np.convolve([masses[0], *masses, masses[-1]], [1, 2, 1], "valid")
        masses /= masses.sum()
    return masses


def wasserstein(masses, quantiles):
    """The mean distance between matching quantiles, for masses in equal buckets of [0, 1]."""
    fitted = np.interp(LEVELS, np.cumsum([0, *masses]), np.linspace(0, 1, BUCKETS + 1))
    return np.abs(fitted - quantiles).mean()


def distributions(path):
    generator = np.random.default_rng(0)
    for name, (column, low, high) in COLUMNS.items():
        answers = np.loadtxt(path, delimiter=",", usecols=column)
        scaled = (answers - low) / (high - low)
        truth = np.quantile(scaled, LEVELS, method="inverted_cdf")
        for epsilon in (0.5, 1, 2, 4):
            mechanism = dn.Numeric(low, high, epsilon=epsilon, target="distribution")
            errors = []
            for seed in range(RUNS):
                reports = mechanism.randomize(answers, insecure_seed=seed)
                ours = mechanism.aggregate(reports).estimate().histogram(BUCKETS).shares
                theirs = square_wave(scaled, epsilon, generator)
                errors.append([(high - low) * wasserstein(fit, truth) for fit in (ours, theirs)])
            (ours, theirs), spread = np.mean(errors, 0), np.std(errors, 0) / math.sqrt(RUNS)
            print(
                f"{name}, epsilon {epsilon}: Wasserstein error {ours:.3f} ± {spread[0]:.3f}, "
                f"square wave {theirs:.3f} ± {spread[1]:.3f}; ratio {ours / theirs:.2f}, "
                f"target 1: {verdict(ours <= theirs)}"
            )


def scales():
    """Lognormal incomes. Each figure is the relative root mean squared error over the runs."""
    incomes = np.random.default_rng(0).lognormal(math.log(35_000), 0.8, 10_000).clip(1e3, 1e6)
    averages = {"linear": incomes.mean(), "log": math.exp(np.log(incomes).mean())}
    for scale, average in averages.items():
        mechanism, errors = dn.Numeric(1e3, 1e6, epsilon=2, scale=scale), []
        for seed in range(RUNS):
            found = mechanism.aggregate(mechanism.randomize(incomes, insecure_seed=seed)).estimate()
            value = found.geometric_mean if scale == "log" else found.mean
            errors.append([value / average - 1, found.quantile(0.5) / np.median(incomes) - 1])
        of_average, of_median = np.sqrt(np.mean(np.square(errors), axis=0))
        print(f"incomes, {scale} scale: its mean errs {of_average:.1%}, the median {of_median:.1%}")


def speed():
    mechanism, answers = dn.Numeric(0, 1, epsilon=2), np.random.default_rng(0).random(2_000_000)
    seconds = best_time(lambda: mechanism.aggregate(mechanism.randomize(answers)).estimate().low)
    print(f"distinct floats to a mean and its interval: {2 / seconds:.1f} million a second")


if __name__ == "__main__":
    variances()
    scales()
    speed()
    if "DENIABLE_SHARED" not in os.environ:
        sys.exit("For the distributions, set DENIABLE_SHARED to the folder with data/adult.data.")
    distributions(Path(os.environ["DENIABLE_SHARED"], "data", "adult.data"))
