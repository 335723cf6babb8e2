import numpy as np
import pytest

import fastiris
from fastiris import synthetic


@pytest.fixture(scope="module")
def gallery(captures):
    gallery = fastiris.Gallery()
    gallery.add(["ada", "ada"], [captures[1][0].with_side("right"), captures[2][0].with_side("left")])
    return gallery


def cut_in_half(eye):
    return eye.image[:, round(eye.iris.x - 0.1 * eye.iris.radius) :]


@pytest.mark.parametrize(
    ("frame", "outcome", "reason", "hint"),
    [
        (synthetic.eye(7, iris_radius_px=25).image, "refused", "too_small", "closer"),
        (synthetic.eye(7, opening=0).image, "refused", "occluded", "Open"),
        (synthetic.eye(7, opening=0.25).image, "refused", "occluded", "Open"),
        (synthetic.eye(7).image // 16, "refused", "too_dark", "light"),
        (np.zeros((480, 640), np.uint8), "no_eye", "too_dark", "Look"),
        (synthetic.eye(7, blur_px=7).image, "blurred", "blurred", "still"),
        (cut_in_half(synthetic.eye(7)), "refused", "out_of_frame", "Centre"),
        (np.full((480, 640), 90), "no_eye", "not_an_eye", "Look"),
        (np.vstack([synthetic.eye(i).image for i in (1, 7)]), "refused", "several_eyes", "one"),
    ],
    ids=["distant", "closed", "half closed", "dark", "black", "blurred", "half out", "blank", "two people"],
)
def test_a_poor_frame_gets_its_true_reason(gallery, frame, outcome, reason, hint):
    decision = fastiris.decide(gallery, frame)
    assert (decision.outcome, decision.reason, decision.id) == (outcome, reason, None)
    assert hint in decision.hint and decision.error


@pytest.mark.parametrize(
    "frame",
    [
        synthetic.eye(1, 1).image // 6,
        synthetic.eye(1, 1, opening=0.5).image,
        np.pad(synthetic.eye(1, 1).image, ((400, 400), (1200, 400)), "edge"),
        np.hstack([synthetic.eye(identity, 1).image for identity in (1, 2)]),
    ],
    ids=["dim", "heavy lid", "wide frame", "both eyes"],
)
def test_an_imperfect_frame_is_still_tried(gallery, frame):
    decision = fastiris.decide(gallery, frame)
    assert (decision.outcome, decision.id, decision.reason, decision.hint) == ("match", "ada", None, None)


def test_a_clear_stranger_is_no_match(gallery):
    decision = fastiris.decide(gallery, synthetic.eye(7).image)
    assert (decision.outcome, decision.reason) == ("no_match", None) and decision.quality > 50


def test_a_decision_says_where_the_eyes_are(gallery):
    drawn = [synthetic.eye(identity, 1) for identity in (1, 2)]
    right, left = fastiris.decide(gallery, np.hstack([eye.image for eye in drawn])).eyes
    assert (right.side, left.side) == ("right", "left")
    assert right.pupil.offset(drawn[0].pupil) < 2 and left.iris.x == pytest.approx(320 + drawn[1].iris.x, abs=3)

    distant = synthetic.eye(7, iris_radius_px=25)
    (refused,) = fastiris.decide(gallery, distant.image).eyes
    assert refused.pupil is None and refused.iris.offset(distant.iris) < 5
    assert fastiris.decide(gallery, np.full((480, 640), 90)).eyes == ()
