import itertools

import numpy as np
import pytest
from generators import images, seeds
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from fastiris.eye import discs
from fastiris.kernels import curves, imaging, strips

pytestmark = pytest.mark.usefixtures("tier")


def floats(rng, *shape):
    return rng.standard_normal(shape, np.float32)


@given(images)
def test_pyramid_steps(image):
    h, w = (side // 2 for side in image.shape)
    assert np.array_equal(imaging.halve(image), (image[: 2 * h, : 2 * w].reshape(h, 2, w, 2).sum((1, 3)) + 2) // 4)
    assert np.array_equal(imaging.despeckle(image), ndimage.grey_opening(image, 3, mode="nearest"))


@given(images)
def test_dark_discs(image):
    tone, (h, w) = np.arange(256, dtype=np.uint8) // 5, image.shape
    padded = np.pad(tone[image].astype(int), 10, "edge")

    def at(x, y):
        return padded[10 + y : 10 + y + h, 10 + x : 10 + x + w]

    scores = np.array([sum(np.clip(at(*b) - at(*a), 0, 15) for a, b in size) for size in discs.PROBES])
    cells = itertools.product(range(0, h, 8), range(0, w, 8))
    for (top, left), (score, x, y, size) in zip(cells, imaging.dark_discs(image, tone, discs.PROBES, 15), strict=True):
        assert score == scores[:, top : top + 8, left : left + 8].max()
        assert not score or (scores[size, y, x], y // 8, x // 8) == (score, top // 8, left // 8)


@given(seeds, images, st.integers(1, 300))
def test_rays(rng, image, n):
    start, course, along = 10 + 20 * floats(rng, 2, n), 10 * floats(rng, 2, n), floats(rng, 5)
    x, y = start[:, None] + along[:, None] * course[:, None]
    expected = ndimage.map_coordinates(image.astype(float), [y, x], order=1, mode="nearest")
    np.testing.assert_allclose(imaging.sample_rays(image, start, course, along), expected, atol=0.01)
    lids = np.float32([[5, 3, 0.1, 0.01], [5, 20, 0, -0.01]])
    upper, lower = (lid[1] + (x - lid[0]) * lid[2] + (x - lid[0]) ** 2 * lid[3] for lid in lids)
    clear = (
        (x >= 0) & (x <= image.shape[1] - 1) & (y >= np.maximum(upper, 0)) & (y <= np.minimum(lower, len(image) - 1))
    )
    assert np.array_equal(strips.clear_rays(start, course, along, image.shape, lids), clear)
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


@given(seeds, st.integers(1, 130), st.integers(1, 20))
def test_sum_curves(rng, rows, columns):
    evidence, shifts = floats(rng, rows, columns), rng.integers(-rows - 3, rows + 3, (4, columns), np.int32)
    padded = np.pad(evidence, ((rows + 3,), (0,)))
    expected = padded[rows + 3 + np.arange(rows)[:, None] + shifts[:, None], np.arange(columns)].sum(2)
    np.testing.assert_allclose(curves.sum_curves(evidence, shifts), expected, atol=1e-4)


@given(seeds)
def test_trace_ring_follows_a_ridge_across_a_gap_and_a_decoy(rng):
    truth = 15 + 5 * np.sin(np.arange(64) * np.pi / 32 + rng.uniform(0, 7))
    evidence = np.exp(-0.5 * ((np.arange(32)[:, None] - truth) / 1.5) ** 2).astype(np.float32)
    evidence[:, 30:33], evidence[0, 10] = 0, 3
    position, strength = curves.trace_ring(evidence, 0.1)
    assert np.abs(position - truth)[strength > 0].max() < 0.7
    assert np.flatnonzero(strength == 0).tolist() == [30, 31, 32]


@given(seeds, st.integers(1, 13), st.integers(30, 99))
def test_robust_fit(rng, terms, points):
    basis, values, weights = floats(rng, terms, points), floats(rng, points), rng.random(points, np.float32)
    ridges, tolerances, trust = rng.random((3, terms), np.float32) + 0.1, np.float32([4, 3, 2]), weights
    for ridge, tolerance in zip(ridges, tolerances, strict=True):
        fit = np.linalg.solve((basis * trust) @ basis.T + np.diag(ridge), (basis * trust) @ values)
        trust = weights * np.maximum(1 - ((values - fit @ basis) / tolerance) ** 2, 0) ** 2
    for ours, expected in zip(curves.robust_fit(basis, values, weights, ridges, tolerances), (fit, trust), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-3)


@given(seeds)
def test_local_detail_and_outliers(rng):
    values, mask = floats(rng, 24, 64), rng.random((24, 64)) < 0.6

    def smoothed(plane):
        cells = ndimage.correlate1d(
            plane.reshape(6, 4, 8, 8).sum((1, 3), float), imaging.gaussian(1.5), 0, mode="nearest"
        )
        return ndimage.correlate1d(cells, imaging.gaussian(1.0), 1, mode="wrap")

    cells = np.pad((smoothed(values * mask) + 0.5 * values[mask].mean()) / (smoothed(mask) + 0.5), ((0,), (1,)), "wrap")
    y, x = np.indices(values.shape) + 0.5
    expected = values - ndimage.map_coordinates(cells, [y / 4 - 0.5, x / 8 + 0.5], order=1, mode="nearest")
    np.testing.assert_allclose(strips.local_detail(values, mask, (6, 8)), expected, atol=1e-4)
    usual = ndimage.minimum_filter((values >= -2) & (values <= 2.5), 3, mode="nearest")
    assert np.array_equal(strips.mask_outliers(values, -2, 2.5, mask), usual & mask)


@given(images)
def test_equalize(image):
    ours = strips.equalize(image, 16)
    for top, left in itertools.product(*(range(0, side, 16) for side in image.shape)):
        region = np.s_[top : top + 16, left : left + 16]
        shares = (image[region].ravel() <= image[region][..., None]).mean(2)
        assert np.abs(ours[region] - 255 * shares).max() <= 0.501
