"""Ask the service of another gallery for its changes. No redirect is followed, and no message holds the token."""

import http.client
import math
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import IO, cast
from urllib.parse import SplitResult, quote, urlencode, urlsplit

from fastiris.errors import GalleryError
from fastiris.inputs.hosts import is_loopback
from fastiris.store.lineage import Bookmark
from fastiris.store.transfer.serving import AGE_HEADER, CHANGES_PATH, RefusedSourceError

TIMEOUT_S = 60  # of silence
REFUSALS = {
    401: "does not know the token, or has revoked it",
    403: "does not let this token read the changes; give it one with the role replica",
    404: "has no changes to serve; check the address, enrol someone there, or upgrade fastiris there",
    429: "is busy; try again",
    503: "cannot use its gallery; its log says why",
}


@dataclass(frozen=True)
class Answer:
    changes: IO[bytes] | None  # an export, or None if nothing has changed
    age_s: float  # how far the service's own gallery was behind its office


def _checked_address(url: str) -> SplitResult:
    """The address is quoted only once it is known to hold no secret."""
    expected = "expected the address of a service, such as https://office.example:8000"
    try:
        address = urlsplit(url)
        is_valid = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        is_valid = False
    if "@" in url or "?" in url or "#" in url:
        raise RefusedSourceError(
            f"the source has a user, a query or a fragment; {expected}, and the token apart from it"
        )
    if not is_valid:
        raise RefusedSourceError(f"the source is no valid http or https address; {expected}")
    if address.scheme == "http" and not is_loopback(address.hostname or ""):
        raise RefusedSourceError(f"{url} would carry the token and the templates in the clear; use https")
    return address


def _checked_token(given: str | None) -> str:
    token = (os.environ.get("FASTIRIS_TOKEN", "") if given is None else given).strip()
    if not token:
        raise RefusedSourceError("a service needs a token: set FASTIRIS_TOKEN, or give --token-file (token= in Python)")
    if not re.fullmatch(r"[!-~]+", token):
        raise RefusedSourceError("the token has a space or a character that is not ASCII; no header can hold it")
    return token


@contextmanager
def _failing_as(what: str) -> Iterator[None]:
    """The text of an `HTTPException` is left out: it quotes the other side, which may repeat the token."""
    try:
        yield
    except OSError as error:
        raise GalleryError(f"{what}: {error.strerror or error}") from None
    except (http.client.HTTPException, ValueError) as error:
        raise GalleryError(f"{what} ({type(error).__name__})") from None


@dataclass(frozen=True)
class _Body:
    """An answer as a file that can only be read."""

    response: http.client.HTTPResponse
    url: str

    def read(self, size: int) -> bytes:
        with _failing_as(f"the answer of {self.url} is cut short"):
            return self.response.read(size)


def _require_success(status: int, url: str) -> None:
    if 300 <= status < 400:
        raise GalleryError(f"{url} redirects elsewhere, and the token is not sent on; give the service's own address")
    if status not in (200, 204):
        raise GalleryError(f"{url} {REFUSALS.get(status, 'has failed')} (status {status})")


def _age_in(response: http.client.HTTPResponse, url: str) -> float:
    """Only a fastiris service states one, so the answer of a hotel's login page makes no replica fresh."""
    try:
        age_s = float(response.getheader(AGE_HEADER, ""))
    except ValueError:
        age_s = math.nan
    if not 0 <= age_s < math.inf:
        raise GalleryError(f"{url} does not answer as a fastiris service does; check the address")
    return age_s


def ask(url: str, token: str | None, bookmark: Bookmark | None, resources: ExitStack) -> Answer:
    """The changes since a bookmark, or without one the whole gallery. They can be read as long as `resources` last."""
    address = _checked_address(url)
    headers = {"Authorization": f"Bearer {_checked_token(token)}"}
    target = quote(address.path.rstrip("/"), safe="/%") + CHANGES_PATH
    if bookmark:
        target += "?" + urlencode({"since": bookmark})
    kind = http.client.HTTPSConnection if address.scheme == "https" else http.client.HTTPConnection
    with _failing_as(f"{url} cannot be reached"):
        connection = resources.enter_context(closing(kind(address.netloc, timeout=TIMEOUT_S)))
        connection.request("GET", target, headers=headers)
        response = resources.enter_context(connection.getresponse())
    _require_success(response.status, url)
    age_s = _age_in(response, url)
    return Answer(cast(IO[bytes], _Body(response, url)) if response.status == 200 else None, age_s)
