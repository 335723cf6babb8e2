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


def test_each_step_adds_as_many_bits_from_every_line():
    sampler = sieve.Sampler(sieve.random_picks(5))
    everything = np.full((1, 2 * 5 * 64), 255, np.uint8)
    before = np.zeros(sampler.size, np.uint8)
    for steps in range(1, sieve.MOST_STEPS + 1):
        (sample,) = sampler(everything, steps)
        bits_by_line = np.unpackbits(sample).reshape(2, sieve.PARTS, 5, 64).sum((1, 3))
        assert np.all(bits_by_line == 512 * sieve.share_of_code(steps))
        assert np.array_equal(sample & before, before)
        before = sample


def packed(arrays):
    return np.hstack([np.packbits(each, axis=1, bitorder="little") for each in arrays])


def expected_marks(probe, rows, used_bits, least):
    probe_signs, row_signs = ((np.where(code, 1.0, -1) * mask)[:, :used_bits] for code, mask in (probe, rows))
    surplus = row_signs @ probe_signs.T
    valid = np.abs(row_signs) @ np.abs(probe_signs).T
    bits = (surplus >= least[valid.astype(int)]).astype(np.int64) << np.arange(len(probe_signs)) % 32
    return np.bitwise_or.reduce(bits, axis=1)


@given(
    seeds,
    st.sampled_from([128, 384, 2048, 4864]),
    st.sampled_from([1, 2, 21, 35]),
    st.integers(1, 700),
    st.lists(st.integers(1, 2), min_size=1, max_size=3),
)
def test_survivors_of_probes_with_their_own_lengths_and_limits(tier, rng, bits, variants, n, parts):
    probes = [random_bits(rng, variants, bits) for _ in parts]
    rows = random_bits(rng, n, bits)
    rows[0][0] = probes[0][0][0]  # every count at its greatest
    rows[1][0] = probes[0][1][0] = True
    prepared = []
    expected = []
    for i, (probe, own_parts) in enumerate(zip(probes, parts, strict=True)):
        least = ((2 + i / 4) * np.sqrt(np.arange(bits + 1))).astype(np.int32)
        prepared.append(sieve.prepare(packed(probe), own_parts * sieve.PART_STEPS, least))
        expected.append(expected_marks(probe, rows, bits * own_parts // 2, least))
    marks = np.transpose(expected)
    listed = [(probe, row, marks[row, probe]) for row, probe in np.argwhere(marks).tolist()]
    assert sieve.survivors(prepared, to_tiles(packed(rows)), n).tolist() == listed


@given(seeds, st.sampled_from([1, 21, 35]), st.sampled_from([1024, 8192]))
def test_scores_at_marks(tier, rng, variants, bits):
    probes = [hamming.pack_rows(*random_bits(rng, variants, bits)) for _ in range(2)]
    rows = hamming.pack_rows(*random_bits(rng, 9, bits))
    scoring = hamming.plain_scoring(bits, 100)
    pairs = np.empty(30, sieve.SURVIVOR)
    pairs["probe"] = rng.integers(2, size=30)
    pairs["row"] = np.sort(rng.integers(9, size=30))
    pairs["marks"] = rng.integers(1, 2 ** min(variants, 32), size=30)
    expected = []
    for probe, row, marks in pairs.tolist():
        is_marked = (marks >> np.arange(variants) % 32 & 1).astype(bool)
        scores, _ = hamming.scan([hamming.Probe(probes[probe][is_marked])], rows[row : row + 1], scoring)
        expected.append(scores.item())
    assert sieve.scores_at_marks(list(map(hamming.Probe, probes)), rows, scoring, pairs).tolist() == expected


@pytest.mark.parametrize("scheme", [*BIT_SCHEMES.values(), BitScheme(name="small", shape=(2, 256))], ids=str)
@pytest.mark.parametrize("steps", [2, 7, 11, 16])
def test_a_pair_at_the_very_limit_is_lost_less_than_once_in_10000(scheme, steps):
    """The exact chance, where the valid and the differing bits lie at random."""
    hypergeom = pytest.importorskip("scipy.stats").hypergeom
    scoring = scheme.scoring
    drawn = round(scoring.bits * sieve.share_of_code(steps))
    for limit in (0.02, 0.2, 0.3, 0.36, 0.42):
        least = sieve.least_surplus(scoring, limit, steps)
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
