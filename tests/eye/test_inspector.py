"""The inspector tells fakes from live eyes, whatever the camera did to those."""

import io

import forgeries
import numpy as np
import pytest
from forgeries import as_bytes, from_centre
from PIL import Image, ImageFilter
from scipy import ndimage

from fastiris import InputError, Segmentation, assess, normalize, synthetic
from fastiris.eye import inspector
from fastiris.eye.pyramid import Pyramid

IDENTITIES = range(4)


def suspect(image, eye):
    """On the true boundaries, so that no other check can hide a verdict."""
    image = np.array(image)
    found = Segmentation(eye.pupil, eye.iris, usable=eye.mask, image=image)
    return inspector.suspect(found, normalize(image, found))


def eye_of_size(identity, radius_px):
    side = round(2.8 * radius_px)
    return synthetic.eye(identity, shape=(side, side + 20), iris_radius_px=radius_px)


def compressed(eye, quality):
    file = io.BytesIO()
    Image.fromarray(eye.image).save(file, "JPEG", quality=quality)
    return Image.open(file)


def striped(eye, period_radii, degrees):
    across = (from_centre(eye) * np.exp(1j * np.radians(degrees))).imag
    return as_bytes(eye.image * (1 + 0.08 * np.sin(2 * np.pi * across / period_radii)))


def enlarged(eye, method):
    image = Image.fromarray(eye.image)
    return image.reduce(2).resize(image.size, method)


def interlaced(eye):
    frame = eye.image.copy()
    frame[1::2] = np.roll(frame[1::2], 5, axis=1)
    return frame


def with_fine_fibres(eye):
    place = from_centre(eye)
    sheet = ndimage.gaussian_filter(np.random.default_rng(eye.identity).normal(size=(60, 700)), (2, 0.8))
    fibres = ndimage.map_coordinates(sheet, [abs(place) * 59, (np.angle(place) / (2 * np.pi) + 0.5) * 699], order=1)
    return as_bytes(eye.image * np.exp(0.2 * fibres / sheet.std() * eye.mask))


def with_light_pupil(eye):
    y, x = np.indices(eye.image.shape)
    return as_bytes(np.where(np.hypot(x - eye.pupil.x, y - eye.pupil.y) < eye.pupil.radius + 1, 180, eye.image))


CAMERAS = {
    "noise": lambda eye: as_bytes(eye.image + np.random.default_rng(0).normal(0, 10, eye.image.shape)),
    "JPEG": lambda eye: compressed(eye, quality=60),
    "poor JPEG": lambda eye: compressed(eye, quality=15),
    "level stripes": lambda eye: striped(eye, period_radii=0.15, degrees=0),
    "fine slanted stripes": lambda eye: striped(eye, period_radii=0.05, degrees=30),
    "blur": lambda eye: ndimage.gaussian_filter(eye.image, 2.5),
    "blocks": lambda eye: enlarged(eye, Image.Resampling.NEAREST),
    "smooth enlargement": lambda eye: enlarged(eye, Image.Resampling.BICUBIC),
    "sharpening": lambda eye: Image.fromarray(eye.image).filter(ImageFilter.UnsharpMask(2, 250, 0)),
    "interlacing": interlaced,
    "dithering": lambda eye: Image.fromarray(eye.image).convert("RGB").convert("P").convert("L"),
    "haze": lambda eye: as_bytes(110 + 0.45 * eye.image),
    "dim light": lambda eye: eye.image // 4,
    "fine fibres": with_fine_fibres,
    "a light pupil": with_light_pupil,
}


@pytest.mark.parametrize("radius_px", [36, 60, 100, 170, 250])
def test_a_live_eye_of_any_size_is_not_suspected(radius_px):
    for identity in IDENTITIES:
        eye = eye_of_size(identity, radius_px)
        assert 0 <= max(suspect(eye.image, eye)) < 0.5


def test_a_small_iris_of_harsh_contrast_is_no_lens():
    for identity in range(20):
        eye = synthetic.eye(identity, iris_radius_px=60, opening=1.1, blur_px=0.4)
        middle = np.median(eye.image[eye.mask])
        harsh = np.clip(middle * (eye.image / middle) ** 3.5, 35, 230)
        assert assess(as_bytes(np.where(eye.mask, harsh, eye.image))).lens < 0.5


@pytest.mark.parametrize("camera", CAMERAS)
def test_what_a_camera_does_is_no_fake(camera):
    for identity in IDENTITIES:
        eye = synthetic.eye(identity)
        assert max(suspect(CAMERAS[camera](eye), eye)) < 0.5


@pytest.mark.parametrize("radius_px", [90, 140, 240])
@pytest.mark.parametrize("fake", [forgeries.laser_print, forgeries.screen, forgeries.printed_lens])
def test_a_fake_is_caught_under_its_own_name(fake, radius_px):
    for identity in IDENTITIES:
        eye = eye_of_size(identity, radius_px)
        suspicion = suspect(fake(eye), eye)
        is_lens = fake is forgeries.printed_lens
        assert (suspicion.paper > 0.5, suspicion.lens > 0.5) == (not is_lens, is_lens)


def test_a_print_without_dots_is_caught_by_its_streaks():
    for identity in IDENTITIES:
        eye = synthetic.eye(identity)
        assert 0.5 < suspect(forgeries.pale_print(eye), eye).paper <= 1


def test_every_tier_gives_the_same_verdict(tier):
    eye = synthetic.eye(1)
    assert max(suspect(eye.image, eye)) < 0.1
    assert suspect(forgeries.printed_lens(eye), eye).lens > 0.9


def test_patches_are_taken_where_the_iris_shows():
    eye = synthetic.eye(1)
    lower_half = np.arange(inspector.SECTORS) >= inspector.SECTORS // 2
    found = Segmentation(eye.pupil, eye.iris)
    lidded = eye.image.copy()
    lidded[: int(eye.iris.y - 0.3 * eye.iris.radius)] = 0
    of_iris = slice(5 * inspector.PATCH_SIDE // 2, 9 * inspector.PATCH_SIDE // 2)  # clear of the other views
    seen = set()
    for round_number in range(inspector.ROUNDS):
        whole = inspector.patches(Pyramid(eye.image), found, lower_half, round_number)[:, of_iris]
        assert np.array_equal(inspector.patches(Pyramid(lidded), found, lower_half, round_number)[:, of_iris], whole)
        seen.add(whole.tobytes())
    assert len(seen) == inspector.ROUNDS


@pytest.mark.parametrize("allow", ["paper", ["paper"], ("paper", "paper"), {"paper"}, iter(["paper"])])
def test_allow_is_one_name_or_several(allow):
    assert inspector.as_allowed(allow) == {"paper"}


@pytest.mark.parametrize("allow", ["lens", "", ["paper", "screen"], True, b"paper", [["paper"]]])
def test_an_unknown_name_is_refused_with_the_known_ones(allow):
    with pytest.raises(InputError, match=r"expected 'paper'.*'printed_lens'"):
        inspector.as_allowed(allow)
