from dataclasses import replace

import numpy as np
import pytest
import twins
from generators import seeds, textured
from hypothesis import given
from hypothesis import strategies as st

from fastiris import Strip, kernels
from fastiris.coarse import descriptor
from fastiris.coarse.description import describe
from fastiris.coarse.descriptor import BANDS, COUNT_SCALE, N_TEXTONS, SIDES, STEP
from fastiris.coarse.fractal import group_dimensions
from fastiris.coarse.model import default_model
from fastiris.eye.strip import enhanced_strip

pytestmark = pytest.mark.usefixtures("tier")


@pytest.mark.parametrize("hidden_below", [0, 110, 140, 256])
def test_the_histograms_count_the_visible_textons_of_each_part(hidden_below):
    rng = np.random.default_rng(hidden_below)
    strip = Strip(textured(rng, (80, 512)), textured(rng, (8, 16)).repeat(10, 0).repeat(32, 1) >= hidden_below)
    textons = default_model().textons
    texture = strip.texture.copy()
    texture[0, :2] = -2, 2  # so that 16 bits have the same scale in both
    strip = enhanced_strip(strip.pixels, strip.mask, texture, strip.spread)
    labels = np.where(strip.mask[::STEP, ::STEP], kernels.texton_map(texture, textons, step=STEP), -1)
    right_half_first = np.roll(labels, labels.shape[1] // 4, axis=1)
    parts = right_half_first.reshape(BANDS, -1, SIDES, labels.shape[1] // SIDES)
    counts = (parts[..., None] == np.arange(N_TEXTONS)).sum((1, 3))
    assert np.array_equal(descriptor.histograms(strip, textons), np.rint(COUNT_SCALE * np.sqrt(counts.ravel())))


@given(seeds, st.integers(0, 3), st.sampled_from([1, 30, 256]))
def test_what_is_derived_from_stored_histograms(rng, n, largest):
    stored = np.uint8(largest * rng.random((n, descriptor.HISTOGRAM_SIZE)) ** 8)
    counts = (stored.reshape(n, BANDS, SIDES, N_TEXTONS) / COUNT_SCALE) ** 2
    whole = counts.sum((1, 2))
    np.testing.assert_allclose(descriptor.whole_histograms(stored), whole / whole.sum(1)[:, None].clip(1), atol=1e-6)
    centres = np.float32(rng.dirichlet(np.ones(N_TEXTONS), 5))
    distances = twins.chi_square(descriptor.whole_histograms(stored), centres)
    chosen = distances[np.arange(n), descriptor.categories(stored, centres) - 1]
    np.testing.assert_allclose(chosen, distances.min(1), atol=1e-5)
    counts += descriptor.PRIOR_COUNT
    roots = np.sqrt(counts / counts.sum(3, keepdims=True))
    np.testing.assert_allclose(descriptor.root_shares(stored).ravel(), roots.ravel(), atol=1e-6)
    differences = np.clip((roots[:, :, 0] - roots[:, :, 1]) * descriptor.DESCRIPTOR_SCALE, -127, 127)
    np.testing.assert_allclose(descriptor.side_differences(stored).ravel(), differences.ravel(), atol=0.501)


@pytest.mark.parametrize("has_own_textons", [False, True])
def test_a_description_is_what_its_steps_give(has_own_textons):
    rng = np.random.default_rng(0)
    strip = Strip(textured(rng, (80, 512)), textured(rng, (80, 512)) > 100)
    shipped = default_model()
    model = replace(shipped, textons=shipped.textons[::-1]) if has_own_textons else shipped
    described = describe(strip, model)
    assert np.array_equal(described.histograms, descriptor.histograms(strip, model.textons))
    assert described.category == model.categories(described.histograms[None])[0]
    assert described.dimensions == group_dimensions(strip)
    of_shipped_textons = descriptor.histograms(strip, shipped.textons)
    assert np.array_equal(described.descriptor, descriptor.side_differences(of_shipped_textons[None])[0])
