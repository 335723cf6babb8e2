"""Two eyes add up, and more templates let no more strangers in."""

import numpy as np
import pytest
from weak import weakened

from fastiris import InputError, compare, distances
from fastiris.codes import people
from fastiris.codes.schemes.fastiris import FASTIRIS


@pytest.fixture(scope="module")
def eyes(captures):
    """Two enrolled eyes, and a probe of each that just fails to match."""
    enrolled = [captures[0][0], captures[1][0]]
    return enrolled, [weakened(each, 0.34) for each in enrolled]


@pytest.mark.parametrize("sides", [(None, None), ("left", "right"), ("right", "left")])
def test_two_weak_eyes_match_where_neither_would(eyes, sides):
    enrolled = [each.with_side(side) for each, side in zip(eyes[0], ("left", "right"), strict=True)]
    weak = [each.with_side(side) for each, side in zip(eyes[1], sides, strict=True)]
    assert not any(compare(each, enrolled).is_match for each in weak)
    assert (
        compare(weak, enrolled).is_match and compare(weak, enrolled).distance == compare(enrolled, weak[::-1]).distance
    )


def test_repeats_of_one_eye_add_nothing(eyes):
    (ada, _), (weak, _) = eyes
    one, many = compare(weak, ada), compare([weak, weak.with_side("left"), weak.with_side("right")], [ada] * 40)
    assert many.distance == one.distance and many.threshold < one.threshold and not many.is_match
    assert compare([weak], [ada]) == one


def test_repeats_of_both_eyes_still_add_up(eyes):
    enrolled, weak = eyes
    assert compare(weak * 6, enrolled * 6).distance < compare(weak[0], enrolled).distance - 0.02


def test_fused_distances_keep_the_scale():
    rates = np.random.default_rng(0).random((2, 200_000))
    one, other = 0.5 - (0.5 - FASTIRIS.threshold) * np.sqrt(np.log(2 / rates) / np.log(2e6))
    together = people.fused(FASTIRIS, one, other)
    for fmr in (1e-2, 1e-3):
        accepted = together <= FASTIRIS.threshold_at(fmr)
        assert accepted.mean() == pytest.approx(fmr, rel=0.2)
        assert np.minimum(one, other)[accepted].max() <= people.better_eye_limit(FASTIRIS, FASTIRIS.threshold_at(fmr))


def test_bad_lists(captures):
    for bad in ([], ["a.png"], "a.png", None):
        with pytest.raises(InputError):
            compare(bad, captures[0][0])


def test_tables_of_two_eyes_give_the_distance_of_compare(eyes, captures):
    enrolled, weak = eyes
    probes = [weak, weak[::-1], [weak[0], captures[5][0]], [captures[5][0], captures[6][0]]]
    tables = np.array([distances(probe, enrolled) for probe in probes])
    expected = [compare(probe, enrolled).distance for probe in probes]
    assert people.two_eye_distances(FASTIRIS, tables).tolist() == expected
