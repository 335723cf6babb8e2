"""Eyes as other cameras and other people present them."""

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

import fastiris
from fastiris import NoIrisError, compare, extract, synthetic
from fastiris.eye.networks import WEIGHTS_FOLDER

IDENTITIES = range(5)


def from_centre(eye):
    y, x = np.indices(eye.image.shape)
    return (x - eye.iris.x + 1j * (y - eye.iris.y)) / eye.iris.radius


def squeezed(eye, width=1.0, height=1.0):
    size = round(width * eye.image.shape[1]), round(height * eye.image.shape[0])
    return Image.fromarray(eye.image).resize(size, Image.Resampling.LANCZOS)


def painted_as_iso_type_7(eye):
    place = from_centre(eye)
    open_part = np.where(eye.image > 185, 200, 128)
    picture = np.where(ndimage.binary_fill_holes(eye.mask) | (abs(place) < 0.55), eye.image, open_part)
    return picture[np.ix_(abs(place[:, 0].imag) < 1.2, abs(place[0].real) < 1.6)].astype(np.uint8)


def in_an_eyepiece(eye):
    return np.where(abs(from_centre(eye)) < 1.2, eye.image, 0).astype(np.uint8)


def with_bold_texture(eye):
    level = np.median(eye.image[eye.mask])
    return np.where(eye.mask, np.clip(level * (eye.image / level) ** 3, 30, 235), eye.image).astype(np.uint8)


CHANGES = {
    "40° from the side": lambda eye: squeezed(eye, width=0.766),
    "wide pixels": lambda eye: squeezed(eye, height=0.75),
    "tilted 50° left": lambda eye: Image.fromarray(eye.image).rotate(50, Image.Resampling.BICUBIC, expand=True),
    "tilted 50° right": lambda eye: Image.fromarray(eye.image).rotate(-50, Image.Resampling.BICUBIC, fillcolor=170),
    "type 7": painted_as_iso_type_7,
    "eyepiece": in_an_eyepiece,
    "bold texture": with_bold_texture,
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_eye_still_matches(change, captures):
    for identity in IDENTITIES:
        probe = extract(CHANGES[change](synthetic.eye(identity, 1)))
        assert compare(captures[identity][0], probe).is_match
        assert not compare(captures[identity + 1][0], probe).is_match


def test_a_sideways_gaze_is_measured_and_lowers_the_quality():
    eye = synthetic.eye(2, opening=1.1)
    assert fastiris.segment(eye.image).iris.aspect > 0.97
    assert fastiris.segment(squeezed(eye, width=0.766)).iris.aspect == pytest.approx(0.766, abs=0.02)
    front, side = fastiris.assess(eye.image), fastiris.assess(squeezed(eye, width=0.766))
    assert side.score < 0.8 * front.score
    assert side.pupil_boundary_circularity < 50 < 98 < front.pupil_boundary_circularity


def test_quality_falls_with_blur():
    scores = [fastiris.assess(synthetic.eye(2, blur_px=blur).image).score for blur in (0.5, 1.5, 2.5, 3.5)]
    assert scores == sorted(scores, reverse=True) and scores[-1] < scores[0] / 2


@pytest.mark.parametrize("identity", range(12))
def test_a_black_iris_is_never_a_pupil(identity):
    eye = synthetic.eye(identity, shape=(240, 360), iris_radius_px=55, opening=1.0)
    place = from_centre(eye)
    shaded = eye.image * (1 - 0.3 * np.clip(abs(place) - 1, 0, 1) * (abs(place) < 2.2))  # a false limbus further out
    for found in fastiris.find_eyes(np.where(abs(place) < 1, 14 + 0.03 * shaded, shaded).astype(np.uint8)):
        assert found.iris.radius == pytest.approx(55, rel=0.15)


def test_the_mask_keeps_crypts_and_loses_lashes():
    eye = synthetic.eye(4, opening=0.9, dilation=0.35, blur_px=0.5, reflections=1)
    place, layer = from_centre(eye), Image.new("L", eye.image.shape[::-1])
    crypts = np.min([abs(place - 0.62 * np.exp(1j * angle)) for angle in (0.4, 1.1, 1.9, 2.6)], 0) < 0.05
    for x in np.linspace(-0.7, 0.7, 9):
        ends = np.array([[x, -0.95], [1.3 * x, -0.4]]) * eye.iris.radius + (eye.iris.x, eye.iris.y)
        ImageDraw.Draw(layer).line(ends.ravel().tolist(), 255, 2)
    lashes = (np.array(layer) > 0) & eye.mask
    shade = ndimage.gaussian_filter(1 - 0.2 * crypts - 0.5 * lashes, 0.7)
    mask = fastiris.segment((eye.image * shade).astype(np.uint8)).mask
    assert mask[crypts].mean() > 0.75 and mask[lashes].mean() < 0.1


def test_the_eyelids_are_where_they_were_drawn():
    eye = synthetic.eye(4, opening=0.6)
    upper, lower = fastiris.segment(eye.image).eyelids
    assert (upper.height(eye.iris.x) - eye.iris.y) / eye.iris.radius == pytest.approx(-0.6, abs=0.06)
    assert upper.bend > 0 > lower.bend


def round_things():
    rng, (y, x) = np.random.default_rng(0), np.indices((280, 320))
    place = (x - 160 + 1j * (y - 140)) / 100
    crumbs = ndimage.gaussian_filter(rng.normal(size=x.shape), 2)
    doughnut = 150 * np.sqrt(np.clip(1 - ((abs(place) - 0.68) / 0.36) ** 2, 0.1, 1)) + 200 * crumbs
    for ring in (doughnut, 110 + 60 * np.sign(np.sin(18 * np.angle(place))), 120 + 20 * place.real):
        picture = np.select([abs(place) < 0.36, abs(place) < 1], [20, ring], 215) + rng.normal(0, 3, x.shape)
        yield picture.clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("image", list(round_things()), ids=["doughnut", "wheel", "washer"])
def test_round_things_are_no_eyes(image):
    with pytest.raises(NoIrisError) as caught:
        extract(image)
    assert caught.value.reason == "not_an_eye" and fastiris.find_eyes(image) == []


def test_a_cat_is_no_person():
    assert fastiris.find_eyes(pytest.importorskip("skimage.data").chelsea()) == []


def test_the_weights_stay_small():
    assert 0 < sum(path.stat().st_size for path in WEIGHTS_FOLDER.iterdir()) < 1e6
