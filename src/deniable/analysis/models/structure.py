"""A whole model: an outcome, its terms, and a logit for each randomized predictor.

Its parameters are the outcome's coefficients, each predictor's, and then the outcome's extras.
A state is one choice of the predictors' true values.
"""

import itertools
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from deniable.analysis.formulas import Terms
from deniable.analysis.likelihood import Likelihood, Mixture
from deniable.analysis.models.intercepts import RandomIntercept
from deniable.analysis.models.outcomes import Number, Outcome, Scale, YesNo
from deniable.analysis.models.search import Problem, orthonormal
from deniable.bulk.groups import unused
from deniable.device.errors import InvalidValueError
from deniable.estimation.intervals import Floats

_SMALL = 1_000_000  # Rows times terms squared, up to which the search has several starts.


class Structure:
    def __init__(
        self,
        outcome: Outcome,
        terms: Terms,
        traits: Mapping[str, tuple[YesNo, Terms]],
        variables: Any,
        groups: NDArray[np.intp] | None,
    ) -> None:
        self.outcome, self.terms, self.variables, self.groups = outcome, terms, variables, groups
        self.traits = {name: reports for name, (reports, _) in traits.items()}
        self.blocks = [terms, *(own for _, own in traits.values())]
        self.dropped = int(isinstance(outcome, Scale))  # Its cuts stand in for the intercept.
        if self.dropped and terms.names[0] != "Intercept":
            raise InvalidValueError("The cuts are ologit's intercepts. Remove the 0 or -1.")
        self.names = terms.names[self.dropped :]
        self.slices = [slice(0, len(self.names))]
        for reports, own in traits.values():
            self.slices.append(slice(len(self.names), len(self.names) + len(own.names)))
            self.names += [f"prevalence({reports.name}):{name}" for name in own.names]
        self.extras = slice(len(self.names), len(self.names) + len(outcome.extras))
        self.names += [unused(name, self.names) for name in outcome.extras]
        self.states = list(itertools.product((0, 1), repeat=len(traits)))
        self.matrices = [*self.matrices_for(variables)]

    @property
    def is_plain_logit(self) -> bool:
        return isinstance(self.outcome, YesNo) and not self.traits and self.groups is None

    def padded(self, rows: Floats) -> Floats:
        """Rows over the outcome's terms, as rows over all the parameters."""
        return np.pad(rows[:, self.dropped :], [(0, 0), (0, len(self.names) - self.slices[0].stop)])

    def stacked(self, block: int) -> Floats:
        """A block's matrix for every row, in every state that its reports allow."""
        if not self.traits:
            return self.terms.matrix
        parts = []
        for state, matrices in zip(self.states, self.matrices, strict=True):
            pairs = zip(self.traits.values(), state, strict=True)
            parts.append(matrices[block][np.all([t.seen[:, value] > 0 for t, value in pairs], 0)])
        return np.vstack(parts)

    def problem(self, weights: Floats) -> Problem:
        outcome, size, own = self.outcome, len(self.names), self.slices[0]
        to_terms, lengths = np.eye(size), np.full(size, np.sqrt(len(weights)))
        for block, (terms, columns) in enumerate(zip(self.blocks, self.slices, strict=True)):
            matrix, skip = self.stacked(block), 0 if block else self.dropped
            # Columns of length sqrt(rows) keep the coefficients on the scale of the extras.
            basis = orthonormal(matrix, terms.names) * np.sqrt(len(matrix))
            to_terms[columns, columns] = basis[skip:, skip:]
            lengths[columns] = np.linalg.norm(matrix, axis=0)[skip:]
            if skip and isinstance(outcome, Scale):
                to_terms[self.extras][outcome.cuts, columns] = -basis[0, 1:]
        to_terms[own] *= outcome.scale
        to_terms[self.extras] *= outcome.scale

        start = np.zeros(size)
        typical = np.mean([matrices[0][:, self.dropped :] for matrices in self.matrices], axis=0)
        start[own], extras = outcome.start(typical @ to_terms[own, own])
        start[self.extras] = extras / outcome.scale
        likelihood = self.likelihood(to_terms)
        if self.groups is not None:
            likelihood = RandomIntercept(partial(self.likelihood, to_terms), self.groups)
            weights = np.ones(self.groups.max() + 1)
        far = outcome.far * np.eye(size)[self._doubtful()]
        allows_penalty = isinstance(outcome, YesNo) and self.groups is None
        starts = [start, *(start + far), *(start - far)]
        return Problem(likelihood, weights, starts, to_terms, self.names, lengths, allows_penalty)

    def likelihood(self, to_terms: Floats, intercepts: Floats | None = None) -> Likelihood:
        """Of the rows, given each one's standardized random intercept."""
        states, extras = [], to_terms[self.extras]
        for state, (matrix, *others) in zip(self.states, self.matrices, strict=True):
            # Columns that are contiguous make the products with each row's weight quicker.
            matrix = (to_terms[self.slices[0]].T @ matrix[:, self.dropped :].T).T
            if intercepts is not None:
                matrix += intercepts[:, None] * extras
            parts = [self.outcome.likelihood(matrix, extras)]
            traits = zip(self.traits.values(), state, others, self.slices[1:], strict=True)
            for trait, value, other, columns in traits:
                parts.append(trait.likelihood(other @ to_terms[columns], extras).only(value))
            states.append(parts)
        return Mixture(states) if self.traits else states[0][0]

    def means(self, params: Floats, variables: Any, place: int | None) -> Floats:
        """For each row, the prediction of a label, or else the linear one, and its gradient.

        A randomized predictor that is NaN is averaged over, by its own logit.
        """
        total, own = np.zeros((len(variables), 1 + len(params))), self.slices[0]

        for state, (matrix, *others) in zip(self.states, self.matrices_for(variables), strict=True):
            weight, scores = np.ones(len(variables)), np.zeros((len(variables), len(params)))
            for name, value, other, at in zip(
                self.traits, state, others, self.slices[1:], strict=True
            ):
                share, given = scipy.special.expit(other @ params[at]), variables[name].to_numpy()
                weight *= np.where(np.isnan(given), share if value else 1 - share, given == value)
                scores[:, at] = (np.isnan(given) * (value - share))[:, None] * other
            matrix = matrix[:, self.dropped :]
            mean, slope, rest = matrix @ params[own], np.ones(len(matrix)), np.zeros(1)
            if place is not None:
                mean, slope, rest = self.outcome.means(mean, params[self.extras], place)
            gradient = mean[:, None] * scores
            gradient[:, own], gradient[:, self.extras] = slope[:, None] * matrix, rest
            total += weight[:, None] * np.column_stack([mean, gradient])
        return total

    def matrices_for(self, variables: Any) -> Iterator[list[Floats]]:
        """For each state, each block's matrix."""
        if variables is self.variables and not self.traits:  # Terms may depend on other rows.
            yield [self.terms.matrix]
            return
        for state in self.states:
            known = variables.assign(**dict(zip(self.traits, map(float, state), strict=True)))
            yield [terms.matrix_for(known[terms.formula.columns]) for terms in self.blocks]

    def _doubtful(self) -> list[int]:
        """The coefficients along which there can be several peaks, so that each side is tried."""
        if self.groups is not None:
            return []
        first, last = (self.matrices[end][0][:, self.dropped :] for end in (0, -1))
        if not isinstance(self.outcome, Number) and len(first) * len(self.names) ** 2 <= _SMALL:
            seen = [each.seen for each in (self.outcome, *self.traits.values())]
            if any(np.count_nonzero(each) > len(each) for each in seen):
                return list(range(1 - self.dropped, first.shape[1]))
        # However many the rows, a skewed outcome can be split into two kinds of people either way.
        return np.flatnonzero((first != last).any(axis=0)).tolist()
