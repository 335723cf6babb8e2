"""The routes, and the threads that their work runs on."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any

from fastapi import FastAPI, Request, Response

from fastiris import __version__
from fastiris.gallery import Gallery
from fastiris.service import forms, problems
from fastiris.service.answers import Answer, Enrolled, Health, Identified, Problem, Removed, Verified
from fastiris.service.batches import Batches
from fastiris.service.guard import Guard
from fastiris.service.log import RequestLog
from fastiris.service.operations import Operations, Settings
from fastiris.service.tokens import Tokens
from fastiris.threads import get_num_threads

Start = Callable[[forms.Form, RequestLog], Future[Any]]  # hands a request to a thread, and gives its `Answer` to come

REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "The request is refused."},
    503: {"model": Problem, "description": "The gallery is missing, busy, damaged or cannot be written."},
}


def _on(threads: Executor, operation: Callable[[forms.Form, RequestLog], Answer]) -> Start:
    return lambda form, entry: threads.submit(operation, form, entry)


def _endpoint(start: Start, fields: tuple[str, ...]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        form, entry = await forms.read(request, fields), request.scope["log_entry"]
        entry.finished("receive")
        answer = await asyncio.wrap_future(start(form, entry))
        entry.finished("gallery")
        entry.outcome = answer.outcome
        return Response(answer.model_dump_json(exclude_unset=True), media_type="application/json")

    return endpoint


async def health() -> Health:
    """Say that the service runs."""
    return Health(status="ok")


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
    # Changes have threads of their own, so that no door waits behind a writer's lock or a disk.
    readers, writers = (ThreadPoolExecutor(get_num_threads(), name) for name in ("fastiris-read", "fastiris-write"))
    searches = Batches(readers, operations.eyes_of, operations.identify)
    routes: list[tuple[Callable[..., object], Start, tuple[str, ...], type[Answer]]] = [
        (operations.identify, searches.submit, ("image",), Identified),
        (operations.verify, _on(readers, operations.verify), ("id", "image"), Verified),
        (operations.enroll, _on(writers, operations.enroll), ("id", "image"), Enrolled),
        (operations.remove, _on(writers, operations.remove), ("id",), Removed),
    ]
    for operation, start, fields, answer in routes:
        app.add_api_route(
            f"/{operation.__name__}",
            _endpoint(start, fields),
            methods=["POST"],
            name=operation.__name__,
            description=operation.__doc__,
            response_model=answer,
            responses=REFUSALS,
            openapi_extra={"requestBody": forms.description(fields), "security": [{"token": []}]},
        )
    app.add_api_route("/health", health)
    description = app.openapi()
    description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    app.openapi_schema = description
    return app
