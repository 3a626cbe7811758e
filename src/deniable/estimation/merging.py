"""Exact counts, merged until no row is about fewer than `least` people."""

from collections.abc import Container, Mapping, Sequence

import numpy as np

from deniable.device.domains.categories import Label
from deniable.estimation.base import BaseEstimate
from deniable.estimation.estimate import Estimate
from deniable.estimation.evidence import SupportCounts


def pooled(sizes: Sequence[int], least: int) -> list[int]:
    """The places of the small sizes, and of the next smallest if those together are too few.

    The total less all other sizes is then never below `least`, unless the total itself is.
    """
    places = [place for place, size in enumerate(sizes) if size < least]
    others = [place for place, size in enumerate(sizes) if size >= least]
    if others and 0 < sum(sizes[place] for place in places) < least:
        places.append(min(others, key=sizes.__getitem__))
    return sorted(places)


def runs(sizes: Sequence[int], least: int) -> list[list[int]]:
    """All places, in runs of neighbours that reach `least`. A short end joins the run before."""
    found: list[list[int]] = []
    run, total = [], 0
    for place, size in enumerate(sizes):
        run, total = [*run, place], total + size
        if total >= least:
            found.append(run)
            run, total = [], 0
    return [*found[:-1], found[-1] + run] if found else [run]


def with_counts(estimate: BaseEstimate, counts: Mapping[Label, int]) -> Estimate:
    """The same unprotected answers, in other rows."""
    evidence = SupportCounts(np.array([*counts.values()]), estimate.n, 1.0, 0.0)
    return Estimate(estimate._basis, list(counts), evidence)


def unused(name: str, taken: Container[object]) -> str:
    """A name of ours that no one's own label passes for."""
    while name in taken:
        name = f"({name})"
    return name
