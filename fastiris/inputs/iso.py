"""ISO/IEC 19794-6 iris image records: the 2005 and 2011 editions, and the drafts that NIST's samples use."""

import re
import struct
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from fastiris.errors import InputError
from fastiris.inputs.record_image import (
    FLIPPED,
    MAX_IMAGES,
    RawLayout,
    RecordImage,
    check_image_count,
    eye_of,
    roll_deg_of,
)

MAGIC = b"IIR\0"
RECORD_START = re.compile(rb"IIR\x000\d\d\x00")  # with any version
POLAR_KINDS = (16, 48)  # of imagery, in the draft
RAW_CHANNELS = {2: 1, 4: 3}  # by image format; every other format is a compressed file


class _ImageHeader(NamedTuple):
    """What a record says of an image. `properties` holds the orientation in its lowest four bits."""

    image_format: int
    properties: int
    width: int
    height: int
    depth: int

    def image(self, eye: str, roll_deg: float, data: bytes) -> RecordImage:
        raw = None
        if self.image_format in RAW_CHANNELS:
            raw = RawLayout(self.width, self.height, channels=RAW_CHANNELS[self.image_format], depth=self.depth)
        return RecordImage(
            data,
            eye=eye,
            encoding=f"of image format {self.image_format}",
            raw=raw,
            is_mirrored=self.properties & 0b11 == FLIPPED,
            is_upside_down=(self.properties >> 2) & 0b11 == FLIPPED,
            roll_deg=roll_deg,
        )


class _Fields:
    """Reads big-endian fields in turn, and names the one that is cut."""

    def __init__(self, record: memoryview) -> None:
        self.record = record
        self.at = 0

    def take(self, size: int, field: str) -> bytes:
        if size > len(self.record) - self.at:
            raise InputError(
                f"the record is cut in its {field}: {size} bytes needed, {len(self.record) - self.at} left"
            )
        self.at += size
        return bytes(self.record[self.at - size : self.at])

    def number(self, code: str, field: str) -> int:
        return struct.unpack(">" + code, self.take(struct.calcsize(">" + code), field))[0]

    def record_length(self) -> None:
        """Read it, and leave out whatever follows the record."""
        length = self.number("I", "record length")
        if length > len(self.record):
            raise InputError(f"the record length is {length}, but there are only {len(self.record)} bytes: it is cut")
        self.record = self.record[:length]

    def eye(self) -> str:
        return eye_of(self.number("B", "eye label"))

    def roll_deg(self) -> float:
        roll = self.number("H", "roll angle")
        self.take(2, "roll angle uncertainty")
        return roll_deg_of(roll)

    def image_data(self) -> bytes:
        return self.take(self.number("I", "image length"), "image data, as the image length gives it")


def _edition_2005(fields: _Fields, *, draft: bool) -> Iterator[RecordImage]:
    """The draft of the IREX evaluation adds a kind of imagery, and has another image header."""
    if draft:
        kind = fields.number("B", "kind of imagery")
        if kind in POLAR_KINDS:
            raise InputError(f"the kind of imagery is {kind}, a polar image; only upright images are read")
    fields.record_length()
    fields.take(2, "capture device")
    eyes = fields.number("B", "number of eyes")
    header_length = fields.number("H", "record header length")
    properties = fields.number("H", "image properties")
    fields.take(2, "iris diameter")
    header = _ImageHeader(
        properties=properties,
        image_format=fields.number("H", "image format"),
        width=fields.number("H", "image width"),
        height=fields.number("H", "image height"),
        depth=fields.number("B", "intensity depth"),
    )
    if fields.number("B", "image transformation"):
        raise InputError("the image transformation says that the image is polar; only upright images are read")
    fields.take(16, "device identifier")
    if header_length != fields.at:
        raise InputError(f"the record header length is {header_length}; expected {fields.at}")
    for _ in range(eyes):
        eye = fields.eye()
        for _ in range(fields.number("H", "number of images")):
            if draft:
                length = fields.number("I", "image length")
                fields.take(7, "image header")
                roll_deg = fields.roll_deg()
                data = fields.take(length, "image data, as the image length gives it")
            else:
                fields.take(3, "image header")
                roll_deg = fields.roll_deg()
                data = fields.image_data()
            yield header.image(eye, roll_deg, data)


def _edition_2011(fields: _Fields) -> Iterator[RecordImage]:
    fields.record_length()
    count = fields.number("H", "number of representations")
    fields.take(2, "general header")
    for _ in range(count):
        fields.take(4, "representation length")  # writers disagree on what it covers; the image length decides
        fields.take(14, "capture date and device")
        fields.take(5 * fields.number("B", "number of quality blocks"), "quality blocks")
        fields.take(2, "representation number")
        eye = fields.eye()
        fields.take(1, "image type")
        header = _ImageHeader(
            image_format=fields.number("B", "image format"),
            properties=fields.number("B", "image properties"),
            width=fields.number("H", "image width"),
            height=fields.number("H", "image height"),
            depth=fields.number("B", "bit depth"),
        )
        fields.take(2, "range")
        roll_deg = fields.roll_deg()
        fields.take(12, "iris position")
        yield header.image(eye, roll_deg, fields.image_data())


def _parse_record(content: memoryview) -> tuple[list[RecordImage], int]:
    """The images of the record that `content` starts with, and its length."""
    fields = _Fields(content)
    if fields.take(4, "format identifier") != MAGIC:
        raise InputError("the format identifier is not 'IIR': this is not an iris image record")
    version = fields.take(4, "version")
    is_draft = version == b"015\0"
    if version == b"020\0":
        found = _edition_2011(fields)
    elif is_draft or version in (b"010\0", b"013\0"):
        found = _edition_2005(fields, draft=is_draft)
    else:
        raise InputError(f"the version is {version!r}; expected '010' (2005) or '020' (2011)")
    images = list(islice(found, MAX_IMAGES + 1))
    if not 1 <= len(images) <= MAX_IMAGES:
        raise InputError(f"the number of eyes, images or representations is out of range; expected 1 to {MAX_IMAGES}")
    unread = len(fields.record) - fields.at
    if unread and not is_draft:  # the draft may end with contours
        raise InputError(f"{unread} bytes follow the last image: the number of images or an image length is too small")
    return images, len(fields.record)


def parse_records(content: bytes) -> list[RecordImage]:
    """The images of a record, and of any further records after it, in their order.

    Other bytes after a record are passed over: writers pad their buffers, and overwrite longer files.
    """
    images, end = _parse_record(memoryview(content))
    following = RECORD_START.search(content, end)
    while following:
        try:
            more, length = _parse_record(memoryview(content)[following.start() :])
        except InputError as error:
            raise InputError(f"in a further record, at byte {following.start():,}: {error}") from None
        images += more
        check_image_count(len(images))
        following = RECORD_START.search(content, following.start() + length)
    return images
