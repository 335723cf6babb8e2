"""fastiris enroll"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from image_files import record
from PIL import Image

import fastiris
from fastiris import Gallery


def test_the_life_of_a_gallery(command, eye_folder, tmp_path):
    folder, path = shutil.copytree(eye_folder, tmp_path / "in"), tmp_path / "g"
    (folder / "eye003" / "broken.JPG").write_text("no image")
    shutil.copy(folder / "eye001" / "0.png", folder / "twin\x9b31m.png")
    for _ in range(2):
        result = command("enroll", path, folder)
        assert result.exit_code == 2 and "broken.JPG" in result.stderr and "\x9b" not in result.output
        assert command("info", path, "--check", "--json").rows[0]["templates"] == 49
    assert "0 added, 49 already there, 1 failed" in result.stderr
    rows = command("identify", path, folder / "eye003", "--json").rows
    assert [(row["id"], "error" in row) for row in rows] == [("eye003", False)] * 4 + [(None, True)]
    pairs = command("dedup", path, "--json").rows
    assert [(row["id"], row["other_id"], row["distance"]) for row in pairs] == [("eye001", "twin\x9b31m", 0)]
    assert command("remove", path, "eye003", "nobody").exit_code == 2
    assert command("remove", path, "eye003", "--json").rows == [{"removed": 4, "templates": 45}]
    result = command("identify", path, folder / "eye003" / "0.png", "--json")
    assert result.exit_code == 0 and result.rows[0]["id"] is None


def write_manifest(name, *rows):
    Path(name).write_text("path,id,side\n" + "\n".join(rows))


@pytest.mark.parametrize("inside", ["1.png", "L/1.png"])
@pytest.mark.parametrize("given", [("ada", "bo"), ("ada/", "./bo")])
def test_one_folder_a_person_is_refused_whole(command, place, inside, given):
    place({f"ada/{inside}": (0, 0), f"bo/{inside}": (1, 0)})
    result = command("enroll", "g", *given)
    assert result.exit_code == 2 and "different eyes" in result.stderr and "folder above" in result.stderr
    assert not Path("g").exists()


def test_loose_files_of_one_name_are_refused(command, place):
    place({"ada/1.png": (0, 0), "bo/1.png": (1, 0)})
    assert command("enroll", "g", "ada/1.png", "bo/1.png").exit_code == 2 and not Path("g").exists()
    assert command("enroll", "g", "ada/1.png", "bo/1.png", "--trust-ids").exit_code == 0 and len(Gallery("g")) == 2


def test_two_manifests_that_count_from_0(command, place):
    place({f"{i}.png": (i, 0) for i in range(5)})
    write_manifest("north.csv", "0.png,0", "1.png,1")
    write_manifest("south.csv", "2.png,0", "3.png,1", "4.png,2")
    assert command("enroll", "g", "north.csv", "south.csv").exit_code == 2 and not Path("g").exists()
    command("enroll", "g", "north.csv")
    result = command("enroll", "g", "south.csv", "--json")
    assert [row.get("conflict") for row in result.rows] == [["0"], ["1"], None] and "--prefix" in result.stderr
    assert result.exit_code == 2 and len(Gallery("g")) == 3


def test_a_folder_of_many_people_is_not_one_id(command, place):
    place({f"data/site/{i}.png": (i, 0) for i in range(3)})
    result = command("enroll", "g", "data")
    assert result.exit_code == 2 and "more than two" in result.stderr and len(Gallery("g")) == 0


@pytest.mark.parametrize(
    ("folders", "second"), [(("may", "june"), [(0, 1), (1, 1)]), (("Left", "R"), [(2, 0), (3, 0)])]
)
def test_several_folders_of_the_same_people(command, place, folders, second):
    names = [f"{folder}/{name}.png" for folder in folders for name in ("ada", "bo")]
    place(dict(zip(names, [(0, 0), (1, 0), *second], strict=True)))
    assert command("enroll", "g", *folders).exit_code == 0
    assert [len(Gallery("g").templates(name)) for name in ("ada", "bo")] == [2, 2]


def test_a_person_is_not_parted_by_a_commit(command, place, monkeypatch):
    monkeypatch.setattr("fastiris.cli.enroll.COMMIT_EVERY", 1)
    place({f"{i}.png": (i, 0) for i in range(4)})
    write_manifest("m.csv", "0.png,ada", "1.png,bo", "2.png,ada", "3.png,bo")
    assert command("enroll", "g", "m.csv").exit_code == 0 and len(Gallery("g")) == 4


def test_sides_come_from_frames_records_manifests_and_the_option(command, place, two_eyes):
    place({f"{i}.png": (i, 0) for i in range(2, 7)})
    two_eyes("ada.png", 0, 1, 0)
    Path("bo.iso").write_bytes(record(2011, [fastiris.read_image(f"{i}.png") for i in (2, 3)]))
    write_manifest("m.csv", "4.png,cy,OD")
    assert command("enroll", "g", "ada.png", "bo.iso", "m.csv").exit_code == 0
    assert command("enroll", "g", "5.png", "--id", "cy").exit_code == 2
    assert command("enroll", "g", "5.png", "--id", "cy", "--side", "Left").exit_code == 0
    assert [row["sides"] for row in command("list", "g", "--json").rows] == [["left", "right"]] * 3
    assert command("enroll", "g", "6.png", "--id", "cy", "--side", "left").exit_code == 2


def test_one_id_keeps_the_best_frames(command, eye_folder, tmp_path):
    rows = command("enroll", tmp_path / "g", eye_folder / "eye001", "--id", "ada", "--json").rows
    assert sorted(row["outcome"] for row in rows) == ["added"] * 3 + ["not_needed"]
    assert {row["quality"] for row in rows if row["outcome"] == "not_needed"} == {min(row["quality"] for row in rows)}
    result = command("enroll", tmp_path / "g", eye_folder / "eye002/0.png", "--min-quality", 100)
    assert result.exit_code == 2 and "quality" in result.stderr and len(Gallery(tmp_path / "g")) == 3


@pytest.mark.parametrize("one_run", [True, False])
def test_duplicates_are_named_or_refused(command, place, one_run):
    place({"ada.png": (0, 0), "twin.png": (0, 1)})
    for path, options, status, ids in (("g", [], 0, ["ada", "twin"]), ("h", ["--reject-duplicates"], 2, ["ada"])):
        if not one_run:
            command("enroll", path, "ada.png")
        result = command("enroll", path, *(["ada.png"] if one_run else []), "twin.png", *options)
        assert result.exit_code == status and "'ada'" in result.stderr and Gallery(path).ids() == ids


def test_a_template_of_another_version_fails_alone(command, place):
    for name, version in (("a", "v9.9"), ("b", "v0.1"), ("c", "v0.1")):
        codes = np.random.default_rng(ord(name)).random((2, 16, 256, 2)) < 0.5
        fields = {"iris_codes": codes.tolist(), "mask_codes": (codes | True).tolist(), "iris_code_version": version}
        Path(f"{name}.json").write_text(json.dumps(fields))
    for name in ("enroll", "enroll", "identify"):
        result = command(name, ".g", ".", "--format", "open-iris", "--json")
        assert ["error" in row for row in result.rows] == [True, False, False] and "a.json" in result.stderr
    assert Gallery(".g").ids() == ["b", "c"]


def test_eyes_that_are_no_pair_are_not_one_person(command, place):
    place({"0.png": (0, 0), "1.png": (1, 0)})
    Image.fromarray(np.vstack([fastiris.read_image("0.png"), fastiris.read_image("1.png")])).save("queue.png")
    result = command("enroll", "g", "queue.png")
    assert result.exit_code == 2 and "no pair" in result.stderr and len(Gallery("g")) == 0
