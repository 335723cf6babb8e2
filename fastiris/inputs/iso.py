"""ISO/IEC 19794-6 iris image records: the 2005 and 2011 editions, and the drafts that NIST's samples use."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from fastiris.errors import InputError

MAGIC = b"IIR\0"
MAX_RECORD_BYTES = 256 * 2**20
MAX_IMAGES = 256
SUFFIXES = frozenset({".iso", ".iso2005", ".iso2011", ".iir", ".raw"})
EYES = {0: "unknown", 1: "right", 2: "left"}
FLIPPED = 2
FULL_TURN, UNKNOWN_ROLL = 65536, 0xFFFF
RAW_CHANNELS = {2: 1, 4: 3}  # by image format; every other format is a compressed file


@dataclass(frozen=True)
class RecordImage:
    """One image of a record, still encoded.

    `properties` holds the orientation in its lowest four bits. `roll_deg` is how far the line between the eyes is
    turned from the horizontal, anticlockwise as the camera sees it.
    """

    eye: str
    image_format: int
    properties: int
    width: int
    height: int
    depth: int
    roll_deg: float
    data: bytes

    @property
    def flips(self) -> tuple[bool, bool]:
        """Whether the image is stored mirrored, and upside down."""
        return self.properties & 3 == FLIPPED, self.properties >> 2 & 3 == FLIPPED


class _Fields:
    """Reads big-endian fields in turn, and names the one that is cut."""

    def __init__(self, record: bytes) -> None:
        self.record, self.at = record, 0

    def take(self, size: int, field: str) -> bytes:
        if size > len(self.record) - self.at:
            raise InputError(
                f"the record is cut in its {field}: {size} bytes needed, {len(self.record) - self.at} left"
            )
        self.at += size
        return self.record[self.at - size : self.at]

    def number(self, code: str, field: str) -> int:
        return struct.unpack(">" + code, self.take(struct.calcsize(">" + code), field))[0]

    def record_length(self) -> None:
        length = self.number("I", "record length")
        if length > len(self.record):
            raise InputError(f"the record length is {length}, but there are only {len(self.record)} bytes: it is cut")
        if self.record[length:].strip(b"\0\r\n"):
            raise InputError(f"the record length is {length}, but there are {len(self.record)} bytes")
        self.record = self.record[:length]

    def eye(self) -> str:
        label = self.number("B", "eye label")
        if label not in EYES:
            raise InputError(f"the eye label is {label}; expected 0 (unknown), 1 (right) or 2 (left)")
        return EYES[label]

    def roll_deg(self) -> float:
        roll = self.number("H", "roll angle")
        self.take(2, "roll angle uncertainty")
        return 0.0 if roll == UNKNOWN_ROLL else roll * 360 / FULL_TURN

    def image_data(self) -> bytes:
        return self.take(self.number("I", "image length"), "image data, as the image length gives it")


def _edition_2005(fields: _Fields, *, draft: bool) -> Iterator[RecordImage]:
    """The draft of the IREX evaluation adds a kind of imagery, and has another image header."""
    if draft and (kind := fields.number("B", "kind of imagery")) in (16, 48):
        raise InputError(f"the kind of imagery is {kind}, a polar image; only upright images are read")
    fields.record_length()
    fields.take(2, "capture device")
    eyes = fields.number("B", "number of eyes")
    header_length = fields.number("H", "record header length")
    properties = fields.number("H", "image properties")
    fields.take(2, "iris diameter")
    image_format = fields.number("H", "image format")
    size = fields.number("H", "image width"), fields.number("H", "image height"), fields.number("B", "intensity depth")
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
                roll_deg, data = fields.roll_deg(), fields.image_data()
            yield RecordImage(eye, image_format, properties, *size, roll_deg, data)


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
        image_format, properties = fields.number("B", "image format"), fields.number("B", "image properties")
        size = fields.number("H", "image width"), fields.number("H", "image height"), fields.number("B", "bit depth")
        fields.take(2, "range")
        roll_deg = fields.roll_deg()
        fields.take(12, "iris position")
        yield RecordImage(eye, image_format, properties, *size, roll_deg, fields.image_data())


def parse_record(record: bytes) -> list[RecordImage]:
    """The images of a record, in their order."""
    fields = _Fields(record)
    if fields.take(4, "format identifier") != MAGIC:
        raise InputError("the format identifier is not 'IIR': this is not an iris image record")
    version = fields.take(4, "version")
    if version == b"020\0":
        found = _edition_2011(fields)
    elif version in (b"010\0", b"013\0", b"015\0"):
        found = _edition_2005(fields, draft=version == b"015\0")
    else:
        raise InputError(f"the version is {version!r}; expected '010' (2005) or '020' (2011)")
    images = list(islice(found, MAX_IMAGES + 1))
    if not 1 <= len(images) <= MAX_IMAGES:
        raise InputError(f"the number of eyes, images or representations is out of range; expected 1 to {MAX_IMAGES}")
    if version != b"015\0" and fields.at < len(fields.record):  # the draft may end with contours
        left = len(fields.record) - fields.at
        raise InputError(f"{left} bytes follow the last image: the number of images or an image length is too small")
    return images
