"""One HTTP exchange, within a limit of size and a deadline. It follows no redirect and uses no proxy."""

import socket
import ssl
import threading
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException, HTTPMessage, HTTPSConnection
from typing import NamedTuple
from urllib.parse import urlsplit

from fastiris.compat.mosip.abis.config import Origin
from fastiris.compat.mosip.abis.failures import Reason, RequestError
from fastiris.service import limits


class Reply(NamedTuple):
    """What a server answered."""

    status: int
    headers: HTTPMessage
    body: bytes


def fetch_error(message: str) -> RequestError:
    """The failure of a fetch."""
    return RequestError(Reason.FETCH_FAILED, message)


def _seconds_until(deadline: float) -> float:
    left_s = deadline - time.monotonic()
    if left_s <= 0:
        raise TimeoutError
    return left_s


def _cut(connected: socket.socket) -> None:
    with suppress(OSError):  # it is closed already
        connected.shutdown(socket.SHUT_RDWR)


def _reply_on(connection: HTTPConnection, url: str, headers: dict[str, str], body: bytes | None) -> Reply:
    parts = urlsplit(url)
    target = f"{parts.path or '/'}?{parts.query}".removesuffix("?")
    connection.request("GET" if body is None else "POST", target, body, headers)
    with connection.getresponse() as response:
        content = response.read(limits.MAX_BODY_BYTES + 1)
        if len(content) > limits.MAX_BODY_BYTES:
            raise fetch_error(f"{connection.host} sent more than {limits.MAX_BODY_BYTES >> 20} MiB")
        if response.length:
            raise ConnectionResetError
        return Reply(response.status, response.headers, content)


def _connection_to(origin: Origin, tls: ssl.SSLContext, timeout_s: float) -> HTTPConnection:
    if origin.scheme == "https":
        return HTTPSConnection(origin.host, origin.port, timeout=timeout_s, context=tls)
    return HTTPConnection(origin.host, origin.port, timeout=timeout_s)


def exchange(url: str, headers: dict[str, str], body: bytes | None, *, tls: ssl.SSLContext, deadline: float) -> Reply:
    """GET a URL, or POST a `body` to it. `deadline` is on the clock of `time.monotonic`."""
    origin = Origin.of(url)
    try:
        with closing(_connection_to(origin, tls, _seconds_until(deadline))) as connection:
            connection.connect()
            # A socket's own timeout starts anew with each byte, so a slow server would never meet it.
            timer = threading.Timer(_seconds_until(deadline), _cut, [connection.sock])
            timer.start()
            try:
                return _reply_on(connection, url, headers, body)
            finally:
                timer.cancel()
                _seconds_until(deadline)  # a reply that was cut can look whole
    except ssl.SSLCertVerificationError as error:
        raise fetch_error(f"the certificate of {origin.host} is refused: {error.verify_message}") from None
    except (OSError, HTTPException, ValueError) as error:  # their messages can quote the URL, a header or the reply
        raise fetch_error(f"the exchange with {origin.host} failed: {type(error).__name__}") from None
