"""The routes."""

from concurrent.futures import Executor
from dataclasses import dataclass

from fastapi import FastAPI, Request, Response

from fastiris import __version__
from fastiris.gallery import Gallery
from fastiris.service import forms, problems
from fastiris.service.answers import Answer, Enrolled, Identified, Problem, Removed, Verified
from fastiris.service.batches import Batches
from fastiris.service.guard import Guard
from fastiris.service.lanes import Job, Lanes, Operation, Start
from fastiris.service.operations import Operations, Settings
from fastiris.service.tokens import Tokens

REFUSED = {"model": Problem, "description": "The request is refused."}
UNAVAILABLE = {"model": Problem, "description": "The gallery is missing, busy, damaged or cannot be written."}


@dataclass(frozen=True)
class _Route:
    """A POST route. It has the name and the description of its operation."""

    operation: Operation
    start: Start
    required_fields: tuple[str, ...]
    answer: type[Answer]


def _on(threads: Executor, operation: Operation) -> Start:
    return lambda job: threads.submit(operation, job)


def _routes(operations: Operations, lanes: Lanes) -> list[_Route]:
    searches = Batches(lanes.readers, operations.eyes_of, operations.identify_together)
    return [
        _Route(operations.identify, searches.submit, ("image",), Identified),
        _Route(operations.verify, _on(lanes.readers, operations.verify), ("id", "image"), Verified),
        _Route(operations.enroll, _on(lanes.writers, operations.enroll), ("id", "image"), Enrolled),
        _Route(operations.remove, _on(lanes.writers, operations.remove), ("id",), Removed),
    ]


def _add_route(app: FastAPI, route: _Route, lanes: Lanes) -> None:
    async def endpoint(request: Request) -> Response:
        log = request.scope["log_entry"]
        form = await forms.read(request, route.required_fields)
        log.finished("receive")
        answer = await lanes.run(Job(form, log), route.start, route.operation)
        log.finished("gallery")
        log.outcome = answer.outcome
        return Response(answer.model_dump_json(exclude_unset=True), media_type="application/json")

    name = route.operation.__name__
    app.add_api_route(
        f"/{name}",
        endpoint,
        methods=["POST"],
        name=name,
        description=route.operation.__doc__,
        response_model=route.answer,
        responses={"4XX": REFUSED, 503: UNAVAILABLE},
        openapi_extra={"requestBody": forms.description(route.required_fields), "security": [{"token": []}]},
    )


async def _answer_problem(request: Request, error: Exception) -> Response:
    return problems.answer(error, request.scope["log_entry"])


def create_app(gallery: Gallery, tokens: Tokens, settings: Settings) -> FastAPI:
    """The ASGI application of one gallery."""
    app = FastAPI(
        title="fastiris",
        version=__version__,
        summary="Enrol, identify, verify and erase people by their irises.",
        docs_url=None,  # both pages load scripts from another host
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(problems.EXPECTED, _answer_problem),
        telemetry={"tracing": False, "metrics": False, "logs": False},  # which would be handed the requests
    )
    app.add_middleware(Guard, tokens=tokens)
    operations = Operations(gallery, settings)
    lanes = Lanes()
    for route in _routes(operations, lanes):
        _add_route(app, route, lanes)
    app.add_api_route("/health", operations.health, responses={503: UNAVAILABLE})
    description = app.openapi()
    description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    app.openapi_schema = description
    return app
