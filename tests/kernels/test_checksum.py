import numpy as np
import pytest
from generators import seeds
from hypothesis import given
from hypothesis import strategies as st

from fastiris.kernels import checksum

pytestmark = pytest.mark.usefixtures("tier")


@given(seeds, st.integers(1, 200))
def test_checksums_and_gather(rng, words):
    rows = rng.integers(0, 256, (5, 4 * words), np.uint8)
    keys = [(i**3 * 0x9E3779B97F4A7C15 % 2**64) >> 32 | 1 for i in range(1, words + 1)]
    expected = [sum(a * b for a, b in zip(row, keys, strict=True)) % 2**64 for row in rows.view("<u4").tolist()]
    assert checksum.checksums(rows).tolist() == expected
    chosen = rng.integers(5, size=rng.integers(12))
    assert checksum.checksums(rows, chosen).tolist() == [expected[i] for i in chosen]
    out = np.empty_like(rows[chosen])
    checksum.gather(rows, chosen, out)
    assert np.array_equal(out, rows[chosen])


@pytest.mark.parametrize(("count", "width"), [(0, 32), (1, 8), (64, 96), (150, 512)])
def test_tiles_hold_the_same_rows_and_checksums(tier, count, width):
    rows = np.random.default_rng(count).integers(256, size=(count, width), dtype=np.uint8)
    whole = np.pad(rows, ((0, -count % 128), (0, 0)))
    tiles = checksum.to_tiles(rows)
    bits = np.unpackbits(whole, axis=1, bitorder="little").reshape(-1, 8, 16, 8 * width).transpose(0, 3, 2, 1)
    assert np.array_equal(tiles, np.packbits(bits, axis=3, bitorder="little").reshape(-1, 128 * width))
    assert np.array_equal(checksum.from_tiles(tiles), whole)
    assert np.array_equal(checksum.tile_checksums(tiles), checksum.checksums(whole))
