"""The unwrapped iris, and the two ways of enhancing it."""

from __future__ import annotations  # the compiled classes are named before a tier is chosen

from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from PIL import Image

from fastiris.checks import Array, grey_levels, real_array
from fastiris.errors import InputError
from fastiris.kernels import imaging, isa
from fastiris.kernels.enhancement import enhancer
from fastiris.kernels.prepared import per_tier

STRIP_SHAPE = (80, 512)
LOG = np.log(np.arange(256, dtype=np.float32) + 8)  # the offset keeps the noise of the darkest levels small
CELL = (4, 8)  # the background is found for cells of so many pixels
BACKGROUND_SIGMA_PX = (9.0, 24.0)
# Where the spread is measured: away from both edges and from the upper lid. Every third pixel is plenty for a median.
SELDOM_HIDDEN = np.zeros(STRIP_SHAPE, np.bool_)
SELDOM_HIDDEN[4:70:3, 224::3] = SELDOM_HIDDEN[4:70:3, :32:3] = True
LEAST_SPREAD = 0.004  # the rounding of 8-bit pixels
TEXTURE_LIMIT = 2.0  # in spreads: stronger features would drown their surroundings


@per_tier()
def contrast() -> isa.core.Contrast:
    """What turns a strip's pixels into its texture. See csrc/eye/strip.pyx."""
    return isa.core.Contrast(
        log=LOG,
        down=imaging.gaussian(BACKGROUND_SIGMA_PX[0] / CELL[0]),
        across=imaging.gaussian(BACKGROUND_SIGMA_PX[1] / CELL[1]),
        sampled=np.flatnonzero(SELDOM_HIDDEN).astype(np.int32),
        least_spread=LEAST_SPREAD,
        limit=TEXTURE_LIMIT,
    )


def resized(pixels: Array, shape: tuple[int, int], resample: Image.Resampling = Image.Resampling.BILINEAR) -> Array:
    """A uint8 or float32 array at another size."""
    return pixels if pixels.shape == shape else np.array(Image.fromarray(pixels).resize(shape[::-1], resample))


@dataclass(frozen=True, eq=False)
class Strip:
    """An unwrapped iris: `pixels` (80, 512) uint8 and `mask`, True where it is iris.

    Row 0 is at the pupil. Columns go anticlockwise from 3 o'clock, so the upper half of the eye comes first.

    Examples
    --------
    >>> strip = Strip(np.full((64, 512), 90), np.ones((64, 512)))
    >>> strip.texture.shape, strip.visible_share
    ((80, 512), 1.0)
    """

    pixels: Array
    mask: Array
    _enhanced: tuple[Array, float] | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        """Bring a strip of another size, such as 64×512, to the standard one."""
        pixels = grey_levels(self.pixels, "the strip", 2)
        mask = real_array(self.mask, "the strip's mask", 2)
        if not 2 <= pixels.shape[0] <= pixels.shape[1]:
            raise InputError(
                f"strip has shape {pixels.shape}; expected rows along the radius and columns along the angle: "
                "transpose it"
            )
        if mask.shape != pixels.shape:
            raise InputError(f"the strip's mask has shape {mask.shape}; expected that of its pixels, {pixels.shape}")
        shown = np.not_equal(mask, False, order="C")
        mask = resized(shown.view(np.uint8), STRIP_SHAPE, Image.Resampling.NEAREST)
        object.__setattr__(self, "pixels", resized(pixels, STRIP_SHAPE))
        object.__setattr__(self, "mask", mask.view(np.bool_))

    @property
    def visible_share(self) -> float:
        """The share of the strip that is iris."""
        return isa.core.visible_share(self.mask)

    @property
    def texture(self) -> Array:
        """The enhancement that fastiris encodes: float32 local contrast within ±2, and 0 where the iris is hidden."""
        return self._enhance()[0]

    @property
    def spread(self) -> float:
        """The unit of `texture`: the usual departure of log brightness from its background."""
        return self._enhance()[1]

    def _enhance(self) -> tuple[Array, float]:
        # Not a cached_property: before Python 3.12 all threads would share its lock.
        enhanced = self._enhanced
        if enhanced is None:
            texture = np.empty(STRIP_SHAPE, np.float32)
            spread = contrast().enhance(self.pixels, self.mask, texture)
            enhanced = texture, spread
            object.__setattr__(self, "_enhanced", enhanced)
        return enhanced


def enhanced_strip(pixels: Array, mask: Array, texture: Array, spread: float) -> Strip:
    """From the arrays that a kernel filled, which need no checks."""
    strip = object.__new__(Strip)
    vars(strip).update(pixels=pixels, mask=mask, _enhanced=(texture, spread))
    return strip


StripLike: TypeAlias = Strip | Array


def as_strip(strip: StripLike) -> Strip:
    """A strip as it is, or an array of pixels as a strip with nothing hidden."""
    return strip if isinstance(strip, Strip) else Strip(strip, np.ones(np.shape(strip), np.bool_))


def enhance(strip: StripLike) -> Array:
    """The enhancement of both papers (from Ma et al. 2003), as uint8 of the same shape.

    The means of 16×16 blocks are expanded bicubically and subtracted; then each 32×32 region is equalised.

    Parameters
    ----------
    strip : Strip, or an array of grey levels

    Examples
    --------
    >>> int(enhance(np.arange(64 * 512).reshape(64, 512) % 90).max())
    255
    """
    pixels = strip.pixels if isinstance(strip, Strip) else grey_levels(strip, "the strip", 2)
    if not pixels.size:
        raise InputError(f"the strip has shape {pixels.shape}; expected at least one row and one column")
    out = np.empty(pixels.shape, np.uint8)
    enhancer(*pixels.shape).enhance(pixels, out)
    return out
