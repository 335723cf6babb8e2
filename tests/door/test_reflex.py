import itertools
import random
import threading

import numpy as np
import pytest
from scipy import ndimage

import fastiris
from fastiris import synthetic
from fastiris.door import challenge, lamp
from fastiris.door.reflex import response_in
from fastiris.synthetic.videos import Still, with_pupil_scaled

FPS = 20
TIMES_S = np.arange(-0.6, 1.2, 1 / 30)


class Recorder:
    """A lamp that notes its calls, and shines on some visitors."""

    def __init__(self, *visitors):
        self.calls = []
        self.visitors = visitors

    def __call__(self, on):
        self.calls.append(on)
        for visitor in self.visitors:
            visitor.lamp(on)

    @property
    def is_on(self):
        return self.calls[-1:] == [True]


def first_visit(gallery, frames, light, **options):
    return next(fastiris.visits(gallery, frames, FPS, light, **options))


def noisy(sizes, seed):
    return sizes + np.random.default_rng(seed).normal(0, 0.004, len(sizes))


@pytest.mark.parametrize("onset_s", [0.0, 0.25, 0.6])
def test_the_onset_of_a_narrowing_is_found(onset_s):
    sizes = -0.2 * (1 - np.exp(-np.maximum(TIMES_S - onset_s, 0) / 0.6))
    sizes[[5, 30]] = -0.6  # blinks
    assert response_in(TIMES_S, noisy(sizes, 0)).onset_s == pytest.approx(onset_s, abs=0.05)


@pytest.mark.parametrize(
    "sizes",
    [
        0 * TIMES_S,
        0.02 * np.cos(2 * TIMES_S),
        0.1 * np.maximum(TIMES_S - 0.25, 0),
        -0.15 * (TIMES_S > 0.25),
        -0.1 * (TIMES_S > 0.25) - 0.1 * (TIMES_S > 0.6),
    ],
    ids=["steady", "drifting", "widening", "exchanged", "exchanged twice"],
)
def test_what_is_no_reflex(sizes):
    assert [response_in(TIMES_S, noisy(sizes, seed)) for seed in range(20)] == [None] * 20


def test_a_living_eye_passes_with_one_step(gallery):
    ada = synthetic.Visitor(1, narrowing=0.1)
    light = Recorder(ada)
    (visit,) = fastiris.visits(gallery, ada.frames(3, FPS), FPS, light)
    assert (visit.id, light.calls) == ("ada", [True, False])
    assert visit.latency_s == pytest.approx(0.25, abs=0.08)


def test_a_picture_is_not_live_and_gets_no_second_try(gallery):
    light = Recorder()
    (visit,) = fastiris.visits(gallery, synthetic.Visitor(1).frames(6, FPS), FPS, light)
    assert (visit.outcome, visit.reason, visit.id, visit.distance) == ("not_live", "no_reflex", None, None)
    assert light.calls == [True, False]


def test_a_stranger_is_spared_the_lamp(gallery):
    light = Recorder()
    assert first_visit(gallery, synthetic.Visitor(7).frames(3, FPS), light).outcome == "no_match"
    assert light.calls == []


@pytest.mark.parametrize("trick", ["swapped", "side by side", "in turns"])
def test_a_living_stranger_cannot_vouch_for_a_picture(gallery, trick):
    picture = synthetic.eye(1, 1).image
    stranger = synthetic.Visitor(7)
    light = Recorder(stranger)

    def frames():
        for number, living in enumerate(stranger.frames(4, FPS)):
            if trick == "side by side":
                yield np.hstack([picture, living])
            else:
                shows_the_stranger = light.calls if trick == "swapped" else number % 2
                yield living if shows_the_stranger else picture

    decided = list(fastiris.visits(gallery, frames(), FPS, light))
    assert decided[0].outcome == "not_live" or decided[1].outcome == "not_live"
    assert [visit.id for visit in decided] == [None] * len(decided) and light.calls == [True, False]


