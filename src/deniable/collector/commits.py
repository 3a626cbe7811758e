"""Group commit: requests that come while the disk is busy share the next transaction."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from deniable.collector import intake
from deniable.collector.catalog import StoredSurvey
from deniable.collector.engines import Database
from deniable.collector.errors import Refusal, StorageError
from deniable.collector.intake import Intake, Receipt
from deniable.collector.submissions import Batch

# In bytes of records, with an allowance for what Python keeps beside each.
_OVERHEAD = 200
_GROUP_BYTES = 16 << 20
_WAITING_BYTES = 128 << 20
_PATIENCE_SECONDS = 25


class Committer:
    """One survey's queue in one worker. Use it from the event loop only."""

    def __init__(
        self, database: Database, stored: StoredSurvey, kind: type[Intake] = Intake
    ) -> None:
        self._database, self._stored, self._kind = database, stored, kind
        self._waiting: deque[tuple[Batch, asyncio.Future[Receipt]]] = deque()
        self._waiting_bytes = 0
        self._task: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1, "commit")

    async def commit(self, batch: Batch) -> Receipt:
        """Return once the batch is on disk."""
        if self._waiting_bytes > _WAITING_BYTES:
            raise Refusal("overloaded", "Too many reports are waiting. Send these again shortly.")
        receipt = asyncio.get_running_loop().create_future()
        self._waiting.append((batch, receipt))
        self._waiting_bytes += self._size(batch)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._drain())
        return await receipt

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    async def _drain(self) -> None:
        while self._waiting:
            group, size = [], 0
            while self._waiting and size < _GROUP_BYTES:
                group.append(self._waiting.popleft())
                size += self._size(group[-1][0])
            self._waiting_bytes -= size
            outcomes = await self._store([batch for batch, _ in group])
            for (_, receipt), outcome in zip(group, outcomes, strict=True):
                if receipt.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    receipt.set_exception(outcome)
                else:
                    receipt.set_result(outcome)

    async def _store(self, batches: list[Batch]) -> Sequence[Receipt | Exception]:
        work = self._thread.submit(
            intake.store, self._database, self._stored, batches, time.time(), self._kind
        )
        try:
            return await asyncio.wait_for(asyncio.wrap_future(work), _PATIENCE_SECONDS)
        except TimeoutError:
            # The commit may yet go through. The sender retries, and its ids then count once.
            return [StorageError("it does not answer")] * len(batches)
        except Exception as error:
            return [error] * len(batches)

    def _size(self, batch: Batch) -> int:
        return (len(batch.ids) + 1) * (self._stored.at(batch.edition).layout.width + _OVERHEAD)
