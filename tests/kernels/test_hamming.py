import numpy as np
import pytest
import twins
from generators import seeds
from hypothesis import given
from hypothesis import strategies as st

from fastiris import kernels
from fastiris.kernels import hamming

pytestmark = pytest.mark.usefixtures("tier")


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
