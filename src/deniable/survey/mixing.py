"""Whoever randomizes a table for a survey with a shuffler holds its answers, and so mixes them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from deniable.bulk.bits import Rows
from deniable.bulk.randomness import RandomSource
from deniable.bulk.sampling import permutation
from deniable.device.errors import InvalidValueError, counted
from deniable.device.shuffling import Shuffler
from deniable.mechanisms.reports import Reports, trusted_reports


def refuse_links(keep: Sequence[str], names_respondents: bool) -> None:
    """Nothing may stand beside a mixed report."""
    if keep:
        raise InvalidValueError(
            f"The column {keep[0]!r} cannot be kept: with [shuffler], a row is not a person. "
            "Comparing groups takes tables, so ask for it as a question in the survey's `tables`."
        )
    if names_respondents:
        raise InvalidValueError(
            "With [shuffler], reports are mixed and nothing is remembered about anyone. "
            "Leave out the memory, the respondents and any lifetime budget."
        )


def mixed_blocks(
    batches: Iterable[Mapping[str, Reports]], shuffler: Shuffler, block: int, source: RandomSource
) -> Iterator[dict[str, Reports]]:
    """Each unit's reports in an order of its own, `block` rows at a time, which is a crowd or more.

    The last block takes the remainder too, so that no one hides among fewer. The batches' sizes
    may depend on the answers, so they decide nothing.
    """
    held: dict[str, list[Rows]] = {}
    rows = 0
    batch: Mapping[str, Reports] = {}

    def taken(count: int) -> Iterator[tuple[str, Reports]]:
        for name, like in batch.items():
            whole = np.concatenate(held[name]) if held[name][1:] else held[name][0]
            held[name], data = [whole[count:]], whole[permutation(source, count)]
            yield name, trusted_reports(like.mechanism, data, like.origin)

    for batch in batches:
        for name, reports in batch.items():
            held.setdefault(name, []).append(reports.data)
        rows += len(next(iter(batch.values())))
        while rows >= 2 * block:
            yield dict(taken(block))
            rows -= block
    if rows < shuffler.crowd:
        raise InvalidValueError(
            f"The table has {counted(rows, 'row')}, and the survey's shuffler promises a crowd of "
            f"{shuffler.crowd:,} in each round. Gather more answers, or lower crowd."
        )
    yield dict(taken(rows))
