"""Telling a database's connection string from a file name, and naming it without its password."""

import os
import re
from collections.abc import Iterable
from pathlib import PurePath
from typing import NamedTuple

_KEYS = (
    r"(?:host|hostaddr|port|dbname|user|\w*password|passfile|pwd|service|options|ssl\w+"
    r"|connect_timeout|application_name|target_session_attrs)"
)
_URL = re.compile(r"([a-z][a-z0-9+_]+)://(.*)", re.IGNORECASE | re.DOTALL)
_SETTING = re.compile(rf"(?:^|[\s;?&'\"]){_KEYS}\s*=", re.IGNORECASE)
_LOGIN = re.compile(r"[^/\\:]{2,}:.*@", re.DOTALL)  # One letter is a drive.
_SECRET = re.compile(r"(password|pwd|client_secret|scram_\w+_key)\s*=", re.IGNORECASE)
# People leave `?` and `@` unescaped in passwords, both before the host and in the query.
_QUERY = re.compile(rf"\?(?=[^@]*$|(?:[^@]*&)?{_KEYS}=)")
_HOST = r"(?:\[[\w:.%]+\]|[\w.%-]*)(?::\d*)?"
_PLACE = re.compile(rf"{_HOST}(?:,{_HOST})*(?:/[^=]*)?")


class Url(NamedTuple):
    scheme: str
    login: str  # The user, and perhaps a colon and the password.
    place: str | None  # The hosts and the database. None if malformed: it may be a password.
    query: str


def split_url(text: str) -> Url | None:
    if not (url := _URL.fullmatch(text)):
        return None
    start, *query = _QUERY.split(url[2], maxsplit=1)
    login, _, place = start.rpartition("@")
    return Url(url[1], login, place if _PLACE.fullmatch(place) else None, "".join(query))


def is_connection_string(text: str) -> bool:
    """Whether this is meant for a database server, even if it is miswritten or for another kind.

    What exists, or is in a folder that does, is a file, such as a partition `host=a/1.parquet`.
    """
    resembles = "://" in text or _SETTING.search(text) or _LOGIN.match(text)
    return bool(resembles) and not _is_path(text)


def holds_secret(text: str) -> bool:
    """Whether the text has a setting such as `password=`."""
    return bool(_SECRET.search(text))


def without_secrets(text: str) -> str:
    """A location's name for messages. What may be a password is left out, to the end if need be."""
    if url := split_url(text):
        return f"{url.scheme}://{'...' if url.place is None else url.place}"
    if secret := _SECRET.search(text):
        text = f"{text[: secret.end()]}..."
    if _LOGIN.match(text) and not _is_path(text):
        text = f"{text.partition(':')[0]}:..."
    return text


def hide_secrets(message: str, locations: Iterable[str]) -> str:
    """A message in which none of these is quoted whole, whether as a path or as a literal."""
    for text in sorted(locations, key=len, reverse=True):
        if holds_secret(text) or _LOGIN.match(text) or ":" in text.partition("://")[2]:
            for form in (text, str(PurePath(text))):
                for quoted in (repr(form)[1:-1], form):
                    message = message.replace(quoted, without_secrets(text))
    return message


def _is_path(text: str) -> bool:
    return os.path.exists(text) or os.path.isdir(os.path.dirname(text))
