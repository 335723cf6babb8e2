"""Where in a frame the finder network sees eyes, in thumbnails of growing detail."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastiris.eye.geometry import grid
from fastiris.eye.networks import CELL_PX, THUMBNAIL_SHAPE, shipped, standardise
from fastiris.eye.pyramid import Pyramid
from fastiris.eye.tilt import read_tilt, wrapped
from fastiris.kernels.imaging import Placement

LONGEST_FIRST_SIDE = 320  # of the first thumbnail, however narrow the frame
LARGEST_TILE = 128
TILE_OVERLAP = 32  # it holds most of an iris that the thumbnail before was too coarse for
OVERHANG = 0.2  # of a block of the finder's cells: so little of the frame is not worth another
ZOOM = 2.5  # from one thumbnail to the next
SURE_RADIUS = 8  # in a thumbnail's pixels: the finder may overlook a smaller iris, or take the whole eye for it
FINEST_STEP_PX = 6.5  # a thumbnail this fine shows the smallest usable iris well enough
LEAST_LOGIT = -2.0  # a chance of one in eight; the outliner has the last word
MOST_SIGHTINGS = 8  # in one thumbnail
SAME_EYE = 2.0  # iris radii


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

    def inverted(self) -> "Sighting":
        """The same eye, the other way up."""
        return self._replace(tilt=wrapped(self.tilt + math.pi), way_up=-self.way_up)

    def overlaps(self, other: "Sighting") -> bool:
        return abs(self.centre - other.centre) < SAME_EYE * max(self.radius, other.radius)


def thumbnail_steps(shape: tuple[int, ...]) -> Iterator[float]:
    """The size of a thumbnail's pixels: first so that it has as many as the finder was trained on, then ever finer."""
    step = max(math.sqrt(math.prod(shape) / math.prod(THUMBNAIL_SHAPE)), max(shape) / LONGEST_FIRST_SIDE)
    yield step
    while step > FINEST_STEP_PX:
        step /= ZOOM
        yield step


def sight(pyramid: Pyramid, step_px: float) -> list[Sighting]:
    """The eyes in a thumbnail of the whole frame: the open ones first, and of those the surest."""
    rows, ys = _tiles(pyramid.image.shape[0], step_px)
    columns, xs = _tiles(pyramid.image.shape[1], step_px)
    votes = []
    for y, x in itertools.product(ys, xs):
        votes += _votes(pyramid, grid(x, y, step_px, (rows, columns)), (rows, columns))
    sightings: list[Sighting] = []
    while votes and len(sightings) < MOST_SIGHTINGS:
        best = max(votes, key=lambda vote: (vote.is_open, vote.logit))
        agreeing = [vote for vote in votes if abs(vote.centre - best.centre) < best.radius / 2]
        sightings.append(_mean(best, agreeing))
        votes = [vote for vote in votes if not vote.overlaps(best)]
    return sightings


def _tiles(side_px: int, step_px: float) -> tuple[int, list[float]]:
    """The side of a thumbnail's tiles, and their centres in the image. Each tile's contrast is standardised apart."""
    side = side_px / step_px
    count = max(math.ceil((side - TILE_OVERLAP) / (LARGEST_TILE - TILE_OVERLAP)), 1)
    pitch = (side - TILE_OVERLAP) / count
    middle_px = (side_px - 1) / 2
    centres = [middle_px + (tile - (count - 1) / 2) * pitch * step_px for tile in range(count)]
    block = shipped("finder").side_multiple
    blocks = max(math.ceil((pitch + TILE_OVERLAP) / block - OVERHANG), 1)
    return block * blocks, centres


def _votes(pyramid: Pyramid, to_image: Placement, shape: tuple[int, int]) -> list[Sighting]:
    """What each cell of a tile that sees an eye says of it."""
    answers = shipped("finder")(standardise(pyramid.view(to_image, shape)))
    cells = np.flatnonzero(np.maximum(answers[..., 0], answers[..., 1]) > LEAST_LOGIT)
    votes = []
    for cell in cells.tolist():
        row, column = divmod(cell, answers.shape[1])
        is_open, is_closed, right, down, log_radius, *of_tilt = answers[row, column].tolist()
        tilt, way_up = read_tilt(*of_tilt)
        centre = to_image(complex(column + 0.5 + right, row + 0.5 + down) * CELL_PX - (0.5 + 0.5j))
        radius = math.exp(log_radius) * CELL_PX * abs(to_image.axis)
        votes.append(
            Sighting(centre, radius, tilt, is_open=is_open > is_closed, logit=max(is_open, is_closed), way_up=way_up)
        )
    return votes


def _mean(best: Sighting, votes: list[Sighting]) -> Sighting:
    """The mean of the votes, each weighted by its chance of being an eye."""
    total = radius = tilt = way_up = 0.0
    centre = 0j
    for vote in votes:
        if abs(vote.tilt - best.tilt) > math.pi / 2:  # an eye on its side gets votes for both ways up
            vote = vote.inverted()
        chance = 1 / (1 + math.exp(-vote.logit))
        total += chance
        centre += chance * vote.centre
        radius += chance * vote.radius
        tilt += chance * vote.tilt
        way_up += chance * vote.way_up
    return best._replace(centre=centre / total, radius=radius / total, tilt=tilt / total, way_up=way_up / total)
