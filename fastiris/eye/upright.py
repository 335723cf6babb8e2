"""Read images so that their eyes are upright. These are the readers of `fastiris.inputs.images`, with `levelled`."""

from fastiris.checks import Array
from fastiris.eye.roll import levelled
from fastiris.inputs.files import FileLike
from fastiris.inputs.images import Frame, ImageLike, as_frame, read_frame, read_frames
from fastiris.inputs.pixels import MAX_PIXELS


def upright_frame(source: ImageLike, side: str | None = None) -> Frame:
    """The one image of `source`, with its side. Of a record's two eyes, `side` picks one."""
    return as_frame(source, levelled, side)


def upright_frames(source: ImageLike, most_pixels: int = MAX_PIXELS) -> list[Frame]:
    """Every image of `source`, each with its side. More than `most_pixels` in all are refused before decoding."""
    return read_frames(source, most_pixels, levelled)


def upright_image(source: ImageLike) -> Array:
    """The one image of `source`, as (H, W) uint8."""
    return as_frame(source, levelled).pixels


def read_image(path: FileLike, index: int | None = None) -> Array:
    """Read an eye image, or a record (ISO/IEC 19794-6, CBEFF XML, or ANSI/NIST-ITL Type-17).

    Parameters
    ----------
    path : path, bytes or binary file
    index : int, optional
        Which image, from 0, of a file that holds several, such as a record, a TIFF or an MJPEG stream.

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
    if index is None:
        return upright_image(path)
    return read_frame(path, index, undo_roll=levelled).pixels


def read_images(path: FileLike) -> list[Array]:
    """Read every image of a file: those of a record, the pages of a TIFF, or the frames of an animation or a stream.

    Parameters
    ----------
    path : path, bytes or binary file

    Examples
    --------
    >>> len(read_images(b"P5 3 1 255 abc"))
    1
    """
    return [frame.pixels for frame in upright_frames(path)]
