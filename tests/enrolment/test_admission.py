"""Gallery.enroll and Gallery.verify."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from weak import weakened

import fastiris
from fastiris import ConflictError, Gallery, InputError, NoIrisError, extract, synthetic
from fastiris.enrolment import admission


@pytest.fixture
def clinic(captures):
    gallery = Gallery()
    gallery.enroll("ada", [captures[0][0].with_side("left"), captures[1][0].with_side("right")])
    return gallery


def test_the_guards_name_the_conflict_and_add_nothing(clinic, captures):
    for name, eyes in (("bo", [2, 1]), ("ada", [2]), ("ada", [0, 2])):
        with pytest.raises(ConflictError, match="'ada'") as caught:
            clinic.enroll(name, [captures[eye][1] for eye in eyes])
        assert caught.value.ids == ("ada",) and len(clinic) == 2


def test_the_other_eye_comes_later(clinic, captures):
    assert clinic.enroll("bo", captures[2][0]) == 1
    with pytest.raises(ConflictError, match="'ada'"):
        clinic.enroll("bo", captures[1][1].with_side("right"))
    assert clinic.enroll("bo", captures[3][0].with_side("right")) == 1


def test_the_best_few_of_each_eye_are_kept_once():
    qualities, gallery = [50, 90, 60, 80, 70], Gallery()
    frames = [
        replace(fastiris.extract(fastiris.synthetic.eye(eye, capture).image), quality=quality - 5 * eye)
        for eye in (0, 1)
        for capture, quality in enumerate(qualities)
    ]
    assert [gallery.enroll("ada", frames + frames) for _ in range(2)] == [6, 0]
    assert sorted(each.quality for each in gallery.templates("ada")) == [65, 70, 75, 80, 85, 90]
    assert Gallery().enroll("ada", frames, min_quality=85) == 2
    with pytest.raises(NoIrisError) as caught:
        Gallery().enroll("ada", frames, min_quality=91)
    assert caught.value.reason == "low_quality"


def test_of_writers_who_race_with_one_eye_one_wins(tmp_path, captures):
    def enrol(capture):
        with Gallery(tmp_path / "g") as gallery:
            return gallery.enroll_many([(str(capture), [captures[0][capture]])])[0].error

    with ThreadPoolExecutor(3) as pool:
        errors = list(pool.map(enrol, range(3)))
    (winner,) = Gallery(tmp_path / "g").ids()
    assert [error.ids for error in errors if error] == [(winner,)] * 2


def test_one_who_is_refused_does_not_stop_or_block_the_others(clinic, captures):
    people = [("bo", [captures[0][1], captures[2][0]]), ("", [captures[3][0]]), ("cy", [captures[2][1]])]
    errors = [type(each.error) for each in clinic.enroll_many(people)]
    assert errors == [ConflictError, InputError, type(None)] and clinic.ids() == ["ada", "cy"]


def test_verify(clinic, captures):
    probe = [captures[1][1], captures[0][1]]
    assert clinic.verify("ada", probe) == fastiris.compare(probe, clinic.templates("ada"))
    assert clinic.verify("ada", probe[0]).is_match and not clinic.verify("ada", captures[2][0]).is_match
    with pytest.raises(InputError, match="'bo'"):
        clinic.verify("bo", probe)


def test_verify_has_the_gallerys_threshold(captures):
    scheme = captures[0][0].scheme
    strict = Gallery(scheme=replace(scheme, threshold=0.2))
    strict.add("ada", captures[0][0])
    probe = captures[0][1].with_scheme(replace(scheme, threshold=0.49))
    assert strict.verify("ada", probe).threshold == pytest.approx(0.2)


def test_one_image_is_not_taken_for_both_eyes(captures):
    gallery = Gallery()
    left, right = (captures[0][0].with_side(side) for side in ("left", "right"))
    with pytest.raises(ConflictError, match="left and its right"):
        gallery.enroll("ada", [left, right])
    gallery.enroll("ada", left)
    with pytest.raises(ConflictError, match="left and its right"):
        gallery.enroll("ada", right)
    assert gallery.enroll("ada", left) == 0


@pytest.mark.parametrize("trust_ids", [False, True])
def test_a_blink_is_not_kept_as_a_further_eye(captures, trust_ids):
    blink = replace(captures[9][0], quality=12)
    (result,) = Gallery().enroll_many([("ada", [captures[0][0], blink])], trust_ids=trust_ids)
    assert (result.added, result.error) == ([captures[0][0]], None)


@pytest.fixture
def weak_eyes(clinic):
    """Ada's eyes, each too poor to match alone."""
    return [weakened(each, 0.34) for each in clinic.templates("ada")]


