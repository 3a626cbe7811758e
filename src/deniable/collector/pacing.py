"""Reading gives way to intake.

One worker runs Python on one core at a time, so what the curator's requests use, the respondents'
lose. All such work is therefore done in short steps, in one thread, with rests between.
"""

import asyncio
import math
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TypeVar

T = TypeVar("T")
Steps = Generator[None, None, T]  # Work that yields wherever it can rest or be given up.

# Reading's share of the time, multiplied by the share in which an upload is in progress, stays
# below this. So reading has a tenth of a worker that is never free, and all of an idle one.
_SHARE = 0.1
_STEP_SECONDS = 0.02
_ANSWER_SECONDS = 0.005  # Charged for the event loop's part, which the thread's clock misses.
_MOST_SLOWDOWN = 10  # Beyond this, a step was waiting for the database and not for a core.


class Pacer:
    """One worker's reading thread. Use it from the event loop only."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "read")
        self._turn = asyncio.Lock()  # First come, first served: long work delays short by a step.
        self._uploads = 0
        self._busy = self._counted_to = 0.0
        # Of the last step: when it began, `_busy_seconds` then, and the time it took from others.
        self._began = self._busy_before = self._cost = 0.0

    @contextmanager
    def upload(self) -> Iterator[None]:
        """Mark an upload as in progress."""
        self._busy_seconds()
        self._uploads += 1
        try:
            yield
        finally:
            self._busy_seconds()
            self._uploads -= 1

    async def run(self, steps: Steps[T], starting: Callable[[], None] | None = None) -> T:
        """Call `starting` just before the first step. If cancelled, take no further one."""
        try:
            while True:
                async with self._turn:
                    while (rest := self._rest_owed()) > 0:
                        await asyncio.sleep(max(rest, _ANSWER_SECONDS))
                    if starting:
                        starting()
                        starting = None
                    self._began, self._busy_before = time.monotonic(), self._busy_seconds()
                    step = asyncio.wrap_future(self._thread.submit(self._step, steps))
                    try:
                        await asyncio.wait([step])
                    except asyncio.CancelledError:
                        # A thread cannot be stopped, and the next turn must rest for this step.
                        await asyncio.gather(step, return_exceptions=True)
                        raise
                if (end := step.result()) is not None:
                    return end[0]
        finally:
            with suppress(RuntimeError):  # The worker has stopped.
                self._thread.submit(steps.close)  # It may hold files.

    def close(self) -> None:
        self._thread.shutdown()

    def _step(self, steps: Steps[T]) -> tuple[T] | None:
        started, process_started = time.thread_time(), time.process_time()
        try:
            while True:
                next(steps)
                if time.thread_time() - started >= _STEP_SECONDS:
                    return None
        except StopIteration as end:
            return (end.value,)
        finally:
            # On a busy or throttled host, a second of CPU time takes longer than a second.
            granted = max(time.process_time() - process_started, _ANSWER_SECONDS)
            slowdown = min(max((time.monotonic() - self._began) / granted, 1), _MOST_SLOWDOWN)
            self._cost = (time.thread_time() - started + _ANSWER_SECONDS) * slowdown

    def _rest_owed(self) -> float:
        """Since the last step began, (cost / elapsed) * (busy / elapsed) must fall to `_SHARE`."""
        busy = self._busy_seconds() - self._busy_before
        return self._began + math.sqrt(self._cost * busy / _SHARE) - time.monotonic()

    def _busy_seconds(self) -> float:
        """For how long, so far, some upload has been in progress."""
        now = time.monotonic()
        if self._uploads:
            self._busy += now - self._counted_to
        self._counted_to = now
        return self._busy
