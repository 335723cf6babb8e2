"""Binary PGM and PPM files. Pillow decodes their deep pixels one by one in Python, and keeps only 8 bits of colour."""

import re
from dataclasses import dataclass

import numpy as np

from fastiris.checks import Array
from fastiris.errors import InputError

NUMBER = rb"(?:\s|#[^\r\n]*[\r\n])+(\d{1,10})"  # after blanks and comments
HEADER = re.compile(rb"P([56])" + 3 * NUMBER + rb"\s")
DEEPEST_WHITE = 65535


@dataclass(frozen=True)
class Raster:
    """The layout of one picture's pixels. `white` is the format's "maxval"."""

    start: int
    shape: tuple[int, int, int]
    white: int

    @property
    def is_deep(self) -> bool:
        return self.white > 255

    @property
    def end(self) -> int:
        height, width, channels = self.shape
        return self.start + height * width * channels * (2 if self.is_deep else 1)


def raster_after(content: bytes, header_start: int = 0) -> Raster | None:
    """What the header at this place says, if it is that of a binary PGM or PPM picture."""
    header = HEADER.match(content, header_start)
    if header is None:
        return None
    kind, width, height, white = map(int, header.groups())
    return Raster(header.end(), (height, width, 1 if kind == 5 else 3), white)


def deep_values(content: bytes, raster: Raster) -> Array:
    """The (H, W, channels) values of a picture with two bytes for each, scaled so that its white is 65,535."""
    if raster.end > len(content):
        raise InputError(f"the image is cut: {raster.end:,} bytes are needed, and there are {len(content):,}")
    values = np.frombuffer(content[raster.start : raster.end], ">u2").reshape(raster.shape)
    scaled = np.minimum(values, raster.white) * np.float32(DEEPEST_WHITE / raster.white)
    return np.rint(scaled).astype(np.uint16)
