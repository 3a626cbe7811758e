"""The mechanisms that the contract test runs over. Every registered one must be here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import deniable as dn
from deniable.bulk.columns import single_answer
from deniable.bulk.kernels.base import one_by_one
from deniable.bulk.randomness import RandomSource
from deniable.device.domains.categories import Categories
from deniable.mechanisms.repeated import trial_reports
from deniable.mechanisms.unprotected import Unprotected

JOBS = ["Sales", "Tech", "Farming", "Army", "営業", "Craft", "Clerk"]
FORCED = {"Sales": "1/7", "Tech": 0.1, "Army": 0.05}
CATEGORICAL = [
    dn.RandomizedResponse,
    dn.UnaryEncoding,
    dn.SubsetSelection,
    dn.LocalHashing,
    dn.ProjectiveGeometry,
]


def share_of(label):
    def measure(tally, **options):
        row = tally.estimate(**options)[label]
        return row.share, row.low, row.high

    return measure


def mean(tally, **options):
    estimate = tally.estimate(**options)
    return estimate.mean, estimate.low, estimate.high


def share_of_text(tally, **options):
    row = tally.estimate(candidates=["Ann"], **options)["Ann"]
    return row.share, row.low, row.high


@dataclass(frozen=True)
class Case:
    """`measure` gives (estimate, low, high) for the share of people whose answer is `one`."""

    name: str
    build: Callable[[float], Any]  # From an epsilon.
    one: Any
    zero: Any
    measure: Callable[..., tuple[float, float, float]]
    bad: Any = "unlisted secret"
    tunable: bool = True


def _categorical(kind):
    return Case(kind.__name__, lambda e: kind(JOBS, epsilon=e), "Tech", "Army", share_of("Tech"))


def _fixed(name, build, one, zero):
    return Case(name, lambda _: build(), one, zero, share_of(one), tunable=False)


CASES = [
    *map(_categorical, CATEGORICAL),
    Case("yes-no", lambda e: dn.RandomizedResponse(epsilon=e), True, False, share_of(True)),
    Case(
        "symmetric-unary",
        lambda e: dn.UnaryEncoding(JOBS, epsilon=e, symmetric=True),
        "Tech",
        "Army",
        share_of("Tech"),
    ),
    Case(
        "hadamard",
        lambda e: dn.ProjectiveGeometry(20, epsilon=e, field_size=2),
        19,
        0,
        share_of(19),
    ),
    _fixed("two-coins", dn.RandomizedResponse, True, False),
    _fixed("lopsided", lambda: dn.RandomizedResponse(p=0.9, q=0.2), False, True),
    _fixed(
        "reversed", lambda: dn.RandomizedResponse(["a", "b"], p="1/7", q=0.6, yes="a"), "a", "b"
    ),
    _fixed("census", lambda: dn.UnaryEncoding(14, p=0.75, q=0.25), 5, 13),
    _fixed("forced", lambda: dn.designs.forced_categories(FORCED), "Tech", "Army"),
    _fixed("unprotected", lambda: Unprotected(Categories(JOBS)), "Tech", "Army"),
    Case(
        "TickAll",
        lambda e: dn.TickAll(JOBS[:3], epsilon=e),
        ["Sales", "Tech"],
        ["Sales"],
        share_of("Tech"),
        bad=["unlisted secret"],
    ),
    Case("Numeric", lambda e: dn.Numeric(0, 1, epsilon=e), 1.0, 0.0, mean),
    Case(
        "Numeric-distribution",
        lambda e: dn.Numeric(0, 1, epsilon=e, target="distribution"),
        1.0,
        0.0,
        mean,
    ),
    Case("Strings", lambda e: dn.Strings(epsilon=e, max_length=3), "Ann", "Bob", share_of_text),
    Case(
        "Repeated",
        lambda e: dn.Repeated(JOBS, epsilon=e, permanent_epsilon=min(max(2 * e, 1), 20)),
        "Tech",
        "Army",
        share_of("Tech"),
    ),
    Case(
        "Repeated-multi",
        lambda e: dn.Repeated(
            JOBS[:3], epsilon=e, permanent_epsilon=min(max(2 * e, 1), 20), multi=True
        ),
        ["Sales", "Tech"],
        ["Sales"],
        share_of("Tech"),
        bad=["unlisted secret"],
    ),
]


def randomize(mechanism, answers, seed=None):
    """`randomize`, where for `Repeated` everyone is a new respondent."""
    if mechanism.spec.name != "repeated":
        return mechanism.randomize(answers, insecure_seed=seed)
    return trial_reports(mechanism, mechanism.encoder.prepare(answers), RandomSource(seed))


def kernel_sampler(mechanism, seed):
    """The `sample` argument of `check_output_law`."""
    source = RandomSource(seed)

    def sample(answer, trials):
        prepared = mechanism.encoder.encode(single_answer(answer)).repeat(trials, axis=0)
        return trial_reports(mechanism, prepared, source).data

    return sample


def law_sampler(mechanism, seed):
    """The same for the sampler that a device runs."""
    spec, coins = mechanism.spec, RandomSource(seed).coins()
    return lambda answer, trials: one_by_one(spec, [spec.domain.code(answer)] * trials, coins)
