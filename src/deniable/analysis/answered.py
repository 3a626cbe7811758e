"""Shares among the people who answered: each category's share, over one less that of `missing`."""

from dataclasses import dataclass

import numpy as np

from deniable.analysis.answers import Answers, Flags
from deniable.analysis.figures import Figure
from deniable.analysis.ratios import Linearized
from deniable.analysis.sample import Sample
from deniable.analysis.shares import Mean, Ratio, share_mean
from deniable.device.errors import InvalidValueError
from deniable.estimation.intervals import Floats


@dataclass(frozen=True)
class Answered:
    answers: Answers
    sample: Sample
    missing: int  # The code of the category that is left out.

    @property
    def codes(self) -> list[int]:
        return [code for code in range(len(self.answers.labels)) if code != self.missing]

    def skipped(self, domain: Flags | None, confidence: float) -> Mean:
        return share_mean(self.answers, self.missing, self.sample, domain, confidence)

    def share(self, code: int, skipped: Mean) -> Linearized:
        """Where too few can be seen to have answered, the interval runs from 0 to 1."""
        own = share_mean(self.answers, code, self.sample, skipped.domain, skipped.confidence)
        if (answered := 1 - skipped.value) <= 1e-9:
            return Linearized(Figure(1 / len(self.codes), 0.5, 0.0, 1.0), 0 * own.parts)
        # No one is in both categories, so the product of their scores is all noise. That goes back
        # in where a finite-population correction took it out, as it does for a variance.
        noise = float(self.sample.row_fractions @ (own.parts**2 * own.scores * skipped.scores))
        ratio = Ratio(own, skipped, (0, 1, 0), (1, 0, -1), noise)
        figure = ratio.figure() if ratio.is_defined else Figure(ratio.value, ratio.error, 0.0, 1.0)
        return Linearized(figure, (own.influences + ratio.value * skipped.influences) / answered)

    def residuals(self) -> Floats:
        """A column for each category. It has mean 0 in any group whose shares are everyone's."""
        parts, answered = self.sample.parts(), 1 - self.answers.scores(self.missing)
        scores = np.column_stack([self.answers.scores(code) for code in self.codes])
        residuals = scores * (parts @ answered) - np.outer(answered, parts @ scores)
        return residuals - residuals.mean(axis=1, keepdims=True)  # Their sum is all noise.


def among_answered(answers: Answers, sample: Sample) -> Answered | None:
    """`None` if no category takes missing answers, since then every report is of an answer."""
    whole = answers.whole or answers
    if (label := whole.categories.missing) is None:
        return None
    if answers.whole is not None:
        raise InvalidValueError(
            f"Shares among those who answered are for a whole question with one answer, and "
            f"{answers.name!r} is one category or option of {whole.name!r}."
        )
    if len(answers.labels) == 2 or isinstance(label, bool):
        raise InvalidValueError(
            f"In {answers.name!r} a missing answer counts as {label!r}, so those who answered "
            'cannot be told apart. That takes a category of its own, as in missing = "No answer".'
        )
    return Answered(answers, sample, answers.code_of(label))
