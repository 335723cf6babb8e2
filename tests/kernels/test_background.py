import numpy as np
import pytest
from generators import seeds
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fastiris.kernels.background import subtract_background

pytestmark = pytest.mark.usefixtures("tier")


@given(seeds, st.integers(1, 70), st.integers(1, 150))
def test_subtract_background(rng, height, width):
    pixels = rng.integers(0, 256, (height, width), np.uint8)
    rows, columns = range(0, height, 16), range(0, width, 16)
    means = np.floor([[pixels[y : y + 16, x : x + 16].mean() + 0.5 for x in columns] for y in rows])
    background = np.array(Image.fromarray(np.float32(means)).resize((width, height), Image.Resampling.BICUBIC))
    assert (
        np.abs(subtract_background(pixels, 16) - np.clip(128 + pixels.astype(float) - background, 0, 255)).max() < 0.501
    )
