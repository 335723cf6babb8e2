"""The kernels that work on strips, for the package's own use. See csrc/strip.pxi; masks are bool, values float32."""

import numpy as np

from fastiris.checks import Array
from fastiris.kernels import isa
from fastiris.kernels.imaging import gaussian, separable

CELL = (4, 8)  # a strip's shape is a multiple of this


def clear_rays(start: Array, course: Array, along: Array, shape: tuple[int, ...], lids: Array) -> Array:
    """Which points of `imaging.sample_rays` lie in a frame of `shape`, and between the two (x, y, slope, bend) lids."""
    out = np.empty((len(along), start.shape[1]), np.bool_)
    isa.core.clear_rays(start, course, along, shape[1] - 1, shape[0] - 1, lids, out.view(np.uint8))
    return out


def local_detail(values: Array, mask: Array, sigma_px: tuple[float, float]) -> Array:
    """The values less the Gaussian-weighted mean of the valid values around each."""
    sums, counts = np.empty((2, values.shape[0] // CELL[0], values.shape[1] // CELL[1]), np.float32)
    isa.core.cell_sums(values, mask.view(np.uint8), sums, counts)
    taps = gaussian(sigma_px[0] / CELL[0]), gaussian(sigma_px[1] / CELL[1])
    mean = float(sums.sum()) / max(float(counts.sum()), 1.0)  # half a pixel of it stands in where nothing is valid
    cells = (separable(sums, *taps) + 0.5 * mean) / (separable(counts, *taps) + 0.5)
    out = np.empty_like(values)
    isa.core.subtract_cells(values, cells, out)
    return out


def mask_outliers(detail: Array, low: float, high: float, mask: Array) -> Array:
    """The mask, less each pixel outside the limits and its eight neighbours."""
    out = np.empty_like(mask)
    isa.core.mask_outliers(detail, low, high, mask.view(np.uint8), out.view(np.uint8))
    return out


def equalize(pixels: Array, side: int) -> Array:
    """Equalise the histogram of each side×side region."""
    out = np.empty_like(pixels)
    isa.core.equalize(pixels, side, out)
    return out
