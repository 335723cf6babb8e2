"""The OpenAPI description of the routes, from which clients can be generated."""

import json
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema
from starlette.requests import Request
from starlette.responses import Response

from fastiris import __version__
from fastiris.service.answers import Problem
from fastiris.service.routes import NO_TOKEN, Route

SCHEMA_REFERENCE = "#/components/schemas/{model}"


def _response(description: str, body: type[BaseModel] | str) -> dict[str, Any]:
    if isinstance(body, str):
        return {"description": description, "content": {body: {}}}
    schema = {"$ref": SCHEMA_REFERENCE.format(model=body.__name__)}
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _operation(route: Route) -> dict[str, Any]:
    operation: dict[str, Any] = {
        "operationId": route.path.removeprefix("/"),
        "description": route.description or "",
        **route.inputs,
        "responses": {
            "200": _response("The answer.", route.answer),
            "4XX": _response("The request is refused.", Problem),
            "503": _response("The gallery, the file of tokens or the audit log cannot be used.", Problem),
        },
    }
    if route.empty_answer:
        operation["responses"]["204"] = {"description": route.empty_answer}
    if route.roles != NO_TOKEN:
        operation["security"] = [{"token": []}]
    return operation


def _description(routes: list[Route]) -> dict[str, Any]:
    models: list[type[BaseModel]] = [Problem, *(route.answer for route in routes if not isinstance(route.answer, str))]
    _, schemas = models_json_schema([(model, "serialization") for model in models], ref_template=SCHEMA_REFERENCE)
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "fastiris",
            "version": __version__,
            "summary": "Enrol, identify, verify and erase people by their irises.",
        },
        "paths": {route.path: {route.method.lower(): _operation(route)} for route in routes},
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def route_describing(routes: list[Route]) -> Route:
    """The route that serves the description of these."""
    body = json.dumps(_description(routes)).encode()

    async def endpoint(request: Request) -> Response:
        return Response(body, media_type="application/json")

    return Route(
        method="GET",
        path="/openapi.json",
        roles=NO_TOKEN,
        endpoint=endpoint,
        description=None,
        answer="application/json",
    )
