"""A threshold belongs to the caller and the gallery, never to a template that arrives."""

import pickle
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest

from fastiris import BitScheme, Gallery, InputError, Template, compare, extract, synthetic
from fastiris.compat.open_iris import SimpleHammingDistanceMatcher


def sent(template, **settings):
    return Template.from_bytes(template.with_scheme(replace(template.scheme, **settings)).to_bytes())


@pytest.mark.parametrize("settings", [{"threshold": 0.49}, {"threshold": 0.6, "chance": 0.7}, {"chance": 0.333}])
def test_arriving_templates_cannot_loosen_it(captures, settings):
    ada, stranger = captures[0][0], captures[1][0]
    for pair in ((sent(stranger, **settings), ada), (sent(ada, **settings), sent(stranger, **settings))):
        for fmr in (1e-3, 1e-6, 1e-9):
            assert compare(*pair, fmr=fmr).threshold == compare(ada, stranger, fmr=fmr).threshold


@pytest.mark.parametrize("scheme", ["fastiris", "ma"])
def test_the_first_template_does_not_loosen_a_gallery(scheme):
    ada, stranger = (extract(synthetic.eye(i).image, scheme=scheme) for i in (0, 1))
    lax, gallery = replace(ada.scheme, threshold=0.499), Gallery()
    gallery.add("ada", ada.with_scheme(lax))
    assert gallery.scheme.threshold == ada.scheme.threshold and gallery.identify(stranger.with_scheme(lax)) is None


def test_the_stricter_holds_in_either_order_and_through_a_pickle(captures, tmp_path):
    ada, later, _ = captures[0]
    strict = replace(ada.scheme, threshold=0.001)
    assert compare(ada, later.with_scheme(strict)).threshold == compare(sent(later, threshold=0.001), ada).threshold
    assert compare(ada, later.with_scheme(strict)).threshold == pytest.approx(0.001)
    Gallery(tmp_path).add("ada", ada)
    assert Gallery(tmp_path).identify(later).id == "ada"
    assert pickle.loads(pickle.dumps(Gallery(tmp_path, scheme=strict))).identify(later) is None


def test_a_gallery_without_a_threshold_does_not_take_the_probes():
    scheme, gallery = BitScheme(name="mine", shape=(8, 256)), Gallery()
    ada, stranger = (Template.from_bits(np.random.default_rng(i).random((8, 256)) < 0.5, None, scheme) for i in (0, 1))
    gallery.add("ada", ada)
    with pytest.raises(InputError, match="no threshold"):
        gallery.identify(sent(stranger, threshold=0.499))


@pytest.mark.parametrize("valid", [(1, 1), (0.5, 0.9), (0.9, 0.5), (0.3, 0.3), (0.3, 1)])
def test_open_iris_accepts_no_pair_that_upstream_rejects(valid):
    rng, accepted = np.random.default_rng(0), []
    code, flips, shown = rng.random((3, 2, 16, 256, 2))
    mask = shown < np.repeat(valid, 128)[:, None]
    for share in np.arange(0.28, 0.4, 0.003):
        pair = code < 0.5, (code < 0.5) ^ (flips < share)
        theirs = SimpleHammingDistanceMatcher(normalise=True).run(
            *(SimpleNamespace(iris_codes=list(each), mask_codes=list(mask)) for each in pair)
        )
        if compare(*(Template.from_bits(each, mask, "open-iris") for each in pair)).is_match:
            accepted.append(theirs)
    assert 0.32 < max(accepted) <= 0.35


@dataclass(frozen=True, kw_only=True)
class Preset(BitScheme):
    name: str = "mine"
    shape: tuple = (8, 256)
    threshold: float = 0.3

    def vendor(self):
        return "us"


class Rescored(BitScheme):
    def rotation_deg(self, index):
        return 0.0


def test_a_subclass_is_stored_by_its_parameters_or_refused_before_anything_is(tmp_path):
    code = np.random.default_rng(0).random((8, 256)) < 0.5
    template = Template.from_bits(code, scheme=Preset())
    Gallery(tmp_path / "a", scheme=Preset()).add("ada", template)
    assert Gallery(tmp_path / "a").identify(template).id == "ada"
    assert compare(Template.from_bytes(template.to_bytes()), template).is_match
    with pytest.raises(InputError, match="cannot be stored"):
        Gallery(tmp_path / "b").add("ada", Template.from_bits(code, scheme=Rescored(name="mine", shape=(8, 256))))
    assert not (tmp_path / "b").exists()
