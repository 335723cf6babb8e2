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

FORMATS = ("BMP", "JPEG", "PNG", "PPM", "GIF", "TIFF", "JPEG2000", "WEBP", "AVIF")  # not EPS, which would run a program
SUBFILE_TAG, THUMBNAIL_OR_MASK = 254, 0b101
BITS_TAG = 258
PHOTOMETRIC_TAG, WHITE_IS_ZERO = 262, 0
TWELVE_BITS_IN_SIXTEEN = 16  # what the upper byte of such values stays below


@contextmanager
def _decoding() -> Iterator[None]:
    with damage_as("the image cannot be decoded"):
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
    """The pictures of an image file: the pages of a TIFF or the frames of an animation, but no thumbnails."""

    def __init__(self, file: IO[bytes]) -> None:
        with _decoding():
            self._image = image = _open(file)
            if image.format == "TIFF":
                pages = islice(ImageSequence.Iterator(image), 2 * MAX_IMAGES + 1)
                kinds = [page.tag_v2.get(SUBFILE_TAG, 0) for page in pages]  # type: ignore[attr-defined]
                self._numbers = [i for i, kind in enumerate(kinds) if not kind & THUMBNAIL_OR_MASK] or [0]
            else:  # what follows the first picture of a camera's JPEG is a preview or a gain map
                count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
                self._numbers = list(range(min(count, MAX_IMAGES + 1)))
        if len(self) > MAX_IMAGES:
            raise InputError(f"it holds more than {MAX_IMAGES} images; split it")

    def __len__(self) -> int:
        return len(self._numbers)

    def pixels(self, index: int) -> Array:
        with _decoding():
            check_size(self._image.height, self._image.width, "the image")  # seeking decodes an animation's frames
            self._image.seek(self._numbers[index])
        return from_pillow(self._image)
