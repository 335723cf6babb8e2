import pickle

import numpy as np
import pytest

import fastiris
from fastiris import BitScheme, InputError, Template, compare, extract, synthetic


def test_mates_match_and_strangers_do_not(captures):
    flat = [template for each in captures for template in each]
    table, same = fastiris.distances(flat, flat), np.arange(30)[:, None] // 3 == np.arange(30) // 3
    assert np.array_equal(table <= flat[0].scheme.threshold_at(), same)
    assert not table.diagonal().any() and np.array_equal(table, table.T)
    assert table[4, 17] == compare(flat[4], flat[17]).distance
    assert flat[0].record.nbytes <= 2048


def test_thresholds_follow_the_rate(captures, strangers):
    a, b = captures[0][0], captures[1][0]
    assert compare(a, b, fmr=1e-9).threshold < compare(a, b).threshold < compare(a, b, fmr=1e-3).threshold
    assert compare(a, b, threshold=0.6).is_match
    assert (fastiris.distances(strangers[:100], strangers[100:]) <= a.scheme.threshold_at(1e-3)).mean() <= 2e-3
    for bad in ({"fmr": 0}, {"fmr": float("nan")}, {"threshold": 1}, {"threshold": -0.1}):
        with pytest.raises(InputError):
            compare(a, b, **bad)


@pytest.mark.parametrize("scheme", ["fastiris", "open-iris", "usit", "masek", "osiris"])
@pytest.mark.parametrize("valid", [0, 0.02])
def test_a_tiny_overlap_never_matches(scheme, valid):
    rng, shape = np.random.default_rng(0), fastiris.codes.registry.bit_scheme(scheme).shape
    code = rng.random(shape) < 0.5
    whole, tiny = Template.from_bits(code, scheme=scheme), Template.from_bits(code, rng.random(shape) < valid, scheme)
    assert compare(whole, whole).distance == 0
    assert compare(whole, tiny).distance == 1 and not compare(tiny, whole, threshold=0.9).is_match


@pytest.mark.parametrize("scheme", ["ma", "open-iris"])
def test_other_schemes(scheme, captures):
    a, b, c = (
        extract(synthetic.eye(*which, rotation_deg=which[1] * 6).image, scheme=scheme)
        for which in ((1, 0), (1, 1), (2, 0))
    )
    assert compare(a, b).is_match and not compare(a, c).is_match
    assert abs(compare(a, b).rotation_deg) == pytest.approx(6, abs=1.5)
    with fastiris.Gallery(scheme=scheme) as gallery:
        gallery.add(["a", "c"], [a, c])
        assert gallery.identify(gallery.extract(synthetic.eye(1, 2).image), budget=0.5).id == "a"
    with pytest.raises(fastiris.IncompatibleError, match=f"fastiris.*{scheme}"):
        compare(a, captures[0][0])


def test_a_scheme_of_ones_own():
    rng = np.random.default_rng(0)
    scheme = BitScheme(name="mine", shape=(5, 126, 3), angular_axis=1, rotation_step=2, max_shift=4)
    codes = rng.random((60, *scheme.shape)) < 0.5
    templates = [Template.from_bits(code, scheme=scheme) for code in codes]
    turned = Template.from_bits(np.roll(codes[0], 6, 1), scheme=scheme)
    assert np.array_equal(templates[0].to_bits()[0], codes[0])
    with pytest.raises(InputError, match="threshold"):
        compare(templates[0], turned)
    calibrated = fastiris.calibrate(templates, list(map(str, range(60))))
    result = compare(templates[0].with_scheme(calibrated), turned)
    assert (result.distance, result.is_match, result.rotation_deg) == (0, True, 6 * 360 / 126)
    gallery = fastiris.Gallery(scheme=calibrated)
    gallery.add("a", turned)
    assert gallery.identify(templates[0]).id == "a"
    assert 0.4 < calibrated.threshold < fastiris.distances(templates[:30], templates[30:]).min()
    for bad in (codes[0].T, codes[0] * 7):
        with pytest.raises(InputError):
            Template.from_bits(bad, scheme=scheme)


def test_templates_and_models_travel(captures):
    template, model = captures[0][0], fastiris.Gallery().model
    data = template.to_bytes()
    assert Template.from_bytes(data) == template == pickle.loads(pickle.dumps(template))
    assert compare(Template.from_bytes(data), template).distance == 0
    assert fastiris.Model.from_bytes(model.to_bytes()).to_bytes() == pickle.loads(pickle.dumps(model)).to_bytes()
    for spoiled in (data[:-9], data[:400] + bytes([data[400] ^ 1]) + data[401:], b""):
        for kind in (Template, fastiris.Model):
            with pytest.raises(InputError):
                kind.from_bytes(spoiled)
