import numpy as np
import pytest
from generators import seeds
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from fastiris.eye.strip import LOG
from fastiris.kernels import imaging, strips

pytestmark = pytest.mark.usefixtures("tier")

SHAPE = (24, 64)
SAMPLED = np.indices(SHAPE).sum(0) % 3 == 0
CONTRAST = strips.Contrast(LOG, (6, 8), SAMPLED, 0.004)


def surface(cells):
    y, x = np.indices(SHAPE) + 0.5
    return ndimage.map_coordinates(
        np.pad(cells, ((0,), (1,)), "wrap"), [y / 4 - 0.5, x / 8 + 0.5], order=1, mode="nearest"
    )


def plain_detail(pixels, mask):
    def smoothed(plane):
        cells = plane.reshape(6, 4, 8, 8).sum((1, 3), float)
        cells = ndimage.correlate1d(cells, imaging.gaussian(1.5), 0, mode="nearest")
        return ndimage.correlate1d(cells, imaging.gaussian(1.0), 1, mode="wrap")

    values = LOG[pixels]
    mean = values[mask].sum(dtype=float) / max(mask.sum(), 1)
    detail = values - surface((smoothed(values * mask) + 0.5 * mean) / (smoothed(mask) + 0.5))
    sizes = np.sort(abs(detail[mask & SAMPLED if (mask & SAMPLED).sum() >= 30 else mask]))
    return detail, 0.004 + 1.48 * (sizes[len(sizes) // 2] if len(sizes) else 0)


@given(seeds, st.sampled_from([0, 0.02, 0.6, 1]), st.sampled_from([1, 3, 200]))
def test_enhance(rng, share, greys):
    pixels, mask = rng.integers(50, 50 + greys, SHAPE, np.uint8), rng.random(SHAPE) < share
    detail, spread = plain_detail(pixels, mask)
    texture, our_spread = CONTRAST.enhance(pixels, mask, 2)
    assert our_spread == pytest.approx(spread, abs=1e-5)
    np.testing.assert_allclose(texture, np.clip(detail / spread, -2, 2) * mask, atol=2e-3)


@given(seeds)
def test_narrow(rng):
    pixels, given_mask = rng.normal(120, 15, SHAPE).astype(np.uint8), rng.random(SHAPE) < 0.9
    maps = (rng.random((3, 6, 8)) ** [[[0.1]], [[8]], [[8]]] * [[[255]], [[90]], [[140]]]).astype(np.uint8)
    opening, lashes, glare = maps / 255
    rule = strips.MaskRule(0.8, 0.25, 0.4, 3, 20, 1.5, 3, 10, 2)
    start, down = np.float32([range(8), [0] * 8]), np.float32([[0] * 8, [1] * 8])
    margin = np.min([opening - rule.least_opening, rule.most_lashes - lashes, rule.most_glare - glare], 0)
    low = -surface(np.maximum(rule.darkest - rule.darkest_per_lash * lashes, rule.least_darkest))
    high = surface(np.maximum(rule.brightest - rule.brightest_per_glare * glare, rule.least_brightest))
    expected = clear = given_mask & (surface(margin) > 0)
    spread = plain_detail(pixels, clear)[1]
    for _ in range(2):
        detail = plain_detail(pixels, expected)[0] / spread
        usual = (detail >= low) & (detail <= high)
        expected = clear & ndimage.minimum_filter(usual, 3, mode=("nearest", "wrap"))

    cells = start, down, np.arange(6, dtype=np.float32)
    CONTRAST.narrow(given_mask, pixels, imaging.Placed(maps, imaging.IN_PLACE), cells, rule)
    assert 0 < expected.sum() < clear.sum() and (given_mask != expected).sum() <= 9  # one pixel may lie on a limit
