"""From each kind of error to its answer."""

from python_multipart.exceptions import FormParserError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response

from fastiris.decision import Decision
from fastiris.errors import ConflictError, FastIrisError, IncompatibleError, InputError, NoIrisError
from fastiris.service import limits
from fastiris.service.answers import Problem
from fastiris.service.log import RequestLog


class Refused(HTTPException):
    """A request that the service itself turns down."""

    def __init__(self, status: int, reason: str, detail: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(status, detail, headers)
        self.reason = reason


def too_many_images() -> Refused:
    return Refused(413, "too_many_images", f"a request may hold at most {limits.MAX_IMAGES} images or templates")


def busy(detail: str) -> Refused:
    return Refused(429, "busy", f"{detail}; try again", {"Retry-After": "1"})


class UndecidedError(NoIrisError):
    """A decision that is neither a match nor a stranger. It carries the decision's own hint."""

    def __init__(self, decision: Decision) -> None:
        super().__init__(str(decision.error), str(decision.reason))
        self._hint = str(decision.hint)

    @property
    def hint(self) -> str:
        return self._hint


def error_for(decision: Decision) -> FastIrisError | None:
    """What is answered in place of a decision, unless that is a match or a stranger."""
    if decision.conflict:
        return ConflictError(str(decision.error), decision.conflict)
    return None if decision.error is None else UndecidedError(decision)


EXPECTED = (Refused, ClientDisconnect, FormParserError, FastIrisError, OSError, MemoryError)


def _described(error: Exception) -> tuple[int, Problem]:
    match error:
        case Refused():
            return error.status_code, Problem(detail=error.detail, reason=error.reason)
        case ClientDisconnect():
            return 400, Problem(detail="the body was cut off", reason="disconnected")
        case NoIrisError():
            return 422, Problem(detail=str(error), reason=error.reason, hint=error.hint)
        case ConflictError():
            return 409, Problem(detail=str(error), reason="conflict", ids=list(error.ids))
        case FormParserError():  # its own message quotes bytes of the body
            return 400, Problem(detail="the body is not valid multipart/form-data", reason="bad_request")
        case InputError():
            return 400, Problem(detail=str(error), reason="bad_request")
        case IncompatibleError():
            return 400, Problem(detail=str(error), reason="incompatible")
        case _:
            return 503, Problem(detail="the service cannot answer at present; its log says why", reason="unavailable")


def answer(error: Exception, entry: RequestLog) -> Response:
    """The answer to one of the `EXPECTED` errors, which is also noted for the log."""
    status, problem = _described(error)
    entry.outcome = problem.reason
    if status >= 500:
        entry.fault = str(error) or type(error).__name__
    body = problem.model_dump_json(exclude_unset=True)
    return Response(body, status, getattr(error, "headers", None), "application/json")
