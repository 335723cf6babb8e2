"""Turn an image by any angle."""

import math

import numpy as np
from PIL import Image

from fastiris.checks import Array


def turned_size(width: int, height: int, turn_deg: float) -> tuple[int, int]:
    """The width and the height of the canvas that `turned` needs, to within a pixel."""
    cos = abs(math.cos(math.radians(turn_deg)))
    sin = abs(math.sin(math.radians(turn_deg)))
    return round(width * cos + height * sin), round(height * cos + width * sin)


def turned(pixels: Array, clockwise_deg: float, resampling: Image.Resampling = Image.Resampling.BICUBIC) -> Array:
    """An (H, W) uint8 image on a canvas that holds all of it. The empty corners get its median grey."""
    if not clockwise_deg:
        return pixels
    corner_grey = int(np.median(pixels[::4, ::4]))
    return np.array(Image.fromarray(pixels).rotate(-clockwise_deg, resampling, expand=True, fillcolor=corner_grey))
