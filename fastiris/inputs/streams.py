"""Files that are several image files, one after the other, as cameras and video tools write their frames."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, pairwise

from fastiris.inputs import jpeg, netpbm

# The end of one file and, as the first group, the start of the next. A stream may have lines of text between them.
PNG_JOINT = re.compile(rb"IEND\xaeB`\x82[ -~\s]{0,256}(\x89PNG\r\n\x1a\n)")
GIF_JOINT = re.compile(rb"\x00;[ -~\s]{0,256}?(GIF8[79]a)")
JPEG_2000_JOINT = re.compile(rb"\xff\xd9(?:.{4}jp2c|[ -~\s]{0,256})(\xff\x4f\xff\x51|\0\0\0\x0cjP  )", re.DOTALL)
TEXT_NETPBM_JOINT = re.compile(rb"\s(P[1-6]\s)")

# The start of a file that states its length.
BMP_START = re.compile(rb"BM(.{4})\0{4}", re.DOTALL)
WEBP_START = re.compile(rb"RIFF(.{4})WEBP", re.DOTALL)
BLANKS = re.compile(rb"\s*")


def _after_joints(joint: re.Pattern[bytes], content: bytes) -> Iterator[int]:
    return (found.start(1) for found in joint.finditer(content))


def _after_lengths(file_start: re.Pattern[bytes], uncounted_bytes: int, content: bytes) -> Iterator[int]:
    start = 0
    found = file_start.match(content)
    while found:
        length = int.from_bytes(found[1], "little") + uncounted_bytes
        start += max(length, 1)
        found = file_start.match(content, start)
        if found:
            yield start


def _after_rasters(content: bytes) -> Iterator[int]:
    if content.startswith((b"P1", b"P2", b"P3")):
        uncommented = re.sub(rb"#[^\r\n]*", lambda comment: b" " * len(comment[0]), content)
        yield from _after_joints(TEXT_NETPBM_JOINT, uncommented)
    raster = netpbm.raster_after(content)
    while raster and raster.end < len(content):
        start = BLANKS.match(content, raster.end).end()  # type: ignore[union-attr]
        raster = netpbm.raster_after(content, start)
        if raster:
            yield start


LATER_STARTS: dict[str, Callable[[bytes], Iterator[int]]] = {  # by Pillow's name for the format
    "JPEG": jpeg.frame_starts,
    "MPO": jpeg.frame_starts,
    "PNG": partial(_after_joints, PNG_JOINT),
    "GIF": partial(_after_joints, GIF_JOINT),
    "JPEG2000": partial(_after_joints, JPEG_2000_JOINT),
    "BMP": partial(_after_lengths, BMP_START, 0),
    "WEBP": partial(_after_lengths, WEBP_START, 8),
    "PPM": _after_rasters,
}


def split_stream(content: bytes, image_format: str, most: int) -> list[bytes]:
    """The files of this format that lie one after the other in `content`; of more than `most`, only that many."""
    later_starts = islice(LATER_STARTS[image_format](content), most - 1)
    return [content[start:end] for start, end in pairwise([0, *later_starts, len(content)])]
