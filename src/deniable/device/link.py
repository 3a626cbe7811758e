"""The link that a respondent is given."""

import hashlib
import ipaddress
import posixpath
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qs, quote, urlsplit

from .errors import InvalidValueError

_PATH = re.compile(r"(.*)/(?:s|v1/surveys)/([A-Za-z0-9][A-Za-z0-9._-]{0,63})")
_HOST_AND_PORT = re.compile(r"(\[[0-9a-fA-F:.]+\]|[^][@:\s]+)(:\d*)?")
_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Link:
    origin: str
    prefix: str  # The path under which a proxy serves the collector.
    survey_id: str
    is_loopback: bool
    invitation: str | None = field(repr=False)

    @property
    def survey_url(self) -> str:
        return f"{self.origin}{self.prefix}/v1/surveys/{self.survey_id}"

    @property
    def is_exposed(self) -> bool:
        """Whether anyone on the way can read and change what is sent."""
        return self.origin.startswith("http:") and not self.is_loopback

    @property
    def folder_name(self) -> str:
        """The same for every spelling of a link, and safe on file systems that ignore case."""
        digest = hashlib.sha256(f"{self.origin} {self.survey_id}".encode()).hexdigest()
        return f"{digest[:24]}-{self.survey_id.rstrip('.')}"


def parse_link(text: str) -> Link:
    text = str(text).strip()
    try:
        url = urlsplit(text)
        is_plain = text.isprintable() and _HOST_AND_PORT.fullmatch(url.netloc)
        path = _PATH.fullmatch(quote(posixpath.normpath(url.path), safe="/%:@!$&'()*+,;="))
        name = (url.hostname or "").rstrip(".")
        host, port = name.encode("idna").decode(), url.port
    except ValueError:
        path = None
    # The link is not quoted, because it may hold an invitation.
    if not path or not host or not is_plain or url.scheme not in _PORTS:
        raise InvalidValueError(
            "The link must be one that `deniable serve` or `deniable shuffle` prints, such as "
            '"https://example.org/s/work", with no user name, password or further path.'
        )
    # Python follows an older rule than browsers do, by which faß.de is another site, fass.de.
    if not name.isascii() and host.encode().decode("idna") != name:
        raise InvalidValueError("Write the link's host name in its ASCII form, which has xn--.")
    origin = f"{url.scheme}://{f'[{host}]' if ':' in host else host}"
    origin += "" if port in (None, _PORTS[url.scheme]) else f":{port}"
    invitation = parse_qs(url.fragment).get("invitation", [None])[0]
    return Link(origin, path[1], path[2], _is_loopback(host), invitation)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
