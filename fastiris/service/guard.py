"""What every request passes before a byte of its body is read: the token and the limits. It also writes the log."""

import asyncio
import time
from collections import Counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fastiris.service import limits, problems
from fastiris.service.log import RequestLog
from fastiris.service.problems import Refused
from fastiris.service.tokens import Role, Tokens

OPEN = ("/health", "/openapi.json")
FOR_DOORS = ("/identify", "/verify")
PATHS = (*OPEN, *FOR_DOORS, "/enroll", "/remove")


def _too_large() -> Refused:
    return Refused(413, "too_large", f"the body is larger than {limits.MAX_BODY_BYTES >> 20} MiB")


def _limited(receive: Receive) -> Receive:
    """The body, up to its limits. A chunked one does not say its length beforehand."""
    size, deadline = 0, time.monotonic() + limits.MAX_UPLOAD_S

    async def receive_more() -> Message:
        nonlocal size
        try:
            message = await asyncio.wait_for(receive(), deadline - time.monotonic())
        except asyncio.TimeoutError:
            detail = f"the body did not arrive within {limits.MAX_UPLOAD_S} s"
            raise Refused(408, "too_slow", detail, {"Connection": "close"}) from None
        if (size := size + len(message.get("body", b""))) > limits.MAX_BODY_BYTES:
            raise _too_large()
        return message

    return receive_more


class Guard:
    """ASGI middleware. It runs on the event loop alone, so its counts need no lock."""

    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self._app, self._tokens, self._in_flight = app, tokens, Counter[Role | None]()

    def _admit(self, path: str, role: Role | None, length: int) -> None:
        if path in OPEN:
            return
        if role is None:
            detail = "the token is missing or wrong; send the header Authorization: Bearer TOKEN"
            raise Refused(401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})
        if role == "door" and path not in FOR_DOORS:
            raise Refused(403, "forbidden", "a door's token can only identify and verify")
        if length > limits.MAX_BODY_BYTES:
            raise _too_large()
        if self._in_flight[role] > limits.MAX_IN_FLIGHT:
            detail = f"{limits.MAX_IN_FLIGHT} requests are being answered already; try again"
            raise Refused(429, "busy", detail, {"Retry-After": "1"})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        path, headers, client = scope["path"], dict(scope["headers"]), scope.get("client")
        role = self._tokens.role_of(headers.get(b"authorization", b""))
        # Another path is not logged: it is the client's text, and could hold anything.
        request = f"{scope['method'][:16]} {path}" if path in PATHS else "other"
        entry = scope["log_entry"] = RequestLog(request, client and client[0], role)

        async def send_and_note(message: Message) -> None:
            if message["type"] == "http.response.start":
                entry.status = message["status"]
            await send(message)

        self._in_flight[role] += 1
        try:
            self._admit(path, role, int(headers.get(b"content-length", 0)))
        except Refused as refusal:
            await problems.answer(refusal, entry)(scope, receive, send_and_note)
        else:
            await self._app(scope, _limited(receive), send_and_note)
        finally:
            self._in_flight[role] -= 1
            entry.write()
