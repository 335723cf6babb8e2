"""Read eye images from files."""

import io
import os
from typing import IO, TypeAlias

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from fastiris.checks import Array
from fastiris.errors import InputError, naming
from fastiris.inputs import iso
from fastiris.inputs.pixels import MAX_PIXELS, check_size, to_grey

PathLike: TypeAlias = str | os.PathLike[str]
ImageLike: TypeAlias = PathLike | Array | Image.Image

JPEG_SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".jp2", ".j2k", ".j2c", ".jpx", ".jpf"}
SUFFIXES = iso.SUFFIXES | JPEG_SUFFIXES | {".png", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".pnm", ".webp", ".gif"}
FORMATS = ("BMP", "JPEG", "PNG", "PPM", "GIF", "TIFF", "JPEG2000", "WEBP")  # not EPS, which would run a program


def _from_pillow(image: Image.Image) -> Array:
    check_size(image.height, image.width, "the image")
    if image.mode not in ("L", "RGB", "F") and not image.mode.startswith("I"):
        image = image.convert("RGBA")
    return to_grey(np.array(image))


def _decode(file: IO[bytes]) -> Array:
    try:
        with Image.open(file, formats=FORMATS) as image:
            check_size(image.height, image.width, "the image")
            ImageOps.exif_transpose(image, in_place=True)
            return _from_pillow(image)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(
            f"the image has too many pixels; expected 1 to {MAX_PIXELS:,}: crop it around the eye"
        ) from None
    except UnidentifiedImageError:
        raise InputError("not a PNG, JPEG, BMP, TIFF, PGM or JPEG 2000 image, nor an ISO/IEC 19794-6 record") from None
    except Exception as error:  # each of Pillow's decoders has its own exceptions
        raise InputError(f"the image cannot be decoded: {error}") from error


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
            pixels = _decode(io.BytesIO(image.data))
        except InputError as error:
            raise InputError(f"the image data, of image format {image.image_format}: {error}") from error
    mirrored, upside_down = image.flips
    return pixels[:: -1 if upside_down else 1, :: -1 if mirrored else 1].copy()


def _record(file: io.BufferedReader) -> list[iso.RecordImage]:
    """The images of a record, or none if the file is something else."""
    if file.peek(4)[:4] != iso.MAGIC:
        return []
    if os.fstat(file.fileno()).st_size > iso.MAX_RECORD_BYTES:
        raise InputError(f"the record is larger than {iso.MAX_RECORD_BYTES >> 20} MiB")
    return iso.parse_record(file.read())


def record_eyes(path: PathLike) -> list[str]:
    """Which eye each image of an ISO/IEC 19794-6 record shows; nothing if the file is not a sound record."""
    try:
        with open(path, "rb") as file:
            return [image.eye for image in _record(file)]
    except (OSError, ValueError):
        return []


def read_image(path: PathLike, index: int | None = None) -> Array:
    """Read an eye image, or an ISO/IEC 19794-6 record, as (H, W) uint8, upright by its EXIF tag.

    Colour gives the channel that shows the iris best, and deeper pixels are scaled to 8 bits. For a record that holds
    several images, `index` says which.
    """
    with naming(path), open(path, "rb") as file:
        images = _record(file)
        count = max(len(images), 1)
        if (index is None and count > 1) or not 0 <= (index or 0) < count:
            raise InputError(f"it holds {count} images: pick one with read_image(path, index), or use read_images")
        return _from_record(images[index or 0]) if images else _decode(file)


def read_images(path: PathLike) -> list[Array]:
    """Every eye image in a file: one for an image, and one or more for a record."""
    with naming(path), open(path, "rb") as file:
        images: list[Array] = []
        for encoded in _record(file):
            images.append(_from_record(encoded))
            if sum(image.size for image in images) > MAX_PIXELS:
                raise InputError(f"it holds over {MAX_PIXELS:,} pixels; read its images one at a time")
        return images or [_decode(file)]


def as_image(source: ImageLike) -> Array:
    """A path, a Pillow image or an array, as (H, W) uint8."""
    if isinstance(source, str | os.PathLike):
        return read_image(source, getattr(source, "image_index", None))  # an Entry names an image within a record
    if isinstance(source, Image.Image):
        return _from_pillow(ImageOps.exif_transpose(source))
    return to_grey(source)
