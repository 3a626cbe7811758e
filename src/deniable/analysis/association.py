"""How two questions go together: their joint distribution, and a test of independence."""

import itertools
from collections.abc import Collection
from typing import Any, TypeAlias

import numpy as np
import scipy

from deniable.analysis.answers import Answers, as_answered, is_reported, read_answers
from deniable.analysis.data import Data, title
from deniable.analysis.figures import Figure, Figures
from deniable.analysis.misfit import misfit_notes
from deniable.analysis.sample import Sample, draw_sample
from deniable.analysis.shares import Mean
from deniable.device.cells import fold
from deniable.device.errors import InvalidValueError
from deniable.estimation.intervals import Floats, check_confidence
from deniable.estimation.significance import Significance
from deniable.render.catalogue import say

# What a test relates: a question, or a name with a column of scores for each of its figures.
Tested: TypeAlias = Answers | tuple[str, Floats]

_MOST_CELLS = 2500
_MOST_FLOATS = 1 << 26  # Half a gigabyte.


class Crosstab(Figures):
    """The share of people in each pair of categories: `table[True, "north"]` is a `Figure`.

    `shares` and `standard_errors` are arrays of `rows` by `columns`. `test` is the test of
    independence, or `None` where the notes say why there is none.
    """

    rows: tuple[Any, ...]
    columns: tuple[Any, ...]
    shares: Floats
    standard_errors: Floats
    test: Significance | None


def crosstab(
    data: Any,
    row: Any,
    column: Any,
    row_design: Any = None,
    column_design: Any = None,
    *,
    weights: Any = None,
    strata: Any = None,
    clusters: Any = None,
    population: Any = None,
    confidence: float = 0.95,
) -> Crosstab:
    """The joint distribution of two questions that were randomized independently of each other.

    A question with no design was asked directly, unless it is one of a survey's reports.
    """
    check_confidence(confidence)
    table = Data(data)
    if row_design is None and column_design is None and table.reports is None:
        raise InvalidValueError(
            "Say how the answers were randomized, with row_design, column_design or both."
        )
    first, rows = _question(table, row, row_design, "row")
    second, columns = _question(table, column, column_design, "column")
    if len({fold((each.whole or each).name) for each in (first, second)}) == 1:
        raise InvalidValueError(
            "row and column come from one question, so they share its noise. Give two questions."
        )
    if len(rows) * len(columns) > _MOST_CELLS:
        raise InvalidValueError(
            f"That table would have {len(rows):,} by {len(columns):,} cells, and the most is "
            f"{_MOST_CELLS:,}. Group the values first."
        )
    sample = draw_sample(table, [first, second], weights, strata, clusters, population)
    first, second = first.take(sample.rows), second.take(sample.rows)
    cells = {
        (rows[i], columns[j]): _cell(sample, first, i, second, j, confidence)
        for i, j in itertools.product(range(len(rows)), range(len(columns)))
    }
    test, verdict = describe_test(say("analysis.test.independence"), first, second, sample)
    notes = [verdict, *_noise_notes(first, second, cells.values(), sample), *sample.notes]
    notes += dict.fromkeys(misfit_notes(first, sample) + misfit_notes(second, sample))
    names = [first.name, second.name]
    result = Crosstab(say("analysis.crosstab"), names, cells, sample, confidence, notes)
    result.rows, result.columns, result.test = rows, columns, test
    grid = [[cells[one, other] for other in columns] for one in rows]
    result.shares = np.array([[cell.value for cell in line] for line in grid])
    result.standard_errors = np.array([[cell.standard_error for cell in line] for line in grid])
    return result


def describe_test(
    hypothesis: str, first: Tested, second: Answers, sample: Sample
) -> tuple[Significance | None, str]:
    """The test of independence if there can be one, and a sentence that gives it or the reason."""
    try:
        test = independence(first, second, sample)
    except InvalidValueError as error:
        return None, say("analysis.test.none", hypothesis=hypothesis, reason=error)
    return test, say("analysis.test.outcome", hypothesis=hypothesis, test=test)


