"""Tell how many pixels an iris had before its image was enlarged.

Interpolation of any kind leaves a mirror in the spectrum. In a picture that had n pixels across, the waves with
n/2 + k and with n/2 - k cycles are one wave, so the sum of their phases is the same in every row. Blur has no such
mirror, and noise or compression afterwards only weakens it. csrc/eye/enlargement.pyx measures the mirrors.
"""

from __future__ import annotations  # the compiled classes are named before a tier is chosen

import numpy as np

from fastiris.checks import Array
from fastiris.eye.geometry import Boundary
from fastiris.eye.pyramid import Pyramid, square_around
from fastiris.kernels import isa
from fastiris.kernels.prepared import per_tier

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


@per_tier()
def _mirror_finder() -> isa.core.MirrorFinder:
    along = (np.arange(POINTS) + 0.5) / POINTS - 0.5
    # The lines are spread unevenly: evenly spaced ones can fall into step with the pixels of an image that was turned.
    lines = np.arange(ALL_LINES)
    aside = (lines * 0.618 + 0.02 * np.sin(lines**2)) % 1 - 0.5
    # From a line to the tapered spectrum of its slope.
    waves = np.cos(np.pi * along) * np.exp(-2j * np.pi * np.outer(np.arange(WAVES), along))
    waves[:, 0] = 0
    of_slope = waves - np.roll(waves, -1, axis=1)
    return isa.core.MirrorFinder(
        transform=np.stack([of_slope.real, of_slope.imag], axis=1).astype(np.float32),
        along=along.astype(np.float32),
        aside=aside.astype(np.float32),
        first_count=int(COUNTS[0]),
        counts=len(COUNTS),
        surroundings=SURROUNDINGS.astype(np.float32),
        faint=FAINT,
    )


def _peaks(pyramid: Pyramid, iris: Boundary, downwards: bool, lines: int, width: float) -> tuple[Array, float]:
    """How far a mirror of this width stands out at each of the `TRIED` counts, and the most that it does."""
    peaks = np.empty(len(TRIED), np.float32)
    centre = complex(iris.x, iris.y)
    highest = _mirror_finder().peaks(pyramid.levels, centre, SPAN_RADII * iris.radius, downwards, lines, width, peaks)
    return peaks, highest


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
    _, highest = _peaks(pyramid, iris, downwards=False, lines=QUICK_LINES, width=QUICK_WIDTH)
    if highest < SUSPICIOUS:
        return 2 * iris.radius
    distinct = _distinct_share(square_around(pyramid.image, iris.x, iris.y, iris.radius))
    if distinct * SPAN_RADII * iris.radius <= COUNTS[-1]:  # plain blocks can be counted exactly
        return 2 * iris.radius * distinct
    surroundings = square_around(pyramid.image, iris.x, iris.y, SPAN_RADII / 2 * iris.radius)
    span_px = SPAN_RADII * iris.radius
    for width in ALL_WIDTHS:
        across, _ = _peaks(pyramid, iris, downwards=False, lines=ALL_LINES, width=width)
        down, _ = _peaks(pyramid, iris, downwards=True, lines=ALL_LINES, width=width)
        nearly_down = np.max([np.roll(down, shift) for shift in (-1, 0, 1)], 0)  # a thumbnail's sides are rounded
        both_ways = across.clip(0) * nearly_down.clip(0)
        peaks = np.sqrt(both_ways * width / QUICK_WIDTH)  # among more waves, chance makes lower peaks
        count = _enlarged_count(peaks, span_px)
        if count is not None and (count <= FAST_COUNT or not _is_left_by_jpeg(surroundings, count, span_px)):
            return 2 * count / SPAN_RADII
    return 2 * iris.radius
