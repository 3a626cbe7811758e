"""Where the collector listens, and the addresses that it hands out and lets in."""

import errno
import ipaddress
import socket
from urllib.parse import SplitResult, urlsplit

from deniable.device.errors import DeniableError, InvalidValueError

_USUAL_PORTS = {"http": 80, "https": 443}


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
        # Connections inherit this. Without it or uvloop, a reply's body waits some 40 ms for the
        # acknowledgement of its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
    except (OSError, TypeError) as error:
        number = getattr(error, "errno", None)
    if number == errno.EADDRINUSE:
        problem = "another program is using that port. Stop it, or choose another with --port"
    elif number == errno.EACCES:
        problem = "that port needs privileges. Try --port 8000"
    else:
        problem = "that is not an address of this computer. Try --host 127.0.0.1 or --host 0.0.0.0"
    raise DeniableError(f"Cannot listen on {host} port {port}: {problem}.")


def own_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        host = socket.gethostname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def is_local(url: str) -> bool:
    """Whether the link works on this computer only."""
    return is_loopback(urlsplit(url).hostname or "")


def is_loopback(host: str) -> bool:
    return host in ("localhost", "::1") or host.startswith("127.")


def checked_public_url(url: str) -> str:
    _parts(url, "--public-url")
    return url.rstrip("/")


def checked_origin(origin: str) -> str:
    """An origin as browsers write it."""
    if origin == "*":
        return origin
    parts = _parts(origin, "--allow-origin")
    host = parts.netloc.lower().removesuffix(f":{_USUAL_PORTS[parts.scheme]}")
    if parts.path.strip("/"):
        raise InvalidValueError(
            f"An origin has no path; got {origin!r}. Try --allow-origin {parts.scheme}://{host}."
        )
    return f"{parts.scheme}://{host}"


def _parts(url: str, flag: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        plain = url.isprintable() and not set(url) & set(" ?#@*")
        if plain and parts.scheme in _USUAL_PORTS and parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        pass
    raise InvalidValueError(
        f"{flag} must be a plain http:// or https:// address; got {url!r}. "
        f"Try {flag} https://survey.example.org."
    )
