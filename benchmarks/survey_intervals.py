"""How often the 95% intervals of `dn.analysis` cover the truth.

With no argument it runs everything. Otherwise name parts: regression, figures, million, or
keys of `KINDS`.
"""

import itertools
import sys
import warnings
from functools import partial

import numpy as np
from scipy.special import expit
from timing import verdict

import deniable as dn
from deniable.bulk.columns import Column

SURVEYS, VILLAGES, SIZE = 1000, 60, 25
TRUTH = np.array([-0.5, 0.8])
DESIGN = dn.designs.forced_response(truth="2/3", yes="1/6", no="1/6")
# Two standard errors of the simulation below 95%.
TARGET = 0.95 - 2 * np.sqrt(0.95 * 0.05 / SURVEYS)


def survey(generator, weighted, clustered):
    """x is -1 or 1, half and half. Weights undo a sample that favours people with the trait."""
    village = np.arange(VILLAGES * SIZE) // SIZE
    n = len(village)
    x = generator.choice([-1, 1], n)[village if clustered else np.arange(n)]
    # Neighbours often share one draw, which leaves each person's own chance as it is.
    shares_draw = clustered & (generator.random(n) < 0.5)
    draws = np.where(shares_draw, generator.random(VILLAGES)[village], generator.random(n))
    trait = draws < expit(TRUTH[0] + TRUTH[1] * x)
    chance = np.where(trait | (not weighted), 1.0, 0.6)
    said = generator.random(n) < np.where(trait, float(DESIGN.p), float(DESIGN.q))
    table = {"said": said, "x": x, "weights": 1 / chance, "clusters": village}
    kept = generator.random(n) < chance
    return {name: values[kept] for name, values in table.items()}


def hits(table, options):
    low, high = expit(TRUTH[0] + TRUTH[1] * np.array([-1, 1]))
    row = dn.analysis.prevalence(table, "said", DESIGN, **options)[True]
    fit = dn.analysis.logit("said ~ x", table, DESIGN, **options)
    intervals = [(row.low, row.high), *fit.conf_int().to_numpy()]
    intervals.append(fit.get_prediction({"x": 1}).conf_int()[0])
    truths = [(low + high) / 2, *TRUTH, high]
    return [start <= truth <= end for (start, end), truth in zip(intervals, truths, strict=True)]


def regression(generator):
    for features in ([], ["weights"], ["weights", "clusters"]):
        options = {name: name for name in features}
        tables = (
            survey(generator, "weights" in options, "clusters" in options) for _ in range(SURVEYS)
        )
        rates = np.mean([hits(table, options) for table in tables], axis=0)
        names = ("prevalence", "intercept", "slope", "prediction")
        print(
            f"{' and '.join(features) or 'simple sample'}: "
            + ", ".join(f"{name} {rate:.1%}" for name, rate in zip(names, rates, strict=True))
            + f" (target {TARGET:.1%}, {verdict(rates.min() >= TARGET)})"
        )


# Correlations, means and shares among those who answered, whose intervals are approximate.

RUNS = 2000
SCALE = dn.designs.forced_categories({1: 0.1, 2: 0.1, 3: 0.05, 4: 0.05})
MOOD = dn.UnaryEncoding(["low", "fine", "high"], epsilon=2, missing="No answer")
HOURS = dn.Numeric(0, 80, epsilon=2, missing="No answer")


