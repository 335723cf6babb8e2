"""People who were enrolled through a turned camera, as it captured them, go on matching."""

from dataclasses import replace

import numpy as np
import pytest

from fastiris import (
    Gallery,
    IncompatibleError,
    InputError,
    Template,
    compare,
    encode,
    extract,
    normalize,
    segment,
    synthetic,
)

PEOPLE = range(4)


def frame(identity, capture, quarter_turns):
    return np.rot90(synthetic.eye(identity, capture, shape=(400, 400)).image, quarter_turns)


def as_0_2_stored(image):
    return encode(normalize(image, replace(segment(image), tilt_deg=0)))


@pytest.fixture(scope="module", params=[1, 2], ids=["on its side", "upside down"])
def quarter_turns(request):
    return request.param


@pytest.fixture(scope="module")
def probes(quarter_turns):
    return [extract(frame(identity, 1, quarter_turns)) for identity in PEOPLE]


@pytest.fixture(scope="module")
def gallery(quarter_turns):
    """Person 0 came upright, 1 and 2 through the turned camera, and 3 is a stranger."""
    stored = [as_0_2_stored(frame(identity, 0, quarter_turns)) for identity in (1, 2)]
    gallery = Gallery()
    gallery.add(["0", "1", "2"], [extract(frame(0, 0, 0)), *stored])
    return gallery


def test_every_search_finds_them_either_way_up(gallery, probes):
    batch = [*probes, extract(frame(0, 2, 0))]
    assert [found and found.id for found in gallery.identify_many(batch)] == ["0", "1", "2", None, "0"]
    assert [[found.id for found in gallery.matches(probe)] for probe in probes] == [["0"], ["1"], ["2"], []]
    assert [gallery.search(probe, 2)[0].id for probe in probes[:3]] == ["0", "1", "2"]


def test_a_claim_holds_for_its_owner_alone(gallery, probes):
    for id in gallery.ids():
        expected = [str(identity) == id for identity in PEOPLE]
        assert [gallery.verify(id, probe).is_match for probe in probes] == expected
        assert [compare(gallery.templates(id), probe).is_match for probe in probes] == expected


def test_an_eye_on_its_side_finds_one_that_was_stored_upside_down():
    gallery = Gallery()
    gallery.add("1", as_0_2_stored(frame(1, 0, 2)))
    probes = [extract(frame(1, 1, quarter_turns)) for quarter_turns in (1, 2, 3)]
    assert [found and found.id for found in gallery.identify_many(probes)] == ["1"] * 3
    assert all(gallery.verify("1", probe).is_match for probe in probes)


def test_the_tries_share_the_error_rate(probes, quarter_turns):
    tries = 3 if quarter_turns == 1 else 2
    upright = extract(frame(0, 0, 0))
    assert upright.other_ways == ()
    assert compare(upright, probes[3], fmr=tries / 1024).threshold == compare(upright, upright, fmr=1 / 1024).threshold


def test_bytes_keep_every_way(probes):
    restored = Template.from_bytes(probes[1].to_bytes())
    assert restored == probes[1]
    assert restored.other_ways == probes[1].other_ways != ()


def test_bytes_cannot_hide_a_template_of_another_scheme(probes):
    mixed = replace(probes[1], other_ways=(extract(frame(1, 1, 0), scheme="ma"),))
    with pytest.raises(IncompatibleError):
        Template.from_bytes(mixed.to_bytes())


def test_bytes_cannot_bring_many_tries(probes):
    with pytest.raises(InputError, match="other ways"):
        Template.from_bytes(replace(probes[1], other_ways=tuple(probes)).to_bytes())


def test_a_gallery_keeps_the_upright_way_alone(probes):
    gallery = Gallery()
    gallery.add("1", probes[1])
    [stored] = gallery.templates("1")
    assert stored == probes[1]
    assert stored.other_ways == ()
