import eye_twins
import numpy as np
import pytest
from generators import images, seeds
from hypothesis import given
from hypothesis import strategies as st

from fastiris.kernels import imaging

pytestmark = pytest.mark.usefixtures("tier")


def floats(rng, *shape):
    return rng.standard_normal(shape, np.float32)


@given(images)
def test_pyramid_steps(image):
    assert np.array_equal(imaging.halve(image), eye_twins.halve(image))


@given(seeds, images, st.integers(1, 300), st.sampled_from([imaging.IN_PLACE, imaging.Placement(0.3 + 0.4j, 2 - 1j)]))
def test_rays(rng, image, n, at):
    start = 10 + 20 * floats(rng, 2, n)
    course = 10 * floats(rng, 2, n)
    along = floats(rng, 5)
    x, y = start[:, None] + along[:, None] * course[:, None]
    expected = eye_twins.sample(image, x + 1j * y, at)
    np.testing.assert_allclose(imaging.sample_rays(image, start, course, along, at), expected, atol=0.01)
    assert np.isfinite(imaging.sample_rays(image, start * np.nan, course, along, at)).all()


@given(seeds, images, st.booleans(), st.integers(0, 12))
def test_separable(rng, image, wrap, reach):
    view = np.float32(image)
    down = floats(rng, 5)
    across = floats(rng, 2 * reach + 1)
    expected = eye_twins.smoothed(view, down, across, wrap)
    np.testing.assert_allclose(imaging.separable(view, down, across, wrap=wrap), expected, atol=0.01)


@given(seeds, images, st.integers(1, 3), st.integers(1, 5))
def test_correlate(rng, image, count, step):
    kernels = rng.normal(size=(count, *(rng.integers(1, min(side, 9) + 1) for side in image.shape)))
    windows = np.lib.stride_tricks.sliding_window_view(image, kernels.shape[1:])
    tops = rng.integers(0, len(windows), 6)
    expected = np.einsum("ijyx,kyx->kij", windows[tops, ::step], kernels)
    np.testing.assert_allclose(imaging.correlate(image, kernels, tops, step), expected, atol=1e-9)
