"""What a worker does between requests: fold tallies, move and drop rows, clear the journal."""

import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from deniable.collector import arrivals, rounds, tallies
from deniable.collector.catalog import StoredSurvey
from deniable.collector.engines import Database
from deniable.collector.errors import StorageError, log_failure

_PAUSE_SECONDS = 1.0
# Pausing this many times as long as the work took keeps huge tallies from crowding out requests.
_REST_FACTOR = 4
_LONGEST_PAUSE_SECONDS = 10.0
# A sweep costs about the same however much it moves, so it waits this long for a lull in intake.
_SWEEP_SECONDS = 20.0


Tending = Callable[[Database, StoredSurvey, bool], bool]


def tend(database: Database, stored: StoredSurvey, sweep: bool) -> bool:
    """A collector's. Say if anything was written."""
    moved = tallies.fold(database, stored)
    if sweep or not moved:
        moved |= arrivals.settle(database, stored)
    return moved | rounds.drop_expired(database, stored, time.time())


@contextmanager
def upkeep(
    database: Database, surveys: Collection[StoredSurvey], tending: Tending = tend
) -> Iterator[None]:
    """Run in a thread for as long as the block does. Stopping at any moment loses nothing."""
    stop = threading.Event()
    thread = threading.Thread(target=_run, args=(database, surveys, tending, stop), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(_LONGEST_PAUSE_SECONDS)


def _run(
    database: Database, surveys: Collection[StoredSurvey], tending: Tending, stop: threading.Event
) -> None:
    journal_is_clear, swept = False, time.monotonic()
    while True:
        last = stop.is_set()  # One more pass, so that a stopped database has nothing pending.
        started = time.monotonic()
        sweep = last or started > swept + _SWEEP_SECONDS
        changed = [_guarded(tending, database, stored, sweep) for stored in surveys]
        swept = time.monotonic() if sweep else swept
        journal_is_clear = not any(changed) and (journal_is_clear or database.forget_order())
        if last:
            return
        rest = _REST_FACTOR * (time.monotonic() - started)
        stop.wait(min(max(rest, _PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS))


def _guarded(tending: Tending, database: Database, stored: StoredSurvey, sweep: bool) -> bool:
    try:
        return tending(database, stored, sweep)
    except StorageError as error:
        database.note_failure(error)
    except Exception as error:
        log_failure(error)
    return False
