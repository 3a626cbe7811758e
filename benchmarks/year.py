"""A year of weekly telemetry, with changing answers and three editions: do the intervals hold?

The first devices to adopt an edition answer differently from the rest, so a pooled figure is right
only if it weighs each edition by its devices. A figure's truth is that of the devices it rests on.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

import deniable as dn

DEVICES, WEEKS, YEARS, TARGET = 20_000, 52, 5, 0.94
CHANGE = 0.15  # The chance in a week that a device draws an answer anew.
BUDGET, PERMANENT = 10, 2
COMMANDS = ["build", "test", "lint", "run", "docs", "publish", "watch", "other"]
FEATURES = ["cache", "plugins", "remote"]


def survey_in(folder, text):
    path = Path(folder, "survey.toml")
    path.write_text(f'id = "tool"\nrounds = "weekly"\n{text}')
    return dn.Survey.load(path)


def edition(number):
    """The second adds `features` and changes two epsilons. The third lists one more command."""
    commands = [name for name in COMMANDS if name != "watch" or number == 3]
    epsilon = 1 if number == 1 else 2
    features = f'features = {{ type = "multi", categories = {FEATURES}, epsilon = 2 }}'
    return f"""
        edition = {number}
        budget_per = "round"
        [questions]
        failed = {{ type = "yes-no", epsilon = {epsilon} }}
        command = {{ categories = {commands}, other = "other", epsilon = 2 }}
        runs = {{ type = "number", low = 0, high = 50, epsilon = {epsilon} }}
        {features if number > 1 else ""}
    """


LIFETIME = f"""
    [questions]
    failed = {{ type = "yes-no", epsilon = 1, permanent_epsilon = {PERMANENT} }}
    command = {{ categories = {COMMANDS}, epsilon = 2, permanent_epsilon = {PERMANENT} }}
"""


def year(devices, weeks, seed):
    """Each week's name, true answers and editions. "watch" catches on in the second half."""
    rng = np.random.default_rng(seed)
    eager = rng.random(devices)
    answers = {}
    for week in range(weeks):
        time = (week + 1) / weeks
        popular = np.array([5, 4, 3, 3, 2, 1, 1 + 24 * max(time - 0.5, 0), 1])
        drawn = {
            "failed": rng.random(devices) < 0.05 + 0.2 * eager + 0.1 * time,
            "command": rng.choice(len(COMMANDS), devices, p=popular / popular.sum()),
            "runs": rng.binomial(50, 0.1 + 0.3 * eager + 0.1 * time),
            "features": rng.random((devices, 3)) < np.outer(0.5 + eager, [0.5, 0.3 * time, 0.1]),
        }
        for name, new in drawn.items():
            changes = rng.random(devices) < 1 - (1 - CHANGE) ** (WEEKS / weeks)
            answers[name] = answers.get(name, new).copy()
            answers[name][changes] = new[changes]
        # Each edition takes half a year to reach nine devices in ten.
        adopted = [eager > 1 - min(1.8 * (time - start), 0.9) for start in (0.2, 0.55)]
        yield f"2027-W{week + 1:02}", dict(answers), 1 + np.sum(adopted, axis=0)


def labelled(answers, rows=slice(None)):
    table = {name: column[rows] for name, column in answers.items()}
    return table | {"command": np.array(COMMANDS)[table["command"]]}


def covered(results, table, basis):
    """For each question, whether each interval holds the truth of the devices in `basis`."""
    found = {}
    for name, rows in basis.items():
        estimate, column = results[name], table[name][rows]
        assert estimate.n == len(column), (name, estimate.n, len(column))
        if name == "runs":
            figures = [(estimate, column.mean())]
        elif name == "features":
            figures = zip(map(estimate.__getitem__, FEATURES), column.mean(axis=0), strict=True)
        elif name == "command":
            column = np.where(np.isin(column, estimate.categories), column, "other")
            figures = [(estimate[label], np.mean(column == label)) for label in estimate.categories]
        else:
            figures = [(estimate[True], column.mean())]
        found[name] = [row.low <= truth <= row.high for row, truth in figures]
    return found


