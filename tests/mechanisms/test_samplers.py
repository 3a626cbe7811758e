"""A law's one-report sampler, its bulk kernel and its JavaScript port have one output law."""

import json
from functools import cache

import numpy as np
import pytest
from mechanisms.cases import CASES, kernel_sampler, law_sampler
from support.javascript import javascript_reports
from support.laws import check_output_law, rate_bounds

import deniable as dn
from deniable.device.descriptions import SPECS

MECHANISMS = {
    f"{case.name}-{epsilon}": case.build(epsilon)
    for case in CASES
    for epsilon in ((0.5, 3.0) if case.tunable else (1.0,))
} | {
    "projective-line": dn.ProjectiveGeometry(7, epsilon=2, field_size=7),
    "uneven-matrix": dn.designs.matrix(
        [[0.7, 0.2, 0.1], ["1/3", "1/2", "1/6"], [0.1, 0.1, 0.8]], 3
    ),
    "matrix-with-zeros": dn.designs.matrix([[0.6, 0.4, 0], [0, 0.9, 0.1], [0.2, 0, 0.8]], 3),
    "several-ticks": dn.TickAll(5, epsilon=6),
    "wide-ticks": dn.TickAll(130, epsilon=1),
    "missing-number": dn.Numeric(0, 9, epsilon=2, missing="No answer"),
    "log-number": dn.Numeric(1, 1e6, epsilon=2, scale="log"),
}
TRIALS = {"kernel": 60_000, "law": 10_000, "javascript": 10_000}
SAMPLED = [(name, sampler) for name in MECHANISMS for sampler in ("kernel", "law")] + [
    pytest.param(name, "javascript", marks=pytest.mark.slow)
    for name, mechanism in MECHANISMS.items()
    if mechanism.spec.name != "matrix"  # Surveys do not offer it, so it has no port.
]


@cache
def samples(name, sampler):
    """For each extreme answer, its reports."""
    mechanism, trials = MECHANISMS[name], TRIALS[sampler]
    answers = mechanism.encoder.extremes()
    if sampler == "javascript":
        rows = javascript_reports([(mechanism.to_dict(), answer, trials) for answer in answers])
    else:
        sample = (law_sampler if sampler == "law" else kernel_sampler)(mechanism, seed=1)
        rows = [sample(answer, trials) for answer in answers]
    return dict(zip(answers, rows, strict=True))


def test_every_law_is_sampled():
    assert {mechanism.spec.name for mechanism in MECHANISMS.values()} == set(SPECS)


@pytest.mark.parametrize(("name", "sampler"), SAMPLED)
def test_output_law_and_true_epsilon_on_the_bytes(name, sampler):
    mechanism, drawn = MECHANISMS[name], samples(name, sampler)
    check_output_law(mechanism, lambda answer, _: drawn[answer], TRIALS[sampler])
    # That compares answers with each other. This compares samplers, value by value of each byte.
    for answer, rows in drawn.items():
        ours = dn.Reports.from_bytes(mechanism, rows).data
        for own, specified in zip(ours.T, samples(name, "law")[answer].T, strict=True):
            (low, high), (least, most) = (
                rate_bounds(np.bincount(column, minlength=256), len(column))
                for column in (own, specified)
            )
            assert np.all((low <= most) & (least <= high))


@pytest.mark.parametrize("name", MECHANISMS)
def test_a_law_and_its_kernel_agree_on_which_rows_are_possible(name):
    kernel = MECHANISMS[name].kernel
    law = kernel.law
    reports = np.random.default_rng(0).integers(0, 2**law.report_bits, 3000).tolist()
    # Text has few rows among many, so keep half of the reports small enough to name one.
    reports += [report % 2**25 for report in reports]
    rows = np.array([list(report.to_bytes(law.width, "little")) for report in reports], np.uint8)
    assert kernel.possible(rows).tolist() == [law.possible(report) for report in reports]


@pytest.mark.parametrize("name", MECHANISMS)
def test_a_description_gives_the_same_law_back(name):
    spec = MECHANISMS[name].spec
    rebuilt = SPECS[spec.name].from_description(json.loads(json.dumps(spec.describe())))
    assert (rebuilt, rebuilt.ratio) == (spec, spec.ratio)
