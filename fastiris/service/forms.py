"""What a request's form asks for, and its description."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from starlette.requests import Request

from fastiris.codes.template import SIDES
from fastiris.errors import InputError
from fastiris.service import limits
from fastiris.service.fields import Field, read_fields

CHARSET_FIELD = "_charset_"  # in which a browser names the charset of the other fields (RFC 7578, section 4.6)
SIDE_FIELDS = {"image": "side", "other_image": "other_side"}  # for each field of files, the field of their sides

_FILES = {
    "type": "array",
    "items": {"type": "string", "format": "binary"},
    "minItems": 1,
    "maxItems": limits.MAX_IMAGES,
}
_SIDES = {"type": "array", "items": {"type": "string", "enum": ["", *SIDES]}, "maxItems": limits.MAX_IMAGES}
_SCHEMAS = {
    "id": {"type": "string", "minLength": 1, "description": "The person."},
    "image": {**_FILES, "description": "Images, records or templates, all of one person."},
    "side": {**_SIDES, "description": "The person's own side, for lone eyes: one for all images, or one for each."},
    "other_image": {**_FILES, "description": "As `image`, of the person to compare with."},
    "other_side": {**_SIDES, "description": "As `side`, for `other_image`."},
}


class Upload(NamedTuple):
    """One file, with its place among those of its field, and the side that the request gives it."""

    field: str
    place: int
    file: bytes
    side: str | None

    @property
    def name(self) -> str:
        """How an error names it."""
        return f"{self.field} {self.place}"


@dataclass(frozen=True)
class Form:
    """The fields of any of the routes. One that a route does not take is empty."""

    id: str
    uploads: list[Upload]


def _accepted(required: tuple[str, ...]) -> list[str]:
    """Where there are images, there may be sides."""
    return [*required, *(SIDE_FIELDS[name] for name in required if name in SIDE_FIELDS)]


def description(required: tuple[str, ...]) -> dict[str, Any]:
    """The OpenAPI request body with these fields."""
    schema = {
        "type": "object",
        "required": list(required),
        "properties": {name: _SCHEMAS[name] for name in _accepted(required)},
        "additionalProperties": False,
    }
    return {"required": True, "content": {"multipart/form-data": {"schema": schema}}}


def _by_name(fields: list[Field], required: tuple[str, ...]) -> dict[str, list[Field]]:
    """An unknown field is refused: it could be a misspelt second eye, or a claim that nobody checked."""
    accepted = _accepted(required)
    named: dict[str, list[Field]] = {}
    for field in fields:
        if field.name not in accepted and field.name != CHARSET_FIELD:
            raise InputError(f"the field {field.name[:40]!r} is unknown; this request takes {', '.join(accepted)}")
        named.setdefault(field.name, []).append(field)
    for name in required:
        if not any(field.content or field.is_file for field in named.get(name, [])):
            raise InputError(f"the field {name} is missing or empty; send it in a multipart/form-data body")
    return named


def _text(fields: list[Field], form_charset: str | None = None) -> str:
    """The text of a field that may be given once, or "" if it is not given."""
    if len(fields) > 1:
        raise InputError(f"the field {fields[0].name} is given more than once; send a request for each")
    return fields[0].text(form_charset) if fields else ""


def _side(field: Field, form_charset: str) -> str | None:
    side = field.text(form_charset).lower() or None
    if side not in (None, *SIDES):
        raise InputError(f"the field {field.name} must be left or right")
    return side


def _uploads(files: list[Field], side_fields: list[Field], form_charset: str) -> list[Upload]:
    if not all(file.is_file for file in files):
        raise InputError(f"the field {files[0].name} holds text; send each image as a file, with a file name")
    sides = [_side(field, form_charset) for field in side_fields] or [None]
    if len(sides) == 1:
        sides *= len(files)
    if len(sides) != len(files):
        raise InputError(
            f"the field {side_fields[0].name} is given {len(sides)} times for {len(files)} files; give it once for all "
            "of them, or once for each, empty where the side is not known"
        )
    return [Upload(file.name, place, bytes(file.content), sides[place]) for place, file in enumerate(files)]


async def read(request: Request, required: tuple[str, ...]) -> Form:
    """The form of a request to a route that requires these fields."""
    if request.scope["query_string"]:
        raise InputError("the address has a query, which this request does not take; send the fields in the body")
    fields = _by_name(await read_fields(request), required)
    charset = _text(fields.get(CHARSET_FIELD, []))
    uploads = []
    for name, side_name in SIDE_FIELDS.items():
        if name in fields:
            uploads += _uploads(fields[name], fields.get(side_name, []), charset)
    return Form(id=_text(fields.get("id", []), charset), uploads=uploads)
