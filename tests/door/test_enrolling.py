import itertools
from functools import cache

import forgeries
import numpy as np
import pytest

import fastiris
from fastiris import synthetic

FPS = 10
EMPTY = np.full((280, 320), 120, np.uint8)


@cache
def stay(identity):
    """Five captures, of which the first and the last are poor."""
    poor = synthetic.eye(identity, 9, blur_px=4).image
    return [poor, *(synthetic.eye(identity, capture, dilation=0.3 + capture / 20).image for capture in range(3)), poor]


def test_it_keeps_the_best_varied_frames_and_says_when_it_has_enough():
    views = []
    templates = fastiris.capture(itertools.cycle(stay(1)), FPS, on_frame=views.append)
    assert templates == sorted(map(fastiris.extract, stay(1)[1:4]), key=lambda template: -template.quality)
    progress = [view.progress for view in views]
    assert progress == sorted(progress) and progress[-1] == 1 and len(views) < 6 * FPS


def test_an_eye_that_never_varies_gives_one_template():
    assert len(fastiris.capture(itertools.repeat(stay(1)[1]), FPS)) == 1


def test_a_pair_of_eyes_has_its_sides():
    templates = fastiris.capture(map(np.hstack, zip(stay(1), stay(2), strict=True)), FPS)
    gallery = fastiris.Gallery()
    assert gallery.enroll("ada", templates) == len(templates)
    assert sorted(template.side for template in templates) == ["left"] * 3 + ["right"] * 3


@pytest.mark.parametrize("gap", [0, 2 * FPS])
def test_it_refuses_if_the_person_changed(gap):
    with pytest.raises(fastiris.ConflictError, match="changed"):
        fastiris.capture(stay(1) + [EMPTY] * gap + stay(2), FPS)


def test_it_refuses_if_one_eye_of_a_pair_changed():
    frames = map(np.hstack, zip(stay(1) * 2, stay(2) + stay(3), strict=True))
    with pytest.raises(fastiris.ConflictError, match="changed"):
        fastiris.capture(frames, FPS)


def test_two_people_who_were_side_by_side_for_a_moment_are_no_pair():
    with pytest.raises(fastiris.ConflictError, match="changed"):
        fastiris.capture([*stay(1), np.hstack([stay(1)[1], stay(2)[1]]), *stay(2)], FPS)


def test_a_glimpse_of_someone_else_is_not_enrolled(captures):
    templates = fastiris.capture(stay(1) + stay(2)[1:2] + stay(1), FPS)
    assert all(fastiris.compare(template, captures[1][0]).is_match for template in templates)


@pytest.mark.parametrize(
    ("frame", "reason"),
    [
        (EMPTY, "not_an_eye"),
        (synthetic.eye(1, blur_px=7).image, "blurred"),
        (forgeries.faked(forgeries.laser_print, 1), "paper"),
    ],
    ids=["nobody", "blurred", "a print"],
)
def test_without_a_good_frame_it_gives_up_with_the_reason(frame, reason):
    with pytest.raises(fastiris.NoIrisError) as caught:
        fastiris.capture(itertools.repeat(frame), FPS, timeout_s=1)
    assert caught.value.reason == reason
