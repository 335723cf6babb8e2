"""What the score of our own code promises."""

from contextlib import suppress

import numpy as np
import pytest
from scipy import ndimage

import fastiris
from benchmarks import artefacts
from fastiris import NoIrisError, Strip, compare, distances, encode, extract, synthetic
from fastiris.codes.schemes.fastiris import FASTIRIS


@pytest.fixture(scope="module")
def eyes():
    return [synthetic.eye(identity) for identity in range(30)]


@pytest.mark.parametrize("scheme", ["fastiris", "open-iris", "ma"])
@pytest.mark.parametrize("artefact", [artefacts.blur, artefacts.motion, artefacts.stripes, artefacts.glare])
def test_strangers_who_share_an_artefact_stay_strangers(eyes, artefact, scheme):
    templates = []
    for eye in eyes:
        with suppress(NoIrisError):
            templates.append(extract(artefact(eye.image, eye), scheme=scheme))
    accepted = [distances([one], templates[:i]).min() <= one.scheme.threshold for i, one in enumerate(templates) if i]
    assert not any(accepted)
    assert len(templates) >= 24 or (scheme != "fastiris" and artefact is not artefacts.stripes)


def test_a_printed_lens_matches_its_wearer_only(eyes):
    worn = [extract(artefacts.printed_lens(eye.image, eye)) for eye in eyes]
    assert np.triu(distances(worn, worn) <= FASTIRIS.threshold, 1).sum() <= 2
    later = [synthetic.eye(identity, 1) for identity in range(8)]
    assert all(
        compare(worn[i], extract(artefacts.printed_lens(eye.image, eye))).is_match for i, eye in enumerate(later)
    )


def test_the_first_look_is_a_bound(captures, strangers):
    flat = [template for each in captures for template in each] + strangers[:300]
    first, _ = FASTIRIS.scan([FASTIRIS.prepare(each.record) for each in flat], np.array([each.record for each in flat]))
    final = distances(flat, flat)
    assert np.array_equal(final, final.T) and (final < first).any()
    assert all(first[final <= limit].max() <= FASTIRIS.first_look_limit(limit) for limit in np.arange(0, 0.5, 0.002))


def test_rotation_is_good_to_half_a_degree():
    for identity, angle in enumerate(np.linspace(-20, 20, 12)):
        a, b = (extract(synthetic.eye(identity, i, rotation_deg=i * angle).image) for i in (0, 1))
        assert compare(a, b).rotation_deg == pytest.approx(angle, abs=0.5) == -compare(b, a).rotation_deg


def test_a_distance_does_not_depend_on_the_model(eyes):
    model = fastiris.fit([eye.image for eye in eyes[:6]], learn_textons=True)
    pair = [eyes[0].image, synthetic.eye(0, 1, noise=9).image]
    assert compare(*(extract(each, model=model) for each in pair)) == compare(*map(extract, pair))


def test_a_code_too_poor_ever_to_match_is_refused():
    smooth = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(80, 512)), (40, 6), mode="wrap")
    pixels = np.uint8(128 + 12 * smooth / smooth.std())
    with pytest.raises(NoIrisError, match="too little detail") as caught:
        encode(Strip(pixels, np.broadcast_to(np.arange(512) >= 256, pixels.shape)))
    assert caught.value.reason == "blurred"
