"""Stored submissions a page at a time, and a uniformly random order in bounded memory."""

import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from operator import itemgetter
from typing import Any

import numpy as np
from sqlalchemy import Connection, select

from deniable.bulk.bits import Rows
from deniable.bulk.randomness import RandomSource
from deniable.bulk.sampling import permutation, uniform
from deniable.collector.catalog import StoredSurvey

Reading = Callable[[], AbstractContextManager[Connection]]

_HEAP_BYTES = 32 << 20  # With what it takes to shuffle them.
_MOST_HEAPS = 200  # Each is an open file.
_SHUFFLE_OVERHEAD = 32


def rows_at_once(width: int) -> int:
    """For a page or a block of rows this wide."""
    return max(1, _HEAP_BYTES // 32 // (width + _SHUFFLE_OVERHEAD))


def pages(reading: Reading, stored: StoredSurvey, wanted: Iterable[int]) -> Iterator[Sequence[Any]]:
    """Each submission's record and round, once, in the order of their ids."""
    last, size = b"", rows_at_once(stored.layout.width)
    while True:
        parts = [
            select(table.c.record, table.c.round, table.c.id)
            .where(stored.rows_in(table), table.c.round.in_(wanted), table.c.id > last)
            .order_by(table.c.id)
            .limit(size)
            for table in stored.submission_tables
        ]
        with reading() as connection:
            rows = [row for part in parts for row in connection.execute(part)]
        page = sorted(rows, key=itemgetter(2))[:size]
        if not page:
            return
        yield page
        last = page[-1].id


def mixed(blocks: Iterable[Rows], count: int, width: int) -> Generator[Rows | None, None, None]:
    """Deal each of `count` rows to a random heap on disk, then yield each heap, shuffled.

    While it deals it yields None, so that its caller can rest.
    """
    number = min(count * (width + _SHUFFLE_OVERHEAD) // _HEAP_BYTES + 1, _MOST_HEAPS)
    source = RandomSource()
    with ExitStack() as stack:
        heaps = [stack.enter_context(tempfile.TemporaryFile()) for _ in range(number)]
        for rows in blocks:
            dealt = uniform(source, number, len(rows))
            for place, heap in enumerate(heaps):
                heap.write(rows[dealt == place].tobytes())
            yield None
        for heap in heaps:
            heap.seek(0)
            rows = np.frombuffer(heap.read(), np.uint8).reshape(-1, width)
            yield rows[permutation(source, len(rows))]
