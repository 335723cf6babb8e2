import numpy as np
import pytest

from fastiris import synthetic
from fastiris.eye.banding import without_banding


@pytest.mark.parametrize(
    ("period_px", "degrees", "smooth"), [(16, 0, True), (7, 90, True), (3.3, 0, True), (13, 35, True), (21, 0, False)]
)
def test_stripes_in_any_direction_are_removed(period_px, degrees, smooth):
    eye = synthetic.eye(1)
    y, x = np.indices(eye.image.shape)
    wave = np.sin(2 * np.pi * (y * np.cos(np.radians(degrees)) + x * np.sin(np.radians(degrees))) / period_px)
    striped = np.rint(eye.image * (1 + 0.05 * (wave if smooth else np.sign(wave)))).clip(0, 255).astype(np.uint8)
    before, after = (
        (image - eye.image.astype(float))[eye.mask] for image in (striped, without_banding(striped, eye.iris))
    )
    assert after.std() < (0.2 if smooth else 0.45) * before.std()


def test_an_eye_without_stripes_is_left_alone():
    for eye in map(synthetic.eye, range(10)):
        assert without_banding(eye.image, eye.iris) is eye.image
