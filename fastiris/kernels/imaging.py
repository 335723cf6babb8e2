"""Kernels that halve, sample and filter a picture.

These are for the package's own use: images are contiguous uint8 of at least 2×2 pixels, and views contiguous float32.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fastiris.checks import Array
from fastiris.errors import InputError
from fastiris.kernels import isa


class Placement(NamedTuple):
    """A zoom, a turn and a shift: it takes the point z = x + iy to ``axis * z + origin``."""

    axis: complex
    origin: complex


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
    isa.core.sample_rays(image, at, start, course, along, out)
    return out


def separable(view: Array, down: Array, across: Array, *, wrap: bool = True) -> Array:
    """Correlate with ``outer(down, across)``. The first and last rows go on for ever; the columns too, or they wrap."""
    out = np.empty(view.shape, np.float32)
    isa.core.separable(view, down, across, wrap, out)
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
