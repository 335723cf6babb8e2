"""Eye images, from files, records, Pillow or arrays."""

import io
import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import IO, NamedTuple, TypeAlias

import numpy as np
from PIL import Image

from fastiris.checks import Array
from fastiris.errors import InputError
from fastiris.inputs import iso
from fastiris.inputs.decoding import Pages, from_pillow
from fastiris.inputs.files import FileLike, is_file, opened, read_all, size_of
from fastiris.inputs.files import PathLike as PathLike
from fastiris.inputs.pixels import MAX_PIXELS, check_size, to_grey

JPEG_SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".jp2", ".j2k", ".j2c", ".jpx", ".jpf"}
SUFFIXES_OF_SEVERAL = iso.SUFFIXES | {".tif", ".tiff", ".webp", ".gif", ".avif"}
SUFFIXES = SUFFIXES_OF_SEVERAL | JPEG_SUFFIXES | {".png", ".bmp", ".pgm", ".ppm", ".pnm"}

# A blank picture of any size fits in a few dozen bytes, and takes seconds and gigabytes to decode. A photograph
# takes a byte for every few hundred pixels at the very least.
MAX_PIXELS_PER_BYTE = 1000
PIXELS_OF_ANY_FILE = 4_000_000


class Frame(NamedTuple):
    """An (H, W) uint8 image, and which of the person's eyes its record or manifest says it is, if any."""

    pixels: Array
    side: str | None = None


ImageLike: TypeAlias = FileLike | Array | Image.Image | Frame


class _Stored(NamedTuple):
    """One image of an open file, with the size that its header gives. `eye` is a record's label for it, or empty."""

    decode: Callable[[], Array]
    width: int
    height: int
    eye: str = ""

    def frame(self, stated_side: str | None) -> Frame:
        return Frame(self.decode(), self.eye if self.eye in ("left", "right") else stated_side)


def _levelled(pixels: Array, roll_deg: float) -> Array:
    """Turn an image clockwise, on a canvas that holds all of it."""
    (height, width), cos, sin = pixels.shape, *(abs(f(math.radians(roll_deg))) for f in (math.cos, math.sin))
    check_size(round(height * cos + width * sin), round(width * cos + height * sin), "the image, once it is level,")
    fill = int(np.median(pixels))
    return np.array(Image.fromarray(pixels).rotate(-roll_deg, Image.Resampling.BICUBIC, expand=True, fillcolor=fill))


def _from_record(image: iso.RecordImage) -> Array:
    if image.image_format in iso.RAW_CHANNELS:
        shape = (image.height, image.width, iso.RAW_CHANNELS[image.image_format])
        dtype = np.dtype(">u2" if 8 < image.depth <= 16 else "u1")
        if len(image.data) != shape[0] * shape[1] * shape[2] * dtype.itemsize:
            raise InputError(
                f"the image length is {len(image.data)}, which does not fit the image width {image.width}, "
                f"image height {image.height} and bit depth {image.depth}"
            )
        pixels = to_grey(np.frombuffer(image.data, dtype).reshape(shape))
    else:
        try:
            pixels = Pages(io.BytesIO(image.data)).pixels(0)
        except InputError as error:
            raise InputError(f"the image data, of image format {image.image_format}: {error}") from error
    mirrored, upside_down = image.flips
    pixels = pixels[:: -1 if upside_down else 1, :: -1 if mirrored else 1].copy()
    return _levelled(pixels, image.roll_deg) if image.roll_deg else pixels


def _stored_in_record(image: iso.RecordImage) -> _Stored:
    """A compressed image has its own header, which counts whatever size the record states."""
    size = image.width, image.height
    if image.image_format not in iso.RAW_CHANNELS:
        with suppress(InputError):  # it is raised again when this image is decoded, and spares the others
            size = Pages(io.BytesIO(image.data)).sizes[0]
    return _Stored(partial(_from_record, image), *size, image.eye)


def _contents(file: IO[bytes]) -> list[_Stored]:
    if file.read(len(iso.MAGIC)) == iso.MAGIC:
        return [_stored_in_record(image) for image in iso.parse_record(read_all(file, iso.MAX_RECORD_BYTES))]
    pages = Pages(file)
    return [_Stored(partial(pages.pixels, index), *size) for index, size in enumerate(pages.sizes)]