def per_round(folder, devices, weeks, seed):
    """Each week's `covered`, from a report file for each edition."""
    surveys = {number: survey_in(folder, edition(number)) for number in (1, 2, 3)}
    for week, (name, answers, editions) in enumerate(year(devices, weeks, seed)):
        files = {int(n): Path(folder, f"edition-{n}.parquet") for n in np.unique(editions)}
        for n, file in files.items():
            table, noise = labelled(answers, editions == n), 1000 * seed + 10 * week + n
            dn.write_reports(surveys[n].randomize(table, round=name, insecure_seed=noise), file)
        basis = dict.fromkeys(["failed", "runs"], editions > 0)
        basis["command"] = editions == 3 if 3 in files else editions > 0
        if max(files) > 1:
            basis["features"] = editions > 1
        yield covered(dn.estimate(*files.values()), labelled(answers), basis)


def lifetime(folder, devices, weeks, seed):
    """The same devices on remembered noise. At the budget they repeat an answer, as a bundle does.

    Yields each week's `covered`, the share of stale devices, and "watch" in truth and estimated.
    """
    survey, everyone = survey_in(folder, LIFETIME), np.arange(devices)
    memory = dn.Memory(Path(folder, "memory.sqlite3"), lifetime_budget=BUDGET)
    given = {name: np.zeros((devices, len(COMMANDS)), bool) for name in survey.questions}
    sent = {}
    for week, (name, answers, _) in enumerate(year(devices, weeks, seed)):
        for question, known in given.items():
            true = answers[question]
            spent = PERMANENT * sum(each.sum(axis=1) for each in given.values())
            allowed = known[everyone, true.astype(int)] | (spent + PERMANENT <= BUDGET)
            sent[question] = np.where(allowed, true, sent.get(question, true))
            known[everyone, sent[question].astype(int)] = True
        again = {"memory": memory, "respondents": everyone, "round": name}
        results = dn.estimate(survey.randomize(labelled(sent), **again, insecure_seed=week))
        table = labelled(answers)
        yield (
            covered(results, table, dict.fromkeys(given, everyone)),
            np.any([sent[question] != answers[question] for question in given], axis=0).mean(),
            np.mean(table["command"] == "watch"),
            results["command"]["watch"].share,
        )


def coverage(weeks, question=None):
    hits = [
        hit for week in weeks for name in week if question in (None, name) for hit in week[name]
    ]
    return np.mean(hits)


def main():
    warnings.simplefilter("ignore")
    quarter = WEEKS // 4
    with tempfile.TemporaryDirectory() as folder:
        years = [list(per_round(folder, DEVICES, WEEKS, seed)) for seed in range(YEARS)]
        every, last = ([week for one in years for week in one[at:]] for at in (0, -quarter))
        print(f"A budget for each round: {YEARS} years of {DEVICES:,} devices. 95% intervals cover")
        for name in (*last[-1], None):
            figures = f"{coverage(every, name):.1%}, last quarter {coverage(last, name):.1%}"
            print(f"  {name or 'all':9} {figures}", flush=True)
        weeks, stale, true, estimated = zip(*lifetime(folder, DEVICES, WEEKS, 0), strict=True)
    print(f"A lifetime budget of {BUDGET}, in the first of those years. 95% intervals cover")
    print(f"  all       {coverage(weeks):.1%}, last quarter {coverage(weeks[-quarter:]):.1%}")
    print(f"In the last week {stale[-1]:.0%} of devices sent a stale answer,", end=" ")
    print(f"and a true {true[-1]:.1%} read as {estimated[-1]:.1%}.")
    return int(min(coverage(every), coverage(last)) < TARGET)


if __name__ == "__main__":
    sys.exit(main())
