"""fastiris identify"""

import json
import subprocess
import sys

from PIL import Image

import fastiris
from fastiris import Gallery

PROGRAM = [sys.executable, "-m", "fastiris"]


def test_a_stream_is_answered_line_by_line(gallery, eye_folder):
    with subprocess.Popen(
        [*PROGRAM, "identify", gallery, "-", "--json"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        for name, expected in (("eye002/1.png", "match"), ("absent.png", "unreadable"), ("eye009/1.png", "no_match")):
            print(eye_folder / name, file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["outcome"] == expected
    assert process.returncode == 2


def test_every_line_of_a_stream_is_answered_and_no_image_echoed(command, gallery, eye_folder):
    image = (eye_folder / "eye001/0.png").read_bytes()[100:300].replace(b"\n", b"")
    result = command("identify", gallery, "-", "--json", input=b"\n \r\n" + image + b"\n")
    assert [(row["outcome"], row["path"].strip()) for row in result.rows] == [("unreadable", "")] * 3


def test_a_stream_gives_a_reason_and_a_hint(command, gallery, tmp_path):
    Image.fromarray(fastiris.synthetic.eye(1, blur_px=7).image).save(tmp_path / "a.png")
    expected = fastiris.decide(Gallery(gallery), tmp_path / "a.png")
    (row,) = command("identify", gallery, "-", "--json", input=str(tmp_path / "a.png")).rows
    assert (row["reason"], row["hint"]) == (expected.reason, expected.hint) != (None, None)
    assert expected.hint in command("identify", gallery, "-", input=str(tmp_path / "a.png")).stdout


def test_the_closest_ids(command, gallery, eye_folder):
    probe = eye_folder / "eye001/1.png"
    (row,) = command("identify", gallery, probe, "--top", 3, "--json").rows
    closest = Gallery(gallery).search(fastiris.extract(probe), 3)
    assert [(each["id"], each["distance"]) for each in row["candidates"]] == [(c.id, c.distance) for c in closest]
    assert row["id"] == "eye001" and len(command("identify", gallery, probe, "--top", 3).stdout.splitlines()) == 4


def test_a_search_among_some_ids(command, gallery, eye_folder, tmp_path):
    (tmp_path / "today.txt").write_text("eye001\neye003\n")
    probes = [eye_folder / f"eye00{i}/1.png" for i in (1, 2, 4)]
    rows = command(
        "identify", gallery, *probes, "--only", "eye004", "--only-from", tmp_path / "today.txt", "--json"
    ).rows
    assert [row["id"] for row in rows] == ["eye001", None, "eye004"]
    assert command("identify", gallery, *probes, "--only", "nobody").exit_code == 2


def test_one_persons_two_eyes(command, place, two_eyes):
    place(
        {
            f"{visit}/{name}/{eye}.png": (eye, capture)
            for capture, visit in enumerate(["may", "june"])
            for eye, name in enumerate(["ada", "ada", "bo", "bo"])
        }
    )
    two_eyes("frame.png", 2, 3, 2)
    command("enroll", "g", "may")
    singly = command("identify", "g", "june", "frame.png", "--json").rows
    assert [row["id"] for row in singly] == ["ada", "ada", "bo", "bo", "bo"]
    rows = command("identify", "g", "june", "--by-id", "--json").rows
    assert [(row["id"], len(row["paths"])) for row in rows] == [("ada", 2), ("bo", 2)]
    assert command("identify", "g", "june/ada", "--one-person", "--json").rows == rows[:1]


def test_eyes_of_two_people_are_reported(command, gallery, two_eyes, eye_folder, tmp_path):
    two_eyes(tmp_path / "mixed.png", 1, 2, 1)
    result = command("identify", gallery, tmp_path / "mixed.png", eye_folder / "eye003/1.png", "--json")
    assert [(row["id"], sorted(row.get("conflict", []))) for row in result.rows] == [
        (None, ["eye001", "eye002"]),
        ("eye003", []),
    ]
    assert result.exit_code == 2
    lines = f"{tmp_path / 'mixed.png'}\n{eye_folder / 'eye003/1.png'}\n"
    refusal, match = command("identify", gallery, "-", "--json", input=lines).rows
    assert (refusal["outcome"], refusal["id"], match["id"]) == ("refused", None, "eye003")
    assert "'eye001'" in refusal["error"] and "'eye002'" in refusal["error"]
