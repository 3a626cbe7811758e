"""A number's mean, overall or in each group, and whether the groups differ."""

import math
from collections.abc import Sequence
from dataclasses import astuple
from typing import Any, overload

import numpy as np

from deniable.analysis import ratios
from deniable.analysis.answers import Flags
from deniable.analysis.comparing import compared, describe_groups, read_groups
from deniable.analysis.data import Data
from deniable.analysis.figures import Figure, Figures, Reported
from deniable.analysis.misfit import design_notes, misfit_notes
from deniable.analysis.quantities import Quantity, read_quantity
from deniable.analysis.sample import Sample, draw_sample
from deniable.bulk.groups import Factor, check_group_count, group_text
from deniable.device.errors import InvalidValueError
from deniable.estimation.intervals import check_confidence
from deniable.estimation.significance import Significance
from deniable.render.catalogue import say
from deniable.render.display import SIMULATED

_FARTHEST = 500  # Noise can carry a logarithm anywhere, and its power must stay finite.


class Means(Figures):
    """A `Figure` for each group. `test` asks if they differ, and `difference` by how much."""

    _are_shares = False
    test: Significance | None  # `None` where the notes say why there is none.

    def __init__(
        self,
        quantity: Quantity,
        by: str,
        groups: Factor,
        sample: Sample,
        confidence: float,
        notes: Sequence[str],
    ) -> None:
        self._quantity, self._groups, self._sample = quantity, groups, sample
        found = {
            label: _mean(quantity, sample, confidence, groups.codes == code).figure
            for code, label in enumerate(groups.labels)
        }
        answered, total = quantity.powers[:2] @ sample.parts()
        residuals = [-total, answered] @ quantity.powers[:2]
        self.test, verdict = describe_groups(
            (quantity.name, residuals[:, None]), by, groups, sample
        )
        key = "analysis.geometric_mean" if quantity.is_log else "analysis.mean"
        title = say(key, answer=quantity.name)
        super().__init__(title, [by], found, sample, confidence, [verdict, *notes])

    def difference(self, first: Any, second: Any) -> Reported:
        """The mean in the first group less that in the second, with its `p_value`."""
        domains = [self._groups.codes == self.place(label) for label in (first, second)]

        def at(confidence: float) -> Figure:
            means = (_mean(self._quantity, self._sample, confidence, rows) for rows in domains)
            return ratios.difference(self._sample, *means)

        return compared(at, self.confidence, domains)

    def _cells_of(self, key: Any) -> Sequence[Any]:
        return [group_text(key) if isinstance(key, tuple) else key]


@overload
def mean(
    data: Any, answer: Any, design: Any = ..., *, by: None = ..., **sampling: Any
) -> Reported: ...
@overload
def mean(
    data: Any, answer: Any, design: Any = ..., *, by: str | Sequence[Any], **sampling: Any
) -> Means: ...
def mean(  # type: ignore[misc]
    data: Any,
    answer: Any,
    design: Any = None,
    *,
    by: Any = None,
    weights: Any = None,
    strata: Any = None,
    clusters: Any = None,
    confidence: float = 0.95,
) -> Reported | Means:
    """The mean among those who answered, as a figure; with `by`, one for each group.

    The answer is a number, or a category whose labels are numbers. On a log scale the mean is
    geometric. A survey's reports carry their design; any other column without one is exact.
    """
    check_confidence(confidence)
    table = Data(data)
    quantity = read_quantity(table, answer, design)
    if quantity.is_ranked:
        raise InvalidValueError(
            f"The categories of {quantity.name!r} are not numbers, so it has no mean. Use "
            "dn.analysis.prevalence for their shares."
        )
    name, groups = ("", None) if by is None else read_groups(table, by)
    grouped = None if groups is None else {name: groups.codes >= 0}
    sample = draw_sample(table, [quantity], weights, strata, clusters, also=grouped)
    quantity, groups = quantity.take(sample.rows), groups and groups.take(sample.rows)
    check_group_count(len(groups.labels) if groups else 1)
    notes = [*sample.notes, *quantity.notes]
    if quantity.answers:
        notes += design_notes(quantity.answers)
        notes += misfit_notes(quantity.answers, sample, name, groups)
    if groups is not None:
        return Means(quantity, name, groups, sample, confidence, notes)
    notes += [say("analysis.geometric")] * quantity.is_log + [SIMULATED] * sample.simulated
    value, error, low, high = astuple(_mean(quantity, sample, confidence).figure)
    return Reported(value, error, low, high, None, len(sample.rows), (*notes,))


def _mean(
    quantity: Quantity, sample: Sample, confidence: float, domain: Flags | None = None
) -> ratios.Linearized:
    parts, powers = sample.parts(domain), quantity.powers[1::-1].T
    (total, answered), (least, most) = parts @ powers, np.subtract(quantity.ends, quantity.centre)
    if answered > 1e-9:
        # Rows that all agree show no spread, so one is allowed for that lies at the other end.
        unseen = (most - least) * float(parts @ parts) if math.isfinite(most) else 0
        influences = parts[:, None] * (powers - [total, answered])
        found = ratios.fieller(
            sample, (total, answered), influences, (least, most), confidence, domain, unseen
        )
    else:  # Noise hides everyone who answered.
        found = ratios.Linearized(Figure(0, (most - least) / 2, least, most), 0 * parts)
    value, error, low, high = astuple(found.figure)
    bounds, slope = np.add([value, low, high], quantity.centre), 1.0
    if quantity.is_log:
        bounds = np.exp(bounds.clip(-_FARTHEST, _FARTHEST))
        slope = float(bounds[0])
    value, low, high = bounds.tolist()
    figure = Figure(value, float(error * slope), low, high)
    return ratios.Linearized(figure, found.influences * slope)
