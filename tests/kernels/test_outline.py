import cmath
import math
from dataclasses import astuple

import eye_twins
import numpy as np
import pytest

from fastiris.eye import outline
from fastiris.eye.finding import Sighting
from fastiris.eye.networks import CLOSE_UP_RADIUS_PX, CLOSE_UP_SIDE, MAPS, shipped
from fastiris.eye.pyramid import Pyramid

pytestmark = pytest.mark.usefixtures("tier")

MAP_SIDE = CLOSE_UP_SIDE // 2


def plain_ellipse(chances, points):
    """The x, the y, the radius and the squeeze of a disc whose map lies at these points; and its crispness."""
    weights = np.clip((chances - outline.STRAY) / (255 - 2 * outline.STRAY), 0, 1)
    centre = np.average(points, weights=weights)
    offsets = points - centre
    anisotropy = (weights * offsets**2).sum() / (weights * abs(offsets) ** 2).sum()
    squeeze = anisotropy / (1 + math.sqrt(1 - abs(anisotropy) ** 2))
    area = weights.sum() * abs(points[0, 1] - points[0, 0]) ** 2
    radius = math.sqrt(area / math.pi * (1 + abs(squeeze)) / (1 - abs(squeeze)))
    return (centre.real, centre.imag, radius, squeeze), np.average(weights, weights=weights)


@pytest.mark.parametrize("turn", [0, 0.5])
def test_a_close_up_is_outlined_as_by_the_twin(turn, monkeypatch):
    monkeypatch.setattr(outline, "MOST_CLOSE_UPS", 1)
    eye = eye_twins.drawn_eye(1)
    guess = Sighting(complex(eye.iris.x + 4, eye.iris.y - 3), 1.05 * eye.iris.radius, turn)
    drawn = outline.outline(Pyramid(eye.image), guess)

    axis = cmath.rect(guess.radius / CLOSE_UP_RADIUS_PX, turn)
    close_up = eye_twins.sample_level(eye.image, eye_twins.grid(guess.centre, axis, (CLOSE_UP_SIDE,) * 2), abs(axis))
    answers = shipped("outliner")(eye_twins.standardise(close_up))
    by_cell = answers[..., : 4 * len(MAPS)].reshape(MAP_SIDE // 2, MAP_SIDE // 2, len(MAPS), 2, 2)
    maps = 255 / (1 + np.exp(-by_cell.transpose(2, 0, 3, 1, 4).reshape(len(MAPS), MAP_SIDE, MAP_SIDE)))
    points = eye_twins.grid(guess.centre, 2 * axis, (MAP_SIDE, MAP_SIDE))
    np.testing.assert_allclose(drawn.cover.pixels, maps[2:], atol=4)
    assert drawn.cover.at.axis * points[3, 7] + drawn.cover.at.origin == pytest.approx(7 + 3j)

    crispnesses = []
    for boundary, chances in zip((drawn.pupil, drawn.iris), maps, strict=False):
        (x, y, radius, squeeze), crispness = plain_ellipse(chances, points)
        assert astuple(boundary)[:3] == pytest.approx((x, y, radius), abs=0.05)
        assert boundary.squeeze == pytest.approx(squeeze, abs=1e-3)
        crispnesses.append(crispness)
    logit, *of_tilt = answers[..., 4 * len(MAPS) :].mean((0, 1))
    tilt, way_up = eye_twins.read_tilt(*of_tilt)
    expected = logit, turn + tilt, way_up, min(crispnesses)
    assert (drawn.logit, drawn.tilt, drawn.way_up, drawn.certainty) == pytest.approx(expected, abs=0.02)
