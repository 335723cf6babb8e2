"""Eye images, from files, records, Pillow or arrays. To analyse one, read it through `fastiris.eye.upright`."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import IO, NamedTuple, TypeAlias

import numpy as np
from PIL import Image

from fastiris.checks import Array
from fastiris.errors import InputError, naming
from fastiris.inputs import records
from fastiris.inputs.decoding import Page, from_pillow, pages_of
from fastiris.inputs.files import FileLike, is_file, opened, size_of
from fastiris.inputs.files import PathLike as PathLike
from fastiris.inputs.pixels import MAX_PIXELS, check_size, to_grey
from fastiris.inputs.record_image import RawLayout, RecordImage
from fastiris.inputs.turning import turned, turned_size

JPEG_SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".jp2", ".j2k", ".j2c", ".jpx", ".jpf"}
SUFFIXES_WITH_PAGES = {".tif", ".tiff", ".webp", ".gif", ".avif", ".apng", ".mpo", ".mjpeg", ".mjpg"}
SUFFIXES_OF_SEVERAL = records.SUFFIXES | SUFFIXES_WITH_PAGES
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

# From a record's pixels and its roll angle in degrees, to level pixels. `turned` takes the angle as it is stated;
# the readers in `fastiris.eye.upright` pass a function that looks at the eye.
UndoRoll: TypeAlias = Callable[[Array, float], Array]


@dataclass(frozen=True)
class StoredImage:
    """One image of a file, not yet decoded, with the size that it will have.

    `eye` is a record's label for it, or else empty. `roll_deg` is a record's roll angle.
    """

    decode: Callable[[], Array]
    width: int
    height: int
    eye: str = ""
    roll_deg: float = 0.0

    def frame(self, stated_side: str | None, undo_roll: UndoRoll = turned) -> Frame:
        pixels = self.decode()
        if self.roll_deg:
            pixels = undo_roll(pixels, self.roll_deg)
        return Frame(pixels, self.eye if self.eye in ("left", "right") else stated_side)


def _raw_pixels(data: bytes, raw: RawLayout) -> Array:
    dtype = np.dtype(">u2" if 8 < raw.depth <= 16 else "u1")
    if len(data) != raw.height * raw.width * raw.channels * dtype.itemsize:
        raise InputError(
            f"the image length is {len(data)}, which does not fit the image width {raw.width}, "
            f"image height {raw.height} and bit depth {raw.depth}"
        )
    return to_grey(np.frombuffer(data, dtype).reshape(raw.height, raw.width, raw.channels))


def _only_page(image: RecordImage) -> Page:
    pages = pages_of(io.BytesIO(image.data))
    if len(pages) > 1:
        raise InputError(f"it holds {len(pages)} pictures; expected one")
    return pages[0]


def _record_pixels(image: RecordImage) -> Array:
    if image.raw is not None:
        pixels = _raw_pixels(image.data, image.raw)
    else:
        with naming(f"the image data, {image.encoding}"):
            pixels = _only_page(image).decode()
    if image.is_mirrored:
        pixels = np.fliplr(pixels)
    if image.is_upside_down:
        pixels = np.flipud(pixels)
    return pixels.copy()


def _size_in_record(image: RecordImage) -> tuple[int, int]:
    """The width and the height. A compressed image has its own header, which counts whatever the record states."""
    if image.raw is not None:
        return image.raw.width, image.raw.height
    try:
        page = _only_page(image)
    except InputError:  # it is raised again when this image is decoded, and spares the others
        return 1, 1
    return page.width, page.height


def stored_in_record(image: RecordImage) -> StoredImage:
    """A record's image, weighed by its header and ready to be decoded."""
    width, height = turned_size(*_size_in_record(image), image.roll_deg)
    return StoredImage(partial(_record_pixels, image), width, height, eye=image.eye, roll_deg=image.roll_deg)


