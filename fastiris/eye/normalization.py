"""Unwrap a segmented iris onto a strip: Daugman's rubber sheet, which is Yu's equations 4 and 5."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fastiris.checks import Array
from fastiris.errors import InputError
from fastiris.eye.geometry import Boundary, Eyelid
from fastiris.eye.pyramid import Pyramid
from fastiris.eye.strip import BACKGROUND_SIGMA_PX, LOG, STRIP_SHAPE, Strip, detail_and_spread
from fastiris.inputs.images import ImageLike, as_image
from fastiris.kernels import imaging, strips

ALONG = ((np.arange(STRIP_SHAPE[0]) + 0.5) / STRIP_SHAPE[0]).astype(np.float32)
FULL_DETAIL_RADIUS_PX = 90  # an iris of twice this or more is read from a reduced image, against aliasing
LID_MARGINS = np.array([[0, 0.08, 0, 0], [0, -0.02, 0, 0]])  # in iris radii: the upper lid casts a shadow
NO_LIDS = np.array([[0, -1e9, 0, 0], [0, 1e9, 0, 0]], np.float32)
LASH_SPREADS, GLINT_SPREADS = 2.5, 3.0  # darker or brighter than this is not iris


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Where the iris is. To use your own segmentation, give `pupil` and `iris`, and a mask as `usable` if you have one.

    Attributes
    ----------
    pupil, iris : Boundary
        Each has `x`, `y` and `radius`, and its finer shape in `contour()`.
    eyelids : (Eyelid, Eyelid), optional
        The upper and the lower lid.
    usable : (H, W) bool array, optional
        Pixels that are False here are never used.
    pupil_clarity, limbus_clarity : float
        How clear each edge was, from 0 to 1.
    """

    pupil: Boundary
    iris: Boundary
    eyelids: tuple[Eyelid, Eyelid] | None = None
    usable: Array | None = field(default=None, repr=False)
    pupil_clarity: float = 1.0
    limbus_clarity: float = 1.0
    image: Array | None = field(default=None, repr=False)

    def rays(self) -> tuple[Array, Array]:
        """For each column of the strip, the (x, y) on the pupil's edge and the way from there to the limbus."""
        start = self.pupil.contour(STRIP_SHAPE[1])
        return start, self.iris.contour(STRIP_SHAPE[1]) - start

    @cached_property
    def mask(self) -> Array:
        """An (H, W) bool array, True on the iris where no lid, lash or reflection hides it."""
        if self.image is None:
            raise InputError("this segmentation was made without its image; pass image= to get a mask")
        visible, (start, course) = normalize(self.image, self).mask, self.rays()
        fineness = 1 + int(self.iris.radius / 50)  # enough points to reach every pixel
        columns, whole = np.arange(STRIP_SHAPE[1] * fineness) / fineness, np.arange(STRIP_SHAPE[1])
        x0, y0, dx, dy = (np.interp(columns, whole, values, period=len(whole)) for values in (*start, *course))
        mask: Array = np.zeros(self.image.shape, np.bool_)
        for row, shown in enumerate(visible[:, np.rint(columns).astype(int) % len(whole)]):
            along = (row + (np.arange(fineness)[:, None] + 0.5) / fineness) / STRIP_SHAPE[0]
            x, y = (np.rint(a[shown] + along * b[shown]).astype(int) for a, b in ((x0, dx), (y0, dy)))
            mask[y.clip(0, mask.shape[0] - 1), x.clip(0, mask.shape[1] - 1)] = True
        return mask


def rubber_sheet(pyramid: Pyramid, found: Segmentation, along: Array) -> tuple[Array, Array]:
    """The pixels at the shares `along` of the way to the limbus, and which of them the lids and the frame leave."""
    start, course = found.rays()
    pixels = (pyramid.sample(start, course, along, found.iris.radius / FULL_DETAIL_RADIUS_PX) + 0.5).astype(np.uint8)
    lids = NO_LIDS
    if found.eyelids:
        lids = (
            np.array([(lid.x, lid.y, lid.slope, lid.bend) for lid in found.eyelids]) + LID_MARGINS * found.iris.radius
        ).astype(np.float32)
    lids = lids - np.append(pyramid.origin, np.zeros(2, np.float32))
    clear = strips.clear_rays(start - pyramid.origin, course, along, pyramid.plain[0].shape, lids)
    if found.usable is not None:
        clear &= imaging.sample_rays(np.ascontiguousarray(found.usable != 0).view(np.uint8), start, course, along) > 0.5
    return pixels, clear


def unwrap(pyramid: Pyramid, found: Segmentation) -> Strip:
    """`normalize`, on an image whose pyramid is at hand."""
    pixels, clear = rubber_sheet(pyramid, found, ALONG)
    # Lashes pull the background down and so hide each other; a second look, without the first's finds, shows the rest.
    log_pixels = LOG.take(pixels)
    detail, spread = detail_and_spread(log_pixels, clear)
    limits = -LASH_SPREADS * spread, GLINT_SPREADS * spread
    detail = strips.local_detail(log_pixels, strips.mask_outliers(detail, *limits, clear), BACKGROUND_SIGMA_PX)
    return Strip(pixels, strips.mask_outliers(detail, *limits, clear))


def normalize(image: ImageLike, found: Segmentation) -> Strip:
    """Unwrap the iris to 80×512, with a mask that leaves out lids, lashes, reflections and what is out of frame."""
    pixels, pupil, iris = as_image(image), found.pupil, found.iris
    if not 0 < pupil.radius < iris.radius - iris.offset(pupil) < np.inf:
        raise InputError(f"the pupil {pupil} does not lie inside the iris {iris}")
    for given in (found.image, found.usable):
        if given is not None and np.shape(given) != pixels.shape:
            raise InputError(f"the image has shape {pixels.shape}, but the segmentation is for {np.shape(given)}")
    return unwrap(Pyramid(pixels), found)
