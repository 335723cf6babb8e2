"""Good eyes that are easily turned away or misread, and things that are easily taken for eyes."""

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

import fastiris
from fastiris import NoIrisError, compare, extract, synthetic

IDENTITIES = range(5)


def grey(values):
    return np.rint(values).clip(0, 255).astype(np.uint8)


def around(eye, edge):
    """Each pixel as x + iy from the centre of an edge, in its radii."""
    y, x = np.indices(eye.image.shape)
    return (x - edge.x + 1j * (y - edge.y)) / edge.radius


def with_pupil(eye, shade):
    cover = np.clip(1 + (1 - abs(around(eye, eye.pupil))) * eye.pupil.radius, 0, 1)
    return grey(eye.image + cover * (shade - eye.image.astype(float)))


def with_cataract(eye):
    clouds = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=eye.image.shape), 5)
    return with_pupil(eye, 215 - 35 * abs(around(eye, eye.pupil)) ** 2 + 200 * clouds)


def with_notch(eye, degrees):
    place = around(eye, eye.pupil) * np.exp(1j * np.radians(degrees))
    notch = (place.real > 0) & (abs(place.imag) < 0.7 - 0.1 * place.real) & (abs(around(eye, eye.iris)) < 0.9)
    cover = ndimage.gaussian_filter(notch.astype(float), 0.8)
    return grey(eye.image + cover * (20.0 - eye.image))


def burnt_out(eye):
    """A lamp close below the eye, as on an eye tracker."""
    beam = np.exp(-(abs(around(eye, eye.iris) - 0.5 - 1j) ** 2) / 9)
    return grey(40 + 1.35 * beam * eye.image)


CHANGES = {
    "white pupil": lambda eye: with_pupil(eye, 250),
    "pale pupil": lambda eye: with_pupil(eye, 1.4 * np.median(eye.image[eye.mask])),
    "cataract": with_cataract,
    "notch below": lambda eye: with_notch(eye, -90),
    "notch aside": lambda eye: with_notch(eye, 20),
    "overexposed": burnt_out,
    "60° from the side": lambda eye: Image.fromarray(eye.image).resize((200, 300), Image.Resampling.LANCZOS),
    "45° from below": lambda eye: Image.fromarray(eye.image).resize((400, 212), Image.Resampling.LANCZOS),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_hard_eye_matches_its_owner_alone(change, captures):
    for identity in IDENTITIES:
        probe = extract(CHANGES[change](synthetic.eye(identity, 1, shape=(300, 400))))
        assert compare(captures[identity][0], probe).is_match
        assert not compare(captures[identity + 1][0], probe).is_match


@pytest.mark.parametrize("change", ["white pupil", "cataract", "notch below", "notch aside"])
def test_an_unusual_pupil_is_found_where_it_is(change):
    for identity in IDENTITIES:
        eye = synthetic.eye(identity, 1, opening=0.9)
        pupil = fastiris.segment(CHANGES[change](eye)).pupil
        assert pupil.offset(eye.pupil) + abs(pupil.radius - eye.pupil.radius) < 0.035 * eye.iris.radius


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_a_turned_camera_is_undone_or_else_refused(quarter_turns, captures):
    refusals = []
    for identity, (enrolled, *_) in enumerate(captures):
        frame = np.rot90(synthetic.eye(identity, 1, shape=(300, 400)).image, quarter_turns)
        try:
            error_deg = fastiris.segment(frame).tilt_deg - 90 * quarter_turns
        except NoIrisError as error:
            refusals.append(error.reason)
            continue
        assert abs((error_deg + 180) % 360 - 180) < 15
        assert compare(enrolled, extract(frame)).is_match
    assert refusals in ([], ["turned"], ["turned", "turned"])


@pytest.mark.parametrize("opening", [0.8, 1.7], ids=["one lid", "no lid"])
def test_an_iris_may_fill_the_frame(opening, captures):
    for identity in IDENTITIES:
        eye = synthetic.eye(identity, 1, shape=(300, 300), iris_radius_px=140, opening=opening)
        assert compare(captures[identity][0], extract(eye.image)).is_match


def test_fibres_as_fine_as_the_pixels_are_texture_and_noise_is_not():
    eye = synthetic.eye(1, iris_radius_px=90, opening=1.0, dilation=0.35)
    boundaries = fastiris.Segmentation(eye.pupil, eye.iris)
    rng = np.random.default_rng(0)
    fibres = np.diff(rng.normal(size=301))[(np.angle(around(eye, eye.pupil)) * 300 / (2 * np.pi)).astype(int)]
    assert extract(grey(eye.image * np.exp(0.2 * fibres * eye.mask))).quality > 25
    with pytest.raises(NoIrisError, match="no texture"):
        fastiris.encode(fastiris.normalize(grey(rng.normal(120, 15, eye.image.shape)), boundaries))


@pytest.mark.parametrize("tint", [0, 70])
def test_a_spectacle_lens_is_no_iris(tint):
    for identity in IDENTITIES:
        eye = synthetic.eye(identity, 1, shape=(480, 640), iris_radius_px=50)
        image = Image.fromarray(eye.image).convert("RGB")
        lens = [eye.iris.x - 170, eye.iris.y - 160, eye.iris.x + 170, eye.iris.y + 160]
        ImageDraw.Draw(image, "RGBA").ellipse(lens, fill=(0, 0, 0, tint), outline=(20, 20, 20), width=10)
        assert fastiris.segment(image).iris.radius == pytest.approx(50, rel=0.1)


@pytest.mark.parametrize("blur_px", [4, 5])
def test_a_blurred_pupil_is_not_taken_for_a_smaller_one(blur_px):
    eye = synthetic.eye(2, 1, blur_px=blur_px)
    assert fastiris.segment(eye.image).pupil.radius == pytest.approx(eye.pupil.radius, rel=0.07)
