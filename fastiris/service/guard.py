"""What every request passes before a byte of its body is read: the token and the limits. It also writes the log."""

import asyncio
import time
from collections import Counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fastiris.service import limits, problems
from fastiris.service.log import RequestLog
from fastiris.service.problems import Refused
from fastiris.service.tokens import Role, Tokens

OPEN_PATHS = ("/health", "/openapi.json")
DOOR_PATHS = ("/identify", "/verify")
PATHS = (*OPEN_PATHS, *DOOR_PATHS, "/enroll", "/remove")


def _too_large() -> Refused:
    return Refused(413, "too_large", f"the body is larger than {limits.MAX_BODY_BYTES >> 20} MiB")


def _limited(receive: Receive) -> Receive:
    """The body, up to its limits. A chunked one does not say its length beforehand."""
    size = 0
    deadline = time.monotonic() + limits.MAX_UPLOAD_S

    async def receive_more() -> Message:
        nonlocal size
        try:
            message = await asyncio.wait_for(receive(), deadline - time.monotonic())
        except asyncio.TimeoutError:
            detail = f"the body did not arrive within {limits.MAX_UPLOAD_S} s"
            raise Refused(408, "too_slow", detail, {"Connection": "close"}) from None
        size += len(message.get("body", b""))
        if size > limits.MAX_BODY_BYTES:
            raise _too_large()
        return message

    return receive_more


def _log_entry(scope: Scope, role: Role | None) -> RequestLog:
    """An unknown path is not logged: it is the client's text, and could hold anything."""
    request = f"{scope['method'][:16]} {scope['path']}" if scope["path"] in PATHS else "other"
    client = scope.get("client")
    return RequestLog(request, client=client[0] if client else None, token=role)


class Guard:
    """ASGI middleware. It runs on the event loop alone, so its counts need no lock."""

    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self._app = app
        self._tokens = tokens
        self._in_flight = Counter[Role | None]()

    def _admit(self, path: str, role: Role | None, length: int) -> None:
        """Raise `Refused`, unless the request may go on."""
        if path in OPEN_PATHS:
            return
        if role is None:
            detail = "the token is missing or wrong; send the header Authorization: Bearer TOKEN"
            raise Refused(401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})
        if role == "door" and path not in DOOR_PATHS:
            raise Refused(403, "forbidden", "a door's token can only identify and verify")
        if length > limits.MAX_BODY_BYTES:
            raise _too_large()
        if self._in_flight[role] > limits.MAX_IN_FLIGHT:
            raise problems.busy(f"{limits.MAX_IN_FLIGHT} requests are being answered already")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        headers = dict(scope["headers"])
        role = self._tokens.role_of(headers.get(b"authorization", b""))
        entry = _log_entry(scope, role)
        scope["log_entry"] = entry

        async def send_and_note(message: Message) -> None:
            if message["type"] == "http.response.start":
                entry.status = message["status"]
            await send(message)

        self._in_flight[role] += 1
        try:
            self._admit(scope["path"], role, int(headers.get(b"content-length", 0)))
        except Refused as refusal:
            await problems.answer(refusal, entry)(scope, receive, send_and_note)
        else:
            await self._app(scope, _limited(receive), send_and_note)
        finally:
            self._in_flight[role] -= 1
            entry.write()
