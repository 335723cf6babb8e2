"""An image at every scale, so that each step can look at it with the detail it needs."""

import math
from functools import lru_cache

import numpy as np

from fastiris.checks import Array
from fastiris.kernels import imaging
from fastiris.kernels.imaging import Placed, Placement

SMALLEST_SIDE_PX = 2  # to interpolate between


@lru_cache(maxsize=32)
def _columns(shape: tuple[int, int]) -> tuple[Array, Array, Array]:
    """A picture's pixels, as rays down its columns."""
    start, downwards = np.zeros((2, 2, shape[1]), np.float32)
    start[0] = np.arange(shape[1])
    downwards[1] = 1
    return start, downwards, np.arange(shape[0], dtype=np.float32)


def square_around(image: Array, x: float, y: float, radius_px: float) -> Array:
    """As much of the square around a circle as lies in the image."""
    top, bottom = (max(round(y + side * radius_px), 0) for side in (-1, 1))
    left, right = (max(round(x + side * radius_px), 0) for side in (-1, 1))
    return image[top:bottom, left:right]


class Pyramid:
    """Level k is the image at 1/2^k of its size, made when it is first needed."""

    def __init__(self, image: Array) -> None:
        self.image = image
        self._levels = [np.ascontiguousarray(image)]

    def level(self, spacing_px: float) -> Placed:
        """The coarsest level whose pixels are no larger than `spacing_px`."""
        wanted = max(math.floor(math.log2(spacing_px)), 0)
        while len(self._levels) <= wanted and min(self._levels[-1].shape) >= 2 * SMALLEST_SIDE_PX:
            self._levels.append(imaging.halve(self._levels[-1]))
        level = min(wanted, len(self._levels) - 1)
        scale = 0.5**level
        return Placed(self._levels[level], Placement(scale, (scale - 1) / 2 * (1 + 1j)))

    def sample(self, start: Array, course: Array, along: Array, spacing_px: float) -> Array:
        """`imaging.sample_rays` of the image, with no more detail than `spacing_px` needs."""
        pixels, at = self.level(spacing_px)
        return imaging.sample_rays(pixels, start, course, along, at)

    def view(self, grid: Placement, shape: tuple[int, int]) -> Array:
        """The picture whose pixels `grid` takes into the image. Beyond the frame, its last pixels go on."""
        pixels, at = self.level(abs(grid.axis))
        return imaging.sample_rays(pixels, *_columns(shape), at.after(grid))
