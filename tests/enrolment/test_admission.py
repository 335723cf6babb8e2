"""Gallery.enroll and Gallery.verify."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

import fastiris
from fastiris import ConflictError, Gallery, InputError, NoIrisError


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
