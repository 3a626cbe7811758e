"""The collector's routes for a survey's shuffler. Their docstrings are the OpenAPI descriptions."""

from typing import Annotated

from fastapi import APIRouter, Depends
from fastapi.responses import JSONResponse
from pydantic import TypeAdapter

from deniable.collector import bodies, credentials
from deniable.collector.catalog import StoredSurvey
from deniable.collector.engines import Database
from deniable.collector.errors import Refusal
from deniable.collector.receiving import Part, receive
from deniable.collector.routes import SURVEY, Sent, body_of, json_content, stored_survey
from deniable.collector.service import Service

_PART = TypeAdapter(Part)
_PART_OPERATION = {"requestBody": {"required": True, **json_content(_PART.json_schema())}}


def shuffler_routes(service: Service, database: Database) -> APIRouter:
    async def shuffled_survey(survey_id: str, sent: Sent) -> StoredSurvey:
        token = sent.credentials if sent else ""
        credentials.require_token(token, service.shuffler_hash, "DENIABLE_SHUFFLER_TOKEN")
        if (stored := stored_survey(service, survey_id)).survey.shuffler is None:
            raise Refusal("unknown_survey", "This survey has no shuffler.")
        return stored

    routes = APIRouter(prefix=SURVEY, tags=["shuffler"])

    @routes.get("/batches")
    def get_editions(stored: Annotated[StoredSurvey, Depends(shuffled_survey)]) -> JSONResponse:
        """The editions that batches may be of. A shuffler also tries its token here."""
        return JSONResponse({"editions": list(stored.editions)})

    @routes.post("/batches", openapi_extra=_PART_OPERATION)
    def receive_part(
        stored: Annotated[StoredSurvey, Depends(shuffled_survey)],
        body: Annotated[bytes, Depends(body_of)],
    ) -> JSONResponse:
        """Take one part of a batch. Send the part whose number is `parts` next, until `counted`.

        A batch counts once and whole, so after any failure any part can be sent again.
        """
        part = bodies.validated(_PART, bodies.parsed(body, len(Part.model_fields)))
        return JSONResponse(receive(database, stored, part))

    return routes
