import numpy as np
import pytest
from generators import seeds
from hypothesis import given
from hypothesis import strategies as st

from fastiris import BitScheme
from fastiris.codes.registry import BIT_SCHEMES
from fastiris.kernels import hamming, sieve
from fastiris.kernels.checksum import to_tiles


def random_bits(rng, rows, bits):
    """Codes, and masks of every density."""
    return rng.random((rows, bits)) < 0.5, rng.random((rows, bits)) < 1.2 * rng.random((rows, 1))


@given(seeds, st.integers(1, 20))
def test_a_sample_takes_the_picked_bits(tier, rng, lines):
    picks, arrays = sieve.random_picks(lines), random_bits(rng, 3, 512 * lines)
    at = (512 * np.arange(lines)[:, None] + 64 * picks.astype(int) + np.arange(64)).ravel()
    assert len(set(at.tolist())) == 128 * lines
    expected = np.hstack([np.packbits(each[:, at], axis=1, bitorder="little") for each in arrays])
    assert np.array_equal(sieve.Sampler(picks)(np.hstack([hamming.pack_rows(*arrays)] * 2)), expected)


@given(
    seeds,
    st.sampled_from([128, 384, 2048, 4864]),
    st.sampled_from([1, 2, 21, 35]),
    st.integers(1, 700),
    st.integers(1, 2),
)
def test_marks(tier, rng, bits, variants, n, parts):
    def packed(arrays):
        return np.hstack([np.packbits(each, axis=1, bitorder="little") for each in arrays])

    def signs(code, mask):
        return (np.where(code, 1.0, -1) * mask)[:, : bits * parts // 2]

    probes, rows = [random_bits(rng, variants, bits) for _ in range(2)], random_bits(rng, n, bits)
    rows[0][0], rows[1][0], probes[0][1][0] = probes[0][0][0], True, True  # every count at its greatest
    least = (2 * np.sqrt(np.arange(bits + 1))).astype(np.int32)
    marks = sieve.mark([sieve.plan(packed(each), parts) for each in probes], to_tiles(packed(rows)), n, least)
    for probe, found in zip(probes, marks, strict=True):
        surplus, valid = signs(*rows) @ signs(*probe).T, np.abs(signs(*rows)) @ np.abs(signs(*probe)).T
        expected = (surplus >= least[valid.astype(int)]).astype(np.int64) << np.arange(variants) % 32
        assert np.array_equal(found, np.bitwise_or.reduce(expected, axis=1))


@given(seeds, st.sampled_from([1, 21, 35]))
def test_confirm(tier, rng, variants):
    probe, rows = (hamming.pack_rows(*random_bits(rng, n, 1024)) for n in (variants, 50))
    scoring, marks = hamming.plain_scoring(1024, 100), np.bitwise_and(*rng.integers(2**32, size=(2, 50), dtype="u4"))
    scores = hamming.scan([hamming.Probe(each[None]) for each in probe], rows, scoring)[0]
    is_marked = marks >> (np.arange(variants) % 32)[:, None] & 1
    expected = marks * (is_marked & (scores <= 0.48)).any(0)
    sieve.confirm(hamming.Probe(probe), rows, scoring, 0.48, marks)
    assert np.array_equal(marks, expected)


@pytest.mark.parametrize("scheme", [*BIT_SCHEMES.values(), BitScheme(name="small", shape=(2, 256))], ids=str)
@pytest.mark.parametrize("parts", [1, 2])
def test_a_pair_at_the_very_limit_is_lost_less_than_once_in_10000(scheme, parts):
    """The exact chance, where the valid and the differing bits lie at random."""
    hypergeom = pytest.importorskip("scipy.stats").hypergeom
    scoring, drawn = scheme.scoring, scheme.scoring.bits * parts // 8
    for limit in (0.02, 0.2, 0.3, 0.36, 0.42):
        least = sieve.least_surplus(scoring, limit, parts)
        for valid in np.geomspace(scoring.least, scoring.bits, 5).astype(int):
            differing = int(scoring.most_differing(limit)[valid] * valid)
            if differing >= 0:
                sampled = np.arange(1, min(valid, drawn) + 1)
                chances = np.exp(hypergeom.logpmf(sampled, scoring.bits, valid, drawn))
                sampled, chances = sampled[chances > 1e-10], chances[chances > 1e-10]
                lost = hypergeom.sf((sampled - least[sampled]) // 2, valid, differing, sampled)
                assert chances @ lost < 1e-4, (limit, valid)


def test_the_stored_samples_never_change():
    row = (np.arange(4096) ** 2 // 7).astype(np.uint8)[None]
    sums = {name: int(each.sampler(row)[0] @ np.arange(each.sampler.size)) for name, each in BIT_SCHEMES.items()}
    assert sums == {"fastiris": 14954547, "open-iris": 62079373, "osiris": 555067, "usit": 24953702, "masek": 22483437}
