"""Starting a collector. Whatever can be refused is refused before any link is printed."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from sqlalchemy import Connection

from deniable.collector import addresses, catalog, credentials
from deniable.collector.catalog import StoredSurvey
from deniable.collector.engines import open_database
from deniable.collector.limits import DEFAULT_RATE_LIMIT, RateLimit
from deniable.collector.metrics import Metrics
from deniable.collector.service import Service
from deniable.device.errors import InvalidValueError, printable
from deniable.planning.budget import refusals
from deniable.render.catalogue import say
from deniable.render.epsilon import delta_text, epsilon_text
from deniable.survey.survey import Survey
from deniable.system.extras import require
from deniable.system.storage import PathLike

_SHORT_TOKEN = 16
_QUIET_ZONE = 4
_DARK_ON_LIGHT = "\x1b[38;5;16;48;5;231m{}\x1b[0m"


def serve(
    paths: Sequence[PathLike],
    *,
    host: str,
    port: int,
    public_url: str | None,
    database: str,
    token: str | None,
    workers: int,
    min_respondents: int | None,
    note: Callable[[str], None],
    **admission: Any,
) -> None:
    """Print the links to standard output, then collect until interrupted.

    `admission` has the `shuffler_token`, `rate_limit` and `allowed_origins` of `prepare`.
    """
    require_packages()
    from deniable.collector.app import create_app
    from deniable.collector.workers import check_workers, run

    check_workers(workers)
    surveys = _load_surveys(paths, min_respondents)
    with addresses.listen(host, port) as listener:
        url = public_url or addresses.own_url(listener)
        service, new_token = prepare(
            surveys, database, public_url=url, token=token, workers=workers, **admission
        )
        shown = shown_token(token, new_token)
        for survey_id in service.surveys:
            print(_announcement(service, survey_id, shown, sys.stdout.isatty()), flush=True)
        for message in notes(service, token, new_token, "serve"):
            note(message)
        for survey in {survey.id: survey for survey in surveys}.values():  # The newest of each.
            if survey.edition < (newest := service.surveys[survey.id].survey.edition):
                editions = {"given": str(survey.edition), "newest": str(newest)}
                note(say("serve.older_edition", survey=repr(survey.id), **editions))
        for survey in surveys:
            for warning in refusals(survey):
                note(f"{_name(survey)}: {warning}" if len(surveys) > 1 else warning)
        if not public_url and not addresses.is_local(service.public_url):
            note(say("serve.guessed_links"))
        note(say("serve.listening", url=addresses.own_url(listener)))
        run(create_app, service, listener, workers)


def require_packages() -> None:
    for module in ("fastapi", "uvicorn", "alembic", "segno"):
        require(module, "server")


def shown_token(token: str | None, new_token: str | None) -> str | None:
    """Output that is not a terminal tends to be kept in a log, where a set token has no place."""
    return new_token or (token if sys.stdout.isatty() else None)


def prepare(
    surveys: Sequence[Survey], location: str, *, shuffler_token: str | None = None, **settings: Any
) -> tuple[Service, str | None]:
    """A collector of these surveys. `settings` are those of `start`."""
    shuffler_hash = b""
    if any(survey.shuffler for survey in surveys):
        shared = credentials.checked_shuffler_token(shuffler_token, settings.get("token"))
        shuffler_hash = credentials.hashed(shared)

    def register(connection: Connection) -> dict[str, StoredSurvey]:
        catalog.require_collectors(connection)
        return {survey.id: catalog.register(connection, survey) for survey in surveys}

    service, new_token = start(location, register, **settings)
    return replace(service, shuffler_hash=shuffler_hash), new_token


def start(
    location: str,
    register: Callable[[Connection], dict[str, StoredSurvey]],
    *,
    public_url: str,
    token: str | None = None,
    workers: int = 1,
    rate_limit: int | None = None,
    allowed_origins: Sequence[str] = (),
) -> tuple[Service, str | None]:
    """Bring the database up to date, in one transaction. Also return a newly made token."""
    public_url = addresses.checked_public_url(public_url)
    origins = tuple(map(addresses.checked_origin, allowed_origins))
    credentials.check_token(token, "DENIABLE_TOKEN")
    with open_database(location) as database, database.starting() as connection:
        stored = register(connection)
        token_hash, new_token = credentials.settle_token(connection, token)
    shared = RateLimit(DEFAULT_RATE_LIMIT if rate_limit is None else rate_limit), Metrics(workers)
    return Service(location, stored, token_hash, public_url, origins, *shared), new_token


def _load_surveys(paths: Sequence[PathLike], min_respondents: int | None) -> list[Survey]:
    surveys = []
    files: dict[tuple[str, int], PathLike] = {}
    for path in paths:
        survey = Survey.load(path)
        if (key := (survey.id, survey.edition)) in files:
            raise InvalidValueError(
                f"{files[key]} and {path} both have the id {survey.id!r}. "
                "Give each survey its own id, or its own edition."
            )
        files[key] = path
        if min_respondents is not None:
            settings = replace(survey.collection, min_respondents=min_respondents)
            survey = replace(survey, collection=settings)
        surveys.append(survey)
    return sorted(surveys, key=lambda survey: survey.edition)  # The newest's settings come last.


def _name(survey: Survey) -> str:
    return survey.id + f", edition {survey.edition}" * (survey.edition > 1)


def notes(service: Service, token: str | None, new_token: str | None, topic: str) -> Iterator[str]:
    """`topic` has the sentences that differ with the role."""
    with open_database(service.location) as database, database.explaining():
        yield say("serve.stored_in", database=database.name)
        with database.reading() as connection:
            closed = [name for name, one in service.surveys.items() if one.is_closed(connection)]
    for name in closed:
        yield say(f"{topic}.closed", survey=repr(name))
    if token:
        yield say(f"{topic}.given_token")
        if len(token) < _SHORT_TOKEN:
            yield say("serve.short_token", characters=_SHORT_TOKEN)
    else:
        yield say(f"{topic}.new_token" if new_token else f"{topic}.earlier_token")
    if addresses.is_local(service.public_url):
        yield say("serve.local_links")
    elif service.public_url.startswith("http:"):
        yield say("serve.no_https")


def _announcement(service: Service, survey_id: str, token: str | None, terminal: bool) -> str:
    """One survey's links. Without `token`, the results page asks for it."""
    stored = service.surveys[survey_id]
    survey, link = stored.survey, service.link(survey_id)
    secret = f"#token={quote(token, safe='')}" if token else ""
    if survey.shuffler:
        return f"{heading(survey)}\n\n{say('serve.shuffled_links', link=link, secret=secret)}"
    way_in = [say("serve.invited")] if stored.settings.invitations else qr_code(link, terminal)
    links = say("serve.links", link=link, secret=secret)
    for_all = [] if stored.settings.invitations else [say("serve.hand_out", link=link)]
    return "\n".join([heading(survey), "", *(f"  {line}" for line in way_in), "", *for_all, links])


def heading(survey: Survey) -> str:
    facts = {
        "title": printable(survey.title or survey.id),
        "count": str(len(survey.questions)),
        "epsilon": epsilon_text(survey.epsilon),
    }
    if survey.shuffler is None:
        return say("serve.questions", **facts)
    central, delta = epsilon_text(survey.shuffler.epsilon), delta_text(survey.shuffler.delta)
    return say("serve.shuffled", central=central, delta=delta, **facts)


def qr_code(text: str, terminal: bool) -> list[str]:
    """Two rows of modules to a line. On a terminal it is black on white whatever the theme."""
    code = require("segno", "server").make_qr(text)
    rows = [list(row) for row in code.matrix_iter(border=_QUIET_ZONE)]
    rows.append([0] * len(rows[0]))  # The number of rows is odd.
    lines = [
        "".join(" ▄▀█"[2 * top + bottom] for top, bottom in zip(upper, lower, strict=True))
        for upper, lower in zip(rows[::2], rows[1::2], strict=True)
    ]
    return [_DARK_ON_LIGHT.format(line) for line in lines] if terminal else lines
