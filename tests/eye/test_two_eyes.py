import numpy as np
import pytest

import fastiris
from fastiris import InputError, NoIrisError, compare, extract, extract_eyes, synthetic

RIGHT, LEFT, CLOSED = synthetic.eye(1, 1).image, synthetic.eye(2, 1).image, synthetic.eye(2, 1, opening=0).image


def face(shape, radius_px):
    """Two eyes as far apart as a person's, on a plain ground."""
    frame, (height, width) = np.full(shape, 160, np.uint8), (3 * radius_px, 4 * radius_px)
    for identity, left in ((1, shape[1] // 2 - 7 * radius_px), (2, shape[1] // 2 + 3 * radius_px)):
        eye = synthetic.eye(identity, 1, shape=(height, width), iris_radius_px=radius_px, blur_px=0.5)
        frame[shape[0] // 3 :, left:][:height, :width] = eye.image
    return frame


@pytest.mark.parametrize(
    "frame",
    [np.hstack([RIGHT, LEFT]), face((720, 1280), 45), face((2160, 3840), 55), face((2160, 3840), 130)],
    ids=["side by side", "HD", "far in 4K", "near in 4K"],
)
def test_both_eyes_are_found_and_know_their_sides(frame, captures):
    first, second = fastiris.find_eyes(frame)
    assert first.iris.x < frame.shape[1] / 2 < second.iris.x
    right, left = extract_eyes(frame)
    assert (right.side, left.side) == ("right", "left")
    assert compare(right, captures[1][0]).is_match and compare(left, captures[2][0]).is_match
    assert extract(frame, side="left") == left


def test_neither_is_picked_silently():
    frame = np.hstack([RIGHT, LEFT])
    for call in (extract, fastiris.segment, fastiris.assess):
        with pytest.raises(NoIrisError, match="extract_eyes") as caught:
            call(frame)
        assert caught.value.reason == "several_eyes"
    assert next(fastiris.extract_many([frame])).reason == "several_eyes"
    assert list(fastiris.extract_many([frame], eyes=True)) == [extract_eyes(frame)]


def test_the_open_eye_never_stands_in_for_the_closed_one():
    frame = np.hstack([RIGHT, CLOSED])
    assert [each.side for each in extract_eyes(frame)] == [extract(frame).side] == ["right"]
    with pytest.raises(NoIrisError) as caught:
        extract(frame, side="left")
    assert caught.value.reason == "occluded"


def test_eyes_that_are_no_pair_have_no_sides():
    assert [each.side for each in extract_eyes(np.vstack([RIGHT, LEFT]))] == [None, None]
    assert [each.side for each in extract_eyes(np.hstack([RIGHT, LEFT, RIGHT]))] == [None] * 3
    with pytest.raises(NoIrisError, match="2 usable eyes"):
        extract(np.vstack([RIGHT, LEFT]), side="left")


def test_a_lone_eye_takes_the_side_that_it_is_given():
    assert [extract(RIGHT).side, extract(RIGHT, "left").side, extract_eyes(RIGHT)[0].side] == [None, "left", None]
    with pytest.raises(InputError, match="side"):
        extract(RIGHT, side="port")


def test_no_usable_eye():
    assert fastiris.find_eyes(CLOSED) == fastiris.find_eyes(np.zeros((40, 4000), np.uint8)) == []
    with pytest.raises(NoIrisError, match="closed"):
        extract_eyes(CLOSED)
