import numpy as np
import pytest
from generators import images, seeds
from hypothesis import given
from hypothesis import strategies as st

from fastiris.eye.strip import STRIP_SHAPE
from fastiris.kernels import isa

pytestmark = pytest.mark.usefixtures("tier")

ROWS = range(10, 80, 6)


@given(seeds, st.sampled_from([0, 0.3, 1]))
def test_the_measures_of_a_strip(rng, share):
    pixels = rng.integers(250, 256, STRIP_SHAPE, np.uint8)
    mask = rng.random(STRIP_SHAPE) < share
    assert isa.core.visible_share(mask) == pytest.approx(mask.mean())
    shown = pixels[ROWS][mask[ROWS]]
    assert isa.core.mean_brightness(pixels, mask, ROWS) == pytest.approx(shown.mean() if len(shown) else 0)
    lower = pixels[ROWS, 256:]
    assert isa.core.flat_share(pixels, ROWS, 4) == pytest.approx(np.mean(lower[:, 4:] == lower[:, :-4]))
    counts = np.empty(32, np.float32)
    isa.core.count_by_sector(mask, ROWS, counts)
    assert np.array_equal(counts, mask[ROWS].reshape(len(ROWS), 32, -1).sum((0, 2)))


@given(seeds, st.integers(1, 9000), st.integers(0, 200))
def test_the_products_of_a_texture(rng, sideways, outwards):
    texture = rng.standard_normal(STRIP_SHAPE, np.float32)
    some = texture[ROWS].ravel().astype(float)
    expected = some @ some, some[sideways:] @ some[:-sideways], some @ np.roll(texture, -outwards, 0)[ROWS].ravel()
    np.testing.assert_allclose(isa.core.texture_products(texture, ROWS, sideways, outwards), expected, atol=0.05)


@given(images)
def test_the_differences_between_rows(image):
    columns = image[:, ::3].astype(int)
    expected = ((columns[2:] - columns[1:-1]) ** 2).sum(), ((columns[2:] - columns[:-2]) ** 2).sum()
    assert isa.core.row_differences(image[:, ::3]) == expected
