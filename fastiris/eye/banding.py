"""Remove regular stripes, as from a flickering lamp. Every eye under that lamp shares them, so strangers would match.

Stripes in any direction are sharp peaks in the spectrum of the slopes of log brightness. An eye has none.
"""

import numpy as np

from fastiris.checks import Array
from fastiris.eye.geometry import Boundary
from fastiris.kernels.spectrum import spectral_prominence
from fastiris.threads import call_lapack

REACH_RADII = 1.8  # of the square that is examined and mended; stripes show best on the smooth skin and sclera
SURVEY_POINTS = 64  # along a side, without smoothing: finer stripes than that alias, and are still a peak
MOST_POINTS = 192  # along a side, where stripes are measured
BLACK_OFFSET = 8.0  # keeps the noise of the darkest levels small
LOG = np.log(np.arange(256, dtype=np.float32) + np.float32(BLACK_OFFSET))
EDGE = 0.03  # a steeper slope counts for little more, so that faint stripes outweigh the eye's own edges
LEAST_PEAK = 18.0  # times the power around it; real eyes without stripes seldom reach that
LEAST_CYCLES = 3  # across the square; slower waves are lighting, which the strip's background takes out
PEAK_RADIUS = 1  # "around" a peak is outside the square of this radius
SURROUNDINGS_RADIUS = 4  # and inside the square of this one
WIDEST_PX = 2000  # of the square that is mended where no iris is known yet
MOST_WAVES = 4  # stripes with hard edges are several waves
FITTING_ROUNDS = 4


def _slopes(values: Array) -> Array:
    """The step to the right, and the step down as its imaginary part."""
    slopes = np.empty((len(values) - 1, values.shape[1] - 1), np.complex64)
    slopes.real = values[:-1, 1:] - values[:-1, :-1]
    slopes.imag = values[1:, :-1] - values[:-1, :-1]
    return slopes


def _saturated(slopes: Array) -> Array:
    return slopes * (1 / (np.abs(slopes) + np.float32(EDGE)))


def _peak(slopes: Array) -> Array | None:
    """The (y, x) frequency, in cycles a step, of the strongest wave, if it stands out."""
    prominence = spectral_prominence(_saturated(slopes), PEAK_RADIUS, SURROUNDINGS_RADIUS)
    centre = np.array(slopes.shape) // 2
    slow_waves = tuple(slice(at + 1 - LEAST_CYCLES, at + LEAST_CYCLES) for at in centre)
    prominence[slow_waves] = 0
    at = divmod(int(prominence.argmax()), slopes.shape[1])
    return (at - centre) / slopes.shape if prominence[at] > LEAST_PEAK else None


def _strongest(slopes: Array, choices: Array) -> Array:
    """The best pair of a y and an x frequency, from a row of choices for each."""
    down = np.exp(-2j * np.pi * np.outer(choices[0], np.arange(slopes.shape[0])))
    across = np.exp(-2j * np.pi * np.outer(choices[1], np.arange(slopes.shape[1])))
    saturated = _saturated(slopes)
    power = sum(np.abs(down @ part @ across.T) ** 2 for part in (saturated.real, saturated.imag))
    y, x = np.unravel_index(np.argmax(power), np.shape(power))
    return np.array([choices[0, y], choices[1, x]])


def _exact_frequency(log_pixels: Array, step: int, slopes: Array, peak: Array) -> Array:
    """In cycles a pixel, from the peak among the `slopes` of every `step`-th pixel, which may be an alias."""
    refined = _strongest(slopes, peak[:, None] + np.linspace(-1, 1, 65) / np.array(slopes.shape)[:, None])
    return _strongest(_slopes(log_pixels), (refined[:, None] + np.arange(step)) / step)


def _waves(frequency: Array, shape: tuple[int, ...]) -> Array:
    """A cosine and a sine."""
    down = np.exp(2j * np.pi * frequency[0] * np.arange(shape[0]))
    across = np.exp(2j * np.pi * frequency[1] * np.arange(shape[1]))
    wave = np.outer(down, across)
    return np.array([wave.real, wave.imag], np.float32)


def _amplitudes(slopes: Array, waves: Array) -> Array:
    """Least squares, with less and less weight on what the waves do not explain."""
    basis = np.array([_slopes(wave).view(np.float32).ravel() for wave in waves])
    values = slopes.view(np.float32).ravel()
    amplitudes = np.zeros(2, np.float32)
    for _ in range(FITTING_ROUNDS):
        weighted = basis / (EDGE + np.abs(values - amplitudes @ basis))
        amplitudes = call_lapack(np.linalg.lstsq, weighted @ basis.T, weighted @ values, rcond=1e-4)[0]
    return amplitudes


def _survey_points(side_px: int) -> slice:
    """Evenly spaced pixels in the middle of a side, as many as suit the FFT."""
    step = max((side_px - 1) // SURVEY_POINTS, 1)
    first = max((side_px - 1 - step * SURVEY_POINTS) // 2, 0)
    return slice(first, first + step * SURVEY_POINTS + 1, step)


def _is_striped(square: Array) -> bool:
    """A quick survey of a few of the pixels."""
    grid = square[_survey_points(square.shape[0]), _survey_points(square.shape[1])]
    return min(grid.shape) > 4 * LEAST_CYCLES and _peak(_slopes(LOG.take(grid))) is not None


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
        slopes = _slopes(log_pixels[::step, ::step])
        peak = _peak(slopes)
        if peak is None:
            break
        waves = _waves(_exact_frequency(log_pixels, step, slopes, peak), log_pixels.shape)
        log_pixels -= np.tensordot(_amplitudes(slopes, waves[:, ::step, ::step]), waves, 1)
        if mended is image:
            mended = image.copy()
        mended[square] = np.clip(np.exp(log_pixels) - BLACK_OFFSET + 0.5, 0, 255)
    return mended
