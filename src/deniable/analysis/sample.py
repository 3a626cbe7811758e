"""How the respondents were drawn, and the variance that follows from it."""

import numbers
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import scipy
from numpy.typing import NDArray

from deniable.analysis.answers import Flags
from deniable.analysis.data import CellError, Data, title
from deniable.bulk.groups import Factor
from deniable.device.errors import InvalidValueError, counted
from deniable.estimation.intervals import Floats
from deniable.render.catalogue import say

_FEW_DEGREES = 10


class Question(Protocol):
    """Which rows were asked it, if a random draw decided that, and which have an answer."""

    @property
    def name(self) -> str: ...
    @property
    def asked(self) -> Flags | None: ...
    @property
    def answered(self) -> Flags: ...


@dataclass(frozen=True, repr=False)
class Sample:
    """The rows in use, and their sampling design. A unit is a cluster, or else one row.

    They are a domain of the sample that was drawn: a unit with no row in use counts as a zero.
    """

    rows: NDArray[np.intp]  # Positions in the table.
    weights: Floats
    units: NDArray[np.intp]  # For each row.
    strata: NDArray[np.intp]  # For each unit.
    drawn: NDArray[np.intp]  # For each stratum, its number of units, in use or not.
    fractions: Floats  # For each stratum, the share of its people in the sample, or 0 if unknown.
    is_simple: bool  # A simple random sample: no weights, strata, clusters or population.
    is_weighted: bool
    notes: tuple[str, ...]  # On the columns, the rows that were left out, and the design.
    simulated: bool

    @property
    def unbounded(self) -> "Sample":
        """The same sample with no finite-population correction."""
        return replace(self, fractions=np.zeros_like(self.fractions))

    @property
    def is_census(self) -> bool:
        return bool(np.all(self.fractions == 1))

    @property
    def row_fractions(self) -> Floats:
        return self.fractions[self.strata[self.units]]

    def degrees(self, domain: Flags | None = None) -> int:
        """Degrees of freedom: the units less the strata, of those that reach into the domain."""
        strata = self.strata
        if domain is not None:
            strata = strata[np.bincount(self.units[domain], minlength=len(strata)) > 0]
        return int(len(strata) - np.count_nonzero(np.bincount(strata)))

    def parts(self, domain: Flags | None = None) -> Floats:
        """Weights that sum to 1 over the domain, and are 0 outside it."""
        weights = self.weights if domain is None else self.weights * domain
        return weights / weights.sum()

    def covariance(self, influences: Floats) -> Floats:
        """The covariance of the sums of the columns, from the spread of units within strata."""
        totals = influences.reshape(len(self.rows), -1)
        if len(self.strata) < len(self.rows):
            totals = _sums(self.units, totals)
        means = _sums(self.strata, totals) / self.drawn[:, None]
        scale = (1 - self.fractions) * self.drawn / np.maximum(self.drawn - 1, 1)
        spread = (totals - means[self.strata]) * np.sqrt(scale)[self.strata, None]
        empty = self.drawn - np.bincount(self.strata)
        return spread.T @ spread + (means.T * scale * empty) @ means

    def variance(self, influences: Floats, parts: Floats, scores: Floats) -> float:
        """The variance of `parts @ scores`, given each row's influence on it."""
        variance = float(self.covariance(influences)[0, 0])
        if self.fractions.any():
            # Asking everyone removes sampling error but not noise, so the noise that the
            # finite-population correction took out goes back in. z(z - 1) estimates it unbiasedly.
            noise = parts**2 * scores * (scores - 1)
            variance += float(self.row_fractions @ noise)
        return max(variance, 0.0)


def critical_value(confidence: float, degrees: int) -> float:
    """Student's t, two-sided."""
    return float(scipy.special.stdtrit(max(degrees, 1), (1 + confidence) / 2))


def draw_sample(
    data: Data,
    questions: Sequence[Question],
    weights: Any,
    strata: Any,
    clusters: Any,
    population: Any = None,
    also: Mapping[str, Flags] | None = None,
) -> Sample:
    """The sample of the rows that answer every question. Its notes count those that do not.

    `also` says, for each other column that is needed, which rows have a value.
    """
    keep, notes = np.ones(data.rows, bool), []
    needed = [
        (cause, answers.name, present)
        for answers in questions
        for cause, present in (("unasked", answers.asked), ("missing", answers.answered))
        if present is not None
    ]
    needed += [("missing", name, present) for name, present in (also or {}).items()]
    for cause, name, present in needed:
        if lost := int((keep & ~present).sum()):
            notes.append(say(f"analysis.sample.{cause}", rows=counted(lost, "row"), column=name))
        keep &= present
    given = None if weights is None else _weights(data, weights, keep)
    if given is not None and (zeros := int((keep & (given == 0)).sum())):
        notes.append(say("analysis.sample.weightless", rows=counted(zeros, "row")))
        keep &= given != 0
    rows = np.flatnonzero(keep)
    if not len(rows):
        raise InvalidValueError(f"No row has all the values that are needed. {' '.join(notes)}")

    features = [] if given is None else [say("analysis.sample.weights")]
    all_layers = Factor([None], np.zeros(data.rows, np.intp))
    if strata is not None:
        all_layers = _complete(data, strata, "strata", rows)
    within = np.arange(data.rows)
    if clusters is not None:
        within = _complete(data, clusters, "clusters", rows).codes
    layers = all_layers.take(rows)
    units, unit_strata, drawn = _units(all_layers.codes, within, rows)
    features += [counted(len(drawn), "stratum", "strata")] * (strata is not None)
    features += [counted(int(drawn.sum()), "cluster")] * (clusters is not None)

    used = np.ones(len(rows)) if given is None else given[rows] / given[rows].max()
    fractions = np.zeros(len(layers.labels))
    if population is not None:
        sizes = _population_sizes(data, population, layers, rows, used)
        fractions = np.bincount(layers.codes) / sizes
        if given is None:
            used = 1 / fractions[layers.codes]
            if clusters is None:  # These weights already make up for the rows that were left out.
                drawn = np.bincount(layers.codes)
        features.append(say("analysis.sample.population", size=f"{sizes.sum():,.0f}"))

    if features:
        *others, last = features
        key = "analysis.sample.allow_for_several" if others else "analysis.sample.allow_for"
        notes.append(say(key, others=", ".join(others), last=last))
    sample = Sample(
        rows,
        used / used.mean(),
        units,
        unit_strata,
        drawn,
        fractions,
        is_simple=not features,
        is_weighted=given is not None,
        notes=tuple(dict.fromkeys([*data.notes, *notes])),
        simulated=data.reports is not None and data.reports.simulated,
    )
    if features:
        _check_units(sample, layers, "respondent" if clusters is None else "cluster")
    return sample


