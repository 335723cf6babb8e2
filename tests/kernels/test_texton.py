import numpy as np
import pytest
import twins
from generators import seeds, textured
from hypothesis import given
from hypothesis import strategies as st

from fastiris import kernels
from fastiris.coarse.model import default_model

pytestmark = pytest.mark.usefixtures("tier")


@given(seeds, st.integers(1, 50), st.integers(1, 70), st.integers(1, 4))
def test_gabor_responses(rng, height, width, step):
    pixels = rng.integers(0, 256, (height, width), np.uint8)
    expected = twins.gabor_responses(pixels)[::step, ::step]
    np.testing.assert_allclose(kernels.gabor_responses(pixels, step=step), expected, atol=2e-4)


def test_each_filter_prefers_its_own_grating():
    y, x = np.mgrid[:80, :128]
    for k in range(8):
        grating = np.cos(2 * np.pi / 9 * (x * np.cos(k * np.pi / 8) + y * np.sin(k * np.pi / 8)))
        assert kernels.gabor_responses(grating)[25:55, 30:100].std((0, 1)).argmax() == 16 + k


@given(seeds, st.integers(0, 200), st.integers(1, 45), st.integers(1, 70), st.sampled_from([0, 1e4]))
def test_nearest_texton(rng, n, size, k, offset):
    vectors, textons = (np.float32(rng.normal(offset, 1, (rows, size))) for rows in (n, k))
    distances = twins.texton_distances(vectors, textons)
    chosen = distances[np.arange(n), kernels.nearest_texton(vectors, textons)]
    np.testing.assert_allclose(chosen, distances.min(-1), atol=1e-4)


def test_the_first_of_equal_textons_wins():
    assert kernels.nearest_texton(np.ones((3, 4)), [[5] * 4, [1] * 4, [1] * 4]).tolist() == [1, 1, 1]


@pytest.mark.parametrize("kind", ["usual", "faint", "faint with a glint", "float", "a far texton"])
def test_at_most_one_pixel_in_200_changes_texton(kind):
    rng = np.random.default_rng(0)
    pixels = textured(rng, (40, 256), 2 if kind.startswith("faint") else 40)
    pixels = pixels / 255 if kind == "float" else pixels
    if kind == "faint with a glint":
        pixels[5, 5] = 255
    responses = twins.gabor_responses(pixels)
    textons = rng.choice(responses.reshape(-1, 40), 64)
    if kind == "a far texton":
        textons[3] = 1e6
    expected = twins.texton_distances(responses, textons).argmin(-1)
    assert (kernels.texton_map(pixels, textons) != expected).mean() <= 0.005


@pytest.mark.parametrize("kind", ["texture", "white noise", "stripes", "an edge"])
def test_the_shipped_textons_lose_little_by_their_few_axes(kind):
    rng, textons = np.random.default_rng(0), default_model().textons
    y, x = np.mgrid[:40, :256]
    pixels = {
        "texture": (textured(rng, x.shape) - 128.0) / 40,
        "white noise": rng.uniform(-2, 2, x.shape),
        "stripes": 9 * np.cos(x * (1 + x / 100) / 6 + y / 3),  # as strong as can be, at each wavelength in turn
        "an edge": np.where(x + y < 128, -9, 9),
    }[kind].clip(-2, 2)
    expected = twins.texton_distances(twins.gabor_responses(pixels), textons).argmin(-1)
    assert (kernels.texton_map(pixels, textons) != expected).mean() <= 0.005


@given(seeds, st.integers(8, 30), st.integers(1, 50), st.integers(1, 9), st.integers(1, 3))
def test_histogram_counts_the_map(rng, height, width, k, step):
    pixels, mask = rng.integers(0, 256, (height, width), np.uint8), rng.random((height, width)) < 0.7
    textons = rng.normal(5, 5, (k, 40))
    labels = kernels.texton_map(pixels, textons, step=step)
    expected = twins.texton_distances(twins.gabor_responses(pixels)[::step, ::step], textons).argmin(-1)
    assert (labels != expected).sum() <= 1 + 0.005 * labels.size
    counts = np.bincount(labels[mask[::step, ::step]], minlength=k)
    assert np.array_equal(kernels.texton_histogram(pixels, textons, mask, step=step), counts)
    assert np.array_equal(kernels.texton_histogram(pixels, textons, mask, step=step, bands=2).sum(0), counts)
    assert kernels.texton_histogram(pixels, textons).sum() == pixels.size
