"""One worker's ASGI application. The routes' docstrings are the OpenAPI descriptions."""

import asyncio
import time

from fastapi import APIRouter, FastAPI
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool

from deniable.collector import arrivals
from deniable.collector.app import assemble
from deniable.collector.catalog import StoredSurvey
from deniable.collector.engines import Database
from deniable.collector.pacing import Pacer
from deniable.collector.private_routes import private_routes
from deniable.collector.routes import stored_survey
from deniable.collector.service import Service
from deniable.shuffler import batches
from deniable.shuffler.intake import SealedIntake

_WAIT_SECONDS = 10
_POLL_SECONDS = 0.1


def create_app(service: Service) -> FastAPI:
    return assemble(service, SealedIntake, _operator_routes, _tend)


def crowd_of(service: Service, stored: StoredSurvey) -> int:
    assert stored.survey.shuffler
    return max(stored.survey.shuffler.crowd, service.least_crowd)


def _tend(database: Database, stored: StoredSurvey, sweep: bool) -> bool:
    """There is nothing to fold, and `retain_days` must not take what is not yet released."""
    return sweep and arrivals.settle(database, stored)


def _operator_routes(service: Service, database: Database, pacer: Pacer) -> APIRouter:
    routes = private_routes(service, database)

    @routes.get("/progress")
    def get_progress(survey_id: str) -> JSONResponse:
        """Counts of respondents and invitations, and the state of each batch."""
        stored = stored_survey(service, survey_id)
        with database.reading() as connection:
            crowd = crowd_of(service, stored)
            return JSONResponse(batches.progress(connection, stored, crowd, time.time()))

    @routes.post("/close")
    async def close_survey(survey_id: str, discard: bool = False) -> JSONResponse:
        """Take no more submissions, and release each batch. This cannot be undone.

        A batch below the crowd stops it, unless `discard` erases that batch. If `delivered` is
        false, sending goes on, and `progress` tells of it.
        """
        stored = stored_survey(service, survey_id)

        def close() -> None:
            with database.writing() as connection:
                batches.close(connection, stored, crowd_of(service, stored), discard)

        def states() -> set[str]:
            with database.reading() as connection:
                return {batch.state for batch in batches.listed(connection, stored)}

        await run_in_threadpool(close)
        deadline = time.monotonic() + _WAIT_SECONDS
        while (found := await run_in_threadpool(states)).difference(batches.FINAL):
            if time.monotonic() > deadline:
                break
            await asyncio.sleep(_POLL_SECONDS)
        return JSONResponse({"closed": True, "delivered": found - {"discarded"} == {"delivered"}})

    return routes
