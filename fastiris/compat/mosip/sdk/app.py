"""The SDK's routes and envelopes. Its client takes any HTTP status but 200 for a broken service."""

import asyncio
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from fastiris.codes.scheme import DEFAULT_FMR, checked_rate
from fastiris.compat.mosip.conventions import mosip_time
from fastiris.compat.mosip.sdk.calls import Calls, sdk_info
from fastiris.compat.mosip.sdk.segments import CallError, Json, Status
from fastiris.errors import FastIrisError
from fastiris.inputs.safe_xml import from_base64
from fastiris.pipeline import ExtractionOptions
from fastiris.service import limits, problems
from fastiris.service.bodies import read_body
from fastiris.service.log import RequestLog, RequestLogging
from fastiris.threads import get_num_threads

BASE_PATH = "/biosdk-service"
INIT_PATH = f"{BASE_PATH}/init"
ENVELOPE_VERSION = "1.0"

CALLS: dict[str, Callable[[Calls, Json], Any]] = {
    f"{BASE_PATH}/check-quality": Calls.check_quality,
    f"{BASE_PATH}/match": Calls.match,
    f"{BASE_PATH}/extract-template": Calls.extract_template,
    f"{BASE_PATH}/convert-format": Calls.convert_format,
    f"{BASE_PATH}/segment": Calls.segment,
}


def _inner_request(body: bytes) -> Json | None:
    """What an envelope holds in base64, or None if the body is no such envelope."""
    try:
        request = json.loads(from_base64(json.loads(body)["request"]))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    return request if isinstance(request, dict) else None


def _envelope(response: Any, *errors: Json) -> Response:
    envelope = {"version": ENVELOPE_VERSION, "responsetime": mosip_time(), "response": response, "errors": errors}
    return Response(json.dumps(envelope, separators=(",", ":")), media_type="application/json")


def _with_status(entry: RequestLog, status: Status, message: str, result: Any = None) -> Response:
    entry.outcome = status.name.lower()
    return _envelope({"statusCode": status, "statusMessage": message, "response": result})


class _Sdk:
    """Takes requests on the event loop, and answers them on threads."""

    def __init__(self, options: ExtractionOptions, fmr: float) -> None:
        self._options = options
        self._fmr = checked_rate(fmr, "fmr")
        self._threads = ThreadPoolExecutor(get_num_threads(), "fastiris-sdk")
        self._in_flight = 0  # only the event loop uses it, so it needs no lock

    def _answer(self, path: str, body: bytes, entry: RequestLog) -> Response:
        entry.finished("wait")
        request = _inner_request(body)
        if request is None:
            entry.outcome = "invalid_request_body"
            message = 'expected {"version": "1.0", "request": a JSON object in base64}'
            return _envelope("", {"code": "INVALID_REQUEST_BODY", "message": message})
        if path == INIT_PATH:
            return _envelope(sdk_info())
        try:
            result = CALLS[path](Calls(self._options, self._fmr), request)
        except CallError as error:
            return _with_status(entry, error.status, str(error))
        except FastIrisError as error:
            return _with_status(entry, Status.INVALID_INPUT, str(error))
        return _with_status(entry, Status.OK, "OK", result)

    async def call(self, request: Request) -> Response:
        entry = request.scope["log_entry"]
        if self._in_flight >= limits.MAX_IN_FLIGHT:
            return problems.answer(problems.busy(f"{limits.MAX_IN_FLIGHT} requests are being answered already"), entry)
        self._in_flight += 1
        try:
            body = await read_body(request)
            entry.finished("receive")
            return await asyncio.wrap_future(self._threads.submit(self._answer, request.scope["path"], body, entry))
        except problems.EXPECTED as error:
            return problems.answer(error, entry)
        finally:
            self._in_flight -= 1


async def _status_line(request: Request) -> Response:
    return PlainTextResponse(f"The fastiris SDK service is running: {mosip_time()}")


def create_app(options: ExtractionOptions, fmr: float = DEFAULT_FMR) -> ASGIApp:
    """The ASGI application. `fmr` is the chance that a stranger matches one record of a gallery."""
    sdk = _Sdk(options, fmr)
    routes = [Route(path, sdk.call, methods=["POST"]) for path in (INIT_PATH, *CALLS)]
    routes += [Route(path, _status_line) for path in (BASE_PATH, f"{BASE_PATH}/")]
    return RequestLogging(Starlette(routes=routes), {route.path for route in routes})
