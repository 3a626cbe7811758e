"""`deniable analyze` finds the same in a collector's database as in a report file."""

import json

import numpy as np
import pytest
from collector.samples import as_submissions

import deniable as dn

SURVEY = """
id = "work"
[questions.cheated]
type = "yes-no"
epsilon = 2
[questions.mood]
categories = ["low", "middle", "high"]
epsilon = 3
[questions.job]
categories = ["Sales", "Tech"]
missing = "No answer"
epsilon = 3
[questions.hours]
type = "number"
low = 0
high = 80
epsilon = 3
[questions.age]
type = "number"
low = 18
high = 80
protect = false
[questions.band]
categories = ["young", "old"]
protect = false
"""


def test_each_analysis_of_stored_reports(start, location, deniable, tmp_path):
    collector, generator, n = start(SURVEY), np.random.default_rng(1), 500
    truth = {
        "cheated": generator.random(n) < 0.4,
        "mood": generator.choice(["low", "middle", "high"], n),
        "job": generator.choice(["Sales", "Tech", None], n),
        "hours": generator.uniform(0, 80, n),
        "age": generator.integers(18, 80, n),
        "band": generator.choice(["young", "old"], n),
    }
    reports = collector.survey.randomize(truth, insecure_seed=1)
    assert collector.send(as_submissions(reports)).is_success
    dn.write_reports(reports, path := tmp_path / "reports.parquet")
    shares = dn.analysis.prevalence(reports, "job", answered=True)
    means = dn.analysis.mean(reports, "hours", by="band")
    for flags, keys, expected in [
        ("--answer=job --answered", ["estimates", 0, "share"], shares["Sales"].share),
        ("--answer=hours", ["mean"], dn.analysis.mean(reports, "hours").value),
        (
            "--answer=hours --by=band --differences",
            ["differences", 0, "p_value"],
            means.difference("old", "young").p_value,
        ),
        (
            "--answer=cheated --correlate=mood",
            ["correlation"],
            dn.analysis.correlation(reports, "cheated", "mood").value,
        ),
        *(
            (
                f"--formula={formula} --model={model} --against=1",
                ["regression", "log_likelihood"],
                getattr(dn.analysis, model)(formula, reports).llf,
            )
            for model, formula in [
                ("logit", "cheated~age+true(job.Sales)"),
                ("ols", "age~band+true(cheated)"),
                ("ologit", "mood~band"),
            ]
        ),
    ]:
        for source in (path, location):
            outcome = deniable("analyze", source, *flags.split(), "--format=json")
            assert outcome.status == 0, outcome.err
            (found,) = json.loads(outcome.out)["questions"].values()
            for key in keys:
                found = found[key]
            assert found == pytest.approx(expected, rel=1e-6), flags
