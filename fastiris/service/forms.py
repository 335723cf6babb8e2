"""What a request asks for, and its description. FastAPI's typed parameters would double what a request costs."""

from dataclasses import dataclass
from typing import Any

from starlette.requests import Request

from fastiris.codes.template import SIDES
from fastiris.errors import InputError
from fastiris.service import limits
from fastiris.service.fields import Field, read_fields

CHARSET_FIELD = "_charset_"  # in which a browser names the charset of the other fields (RFC 7578, section 4.6)

_SCHEMAS = {
    "id": {"type": "string", "minLength": 1, "description": "The person."},
    "image": {
        "type": "array",
        "items": {"type": "string", "format": "binary"},
        "minItems": 1,
        "maxItems": limits.MAX_IMAGES,
        "description": "Images, ISO/IEC 19794-6 records or templates, all of one person.",
    },
    "side": {"type": "string", "enum": ["", *SIDES], "description": "The person's own side, for a lone eye."},
}


@dataclass(frozen=True)
class Form:
    """The fields of any of the routes. One that a route does not take is empty."""

    id: str
    images: list[bytes]
    side: str | None


def _accepted(required: tuple[str, ...]) -> tuple[str, ...]:
    """Where there are images, there may be a side."""
    return (*required, "side") if "image" in required else required


def description(required: tuple[str, ...]) -> dict[str, Any]:
    """The OpenAPI request body with these fields."""
    schema = {
        "type": "object",
        "required": list(required),
        "properties": {name: _SCHEMAS[name] for name in _accepted(required)},
        "additionalProperties": False,
    }
    return {"required": True, "content": {"multipart/form-data": {"schema": schema}}}


def _check_names(fields: list[Field], required: tuple[str, ...]) -> None:
    """A field that was passed over could be a misspelt second eye, or a claim that nobody checked."""
    accepted = _accepted(required)
    for field in fields:
        if field.name not in accepted and field.name != CHARSET_FIELD:
            raise InputError(f"the field {field.name[:40]!r} is unknown; this request takes {', '.join(accepted)}")
    given = {field.name for field in fields if field.content or field.is_file}
    for name in required:
        if name not in given:
            raise InputError(f"the field {name} is missing or empty; send it in a multipart/form-data body")


def _text(fields: list[Field], name: str, form_charset: str | None = None) -> str:
    """The text of a field, or "" if there is no such field."""
    named = [field for field in fields if field.name == name]
    if len(named) > 1:
        raise InputError(f"the field {name} is given more than once; send a request for each")
    return named[0].text(form_charset) if named else ""


def _images(fields: list[Field]) -> list[bytes]:
    images = [field for field in fields if field.name == "image"]
    if not all(image.is_file for image in images):
        raise InputError("the field image holds text; send each image as a file, with a file name")
    return [bytes(image.content) for image in images]


async def read(request: Request, required: tuple[str, ...]) -> Form:
    """The form of a request to a route that requires these fields."""
    if request.scope["query_string"]:
        raise InputError("the address has a query, which no request takes; send the fields in the body")
    fields = await read_fields(request)
    _check_names(fields, required)
    charset = _text(fields, CHARSET_FIELD)
    side = _text(fields, "side", charset).lower() or None
    if side not in (None, *SIDES):
        raise InputError("the field side must be left or right")
    return Form(id=_text(fields, "id", charset), images=_images(fields), side=side)
