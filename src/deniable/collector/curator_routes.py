"""The HTTP routes that need the curator's token. Their docstrings are the OpenAPI descriptions."""

import asyncio
import time
from functools import partial

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse

from deniable.collector import export, results, rounds
from deniable.collector.engines import Database
from deniable.collector.pacing import Pacer
from deniable.collector.private_routes import private_routes
from deniable.collector.progress import progress
from deniable.collector.result_routes import result_routes
from deniable.collector.routes import (
    JSON,
    answered_here,
    stored_survey,
)
from deniable.collector.service import Service
from deniable.collector.sharing import Shared, while_connected


def curator_routes(service: Service, database: Database, pacer: Pacer) -> APIRouter:
    routes = private_routes(service, database)
    shared = Shared(pacer)
    exporting = asyncio.Lock()  # An export holds open files and temporary space.

    routes.include_router(result_routes(service, database, shared))

    @routes.get("/rounds")
    async def get_rounds(request: Request, survey_id: str) -> Response:
        """The rounds, oldest first, each with its number of respondents."""
        compute = partial(results.round_sizes, database, stored_survey(service, survey_id))
        answer = shared.answer(("rounds", survey_id), compute)
        return Response(await while_connected(request, answer), media_type=JSON)

    @routes.get("/progress")
    async def get_progress(request: Request, survey_id: str) -> Response:
        """Counts of respondents and invitations, and the rounds that an export leaves out."""
        compute = partial(progress, database, stored_survey(service, survey_id))
        answer = shared.answer(("progress", survey_id), compute)
        return Response(await while_connected(request, answer), media_type=JSON)

    @routes.post("/rounds")
    def open_round(survey_id: str, ends: str | None = None) -> JSONResponse:
        """End the current manual round and begin the next.

        Name the current round in `ends`, and a repeated or out-of-date request cannot skip one.
        """
        stored = stored_survey(service, survey_id)
        with database.writing() as connection:
            round = rounds.open_next(connection, stored, time.time(), ends)
        return JSONResponse({"round": rounds.name_of(stored, round)})

    @routes.get("/export", response_class=Response)
    async def get_export(
        request: Request, survey_id: str, round: str | None = None, edition: int | None = None
    ) -> Response:
        """A shuffled report file: of one round, or of each that has `min_respondents`.

        The header `Deniable-Rounds-Left-Out` names the others. A file holds one edition, so
        `edition` is needed if several have reports.
        """
        stored = stored_survey(service, survey_id)

        async def write() -> export.Export:
            async with exporting:
                return await pacer.run(export.export_file(database, stored, round or None, edition))

        headers, chunks = await while_connected(request, write())
        return StreamingResponse(chunks, 200, headers, "application/vnd.apache.parquet")

    @routes.post("/close")
    def close_survey(survey_id: str) -> JSONResponse:
        """Take no more submissions. This cannot be undone."""
        stored = answered_here(service, survey_id)
        with database.writing() as connection:
            stored.close(connection)
        return JSONResponse({"closed": True})

    return routes
