"""The routes."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import PlainTextResponse
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from qeserve.http.api.errors import Problem, shutting_down
from qeserve.http.api.files import file_routes
from qeserve.http.api.handling import Handler, ScoringRoute
from qeserve.http.api.keys import Keys
from qeserve.http.api.openapi import complete_schema, problems, request_body
from qeserve.http.api.page import add_page
from qeserve.http.api.rank import rank_route
from qeserve.http.api.responses import Health, Models
from qeserve.http.api.score import score_route
from qeserve.http.server.registry import Registry
from qeserve.http.settings import Settings


@dataclass
class Readiness:
    ready: bool = True


def create_app(settings: Settings, registry: Registry, readiness: Readiness) -> ASGIApp:
    app = FastAPIOffline(
        title="qeserve",
        summary="Scores machine translations without a reference.",
        version=version("qeserve"),
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        # FastAPI would export spans and exceptions to any collector that the environment names.
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    for kind in (Problem, HTTPException, ClientDisconnect):
        app.add_exception_handler(kind, _answer_problem)
    app.add_exception_handler(Exception, _leave_to_observer)
    keys = Keys(settings.api_key)
    handler = Handler(settings, registry, keys)
    locked = [401] if settings.api_key else []

    async def check_key(request: Request) -> None:
        keys.check(request)

    scoring_routes: list[ScoringRoute[Any]] = [score_route(settings), rank_route(settings)]
    direct_routes = [*scoring_routes, *file_routes(settings)]
    for route in direct_routes:
        _document(app, route, [400, *locked, 404, 408, 413, 415, 422, 503])

    @app.get("/health/live")
    async def live() -> Health:
        """The process answers."""
        return Health(status="ok")

    @app.get("/health", name="health", responses=problems(503))
    @app.get("/health/ready", responses=problems(503))
    async def ready() -> Health:
        """The models are loaded, and the server is not shutting down."""
        if not readiness.ready:
            raise shutting_down()
        return Health(status="ok")

    @app.get("/models", dependencies=[Depends(check_key)], responses=problems(*locked))
    async def models() -> Models:
        """The models that `POST /score` can use."""
        return Models(models=registry.describe())

    @app.get(
        "/metrics",
        name="metrics",
        dependencies=[Depends(check_key)],
        response_class=PlainTextResponse,
        responses=problems(*locked),
    )
    async def render_metrics() -> Response:
        """Prometheus metrics, summed over all workers."""
        return Response(registry.metrics.render(), media_type=CONTENT_TYPE_LATEST)

    add_page(app)
    complete_schema(app, [route.request_type for route in scoring_routes], registry)
    return _answer_directly(app, handler, direct_routes)


def _answer_directly(app: ASGIApp, handler: Handler, routes: list[ScoringRoute[Any]]) -> ASGIApp:
    """Middleware that takes these routes past FastAPI, to save its time."""
    by_path = {route.path: route for route in routes}

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        route = by_path.get(scope["path"].removeprefix(scope["root_path"]))
        if route is None or scope["method"] != "POST":
            await app(scope, receive, send)
            return
        scope["route"] = route
        try:
            await handler.handle(route, scope, receive, send)
        except (Problem, ClientDisconnect) as error:
            response = await _answer_problem(Request(scope), error)
            await response(scope, receive, send)

    return answer


def _document(app: FastAPI, route: ScoringRoute[Any], error_statuses: list[int]) -> None:
    """FastAPI puts the route in the schema, and refuses its other methods."""

    async def not_found() -> None:
        raise HTTPException(404)

    app.router.add_api_route(
        route.path,
        not_found,
        methods=["POST"],
        name=route.name,
        description=route.description,
        response_model=route.response_type,
        responses=problems(*error_statuses),
        include_in_schema=route.in_schema,
        openapi_extra=request_body(route.request_type) if route.in_schema else None,
    )


async def _leave_to_observer(_: Request, error: Exception) -> Response:
    """`Observer` answers a failure with the request's id, where Starlette would send plain text."""
    raise error


async def _answer_problem(_: Request, error: Exception) -> Response:
    match error:
        case Problem():
            return error.response()
        case HTTPException():
            return Problem(error.status_code, error.detail, headers=error.headers).response()
    # The client has disconnected. 499 is nginx's status for that, for the log and the metrics.
    return Response(status_code=499)
