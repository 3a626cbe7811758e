"""Starting a shuffler. Whatever can be refused is refused before any link is printed."""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from sqlalchemy import Connection

from deniable.collector import addresses, catalog, credentials, server
from deniable.collector.catalog import StoredSurvey
from deniable.collector.service import Service
from deniable.device.errors import InvalidValueError
from deniable.device.link import parse_link
from deniable.render.catalogue import say
from deniable.shuffler.pinning import pin
from deniable.shuffler.upstream import Unavailable, Upstream


def shuffle(
    link: str,
    *,
    host: str,
    port: int,
    public_url: str | None,
    database: str,
    token: str | None,
    shuffler_token: str | None,
    workers: int,
    note: Callable[[str], None],
    **admission: Any,
) -> None:
    """Print the links to standard output, then serve until interrupted."""
    server.require_packages()
    from deniable.collector.workers import check_workers, run
    from deniable.shuffler.app import create_app, crowd_of
    from deniable.shuffler.releasing import releasing

    check_workers(workers)
    upstream = Upstream(parse_link(link), credentials.checked_shuffler_token(shuffler_token, token))
    with addresses.listen(host, port) as listener:
        url = public_url or addresses.own_url(listener)
        service, new_token, notes = prepare(
            upstream, database, public_url=url, token=token, workers=workers, **admission
        )
        (stored,) = service.surveys.values()
        crowd = crowd_of(service, stored)
        print(
            _announcement(service, stored, crowd, server.shown_token(token, new_token)), flush=True
        )
        for message in [*notes, *server.notes(service, token, new_token, "shuffle")]:
            note(message)
        if not stored.settings.invitations:
            note(say("shuffle.no_invitations"))
        note(say("serve.listening", url=addresses.own_url(listener)))
        with releasing(database, stored, crowd, upstream):
            run(create_app, service, listener, workers)


def prepare(
    upstream: Upstream,
    location: str,
    *,
    public_url: str,
    min_respondents: int | None = None,
    **settings: Any,
) -> tuple[Service, str | None, list[str]]:
    """Pin the collector's survey, after which it may be away. Also a new token, and notes."""
    if not (upstream.link.is_loopback or upstream.link.origin.startswith("https:")):
        raise InvalidValueError(say("shuffle.insecure_collector"))
    public_url = addresses.checked_public_url(public_url)
    if not (addresses.is_local(public_url) or public_url.lower().startswith("https:")):
        raise InvalidValueError(say("shuffle.insecure_link"))
    try:
        (offered, is_closed), problem = upstream.surveys(), ""
    except Unavailable as error:
        offered, is_closed, problem = [], False, str(error)
    notes = [say("shuffle.collector_away", problem=problem)] if problem else []

    def register(connection: Connection) -> dict[str, StoredSurvey]:
        catalog.claim_for_shuffler(connection)
        if (earlier := catalog.load(connection, upstream.link.survey_id)) is None:
            notes.append(say("shuffle.first_start"))
        if (stored := pin(connection, earlier, offered, is_closed)) is None:
            raise InvalidValueError(say("shuffle.no_survey", problem=problem))
        return {stored.survey.id: stored}

    service, new_token = server.start(location, register, public_url=public_url, **settings)
    return replace(service, role="shuffler", least_crowd=min_respondents or 0), new_token, notes


def _announcement(service: Service, stored: StoredSurvey, crowd: int, token: str | None) -> str:
    link = service.link(stored.survey.id)
    secret = f"#token={quote(token, safe='')}" if token else ""
    way_in = [f"  {line}" for line in server.qr_code(link, sys.stdout.isatty())]
    way_in += ["", say("serve.hand_out", link=link)]
    return "\n".join(
        [
            server.heading(stored.survey),
            say("shuffle.crowd", crowd=f"{crowd:,}"),
            "",
            *([say("shuffle.invited", link=link)] if stored.settings.invitations else way_in),
            say("shuffle.operator", link=link, secret=secret),
            "",
        ]
    )
