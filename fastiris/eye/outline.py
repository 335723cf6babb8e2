"""An eye in a close-up: the outliner network's maps, and the ellipses of the pupil and the iris in them.

csrc/eye/outline.pyx takes each close-up; this file decides how many are needed.
"""

from __future__ import annotations  # the compiled classes are named before a tier is chosen

import math
from typing import NamedTuple

import numpy as np

from fastiris.eye.finding import Sighting
from fastiris.eye.geometry import Boundary
from fastiris.eye.networks import CLOSE_UP_RADIUS_PX, CLOSE_UP_SIDE, EXPOSURE, MAPS, shipped
from fastiris.eye.pyramid import Pyramid
from fastiris.eye.tilt import wrapped
from fastiris.kernels import isa
from fastiris.kernels.imaging import Placed, Placement
from fastiris.kernels.prepared import per_tier

MAPS_SHAPE = (len(MAPS), CLOSE_UP_SIDE // 2, CLOSE_UP_SIDE // 2)
COVER_MAPS = slice(MAPS.index("opening"), None)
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


@per_tier()
def _outliner() -> isa.core.Outliner:
    return isa.core.Outliner(shipped("outliner").compiled, EXPOSURE, side=CLOSE_UP_SIDE, stray=STRAY)


def _outline_once(pyramid: Pyramid, guess: Sighting) -> Outline:
    maps = np.empty(MAPS_SHAPE, np.uint8)
    step_px = guess.radius / CLOSE_UP_RADIUS_PX
    pupil, iris, to_maps, verdicts = _outliner().outline(pyramid.levels, guess.centre, step_px, _turn(guess), maps)
    cover = Placed(maps[COVER_MAPS], Placement(*to_maps))
    return Outline(Boundary(*pupil), Boundary(*iris), cover, *verdicts)
