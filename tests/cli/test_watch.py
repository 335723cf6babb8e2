import itertools
import json
import random
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from cameras import network_camera

import fastiris
from fastiris import synthetic
from fastiris.cli import camera
from fastiris.door import challenge

FPS = 15
NOTE_THE_WORD = "import sys; print('match mallory'); open(sys.argv[1], 'a').write(sys.argv[2] + ' ')"


def film(path, *identities, seconds=0.8):
    stays = (synthetic.Visitor(identity).frames(seconds, FPS) for identity in identities)
    synthetic.write_video(path, itertools.chain(*stays), FPS)
    return path


@pytest.fixture(scope="module")
def queue(tmp_path_factory):
    return film(tmp_path_factory.mktemp("video") / "queue.mkv", 1, 50, 2)


def lamp_command(path):
    return f"'{sys.executable}' -S -c \"{NOTE_THE_WORD}\" '{path}'"


def test_one_line_for_each_visit(command, gallery, queue, tmp_path):
    result = command("watch", gallery, queue, "--json", "--audit-log", tmp_path / "audit")
    assert result.exit_code == 0 and [(row["outcome"], row["id"]) for row in result.rows] == [
        ("match", "eye001"),
        ("no_match", None),
        ("match", "eye002"),
    ]
    assert [json.loads(line)["id"] for line in (tmp_path / "audit").read_text().splitlines()] == ["eye001", "eye002"]
    assert "nothing proves" in result.stderr


def test_an_id_cannot_forge_a_line(command, captures, queue, tmp_path):
    fastiris.Gallery(tmp_path / "people").add("ada \u2028x match bo", captures[1][0])
    lines = command("watch", tmp_path / "people", queue).stdout.splitlines()
    assert [line.split(" ", 1)[1] for line in lines] == [r"match ada \u2028x match bo", "no_match -", "no_match -"]


def test_a_missing_gallery_is_said_and_ends_nothing(command, queue, tmp_path):
    result = command("watch", tmp_path / "people", queue, "--json")
    assert result.exit_code == 0 and [row["outcome"] for row in result.rows] == ["no_match"] * 3
    assert "no gallery" in result.stderr and not (tmp_path / "people").exists()


def test_it_keeps_in_step_and_names_nobody_when_stale(command, gallery, queue, tmp_path):
    arguments = ("watch", tmp_path / "replica", queue, "--json", "--sync", gallery, "--every", 600, "--max-age")
    assert [row["id"] for row in command(*arguments, 600).rows] == ["eye001", None, "eye002"]
    assert {(row["id"], row["reason"]) for row in command(*arguments, 1e-6).rows} == {(None, "stale")}


def test_a_recording_does_not_answer_the_lamp(command, gallery, tmp_path, monkeypatch):
    monkeypatch.setattr(camera, "in_real_time", iter)
    monkeypatch.setattr(challenge, "chance", random.Random(0))
    recording = film(tmp_path / "replay.mkv", 1, seconds=4)
    result = command("watch", gallery, recording, "--json", "--lamp", lamp_command(tmp_path / "lamp"))
    assert [row["outcome"] for row in result.rows] == ["not_live"] and (tmp_path / "lamp").read_text() == "on off "

    result = command("watch", gallery, recording, "--json", "--lamp", f"'{sys.executable}' -S -c 'raise SystemExit(3)'")
    assert [row["reason"] for row in result.rows] == ["lamp_failed"] and "status 3" in result.stderr


@pytest.mark.parametrize(
    "options",
    [("--lamp", "no-such-lamp"), ("--lamp", ""), ("--lamp", "'"), ("--flash",), ("--steps", 2), ("--fpir", 0)],
)
def test_a_wrong_option_fails_at_the_start(command, gallery, queue, options):
    result = command("watch", gallery, queue, *options)
    assert (result.exit_code, result.stdout) == (2, "")


@pytest.mark.skipif(sys.platform == "win32", reason="it sends SIGTERM")
def test_stopping_a_live_door_switches_the_lamp_off(gallery, tmp_path):
    eye = synthetic.eye(1, 1).image
    lamp = tmp_path / "lamp"

    def frames():
        while True:
            time.sleep(1 / 30)
            yield eye

    with network_camera(frames) as url:
        arguments = [sys.executable, "-m", "fastiris", "watch", gallery, url, "--lamp", lamp_command(lamp)]
        with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as door:
            deadline = time.monotonic() + 60
            while not (lamp.exists() and lamp.read_text()) and door.poll() is None and time.monotonic() < deadline:
                time.sleep(0.02)
            door.send_signal(signal.SIGTERM)
            output = door.stdout.read()
    assert (door.returncode, lamp.read_text()) == (0, "on off ")
    assert "watching http://127.0.0.1" in output and "s3cret" not in output


def test_enrol_from_a_video(command, tmp_path):
    video = film(tmp_path / "ada.mkv", 1, seconds=4.6)
    arguments = ("enroll", tmp_path / "people", "--id", "ada", "--video", video, "--side", "left", "--json")
    result = command(*arguments, "--audit-log", tmp_path / "audit")
    assert result.exit_code == 0 and {(row["outcome"], row["side"]) for row in result.rows} == {("added", "left")}
    assert "Hold still" in result.stderr or "Keep looking" in result.stderr
    assert "enough" in result.stderr and json.loads((tmp_path / "audit").read_text())["event"] == "enrolled"
    assert fastiris.decide(fastiris.Gallery(tmp_path / "people"), synthetic.eye(1, 5).image).id == "ada"


def test_enrolment_refuses_a_queue_and_an_empty_video(command, queue, tmp_path):
    synthetic.write_video(tmp_path / "empty.mkv", np.full((5, 96, 128), 90, np.uint8))
    for video, words in ((queue, "changed"), (tmp_path / "empty.mkv", "no eye")):
        result = command("enroll", tmp_path / "people", "--id", "ada", "--video", video)
        assert result.exit_code == 2 and words in result.stderr
    assert not fastiris.Gallery(tmp_path / "people").exists()


def test_enrolment_takes_inputs_or_a_video_with_an_id(command, queue, eye_folder, tmp_path):
    for arguments in ((), ("--video", queue), (eye_folder, "--id", "a", "--video", queue), (eye_folder, "--screen")):
        assert command("enroll", tmp_path / "people", *arguments).exit_code == 2


def test_the_demo_shows_visits(command, monkeypatch):
    monkeypatch.setattr(challenge, "chance", random.Random(0))
    *_, living, picture = command("demo").stdout.splitlines()
    assert living.split()[:3] == ["eye007", "match", "eye007"] and "not_live" in picture
