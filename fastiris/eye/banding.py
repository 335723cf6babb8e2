"""Remove regular stripes, as from a flickering lamp. Every eye under that lamp shares them, so strangers would match.

Stripes in any direction are sharp peaks in the spectrum of the slopes of log brightness. An eye has none.
csrc/eye/banding.pyx finds the peak.
"""

from __future__ import annotations  # the compiled classes are named before a tier is chosen

import numpy as np

from fastiris.checks import Array
from fastiris.eye.geometry import Boundary
from fastiris.kernels import isa
from fastiris.kernels.prepared import per_tier
from fastiris.kernels.products import float_product
from fastiris.kernels.spectrum import transform
from fastiris.threads import call_lapack

REACH_RADII = 1.8  # of the square that is examined and mended; stripes show best on the smooth skin and sclera
SURVEY_POINTS = 64  # along a side, without smoothing: finer stripes than that alias, and are still a peak
MOST_POINTS = 192  # along a side, where stripes are measured
BLACK_OFFSET = 8.0  # keeps the noise of the darkest levels small
LOG = np.log(np.arange(256, dtype=np.float32) + np.float32(BLACK_OFFSET))
EDGE = 0.03  # a steeper slope counts for little more, so that faint stripes outweigh the eye's own edges
LEAST_CYCLES = 3  # across the square; slower waves are lighting, which the strip's background takes out
RULE = {
    "edge": EDGE,
    "least_cycles": LEAST_CYCLES,
    "least_peak": 18.0,  # times the power around it; real eyes without stripes seldom reach that
    "peak_radius": 1,  # "around" a peak is outside the square of this radius
    "surroundings_radius": 4,  # and inside the square of this one
}
WIDEST_PX = 2000  # of the square that is mended where no iris is known yet
MOST_WAVES = 4  # stripes with hard edges are several waves
FITTING_ROUNDS = 4


@per_tier()
def _stripe_finder() -> isa.core.StripeFinder:
    return isa.core.StripeFinder(LOG, RULE)


def _slope_shape(values: Array) -> tuple[int, int]:
    """The last row and the last column have no slopes."""
    return values.shape[0] - 1, values.shape[1] - 1


def _slopes(values: Array) -> Array:
    """The steps to the right, and then the steps down, in one row."""
    corners = values[:-1, :-1]
    return np.concatenate([values[:-1, 1:] - corners, values[1:, :-1] - corners], axis=None)


def _peak(log_pixels: Array) -> Array | None:
    """The (y, x) frequency, in cycles a step, of the strongest wave, if it stands out."""
    height, width = _slope_shape(log_pixels)
    peak = _stripe_finder().peak(log_pixels, transform(height), transform(width))
    if peak < 0:
        return None
    row, column = divmod(peak, width)
    return np.array([(row - height // 2) / height, (column - width // 2) / width])


def _transformed(planes: Array, frequencies: Array) -> Array:
    """From complex [plane, y, x] to [plane, x, frequency along y]. NumPy's product would wake threads of its own."""
    count, height, width = planes.shape
    waves = np.exp(-2j * np.pi * np.outer(np.arange(height), frequencies)).astype(np.complex64)
    columns = np.concatenate([planes.real, planes.imag], axis=1).transpose(0, 2, 1).reshape(-1, 2 * height)
    parts = float_product(columns, np.concatenate([waves, 1j * waves]).view(np.float32))
    return parts.view(np.complex64).reshape(count, width, len(frequencies))


def _strongest(log_pixels: Array, choices: Array) -> Array:
    """The best pair of a y and an x frequency, from a row of choices for each."""
    slopes = np.empty((2, *_slope_shape(log_pixels)), np.float32)
    _stripe_finder().saturated_slopes(log_pixels, slopes)
    spectra = _transformed(_transformed(slopes, choices[0]), choices[1])
    power = (np.abs(spectra) ** 2).sum(axis=0)
    y, x = np.unravel_index(np.argmax(power), power.shape)
    return np.array([choices[0, y], choices[1, x]])


def _exact_frequency(log_pixels: Array, step: int, sampled: Array, peak: Array) -> Array:
    """In cycles a pixel, from the peak among the pixels that were `sampled` with this step, which may be an alias."""
    nearby = np.linspace(-1, 1, 65) / np.array(_slope_shape(sampled))[:, None]
    refined = _strongest(sampled, peak[:, None] + nearby)
    return _strongest(log_pixels, (refined[:, None] + np.arange(step)) / step)


def _waves(frequency: Array, shape: tuple[int, ...]) -> Array:
    """A cosine and a sine."""
    down = np.exp(2j * np.pi * frequency[0] * np.arange(shape[0]))
    across = np.exp(2j * np.pi * frequency[1] * np.arange(shape[1]))
    wave = np.outer(down, across)
    return np.array([wave.real, wave.imag], np.float32)


def _amplitudes(log_pixels: Array, waves: Array) -> Array:
    """Least squares on the slopes, with less and less weight on what the waves do not explain."""
    basis = np.array([_slopes(wave) for wave in waves])
    values = _slopes(log_pixels)
    amplitudes = np.zeros(2, np.float32)
    for _ in range(FITTING_ROUNDS):  # unlike a product of matrices, einsum wakes no threads
        weighted = basis / (EDGE + np.abs(values - np.einsum("w,wi->i", amplitudes, basis)))
        normal = np.einsum("vi,wi->vw", weighted, basis)
        amplitudes = call_lapack(np.linalg.lstsq, normal, np.einsum("wi,i->w", weighted, values), rcond=1e-4)[0]
    return amplitudes


def _survey_points(side_px: int) -> slice:
    """Evenly spaced pixels in the middle of a side, as many as suit the FFT."""
    step = max((side_px - 1) // SURVEY_POINTS, 1)
    first = max((side_px - 1 - step * SURVEY_POINTS) // 2, 0)
    return slice(first, first + step * SURVEY_POINTS + 1, step)


def _is_striped(square: Array) -> bool:
    """A quick survey of a few of the pixels."""
    grid = square[_survey_points(square.shape[0]), _survey_points(square.shape[1])]
    if min(grid.shape) <= 4 * LEAST_CYCLES:
        return False
    height, width = _slope_shape(grid)
    return _stripe_finder().is_striped(grid, transform(height), transform(width))


def _span(middle: float, reach: float) -> slice:
    return slice(max(int(middle - reach), 0), max(int(middle + reach), 0))


def without_banding(image: Array, iris: Boundary | None = None) -> Array:
    """The image itself if it has no stripes around the iris, or its centre; or else a copy without them there."""
    if iris:
        square = _span(iris.y, REACH_RADII * iris.radius), _span(iris.x, REACH_RADII * iris.radius)
    else:
        square = _span(image.shape[0] / 2, WIDEST_PX / 2), _span(image.shape[1] / 2, WIDEST_PX / 2)
    if not _is_striped(image[square]):
        return image
    log_pixels = LOG.take(image[square])
    mended = image
    step = 1 + max(log_pixels.shape) // MOST_POINTS
    for _ in range(MOST_WAVES):
        sampled = log_pixels[::step, ::step].copy()
        peak = _peak(sampled) if min(sampled.shape) > 1 else None
        if peak is None:
            break
        waves = _waves(_exact_frequency(log_pixels, step, sampled, peak), log_pixels.shape)
        log_pixels -= np.einsum("w,wyx->yx", _amplitudes(sampled, waves[:, ::step, ::step]), waves)
        if mended is image:
            mended = image.copy()
        mended[square] = np.clip(np.exp(log_pixels) - BLACK_OFFSET + 0.5, 0, 255)
    return mended
