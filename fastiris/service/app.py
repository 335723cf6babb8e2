"""The way of a request: its token, its route, the guard, the answer and the log."""

import re
from collections.abc import Sequence
from contextlib import ExitStack

from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Router
from starlette.types import ASGIApp, Receive, Scope, Send

from fastiris.audit import AuditLog
from fastiris.errors import InputError
from fastiris.gallery import Gallery
from fastiris.service import openapi, problems
from fastiris.service.guard import Guard
from fastiris.service.log import RequestLogging
from fastiris.service.metrics import Metrics
from fastiris.service.operations import Operations, Settings
from fastiris.service.problems import Refused
from fastiris.service.routes import NO_TOKEN, Route, routes_of
from fastiris.service.token_file import Token
from fastiris.service.tokens import Tokens

ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://([a-z0-9._-]+|\[[0-9a-f:]+\])(:[0-9]+)?")
DEFAULT_PORTS = {"http": ":80", "https": ":443"}


class _Dispatcher:
    """An ASGI application over a table of routes. A framework's layers would cost more than all that it does."""

    def __init__(self, routes: list[Route], tokens: Tokens, guard: Guard) -> None:
        self.routes = {route.path: route for route in routes}
        self._tokens = tokens
        self._guard = guard

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await Router().lifespan(scope, receive, send)  # there is nothing to start or to stop
        with ExitStack() as admission:
            try:
                response = await self._response(Request(scope, receive), admission)
            except problems.EXPECTED as error:
                response = problems.answer(error, scope["log_entry"])
            await response(scope, receive, send)

    async def _response(self, request: Request, admission: ExitStack) -> Response:
        """The request counts against its token until `admission` is closed, once the whole answer has been sent."""
        route = self.routes.get(request.scope["path"])
        if route is not None and route.roles == NO_TOKEN:
            _check_method(request, route)
            return await route.endpoint(request)
        token = self._token_of(request)
        entry = request.scope["log_entry"]
        entry.token = token.name
        request.scope["token"] = token
        if route is None:
            raise Refused(404, "not_found", "the path is not found; /openapi.json lists the routes")
        _check_method(request, route)
        admission.enter_context(self._guard.admitting(token, route, entry))
        return await route.endpoint(request)

    def _token_of(self, request: Request) -> Token:
        token = self._tokens.find(request.headers.get("authorization", ""))
        if token is None:
            detail = "the token is missing, wrong or revoked; send the header Authorization: Bearer TOKEN"
            raise Refused(401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})
        return token


def _check_method(request: Request, route: Route) -> None:
    if request.method != route.method:
        detail = f"the method is not allowed; {route.path} takes {route.method}"
        raise Refused(405, "method_not_allowed", detail, {"Allow": route.method})


def _as_origin(address: str) -> str:
    """An origin as a browser sends it: in lower case, and without a last slash or its scheme's own port."""
    origin = address.lower().removesuffix("/")
    if not ORIGIN.fullmatch(origin):
        raise InputError(f"the origin is {address!r}; expected one site without a path, such as https://example.org")
    scheme = origin.partition(":")[0]
    return origin.removesuffix(DEFAULT_PORTS.get(scheme, ""))


def _allowing(app: ASGIApp, origins: Sequence[str]) -> ASGIApp:
    """The application, open to the scripts of pages from these sites."""
    return CORSMiddleware(
        app,
        allow_origins=[_as_origin(origin) for origin in origins],
        allow_methods=["GET", "POST"],
        allow_headers=["Authorization"],
        expose_headers=["Retry-After"],
    )


def create_app(gallery: Gallery, tokens: Tokens, settings: Settings, audit: AuditLog | None = None) -> ASGIApp:
    """The ASGI application of one gallery."""
    metrics = Metrics(gallery)
    routes = routes_of(Operations(gallery, settings, tokens, audit or AuditLog()), metrics)
    dispatcher = _Dispatcher([*routes, openapi.route_describing(routes)], tokens, Guard(settings.attempts))
    app = _allowing(dispatcher, settings.origins) if settings.origins else dispatcher
    return RequestLogging(app, dispatcher.routes, metrics.observe)
