"""Repeated questions for a batch of respondents, kept in a memory as a device keeps its own."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from numpy.typing import NDArray

from deniable.bulk import bits
from deniable.bulk.bits import Rows
from deniable.bulk.columns import as_column
from deniable.bulk.kernels.tick_all import TickAllKernel
from deniable.bulk.kernels.unary import UnaryKernel
from deniable.bulk.randomness import RandomSource
from deniable.device.errors import AnswerError, InvalidValueError, counted
from deniable.device.laws.tick_all import TickAll
from deniable.device.laws.unary import Unary
from deniable.device.memory import OWNER, Ledger, Memory, Topic, open_ledger, respondent_name
from deniable.device.repeated import CODE_BYTES, Repeated


def kernel_of(law: Unary | TickAll) -> UnaryKernel | TickAllKernel:
    return TickAllKernel(law) if isinstance(law, TickAll) else UnaryKernel(law)


def repeated_reports(
    spec: Repeated,
    prepared: NDArray[Any],
    source: RandomSource,
    ledger: Ledger,
    question: str,
    places: Sequence[int],
) -> Rows:
    """`Repeated.report` for the respondents at `places` in the ledger's batch."""
    kernel = kernel_of(spec.permanent)
    if isinstance(kernel, TickAllKernel):
        options = kernel.draw_options(source, len(prepared))
        options = recall(ledger, spec.options_topic(question), places, None, options)
        answers = kernel.filled_in(options, prepared)
        rows = kernel.flipped(answers, kernel.law.q, source)
    else:
        answers = bits.integers_to_rows(prepared, CODE_BYTES)
        rows = kernel.randomize(prepared, source)
    remembered = recall(ledger, spec.topic(question), places, answers, rows)
    return kernel.flipped(remembered, 1 - spec.keep, source)


def first_reports(spec: Repeated, prepared: NDArray[Any], source: RandomSource) -> Rows:
    """`Repeated.draw` in bulk. Nothing is remembered: for simulations and audits only."""
    kernel = kernel_of(spec.permanent)
    return kernel.flipped(kernel.randomize(prepared, source), 1 - spec.keep, source)


def recall(
    ledger: Ledger, topic: Topic, places: Sequence[int], answers: Rows | None, drawn: Rows
) -> Rows:
    """`Ledger.recall` on arrays. Without `answers`, each respondent has one row for the topic."""
    keys = [b""] * len(places) if answers is None else bits.rows_to_bytes(answers)
    rows = ledger.recall(topic, places, keys, bits.rows_to_bytes(drawn))
    return bits.bytes_to_rows(rows, drawn.shape[1])


def batch_ledger(
    memory: object, respondents: Any, count: int, simulated: bool
) -> AbstractContextManager[Ledger]:
    if not isinstance(memory, Memory):
        raise InvalidValueError(
            "A repeated question needs a memory: with fresh noise each time, a few reports would "
            'give the answer away. Pass memory=deniable.Memory("memory.sqlite3").'
        )
    return open_ledger(memory, respondent_names(respondents, count), simulated)


def respondent_names(respondents: Any, count: int) -> list[str]:
    """A distinct name for each of `count` answers."""
    if respondents is None:
        if count > 1:
            raise InvalidValueError(
                f"Got {counted(count, 'answer')}, and the memory must know whose each is. "
                "Pass respondents=, with an id for each that stays the same from round to round."
            )
        return [OWNER] * count
    values, indices = as_column(respondents).dictionary()
    if len(indices) != count:
        raise InvalidValueError(
            f"Got {counted(count, 'answer')} and {counted(len(indices), 'respondent')}. "
            "Give one id for each."
        )
    names: list[str] = []
    try:
        names.extend(respondent_name(values[index]) for index in indices.tolist())
    except AnswerError as error:
        raise AnswerError(len(names), error.problem, error.fix) from None
    if len(set(names)) < count:
        first: dict[str, int] = {}
        raise AnswerError(
            next(i for i, name in enumerate(names) if first.setdefault(name, i) != i),
            "has the same respondent as an earlier one",
            "A round takes one answer from each person, so randomize each round by itself.",
        )
    return names