@pytest.mark.parametrize("trick", ["a smaller pupil", "out of focus"])
def test_a_picture_cannot_feign_the_reflex(gallery, trick):
    eye = synthetic.eye(1, 1)
    smaller = with_pupil_scaled(Still(eye.image, eye.pupil, eye.iris), 0.85)
    light = Recorder()

    def frames():
        while not light.calls:
            yield eye.image
        yield from [eye.image] * 5
        for number in range(40):
            yield smaller if trick == "a smaller pupil" else ndimage.gaussian_filter(eye.image, min(0.3 * number, 5))

    assert first_visit(gallery, frames(), light).outcome in ("not_live", "unclear")


def test_a_reflex_that_comes_before_the_lamp_fails(gallery):
    replay = synthetic.Visitor(1, latency_s=0.1)
    replay.lamp(True)
    assert first_visit(gallery, replay.frames(8, FPS), Recorder()).outcome == "not_live"


@pytest.mark.parametrize(
    ("latency_s", "options", "steps"), [(0.25, {"steps": 2}, 2), (0.55, {}, 2), (0.55, {"lag_s": 0.3}, 1)]
)
def test_further_steps(gallery, latency_s, options, steps):
    ada = synthetic.Visitor(1, latency_s=latency_s)
    light = Recorder(ada)
    assert first_visit(gallery, ada.frames(12, FPS), light, **options).id == "ada"
    assert light.calls == [True, False] * steps


def test_a_replay_that_was_lucky_once_fails_the_second_step(gallery):
    replay = synthetic.Visitor(1)
    light = Recorder(replay)

    def frames():
        for frame in replay.frames(12, FPS):
            if len(light.calls) == 2:
                light.visitors = ()
            yield frame

    assert first_visit(gallery, frames(), light, steps=2).outcome == "not_live"


def test_the_moment_is_not_the_programs_to_seed(gallery, monkeypatch):
    monkeypatch.undo()
    assert isinstance(challenge.chance, random.SystemRandom)
    drawn = challenge.Challenge(None, [], arrived_s=0, steps=1, lag_s=0)
    assert np.ptp([drawn._draw_moment(now_s=5) for _ in range(500)]) > 1.2  # a slow approach does not narrow it


def test_a_lamp_that_fails_names_nobody_and_ends_nothing(gallery, caplog):
    calls = []

    def broken(on):
        calls.append(on)
        if len(calls) < 4:
            raise OSError("the relay is stuck")

    frames = itertools.chain(synthetic.Visitor(1).frames(4, FPS), synthetic.Visitor(7).frames(0.6, FPS))
    decided = list(fastiris.visits(gallery, frames, FPS, broken))
    assert [(visit.outcome, visit.reason) for visit in decided] == [("unclear", "lamp_failed"), ("no_match", None)]
    assert calls == [True, False, False, False] and "stuck" in caplog.text


@pytest.mark.parametrize("ending", ["frames end", "frames fail", "person leaves", "person is erased"])
def test_the_lamp_is_never_left_on(gallery, ending):
    ada = synthetic.Visitor(1)
    light = Recorder(ada)

    def frames():
        living = ada.frames(4, FPS)
        yield from itertools.takewhile(lambda _: not light.is_on, living)
        if ending == "frames fail":
            raise KeyboardInterrupt
        if ending == "person leaves":
            yield from [np.zeros((280, 320), np.uint8)] * FPS
            assert not light.is_on
        if ending == "person is erased":
            gallery.remove("ada")
            yield from living

    if ending == "frames fail":
        with pytest.raises(KeyboardInterrupt):
            first_visit(gallery, frames(), light)
    else:
        assert first_visit(gallery, frames(), light).id is None
    assert light.calls == [True, False]


def test_the_lamp_goes_off_while_the_camera_stalls(gallery, monkeypatch):
    monkeypatch.setattr(lamp, "STALL_S", 0.05)
    ada = synthetic.Visitor(1)
    is_on = threading.Event()
    has_gone_off = threading.Event()

    def switch(on):
        ada.lamp(on)
        (is_on if on else has_gone_off).set()

    def frames():
        for frame in ada.frames(4, FPS):
            assert not is_on.is_set() or has_gone_off.wait(30)
            yield frame

    assert first_visit(gallery, frames(), switch).reason == "lost_sight"
