"""The HTTP routes. Their docstrings are the OpenAPI descriptions."""

import asyncio
import codecs
import time
from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, Field, TypeAdapter
from starlette.concurrency import run_in_threadpool

from deniable.collector import bodies, credentials, export, metrics, results, rounds, totals
from deniable.collector.addresses import is_loopback
from deniable.collector.catalog import StoredSurvey
from deniable.collector.commits import Committer
from deniable.collector.engines import Database
from deniable.collector.errors import STATUSES, Refusal
from deniable.collector.intake import check_invitation
from deniable.collector.limits import MAX_INVITATIONS
from deniable.collector.pacing import Pacer
from deniable.collector.progress import progress
from deniable.collector.service import Service
from deniable.collector.sharing import Kept, Shared, while_connected
from deniable.collector.submissions import UPLOAD, parse_batch
from deniable.device.errors import InvalidValueError
from deniable.results.estimator import Estimator

_SURVEY = "/v1/surveys/{survey_id}"
_INLINE_BYTES = 64 << 10  # A larger body is parsed in a thread, so that others need not wait.
_PARSED_AT_ONCE = 2  # More would be no faster, and would take the pool's threads and memory.
_JSON = "application/json"
_BEARER = HTTPBearer(auto_error=False, description="The curator's token.")
_Sent = Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]


# The parts of the OpenAPI document that FastAPI cannot work out from the routes.
class Error(BaseModel):
    code: str = Field(description="Stable.", json_schema_extra={"enum": [*STATUSES]})
    message: str = Field(description="For people. It may change.")


class Failure(BaseModel):
    error: Error


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"content": {_JSON: {"schema": schema}}}


def _upload_schema() -> dict[str, Any]:
    schema = UPLOAD.json_schema()
    schema["properties"]["submissions"]["items"] = schema.pop("$defs")["Submission"]
    return schema


FAILURES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Failure, "description": "Refused, and nothing was stored."},
    "5XX": {"model": Failure, "description": "Not acknowledged. Send the same request again."},
}

_COUNTS = {name: {"type": "integer"} for name in ("accepted", "duplicates")}
# This route reads its own path and body, which is much faster.
_UPLOAD_OPERATION = {
    "parameters": [
        {"name": "survey_id", "in": "path", "required": True, "schema": {"type": "string"}}
    ],
    "requestBody": {"required": True, **_json(_upload_schema())},
    "responses": {"200": _json({"type": "object", "properties": _COUNTS, "required": [*_COUNTS]})},
}


class Invitations(BaseModel):
    count: int = Field(strict=True, ge=1, le=MAX_INVITATIONS)


_INVITATIONS = TypeAdapter(Invitations)
# FastAPI would parse the whole of this body on the event loop, before it looks at the token.
_INVITATIONS_OPERATION = {"requestBody": {"required": True, **_json(_INVITATIONS.json_schema())}}


class InvitationCheck(BaseModel):
    invitation: str = Field(max_length=200)
    round: str | None = Field(None, max_length=200)


_CHECK = TypeAdapter(InvitationCheck)
_CHECK_OPERATION = {"requestBody": {"required": True, **_json(_CHECK.json_schema())}}


def _stored(service: Service, survey_id: str) -> StoredSurvey:
    if survey_id not in service.surveys:
        raise Refusal("unknown_survey", "This collector has no such survey. Check the link.")
    return service.surveys[survey_id]


async def _body_of(request: Request) -> bytes:
    return await request.body()


def public_routes(
    service: Service, database: Database, committers: Mapping[str, Committer], pacer: Pacer
) -> APIRouter:
    routes = APIRouter(tags=["anyone"])
    parsing = asyncio.Semaphore(_PARSED_AT_ONCE)

    @lru_cache(len(service.surveys) * 2)
    def survey_json(survey_id: str, closed: bool, round: str | None) -> bytes:
        document = service.surveys[survey_id].survey.document()
        return results.as_json(document | {"closed": closed, "round": round})

    @routes.post(f"{_SURVEY}/reports", openapi_extra=_UPLOAD_OPERATION)
    async def submit_reports(request: Request) -> Response:
        """Store submissions, all or none. The answer comes once they are on disk.

        An id counts once, so after any failure the same request can be sent again.
        """
        survey_id = request.path_params["survey_id"]
        layout = _stored(service, survey_id).layout
        body = await request.body()
        with pacer.upload():
            if len(body) <= _INLINE_BYTES:
                batch = parse_batch(body, layout)
            else:
                async with parsing:
                    batch = await run_in_threadpool(parse_batch, body, layout)
            receipt = await committers[survey_id].commit(batch)
        service.metrics.add("accepted", receipt.accepted)
        service.metrics.add("duplicate", receipt.duplicates)
        return Response(b'{"accepted":%d,"duplicates":%d}' % receipt, media_type=_JSON)

    @routes.get(_SURVEY)
    def get_survey(survey_id: str) -> Response:
        """The resolved survey, with its `fingerprint`, `closed` and the current `round`."""
        stored = _stored(service, survey_id)
        with database.reading() as connection:
            closed = stored.is_closed(connection)
            round = rounds.name_of(stored, rounds.current(connection, stored, time.time()))
        return Response(survey_json(survey_id, closed, round), media_type=_JSON)

    @routes.post(f"{_SURVEY}/invitations/check", openapi_extra=_CHECK_OPERATION)
    def check(survey_id: str, body: Annotated[bytes, Depends(_body_of)]) -> JSONResponse:
        """200 if this invitation is unused in `round`, by default the current one. It stays so."""
        stored = _stored(service, survey_id)
        asked = bodies.validated(_CHECK, bodies.parsed(body, most_values=2))
        with database.reading() as connection:
            check_invitation(connection, stored, asked.invitation, asked.round, time.time())
        return JSONResponse({"usable": True})

    @routes.api_route("/healthz", methods=["HEAD"], include_in_schema=False)
    @routes.get("/healthz")
    def get_health() -> JSONResponse:
        """200 if the database answers and has room, and otherwise 503."""
        with database.reading() as connection:
            next(iter(service.surveys.values())).is_closed(connection)
        if not database.has_room():
            raise Refusal("database_unavailable", "The collector cannot store reports now.")
        return JSONResponse({"status": "ok"})

    @routes.get("/metrics", response_class=Response)
    async def get_metrics(request: Request, sent: _Sent) -> Response:
        """Counters for Prometheus, over all workers and surveys.

        Watching them shows when reports arrive, so other computers need the curator's token.
        """
        if not (request.client and is_loopback(request.client.host)):
            credentials.require_token(sent.credentials if sent else "", service.token_hash)
        return Response(service.metrics.text(), media_type=metrics.CONTENT_TYPE)

    return routes


