"""Probes that are a person's several templates."""

import numpy as np
import pytest
from weak import weakened

from fastiris import ConflictError, Gallery, compare
from fastiris.search import two_eyed_rows
from fastiris.search.hits import Hits

FIRST_ROW = Hits(np.array([0]), np.array([0.5]))


@pytest.fixture(scope="module")
def enrolled(captures, strangers):
    """Ada and Bo have two eyes, Cy has one, and so on for 1,000 strangers."""
    people = {f"s{i}": strangers[2 * i : 2 * i + 1 + i % 2] for i in range(1000)}
    people |= {"ada": [captures[0][0], captures[1][0]], "bo": [captures[2][0], captures[3][0]], "cy": [captures[4][0]]}
    gallery = Gallery()
    gallery.add(*zip(*((id, each) for id, own in people.items() for each in own), strict=True))
    return gallery, people


@pytest.mark.parametrize("options", [{}, {"strategy": "exhaustive"}, {"budget": 0.05}])
def test_two_weak_eyes_are_identified(enrolled, options):
    gallery, people = enrolled
    weak = [weakened(each, 0.335) for each in people["ada"]]
    assert gallery.identify_many(weak, **options) == [None, None]
    found = gallery.identify(weak[::-1], **options)
    assert (found.id, found.distance) == ("ada", compare(weak, people["ada"]).distance)
    assert gallery.matches(weak) == gallery.search(weak, 1) == [found]
    assert gallery.verify("ada", weak).distance == found.distance


def test_a_batch_mixes_eyes_people_and_conflicts(enrolled, captures):
    ada, ada_too, bo, _, cy, *unknown = (each[1] for each in captures)
    probes = [ada, [ada, ada_too], [ada, bo], [unknown[0], cy], unknown[1:3], [bo], [ada] * 3]
    found = enrolled[0].identify_many(probes)
    assert set(found.pop(2).ids) == {"ada", "bo"}
    assert [each and each.id for each in found] == ["ada", "ada", "cy", None, "bo", "ada"]
    with pytest.raises(ConflictError, match="different people"):
        enrolled[0].identify([ada, bo])


def test_one_person_enrolled_twice_is_no_conflict(captures):
    gallery = Gallery()
    gallery.add(["a", "a", "b", "b"], [captures[eye][capture] for capture in (0, 1) for eye in (0, 1)])
    assert gallery.identify([captures[0][2], captures[1][2]]).id in ("a", "b")


@pytest.mark.parametrize("k", [1, 7])
def test_search_equals_sorting_the_comparisons(enrolled, strangers, k):
    gallery, people = enrolled
    probe = strangers[-2:]
    expected = sorted((compare(probe, own).distance, id) for id, own in people.items())
    assert [(each.distance, each.id) for each in gallery.search(probe, k)] == expected[:k]


@pytest.mark.parametrize("rare_share", [0, 1], ids=["two eyes are usual", "two eyes are rare"])
def test_two_eyes_that_the_short_code_misses_are_found(enrolled, monkeypatch, rare_share):
    """Nothing but the sieve can find them, and its promise holds for them too."""
    monkeypatch.setattr("fastiris.search.people.FEW_ROWS", 256)
    monkeypatch.setattr(two_eyed_rows, "PIECE_ROWS", 256)
    monkeypatch.setattr(two_eyed_rows, "RARE_SHARE", rare_share)
    monkeypatch.setattr("fastiris.search.stages.short_orders", lambda scanner, probes, n: [FIRST_ROW] * len(probes))
    gallery, people = enrolled
    for seed in range(5):
        weak = [weakened(each, 0.345, seed) for each in people["ada"]]
        assert gallery.identify(weak) == gallery.identify(weak, strategy="exhaustive")
        assert [each.id for each in gallery.matches(weak)] == [gallery.identify(weak).id] == ["ada"]


def test_many_ids_near_each_eye_do_not_hide_the_person(captures):
    left, right = captures[0][0], captures[1][0]
    gallery = Gallery()
    gallery.add("ada", [weakened(left, 0.352), weakened(right, 0.352)])
    for seed in range(1, 7):
        gallery.add([f"left {seed}", f"right {seed}"], [weakened(left, 0.335, seed), weakened(right, 0.335, seed)])
    assert gallery.identify([left, right]).id == "ada"


def test_two_peoples_eyes_verify_as_neither(enrolled, captures):
    gallery, _ = enrolled
    ada, ada_too, bo, _, cy, unknown, *_ = (each[1] for each in captures)
    for id, probe in (("ada", [ada, bo]), ("bo", [ada, bo]), ("cy", [cy, ada]), ("ada", [ada, ada_too, cy])):
        comparison = gallery.verify(id, probe)
        assert not comparison.is_match and comparison.distance > comparison.threshold
    assert gallery.verify("cy", [cy, unknown]).is_match


def test_a_useless_image_of_the_other_eye_loses_no_one(enrolled, captures):
    gallery, people = enrolled
    probe = [captures[0][1], weakened(people["ada"][1], 0.42)]
    assert gallery.verify("ada", probe).is_match and gallery.identify(probe).id == "ada"


def test_an_id_with_one_eye_more_is_the_same_person(captures):
    gallery = Gallery()
    gallery.add(["one", "both", "both"], [captures[0][0], captures[0][1], captures[1][0]])
    probe = [captures[0][0], captures[1][2]]
    assert gallery.verify("one", probe).is_match and gallery.identify(probe).id in ("one", "both")
