import numpy as np
import pytest
from generators import seeds
from hypothesis import given
from hypothesis import strategies as st

from fastiris.kernels import hamming, planes
from fastiris.kernels.short import ShortProbe, short_scores

pytestmark = pytest.mark.usefixtures("tier")


@given(seeds, st.integers(8, 1100))
def test_rotations(rng, bits):
    (code, mask), shifts = rng.random((2, bits)) < 0.5, np.array([0, 8, -16, *rng.integers(-2000, 2000, 4)], np.int64)
    expected = [hamming.pack_rows(np.roll(code, s), np.roll(mask, s)) for s in shifts]
    assert np.array_equal(hamming.rotations(hamming.pack_rows(code, mask), bits, shifts), expected)


@given(seeds, st.booleans(), st.sampled_from([5, 300]))
def test_scoring_rules(rng, by_halves, n):
    code, mask = rng.random((n + 8, 2048)) < 0.5, rng.random((n + 8, 2048)) < rng.random((n + 8, 1))
    mask[9, 1024:] = mask[10, :1024] = False
    offset, divisor = rng.normal(0.1, 0.2, 2049), hamming.bit_counts(2048) / rng.random(2049)
    valid = (mask[8:, None] & mask[:8]).reshape(n, 8, 2, -1)
    d, v = ((code[8:, None] ^ code[:8]).reshape(valid.shape) & valid).sum(3), valid.sum(3)

    def score(d, v):
        return np.maximum(offset[v] + d / divisor[v], 1e-4 * d)

    expected = score(d.sum(2), v.sum(2))
    if by_halves:
        expected = (expected + np.where(v[..., 1] > 0, (score(d, v) * v).sum(2) / np.maximum(v.sum(2), 1), 0.4)) / 2
    rows, scoring = (
        hamming.pack_rows(code, mask),
        hamming.Scoring(offset, divisor, 50, 1e-4, 0.4 if by_halves else None),
    )
    scores = hamming.scan([hamming.Probe(rows[:8])], np.hstack([rows, rows])[8:], scoring, planned=True)[0][0]
    np.testing.assert_allclose(scores, np.minimum(np.where(v.sum(2) < 50, 1, expected).min(1), 1), atol=1e-12)
    assert scores.tolist() == [
        hamming.scan([hamming.Probe(rows[:8])], row[None], scoring)[0].item() for row in rows[8:]
    ]


@given(seeds, st.integers(1, 16), st.integers(1, 150))
def test_short_scores(rng, v, n):
    code, mask, rows = rng.random((v, 512)) < 0.5, rng.random((v, 512)) < 0.8, rng.random((n, 512)) < 0.5
    mask[0], rows[0] = True, ~code[0]
    ours = short_scores([ShortProbe(hamming.pack_rows(code, mask))], np.packbits(rows, 1, bitorder="little"))[0]
    surplus = (np.where(rows[:, None] == code, 1, -1) * mask).sum(2).max(1)
    assert np.array_equal(ours, 0.5 - surplus / 1024)


@given(seeds, st.sampled_from([8, 16, 24]), st.integers(1, 40))
def test_planes(rng, rows, columns):
    arrays, weights = rng.random((4, rows, columns, 2)) < 0.6, rng.random((rows, columns, 2))
    expected = np.packbits(arrays.reshape(2, 2 * rows, -1).swapaxes(1, 2), 2, bitorder="little")
    assert np.array_equal(planes.pack_planes(list(arrays), 2), expected)
    for shift, counts in zip((0, 3, -50), planes.weighted_counts(*arrays, weights, np.array([0, 3, -50])), strict=True):
        valid = np.roll(arrays[1], shift, 1) & arrays[3]
        differing = (np.roll(arrays[0], shift, 1) ^ arrays[2]) & valid
        np.testing.assert_allclose(counts, (np.array([differing, valid]) * weights).sum((1, 3)))
