"""Python, the commands and the service give the same answer to the same images."""

from functools import partial

import numpy as np
import pytest
from image_files import encoded, record
from service_client import Client

import fastiris
from fastiris import Gallery, synthetic
from fastiris.service.app import create_app
from fastiris.service.operations import Settings
from fastiris.service.tokens import Tokens

RIGHT, LEFT, BO, STRANGER, OTHER_STRANGER = 1, 2, 3, 7, 8  # the first two are ada's
STRICT = {"threshold": 0.001}  # at which no generated eye matches, as a poor real one would not


def eye(identity, capture=1, **flaws):
    return synthetic.eye(identity, capture, **flaws).image


def beside(*identities):
    return np.hstack([eye(identity) for identity in identities])


# For each case: the frames of one person, the options, and the id or the reason that every door must give.
CASES = {
    "one eye": (lambda: [eye(RIGHT)], {}, "ada"),
    "both eyes": (lambda: [beside(RIGHT, LEFT)], {}, "ada"),
    "one good eye of two": (lambda: [np.hstack([eye(RIGHT), eye(LEFT, blur_px=7)])], {}, "ada"),
    "a stranger": (lambda: [eye(STRANGER)], {}, None),
    "a stranger with one doubtful eye": (
        lambda: [np.hstack([eye(STRANGER), eye(OTHER_STRANGER, blur_px=3)])],
        {},
        None,
    ),
    "a doubtful eye that matches": (lambda: [eye(RIGHT, blur_px=3)], {}, "ada"),
    "a doubtful eye that misses": (lambda: [eye(RIGHT, blur_px=3)], STRICT, "blurred"),
    "a sharp eye that misses": (lambda: [eye(RIGHT)], STRICT, None),
    "a doubtful stranger": (lambda: [eye(STRANGER, blur_px=3)], {}, "blurred"),
    "far out of focus": (lambda: [eye(RIGHT, blur_px=7)], {}, "blurred"),
    "closed": (lambda: [eye(RIGHT, opening=0)], {}, "occluded"),
    "nobody": (lambda: [np.full((280, 320), 90, np.uint8)], {}, "not_an_eye"),
    "three eyes in a row": (lambda: [beside(RIGHT, STRANGER, OTHER_STRANGER)], {}, "several_eyes"),
    "one eye above another": (lambda: [np.vstack([eye(RIGHT), eye(STRANGER)])], {}, "several_eyes"),
    "three eyes apart": (lambda: [eye(RIGHT), eye(STRANGER), eye(OTHER_STRANGER)], {}, "several_eyes"),
    "two pairs": (lambda: [beside(RIGHT, LEFT), beside(STRANGER, OTHER_STRANGER)], {}, "several_eyes"),
    "many captures of two eyes": (lambda: [eye(i, c) for i in (RIGHT, LEFT) for c in (1, 2, 3)], {}, "ada"),
    "nobody, then a closed eye": (lambda: [np.full((280, 320), 90, np.uint8), eye(RIGHT, opening=0)], {}, "occluded"),
    "nobody, then an eye": (lambda: [np.full((280, 320), 90, np.uint8), eye(RIGHT)], {}, "ada"),
}


@pytest.fixture(scope="module")
def gallery(tmp_path_factory, captures):
    with Gallery(tmp_path_factory.mktemp("gallery")) as opened:
        opened.add(["ada", "ada", "bo"], [captures[identity][0] for identity in (RIGHT, LEFT, BO)])
        yield opened


def service_of(gallery, **options):
    return Client(create_app(gallery, Tokens("full"), Settings(**options)))


def answer_in(fields):
    """The id or the reason in a command's line, or in the service's body."""
    if fields.get("reason"):
        assert fields["hint"]
        return fields["reason"]
    if "is_match" in fields:
        return "ada" if fields["is_match"] else None
    return fields["id"]


