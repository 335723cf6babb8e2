"""Undo the roll angle that a record states. Writers disagree on its sign, so the eye decides."""

import math

from PIL import Image

from fastiris.checks import Array
from fastiris.eye.finding import FINEST_STEP_PX, SURE_RADIUS, Sighting, sight, thumbnail_steps
from fastiris.eye.networks import MAPS
from fastiris.eye.outline import Outline, outline
from fastiris.eye.pyramid import SMALLEST_SIDE_PX, Pyramid
from fastiris.inputs.turning import turned

LEAST_ROLL_DEG = 5  # lids slant by as much on upright heads, and matching searches far larger turns

# The weights of the evidence for an upright eye, in the networks' logits.
PER_DEGREE_OF_TILT = 0.3
PER_SHARE_OF_LASHES = 40
PER_SHARE_OF_SHADE = 10
SHADE_VIEW_SIDE = 16  # pixels across the iris


def levelled(pixels: Array, roll_deg: float) -> Array:
    """The image turned by the roll angle, one way or the other: whichever leaves the eye upright."""
    roll_deg = math.remainder(roll_deg, 360)
    if abs(roll_deg) < LEAST_ROLL_DEG:
        return pixels
    one_way = _uprightness(turned(pixels, roll_deg, Image.Resampling.NEAREST))
    other_way = _uprightness(turned(pixels, -roll_deg, Image.Resampling.NEAREST))
    return turned(pixels, -roll_deg if other_way > one_way else roll_deg)


def _uprightness(pixels: Array) -> float:
    """How plainly an image shows an upright eye.

    Level lids are not enough, since the wrong quarter turn leaves them level too. But the networks are less sure of
    an eye that is upside down, and the lashes and the shade of its upper lid are below it.
    """
    if min(pixels.shape) < SMALLEST_SIDE_PX:
        return -math.inf
    pyramid = Pyramid(pixels)
    sighting = _surest_eye(pyramid)
    if sighting is None:
        return -math.inf
    drawn = outline(pyramid, sighting)
    sureness = sighting.logit + drawn.logit
    tilt_deg = math.degrees(abs(sighting.tilt) + abs(drawn.tilt))  # as each of the two networks sees it
    lid_above = PER_SHARE_OF_LASHES * _lashes_above(drawn) + PER_SHARE_OF_SHADE * _shade_above(pyramid, drawn)
    return sureness + lid_above - PER_DEGREE_OF_TILT * tilt_deg


def _surest_eye(pyramid: Pyramid) -> Sighting | None:
    for step_px in thumbnail_steps(pyramid.image.shape):
        for sighting in sight(pyramid, step_px):
            is_large_enough = step_px <= FINEST_STEP_PX or sighting.radius >= SURE_RADIUS * step_px
            if sighting.is_open and is_large_enough:
                return sighting
    return None


def _lashes_above(drawn: Outline) -> float:
    """The share of the close-up's upper half that lashes cover, less that of its lower half."""
    maps, _ = drawn.cover
    lashes = maps[MAPS.index("lashes") - MAPS.index("opening")] / 255
    middle = len(lashes) // 2
    return float(lashes[:middle].mean() - lashes[middle:].mean())


def _shade_above(pyramid: Pyramid, drawn: Outline) -> float:
    """How much darker the upper half of the iris is than the lower, as a share of its mean brightness."""
    shape = (SHADE_VIEW_SIDE, SHADE_VIEW_SIDE)
    step_px = 2 * max(drawn.iris.radius, 1) / SHADE_VIEW_SIDE
    view = pyramid.view(complex(drawn.iris.x, drawn.iris.y), step_px, shape)
    middle = SHADE_VIEW_SIDE // 2
    return float((view[middle:].mean() - view[:middle].mean()) / max(view.mean(), 1))
