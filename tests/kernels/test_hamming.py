import numpy as np
import pytest
import twins
from generators import seeds
from hypothesis import given
from hypothesis import strategies as st

import fastiris
from fastiris import kernels
from fastiris.codes.registry import BIT_SCHEMES
from fastiris.kernels import hamming, isa

pytestmark = pytest.mark.usefixtures("tier")


@given(seeds, st.sampled_from([1, 500, 513, 4096, 4700, 9000]), st.integers(1, 9), st.integers(0, 20), st.floats(0, 1))
def test_masked_hamming(rng, bits, v, n, density):
    arrays = [rng.random((rows, bits)) < share for rows in (v, n) for share in (0.5, density)]
    expected = twins.masked_hamming(*arrays)
    scores, best = kernels.masked_hamming(kernels.pack_rows(*arrays[:2]), kernels.pack_rows(*arrays[2:]))
    np.testing.assert_allclose(scores, expected.min(1), atol=1e-15)
    np.testing.assert_allclose(expected[np.arange(n), best], scores, atol=1e-15)


def random_rows(rng, count, bits, density):
    packed = rng.integers(0, 256, (count, hamming.row_size(bits)), np.uint8)
    masks = packed[:, packed.shape[1] // 2 :]
    masks[rng.random(masks.shape) < density] = 255
    return packed


def probes_and_gallery(rng, bits, shape, n, density):
    """Random ones, but for a few pairs that have the lowest and the highest counts."""
    probe_count, variants = shape
    probes = [random_rows(rng, variants, bits, density) for _ in range(probe_count)]
    probes[0][0] = 255
    probes[-1][-1] = 0
    gallery = random_rows(rng, n, bits, density)
    gallery[0] = 0
    gallery[1] = 255
    gallery[2] = np.repeat([0, 255], gallery.shape[1] // 2)  # differs from the first variant in every bit
    return probes, gallery


def results_of(kernel, probes, rows, scoring):
    """Call a kernel whatever the tier would choose."""
    scores = np.full((len(probes), len(rows)), np.nan)
    best = np.full(scores.shape, -1, np.int32)
    kernel(probes, rows, scoring.compiled, scores, best)
    return scores, best


def row_by_row(probes, rows, scoring, scores, best):
    for i, variants in enumerate(probes):
        isa.core.hamming_rows(variants, rows, scoring, scores[i], best[i])


def assert_as_row_by_row(results, probes, rows, scoring):
    scores, best = results_of(row_by_row, probes, rows, scoring)
    assert np.array_equal(results[0], scores)
    assert np.array_equal(results[1], best)


@given(
    seeds,
    st.sampled_from([512, 1500, 16384, 65024]),
    st.sampled_from([(1, 6), (1, 21), (2, 3), (3, 8), (5, 7), (8, 1)]),
    st.integers(256, 600),
    st.one_of(st.floats(0, 1), st.just(1)),
)
def test_sliced_scan_equals_the_row_scan(rng, bits, shape, n, density):
    probes, gallery = probes_and_gallery(rng, bits, shape, n, density)
    scoring = hamming.plain_scoring(4 * gallery.shape[1])
    plans = [hamming.Probe(variants).plan for variants in probes]
    assert_as_row_by_row(results_of(isa.core.hamming_sliced, plans, gallery, scoring), probes, gallery, scoring)


@pytest.mark.parametrize("n", [1, 2, 3, 23, 24, 25, 50])
@given(seeds, st.sampled_from([1, 500, 513, 4096, 4700, 9000]), st.integers(1, 8), st.floats(0, 1))
def test_tiled_scan_equals_the_twin(n, rng, bits, v, density):
    arrays = [rng.random((rows, bits)) < share for rows in (v, n) for share in (0.5, density)]
    expected = twins.masked_hamming(*arrays)
    variants = kernels.pack_rows(*arrays[:2])
    rows = kernels.pack_rows(*arrays[2:])
    scores, best = results_of(isa.core.hamming_tiled, [variants], rows, hamming.plain_scoring(bits))
    assert np.array_equal(scores[0], expected.min(1))
    assert np.array_equal(best[0], expected.argmin(1))


@pytest.mark.parametrize("halves", [None, 0.4])
@given(
    seeds,
    st.sampled_from([1024, 3072, 8192, 16384, 66560]),
    st.sampled_from([(1, 21), (1, 33), (2, 4), (3, 8), (5, 1)]),
    st.integers(5, 80),
    st.one_of(st.floats(0, 1), st.just(1)),
)
def test_tiled_scan_equals_the_row_scan_under_any_rule(halves, rng, bits, shape, n, density):
    probes, gallery = probes_and_gallery(rng, bits, shape, n, density)
    gallery[3, -bits // 16 :] = 0  # has no valid bit in its second half
    gallery[4, bits // 8 + 2 :] = 0  # has too few valid bits
    offset = rng.normal(0.1, 0.2, bits + 1)
    divisor = hamming.bit_counts(bits) / rng.random(bits + 1)
    scoring = hamming.Scoring(offset, divisor, least=50, floor=1e-5, halves=halves)
    longer_and_reversed = np.hstack([gallery, gallery[:, :7]])[::-1]
    for rows in (gallery, longer_and_reversed):
        assert_as_row_by_row(results_of(isa.core.hamming_tiled, probes, rows, scoring), probes, rows, scoring)


def test_tiled_scan_counts_the_longest_code_in_full():
    size = hamming.row_size(hamming.MAX_BITS)
    variants = np.full((1, size), 255, np.uint8)
    rows = variants.copy()
    rows[0, 1 : size // 2] = 0
    scores, _ = results_of(isa.core.hamming_tiled, [variants], rows, hamming.plain_scoring(hamming.MAX_BITS))
    assert scores.item() == 1 - 8 / hamming.MAX_BITS


@pytest.mark.parametrize(
    ("counts_quickly", "tiles_beat_slices", "n", "kernel"),
    [
        (True, True, 300, "hamming_tiled"),
        (True, True, 3, "hamming_rows"),
        (True, False, 300, "hamming_sliced"),
        (True, False, 100, "hamming_tiled"),
        (False, False, 300, "hamming_sliced"),
        (False, False, 100, "hamming_rows"),
    ],
)
def test_each_kind_of_tier_gets_its_kernel_and_the_same_results(
    monkeypatch, counts_quickly, tiles_beat_slices, n, kernel
):
    probes, gallery = probes_and_gallery(np.random.default_rng(0), 1024, (6, 5), n, 0.5)
    scoring = hamming.plain_scoring(1024)
    with monkeypatch.context() as patch:
        patch.setattr(isa.core, "COUNTS_QUICKLY", counts_quickly)
        patch.setattr(isa.core, "TILES_BEAT_SLICES", tiles_beat_slices)
        for other in {"hamming_rows", "hamming_sliced", "hamming_tiled"} - {kernel}:
            patch.delattr(isa.core, other)
        results = hamming.scan([hamming.Probe(variants) for variants in probes], gallery, scoring)
    assert_as_row_by_row(results, probes, gallery, scoring)


@pytest.mark.parametrize("scheme", ["fastiris", "open-iris"])
def test_where_tiles_are_quickest_they_serve_every_exact_scan(monkeypatch, scheme):
    rng = np.random.default_rng(0)
    shape = BIT_SCHEMES[scheme].shape
    templates = [fastiris.Template.from_bits(rng.random(shape) < 0.5, scheme=scheme) for _ in range(30)]
    rows = np.array([each.record for each in templates])
    gallery = fastiris.Gallery()
    gallery.add(map(str, range(30)), templates)

    def scans():
        table = fastiris.distances(templates[:2], templates)
        scores, _ = kernels.masked_hamming(rows[:5], rows)
        return gallery.search(templates[0]), table.tolist(), scores.tolist()

    expected = scans()
    monkeypatch.setattr(isa.core, "COUNTS_QUICKLY", True)
    monkeypatch.setattr(isa.core, "TILES_BEAT_SLICES", True)
    monkeypatch.delattr(isa.core, "hamming_rows")
    monkeypatch.delattr(isa.core, "hamming_sliced")
    assert scans() == expected