@pytest.mark.parametrize("case", CASES)
def test_every_door_gives_the_same_answer(case, gallery, command, tmp_path):
    make_frames, options, expected = CASES[case]
    frames = make_frames()
    files = [encoded(frame, "BMP") for frame in frames]
    paths = [tmp_path / f"{number}.bmp" for number in range(len(files))]
    for path, file in zip(paths, files, strict=True):
        path.write_bytes(file)
    in_one_file = record(2011, frames) if len(frames) > 1 else files[0]
    flags = [f"--{name}={value}" for name, value in options.items()]
    service = service_of(gallery, **options)
    verified = command("verify", gallery.path, *paths, "--id", "ada", "--json", *flags)
    answers = {
        "decide": vars(fastiris.decide(gallery, in_one_file, **options)),
        "watch": vars(next(fastiris.watch(gallery, [in_one_file], **options))),
        "identify": command("identify", gallery.path, *paths, "--one-person", "--json", *flags).rows[0],
        "verify": verified.rows[0],
        "/identify": service.ask("identify", *files).json(),
        "/identify, one file": service.ask("identify", in_one_file).json(),
        "/verify": service.ask("verify", *files, id="ada").json(),
    }
    if len(paths) == 1:
        answers["identify -"] = command("identify", gallery.path, "-", "--json", *flags, input=str(paths[0])).rows[0]
    assert {door: answer_in(fields) for door, fields in answers.items()} == dict.fromkeys(answers, expected)
    assert verified.exit_code == {"ada": 0, None: 1}.get(expected, 2)


def test_ready_made_templates_are_counted_as_eyes_too(gallery, captures):
    identify = partial(service_of(gallery).ask, "identify")
    three_eyes = [captures[identity][1].to_bytes() for identity in (RIGHT, STRANGER, OTHER_STRANGER)]
    assert answer_in(identify(*three_eyes).json()) == "several_eyes"
    assert answer_in(identify(*three_eyes[:2], encoded(eye(OTHER_STRANGER), "BMP")).json()) == "several_eyes"
    assert identify(*[each.to_bytes() for each in captures[RIGHT] + captures[LEFT]]).json() == {"id": "ada"}


def test_the_service_enrols_no_frame_that_decide_refuses_as_a_crowd(gallery):
    crowd = encoded(np.vstack([eye(STRANGER), eye(OTHER_STRANGER)]), "BMP")
    assert answer_in(service_of(gallery).ask("enroll", crowd, id="cy").json()) == "several_eyes"
    assert "cy" not in gallery


def test_eyes_that_name_two_people_are_a_conflict_at_every_door(gallery):
    frame = beside(RIGHT, BO)
    decision = fastiris.decide(gallery, frame)
    assert (decision.outcome, sorted(decision.conflict)) == ("refused", ["ada", "bo"])
    response = service_of(gallery).ask("identify", encoded(frame, "BMP"))
    assert (response.status_code, response.json()["ids"]) == (409, list(decision.conflict))


def test_an_empty_dark_scene_is_nobody_but_a_dark_eye_wants_light(gallery):
    scene = np.random.default_rng(0).integers(5, 20, (480, 640), np.uint8)
    for frame, outcome, wants_light in [(scene, "no_eye", False), (eye(STRANGER) // 32, "refused", True)]:
        decision = fastiris.decide(gallery, frame)
        assert (decision.outcome, "light" in decision.hint) == (outcome, wants_light)
        assert service_of(gallery).ask("identify", encoded(frame, "BMP")).json()["hint"] == decision.hint


def test_an_eye_that_the_encoder_refuses_does_not_spoil_the_other():
    gallery = Gallery(scheme="open-iris")
    gallery.add("ada", gallery.extract(eye(RIGHT, 0)))
    frame = np.hstack([eye(RIGHT), eye(LEFT, blur_px=5)])
    assert len(fastiris.extract_eyes(frame)) == 2
    assert len(fastiris.extract_eyes(frame, scheme="open-iris")) == 1
    assert fastiris.decide(gallery, frame).id == "ada"


def test_two_files_are_strangers_only_if_both_are_good_enough(command, tmp_path):
    for name, frame in {"ada": eye(RIGHT), "sharp": eye(STRANGER), "soft": eye(STRANGER, blur_px=3)}.items():
        (tmp_path / f"{name}.bmp").write_bytes(encoded(frame, "BMP"))
    for a, b, status in [("ada", "sharp", 1), ("ada", "soft", 2), ("soft", "ada", 2), ("soft", "sharp", 0)]:
        assert command("verify", tmp_path / f"{a}.bmp", tmp_path / f"{b}.bmp").exit_code == status