def _check_budget(pixel_count: int, most_pixels: int) -> None:
    if pixel_count > most_pixels:
        raise InputError(
            f"it holds {pixel_count:,} pixels; expected at most {most_pixels:,}: "
            "crop it around the eye, or give its images one at a time"
        )


def _check_cost(file: IO[bytes], images: list[_Stored], most_pixels: int) -> None:
    """Refuse, from their headers, images that are too large in themselves, together, or for the size of their file."""
    for image in images:
        check_size(image.height, image.width, "the image")
    pixel_count = sum(image.width * image.height for image in images)
    _check_budget(pixel_count, most_pixels)
    byte_count = size_of(file)
    if pixel_count > PIXELS_OF_ANY_FILE + MAX_PIXELS_PER_BYTE * byte_count:
        raise InputError(
            f"it claims {pixel_count:,} pixels in {byte_count:,} bytes, so it is blank or cut short; "
            "expected a photograph: crop it around the eye"
        )


def eye_labels(path: PathLike) -> list[str]:
    """For each image in a file, the eye that a record says it shows, or "". An unsound file gives nothing."""
    try:
        with opened(path) as file:
            return [image.eye for image in _contents(file)]
    except InputError:
        return []


def _read_one(source: FileLike, index: int | None, most_pixels: int = MAX_PIXELS) -> Frame:
    with opened(source) as file:
        images = _contents(file)
        if (index is None and len(images) > 1) or not 0 <= (index or 0) < len(images):
            raise InputError(
                f"it holds {len(images)} images: pick one with read_image(path, index), or use read_images"
            )
        _check_cost(file, [images[index or 0]], most_pixels)
        return images[index or 0].frame(getattr(source, "side", None))


def as_frame(source: ImageLike) -> Frame:
    """The one image of `source`, with its side. A `ListedImage` can name an image within a file, and state a side."""
    if isinstance(source, Frame):
        return source
    if isinstance(source, Image.Image):
        return Frame(from_pillow(source))
    if is_file(source):
        return _read_one(source, getattr(source, "image_index", None))
    return Frame(to_grey(source))  # type: ignore[arg-type]


def read_frames(source: ImageLike, most_pixels: int = MAX_PIXELS) -> list[Frame]:
    """Every image of `source`, each with its side.

    If together they have more than `most_pixels`, the `InputError` comes before any of them is decoded.
    """
    if isinstance(source, Image.Image):
        _check_budget(source.width * source.height, most_pixels)
    if not is_file(source):
        frame = as_frame(source)
        _check_budget(frame.pixels.size, most_pixels)
        return [frame]
    index = getattr(source, "image_index", None)
    if index is not None:
        return [_read_one(source, index, most_pixels)]
    with opened(source) as file:
        images = _contents(file)
        _check_cost(file, images, most_pixels)
        return [image.frame(getattr(source, "side", None)) for image in images]


def as_image(source: ImageLike) -> Array:
    """The one image of `source`, as (H, W) uint8."""
    return as_frame(source).pixels


def read_image(path: FileLike, index: int | None = None) -> Array:
    """Read an eye image, or an ISO/IEC 19794-6 record.

    Parameters
    ----------
    path : path, bytes or binary file
    index : int, optional
        Which image, from 0, of a record, a TIFF or an animation that holds several.

    Returns
    -------
    (H, W) uint8 array
        Upright by the EXIF tag, or by a record's orientation and roll angle. Colour gives the channel that shows the
        iris best, and deeper pixels are scaled to 8 bits.

    Examples
    --------
    >>> read_image(b"P5 3 1 255 abc")
    array([[97, 98, 99]], dtype=uint8)
    """
    return as_image(path) if index is None else _read_one(path, index).pixels


def read_images(path: FileLike) -> list[Array]:
    """Read every image of a record, every page of a TIFF, or the one picture of any other file.

    Parameters
    ----------
    path : path, bytes or binary file

    Examples
    --------
    >>> len(read_images(b"P5 3 1 255 abc"))
    1
    """
    return [frame.pixels for frame in read_frames(path)]