def curator_routes(service: Service, database: Database, pacer: Pacer) -> APIRouter:
    async def authorize(sent: _Sent) -> None:
        credentials.require_token(sent.credentials if sent else "", service.token_hash)

    routes = APIRouter(prefix=_SURVEY, tags=["curator"], dependencies=[Depends(authorize)])
    shared, kept = Shared(pacer), Kept()
    exporting = asyncio.Lock()  # An export holds open files and temporary space.

    @routes.get("/results")
    async def get_results(
        request: Request,
        survey_id: str,
        round: str | None = None,
        confidence: float = 0.95,
        interval: str = "exact",
        consistent: bool = False,
        limit: Annotated[int | None, Query(ge=1)] = None,
        by: str | None = None,
        format: results.Format = "json",
        lang: Annotated[str | None, Query(pattern="^[A-Za-z0-9-]{0,35}$")] = None,
    ) -> Response:
        """Estimates for one round, by default the current one; at most `limit` rows a question.

        A question with fewer than `min_respondents` reports is left out. `by` is one of the
        JSON's `groupings`, and smaller groups are merged. `lang` is a language tag.
        """
        stored = _stored(service, survey_id)
        try:
            estimator = Estimator(confidence, interval, consistent)
        except InvalidValueError as error:
            raise Refusal("invalid_request", str(error)[:200]) from None
        if by:
            totals.check_grouping(stored, by)
        query = results.Query(estimator, round or None, by or None, limit, format, lang or None)
        compute = partial(results.results, database, stored, query, kept)
        answer = await while_connected(request, shared.answer((survey_id, query), compute))
        return Response(answer, headers=answer.headers)

    @routes.get("/rounds")
    async def get_rounds(request: Request, survey_id: str) -> Response:
        """The rounds, oldest first, each with its number of respondents."""
        compute = partial(results.round_sizes, database, _stored(service, survey_id))
        answer = shared.answer(("rounds", survey_id), compute)
        return Response(await while_connected(request, answer), media_type=_JSON)

    @routes.get("/progress")
    async def get_progress(request: Request, survey_id: str) -> Response:
        """Counts of respondents and invitations, and the rounds that an export leaves out."""
        compute = partial(progress, database, _stored(service, survey_id))
        answer = shared.answer(("progress", survey_id), compute)
        return Response(await while_connected(request, answer), media_type=_JSON)

    @routes.post("/rounds")
    def open_round(survey_id: str, ends: str | None = None) -> JSONResponse:
        """End the current manual round and begin the next.

        Name the current round in `ends`, and a repeated or out-of-date request cannot skip one.
        """
        stored = _stored(service, survey_id)
        with database.writing() as connection:
            round = rounds.open_next(connection, stored, time.time(), ends)
        return JSONResponse({"round": rounds.name_of(stored, round)})

    @routes.get("/export", response_class=Response)
    async def get_export(request: Request, survey_id: str, round: str | None = None) -> Response:
        """A shuffled report file: of one round, or of each that has `min_respondents`.

        The header `Deniable-Rounds-Left-Out` names the others.
        """
        stored = _stored(service, survey_id)

        async def write() -> export.Export:
            async with exporting:
                return await pacer.run(export.export_file(database, stored, round or None))

        headers, chunks = await while_connected(request, write())
        return StreamingResponse(chunks, 200, headers, "application/vnd.apache.parquet")

    @routes.post("/close")
    def close_survey(survey_id: str) -> JSONResponse:
        """Take no more submissions. This cannot be undone."""
        stored = _stored(service, survey_id)
        with database.writing() as connection:
            stored.close(connection)
        return JSONResponse({"closed": True})

    @routes.post("/invitations", openapi_extra=_INVITATIONS_OPERATION)
    def create_invitations(
        survey_id: str, body: Annotated[bytes, Depends(_body_of)]
    ) -> JSONResponse:
        """New one-time links. They are shown only here: the database keeps their hashes."""
        text = body.removeprefix(codecs.BOM_UTF8) or b"{}"
        count = bodies.validated(_INVITATIONS, bodies.parsed(text, most_values=1)).count
        stored = _stored(service, survey_id)
        with database.writing() as connection:
            codes = credentials.invite(connection, stored, count)
            made = credentials.invitations_made(connection, stored)
        link = service.link(survey_id)
        links = [f"{link}#invitation={code}" for code in codes]
        return JSONResponse({"links": links, "made": made})

    return routes
