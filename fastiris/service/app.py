"""The routes, and the threads that their work runs on."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from typing import Annotated, Any, Literal, TypeVar

from fastapi import FastAPI, File, Form, Request, Response, Security, UploadFile
from fastapi.security import HTTPBearer
from pydantic import WithJsonSchema
from starlette.formparsers import MultiPartParser

from fastiris import __version__
from fastiris.codes.template import Template
from fastiris.gallery import Gallery
from fastiris.service import limits, problems, uploads
from fastiris.service.answers import Enrolled, Health, Identified, Problem, Removed, Verified
from fastiris.service.guard import Guard
from fastiris.service.log import Entry
from fastiris.service.operations import Operations, Settings
from fastiris.service.problems import Refused
from fastiris.service.tokens import Tokens
from fastiris.threads import get_num_threads

T = TypeVar("T")
Answer = TypeVar("Answer", Enrolled, Identified, Verified)

Id = Annotated[str, Form(min_length=1, description="The person.")]
Side = Annotated[Literal["left", "right"] | None, Form(description="The person's own side, for a lone eye.")]
Images = Annotated[
    list[Annotated[UploadFile, WithJsonSchema({"type": "string", "format": "binary"})]],  # what generators know
    File(description=f"Up to {limits.MAX_IMAGES} images, ISO/IEC 19794-6 records or templates, all of one person."),
]
ROUTE: dict[str, Any] = {
    "dependencies": [Security(HTTPBearer(scheme_name="token", auto_error=False))],  # for the description; Guard checks
    "response_model_exclude_unset": True,
    "responses": {
        "4XX": {"model": Problem, "description": "The request is refused."},
        503: {"model": Problem, "description": "The gallery is missing, busy, damaged or cannot be written."},
    },
}


def _entry(request: Request) -> Entry:
    return request.scope["log_entry"]


async def _require_one_id(request: Request) -> None:
    """FastAPI would take the last, and so erase one person of two."""
    if len((await request.form()).getlist("id")) > 1:
        raise Refused(400, "bad_request", "the field id is given more than once; send a request for each person")


async def _on(threads: Executor, request: Request, work: Callable[[], T]) -> T:
    def after_waiting() -> T:
        _entry(request).finished("wait")
        return work()

    return await asyncio.get_running_loop().run_in_executor(threads, after_waiting)


class Routes:
    """Changes have threads of their own, so that no door waits behind a writer's lock or a disk."""

    def __init__(self, gallery: Gallery, settings: Settings) -> None:
        self._gallery, self._operations = gallery, Operations(gallery, settings)
        self._readers = ThreadPoolExecutor(get_num_threads(), "fastiris-read")
        self._writers = ThreadPoolExecutor(get_num_threads(), "fastiris-write")

    async def _with_eyes(
        self,
        threads: Executor,
        request: Request,
        images: list[UploadFile],
        side: str | None,
        operation: Callable[[list[Template]], Answer],
    ) -> Answer:
        uploads.require_few(len(images))
        contents, entry = [await image.read() for image in images], _entry(request)
        entry.finished("receive")

        def work() -> Answer:
            eyes, refusals = uploads.templates_of(contents, side, self._gallery)
            entry.finished("extract")
            answer = operation(eyes)
            entry.finished("gallery")
            if refusals:
                answer.refused = refusals
            return answer

        return await _on(threads, request, work)

    async def enroll(self, request: Request, id: Id, image: Images, side: Side = None) -> Enrolled:
        """Keep a person's eyes. The answer comes once they are on disk; it is 409 if they or the id are another's."""
        await _require_one_id(request)
        answer = await self._with_eyes(self._writers, request, image, side, partial(self._operations.enroll, id))
        _entry(request).outcome = "enrolled" if answer.added else "known"
        return answer

    async def identify(self, request: Request, image: Images, side: Side = None) -> Identified:
        """Say whose eyes these are."""
        answer = await self._with_eyes(self._readers, request, image, side, self._operations.identify)
        _entry(request).outcome = "no_match" if answer.id is None else "match"
        return answer

    async def verify(self, request: Request, id: Id, image: Images, side: Side = None) -> Verified:
        """Say whether these eyes are this person's. An unknown id gets 404."""
        await _require_one_id(request)
        answer = await self._with_eyes(self._readers, request, image, side, partial(self._operations.verify, id))
        _entry(request).outcome = "match" if answer.is_match else "no_match"
        return answer

    async def remove(self, request: Request, id: Id) -> Removed:
        """Erase a person. The answer comes once they are gone from the files. An unknown id gets 404."""
        await _require_one_id(request)
        entry = _entry(request)
        entry.finished("receive")
        answer = await _on(self._writers, request, partial(self._operations.remove, id))
        entry.finished("gallery")
        entry.outcome = "removed"
        return answer


async def health() -> Health:
    """Say that the service runs."""
    return Health(status="ok")


async def _answer_problem(request: Request, error: Exception) -> Response:
    return problems.answer(error, _entry(request))


def create_app(gallery: Gallery, tokens: Tokens, settings: Settings) -> FastAPI:
    """The ASGI application of one gallery."""
    MultiPartParser.spool_max_size = limits.MAX_BODY_BYTES  # a larger upload would go to a temporary file
    app = FastAPI(
        title="fastiris",
        version=__version__,
        summary="Enrol, identify, verify and erase people by their irises.",
        docs_url=None,  # both pages load scripts from another host
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(problems.EXPECTED, _answer_problem),
        telemetry={"tracing": False, "metrics": False, "logs": False},  # which are handed the bodies
    )
    app.add_middleware(Guard, tokens=tokens)
    routes = Routes(gallery, settings)
    for route in (routes.identify, routes.verify, routes.enroll, routes.remove):
        app.add_api_route(f"/{route.__name__}", route, methods=["POST"], **ROUTE)
    app.add_api_route("/health", health)
    return app
