"""Unwrap a segmented iris onto a strip: Daugman's rubber sheet, which is Yu's equations 4 and 5.

See csrc/eye/unwrapping.pyx and masking.pyx.
"""

from __future__ import annotations  # the compiled classes are named before a tier is chosen

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fastiris.checks import Array
from fastiris.errors import InputError
from fastiris.eye.banding import without_banding
from fastiris.eye.geometry import Boundary, Eyelid, fourier_basis
from fastiris.eye.interlacing import even_field, is_combed
from fastiris.eye.pyramid import SMALLEST_SIDE_PX, Pyramid, square_around
from fastiris.eye.streaks import STREAK_RULE
from fastiris.eye.strip import STRIP_SHAPE, Strip, contrast, enhanced_strip
from fastiris.eye.upright import upright_image
from fastiris.inputs.images import ImageLike
from fastiris.kernels import imaging, isa
from fastiris.kernels.imaging import IN_PLACE, Placed
from fastiris.kernels.prepared import per_tier

# For each row of the strip, its share of the way from the pupil to the limbus.
ALONG = ((np.arange(STRIP_SHAPE[0]) + 0.5) / STRIP_SHAPE[0]).astype(np.float32)
FULL_DETAIL_RADIUS_PX = 90  # an iris of twice this or more is read from a reduced image, against aliasing
# In iris radii, from a caller's own lids to the iris that is used. The upper lid casts a shadow.
UPPER_LID_MARGIN = 0.08
LOWER_LID_MARGIN = 0.02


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


# A dark spot is a lash only where the network sees lashes. Elsewhere it is a crypt, the most telling part of an iris.
GUIDED = MaskRule(
    least_opening=0.8,
    most_lashes=0.7,
    most_glare=0.4,
    darkest=5,
    darkest_per_lash=60,
    least_darkest=1.5,  # any more, and strangers who share faint lashes begin to match
    brightest=6,
    brightest_per_glare=30,
    least_brightest=2,
)
UNGUIDED = GUIDED._replace(darkest=2.5, brightest=3)  # on a caller's own boundaries, any outlier may be a lash
UNCOVERED = Placed(np.array([255, 0, 0], np.uint8).repeat(4).reshape(3, 2, 2), IN_PLACE)


@per_tier()
def _unwrapper(rule: MaskRule) -> isa.core.Unwrapper:
    return isa.core.Unwrapper(
        basis=fourier_basis(STRIP_SHAPE[1]),
        along=ALONG,
        full_detail_radius_px=FULL_DETAIL_RADIUS_PX,
        contrast=contrast(),
        mask_rule=rule._asdict(),
        streak_rule=STREAK_RULE,
    )


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Where the iris is. To use your own segmentation, give `pupil` and `iris`, and a mask as `usable` if you have one.

    Parameters
    ----------
    pupil, iris : Boundary
        Each has `x`, `y` and `radius`, and its finer shape in `contour()`.
    eyelids : (Eyelid, Eyelid), optional
        The upper and the lower lid.
    usable : (H, W) bool array, optional
        Pixels that are False here are never used.
    pupil_clarity, limbus_clarity : float
        How clear each edge was, from 0 to 1.
    image : (H, W) uint8 array, optional
        What `mask` is made from.
    tilt_deg : float
        How far the eye is turned anticlockwise. The strip undoes that.
    blur : float
        The width of the pupil's edge, as the σ of a Gaussian in iris radii.
    cover : optional
        The network's maps of lids, lashes and glare. They take the place of `eyelids` in the mask.

    Examples
    --------
    >>> from fastiris import synthetic
    >>> eye = synthetic.eye(1)
    >>> normalize(eye.image, Segmentation(eye.pupil, eye.iris, usable=eye.mask)).pixels.shape
    (80, 512)
    """

    pupil: Boundary
    iris: Boundary
    eyelids: tuple[Eyelid, Eyelid] | None = None
    usable: Array | None = field(default=None, repr=False)
    pupil_clarity: float = 1.0
    limbus_clarity: float = 1.0
    image: Array | None = field(default=None, repr=False)
    tilt_deg: float = 0.0
    blur: float = 0.0
    cover: Placed | None = field(default=None, repr=False)

    @property
    def turn_columns(self) -> int:
        """The tilt, in columns of the strip."""
        return round(self.tilt_deg / 360 * STRIP_SHAPE[1])

    def rays(self) -> tuple[Array, Array]:
        """For each column of the strip, the (x, y) on the pupil's edge and the way from there to the limbus."""
        rays = np.empty((2, 2, STRIP_SHAPE[1]), np.float32)
        _unwrapper(GUIDED).rays(self, rays)
        start, course = rays
        return start, course

    @cached_property
    def mask(self) -> Array:
        """An (H, W) bool array, True on the iris where no lid, lash or reflection hides it."""
        if self.image is None:
            raise InputError("this segmentation was made without its image; pass image= to get a mask")
        return _in_image(normalize(self.image, self).mask, self, self.image.shape)


