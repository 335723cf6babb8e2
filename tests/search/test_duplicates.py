from datetime import datetime, timezone
from itertools import combinations

import numpy as np
import pytest
from weak import weakened

import fastiris
from fastiris import Duplicate, EyeMatch, Gallery, InputError
from fastiris.search import duplicate_list
from fastiris.store import rows


def day(number):
    return datetime(2020, 1, number, tzinfo=timezone.utc)


@pytest.fixture
def set_day(monkeypatch):
    return lambda number: monkeypatch.setattr(rows.time, "time", day(number).timestamp)


def pairs(found):
    return {(each.id, each.other_id) for each in found}


@pytest.mark.parametrize("is_lax", [False, True])
def test_duplicates_are_those_of_all_distances(scale, captures, strangers, is_lax):
    ids = ["b", "b", "c", *map(str, range(700)), "a"]
    templates, gallery = [*captures[0][:2], captures[1][0], *strangers[:700], captures[0][2]], Gallery()
    gallery.add([*ids, "gone"], [*templates, captures[1][1]])
    gallery.remove("gone")
    table, expected = fastiris.distances(templates, templates), {}
    threshold = np.quantile(table, 0.004) if is_lax else None
    limit = gallery.scheme.threshold_at(1e-3 / gallery.pair_count(), threshold)
    for i, j in np.argwhere(np.tril(table <= limit, -1)):
        if ids[i] != ids[j]:
            key = tuple(sorted((ids[i], ids[j])))
            expected[key] = min(table[i, j], expected.get(key, 1))
    found = gallery.duplicates(threshold=threshold)
    assert found == [Duplicate(*key, expected[key]) for key in sorted(expected, key=lambda key: (expected[key], key))]
    assert ("a", "b") in pairs(found) and (len(found) > 1) == is_lax


def test_a_clerk_is_told_the_eyes_and_the_dates(captures, set_day):
    (left, left_again, third), (right, right_again, _), gallery = captures[0], captures[1], Gallery()
    set_day(1)
    gallery.add("z", [left.with_side("left"), third.with_side("left"), right.with_side("right")])
    set_day(2)
    gallery.add("a", [left_again.with_side("left"), right_again])
    lefts, rights = fastiris.distances([left_again], [left, third]).min(), fastiris.compare(right_again, right).distance
    expected = [EyeMatch("left", "left", lefts, day(2), day(1)), EyeMatch(None, "right", rights, day(2), day(1))]
    (found,) = gallery.duplicates()
    assert found == Duplicate("a", "z", min(lefts, rights))
    assert list(found.eyes) == sorted(expected, key=lambda each: each.distance)


def test_settled_pairs_are_left_out(captures):
    gallery = Gallery()
    gallery.add(["a", "Zoë", "c"], captures[0])
    assert pairs(gallery.duplicates(settled=iter([("c", "a"), ["Zoe\u0308", "a"], ("x", "y")]))) == {("Zoë", "c")}
    with pytest.raises(InputError, match="pairs of ids"):
        gallery.duplicates(settled=("a", "c"))


def test_new_rows_alone(scale, captures, strangers, set_day):
    gallery, site, done = Gallery(), Gallery(), []
    set_day(1)
    gallery.add(
        ["gone", "old", "old twin", *map(str, range(600)), "last"],
        [strangers[-1], *captures[0][:2], *strangers[:600], captures[1][0]],
    )
    site.add(["merged", "merged twin"], captures[2][:2])
    gallery.remove("gone")
    set_day(3)
    gallery.add("in an old slot", captures[1][1])
    gallery.merge(site)
    found = gallery.duplicates(since=day(2), progress=done.append)
    assert pairs(found) == {("in an old slot", "last"), ("merged", "merged twin")}
    assert found == [each for each in gallery.duplicates() if each.id != "old"]
    assert sum(done) == gallery.pair_count(day(2)) == 3 * 603 + 3
    assert gallery.duplicates(since=day(4)) == [] and gallery.duplicates(since=day(1)) == gallery.duplicates()
    with pytest.raises(InputError, match="datetime"):
        gallery.duplicates(since="2020-01-02")


def test_a_crowd_of_copies_stays_linked_but_is_not_listed_in_pairs(captures, monkeypatch):
    monkeypatch.setattr(duplicate_list, "CROWD_IDS", 10)
    ids, gallery = [f"{i:03}" for i in range(100)], Gallery()
    gallery.add([*ids, "x", "y"], [captures[0][0]] * 100 + captures[1][:2])
    first, later = set(combinations(ids[:11], 2)), {(a, b) for a in ids[:4] for b in ids[11:]}
    assert pairs(gallery.duplicates()) == first | later | {("x", "y")}
    assert ("004", "099") in pairs(gallery.duplicates(settled=[("000", "099")]))


def test_many_templates_of_one_id_make_no_crowd(captures, monkeypatch):
    monkeypatch.setattr(duplicate_list, "CROWD_IDS", 10)
    gallery = Gallery()
    gallery.add(["a"] * 50 + list("bcdefg"), [captures[0][0]] * 50 + [captures[0][1]] * 5 + [captures[0][0]])
    assert pairs(gallery.duplicates()) == set(combinations("abcdefg", 2))


@pytest.mark.parametrize("sides", [(None, None), ("left", "right")])
@pytest.mark.parametrize("closer_eye_first", [True, False])
def test_two_weak_eyes_are_a_duplicate(scale, captures, strangers, set_day, sides, closer_eye_first):
    ada = [captures[eye][0].with_side(side) for eye, side in enumerate(sides)]
    weak = [weakened(ada[0], 0.31), weakened(ada[1], 0.375)][:: 1 if closer_eye_first else -1]
    gallery, done = Gallery(), []
    set_day(1)
    gallery.add(["ada", "ada", "bo", *(str(i // 2) for i in range(600))], [*ada, weak[0], *strangers[:600]])
    assert gallery.duplicates() == []
    set_day(3)
    gallery.add("bo", weak[1])
    (found,) = gallery.duplicates()
    assert found == Duplicate("ada", "bo", fastiris.compare(ada, weak).distance)
    assert [(each.side, each.other_side) for each in found.eyes] == [(side, side) for side in sides]
    assert gallery.duplicates(since=day(2), progress=done.append) == [found]
    assert sum(done) == gallery.pair_count(day(2))
    assert gallery.duplicates(settled=[("bo", "ada")]) == gallery.duplicates(since=day(4)) == []
