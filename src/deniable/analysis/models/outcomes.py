"""The three kinds of outcome. Each says how likely its true values are, given the terms.

An outcome's own parameters, `extras`, come last.
"""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy

from deniable.analysis.answers import Answers, Flags
from deniable.analysis.likelihood import Likelihood, Normal, Ordered
from deniable.analysis.models.intercepts import NODES, WEIGHTS
from deniable.analysis.models.outside import PartlyOrdered
from deniable.device.errors import InvalidValueError
from deniable.estimation.intervals import Floats
from deniable.render import display
from deniable.render.labels import label_text


class Outcome(ABC):
    kind: str  # The function that fits it.
    name: str
    design_name = "direct"
    seen: Floats  # All that the likelihood knows of each row's outcome.
    endog: Floats
    extras: Sequence[str] = ()
    labels: Sequence[Any] = (None,)  # What is predicted.
    far = 3.0  # How far from the first the other searches start, in `scale`s.
    scale = 1.0

    @abstractmethod
    def likelihood(self, matrix: Floats, extras: Floats) -> Likelihood:
        """`extras` has a row for each, which gives it from a position as `matrix` gives terms."""

    @abstractmethod
    def means(self, linear: Floats, extras: Floats, place: int) -> tuple[Floats, Floats, Floats]:
        """Each row's prediction of a label, and its slopes in `linear` and in `extras`."""

    def start(self, matrix: Floats) -> tuple[Floats, Floats]:
        """First guesses at the coefficients and the extras."""
        return np.zeros(matrix.shape[1]), np.ones(len(self.extras))

    def check(self, extras: Floats) -> None:  # noqa: B027
        """Refuse a maximum that is outside the model."""


class YesNo(Outcome):
    kind = "logit"

    def __init__(self, answers: Answers, has_groups: bool = False) -> None:
        code = answers.code_of()
        said = answers.supports(code)
        yes = np.column_stack(answers.rates(code)[::-1])[answers.arms.codes]
        self.name, self.design_name = answers.name, display.mechanism_text(answers.kind)
        self.seen, self.endog = np.where(said[:, None], yes, 1 - yes), said.astype(float)
        self.possible, self.extras = (yes, 1 - yes), ["group_sd"] * has_groups

    def likelihood(self, matrix: Floats, extras: Floats) -> Ordered:
        return Ordered(self.seen, matrix, np.zeros((1, matrix.shape[1])), self.possible)

    def means(self, linear: Floats, extras: Floats, place: int) -> tuple[Floats, Floats, Floats]:
        """Averaged over the random intercept, if there is one."""
        nodes, weights = (NODES[:, None], WEIGHTS) if len(extras) else (np.zeros((1, 0)), [1.0])
        shares = scipy.special.expit(linear[:, None] + nodes @ extras)
        slopes = shares * (1 - shares) * weights
        return shares @ weights, slopes.sum(axis=1), slopes @ nodes


class Scale(Outcome):
    """P(true answer <= j) = expit(cut j - terms), among those whose answer is on the scale."""

    kind = "ologit"

    def __init__(self, answers: Answers, labels: Sequence[Any], cov: str) -> None:
        self.name, self.design_name = answers.name, display.mechanism_text(answers.kind)
        self.seen, categories = answers.chances(), answers.categories
        self.endog = self.seen.argmax(axis=1).astype(float)
        apart = [
            categories.find(x) for x in (categories.missing, categories.other) if x is not None
        ]
        self.inside = [code for code in range(len(labels)) if code not in apart]
        # The likelihood would rise without limit as the share of an unreported answer fell.
        self.outside = [c for c in range(len(labels)) if c in apart and answers.supports(c).any()]
        self.labels, self.cuts = [labels[c] for c in self.inside], slice(len(self.inside) - 1)
        if len(self.labels) < 2:
            raise InvalidValueError(f"{self.name!r} has only one answer on its scale. Use logit.")
        pairs = itertools.pairwise(map(label_text, self.labels))
        self.extras = [f"cut({low}|{high})" for low, high in pairs]
        self.extras += [f"share({label_text(labels[code])})" for code in self.outside]
        self.possible = [
            replace(answers, marks=partial(np.equal, np.full(len(self.seen), code))).chances()
            for code in range(len(labels) if cov == "expected" else 0)
        ]

    def likelihood(self, matrix: Floats, extras: Floats) -> Likelihood:
        (seen, *possible), (apart, *others) = (
            [each[:, codes] for each in (self.seen, *self.possible)]
            for codes in (self.inside, self.outside)
        )
        ordered, shares = (
            Ordered(seen, matrix, extras[self.cuts], possible),
            extras[self.cuts.stop :],
        )
        return PartlyOrdered(ordered, apart, shares, others) if self.outside else ordered

    def means(self, linear: Floats, extras: Floats, place: int) -> tuple[Floats, Floats, Floats]:
        below, count = scipy.special.expit(extras - linear[:, None]), self.cuts.stop
        signs = np.equal(range(len(extras)), place) * 1.0 - np.equal(range(len(extras)), place - 1)
        signs[count:] = 0
        slopes = below * (1 - below) * signs
        return below @ signs + (place == count), -slopes.sum(axis=1), slopes

    def start(self, matrix: Floats) -> tuple[Floats, Floats]:
        cuts = scipy.special.logit(np.arange(1, len(self.labels)) / len(self.labels))
        return np.zeros(matrix.shape[1]), np.append(cuts, [0.1] * len(self.outside))

    def check(self, extras: Floats) -> None:
        if (crossed := np.diff(extras[self.cuts]) <= 0).any():
            raise InvalidValueError(
                f"The maximum is at the boundary: {self.labels[int(crossed.argmax()) + 1]!r} was "
                f"reported no more often than noise alone explains, so its share of {self.name!r} "
                "is fitted as 0. Use prevalence by group, or logit on one category."
            )


class Amounts:
    """A column of numbers, as a question that `draw_sample` takes."""

    asked = None

    def __init__(self, name: str, values: Floats) -> None:
        self.name, self.values = name, values
        self.answered: Flags = ~np.isnan(values)


class Number(Outcome):
    kind, extras, far = "ols", ("sigma",), 0.8

    def __init__(self, name: str, values: Floats) -> None:
        if not np.isfinite(values).all() or len(np.unique(values)) < 3:
            raise InvalidValueError(
                f"ols needs finite numbers in {name!r}, with at least three different values. "
                "For a yes/no outcome, use logit."
            )
        self.name, self.seen, self.endog, self.scale = name, values, values, float(values.std())

    def likelihood(self, matrix: Floats, extras: Floats) -> Likelihood:
        return Normal(self.seen, matrix, extras[0])

    def means(self, linear: Floats, extras: Floats, place: int) -> tuple[Floats, Floats, Floats]:
        return linear, np.ones(len(linear)), np.zeros((len(linear), 1))

    def start(self, matrix: Floats) -> tuple[Floats, Floats]:
        coefficients = scipy.linalg.lstsq(matrix, self.seen, cond=1e-9)[0]
        sigma = np.sqrt(np.mean((self.seen - matrix @ coefficients) ** 2))
        if sigma < 1e-7 * self.scale:
            raise InvalidValueError(f"The terms give {self.name!r} exactly. Remove one of them.")
        return coefficients, np.array([sigma])
