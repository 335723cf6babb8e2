"""Where in a frame the finder network sees eyes, in thumbnails of growing detail. See csrc/eye/finding.pyx."""

from __future__ import annotations  # the compiled classes are named before a tier is chosen

import math
from collections.abc import Iterator
from typing import NamedTuple

from fastiris.eye.networks import EXPOSURE, THUMBNAIL_SHAPE, shipped
from fastiris.eye.pyramid import Pyramid
from fastiris.kernels import isa
from fastiris.kernels.prepared import per_tier

LONGEST_FIRST_SIDE = 320  # of the first thumbnail, however narrow the frame
ZOOM = 2.5  # from one thumbnail to the next
SURE_RADIUS = 8  # in a thumbnail's pixels: the finder may overlook a smaller iris, or take the whole eye for it
FINEST_STEP_PX = 6.5  # a thumbnail this fine shows the smallest usable iris well enough
RULE = {
    "largest_tile": 128,  # each tile's contrast is standardised apart
    "tile_overlap": 32,  # it holds most of an iris that the thumbnail before was too coarse for
    "overhang": 0.2,  # of a block of the finder's cells: so little of the frame is not worth another
    "least_logit": -2.0,  # a chance of one in eight; the outliner has the last word
    "most_sightings": 8,  # in one thumbnail
    "same_eye": 2.0,  # in iris radii: sightings that are nearer than this overlap
}


@per_tier()
def _finder() -> isa.core.Finder:
    return isa.core.Finder(shipped("finder").compiled, EXPOSURE, RULE)


class Sighting(NamedTuple):
    """A guess at an eye, at x + iy in the image.

    `tilt` is that of the lids, in radians clockwise. `way_up` is the log odds that it is not wrong by half a turn.
    """

    centre: complex
    radius: float
    tilt: float
    is_open: bool = True
    logit: float = 0.0
    way_up: float = 0.0

    def inverted(self) -> Sighting:
        """The same eye, the other way up."""
        return Sighting(*isa.core.inverted_sighting(self))

    def overlaps(self, other: Sighting) -> bool:
        """Whether the two are so near that they must be of one eye."""
        return _finder().overlap(self, other)


def thumbnail_steps(shape: tuple[int, ...]) -> Iterator[float]:
    """The size of a thumbnail's pixels: first so that it has as many as the finder was trained on, then ever finer."""
    step = max(math.sqrt(math.prod(shape) / math.prod(THUMBNAIL_SHAPE)), max(shape) / LONGEST_FIRST_SIDE)
    yield step
    while step > FINEST_STEP_PX:
        step /= ZOOM
        yield step


def sight(pyramid: Pyramid, step_px: float) -> list[Sighting]:
    """The eyes in a thumbnail of the whole frame: the open ones first, and of those the surest."""
    return [Sighting(*fields) for fields in _finder().sight(pyramid.levels, step_px)]
