"""What the curator's and the operator's routes share: the token, and making invitations."""

import codecs
from typing import Annotated

from fastapi import APIRouter, Depends
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field, TypeAdapter

from deniable.collector import bodies, credentials
from deniable.collector.engines import Database
from deniable.collector.limits import MAX_INVITATIONS
from deniable.collector.routes import (
    SURVEY,
    Sent,
    answered_here,
    body_of,
    json_content,
    require_owner,
)
from deniable.collector.service import Service


class Invitations(BaseModel):
    count: int = Field(strict=True, ge=1, le=MAX_INVITATIONS)


_INVITATIONS = TypeAdapter(Invitations)
# FastAPI would parse the whole of this body on the event loop, before it looks at the token.
_INVITATIONS_OPERATION = {
    "requestBody": {"required": True, **json_content(_INVITATIONS.json_schema())}
}


def private_routes(service: Service, database: Database) -> APIRouter:
    """Any route that is added to this needs the token too."""

    async def authorize(sent: Sent) -> None:
        require_owner(service, sent)

    routes = APIRouter(prefix=SURVEY, tags=[service.owner], dependencies=[Depends(authorize)])

    @routes.post("/invitations", openapi_extra=_INVITATIONS_OPERATION)
    def create_invitations(
        survey_id: str, body: Annotated[bytes, Depends(body_of)]
    ) -> JSONResponse:
        """New one-time links. They are shown only here: the database keeps their hashes."""
        text = body.removeprefix(codecs.BOM_UTF8) or b"{}"
        count = bodies.validated(_INVITATIONS, bodies.parsed(text, most_values=1)).count
        stored = answered_here(service, survey_id)
        with database.writing() as connection:
            codes = credentials.invite(connection, stored, count)
            made = credentials.invitations_made(connection, stored)
        link = service.link(survey_id)
        links = [f"{link}#invitation={code}" for code in codes]
        return JSONResponse({"links": links, "made": made})

    return routes