def population(generator, size=400_000):
    """Answers that go together, and depend on the village. Skipping depends on the group."""
    village = np.arange(size) // SIZE
    level = 0.5 * generator.normal(size=size // SIZE)[village] + generator.normal(size=size)
    x, group = level + generator.normal(size=size), generator.integers(0, 2, size)
    skips = generator.random(size) < 0.1 + 0.2 * group
    mood = np.digitize(level + 0.3 * group, [-0.5, 1])
    hours = (38 + 8 * x + 3 * group).clip(0, 80)
    return {
        "trait": level > 0.5,
        "x": x,
        "scale": np.digitize(x, [-1, 0, 1.5]) + 1,
        "mood": np.array(MOOD.categories)[np.where(skips, 3, mood)],
        "hours": np.where(skips, np.nan, hours),
        "group": group,
        "clusters": village,
    }


def true_figures(everyone):
    given, group = everyone["mood"] != "No answer", everyone["group"]
    hours = [everyone["hours"][given & (group == g)].mean() for g in (0, 1)]
    low = [np.mean(everyone["mood"][given & (group == g)] == "low") for g in (0, 1)]
    return {
        "correlation": np.corrcoef(everyone["trait"], everyone["x"])[0, 1],
        "correlation of two randomized": np.corrcoef(everyone["trait"], everyone["scale"])[0, 1],
        "mean": hours[0],
        "difference of means": hours[0] - hours[1],
        "mean of a scale": everyone["scale"].mean(),
        "answered share": low[0],
        "difference of answered shares": low[0] - low[1],
    }


def found_figures(generator, everyone, n, features):
    rows = generator.integers(0, len(everyone["x"]), n)
    if "clusters" in features:
        rows = (rows[: n // SIZE, None] // SIZE * SIZE + np.arange(SIZE)).ravel()
    chance = np.where(everyone["trait"][rows] | ("weights" not in features), 1.0, 0.6)
    drawn = generator.random(n) < chance
    table = {name: values[rows[drawn]] for name, values in everyone.items()}
    table["weights"] = 1 / chance[drawn]
    for name, design in {"trait": DESIGN, "scale": SCALE, "mood": MOOD, "hours": HOURS}.items():
        seed = int(generator.integers(2**62))
        table[name] = design.randomize(table[name], insecure_seed=seed).decode()
    table |= {
        f"mood.{x}": bits for x, bits in zip(MOOD.categories, table.pop("mood").T, strict=True)
    }
    options, analysis = {name: name for name in features}, dn.analysis
    hours = analysis.mean(table, "hours", HOURS, by="group", **options)
    moods = analysis.prevalence(table, "mood", MOOD, by="group", answered=True, **options)
    return [
        analysis.correlation(table, "trait", "x", DESIGN, **options),
        analysis.correlation(table, "trait", "scale", DESIGN, SCALE, **options),
        hours[0],
        hours.difference(0, 1),
        analysis.mean(table, "scale", SCALE, **options),
        moods[0]["low"],
        moods.difference(0, 1, "low"),
    ]


def figures(generator):
    everyone = population(generator)
    truths = true_figures(everyone)
    for n, *features in ([300], [1500], [1500, "weights", "clusters"]):
        runs = (found_figures(generator, everyone, n, features) for _ in range(RUNS))
        rates = np.mean([list(map(covers, found, truths.values())) for found in runs], axis=0)
        print(
            f"{n:,} people, {' and '.join(features) or 'simple sample'}: "
            + ", ".join(f"{name} {rate:.1%}" for name, rate in zip(truths, rates, strict=True))
            + f" (target 93% to 97%, {verdict(0.93 <= rates.min() <= rates.max() <= 0.97)})",
            flush=True,
        )


# Each kind of interval: draw a survey of n people, and say which figures cover their truth.


def tell(generator, trait, design):
    return generator.random(len(trait)) < np.where(trait, float(design.p), float(design.q))


def people(generator, n, share, alike=0.0, size=10):
    """Traits and the sample's design. `alike` is the correlation within clusters of `size`."""
    if not alike:
        return generator.random(n) < share, {}
    clusters = np.arange(n) // size
    chances = np.full(n, share)
    if 0 < share < 1:
        strength = 1 / alike - 1
        chances = generator.beta(share * strength, (1 - share) * strength, n // size + 1)[clusters]
    return generator.random(n) < chances, {"clusters": clusters}


def covers(figure, truth):
    return figure.low - 1e-12 <= truth <= figure.high + 1e-12


def prevalence(generator, n, design, share, spread=0, **clustering):
    trait, options = people(generator, n, share, **clustering)
    if spread:
        options["weights"] = generator.lognormal(0, spread, n)
    table = {"said": tell(generator, trait, design)}
    return [covers(dn.analysis.prevalence(table, "said", design, **options)[True], share)]


def telling_weights(generator, n, design, share):
    """People with the trait are a third as likely to be drawn."""
    trait = generator.random(n) < share / (3 - 2 * share)
    table = {"said": tell(generator, trait, design), "weights": 1 + 2 * trait}
    return [covers(dn.analysis.prevalence(table, "said", design, weights="weights")[True], share)]


def finite(generator, n, design, share, times):
    size = n * times
    having = round(share * size)
    trait = np.arange(n) < generator.hypergeometric(having, size - having, n)
    table = {"said": tell(generator, trait, design)}
    row = dn.analysis.prevalence(table, "said", design, population=size)[True]
    return [covers(row, having / size)]


def difference(generator, n, design, share, other, **clustering):
    """Two groups of n. With clusters, each cluster holds both groups."""
    truths = share, other(share)
    traits, options = zip(*(people(generator, n, x, **clustering) for x in truths), strict=True)
    table = {"said": tell(generator, np.concatenate(traits), design), "by": np.repeat([0, 1], n)}
    options = {name: np.tile(values, 2) for name, values in options[0].items()}
    groups = dn.analysis.prevalence(table, "said", design, by="by", **options)
    return [covers(groups.difference(0, 1), truths[0] - truths[1])]


def crosstab(generator, n, design, share):
    first, second = generator.random((2, n)) < [[share], [0.3]]
    table = {"a": tell(generator, first, design), "b": tell(generator, second, design)}
    cells = dn.analysis.crosstab(table, "a", "b", design, design)
    truths = np.outer([1 - share, share], [0.7, 0.3]).ravel()
    return list(map(covers, cells.values(), truths))


def two_arms(generator, n, design, share, model):
    """A fifth of those whom the model lets cheat say no. One arm has the design's own noise."""
    arms = [design, dn.designs.kuk("0.9", "0.3")]
    trait, cheats = generator.random((2, 2, n)) < [[[share]], [[0.2]]]
    truths = {"honest_yes": 0.8 * share, "honest_no": 0.8 * (1 - share), "cheaters": 0.2}
    truths["upper_bound"] = 1 - truths["honest_no"]
    if model is dn.analysis.lie_detector:
        cheats, truths = cheats & trait, {"prevalence": share, "honesty": 0.8}
    said = np.array([tell(generator, *pair) for pair in zip(trait, arms, strict=True)]) & ~cheats
    found = model({"said": said.ravel()}, "said", Column(arms, np.repeat([0, 1], n)))
    return [name not in found or covers(found[name], truth) for name, truth in truths.items()]


def crosswise(generator, n, design, share):
    attentive, guesses = generator.random(n) < 0.8, generator.random((2, n)) < 0.5
    honest = [tell(generator, generator.random(n) < x, design) for x in (share, 0)]
    table = dict(zip("ab", np.where(attentive, honest, guesses), strict=True))
    found = dn.analysis.crosswise_correction(table, "a", "b", design)
    truths = {"prevalence": share, "attentive": 0.8, "uncorrected": 0.8 * share + 0.1}
    return [covers(found[name], truth) for name, truth in truths.items()]


KINDS = {
    "simple": prevalence,
    "weights": partial(prevalence, spread=1),
    "telling-weights": telling_weights,
    "clusters": partial(prevalence, alike=0.2),
    "large-clusters": partial(prevalence, alike=0.1, size=50, spread=0.5),
    "alike-clusters": partial(prevalence, alike=0.7),
    "half-population": partial(finite, times=2),
    "census": partial(finite, times=1),
    "difference": partial(difference, other=lambda share: 1 - share),
    "no-difference": partial(difference, other=lambda share: share),
    "clustered-difference": partial(difference, other=lambda share: 0.1, alike=0.2),
    "crosstab": crosstab,
    "cheaters": partial(two_arms, model=dn.analysis.cheater_detection),
    "liars": partial(two_arms, model=dn.analysis.lie_detector),
    "crosswise": crosswise,
}
SIZES, EPSILONS, SHARES = (1, 2, 5, 30, 200, 2000), (0.1, 1, 4, 15), (0, 0.02, 0.5, 1)
DESIGNS = {epsilon: dn.RandomizedResponse(epsilon=epsilon) for epsilon in EPSILONS}
LEAST, BLOCK, MOST_RUNS = 0.94, 100, 2000


def missed(kind, generator, n, epsilon, share):
    """For each figure, whether it was shown and wrong. A refusal shows none."""
    try:
        return np.logical_not(KINDS[kind](generator, n, DESIGNS[epsilon], share))
    except dn.DeniableError:
        return np.zeros(1, bool)


def coverage(*case):
    """Of the worst figure. Runs go on only while it is in doubt, which keeps the whole short."""
    misses = 0
    for runs in range(BLOCK, MOST_RUNS + 1, BLOCK):
        misses = misses + sum(missed(*case).astype(int) for _ in range(BLOCK))
        rate = 1 - np.max(misses) / runs
        if rate > LEAST + np.sqrt(LEAST * (1 - LEAST) / runs):
            break
    return rate


def grid(kind, generator):
    cases = list(itertools.product(SIZES, EPSILONS, SHARES))
    rates = {case: coverage(kind, generator, *case) for case in cases}
    least = min(rates.values())
    print(f"{kind}: least {least:.1%} (target {LEAST:.0%}, {verdict(least >= LEAST)})", flush=True)
    for (n, epsilon, share), rate in rates.items():
        if rate < LEAST:
            print(f"  n = {n:,}, epsilon {epsilon}, share {share}: {rate:.1%}", flush=True)


def million(generator):
    """A run takes too long to repeat, so each case runs once, and all are pooled."""
    cases = itertools.product(KINDS, EPSILONS, (0, 3e-6, 0.5, 1))
    misses = np.concatenate([missed(kind, generator, 10**6, *case) for kind, *case in cases])
    rate = 1 - misses.mean()
    print(f"a million people: {rate:.1%} of {len(misses)} ({verdict(rate >= LEAST)})")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {"regression": regression, "figures": figures}
    parts |= {kind: partial(grid, kind) for kind in KINDS} | {"million": million}
    for part in sys.argv[1:] or parts:
        parts[part](np.random.default_rng(0))
