"""The fields of a request's body, as the bytes that were sent.

Starlette's own reader takes a body that is cut short for a whole one, and guesses at text that is not UTF-8.
"""

import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl

from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import Request

from fastiris.errors import InputError
from fastiris.service import limits
from fastiris.service.bodies import feed_body, read_body
from fastiris.service.problems import too_many_images

MAX_FIELDS = 2 * limits.MAX_IMAGES + 8  # room for a side for each image, and for the other text fields
PLAIN_TRANSFER_ENCODINGS = (b"binary", b"8bit", b"7bit")
C1_CONTROLS = re.compile("[\x80-\x9f]")  # what ISO 8859 makes of the letters of a Windows code page


@dataclass
class Field:
    """One field. `charset` is the one that its own headers, or else the request's, declare."""

    name: str = ""
    content: bytearray = field(default_factory=bytearray)
    is_file: bool = False
    charset: str | None = None

    def text(self, form_charset: str | None = None) -> str:
        """The text, if there is no doubt about what it says."""
        if self.is_file:
            raise InputError(f"the field {self.name} is a file; send it as text, without a file name")
        if len(self.content) > limits.MAX_TEXT_BYTES:
            raise InputError(f"the field {self.name} has more than {limits.MAX_TEXT_BYTES} bytes")
        charset = self.charset or form_charset or "UTF-8"
        text = _decoded(self.content, charset)
        if text is None or _is_mislabelled(self.content, text):
            raise InputError(f"the field {self.name} is not text in the charset {charset[:40]!r}; send it as UTF-8")
        return text


def _decoded(content: bytearray, charset: str) -> str | None:
    try:
        return content.decode(charset)
    except (LookupError, ValueError):
        return None


def _is_mislabelled(content: bytearray, text: str) -> bool:
    """Whether `text` was read in a charset that the sender declared, but did not use."""
    as_utf8 = _decoded(content, "UTF-8")
    if as_utf8 == text:
        return False
    if as_utf8 is not None and not as_utf8.isascii():  # other charsets' letters are seldom valid UTF-8 by chance
        return True
    return C1_CONTROLS.search(text) is not None


def _charset_in(options: dict[bytes, bytes]) -> str | None:
    return options.get(b"charset", b"").decode("latin-1") or None


class _Collector:
    """Gathers fields from the calls that python-multipart's parser makes."""

    def __init__(self, charset: str | None) -> None:
        self.fields: list[Field] = []
        self.has_ended = False
        self._charset = charset
        self._header_name = b""
        self._header_value = b""

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_part_begin": self._begin_field,
                "on_header_field": self._extend_header_name,
                "on_header_value": self._extend_header_value,
                "on_header_end": self._end_header,
                "on_part_data": self._extend_content,
                "on_end": self._end,
            },
        )

    def _begin_field(self) -> None:
        if len(self.fields) == MAX_FIELDS:
            raise too_many_images()
        self.fields.append(Field(charset=self._charset))

    def _extend_header_name(self, data: bytes, start: int, end: int) -> None:
        self._header_name += data[start:end].lower()

    def _extend_header_value(self, data: bytes, start: int, end: int) -> None:
        self._header_value += data[start:end]

    def _end_header(self) -> None:
        current = self.fields[-1]
        value, options = parse_options_header(self._header_value)
        if self._header_name == b"content-disposition":
            current.name = options.get(b"name", b"").decode(errors="replace")
            current.is_file = b"filename" in options
        elif self._header_name == b"content-type":
            current.charset = _charset_in(options) or current.charset
        elif self._header_name == b"content-transfer-encoding" and value not in PLAIN_TRANSFER_ENCODINGS:
            raise InputError("a field has a Content-Transfer-Encoding such as base64; send its bytes as they are")
        self._header_name = b""
        self._header_value = b""

    def _extend_content(self, data: bytes, start: int, end: int) -> None:
        self.fields[-1].content += data[start:end]

    def _end(self) -> None:
        self.has_ended = True


async def _multipart_fields(request: Request, options: dict[bytes, bytes]) -> list[Field]:
    if not options.get(b"boundary"):
        raise InputError("the header Content-Type gives no boundary for multipart/form-data")
    collector = _Collector(_charset_in(options))
    await feed_body(request, collector.parser(options[b"boundary"]).write)
    if not collector.has_ended:
        raise InputError("the multipart body is cut short: its closing boundary is missing; send it again")
    return collector.fields


async def _url_encoded_fields(request: Request, options: dict[bytes, bytes]) -> list[Field]:
    body = await read_body(request)
    if len(body) > limits.MAX_TEXT_BYTES:
        raise InputError(f"the body has more than {limits.MAX_TEXT_BYTES} bytes; send it as multipart/form-data")
    # Latin-1 has a character for each byte, so the bytes come through as they were sent.
    pairs = parse_qsl(body.decode("latin-1"), keep_blank_values=True, encoding="latin-1")
    return [Field(name, bytearray(value, "latin-1"), charset=_charset_in(options)) for name, value in pairs]


async def read_fields(request: Request) -> list[Field]:
    """Every field of a whole body."""
    media_type, options = parse_options_header(request.headers.get("content-type"))
    if media_type == b"multipart/form-data":
        return await _multipart_fields(request, options)
    if media_type == b"application/x-www-form-urlencoded":
        return await _url_encoded_fields(request, options)
    raise InputError("the body is no form; send its fields as multipart/form-data")
