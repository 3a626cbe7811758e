"""Notes about query parameters that a route does not know.

They are never refused, since proxies and scrapers add their own.
"""

import json
from urllib.parse import parse_qsl

from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from starlette.datastructures import MutableHeaders
from starlette.types import Message, Scope, Send

from deniable.device.errors import suggestion

HEADER = "Deniable-Notes"
_NOTES = b'{"notes":'
_MOST_NOTES = 5
_MOST_LETTERS = 40
_MOST_BYTES = 4096  # Of the query. The rest is not searched for names.


def noting(scope: Scope, send: Send) -> Send:
    """A `send` that adds the notes: to a JSON object under `notes`, and otherwise in a header."""
    start: Message = {}
    notes: list[str] = []

    async def noting_send(message: Message) -> None:
        nonlocal start, notes
        if message["type"] == "http.response.start" and (notes := _notes(scope)):
            headers = MutableHeaders(scope=message)
            if headers.get("content-type") == "application/json":
                start = message  # Its length is not known yet.
                return
            headers[HEADER] = json.dumps(notes)  # ASCII, with no control characters.
        elif start:
            message = {**message, "body": _spliced(notes, message["body"])}
            MutableHeaders(scope=start)["content-length"] = str(len(message["body"]))
            await send(start)
            start = {}
        await send(message)

    return noting_send


def _spliced(notes: list[str], body: bytes) -> bytes:
    """Parsing large results would hold up the event loop, so a route puts its own notes first."""
    opening = json.dumps(notes).encode().removesuffix(b"]")
    if not body.startswith(_NOTES + b"["):
        return b"%b%b],%b" % (_NOTES, opening, body[1:])
    rest = body.removeprefix(_NOTES + b"[")
    return _NOTES + opening + (b"" if rest.startswith(b"]") else b",") + rest


def _notes(scope: Scope) -> list[str]:
    route = scope.get("route")
    if not (isinstance(route, APIRoute) and route.include_in_schema):
        return []  # A page's script reads its own query.
    known = _known(route.dependant)
    query = scope["query_string"][:_MOST_BYTES].decode("latin-1")
    given = dict(parse_qsl(query, keep_blank_values=True))
    unknown = [name[:_MOST_LETTERS] for name in given if name not in known]
    return [
        f"The parameter {name!r} was ignored. "
        + (suggestion(name, known) if known else "This route takes none.")
        for name in unknown[:_MOST_NOTES]
    ]


def _known(dependant: Dependant) -> list[str]:
    own = [field.alias for field in dependant.query_params]
    return own + [name for inner in dependant.dependencies for name in _known(inner)]
