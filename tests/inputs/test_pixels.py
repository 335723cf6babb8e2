"""Arrays of any depth and layout."""

import numpy as np
import pytest
from PIL import Image

import fastiris
from fastiris import InputError, synthetic
from fastiris.eye.upright import upright_image

GREY = synthetic.eye(1).image
WIDE = GREY.astype(np.uint16)


@pytest.mark.parametrize(
    "array",
    [
        WIDE * 257,
        WIDE << 2,
        WIDE << 4,
        WIDE.astype(">u2") << 8,
        WIDE,
        GREY / 255,
        np.float32(GREY),
        GREY.astype(int),
        GREY[..., None],
        np.dstack([GREY] * 3),
        np.dstack([GREY] * 3 + [0 * GREY]),
        np.asfortranarray(GREY),
        GREY.repeat(2, 1)[:, ::2],
        np.dstack([WIDE << 4] * 3),
        np.dstack([GREY, GREY // 4, GREY // 9]),
        np.dstack([0 * GREY + 90, GREY // 5, GREY]),
        Image.fromarray(GREY),
    ],
)
def test_arrays(array):
    assert np.array_equal(upright_image(array), GREY)


def test_signed_floats():
    assert fastiris.compare(fastiris.extract(GREY / 127.5 - 1), fastiris.extract(GREY)).distance < 0.1


@pytest.mark.parametrize("deep", [WIDE, WIDE << 2, WIDE << 4, GREY / 255])
@pytest.mark.parametrize("hot", [np.s_[7, 9], np.s_[:, 100], np.s_[20:26, 20:26]])
def test_hot_pixels_change_only_themselves(deep, hot):
    spoiled, expected = deep.copy(), GREY.copy()
    spoiled[hot], expected[hot] = 65535, 255
    assert np.array_equal(upright_image(spoiled), expected)


def test_arrays_that_are_no_image():
    for array in (GREY * np.nan, GREY[0], np.array([GREY] * 3), GREY[:0], None, np.broadcast_to(0, (10**5, 10**5))):
        with pytest.raises(InputError):
            fastiris.extract(array)
