import numpy as np
import pytest
from scipy import ndimage

from fastiris import synthetic
from fastiris.eye.banding import without_banding


def wave(shape, period_px, degrees):
    y, x = np.indices(shape)
    return np.sin(2 * np.pi * (y * np.cos(np.radians(degrees)) + x * np.sin(np.radians(degrees))) / period_px)


def share_left(image, eye, flicker):
    """Of the stripes on the iris, after they were removed."""
    striped = np.rint(image * (1 + flicker)).clip(0, 255).astype(np.uint8)
    before = striped - image.astype(float)
    after = without_banding(striped, eye.iris) - image.astype(float)
    return after[eye.mask].std() / before[eye.mask].std()


@pytest.mark.parametrize(
    ("period_px", "degrees", "smooth"), [(16, 0, True), (7, 90, True), (3.3, 0, True), (13, 35, True), (21, 0, False)]
)
def test_stripes_in_any_direction_are_removed(period_px, degrees, smooth):
    eye = synthetic.eye(1)
    stripes = wave(eye.image.shape, period_px, degrees)
    assert share_left(eye.image, eye, 0.05 * (stripes if smooth else np.sign(stripes))) < (0.2 if smooth else 0.45)


@pytest.mark.parametrize("depth", [0.1, 0.2])
def test_deep_stripes_on_a_smooth_eye_are_not_taken_for_their_harmonic(depth):
    eye = synthetic.eye(1)
    smooth = ndimage.gaussian_filter(eye.image, 2)
    assert share_left(smooth, eye, depth * wave(smooth.shape, period_px=9, degrees=70)) < 0.2


def test_an_eye_without_stripes_is_left_alone():
    for eye in map(synthetic.eye, range(10)):
        assert without_banding(eye.image, eye.iris) is eye.image
