"""fastiris verify"""

from PIL import Image

import fastiris


def test_verify(command, eye_folder):
    a, b, c = (eye_folder / name for name in ("eye001/0.png", "eye001/1.png", "eye002/0.png"))
    assert [command("verify", a, other).exit_code for other in (b, c, "absent.png")] == [0, 1, 2]
    assert (
        command("verify", a, b, "--json").rows[0]["distance"]
        == fastiris.compare(*map(fastiris.extract, (a, b))).distance
    )


def test_a_claimed_id(command, gallery, eye_folder, tmp_path):
    Image.new("L", (320, 240)).save(tmp_path / "blank.png")
    frames = [eye_folder / "eye001/1.png", tmp_path / "blank.png"]
    statuses = [command("verify", gallery, *frames, "--id", name).exit_code for name in ("eye001", "eye002", "nobody")]
    assert statuses == [0, 1, 2]
    for unusable in ([frames[1]], [frames[0], tmp_path / "absent.png"]):
        result = command("verify", gallery, *unusable, "--id", "eye001")
        assert result.exit_code == 2 and unusable[-1].name in result.stderr


def test_frames_with_two_eyes(command, two_eyes, eye_folder, tmp_path):
    for name, *eyes in (("a.png", 1, 2, 0), ("b.png", 1, 2, 1), ("c.png", 3, 4, 0)):
        two_eyes(tmp_path / name, *eyes)
    others = [tmp_path / "b.png", eye_folder / "eye001/2.png", eye_folder / "eye002/2.png", tmp_path / "c.png"]
    assert [command("verify", tmp_path / "a.png", other).exit_code for other in others] == [0, 0, 0, 1]
