"""Tell how many pixels an iris had before its image was enlarged.

Interpolation of any kind leaves a mirror in the spectrum. In a picture that had n pixels across, the waves with
n/2 + k and with n/2 - k cycles are one wave, so the sum of their phases is the same in every row. Blur has no such
mirror, and noise or compression afterwards only weakens it.
"""

from functools import cache

import numpy as np

from fastiris.checks import Array
from fastiris.eye.geometry import Boundary
from fastiris.eye.pyramid import Pyramid, square_around
from fastiris.kernels.products import float_product

SPAN_RADII = 3.0  # of the lines that are read across the eye
POINTS = 160  # on each line
WAVES = 76  # the slowest of a line's spectrum
QUICK_LINES = 20  # these clear most images
ALL_LINES = 80
FAINT = 0.03  # of the slow waves' strength; a fainter wave is mostly the rounding of a codec, and counts for less
COUNTS = np.arange(12, 108)  # the numbers of pixels on a line that are tried
# The widths of a mirror, as shares of the count. A smooth enlargement leaves a narrow one, and blocks a wide one.
QUICK_WIDTH = 0.35
ALL_WIDTHS = (QUICK_WIDTH, 0.7)
SURROUNDINGS = np.array([-1, -1, -1, -1, 0, 0, 8, 0, 0, -1, -1, -1, -1]) / 8  # edges raise many counts alike
TRIED = COUNTS[len(SURROUNDINGS) // 2 : -(len(SURROUNDINGS) // 2)]
# The heights of a peak, from 0 to 1, that call for all the lines, and that prove an enlargement.
SUSPICIOUS = 0.21
CERTAIN_SLOW = 0.22
CERTAIN_FAST = 0.18
CERTAIN_ON_JPEG_GRID = 0.35
CHANCE = np.sqrt(np.maximum(34 / TRIED, 1))  # at the lowest counts few waves mirror each other, so chance peaks higher
JPEG_BLOCK_PX = 8
LARGEST_SEAM = 8  # grey levels; a larger step is an edge of the eye
PIXELS_PER_BLOCK = np.arange(2, 7)  # so many pixels of a thumbnail is what a coarse JPEG's block can pass for
PERIOD_ERRORS = np.linspace(0.98, 1.02, 9)
PLAIN_SEAMS = 0.07  # of the mean step
SEAMS_OVER_PIXELS = 1.3  # a true thumbnail's own pixels show more plainly than any blocks
FAST_COUNT = 52  # below this, the picture's own waves outweigh those of JPEG's blocks
SHARE_OF_HIGHEST = 0.6  # that a slow peak must reach; blocks have peaks at its multiples too
LEAD_OVER_RIVALS = 2.0  # that a fast peak must have
RIVAL_DISTANCE = 4  # counts

_ALONG = ((np.arange(POINTS) + 0.5) / POINTS - 0.5).astype(np.float32)
# The lines are spread unevenly: evenly spaced ones can fall into step with the pixels of an image that was turned.
_ASIDE = (np.arange(ALL_LINES) * 0.618 + 0.02 * np.sin(np.arange(ALL_LINES) ** 2)) % 1 - 0.5


def _slope_transform() -> Array:
    """The matrix from a line to the tapered spectrum of its slope, with real and imaginary parts side by side."""
    waves = np.cos(np.pi * _ALONG)[:, None] * np.exp(-2j * np.pi * np.outer(_ALONG, np.arange(WAVES)))
    waves[0] = 0
    return (waves - np.roll(waves, -1, 0)).astype(np.complex64).view(np.float32)


@cache
def _mirrored_pairs(width: float) -> tuple[Array, Array, Array]:
    """The places in a table of wave by wave that mirror each other, by count; and each count's first and number."""
    slower, faster = np.triu_indices(WAVES, 1)
    counts = slower + faster
    is_near = faster - slower <= width * counts
    chosen = np.flatnonzero(is_near & np.isin(counts, COUNTS))
    chosen = chosen[np.argsort(counts[chosen])]
    _, firsts, numbers = np.unique(counts[chosen], return_index=True, return_counts=True)
    return slower[chosen] * WAVES + faster[chosen], firsts, numbers


_TRANSFORM = _slope_transform()


def _complex_product(left: Array, right: Array) -> Array:
    """``left @ right`` in complex64. NumPy's would wake threads of its own."""
    parts = np.concatenate([left.real, left.imag], axis=1)
    factors = np.concatenate([right, 1j * right]).view(np.float32)
    return float_product(parts, factors).view(np.complex64)


def _agreement(pyramid: Pyramid, iris: Boundary, axis: int, lines: int) -> Array:
    """For each pair of waves along x (0) or y (1), the mean over some lines of the product of their phases."""
    span_px = SPAN_RADII * iris.radius
    start, course = np.zeros((2, 2, lines), np.float32)
    start[0] = iris.x
    start[1] = iris.y
    start[1 - axis] += span_px * _ASIDE[:lines]
    course[axis] = span_px
    profiles = pyramid.sample(start, course, _ALONG, span_px / POINTS).T
    spectra = float_product(profiles, _TRANSFORM).view(np.complex64)
    strengths = np.abs(spectra)
    slow = strengths[:, 3:12]
    strengths += FAINT * float(slow.sum()) / slow.size + 1e-3
    phases = spectra * (1 / strengths)
    return _complex_product(phases.T, phases / lines).ravel()


def _peaks(agreement: Array, width: float) -> Array:
    """How far a mirror of this width stands out at each of the `TRIED` counts."""
    places, firsts, numbers = _mirrored_pairs(width)
    by_count = np.abs(np.add.reduceat(agreement[places], firsts)) / numbers
    return np.convolve(by_count, SURROUNDINGS, "valid")


def _is_on_jpeg_grid(counts: Array, span_px: float) -> Array:
    blocks = span_px / JPEG_BLOCK_PX
    return abs(counts - blocks * np.rint(counts / blocks)) < 2


def _seam_strengths(square: Array, periods_px: Array) -> Array:
    """How strongly the kinks between columns come back at about each period, as a share of their mean."""
    kinks = np.abs(np.diff(square.astype(np.int16), 2, axis=1)).clip(max=LARGEST_SEAM).mean(axis=0) + 1e-3
    taper = np.hanning(len(kinks))
    tapered = (kinks / kinks.mean() - 1) * taper / taper.sum()
    cycles = np.arange(len(kinks)) / np.outer(periods_px, PERIOD_ERRORS)[..., None]
    return np.abs((np.exp(2j * np.pi * cycles) * tapered).sum(axis=2)).max(axis=1)


def _is_left_by_jpeg(surroundings: Array, count: int, span_px: float) -> bool:
    """Whether a mirror is only an overtone of the seams between JPEG's blocks, which may have been resized since."""
    for true_count in {count, max(count, POINTS - count)}:  # a faster mirror is seen at its alias
        periods_px = span_px / true_count * np.append(1, PIXELS_PER_BLOCK)
        across = _seam_strengths(surroundings, periods_px)
        down = _seam_strengths(surroundings.T, periods_px)
        of_pixels, *of_blocks = np.minimum(across, down)
        if max(of_blocks) > max(PLAIN_SEAMS, SEAMS_OVER_PIXELS * of_pixels):
            return True
    return False


def _enlarged_count(peaks: Array, span_px: float) -> int | None:
    """The count whose mirror is an enlargement's, if there is one.

    Where an image is soft, JPEG's blocks leave mirrors among its fast waves too. But those come in a row, evenly
    spaced; and unless the image was resized afterwards, at known counts.
    """
    is_slow = TRIED <= FAST_COUNT
    slow_peaks = (peaks / CHANCE)[is_slow]
    if slow_peaks.max() >= max(CERTAIN_SLOW, SHARE_OF_HIGHEST * peaks.max()):
        return int(TRIED[slow_peaks.argmax()])
    on_jpeg_grid = _is_on_jpeg_grid(TRIED, span_px)
    needed = np.select([is_slow, on_jpeg_grid], [np.inf, CERTAIN_ON_JPEG_GRID], CERTAIN_FAST)
    best = np.argmax(peaks / needed)
    alias = POINTS - TRIED[best]
    distance = np.minimum(abs(TRIED - TRIED[best]), abs(TRIED - alias))
    is_elsewhere = (distance > RIVAL_DISTANCE) & ~is_slow
    rivals = peaks[is_elsewhere if on_jpeg_grid[best] else is_elsewhere & ~on_jpeg_grid]
    stands_alone = peaks[best] >= max(needed[best], LEAD_OVER_RIVALS * rivals.max(initial=0))
    return int(TRIED[best]) if stands_alone else None


def _distinct_share(square: Array) -> float:
    """The share of the rows or of the columns, whichever is larger, that do not just repeat the one before."""
    if min(square.shape) < 2:
        return 1.0
    rows = np.any(square[1:] != square[:-1], axis=1)
    columns = np.any(square[:, 1:] != square[:, :-1], axis=0)
    return float(max(rows.mean(), columns.mean()))


def true_diameter_px(pyramid: Pyramid, iris: Boundary) -> float:
    """The iris's width in the pixels of the thumbnail that was enlarged, or its own if no thumbnail is found."""
    if _peaks(_agreement(pyramid, iris, axis=0, lines=QUICK_LINES), QUICK_WIDTH).max() < SUSPICIOUS:
        return 2 * iris.radius
    distinct = _distinct_share(square_around(pyramid.image, iris.x, iris.y, iris.radius))
    if distinct * SPAN_RADII * iris.radius <= COUNTS[-1]:  # plain blocks can be counted exactly
        return 2 * iris.radius * distinct
    surroundings = square_around(pyramid.image, iris.x, iris.y, SPAN_RADII / 2 * iris.radius)
    span_px = SPAN_RADII * iris.radius
    agreements = [_agreement(pyramid, iris, axis, ALL_LINES) for axis in (0, 1)]
    for width in ALL_WIDTHS:
        across, down = (_peaks(each, width).clip(0) for each in agreements)
        nearly_down = np.max([np.roll(down, shift) for shift in (-1, 0, 1)], 0)  # a thumbnail's sides are rounded
        peaks = np.sqrt(across * nearly_down * width / QUICK_WIDTH)  # among more waves, chance makes lower peaks
        count = _enlarged_count(peaks, span_px)
        if count is not None and (count <= FAST_COUNT or not _is_left_by_jpeg(surroundings, count, span_px)):
            return 2 * count / SPAN_RADII
    return 2 * iris.radius
