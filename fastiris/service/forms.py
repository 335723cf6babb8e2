"""A request's fields, and their description. FastAPI's typed parameters would double what a request costs."""

from dataclasses import dataclass
from typing import Any

from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartParser
from starlette.requests import Request

from fastiris.codes.template import SIDES
from fastiris.errors import InputError
from fastiris.service import limits
from fastiris.service.problems import Refused

MultiPartParser.spool_max_size = limits.MAX_BODY_BYTES  # a larger upload would go to a temporary file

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
    id: str
    images: list[bytes]
    side: str | None


def description(required: tuple[str, ...]) -> dict[str, Any]:
    """The OpenAPI request body with these fields. Where there are images, there may be a side."""
    names = (*required, "side") if "image" in required else required
    schema = {"type": "object", "required": list(required), "properties": {name: _SCHEMAS[name] for name in names}}
    return {"required": True, "content": {"multipart/form-data": {"schema": schema}}}


def require_few(images: int) -> None:
    if images > limits.MAX_IMAGES:
        raise Refused(413, "too_many_images", f"a request may hold at most {limits.MAX_IMAGES} images or templates")


def _text(fields: FormData, name: str) -> str:
    value, *others = fields.getlist(name) or [""]
    if others:
        raise InputError(f"the field {name} is given more than once; send a request for each")
    if not isinstance(value, str):
        raise InputError(f"the field {name} is a file; send it as text, without a file name")
    return value


async def _images(fields: FormData) -> list[bytes]:
    files = fields.getlist("image")
    require_few(len(files))
    images = [await file.read() for file in files if isinstance(file, UploadFile)]
    if len(images) < len(files):
        raise InputError("the field image holds text; send each image as a file, with a file name")
    return images


async def read(request: Request, required: tuple[str, ...]) -> Form:
    """The fields of a request's body."""
    async with request.form() as fields:
        for name in required:
            if not fields.get(name):
                raise InputError(f"the field {name} is missing or empty; send it in a multipart/form-data body")
        side = _text(fields, "side").lower() or None
        if side and side not in SIDES:
            raise InputError("the field side must be left or right")
        return Form(_text(fields, "id"), await _images(fields), side)
