"""What each release stored opens whole and still matches. write_0_1.py and write_0_2.py say what the archives hold."""

import json
import zlib

import numpy as np
import pytest
from golden.archives import copy_of, templates_in, unpacked

import fastiris
from fastiris import Gallery, Model, Strip, Template, synthetic

OWN_CODE = ["fastiris", "removed", "fitted", "bare", "strict"]
FROM_IMAGES = [*OWN_CODE, "ma", "open-iris"]
KINDS = [*FROM_IMAGES, "osiris", "usit", "masek", "mine"]
IDENTITIES = {"007": 1, "Zoë": 2, "ada, b": 3}
ROUNDING = 0.002  # the share of bits whose response is so near a limit that another instruction set flips them


@pytest.fixture
def release():
    """The archive of 0.1, which alone has strips, images and a model."""
    return unpacked("0.1")


def for_stored(kinds):
    """Run a test on each release's gallery of each kind."""
    names = [f"{version}/{kind}" for version in ("0.1", "0.2") for kind in kinds]
    names = [name for name in names if name != "0.2/fitted"]
    return pytest.mark.parametrize("stored", names, indirect=True)


@pytest.fixture
def stored(request):
    return Stored(*request.param.split("/"))


class Stored:
    """One gallery of an archive, some templates of it, and what the release said of them."""

    def __init__(self, version, kind):
        self.version = version
        self.kind = kind
        self.folder = unpacked(version) / kind
        self.facts = json.loads((self.folder / "expected.json").read_text())
        with np.load(self.folder / "expected.npz") as arrays:
            self.arrays = dict(arrays)
        self.enrolled = templates_in(self.folder, "enrolled")
        self.probes = templates_in(self.folder, "probe")
        self.removed = templates_in(self.folder, "removed")

    def copy_of_gallery(self, tmp_path):
        return copy_of(self.folder / "gallery", tmp_path)


@pytest.mark.parametrize("identity", [1, 2])
def test_a_strip_gives_the_same_records(release, tier, identity):
    with np.load(release / f"strip-{identity}.npz") as stored:
        strip = Strip(stored["pixels"], stored["mask"])
        for scheme in ("fastiris", "open-iris"):
            changed = np.unpackbits(fastiris.encode(strip, scheme=scheme).record ^ stored[scheme])
            assert changed.mean() <= ROUNDING, scheme
        template = fastiris.encode(strip, scheme="ma")
        assert np.abs(template.record.view("<i2") - stored["ma"].view("<i2")).mean() < 1  # of 2,048
        assert np.abs(template.histograms.astype(int) - stored["histograms"]).mean() < 0.1
        assert template.dimensions == pytest.approx(tuple(stored["dimensions"]), abs=2e-3)


@pytest.mark.parametrize("identity", [1, 2])
def test_generated_eyes_are_the_same(release, identity):
    stored = fastiris.read_image(release / f"eye-{identity}.png")
    assert np.abs(synthetic.eye(identity).image.astype(int) - stored).mean() < 0.1


@for_stored([kind for kind in KINDS if kind != "ma"])
def test_bits_and_short_codes_keep_their_layout(stored):
    first = stored.enrolled[0]
    assert np.array_equal(first.scheme.shorten(stored.arrays["records"]), stored.arrays["short"])
    code, mask = first.to_bits()
    assert np.array_equal(np.packbits(code), stored.arrays["code"])
    assert np.array_equal(np.packbits(mask), stored.arrays["mask"])
    assert np.array_equal(Template.from_bits(code, mask, first.scheme).record, stored.arrays["records"][0])


@for_stored(KINDS)
def test_template_bytes_open_whole(stored):
    first, facts = stored.enrolled[0], stored.facts
    assert np.array_equal([each.record for each in stored.enrolled], stored.arrays["records"])
    assert [first.scheme.name, first.scheme.version] == facts["scheme"]
    assert (first.category, first.quality, first.side) == (facts["category"], facts["quality"], None)
    assert first.dimensions == (facts["dimensions"] and tuple(facts["dimensions"]))
    assert Template.from_bytes(first.to_bytes()) == first
    result = fastiris.compare(first, stored.probes[0])
    assert result.is_match and result.threshold <= facts["threshold"] + 1e-12
    assert result.rotation_deg == pytest.approx(facts["rotation_deg"], abs=1.5 if stored.kind in OWN_CODE else 0)
    assert not fastiris.compare(first, stored.probes[1]).is_match


