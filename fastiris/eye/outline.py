"""An eye in a close-up: the outliner network's maps, and the ellipses of the pupil and the iris in them."""

import math
from typing import NamedTuple

import numpy as np

from fastiris.checks import Array
from fastiris.eye.finding import Sighting
from fastiris.eye.geometry import Boundary, grid
from fastiris.eye.networks import CLOSE_UP_RADIUS_PX, CLOSE_UP_SIDE, MAPS, shipped, standardise
from fastiris.eye.pyramid import Pyramid
from fastiris.eye.tilt import read_tilt, wrapped
from fastiris.kernels import network
from fastiris.kernels.imaging import Placed, Placement

CLOSE_UP_SHAPE = (CLOSE_UP_SIDE, CLOSE_UP_SIDE)
MAP_SHAPE = (CLOSE_UP_SIDE // 2, CLOSE_UP_SIDE // 2)
STRAY = 25  # of 255: so faint a chance of lying in a disc, far from it, would still stretch its ellipse
MOST_CLOSE_UPS = 4
# In iris radii. If the guess was further off, the outliner is less exact, and is given a better close-up.
WELL_CENTRED = 0.15
WELL_SIZED = 0.11
WELL_LEVELLED = math.radians(16)
LOST = 1 / 3  # an iris that shrinks to this share of the guess is none
# The evidence for an eye's way up is counted in the finder's log odds.
UPRIGHT_BONUS = 1.0  # most cameras are upright
CROPPED_BONUS = 4.2  # the same, where the frame may have cut off a lid: a lone lower lid looks like an upper one
ROOM_FOR_LIDS = 1.2  # iris radii from the centre
OUTLINER_WEIGHT = 0.3  # it leans towards the way that it is shown, so only the difference between two close-ups counts
SUREST_WAY_UP = 8.0  # the outliner seldom says more


class Outline(NamedTuple):
    """What the outliner makes of a close-up.

    `cover` holds the maps of the opening between the lids, of lashes and of glare. `logit` says how sure it is of an
    open human eye, and `certainty` how crisp the vaguer of the two discs is: 1 for a map of only yes and no. `tilt` and
    `way_up` are as for a `Sighting`.
    """

    pupil: Boundary
    iris: Boundary
    cover: Placed
    logit: float
    tilt: float
    way_up: float
    certainty: float

    @property
    def sighting(self) -> Sighting:
        return Sighting(complex(self.iris.x, self.iris.y), self.iris.radius, self.tilt, is_open=True, logit=self.logit)


def outline_right_way_up(pyramid: Pyramid, guess: Sighting) -> Outline:
    """Outline an eye that the finder saw, and the other way up too if that could be the right one.

    The outline's `way_up` holds all the evidence.
    """
    one_way = outline(pyramid, guess)
    room_px = min(one_way.iris.y, len(pyramid.image) - one_way.iris.y)
    bonus = UPRIGHT_BONUS if room_px > ROOM_FOR_LIDS * one_way.iris.radius else CROPPED_BONUS
    evidence = guess.way_up + bonus * math.cos(one_way.tilt) + OUTLINER_WEIGHT * one_way.way_up
    if evidence > OUTLINER_WEIGHT * SUREST_WAY_UP or one_way.logit < 0:
        return one_way._replace(way_up=evidence)
    other_way = outline(pyramid, one_way.sighting.inverted())
    evidence -= OUTLINER_WEIGHT * other_way.way_up
    return (one_way if evidence > 0 else other_way)._replace(way_up=abs(evidence))


def outline(pyramid: Pyramid, guess: Sighting) -> Outline:
    """Outline an eye, and again from the better guess that this gives while that is far from the last."""
    for _ in range(MOST_CLOSE_UPS):
        found = _outline_once(pyramid, guess)
        better = found.sighting
        centred = abs(better.centre - guess.centre) < WELL_CENTRED * guess.radius
        sized = abs(better.radius / guess.radius - 1) < WELL_SIZED
        level = abs(wrapped(better.tilt - _turn(guess))) < WELL_LEVELLED
        if (centred and sized and level) or better.radius < LOST * guess.radius:
            break
        guess = better
    return found


def _turn(guess: Sighting) -> float:
    """How far its close-up is turned."""
    return guess.tilt if abs(guess.tilt) > WELL_LEVELLED else 0.0


def _outline_once(pyramid: Pyramid, guess: Sighting) -> Outline:
    x, y = guess.centre.real, guess.centre.imag
    step_px = guess.radius / CLOSE_UP_RADIUS_PX
    turn = _turn(guess)
    close_up = pyramid.view(grid(x, y, step_px, CLOSE_UP_SHAPE, turn), CLOSE_UP_SHAPE)
    answers = shipped("outliner")(standardise(close_up))

    maps = network.unfold_chances(answers, len(MAPS))
    to_image = grid(x, y, 2 * step_px, MAP_SHAPE, turn)
    pupil, pupil_certainty = _ellipse(maps[0], to_image)
    iris, iris_certainty = _ellipse(maps[1], to_image)
    sums = np.einsum("yxk->k", answers[..., 4 * len(MAPS) :])  # quicker than a mean over two axes
    logit, *of_tilt = (sums / math.prod(answers.shape[:2])).tolist()
    tilt, way_up = read_tilt(*of_tilt)
    cover = Placed(maps[2:], to_image.inverse())
    return Outline(
        pupil,
        iris,
        cover,
        logit,
        tilt=wrapped(turn + tilt),
        way_up=way_up,
        certainty=min(pupil_certainty, iris_certainty),
    )


def _ellipse(chances: Array, to_image: Placement) -> tuple[Boundary, float]:
    """The ellipse with the area and the moments of a disc's map, and how crisp that map is."""
    area, *sums = network.disc_moments(chances, STRAY)
    area += 1e-3
    x, y, xx, yy, xy, crispness = (each / area for each in sums)
    xx -= x * x
    yy -= y * y
    xy -= x * y
    anisotropy = complex(xx - yy, 2 * xy) / (xx + yy + 1e-3)
    squeeze_in_map = anisotropy / (1 + math.sqrt(max(1 - abs(anisotropy) ** 2, 0.1)))
    squeeze = squeeze_in_map * to_image.axis / to_image.axis.conjugate()
    radius_in_map = math.sqrt(area / math.pi * (1 + abs(squeeze)) / (1 - abs(squeeze)))
    radius = radius_in_map * abs(to_image.axis)
    centre = to_image(complex(x, y))
    return Boundary(centre.real, centre.imag, radius, squeeze=squeeze), crispness
