import gc
import itertools
import weakref
from functools import cache

import forgeries
import numpy as np
import pytest

import fastiris
from fastiris import synthetic
from fastiris.door import looks, naming

FPS = 15
EMPTY = np.full((280, 320), 120, np.uint8)


@cache
def eye(identity, capture=1, **options):
    return synthetic.eye(identity, capture, **options).image


def held(image, seconds):
    return [image] * round(seconds * FPS)


def answers(gallery, frames, fps=FPS, **options):
    return [visit.id or visit.outcome for visit in fastiris.visits(gallery, frames, fps, **options)]


def test_a_stay_with_blinks_and_poor_frames_is_one_visit(gallery):
    for identity, expected in ((1, "ada"), (7, "no_match")):
        frames = held(eye(identity, blur_px=7), 0.4) + held(eye(identity), 1) + held(eye(identity, opening=0), 1.2)
        frames += held(eye(identity, 2), 1.5) + held(EMPTY, 0.4) + held(eye(identity, 3), 1)
        frames += held(eye(identity, blur_px=7), 1.2) + held(EMPTY, 2)
        assert answers(gallery, frames) == [expected]


def test_shut_eyes_that_pass_for_no_eye_end_no_visit_while_the_face_is_there(gallery):
    shading = np.linspace(0.5, 1.1, 640)
    face = np.uint8(synthetic.eye(1, 1, shape=(480, 640), iris_radius_px=70).image * shading)
    shut = np.uint8(np.full((480, 640), 170) * shading)
    assert fastiris.decide(gallery, shut).outcome == "no_eye"
    for between, seconds, expected in ((shut, 2, 1), (shut, 4, 2), (shut[:, ::-1], 2, 2)):
        assert answers(gallery, held(face, 0.2) + held(between, seconds) + held(face, 0.2)) == ["ada"] * expected


def test_a_few_frames_unlike_the_rest_of_a_stay_are_no_visit(gallery):
    for seconds, expected in ((0.2, ["ada"]), (0.7, ["ada", "no_match"])):
        assert answers(gallery, held(eye(1), 0.5) + held(eye(7), seconds) + held(eye(1), 1.2)) == expected


def test_a_match_comes_with_the_first_usable_frame(gallery):
    frames = iter(held(EMPTY, 1) + held(eye(1), 2))
    visit = next(fastiris.visits(gallery, frames, FPS))
    assert (visit.id, visit.usable_frames, len(list(frames))) == ("ada", 1, 2 * FPS - 1)
    assert visit.decided_s == pytest.approx(1)


def test_a_stranger_is_answered_while_they_wait(gallery):
    visit = next(fastiris.visits(gallery, itertools.repeat(eye(7)), FPS))
    assert (visit.outcome, visit.id, visit.distance) == ("no_match", None, None) and visit.decided_s < 2.5


@pytest.mark.parametrize("seconds", [0.3, 2.2])
def test_a_queue_needs_no_empty_frame(gallery, seconds):
    frames = [frame for identity in (7, 1, 2, 8, 9, 3) for frame in held(eye(identity), seconds)]
    assert answers(gallery, frames) == ["no_match", "ada", "bo", "no_match", "no_match", "cy"]


def test_whoever_comes_again_has_another_visit(gallery):
    for between, expected in ((EMPTY, []), (eye(2), ["bo"])):
        frames = held(eye(1), 0.5) + held(between, 1.5) + held(eye(1), 0.5)
        assert answers(gallery, frames) == ["ada", *expected, "ada"]


def test_one_person_fading_into_the_next_loses_neither(gallery):
    first, second = (synthetic.eye(identity, 1, iris_radius_px=95).image for identity in (1, 2))
    fade = [np.uint8(first * (1 - share) + second * share) for share in np.linspace(0, 1, 12)]
    assert answers(gallery, fade + held(second, 0.5)) == ["ada", "bo"]


def test_one_person_showing_each_eye_is_one_visit(gallery):
    assert answers(gallery, held(eye(3), 1.2) + held(eye(4), 1.2)) == ["cy"]


def test_an_eye_that_is_not_enrolled_stays_with_its_fellow(gallery):
    both = np.hstack([eye(1), eye(7)])
    fellow_alone = np.hstack([eye(1, opening=0), eye(7)])
    assert answers(gallery, held(both, 0.5) + held(fellow_alone, 2.5)) == ["ada"]


def test_both_eyes_add_up(gallery):
    frame = np.hstack([eye(3), eye(4)])
    (visit,) = fastiris.visits(gallery, [frame], FPS)
    assert visit.distance == gallery.identify(fastiris.extract_eyes(frame)).distance


def test_eyes_of_two_people_name_nobody(gallery):
    (visit,) = fastiris.visits(gallery, held(np.hstack([eye(1), eye(2)]), 0.3) + held(eye(1), 0.3), FPS)
    assert (visit.outcome, visit.reason, visit.id) == ("unclear", "several_eyes", None)


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"blur_px": 7}, "blurred"), ({"opening": 0}, "occluded"), ({"iris_radius_px": 25}, "too_small")],
)
def test_a_visit_that_never_saw_enough_is_unclear(gallery, options, reason):
    (visit,) = fastiris.visits(gallery, held(eye(7, **options), 1) + held(EMPTY, 2), FPS)
    assert (visit.outcome, visit.reason, visit.hint) == ("unclear", reason, fastiris.errors.HINTS[reason])


