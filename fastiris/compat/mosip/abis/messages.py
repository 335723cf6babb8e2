"""From a message to a checked `Request`, and from its result to the answer."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, TypeAlias

from fastiris.compat.mosip.abis.failures import Reason, RequestError
from fastiris.compat.mosip.conventions import mosip_time
from fastiris.errors import InputError
from fastiris.ids import checked_id
from fastiris.search.nearest import Candidate

Json: TypeAlias = dict[str, Any]
Result: TypeAlias = Json | RequestError  # what a successful answer adds, or why there is none

VERSION = "1.1"
INSERT = "mosip.abis.insert"
IDENTIFY = "mosip.abis.identify"
DELETE = "mosip.abis.delete"
PING = "mosip.abis.ping"
PENDING_JOBS = "mosip.abis.pendingJobs"
REFERENCE_COUNT = "mosip.abis.referenceCount"

COMMON_KEYS = {"id", "version", "requestId", "requesttime"}
FURTHER_KEYS = {
    INSERT: {"referenceId", "referenceURL"},
    IDENTIFY: {"referenceId", "referenceURL", "gallery", "flags"},
    DELETE: {"referenceId"},
    PING: set(),
    PENDING_JOBS: set(),
    REFERENCE_COUNT: set(),
}

MAX_MESSAGE_BYTES = 2**22  # room for a gallery of 70,000 references
MAX_TEXT_CHARACTERS = 4096
MAX_TARGET_FPIR = 200
TIME = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(\.\d{1,9})?Z", re.ASCII)


@dataclass(frozen=True)
class Request:
    """A message, as far as it could be read. If it is wrong in any way, `error` says how.

    Attributes
    ----------
    operation, request_id : str
        As the message gives them, to be repeated in the answer.
    gallery : tuple of str, or None
        The references that an identify is confined to.
    """

    body: bytes
    operation: str = ""
    request_id: str = ""
    reference_id: str = ""
    url: str = ""
    gallery: tuple[str, ...] | None = None
    fpir: float | None = None
    max_results: int | None = None
    error: RequestError | None = None

    @property
    def needs_record(self) -> bool:
        """Whether its eyes come from its URL."""
        return bool(self.url) and (self.operation == INSERT or not self.reference_id)


def _invalid(what: str) -> RequestError:
    return RequestError(Reason.INVALID_STRUCTURE, what)


def _fields_of(body: bytes) -> Json:
    """The keys of a message, less those that are null."""
    if len(body) > MAX_MESSAGE_BYTES:
        raise _invalid(f"the message is larger than {MAX_MESSAGE_BYTES >> 20} MiB")
    with suppress(ValueError, RecursionError):
        fields = json.loads(body)
        if isinstance(fields, dict):
            return {key: value for key, value in fields.items() if value is not None}
    raise _invalid("the message is not a JSON object")


def _is_text(value: object) -> bool:
    return isinstance(value, str) and len(value) <= MAX_TEXT_CHARACTERS


def _text(fields: Json, key: str) -> str:
    """The text under a key. It is empty if the key is missing or blank."""
    value = fields.get(key) or ""
    if not _is_text(value):
        raise _invalid(f"{key} is not a text of at most {MAX_TEXT_CHARACTERS:,} characters")
    return value if value.strip() else ""


def _object(fields: Json, key: str) -> Json:
    value = fields.get(key, {})
    if not isinstance(value, dict):
        raise _invalid(f"{key} is not an object")
    return value


def _reference_id(fields: Json) -> str:
    text = _text(fields, "referenceId")
    try:
        return checked_id(text) if text else ""
    except InputError:
        raise _invalid("a referenceId is too long, or has characters that an id cannot have") from None


def _is_time(value: object) -> bool:
    found = TIME.fullmatch(value) if isinstance(value, str) else None
    if found is None:
        return False
    try:
        datetime.fromisoformat(found[1])
    except ValueError:
        return False
    return True


def _check_header(request: Request, fields: Json) -> None:
    """A misspelt key is reported as the key that is missing, so unknown keys are looked for after this."""
    if request.operation not in FURTHER_KEYS:
        raise RequestError(Reason.INVALID_ID)
    if fields.get("version") != VERSION:
        raise RequestError(Reason.INVALID_VERSION)
    if not _text(fields, "requestId"):
        raise RequestError(Reason.MISSING_REQUEST_ID)
    if not fields.get("requesttime"):
        raise RequestError(Reason.MISSING_TIME)
    if not _is_time(fields["requesttime"]):
        raise RequestError(Reason.INVALID_TIME)


def _gallery(fields: Json) -> tuple[str, ...] | None:
    """An empty list means the whole gallery."""
    gallery = _object(fields, "gallery")
    listed = gallery.get("referenceIds") or []
    if any(value for key, value in gallery.items() if key != "referenceIds"):
        raise _invalid("a gallery can only be given by its referenceIds")
    if not isinstance(listed, list) or not all(isinstance(each, dict) and "referenceId" in each for each in listed):
        raise _invalid("referenceIds is not a list of objects with a referenceId")
    return tuple(filter(None, map(_reference_id, listed))) or None


def _flag(fields: Json, name: str, least: int, most: int) -> float | None:
    """A number among the flags, which may be written as text. Flags that are not known are passed over."""
    value = _object(fields, "flags").get(name)
    if value in (None, ""):
        return None
    with suppress(ValueError):
        number = float(str(value))
        if least <= number <= most:
            return number
    raise _invalid(f"{name} is not a number from {least} to {most:,}")


def _completed(request: Request, fields: Json) -> Request:
    _check_header(request, fields)
    keys = FURTHER_KEYS[request.operation]
    reference_id = _reference_id(fields)
    url = _text(fields, "referenceURL")
    has_url_instead = request.operation == IDENTIFY and url
    if "referenceId" in keys and not reference_id and not has_url_instead:
        raise RequestError(Reason.MISSING_REFERENCE_ID)
    if request.operation == INSERT and not url:
        raise RequestError(Reason.MISSING_URL)
    if fields.keys() - COMMON_KEYS - keys:
        raise _invalid("the message has an unknown key")
    target_fpir = _flag(fields, "targetFPIR", least=0, most=MAX_TARGET_FPIR)
    max_results = _flag(fields, "maxResults", least=1, most=2**31)
    return replace(
        request,
        reference_id=reference_id,
        url=url,
        gallery=_gallery(fields),
        fpir=None if target_fpir is None else 10 ** (-target_fpir / 10),
        max_results=None if max_results is None else int(max_results),
    )


def _echo(fields: Json, key: str) -> str:
    return fields[key] if _is_text(fields.get(key)) else ""


def read_request(body: bytes) -> Request:
    """The request in a message of any content.

    >>> read_request(b'{"id": "mosip.abis.ping", "version": "0.1"}').error.reason
    <Reason.INVALID_VERSION: 13>
    """
    request = Request(body)
    try:
        fields = _fields_of(body)
        request = Request(body, operation=_echo(fields, "id"), request_id=_echo(fields, "requestId"))
        return _completed(request, fields)
    except RequestError as error:
        return replace(request, error=error)


def _analytics(distance: float) -> Json:
    """MOSIP expects whole numbers that rise with the likeness. Strangers' distances lie around 0.5."""
    likeness = min(max(1 - 2 * distance, 0), 1)
    return {
        "confidence": str(round(100 * likeness)),
        "internalScore": str(round(10_000 * likeness)),
        "distance": f"{distance:.4f}",
    }


def candidate_list(candidates: list[Candidate]) -> Json:
    """The result of an identify."""
    listed = []
    for candidate in candidates:
        analytics = _analytics(candidate.distance)
        modality = {"biometricType": "IIR", "analytics": analytics}
        listed.append({"referenceId": candidate.id, "analytics": analytics, "modalities": [modality]})
    return {"candidateList": {"count": str(len(listed)), "candidates": listed}}


def answer_to(request: Request, result: Result) -> bytes:
    """The message that answers a request."""
    answer = {"id": request.operation, "requestId": request.request_id, "responsetime": mosip_time()}
    if isinstance(result, RequestError):
        return json.dumps(answer | {"returnValue": "2", "failureReason": str(result.reason.value)}).encode()
    return json.dumps(answer | {"returnValue": "1"} | result).encode()
