"""The table of routes: who may use each, which threads answer it, and how it is described."""

from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from fastiris.errors import IncompatibleError
from fastiris.service import answers, changes, forms, paging
from fastiris.service.batches import Batches
from fastiris.service.lanes import Job, Lanes, Operation, Start
from fastiris.service.metrics import Metrics
from fastiris.service.operations import Operations
from fastiris.store import CHANGES_PATH

# The roles that may use a route.
NO_TOKEN = ()
OFFICE = ("full",)
DOORS = ("full", "door", "replica")
REPLICAS = ("full", "replica")
MONITORS = ("full", "monitor")


@dataclass(frozen=True, kw_only=True)
class Route:
    """One path, with its one method. `answer` is the model of its body, or else the body's media type."""

    method: str
    path: str
    roles: tuple[str, ...]
    endpoint: Callable[[Request], Awaitable[Response]]
    description: str | None
    answer: type[BaseModel] | str
    inputs: dict[str, Any] = field(default_factory=dict)  # its body or its parameters, in OpenAPI's terms
    empty_answer: str | None = None  # what 204 means, if it can answer that
    is_attempt: bool = False  # whether a request that matches nobody counts against its token


def _as_json(answer: BaseModel) -> Response:
    return Response(answer.model_dump_json(exclude_unset=True), media_type="application/json")


def _get(
    path: str,
    roles: tuple[str, ...],
    operation: Callable[..., BaseModel | Response],
    answer: type[BaseModel] | str,
    parameters: Sequence[dict[str, Any]] = (),
) -> Route:
    """A route without a body. Its `operation` runs on a thread, and is given the request if it has `parameters`."""

    async def endpoint(request: Request) -> Response:
        arguments = [request] if parameters else []
        result = await run_in_threadpool(operation, *arguments)
        return result if isinstance(result, Response) else _as_json(result)

    return Route(
        method="GET",
        path=path,
        roles=roles,
        endpoint=endpoint,
        description=operation.__doc__,
        answer=answer,
        inputs={"parameters": list(parameters)},
    )


def _on(threads: Executor, operation: Operation) -> Start:
    return lambda job: threads.submit(operation, job)


def _post(
    lanes: Lanes,
    roles: tuple[str, ...],
    operation: Operation,
    required_fields: tuple[str, ...],
    answer: type[answers.Answer],
    start: Start | None = None,
) -> Route:
    """A route with a form, named after its operation. It runs on the readers' lane, unless it has a `start`."""
    start = start or _on(lanes.readers, operation)

    async def endpoint(request: Request) -> Response:
        log = request.scope["log_entry"]
        form = await forms.read(request, required_fields)
        log.finished("receive")
        job = Job(form, request.scope["token"], log)
        try:
            result = await lanes.run(job, start, operation)
        except IncompatibleError:  # the gallery may have been replaced by one of another scheme
            result = await lanes.run(replace(job, is_second_try=True), start, operation)
        log.finished("gallery")
        log.outcome = result.outcome
        return _as_json(result)

    return Route(
        method="POST",
        path=f"/{operation.__name__}",
        roles=roles,
        endpoint=endpoint,
        description=operation.__doc__,
        answer=answer,
        inputs={"requestBody": forms.description(required_fields)},
        is_attempt=roles == DOORS,
    )


def routes_of(operations: Operations, metrics: Metrics) -> list[Route]:
    """Every route but the one that describes them."""
    lanes = Lanes()
    searches = Batches(lanes.readers, operations.prepare_search, operations.identify_together)
    start_enroll = _on(lanes.writers, operations.enroll)
    start_remove = _on(lanes.writers, operations.remove)
    feed = _get(CHANGES_PATH, REPLICAS, operations.changes, "application/octet-stream", changes.PARAMETERS)
    return [
        _post(lanes, DOORS, operations.identify, ("image",), answers.Identified, searches.submit),
        _post(lanes, DOORS, operations.verify, ("id", "image"), answers.Verified),
        _post(lanes, OFFICE, operations.enroll, ("id", "image"), answers.Enrolled, start_enroll),
        _post(lanes, OFFICE, operations.remove, ("id",), answers.Removed, start_remove),
        _post(lanes, OFFICE, operations.compare, ("image", "other_image"), answers.Compared),
        _post(lanes, OFFICE, operations.extract, ("image",), answers.Extracted),
        _get("/ids", OFFICE, operations.ids, answers.Page, paging.PARAMETERS),
        _get("/count", OFFICE, operations.count, answers.Count),
        replace(feed, empty_answer="Nothing has changed."),
        _get("/metrics", MONITORS, metrics.answer, "text/plain"),
        _get("/health", NO_TOKEN, operations.health, answers.Health),
        _get("/ready", NO_TOKEN, operations.ready, answers.Health),
    ]
