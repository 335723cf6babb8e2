"""Where the pictures of a JPEG file lie. Pillow reads only the first, but an MJPEG stream or an MPO file has more."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass

START_OF_IMAGE = b"\xff\xd8\xff"
START_OF_SCAN = 0xDA
START_OF_FRAME = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
SEGMENT_MARKER = re.compile(rb"\xff+([\xc0-\xcf\xda-\xfe])")

# How the metadata of a phone's photograph announces a gain map or a depth map.
MAP_MARKS = (b"hdrgm:", b"HDRGainMap", b"iso:ts:21496", b"apdi:", b"GDepth:", b"photos/1.0/container", b"photos/dd/1.0")
SAMSUNG_TRAILER_END = b"SEFT"  # the trailer keeps the originals of an edited photograph
EXIF_MARK = b"Exif\0\0"
PICTURE_INDEX_MARK = b"MPF\0"
LONGEST_THUMBNAIL_SIDE_PX = 256


@dataclass(frozen=True)
class _Picture:
    start: int
    header: bytes
    width: int
    height: int


def _header_at(content: bytes, start: int) -> tuple[_Picture | None, int]:
    """The picture that starts here, unless these are chance bytes; and where its header ends.

    Walking the segments passes over the thumbnails inside them.
    """
    at = start + 2
    size = None
    while True:
        found = SEGMENT_MARKER.match(content, at)
        if found is None:
            return None, at
        marker = found[1][0]
        at = found.end()
        if marker == START_OF_SCAN and size:
            height, width = size
            return _Picture(start, header=content[start:at], width=width, height=height), at
        if marker in START_OF_FRAME and at + 7 <= len(content):
            size = struct.unpack_from(">HH", content, at + 3)
        at += int.from_bytes(content[at : at + 2], "big")


def _pictures(content: bytes) -> Iterator[_Picture]:
    start = 0
    while start >= 0:
        picture, header_end = _header_at(content, start)
        if picture:
            yield picture
        start = content.find(START_OF_IMAGE, header_end)  # compressed data never holds these bytes


def _accompanies(picture: _Picture, main: _Picture) -> bool:
    """Whether a later picture is a preview, a gain map or a depth map of the main one, and no frame of its own."""
    if PICTURE_INDEX_MARK in picture.header and EXIF_MARK in picture.header and picture.width == main.width:
        return False  # the next photograph, or the other view of a stereo pair
    if any(mark in main.header or mark in picture.header for mark in MAP_MARKS):
        return True
    long_side = max(picture.width, picture.height)
    scale = long_side / max(main.width, main.height, 1)
    if EXIF_MARK not in main.header and PICTURE_INDEX_MARK not in main.header:  # no camera's photograph
        return scale <= 0.5 and long_side <= LONGEST_THUMBNAIL_SIDE_PX
    has_same_shape = abs(picture.width - scale * main.width) + abs(picture.height - scale * main.height) <= 2
    return scale <= 0.5 or (scale < 1 and has_same_shape)


def frame_starts(content: bytes) -> Iterator[int]:
    """Where each picture after the first begins, but for those that only accompany another."""
    if content.find(START_OF_IMAGE, 1) < 0 or content.endswith(SAMSUNG_TRAILER_END):
        return
    main = None
    for picture in _pictures(content):
        if main and _accompanies(picture, main):
            continue
        if main:
            yield picture.start
        main = picture
