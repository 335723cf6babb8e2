"""Image files, through Pillow."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import IO, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageSequence, UnidentifiedImageError

from fastiris.checks import Array
from fastiris.errors import InputError, damage_as
from fastiris.inputs import netpbm, streams
from fastiris.inputs.deep_colour import from_upper_bytes, is_deep_colour
from fastiris.inputs.files import read_all
from fastiris.inputs.pixels import MAX_PIXELS, check_size, negative, to_grey
from fastiris.inputs.record_image import MAX_IMAGES, check_image_count

FORMATS = ("BMP", "JPEG", "PNG", "PPM", "GIF", "TIFF", "JPEG2000", "WEBP", "AVIF")  # not EPS, which would run a program
HEIC_BRANDS = (b"heic", b"heix", b"hevc", b"heim", b"heis", b"mif1", b"msf1")

# TIFF's tags, each with the value that matters here.
SUBFILE_TAG = 254
THUMBNAIL_OR_MASK = 0b101
PHOTOMETRIC_TAG = 262
WHITE_IS_ZERO = 0


class Page(NamedTuple):
    """One picture of an image file, with the size that its header gives. `decode` returns it as (H, W) uint8."""

    decode: Callable[[], Array]
    width: int
    height: int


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


def _why_unknown(file: IO[bytes]) -> str:
    file.seek(0)
    head = file.read(12)
    if head[4:8] == b"ftyp" and head[8:] in HEIC_BRANDS:
        return "it is a HEIC image, which cannot be read; export it as JPEG or PNG"
    return "not a PNG, JPEG, BMP, TIFF, PGM or JPEG 2000 image, nor an ISO/IEC 19794-6, CBEFF or ANSI/NIST-ITL record"


def _open(file: IO[bytes]) -> Image.Image:
    try:
        return Image.open(file, formats=FORMATS)
    except (UnidentifiedImageError, KeyError):  # the latter from a Pillow that is older than AVIF
        raise InputError(_why_unknown(file)) from None


def from_pillow(image: Image.Image) -> Array:
    """The current page of a Pillow image as (H, W) uint8, upright by its EXIF tag."""
    is_deep_grey = image.mode.startswith(("I", "F"))
    with _decoding():
        check_size(image.height, image.width, "the image")
        loses_bits = is_deep_colour(image)
        image.load()
        is_upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
        upright = image if is_upright else ImageOps.exif_transpose(image)  # which would copy it in any case
        if not is_deep_grey and upright.mode not in ("L", "RGB", "RGBA"):
            upright = upright.convert("RGBA")
        values = np.array(upright)
    if loses_bits:
        values = from_upper_bytes(values[..., :3], image.format)
    if is_deep_grey and getattr(image, "tag_v2", {}).get(PHOTOMETRIC_TAG) == WHITE_IS_ZERO:
        values = negative(values)  # Pillow does this itself only for 8 bits
    return to_grey(values)


def _seek_in_gif(image: Image.Image, number: int) -> None:
    """Any frame on the way can enlarge a GIF's picture, and is decoded by the step after it."""
    size = image.size
    for step in range(min(image.tell(), number), number + 1):
        image.seek(step)
        if image.size != size:
            raise InputError("a frame is larger than its header says; save the frames as separate images")


def _decode_page(image: Image.Image, number: int) -> Array:
    with _decoding():
        if image.format == "GIF":
            _seek_in_gif(image, number)
        else:
            image.seek(number)
    return from_pillow(image)


def _decode_deep_netpbm(content: bytes, raster: netpbm.Raster) -> Array:
    return to_grey(netpbm.deep_values(content, raster))


def _page(image: Image.Image, number: int) -> Page:
    return Page(partial(_decode_page, image, number), image.width, image.height)


def _tiff_pages(image: Image.Image) -> list[Page]:
    first = _page(image, 0)
    pages = []
    for number, page in enumerate(ImageSequence.Iterator(image)):
        check_image_count(number // 2)  # each page may have a thumbnail
        if not page.tag_v2.get(SUBFILE_TAG, 0) & THUMBNAIL_OR_MASK:  # type: ignore[attr-defined]
            pages.append(_page(page, number))
    return pages or [first]


def _pages_within(image: Image.Image, content: bytes) -> list[Page]:
    """The pictures of one file of a stream. Of an animation that is too long, it gives one too many."""
    raster = netpbm.raster_after(content)
    if raster and raster.is_deep:
        return [Page(partial(_decode_deep_netpbm, content, raster), image.width, image.height)]
    count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)  # an MPO file is split as a stream
    return [_page(image, number) for number in range(min(count, MAX_IMAGES + 1))]


def _all_pages(file: IO[bytes]) -> Iterator[Page]:
    image = _open(file)
    check_size(image.height, image.width, "the image")
    if image.format == "TIFF":
        yield from _tiff_pages(image)
    elif image.format not in streams.LATER_STARTS:
        yield from _pages_within(image, b"")
    else:
        parts = streams.split_stream(read_all(file), image.format, most=MAX_IMAGES + 1)
        for content in parts:
            yield from _pages_within(image if len(parts) == 1 else _open(io.BytesIO(content)), content)


def pages_of(file: IO[bytes]) -> list[Page]:
    """The pictures of an image file, from its headers: pages, or frames of an animation or a stream, but no preview."""
    with _decoding():
        pages = list(islice(_all_pages(file), MAX_IMAGES + 1))
    check_image_count(len(pages))
    return pages
