"""Qiu's bank of 40 even Gabor filters: 5 scales, and 8 orientations within each."""

from __future__ import annotations  # the compiled classes are named before a tier is chosen

import numpy as np
from numpy.typing import ArrayLike

from fastiris.checks import Array, finite_floats, whole_number
from fastiris.errors import InputError
from fastiris.kernels import isa
from fastiris.threads import prepared_once

# The paper gives no values. These span the finest crypts to the collarette on an 80×512 strip.
WAVELENGTHS_PX = 4.0 * 1.5 ** np.arange(5)
SIGMAS_PX = 0.4 * WAVELENGTHS_PX
RADII_PX = np.ceil(WAVELENGTHS_PX).astype(np.int32)  # cut at 2.5 σ
N_FILTERS = 40
# A scale's 8 responses are TERMS_TO_RESPONSES @ its 8 separable terms; see csrc/papers/gabor.pyx.
TERMS_TO_RESPONSES = np.eye(8)[[0, 1, 2, 3, 4, 3, 2, 1]]
TERMS_TO_RESPONSES[[1, 2, 3], [5, 6, 7]] = -1
TERMS_TO_RESPONSES[[7, 6, 5], [5, 6, 7]] = 1
LARGEST_16_BIT_SAMPLE = 16000  # two are added before each product, and rounding adds a little
GAIN_OF_16_BIT_TAPS = 2  # the last pass has that bit to spare


@prepared_once()
def _taps() -> Array:
    """One side of each separable term, as ``[scale, axis, distance, term]``; see csrc/papers/gabor.pyx."""
    theta = np.arange(5) * np.pi / 8
    distance = np.arange(RADII_PX[-1] + 1)[:, None]
    sigma = SIGMAS_PX[:, None, None, None]
    wavelength = WAVELENGTHS_PX[:, None, None, None]
    envelope = np.exp(-(distance**2) / (2 * sigma**2)) / (np.sqrt(2 * np.pi) * sigma)
    envelope[distance > RADII_PX[:, None, None, None]] = 0
    direction = np.stack([np.cos(theta), np.sin(theta)])[:, None, :]
    phase = 2 * np.pi / wavelength * distance * direction
    waves = np.concatenate([np.cos(phase), np.sin(phase[..., 1:4])], axis=-1)
    return (envelope * waves).astype(np.float32)


@prepared_once()
def _taps_16_bit() -> Array:
    """The taps in multiples of 2⁻¹⁵, each twice in a row, so that it fills an int32."""
    gain_of_axis = np.array([1, GAIN_OF_16_BIT_TAPS])[:, None, None]
    scaled = np.rint(_taps() * 2**15 * gain_of_axis).astype(np.int16)
    return scaled.repeat(2, axis=-1)


@prepared_once()
def term_gains() -> tuple[Array, Array]:
    """Each of the 40 separable terms' response to a constant 1, and its largest response to any pixels within ±1."""
    uses = np.minimum(np.arange(1, RADII_PX[-1] + 2), 2)  # the centre tap counts once, and the others twice
    on_both_sides = uses[:, None] * _taps().astype(np.float64)
    is_even = np.arange(8) < 5
    to_constant = np.where(is_even, on_both_sides.sum(axis=2).prod(axis=1), 0)
    largest = np.abs(on_both_sides).sum(axis=2).prod(axis=1)
    return to_constant.ravel(), largest.ravel()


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
        squared_distance = x**2 + y**2
        envelope = np.exp(-squared_distance / (2 * sigma**2)) / (2 * np.pi * sigma**2)
        for theta in np.arange(8) * np.pi / 8:
            along_wave = x * np.cos(theta) + y * np.sin(theta)
            kernels.append(envelope * np.cos(2 * np.pi / wavelength * along_wave))
    return kernels


def checked_pixels(pixels: ArrayLike) -> tuple[Array, float, float]:
    """A strip as float32, with its darkest and brightest value."""
    floats, low, high = finite_floats(pixels, "pixels", 2)
    if not floats.size:
        raise InputError(f"pixels has shape {floats.shape}; expected at least one row and one column")
    return floats, low, high


def gabor_bank(level: float = 0, gain: float | None = None) -> isa.core.GaborBank:
    """The compiled filters for ``pixels - level``.

    With a `gain`, which must keep the samples within `LARGEST_16_BIT_SAMPLE`, they work in 16 bits.
    """
    in_16_bits = gain is not None
    taps = _taps_16_bit() if in_16_bits else _taps()
    return isa.core.GaborBank(taps.view(np.int32), RADII_PX, in_16_bits, level=level, gain=gain or 1.0)


def filtered_shape(pixels: Array, step: int) -> tuple[int, int]:
    """The number of rows and of columns that a `step` leaves, which is checked."""
    step = whole_number(step, "step", most=64)
    return -(-pixels.shape[0] // step), -(-pixels.shape[1] // step)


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

    Examples
    --------
    >>> gabor_responses(np.zeros((80, 512)), step=2).shape
    (40, 256, 40)
    """
    floats, _, _ = checked_pixels(pixels)
    out = np.empty((*filtered_shape(floats, step), N_FILTERS), np.float32)
    gabor_bank().responses(floats, step, out)
    return out
