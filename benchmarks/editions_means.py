"""How often intervals cover for pooled means, for differences of means, and for groups of a table.

    python benchmarks/editions_means.py

Every run draws new people and new noise.
"""

import tempfile
from pathlib import Path

import numpy as np

import deniable as dn
from deniable.estimation.mixing import mixed
from deniable.results.comparing import difference

RUNS = 300
NUMBER = 'id = "means"\n[questions.x]\ntype = "number"\nlow = 0\nhigh = 1\nepsilon = {}\n'
TABLE = 'id = "table"\nepsilon = {}\ntables = [["a", "b"]]\n' + "".join(
    f'[questions.{name}]\ntype = "yes-no"\n' for name in "ab"
)
# Two sets, each with its people, epsilon, mean, and share of missing answers.
MEANS = [
    [(2000, 1, 0.3, 0), (2000, 4, 0.6, 0)],
    [(2000, 4, 0.02, 0), (10, 0.5, 0.9, 0)],
    [(30, 8, 0.05, 0), (30, 2, 0.05, 0)],
    [(2000, 2, 0.1, 0.6), (2000, 4, 0.9, 0.2)],
    [(2000, 4, 0.1, 0.1), (1000, 1, 0.9, 0.95)],
]
# People, epsilon, the share in the second group, and the share of yes in each group.
TABLES = [(5000, 2, 0.5, (0.3, 0.6)), (1000, 1, 0.1, (0.05, 0.9)), (100, 4, 0.3, (0, 0.1))]
rng = np.random.default_rng(3)


def load(text):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "survey.toml")).write_text(text, "utf-8")
        return dn.Survey.load(path)


def reports(survey, **answers):
    return survey.randomize(answers, insecure_seed=int(rng.integers(1 << 32)))


def mean_of(survey, n, _, mean, missing):
    values = np.where(rng.random(n) < missing, np.nan, rng.beta(mean, 1 - mean, n))
    return dn.estimate(reports(survey, x=values))["x"]


def means(sets):
    counted_apart = 'missing = "None"\n' * any(own[3] for own in sets)
    surveys = [load(NUMBER.format(own[1]) + counted_apart) for own in sets]
    sizes, _, truths, missing = np.transpose(sets)
    truth = np.average(truths, weights=sizes * (1 - missing))
    for _ in range(RUNS):
        parts = [mean_of(survey, *own) for survey, own in zip(surveys, sets, strict=True)]
        pooled, [row] = mixed(parts), difference(*parts, 0.95)["differences"]
        yield pooled.low <= truth <= pooled.high, row["low"] <= truths[1] - truths[0] <= row["high"]


def groups(n, epsilon, second, shares):
    survey = load(TABLE.format(epsilon))
    for _ in range(RUNS):
        a = rng.random(n) < second
        results = dn.estimate(reports(survey, a=a, b=rng.random(n) < np.take(shares, a)), by="a")
        row = results.compare(False, True).to_dict()["questions"]["b"]["differences"][1]
        yield row["low"] <= shares[1] - shares[0] <= row["high"]


if __name__ == "__main__":
    for sets in MEANS:
        pooled, change = np.mean(list(means(sets)), axis=0)
        print(f"{sets}: pooled mean {pooled:.1%}, difference {change:.1%}", flush=True)
    for setting in TABLES:
        print(f"{setting}: groups of a table {np.mean(list(groups(*setting))):.1%}", flush=True)