@for_stored(KINDS)
def test_scores_stay(stored, tier):
    """The distance of 0.1 is the first look at our own code. test_scores.py pins the final distances of 0.2."""
    scheme = stored.enrolled[0].scheme
    first_look, _ = scheme.scan([scheme.prepare(each.record) for each in stored.probes], stored.arrays["records"])
    if stored.version == "0.1" or stored.kind not in OWN_CODE:
        assert first_look == pytest.approx(stored.arrays["distances"], abs=1e-12)
    if stored.kind not in OWN_CODE:
        assert fastiris.distances(stored.probes, stored.enrolled) == pytest.approx(first_look, abs=1e-12)


@for_stored(KINDS)
def test_a_gallery_opens_whole(stored, tier, tmp_path):
    shown, distances = stored.facts["shown"], fastiris.distances(stored.probes, stored.enrolled)
    with Gallery(stored.copy_of_gallery(tmp_path)) as gallery:
        gallery.check()
        assert (gallery.ids(), len(gallery)) == (stored.facts["ids"], stored.facts["rows"])
        assert gallery.scheme.threshold <= stored.facts["threshold"]
        for probe, id, row in zip(stored.probes, shown, distances, strict=True):
            found = {each.id: each.distance for each in gallery.search(probe, k=len(gallery))}
            assert [found[each] for each in shown] == pytest.approx(row, abs=1e-12)
            assert gallery.identify(probe).id == gallery.identify(probe, budget=0.01).id == id
            assert gallery.shortlist(probe, k=1) == [id]
        assert [gallery.identify(each) for each in stored.removed] == [None] * len(stored.removed)


@for_stored(["removed", "fitted", "mine"])
def test_a_gallery_takes_changes(stored, tmp_path):
    path, (gone, *kept) = stored.copy_of_gallery(tmp_path), stored.facts["shown"]
    with Gallery(path) as gallery:
        assert gallery.remove(gone) == 1
        gallery.add("new", stored.enrolled[0])
    with Gallery(path) as gallery:
        gallery.check()
        assert gallery.ids() == sorted({*stored.facts["ids"], "new"} - {gone})
        assert [gallery.identify(probe).id for probe in stored.probes] == ["new", *kept]


@for_stored(FROM_IMAGES)
def test_new_images_match_stored_eyes(release, stored, tmp_path):
    with Gallery(stored.copy_of_gallery(tmp_path)) as gallery:
        again = gallery.extract(release / "eye-1.png")
        assert fastiris.compare(again, stored.enrolled[0]).distance < stored.arrays["distances"][0, 0] + 0.03
        for id in stored.facts["shown"]:
            assert gallery.identify(gallery.extract(synthetic.eye(IDENTITIES[id], 1).image)).id == id
        assert gallery.identify(gallery.extract(synthetic.eye(4).image)) is None


def test_a_model_opens_whole(release, tmp_path):
    model = Model.load(release / "model.npz")
    with np.load(release / "model.npz") as arrays:
        assert all(np.array_equal(getattr(model, name), arrays[name]) for name in arrays if name != "format")
    with Gallery(Stored("0.1", "fitted").copy_of_gallery(tmp_path), model=model) as gallery:
        assert np.array_equal(gallery.model.textons, model.textons)


@pytest.mark.parametrize(
    ("name", "checksum"),
    [
        ("textons", 0x273D2B43),
        ("mean", 0x9DFF22F9),
        ("whitening", 0xCABF341F),
        ("ma_mean", 0x2679DFB0),
        ("ma_projection", 0x9807C1C0),
    ],
)
def test_the_shipped_arrays_that_stored_templates_depend_on(name, checksum):
    assert zlib.crc32(getattr(Gallery().model, name).tobytes()) == checksum
