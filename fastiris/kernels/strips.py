"""The kernels that work on strips, for the package's own use. See csrc/eye/strip.pyx.

Pixels are uint8, and masks are bool.
"""

from typing import NamedTuple

import numpy as np

from fastiris.checks import Array
from fastiris.kernels import isa
from fastiris.kernels.imaging import Placed, gaussian

CELL = (4, 8)  # a strip's shape is a multiple of this


class MaskRule(NamedTuple):
    """What counts as iris, given the chances from 0 to 1 of the opening between the lids, of lashes and of glare.

    A pixel may be `darkest` spreads below its background, less `darkest_per_lash` times the chance of lashes, but
    always `least_darkest`; and likewise above it.
    """

    least_opening: float
    most_lashes: float
    most_glare: float
    darkest: float
    darkest_per_lash: float
    least_darkest: float
    brightest: float
    brightest_per_glare: float
    least_brightest: float


class Contrast:
    """The detail of a strip: the `log` of its pixels, less the Gaussian-weighted mean of the valid ones around each.

    Its spread is `least_spread` plus a robust standard deviation over the valid pixels among `sampled`, a bool array of
    the strip's shape.
    """

    def __init__(self, log: Array, sigma_px: tuple[float, float], sampled: Array, least_spread: float) -> None:
        down = gaussian(sigma_px[0] / CELL[0])
        across = gaussian(sigma_px[1] / CELL[1])
        rows, columns = sampled.shape
        indices = np.flatnonzero(sampled).astype(np.int32)
        self._arguments = (rows, columns, log, down, across, indices, least_spread)

    def enhance(self, pixels: Array, mask: Array, limit: float) -> tuple[Array, float]:
        """The detail in spreads, within ±`limit` and 0 outside the mask; and the spread."""
        out = np.empty(pixels.shape, np.float32)
        contrast = isa.core.Contrast(*self._arguments)
        spread = isa.core.enhance_strip(contrast, pixels, mask.view(np.uint8), limit, out)
        return out, spread

    def narrow(
        self, mask: Array, pixels: Array, maps: Placed, cells: tuple[Array, Array, Array], rule: MaskRule
    ) -> None:
        """Take from `mask` all that breaks the rule, and the neighbours of outliers.

        `maps` are of the opening, lashes and glare, and `cells` are the rays to the centres of the strip's cells.
        """
        start, course, along = cells
        isa.core.mask_strip(
            contrast=isa.core.Contrast(*self._arguments),
            pixels=pixels,
            maps=maps.pixels,
            at=maps.at.numbers(),
            start=start,
            course=course,
            along=along,
            rule=rule._asdict(),
            mask=mask.view(np.uint8),
        )


def equalize(pixels: Array, side: int) -> Array:
    """Equalise the histogram of each side×side region."""
    out = np.empty_like(pixels)
    isa.core.equalize(pixels, side, out)
    return out
