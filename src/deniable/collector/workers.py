"""Running the application on a listening socket, in this process or in several."""

import gc
import multiprocessing
import os
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

import uvicorn
from starlette.types import ASGIApp

from deniable.collector.errors import log
from deniable.collector.service import Service
from deniable.device.errors import InvalidValueError

Maker = Callable[[Service], ASGIApp]

_GRACE_SECONDS = 10
_MOST_FILES = 1 << 20


def http_server(app: ASGIApp) -> uvicorn.Server:
    # A batch makes tens of thousands of objects that form no cycles. By default, Python would stop
    # to look for some after every few hundred.
    gc.freeze()
    gc.set_threshold(50_000)
    config = uvicorn.Config(
        app,
        # An access log is addresses and times. Warnings are each about one request too.
        access_log=False,
        log_level="error",
        server_header=False,
        ws="none",
        lifespan="on",
        workers=1,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    return uvicorn.Server(config)


def check_workers(workers: int) -> None:
    # There, a listening socket can belong to the event loop of one process only.
    if workers > 1 and sys.platform == "win32":
        raise InvalidValueError(
            f"On Windows the collector runs as one process; got --workers {workers}. "
            "Leave out --workers, or run it under WSL."
        )


def run(create_app: Maker, service: Service, listener: socket.socket, workers: int) -> None:
    """Serve until interrupted. Requests in progress are finished first."""
    _allow_more_files()
    with suppress(KeyboardInterrupt):
        if workers == 1:
            http_server(create_app(service)).run([listener])
        else:
            _supervise(create_app, service, listener, workers)


def _allow_more_files() -> None:
    """Each connection is an open file, and the usual soft limit is 256 or 1,024."""
    if sys.platform == "win32":
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MOST_FILES if hard == resource.RLIM_INFINITY else min(hard, _MOST_FILES)
    while 0 <= soft < wanted:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            return
        except (ValueError, OSError):  # macOS allows less than its hard limit says.
            wanted //= 2


def _supervise(create_app: Maker, service: Service, listener: socket.socket, workers: int) -> None:
    def start(place: int) -> BaseProcess:
        process = multiprocessing.get_context("spawn").Process(
            target=_work, args=(create_app, service, listener, place), daemon=True
        )
        process.start()
        return process

    processes: list[BaseProcess] = []
    try:
        processes.extend(map(start, range(workers)))
        while True:
            wait([process.sentinel for process in processes])
            time.sleep(1)  # A worker that cannot start must not spin.
            for place, process in enumerate(processes):
                if not process.is_alive():
                    log.error("A worker ended with status %s. Starting another.", process.exitcode)
                    processes[place] = start(place)
    finally:
        for process in processes:
            process.terminate()
        for process in processes:
            process.join(2 * _GRACE_SECONDS)
            process.kill()


def _work(create_app: Maker, service: Service, listener: socket.socket, place: int) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    service.metrics.write_as(place)
    run(create_app, service, listener, 1)


def _end_with_parent() -> None:
    """If the parent is killed, free the port at once for the collector that replaces it."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