def _in_image(strip_mask: Array, found: Segmentation, shape: tuple[int, ...]) -> Array:
    """Wrap the mask of a strip back onto its image."""
    rows, columns = STRIP_SHAPE
    fineness = 1 + int(found.iris.radius / 50)  # enough points to reach every pixel
    fine_columns = np.arange(columns * fineness) / fineness
    within_row = (np.arange(fineness)[:, None] + 0.5) / fineness

    def refined(values: Array) -> Array:
        return np.interp(fine_columns, np.arange(columns), values, period=columns)

    start, course = found.rays()
    start_x, start_y = map(refined, start)
    course_x, course_y = map(refined, course)
    nearest_columns = np.rint(fine_columns).astype(int) % columns
    mask: Array = np.zeros(shape, np.bool_)
    for row, shown in enumerate(strip_mask[:, nearest_columns]):
        along = (row + within_row) / rows
        x = np.rint(start_x[shown] + along * course_x[shown]).astype(int)
        y = np.rint(start_y[shown] + along * course_y[shown]).astype(int)
        mask[y.clip(0, shape[0] - 1), x.clip(0, shape[1] - 1)] = True
    return mask


def _allowed_by_caller(found: Segmentation, along: Array) -> Array | None:
    """Which points of the rubber sheet the caller's own lids and mask leave, if there are any such."""
    lids = None if found.cover else found.eyelids
    if lids is None and found.usable is None:
        return None
    start, course = found.rays()
    allowed = np.ones((len(along), STRIP_SHAPE[1]), np.bool_)
    if lids:
        x, y = start[:, None] + along[:, None] * course[:, None]
        upper, lower = lids
        allowed &= y >= upper.height(x) + UPPER_LID_MARGIN * found.iris.radius
        allowed &= y <= lower.height(x) - LOWER_LID_MARGIN * found.iris.radius
    if found.usable is not None:
        usable = np.ascontiguousarray(found.usable != 0).view(np.uint8)
        allowed &= imaging.sample_rays(usable, start, course, along) > 0.5
    return allowed


def _mended(pyramid: Pyramid, iris: Boundary) -> Pyramid:
    """The pyramid of the image without any stripes around the iris."""
    image = without_banding(pyramid.image, iris)
    return pyramid if image is pyramid.image else Pyramid(image)


def rubber_sheet(pyramid: Pyramid, found: Segmentation, along: Array) -> tuple[Array, Array]:
    """The pixels at the shares `along` of the way to the limbus, and which of them the lids and the frame leave."""
    pixels = np.empty((len(along), STRIP_SHAPE[1]), np.uint8)
    clear = np.empty(pixels.shape, np.bool_)
    _unwrapper(GUIDED).rubber_sheet(_mended(pyramid, found.iris).levels, found, along, pixels, clear)
    allowed = _allowed_by_caller(found, along)
    if allowed is not None:
        clear &= allowed
    if found.cover:
        opening = imaging.sample_rays(found.cover.pixels[0], *found.rays(), along, found.cover.at)
        clear &= opening > 255 * GUIDED.least_opening
    return pixels, clear


def unwrap(pyramid: Pyramid, found: Segmentation) -> Strip:
    """`normalize`, on an image whose pyramid is at hand."""
    levels = _mended(pyramid, found.iris).levels
    unwrapper = _unwrapper(GUIDED if found.cover else UNGUIDED)
    pixels = np.empty(STRIP_SHAPE, np.uint8)
    mask = np.empty(STRIP_SHAPE, np.bool_)
    texture = np.empty(STRIP_SHAPE, np.float32)
    allowed = _allowed_by_caller(found, ALONG)
    spread = unwrapper.unwrap(levels, found, found.cover or UNCOVERED, allowed, pixels, mask, texture)
    return enhanced_strip(pixels, mask, texture, spread)


def is_ring(pupil: Boundary, iris: Boundary) -> bool:
    """Whether the pupil lies inside the iris."""
    return 0 < pupil.radius < iris.radius - iris.offset(pupil) < np.inf


def normalize(image: ImageLike, found: Segmentation) -> Strip:
    """Unwrap the iris to 80×512, with a mask that leaves out lids, lashes, reflections and what is out of frame.

    Parameters
    ----------
    image : path, bytes, array or Pillow image
    found : Segmentation
        From `segment` or `find_eyes`, or your own.

    Examples
    --------
    >>> from fastiris import segment, synthetic
    >>> image = synthetic.eye(1).image
    >>> normalize(image, segment(image)).mask.shape
    (80, 512)
    """
    pixels = upright_image(image)
    if min(pixels.shape) < SMALLEST_SIDE_PX:
        raise InputError(f"the image has shape {pixels.shape}; expected at least two rows and two columns")
    if not is_ring(found.pupil, found.iris):
        raise InputError(f"the pupil {found.pupil} does not lie inside the iris {found.iris}")
    for given in (found.image, found.usable):
        if given is not None and np.shape(given) != pixels.shape:
            raise InputError(f"the image has shape {pixels.shape}, but the segmentation is for {np.shape(given)}")
    if is_combed(square_around(pixels, found.iris.x, found.iris.y, found.iris.radius)):
        pixels = even_field(pixels)
    return unwrap(Pyramid(pixels), found)
