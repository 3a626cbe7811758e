"""Comparing groups, whatever the figure: who is in which, and whether they differ."""

from collections.abc import Callable, Sequence
from dataclasses import astuple
from typing import Any

import numpy as np

from deniable.analysis.answers import Flags, as_answered
from deniable.analysis.association import Tested, describe_test
from deniable.analysis.data import Data, title
from deniable.analysis.figures import Figure, Reported
from deniable.analysis.ratios import against_zero
from deniable.analysis.sample import Sample
from deniable.bulk.groups import Factor
from deniable.estimation.significance import Significance
from deniable.render.catalogue import say


def read_groups(table: Data, by: Any) -> tuple[str, Factor]:
    """The groups of one column, or the combinations of several."""
    is_list = isinstance(by, list | tuple) and len(by) > 0
    if not is_list or (len(by) == table.rows and not all(name in table.names for name in by)):
        return title(by, "group"), table.groups(by, "by")
    if len(by) == 1:
        return read_groups(table, str(by[0]))
    factors = [table.groups(str(name), "by") for name in by]
    codes = np.column_stack([factor.codes for factor in factors])
    combinations, places = np.unique(codes, axis=0, return_inverse=True)
    labels = [
        tuple(f.labels[code] if code >= 0 else None for f, code in zip(factors, row, strict=True))
        for row in combinations
    ]
    return ", ".join(map(str, by)), Factor(
        labels, np.where(codes.min(axis=1) < 0, -1, places.ravel())
    )


def describe_groups(
    tested: Tested, by: str, groups: Factor, sample: Sample
) -> tuple[Significance | None, str]:
    """The test of no difference if there can be one, and a sentence that gives it or the reason."""
    codes = range(len(groups.labels))
    if len(codes) < 2:
        return None, say("analysis.test.one_group")
    if sample.is_simple or all(sample.degrees(groups.codes == code) for code in codes):
        members = as_answered(by, groups)
        return describe_test(say("analysis.test.no_difference"), tested, members, sample)
    return None, say("analysis.test.lonely_group")


def compared(
    difference: Callable[[float], Figure], confidence: float, domains: Sequence[Flags]
) -> Reported:
    """`difference` gives the figure at any confidence. The p-value does not depend on that."""
    figure = usual = Figure(0.0, 0.0, 0.0, 0.0)
    if not np.array_equal(domains[0], domains[1]):
        figure = difference(confidence)
        usual = figure if confidence == 0.95 else difference(0.95)
    value, error, low, high = astuple(figure)
    return Reported(
        value, error, low, high, against_zero(usual), int(np.any(domains, axis=0).sum())
    )
