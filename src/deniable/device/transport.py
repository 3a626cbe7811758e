"""One HTTP request to a collector that may be down, slow or hostile."""

import email.utils
import http.client
import json
import os
import socket
import ssl
import threading
import time
import urllib.request
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from .errors import printable
from .link import Link

MAX_SURVEY_BYTES = 16 << 20
MAX_REPLY_BYTES = 64 << 10
# Nothing here tells one device from another. Without compression, a size limit means what it says.
_HEADERS = {"User-Agent": "deniable", "Accept": "application/json", "Accept-Encoding": "identity"}
# The collector's verdicts on a survey or a submission, each with the status that it comes with.
# Gateways send errors of the same shape, even `not_found` and `unauthorized`, which judge neither.
REFUSALS = {
    400: ("malformed_json",),
    403: ("invitation_required", "unknown_invitation", "invitation_used", "shuffler_only"),
    404: ("unknown_survey", "unknown_round"),
    409: ("wrong_fingerprint", "copied_report", "wrong_key"),
    410: ("survey_closed", "round_closed"),
    413: ("body_too_large", "batch_too_large"),
    422: ("invalid_request", "impossible_report"),
}


@dataclass(frozen=True)
class Reply:
    status: int = 0  # 0 if there was no whole reply.
    document: dict[str, Any] = field(default_factory=dict)
    retry_after: float = 0.0
    failure: str = ""  # Why there was none.

    @property
    def is_busy(self) -> bool:
        """Whether the collector asks to be left alone for a while."""
        return self.status in (408, 429) or self.status >= 500

    @property
    def is_refusal(self) -> bool:
        """Only the collector's own error counts: not a cut-off reply, nor a proxy's page."""
        error = self.document.get("error")
        return isinstance(error, dict) and error.get("code") in REFUSALS.get(self.status, ())

    def acknowledges(self, submissions: int) -> bool:
        """Whether the collector has counted that many. A login page is a 200 too."""
        counts: list[Any] = [self.document.get("accepted"), self.document.get("duplicates")]
        are_numbers = all(type(count) is int and count >= 0 for count in counts)
        return self.status == 200 and are_numbers and sum(counts) == submissions

    @property
    def problem(self) -> str:
        """Why this is not the reply that was hoped for."""
        if self.failure:
            return self.failure
        if 300 <= self.status < 400:
            return "The collector redirects elsewhere, and redirects are not followed."
        if self.status < 300:
            return "The reply did not come from a collector. A network may be asking for a login."
        who = "The collector" if self.is_refusal else "The collector, or a proxy on the way,"
        error = self.document.get("error")
        if not isinstance(error, dict):
            return f"{who} answered {self.status}."
        said = printable(f"{error.get('code')}: {error.get('message')}"[:300])
        return f"{who} answered {self.status} {said.encode(errors='replace').decode()}"


def request(
    link: Link, body: bytes | None, deadline: float, route: str | None = None, token: str = ""
) -> Reply:
    """Post reports, or with no body get the survey. It returns by `deadline`, on time.monotonic.

    `route` and `token` are a shuffler's, which reaches its collector in the same way.

    A socket times each read and not the name lookup, so a collector that drips bytes could hold a
    caller for ever. Hence the thread, which the caller can walk away from.
    """
    late = Reply(failure="The collector did not answer in time.")
    if (seconds := deadline - time.monotonic()) <= 0:
        return late
    url = link.survey_url + (("/reports" if body else "") if route is None else route)
    headers = _HEADERS | ({"Content-Type": "application/json"} if body else {})
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    asked, handler = urllib.request.Request(url, body, headers), _Handler()
    replies: list[Reply] = []
    worker = threading.Thread(
        target=lambda: replies.append(_exchange(handler, link, asked, seconds)),
        name="deniable",
        daemon=True,
    )
    worker.start()
    worker.join(max(deadline - time.monotonic(), 0))
    reply = replies[0] if replies else late
    for connected in handler.sockets:  # A worker that is still reading then fails, and ends.
        with suppress(OSError):
            connected.shutdown(socket.SHUT_RDWR)
    return reply


def _exchange(
    handler: "_Handler", link: Link, asked: urllib.request.Request, seconds: float
) -> Reply:
    limit = MAX_REPLY_BYTES if asked.data else MAX_SURVEY_BYTES
    # With only these two handlers, it keeps no cookie and follows no redirect.
    opener = urllib.request.OpenerDirector()
    opener.add_handler(handler)
    content = bytearray()
    try:
        opener.add_handler(urllib.request.ProxyHandler(_proxies(link)))
        with opener.open(asked, timeout=seconds) as response:
            # In pieces, because `read` takes a negative chunk size to mean "without limit".
            while len(content) <= limit and (piece := response.read1(1 << 16)):
                content += piece
    except Exception as error:  # Sockets, TLS and HTTP each have their own; all mean "not now".
        cause = printable(str(getattr(error, "reason", None) or error)[:200])
        return Reply(failure=f"The collector cannot be reached ({cause or type(error).__name__}).")
    if len(content) > limit:
        return Reply(failure="The collector's reply is too large.")
    document = None
    with suppress(ValueError, RecursionError):
        document = json.loads(content)
    return Reply(
        response.status,
        document if isinstance(document, dict) else {},
        _seconds(response.headers.get("Retry-After", "")),
    )


class _Handler(urllib.request.AbstractHTTPHandler):
    """Speaks http and https, and lists the sockets that it reads from."""

    http_request = https_request = urllib.request.AbstractHTTPHandler.do_request_

    def __init__(self) -> None:
        super().__init__()
        self.sockets: list[socket.socket] = []

    def http_open(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        return self.do_open(self._connection, request, secure=request.type == "https")

    https_open = http_open

    def _connection(self, host: str, *, secure: bool = True, **options: Any) -> Any:
        connection: Any = (
            http.client.HTTPSConnection(host, context=_trusted_authorities(), **options)
            if secure
            else http.client.HTTPConnection(host, **options)
        )
        connection.response_class = self._response
        return connection

    def _response(self, connected: socket.socket, **options: Any) -> http.client.HTTPResponse:
        self.sockets.append(connected)
        return _Response(connected, **options)


class _Response(http.client.HTTPResponse):
    def _read_status(self) -> tuple[str, int, str]:
        """The library skips only the interim status 100, and a CDN may send 103."""
        version, status, reason = super()._read_status()  # type: ignore[misc]
        return version, 100 if status < 200 else status, reason


def _proxies(link: Link) -> dict[str, str]:
    """The user's proxy. One that cannot be used is never bypassed: it may hide their address."""
    scheme, _, host = link.origin.partition("://")
    settings = urllib.request.getproxies()
    proxy = settings.get(scheme) or settings.get("all")
    if not proxy or link.is_loopback or urllib.request.proxy_bypass(host):
        return {}
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    if not proxy.lower().startswith("http://"):
        raise ValueError("the proxy's address must start with http://")
    return {scheme: proxy}


def _seconds(retry_after: str) -> float:
    """The header is a number of seconds or a date."""
    with suppress(ValueError, OverflowError):
        if retry_after.isdigit():
            return float(retry_after)
        return email.utils.parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0.0


@cache
def _trusted_authorities() -> ssl.SSLContext:
    """Slow enough to be worth keeping. A file of authorities replaces the system's."""
    return ssl.create_default_context(cafile=os.environ.get("SSL_CERT_FILE") or None)
