"""The HTTP routes for anyone. Their docstrings are the OpenAPI descriptions."""

import asyncio
import time
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, Field, TypeAdapter
from starlette.concurrency import run_in_threadpool

from deniable.collector import bodies, credentials, metrics, results, rounds
from deniable.collector.addresses import is_loopback
from deniable.collector.catalog import StoredSurvey
from deniable.collector.commits import Committer
from deniable.collector.engines import Database
from deniable.collector.errors import STATUSES, Refusal
from deniable.collector.intake import check_invitation
from deniable.collector.pacing import Pacer
from deniable.collector.service import Service
from deniable.collector.submissions import UPLOAD, parse_batch

SURVEY = "/v1/surveys/{survey_id}"
_INLINE_BYTES = 64 << 10  # A larger body is parsed in a thread, so that others need not wait.
_PARSED_AT_ONCE = 2  # More would be no faster, and would take the pool's threads and memory.
JSON = "application/json"
_BEARER = HTTPBearer(auto_error=False, description="The token of the route's party.")
Sent = Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]


# The parts of the OpenAPI document that FastAPI cannot work out from the routes.
class Error(BaseModel):
    code: str = Field(description="Stable.", json_schema_extra={"enum": [*STATUSES]})
    message: str = Field(description="For people. It may change.")


class Failure(BaseModel):
    error: Error


def json_content(schema: dict[str, Any]) -> dict[str, Any]:
    return {"content": {JSON: {"schema": schema}}}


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
    "requestBody": {"required": True, **json_content(_upload_schema())},
    "responses": {
        "200": json_content({"type": "object", "properties": _COUNTS, "required": [*_COUNTS]})
    },
}


class InvitationCheck(BaseModel):
    invitation: str = Field(max_length=200)
    round: str | None = Field(None, max_length=200)


_CHECK = TypeAdapter(InvitationCheck)
_CHECK_OPERATION = {"requestBody": {"required": True, **json_content(_CHECK.json_schema())}}


def stored_survey(service: Service, survey_id: str) -> StoredSurvey:
    if survey_id not in service.surveys:
        raise Refusal("unknown_survey", "This collector has no such survey. Check the link.")
    return service.surveys[survey_id]


def answered_here(service: Service, survey_id: str) -> StoredSurvey:
    """The same, if it is this service that deals with its respondents."""
    stored = stored_survey(service, survey_id)
    if stored.survey.shuffler and service.role == "collector":
        raise Refusal(
            "shuffler_only",
            "This survey's reports, invitations and closing are its shuffler's. Use that link.",
        )
    return stored


def require_owner(service: Service, sent: Sent) -> None:
    token = sent.credentials if sent else ""
    credentials.require_token(token, service.token_hash, f"the {service.owner}'s token")


async def body_of(request: Request) -> bytes:
    return await request.body()


def public_routes(
    service: Service, database: Database, committers: Mapping[str, Committer], pacer: Pacer
) -> APIRouter:
    routes = APIRouter(tags=["anyone"])
    parsing = asyncio.Semaphore(_PARSED_AT_ONCE)

    @lru_cache(2 * sum(len(stored.editions) for stored in service.surveys.values()))
    def survey_json(survey_id: str, edition: int, closed: bool, round: str | None) -> bytes:
        document = service.surveys[survey_id].at(edition).survey.document()
        role = {"served_by": service.role} if "shuffler" in document else {}
        return results.as_json(document | {"closed": closed, "round": round} | role)

    @routes.post(f"{SURVEY}/reports", openapi_extra=_UPLOAD_OPERATION)
    async def submit_reports(request: Request) -> Response:
        """Store submissions, all or none. The answer comes once they are on disk.

        An id counts once, so after any failure the same request can be sent again.
        """
        survey_id = request.path_params["survey_id"]
        layouts = answered_here(service, survey_id).layouts
        body = await request.body()
        with pacer.upload():
            if len(body) <= _INLINE_BYTES:
                batch = parse_batch(body, *layouts)
            else:
                async with parsing:
                    batch = await run_in_threadpool(parse_batch, body, *layouts)
            receipt = await committers[survey_id].commit(batch)
        service.metrics.add("accepted", receipt.accepted)
        service.metrics.add("duplicate", receipt.duplicates)
        return Response(b'{"accepted":%d,"duplicates":%d}' % receipt, media_type=JSON)

    @routes.get(SURVEY)
    def get_survey(survey_id: str, edition: int | None = None) -> Response:
        """The resolved survey, with its `fingerprint`, `closed` and the current `round`.

        It is the newest edition, unless `edition` names another.
        """
        stored = stored_survey(service, survey_id)
        with database.reading() as connection:
            closed = stored.is_closed(connection)
            round = rounds.name_of(stored, rounds.current(connection, stored, time.time()))
        edition = stored.survey.edition if edition is None else edition
        return Response(survey_json(survey_id, edition, closed, round), media_type=JSON)

    @routes.post(f"{SURVEY}/invitations/check", openapi_extra=_CHECK_OPERATION)
    def check(survey_id: str, body: Annotated[bytes, Depends(body_of)]) -> JSONResponse:
        """200 if this invitation is unused in `round`, by default the current one. It stays so."""
        stored = answered_here(service, survey_id)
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
    async def get_metrics(request: Request, sent: Sent) -> Response:
        """Counters for Prometheus, over all workers and surveys.

        Watching them shows when reports arrive, so other computers need the curator's token. A
        shuffler always wants its operator's, since a tunnel makes every visitor look local.
        """
        if service.role == "shuffler" or not (request.client and is_loopback(request.client.host)):
            require_owner(service, sent)
        return Response(service.metrics.text(), media_type=metrics.CONTENT_TYPE)

    return routes
