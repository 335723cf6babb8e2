"""fastiris extract"""

import os
import re
import shutil
from pathlib import Path

import fastiris
from fastiris import Gallery
from fastiris.platforms import is_private


def test_template_files_serve_as_inputs(command, place, two_eyes):
    place({"in/ada.png": (0, 0), "in/bo/L/0.png": (1, 0), "probe.png": (1, 1)})
    two_eyes("in/cy.png", 2, 3, 0)
    for _ in range(2):
        rows = command("extract", "in", "-o", "out", "--json").rows
        assert sorted(map(str, Path("out").rglob("*.*"))) == sorted(row["template"] for row in rows) and len(rows) == 4
    assert all(map(is_private, ["out", *Path("out").rglob("*")]))
    assert fastiris.Template.from_bytes(Path("out/ada.template").read_bytes()) == fastiris.extract("in/ada.png")
    assert command("enroll", "g", "out").exit_code == 0 and Gallery("g").ids() == ["ada", "bo/L", "cy"]
    assert [row["id"] for row in command("identify", "g", "out", "--json").rows] == ["ada", "bo/L", "cy", "cy"]
    shutil.copy("out/bo/L/0.template", "stored.bin")
    assert command("verify", "stored.bin", "probe.png").exit_code == 0
    images, templates = (command("classify", path, "--json").rows[0] | {"path": ""} for path in ("in", "out"))
    assert images == templates


def test_any_id_makes_a_safe_name_and_comes_back(command, place):
    ids = ["../up", "/root", "a\\b:c", "Ada", "ada", "CON", ".hidden", "100%41", "__MACOSX", "Zoë.", "a//b", "x/y"]
    place({f"{i}/0.png": (i, 0) for i in range(len(ids))})
    Path("m.csv").write_text("path,id\n" + "".join(f"{i}/0.png,{name}\n" for i, name in enumerate(ids)), "utf-8")
    written = [Path(row["template"]).as_posix() for row in command("extract", "m.csv", "-o", "out", "--json").rows]
    assert len({path.lower() for path in written}) == len(ids)
    assert all(path.startswith("out/") and not re.search(r"/\.|\./|[\\:]|/CON/", path) for path in written)
    assert command("enroll", "g", "out").exit_code == 0 and Gallery("g").ids() == sorted(ids)


def test_nothing_is_overwritten_or_mixed(command, place):
    place({"may/ada/0.png": (0, 0), "june/ada/0.png": (0, 1), "other/ada/0.png": (1, 0)})
    assert command("extract", "may", "june", "-o", "out").exit_code == 0 and len(os.listdir("out/ada")) == 2
    assert command("extract", "may", "other", "-o", "mixed").exit_code == 2 and not Path("mixed").exists()
    assert command("extract", "other", "-o", "out").exit_code == 2 and len(os.listdir("out/ada")) == 2
