"""Peak memory of `estimate --by` at 1,000 groups, and its time against 100 groups.

    python benchmarks/groups.py [TYPE...] [--rows N] [--scheduler ADDRESS]

Each run is a process of its own, and groups have the same size in both. Start-up is taken off the
times, since it would flatter their ratio. It needs Linux or macOS.
"""

import argparse
import io
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import redirect_stderr
from pathlib import Path

FEW, MANY = 100, 1000
MOST_MEGABYTES = 500
MOST_GROWTH = 1.25  # Of the time for each group.
QUESTIONS = {
    "yes-no": 'type = "yes-no"',
    "category": "categories = 1024",
    "tick-all": 'type = "multi"\ncategories = 50',
    "number": 'type = "number"\nlow = 0\nhigh = 100',
    "text": 'type = "text"\nmax_length = 3',
}
# The page is written beside the table, so that run bounds both.
OUTPUTS = {"table and HTML": "--html page.html", "JSON": "--format json", "CSV": "--format csv"}


def write_reports(folder, kind, rows):
    import numpy as np
    import pyarrow
    import pyarrow.parquet

    import deniable.cli

    (folder / "survey.toml").write_text(f'id = "s"\nepsilon = 4\n[questions.q]\n{QUESTIONS[kind]}')
    for groups in (1, FEW, MANY):
        n = rows * groups // MANY
        codes = np.random.default_rng(0).zipf(1.5, n) % 50
        words = np.array([f"w{code}" for code in range(50)])
        answers = {"yes-no": codes % 2 == 0, "text": words[codes]}.get(kind, codes)
        table = pyarrow.table({"q": answers, "site": np.arange(n) % groups})
        pyarrow.parquet.write_table(table, folder / "answers.parquet")
        flags = ["--survey", folder / "survey.toml", "--keep", "site", "-o", folder / str(groups)]
        with redirect_stderr(io.StringIO()) as said:
            status = deniable.cli.run(
                ["randomize", *map(str, [folder / "answers.parquet", *flags])]
            )
        assert status == 0, said.getvalue()


def measure(folder, groups, flags):
    """Processor seconds and peak megabytes."""
    arguments = [sys.executable, "-m", "deniable", "estimate", str(groups), "--by", "site", *flags]
    with tempfile.TemporaryFile("w+") as err:
        process = subprocess.Popen(arguments, cwd=folder, stdout=subprocess.DEVNULL, stderr=err)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        err.seek(0)
        assert process.returncode == 0, err.read()
    unit = 1e6 if sys.platform == "darwin" else 1e6 / 1024
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / unit


def compare(folder, flags):
    # The short runs differ by little more than start-up's jitter, so each is a median.
    short = [[measure(folder, n, flags)[0] for n in (1, FEW)] for _ in range(5)]
    start, few = map(statistics.median, zip(*short, strict=True))
    many, peak = measure(folder, MANY, flags)
    # Under half a second, start-up's own jitter is all that there is to measure.
    growth = (many - start) / max(few - start, 0.5)
    met = peak < MOST_MEGABYTES and growth <= MOST_GROWTH * MANY / FEW
    return f"{peak:6.0f}{many:9.1f}{growth:7.1f}  {'met' if met else 'MISSED'}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("types", nargs="*", default=list(QUESTIONS), metavar="TYPE")
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--scheduler")
    options = parser.parse_args()
    cluster = ["--scheduler", options.scheduler] if options.scheduler else []
    print(f"Targets: {MOST_MEGABYTES} MB, and {MOST_GROWTH * MANY / FEW:g} times the time.")
    print(f"{'type':10}{'output':16}{'MB':>6}{'seconds':>9}{'times':>7}")
    for kind in options.types:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            # In another process, because a child's peak starts at its parent's.
            writer = multiprocessing.Process(
                target=write_reports, args=(folder, kind, options.rows)
            )
            writer.start()
            writer.join()
            for output, flags in OUTPUTS.items():
                line = compare(folder, [*flags.split(), *cluster])
                print(f"{kind:10}{output:16}{line}", flush=True)


if __name__ == "__main__":
    main()
