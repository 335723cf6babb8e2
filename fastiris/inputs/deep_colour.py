"""Colour files with more than 8 bits for each value, of which Pillow gives only the upper 8."""

import numpy as np
from PIL import Image

from fastiris.checks import Array
from fastiris.errors import InputError
from fastiris.inputs.pixels import lies_below

BITS_PER_SAMPLE_TAG = 258
CODESTREAM_START = b"\xff\x4f\xff\x51"  # of JPEG 2000
PRECISION_AT = 42  # from that start: the first component's bits less one, and its sign in the top bit
CODESTREAM_WITHIN_BYTES = 2**20

# The brightest that Pillow makes of a file whose top four bits, or top two bits, are unused. It may round upwards.
WHITE_WITH_FOUR_SPARE_BITS = 16
WHITE_WITH_TWO_SPARE_BITS = 64

REMEDY = "save it as 16-bit grey or 8-bit colour, or pass its pixels as an array"


def _jpeg_2000_bits(image: Image.Image) -> int:
    file = getattr(image, "fp", None)
    if file is None:  # a caller's image that is decoded already
        return 8
    position = file.tell()
    file.seek(0)
    head = file.read(CODESTREAM_WITHIN_BYTES)
    file.seek(position)
    start = head.find(CODESTREAM_START)
    if start < 0:
        return 16  # the cautious answer
    return (head[start + PRECISION_AT] & 0x7F) + 1


def is_deep_colour(image: Image.Image) -> bool:
    """Whether Pillow will drop bits of an image that is not yet decoded. Grey with alpha counts as colour."""
    if image.mode not in ("RGB", "RGBA", "LA", "CMYK"):
        return False
    if image.format == "TIFF":
        return 16 in image.tag_v2.get(BITS_PER_SAMPLE_TAG, ())  # type: ignore[attr-defined]
    if image.format == "JPEG2000":
        return _jpeg_2000_bits(image) > 8
    tiles = getattr(image, "tile", None)
    if not tiles:
        return False
    layout = tiles[0][3]
    if image.format == "PPM":
        return isinstance(layout, tuple) and layout[-1] > 255  # the value of white
    return str(layout).endswith(";16B")


def from_upper_bytes(colour: Array, image_format: str | None) -> Array:
    """Scale the (H, W, 3) upper bytes as the whole values would be scaled, or refuse them if too much is lost."""
    if lies_below(colour, WHITE_WITH_FOUR_SPARE_BITS + 1):
        raise InputError(
            "it is a 12- or 16-bit colour image that leaves its top 4 bits unused, "
            f"and only its top 8 bits can be read; {REMEDY}"
        )
    if lies_below(colour, WHITE_WITH_TWO_SPARE_BITS + 1):
        return np.minimum(colour, WHITE_WITH_TWO_SPARE_BITS - 1) * np.uint8(4)
    if image_format == "JPEG2000" and not colour.all():  # Pillow rounds white up to 256, which wraps to 0
        raise InputError(
            f"it is a 12- or 16-bit colour JPEG 2000 image, whose white cannot be told from its black; {REMEDY}"
        )
    return colour