def _weights(data: Data, source: Any, keep: Flags) -> Floats:
    weights = data.numbers(source, "weights")
    for flags, problem in (
        (weights < 0, "negative"),
        (np.isnan(weights), "missing"),
        (np.isinf(weights), "infinite"),
    ):
        if (bad := flags & keep).any():
            raise CellError(
                title(source, "weights"),
                int(bad.argmax()),
                f"the weight is {problem} ({counted(int(bad.sum()), 'row')} in all). A weight is "
                "how many people the row stands for: correct it, or set it to 0 to leave the "
                "row out.",
            )
    return weights


def _complete(data: Data, source: Any, role: str, rows: NDArray[np.intp]) -> Factor:
    """For every row of the table. Those that are not in `rows` may have none."""
    # There may be very many, and their order is never shown.
    factor = data.groups(source, role, order=str)
    if (empty := factor.codes[rows] < 0).any():
        raise CellError(
            title(source, role),
            int(rows[empty.argmax()]),
            f"the value is missing, and {role} need one in every row with an answer. Fill it in.",
        )
    return factor


def _units(
    layers: NDArray[np.intp], within: NDArray[np.intp], rows: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """A `Sample`'s `units`, `strata` and `drawn`, from the codes of all the table's rows."""
    placed = (layers >= 0) & (within >= 0)
    # Clusters are often numbered afresh in each stratum.
    pairs = layers * len(layers) + within
    _, first, units = np.unique(pairs[rows], return_index=True, return_inverse=True)
    if len(first) == len(rows):
        first = units = np.arange(len(rows))
    in_use, strata = np.unique(layers[rows[first]], return_inverse=True)
    _, each = np.unique(pairs[placed], return_index=True)
    return units, strata, np.bincount(layers[placed][each])[in_use]


def _population_sizes(
    data: Data, population: Any, layers: Factor, rows: NDArray[np.intp], weights: Floats
) -> Floats:
    """The number of people in each stratum."""
    if isinstance(population, numbers.Real):
        sizes = float(population) * (np.bincount(layers.codes, weights) / weights.sum())
    elif isinstance(population, Mapping):
        sizes = np.array([population.get(label) for label in layers.labels])
        if sizes.dtype.kind not in "iuf":
            raise InvalidValueError(
                "population must map every stratum to a number of people. Give strata too, "
                "and spell them as the table does."
            )
    else:
        values = data.numbers(population, "population")[rows]
        sizes = values[np.unique(layers.codes, return_index=True)[1]]
        if (odd := values != sizes[layers.codes]).any():
            raise CellError(
                title(population, "population"),
                int(rows[odd.argmax()]),
                "the size is missing, or differs within one stratum. Every row needs the number "
                "of people in its stratum.",
            )
    answered = np.bincount(layers.codes)
    if (short := ~np.isfinite(sizes) | (sizes < answered - 1e-6)).any():
        place = int(short.argmax())
        where = "" if len(sizes) == 1 else f" of stratum {layers.labels[place]!r}"
        raise InvalidValueError(
            f"The population{where} comes to {sizes[place]:,.6g}, but "
            f"{counted(answered[place], 'person', 'people')} in it answered. Give the number of "
            "people that the sample was drawn from."
        )
    return np.maximum(sizes, answered).astype(float)


def _check_units(sample: Sample, layers: Factor, unit: str) -> None:
    lonely = (sample.drawn < 2) & (sample.fractions < 1)
    if lonely.any() and len(layers.labels) > 1:
        raise InvalidValueError(
            f"Stratum {layers.labels[int(lonely.argmax())]!r} has only one {unit}, "
            "so its variance cannot be estimated. Merge it with a similar stratum."
        )
    if not sample.degrees() and not sample.is_census:
        where = " in each stratum" if len(layers.labels) > 1 else ""
        raise InvalidValueError(
            f"There is only one {unit} with an answer{where}, so the variance cannot be "
            "estimated. It takes at least two."
        )
    if unit == "cluster" and sample.degrees() < _FEW_DEGREES:
        warnings.warn(say("analysis.sample.few_clusters", n=len(sample.strata)), stacklevel=4)


def _sums(codes: NDArray[np.intp], values: Floats) -> Floats:
    """A row for each code, which adds up the rows of `values` with that code."""
    return np.column_stack([np.bincount(codes, column) for column in values.T])
