"""From each kind of error to its answer."""

from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from starlette.exceptions import HTTPException

from fastiris.errors import ConflictError, FastIrisError, IncompatibleError, InputError, NoIrisError
from fastiris.service.answers import Problem
from fastiris.service.log import Entry


class Refused(HTTPException):
    """A request that the service itself turns down."""

    def __init__(self, status: int, reason: str, detail: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(status, detail, headers)
        self.reason = reason


EXPECTED = (HTTPException, RequestValidationError, FastIrisError, OSError, MemoryError)


def _invalid_field(error: dict[str, Any]) -> str:
    """Pydantic's own report quotes the input, which may be an image."""
    name = error["loc"][min(1, len(error["loc"]) - 1)]
    if error["type"] == "missing":
        return f"the field {name} is missing or empty; send it in a multipart/form-data body"
    if name == "image":
        return "the field image holds text; send each image as a file, with a file name"
    return f"the field {name}: {error['msg']}"


def _described(error: Exception) -> tuple[int, Problem]:
    match error:
        case Refused():
            return error.status_code, Problem(detail=error.detail, reason=error.reason)
        case HTTPException():
            return error.status_code, Problem(detail=error.detail, reason=HTTPStatus(error.status_code).name.lower())
        case RequestValidationError():
            return 400, Problem(detail=_invalid_field(error.errors()[0]), reason="bad_request")
        case NoIrisError():
            return 422, Problem(detail=str(error), reason=error.reason, hint=error.hint)
        case ConflictError():
            return 409, Problem(detail=str(error), reason="conflict", ids=list(error.ids))
        case InputError():
            return 400, Problem(detail=str(error), reason="bad_request")
        case IncompatibleError():
            return 400, Problem(detail=str(error), reason="incompatible")
        case _:
            return 503, Problem(detail="the gallery cannot be used now; the log says why", reason="unavailable")


def answer(error: Exception, entry: Entry) -> Response:
    """The answer to one of the `EXPECTED` errors, which is also noted for the log."""
    status, problem = _described(error)
    entry.outcome = problem.reason
    if status >= 500:
        entry.fault = str(error) or type(error).__name__
    body = problem.model_dump_json(exclude_unset=True)
    return Response(body, status, getattr(error, "headers", None), "application/json")
