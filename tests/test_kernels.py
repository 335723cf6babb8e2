import os
import subprocess
import sys

import numpy as np
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from fastiris import kernels
from fastiris.errors import InputError
from fastiris.kernels import hamming

pytestmark = pytest.mark.usefixtures("tier")
seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def textured(rng, shape, contrast=40):
    noise = ndimage.gaussian_filter(rng.normal(size=shape), 1.5)
    return np.clip(128 + contrast * noise / noise.std(), 0, 255).astype(np.uint8)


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


@given(seeds, st.integers(1, 9), st.integers(1, 256))
def test_box_dimension(rng, n, levels):
    blocks = rng.integers(256 - levels, 256, (n, 32, 32), np.uint8)
    blocks[:, :16, 16:] //= 3
    np.testing.assert_allclose(kernels.box_dimension(blocks), twins.box_dimension(blocks), atol=1e-12)


def test_box_dimension_of_a_plane_and_of_a_full_volume():
    chessboard = np.indices((32, 32)).sum(0) % 2 * 255
    np.testing.assert_allclose(kernels.box_dimension([np.zeros((32, 32)), chessboard]), [2, 3])


@given(seeds, st.integers(0, 40), st.integers(0, 150), st.integers(0, 67), st.sampled_from([1e-20, 1e-3, 1, 1e12]))
def test_chi_square(rng, n, m, bins, scale):
    a, b = (rng.poisson(1, (rows, bins)) * scale for rows in (n, m))
    np.testing.assert_allclose(kernels.chi_square(a, b), twins.chi_square(a, b), rtol=1e-5)


@given(seeds, st.sampled_from([1, 500, 513, 4096, 4700, 9000]), st.integers(1, 9), st.integers(0, 20), st.floats(0, 1))
def test_masked_hamming(rng, bits, v, n, density):
    arrays = [rng.random((rows, bits)) < share for rows in (v, n) for share in (0.5, density)]
    expected = twins.masked_hamming(*arrays)
    scores, best = kernels.masked_hamming(kernels.pack_rows(*arrays[:2]), kernels.pack_rows(*arrays[2:]))
    np.testing.assert_allclose(scores, expected.min(1), atol=1e-15)
    np.testing.assert_allclose(expected[np.arange(n), best], scores, atol=1e-15)


@given(
    seeds,
    st.sampled_from([512, 1500, 16384, 65024]),
    st.sampled_from([(1, 6), (1, 21), (2, 3), (3, 8), (5, 7), (8, 1)]),
    st.integers(256, 600),
    st.one_of(st.floats(0, 1), st.just(1)),
)
def test_sliced_scan_equals_the_row_scan(rng, bits, probes_and_variants, n, density):
    def rows(count):
        packed = rng.integers(0, 256, (count, hamming.row_size(bits)), np.uint8)
        packed[:, packed.shape[1] // 2 :][rng.random((count, packed.shape[1] // 2)) < density] = 255
        return packed

    gallery, variants = rows(n), [rows(probes_and_variants[1]) for _ in range(probes_and_variants[0])]
    gallery[0], gallery[1], variants[0][0], variants[-1][-1] = 0, 255, 255, 0
    gallery[2] = np.repeat([0, 255], gallery.shape[1] // 2)  # differs from the first variant in every bit
    scoring = hamming.plain_scoring(4 * gallery.shape[1])
    scores, best = hamming.scan([hamming.Probe(each) for each in variants], gallery, scoring, planned=True)
    for i, each in enumerate(variants):
        by_rows = [kernels.masked_hamming(each, part) for part in np.array_split(gallery, 8)]  # too few to slice
        expected = [np.concatenate(parts) for parts in zip(*by_rows, strict=True)]
        assert np.array_equal(scores[i], expected[0]) and np.array_equal(best[i], expected[1])


def calls():
    rng = np.random.default_rng(1)
    pixels, textons = textured(rng, (12, 20)), rng.integers(0, 9, (5, 40), np.uint8)
    return [
        (kernels.gabor_responses, [pixels]),
        (kernels.texton_histogram, [pixels, textons, np.uint8(pixels > 100)]),
        (kernels.nearest_texton, [rng.integers(0, 9, (7, 40), np.uint8), textons]),
        (kernels.box_dimension, [rng.integers(0, 256, (3, 32, 32), np.uint8)]),
        (kernels.chi_square, [textons, textons[:2]]),
        (kernels.masked_hamming, [rng.integers(0, 256, (n, 128), np.uint8) for n in (2, 5)]),
    ]


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def misaligned(array):
    return np.frombuffer(b"x" + np.float32(array).tobytes(), np.float32, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "change",
    [
        np.asfortranarray,
        np.float64,
        np.ndarray.tolist,
        read_only,
        misaligned,
        lambda a: a.astype(">i4"),
        lambda a: a[::-1].copy()[::-1],
        lambda a: np.repeat(a, 2, -1)[..., ::2],
    ],
)
def test_layout_and_dtype_do_not_change_results(change):
    for function, arguments in calls():
        np.testing.assert_array_equal(function(*map(change, arguments)), function(*arguments))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda a: a * np.nan,
        lambda a: a + np.inf,
        lambda a: a * 1j,
        lambda a: a.astype(str),
        np.ravel,
        lambda a: None,
        lambda a: a[..., :0],
    ],
)
def test_bad_arguments_are_named(spoil):
    for function, arguments in calls():
        for i in range(len(arguments)):
            if i < 2 or spoil(arguments[i]) is not None:
                with pytest.raises(InputError):
                    function(*arguments[:i], spoil(arguments[i]), *arguments[i + 1 :])


def test_no_blocks_have_no_dimensions():
    assert kernels.box_dimension(np.empty((0, 32, 32), np.uint8)).shape == (0,)


def test_the_environment_picks_the_tier(tier):
    def run(name):
        code = "import fastiris.kernels as k; print(k.active_tier())"
        environment = {**os.environ, "FASTIRIS_ISA": name}
        return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)

    assert run(tier).stdout.strip() == tier
    assert "cannot run the tier 'vax'" in run("vax").stderr
