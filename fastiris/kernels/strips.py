"""The kernels that work on strips, for the package's own use. See csrc/strip.pxi; pixels are uint8 and masks bool."""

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
        down, across = (gaussian(sigma / side) for sigma, side in zip(sigma_px, CELL, strict=True))
        rows, columns = sampled.shape
        self._arguments = (rows, columns, log, down, across, np.flatnonzero(sampled).astype(np.int32), least_spread)

    def enhance(self, pixels: Array, mask: Array, limit: float) -> tuple[Array, float]:
        """The detail in spreads, within ±`limit` and 0 outside the mask; and the spread."""
        out = np.empty(pixels.shape, np.float32)
        return out, isa.core.enhance_strip(isa.core.Contrast(*self._arguments), pixels, mask.view(np.uint8), limit, out)

    def narrow(
        self, mask: Array, pixels: Array, maps: Placed, cells: tuple[Array, Array, Array], rule: MaskRule
    ) -> None:
        """Take from `mask` all that breaks the rule, and the neighbours of outliers.

        `maps` are of the opening, lashes and glare, and `cells` are the rays to the centres of the strip's cells.
        """
        contrast = isa.core.Contrast(*self._arguments)
        isa.core.mask_strip(
            contrast, pixels, maps.pixels, maps.at.numbers(), *cells, rule._asdict(), mask.view(np.uint8)
        )


def equalize(pixels: Array, side: int) -> Array:
    """Equalise the histogram of each side×side region."""
    out = np.empty_like(pixels)
    isa.core.equalize(pixels, side, out)
    return out
