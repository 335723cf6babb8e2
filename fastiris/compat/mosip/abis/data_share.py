"""From a `referenceURL` to its record: the token, the fetch and the decryption."""

import json
import re
import ssl
import threading
import time
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import urljoin

from fastiris.compat.mosip.abis.config import Config, Origin
from fastiris.compat.mosip.abis.decryption import decrypted, read_private_key
from fastiris.compat.mosip.abis.failures import Reason, RequestError
from fastiris.compat.mosip.abis.fetching import Reply, exchange, fetch_error
from fastiris.compat.mosip.conventions import mosip_time
from fastiris.errors import InputError, naming

MAX_REDIRECTS = 3
REDIRECT_STATUSES = (301, 302, 303, 307, 308)
TOKEN_COOKIE = re.compile(r"authorization=([!-:<-~]+)", re.IGNORECASE)  # visible characters, up to a semicolon
ERROR_CODE = re.compile(r"[A-Z]{3}-[A-Z]{3}-\d{3}")

# MOSIP reports these with the HTTP status 200.
TOKEN_REFUSED_CODE = "KER-ATH-401"
REASONS = {"DAT-SER-003": Reason.NO_DATA, "DAT-SER-006": Reason.URL_EXPIRED}


def _error_code(reply: Reply) -> str | None:
    """The code of the error that a reply reports in JSON, if any."""
    if not reply.body.lstrip().startswith(b"{"):
        return None
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        code = json.loads(reply.body)["errors"][0]["errorCode"].strip()
        if ERROR_CODE.fullmatch(code):
            return code
    return "an unknown error"


def _refuses_token(reply: Reply) -> bool:
    return reply.status == HTTPStatus.UNAUTHORIZED or _error_code(reply) == TOKEN_REFUSED_CODE


class DataShare:
    """Fetches records, from any number of threads. They share one token, until that is refused."""

    def __init__(self, config: Config) -> None:
        self._auth = config.auth
        self._origins = set(map(Origin.of, config.data_share.hosts))
        self._private_keys = [read_private_key(path) for path in config.data_share.private_keys]
        self._timeout_s = config.data_share.timeout_s
        with naming(config.ca_file or "the system's certificates"):
            self._tls = ssl.create_default_context(cafile=config.ca_file)
        self._token: str | None = None
        self._token_lock = threading.Lock()

    def _new_token(self, deadline: float) -> str:
        """The secret goes to the configured URL alone, so a redirect is a failure."""
        credentials = {
            "appId": self._auth.app_id,
            "clientId": self._auth.client_id,
            "secretKey": self._auth.secret_key.get_secret_value(),
        }
        request = {"id": "fastiris", "version": "1.0", "requesttime": mosip_time(), "metadata": {}}
        body = json.dumps(request | {"request": credentials}).encode()
        reply = exchange(self._auth.url, {"Content-Type": "application/json"}, body, tls=self._tls, deadline=deadline)
        for cookie in reply.headers.get_all("Set-Cookie", []):
            found = TOKEN_COOKIE.match(cookie)
            if found and reply.status == HTTPStatus.OK:
                return found[1]
        raise fetch_error(f"no token was given (HTTP {reply.status}); check auth in the configuration")

    def _current_token(self, deadline: float, refused: str | None = None) -> str:
        """Of the threads that find a token refused, the first gets a new one for all."""
        with self._token_lock:
            if self._token is None or self._token == refused:
                self._token = self._new_token(deadline)
            return self._token

    def _allowed(self, url: str, base: str = "") -> str:
        """The whole URL, if it leads to one of the configured hosts."""
        with suppress(ValueError):
            whole = urljoin(base, url)
            if Origin.of(whole) in self._origins:
                return whole
        raise fetch_error(f"{'a redirect' if base else 'the URL'} leads to none of data_share.hosts")

    def _get(self, url: str, token: str, deadline: float) -> Reply:
        for _ in range(MAX_REDIRECTS + 1):
            reply = exchange(url, {"Cookie": f"Authorization={token}"}, None, tls=self._tls, deadline=deadline)
            if reply.status not in REDIRECT_STATUSES:
                return reply
            url = self._allowed(reply.headers.get("Location", ""), base=url)
        raise fetch_error(f"the URL redirects more than {MAX_REDIRECTS} times")

    def _fetched(self, url: str) -> bytes:
        deadline = time.monotonic() + self._timeout_s
        token = self._current_token(deadline)
        reply = self._get(url, token, deadline)
        if _refuses_token(reply):
            reply = self._get(url, self._current_token(deadline, refused=token), deadline)
        code = _error_code(reply)
        if code is not None:
            raise RequestError(REASONS.get(code, Reason.FETCH_FAILED), f"the data share answered {code}")
        if reply.status != HTTPStatus.OK:
            raise fetch_error(f"the data share answered HTTP {reply.status}")
        return reply.body

    def record_at(self, url: str) -> bytes:
        """The decrypted record. Any failure is a `RequestError`."""
        content = self._fetched(self._allowed(url))
        if not self._private_keys:
            return content
        try:
            return decrypted(content, self._private_keys)
        except InputError as error:
            raise RequestError(Reason.NO_DATA, f"the record cannot be decrypted: {error}") from None
