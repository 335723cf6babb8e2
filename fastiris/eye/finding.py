"""The first look at a frame: where the finder network sees eyes, in thumbnails of growing detail."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastiris.eye.geometry import grid
from fastiris.eye.networks import CELL_PX, THUMBNAIL_SHAPE, shipped, standardise
from fastiris.eye.pyramid import Pyramid

LONGEST_FIRST_SIDE = 320  # of the first thumbnail, however narrow the frame
OVERHANG = 0.2  # of a block of the finder's cells: so little of the frame is not worth another
ZOOM = 2.5  # from one thumbnail to the next
SURE_RADIUS = 6  # in a thumbnail's pixels: the finder may overlook a smaller iris
LEAST_SOUGHT_RADIUS_PX = 32  # no thumbnail is made only to find irises that are too small to use
LEAST_LOGIT = -2.0  # a chance of one in eight; the outliner has the last word
MOST_SIGHTINGS, MOST_VOTES = 8, 256  # in one thumbnail
SAME_EYE = 1.5  # iris radii


class Sighting(NamedTuple):
    """A guess at an eye, at x + iy in the image. `tilt` is that of the lids, in radians clockwise."""

    centre: complex
    radius: float
    tilt: float
    is_open: bool = True
    logit: float = 0.0

    def overlaps(self, other: "Sighting") -> bool:
        return abs(self.centre - other.centre) < SAME_EYE * max(self.radius, other.radius)


def thumbnail_steps(shape: tuple[int, ...]) -> Iterator[float]:
    """The size of a thumbnail's pixels: first so that it has as many as the finder was trained on, then ever finer."""
    step = max(math.sqrt(math.prod(shape) / math.prod(THUMBNAIL_SHAPE)), max(shape) / LONGEST_FIRST_SIDE)
    yield step
    while SURE_RADIUS * step > LEAST_SOUGHT_RADIUS_PX:
        step /= ZOOM
        yield step


def sight(pyramid: Pyramid, step_px: float) -> list[Sighting]:
    """The eyes in a thumbnail of the whole frame: the open ones first, and of those the surest."""
    votes, sightings = _votes(pyramid, step_px), []
    while votes and len(sightings) < MOST_SIGHTINGS:
        best = max(votes, key=lambda vote: (vote.is_open, vote.logit))
        sightings.append(_mean(best, [vote for vote in votes if abs(vote.centre - best.centre) < best.radius / 2]))
        votes = [vote for vote in votes if not vote.overlaps(best)]
    return sightings


def _votes(pyramid: Pyramid, step_px: float) -> list[Sighting]:
    """What each cell that sees an eye says of it."""
    finder, (height, width) = shipped("finder"), pyramid.image.shape
    rows, columns = (
        finder.side_multiple * max(math.ceil(side / step_px / finder.side_multiple - OVERHANG), 1)
        for side in (height, width)
    )
    to_image = grid((width - 1) / 2, (height - 1) / 2, step_px, (rows, columns))
    answers = finder(standardise(pyramid.view(to_image, (rows, columns))))
    logits = np.maximum(answers[..., 0], answers[..., 1]).ravel()
    cells = np.flatnonzero(logits > LEAST_LOGIT)
    if len(cells) > MOST_VOTES:
        cells = np.argpartition(-logits, MOST_VOTES)[:MOST_VOTES]
    votes = []
    for cell in cells.tolist():
        row, column = divmod(cell, answers.shape[1])
        is_open, is_closed, right, down, log_radius, tilt = answers[row, column].tolist()
        centre = to_image(complex(column + 0.5 + right, row + 0.5 + down) * CELL_PX - (0.5 + 0.5j))
        radius = math.exp(log_radius) * CELL_PX * step_px
        votes.append(Sighting(centre, radius, tilt, is_open > is_closed, max(is_open, is_closed)))
    return votes


def _mean(best: Sighting, votes: list[Sighting]) -> Sighting:
    total, centre, radius, tilt = 0.0, 0j, 0.0, 0.0
    for vote in votes:
        chance = 1 / (1 + math.exp(-vote.logit))
        total, centre = total + chance, centre + chance * vote.centre
        radius, tilt = radius + chance * vote.radius, tilt + chance * vote.tilt
    return Sighting(centre / total, radius / total, tilt / total, best.is_open, best.logit)