def independence(first: Tested, second: Answers, sample: Sample) -> Significance:
    """Test that the true answers to two questions are unrelated.

    The two noises are independent, so the scores covary exactly as the true answers do. The
    statistic is n times the summed squares of their correlations, which under randomized response
    is Pearson's chi-square for the reports. For other samples, and where designs differ between
    rows, it gets Rao and Scott's second-order correction.
    """
    n, parts = len(sample.rows), sample.parts()
    is_simple = sample.is_simple and all(
        isinstance(each, Answers) and len(each.designs) == 1 for each in (first, second)
    )
    sizes = [len(x.labels) if isinstance(x, Answers) else x[1].shape[1] for x in (first, second)]
    if n * (sum(sizes) if is_simple else sizes[0] * sizes[1]) > _MOST_FLOATS:
        raise InvalidValueError(say("analysis.test.too_large"))
    left, right = _standardized(first, parts), _standardized(second, parts)
    correlations = (left.T * parts) @ right
    squares = float(np.sum(correlations**2))
    if is_simple:
        df = correlations.size
        return Significance(n * squares, df, None, float(scipy.special.chdtrc(df, n * squares)))
    products = (left[:, :, None] * right[:, None, :] - correlations).reshape(n, -1)
    covariance = sample.unbounded.covariance(products * parts[:, None])
    scale = float(np.trace(covariance))
    if scale < 1e-20 or not sample.degrees():
        raise InvalidValueError(say("analysis.test.too_alike"))
    effective = scale**2 / float(np.sum(covariance**2))
    denominator = effective * sample.degrees()
    p_value = float(scipy.special.fdtrc(effective, denominator, squares / scale))
    return Significance(squares / scale, effective, denominator, p_value)


def _noise_notes(
    first: Answers, second: Answers, cells: Collection[Figure], sample: Sample
) -> list[str]:
    """A note if two noises give a margin above the average cell, and most of the variance."""
    variance = float(np.mean([cell.standard_error**2 for cell in cells]))
    margin, average = 1.96 * variance**0.5, 1 / len(cells)
    sampling = average * (1 - average) * float(np.sum(sample.parts() ** 2))
    if all(first.are_direct) or all(second.are_direct):
        return []
    if margin < average or variance < 2 * sampling:
        return []
    return [say("analysis.mostly_noise", margin=f"{100 * margin:,.1f}", average=f"{average:.1%}")]


def _question(table: Data, source: Any, design: Any, role: str) -> tuple[Answers, tuple[Any, ...]]:
    if design is not None or is_reported(table, source):
        answers = read_answers(table, source, design)
        return answers, tuple(answers.labels)
    factor = table.levels(source, role)
    return as_answered(title(source, role), factor), tuple(factor.labels)


def _cell(
    sample: Sample, first: Answers, i: int, second: Answers, j: int, confidence: float
) -> Figure:
    corners = np.outer(first.score_range(i), second.score_range(j))
    scores = first.scores(i) * second.scores(j)
    return Mean(sample, scores, (corners.min(), corners.max()), confidence).as_share()


def _standardized(tested: Tested, parts: Floats) -> Floats:
    """Uncorrelated combinations of the scores, with mean 0 and variance 1."""
    if isinstance(tested, Answers):
        name, codes = tested.name, range(len(tested.labels))
        scores = np.column_stack([tested.scores(code) for code in codes])
        # Everyone is in exactly one category, so the sum of a row's scores is all noise.
        scores -= scores.mean(axis=1, keepdims=True)
    else:
        name, scores = tested[0], tested[1] / (abs(tested[1]).max() or 1)  # In any units.
    scores -= parts @ scores
    variances, directions = np.linalg.eigh((scores.T * parts) @ scores)
    varying = variances > 1e-12 * max(variances[-1], 1)
    if not varying.any():
        raise InvalidValueError(say("analysis.test.constant", answer=name))
    return scores @ (directions[:, varying] / np.sqrt(variances[varying]))
