"""An eye in a close-up: the outliner network's maps, and the ellipses of the pupil and the iris in them."""

import math
from typing import NamedTuple

from fastiris.checks import Array
from fastiris.eye.finding import Sighting
from fastiris.eye.geometry import Boundary, grid
from fastiris.eye.networks import CLOSE_UP_RADIUS_PX, CLOSE_UP_SIDE, MAPS, shipped, standardise
from fastiris.eye.pyramid import Pyramid
from fastiris.kernels import network
from fastiris.kernels.imaging import Placed, Placement

CLOSE_UP_SHAPE = (CLOSE_UP_SIDE, CLOSE_UP_SIDE)
MAP_SHAPE = (CLOSE_UP_SIDE // 2, CLOSE_UP_SIDE // 2)
STRAY = 25  # of 255: so faint a chance of lying in a disc, far from it, would still stretch its ellipse
MOST_CLOSE_UPS = 4
# In iris radii. If the guess was further off, the outliner is less exact, and is given a better close-up.
WELL_CENTRED = 0.15
WELL_SIZED = 0.11
LOST = 1 / 3  # an iris that shrinks to this share of the guess is none
LEAST_TILT = math.radians(23)  # matching searches smaller turns, and lids slant by almost that on upright heads


class Outline(NamedTuple):
    """What the outliner makes of a close-up.

    `cover` holds the maps of the opening between the lids, of lashes and of glare. `logit` says how sure it is of an
    open human eye, and `certainty` how crisp the vaguer of the two discs is: 1 for a map of only yes and no.
    """

    pupil: Boundary
    iris: Boundary
    cover: Placed
    logit: float
    tilt: float
    certainty: float

    @property
    def sighting(self) -> Sighting:
        return Sighting(complex(self.iris.x, self.iris.y), self.iris.radius, self.tilt, is_open=True, logit=self.logit)


def undone(tilt: float) -> float:
    """The part of a tilt that is undone: all or nothing."""
    return tilt if abs(tilt) > LEAST_TILT else 0.0


def outline(pyramid: Pyramid, guess: Sighting) -> Outline:
    """Outline an eye, and again from the better guess that this gives while that is far from the last."""
    for _ in range(MOST_CLOSE_UPS):
        found = _outline_once(pyramid, guess)
        better = found.sighting
        centred = abs(better.centre - guess.centre) < WELL_CENTRED * guess.radius
        sized = abs(better.radius / guess.radius - 1) < WELL_SIZED
        level = abs(better.tilt - undone(guess.tilt)) < LEAST_TILT
        if (centred and sized and level) or better.radius < LOST * guess.radius:
            break
        guess = better
    return found


def _outline_once(pyramid: Pyramid, guess: Sighting) -> Outline:
    x, y = guess.centre.real, guess.centre.imag
    step_px = guess.radius / CLOSE_UP_RADIUS_PX
    turn = undone(guess.tilt)
    close_up = pyramid.view(grid(x, y, step_px, CLOSE_UP_SHAPE, turn), CLOSE_UP_SHAPE)
    answers = shipped("outliner")(standardise(close_up))

    maps = network.unfold_chances(answers, len(MAPS))
    to_image = grid(x, y, 2 * step_px, MAP_SHAPE, turn)
    pupil, pupil_certainty = _ellipse(maps[0], to_image)
    iris, iris_certainty = _ellipse(maps[1], to_image)
    logit, tilt = (float(answers[..., i].sum()) / answers[..., i].size for i in (-2, -1))
    cover = Placed(maps[2:], to_image.inverse())
    return Outline(pupil, iris, cover, logit, tilt=turn + tilt, certainty=min(pupil_certainty, iris_certainty))


def _ellipse(chances: Array, to_image: Placement) -> tuple[Boundary, float]:
    """The ellipse with the area and the moments of a disc's map, and how crisp that map is."""
    area, *sums = network.disc_moments(chances, STRAY)
    area += 1e-3
    x, y, xx, yy, xy, crispness = (each / area for each in sums)
    xx -= x * x
    yy -= y * y
    xy -= x * y
    squeeze_in_map = complex(xx - yy, 2 * xy) / (2 * (xx + yy) + 1e-3)
    squeeze = squeeze_in_map * to_image.axis / to_image.axis.conjugate()
    radius_in_map = math.sqrt(area / math.pi * (1 + abs(squeeze)) / (1 - abs(squeeze)))
    radius = radius_in_map * abs(to_image.axis)
    centre = to_image(complex(x, y))
    return Boundary(centre.real, centre.imag, radius, squeeze=squeeze), crispness
