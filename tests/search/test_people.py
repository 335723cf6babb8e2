"""Probes that are a person's several templates."""

import pytest
from weak import weakened

from fastiris import ConflictError, Gallery, compare
from fastiris.search import queries


@pytest.fixture(scope="module")
def enrolled(captures, strangers):
    """Ada and Bo have two eyes, Cy has one, and so on for 1,000 strangers."""
    people = {f"s{i}": strangers[2 * i : 2 * i + 1 + i % 2] for i in range(1000)}
    people |= {"ada": [captures[0][0], captures[1][0]], "bo": [captures[2][0], captures[3][0]], "cy": [captures[4][0]]}
    gallery = Gallery()
    gallery.add(*zip(*((id, each) for id, own in people.items() for each in own), strict=True))
    return gallery, people


@pytest.mark.parametrize("options", [{}, {"strategy": "exhaustive"}, {"budget": 0.05}])
@pytest.mark.parametrize("thorough_rows", [0, 8192])
def test_two_weak_eyes_are_identified(enrolled, monkeypatch, options, thorough_rows):
    monkeypatch.setattr(queries, "THOROUGH_ROWS", thorough_rows)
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
