import itertools

import numpy as np
import pytest
from generators import images, seeds
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from fastiris.kernels import imaging, strips

pytestmark = pytest.mark.usefixtures("tier")


def floats(rng, *shape):
    return rng.standard_normal(shape, np.float32)


@given(images)
def test_pyramid_steps(image):
    h, w = (side // 2 for side in image.shape)
    assert np.array_equal(imaging.halve(image), (image[: 2 * h, : 2 * w].reshape(h, 2, w, 2).sum((1, 3)) + 2) // 4)


@given(seeds, images, st.integers(1, 300))
def test_rays(rng, image, n):
    start, course, along = 10 + 20 * floats(rng, 2, n), 10 * floats(rng, 2, n), floats(rng, 5)
    x, y = start[:, None] + along[:, None] * course[:, None]
    expected = ndimage.map_coordinates(image.astype(float), [y, x], order=1, mode="nearest")
    np.testing.assert_allclose(imaging.sample_rays(image, start, course, along), expected, atol=0.01)
    at = imaging.Placement(0.3 + 0.4j, 2 - 1j)
    moved = at(x + 1j * y)
    expected = ndimage.map_coordinates(image.astype(float), [moved.imag, moved.real], order=1, mode="nearest")
    np.testing.assert_allclose(imaging.sample_rays(image, start, course, along, at), expected, atol=0.01)
    assert at.inverse().after(at)(3 + 5j) == pytest.approx(3 + 5j)
    lids = np.float32([[5, 3, 0.1, 0.01], [5, 20, 0, -0.01]])
    upper, lower = (lid[1] + (x - lid[0]) * lid[2] + (x - lid[0]) ** 2 * lid[3] for lid in lids)
    clear = (
        (x >= 0) & (x <= image.shape[1] - 1) & (y >= np.maximum(upper, 0)) & (y <= np.minimum(lower, len(image) - 1))
    )
    assert np.array_equal(imaging.clear_rays(start, course, along, image.shape, lids), clear)
    assert np.isfinite(imaging.sample_rays(image, start * np.nan, course, along)).all()


@given(seeds, images, st.booleans(), st.integers(1, 4), st.integers(0, 12))
def test_separable(rng, image, wrap, step, reach):
    view, down, across = np.float32(image), floats(rng, 5), floats(rng, 2 * reach + 1)
    expected = ndimage.correlate1d(view, down, 0, float, "nearest")
    expected = ndimage.correlate1d(expected, across, 1, mode="wrap" if wrap else "nearest")[1::step, ::step]
    np.testing.assert_allclose(
        imaging.separable(view, down, across, wrap=wrap, step=(step, step), first_row=1), expected, atol=0.01
    )


@given(seeds, images, st.integers(1, 3), st.integers(1, 5))
def test_correlate(rng, image, count, step):
    kernels = rng.normal(size=(count, *(rng.integers(1, min(side, 9) + 1) for side in image.shape)))
    windows = np.lib.stride_tricks.sliding_window_view(image, kernels.shape[1:])
    tops = rng.integers(0, len(windows), 6)
    expected = np.einsum("ijyx,kyx->kij", windows[tops, ::step], kernels)
    np.testing.assert_allclose(imaging.correlate(image, kernels, tops, step), expected, atol=1e-9)


@given(images)
def test_equalize(image):
    ours = strips.equalize(image, 16)
    for top, left in itertools.product(*(range(0, side, 16) for side in image.shape)):
        region = np.s_[top : top + 16, left : left + 16]
        shares = (image[region].ravel() <= image[region][..., None]).mean(2)
        assert np.abs(ours[region] - 255 * shares).max() <= 0.501
