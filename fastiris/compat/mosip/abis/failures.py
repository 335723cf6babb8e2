"""Why a request fails."""

from enum import IntEnum

from fastiris.errors import FastIrisError


class Reason(IntEnum):
    """The `failureReason` of an answer."""

    INTERNAL_ERROR = 1
    ABORTED = 2
    UNEXPECTED_ERROR = 3
    INVALID_STRUCTURE = 4
    MISSING_REFERENCE_ID = 5
    MISSING_REQUEST_ID = 6
    FETCH_FAILED = 7
    MISSING_URL = 8
    MISSING_TIME = 9
    REFERENCE_EXISTS = 10
    NO_DATA = 11
    REFERENCE_UNKNOWN = 12
    INVALID_VERSION = 13
    INVALID_ID = 14
    INVALID_TIME = 15
    INVALID_CBEFF = 16
    URL_EXPIRED = 17
    POOR_QUALITY = 18


class RequestError(FastIrisError):
    """A request fails for this reason. The message goes to the log, so it quotes no id, URL, secret or token."""

    def __init__(self, reason: Reason, message: str = "") -> None:
        super().__init__(message)
        self.reason = reason
