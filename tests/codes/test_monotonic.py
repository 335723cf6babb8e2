"""More agreement makes no pair worse, and hidden bits are no evidence against it."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from generators import seeds
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import artefacts
from fastiris import Template, compare, distances, extract, synthetic
from fastiris.codes.schemes.fastiris import FASTIRIS

# A pair's variance is estimated from its own bits, and bits that come to agree at one turn may have agreed by chance
# at another. That moves a distance either way: most where little shows of blurred eyes, and hardly for a clean match.
JITTER = 0.04
JITTER_OF_A_MATCH = 0.005
ANGLE, FILTER, RADIUS = np.indices(FASTIRIS.shape)
REGIONS = {
    "all": ANGLE >= 0,
    "inner": RADIUS < 8,
    "outer": RADIUS >= 8,
    "lower": ANGLE >= 64,
    "fine": FILTER < 2,
    "coarse": FILTER >= 2,
}
HIDDEN = {
    "nothing": ANGLE < 0,
    "most of the inner radii": (RADIUS < 8) & (ANGLE < 116),
    "the inner radii": RADIUS < 8,
    "the outer radii": RADIUS >= 6,
    "all but a quarter": ANGLE < 96,
    "all but two sectors across": ANGLE % 64 >= 16,
    "the fine filter": FILTER < 2,
}
regions = st.sampled_from(list(REGIONS))
hidden_parts = st.sampled_from(list(HIDDEN))
SHARP = 4  # the first templates
indices = st.integers(0, 11)


@cache
def templates():
    """Of sharp, blurred and streaked images."""
    eyes = [synthetic.eye(identity) for identity in range(12)]
    images = [eye.image for eye in eyes[:SHARP]]
    images += [artefacts.blur(eye.image, eye) for eye in eyes[SHARP:8]]
    images += [artefacts.motion(eye.image, eye) for eye in eyes[8:]]
    return [extract(image) for image in images]


def with_bits(template, code, mask):
    return replace(template, record=Template.from_bits(code, mask, FASTIRIS).record)


def greatest_rise(values):
    return np.max(values - np.minimum.accumulate(values))


def assert_falls(row, is_clean):
    assert greatest_rise(row) <= JITTER
    matching = row[np.minimum.accumulate(row) <= FASTIRIS.threshold]
    if is_clean and len(matching):
        assert greatest_rise(matching) <= JITTER_OF_A_MATCH


def blend(rng, index):
    """The code and mask of a template, and a code that lies somewhere between a stranger's and its own."""
    code, mask = templates()[index].to_bits()
    stranger, _ = templates()[index ^ 1].to_bits()
    return code, mask, np.where(rng.random(code.shape) < rng.uniform(0, 0.5), code, stranger)


@settings(max_examples=100)
@given(seeds, indices, regions, hidden_parts)
def test_flipping_bits_to_agree_does_not_raise_the_distance(rng, index, region, hidden):
    code, mask, other = blend(rng, index)
    mask &= ~HIDDEN[hidden]
    order = rng.random(code.shape)
    codes = [np.where(REGIONS[region] & (order < share), code, other) for share in np.linspace(0, 1, 41)]
    probe = with_bits(templates()[index], code, mask)
    [row] = distances([probe], [with_bits(templates()[index ^ 1], each, mask) for each in codes])
    assert_falls(row, is_clean=index < SHARP and hidden == "nothing")


@settings(max_examples=100)
@given(seeds, indices, regions)
def test_hiding_bits_that_differ_does_not_raise_the_distance(rng, index, region):
    code, mask, other = blend(rng, index)
    differing = REGIONS[region] & (code != other)
    order = rng.random(code.shape)
    masks = [mask & ~(differing & (order < share)) for share in np.linspace(0, 1, 41)]
    [row] = distances([templates()[index]], [with_bits(templates()[index ^ 1], other, each) for each in masks])
    assert_falls(row, is_clean=index < SHARP)


@given(seeds, st.integers(0, SHARP - 1), st.floats(0.3, 1))
def test_outer_radii_that_agree_better_do_not_undo_a_match(rng, index, hidden_share):
    """The inner radii are those of a mate, and partly hidden."""
    code, mask = templates()[index].to_bits()
    mask &= ~(REGIONS["inner"] & (hidden_share > ANGLE / 128))
    chances = rng.random(code.shape)
    codes = [code ^ (chances < np.where(REGIONS["outer"], share, 0.25)) for share in (0.25, 0.2, 0.1, 0.02, 0)]
    [row] = distances(
        [with_bits(templates()[index], code, mask)], [Template.from_bits(c, mask, FASTIRIS) for c in codes]
    )
    assert row[0] <= FASTIRIS.threshold
    assert greatest_rise(row) <= JITTER_OF_A_MATCH


@pytest.mark.parametrize("hidden", HIDDEN)
def test_near_twins_match_on_whatever_part_shows(captures, hidden):
    rng = np.random.default_rng(0)
    for template, *_ in captures:
        code, mask = template.to_bits()
        mask &= ~HIDDEN[hidden]
        twin = code ^ (rng.random(code.shape) < 0.02)
        assert compare(with_bits(template, code, mask), with_bits(template, twin, mask)).is_match


def test_inner_radii_at_chance_count_against_a_pair_only_while_they_show(captures):
    code, mask = captures[0][0].to_bits()
    stranger, _ = captures[1][0].to_bits()
    in_one_lens = Template.from_bits(np.where(REGIONS["outer"], code, stranger), mask, FASTIRIS)
    assert not compare(Template.from_bits(code, mask, FASTIRIS), in_one_lens).is_match
    assert compare(Template.from_bits(code, mask & REGIONS["outer"], FASTIRIS), in_one_lens).is_match
