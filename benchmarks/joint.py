"""Joint tables of all pairs: their error, intervals and test, and their time and memory.

    python benchmarks/joint.py error [--runs 20]
    python benchmarks/joint.py peers [--runs 5] [--peers PYTHON]
    python benchmarks/joint.py million [--peers PYTHON]

The census is data/adult.data in the folder that DENIABLE_SHARED names. An error is the mean
squared error of a share, over all cells of all pairs. Times are processor seconds.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import combinations, product
from pathlib import Path

import numpy as np
from timing import verdict

import deniable as dn

EPSILONS = (1, 2, 4)
MOST_MEGABYTES = 500
TWENTY = [2, 3, 4, 5, 7] * 4  # The million people's numbers of categories.
IN_PYTHON = """
import numpy as np, deniable as dn
table = {f"q{place:02}": row for place, row in enumerate(np.load("codes.npy"))}
reports = dn.Survey.load("survey.toml").randomize(table)
"""
JOBS = {
    "Python: randomize and estimate": ["-c", IN_PYTHON + "dn.estimate(reports).to_dict()"],
    "The same, consistent": ["-c", IN_PYTHON + "dn.estimate(reports, consistent=True).to_dict()"],
    "Python: randomize and write": ["-c", IN_PYTHON + "dn.write_reports(reports, 'written')"],
    "Python: read_reports": ["-c", "import deniable as dn; dn.read_reports('written')"],
    **{
        f"deniable {command}": ["-m", "deniable", *command.split()]
        for command in (
            "randomize answers.csv --survey survey.toml -o reports",
            "estimate reports --format json",
            "estimate reports --format json --consistent",
        )
    },
}


def census():
    """A row of codes for each question, as for every data set here."""
    path = Path(os.environ["DENIABLE_SHARED"], "data", "adult.data")
    cells = np.array([line.split(",") for line in path.read_text().splitlines() if line]).T
    edges = {0: [25, 35, 45, 55], 4: [9, 10, 13, 14], 12: [35, 41, 51]}
    binned = [np.digitize(cells[place].astype(int), own) for place, own in edges.items()]
    named = [np.unique(cells[place], return_inverse=True)[1] for place in (5, 6, 8, 9, 14)]
    return np.array(binned + named, np.uint8)


def scales(sizes=(5,) * 6, n=20_000, correlation=0.8):
    """Ordered answers of even shares that go closely together, which shrinking suits least."""
    random = np.random.default_rng(0)
    common, rows = correlation**0.5 * random.normal(size=n), []
    for k in sizes:
        trait = common + (1 - correlation) ** 0.5 * random.normal(size=n)
        rows.append(np.digitize(trait, np.quantile(trait, np.arange(1, k) / k)).astype(np.uint8))
    return np.array(rows)


def classes(sizes=(2, 2, 2, 2, 3, 3, 4, 6, 10, 20), n=100_000):
    """Three kinds of people, each with uneven shares of its own."""
    random = np.random.default_rng(0)
    kind = random.integers(3, size=n)
    draws = ([random.choice(k, n, p=p) for p in random.dirichlet([1] * k, 3)] for k in sizes)
    return np.array([np.choose(kind, own) for own in draws], np.uint8)


DATA = {"Census": census, "Scales": scales, "Classes": classes}


def named(codes):
    return {f"q{place:02}": row for place, row in enumerate(codes)}


def survey_of(codes, epsilon, folder):
    questions = (
        f"[questions.{id}]\ncategories = {x.max() + 1}\n" for id, x in named(codes).items()
    )
    path = folder / "survey.toml"
    path.write_text(f'id = "pairs"\nepsilon = {epsilon}\ntables = "pairs"\n{"".join(questions)}')
    return dn.Survey.load(path)


def true_shares(codes):
    table, found = named(codes), {}
    for a, b in combinations(table, 2):
        rows, columns = int(table[a].max()) + 1, int(table[b].max()) + 1
        cells = table[a].astype(int) * columns + table[b]
        found[a, b] = np.bincount(cells, minlength=rows * columns) / len(cells)
    return found


def one_run(survey, codes, truths, seed):
    """Four errors, the intervals' coverage, and how often the test rejects a true independence."""
    reports = survey.randomize(named(codes), insecure_seed=seed)
    apart = np.random.default_rng(seed).permuted(codes, axis=1)
    results = dn.estimate(reports)
    unrelated, rows = dn.estimate(survey.randomize(named(apart), insecure_seed=seed)), []
    for pair, truth in truths.items():
        own, pooled = reports["+".join(pair)], results[pair]
        alone = own.mechanism.aggregate(own).estimate()
        estimates = alone, pooled, alone.consistent("projection"), pooled.consistent()
        errors = [(each.shares - truth) ** 2 for each in estimates]
        rows.append([*errors, (pooled.low <= truth) & (truth <= pooled.high)])
    size = np.mean([unrelated[pair].test.p_value < 0.05 for pair in truths])
    return [*np.hstack(rows).mean(axis=1), size]


