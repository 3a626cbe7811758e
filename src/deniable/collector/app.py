"""One worker's ASGI application."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, NoReturn

from fastapi import APIRouter, FastAPI
from starlette.middleware.cors import CORSMiddleware

from deniable.collector import pages, routes
from deniable.collector.commits import Committer
from deniable.collector.curator_routes import curator_routes
from deniable.collector.engines import Database, open_database
from deniable.collector.guard import Guard
from deniable.collector.intake import Intake
from deniable.collector.pacing import Pacer
from deniable.collector.service import Service
from deniable.collector.shuffler_routes import shuffler_routes
from deniable.collector.upkeep import Tending, tend, upkeep
from deniable.version import __version__

# Where OpenTelemetry is set up, FastAPI would send it each request's address, agent and time.
_NO_TELEMETRY: dict[str, Any] = {
    "telemetry": {"tracing": False, "metrics": False, "logs": False, "auto_configure": False}
}


def create_app(service: Service) -> FastAPI:
    return assemble(service, Intake, _own_routes, tend)


def _own_routes(service: Service, database: Database, pacer: Pacer) -> APIRouter:
    own = APIRouter()
    own.include_router(curator_routes(service, database, pacer))
    own.include_router(shuffler_routes(service, database))
    return own


def assemble(
    service: Service,
    intake: type[Intake],
    own_routes: Callable[[Service, Database, Pacer], APIRouter],
    tending: Tending,
) -> FastAPI:
    """A collector and a shuffler differ in just these three parts."""
    database = open_database(service.location)
    committers = {name: Committer(database, one, intake) for name, one in service.surveys.items()}
    pacer = Pacer()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with database, upkeep(database, service.surveys.values(), tending):
            yield
            for committer in committers.values():
                committer.close()
            pacer.close()

    app = FastAPI(
        title=f"Deniable {service.role}",
        version=__version__,
        docs_url=None,  # These pages load scripts from another host.
        redoc_url=None,
        redirect_slashes=False,
        responses=routes.FAILURES,
        lifespan=lifespan,
        generate_unique_id_function=lambda route: route.name,
        **_NO_TELEMETRY,
    )
    app.include_router(routes.public_routes(service, database, committers, pacer))
    app.include_router(own_routes(service, database, pacer))
    app.include_router(pages.router(service.surveys, service.owner))
    for kind in list(app.exception_handlers):
        app.add_exception_handler(kind, _leave_to_guard)
    app.add_middleware(Guard, service, database)
    if service.allowed_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=service.allowed_origins,
            allow_methods=["GET", "POST"],
            expose_headers=["Retry-After"],
        )
    return app


async def _leave_to_guard(request: object, error: Exception) -> NoReturn:
    raise error
