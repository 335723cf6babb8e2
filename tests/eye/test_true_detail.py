"""An image is judged by the detail that it really has."""

import io
import re

import numpy as np
import pytest
from PIL import Image, ImageFilter, ImageOps

import fastiris
from fastiris import NoIrisError, compare, extract, synthetic
from fastiris.eye.interlacing import even_field, is_combed

METHODS = [Image.Resampling.NEAREST, Image.Resampling.BILINEAR, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS]


def picture(identity):
    """Its iris is 200 pixels across."""
    return Image.fromarray(synthetic.eye(identity, 1, shape=(300, 400), iris_radius_px=100).image)


def enlarged(image, across_px, method):
    thumbnail = image.resize((2 * across_px, round(1.5 * across_px)), Image.Resampling.LANCZOS)
    return thumbnail.resize(image.size, method)


def as_jpeg(image, quality):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return file.getvalue()


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
@pytest.mark.parametrize("across_px", [18, 25, 31, 44])
def test_an_enlarged_thumbnail_is_too_small(method, across_px):
    for identity in range(3):
        image = enlarged(picture(identity), across_px, method)
        is_sure_after_jpeg = across_px <= 32  # see docs/segmentation.md for the larger ones
        for saved in (image, as_jpeg(image, 85)) if is_sure_after_jpeg else (image,):
            with pytest.raises(NoIrisError, match="before it was enlarged") as caught:
                extract(saved)
            assert caught.value.reason == "too_small"
            assert int(re.search(r"\d+", str(caught.value))[0]) == pytest.approx(across_px, rel=0.12)


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
def test_an_enlargement_of_enough_pixels_matches_and_gains_no_quality(method, captures):
    for identity in range(3):
        probe = extract(enlarged(picture(identity), 84, method))
        assert compare(captures[identity][0], probe).is_match
        assert probe.quality < 1.02 * extract(picture(identity)).quality


@pytest.mark.parametrize("quality", [50, 95])
def test_a_soft_image_is_no_thumbnail(quality, captures):
    for identity in range(5):
        soft = as_jpeg(picture(identity).filter(ImageFilter.GaussianBlur(2.5)), quality)
        assert compare(captures[identity][0], extract(soft)).is_match


@pytest.mark.parametrize("quality", [20, 30])
def test_a_small_iris_in_a_coarse_jpeg_is_no_thumbnail(quality):
    for radius_px in range(46, 66, 2):
        image = Image.fromarray(synthetic.eye(radius_px, iris_radius_px=radius_px).image)
        assert fastiris.find_eyes(as_jpeg(image.filter(ImageFilter.GaussianBlur(1)), quality))


@pytest.mark.parametrize("zoom", [0.85, 1.3])
def test_a_coarse_jpeg_that_was_resized_is_no_thumbnail(zoom):
    for radius_px in range(48, 96, 4):
        image = Image.fromarray(synthetic.eye(radius_px, iris_radius_px=radius_px).image)
        coarse = Image.open(io.BytesIO(as_jpeg(image.filter(ImageFilter.GaussianBlur(1)), 20)))
        assert fastiris.find_eyes(ImageOps.scale(coarse, zoom))


@pytest.mark.parametrize("degrees", [30, 45, 50])
def test_a_turned_image_is_no_thumbnail(degrees):
    for radius_px in range(100, 118, 3):
        grainy = synthetic.eye(1, iris_radius_px=radius_px, noise=8).image
        assert fastiris.find_eyes(Image.fromarray(grainy).rotate(degrees, Image.Resampling.BICUBIC, fillcolor=170))


@pytest.mark.parametrize("shift", [(0, 6), (0, 20), (10, 0), (8, -40)], ids=str)
def test_one_field_of_a_moving_eye_is_taken(shift, captures):
    for identity in range(3):
        still = np.array(picture(identity))
        frame = still.copy()
        frame[1::2] = np.roll(still, shift, (0, 1))[1::2]
        whole = compare(captures[identity][0], extract(still)).distance
        assert compare(captures[identity][0], extract(frame)).distance < whole + 0.03
        by_steps = fastiris.encode(fastiris.normalize(frame, fastiris.segment(frame)))
        assert compare(captures[identity][0], by_steps).distance < whole + 0.03


def test_a_still_or_noisy_frame_keeps_both_fields():
    assert not is_combed(synthetic.eye(1).image)
    assert not is_combed(synthetic.eye(1, noise=25).image)


@pytest.mark.parametrize("rows", [4, 5])
def test_a_field_is_filled_in_between_its_rows(rows):
    ramp = 10 * np.arange(rows, dtype=np.uint8)[:, None]
    frame = ramp.copy()
    frame[1::2] = 255
    assert even_field(frame).ravel().tolist() == {4: [0, 10, 20, 20], 5: [0, 10, 20, 30, 40]}[rows]