def error(options, folder):
    print(
        "| Data | Epsilon | Points off, unbiased | Over alone (0.8) | Points off, consistent ",
        end="",
    )
    print("| Over projection (0.5) | Coverage (94%) | Test's size |\n" + "|---" * 8 + "|")
    for (name, data), epsilon in product(DATA.items(), EPSILONS):
        codes = data()
        survey, truths = survey_of(codes, epsilon, folder), true_shares(codes)
        runs = [one_run(survey, codes, truths, seed) for seed in range(options.runs or 20)]
        alone, pooled, projected, shrunk, coverage, size = np.mean(runs, axis=0)
        print(
            f"| {name} | {epsilon} | {100 * pooled**0.5:.2f} "
            f"| {pooled / alone:.2f}, {verdict(pooled <= 0.8 * alone)} | {100 * shrunk**0.5:.2f} "
            f"| {shrunk / projected:.2f}, {verdict(shrunk <= 0.5 * projected)} "
            f"| {coverage:.1%}, {verdict(coverage >= 0.94)} | {size:.1%} |",
            flush=True,
        )


def our_run(survey, codes, truths):
    """As the peers do it: shares, with no intervals. Returns their error, and the seconds."""
    start = time.process_time()
    results = dn.estimate(survey.randomize(named(codes)), consistent=True)
    shares = {pair: results[pair].shares for pair in truths}
    seconds = time.process_time() - start
    return np.mean(np.hstack([shares[pair] - truths[pair] for pair in truths]) ** 2), seconds


def compare(name, codes, epsilon, runs, python, folder):
    """With each library's way that errs least here, and with its fastest."""
    survey, truths = survey_of(codes, epsilon, folder), true_shares(codes)
    ours, seconds = np.mean([our_run(survey, codes, truths) for _ in range(21)][1:], axis=0)
    np.save(folder / "codes.npy", codes)
    script = Path(__file__).with_name("joint_peers.py")
    command = [python, script, folder / "codes.npy", str(epsilon), str(runs)]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    for library, ways in json.loads(output.splitlines()[-1]).items():
        best, fastest = min(ways, key=ways.get), min(own[1] for own in ways.values())
        print(
            f"{name}, epsilon {epsilon}, {library} ({best}): {ours / ways[best][0]:.2f} of its "
            f"error, in {seconds:.2f} s; {ways[best][1] / seconds:.1f} times as fast, and "
            f"{fastest / seconds:.1f} times as fast as its fastest way",
            flush=True,
        )


def peers(options, folder):
    for (name, data), epsilon in product(DATA.items(), EPSILONS):
        compare(name, data(), epsilon, options.runs or 5, options.peers, folder)


def million(options, folder):
    """Each job is a process of its own, and its time includes starting Python."""
    codes = scales(TWENTY, 1_000_000, correlation=0.3)
    survey_of(codes, 2, folder)
    np.save(folder / "codes.npy", codes)
    header = ",".join(named(codes))
    np.savetxt(folder / "answers.csv", codes.T, "%d", ",", header=header, comments="")
    for name, arguments in JOBS.items():
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen([sys.executable, *arguments], cwd=folder, **quiet)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"{name} failed.")
        peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
        seconds = usage.ru_utime + usage.ru_stime
        print(
            f"{name}: {seconds:.1f} s, {peak:.0f} MB, {verdict(peak < MOST_MEGABYTES)}", flush=True
        )
    if Path(options.peers).exists():
        compare("A million", codes, 2, 1, options.peers, folder)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (error, peers, million)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--runs", type=int)
    parser.add_argument("--peers", default=".venv-peers/bin/python", help="As for peers.py.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        parts[options.part](options, Path(scratch))
