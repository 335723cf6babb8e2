from dataclasses import replace

import numpy as np
import pytest

from fastiris import segment, synthetic
from fastiris.eye import outline


def with_light_disc(eye, radius):
    """The pupil is as dark as the iris, but for a light disc in its middle."""
    y, x = np.indices(eye.image.shape)
    from_centre = np.hypot(x - eye.pupil.x, y - eye.pupil.y)
    image = np.where(from_centre < 0.8 * eye.iris.radius, np.median(eye.image[eye.mask]), eye.image)
    texture = np.random.default_rng(0).normal(0, 4, image.shape).repeat(2, 0).repeat(2, 1)[: len(y), : y.shape[1]]
    return np.where(from_centre < radius, 220, image + texture).astype(np.uint8)


@pytest.fixture
def eye(monkeypatch):
    """Whatever its image shows, it is outlined as the true one is, but with a pupil of 0.6 iris radii."""
    eye = synthetic.eye(1, opening=1.1)
    outline_once = outline._outline_once

    def too_wide(_, guess):
        drawn = outline_once(outline.Pyramid(eye.image), guess)
        return drawn._replace(pupil=replace(drawn.pupil, radius=0.6 * drawn.iris.radius))

    monkeypatch.setattr(outline, "_outline_once", too_wide)
    return eye


def test_a_light_pupil_is_found_inside_an_outline_that_is_too_wide(eye):
    radius = 0.32 * eye.iris.radius
    assert segment(with_light_disc(eye, radius)).pupil.radius == pytest.approx(radius, abs=1.5)
