"""Exact counts, merged until no row is about fewer than `least` people."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from deniable.bulk.groups import unused
from deniable.device.domains.categories import Label
from deniable.estimation.base import BaseEstimate
from deniable.estimation.estimate import Estimate
from deniable.estimation.evidence import SupportCounts
from deniable.estimation.number_exact import ExactNumberEstimate
from deniable.render.catalogue import say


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
    run: list[int] = []
    total = 0
    for place, size in enumerate(sizes):
        run, total = [*run, place], total + size
        if total >= least:
            found.append(run)
            run, total = [], 0
    return [*found[:-1], found[-1] + run] if found else [run]


def with_counts(estimate: BaseEstimate, counts: Mapping[Label, int], *notes: str) -> Estimate:
    """The same unprotected answers, in other rows and with notes about those."""
    evidence = SupportCounts(np.array([*counts.values()], int), estimate.n, 1.0, 0.0)
    return Estimate(replace(estimate._basis, notes=notes), list(counts), evidence)


def withheld(estimate: BaseEstimate, least: int) -> Estimate:
    return with_counts(estimate, {}, say("groups.few_answers", least=least))


def has_rare_answer(estimate: BaseEstimate, least: int) -> bool:
    """Whether an unprotected answer may mark out a few people. Any text or number may."""
    if estimate._basis.noisy or least < 2:
        return False
    if not isinstance(estimate, Estimate) or estimate._basis.type == "text":
        return True
    sides = np.minimum(estimate.counts, estimate.n - estimate.counts)
    return bool(np.any((sides > 0) & (sides < least)))


def merged_answers(estimate: BaseEstimate, least: int, language: str) -> BaseEstimate:
    """Without the rare among unprotected texts and numbers. Declared answers keep their rows."""
    if estimate._basis.noisy or least < 2:
        return estimate
    if estimate.n < least:
        return withheld(estimate, least)
    if isinstance(estimate, ExactNumberEstimate):
        parts = {field.name: getattr(estimate, field.name) for field in fields(estimate)}
        return _MergedNumber(**parts, _least=least)
    if isinstance(estimate, Estimate) and estimate._basis.type == "text":
        return _merged_texts(estimate, least, language)
    return estimate


def _merged_texts(estimate: Estimate, least: int, language: str) -> Estimate:
    counts = {row.category: round(row.count) for row in estimate if row.count >= least}
    rest = estimate.n - sum(counts.values())  # With those that the estimate does not list.
    name, texts = say("groups.other_answers", language), list(counts)
    for place in pooled([*counts.values(), rest], least)[:-1]:
        name = say("groups.with_other_answers", language, answer=texts[place])
        rest += counts.pop(texts[place])
    if not rest:
        return with_counts(estimate, counts)
    note = say("groups.rare_texts", least=least)
    return with_counts(estimate, counts | {unused(name, texts): rest}, note)


@dataclass(frozen=True, eq=False, repr=False)
class _MergedNumber(ExactNumberEstimate):
    """Its figures have no quantile, which is one person's answer, and no bin of a few people."""

    _least: int
    _levels = ()

    @cached_property
    def _shown(self) -> Estimate:
        starts = [run[0] for run in runs(self.histogram().counts.tolist(), self._least)]
        return self.histogram(self._default_edges[[*starts, -1]].tolist())

    def _figures_of_answers(self) -> dict[str, Any]:
        # A value that stands in for missing answers hides no one: it can be subtracted.
        if self._times[self._values != self._range.missing].sum() < self._least:
            return {"estimates": [], "notes": [say("groups.few_answers", least=self._least)]}
        figures = super()._figures_of_answers()
        figures["notes"].append(say("groups.merged_numbers", least=self._least))
        return figures
