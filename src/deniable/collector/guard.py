"""What surrounds every request: the limits, the metrics, and one shape for errors."""

import math
import time

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from deniable.collector.engines import Database
from deniable.collector.errors import STATUSES, Refusal, StorageError, log_failure
from deniable.collector.limits import MAX_BODY_BYTES
from deniable.collector.parameters import noting
from deniable.collector.service import Service
from deniable.device.errors import counted

_RETRY_SECONDS = 5
_DATA_HEADERS = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]
_BY_STATUS = {
    404: ("not_found", "There is nothing here. Check the link."),
    405: ("method_not_allowed", "This path does not take that method."),
    413: ("body_too_large", f"A body may have {MAX_BODY_BYTES >> 20} MiB. Send smaller batches."),
}


class Guard:
    """ASGI middleware. No exception gets past it, because the server would log its message."""

    def __init__(self, app: ASGIApp, service: Service, database: Database) -> None:
        self._app, self._database = app, database
        self._rate_limit, self._metrics = service.rate_limit, service.metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = time.monotonic()
        received, responding = 0, False
        if scope["query_string"]:
            send = noting(scope, send)

        async def bounded_receive() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_BODY_BYTES:
                raise HTTPException(413)  # The one error that FastAPI lets through from here.
            return message

        async def marking_send(message: Message) -> None:
            nonlocal responding
            if not responding and scope["path"].startswith("/v1/"):
                message["headers"] = [*message["headers"], *_DATA_HEADERS]
            responding = True
            await send(message)

        address = scope["client"][0] if scope.get("client") else ""
        try:
            if wait := self._rate_limit.wait(address, started):
                requests = counted(self._rate_limit.per_minute, "request")
                limit = f"One address may send {requests} a minute."
                raise Refusal("rate_limited", limit, {"Retry-After": str(math.ceil(wait))})
            await self._app(scope, bounded_receive, marking_send)
        except ClientDisconnect:
            pass
        except Exception as error:
            response = self._failure(error)
            if not responding:
                await response(scope, receive, marking_send)
        self._metrics.time_request(time.monotonic() - started)
        return None

    def _failure(self, error: Exception) -> Response:
        refusal = self._as_refusal(error)
        self._metrics.add(refusal.code)
        status = STATUSES[refusal.code]
        usual = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": str(_RETRY_SECONDS)}}
        body = {"error": {"code": refusal.code, "message": str(refusal)}}
        return JSONResponse(body, status, getattr(error, "headers", None) or usual.get(status))

    def _as_refusal(self, error: Exception) -> Refusal:
        match error:
            case Refusal():
                # Its frames hold the body, and form a cycle that might not be freed for long.
                return error.with_traceback(None)
            case StorageError():
                self._database.note_failure(error)
                message = "The collector cannot use its database. Send the same request later."
                return Refusal("database_unavailable", message)
            case RequestValidationError():
                problem = error.errors()[0]
                place = ".".join(map(str, problem["loc"]))
                return Refusal("invalid_request", f"{place}: {problem['msg']}.")
            case HTTPException(status_code=status) if status in _BY_STATUS:
                return Refusal(*_BY_STATUS[status])
        log_failure(error)
        return Refusal("internal_error", "The collector failed. Its log says where.")
