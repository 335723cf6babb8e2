"""Qiu's bank of 40 even Gabor filters: 5 scales, and 8 orientations within each."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastiris.checks import Array, finite_floats, whole_number
from fastiris.errors import InputError
from fastiris.kernels import isa

# The paper gives no values. These span the finest crypts to the collarette on an 80×512 strip.
WAVELENGTHS_PX = 4.0 * 1.5 ** np.arange(5)
SIGMAS_PX = 0.4 * WAVELENGTHS_PX
RADII_PX = np.ceil(WAVELENGTHS_PX).astype(np.int32)  # cut at 2.5 σ
N_FILTERS = 40


@cache
def _taps() -> Array:
    """One side of each separable term, as ``[scale, axis, distance, term]``; see csrc/gabor.pxi."""
    theta = np.arange(5) * np.pi / 8
    distance = np.arange(RADII_PX[-1] + 1)[:, None]
    sigma, wavelength = SIGMAS_PX[:, None, None, None], WAVELENGTHS_PX[:, None, None, None]
    envelope = np.exp(-(distance**2) / (2 * sigma**2)) / (np.sqrt(2 * np.pi) * sigma)
    phase = 2 * np.pi / wavelength * distance * np.stack([np.cos(theta), np.sin(theta)])[:, None, :]
    return (envelope * np.concatenate([np.cos(phase), np.sin(phase[..., 1:4])], axis=-1)).astype(np.float32)


def gabor_filters() -> list[Array]:
    """The 40 two-dimensional kernels of Qiu's equations 2 and 3, finest scale first.

    Kernel ``8 * scale + k`` has orientation θ = kπ/8, with x along the columns. Each is square, and of its own size.

    Examples
    --------
    >>> [kernel.shape[0] for kernel in gabor_filters()[::8]]
    [9, 13, 19, 29, 43]
    """
    kernels = []
    for wavelength, sigma, radius in zip(WAVELENGTHS_PX, SIGMAS_PX, RADII_PX, strict=True):
        y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]
        envelope = np.exp(-(x**2 + y**2) / (2 * sigma**2)) / (2 * np.pi * sigma**2)
        for theta in np.arange(8) * np.pi / 8:
            kernels.append(envelope * np.cos(2 * np.pi / wavelength * (x * np.cos(theta) + y * np.sin(theta))))
    return kernels


def checked_pixels(pixels: ArrayLike) -> tuple[Array, float, float]:
    """A strip as float32, with its darkest and brightest value."""
    floats, low, high = finite_floats(pixels, "pixels", 2)
    if not floats.size:
        raise InputError(f"pixels has shape {floats.shape}; expected at least one row and one column")
    return floats, low, high


def gabor_tiles(pixels: Array, step: int, level: float) -> tuple[Any, tuple[int, int]]:
    """The compiled filter state for ``pixels - level``, and the shape of the grid that it will compute."""
    step = whole_number(step, "step", most=64)
    rows, columns = pixels.shape
    return isa.core.GaborTiles(pixels, _taps(), RADII_PX, step, level), (-(-rows // step), -(-columns // step))


def gabor_responses(pixels: ArrayLike, *, step: int = 1) -> Array:
    """Filter a strip with the whole bank (Qiu's equation 1).

    Parameters
    ----------
    pixels : (H, W) array
        Columns wrap around; rows are mirrored about the first and the last.
    step : int
        Compute only every `step`-th row and column.

    Returns
    -------
    (H, W, 40) float32 array
        In the order of `gabor_filters`.
    """
    tiles, shape = gabor_tiles(checked_pixels(pixels)[0], step, 0.0)
    out = np.empty((*shape, N_FILTERS), np.float32)
    isa.core.gabor_responses(tiles, out)
    return out
