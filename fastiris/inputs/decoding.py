"""Image files, through Pillow."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO

import numpy as np
from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError

from fastiris.checks import Array
from fastiris.errors import InputError, damage_as
from fastiris.inputs.iso import MAX_IMAGES
from fastiris.inputs.pixels import MAX_PIXELS, check_size, lies_below, negative, to_grey
from fastiris.inputs.quiet import without_warnings

FORMATS = ("BMP", "JPEG", "PNG", "PPM", "GIF", "TIFF", "JPEG2000", "WEBP", "AVIF")  # not EPS, which would run a program
SUBFILE_TAG, THUMBNAIL_OR_MASK = 254, 0b101
BITS_TAG = 258
PHOTOMETRIC_TAG, WHITE_IS_ZERO = 262, 0
TWELVE_BITS_IN_SIXTEEN = 16  # what the upper byte of such values stays below


@contextmanager
def _decoding() -> Iterator[None]:
    with without_warnings(), damage_as("the image cannot be decoded"):
        try:
            yield
        except Image.DecompressionBombError:
            raise InputError(
                f"the image has too many pixels; expected 1 to {MAX_PIXELS:,}: crop it around the eye"
            ) from None
        except OSError as error:
            if "out of memory" in str(error):  # how its C decoders say so
                raise MemoryError from error
            raise


def _open(file: IO[bytes]) -> Image.Image:
    try:
        return Image.open(file, formats=FORMATS)
    except (UnidentifiedImageError, KeyError):  # the latter from a Pillow that is older than AVIF
        raise InputError("not a PNG, JPEG, BMP, TIFF, PGM or JPEG 2000 image, nor an ISO/IEC 19794-6 record") from None


def _may_be_deep_colour(image: Image.Image) -> bool:
    """Whether a file that is not yet decoded has 16-bit colour, of which Pillow keeps only the upper bytes."""
    if image.mode not in ("RGB", "RGBA"):
        return False
    if image.format == "TIFF":
        return 16 in image.tag_v2.get(BITS_TAG, ())  # type: ignore[attr-defined]
    layouts = [arguments for *_, arguments in getattr(image, "tile", None) or ()]
    return image.format == "JPEG2000" or any(str(each).endswith(";16B") or each == ("RGB", 65535) for each in layouts)


def from_pillow(image: Image.Image) -> Array:
    """The current page of a Pillow image as (H, W) uint8, upright by its EXIF tag."""
    with _decoding():
        check_size(image.height, image.width, "the image")
        deep_colour, deep_grey = _may_be_deep_colour(image), image.mode.startswith(("I", "F"))
        upright = ImageOps.exif_transpose(image)
        values = np.array(upright if deep_grey or image.mode in ("L", "RGB") else upright.convert("RGBA"))
    if deep_colour and lies_below(values[..., :3], TWELVE_BITS_IN_SIXTEEN):
        raise InputError(
            "it is a 16-bit colour image that uses 12 bits or fewer, and only its upper 8 bits can be read; "
            "save it as 16-bit grey or 8-bit colour, or pass its pixels as an array"
        )
    if deep_grey and getattr(image, "tag_v2", {}).get(PHOTOMETRIC_TAG) == WHITE_IS_ZERO:  # Pillow turns only 8 bits
        values = negative(values)
    return to_grey(values)


class Pages:
    """The pictures of an image file: the pages of a TIFF or the frames of an animation, but no thumbnails.

    `sizes` has the width and the height of each, from the headers. Nothing is decoded until `pixels` is called.
    """

    def __init__(self, file: IO[bytes]) -> None:
        with _decoding():
            self._image = _open(file)
            sizes = _page_sizes(self._image)
        if len(sizes) > MAX_IMAGES:
            raise InputError(f"it holds more than {MAX_IMAGES} images; split it")
        self._numbers = list(sizes)
        self.sizes = list(sizes.values())

    def __len__(self) -> int:
        return len(self._numbers)

    def pixels(self, index: int) -> Array:
        with _decoding():
            self._seek(self._numbers[index])
        return from_pillow(self._image)

    def _seek(self, number: int) -> None:
        if self._image.format != "GIF":
            return self._image.seek(number)
        for step in range(min(self._image.tell(), number), number + 1):  # any frame on the way can enlarge the picture
            self._image.seek(step)
            if self._image.size != self.sizes[0]:
                raise InputError("a frame is larger than its header says; save the frames as separate images")


def _page_sizes(image: Image.Image) -> dict[int, tuple[int, int]]:
    """By Pillow's number for the page. It stops soon after `MAX_IMAGES`."""
    first = {0: image.size}
    if image.format == "MPO":  # what follows the first picture of a camera's JPEG is a preview or a gain map
        return first
    if image.format != "TIFF":
        return dict.fromkeys(range(min(getattr(image, "n_frames", 1), MAX_IMAGES + 1)), image.size)
    sizes = {}
    for number, page in enumerate(islice(ImageSequence.Iterator(image), 2 * MAX_IMAGES + 1)):
        if not page.tag_v2.get(SUBFILE_TAG, 0) & THUMBNAIL_OR_MASK:  # type: ignore[attr-defined]
            sizes[number] = page.size
    return sizes or first
