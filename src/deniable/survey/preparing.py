"""From a table's cells to the codes that kernels take, following each row's branch."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deniable.bulk.columns import Column
from deniable.bulk.encoders import is_grid
from deniable.device.errors import AnswerError, InvalidValueError
from deniable.survey.resolved import Question

Questions = Mapping[str, Question]


def prepare_columns(
    questions: Questions, column_of: Callable[[Question], Column]
) -> dict[str, NDArray[Any]]:
    """Read and check every question's answers as people type them."""
    prepared: dict[str, NDArray[Any]] = {}
    for name, question in questions.items():
        cells = column_of(question)
        if prepared and len(cells) != (rows := len(next(iter(prepared.values())))):
            raise InvalidValueError(
                f"The columns have different lengths ({min(rows, len(cells)):,} and "
                f"{max(rows, len(cells)):,}). Give every question one answer for each person."
            )
        hidden = hidden_rows(question, questions, prepared)
        prepared[name] = _prepared(question, blanked(question, cells, hidden))
    return prepared


def hidden_rows(
    question: Question, questions: Questions, prepared: Mapping[str, NDArray[Any]]
) -> NDArray[np.bool_] | None:
    """Which rows are not asked a follow-up: `device.branching.is_shown`, for many at once."""
    if not question.show_if:
        return None
    met = [_meets(questions[name], prepared[name], x) for name, x in question.show_if.items()]
    return ~np.logical_and.reduce(met)


def _meets(parent: Question, answers: NDArray[Any], values: tuple[Any, ...]) -> NDArray[np.bool_]:
    assert parent.categories is not None
    codes = [*map(parent.categories.code, values)]
    if parent.domain.kind != "multi":
        return np.isin(answers, codes)
    return np.logical_or.reduce([answers[:, code // 8] >> code % 8 & 1 == 1 for code in codes])


def blanked(question: Question, cells: Column, hidden: NDArray[np.bool_] | None) -> Column:
    """The cells, with no answer in the hidden rows. Tools write all kinds of codes there."""
    if hidden is None or not hidden.any():
        return cells
    if is_grid(cells):
        missing = np.arange(np.shape(cells.values)[1]) == question.domain.options.code(None)
        return replace(cells, values=np.where(hidden[:, None], missing, cells.values))
    values, indices = cells.dictionary()
    places = np.where(hidden, len(values), indices.astype(np.intp) % len(values))
    return replace(cells, values=[*values, None], indices=places)


def _prepared(question: Question, cells: Column) -> NDArray[Any]:
    reader = question.rules.reader(question.encoder)
    try:
        prepared = question.encoder.encode(reader.read(cells))
    except AnswerError as error:
        raise error.about(question.id) from None
    if doubt := reader.doubt():
        raise InvalidValueError(
            f"The column {question.column!r} {doubt.why.problem}. {doubt.why.fix}"
        )
    return prepared
