"""The output-law check that every sampler must pass, in Python or in JavaScript."""

import itertools
import math
from fractions import Fraction

import numpy as np
from scipy import stats

import deniable as dn

FALSE_ALARM = 1e-9


def rate_bounds(successes, trials, comparisons=1):
    """Exact bounds on binomial rates, all of which hold but with a chance of FALSE_ALARM."""
    successes = np.asarray(successes)
    tail = FALSE_ALARM / (2 * comparisons * successes.size)
    low = stats.beta.ppf(tail, np.maximum(successes, 1), trials - successes + 1)
    high = stats.beta.isf(tail, successes + 1, np.maximum(trials - successes, 1))
    return np.where(successes > 0, low, 0), np.where(successes < trials, high, 1)


def assert_rates(successes, trials, expected):
    low, high = rate_bounds(successes, trials)
    expected = np.asarray(expected, float)
    assert np.all((low <= expected) & (expected <= high)), (
        f"rates {np.asarray(successes) / trials} are not {expected}"
    )


def check_output_law(mechanism, sample, trials=60_000):
    """`sample(answer, trials)` gives that many reports, in a form that from_bytes takes."""
    answers = mechanism.encoder.extremes()
    batches = [dn.Reports.from_bytes(mechanism, sample(answer, trials)) for answer in answers]
    for answer, reports in zip(answers, batches, strict=True):
        assert reports.data.shape == (trials, math.ceil(mechanism.report_bits / 8))
        if mechanism.spec.domain.kind in ("yes-no", "category"):
            _check_support(mechanism, answer, reports)
    largest = max(
        _check_pair(mechanism, first, second, trials)
        for first, second in itertools.combinations(zip(answers, batches, strict=True), 2)
    )
    if math.isfinite(mechanism.epsilon):
        assert largest <= mechanism.epsilon + 1e-9, "a report is more telling than epsilon allows"
        assert largest >= mechanism.epsilon - 1e-4, "no report is as telling as epsilon says"


def _check_support(mechanism, answer, reports):
    """The true category is supported with probability p, and every other one with q."""
    if rows := mechanism.to_dict().get("rows"):
        expected = list(map(Fraction, rows[mechanism.categories.index(answer)]))
        assert_rates(mechanism.aggregate(reports).counts, len(reports), expected)
        return
    p, q = float(mechanism.p), float(mechanism.q)
    is_true = np.array([label == answer for label in mechanism.categories])
    expected = np.where(is_true, p, q)
    if (yes := mechanism.to_dict().get("yes")) is not None:
        says_yes = p if answer == yes else q
        expected = [says_yes if label == yes else 1 - says_yes for label in mechanism.categories]
    assert_rates(mechanism.aggregate(reports).counts, len(reports), expected)


def _check_pair(mechanism, first, second, trials):
    """Compare two answers' bytes. Returns the largest log-ratio that the model gives a report."""
    data = np.concatenate([first[1].data, second[1].data])
    with np.errstate(invalid="ignore"):
        model = mechanism.kernel.log_likelihood(data, first[0]) - mechanism.kernel.log_likelihood(
            data, second[0]
        )

    def bounds(events):
        size = events.max() + 1
        halves = (np.bincount(half, minlength=size) for half in (events[:trials], events[trials:]))
        return [rate_bounds(counts, trials, comparisons=2 * data.shape[1] + 4) for counts in halves]

    # With no model at all: no value of any byte is more telling than epsilon allows.
    if math.isfinite(mechanism.epsilon):
        for column in data.T[:16]:
            (low_a, high_a), (low_b, high_b) = bounds(column.astype(np.intp))
            ratio = math.exp(mechanism.epsilon)
            assert np.all((low_a <= ratio * high_b) & (low_b <= ratio * high_a)), "a byte leaks"
    # Each report, and each class of equally telling reports, is exactly as telling as modelled.
    whole = np.ascontiguousarray(data).view(f"V{data.shape[1]}").reshape(-1)
    for key in (np.round(model, 9), whole):
        _, examples, events = np.unique(key, return_index=True, return_inverse=True)
        if len(examples) <= 2000:
            (low_a, high_a), (low_b, high_b) = bounds(events)
            ratio = np.exp(np.clip(model[examples], -50, 50))
            assert np.all((low_a <= ratio * high_b) & (ratio * low_b <= high_a)), "wrong law"
    return np.abs(model).max()
