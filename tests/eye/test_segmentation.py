import pickle

import numpy as np
import pytest
from PIL import Image, ImageFilter
from scipy import ndimage

import fastiris
from fastiris import Boundary, InputError, NoIrisError, Segmentation, compare, extract, synthetic

EYE = synthetic.eye(3, rotation_deg=0)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"dilation": 0.18},
        {"dilation": 0.68},
        {"opening": 0.45},
        {"reflections": 8},
        {"noise": 6},
        {"shape": (480, 640), "iris_radius_px": 41},
        {"shape": (1200, 1400), "iris_radius_px": 500},
    ],
    ids=str,
)
def test_boundaries_and_identity(options):
    eye = synthetic.eye(3, 1, **options)
    found = fastiris.segment(eye.image)
    for ours, truth in ((found.pupil, eye.pupil), (found.iris, eye.iris)):
        assert ours.offset(truth) + abs(ours.radius - truth.radius) < 0.04 * eye.iris.radius
    assert (found.mask & ~ndimage.binary_dilation(eye.mask)).sum() < 0.015 * found.mask.sum()
    assert found.mask.sum() > 0.8 * eye.mask.sum()
    assert compare(extract(EYE.image), extract(eye.image)).is_match


def dark_iris(image):
    return np.where(ndimage.binary_fill_holes(EYE.mask) & (image < 245), 8 + image * 0.2, image)


@pytest.mark.parametrize(
    "change",
    [
        dark_iris,
        lambda a: a[:, 85:],
        lambda a: a // 4,
        lambda a: np.pad(a // 2 + 100, ((300, 20), (10, 500))),
        lambda a: np.pad(a, 40, constant_values=255),
    ],
    ids=["dark iris", "out of frame", "dim", "hazy on black", "on white"],
)
def test_hard_frames(change):
    assert compare(extract(EYE.image), extract(change(EYE.image))).distance < 0.25


def non_eyes():
    rng, (y, x) = np.random.default_rng(0), np.indices((280, 320))
    radius, noise = np.hypot(x - 160, y - 140), rng.normal(size=(280, 320))
    rings = np.select([radius < 40, radius < 100], [20, 110], 200)
    yield from (
        128 + 50 * noise,
        0 * x,
        0 * x + 200,
        0.8 * x,
        (x // 32 + y // 32) % 2 * 255,
        np.where(radius < 45, 20, 180),
    )
    yield from (rings, rings + 2 * noise, rings + 10 * noise, 128 + 100 * np.sin(radius / 9), np.ones((5, 5)))
    yield from (128 + 40 * (n := ndimage.gaussian_filter(noise, sigma)) / n.std() for sigma in (1, 3, 8, 16))
    yield from (synthetic.eye(i, opening=0).image for i in range(3))
    yield synthetic.eye(1, iris_radius_px=25).image


@pytest.mark.parametrize("image", list(non_eyes()))
def test_no_iris_gives_a_reason_and_no_template(image):
    with pytest.raises(NoIrisError, match="; ") as caught:
        extract(np.clip(image, 0, 255).astype(np.uint8))
    assert pickle.loads(pickle.dumps(caught.value)).reason == caught.value.reason != "no_iris"


@pytest.mark.parametrize("name", ["camera", "astronaut", "coffee", "coins", "moon", "brick", "grass", "text", "rocket"])
def test_photographs_of_other_things(name):
    with pytest.raises(NoIrisError):
        extract(getattr(pytest.importorskip("skimage.data"), name)())


def test_the_rubber_sheet_on_boundaries_of_ones_own():
    y, x = np.indices((200, 200))
    own = Segmentation(Boundary(100, 100, 20), Boundary(100, 100, 80), usable=x > 50)
    outwards = fastiris.normalize(np.uint8(np.hypot(x - 100, y - 100)), own)
    np.testing.assert_allclose(outwards.pixels.mean(1), np.linspace(20, 80, 80), atol=1)
    assert outwards.mask[70, 0] and not outwards.mask[70, 256]
    assert fastiris.normalize(np.uint8(y), own).pixels[-1, [0, 128, 384]].tolist() == [100, 20, 180]
    with pytest.raises(InputError, match="inside"):
        fastiris.normalize(EYE.image, Segmentation(own.iris, own.pupil))


def test_quality():
    eye = synthetic.eye(3, opening=1.1, dilation=0.4, blur_px=0.4, shape=(480, 640), iris_radius_px=100)
    good = fastiris.assess(eye.image)
    assert good.score == extract(eye.image).quality
    assert (good.iris_radius, good.pupil_iris_ratio, good.margin_adequacy) == pytest.approx((100, 40, 100), abs=2)
    assert good.iris_pupil_concentricity == pytest.approx(100 - eye.iris.offset(eye.pupil), abs=1.5)
    pupil, iris = np.median(eye.image[235:245, 315:325]), np.median(eye.image[eye.mask])
    assert good.iris_pupil_contrast == pytest.approx(100 / (1 + 0.75 * (20 + pupil) / (iris - pupil)), abs=4)
    hidden = fastiris.assess(synthetic.eye(3, opening=0.45).image)
    assert hidden.usable_iris_area < good.usable_iris_area - 20 and hidden.score < good.score
    blurred = fastiris.assess(Image.fromarray(eye.image).filter(ImageFilter.GaussianBlur(3)))
    assert blurred.sharpness < good.sharpness / 2 and blurred.score < good.score
    assert fastiris.assess(eye.image[:, int(eye.iris.x) - 130 :]).margin_adequacy == pytest.approx(50, abs=4)