def _contents(file: IO[bytes]) -> list[StoredImage]:
    in_record = records.record_images(file)
    if in_record is not None:
        return [stored_in_record(image) for image in in_record]
    return [StoredImage(page.decode, page.width, page.height) for page in pages_of(file)]


def _check_budget(pixel_count: int, most_pixels: int) -> None:
    if pixel_count > most_pixels:
        raise InputError(
            f"it holds {pixel_count:,} pixels; expected at most {most_pixels:,}: "
            "crop it around the eye, or give its images one at a time"
        )


def check_cost(images: list[StoredImage], byte_count: int, most_pixels: int = MAX_PIXELS) -> None:
    """Refuse, from their headers, images that are too large in themselves, together, or for the size of their file."""
    for image in images:
        check_size(image.height, image.width, "the image")
    pixel_count = sum(image.width * image.height for image in images)
    _check_budget(pixel_count, most_pixels)
    if pixel_count > PIXELS_OF_ANY_FILE + MAX_PIXELS_PER_BYTE * byte_count:
        raise InputError(
            f"it claims {pixel_count:,} pixels in {byte_count:,} bytes, so it is blank or cut short; "
            "expected a photograph: crop it around the eye"
        )


def stored_images(content: bytes) -> list[StoredImage]:
    """The images in a file's bytes, for a caller that weighs them before it decodes any."""
    images = _contents(io.BytesIO(content))
    check_cost(images, len(content))
    return images


def eye_labels(path: PathLike) -> list[str]:
    """For each image in a file, the eye that a record says it shows, or "". An unsound file gives nothing."""
    try:
        with opened(path) as file:
            return [image.eye for image in _contents(file)]
    except InputError:
        return []


def _chosen(images: list[StoredImage], index: int | None, side: str | None) -> StoredImage:
    if index is not None and 0 <= index < len(images):
        return images[index]
    if index is None:
        fitting = images if len(images) == 1 else [image for image in images if image.eye == side]
        if len(fitting) == 1:
            return fitting[0]
    raise InputError(f"it holds {len(images)} images: pick one with read_image(path, index), or use read_images")


def read_frame(
    source: FileLike,
    index: int | None = None,
    *,
    side: str | None = None,
    most_pixels: int = MAX_PIXELS,
    undo_roll: UndoRoll = turned,
) -> Frame:
    """The image of a file that has this index. Without an index, its only one, or a record's only one of that side."""
    with opened(source) as file:
        image = _chosen(_contents(file), index, side)
        check_cost([image], size_of(file), most_pixels)
        return image.frame(getattr(source, "side", None), undo_roll)


def as_frame(source: ImageLike, undo_roll: UndoRoll = turned, side: str | None = None) -> Frame:
    """The one image of `source`, with its side. `side` chooses between the two eyes of a record.

    A `ListedImage` can name an image within a file, and state a side.
    """
    if isinstance(source, Frame):
        return source
    if isinstance(source, Image.Image):
        return Frame(from_pillow(source))
    if is_file(source):
        return read_frame(source, getattr(source, "image_index", None), side=side, undo_roll=undo_roll)
    return Frame(to_grey(source))  # type: ignore[arg-type]


def read_frames(source: ImageLike, most_pixels: int = MAX_PIXELS, undo_roll: UndoRoll = turned) -> list[Frame]:
    """Every image of `source`, each with its side.

    If together they have more than `most_pixels`, the `InputError` comes before any of them is decoded.
    """
    if not is_file(source):
        if isinstance(source, Image.Image):
            _check_budget(source.width * source.height, most_pixels)
        frame = as_frame(source)
        _check_budget(frame.pixels.size, most_pixels)
        return [frame]
    index = getattr(source, "image_index", None)
    if index is not None:
        return [read_frame(source, index, most_pixels=most_pixels, undo_roll=undo_roll)]
    with opened(source) as file:
        images = _contents(file)
        check_cost(images, size_of(file), most_pixels)
        return [image.frame(getattr(source, "side", None), undo_roll) for image in images]