def test_whoever_identify_names_is_a_duplicate(clinic, weak_eyes):
    assert clinic.identify(weak_eyes).id == "ada"
    with pytest.raises(ConflictError, match="as 'ada'"):
        clinic.enroll("bo", weak_eyes)
    _, second = Gallery().enroll_many([("ada", clinic.templates("ada")), ("bo", weak_eyes)])
    assert second.error.ids == ("ada",)


def test_two_weak_eyes_do_not_get_in_one_at_a_time(clinic, weak_eyes):
    assert clinic.enroll("bo", weak_eyes[0]) == 1
    with pytest.raises(ConflictError, match="as 'ada'"):
        clinic.enroll("bo", weak_eyes[1])


def test_a_refused_person_holds_nothing(clinic, captures):
    twice = [captures[2][0], replace(captures[2][0]), captures[0][1]]
    refused, second = clinic.enroll_many([("bo", twice), ("bo", [captures[2][0]])])
    assert (refused.added, refused.known, refused.error.ids) == ([], [], ("ada",))
    assert (second.added, second.known) == ([captures[2][0]], [])


@pytest.mark.parametrize("duplicates", ["refuse", "report"])
@pytest.mark.parametrize(("group_probes", "block_rows"), [(128, 16384), (4, 16384), (3, 5)])
@pytest.mark.parametrize("seed", range(3))
def test_many_at_once_are_judged_as_one_by_one(captures, monkeypatch, duplicates, group_probes, block_rows, seed):
    monkeypatch.setattr(admission, "GROUP_PROBES", group_probes)
    monkeypatch.setattr(admission, "BLOCK_ROWS", block_rows)
    rng = np.random.default_rng(seed)
    people = []
    for _ in range(30):
        eyes = rng.choice(10, rng.integers(1, 3), replace=False)
        templates = [captures[eye][rng.integers(3)].with_side(("left", "right")[eye % 2]) for eye in eyes]
        people.append((f"p{rng.integers(16)}", templates))

    def verdict(result):
        return result.id, result.added, result.known, set(result.other_ids), type(result.error)

    one_by_one = Gallery()
    expected = [verdict(one_by_one.enroll_many([person], duplicates=duplicates)[0]) for person in people]
    assert list(map(verdict, Gallery().enroll_many(people, duplicates=duplicates))) == expected


def test_memory_does_not_grow_as_the_square_of_the_people(strangers, tmp_path):
    people = [(str(i), [template]) for i, template in enumerate(strangers)]
    tracemalloc.start()
    results = Gallery(tmp_path).enroll_many([*people, ("again", [strangers[0]])])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert [result.id for result in results if result.error] == ["again"]
    assert peak < 8 * len(people) ** 2  # a table of all their distances


@pytest.mark.parametrize("eyes", [[1], [1, 2]])
def test_someone_who_is_held_as_a_turned_camera_captured_them_is_a_duplicate(eyes):
    def upside_down(identity, capture):
        return extract(np.rot90(synthetic.eye(identity, capture, shape=(400, 400)).image, 2))

    gallery = Gallery()
    gallery.add("ada", [upside_down(identity, 0).other_ways[0] for identity in eyes])
    with pytest.raises(ConflictError, match="as 'ada'"):
        gallery.enroll("again", [upside_down(identity, 1) for identity in eyes])
    assert gallery.enroll("bo", upside_down(3, 0)) == 1
