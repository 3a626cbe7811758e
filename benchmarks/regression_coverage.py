"""How often each regression's 95% intervals hold the truth, in seeded simulated surveys.

Name cases to run only those. A fit that is refused is counted apart.
"""

import sys
import warnings

import numpy as np
from scipy.special import expit
from timing import verdict

import deniable as dn
from deniable.analysis import logit, ologit, ols

DICE = dn.designs.forced_response(truth="2/3", yes="1/6", no="1/6")
COINS = dn.designs.forced_response(truth="1/2", yes="1/4", no="1/4")
FIVE = dn.designs.forced_categories(dict.fromkeys(range(5), "1/10"))


def said(generator, log_odds, design=DICE):
    trait = generator.random(len(log_odds)) < expit(log_odds)
    return trait, generator.random(len(trait)) < np.where(trait, float(design.p), float(design.q))


def plain(generator):
    x = generator.normal(size=2000)
    table = {"y": said(generator, 0.8 * x - 0.5)[1], "x": x}
    return logit("y ~ x", table, DICE), {"Intercept": -0.5, "x": 0.8}


def predictor(generator, model=logit):
    x = generator.normal(size=2000)
    trait, report = said(generator, 0.8 * x - 0.5)
    linear = 0.5 * x + trait - 0.5
    y = linear + generator.normal(size=2000) if model is ols else said(generator, linear)[0]
    fit = model("y ~ x + true(a)", {"y": y, "x": x, "a": report}, {"a": DICE})
    return fit, {"Intercept": -0.5, "x": 0.5, "true(a)": 1} | ({"sigma": 1} if model is ols else {})


def ordinal(generator):
    x = generator.normal(size=2000)
    level = np.digitize(0.7 * x + generator.logistic(size=2000), [-1.5, -0.5, 0.5, 1.5])
    y = np.where(generator.random(2000) < 0.5, level, generator.integers(0, 5, 2000))
    return ologit("y ~ x", {"y": y, "x": x}, FIVE), {"x": 0.7, "cut(0|1)": -1.5, "cut(2|3)": 0.5}


def skipped(generator):
    """The same scale, which a fifth skip. Nobody gives the other answer that is allowed."""
    x = generator.normal(size=2000)
    level = np.digitize(0.7 * x + generator.logistic(size=2000), [-1.5, -0.5, 0.5, 1.5])
    design = dn.RandomizedResponse(range(5), epsilon=2.5, missing="skip", other="else")
    truth = np.where(generator.random(2000) < 0.2, None, level)
    y = design.randomize(truth, insecure_seed=int(generator.integers(2**31))).decode()
    fit = ologit("y ~ x", {"y": y, "x": x}, design)
    return fit, {"x": 0.7, "cut(0|1)": -1.5, "cut(2|3)": 0.5, "share(skip)": 0.2}


def grouped(generator):
    x, village = generator.normal(size=1200), np.arange(1200) // 20
    table = {"y": said(generator, 0.8 * x - 0.5 + generator.normal(size=60)[village])[1], "x": x}
    fit = logit("y ~ x", table, DICE, groups=village)
    return fit, {"Intercept": -0.5, "x": 0.8, "group_sd": 1}


def rare(generator, penalty=None):
    """800 people, two coins and a rare trait, where the plain fit often diverges."""
    x, group = generator.normal(size=800), generator.integers(0, 2, 800)
    y = said(generator, -3 + 0.5 * x + group, COINS)[1]
    fit = logit("y ~ x + g", {"y": y, "x": x, "g": group}, COINS, penalty=penalty)
    return fit, {"Intercept": -3, "x": 0.5, "g": 1}


CASES = {
    "logit": (plain, 1000),
    "predictor": (predictor, 500),
    "ols": (lambda generator: predictor(generator, ols), 500),
    "ologit": (ordinal, 1000),
    "missing": (skipped, 1000),
    "groups": (grouped, 400),
    "rare": (rare, 300),
    "firth": (lambda generator: rare(generator, "firth"), 300),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    for name in sys.argv[1:] or CASES:
        (case, runs), hits = CASES[name], []
        for seed in range(runs):
            try:
                fit, truth = case(np.random.default_rng(seed))
            except dn.DeniableError:
                continue
            low, high = fit.conf_int().loc[list(truth)].to_numpy().T
            hits.append((low <= [*truth.values()]) & (high >= [*truth.values()]))
        rates = np.mean(hits, axis=0)
        shown = ", ".join(f"{term} {rate:.1%}" for term, rate in zip(truth, rates, strict=True))
        met = verdict(bool(np.all((rates >= 0.93) & (rates <= 0.97))))
        print(
            f"{name}: {shown}; {runs - len(hits)} of {runs} refused (93% to 97%, {met})", flush=True
        )
