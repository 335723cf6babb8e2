"""The sieve finds what the full scan finds, however weak the mates."""

import numpy as np
import pytest

import fastiris
from fastiris import BitScheme, Gallery, Template, platforms
from fastiris.codes.registry import BIT_SCHEMES
from fastiris.kernels import hamming
from fastiris.search.comparers import FullComparer
from fastiris.search.sample_length import cheapest_steps
from fastiris.search.sieve import SieveComparer

SCHEMES = [
    *BIT_SCHEMES.values(),
    BitScheme(name="odd", shape=(7, 301), max_shift=20, threshold=0.3),
    BitScheme(name="tiny", shape=(64,), max_shift=0, threshold=0.1),
]
MATES = 400


def among_strangers(scheme, probe, rng):
    """A gallery of strangers, and then of the probe's turned rows, with any share of them hidden and flipped."""
    variants, bits = scheme.prepare(probe.record).variants, scheme.scoring.bits
    code, mask = hamming.unpack_rows(variants[rng.integers(len(variants), size=MATES)], bits)
    code ^= rng.random(code.shape, np.float32) < scheme.threshold + rng.uniform(-0.1, 0.1, (MATES, 1))
    mask &= (np.arange(bits) + rng.integers(bits, size=(MATES, 1))) % bits < rng.uniform(0.1, 1.2, (MATES, 1)) * bits
    records = rng.integers(256, size=(300 + MATES, scheme.record_size), dtype=np.uint8)
    records[:300, bits // 8 : bits // 4] = 255
    records[300:, : bits // 4] = hamming.pack_rows(code, mask)
    gallery = Gallery(scheme=scheme)
    gallery.add(map(str, range(len(records))), [Template(scheme, record) for record in records])
    return gallery


@pytest.mark.parametrize("scheme", SCHEMES, ids=str)
def test_weak_and_hidden_mates_of_every_scheme(scheme, scale):
    rng = np.random.default_rng(0)
    probe = Template.from_bits(rng.random(scheme.shape) < 0.5, rng.random(scheme.shape) < 0.9, scheme)
    gallery = among_strangers(scheme, probe, rng)
    gallery.remove(["3", "310"])
    everyone = gallery.search(probe, len(gallery))
    for limit in (scheme.threshold - 0.05, scheme.threshold, scheme.threshold + 0.03, 0.49):
        expected = [each for each in everyone if each.distance <= limit]
        assert len(expected) > 20 and gallery.matches(probe, threshold=limit) == expected


def test_a_mask_that_hides_just_the_sampled_bits(strangers, captures):
    scheme, (enrolled, probe, _) = captures[0][0].scheme, captures[0]
    record, single_bits = enrolled.record.copy(), hamming.pack_rows(*[np.eye(scheme.bits, dtype=bool)] * 2)
    record[1024:] &= ~np.packbits(scheme.sampler(single_bits).any(1), bitorder="little")
    assert not scheme.sampler(record[None])[0, 256:].any()
    gallery = Gallery()
    gallery.add([*map(str, range(1000)), "a"], [*strangers[:1000], Template(scheme, record)])
    assert [each.id for each in gallery.matches(probe, threshold=0.3)] == ["a"]


def test_the_laxer_the_limit_the_more_is_compared():
    scoring = BIT_SCHEMES["fastiris"].scoring
    *steps, laxest = (
        cheapest_steps(scoring, limit, rotations=21, valid_share=0.65, probes=64)
        for limit in (0.2, 0.3, 0.33, 0.36, 0.47)
    )
    assert steps == sorted(set(steps))
    assert laxest is None


@pytest.mark.parametrize("limit", [0.2, 0.27, 0.3, 0.45])
def test_the_sieve_passes_over_removed_rows(strangers, captures, limit):
    gallery = Gallery()
    probe = captures[0][1]
    gallery.add([*["gone"] * 300, *map(str, range(700)), "a"], [*strangers[:1000], probe])
    gallery.remove("gone")
    scanner = gallery._scanner()
    sieved, full = (scanner.top_hits(each, [probe], 10, limit)[0] for each in (SieveComparer, FullComparer))
    assert np.array_equal(sieved, full)
    assert sieved.slots[0] == 1000


@pytest.mark.parametrize("limit", [0.28, 0.34], ids=["few survive", "most survive"])
def test_a_survivor_that_is_damaged_is_reported(tmp_path, strangers, captures, limit):
    """Its damage would hide the match."""
    enrolled, probe, _ = captures[0]
    with Gallery(tmp_path) as gallery:
        gallery.add([*map(str, range(1000)), "a"], [*strangers[:1000], enrolled])
    for path in tmp_path.glob("rows-*"):
        path.write_bytes(path.read_bytes().replace(enrolled.record.tobytes(), strangers[0].record.tobytes()))
    with Gallery(tmp_path) as gallery, pytest.raises(fastiris.GalleryError, match="row 1000"):
        gallery.matches(probe, threshold=limit)


def test_a_cold_gallery_asks_the_disk_for_just_its_survivors(tmp_path, monkeypatch, strangers, captures):
    enrolled, probe, _ = captures[0]
    asked = []
    read_soon = platforms.read_soon

    def note(descriptor, offset, size):
        read_soon(descriptor, offset, size)
        asked.append(platforms.read_at(descriptor, size, offset))

    with Gallery(tmp_path) as gallery:
        gallery.add(map(str, range(1020)), [*strangers[:1000], *[enrolled] * 20])
        monkeypatch.setattr(platforms, "read_soon", note)
        monkeypatch.setattr(platforms, "is_cached", lambda *_: False)
        assert len(gallery.matches(probe, threshold=0.25)) == 20
    codes = [each for each in asked if len(each) == enrolled.scheme.record_size]
    assert codes.count(enrolled.record.tobytes()) >= 20
    assert len(set(codes)) < 100


def test_probes_that_need_different_shares_go_together(strangers, captures):
    gallery, probes = Gallery(), []
    gallery.add([*map(str, range(1000)), "a"], [*strangers[:1000], captures[0][0]])
    for angles in (128, 64, 20):
        code, mask = captures[0][0].to_bits()
        mask[angles:] = False
        probes.append(Template.from_bits(code, mask, "fastiris"))
    for limit in (0.25, 0.32):
        expected = [[fastiris.Candidate("a", fastiris.compare(each, captures[0][0]).distance)] for each in probes]
        assert gallery.matches_many(probes, threshold=limit) == expected