def test_a_print_gets_no_chance_from_a_frame_that_slips_through(gallery):
    printed = forgeries.faked(forgeries.laser_print, 1)
    frames = [printed, printed, printed, eye(1)] * 8
    assert answers(gallery, frames) == ["not_live"]
    assert answers(gallery, frames, allow="paper") == ["ada"]


def test_the_searches_of_a_long_stay_share_the_error_rate(gallery, monkeypatch):
    rates = []
    search = gallery.identify_many

    def noted(probes, **options):
        rates.extend([options["fpir"]] * len(probes))
        return search(probes, **options)

    monkeypatch.setattr(gallery, "identify_many", noted)
    doubtful = [eye(7, capture, opening=0.35) for capture in range(4)]
    assert "ada" not in answers(gallery, doubtful * 25 + held(eye(7), 3), fpir=1e-3)
    assert len(rates) > 15 and sum(rates) <= 1e-3
    assert naming.BUDGETS_PER_PERSON * sum(map(naming.share_of_search, range(100_000))) <= 1


def test_a_gallery_may_be_missing_emptied_or_broken_meanwhile(tmp_path, captures, monkeypatch, caplog):
    gallery = fastiris.Gallery(tmp_path / "people")
    stay = held(eye(1), 0.3) + held(EMPTY, 1.2)

    def broken(*_, **__):
        raise fastiris.GalleryError("it is being restored")

    def frames():
        yield from stay
        gallery.add("ada", captures[1][0])
        yield from stay
        with monkeypatch.context() as patch:
            patch.setattr(gallery, "identify_many", broken)
            yield from stay
        yield from stay
        gallery.remove("ada")
        yield from stay

    assert answers(gallery, frames()) == ["no_match", "ada", "unclear", "ada", "no_match"]
    assert caplog.text.count("being restored") == 1


def test_a_restore_by_another_holder_ends_nothing(tmp_path, captures):
    gallery = fastiris.Gallery(tmp_path / "people")
    gallery.add("ada", captures[1][0])
    gallery.backup(tmp_path / "backup")
    gallery.add("bo", captures[2][0])

    def frames():
        yield from held(eye(2), 0.3)
        fastiris.Gallery(tmp_path / "people").restore(tmp_path / "backup")
        yield from held(eye(1), 1.2) + held(eye(2), 0.3)

    assert answers(gallery, frames()) == ["bo", "ada", "no_match"]


def test_an_empty_scene_is_seldom_looked_at(gallery, monkeypatch):
    looked = []
    extract = looks.extractions_of_frame
    monkeypatch.setattr(looks, "extractions_of_frame", lambda *given: looked.append(1) or extract(*given))
    flickering = [EMPTY, EMPTY + 30] * 60
    visit = next(fastiris.visits(gallery, [*flickering, eye(1)], fps=30))
    assert visit.id == "ada" and len(looked) <= 20


def test_no_frame_is_kept_and_a_buffer_may_be_used_again(gallery):
    copies = []

    def frames():
        for image in held(eye(7, opening=0), 0.3) + held(eye(7), 0.5) + held(eye(1), 0.5):
            gc.collect(0)
            assert sum(copy() is not None for copy in copies) <= 2
            frame = image.copy()
            copies.append(weakref.ref(frame))
            yield frame
            frame[:] = 0

    assert answers(gallery, frames()) == ["no_match", "ada"]


def test_frames_of_any_kind(gallery, eye_folder, caplog):
    colour = np.dstack([eye(2)] * 3)
    frames = [None, b"no image", eye_folder / "eye001/1.png", colour, eye(3).astype(np.uint16) << 4, np.zeros((2, 2))]
    assert answers(gallery, frames, fps=5) == ["ada", "bo", "cy"]
    assert caplog.text.count("passed over") == 1


def test_a_screen_is_told_the_hint_and_the_eyes(gallery):
    views = []
    answers(gallery, held(EMPTY, 0.1) + held(eye(1, iris_radius_px=25), 0.6) + held(eye(1), 0.2), on_frame=views.append)
    assert (views[0].hint, views[0].eyes) == ("Look into the camera.", ())
    assert "Move closer." in [view.hint for view in views]
    assert views[-1].hint is None and views[-1].eyes[0].pupil.radius > 20


@pytest.mark.parametrize(
    "options",
    [{"fps": 0}, {"fps": float("nan")}, {"fpir": 2}, {"lamp": "on"}, {"steps": 2}, {"lag_s": -1}, {"threshold": 3}],
)
def test_a_wrong_option_does_not_wait_for_an_eye(gallery, options):
    with pytest.raises(fastiris.InputError, match=next(iter(options))):
        fastiris.visits(gallery, [], **options)


@pytest.mark.parametrize("frames", ["door.mp4", 0, EMPTY])
def test_what_is_no_video_is_refused(gallery, frames):
    with pytest.raises(fastiris.InputError, match="frames"):
        fastiris.visits(gallery, frames)
