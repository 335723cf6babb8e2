import itertools

import numpy as np
import pytest
import twins
from generators import seeds, textured
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from fastiris import enhance
from fastiris.coarse.fractal import INNER_ROWS, group_dimensions, yu_strip
from fastiris.kernels.enhancement import BLOCK_SIDE, REGION_SIDE

pytestmark = pytest.mark.usefixtures("tier")


def squares(shape, side):
    for top, left in itertools.product(range(0, shape[0], side), range(0, shape[1], side)):
        yield np.s_[top : top + side, left : left + side]


def without_background(pixels):
    means = np.floor([pixels[block].mean() + 0.5 for block in squares(pixels.shape, BLOCK_SIDE)])
    rows = np.float32(means).reshape(-(-len(pixels) // BLOCK_SIDE), -1)
    background = np.array(Image.fromarray(rows).resize(pixels.shape[::-1], Image.Resampling.BICUBIC))
    return np.clip(128 + pixels.astype(float) - background, 0, 255)


def share_at_most(levels, limits):
    return np.searchsorted(np.sort(levels, None), limits, "right") / levels.size


@given(seeds, st.integers(1, 70), st.integers(1, 150))
def test_the_enhancement(rng, height, width):
    pixels = rng.integers(0, 256, (height, width), np.uint8)
    ours = enhance(pixels)
    flattened = without_background(pixels)
    rounded_down = np.floor(flattened + 0.499)  # a level that is half way may be rounded either way
    rounded_up = np.floor(flattened + 0.501)
    for region in squares(pixels.shape, REGION_SIDE):
        assert np.all(ours[region] >= 255 * share_at_most(rounded_up[region], rounded_down[region]) - 0.501)
        assert np.all(ours[region] <= 255 * share_at_most(rounded_down[region], rounded_up[region]) + 0.501)


def test_yus_strip_and_its_dimensions():
    pixels = textured(np.random.default_rng(0), (80, 512))
    places = np.meshgrid(INNER_ROWS, np.arange(256, 512), indexing="ij")
    cut = yu_strip(pixels)
    np.testing.assert_allclose(cut, ndimage.map_coordinates(pixels, places, float, order=1, mode="nearest"), atol=0.501)
    enhanced = enhance(cut)
    dimensions = twins.box_dimension(np.array([enhanced[block] for block in squares(cut.shape, 32)]))
    assert group_dimensions(pixels) == pytest.approx(dimensions.reshape(2, 8).mean(1))
