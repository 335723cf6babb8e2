"""The iris records (Type-17) of an ANSI/NIST-ITL 1 transaction, in its binary and its XML form.

In the binary form, the first record lists the types of all the others. Each of those starts with its length.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar
from xml.etree.ElementTree import Element

from fastiris.errors import InputError, naming
from fastiris.inputs.record_image import FLIPPED, RawLayout, RecordImage, check_image_count, eye_of, roll_deg_of
from fastiris.inputs.safe_xml import from_base64, text_of

T = TypeVar("T")

IRIS_TYPE = 17
UNTAGGED_TYPES = range(3, 9)  # these start with their length as four bytes
MAX_RECORDS = 1000  # the standard's own limit
MAX_TEXT_BYTES = 2**20  # of one record, before its image

FILE_SEPARATOR = b"\x1c"  # ends a record
GROUP_SEPARATOR = "\x1d"  # ends a field
RECORD_SEPARATOR = "\x1e"  # ends a subfield
UNIT_SEPARATOR = "\x1f"  # ends an item

RECORD_START = re.compile(rb"(\d{1,2})\.0*1:(\d{1,12})\x1d")  # the record's type and its length
IMAGE_TAG = re.compile(rb"\x1d17\.0*999:")
FIELD = re.compile(r"\d{1,2}\.(\d{1,9}):(.*)", re.DOTALL)
CONTENTS_FIELD = 3  # of the first record

RAW_CHANNELS = {8: 1, 10: 1, 12: 1, 14: 1, 16: 1, 24: 3, 48: 3}  # by the bits of a pixel


class _IrisFields(NamedTuple):
    """The fields of an iris record that matter here, as text. One that is missing is empty."""

    eye: str
    width: str
    height: str
    compression: str
    bits_per_pixel: str
    colour_space: str
    roll: str
    horizontal_orientation: str
    vertical_orientation: str


def _number(text: str, field: str, base: int = 10) -> int:
    """An empty field is 0, which the standard takes for "unknown"."""
    try:
        number = int(text[:20] or "0", base)
    except ValueError:
        number = -1
    if number < 0:
        raise InputError(f"the {field} is {text[:20]!r}; expected a number")
    return number


def _raw_layout(fields: _IrisFields) -> RawLayout:
    bits = _number(fields.bits_per_pixel, "number of bits per pixel")
    if bits not in RAW_CHANNELS or "YCC" in fields.colour_space.upper():
        raise InputError(
            f"the uncompressed image has {bits} bits per pixel and the colour space {fields.colour_space[:20]!r}; "
            "expected grey of 8 to 16 bits, or RGB of 24 or 48"
        )
    return RawLayout(
        width=_number(fields.width, "image width"),
        height=_number(fields.height, "image height"),
        channels=RAW_CHANNELS[bits],
        depth=bits // RAW_CHANNELS[bits],
    )


def _image(fields: _IrisFields, data: bytes) -> RecordImage:
    return RecordImage(
        data,
        eye=eye_of(_number(fields.eye, "eye label")),
        encoding=f"of compression {fields.compression[:20]!r}",
        raw=_raw_layout(fields) if fields.compression.upper() in ("NONE", "0") else None,
        is_mirrored=_number(fields.horizontal_orientation, "horizontal orientation") == FLIPPED,
        is_upside_down=_number(fields.vertical_orientation, "vertical orientation") == FLIPPED,
        roll_deg=roll_deg_of(_number(fields.roll, "rotation angle", base=16)),
    )


def _images(irises: list[T], read: Callable[[T], RecordImage | None], record_types: set[int]) -> list[RecordImage]:
    """What `read` finds in the iris records. If that is nothing, the error says what the file holds instead."""
    check_image_count(len(irises))
    images = []
    for number, iris in enumerate(irises, 1):
        with naming(f"iris {number}"):
            image = read(iris)
        if image is not None:
            images.append(image)
    if images:
        return images
    if IRIS_TYPE in record_types:
        raise InputError("this ANSI/NIST-ITL file holds no iris image: its Type-17 records have no image data")
    listed = ", ".join(map(str, sorted(record_types))) or "none"
    raise InputError(f"this ANSI/NIST-ITL file holds no iris image (Type-17); the types of its records are: {listed}")


def _record_at(content: memoryview, start: int, record_type: int) -> memoryview:
    if record_type in UNTAGGED_TYPES:
        length = int.from_bytes(content[start : start + 4], "big")
    else:
        found = RECORD_START.match(content, start)
        if found is None or int(found[1]) != record_type:
            raise InputError(f"a Type-{record_type} record should start at byte {start:,}: the file is cut or damaged")
        length = int(found[2])
    if not 0 < length <= len(content) - start:
        raise InputError(
            f"the Type-{record_type} record has the length {length:,}, with {len(content) - start:,} bytes left: "
            "the file is cut or damaged"
        )
    return content[start : start + length]


def _tagged_fields(text: memoryview) -> dict[int, str]:
    """The fields of a record, by their numbers."""
    if len(text) > MAX_TEXT_BYTES:
        raise InputError(f"a record has more than {MAX_TEXT_BYTES >> 20} MiB of text: the file is damaged")
    fields = bytes(text).removesuffix(FILE_SEPARATOR).decode("latin-1").split(GROUP_SEPARATOR)
    return {int(found[1]): found[2].strip(" ") for found in map(FIELD.fullmatch, fields) if found}


def _listed_types(first_record: memoryview) -> list[int]:
    """The types of the records after the first."""
    contents = _tagged_fields(first_record).get(CONTENTS_FIELD)
    if contents is None:
        raise InputError("the first record lacks the list of contents, field 1.003: the file is damaged")
    subfields = contents.strip(RECORD_SEPARATOR).split(RECORD_SEPARATOR)
    if len(subfields) > MAX_RECORDS:
        raise InputError(f"it lists more than {MAX_RECORDS:,} records; split it")
    return [_number(subfield.split(UNIT_SEPARATOR)[0], "type of a record") for subfield in subfields[1:]]


def _records(content: memoryview) -> Iterator[tuple[int, memoryview]]:
    """The type and the bytes of each record after the first."""
    first = _record_at(content, 0, record_type=1)
    start = len(first)
    for record_type in _listed_types(first):
        record = _record_at(content, start, record_type)
        yield record_type, record
        start += len(record)
    if RECORD_START.match(content, start):
        raise InputError("more records follow than the first one lists; give each transaction a file of its own")


def _image_in_record(record: memoryview) -> RecordImage | None:
    """None for an eye that could not be captured."""
    tag = IMAGE_TAG.search(record)
    if record[-1:] != FILE_SEPARATOR:
        raise InputError("it does not end where its length says: the file is damaged")
    if tag is None or tag.end() >= len(record) - 1:
        return None
    text = _tagged_fields(record[: tag.start()])
    horizontal, vertical, *_ = [*text.get(16, "").split(UNIT_SEPARATOR), ""]
    fields = _IrisFields(
        eye=text.get(3, ""),
        width=text.get(6, ""),
        height=text.get(7, ""),
        compression=text.get(11, ""),
        bits_per_pixel=text.get(12, ""),
        colour_space=text.get(13, ""),
        roll=text.get(14, ""),
        horizontal_orientation=horizontal,
        vertical_orientation=vertical,
    )
    return _image(fields, bytes(record[tag.end() : -1]))


def images_in_binary(content: bytes) -> list[RecordImage]:
    """The iris images of a transaction in the binary form, in their order."""
    records = list(_records(memoryview(content)))
    irises = [record for record_type, record in records if record_type == IRIS_TYPE]
    return _images(irises, _image_in_record, {record_type for record_type, _ in records})


def _image_in_element(iris: Element) -> RecordImage | None:
    """None for an eye that could not be captured."""
    data = from_base64(text_of(iris, ".//BinaryBase64Object"))
    if not data:
        return None
    fields = _IrisFields(
        eye=text_of(iris, "IrisEyePositionCode"),
        width=text_of(iris, "ImageHorizontalLineLengthPixelQuantity"),
        height=text_of(iris, "ImageVerticalLineLengthPixelQuantity"),
        compression=text_of(iris, "ImageCompressionAlgorithmText") or text_of(iris, "ImageCompressionAlgorithmCode"),
        bits_per_pixel=text_of(iris, "ImageBitsPerPixelQuantity"),
        colour_space=text_of(iris, "ImageColorSpaceCode"),
        roll=text_of(iris, "IrisEyeRotationAngleText"),
        horizontal_orientation=text_of(iris, ".//IrisImageHorizontalOrientationCode"),
        vertical_orientation=text_of(iris, ".//IrisImageVerticalOrientationCode"),
    )
    return _image(fields, data)


def images_in_xml(root: Element) -> list[RecordImage]:
    """The iris images of a transaction in the XML form, in their order."""
    irises = root.findall("PackageIrisImageRecord/IrisImage")
    codes = {text_of(record, "RecordCategoryCode") for record in root}
    record_types = {int(code) for code in codes if re.fullmatch("[0-9]{1,2}", code)}
    return _images(irises, _image_in_element, record_types - {1})
