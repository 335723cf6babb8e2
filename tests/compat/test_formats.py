"""Other systems' files, against plain versions of their matchers."""

import csv
import os
from pathlib import Path

import numpy as np
import pytest
from native_files import SHAPES, write
from PIL import Image

import fastiris
from fastiris import compat


def plain_distance(system, a, a_mask, b, b_mask):
    if system == "osiris":
        points = np.zeros((64, 512), bool)
        points[6:49:6, 7::16] = True
        valid = np.tile(points & a_mask[:64] & b_mask[:64], (6, 1))
        return min((np.roll(a, -s, 1) != b)[valid].mean() for s in range(-10, 11))
    shifts = range(-7, 8) if system == "usit" else range(-16, 17, 2)
    return min((np.roll(a, s, -1) != b)[np.roll(a_mask, s, -1) & b_mask].mean() for s in shifts)


@pytest.mark.parametrize("system", SHAPES)
def test_native_files(system, tmp_path, command):
    rng = np.random.default_rng(0)
    codes, masks = rng.random((3, *SHAPES[system])) < 0.5, rng.random((3, *SHAPES[system])) < 0.8
    codes[1] = np.roll(codes[0], 4, -1) ^ (rng.random(SHAPES[system]) < 0.15)
    paths = [write(system, tmp_path, name, *bits) for name, *bits in zip("abc", codes, masks, strict=True)]
    templates = [getattr(compat, system).read_template(*each) for each in paths]
    expected = [[plain_distance(system, codes[i], masks[i], codes[j], masks[j]) for j in range(3)] for i in range(3)]
    np.testing.assert_allclose(fastiris.distances(templates, templates * 300)[:, :3], expected, atol=1e-15)
    assert getattr(compat, system).read_template(*(path.read_bytes() for path in paths[0])) == templates[0]
    assert fastiris.Template.from_bits(*templates[0].to_bits(), system) == templates[0]

    assert command("enroll", tmp_path / ".g", paths[0][0], paths[2][0], "--format", system).exit_code == 0
    rows = command("identify", tmp_path / ".g", tmp_path, "--format", system, "--json").rows
    assert [row["id"] for row in rows] == ["a", "a", "c"] and rows[1]["distance"] == pytest.approx(expected[1][0])
    gallery = fastiris.Gallery(tmp_path / ".g")
    gallery.add(map(str, range(900)), [templates[2]] * 900)
    assert gallery.identify(templates[1], budget=0.01).id == "a"

    paths[0][0].write_bytes(paths[0][0].read_bytes()[:200])
    Image.new("L", (9, 9)).save(tmp_path / "other.png")
    for bad in (paths[0][0], tmp_path / "other.png", tmp_path / "absent"):
        with pytest.raises(fastiris.InputError, match=bad.name):
            getattr(compat, system).read_template(bad)


@pytest.mark.parametrize("system", SHAPES)
def test_the_systems_own_scores(system):
    if "FASTIRIS_FORMATS" not in os.environ:
        pytest.skip("FASTIRIS_FORMATS does not name a folder of templates and scores that the other systems wrote")
    folder = Path(os.environ["FASTIRIS_FORMATS"], system)
    ends = {"osiris": ["_code.bmp", "_mano.bmp"], "usit": ["_code.png", "_mask.png"], "masek": [".png.mat"]}[system]
    rows = list(csv.DictReader((folder / "scores.csv").read_text().splitlines()))
    assert len(rows) >= 15
    for row in rows:
        used = ends[:1] if row.get("masks") == "0" else ends
        a, b = (getattr(compat, system).read_template(*(folder / (row[key] + end) for end in used)) for key in "ab")
        distance, printed = fastiris.compare(a, b).distance, float(list(row.values())[-1])
        assert (distance if system == "masek" else float(f"{distance:.6g}")) == printed
