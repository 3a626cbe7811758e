"""One computation for all who ask the same thing, and none for those who have left."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect, Request

from deniable.collector.pacing import Pacer, Steps

T = TypeVar("T")
B = TypeVar("B", bound=bytes)

_AT_ONCE = 4  # Each computation holds a round's tallies. Those that wait hold nothing.
_KEPT_BYTES = 64 << 20
_ENTRY_BYTES = 4 << 10  # An allowance for the key and the version.


async def while_connected(request: Request, work: Coroutine[Any, Any, T]) -> T:
    """Await `work`, but cancel it if the sender hangs up."""

    async def hang_up() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    working, listening = asyncio.create_task(work), asyncio.create_task(hang_up())
    try:
        await asyncio.wait([working, listening], return_when=asyncio.FIRST_COMPLETED)
        if working.done():
            return working.result()
        listening.result()
        raise ClientDisconnect
    finally:
        working.cancel()
        listening.cancel()


@dataclass
class _Askers:
    waiting: set[asyncio.Future[bytes]] = field(default_factory=set)
    task: asyncio.Task[None] = field(init=False)


class Shared:
    """Answers in progress. Use it from the event loop only.

    A request is answered by the first computation that begins after it came, so it sees every
    report that was acknowledged before, by any worker.
    """

    def __init__(self, pacer: Pacer) -> None:
        self._pacer = pacer
        self._places = asyncio.Semaphore(_AT_ONCE)
        self._askers: dict[Hashable, _Askers] = {}

    async def answer(self, key: Hashable, compute: Callable[[], Steps[B]]) -> B:
        """Requests with equal keys must have the same `compute`."""
        if (askers := self._askers.get(key)) is None:
            askers = self._askers[key] = _Askers()
            askers.task = asyncio.create_task(self._serve(askers.waiting, compute))
        answer = asyncio.get_running_loop().create_future()
        askers.waiting.add(answer)
        try:
            return await answer
        finally:
            askers.waiting.remove(answer)
            if not askers.waiting:
                askers.task.cancel()
                del self._askers[key]

    async def _serve(
        self, waiting: set[asyncio.Future[bytes]], compute: Callable[[], Steps[bytes]]
    ) -> None:
        """Runs until the last asker cancels it."""
        while True:
            async with self._places:
                await self._serve_once(waiting, compute)
            await asyncio.sleep(0)  # Those just answered leave before another begins.

    async def _serve_once(
        self, waiting: set[asyncio.Future[bytes]], compute: Callable[[], Steps[bytes]]
    ) -> None:
        in_time: list[asyncio.Future[bytes]] = []
        outcome: bytes | Exception
        try:
            outcome = await self._pacer.run(compute(), lambda: in_time.extend(waiting))
        except Exception as error:
            outcome = error
        for answer in in_time or waiting:  # A failure to begin is everybody's.
            if answer.done():
                continue
            if isinstance(outcome, Exception):
                answer.set_exception(outcome)
            else:
                answer.set_result(outcome)


class Kept:
    """The last answer for each key, in bounded memory. Use it from the reading thread only."""

    def __init__(self) -> None:
        self._answers: OrderedDict[Hashable, tuple[object, bytes]] = OrderedDict()
        self._bytes = 0

    def get(self, key: Hashable, version: object) -> bytes | None:
        if key not in self._answers or self._answers[key][0] != version:
            return None
        self._answers.move_to_end(key)
        return self._answers[key][1]

    def put(self, key: Hashable, version: object, answer: bytes) -> None:
        if key in self._answers:
            self._drop(key)
        self._answers[key] = version, answer
        self._bytes += len(answer) + _ENTRY_BYTES
        while self._bytes > _KEPT_BYTES:
            self._drop(next(iter(self._answers)))

    def _drop(self, key: Hashable) -> None:
        self._bytes -= len(self._answers.pop(key)[1]) + _ENTRY_BYTES
