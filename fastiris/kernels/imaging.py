"""The pyramid, sampling and filtering kernels under segmentation and encoding.

These are for the package's own use: images are contiguous uint8 of at least 2×2 pixels, and views contiguous float32.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fastiris.checks import Array
from fastiris.errors import InputError
from fastiris.kernels import isa

IDENTITY = np.ones(1, np.float32)


class Placement(NamedTuple):
    """A zoom, a turn and a shift: it takes the point z = x + iy to ``axis * z + origin``."""

    axis: complex
    origin: complex

    def __call__(self, z: complex) -> complex:
        return self.axis * z + self.origin

    def inverse(self) -> "Placement":
        return Placement(1 / self.axis, -self.origin / self.axis)

    def after(self, first: "Placement") -> "Placement":
        return Placement(self.axis * first.axis, self(first.origin))

    def numbers(self) -> tuple[float, float, float, float]:
        """As the kernels take it."""
        return self.axis.real, self.axis.imag, self.origin.real, self.origin.imag


class Placed(NamedTuple):
    """uint8 pixels, and the way from positions in an image to positions in them."""

    pixels: Array
    at: Placement


IN_PLACE = Placement(1, 0)


def halve(image: Array) -> Array:
    """The mean of each 2×2 block."""
    out = np.empty((image.shape[0] // 2, image.shape[1] // 2), np.uint8)
    isa.core.halve(image, out)
    return out


def sample_rays(image: Array, start: Array, course: Array, along: Array, at: Placement = IN_PLACE) -> Array:
    """``out[i, j]`` is the image, interpolated, at the (x, y) point ``start[:, j] + along[i] * course[:, j]``."""
    out = np.empty((len(along), start.shape[1]), np.float32)
    isa.core.sample_rays(image, at.numbers(), start, course, along, out)
    return out


def clear_rays(start: Array, course: Array, along: Array, shape: tuple[int, ...], lids: Array) -> Array:
    """Which points of `sample_rays` lie in a frame of `shape`, and between the two (x, y, slope, bend) lids."""
    out = np.empty((len(along), start.shape[1]), np.bool_)
    isa.core.clear_rays(
        start, course, along, right=shape[1] - 1, bottom=shape[0] - 1, lids=lids, out=out.view(np.uint8)
    )
    return out


def separable(
    view: Array, down: Array, across: Array, *, wrap: bool = True, step: tuple[int, int] = (1, 1), first_row: int = 0
) -> Array:
    """Correlate with ``outer(down, across)`` at ``[first_row::step[0], ::step[1]]``."""
    height, width = view.shape
    row_step, column_step = step
    rows = (height - first_row + row_step - 1) // row_step
    columns = (width + column_step - 1) // column_step
    out = np.empty((rows, columns), np.float32)
    isa.core.separable(view, down, across, wrap, first_row, row_step, column_step, out)
    return out


def correlate(image: Array, kernels: Array, tops: Array, column_step: int = 1) -> Array:
    """Apply (k, h, w) float64 kernels to the patches whose first rows are `tops`, at every `column_step`-th column."""
    columns = (image.shape[1] - kernels.shape[2]) // column_step + 1
    if columns < 1 or tops.min() < 0 or tops.max() + kernels.shape[1] > image.shape[0]:
        raise InputError(f"a kernel of shape {kernels.shape[1:]} does not fit an image of shape {image.shape}")
    out = np.empty((len(kernels), len(tops), columns))
    isa.core.correlate(image, np.ascontiguousarray(kernels, np.float64), tops.astype(np.int64), column_step, out)
    return out


@lru_cache(maxsize=64)
def gaussian(sigma: float) -> Array:
    """Taps that sum to 1."""
    reach = int(np.ceil(2.5 * sigma))
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    return (taps / taps.sum()).astype(np.float32)


@lru_cache(maxsize=64)
def rise(sigma: float) -> Array:
    """Taps that give the height of a step upwards: the derivative of a Gaussian."""
    bell = gaussian(sigma)
    offsets = np.arange(len(bell)) - len(bell) // 2
    taps = bell * offsets
    return (taps / taps[taps > 0].sum()).astype(np.float32)
